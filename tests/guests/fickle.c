/* Loops as often as its surroundings say: pid, clocks, randomness, environment and layout. */
#include <sys/auxv.h>
#include <sys/random.h>
#include <sys/time.h>
#include <time.h>

#include "guest.h"

static void follow(unsigned long value)
{
	printf("%lx\n", value);
	turns(value % 61);
}

int main(int argc, char **argv, char **envp)
{
	struct timespec now;
	struct timeval day;
	unsigned long noise;

	follow(getpid());
	follow(getppid());
	follow(syscall(SYS_gettid));
	clock_gettime(CLOCK_MONOTONIC, &now);
	follow(now.tv_nsec);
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
