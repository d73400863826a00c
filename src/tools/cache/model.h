/* A machine's caches and TLBs, driven by chunks, with the misses of each instruction. */
#ifndef TOOLS_CACHE_MODEL_H
#define TOOLS_CACHE_MODEL_H

#include <qtrail/analysis.h>

#include "tools/cache/cache.h"

enum level {
	LEVEL_L1I,
	LEVEL_L1D,
	LEVEL_L2,
	LEVEL_L3, /* one for all cores */
	LEVEL_ITLB, /* a TLB is a cache whose lines are pages */
	LEVEL_DTLB,
	LEVELS,
};

struct model_config {
	struct geometry geometry[LEVELS];
	bool present[LEVELS]; /* the TLBs come together, and the L1s always */
	enum eviction eviction;
	uint64_t seed;
	uint64_t cores; /* 0 is one for a program, and a whole machine's own number */
};

struct misses {
	uint64_t at[LEVELS];
};

struct model;

/* Just the L1 caches, and the default geometry for every level. */
struct model_config model_defaults(void);

/* "l1i", "l1d"... */
const char *level_name(enum level level);

/* Every level that is present must pass geometry_fault(). NULL if out of memory. */
struct model *model_new(const struct model_config *config, const struct qt_info *info);
void model_free(struct model *model);

/* Simulate @chunk, which has QT_MEM. Pass chunks in the order of stamps. 0 or -QT_ENOMEM. */
int model_run(struct model *model, const struct qt_chunk *chunk);

uint32_t model_cores(const struct model *model);

/* NULL if there is none. Core 0 holds the L3. */
const struct cache *model_cache(const struct model *model, uint32_t core, enum level level);

/* The misses that @insn has caused so far. */
struct misses model_misses(const struct model *model, const struct qt_insn *insn);

/* As an analysis's save and load. A key begins with the model's @index. */
int model_save(struct qt_run *run, const struct model *model, uint64_t index);
int model_load(struct qt_run *run, struct model *model, const uint64_t *key, uint64_t count);

#endif
