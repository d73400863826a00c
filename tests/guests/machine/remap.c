/*
 * A bare-metal AArch64 guest that changes what is at an address, under hot code and data. Each step
 * prints the letter that it finds there, and each line is one way to flush.
 */
#include "board.h"

#define PAGE 0x1000UL
#define LARGE 0x200000UL
#define ENTRIES 512
#define FRAMES 0x41000000UL /* two large ones, which are also at these virtual addresses */
#define BLOCK 0xc0000000UL /* one large page */
#define SMALL (BLOCK + LARGE) /* small pages from here on */
#define SMALL_PAGES (8 * ENTRIES)
#define CODE_AT (5 * PAGE) /* in a large frame; the letter is also a byte at DATA_AT */
#define DATA_AT (CODE_AT + 0x800)
#define TO_BLOCK 0x405
#define TO_PAGE 0x407
#define TO_TABLE 3
#define MOV_W0(letter) (0x52800000 | (letter) << 5)
#define NOP 0xd503201f
#define RET 0xd65f03c0

enum flush {
	BY_ADDRESS,
	BY_ADDRESS_SHARED,
	EVERYTHING,
	EVERYTHING_SHARED,
	FLUSHES
};

extern volatile uint64_t first_table[];
static _Alignas(PAGE) volatile uint64_t middle_table[ENTRIES], last_tables[SMALL_PAGES];
volatile uint32_t ticks;

static void put(int letter)
{
	*(volatile UART_TYPE *)UART = letter;
}

static void flush(enum flush how, uint64_t address)
{
	__asm__ volatile("dsb ish");
	if (how == BY_ADDRESS)
		__asm__ volatile("tlbi vaae1, %0" : : "r"(address / PAGE));
	else if (how == BY_ADDRESS_SHARED)
		__asm__ volatile("tlbi vaae1is, %0" : : "r"(address / PAGE));
	else if (how == EVERYTHING)
		__asm__ volatile("tlbi vmalle1");
	else
		__asm__ volatile("tlbi vmalle1is");
	__asm__ volatile("dsb ish; isb");
}

static void write_code(uint64_t address, uint32_t opcode)
{
	*(volatile uint32_t *)address = opcode;
	__asm__ volatile("dc cvau, %0; dsb ish; ic ivau, %0; dsb ish; isb" : : "r"(address));
}

static void write_function(uint64_t address, int letter)
{
	write_code(address, MOV_W0(letter));
	write_code(address + 4, NOP);
	write_code(address + 8, RET);
}

static void put_result(uint64_t function)
{
	int letter = 0;

	for (int i = 0; i < 100; i++)
		letter = ((int (*)(void))function)();
	put(letter);
}

static void put_code_and_data(uint64_t page)
{
	put_result(page);
	put(*(volatile char *)(page + DATA_AT - CODE_AT));
}

static uint64_t frame(int which)
{
	return FRAMES + which * LARGE;
}

/* Any address in a large page flushes all of it. */
static void move_large_page(enum flush how, int to)
{
	middle_table[0] = frame(to) | TO_BLOCK;
	flush(how, BLOCK + 300 * PAGE);
	put_code_and_data(BLOCK + CODE_AT);
}

static void move_small_page(enum flush how, int to)
{
	last_tables[7] = (frame(to) + CODE_AT) | TO_PAGE;
	flush(how, SMALL + 7 * PAGE);
	put_code_and_data(SMALL + 7 * PAGE);
}

/* Enough to make the TLB grow. */
static void read_many_pages(void)
{
	for (int i = 0; i < 8 * SMALL_PAGES; i++)
		(void)*(volatile char *)(SMALL + i % SMALL_PAGES * PAGE);
}

/* The page is in the TLB for writing before it has any code. */
static void rewrite_code(void)
{
	uint64_t function = frame(0) + 9 * PAGE + 0x100;

	write_function(function + 12, 'y');
	write_function(function, 'v');
	put_result(function);
	write_code(function - 4, NOP);
	write_code(function, MOV_W0('w'));
	put_result(function);
	write_code(function + 4, MOV_W0('x'));
	put_result(function);
	write_code(function + 8, NOP);
	put_result(function);
}

void tour(void)
{
	for (int i = 0; i < 2; i++) {
		write_function(frame(i) + CODE_AT, 'A' + i);
		*(volatile char *)(frame(i) + DATA_AT) = (char)('a' + i);
	}
	for (int i = 0; i < SMALL_PAGES; i++)
		last_tables[i] = FRAMES | TO_PAGE;
	for (int i = 0; i < SMALL_PAGES / ENTRIES; i++)
		middle_table[1 + i] = (uintptr_t)&last_tables[i * ENTRIES] | TO_TABLE;
	first_table[3] = (uintptr_t)middle_table | TO_TABLE;
	for (enum flush how = 0; how < FLUSHES; how++) {
		for (int i = 0; i < 3; i++)
			move_large_page(how, i % 2);
		read_many_pages();
		for (int i = 0; i < 3; i++)
			move_small_page(how, i % 2);
		put('\n');
	}
	rewrite_code();
	reboot();
}
