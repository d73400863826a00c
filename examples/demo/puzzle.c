/*
 * Two pairs of functions. The two of a pair run the same instructions and give the same answer,
 * yet one of them is several times slower on real hardware. A trace shows which, and why.
 */
#include <stdio.h>

#define SIDE 512
#define CELLS (SIDE * SIDE)
#define SEPARATE __attribute__((noipa))

static int grid[SIDE][SIDE];
static unsigned char shuffled[CELLS], sorted[CELLS];
static volatile int bright;

SEPARATE long sum_by_rows(void)
{
	long sum = 0;

	for (int row = 0; row < SIDE; row++)
		for (int column = 0; column < SIDE; column++)
			sum += grid[row][column];
	return sum;
}

SEPARATE long sum_by_columns(void)
{
	long sum = 0;

	for (int column = 0; column < SIDE; column++)
		for (int row = 0; row < SIDE; row++)
			sum += grid[row][column];
	return sum;
}

SEPARATE int count_sorted(void)
{
	bright = 0;
	for (int i = 0; i < CELLS; i++)
		if (sorted[i] >= 128)
			bright++;
	return bright;
}

SEPARATE int count_shuffled(void)
{
	bright = 0;
	for (int i = 0; i < CELLS; i++)
		if (shuffled[i] >= 128)
			bright++;
	return bright;
}

SEPARATE void prepare(void)
{
	unsigned long long seed = 1;

	for (int i = 0; i < CELLS; i++) {
		seed = seed * 6364136223846793005U + 1;
		unsigned other = (unsigned)(seed >> 32) % (i + 1U);

		grid[i / SIDE][i % SIDE] = sorted[i] = i / (CELLS / 256);
		shuffled[i] = shuffled[other];
		shuffled[other] = sorted[i];
	}
}

int main(void)
{
	prepare();
	printf("sum by rows %ld, by columns %ld\n", sum_by_rows(), sum_by_columns());
	printf("bright cells: sorted %d, shuffled %d\n", count_sorted(), count_shuffled());
	return 0;
}
