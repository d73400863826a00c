/* The history of TAGE, and where it puts a branch in each table. */
#include <math.h>
#include <string.h>

#include "sim/predict/tage.h"
#include "sim/vectors.h"

#define HASH_FACTOR UINT64_C(0x9e3779b97f4a7c15)
#define FIRST_SCRAMBLER UINT64_C(0xff51afd7ed558ccd)
#define SECOND_SCRAMBLER UINT64_C(0xc4ceb9fe1a85ec53)
#define SHORTEST_HISTORY 3 /* in branches */
#define TAG_SHIFT 16 /* within a key */

static size_t longest_length(const struct tage_history *history)
{
	return history->tables[history->table_count - 1].length;
}

void tage_history_init(struct tage_history *history, uint32_t tables, uint32_t longest)
{
	history->table_count = tables;
	for (uint32_t i = 0; i < tables; i++) {
		struct tage_table *table = &history->tables[i];
		double ratio = pow((double)longest / SHORTEST_HISTORY, (double)i / (tables - 1));

		table->length = (size_t)lround(SHORTEST_HISTORY * ratio);
		table->factor = UINT64_MAX;
		for (size_t n = 0; n < table->length; n++)
			table->factor *= HASH_FACTOR;
	}
	history->now = longest_length(history);
}

static inline uint64_t scramble(uint64_t value)
{
	value *= FIRST_SCRAMBLER;
	return (value ^ value >> 32) * SECOND_SCRAMBLER;
}

/* A direct branch adds its outcome and a bit of its address, an indirect one two of its target. */
static inline uint64_t bits_of(const struct qt_branch *branch)
{
	bool indirect = has_indirect_target(branch);
	uint64_t top = scramble(indirect ? branch->target : branch->pc) >> 62;

	return indirect ? top : (top & 2) | was_taken(branch);
}

/* What those two @bits add to the hash. */
static inline uint64_t term_of(uint64_t bits)
{
	return scramble(bits + 2);
}

/* @now is the hash before @branch. */
static void add_to_batch(const struct tage_history *history, const uint64_t *now,
			 const struct qt_branch *branch, struct tage_batch *batch)
{
	size_t at = batch->count++;
	bool leads_back = !(branch->flags & QT_BRANCH_INDIRECT) && branch->target <= branch->pc;
	uint64_t all = *now + scramble(~(uint64_t)pc_bits(branch->pc));

	batch->pcs[at] = pc_bits(branch->pc);
	batch->outcomes[at] = was_taken(branch) | leads_back * OUTCOME_LEADS_BACK;
	for (uint32_t i = 0; i < history->table_count; i++) {
		const struct tage_table *table = &history->tables[i];
		uint64_t key = all + *(now - table->length) * table->factor;

		batch->keys[i].pairs[at] =
			table->first_pair + (uint32_t)((key >> 32) * table->pair_count >> 32);
		batch->keys[i].tags[at] = (uint32_t)(key >> TAG_SHIFT & table->tag_mask) * 0x10001;
	}
}

static void take_each(struct tage_history *history, const struct qt_branch *branches, size_t count,
		      struct tage_batch *batch)
{
	uint64_t *now = history->hashes + history->now;

	for (size_t i = 0; i < count; i++, now++) {
		if (has_direction(&branches[i])) {
			batch->places[batch->count] = (uint32_t)i;
			add_to_batch(history, now, &branches[i], batch);
		}
		now[1] = *now * HASH_FACTOR + term_of(bits_of(&branches[i]));
	}
}

#ifdef __x86_64__
/* TAGE_LANES branches, of which those with a direction go to the batch. */
struct group {
	longs terms[2];
	longs alls[2]; /* as in add_to_batch() */
	words order; /* picks those from what low_halves() gives */
	size_t at; /* in the batch */
};

struct four_branches {
	longs pcs, targets;
	longs kinds; /* each with the flags in its next byte */
};

_Static_assert(sizeof(struct qt_branch) == 32 && offsetof(struct qt_branch, target) == 8 &&
		       offsetof(struct qt_branch, kind) == 24 &&
		       offsetof(struct qt_branch, flags) == 25,
	       "read_four() knows where these are");

HOST_VECTORS static inline struct four_branches read_four(const struct qt_branch *four)
{
	__m256i even = _mm256_loadu2_m128i((const void *)&four[2], (const void *)&four[0]);
	__m256i odd = _mm256_loadu2_m128i((const void *)&four[3], (const void *)&four[1]);
	__m256i kinds = _mm256_unpackhi_epi64(
		_mm256_loadu2_m128i((const void *)&four[2].site, (const void *)&four[0].site),
		_mm256_loadu2_m128i((const void *)&four[3].site, (const void *)&four[1].site));

	return (struct four_branches){ (longs)_mm256_unpacklo_epi64(even, odd),
				       (longs)_mm256_unpackhi_epi64(even, odd), (longs)kinds };
}

HOST_VECTORS static inline longs scramble_four(longs values)
{
	values *= FIRST_SCRAMBLER;
	return (values ^ values >> 32) * SECOND_SCRAMBLER;
}

/* As term_of(bits_of()). */
HOST_VECTORS static inline longs terms_of_four(const struct four_branches *four)
{
	const longs terms = { term_of(0), term_of(1), term_of(2), term_of(3) };
	const uint64_t wanted = (QT_BRANCH_TAKEN | QT_BRANCH_INDIRECT) << 8;
	const uint64_t unwanted = QT_BRANCH_NO_TARGET << 8 | (UINT8_MAX - QT_BRANCH_CALL);
	longs indirect = (longs)((four->kinds & (wanted | unwanted)) == wanted);
	longs top = scramble_four((four->targets & indirect) | (four->pcs & ~indirect)) >> 62;
	longs bits = top ^ ((top ^ four->kinds >> 8) & ~indirect & QT_BRANCH_TAKEN);

	return (longs)pick_words((words)terms, (words)(2 * (bits | bits << 32) + (1ULL << 32)));
}

/* Fill all but the keys. The branches of @eight begin at @place; @group's alls lack the hash. */
HOST_VECTORS static inline size_t read_group(const struct qt_branch *eight, uint32_t place,
					     struct group *group, struct tage_batch *batch)
{
	const words halves_order = { 0, 1, 4, 5, 2, 3, 6, 7 };
	longs pcs[2], kinds[2], lead_on[2];

#pragma GCC unroll 2
	for (size_t half = 0; half < 2; half++) {
		struct four_branches four = read_four(eight + 4 * half);

		pcs[half] = (four.pcs ^ four.pcs >> 2) & UINT32_MAX;
		kinds[half] = four.kinds;
		lead_on[half] = (longs)(four.targets > four.pcs);
		group->terms[half] = terms_of_four(&four);
		group->alls[half] = scramble_four(~pcs[half]);
	}
	words flags = low_halves(kinds[0], kinds[1]) >> 8;
	words asked = (words)((flags & (QT_BRANCH_CONDITIONAL | QT_BRANCH_NO_OUTCOME)) ==
			      QT_BRANCH_CONDITIONAL);
	words lead_back =
		(words)((flags & QT_BRANCH_INDIRECT) == 0) & ~low_halves(lead_on[0], lead_on[1]);
	unsigned mask = (unsigned)_mm256_movemask_ps((__m256)pick_words(asked, halves_order));
	words places = list_bits(mask), order = (words)pick_words(halves_order, places);

	group->order = order;
	vector_store(batch->places + group->at, (__m256i)(places + place));
	vector_store(batch->pcs + group->at, pick_words(low_halves(pcs[0], pcs[1]), order));
	vector_store(
		batch->outcomes + group->at,
		pick_words((flags & QT_BRANCH_TAKEN) | (lead_back & OUTCOME_LEADS_BACK), order));
	return (size_t)__builtin_popcount(mask);
}

HOST_VECTORS static inline void hash_table(const struct tage_table *table, const uint64_t *now,
					   const struct group *groups, const struct group *end,
					   uint32_t *pairs, uint32_t *tags)
{
	const words high_twice = { 0x03020302, 0x07060706, 0x0b0a0b0a, 0x0f0e0f0e,
				   0x03020302, 0x07060706, 0x0b0a0b0a, 0x0f0e0f0e };
	const longs factor = (longs){ 0 } + table->factor,
		    pair_count = (longs){ 0 } + table->pair_count;
	const uint32_t first_pair = table->first_pair, tag_masks = table->tag_mask * 0x10001;
	const uint64_t *before = now - table->length;

	for (const struct group *group = groups; group < end; group++) {
		const words order = group->order;
		const size_t at = group->at;
		longs lows[2], scaled[2];

#pragma GCC unroll 2
		for (size_t half = 0; half < 2; half++, before += 4) {
			longs old = (longs)vector_load(before);
			longs old_highs = (longs)vector_load((const char *)before + 4);

			lows[half] = group->alls[half] + multiply_halves(old, factor);
			scaled[half] = multiply_halves((lows[half] >> 32) +
							       multiply_halves(old, factor >> 32) +
							       multiply_halves(old_highs, factor),
						       pair_count);
		}
		words both = (words)_mm256_shuffle_epi8((__m256i)low_halves(lows[0], lows[1]),
							(__m256i)high_twice);

		vector_store(pairs + at,
			     pick_words(high_halves(scaled[0], scaled[1]) + first_pair, order));
		vector_store(tags + at, pick_words(both & tag_masks, order));
	}
}

HOST_VECTORS static void take_by_vectors(struct tage_history *history,
					 const struct qt_branch *branches, size_t count,
					 struct tage_batch *batch)
{
	struct group groups[TAGE_BATCH / TAGE_LANES], *end = groups;
	uint64_t *now = history->hashes + history->now, latest = *now;
	struct qt_branch rest[TAGE_LANES];
	size_t at = 0;

	for (size_t first = 0; first < count; first += TAGE_LANES, end++) {
		const struct qt_branch *eight = branches + first;

		if (count - first < TAGE_LANES)
			eight = memcpy(memset(rest, 0, sizeof(rest)), eight,
				       (count - first) * sizeof(*eight));
		end->at = at;
		at += read_group(eight, (uint32_t)first, end, batch);
#pragma GCC unroll 8
		for (size_t i = 0; i < TAGE_LANES; i++) {
			uint64_t term;

			memcpy(&term, (const char *)end->terms + i * sizeof(term), sizeof(term));
			now[first + i + 1] = latest = latest * HASH_FACTOR + term;
		}
	}
	batch->count = at;
	for (size_t i = 0; groups + i < end; i++) {
		groups[i].alls[0] += (longs)vector_load(now + i * TAGE_LANES);
		groups[i].alls[1] += (longs)vector_load(now + i * TAGE_LANES + 4);
	}
	for (uint32_t i = 0; i < history->table_count; i++)
		hash_table(&history->tables[i], now, groups, end, batch->keys[i].pairs,
			   batch->keys[i].tags);
}
#else
#define take_by_vectors take_each
#endif

void tage_history_take(struct tage_history *history, const struct qt_branch *branches, size_t count,
		       struct tage_batch *batch)
{
	size_t longest = longest_length(history);

	if (history->now > 2 * longest) {
		memmove(history->hashes, history->hashes + history->now - longest,
			(longest + 1) * sizeof(*history->hashes));
		history->now = longest;
	}
	batch->count = 0;
	if (batch->vectors)
		take_by_vectors(history, branches, count, batch);
	else
		take_each(history, branches, count, batch);
	history->now += count;
}
