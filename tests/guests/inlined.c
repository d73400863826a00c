/* Inlined two levels deep. Tests find lines by their comments. ROUNDS makes a slower build. */
#ifndef ROUNDS
#define ROUNDS 1000
#endif

static volatile unsigned sink;

static inline __attribute__((always_inline)) void inner(unsigned value)
{
	sink = value; /* the store */
}

static inline __attribute__((always_inline)) void middle(unsigned value)
{
	inner(value); /* the inner call */
}

__attribute__((noinline)) void work(unsigned value)
{
	middle(value); /* the middle call */
}

int main(int argc, char **argv)
{
	(void)argv;
	for (volatile unsigned i = 0; i < ROUNDS; i++)
		work(i);
	return argc - 1;
}
