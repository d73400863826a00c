/* A profile's mispredictions, from a model of the predict tool. */
#include <stdlib.h>

#include "base/array.h"
#include "base/map.h"
#include "tools/predict/lane.h"
#include "tools/profile/profile.h"

struct predictor {
	struct specs specs;
	struct lane lane;
	struct map by_place;
};

int predictor_new(struct qt_run *run, struct predictor **predictor, const char *spec)
{
	predictor_free(*predictor);
	*predictor = calloc(1, sizeof(**predictor));
	if (!*predictor)
		return -QT_ENOMEM;
	int err = specs_add(run, &(*predictor)->specs, spec ? spec : "tage-sc-l");

	if (!err && (*predictor)->specs.count != 1)
		return qt_run_fail(
			run, QT_EINVAL,
			"a profile takes one predictor; qtrail predict compares several");
	return err;
}

int predictor_start(struct predictor *predictor, const struct qt_trace *trace)
{
	struct spec *spec = predictor->specs.items;

	spec->config.address_bits = 8 * qt_trace_info(trace)->word_size;
	predictor->lane = (struct lane){ .spec = spec, .interval = UINT64_MAX };
	return lane_start(&predictor->lane, trace);
}

int predictor_read(struct predictor *predictor, const struct qt_chunk *chunk)
{
	return lane_read(&predictor->lane, chunk);
}

static uint64_t place_of(const struct qt_mapping *mapping, uint64_t pc)
{
	uint64_t module = mapping && mapping->module ? mapping->module->id + 1 : 0;

	return as_linked(mapping, pc) ^ module << 48;
}

int predictor_finish(struct predictor *predictor)
{
	const struct lane *lane = &predictor->lane;

	for (uint32_t id = 0; id < MIN_OF(lane->site_capacity, qt_branch_site_count(lane->reader));
	     id++) {
		const struct qt_branch_site *site = qt_branch_site(lane->reader, id);
		uint64_t *count = map_insert(&predictor->by_place,
					     place_of(site->mapping, site->pc), sizeof(*count));

		if (!count)
			return -QT_ENOMEM;
		*count += lane->sites[id].mispredictions;
	}
	return 0;
}

/* Several blocks may hold one branch. The first takes its whole count. */
void predictor_measure(struct predictor *predictor, struct spot *spot)
{
	uint64_t *count =
		map_find(&predictor->by_place, place_of(spot->block->mapping, spot->insn->pc));

	if (count) {
		spot->costs.of[COST_MISPREDICTIONS] = *count;
		*count = 0;
	}
}

void predictor_free(struct predictor *predictor)
{
	if (!predictor)
		return;
	lane_free(&predictor->lane);
	specs_free(&predictor->specs);
	map_free(&predictor->by_place);
	free(predictor);
}
