/* Handlers that return or jump out. Prints how often the handler ran and how many turns it made. */
#include <setjmp.h>
#include <sys/time.h>

#include "guest.h"

static volatile sig_atomic_t handled;
static sigjmp_buf recovery;
int *volatile nowhere;

KEPT void handler(int signal)
{
	handled++;
	if (signal == SIGSEGV)
		siglongjmp(recovery, 1);
}

static long turn_under_timer(void)
{
	struct itimerval often = { { 0, 1000 }, { 0, 1000 } };
	sigset_t all;
	long count = 0;

	setitimer(ITIMER_REAL, &often, NULL);
	for (; handled < 30; count++)
		turn();
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	return count;
}

int main(int argc, char **argv)
{
	volatile long count = 0;

	signal(MODE("longjmp") ? SIGSEGV : SIGALRM, handler);
	if (MODE("timer"))
		count = turn_under_timer();
	for (; !MODE("timer") && count < 50; count++) {
		turn();
		if (MODE("raise"))
			raise(SIGALRM);
		else if (!sigsetjmp(recovery, 1))
			*nowhere = 1;
	}
	printf("%d %ld\n", handled, count);
	return 0;
}
