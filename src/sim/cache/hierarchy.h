/* A machine's caches and TLBs, driven by chunks, with the misses of each instruction. */
#ifndef SIM_CACHE_HIERARCHY_H
#define SIM_CACHE_HIERARCHY_H

#include <qtrail/analysis.h>

#include "sim/cache/cache.h"

/* Where each thread gets a core, any more than this share. */
#define MAX_CORES_BY_THREAD 64

enum level {
	LEVEL_L1I,
	LEVEL_L1D,
	LEVEL_L2,
	LEVEL_L3, /* one for all cores */
	LEVEL_ITLB, /* a TLB is a cache whose lines are pages */
	LEVEL_DTLB,
	LEVEL_STLB,
	LEVELS,
};

/* What a level holds of the lines of those before it. */
enum inclusion {
	NON_INCLUSIVE,
	INCLUSIVE,
	EXCLUSIVE,
};

enum prefetcher {
	PREFETCH_NONE,
	PREFETCH_NEXT_LINE,
	PREFETCH_STRIDE,
};

/* A zeroed one writes back, allocates on a write, and evicts as the whole configuration does. */
struct policies {
	bool has_eviction;
	enum eviction eviction;
	bool writes_through, never_allocates_writes;
	enum inclusion inclusion;
	enum prefetcher prefetcher;
	uint32_t degree; /* the lines that are prefetched at once */
};

enum cache_model {
	MODEL_AUTO, /* the plugin's, if the settings are spelled as its are and it has them all */
	MODEL_FULL,
	MODEL_PLUGIN, /* as in QEMU's cache plugin, a store is the same as a load */
};

struct hierarchy_config {
	struct geometry geometry[LEVELS];
	struct policies policies[LEVELS];
	bool present[LEVELS]; /* the first TLBs come together, and the L1s always */
	enum eviction eviction;
	uint64_t seed;
	uint64_t cores; /* 0 is one for a program, and a whole machine's own number */
	enum cache_model model;
	bool has_plugin_spelling, has_own_setting; /* these two decide MODEL_AUTO */
	bool core_per_thread; /* for a program, if cores is 0 */
	bool finds_sharing;
};

enum cache_count {
	CACHE_ACCESSES,
	CACHE_MISSES,
	CACHE_WRITEBACKS,
	CACHE_INVALIDATIONS,
	CACHE_PREFETCHES,
	CACHE_USEFUL_PREFETCHES,
	CACHE_COUNTS,
};

struct misses {
	uint64_t at[LEVELS];
};

/* What leaves the last cache. */
struct memory_request {
	uint64_t address, size;
	bool is_write;
	uint32_t step, insn; /* of the chunk and of its path, for the instruction that is running */
};

typedef void memory_listener(void *context, const struct memory_request *request);

struct hierarchy;
struct layout;
struct sharing;

/* Just the L1 caches, and the default geometry for every level. */
struct hierarchy_config hierarchy_defaults(void);

bool hierarchy_is_plugins(const struct hierarchy_config *config);

/* "l1i", "l1d"... */
const char *level_name(enum level level);

static inline bool level_is_tlb(enum level level)
{
	return level >= LEVEL_ITLB;
}

/* The next level that is present, or LEVELS. */
enum level level_behind(const struct hierarchy_config *config, enum level level);

/* @config must pass cache_config_check(). NULL if out of memory. */
struct hierarchy *hierarchy_new(const struct hierarchy_config *config, const struct qt_info *info);
void hierarchy_free(struct hierarchy *hierarchy);

/* Have @listener called for each request to memory, in order. */
void hierarchy_listen(struct hierarchy *hierarchy, memory_listener *listener, void *context);

/* Simulate @chunk, which has QT_MEM. Pass chunks in the source's order. 0 or -QT_ENOMEM. */
int hierarchy_run(struct hierarchy *hierarchy, const struct qt_chunk *chunk);

/* That of the latest chunk, as the caches saw it. */
const struct layout *hierarchy_layout(const struct hierarchy *hierarchy);

/* After the last chunk or load, and before the counts are read: write back what is still dirty. */
void hierarchy_finish(struct hierarchy *hierarchy);

uint32_t hierarchy_cores(const struct hierarchy *hierarchy);

/* By enum cache_count, or NULL if there is no such cache. Core 0 holds the L3. */
const uint64_t *hierarchy_counts(const struct hierarchy *hierarchy, uint32_t core,
				 enum level level);

/* Those that @insn has caused. A write-back's are charged to the store that made its line dirty. */
struct misses hierarchy_misses(const struct hierarchy *hierarchy, const struct qt_insn *insn);

/* It is empty without finds_sharing. */
const struct sharing *hierarchy_sharing(const struct hierarchy *hierarchy);

/* As an analysis's save and load. A key begins with the hierarchy's @index. */
int hierarchy_save(struct qt_run *run, const struct hierarchy *hierarchy, uint64_t index);
int hierarchy_load(struct qt_run *run, struct hierarchy *hierarchy, const uint64_t *key,
		   uint64_t count);

#endif
