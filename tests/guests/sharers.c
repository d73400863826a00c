/* Processes that share memory, for a debugger to look at. The first argument chooses how. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEPT __attribute__((noinline, used))
#define SIZE 65536
#define FAR (SIZE / sizeof(int) - 1)
#define ROUNDS 3
#define ADDITIONS 10

volatile int *anonymous, *file, *segment;

KEPT void look(int round)
{
	__asm__ volatile("" ::"r"(round));
}

static volatile int *map(int fd, int protection)
{
	return mmap(NULL, SIZE, protection, MAP_SHARED | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);
}

/* The three take turns in a ring. Each reads its own pipe, and writes the next. */
static void pass(int fd)
{
	write(fd, "x", 1);
}

static void await(int fd)
{
	read(fd, &(char){ 0 }, 1);
}

static void forked(int in, int out)
{
	anonymous = mremap((void *)anonymous, SIZE, SIZE, MREMAP_MAYMOVE | MREMAP_FIXED,
			   map(-1, PROT_NONE));
	for (int round = 1; round <= ROUNDS; round++) {
		volatile int *own = map(-1, PROT_READ | PROT_WRITE);

		read(in, (void *)&anonymous[1], sizeof(int));
		*own = -1;
		anonymous[FAR] += 1;
		*file += 10;
		look(round);
		pass(out);
	}
	_exit(0);
}

static int executed(int in, int out, int id)
{
	int fd = open("mapped", O_RDWR);

	segment = shmat(id, NULL, 0);
	file = map(fd, PROT_READ);
	for (int round = 1; round <= ROUNDS; round++) {
		await(in);
		*segment += 100 * round;
		if (round < ROUNDS)
			pwrite(fd, &round, sizeof(round), FAR * sizeof(int));
		else
			ftruncate(fd, 100), ftruncate(fd, SIZE);
		look(round);
		pass(out);
	}
	return 0;
}

static void ring(const char *program)
{
	int fd = open("mapped", O_RDWR | O_CREAT | O_TRUNC, 0600);
	int id = shmget(IPC_PRIVATE, SIZE, 0600), pipes[3][2];
	char words[64];

	ftruncate(fd, SIZE);
	anonymous = map(-1, PROT_READ | PROT_WRITE);
	file = map(fd, PROT_READ | PROT_WRITE);
	segment = shmat(id, NULL, 0);
	shmctl(id, IPC_RMID, NULL);
	for (int i = 0; i < 3; i++)
		pipe(pipes[i]);
	if (!fork())
		forked(pipes[0][0], pipes[1][1]);
	anonymous[2] = 5;
	snprintf(words, sizeof(words), "%d %d %d", pipes[1][0], pipes[2][1], id);
	if (!fork())
		_exit(execl(program, program, words, NULL));
	for (int round = 1; round <= ROUNDS; round++) {
		volatile int *own = map(-1, PROT_READ | PROT_WRITE);

		write(pipes[0][1], &round, sizeof(round));
		await(pipes[2][0]);
		look(round + *own);
	}
}

static void *add(void *unused)
{
	for (int i = 0; i < ADDITIONS; i++) {
		for (volatile int j = 0; j < 6000; j++)
			continue;
		__atomic_add_fetch(anonymous, 1, __ATOMIC_SEQ_CST);
	}
	return unused;
}

/* Three processes of two threads each add to one number. */
static void race(void)
{
	pthread_t thread;

	anonymous = map(-1, PROT_READ | PROT_WRITE);
	look(0);
	int is_first = 1;

	for (int i = 0; i < 2 && is_first; i++)
		is_first = fork();
	pthread_create(&thread, NULL, add, NULL);
	add(NULL);
	pthread_join(thread, NULL);
	if (!is_first)
		_exit(0);
}

int main(int argc, char **argv)
{
	int in, out, id;

	if (argc > 1 && sscanf(argv[1], "%d %d %d", &in, &out, &id) == 3)
		return executed(in, out, id);
	if (argc > 1)
		race();
	else
		ring(argv[0]);
	while (wait(NULL) > 0)
		continue;
	look(0);
	return 0;
}
