/*
 * The board: shared memory in which qtrail posts hooks and probes for every QEMU process of a run,
 * and those keep their counts. It is made only for a run that has some, or may be given some.
 *
 * Things are only ever added, and refer to each other by offset, where 0 is none. What changes is
 * built anew, and then its offset is stored.
 */
#ifndef WIRE_BOARD_H
#define WIRE_BOARD_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BOARD_BYTES (256U * 1024 * 1024) /* pages are taken only when they are touched */
#define BOARD_NAME_SIZE 240

struct board {
	_Atomic uint32_t used;
	uint32_t hooks; /* texts, end to end, and then an empty one */
	_Atomic uint32_t counters; /* a list of struct board_counter */
	_Atomic uint32_t unsettled; /* processes whose counts may not all be here */
	uint32_t probes_only;
	uint32_t reads_flags; /* something may read a register that QEMU keeps lazily */
	uint64_t began; /* CLOCK_MONOTONIC */
	_Atomic uint32_t has_probes, has_returns;
	_Atomic uint32_t off; /* by a trigger: the reader drops what is captured */
};

/* Several processes may each add one of the same name. */
struct board_counter {
	_Atomic uint64_t value;
	uint32_t next;
	char name[BOARD_NAME_SIZE];
};

/* What the plugin asks about an address, while its thread waits. */
enum question {
	QUESTION_SYMBOL, /* struct symbol_answer */
};

/* With no name, there is no symbol there. */
struct symbol_answer {
	uint64_t start, size;
	char name[BOARD_NAME_SIZE];
};

/* @size zeroed bytes, on a cache line of their own. Returns 0 if the board is full. */
uint32_t board_add(struct board *board, size_t size);

static inline void *board_at(struct board *board, uint32_t offset)
{
	return offset ? (char *)board + offset : NULL;
}

/* For the reader, since a guest can write on the board: NULL unless all of it is there. */
void *board_checked(struct board *board, uint32_t offset, size_t size);

#endif
