/* What the simulators' HOST_VECTORS functions share. */
#ifndef SIM_VECTORS_H
#define SIM_VECTORS_H

#include <stdint.h>

#include "base/host.h"

#ifdef __x86_64__
#include <immintrin.h>

typedef uint32_t words __attribute__((vector_size(32)));
typedef uint64_t longs __attribute__((vector_size(32)));

HOST_VECTORS static inline __m256i vector_load(const void *from)
{
	return _mm256_loadu_si256(from);
}

HOST_VECTORS static inline void vector_store(void *to, __m256i vector)
{
	_mm256_storeu_si256(to, vector);
}

/* The whole products of the low halves. */
HOST_VECTORS static inline longs multiply_halves(longs a, longs b)
{
	return (longs)_mm256_mul_epu32((__m256i)a, (__m256i)b);
}

/* Of two vectors of longs, a half of each long, in the order 0, 1, 4, 5, 2, 3, 6, 7. */
HOST_VECTORS static inline words low_halves(longs first, longs second)
{
	return (words)_mm256_shuffle_ps((__m256)first, (__m256)second, 0x88);
}

HOST_VECTORS static inline words high_halves(longs first, longs second)
{
	return (words)_mm256_shuffle_ps((__m256)first, (__m256)second, 0xdd);
}

/* The words of @vector that @order names. */
HOST_VECTORS static inline __m256i pick_words(words vector, words order)
{
	return _mm256_permutevar8x32_epi32((__m256i)vector, (__m256i)order);
}

/* The numbers of the bits that are set in @mask, which has eight; then any below 8. */
HOST_VECTORS static inline words list_bits(unsigned mask)
{
	/* A byte for each number. Some hosts take hundreds of cycles for PEXT. */
	static const uint32_t of_four[16] = {
		0, 0,	  1,	 0x100,	  2,	 0x200,	  0x201,   0x20100,
		3, 0x300, 0x301, 0x30100, 0x302, 0x30200, 0x30201, 0x3020100,
	};
	uint64_t later = of_four[mask / 16] + UINT64_C(0x04040404);
	uint64_t all = of_four[mask % 16] | later << 8 * __builtin_popcount(mask % 16);

	return (words)_mm256_cvtepu8_epi32(_mm_cvtsi64_si128((int64_t)all));
}
#endif

#endif
