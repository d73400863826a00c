/* Three stores in a row, the second to a protected page. */
#include "guest.h"

int pages[3][PAGE / sizeof(int)] __attribute__((aligned(PAGE)));

KEPT void three_stores(volatile int *a, volatile int *b, volatile int *c, int value)
{
	*a = value;
	*b = value;
	*c = value;
}

KEPT void leave(int signal)
{
	_exit(signal);
}

KEPT void unprotect(int signal)
{
	mprotect(pages[1], PAGE, PROT_READ | PROT_WRITE);
}

int main(int argc, char **argv)
{
	if (!MODE("die"))
		signal(SIGSEGV, MODE("exit") ? leave : unprotect);
	REQUIRE(!mprotect(pages[1], PAGE, PROT_NONE));
	three_stores(pages[0], pages[1], pages[2], 7);
	return 0;
}
