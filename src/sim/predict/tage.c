/*
 * TAGE: of several tagged tables, the one with the longest matching history predicts (Seznec and
 * Michaud, JILP 2006). Allocation and ageing are as in Seznec, MICRO 2011. As in his paper for CBP
 * 2016, the tables have two ways and share their storage: one pool has short tags, and the other
 * has long tags for the long histories.
 */
#include "sim/predict/tage.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "sim/vectors.h"

enum {
	COUNTER_BITS = 3,
	BASE_COUNTER_BITS = 2,
	STRONGEST = 7,
	PROTECTED_STRENGTH = 5,
	SHORT_TAG_BITS = 9,
	LONG_TAG_BITS = 12,
	BITS_PER_BRANCH = 2,
	BASE_GROUP = 4, /* predictions of the base table that share a bit of hysteresis */
	TRUST_BITS = 5,
	PRESSURE_BITS = 10,
	NEW_ENTRIES = 2, /* at most, for one misprediction */
	/* A match is an entry's index, and below that its table, as in a guess. */
	MATCH_SHIFT = 10,
	MATCH_TABLE = (1 << MATCH_SHIFT) - 1,
	TAG_SLACK = 16, /* bytes that a search may read on either side of the tags */
};

/* Its tag is kept apart, since each guess reads many tags and few entries. */
union entry {
	struct __attribute__((packed)) {
		signed counter : COUNTER_BITS;
		unsigned useful : 2;
		unsigned is_base : 1;
	};
	uint8_t byte;
};

/* What comes of a branch that changes nothing but the entry which predicted it. */
struct shortcut {
	union entry after;
	uint8_t guess; /* with no table; 0 if there is no such shortcut */
};

/* The entries of the longest table that has the branch, and of the next. */
struct matches {
	uint32_t providers[TAGE_LANES], alternates[TAGE_LANES];
};

struct tage {
	struct tage_history history;
	uint32_t table_count, entry_count, base_mask;
	uint8_t most_useful;
	uint32_t random;
	uint16_t *tags; /* by entry */
	/* From 0 up, the alternate beats a weak entry. By pair of tables, and by its own strength.
	 */
	int8_t distrust_new[TAGE_MAX_TABLES / 2][2];
	int pressure; /* failed allocations, less successful ones */
	/* By the provider, the alternate's counter and the outcome. */
	struct shortcut shortcuts[UINT8_MAX + 1][1 << COUNTER_BITS][2];
	/* The base table follows the others. Each of a group has a copy of its hysteresis. */
	_Alignas(uint32_t) union entry entries[];
};

/* 1, 3, 5 or STRONGEST. */
static int strength_of(union entry entry)
{
	return abs(2 * entry.counter + 1);
}

static bool says_taken(union entry entry)
{
	return entry.counter >= 0;
}

static void train_counter(union entry *entry, bool taken)
{
	int8_t counter = (int8_t)entry->counter;

	train(&counter, taken, entry->is_base ? BASE_COUNTER_BITS : COUNTER_BITS);
	entry->counter = (int)counter;
}

/* @alternate may be the same entry. */
static void train_provider(const struct tage *tage, union entry *entry,
			   const union entry *alternate, bool taken, bool right,
			   bool alternate_right)
{
	train_counter(entry, taken);
	if (entry->is_base || strength_of(*entry) == 1)
		entry->useful = 0;
	if (right && !alternate_right)
		entry->useful += entry->useful < tage->most_useful;
	else if (right && strength_of(*alternate) == STRONGEST)
		entry->useful -= entry->useful > 0;
}

static uint32_t describe_guess(union entry provider, union entry alternate, bool taken)
{
	int strength = strength_of(provider);

	return taken | (says_taken(provider) != says_taken(alternate)) * GUESS_DISPUTED |
	       (provider.is_base && strength > 1 ? CONFIDENCE_HIGH
						 : strength / 2 * CONFIDENCE_FAIR);
}

static void add_shortcut(struct tage *tage, union entry provider, union entry alternate)
{
	bool taken = says_taken(provider);
	union entry after = provider;

	/* In the second case it matters whether the two are one entry. */
	if (strength_of(provider) == 1 ||
	    (strength_of(provider) == STRONGEST - 2 && provider.counter == alternate.counter))
		return;
	train_provider(tage, &after, &alternate, taken, true, says_taken(alternate) == taken);
	tage->shortcuts[provider.byte][alternate.counter & low_mask(COUNTER_BITS)][taken] =
		(struct shortcut){ after, (uint8_t)describe_guess(provider, alternate, taken) };
}

static void add_shortcuts(struct tage *tage)
{
	const int limit = 1 << (COUNTER_BITS - 1);
	union entry provider = { .byte = 0 }, alternate = provider;

	for (unsigned byte = 0; byte <= UINT8_MAX; byte++) {
		provider.byte = (uint8_t)byte;
		for (int counter = -limit; counter < limit; counter++) {
			alternate.counter = counter;
			add_shortcut(tage, provider, alternate);
		}
	}
}

/* The first third of the tables have the short tags, and 7 in 12 of the entries. */
static uint32_t short_pair_count(const struct tage *tage)
{
	return tage->entry_count / 2 * 7 / 12;
}

static void lay_out_table(struct tage *tage, uint32_t index)
{
	struct tage_table *table = &tage->history.tables[index];
	uint32_t short_pairs = short_pair_count(tage);
	bool is_short = 3 * index < tage->table_count;

	table->first_pair = is_short ? 0 : short_pairs;
	table->pair_count = is_short ? short_pairs : tage->entry_count / 2 - short_pairs;
	table->tag_mask = low_mask(is_short ? SHORT_TAG_BITS : LONG_TAG_BITS);
}

struct tage *tage_create(uint32_t tables, uint32_t entries, uint32_t history, uint64_t *bits)
{
	uint32_t tagged = tables * entries;
	uint32_t base = MAX_OF(8 * entries, MIN_OF(32 * entries, 8 * TAGE_LARGE));
	uint32_t useful_bits = entries < TAGE_LARGE ? 2 : 1;
	struct tage *tage = calloc(1, sizeof(*tage) + (tagged + base) * sizeof(union entry) +
					      tagged * sizeof(uint16_t) + TAG_SLACK);
	union entry untaken = { .byte = 0 };

	if (!tage)
		return NULL;
	tage->table_count = tables;
	tage->entry_count = tagged;
	tage->tags = (uint16_t *)&tage->entries[tagged + base];
	tage->base_mask = base - 1;
	tage->most_useful = (uint8_t)low_mask(useful_bits);
	untaken.counter = -2;
	untaken.is_base = true;
	memset(&tage->entries[tagged], untaken.byte, base);
	add_shortcuts(tage);
	tage_history_init(&tage->history, tables, history);
	for (uint32_t i = 0; i < tables; i++)
		lay_out_table(tage, i);
	*bits += tagged * (COUNTER_BITS + useful_bits + LONG_TAG_BITS) -
		 2 * short_pair_count(tage) * (LONG_TAG_BITS - SHORT_TAG_BITS) + base +
		 base / BASE_GROUP + BITS_PER_BRANCH * history + (tables + 1) / 2 * 2 * TRUST_BITS +
		 PRESSURE_BITS;
	return tage;
}

struct tage_history *tage_history(struct tage *tage)
{
	return &tage->history;
}

static uint32_t next_random(struct tage *tage)
{
	tage->random = tage->random * 1664525U + 1013904223U;
	return tage->random >> 16;
}

static void age(struct tage *tage)
{
	for (size_t i = 0, count = tage->entry_count; i < count; i++)
		tage->entries[i].useful >>= 1;
	tage->pressure = 0;
}

/* An entry that is not useful may go, unless it is sure of itself. It then only gets less sure. */
static union entry *find_room(struct tage *tage, union entry *pair)
{
	for (uint32_t i = 0, first = next_random(tage) % 2; i < 2; i++) {
		union entry *entry = &pair[first ^ i];

		if (entry->useful) {
			tage->pressure++;
		} else if (strength_of(*entry) < PROTECTED_STRENGTH) {
			tage->pressure -= tage->pressure > 0;
			return entry;
		} else {
			train_counter(entry, !says_taken(*entry));
		}
	}
	return NULL;
}

/* For the branch @at, in tables from @table on. Returns whether a tag has changed. */
static bool allocate(struct tage *tage, const struct tage_batch *batch, size_t at, uint32_t table)
{
	int left = NEW_ENTRIES;

	/* Starting late at times keeps two branches from taking one entry from each other. */
	for (table += next_random(tage) % 4 == 0; left && table < tage->table_count; table++) {
		union entry *entry =
			find_room(tage, &tage->entries[2 * (size_t)batch->keys[table].pairs[at]]);

		if (entry) {
			entry->counter = batch->outcomes[at] & OUTCOME_TAKEN ? 0 : -1;
			tage->tags[entry - tage->entries] = (uint16_t)batch->keys[table].tags[at];
			left--;
		}
	}
	if (tage->pressure >= 1 << PRESSURE_BITS)
		age(tage);
	return left < NEW_ENTRIES;
}

static void share_hysteresis(struct tage *tage, const union entry *trained)
{
	union entry *group = &tage->entries[(trained - tage->entries) / BASE_GROUP * BASE_GROUP];
	int hysteresis = trained->counter & 1;

	for (size_t i = 0; trained->is_base && i < BASE_GROUP; i++)
		group[i].counter = (group[i].counter & ~1) | hysteresis;
}

/* Guess the branch @at and learn it, whatever the entries. Returns whether a tag has changed. */
static __attribute__((noinline)) bool step(struct tage *tage, struct tage_batch *batch, size_t at,
					   uint32_t match, uint32_t next_match)
{
	union entry *entry = &tage->entries[match >> MATCH_SHIFT];
	union entry *alternate = &tage->entries[next_match >> MATCH_SHIFT];
	uint32_t table = (match & MATCH_TABLE) >> GUESS_TABLE_SHIFT;
	bool taken = batch->outcomes[at] & OUTCOME_TAKEN;
	bool right = says_taken(*entry) == taken, alternate_right = says_taken(*alternate) == taken;
	bool guess = says_taken(*entry);
	uint32_t described = describe_guess(*entry, *alternate, false);

	if (table && strength_of(*entry) == 1) {
		int8_t *distrust =
			&tage->distrust_new[(table - 1) / 2][strength_of(*alternate) > 1];

		guess = *distrust >= 0 ? says_taken(*alternate) : guess;
		if (right != alternate_right)
			train(distrust, alternate_right, TRUST_BITS);
		if (!right) {
			train_counter(alternate, taken);
			share_hysteresis(tage, alternate);
		}
	}
	batch->guesses[at] = described | guess | (match & MATCH_TABLE);
	train_provider(tage, entry, alternate, taken, right, alternate_right);
	share_hysteresis(tage, entry);
	return guess != taken && !right && allocate(tage, batch, at, table);
}

/* Find the matches of the branches from @at on, and return of how many. */
typedef size_t search_fn(const struct tage *tage, const struct tage_batch *batch, size_t at,
			 struct matches *out);

static inline size_t search_one(const struct tage *tage, const struct tage_batch *batch, size_t at,
				struct matches *out)
{
	uint32_t provider = (tage->entry_count + (batch->pcs[at] & tage->base_mask)) << MATCH_SHIFT;
	uint32_t alternate = provider;

	for (uint32_t table = 0; table < tage->table_count; table++) {
		uint32_t first = 2 * batch->keys[table].pairs[at];
		uint16_t tag = (uint16_t)batch->keys[table].tags[at];
		uint32_t index = first + (tage->tags[first] != tag);
		uint32_t hits = -(uint32_t)(tage->tags[index] == tag);
		uint32_t match = index << MATCH_SHIFT | (table + 1) << GUESS_TABLE_SHIFT;

		alternate ^= (alternate ^ provider) & hits;
		provider ^= (provider ^ match) & hits;
	}
	*out->providers = provider;
	*out->alternates = alternate;
	return 1;
}

/* A search holds until a tag changes. */
static inline __attribute__((always_inline)) void run(struct tage *tage, struct tage_batch *batch,
						      search_fn *search)
{
	for (size_t at = 0, count = batch->count; at < count;) {
		struct matches matches;
		size_t found = search(tage, batch, at, &matches), end = MIN_OF(at + found, count);

		for (size_t lane = 0; at < end; lane++, at++) {
			uint32_t match = matches.providers[lane];
			uint32_t next_match = matches.alternates[lane];
			union entry *entry = &tage->entries[match >> MATCH_SHIFT];
			union entry alternate = tage->entries[next_match >> MATCH_SHIFT];
			const struct shortcut *shortcut =
				&tage->shortcuts[entry->byte]
						[alternate.counter & low_mask(COUNTER_BITS)]
						[batch->outcomes[at] & OUTCOME_TAKEN];
			uint32_t guess = shortcut->guess;

			if (__builtin_expect(guess != 0, 1)) {
				*entry = shortcut->after;
				batch->guesses[at] = guess | (match & MATCH_TABLE);
			} else if (step(tage, batch, at, match, next_match)) {
				end = at;
			}
		}
	}
}

#ifdef __x86_64__
/* Both tags of four pairs. Blends from memory cost less than the host's own gather. */
HOST_VECTORS static inline __m128i gather_tags(const uint16_t *tags, const uint32_t *pairs)
{
	__m128i four = _mm_loadu_si128((const void *)(tags + 2 * (size_t)pairs[0]));

	four = _mm_blend_epi32(four,
			       _mm_loadu_si128((const void *)(tags + 2 * (size_t)pairs[1] - 2)), 2);
	four = _mm_blend_epi32(four,
			       _mm_loadu_si128((const void *)(tags + 2 * (size_t)pairs[2] - 4)), 4);
	return _mm_blend_epi32(four,
			       _mm_loadu_si128((const void *)(tags + 2 * (size_t)pairs[3] - 6)), 8);
}

HOST_VECTORS static inline size_t search_eight(const struct tage *tage,
					       const struct tage_batch *batch, size_t at,
					       struct matches *out)
{
	words bases = ((words)vector_load(batch->pcs + at) & tage->base_mask) + tage->entry_count;
	__m256 providers = (__m256)(bases << MATCH_SHIFT), alternates = providers;
	/* The second way of the first pair. */
	words origin = (words){ 0 } + (1 << MATCH_SHIFT);
	const uint16_t *tags = tage->tags;

	for (size_t table = 0, count = tage->table_count; table < count; table++) {
		const uint32_t *pairs = batch->keys[table].pairs + at;
		__m256i equal = _mm256_cmpeq_epi16(
			_mm256_set_m128i(gather_tags(tags, pairs + 4), gather_tags(tags, pairs)),
			vector_load(batch->keys[table].tags + at));
		__m256 misses = (__m256)((words)equal == 0);

		origin += 1 << GUESS_TABLE_SHIFT;
		words match = (((words)vector_load(pairs) << (MATCH_SHIFT + 1)) | origin) ^
			      ((words)equal & 1 << MATCH_SHIFT);

		alternates = _mm256_blendv_ps(providers, alternates, misses);
		providers = _mm256_blendv_ps((__m256)match, providers, misses);
	}
	vector_store(out->providers, (__m256i)providers);
	vector_store(out->alternates, (__m256i)alternates);
	return TAGE_LANES;
}
#else
#define search_eight search_one
#endif

HOST_VECTORS static void run_by_vectors(struct tage *tage, struct tage_batch *batch)
{
	run(tage, batch, search_eight);
}

void tage_run(struct tage *tage, struct tage_batch *batch)
{
	if (batch->vectors)
		run_by_vectors(tage, batch);
	else
		run(tage, batch, search_one);
}
