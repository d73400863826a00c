/*
 * The statistical corrector of TAGE-SC-L (Seznec, CBP 2014 and 2016): a sum of counters, chosen by
 * TAGE's guess and by global, local and inner-loop histories. It catches branches that are only
 * biased, on which TAGE does worse than a plain counter.
 */
#include "tools/predict/tage.h"

#include <stdlib.h>

enum {
	COUNTER_BITS = 6,
	LOCAL_HISTORIES = 256,
	LOCAL_BITS = 16,
	GLOBAL_BITS = 27,
	TURN_BITS = 10,
	THRESHOLD_BITS = 12,
	THRESHOLD_SHIFT = 3, /* it moves in eighths */
	FIRST_THRESHOLD = 35,
	CHOOSER_BITS = 7,
	TABLES = 12,
};

struct corrector {
	uint32_t index_bits;
	uint32_t global;
	uint32_t turn; /* of the innermost loop */
	int threshold;
	int8_t trust_tage[2]; /* when the sum is small and TAGE is fairly sure, or quite sure */
	uint16_t locals[LOCAL_HISTORIES];

	/* Of the last prediction. */
	int8_t *used[TABLES];
	int8_t *chooser;
	int sum;

	int8_t counters[];
};

struct corrector *corrector_create(uint32_t entries, uint64_t *bits)
{
	uint64_t counters = (uint64_t)TABLES * entries;
	struct corrector *corrector = calloc(1, sizeof(*corrector) + counters);

	if (!corrector)
		return NULL;
	corrector->index_bits = log2_of(entries);
	corrector->threshold = FIRST_THRESHOLD << THRESHOLD_SHIFT;
	/* An index's lowest bit is the guess. Each counter begins by agreeing with it, weakly. */
	for (uint64_t i = 0; i < counters; i += 2)
		corrector->counters[i] = -1;
	*bits += counters * COUNTER_BITS + (uint64_t)LOCAL_HISTORIES * LOCAL_BITS + GLOBAL_BITS +
		 TURN_BITS + THRESHOLD_BITS + sizeof(corrector->trust_tage) * CHOOSER_BITS;
	return corrector;
}

static int add_up(struct corrector *corrector, uint32_t pc, struct guess guess)
{
	uint32_t global = corrector->global;
	uint32_t local = corrector->locals[pc % LOCAL_HISTORIES];
	const uint32_t features[TABLES] = {
		0,
		guess.confidence,
		guess.confidence == CONFIDENCE_HIGH,
		global & low_mask(4),
		global & low_mask(9),
		global & low_mask(16),
		global & low_mask(GLOBAL_BITS),
		local & low_mask(3),
		local & low_mask(6),
		local & low_mask(11),
		local,
		corrector->turn,
	};
	uint32_t bits = corrector->index_bits;
	int sum = 0;

	for (uint32_t i = 0; i < TABLES; i++) {
		uint32_t hash = (pc + features[i] * 0x85ebca6bU) * (0x9e3779b1U + 0x3c6ef372U * i);
		uint32_t index = (hash >> (32 - bits) & ~1U) | guess.taken;

		corrector->used[i] = &corrector->counters[i << bits | index];
		sum += 2 * *corrector->used[i] + 1;
	}
	return sum;
}

bool corrector_predict(struct corrector *corrector, uint32_t pc, struct guess guess)
{
	int sum = add_up(corrector, pc, guess);
	int threshold = corrector->threshold >> THRESHOLD_SHIFT;
	bool sure = guess.confidence == CONFIDENCE_HIGH;

	corrector->sum = sum;
	corrector->chooser = NULL;
	if ((sum >= 0) == guess.taken || (sure && abs(sum) < threshold / 4))
		return guess.taken;
	if (guess.confidence != CONFIDENCE_LOW && abs(sum) < threshold / (sure ? 2 : 4)) {
		corrector->chooser = &corrector->trust_tage[sure];
		if (*corrector->chooser >= 0)
			return guess.taken;
	}
	return sum >= 0;
}

void corrector_update(struct corrector *corrector, const struct qt_branch *branch)
{
	uint16_t *local = &corrector->locals[pc_bits(branch->pc) % LOCAL_HISTORIES];
	bool taken = was_taken(branch);
	bool wrong = (corrector->sum >= 0) != taken;

	if (corrector->chooser)
		train(corrector->chooser, wrong, CHOOSER_BITS);
	if (wrong || abs(corrector->sum) < corrector->threshold >> THRESHOLD_SHIFT) {
		/* As in O-GEHL, the threshold settles where both causes are equally common. */
		if (wrong)
			corrector->threshold +=
				corrector->threshold < (int)low_mask(THRESHOLD_BITS);
		else
			corrector->threshold--;
		for (int i = 0; i < TABLES; i++)
			train(corrector->used[i], taken, COUNTER_BITS);
	}
	*local = (uint16_t)(*local << 1 | taken);
	corrector->global = corrector->global << 1 | taken;
	if (!(branch->flags & QT_BRANCH_INDIRECT) && branch->target <= branch->pc)
		corrector->turn =
			taken ? corrector->turn + (corrector->turn < low_mask(TURN_BITS)) : 0;
}
