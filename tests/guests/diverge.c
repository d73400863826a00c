/*
 * Runs that part in known ways. Five digits, in argv[1] or else the input, steer in turn a branch,
 * an address, a value, the exit status, and how many hundred thousand turns come first.
 */
#include "guest.h"

static volatile unsigned char cells[256];
static volatile int kept;

KEPT void left(void)
{
	turns(3);
}

KEPT void right(void)
{
	kept = 1;
}

static void (*const ways[])(void) = { left, right };

KEPT void choose(int letter)
{
	ways[letter & 1]();
	BARRIER();
}

KEPT void index_by(int letter)
{
	cells[letter] = 1;
}

KEPT void keep(int letter)
{
	kept = letter;
}

int main(int argc, char **argv)
{
	static char input[5];
	const volatile char *letters = argc > 1 ? argv[1] : input;

	REQUIRE(argc > 1 || read(0, input, sizeof(input)) == sizeof(input));
	turns((letters[4] - '0') * 100000L);
	choose(letters[0]);
	turns(20);
	index_by(letters[1]);
	keep(letters[2]);
	_exit(letters[3] - '0');
}
