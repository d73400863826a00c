/*
 * A hot loop has all its state in registers, and faults at each new page. The handler returns, so
 * the loop goes on with the registers that the fault showed.
 */
#include "guest.h"

#define PAGES 8
#define LAPS_A_PAGE 64

static char *pages;
static int file;
static volatile sig_atomic_t faults;

static void open_next_page(int signal)
{
	faults++;
	if (signal == SIGBUS)
		REQUIRE(!ftruncate(file, (off_t)faults * PAGE));
	else
		REQUIRE(!mprotect(pages, (size_t)faults * PAGE, PROT_READ | PROT_WRITE));
}

KEPT uint32_t running_sums(volatile char *at)
{
	uint32_t a = 1, b = 1, c = 1, d = 1, e = 1, f = 1, g = 1, h = 1;

	for (int lap = 0; lap < PAGES * LAPS_A_PAGE; lap++) {
		h += g += f += e += d += c += b += a += 1;
		*at = (char)h;
		at += PAGE / LAPS_A_PAGE;
	}
	return a ^ b ^ c ^ d ^ e ^ f ^ g ^ h;
}

int main(int argc, char **argv)
{
	if (MODE("file")) {
		/* QEMU may fill a mapping past the end of its file, so this is emptied later. */
		file = memfd_create("pages", 0);
		REQUIRE(!ftruncate(file, (off_t)PAGES * PAGE));
		pages = mmap(NULL, (size_t)PAGES * PAGE, PROT_WRITE, MAP_SHARED, file, 0);
		REQUIRE(pages != MAP_FAILED && !ftruncate(file, 0));
	} else {
		pages = map((size_t)PAGES * PAGE, PROT_NONE);
	}
	sigaction(MODE("file") ? SIGBUS : SIGSEGV,
		  &(struct sigaction){ .sa_handler = open_next_page }, NULL);
	uint32_t sums = running_sums(pages);

	printf("%d %u\n", (int)faults, (unsigned)sums);
	return 0;
}
