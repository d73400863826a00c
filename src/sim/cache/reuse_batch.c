/*
 * A use's gap is how many places back its line was last used. Its distance is the number of uses in
 * between, less those whose own gap lies wholly within that: those are nested.
 */
#include "sim/cache/reuse_batch.h"

#include <string.h>

#include "sim/vectors.h"

#define LANES 16
#define WORDS (REUSE_BATCH / 64)
/* Uses with no greater gap are near. A host with vectors measures many of those at once. */
#define NEAR_GAP 48
#define NO_GAP INT16_MAX

_Static_assert(WORDS <= LANES * LANES, "two levels of counts cover the words");
_Static_assert(REUSE_BATCH < NO_GAP && NEAR_GAP < INT8_MAX, "gaps fit");

typedef uint16_t lanes __attribute__((vector_size(LANES * sizeof(uint16_t))));

struct batch {
	const uint64_t *lines;
	size_t count, word_count;
	size_t near_count, first_count;
	uint16_t gaps[REUSE_BATCH];
	uint16_t firsts[REUSE_BATCH]; /* the places of the uses with no gap */
	/* A bit for each place: whether it is near, and whether its line's next use is measured. */
	uint64_t near[WORDS], outdated[WORDS];
};

static inline uint16_t home_of(uint64_t line, unsigned bits)
{
	return (uint16_t)((uint32_t)(line ^ line >> 29) * 0x9e3779b1U >> (32 - bits));
}

/* For each line, the slot where its search begins, of 2^@bits. Whole words become vectors. */
static inline __attribute__((always_inline)) void
find_homes(const uint64_t *restrict lines, size_t count, unsigned bits, uint16_t *restrict homes)
{
	size_t whole = count & -(size_t)64;

	for (size_t place = 0; place < whole; place++)
		homes[place] = home_of(lines[place], bits);
	for (size_t place = whole; place < count; place++)
		homes[place] = home_of(lines[place], bits);
}

/* The slot from @slot on that has @line, or is empty. */
static size_t probe(const uint16_t *slots, size_t mask, const uint64_t *lines, size_t slot,
		    uint64_t line)
{
	while (slots[slot] && lines[slots[slot]] != line)
		slot = (slot + 1) & mask;
	return slot;
}

/* A slot has the last place of a line. An empty one has 0, which is just as right for that line. */
static inline __attribute__((always_inline)) void find_gaps(struct batch *batch)
{
	uint16_t slots[2 * REUSE_BATCH], *gaps = batch->gaps;
	const uint64_t *lines = batch->lines;
	const size_t count = batch->count, padded = batch->word_count * 64;
	const unsigned bits = 65 - (unsigned)__builtin_clzll(padded - 1);

	memset(slots, 0, sizeof(*slots) << bits);
	find_homes(lines, count, bits, gaps);
	gaps[0] = NO_GAP;
	for (size_t place = count; place < padded; place++)
		gaps[place] = NO_GAP;
	for (size_t place = 1; place < count; place++) {
		uint64_t line = lines[place];
		size_t slot = gaps[place], last = slots[slot];

		if (__builtin_expect(lines[last] != line, 0)) {
			slot = probe(slots, ((size_t)1 << bits) - 1, lines, slot, line);
			last = lines[slots[slot]] == line ? slots[slot] : place - NO_GAP;
		}
		slots[slot] = (uint16_t)place;
		gaps[place] = (uint16_t)(place - last);
	}
}

/* How many places are outdated: in the later words of each word's group, and in the later groups.
 */
struct outdated_counts {
	lanes in_later_words[LANES], in_later_groups;
};

static inline __attribute__((always_inline)) void count_outdated(const struct batch *batch,
								 struct outdated_counts *counts)
{
	unsigned in_groups = 0, in_words = 0;

	memset(counts, 0, sizeof(*counts));
	for (size_t word = batch->word_count; word--;) {
		counts->in_later_words[word / LANES][word % LANES] = (uint16_t)in_words;
		in_words += reuse_bit_count(batch->outdated[word]);
		if (word % LANES)
			continue;
		counts->in_later_groups[word / LANES] = (uint16_t)in_groups;
		in_groups += in_words;
		in_words = 0;
	}
}

/* Add 1 to each lane below @lane. */
static inline void add_below(lanes *counts, size_t lane)
{
	static const uint16_t edge[2 * LANES] = { 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1 };
	lanes ones;

	memcpy(&ones, edge + LANES - lane, sizeof(ones));
	*counts += ones;
}

/* Make @place outdated, and return how many later ones are. */
static inline size_t outdate(struct batch *batch, struct outdated_counts *counts, size_t place)
{
	size_t word = place / 64, group = word / LANES;
	size_t later = (size_t)reuse_bit_count(batch->outdated[word] >> place % 64) +
		       counts->in_later_words[group][word % LANES] + counts->in_later_groups[group];

	batch->outdated[word] |= UINT64_C(1) << place % 64;
	add_below(&counts->in_later_words[group], word % LANES);
	add_below(&counts->in_later_groups, group);
	return later;
}

/*
 * All near uses are measured already. Those that are yet to come have outdated a place after the
 * last use of any far one, but are not nested in it.
 */
static inline __attribute__((always_inline)) void measure_far(struct reuse *reuse,
							      struct batch *batch)
{
	struct outdated_counts counts;
	size_t seen = 0, firsts = 0;
	const size_t count = batch->count, near_count = batch->near_count;

	count_outdated(batch, &counts);
	for (size_t first = 0; first < count; first += 64) {
		uint64_t bits = ~batch->near[first / 64];

		if (count - first < 64)
			bits &= (UINT64_C(1) << (count - first)) - 1;
		for (; bits; bits &= bits - 1, seen++) {
			size_t place = first + (size_t)__builtin_ctzll(bits),
			       gap = batch->gaps[place];

			if (gap == NO_GAP) {
				batch->firsts[firsts++] = (uint16_t)place;
				continue;
			}
			size_t near_to_come = near_count - (place - seen);
			size_t nested = outdate(batch, &counts, place - gap) - near_to_come;

			reuse->uses_in[reuse_band(gap - 1 - nested)]++;
		}
	}
	batch->first_count = firsts;
}

static void measure_each(struct reuse *reuse, struct batch *batch)
{
	find_gaps(batch);
	memset(batch->near, 0, sizeof(batch->near));
	memset(batch->outdated, 0, sizeof(batch->outdated));
	batch->near_count = 0;
	measure_far(reuse, batch);
}

#ifdef __x86_64__
typedef int8_t bytes __attribute__((vector_size(32)));

/* 32 gaps, of which none is then above INT8_MAX. */
HOST_VECTORS static inline bytes narrow(const uint16_t *gaps)
{
	return (bytes)_mm256_permute4x64_epi64(
		_mm256_packs_epi16(vector_load(gaps), vector_load(gaps + 16)), 0xd8);
}

HOST_VECTORS static inline uint64_t bits_of(bytes flags)
{
	return (uint32_t)_mm256_movemask_epi8((__m256i)flags);
}

/* For each of 64 @numbers, whether it is below @limit. */
HOST_VECTORS static inline uint64_t bits_below(const int8_t *numbers, int8_t limit)
{
	return bits_of((bytes)vector_load(numbers) < limit) |
	       bits_of((bytes)vector_load(numbers + 32) < limit) << 32;
}

/*
 * Of the 32 uses from @gaps on: their distances, with INT8_MAX for those that are not near; and in
 * *@outdated, whether a near use follows.
 */
HOST_VECTORS static inline bytes near_distances(const int8_t *gaps, uint32_t *outdated)
{
	const bytes own = (bytes)vector_load(gaps);
	bytes distances = own - 1, room = distances, ahead = (bytes){ 0 } + 1, followed = { 0 };

#pragma GCC unroll 8
	for (size_t places = 1; places <= NEAR_GAP; places++, room -= 1, ahead += 1) {
		distances += room > (bytes)vector_load(gaps - places);
		followed |= ahead == (bytes)vector_load(gaps + places);
	}
	*outdated = (uint32_t)bits_of(followed);
	return distances | ((own > NEAR_GAP) & INT8_MAX);
}

HOST_VECTORS static void measure_near(struct reuse *reuse, struct batch *batch)
{
	int8_t all_gaps[NEAR_GAP + REUSE_BATCH + NEAR_GAP], *gaps = all_gaps + NEAR_GAP;
	int8_t distances[REUSE_BATCH];
	const size_t padded = batch->word_count * 64;
	size_t below = 0;

	memset(all_gaps, INT8_MAX, NEAR_GAP);
	memset(gaps + padded, INT8_MAX, NEAR_GAP);
	for (size_t place = 0; place < padded; place += 32)
		vector_store(gaps + place, (__m256i)narrow(batch->gaps + place));
	for (size_t place = 0; place < padded; place += 64) {
		uint32_t low, high;

		vector_store(distances + place, (__m256i)near_distances(gaps + place, &low));
		vector_store(distances + place + 32,
			     (__m256i)near_distances(gaps + place + 32, &high));
		batch->outdated[place / 64] = low | (uint64_t)high << 32;
		batch->near[place / 64] = bits_below(gaps + place, NEAR_GAP + 1);
	}
	for (unsigned band = 0; band <= reuse_band(NEAR_GAP - 1); band++) {
		const int8_t next = (int8_t)reuse_band_start(band + 1);
		size_t count = 0;

		for (size_t place = 0; place < padded; place += 64)
			count += (size_t)__builtin_popcountll(bits_below(distances + place, next));
		reuse->uses_in[band] += count - below;
		below = count;
	}
	batch->near_count = below;
}

HOST_VECTORS static void measure_by_vectors(struct reuse *reuse, struct batch *batch)
{
	find_gaps(batch);
	measure_near(reuse, batch);
	measure_far(reuse, batch);
}
#else
#define measure_by_vectors measure_each
#endif

static void order_by_last_use(struct reuse *reuse, const struct batch *batch)
{
	size_t later = batch->first_count;

	for (size_t word = 0; later; word++) {
		for (uint64_t bits = ~batch->outdated[word]; bits && later; bits &= bits - 1)
			reuse_reorder(reuse, batch->lines[word * 64 + __builtin_ctzll(bits)],
				      --later);
	}
}

/* Repeats change nothing for a first use: the same lines lie between it and its last. */
bool reuse_touch_batch(struct reuse *reuse, const uint64_t *lines, size_t count, uint32_t process,
		       bool vectors)
{
	struct batch batch;

	if (!count)
		return true;
	batch.lines = lines;
	batch.count = count;
	batch.word_count = (count + 63) / 64;
	if (vectors)
		measure_by_vectors(reuse, &batch);
	else
		measure_each(reuse, &batch);
	reuse->uses += count - batch.first_count;
	for (size_t i = 0; i < batch.first_count; i++)
		map_prefetch(&reuse->last_uses, lines[batch.firsts[i]]);
	for (size_t i = 0; i < batch.first_count; i++) {
		if (!reuse_touch(reuse, lines[batch.firsts[i]], process))
			return false;
	}
	order_by_last_use(reuse, &batch);
	return true;
}
