/* Two phases of equal length: one fills a table upwards, and the other reads it downwards. */
#include "guest.h"

#define CELLS (1 << 16)

volatile uint64_t table[CELLS] __attribute__((aligned(PAGE)));

KEPT void fill(void)
{
	for (long i = 0; i < CELLS; i++)
		table[i] = (uint64_t)i;
}

KEPT void drain(void)
{
	for (long i = CELLS; i--;)
		(void)table[i];
}

KEPT void both(void)
{
	fill();
	drain();
	turns(7);
	BARRIER();
}

int main(void)
{
	both();
	for (int i = 0; i < 3; i++)
		close(-1);
	return 5;
}
