#include "tools/cache/model.h"

#include <stdlib.h>

#include "base/array.h"
#include "tools/cache/spaces.h"
#include "tools/common/devices.h"

/* What a path does to the first level, worked out once. */
struct plan {
	uint64_t first_line; /* of its code, which goes on for more_lines */
	const struct qt_site *sites;
	uint32_t site_count;
	uint32_t fetches;
	uint32_t more_lines;
	bool shared; /* by all address spaces */
	bool irregular; /* its code is not one run of lines */
};

/* An instruction side and a data side, with what lies behind them: the L1s, or the TLBs. */
struct front {
	enum level code, data;
	struct plan *plans; /* by path id */
	size_t plan_count, plan_capacity;
};

struct core {
	struct cache caches[LEVELS];
};

struct model {
	struct model_config config;
	struct core *cores;
	struct front caches, tlbs;
	struct spaces spaces;
	struct misses *misses; /* by instruction id */
	size_t miss_capacity;
	uint64_t now;
};

/* One chunk on its way through one front. */
struct walk {
	struct model *model;
	const struct front *front;
	struct core *core;
	const struct qt_chunk *chunk;
	const uint64_t *addresses;
	uint64_t code_mark, data_mark;
	struct device_cursor devices;
};

struct model_config model_defaults(void)
{
	return (struct model_config){
		.geometry = {
			[LEVEL_L1I] = { 16 << 10, 8, 64 },
			[LEVEL_L1D] = { 16 << 10, 8, 64 },
			[LEVEL_L2] = { 2 << 20, 16, 64 },
			[LEVEL_L3] = { 8 << 20, 16, 64 },
			[LEVEL_ITLB] = { 64 << 12, 4, 4096 },
			[LEVEL_DTLB] = { 64 << 12, 4, 4096 },
		},
		.present = { [LEVEL_L1I] = true, [LEVEL_L1D] = true },
		.seed = 1,
	};
}

const char *level_name(enum level level)
{
	static const char *const names[LEVELS] = { "l1i", "l1d", "l2", "l3", "itlb", "dtlb" };

	return names[level];
}

static bool has_cache(const struct model *model, uint32_t core, enum level level)
{
	return model->config.present[level] && (level != LEVEL_L3 || core == 0);
}

struct model *model_new(const struct model_config *config, const struct qt_info *info)
{
	struct model *model = calloc(1, sizeof(*model));

	if (!model)
		return NULL;
	model->config = *config;
	model->config.cores = config->cores ? config->cores : MAX_OF(info->cpu_count, 1);
	model->caches = (struct front){ .code = LEVEL_L1I, .data = LEVEL_L1D };
	model->tlbs = (struct front){ .code = LEVEL_ITLB, .data = LEVEL_DTLB };
	model->cores = calloc(model->config.cores, sizeof(*model->cores));

	bool ok = model->cores;

	for (uint32_t core = 0; core < model->config.cores; core++) {
		for (enum level level = 0; ok && level < LEVELS; level++)
			ok = !has_cache(model, core, level) ||
			     cache_init(&model->cores[core].caches[level], &config->geometry[level],
					config->eviction, config->seed);
	}
	if (ok)
		return model;
	model_free(model);
	return NULL;
}

void model_free(struct model *model)
{
	if (!model)
		return;
	for (uint32_t core = 0; model->cores && core < model->config.cores; core++) {
		for (enum level level = 0; level < LEVELS; level++)
			cache_free(&model->cores[core].caches[level]);
	}
	free(model->cores);
	free(model->caches.plans);
	free(model->tlbs.plans);
	map_free(&model->spaces.marks);
	free(model->misses);
	free(model);
}

/* How many lines after the first these bytes reach. */
static inline uint64_t lines_crossed(uint64_t address, uint64_t size, unsigned shift)
{
	return ((address & ((UINT64_C(1) << shift) - 1)) + size - 1) >> shift;
}

static struct plan make_plan(const struct qt_path *path, unsigned shift)
{
	uint32_t shown = qt_path_shown(path);
	struct plan plan = {
		.sites = path->sites,
		.site_count = path->site_count,
		.shared = spaces_share(path->block),
		.irregular = !shown,
	};

	if (!shown)
		return plan;
	uint64_t start = path->insns[0].pc;
	uint64_t size = 0;

	for (uint32_t i = 0; i < shown; i++) {
		const struct qt_insn *insn = &path->insns[i];

		plan.irregular |= insn->pc != start + size;
		size += insn->size;
		if (i < path_fetched(path))
			plan.fetches += 1 + (uint32_t)lines_crossed(insn->pc, insn->size, shift);
	}
	plan.first_line = start >> shift;
	plan.more_lines = (uint32_t)lines_crossed(start, size, shift);
	return plan;
}

static enum level level_behind(const struct model *model, enum level level)
{
	if (level < LEVEL_L2 && model->config.present[LEVEL_L2])
		return LEVEL_L2;
	return level < LEVEL_L3 && model->config.present[LEVEL_L3] ? LEVEL_L3 : LEVELS;
}

static struct cache *cache_at(const struct walk *walk, enum level level)
{
	return &(level == LEVEL_L3 ? walk->model->cores : walk->core)->caches[level];
}

/* Touch each line of these bytes, and fill misses from the next level. Returns how many lines. */
/* NOLINTNEXTLINE(misc-no-recursion): once for each level */
static uint64_t touch(const struct walk *walk, enum level level, uint64_t address, uint64_t size,
		      const struct qt_insn *insn)
{
	struct model *model = walk->model;
	struct cache *cache = cache_at(walk, level);
	unsigned shift = cache->finder.line_shift;
	uint64_t count = 1 + lines_crossed(address, size, shift);

	for (uint64_t i = 0, line = address >> shift; i < count; i++, line++) {
		if (cache_touch(cache, line, ++model->now))
			continue;
		enum level next = level_behind(model, level);

		cache->misses++;
		model->misses[insn->id].at[level]++;
		if (next != LEVELS) {
			uint64_t lines =
				touch(walk, next, line << shift, UINT64_C(1) << shift, insn);

			cache_at(walk, next)->accesses += lines;
		}
	}
	return count;
}

/* Every access is counted as one line beforehand, so only the difference is added here. */
static void slow_access(struct walk *walk, const struct qt_path *path, const struct qt_site *site,
			uint32_t access)
{
	enum level level = walk->front->data;
	uint64_t lines = 0;

	if (!device_has(&walk->devices, access))
		lines = touch(walk, level, walk->addresses[access] ^ walk->data_mark, site->size,
			      &path->insns[site->insn]);
	cache_at(walk, level)->accesses += lines - 1;
}

/* Fetches and accesses in their exact order, which matters to the levels that see both. */
static void slow_step(struct walk *walk, const struct qt_path *path, uint32_t access)
{
	uint64_t mark = spaces_share(path->block) ? 0 : walk->code_mark;
	uint32_t site = 0;

	for (uint32_t i = 0; i < qt_path_shown(path); i++) {
		const struct qt_insn *insn = &path->insns[i];

		touch(walk, walk->front->code, insn->pc ^ mark, insn->size, insn);
		for (; site < path->site_count && path->sites[site].insn == i; site++)
			slow_access(walk, path, &path->sites[site], access + site);
	}
	if (walk->devices.access < access + path->site_count)
		device_has(&walk->devices, access + path->site_count);
}

/* Hits change only the order of use, so after a failure slow_step() can do them again. */
static inline bool quick_fetch(struct finder code, const struct plan *plan, uint64_t line_mark,
			       uint64_t *now)
{
	uint64_t first = plan->first_line ^ (plan->shared ? 0 : line_mark);

	if (plan->irregular || !cache_quick_hit(code, first, ++*now))
		return false;
	for (uint32_t i = 1; __builtin_expect(i < plan->more_lines, 0); i++) {
		if (!cache_quick_hit(code, first + i, ++*now))
			return false;
	}
	/* For code in one line, touching it twice is cheaper than a branch. */
	return cache_quick_hit(code, first + plan->more_lines, ++*now);
}

static void walk_chunk(struct walk *walk)
{
	const struct qt_chunk *chunk = walk->chunk;
	const struct finder code = cache_at(walk, walk->front->code)->finder;
	const struct finder data = cache_at(walk, walk->front->data)->finder;
	const struct plan *plans = walk->front->plans;
	const uint64_t *addresses = walk->addresses;
	const uint64_t line_mark = walk->code_mark >> code.line_shift;
	const uint64_t data_mark = walk->data_mark;
	const uint32_t *end = chunk->steps + chunk->step_count;
	uint64_t now = walk->model->now;
	uint64_t fetches = 0;
	uint32_t access = 0;

	for (const uint32_t *step = chunk->steps; step != end; step++) {
		const struct plan *plan = &plans[*step];
		uint32_t stop = access + plan->site_count;

		fetches += plan->fetches;
		if (__builtin_expect(stop > walk->devices.access ||
					     !quick_fetch(code, plan, line_mark, &now),
				     0)) {
			walk->model->now = now;
			slow_step(walk, chunk->paths[*step], access);
			now = walk->model->now;
			access = stop;
		}
		for (const struct qt_site *site = plan->sites; access < stop; site++, access++) {
			uint64_t address = addresses[access] ^ data_mark;
			uint64_t line = address >> data.line_shift;

			if (__builtin_expect((address + site->size - 1) >> data.line_shift ==
							     line &&
						     cache_quick_hit(data, line, ++now),
					     1))
				continue;
			walk->model->now = now;
			slow_access(walk, chunk->paths[*step], site, access);
			now = walk->model->now;
		}
	}
	walk->model->now = now;
	cache_at(walk, walk->front->code)->accesses += fetches;
	cache_at(walk, walk->front->data)->accesses += access;
}

static bool make_plans(struct model *model, struct front *front, const struct qt_chunk *chunk)
{
	unsigned shift = model->cores->caches[front->code].finder.line_shift;

	if (!ARRAY_RESERVE(front->plans, front->plan_capacity, chunk->path_count))
		return false;
	for (; front->plan_count < chunk->path_count; front->plan_count++) {
		const struct qt_path *path = chunk->paths[front->plan_count];
		const struct qt_block *block = path->block;

		if (!ARRAY_RESERVE(model->misses, model->miss_capacity,
				   (size_t)block->insns[block->insn_count - 1].id + 1))
			return false;
		front->plans[front->plan_count] = make_plan(path, shift);
	}
	return true;
}

int model_run(struct model *model, const struct qt_chunk *chunk)
{
	struct walk walk = {
		.model = model,
		.front = &model->caches,
		.core = &model->cores[chunk->stream->cpu % model->config.cores],
		.chunk = chunk,
		.addresses = memory_addresses(chunk),
		.devices = device_first(chunk),
	};

	if (!spaces_mark(&model->spaces, chunk, &walk.code_mark) ||
	    !make_plans(model, &model->caches, chunk))
		return -QT_ENOMEM;
	walk.data_mark = chunk->physical ? 0 : walk.code_mark;
	walk_chunk(&walk);
	if (!model->config.present[LEVEL_DTLB])
		return 0;
	if (!make_plans(model, &model->tlbs, chunk))
		return -QT_ENOMEM;
	/* TLBs see virtual addresses, those of devices too. */
	walk.front = &model->tlbs;
	walk.addresses = chunk->addresses;
	walk.data_mark = walk.code_mark;
	walk.devices.access = UINT32_MAX;
	walk_chunk(&walk);
	return 0;
}

uint32_t model_cores(const struct model *model)
{
	return (uint32_t)model->config.cores;
}

const struct cache *model_cache(const struct model *model, uint32_t core, enum level level)
{
	return has_cache(model, core, level) ? &model->cores[core].caches[level] : NULL;
}

struct misses model_misses(const struct model *model, const struct qt_insn *insn)
{
	return insn->id < model->miss_capacity ? model->misses[insn->id] : (struct misses){ 0 };
}

/* A key is the model, what is counted, the level, and the core or the instruction. */
enum counted {
	CORE_ACCESSES,
	CORE_MISSES,
	INSN_MISSES,
};

int model_save(struct qt_run *run, const struct model *model, uint64_t index)
{
	int err = 0;

	for (enum level level = 0; level < LEVELS; level++) {
		for (uint32_t core = 0; !err && core < model->config.cores; core++) {
			const struct cache *cache = &model->cores[core].caches[level];

			err = qt_run_save(run, QT_KEY(index, CORE_ACCESSES, level, core),
					  cache->accesses);
			if (!err)
				err = qt_run_save(run, QT_KEY(index, CORE_MISSES, level, core),
						  cache->misses);
		}
		for (size_t id = 0; !err && id < model->miss_capacity; id++)
			err = qt_run_save(run, QT_KEY(index, INSN_MISSES, level, id),
					  model->misses[id].at[level]);
	}
	return err;
}

int model_load(struct qt_run *run, struct model *model, const uint64_t *key, uint64_t count)
{
	uint64_t level = key[2], id = key[3];
	uint64_t ids = key[1] == INSN_MISSES ? qt_trace_count(qt_run_trace(run), QT_INSNS)
					     : model->config.cores;

	if (level >= LEVELS || id >= ids)
		return -QT_ECORRUPT;
	if (key[1] == CORE_ACCESSES)
		model->cores[id].caches[level].accesses += count;
	else if (key[1] != INSN_MISSES)
		model->cores[id].caches[level].misses += count;
	else if (ARRAY_RESERVE(model->misses, model->miss_capacity, id + 1))
		model->misses[id].at[level] += count;
	else
		return -QT_ENOMEM;
	return 0;
}
