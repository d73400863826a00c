/*
 * The page's axis of time: the instructions of all threads, in the order of their chunks. The
 * length of a run is not known ahead, so the columns double in width whenever they run out.
 */
#ifndef TOOLS_REPORT_RULER_H
#define TOOLS_REPORT_RULER_H

#include <qtrail/trace.h>

#define COLUMNS 512

/* A zeroed one is ready. */
struct ruler {
	uint64_t clock;
	unsigned doublings;
};

/* The steps of a chunk that begin in one column. Zero it for each chunk. */
struct span {
	uint32_t column;
	uint32_t step, step_end;
	uint32_t access, access_end;
	bool last;
};

/* The instructions in a column. */
uint64_t ruler_width(const struct ruler *ruler);

/* Double the width if @chunk would not fit, and say so: the caller must then pair its columns. */
bool ruler_widen(struct ruler *ruler, const struct qt_chunk *chunk);
void pair_columns(uint64_t counts[COLUMNS]);

/* Move @span and the clock on. Every chunk has a span, even one with no steps. */
bool ruler_next(struct ruler *ruler, const struct qt_chunk *chunk, struct span *span);

#endif
