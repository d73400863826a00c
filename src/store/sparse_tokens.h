/* What the writers and the reader of sparse columns share: the form of a token. */
#ifndef STORE_SPARSE_TOKENS_H
#define STORE_SPARSE_TOKENS_H

#include "store/sparse.h"

#define CODE_BITS 3
#define CODE_MASK 7
#define LONG_RUN 31 /* this many zeros, and as many more as the next number says */
#define SMALL_RANKS 6 /* these are in the token itself */

/* The most bytes that the tokens of @count numbers of a batch take. */
static inline size_t tokens_bound(size_t count)
{
	return count * 3 + NUMBER_MAX_SIZE;
}

/* Returns where it ends. */
static inline uint8_t *store_token(uint8_t *at, uint64_t zeros, unsigned code)
{
	if (__builtin_expect(zeros < LONG_RUN, 1)) {
		*at = (uint8_t)(zeros << CODE_BITS | code);
		return at + 1;
	}
	*at = (uint8_t)(LONG_RUN << CODE_BITS | code);
	return store_number(at + 1, zeros - LONG_RUN);
}

/*
 * Store of each of eight @values as many bytes as its byte of @sizes says, and return where they
 * end. All their places are worked out before any store: see docs/performance.md.
 */
static inline uint8_t *store_eight(uint8_t *at, const uint64_t values[8], uint64_t sizes)
{
	uint64_t ends = sizes * UINT64_C(0x0101010101010101);

#pragma GCC unroll 8
	for (size_t i = 0; i < 8; i++)
		store_u64(at + (uint8_t)(ends << 8 >> 8 * i), values[i]);
	return at + (ends >> 56);
}

#endif
