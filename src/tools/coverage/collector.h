/*
 * Counts the paths and branches of one trace, by its own ids, as fast as chunks come.
 *
 * Nearly always, what a step's branch did follows from the next step alone. So pairs of steps are
 * counted, and each distinct pair is read once, at the end.
 */
#ifndef TOOLS_COVERAGE_COLLECTOR_H
#define TOOLS_COVERAGE_COLLECTOR_H

#include <qtrail.h>

#include "base/map.h"

/* A taken indirect branch. */
struct jump {
	uint32_t site;
	const struct qt_mapping *mapping; /* of the target */
	uint64_t target, count;
};

struct site_counts {
	uint64_t outcomes[2]; /* not taken, taken */
};

/* A zeroed one is empty. */
struct collector {
	const struct qt_trace *trace;
	struct step_pair *pairs; /* a hash table of 1 << pair_bits */
	size_t pair_count;
	unsigned pair_bits;

	/* These are whole after collector_flush(). */
	struct qt_branch_reader *reader;
	uint64_t *paths;
	size_t path_capacity;
	struct site_counts *sites;
	size_t site_capacity;
	struct map jumps;
};

/* These return 0 or an error. */
int collector_add(struct collector *collector, const struct qt_chunk *chunk);
int collector_read(struct collector *collector, struct qt_source *source, struct qt_error *error);
int collector_flush(struct collector *collector);
int collector_add_jump(struct collector *collector, struct jump new);

typedef int count_fn(void *context, const uint64_t *key, uint64_t count);

/* Give every count of a flushed collector; and add one to another, whose trace is set. */
int collector_list(const struct collector *collector, count_fn *give, void *context);
int collector_load(struct collector *collector, const uint64_t *key, uint64_t count);

void collector_free(struct collector *collector);

#endif
