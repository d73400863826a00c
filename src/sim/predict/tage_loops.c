/* The loop predictor of L-TAGE (Seznec, JILP 2007), for loops longer than any history. */
#include "sim/predict/tage.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

enum {
	SMALL_SETS = 2,
	LARGE_SETS = 8,
	WAYS = 4,
	TAG_BITS = 10,
	VALID = 1 << TAG_BITS, /* kept with the tag */
	TURN_BITS = 14,
	SURE = 7, /* equal runs in a row; 3 bits */
	YOUNG = 7,
	AGE_MAX = 15, /* 4 bits */
	TRUST_BITS = 7,
};

typedef uint16_t set_tags __attribute__((vector_size(WAYS * sizeof(uint16_t))));

struct loop {
	uint16_t turns, turn; /* of the last run, and of this one */
	uint8_t confidence;
	uint8_t age; /* it may be replaced at 0 */
	bool stays; /* the outcome that stays in the loop */
};

struct loops {
	uint16_t tags[LARGE_SETS * WAYS]; /* by set, then by way */
	struct loop loops[LARGE_SETS * WAYS];
	uint32_t set_bits;
	int8_t trust;
	uint8_t victim;
};

struct loops *loops_create(uint32_t entries, uint64_t *bits)
{
	uint32_t sets = entries < TAGE_LARGE ? SMALL_SETS : LARGE_SETS;
	struct loops *loops = calloc(1, sizeof(*loops));

	if (loops)
		loops->set_bits = log2_of(sets);
	*bits += sets * WAYS * (TAG_BITS + 2 * TURN_BITS + 3 + 4 + 2) + TRUST_BITS;
	return loops;
}

static bool expected(const struct loop *loop)
{
	return loop->turn == loop->turns ? !loop->stays : loop->stays;
}

/* False if it is no loop after all. */
static bool follow(struct loop *loop, bool taken)
{
	if (taken == loop->stays)
		return ++loop->turn <= low_mask(TURN_BITS);
	/* Two exits in a row: it was allocated on a turn, or is no loop. */
	if (!loop->turn)
		return false;
	if (loop->turn == loop->turns)
		loop->confidence += loop->confidence < SURE;
	else
		loop->confidence = 0;
	loop->turns = loop->turn;
	loop->turn = 0;
	return true;
}

/* A misprediction may be the exit of a loop. */
static void allocate(struct loops *loops, size_t first_way, uint16_t tag, bool taken)
{
	size_t way = first_way + loops->victim++ % WAYS;

	if (loops->loops[way].age) {
		loops->loops[way].age--;
		return;
	}
	loops->tags[way] = tag;
	loops->loops[way] = (struct loop){ .age = YOUNG, .stays = !taken };
}

/* @loop is sure, and may override *@guess. Returns whether it was right. */
static bool predict(struct loops *loops, struct loop *loop, uint32_t *guess, bool taken)
{
	bool own = expected(loop), other = *guess & GUESS_TAKEN, right = own == taken;

	if (loops->trust >= 0)
		*guess = *guess >> GUESS_TABLE_SHIFT << GUESS_TABLE_SHIFT | CONFIDENCE_HIGH | own;
	if (own != other) {
		train(&loops->trust, right, TRUST_BITS);
		loop->age += right && loop->age < AGE_MAX;
	}
	return right;
}

static void step(struct loops *loops, size_t way, uint32_t *guess, bool taken)
{
	struct loop *loop = &loops->loops[way];

	if ((loop->confidence == SURE && !predict(loops, loop, guess, taken)) ||
	    !follow(loop, taken)) {
		loops->tags[way] = 0;
		*loop = (struct loop){ 0 };
	}
}

void loops_run(struct loops *loops, struct tage_batch *batch)
{
	const uint32_t set_bits = loops->set_bits;

	for (size_t i = 0, count = batch->count; i < count; i++) {
		uint32_t pc = batch->pcs[i];
		size_t first_way = (size_t)(pc & low_mask(set_bits)) * WAYS;
		uint16_t tag = (uint16_t)(VALID | (pc >> set_bits & low_mask(TAG_BITS)));
		bool taken = batch->outcomes[i] & OUTCOME_TAKEN;
		set_tags held;

		memcpy(&held, loops->tags + first_way, sizeof(held));
		uint64_t found = le64toh((uint64_t)(held == tag));

		if (found)
			step(loops, first_way + __builtin_ctzll(found) / 16, &batch->guesses[i],
			     taken);
		else if ((batch->guesses[i] & GUESS_TAKEN) != taken)
			allocate(loops, first_way, tag, taken);
	}
}
