/* Accesses whose addresses and values are known. */
#include <sys/uio.h>

#include "guest.h"

struct {
	uint8_t byte;
	uint16_t half;
	uint32_t word;
	unsigned long native;
} volatile cells;
uint32_t counter;
char buffer[PAGE] __attribute__((aligned(4096)));

KEPT unsigned long widths(void)
{
	cells.byte = 0x81;
	cells.half = 0x8283;
	cells.word = 0x84858687;
	cells.native = -2UL;
	return (int8_t)cells.byte + (int16_t)cells.half + (int32_t)cells.word + cells.native;
}

/* The counter comes to hold 0x105, 0x10c, 0x10a, 0x2a and 0x33. */
KEPT void atomics(void)
{
	uint32_t expected = 1;

	__atomic_store_n(&counter, 0x105, __ATOMIC_RELAXED);
	REQUIRE(__atomic_fetch_add(&counter, 7, __ATOMIC_SEQ_CST) == 0x105);
	REQUIRE(__atomic_and_fetch(&counter, ~0U, __ATOMIC_SEQ_CST) == 0x10c);
	REQUIRE(__atomic_sub_fetch(&counter, 2, __ATOMIC_SEQ_CST) == 0x10a);
	REQUIRE(__atomic_exchange_n(&counter, 0x2a, __ATOMIC_SEQ_CST) == 0x10a);
	REQUIRE(!__atomic_compare_exchange_n(&counter, &expected, 0x99, 0, __ATOMIC_SEQ_CST,
					     __ATOMIC_SEQ_CST));
	REQUIRE(__atomic_compare_exchange_n(&counter, &expected, 0x33, 0, __ATOMIC_SEQ_CST,
					    __ATOMIC_SEQ_CST));
}

static void read_digits(void)
{
	struct iovec parts[] = { { buffer + 100, 2 }, { buffer + 200, 50 }, { buffer + 300, 50 } };
	int ends[2];

	REQUIRE(!pipe(ends) && write(ends[1], "0123456789", 10) == 10);
	REQUIRE(read(ends[0], buffer, 4) == 4);
	REQUIRE(readv(ends[0], parts, 3) == 6);
}

int main(int argc, char **argv)
{
	void *(*volatile set)(void *, int, size_t) = memset;

	if (MODE("threaded"))
		run_thread(turner, 0);
	if (MODE("atomics") || MODE("threaded"))
		atomics();
	if (MODE("widths"))
		widths();
	if (MODE("read"))
		read_digits();
	if (MODE("memset"))
		set(buffer, 0, sizeof(buffer));
	return 0;
}
