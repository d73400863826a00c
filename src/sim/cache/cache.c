#include "sim/cache/cache.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "common/tool.h"

#define MAX_LINES (1U << 26)
#define HINTS_PER_LINE 16
#define MAX_HINTS (1U << 15)

/* RRIP, with the figures of Jaleel, Theobald, Steely and Emer, ISCA 2010. */
enum {
	AGE_LONG = 2,
	AGE_DISTANT = 3,
	BIMODAL_PERIOD = 32, /* one fill in so many is not taken to be distant */
	DUELLING_SETS = 32, /* for each side */
	DUEL_LIMIT = 512,
};

const char *geometry_fault(const struct geometry *geometry)
{
	if (!is_power_of_two(geometry->line) || geometry->line < 4)
		return "the line size must be a power of two, and at least 4";
	if (!geometry->ways)
		return "it needs at least one way";
	uint64_t lines = geometry->size / geometry->line;

	if (lines < geometry->ways)
		return "it is smaller than one set, which is ways times line size";
	if (geometry->size % geometry->line || lines % geometry->ways)
		return "the size must be a multiple of ways times line size";
	return lines > MAX_LINES ? "it has over 64 Mi lines, too many to simulate" : NULL;
}

bool cache_init(struct cache *cache, const struct geometry *geometry, enum eviction eviction,
		uint64_t seed)
{
	uint64_t lines = geometry->size / geometry->line;
	uint64_t hints = HINTS_PER_LINE;

	while (hints < lines * HINTS_PER_LINE && hints < MAX_HINTS)
		hints *= 2;
	*cache = (struct cache){
		.finder.hints = calloc(hints, sizeof(uint32_t)),
		.finder.hint_mask = hints - 1,
		.finder.line_shift = (unsigned)__builtin_ctzll(geometry->line),
		.ways = calloc(lines + 1, sizeof(struct way)),
		.fill_times = calloc(eviction == EVICT_FIFO ? lines : 1, sizeof(uint64_t)),
		.set_count = lines / geometry->ways,
		.way_count = (uint32_t)geometry->ways,
		.eviction = eviction,
		.random = seed,
	};
	if (!cache->finder.hints || !cache->ways || !cache->fill_times)
		return false;
	cache->finder.ways = cache->ways;
	cache->no_way = &cache->ways[lines];
	for (uint64_t i = 0; i <= lines; i++)
		cache->ways[i].line = NO_LINE;
	for (uint64_t i = 0; i < hints; i++)
		cache->finder.hints[i] = hint_to(cache->finder, cache->no_way);
	return true;
}

void cache_free(struct cache *cache)
{
	free(cache->finder.hints);
	free(cache->ways);
	free(cache->fill_times);
}

void cache_copy(struct cache *to, const struct cache *from)
{
	size_t lines = from->set_count * from->way_count;

	memcpy(to->ways, from->ways, lines * sizeof(*to->ways));
	if (from->eviction == EVICT_FIFO)
		memcpy(to->fill_times, from->fill_times, lines * sizeof(*to->fill_times));
	to->now = from->now;
	to->random = from->random;
	to->duel = from->duel;
	to->bimodal_fills = from->bimodal_fills;
}

/* The first of the oldest. The two of each pair are compared apart, which halves the host's wait.
 */
static struct way *least_recent(struct way *ways, uint32_t count)
{
	struct way *victim = ways;
	uint64_t oldest = ways->used;

	for (struct way *pair = ways + count % 2; pair < ways + count; pair += 2) {
		struct way *way = pair + (pair[1].used < pair[0].used);
		uint64_t used = MIN_OF(pair[0].used, pair[1].used);

		victim = used < oldest ? way : victim;
		oldest = MIN_OF(used, oldest);
	}
	return victim;
}

static uint32_t first_filled(const uint64_t *times, uint32_t count)
{
	uint32_t victim = 0;

	for (uint32_t i = 1; i < count; i++)
		victim = times[i] < times[victim] ? i : victim;
	return victim;
}

static uint64_t latest_use(const struct way *ways, uint32_t count)
{
	uint64_t latest = 0;

	for (uint32_t i = 0; i < count; i++)
		latest = MAX_OF(latest, ways[i].used);
	return latest;
}

/* Each bit of PLRU's tree points away from the half that was used last. */
static uint32_t follow_tree(const struct way *ways, uint32_t count)
{
	uint32_t first = 0;

	while (count > 1) {
		uint32_t half = count / 2;
		bool goes_high = latest_use(ways + first, half) >
				 latest_use(ways + first + half, count - half);

		first += goes_high ? half : 0;
		count = goes_high ? count - half : half;
	}
	return first;
}

/* A hit makes a line young. All then grow older until the first of the oldest is distant. */
static uint32_t first_distant(struct way *ways, uint32_t count)
{
	uint32_t victim = 0;

	for (uint32_t i = 0; i < count; i++) {
		ways[i].age = ways[i].used ? 0 : ways[i].age;
		ways[i].used = 0;
		victim = ways[i].age > ways[victim].age ? i : victim;
	}
	for (uint32_t i = 0, growth = AGE_DISTANT - ways[victim].age; i < count; i++)
		ways[i].age += growth;
	return victim;
}

/* A few sets always insert in one way, and a few in the other. The rest copy those that miss less.
 */
static uint8_t duelled_age(struct cache *cache, uint64_t set)
{
	uint64_t period = MAX_OF(cache->set_count / DUELLING_SETS, 4);
	uint64_t place = set % period, chosen = set / period % period;
	bool bimodal = cache->duel > 0;

	if (place == chosen) {
		cache->duel += cache->duel < DUEL_LIMIT;
		bimodal = false;
	} else if (place == period - 1 - chosen) {
		cache->duel -= cache->duel > 1 - DUEL_LIMIT;
		bimodal = true;
	}
	return bimodal && ++cache->bimodal_fills % BIMODAL_PERIOD ? AGE_DISTANT : AGE_LONG;
}

/* For all but LRU. */
static uint32_t choose_victim(struct cache *cache, uint64_t first_way)
{
	struct way *ways = cache->ways + first_way;

	for (uint32_t i = 0; i < cache->way_count; i++) {
		if (ways[i].line == NO_LINE)
			return i;
	}
	if (cache->eviction == EVICT_FIFO)
		return first_filled(cache->fill_times + first_way, cache->way_count);
	if (cache->eviction == EVICT_PLRU)
		return follow_tree(ways, cache->way_count);
	if (cache->eviction != EVICT_RANDOM)
		return first_distant(ways, cache->way_count);
	cache->random = cache->random * 6364136223846793005U + 1442695040888963407U;
	return (uint32_t)((cache->random >> 32) * cache->way_count >> 32);
}

struct way *cache_fill(struct cache *cache, uint64_t line, struct way *victim)
{
	uint64_t set = cache_set_of(cache, line), first_way = set * cache->way_count;
	struct way *way = cache->ways + first_way;

	way = cache->eviction == EVICT_LRU ? least_recent(way, cache->way_count)
					   : way + choose_victim(cache, first_way);
	*victim = *way;
	cache_allow(cache, way, QUICK_NONE);
	*way = (struct way){ line, ++cache->now };
	if (cache->eviction == EVICT_FIFO) {
		cache->fill_times[way - cache->ways] = cache->now;
	} else if (cache->eviction >= EVICT_RRIP) {
		way->used = 0;
		way->age = cache->eviction == EVICT_RRIP ? AGE_LONG : duelled_age(cache, set);
	}
	return way;
}

void cache_drop(struct cache *cache, struct way *way)
{
	cache_allow(cache, way, QUICK_NONE);
	/* LRU finds an empty way as the oldest, but PLRU's tree must not change. */
	*way = (struct way){ NO_LINE, cache->eviction == EVICT_PLRU ? way->used : 0 };
}

static int by_use(const void *left, const void *right)
{
	const struct way *a = left, *b = right;

	return a->used != b->used ? ORDER_OF(a->used, b->used) : ORDER_OF(a->line, b->line);
}

struct way *cache_sort_set(struct cache *cache, uint64_t set)
{
	uint64_t first_way = set * cache->way_count;
	struct way *ways = cache->ways + first_way;

	for (uint32_t i = 0; cache->eviction == EVICT_FIFO && i < cache->way_count; i++)
		ways[i].used = cache->fill_times[first_way + i];
	qsort(ways, cache->way_count, sizeof(*ways), by_use);
	return ways;
}
