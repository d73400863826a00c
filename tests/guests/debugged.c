/* Something for a debugger to look at. The first argument chooses what it does. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#ifdef LOADS
#include <dlfcn.h>
#endif

#define KEPT __attribute__((noinline, used))
#define WORKERS 3

volatile int total, cells[64], signals, turns[WORKERS];
volatile char input[8], copied[300];
__thread volatile int own = 7;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

KEPT int square(int number)
{
	return number * number;
}

KEPT void add(int number)
{
	int result = square(number);

	total += result;
	cells[number % 64] = result;
}

KEPT void done(void)
{
	__asm__ volatile("");
}

static void on_signal(int number)
{
	signals += number > 0;
}

static void sums(void)
{
	struct timespec now;

	for (int i = 1; i <= 10; i++)
		add(i);
	clock_gettime(CLOCK_MONOTONIC, &now);
	memset((char *)copied, 1, sizeof(copied));
	read(STDIN_FILENO, (char *)input, 4);
	signal(SIGUSR1, on_signal);
	raise(SIGUSR1);
}

KEPT void take_turn(long index, int turn)
{
	pthread_mutex_lock(&lock);
	turns[index] = turn;
	total++;
	pthread_mutex_unlock(&lock);
}

static void *work(void *index)
{
	own = 100 + (int)(long)index;
	for (int turn = 1; turn <= 8; turn++) {
		for (volatile int i = 0; i < 40000; i++)
			continue;
		take_turn((long)index, turn);
	}
	return NULL;
}

static void threads(void)
{
	pthread_t workers[WORKERS];

	for (long i = 0; i < WORKERS; i++)
		pthread_create(&workers[i], NULL, work, (void *)i);
	for (long i = 0; i < WORKERS; i++)
		pthread_join(workers[i], NULL);
}

static void *do_nothing(void *unused)
{
	return unused;
}

static void brief_threads(void)
{
	for (int i = 0; i < 600; i++) {
		pthread_t thread;

		pthread_create(&thread, NULL, do_nothing, NULL);
		pthread_join(thread, NULL);
	}
}

static void children(const char *program)
{
	for (int i = 1; i <= 2; i++) {
		if (!fork()) {
			add(i);
			if (i == 2)
				execl(program, program, "crash", NULL);
			_exit(0);
		}
		wait(NULL);
	}
}

static volatile int *map(int flags, int fd)
{
	return mmap(NULL, 4096, PROT_READ | PROT_WRITE, flags | (fd < 0 ? MAP_ANONYMOUS : 0), fd,
		    0);
}

/* Each of these counts the rounds, in memory that a plain fork would share or lose. */
static void maps(void)
{
	int fd = open("mapped", O_RDWR | O_CREAT | O_TRUNC, 0600);
	int failed = ftruncate(fd, 4096);
	volatile int *file = map(MAP_SHARED, fd), *alias = map(MAP_SHARED, fd);
	volatile int *shared = map(MAP_SHARED, -1), *wiped = map(MAP_PRIVATE, -1);

	madvise((void *)wiped, 4096, MADV_WIPEONFORK);
	for (int round = 1; round <= 4 && !failed; round++) {
		volatile int *brief = map(MAP_SHARED, -1);

		++*file, ++*shared, ++*wiped, *brief += round;
		pwrite(fd, &round, sizeof(round), sizeof(round));
		for (volatile int i = 0; i < 1000000; i++)
			continue;
		add(alias[0] + 10 * alias[1] + 100 * *shared + 1000 * *wiped + 10000 * *brief);
		munmap((void *)brief, 4096);
	}
}

static void fills(long rounds)
{
	size_t size = 4 << 20;
	volatile char *memory = malloc(size);

	add(2);
	for (long round = 0; round < rounds; round++) {
		for (size_t at = 0; at < size; at += 16)
			memory[at] = (char)round;
		if (round % 9 == 0)
			signals = (int)round + 1;
	}
	free((void *)memory);
}

static void one_line(long rounds)
{
	long left = rounds;

	/* clang-format off */
	do { total++; if (left == 1000) signals++; } while (--left);
	/* clang-format on */
	done();
}

int main(int argc, char **argv)
{
	const char *task = argc > 1 ? argv[1] : "sums";

	if (!strcmp(task, "sums") || !strcmp(task, "crash"))
		sums();
	if (!strcmp(task, "crash"))
		*(volatile char *)(long)total = 1;
	if (!strcmp(task, "threads"))
		threads();
	if (!strcmp(task, "brief"))
		brief_threads();
	if (!strcmp(task, "children"))
		children(argv[0]);
	if (!strcmp(task, "maps"))
		maps();
	if (!strcmp(task, "fills"))
		fills(atol(argv[2]));
	if (!strcmp(task, "line"))
		one_line(atol(argv[2]));
#ifdef LOADS
	void *library = dlopen(task, RTLD_NOW);

	((void (*)(int))dlsym(library, "add_in_library"))(6);
	dlclose(library);
#endif
	done();
	return 0;
}

#ifdef LIBRARY
__thread int in_library = 5;

void add_in_library(int number)
{
	in_library += number;
	done();
}
#endif
