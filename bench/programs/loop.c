/* One block of arithmetic with no memory access, run as many times as the argument says. */
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
	unsigned long a = 1, b = 2, c = 3, d = 4;

	for (long turns = argc > 1 ? atol(argv[1]) : 1; turns > 0; turns--) {
#pragma GCC unroll 8
		for (int i = 0; i < 8; i++) {
			a += b;
			b ^= c;
			c += d;
			d ^= a;
		}
	}
	printf("%lx\n", a + b + c + d);
	return 0;
}
