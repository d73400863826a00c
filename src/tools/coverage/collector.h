/* Counts the paths and branches of one trace, by its own ids, as fast as chunks come. */
#ifndef TOOLS_COVERAGE_COLLECTOR_H
#define TOOLS_COVERAGE_COLLECTOR_H

#include <qtrail.h>

#include "base/map.h"

/* A taken indirect branch. */
struct jump {
	uint32_t site;
	const struct qt_process *process;
	uint64_t target, count;
};

struct site_counts {
	uint64_t outcomes[2]; /* not taken, taken */
	uint64_t latest_target, repeats; /* not yet among the jumps */
};

/* A zeroed one is empty. */
struct collector {
	const struct qt_trace *trace;
	struct qt_branch_reader *reader;
	uint64_t *paths;
	size_t path_capacity;
	struct site_counts *sites;
	size_t site_capacity;
	const struct qt_process *process; /* of the latest chunk */
	struct map jumps;
};

/* These return 0 or an error. */
int collector_add(struct collector *collector, const struct qt_chunk *chunk);
int collector_read(struct collector *collector, struct qt_source *source, struct qt_error *error);
/* Make the jumps complete. */
int collector_flush(struct collector *collector);
int collector_flush_site(struct collector *collector, uint32_t site);

typedef int count_fn(void *context, const uint64_t *key, uint64_t count);

/* Give every count of a flushed collector; and add one to another, whose trace is set. */
int collector_list(const struct collector *collector, count_fn *give, void *context);
int collector_load(struct collector *collector, const uint64_t *key, uint64_t count);

void collector_free(struct collector *collector);

#endif
