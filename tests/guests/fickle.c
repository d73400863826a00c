/* Loops as often as its surroundings say: pid, clocks, randomness, environment and layout. */
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <time.h>

#include "guest.h"

static void follow(unsigned long value)
{
	printf("%lx\n", value);
	turns(value % 61);
}

static void on_signal(int signal, siginfo_t *info, void *context)
{
	REQUIRE(info->si_pid == getpid());
}

/* Whatever the pids are, they must still name the right processes. */
static void follow_child(void)
{
	pid_t parent = getpid();
	pid_t child = fork();
	siginfo_t info;

	if (!child) {
		REQUIRE(getppid() == parent);
		raise(SIGSTOP);
	}
	REQUIRE(!waitid(P_PID, child, &info, WSTOPPED) && info.si_pid == child);
	REQUIRE(!kill(child, SIGKILL) && waitpid(child, NULL, 0) == child);
	follow(child);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_sigaction = on_signal, .sa_flags = SA_SIGINFO },
		  NULL);
	REQUIRE(!kill(parent, SIGUSR1));
}

static unsigned long counter(void)
{
	unsigned long ticks = 0;

#if defined(__x86_64__) || defined(__i386__)
	ticks = __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
	__asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
#elif defined(__riscv)
	__asm__ volatile("rdtime %0" : "=r"(ticks));
#endif
	return ticks;
}

int main(int argc, char **argv, char **envp)
{
	struct timespec now;
	struct timeval day;
	struct timespec later;
	struct stat output;
	unsigned long noise;

	follow(getpid());
	follow(getppid());
	follow(syscall(SYS_gettid));
	clock_gettime(CLOCK_MONOTONIC, &now);
	follow(now.tv_nsec);
	usleep(2000);
	clock_gettime(CLOCK_MONOTONIC, &later);
	REQUIRE((later.tv_sec - now.tv_sec) * 1000000000 + later.tv_nsec - now.tv_nsec >= 2000000);
	follow(counter());
	follow(time(NULL));
	follow(clock());
	REQUIRE(!fstat(STDOUT_FILENO, &output));
	follow(output.st_ino + output.st_mtim.tv_nsec);
	REQUIRE(read(open("/dev/urandom", O_RDONLY), &noise, sizeof(noise)) == sizeof(noise));
	follow(noise);
	follow_child();
	gettimeofday(&day, NULL);
	follow(day.tv_sec + day.tv_usec);
	REQUIRE(getrandom(&noise, sizeof(noise), 0) == sizeof(noise));
	follow(noise);
	memcpy(&noise, (void *)getauxval(AT_RANDOM), sizeof(noise));
	follow(noise);
	follow((uintptr_t)&noise);
	follow((uintptr_t)malloc(1));
	follow((uintptr_t)map(PAGE, PROT_READ));
	for (; *envp; envp++)
		follow(strlen(*envp));
	return 0;
}
