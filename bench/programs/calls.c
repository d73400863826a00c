/* Calls a function of two arguments as many times as the argument says. */
#include <stdio.h>
#include <stdlib.h>

__attribute__((noipa)) long add(long a, long b)
{
	return a + b;
}

int main(int argc, char **argv)
{
	long sum = 0;

	for (long calls = argc > 1 ? atol(argv[1]) : 1; calls > 0; calls--)
		sum = add(sum, calls);
	printf("%ld\n", sum);
	return 0;
}
