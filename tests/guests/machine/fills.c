/* A bare-metal guest that writes to the same 4 MiB in each of ROUNDS rounds of about 4M
 * instructions. */
#include "board.h"

#define PAGE 4096
#ifndef ROUNDS
#define ROUNDS 10
#endif

volatile uint32_t ticks, rounds;
static volatile uint8_t memory[4 << 20];

KEPT void done(void)
{
	rounds++;
}

void tour(void)
{
	for (; rounds < ROUNDS; rounds++) {
		for (uint32_t at = 0; at < sizeof(memory); at += PAGE)
			memory[at] = (uint8_t)rounds;
		for (uint32_t i = 0; i < 150000; i++)
			__asm__ volatile(".rept 26; nop; .endr");
	}
	done();
	reboot();
}
