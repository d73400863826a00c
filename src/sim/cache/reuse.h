/*
 * Reuse distances: how many other lines were used between two uses of a line. A fully associative
 * LRU cache of N lines hits exactly where that is below N, so they give the misses of every size.
 *
 * The lines of a process that has ended are never used again. They still lie between the uses of
 * others, but for that their number is enough, so memory follows only the processes that live.
 */
#ifndef SIM_CACHE_REUSE_H
#define SIM_CACHE_REUSE_H

#include "base/map.h"

/* Distances count in bands that begin at 1, 2, 3, 4, 6, 8, 12 and so on. */
#define REUSE_BANDS 128

/* A zeroed one is empty. */
struct reuse {
	struct map last_uses; /* by line: struct last_use */
	uint64_t *latest; /* a bit for each time: whether that use is still its line's latest */
	uint32_t *sums; /* a Fenwick tree of the bits set in each full word of those */
	size_t word_count;
	uint64_t now;
	uint64_t *dropped_after; /* by time: the lines used later that have left last_uses */
	size_t dropped_times; /* after any later time there are none */
	bool *ended; /* by process */
	size_t ended_capacity;
	uint64_t uses_in[REUSE_BANDS];
	uint64_t uses;
	uint64_t footprint; /* the lines that were ever used */
};

static inline unsigned reuse_band(uint64_t distance)
{
	if (distance < 2)
		return (unsigned)distance;
	unsigned top = 63 - (unsigned)__builtin_clzll(distance);

	return 2 * top + (distance >> (top - 1) & 1);
}

static inline uint64_t reuse_band_start(unsigned band)
{
	return band < 2 ? band : (UINT64_C(2) + band % 2) << (band / 2 - 1);
}

/* The builtin is a call on a plain x86-64. Compilers know this for what it is. */
static inline uint32_t reuse_bit_count(uint64_t bits)
{
	bits -= bits >> 1 & 0x5555555555555555U;
	bits = (bits & 0x3333333333333333U) + (bits >> 2 & 0x3333333333333333U);
	return (uint32_t)(((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0fU) * 0x0101010101010101U >> 56);
}

/* These two are false if out of memory. A line belongs to the @process that used it last. */
bool reuse_touch(struct reuse *reuse, uint64_t line, uint32_t process);
bool reuse_end_process(struct reuse *reuse, uint32_t process);

/*
 * The last N touches were of N different lines. A call for each puts them in another order, in
 * which @line has @later of them after it.
 */
void reuse_reorder(struct reuse *reuse, uint64_t line, uint64_t later);

/* The misses of a cache of @lines lines, which is where a band begins. */
uint64_t reuse_misses(const struct reuse *reuse, uint64_t lines);

void reuse_free(struct reuse *reuse);

#endif
