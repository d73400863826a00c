/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Under a debugger the plugin reads its own chunks: to count instructions, and to find accesses. */
#ifndef PLUGIN_TALLY_H
#define PLUGIN_TALLY_H

#include "plugin/capture/stream.h"
#include "wire/debugger.h"

struct tally {
	uint64_t moment; /* after the chunks so far */
	struct debug_hit hit;
};

extern struct tally tally;

/* Forget any hit, and look for those that a DEBUG_RUN asks for. */
void tally_watch(const struct debug_order *order, const struct debug_watch *watches, size_t count);

/* Or else have @see called for each store that touches a range, which may be empty. */
void tally_follow_stores(uint64_t address, uint64_t size,
			 void (*see)(uint64_t moment, uint64_t address, uint64_t size));

void tally_take_chunk(struct stream *stream);

/* What another process has written since the chunks so far. */
struct other_write {
	uint64_t address, size;
	const uint8_t *before, *after;
	int32_t tid; /* that goes on here */
	struct debug_writer writer;
};

void tally_take_other_write(const struct other_write *write);

#endif
