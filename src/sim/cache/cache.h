/* The lines of one set-associative cache. It knows them by number, and nothing of other caches. */
#ifndef SIM_CACHE_CACHE_H
#define SIM_CACHE_CACHE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NO_LINE UINT64_MAX
/* Modulo any number of hints it is over 4, so that an access's other lines never lead there. */
#define STORE_HINT 0x5ad7
#define EVICTION_NAMES "lru|fifo|rand|plru|rrip|drrip"

enum eviction {
	EVICT_LRU,
	EVICT_FIFO,
	EVICT_RANDOM,
	EVICT_PLRU,
	EVICT_RRIP,
	EVICT_DRRIP,
};

struct geometry {
	uint64_t size, ways, line; /* size and line in bytes */
};

/* A hit only sets used. Each way of evicting works out its own state from that, when it must. */
struct way {
	uint64_t line; /* or NO_LINE */
	uint64_t used; /* when */
	uint32_t writer; /* the id of the instruction that made it dirty */
	uint8_t age; /* RRIP's, unless it has been used since */
	bool is_dirty;
	bool is_owned; /* no other core has a copy */
	bool is_prefetched; /* and not used yet */
};

/* The hits that need nothing done but to set used. */
enum quick_hits {
	QUICK_NONE,
	QUICK_LOADS,
	QUICK_ALL,
};

/* All that a quick hit needs, small enough for a hot loop to keep in registers. */
struct finder {
	struct way *ways;
	/*
	 * By the low bits of a line, a way that holds such a line; for stores, STORE_HINT further
	 * on. Each counts words from the first way, so that they take less of the host's cache.
	 */
	uint32_t *hints;
	uint64_t hint_mask;
	unsigned line_shift;
};

struct cache {
	struct finder finder;
	struct way *ways;
	struct way *no_way; /* holds no line, for hints that have nowhere else to point */
	uint64_t *fill_times; /* of each way, under FIFO */
	uint64_t set_count;
	uint32_t way_count;
	enum eviction eviction;
	uint64_t now, random;
	int duel; /* DRRIP's: above 0, the sets that insert as RRIP does have missed more */
	unsigned bimodal_fills;
};

/* How many lines after the first these bytes reach. */
static inline uint64_t lines_crossed(uint64_t address, uint64_t size, unsigned shift)
{
	return ((address & ((UINT64_C(1) << shift) - 1)) + size - 1) >> shift;
}

/* NULL if such a cache can be built, or else the reason. */
const char *geometry_fault(const struct geometry *geometry);

/* False if out of memory. Call cache_free() either way. */
bool cache_init(struct cache *cache, const struct geometry *geometry, enum eviction eviction,
		uint64_t seed);
void cache_free(struct cache *cache);

/* Give @to, which is new and built alike, the contents of @from. */
void cache_copy(struct cache *to, const struct cache *from);

/* Put @line, which is absent, in a way. *@victim gets what that held, which may be NO_LINE. */
struct way *cache_fill(struct cache *cache, uint64_t line, struct way *victim);
void cache_drop(struct cache *cache, struct way *way);

/* Put the ways of @set in order, the oldest first. Afterwards, only lookups are still right. */
struct way *cache_sort_set(struct cache *cache, uint64_t set);

static inline uint64_t cache_set_of(const struct cache *cache, uint64_t line)
{
	uint64_t sets = cache->set_count;

	return sets & (sets - 1) ? line % sets : line & (sets - 1);
}

static inline uint32_t hint_to(struct finder finder, const struct way *way)
{
	return (uint32_t)((const uint64_t *)way - (const uint64_t *)finder.ways);
}

/* The way of the hint in @slot, which is a line's low bits. */
static inline struct way *hinted_way(struct finder finder, size_t slot)
{
	return (struct way *)((uint64_t *)finder.ways + finder.hints[slot]);
}

static inline struct way *cache_hint(struct finder finder, uint64_t line)
{
	return hinted_way(finder, line & finder.hint_mask);
}

static inline void cache_allow(struct cache *cache, struct way *way, enum quick_hits quick)
{
	const struct finder finder = cache->finder;
	uint32_t own = hint_to(finder, way), none = hint_to(finder, cache->no_way);
	uint64_t line = way->line;

	finder.hints[line & finder.hint_mask] = quick >= QUICK_LOADS ? own : none;
	finder.hints[(line + STORE_HINT) & finder.hint_mask] = quick == QUICK_ALL ? own : none;
}

/* The way that holds @line, or NULL. */
static inline struct way *cache_find(const struct cache *cache, uint64_t line)
{
	struct way *way = cache_hint(cache->finder, line);

	if (way->line == line)
		return way;
	way = cache->ways + cache_set_of(cache, line) * cache->way_count;
#pragma GCC unroll 8
	for (const struct way *end = way + cache->way_count; way < end; way++) {
		if (way->line == line)
			return way;
	}
	return NULL;
}

static inline void cache_use(struct cache *cache, struct way *way)
{
	way->used = ++cache->now;
}

#endif
