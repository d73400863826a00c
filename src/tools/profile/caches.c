/* A profile's cache misses, from the model of the cache tool. */
#include <stdlib.h>

#include "tools/cache/config.h"
#include "tools/profile/profile.h"

_Static_assert(COST_DTLB - COST_L1I == LEVEL_DTLB - LEVEL_L1I, "costs are in the order of levels");

struct caches {
	struct model_config config;
	struct model *model;
};

int caches_option(struct qt_run *run, struct caches **caches, const char *name, const char *value)
{
	if (!*caches) {
		*caches = calloc(1, sizeof(**caches));
		if (!*caches)
			return -QT_ENOMEM;
		(*caches)->config = model_defaults();
	}
	return name ? cache_config_option(run, &(*caches)->config, name, value) : 0;
}

int caches_setup(struct qt_run *run, const struct caches *caches, bool measured[COSTS])
{
	for (size_t level = 0; level < LEVELS; level++)
		measured[COST_L1I + level] = caches->config.present[level];
	qt_run_need(run, QT_MEM);
	return cache_config_check(run, &caches->config);
}

int caches_start(struct caches *caches, const struct qt_trace *trace)
{
	caches->model = model_new(&caches->config, qt_trace_info(trace));
	return caches->model ? 0 : -QT_ENOMEM;
}

int caches_read(struct caches *caches, const struct qt_chunk *chunk)
{
	return model_run(caches->model, chunk);
}

void caches_measure(const struct caches *caches, struct spot *spot)
{
	struct misses misses = model_misses(caches->model, spot->insn);

	for (size_t level = 0; level < LEVELS; level++)
		spot->costs.of[COST_L1I + level] = misses.at[level];
}

void caches_free(struct caches *caches)
{
	if (caches)
		model_free(caches->model);
	free(caches);
}
