/* Maps one file of code at two addresses 8 GiB apart, and runs it at both. */
#include <fcntl.h>

#include "guest.h"

#define FIRST 0x100000000
#define APART 0x200000000

/* The arguments are a file, and the offset in it of a function that calls nothing. */
int main(int argc, char **argv)
{
	int file = open(argv[1], O_RDONLY);
	size_t size = (size_t)lseek(file, 0, SEEK_END);

	for (char *base = (char *)FIRST; base <= (char *)FIRST + APART; base += APART) {
		REQUIRE(mmap(base, size, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, file, 0) ==
			base);
		((void (*)(void))(base + atol(argv[2])))();
	}
	return 0;
}
