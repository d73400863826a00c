/* The instructions of a module's file and those that ran, as one list cut into basic blocks. */
#ifndef TOOLS_COVERAGE_POINTS_H
#define TOOLS_COVERAGE_POINTS_H

#include "tools/coverage/coverage.h"

/* A library has a million instructions, so points are made one at a time. */
struct points {
	struct qt_insn *insns; /* of the file */
	size_t insn_count;
	struct point *ran;
	size_t ran_count;
	struct map targets; /* by address / 64: a bit for each address that a branch leads to */

	struct points_cursor {
		size_t insn, ran;
		uint64_t ran_upto; /* the end of the last one that ran */
		uint64_t expected, block_end;
		uint64_t word_index, word; /* of the targets */
	} cursor;
};

/* 0 or -QT_ENOMEM. Call points_free() either way. */
int points_open(struct points *points, const struct unit *unit);

/* The next in the order of addresses, with leads set; false after the last. */
bool points_next(struct points *points, struct point *out);

void points_free(struct points *points);

#endif
