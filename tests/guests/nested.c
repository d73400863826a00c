/* outer() calls inner() three times, between ten turns and ten more. */
#include "guest.h"

KEPT void inner(void)
{
	turns(2);
	BARRIER();
}

KEPT void outer(void)
{
	for (volatile int i = 0; i < 3; i++)
		inner();
}

int main(void)
{
	turns(10);
	outer();
	turns(10);
	puts("done");
	return 0;
}
