/* Runs that are awkward for the page of qtrail report. The first argument chooses one. */
#include <signal.h>
#include <sys/wait.h>

#include "guest.h"

#define TURNS 20000

static volatile long sink;
static int ends[2];
static void *volatile block;
static char copied[2][1 << 20];

KEPT void bottom(void)
{
	for (int i = 0; i < TURNS; i++)
		sink += i;
	block = malloc(TURNS);
}

/* NOLINTNEXTLINE(misc-no-recursion): that is its purpose */
KEPT void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	else
		bottom();
	sink++;
}

KEPT void waker(void)
{
	for (int i = 0; i < TURNS; i++)
		sink += 2;
}

KEPT void woken(void)
{
	for (int i = 0; i < TURNS; i++)
		sink += 3;
}

KEPT void *sleeper(void *unused)
{
	char byte;

	REQUIRE(read(ends[0], &byte, 1) == 1);
	woken();
	return unused;
}

KEPT void wake(void)
{
	pthread_t thread;

	REQUIRE(!pipe(ends) && !pthread_create(&thread, NULL, sleeper, NULL));
	waker();
	REQUIRE(write(ends[1], "", 1) == 1 && !pthread_join(thread, NULL));
}

/* The child spins only once its parent is in a write that can never end. */
KEPT void spin(void)
{
	char byte;

	REQUIRE(!pipe(ends));
	if (!fork()) {
		REQUIRE(read(ends[0], &byte, 1) == 1);
		for (;;)
			sink++;
	}
	REQUIRE(write(ends[1], copied, sizeof(copied)) < 0);
}

KEPT void copy(void)
{
#ifdef __x86_64__
	void *to = copied[0], *from = copied[1];
	size_t size = sizeof(copied[0]);

	__asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
#else
	sink = copied[0][sink];
#endif
}

int main(int argc, char **argv)
{
	if (MODE("deep"))
		descend(500);
	if (MODE("wake"))
		wake();
	if (MODE("copy"))
		copy();
	if (MODE("spin"))
		spin();
	if (MODE("exec") && !fork())
		execl(argv[0], argv[0], "wake", NULL);
	wait(NULL);
	if (MODE("pass")) {
		if (!fork())
			raise(SIGKILL);
		wait(NULL);
		return (int)strtol(argv[2], NULL, 10);
	}
	if (MODE("null"))
		sink = *(volatile long *)block;
	if (MODE("signal"))
		raise((int)strtol(argv[2], NULL, 10));
	return MODE("exit") ? 139 : 0;
}
