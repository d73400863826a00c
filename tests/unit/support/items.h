/* Streams as flat lists of instructions, accesses and events, to compare however they were cut. */
#ifndef SUPPORT_ITEMS_H
#define SUPPORT_ITEMS_H

#include "synth.h"

enum item_kind {
	ITEM_RETIRED = 1000,
	ITEM_FAULT,
	ITEM_OPEN,
	ITEM_ACCESS, /* number: its size and flags */
};

/* An instruction's value is its position, which comparisons leave out. */
struct item {
	uint32_t kind; /* enum item_kind or enum qt_event_kind */
	uint32_t number;
	uint64_t address, value;
};

struct items {
	struct item *items;
	size_t count, capacity;
	uint64_t insns;
	const struct qt_path *latest;
	uint64_t next_pc;
};

/* Zero it, and set from if the streams do not begin at 0. */
struct reading {
	uint64_t from;
	struct items streams[SYNTH_MAX_STREAMS];
};

void items_add(struct items *items, struct item item);

/* False if the chunk's counts, position, previous, next_pc or places of events are wrong. */
bool reading_add(struct reading *reading, const struct qt_chunk *chunk);
void reading_free(struct reading *reading);

/* Read all of a source through a pass. @selection may be NULL. */
void read_source_items(struct reading *reading, struct qt_source *source, uint64_t workers);
void read_items(struct reading *reading, struct synth *synth, const struct qt_selection *selection,
		uint64_t workers);

/* Compare @got with @expected from its item @first on. A failure names @round. */
void assert_items_equal(const struct items *expected, size_t first, const struct items *got,
			uint64_t round);

#endif
