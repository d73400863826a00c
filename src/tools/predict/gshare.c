/* Two-bit counters chosen by address XOR global history (McFarling, WRL TN-36, 1993). */
#include "tools/predict/model.h"

#include "base/array.h"

#include <stdlib.h>

enum {
	ENTRIES,
	HISTORY,
};

struct gshare {
	uint32_t mask;
	uint32_t history; /* a short one meets the high bits of the index, as in the paper */
	uint32_t newest; /* the bit where an outcome enters */
	int8_t counters[];
};

static void *create(const struct model_config *config, uint64_t *bits)
{
	uint32_t entries = config->values[ENTRIES];
	uint32_t length = MIN_OF(config->values[HISTORY], log2_of(entries));
	struct gshare *gshare = calloc(1, sizeof(*gshare) + entries);

	if (gshare) {
		gshare->mask = entries - 1;
		gshare->newest = entries >> length;
	}
	*bits = 2 * (uint64_t)entries + length;
	return gshare;
}

static void run(void *state, const struct qt_branch *branches, size_t count, uint8_t *verdicts)
{
	struct gshare *gshare = state;
	uint32_t mask = gshare->mask;
	uint32_t newest = gshare->newest;
	uint32_t history = gshare->history;

	for (size_t i = 0; i < count; i++) {
		struct qt_branch branch = branches[i];
		uint32_t shift = has_direction(&branch);

		verdicts[i] = two_bit_step(&gshare->counters[(pc_bits(branch.pc) ^ history) & mask],
					   &branch);
		history = history << shift | (newest & -(shift & was_taken(&branch)));
	}
	gshare->history = history;
}

const struct model model_gshare = {
	.name = "gshare",
	.predicts = "direction",
	.parameters = {
		[ENTRIES] = { "entries", 128 << 10, 1, MODEL_MAX_ENTRIES, true },
		[HISTORY] = { "history", 26, 0, 26 },
	},
	.create = create,
	.destroy = free,
	.run = run,
};
