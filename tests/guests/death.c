/* 1,000 turns, then an end that it does not prepare for. */
#include "guest.h"

int *volatile nowhere;

int main(int argc, char **argv)
{
	turns(1000);
	if (MODE("null"))
		*nowhere = 1;
	if (MODE("abort"))
		abort();
	if (MODE("kill"))
		kill(getpid(), SIGKILL);
	if (MODE("term"))
		kill(getpid(), SIGTERM);
	printf("%d\n", getpid());
	fflush(stdout);
	while (MODE("pause"))
		pause();
	for (;;)
		BARRIER();
}
