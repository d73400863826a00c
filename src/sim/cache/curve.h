/* The miss ratio of data and of code against the size of the cache. */
#ifndef SIM_CACHE_CURVE_H
#define SIM_CACHE_CURVE_H

#include <qtrail/analysis.h>

#include "sim/cache/layout.h"
#include "sim/cache/reuse.h"
#include "sim/cache/spaces.h"

struct curve_process {
	uint32_t open_streams;
	bool is_ending; /* with all its threads */
};

/* Zero it, and set the line size. */
struct curve {
	uint64_t line;
	struct reuse data, code;
	struct spaces spaces;
	struct layout layout;
	struct curve_process *processes; /* by id */
	size_t process_capacity;
	uint32_t streams_counted;
};

/* Pass chunks in the order of stamps. @known is NULL, or a cache's layout of @chunk. */
int curve_run(struct curve *curve, const struct qt_chunk *chunk, const struct layout *known);
/* The size after @lines, as in 1, 2, 3, 4, 6, 8, 12; or 0 if that one holds everything. */
uint64_t curve_next(const struct curve *curve, uint64_t lines);
int curve_report(struct qt_run *run, const struct curve *curve);
void curve_free(struct curve *curve);

#endif
