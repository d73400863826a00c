/* Ways to make a process. Each stream makes its own number of turns. */
#include <spawn.h>

#include "guest.h"

static void *fork_from_thread(void *unused)
{
	pid_t child = fork();

	if (!child) {
		turns(200);
		run_thread(turner, 20);
		_exit(0);
	}
	turns(10);
	wait_for(child);
	return NULL;
}

static void outlive_parent(void)
{
	int ends[2];
	char byte;

	REQUIRE(!pipe(ends));
	if (fork())
		exit(3);
	close(ends[1]);
	REQUIRE(read(ends[0], &byte, 1) == 0);
	usleep(200000);
	turns(200);
	exit(4);
}

int main(int argc, char **argv)
{
	char *again[] = { argv[0], "new", NULL };
	pid_t child;

	if (MODE("new")) {
		turns(50);
		return 0;
	}
	turns(100);
	if (MODE("outlive"))
		outlive_parent();
	if (MODE("threaded")) {
		run_thread(fork_from_thread, 0);
		return 0;
	}
	if (MODE("failed")) {
		REQUIRE(execv("/no/such/program", again) < 0);
		turns(300);
		return 0;
	}
	if (MODE("spawn")) {
		REQUIRE(!posix_spawn(&child, argv[0], NULL, NULL, again, environ));
	} else if (!(child = MODE("vfork") ? vfork() : fork())) {
		turns(200);
		execv(argv[0], again);
		_exit(98);
	}
	turns(300);
	wait_for(child);
	printf("%d %d\n", getpid(), child);
	return 0;
}
