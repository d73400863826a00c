/*
 * Waits in many ways, and prints for each how many milliseconds passed and how many should have.
 * With "alone" it uses one thread, so the run can repeat. "exact" adds what needs a patched QEMU.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <mqueue.h>
#include <poll.h>
#include <stdbool.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <time.h>

#include "guest.h"

#define MS 1000000LL
#define LONG_MS 60000
/* The one that takes the C library's struct timespec. */
#if !defined(SYS_futex) || (defined(SYS_futex_time64) && _TIME_BITS == 64)
#define FUTEX_CALL SYS_futex_time64
#else
#define FUTEX_CALL SYS_futex
#endif

#define CASE(name, ms, ...)                                     \
	do {                                                    \
		long long start = now(CLOCK_MONOTONIC);         \
                                                                \
		__VA_ARGS__;                                    \
		report(name, now(CLOCK_MONOTONIC) - start, ms); \
	} while (0)
#define FAILS(call, error) REQUIRE((call) == -1 && errno == (error))
#define LENGTH(ms) (&(struct timespec[]){ from_ns((ms)*MS) }[0])
#define DEADLINE(clock, ms) (&(struct timespec[]){ from_ns(now(clock) + (ms)*MS) }[0])
#define SETTING(time, interval_ms) (&(struct itimerspec){ *LENGTH(interval_ms), *(time) })

static volatile int signals;
static _Alignas(4) int word; /* as a futex must be; m68k aligns an int to 2 */
static bool exact;

static long long to_ns(struct timespec time)
{
	return time.tv_sec * 1000LL * MS + time.tv_nsec;
}

static struct timespec from_ns(long long ns)
{
	return (struct timespec){ .tv_sec = ns / (1000 * MS), .tv_nsec = ns % (1000 * MS) };
}

static long long now(clockid_t clock)
{
	struct timespec time;

	REQUIRE(!clock_gettime(clock, &time));
	return to_ns(time);
}

static void report(const char *name, long long ns, int ms)
{
	printf("%s: %.1f %d\n", name, (double)ns / MS, ms);
}

static void count_signal(int number)
{
	signals++;
}

static void set_alarm(int ms, int interval_ms)
{
	signals = 0;
	REQUIRE(!setitimer(
		ITIMER_REAL,
		&(struct itimerval){ { 0, interval_ms * 1000 }, { ms / 1000, ms % 1000 * 1000 } },
		NULL));
}

static long futex(int operation, struct timespec *time)
{
	return syscall(FUTEX_CALL, &word, operation, word, time, NULL, FUTEX_BITSET_MATCH_ANY);
}

/* Leaves the rest of the time in @day, as the syscall does. musl's select() would drop it. */
static int select_nothing(struct timeval *day)
{
#ifdef __GLIBC__
	return select(0, NULL, NULL, NULL, day);
#else
	struct timespec time = { .tv_sec = day->tv_sec, .tv_nsec = day->tv_usec * 1000 };
	int result = syscall(SYS_pselect6_time64, 0, NULL, NULL, NULL, &time, NULL);

	*day = (struct timeval){ time.tv_sec, time.tv_nsec / 1000 };
	return result;
#endif
}

static void sleeps_and_polls(void)
{
	struct timeval day = { 0, 7000 };
	struct epoll_event event;
	int epoll = epoll_create1(0);

	CASE("nanosleep", 7, REQUIRE(!nanosleep(LENGTH(7), NULL)));
	CASE("sleep until a date", 7,
	     REQUIRE(!clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, DEADLINE(CLOCK_REALTIME, 7),
				      NULL)));
	CASE("sleep until a time since boot", 7,
	     REQUIRE(!clock_nanosleep(CLOCK_BOOTTIME, TIMER_ABSTIME, DEADLINE(CLOCK_BOOTTIME, 7),
				      NULL)));
	CASE("sleep until the past", 0,
	     REQUIRE(!clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, LENGTH(1000), NULL)));
	CASE("invalid length", 0,
	     FAILS(nanosleep(&(struct timespec){ .tv_nsec = -1 }, NULL), EINVAL));
	CASE("poll", 7, REQUIRE(!poll(NULL, 0, 7)));
	CASE("ppoll", 7, REQUIRE(!ppoll(NULL, 0, LENGTH(7), NULL)));
	CASE("select", 7, REQUIRE(!select_nothing(&day) && !day.tv_usec));
	CASE("pselect", 7, REQUIRE(!pselect(0, NULL, NULL, NULL, LENGTH(7), NULL)));
	CASE("epoll", 7, REQUIRE(!epoll_wait(epoll, &event, 1, 7)));
	CASE("poll that ends at once", 0,
	     REQUIRE(poll(&(struct pollfd){ 1, POLLOUT }, 1, LONG_MS) == 1));
	long long cpu_time = now(CLOCK_PROCESS_CPUTIME_ID);

	usleep(7000);
	report("CPU time of a sleep", now(CLOCK_PROCESS_CPUTIME_ID) - cpu_time, 0);
}

static void other_waits(void)
{
	pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
	struct mq_attr one = { .mq_maxmsg = 1, .mq_msgsize = 1 };
	struct timeval day = { 0, 20000 };
	char name[32];
	int sockets[2];
	sigset_t none;

	CASE("futex", 7, FAILS(futex(FUTEX_WAIT, LENGTH(7)), ETIMEDOUT));
	CASE("futex until a time", 7,
	     FAILS(futex(FUTEX_WAIT_BITSET, DEADLINE(CLOCK_MONOTONIC, 7)), ETIMEDOUT));
	pthread_mutex_lock(&mutex);
	CASE("condition", 7,
	     REQUIRE(pthread_cond_timedwait(&condition, &mutex, DEADLINE(CLOCK_REALTIME, 7)) ==
		     ETIMEDOUT));
	sigemptyset(&none);
	CASE("sigtimedwait", 7, FAILS(sigtimedwait(&none, NULL, LENGTH(7)), EAGAIN));

	const char *queue_name = getenv("QUEUE");

	REQUIRE(queue_name);
	mqd_t queue = mq_open(queue_name, O_RDWR | O_CREAT, 0600, &one);

	REQUIRE(queue >= 0 && !mq_unlink(queue_name));
	CASE("mq_timedreceive", 7,
	     FAILS(mq_timedreceive(queue, name, 1, NULL, DEADLINE(CLOCK_REALTIME, 7)), ETIMEDOUT));
	CASE("mq_timedsend, twice with one deadline", 7,
	     struct timespec *deadline = DEADLINE(CLOCK_REALTIME, 7);
	     REQUIRE(!mq_timedsend(queue, "x", 1, 0, deadline));
	     FAILS(mq_timedsend(queue, "x", 1, 0, deadline), ETIMEDOUT));

	REQUIRE(!socketpair(AF_UNIX, SOCK_DGRAM, 0, sockets));
	REQUIRE(!setsockopt(sockets[0], SOL_SOCKET, SO_RCVTIMEO, &day, sizeof(day)));
	REQUIRE(!setsockopt(sockets[0], SOL_SOCKET, SO_SNDTIMEO, &day, sizeof(day)));
	CASE("recv", 20, FAILS(recv(sockets[0], name, 1, 0), EAGAIN));
	CASE("read of a socket", 20, FAILS(read(sockets[0], name, 1), EAGAIN));
	CASE("recv that does not wait", 0, FAILS(recv(sockets[0], name, 1, MSG_DONTWAIT), EAGAIN));
	CASE("send", 20, while (send(sockets[0], "x", 1, 0) == 1));
}

static void alarms(void)
{
	struct timeval day = { LONG_MS / 1000 };
	struct itimerval setting;
	struct timespec rest;
	int ends[2];

	/* They repeat, lest a wait never end after a busy host has let the first come before it. */
	CASE("pause", 100, set_alarm(100, 100); pause());
	CASE("interrupted sleep", 100, set_alarm(100, 100);
	     FAILS(nanosleep(LENGTH(LONG_MS), &rest), EINTR));
	report("its rest", to_ns(rest), LONG_MS - 100);
	CASE("interrupted select", 100, set_alarm(100, 100); FAILS(select_nothing(&day), EINTR));
	report("its rest", day.tv_sec * 1000LL * MS + day.tv_usec * 1000LL, LONG_MS - 100);
	REQUIRE(!pipe(ends));
	CASE("interrupted read", 100, set_alarm(100, 100); FAILS(read(ends[0], &word, 1), EINTR));
	CASE("five ticks", 50, set_alarm(10, 10); while (signals < 5) pause());
	CASE("reading the clock until an alarm", 30, set_alarm(30, 0);
	     while (!signals) now(CLOCK_REALTIME));
	set_alarm(LONG_MS, 0);
	usleep(7000);
	REQUIRE(!getitimer(ITIMER_REAL, &setting));
	report("rest of an alarm",
	       setting.it_value.tv_sec * 1000LL * MS + setting.it_value.tv_usec * 1000LL,
	       LONG_MS - 7);
	if (exact)
		report("in seconds", alarm(0) * 1000LL * MS, LONG_MS);
	alarm(0);
}

static void timers(void)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1 };
	int fd = timerfd_create(CLOCK_REALTIME, 0);
	struct itimerspec setting;
	uint64_t count;
	sigset_t awaited;
	timer_t timer;

	sigemptyset(&awaited);
	sigaddset(&awaited, SIGUSR1);
	sigprocmask(SIG_BLOCK, &awaited, NULL);
	REQUIRE(!timer_create(CLOCK_MONOTONIC, &event, &timer));
	CASE("timer", 9, timer_settime(timer, 0, SETTING(LENGTH(9), 0), NULL);
	     sigwaitinfo(&awaited, NULL));
	CASE("timer with a deadline", 9,
	     timer_settime(timer, TIMER_ABSTIME, SETTING(DEADLINE(CLOCK_MONOTONIC, 9), 0), NULL);
	     REQUIRE(sigtimedwait(&awaited, NULL, LENGTH(LONG_MS)) == SIGUSR1));
	CASE("timer that overruns", 35, timer_settime(timer, 0, SETTING(LENGTH(10), 10), NULL);
	     usleep(35000); sigwaitinfo(&awaited, NULL));
	REQUIRE(!exact || timer_getoverrun(timer) == 2);
	REQUIRE(!timer_settime(timer, 0, SETTING(LENGTH(0), 0), &setting));
	report("its rest", to_ns(setting.it_value), 5);
	report("its interval", to_ns(setting.it_interval), 10);

	CASE("timerfd with a deadline", 9,
	     timerfd_settime(fd, TFD_TIMER_ABSTIME, SETTING(DEADLINE(CLOCK_REALTIME, 9), 0), NULL);
	     REQUIRE(read(fd, &count, 8) == 8 && count == 1));
	CASE("timerfd that is past", 0,
	     timerfd_settime(fd, TFD_TIMER_ABSTIME, SETTING(LENGTH(1), 0), NULL);
	     REQUIRE(read(fd, &count, 8) == 8 && count == 1));
	CASE("poll of a timerfd", 10, timerfd_settime(fd, 0, SETTING(LENGTH(10), 10), NULL);
	     REQUIRE(poll(&(struct pollfd){ fd, POLLIN }, 1, LONG_MS) == 1));
	CASE("timerfd that overruns", 25, usleep(25000);
	     REQUIRE(read(fd, &count, 8) == 8 && count == 3));
	CASE("poll that ends just before it", 3,
	     REQUIRE(!poll(&(struct pollfd){ fd, POLLIN }, 1, 3)));
	timerfd_settime(fd, 0, SETTING(LENGTH(LONG_MS), 0), NULL);
	usleep(7000);
	REQUIRE(!timerfd_gettime(fd, &setting) && !close(fd));
	report("rest of a timerfd", to_ns(setting.it_value), LONG_MS - 7);
}

static void sleep_in_new_program(char *self)
{
	pid_t child = fork();

	if (!child) {
		set_alarm(LONG_MS, 0);
		usleep(7000);
		execl(self, self, "sleep", NULL);
	}
	wait_for(child);
}

static int after_exec(void)
{
	struct itimerval setting;

	REQUIRE(!getitimer(ITIMER_REAL, &setting));
	report("alarm after an exec",
	       setting.it_value.tv_sec * 1000LL * MS + setting.it_value.tv_usec * 1000LL,
	       LONG_MS - 7);
	for (int i = 0; i < 20; i++)
		now(CLOCK_MONOTONIC);
	return usleep(7000);
}

/* The kernel must be given the real pid in each of these. */
static void pids(void)
{
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGUSR1 };
	char path[64];
	clockid_t clock;
	int timer;

	sprintf(path, "/proc/%d/task/%d/comm", getpid(), getpid());
	REQUIRE(open(path, O_RDONLY) >= 0);
	REQUIRE(!pthread_getcpuclockid(pthread_self(), &clock) && now(clock) > 0);
	REQUIRE(!fcntl(1, F_SETOWN, getpid()) && fcntl(1, F_GETOWN) == getpid());
	/* The thread's id follows the three fields that every C library names. */
	(&event.sigev_notify)[1] = getpid();
	REQUIRE(!syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer));
}

static pthread_mutex_t inheriting;

static void *wake_soon(void *unused)
{
	usleep(20000);
	word++;
	syscall(FUTEX_CALL, &word, FUTEX_WAKE, 1, NULL, NULL, 0);
	return NULL;
}

static void *lock_in_vain(void *unused)
{
	REQUIRE(pthread_mutex_trylock(&inheriting) == EBUSY);
	REQUIRE(pthread_mutex_timedlock(&inheriting, DEADLINE(CLOCK_REALTIME, 7)) == ETIMEDOUT);
	return NULL;
}

static void *lock_often(void *unused)
{
	for (int i = 0; i < 200; i++) {
		REQUIRE(!pthread_mutex_lock(&inheriting));
		int before = signals;

		sched_yield();
		signals = before + 1;
		REQUIRE(!pthread_mutex_unlock(&inheriting));
	}
	return NULL;
}

static void *sleep_long(void *unused)
{
	struct timeval day = { LONG_MS / 1000 };

	REQUIRE(!select_nothing(&day) && !day.tv_sec && !day.tv_usec);
	return NULL;
}

static void await_word(void)
{
	while (!word) {
		struct timespec *deadline = DEADLINE(CLOCK_MONOTONIC, LONG_MS);

		REQUIRE(!syscall(FUTEX_CALL, &word, FUTEX_WAIT_BITSET, 0, deadline, NULL, -1) ||
			errno == EAGAIN);
	}
}

/* The host picks the set's id, so this cannot be part of the run that repeats. */
static void await_semaphore(void)
{
	int semaphores = semget(IPC_PRIVATE, 1, 0600);

	CASE("semtimedop", 7,
	     FAILS(semtimedop(semaphores, &(struct sembuf){ .sem_op = -1 }, 1, LENGTH(7)), EAGAIN));
	semctl(semaphores, 0, IPC_RMID);
}

static void with_threads(void)
{
	pthread_mutexattr_t attr;
	pthread_t thread;

	await_semaphore();
	CASE("deadline that is not reached", 20, thread = start_thread(wake_soon, 0); await_word());
	pthread_join(thread, NULL);
	CASE("computing until an alarm", 10, set_alarm(10, 0); while (!signals));
	if (!exact)
		return;
	pthread_mutexattr_init(&attr);
	pthread_mutexattr_setprotocol(&attr, PTHREAD_PRIO_INHERIT);
	REQUIRE(!pthread_mutex_init(&inheriting, &attr) && !pthread_mutex_lock(&inheriting));
	CASE("priority-inheriting mutex", 7, run_thread(lock_in_vain, 0));
	signals = 0;
	thread = start_thread(lock_often, 0);
	REQUIRE(!pthread_mutex_unlock(&inheriting));
	lock_often(NULL);
	REQUIRE(!pthread_join(thread, NULL) && signals == 400);
}

/* Readings take the clock past the sleeper's deadline, long before the host's gets there. */
static void outrun_sleeper(void)
{
	pthread_t thread = start_thread(sleep_long, 0);
	long long start = now(CLOCK_MONOTONIC);

	while (pthread_tryjoin_np(thread, NULL))
		now(CLOCK_MONOTONIC);
	printf("%lld\n", (now(CLOCK_MONOTONIC) - start) / MS);
}

int main(int argc, char **argv)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = count_signal }, NULL);
	exact = argc > 2;
	if (MODE("sleep"))
		return after_exec();
	if (MODE("threads"))
		with_threads();
	if (MODE("outrun"))
		outrun_sleeper();
	if (!MODE("alone"))
		return 0;
	sleeps_and_polls();
	other_waits();
	alarms();
	timers();
	if (exact)
		pids();
	CASE("child that sleeps, reads the clock and execs", 16, sleep_in_new_program(argv[0]));
	return 0;
}
