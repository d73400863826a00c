/* One predictor's work over a whole trace, and its score. */
#ifndef TOOLS_PREDICT_LANE_H
#define TOOLS_PREDICT_LANE_H

#include "tools/predict/spec.h"

struct period {
	uint64_t instructions;
	struct score score;
};

/* A thread or vCPU has a predictor to itself, so results do not depend on how they interleave. */
struct core {
	void *predictor;
	uint64_t instructions;
};

struct lane {
	const struct spec *spec;
	uint64_t warmup, interval; /* in instructions; the interval is never 0 */
	uint64_t bits;
	struct qt_branch_reader *reader;
	struct core *cores; /* by stream */
	size_t core_capacity;
	struct score *sites;
	size_t site_capacity;
	uint32_t *pcs; /* the pc_bits() of each site */
	size_t pc_count, pc_capacity;
	struct period *periods;
	size_t period_count, period_capacity;
};

/* The first three fields are set, and the rest are zero. */
int lane_start(struct lane *lane, const struct qt_trace *trace);
int lane_read(struct lane *lane, const struct qt_chunk *chunk);
void lane_free(struct lane *lane);

/* As an analysis's save and load. A key begins with the lane's @index. */
int lane_save(struct qt_run *run, const struct lane *lane, uint64_t index);
int lane_load(struct qt_run *run, struct lane *lane, const uint64_t *key, uint64_t count);

struct period lane_total(const struct lane *lane);

/* @worst is the number of branches to list for each lane. */
int predict_report(struct qt_run *run, const struct lane *lanes, size_t count, uint64_t worst,
		   bool periods);

#endif
