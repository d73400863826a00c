/* AArch64: a hot indirect call to code with no landing pad, whose page then gets a guard. */
#include "guest.h"

#define GUARDED 0x10 /* PROT_BTI */
#define RETURN 0xd65f03c0

int main(void)
{
	uint32_t *page = map(PAGE, PROT_READ | PROT_WRITE);
	void (*volatile call)(void) = (void (*)(void))page;

	*page = RETURN;
	REQUIRE(!mprotect(page, PAGE, PROT_READ | PROT_EXEC));
	for (int lap = 0; lap < 200; lap++) {
		if (lap == 100)
			REQUIRE(!mprotect(page, PAGE, PROT_READ | PROT_EXEC | GUARDED));
		turn();
		call();
	}
	return 0;
}
