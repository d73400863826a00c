/* Calls watched(1, 10) to watched(5, 50), then again from 6 to 7 in a child and 8 in a new program.
 */
#include "guest.h"

volatile long sink;

KEPT void watched(long number, long tens)
{
	sink = number + tens;
}

int main(int argc, char **argv)
{
	if (MODE("again")) {
		watched(8, 80);
		return 0;
	}
	for (long i = 1; i <= 5; i++)
		watched(i, 10 * i);
	turns(100);
	if (MODE("family")) {
		pid_t child = fork();

		if (!child) {
			watched(6, 60);
			watched(7, 70);
			turns(20);
			execl(argv[0], argv[0], "again", NULL);
		}
		wait_for(child);
		run_thread(turner, 3);
	}
	return 0;
}
