/* A chunk as two flat lists: the lines of code that it fetches, and the shapes of its accesses. */
#ifndef SIM_CACHE_LAYOUT_H
#define SIM_CACHE_LAYOUT_H

#include <qtrail/trace.h>

#define LAYOUT_SEARCH_STRIDE 16

/* A line of a path, with the first instruction to need it. */
struct fetch {
	uint64_t line;
	uint32_t insn_id;
	uint16_t insn; /* its index in the path */
	int8_t marked; /* all ones, or 0 for code that every address space shares: see spaces.h */
	bool is_open; /* its instruction is under way, and counts where it retires */
};

/* @line_mark is from spaces.h, as the number of a line. */
static inline uint64_t fetch_line(const struct fetch *fetch, uint64_t line_mark)
{
	return fetch->line ^ (line_mark & (uint64_t)(int64_t)fetch->marked);
}

/* Zero it, and set the first four, which then must not change. */
struct layout {
	unsigned line_shift;
	bool is_for_tlbs; /* which see virtual addresses, those of devices too */
	bool ignores_stores; /* and takes them for loads */
	bool keeps_repeats; /* otherwise a fetch from the line just fetched is only counted */

	/* Of the latest chunk. */
	uint32_t *fetch_ids;
	uint32_t fetch_id_count;
	uint64_t counted_fetches;
	uint8_t *shapes; /* of each access: twice its size less 1, and 1 more for a store */
	uint32_t *fetch_starts, *access_starts; /* for each step, its first in those two lists */
	size_t fetch_id_capacity, shape_capacity, fetch_start_capacity, access_start_capacity;

	struct fetch *fetches; /* by id */
	size_t fetch_count, fetch_capacity;
	struct plan *plans; /* by path id */
	size_t plan_count, plan_capacity;
};

/* False if out of memory. */
bool layout_chunk(struct layout *layout, const struct qt_chunk *chunk);
void layout_free(struct layout *layout);

/* The step, not before @step, that has the item @index of the list with these @starts. */
static inline uint32_t layout_step(const uint32_t *starts, uint32_t step, uint32_t index)
{
	uint32_t passed;

	do {
		passed = 0;
		for (size_t i = 1; i <= LAYOUT_SEARCH_STRIDE; i++)
			passed += starts[step + i] <= index;
		step += passed;
	} while (passed == LAYOUT_SEARCH_STRIDE);
	return step;
}

#endif
