/* Tests rename victim(), and give the file a name, that would upset terminals and parsers. */
#include "guest.h"

KEPT void victim(void)
{
	BARRIER();
}

static void leave(int number)
{
	_exit(number);
}

int main(int argc, char **argv)
{
	victim();
	if (MODE("wait")) {
		signal(SIGINT, leave);
		puts("ready");
		fflush(stdout);
		for (;;)
			pause();
	}
	turns(MODE("long") ? 100000 : 10);
	return 3;
}
