/* What the C guests share. Tests count how often a stream reaches the first address of turn(). */
#ifndef GUEST_H
#define GUEST_H

#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* A function that keeps its name and is really called. */
#ifdef __clang__
#define KEPT __attribute__((noinline, used))
#else
#define KEPT __attribute__((noipa, used))
#endif

#define PAGE 65536 /* a multiple of every guest's */
#define BARRIER() __asm__ volatile("" ::: "memory")
#define REQUIRE(condition)                                   \
	do {                                                 \
		if (!(condition)) {                          \
			perror("guest failed: " #condition); \
			_exit(99);                           \
		}                                            \
	} while (0)

KEPT void turn(void)
{
	BARRIER();
}

static inline void turns(long count)
{
	while (count--)
		turn();
}

/* A thread's start routine. */
static inline void *turner(void *count)
{
	turns((long)count);
	return NULL;
}

static inline pthread_t start_thread(void *(*routine)(void *), long argument)
{
	pthread_attr_t small;
	pthread_t thread;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 4 * PAGE);
	REQUIRE(!pthread_create(&thread, &small, routine, (void *)argument));
	return thread;
}

static inline void run_thread(void *(*routine)(void *), long argument)
{
	REQUIRE(!pthread_join(start_thread(routine, argument), NULL));
}

static inline void wait_for(pid_t child)
{
	int status;

	REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

static inline void *map(size_t size, int protection)
{
	void *memory = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	REQUIRE(memory != MAP_FAILED);
	return memory;
}

/* musl's list for riscv32 leaves it out. */
#ifndef SYS_close_range
#define SYS_close_range 436
#endif

/* The first argument chooses what a guest does. */
#define MODE(name) (argc > 1 && !strcmp(argv[1], name))

#endif
