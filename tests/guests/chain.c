/* Direct jumps along the path a b c a b d a b e, which QEMU chains. */
#include "guest.h"

KEPT int a(int lap);

KEPT int c(int lap)
{
	return a(lap + 1);
}

KEPT int d(int lap)
{
	return a(lap * 2);
}

KEPT int e(int lap)
{
	return lap - 2;
}

KEPT int b(int lap)
{
	return lap == 0 ? c(lap) : lap == 1 ? d(lap) : e(lap);
}

KEPT int a(int lap)
{
	return b(lap);
}

int main(int argc, char **argv)
{
	return a(argc - 1);
}
