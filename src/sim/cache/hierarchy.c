#include <stdlib.h>

#include "base/array.h"
#include "sim/cache/private.h"

struct hierarchy_config hierarchy_defaults(void)
{
	return (struct hierarchy_config){
		.geometry = {
			[LEVEL_L1I] = { 16 << 10, 8, 64 },
			[LEVEL_L1D] = { 16 << 10, 8, 64 },
			[LEVEL_L2] = { 2 << 20, 16, 64 },
			[LEVEL_L3] = { 8 << 20, 16, 64 },
			[LEVEL_ITLB] = { 64 << 12, 4, 4096 },
			[LEVEL_DTLB] = { 64 << 12, 4, 4096 },
			[LEVEL_STLB] = { 1536 << 12, 12, 4096 },
		},
		.present = { [LEVEL_L1I] = true, [LEVEL_L1D] = true },
		.seed = 1,
	};
}

bool hierarchy_is_plugins(const struct hierarchy_config *config)
{
	if (config->model != MODEL_AUTO)
		return config->model == MODEL_PLUGIN;
	return config->has_plugin_spelling && !config->has_own_setting &&
	       !config->core_per_thread && config->eviction <= EVICT_RANDOM;
}

const char *level_name(enum level level)
{
	static const char *const names[LEVELS] = {
		"l1i", "l1d", "l2", "l3", "itlb", "dtlb", "stlb"
	};

	return names[level];
}

enum level level_behind(const struct hierarchy_config *config, enum level level)
{
	if (level_is_tlb(level))
		return level < LEVEL_STLB && config->present[LEVEL_STLB] ? LEVEL_STLB : LEVELS;
	if (level < LEVEL_L2 && config->present[LEVEL_L2])
		return LEVEL_L2;
	return level < LEVEL_L3 && config->present[LEVEL_L3] ? LEVEL_L3 : LEVELS;
}

/* Those behind it must be built already. */
static bool build_node(struct hierarchy *hierarchy, uint32_t core, enum level level)
{
	const struct hierarchy_config *config = &hierarchy->config;
	const struct policies *policies = &config->policies[level];
	struct node *node = &hierarchy->cores[core].nodes[level];
	enum level next = level_behind(config, level);

	*node = (struct node){ .policies = *policies, .level = level, .core = core };
	node->is_last_private = level < LEVEL_L3 && next >= LEVEL_L3;
	if (next != LEVELS) {
		node->behind = &hierarchy->cores[next == LEVEL_L3 ? 0 : core].nodes[next];
		node->is_included =
			node->behind->is_included || node->behind->policies.inclusion == INCLUSIVE;
	}
	if (policies->prefetcher == PREFETCH_STRIDE && !(node->strides = strides_new()))
		return false;
	return cache_init(&node->cache, &config->geometry[level],
			  policies->has_eviction ? policies->eviction : config->eviction,
			  config->seed);
}

bool hierarchy_build_cores(struct hierarchy *hierarchy, uint32_t count)
{
	while (hierarchy->core_count < count) {
		uint32_t core = hierarchy->core_count++;

		for (enum level level = LEVELS; level-- > 0;) {
			if (hierarchy->config.present[level] && (level != LEVEL_L3 || core == 0) &&
			    !build_node(hierarchy, core, level))
				return false;
		}
	}
	return true;
}

static unsigned largest_private_line(const struct hierarchy_config *config)
{
	uint64_t line = 1;

	for (enum level level = 0; level < LEVEL_L3; level++)
		line = MAX_OF(line, config->present[level] ? config->geometry[level].line : 0);
	return (unsigned)__builtin_ctzll(line);
}

struct hierarchy *hierarchy_new(const struct hierarchy_config *config, const struct qt_info *info)
{
	struct hierarchy *hierarchy = calloc(1, sizeof(*hierarchy));
	uint32_t cores = config->cores ? (uint32_t)config->cores : MAX_OF(info->cpu_count, 1);
	bool grows = config->core_per_thread && !config->cores && !info->system;

	if (!hierarchy)
		return NULL;
	hierarchy->config = *config;
	hierarchy->config.cores = grows ? MAX_CORES_BY_THREAD : cores;
	hierarchy->caches.ignores_stores = hierarchy_is_plugins(config);
	hierarchy->tlbs.ignores_stores = hierarchy->tlbs.is_for_tlbs = true;
	hierarchy->sharing.line_shift = hierarchy->unit_shift = largest_private_line(config);
	hierarchy->cores = calloc(hierarchy->config.cores, sizeof(*hierarchy->cores));
	if (hierarchy->cores && hierarchy_build_cores(hierarchy, cores))
		return hierarchy;
	hierarchy_free(hierarchy);
	return NULL;
}

void hierarchy_free(struct hierarchy *hierarchy)
{
	if (!hierarchy)
		return;
	for (uint32_t core = 0; hierarchy->cores && core < hierarchy->core_count; core++) {
		for (enum level level = 0; level < LEVELS; level++) {
			cache_free(&hierarchy->cores[core].nodes[level].cache);
			free(hierarchy->cores[core].nodes[level].strides);
		}
	}
	free(hierarchy->cores);
	layout_free(&hierarchy->caches);
	layout_free(&hierarchy->tlbs);
	map_free(&hierarchy->spaces.marks);
	sharing_free(&hierarchy->sharing);
	free(hierarchy->misses);
	free(hierarchy);
}

void hierarchy_listen(struct hierarchy *hierarchy, memory_listener *listener, void *context)
{
	hierarchy->listener = listener;
	hierarchy->listener_context = context;
}

int hierarchy_run(struct hierarchy *hierarchy, const struct qt_chunk *chunk)
{
	uint32_t core = chunk->stream->cpu % hierarchy->config.cores;
	struct node *nodes = hierarchy->cores[core].nodes;
	struct front_job job = { hierarchy, chunk, &nodes[LEVEL_L1I], &nodes[LEVEL_L1D] };

	if (!spaces_mark(&hierarchy->spaces, chunk, &job.mark) ||
	    !hierarchy_build_cores(hierarchy, core + 1) ||
	    !ARRAY_RESERVE(hierarchy->misses, hierarchy->miss_capacity,
			   qt_trace_count(chunk->trace, QT_INSNS)))
		return -QT_ENOMEM;
	hierarchy->cores_used = MAX_OF(hierarchy->cores_used, core + 1);
	hierarchy->is_coherent = hierarchy->cores_used > 1 && !hierarchy->caches.ignores_stores;
	if (!front_run(&hierarchy->caches, &job) || hierarchy->sharing.failed)
		return -QT_ENOMEM;
	job.code = &nodes[LEVEL_ITLB];
	job.data = &nodes[LEVEL_DTLB];
	return !node_exists(job.data) || front_run(&hierarchy->tlbs, &job) ? 0 : -QT_ENOMEM;
}

const struct layout *hierarchy_layout(const struct hierarchy *hierarchy)
{
	return &hierarchy->caches;
}

/* In the order of Dinero IV: from the last set to the first, and in each from the oldest line. */
static void flush(struct hierarchy *hierarchy, struct node *node)
{
	for (uint64_t set = node->cache.set_count; set--;) {
		struct way *ways = cache_sort_set(&node->cache, set);

		for (uint32_t i = 0; i < node->cache.way_count; i++) {
			if (ways[i].is_dirty)
				node_write_back(hierarchy, node, &ways[i], REQUEST_WRITE_BACK);
		}
	}
}

/* A count that was loaded is an estimate, which may have come out a little below 0. */
static void round_up_to_zero(uint64_t *counts, size_t count)
{
	for (size_t i = 0; i < count; i++)
		counts[i] = counts[i] > INT64_MAX ? 0 : counts[i];
}

void hierarchy_finish(struct hierarchy *hierarchy)
{
	for (enum level level = LEVEL_L1D; level <= LEVEL_L3; level++) {
		for (uint32_t core = 0; core < hierarchy->cores_used; core++)
			flush(hierarchy, &hierarchy->cores[core].nodes[level]);
	}
	for (uint32_t core = 0; core < hierarchy->core_count; core++) {
		for (enum level level = 0; level < LEVELS; level++)
			round_up_to_zero(hierarchy->cores[core].nodes[level].counts, CACHE_COUNTS);
	}
	for (size_t id = 0; id < hierarchy->miss_capacity; id++)
		round_up_to_zero(hierarchy->misses[id].at, LEVELS);
}

uint32_t hierarchy_cores(const struct hierarchy *hierarchy)
{
	return hierarchy->core_count;
}

const uint64_t *hierarchy_counts(const struct hierarchy *hierarchy, uint32_t core, enum level level)
{
	const struct node *node = &hierarchy->cores[core].nodes[level];

	return node_exists(node) ? node->counts : NULL;
}

struct misses hierarchy_misses(const struct hierarchy *hierarchy, const struct qt_insn *insn)
{
	return insn->id < hierarchy->miss_capacity ? hierarchy->misses[insn->id]
						   : (struct misses){ 0 };
}

const struct sharing *hierarchy_sharing(const struct hierarchy *hierarchy)
{
	return &hierarchy->sharing;
}
