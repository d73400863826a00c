/*
 * Stores to scattered addresses, which fill a trace file quickly. With a number, it makes that
 * many turns and crashes. Otherwise two processes keep starting threads until the input ends.
 */
#include <poll.h>

#include "guest.h"

#define CELLS (1 << 20)

static volatile char cells[CELLS];
static int *volatile nowhere;

static void *scatter(void *count)
{
	static __thread uint32_t seed;

	for (long left = (long)count; left; left--) {
		seed = seed * 1664525 + 1013904223;
		cells[seed >> 12] = 1;
		turn();
	}
	return NULL;
}

int main(int argc, char **argv)
{
	if (argc > 1) {
		scatter((void *)atol(argv[1]));
		*nowhere = 1;
	}
	if (fork())
		REQUIRE(write(1, "begun\n", 6) == 6);
	while (!poll(&(struct pollfd){ 0, POLLIN }, 1, 0)) {
		pthread_t thread = start_thread(scatter, 100000);

		scatter((void *)100000);
		pthread_join(thread, NULL);
	}
	return 0;
}
