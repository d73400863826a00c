/* The cache hierarchy and reuse distances, against the slow and obvious way to get them. */
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/host.h"
#include "sim/cache/private.h"
#include "sim/cache/reuse_batch.h"
#include "support/synth.h"

#define CORES 2
#define MAX_LINES 1024
#define MAX_INSNS 512

struct naive_line {
	uint64_t number;
	bool dirty, prefetched;
	uint32_t writer;
};

/* Each set is a list, with the next victim last. */
struct naive_cache {
	struct naive_line lines[MAX_LINES];
	uint64_t filled[MAX_LINES];
	uint64_t counts[CACHE_COUNTS];
};

struct naive {
	struct hierarchy_config config;
	struct naive_cache caches[CORES][LEVELS];
	struct misses by_insn[MAX_INSNS];
	uint32_t core;
};

enum action {
	LOAD,
	STORE,
	PREFETCH,
};

/* Returns the line if it hits. Otherwise it is put first, if @victim is there to take the last. */
static struct naive_line *naive_use(struct naive_cache *cache, struct geometry geometry,
				    enum eviction eviction, uint64_t line,
				    struct naive_line *victim)
{
	uint64_t set = line % (geometry.size / geometry.line / geometry.ways);
	struct naive_line *list = cache->lines + set * geometry.ways;
	uint64_t at = 0;

	while (at < cache->filled[set] && list[at].number != line)
		at++;
	bool hit = at < cache->filled[set];
	struct naive_line used = hit ? list[at] : (struct naive_line){ line };

	if (hit ? eviction == EVICT_FIFO : !victim)
		return hit ? &list[at] : NULL;
	if (!hit && cache->filled[set] < geometry.ways)
		cache->filled[set]++;
	else if (!hit)
		*victim = list[--at];
	memmove(list + 1, list, at * sizeof(*list));
	list[0] = used;
	return hit ? list : NULL;
}

static bool naive_hit(struct naive_cache *cache, struct geometry geometry, enum eviction eviction,
		      uint64_t line)
{
	return naive_use(cache, geometry, eviction, line, &(struct naive_line){ 0 });
}

static void naive_touch(struct naive *naive, enum level level, enum action action, uint32_t insn,
			uint64_t address, uint64_t size, bool counted);

static void naive_line(struct naive *naive, enum level level, enum action action, uint32_t insn,
		       uint64_t address, uint64_t size)
{
	struct naive_cache *cache = &naive->caches[level == LEVEL_L3 ? 0 : naive->core][level];
	struct geometry geometry = naive->config.geometry[level];
	struct policies policies = naive->config.policies[level];
	enum level next = level_behind(&naive->config, level);
	uint64_t number = address / geometry.line;
	bool allocates = action != STORE || !policies.never_allocates_writes;
	struct naive_line victim = { 0 };
	struct naive_line *line = naive_use(cache, geometry, naive->config.eviction, number,
					    allocates ? &victim : NULL);
	bool hit = line, is_new = !hit || line->prefetched;

	if (!hit) {
		cache->counts[action == PREFETCH ? CACHE_PREFETCHES : CACHE_MISSES]++;
		naive->by_insn[insn].at[level] += action != PREFETCH;
		line = naive_use(cache, geometry, naive->config.eviction, number, NULL);
	}
	if (line && (!hit || action != PREFETCH)) {
		cache->counts[CACHE_USEFUL_PREFETCHES] += line->prefetched;
		line->prefetched = action == PREFETCH;
	}
	if (line && action == STORE && !policies.writes_through && !line->dirty)
		*line = (struct naive_line){ number, true, .writer = insn };
	if (!hit && allocates && (action != STORE || size < geometry.line))
		naive_touch(naive, next, LOAD, insn, number * geometry.line, geometry.line, true);
	if (action == STORE && (policies.writes_through || !line))
		naive_touch(naive, next, STORE, insn, address, size, true);
	cache->counts[CACHE_WRITEBACKS] += victim.dirty;
	if (victim.dirty)
		naive_touch(naive, next, STORE, victim.writer, victim.number * geometry.line,
			    geometry.line, true);
	if (policies.prefetcher && action == LOAD && is_new)
		naive_line(naive, level, PREFETCH, insn, address + geometry.line, 1);
}

static void naive_touch(struct naive *naive, enum level level, enum action action, uint32_t insn,
			uint64_t address, uint64_t size, bool counted)
{
	if (level == LEVELS || !naive->config.present[level])
		return;
	uint64_t line = naive->config.geometry[level].line;

	for (uint64_t end = address + size, next; address < end; address = next) {
		next = MIN_OF(end, (address / line + 1) * line);
		naive->caches[level == LEVEL_L3 ? 0 : naive->core][level].counts[CACHE_ACCESSES] +=
			counted;
		naive_line(naive, level, action, insn, address, next - address);
	}
}

static void naive_run(struct naive *naive, const struct qt_chunk *chunk)
{
	const uint64_t *address = chunk->addresses;

	naive->core = chunk->stream->cpu % naive->config.cores;
	for (uint32_t step = 0; step < chunk->step_count; step++) {
		const struct qt_path *path = chunk->paths[chunk->steps[step]];

		for (uint32_t i = 0; i < qt_path_shown(path); i++) {
			bool counted = i < path->insn_count || (path->flags & QT_PATH_FAULT);
			const struct qt_insn *insn = &path->insns[i];

			naive_touch(naive, LEVEL_L1I, LOAD, insn->id, insn->pc, insn->size,
				    counted);
			naive_touch(naive, LEVEL_ITLB, LOAD, insn->id, insn->pc, insn->size,
				    counted);
			for (uint32_t n = 0; n < path->site_count; n++) {
				struct qt_site site = path->sites[n];
				bool stores = (site.flags & QT_SITE_STORE) &&
					      naive->config.model == MODEL_FULL;

				if (site.insn != i)
					continue;
				naive_touch(naive, LEVEL_L1D, stores ? STORE : LOAD, insn->id,
					    *address, site.size, true);
				naive_touch(naive, LEVEL_DTLB, LOAD, insn->id, *address++,
					    site.size, true);
			}
		}
	}
}

static void naive_finish(struct naive *naive)
{
	for (enum level level = LEVEL_L1D; level <= LEVEL_L3; level++) {
		struct naive_cache *cache = &naive->caches[0][level];

		for (size_t i = MAX_LINES; i--;) {
			uint64_t size = naive->config.geometry[level].line;

			cache->counts[CACHE_WRITEBACKS] += cache->lines[i].dirty;
			if (cache->lines[i].dirty)
				naive_touch(naive, level_behind(&naive->config, level), STORE,
					    cache->lines[i].writer, cache->lines[i].number * size,
					    size, true);
		}
	}
}

/* Either two cores, with stores taken for loads; or one, with any policies for them. */
static struct hierarchy_config random_config(uint64_t seed)
{
	bool writes = seed % 3;
	struct hierarchy_config config = { .eviction = seed % 2 ? EVICT_LRU : EVICT_FIFO,
					   .cores = writes ? 1 : CORES,
					   .model = writes ? MODEL_FULL : MODEL_PLUGIN };

	for (enum level level = 0; level < LEVELS; level++) {
		struct geometry *geometry = &config.geometry[level];
		bool code = level == LEVEL_L1I || level == LEVEL_ITLB;

		geometry->line = 4U << synth_rand(&seed) % (code ? 4 : 9);
		geometry->ways = 1 + synth_rand(&seed) % 9;
		geometry->size = geometry->line * geometry->ways * (1 + synth_rand(&seed) % 24);
		config.present[level] = level < LEVEL_L2 || synth_rand(&seed) % 3;
		if (level_is_tlb(level))
			continue;
		config.policies[level] = (struct policies){
			.writes_through = synth_rand(&seed) % 4 == 0,
			.never_allocates_writes = synth_rand(&seed) % 4 == 0,
			.prefetcher = synth_rand(&seed) % 4 ? PREFETCH_NONE : PREFETCH_NEXT_LINE,
			.degree = 1,
		};
	}
	config.present[LEVEL_ITLB] = config.present[LEVEL_DTLB];
	config.present[LEVEL_STLB] &= config.present[LEVEL_DTLB];
	return config;
}

static void assert_alike(const struct hierarchy *hierarchy, const struct naive *naive,
			 const struct qt_trace *trace)
{
	static const uint64_t none[CACHE_COUNTS];
	const struct qt_block *block;

	for (uint32_t i = 0; i < naive->config.cores * LEVELS; i++) {
		const uint64_t *counts = hierarchy_counts(hierarchy, i / LEVELS, i % LEVELS);

		assert_memory_equal(counts ? counts : none,
				    naive->caches[i / LEVELS][i % LEVELS].counts, sizeof(none));
	}
	for (uint32_t id = 0; (block = qt_trace_block(trace, id)); id++) {
		for (uint32_t i = 0; i < block->insn_count; i++) {
			struct misses misses = hierarchy_misses(hierarchy, &block->insns[i]);

			assert_memory_equal(&misses, &naive->by_insn[block->insns[i].id],
					    sizeof(misses));
		}
	}
}

static void the_model_equals_a_naive_one(void **state)
{
	(void)state;
	for (uint64_t seed = 0; seed < 60; seed++) {
		struct synth *synth = synth_random(seed, 3, 1000);
		struct qt_source *source = synth_source(synth, NULL);
		struct naive *naive = calloc(1, sizeof(*naive));
		const struct qt_chunk *chunk;

		assert_non_null(naive);
		assert_true(qt_trace_count(synth->trace, QT_INSNS) <= MAX_INSNS);
		naive->config = random_config(seed);
		struct hierarchy *hierarchy =
			hierarchy_new(&naive->config, qt_trace_info(synth->trace));

		while (qt_source_next(source, &chunk, NULL) > 0) {
			assert_int_equal(hierarchy_run(hierarchy, chunk), 0);
			naive_run(naive, chunk);
		}
		hierarchy_finish(hierarchy);
		naive_finish(naive);
		assert_true(naive->caches[naive->config.cores - 1][LEVEL_L1D].counts[CACHE_MISSES]);
		assert_alike(hierarchy, naive, synth->trace);
		hierarchy_free(hierarchy);
		free(naive);
		qt_source_close(source);
		synth_free(synth);
	}
}

/* Small caches with any policies, whose lines never get shorter from one level to the next. */
static struct hierarchy_config any_policies(uint64_t seed)
{
	struct hierarchy_config config = { .cores = 3, .finds_sharing = true };
	uint64_t line = 16;

	for (enum level level = 0; level <= LEVEL_L3; level++) {
		struct policies *policies = &config.policies[level];
		uint64_t ways = 2 + synth_rand(&seed) % 4;

		config.present[level] = level < LEVEL_L2 || synth_rand(&seed) % 4;
		*policies = (struct policies){ true, synth_rand(&seed) % (EVICT_DRRIP + 1),
					       .writes_through = synth_rand(&seed) % 5 == 0,
					       .degree = 2 };
		if (synth_rand(&seed) % 4 == 0)
			policies->prefetcher = level % 2 ? PREFETCH_STRIDE : PREFETCH_NEXT_LINE;
		if (level >= LEVEL_L2)
			policies->inclusion = synth_rand(&seed) % (EXCLUSIVE + 1);
		if (policies->inclusion != EXCLUSIVE) {
			policies->never_allocates_writes = synth_rand(&seed) % 5 == 0;
			line <<=
				level >= LEVEL_L2 && config.present[level] && synth_rand(&seed) % 2;
		}
		config.geometry[level] =
			(struct geometry){ line * ways * (4 << level), ways, line };
	}
	return config;
}

static bool holds(const struct node *node, uint64_t address)
{
	return node_exists(node) &&
	       cache_find(&node->cache, address >> node->cache.finder.line_shift);
}

static void assert_line_fits(const struct hierarchy *hierarchy, const struct node *node,
			     const struct way *way)
{
	uint64_t address = way->line << node->cache.finder.line_shift;

	for (const struct node *behind = node->behind; behind; behind = behind->behind)
		assert_true(behind->policies.inclusion != INCLUSIVE || holds(behind, address));
	if (node->level != LEVEL_L1D || !way->is_owned)
		return;
	for (uint32_t core = 0; core < hierarchy->core_count; core++) {
		for (enum level level = 0; core != node->core && level < LEVEL_L3; level++)
			assert_false(holds(&hierarchy->cores[core].nodes[level], address));
	}
}

#define STORED_UNIT 16 /* the shortest line */

static void note_memory(void *context, const struct memory_request *request)
{
	for (uint64_t i = 0; request->is_write && i < request->size; i += STORED_UNIT)
		map_remove(context, (request->address + i) / STORED_UNIT);
}

static void note_stores(struct map *unwritten, const struct qt_chunk *chunk)
{
	const uint64_t *address = chunk->addresses;

	for (uint32_t step = 0; step < chunk->step_count; step++) {
		const struct qt_path *path = chunk->paths[chunk->steps[step]];

		for (uint32_t i = 0; i < path->site_count; i++, address++) {
			if (path->sites[i].flags & QT_SITE_STORE)
				assert_non_null(map_insert(unwritten, *address / STORED_UNIT, 1));
		}
	}
}

/* Inclusive levels include, a line that a core may change is its alone, and no store is lost. */
static void any_hierarchy_keeps_its_promises(void **state)
{
	(void)state;
	for (uint64_t seed = 0; seed < 60; seed++) {
		struct synth *synth = synth_random(seed, 3, 1000);
		struct qt_source *source = synth_source(synth, NULL);
		struct hierarchy_config config = any_policies(seed);
		struct hierarchy *hierarchy = hierarchy_new(&config, qt_trace_info(synth->trace));
		struct map unwritten = { 0 };
		const struct qt_chunk *chunk;

		hierarchy_listen(hierarchy, note_memory, &unwritten);
		while (qt_source_next(source, &chunk, NULL) > 0) {
			note_stores(&unwritten, chunk);
			assert_int_equal(hierarchy_run(hierarchy, chunk), 0);
			for (uint32_t i = 0; i < config.cores * LEVEL_L3; i++) {
				const struct node *node =
					&hierarchy->cores[i / LEVEL_L3].nodes[i % LEVEL_L3];

				for (const struct way *way = node->cache.ways;
				     way != node->cache.no_way; way++) {
					if (way->line != NO_LINE)
						assert_line_fits(hierarchy, node, way);
				}
			}
		}
		hierarchy_finish(hierarchy);
		assert_true(hierarchy->sharing.sharer_count > 0);
		assert_int_equal(unwritten.count, 0);
		map_free(&unwritten);
		hierarchy_free(hierarchy);
		qt_source_close(source);
		synth_free(synth);
	}
}

/* Long enough for times to be renumbered several times. */
static void reuse_distances_give_the_misses_of_every_size(void **state)
{
	static const uint64_t sizes[] = { 1, 2, 3, 6, 64, 96, 384, 512, 768, 1024 };
	struct naive_cache *caches = calloc(QT_COUNT(sizes), sizeof(*caches));
	struct reuse reuse = { 0 };
	uint64_t seed = 1;

	(void)state;
	assert_non_null(caches);
	for (int i = 0; i < 40000; i++) {
		uint64_t line = synth_rand(&seed) % (i % 4 ? 8 : 700);

		assert_true(reuse_touch(&reuse, line, 0));
		for (size_t n = 0; n < QT_COUNT(sizes); n++)
			caches[n].counts[CACHE_MISSES] +=
				!naive_hit(&caches[n], (struct geometry){ sizes[n], sizes[n], 1 },
					   EVICT_LRU, line);
	}
	for (size_t n = 0; n < QT_COUNT(sizes); n++)
		assert_int_equal(reuse_misses(&reuse, sizes[n]), caches[n].counts[CACHE_MISSES]);
	reuse_free(&reuse);
	free(caches);
}

/* Batches of any length, over few lines and over many, while processes end. */
static void batches_give_the_same_distances(void **state)
{
	static const uint64_t sizes[] = { 1, 2, 3, 6, 16, 32, 48, 64, 96, 384, 768 };
	static uint64_t lines[REUSE_BATCH];
	struct naive_cache *caches = calloc(QT_COUNT(sizes), sizeof(*caches));
	struct reuse reuse = { 0 };
	uint64_t seed = 1, uses = 0;

	(void)state;
	assert_non_null(caches);
	for (uint32_t batch = 0; batch < 40; batch++) {
		size_t count = batch % 12 ? synth_rand(&seed) % (batch * 100) : REUSE_BATCH;
		uint32_t process = batch % 3 ? 0 : batch;
		uint64_t spread = batch % 5 ? 900 : 100000;

		for (size_t i = 0; i < count; i++) {
			lines[i] = (uint64_t)process << 32 |
				   synth_rand(&seed) % (i % 3 && batch % 10 ? 8 : spread);
			for (size_t n = 0; n < QT_COUNT(sizes); n++)
				caches[n].counts[CACHE_MISSES] += !naive_hit(
					&caches[n], (struct geometry){ sizes[n], sizes[n], 1 },
					EVICT_LRU, lines[i]);
		}
		assert_true(reuse_touch_batch(&reuse, lines, count, process,
					      batch % 7 && host_has_vectors()));
		assert_true(!process || reuse_end_process(&reuse, process));
		uses += count;
	}
	for (size_t n = 0; n < QT_COUNT(sizes); n++)
		assert_int_equal(reuse_misses(&reuse, sizes[n]), caches[n].counts[CACHE_MISSES]);
	assert_int_equal(reuse.uses, uses);
	reuse_free(&reuse);
	free(caches);
}

/* One process lives on, and the others come and go, three at a time. */
static void lines_of_ended_processes_count_but_are_not_kept(void **state)
{
	static const uint64_t sizes[] = { 1, 12, 96, 256, 384, 512, 768, 1024 };
	struct naive_cache *caches = calloc(QT_COUNT(sizes), sizeof(*caches));
	struct reuse reuse = { 0 };
	uint64_t seed = 1;

	(void)state;
	assert_non_null(caches);
	for (uint32_t i = 0; i < 80000; i++) {
		uint32_t oldest = 1 + i / 400;
		uint32_t process = i % 8 ? oldest + (uint32_t)(synth_rand(&seed) % 3) : 0;
		uint64_t line = (uint64_t)process * 1000 + synth_rand(&seed) % (process ? 30 : 300);

		assert_true(reuse_touch(&reuse, line, process));
		if (i % 400 == 399)
			assert_true(reuse_end_process(&reuse, oldest));
		for (size_t n = 0; n < QT_COUNT(sizes); n++)
			caches[n].counts[CACHE_MISSES] +=
				!naive_hit(&caches[n], (struct geometry){ sizes[n], sizes[n], 1 },
					   EVICT_LRU, line);
	}
	for (size_t n = 0; n < QT_COUNT(sizes); n++)
		assert_int_equal(reuse_misses(&reuse, sizes[n]), caches[n].counts[CACHE_MISSES]);
	assert_in_range(reuse.footprint, 6000, 6400);
	assert_in_range(reuse.last_uses.count, 300, 1500);
	reuse_free(&reuse);
	free(caches);
}

static bool use_line(struct cache *cache, uint64_t line)
{
	struct way *way = cache_find(cache, line);

	if (way)
		cache_use(cache, way);
	else
		cache_fill(cache, line, &(struct way){ 0 });
	return way;
}

/* Of 50,000 uses that go round @lines, in @sets of four ways. */
static uint64_t cyclic_misses(enum eviction eviction, uint64_t sets, uint64_t lines, uint64_t seed)
{
	struct cache cache;
	uint64_t misses = 0;

	assert_true(cache_init(&cache, &(struct geometry){ 256 * sets, 4, 64 }, eviction, seed));
	for (uint64_t i = 1; i <= 50000; i++)
		misses += !use_line(&cache, i % lines);
	cache_free(&cache);
	return misses;
}

static uint64_t random_misses(uint64_t lines, uint64_t seed)
{
	return cyclic_misses(EVICT_RANDOM, 1, lines, seed);
}

/*
 * With eight lines for each set, RRIP keeps none. Bimodal insertion keeps three for good, in the
 * three sets of four that may use it: 9 hits in 32, less the first round and the odd long
 * insertion.
 */
static void drrip_resists_thrashing(void **state)
{
	(void)state;
	assert_int_equal(cyclic_misses(EVICT_RRIP, 64, 512, 0), 50000);
	assert_in_range(50000 - cyclic_misses(EVICT_DRRIP, 64, 512, 0), 12000, 50000 * 9 / 32);
}

/* The textbook's tree of seven bits, and the paper's counters, beside what is made from times. */
static void plru_and_rrip_equal_their_bits(void **state)
{
	enum {
		WAYS = 8
	};
	uint64_t held[2][WAYS] = { 0 }, seed = 1;
	uint8_t tree[WAYS] = { 0 }, ages[WAYS] = { 0 };
	struct cache caches[2];

	(void)state;
	for (int rrip = 0; rrip < 2; rrip++)
		assert_true(cache_init(&caches[rrip], &(struct geometry){ 64 * WAYS, WAYS, 64 },
				       rrip ? EVICT_RRIP : EVICT_PLRU, 0));
	for (int i = 0; i < 20000; i++) {
		uint64_t line = 1 + synth_rand(&seed) % 13;
		int rrip = i % 2, way = 0, node = 1;

		while (way < WAYS && held[rrip][way] && held[rrip][way] != line)
			way++;
		bool hit = way < WAYS && held[rrip][way];

		assert_int_equal(use_line(&caches[rrip], line), hit);
		while (rrip && way == WAYS) {
			for (way = 0; way < WAYS && ages[way] < 3;)
				way++;
			for (int n = 0; way == WAYS && n < WAYS; n++)
				ages[n]++;
		}
		while (way == WAYS && node < WAYS)
			node = 2 * node + tree[node];
		way = way == WAYS ? node - WAYS : way;
		held[rrip][way] = line;
		if (rrip)
			ages[way] = hit ? 0 : 2;
		for (node = WAYS + way; !rrip && node > 1; node /= 2)
			tree[node / 2] = node % 2 == 0;
	}
	cache_free(&caches[0]);
	cache_free(&caches[1]);
}

/* With five lines in four ways, the victim is needed 1 to 4 uses later: a miss in 2.5. */
static void random_eviction_is_fair_and_seeded(void **state)
{
	(void)state;
	assert_int_equal(random_misses(4, 1), 4);
	assert_in_range(random_misses(5, 1), 19600, 20400);
	assert_int_equal(random_misses(5, 1), random_misses(5, 1));
	assert_int_not_equal(random_misses(5, 1), random_misses(5, 2));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_model_equals_a_naive_one),
		cmocka_unit_test(any_hierarchy_keeps_its_promises),
		cmocka_unit_test(reuse_distances_give_the_misses_of_every_size),
		cmocka_unit_test(batches_give_the_same_distances),
		cmocka_unit_test(lines_of_ended_processes_count_but_are_not_kept),
		cmocka_unit_test(drrip_resists_thrashing),
		cmocka_unit_test(plru_and_rrip_equal_their_bits),
		cmocka_unit_test(random_eviction_is_fair_and_seeded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
