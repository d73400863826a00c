/*
 * The statistical corrector of TAGE-SC-L (Seznec, CBP 2014 and 2016): a sum of counters, chosen by
 * TAGE's guess and by global, local and inner-loop histories. It catches branches that are only
 * biased, on which TAGE does worse than a plain counter.
 */
#include "sim/predict/tage.h"

#include <stdlib.h>

#include "base/array.h"
#include "sim/vectors.h"

#define SPREADER UINT64_C(0x9e3779b97f4a7c15)

enum {
	COUNTER_BITS = 6,
	THRESHOLD_BITS = 12,
	THRESHOLD_SHIFT = 3, /* it moves in eighths */
	FIRST_THRESHOLD = 35,
	OFFSETS = 64, /* of the threshold, by branch */
	OFFSET_BITS = 8,
	CHOOSER_BITS = 7,
	/* The small corrector has only the first tables, and fewer local histories. */
	BIAS_TABLES = 3,
	SMALL_TABLES = 10,
	TABLES = 20,
	SMALL_LOCALS = 64,
	LOCALS = 256,
	GROUPS = 16, /* of branches that share a history, in each of two groupings */
	TURN_BITS = 8,
	/* Their histories, as long as the tables read them. */
	SMALL_HISTORY_BITS = 6 + 16 + SMALL_LOCALS * 6 + TURN_BITS,
	HISTORY_BITS = 22 + 40 + LOCALS * 11 + TURN_BITS + GROUPS * (16 + 9) + (10 << TURN_BITS),
};

/* What may choose a counter, with the branch's address. The first three are about TAGE's guess. */
enum feature {
	DOUBTED,
	SURE,
	PROVIDER, /* which is about TAGE itself, so all branches share its table */
	LOCAL,
	TURN,
	GLOBAL,
	BACKWARD,
	OLDER_BACKWARD, /* from bit 32 on */
	FIRST_GROUP,
	SECOND_GROUP,
	BY_TURN,
	FEATURES,
};

static const struct table {
	uint8_t feature, bits;
} small_tables[SMALL_TABLES] = {
	{ DOUBTED, 1 }, { SURE, 1 },   { PROVIDER, 8 }, { LOCAL, 3 },	 { LOCAL, 6 },
	{ TURN, 8 },	{ GLOBAL, 3 }, { GLOBAL, 6 },	{ BACKWARD, 8 }, { BACKWARD, 16 },
}, large_tables[TABLES] = {
	{ DOUBTED, 1 },	     { SURE, 1 },	  { PROVIDER, 8 },    { LOCAL, 3 },
	{ LOCAL, 6 },	     { TURN, 8 },	  { GLOBAL, 5 },      { GLOBAL, 11 },
	{ GLOBAL, 22 },	     { BACKWARD, 10 },	  { BACKWARD, 24 },   { BACKWARD, 40 },
	{ LOCAL, 11 },	     { FIRST_GROUP, 6 },  { FIRST_GROUP, 11 }, { FIRST_GROUP, 16 },
	{ SECOND_GROUP, 4 }, { SECOND_GROUP, 9 }, { BY_TURN, 4 },     { BY_TURN, 10 },
};

struct corrector {
	bool is_large;
	uint32_t index_bits;
	int threshold;
	int8_t offsets[OFFSETS];
	int8_t trust_tage[2]; /* when the sum is small and TAGE is fairly sure, or quite sure */
	uint64_t global;
	uint64_t backward; /* which conditional branches went back */
	uint32_t turn; /* of the innermost loop */
	uint16_t by_address[LOCALS + 2 * GROUPS]; /* the local histories, then each grouping's */
	uint16_t by_turn[1 << TURN_BITS]; /* the outcomes in that turn of any loop */

	/* For each table, as a vector reads them. */
	struct hashing {
		uint32_t multiplier_halves[2], feature_mask, first_counter;
	} hashings[TABLES];

	/* Of the latest batch. */
	tage_row features[FEATURES];
	tage_row slots[TABLES]; /* among all the counters */

	int8_t counters[]; /* by table, then by index */
};

static uint64_t multiplier_of(uint32_t table)
{
	return 0xff51afd7ed558ccdU + 0x3c6ef372fe94f82aU * table;
}

static uint64_t newest(unsigned length)
{
	return (UINT64_C(1) << length) - 1;
}

struct corrector *corrector_create(uint32_t entries, uint64_t *bits)
{
	bool is_large = entries >= TAGE_LARGE;
	uint32_t tables = is_large ? TABLES : SMALL_TABLES;
	size_t counters = (size_t)tables * (entries / 2);
	struct corrector *corrector = calloc(1, sizeof(*corrector) + counters);

	if (!corrector)
		return NULL;
	corrector->is_large = is_large;
	corrector->index_bits = log2_of(entries / 2);
	corrector->threshold = FIRST_THRESHOLD << THRESHOLD_SHIFT;
	for (uint32_t n = 0; n < tables; n++)
		corrector->hashings[n] = (struct hashing){
			{ (uint32_t)multiplier_of(n), (uint32_t)(multiplier_of(n) >> 32) },
			(uint32_t)newest((is_large ? large_tables : small_tables)[n].bits),
			n * (entries / 2),
		};
	/* The bias tables begin by agreeing with TAGE, weakly, and the others with no leaning. */
	for (size_t i = 0; i < counters; i++)
		corrector->counters[i] = (i % 2 == 0) == (i < BIAS_TABLES * (entries / 2)) ? -1 : 0;
	*bits += counters * COUNTER_BITS + (is_large ? HISTORY_BITS : SMALL_HISTORY_BITS) +
		 THRESHOLD_BITS + OFFSETS * OFFSET_BITS + 2 * CHOOSER_BITS;
	return corrector;
}

/*
 * The features that need no history, and for the others the places of theirs. It goes by whole
 * groups of lanes, which a compiler makes vectors of.
 */
static inline __attribute__((always_inline)) void
prepare_features(tage_row *restrict features, const struct tage_batch *restrict batch,
		 uint32_t locals)
{
	for (size_t i = 0, end = (batch->count + TAGE_LANES - 1) & -(size_t)TAGE_LANES; i < end;
	     i++) {
		uint32_t guess = batch->guesses[i], pc = batch->pcs[i];
		uint32_t doubts = guess & (GUESS_CONFIDENCE | GUESS_DISPUTED);

		features[DOUBTED][i] = doubts == (CONFIDENCE_LOW | GUESS_DISPUTED);
		features[SURE][i] = (guess & GUESS_CONFIDENCE) == CONFIDENCE_HIGH;
		features[PROVIDER][i] = ((guess >> GUESS_TABLE_SHIFT) + 2) / 3 * 8 + doubts / 2;
		features[LOCAL][i] = pc & (locals - 1);
		features[FIRST_GROUP][i] = LOCALS + (pc ^ pc >> 5) % GROUPS;
		features[SECOND_GROUP][i] = LOCALS + GROUPS + (pc * 0x9e3779b1U >> 28);
	}
}

static inline uint32_t shift_in(uint16_t *history, uint32_t taken, uint32_t flips)
{
	uint32_t before = *history;

	*history = (uint16_t)((2 * before + taken) ^ flips);
	return before;
}

static __attribute__((noinline)) void record_by_address(uint16_t *histories, tage_row *features,
							const struct tage_batch *batch)
{
	for (size_t i = 0, count = batch->count; i < count; i++) {
		uint32_t taken = batch->outcomes[i] & OUTCOME_TAKEN, flips = batch->pcs[i] % GROUPS;
		uint16_t *local = &histories[features[LOCAL][i]];
		uint16_t *first = &histories[features[FIRST_GROUP][i]];
		uint16_t *second = &histories[features[SECOND_GROUP][i]];

		features[LOCAL][i] = shift_in(local, taken, 0);
		features[FIRST_GROUP][i] = shift_in(first, taken, flips);
		features[SECOND_GROUP][i] = shift_in(second, taken, 0);
	}
}

static void record_paths(struct corrector *corrector, const struct tage_batch *batch)
{
	uint64_t global = corrector->global, backward = corrector->backward;
	uint32_t turn = corrector->turn;
	tage_row *features = corrector->features;

	for (size_t i = 0, count = batch->count; i < count; i++) {
		uint32_t outcome = batch->outcomes[i], taken = outcome & OUTCOME_TAKEN;
		uint32_t went_back = taken & outcome / OUTCOME_LEADS_BACK;

		features[BY_TURN][i] = shift_in(&corrector->by_turn[turn], taken, 0);
		features[TURN][i] = turn;
		features[GLOBAL][i] = (uint32_t)global;
		features[BACKWARD][i] = (uint32_t)backward;
		features[OLDER_BACKWARD][i] = (uint32_t)(backward >> 32);
		global = 2 * global + taken;
		backward = 2 * backward + went_back;
		turn = MIN_OF(turn + went_back, low_mask(TURN_BITS)) &
		       -(uint32_t)(outcome != OUTCOME_LEADS_BACK);
	}
	corrector->global = global;
	corrector->backward = backward;
	corrector->turn = turn;
}

static inline __attribute__((always_inline)) void hash_each(struct corrector *corrector,
							    const struct tage_batch *batch,
							    const struct table *tables,
							    uint32_t table_count)
{
	const uint32_t bits = corrector->index_bits;

	for (size_t i = 0; i < batch->count; i++) {
		uint64_t spread = batch->pcs[i] * SPREADER;

		spread ^= spread >> 32;
#pragma GCC unroll 20
		for (uint32_t n = 0; n < table_count; n++) {
			struct table table = tables[n];
			uint64_t feature = corrector->features[table.feature][i];

			if (table.bits > 32)
				feature |= (uint64_t)corrector->features[table.feature + 1][i]
					   << 32;
			uint64_t key = (table.feature == PROVIDER ? 0 : spread) ^
				       (feature & newest(table.bits));
			uint32_t index = (uint32_t)(key * multiplier_of(n) >> (64 - bits));

			if (n < BIAS_TABLES)
				index = (index & ~GUESS_TAKEN) | (batch->guesses[i] & GUESS_TAKEN);
			corrector->slots[n][i] = (n << bits) + index;
		}
	}
}

#ifdef __x86_64__
/* The high halves of products, of numbers that are given by their halves. */
HOST_VECTORS static inline words high_product(words lows, words highs, const uint32_t factor[2])
{
	words low_factors = (words){ 0 } + factor[0];
	longs even = multiply_halves((longs)lows, (longs)low_factors) >> 32;
	longs odd = multiply_halves((longs)lows >> 32, (longs)low_factors);

	return (words)_mm256_blend_epi32((__m256i)even, (__m256i)odd, 0xaa) + lows * factor[1] +
	       highs * low_factors;
}

HOST_VECTORS static inline __attribute__((always_inline)) void
hash_eights(struct corrector *corrector, const struct tage_batch *batch, const struct table *tables,
	    uint32_t table_count)
{
	static const uint32_t spreader[2] = { (uint32_t)SPREADER, SPREADER >> 32 };
	const words shifts = (words){ 0 } + (32 - corrector->index_bits);

	for (size_t i = 0, count = batch->count; i < count; i += TAGE_LANES) {
		words pcs = (words)vector_load(batch->pcs + i);
		words spread_highs = high_product(pcs, (words){ 0 }, spreader);
		words spread_lows = pcs * spreader[0] ^ spread_highs;
		words taken = (words)vector_load(batch->guesses + i) & GUESS_TAKEN;

#pragma GCC unroll 20
		for (uint32_t n = 0; n < table_count; n++) {
			const struct hashing *hashing = &corrector->hashings[n];
			struct table table = tables[n];
			words lows = (words)vector_load(corrector->features[table.feature] + i) &
				     hashing->feature_mask;
			words highs = (words)vector_load(corrector->features[OLDER_BACKWARD] + i) &
				      (uint32_t)(newest(table.bits) >> 32);

			if (table.feature != PROVIDER) {
				lows ^= spread_lows;
				highs ^= spread_highs;
			}
			words index =
				high_product(lows, highs, hashing->multiplier_halves) >> shifts;

			if (n < BIAS_TABLES)
				index = (index & ~(uint32_t)GUESS_TAKEN) | taken;
			vector_store(corrector->slots[n] + i,
				     (__m256i)(hashing->first_counter + index));
		}
	}
}
#else
#define hash_eights hash_each
#endif

/* The final guess, for any @sum. It trains the chooser if that has a say. */
static bool decide(struct corrector *corrector, uint32_t guess, int sum, int threshold, bool wrong)
{
	bool sure = (guess & GUESS_CONFIDENCE) == CONFIDENCE_HIGH, taken = guess & GUESS_TAKEN;

	if ((sum >= 0) == taken || (sure && abs(sum) < threshold / 4))
		return taken;
	if ((guess & GUESS_CONFIDENCE) < CONFIDENCE_MEDIUM ||
	    abs(sum) >= threshold / (sure ? 2 : 4))
		return !taken;
	bool trusts = corrector->trust_tage[sure] >= 0;

	train(&corrector->trust_tage[sure], wrong, CHOOSER_BITS);
	return trusts == taken;
}

static inline __attribute__((always_inline)) void
train_counters(struct corrector *corrector, uint32_t table_count, size_t at, bool taken)
{
	const int limit = taken ? (1 << (COUNTER_BITS - 1)) - 1 : -(1 << (COUNTER_BITS - 1));
	const int step = taken ? 1 : -1;

#pragma GCC unroll 20
	for (size_t n = 0; n < table_count; n++) {
		int8_t *counter = &corrector->counters[corrector->slots[n][at]];

		*counter = (int8_t)(*counter + (*counter != limit) * step);
	}
}

/* For a sum that was wrong, or too small to be left alone. */
static __attribute__((noinline)) bool learn(struct corrector *corrector,
					    const struct tage_batch *batch, size_t at, int sum,
					    int threshold)
{
	bool taken = batch->outcomes[at] & OUTCOME_TAKEN, wrong = (sum >= 0) != taken;
	bool guess = decide(corrector, batch->guesses[at], sum, threshold, wrong);

	/* As in O-GEHL, the threshold settles where both causes are equally common. */
	if (wrong)
		corrector->threshold += corrector->threshold < (int)low_mask(THRESHOLD_BITS);
	else
		corrector->threshold -= corrector->threshold > 0;
	train(&corrector->offsets[batch->pcs[at] % OFFSETS], wrong, OFFSET_BITS);
	if (corrector->is_large)
		train_counters(corrector, TABLES, at, taken);
	else
		train_counters(corrector, SMALL_TABLES, at, taken);
	return guess;
}

static inline __attribute__((always_inline)) void
add_up(struct corrector *corrector, struct tage_batch *batch, uint32_t table_count)
{
	for (size_t i = 0, count = batch->count; i < count; i++) {
		int threshold = (corrector->threshold >> THRESHOLD_SHIFT) +
				corrector->offsets[batch->pcs[i] % OFFSETS];
		bool guess = batch->outcomes[i] & OUTCOME_TAKEN;
		int sum = 0;

#pragma GCC unroll 20
		for (size_t n = 0; n < table_count; n++)
			sum += corrector->counters[corrector->slots[n][i]];
		sum = 2 * sum + (int)table_count;
		/* A sum that is right and large enough is the guess, and teaches nothing. */
		if (((sum >= 0) != guess) | (abs(sum) < threshold))
			guess = learn(corrector, batch, i, sum, threshold);
		batch->guesses[i] = guess;
	}
}

typedef void hash_fn(struct corrector *corrector, const struct tage_batch *batch,
		     const struct table *tables, uint32_t table_count);

static inline __attribute__((always_inline)) void run(struct corrector *corrector,
						      struct tage_batch *batch, hash_fn *hash)
{
	prepare_features(corrector->features, batch, corrector->is_large ? LOCALS : SMALL_LOCALS);
	record_by_address(corrector->by_address, corrector->features, batch);
	record_paths(corrector, batch);
	if (corrector->is_large) {
		hash(corrector, batch, large_tables, TABLES);
		add_up(corrector, batch, TABLES);
	} else {
		hash(corrector, batch, small_tables, SMALL_TABLES);
		add_up(corrector, batch, SMALL_TABLES);
	}
}

HOST_VECTORS static void correct_by_vectors(struct corrector *corrector, struct tage_batch *batch)
{
	run(corrector, batch, hash_eights);
}

void corrector_run(struct corrector *corrector, struct tage_batch *batch)
{
	if (batch->vectors)
		correct_by_vectors(corrector, batch);
	else
		run(corrector, batch, hash_each);
}
