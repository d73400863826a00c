#include "store/sparse_vectors.h"

#ifdef __x86_64__
#include <immintrin.h>

#include "base/array.h"
#include "base/host.h"
#include "store/sparse_tokens.h"

#define INLINE HOST_VECTORS static inline __attribute__((always_inline))

#define MASK_BITS 32
#define TWO_BYTE_RUN (LONG_RUN + 0x7f) /* the longest whose token takes no more */

/* For each byte, the places of its set bits, in a byte each. */
#define PLACE(byte, bit) \
	((uint64_t)((byte) >> (bit)&1) * (bit) << 8 * __builtin_popcount((byte) % (1 << (bit))))
#define PLACES_1(b)                                                                          \
	(PLACE(b, 1) | PLACE(b, 2) | PLACE(b, 3) | PLACE(b, 4) | PLACE(b, 5) | PLACE(b, 6) | \
	 PLACE(b, 7))
#define PLACES_4(b) PLACES_1(b), PLACES_1((b) + 1), PLACES_1((b) + 2), PLACES_1((b) + 3)
#define PLACES_16(b) PLACES_4(b), PLACES_4((b) + 4), PLACES_4((b) + 8), PLACES_4((b) + 12)
#define PLACES_64(b) PLACES_16(b), PLACES_16((b) + 16), PLACES_16((b) + 32), PLACES_16((b) + 48)

static const uint64_t places_of_bits[256] = { PLACES_64(0), PLACES_64(64), PLACES_64(128),
					      PLACES_64(192) };

/* What eight numbers that are not 0 add to a column. */
struct octet {
	uint64_t values[8];
	uint16_t tokens[8]; /* each with a second byte, for a long run */
	uint64_t sizes; /* a byte for each value */
	uint32_t used; /* a bit for each byte of the tokens */
	uint32_t too_long; /* likewise, for those that need a third */
};

INLINE __m128i load_8(const void *from)
{
	return _mm_loadl_epi64(from);
}

INLINE __m256i load_32(const void *from)
{
	return _mm256_loadu_si256(from);
}

/* Append the places of the bits of @mask, from *@first on, and advance that. */
INLINE uint16_t *list_places(uint16_t *at, __m128i *first, uint32_t mask)
{
#pragma GCC unroll 4
	for (unsigned shift = 0; shift < MASK_BITS; shift += 8) {
		uint8_t bits = (uint8_t)(mask >> shift);
		__m128i places = _mm_cvtepu8_epi16(load_8(&places_of_bits[bits]));

		_mm_storeu_si128((__m128i *)at, _mm_add_epi16(places, *first));
		at += __builtin_popcountll(bits);
		*first = _mm_add_epi16(*first, _mm_set1_epi16(8));
	}
	return at;
}

INLINE void list_all_places(struct sparse_places *places, const uint32_t *masks, size_t count)
{
	__m128i first = _mm_setzero_si128();
	uint16_t *at = places->at;

	for (size_t i = 0; i * MASK_BITS < count; i += 2) {
		uint64_t both = load_u64((const uint8_t *)(masks + i));

		at = list_places(at, &first, (uint32_t)both);
		at = list_places(at, &first, (uint32_t)(both >> MASK_BITS));
	}
	places->count = (size_t)(at - places->at);
	_mm_storeu_si128((__m128i *)at, _mm_setzero_si128());
}

INLINE __m256i equal_of_8(const uint32_t *a, const uint32_t *b)
{
	return _mm256_cmpeq_epi32(load_32(a), load_32(b));
}

/* Narrowing interleaves the halves of its vectors, which is undone at the end. */
INLINE uint32_t unequal_of_32(const uint32_t *a, const uint32_t *b)
{
	__m256i bytes = _mm256_packs_epi16(
		_mm256_packs_epi32(equal_of_8(a, b), equal_of_8(a + 8, b + 8)),
		_mm256_packs_epi32(equal_of_8(a + 16, b + 16), equal_of_8(a + 24, b + 24)));

	bytes = _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
	return ~(uint32_t)_mm256_movemask_epi8(bytes);
}

HOST_VECTORS void vectors_find_unequal(struct sparse_places *places, const uint32_t *a,
				       const uint32_t *b, size_t count)
{
	uint32_t masks[SPARSE_BATCH / MASK_BITS + 1] = { 0 };
	size_t i = 0;

	for (; i + MASK_BITS <= count; i += MASK_BITS)
		masks[i / MASK_BITS] = unequal_of_32(a + i, b + i);
	for (; i < count; i++)
		masks[i / MASK_BITS] |= (uint32_t)(a[i] != b[i]) << i % MASK_BITS;
	list_all_places(places, masks, count);
}

/* Narrowing saturates, so whatever is not 0 stays so. */
INLINE __m256i narrow_16(const uint64_t *numbers)
{
	return _mm256_packs_epi32(_mm256_packs_epi32(load_32(numbers), load_32(numbers + 4)),
				  _mm256_packs_epi32(load_32(numbers + 8), load_32(numbers + 12)));
}

INLINE uint32_t nonzero_of_32(const uint64_t *numbers)
{
	const __m128i in_order =
		_mm_setr_epi8(0, 1, 8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15);
	__m256i bytes = _mm256_packs_epi16(narrow_16(numbers), narrow_16(numbers + 16));

	bytes = _mm256_shuffle_epi8(_mm256_permute4x64_epi64(bytes, 0xd8),
				    _mm256_broadcastsi128_si256(in_order));
	return ~(uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(bytes, _mm256_setzero_si256()));
}

INLINE __m256i zigzag_4(const uint64_t *numbers, const uint16_t *at)
{
	__m256i four = _mm256_setr_epi64x((int64_t)numbers[at[0]], (int64_t)numbers[at[1]],
					  (int64_t)numbers[at[2]], (int64_t)numbers[at[3]]);

	return _mm256_xor_si256(_mm256_add_epi64(four, four),
				_mm256_cmpgt_epi64(_mm256_setzero_si256(), four));
}

INLINE uint64_t zero_bytes(__m256i values)
{
	return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(values, _mm256_setzero_si256()));
}

/* How many bits each byte of @bytes has, up to its highest one. */
INLINE __m128i bit_lengths(uint64_t bytes)
{
	const __m128i of_low = _mm_setr_epi8(0, 1, 2, 2, 3, 3, 3, 3, 4, 4, 4, 4, 4, 4, 4, 4);
	const __m128i of_high = _mm_setr_epi8(0, 5, 6, 6, 7, 7, 7, 7, 8, 8, 8, 8, 8, 8, 8, 8);
	const __m128i nibble = _mm_set1_epi8(0xf);
	__m128i low = _mm_cvtsi64_si128((int64_t)bytes), high = _mm_srli_epi16(low, 4);

	return _mm_max_epu8(_mm_shuffle_epi8(of_low, _mm_and_si128(low, nibble)),
			    _mm_shuffle_epi8(of_high, _mm_and_si128(high, nibble)));
}

/* Each of these two sets the values and sizes of @octet, and returns its codes in 16 bits each. */
INLINE __m128i take_differences(struct octet *octet, const uint64_t *numbers, const uint16_t *at)
{
	__m256i low = zigzag_4(numbers, at), high = zigzag_4(numbers, at + 4);
	__m128i sizes = bit_lengths(~(zero_bytes(low) | zero_bytes(high) << 32));

	_mm256_storeu_si256((__m256i *)octet->values, low);
	_mm256_storeu_si256((__m256i *)(octet->values + 4), high);
	_mm_storel_epi64((__m128i *)&octet->sizes, sizes);
	return _mm_sub_epi16(_mm_cvtepu8_epi16(sizes), _mm_set1_epi16(1));
}

INLINE __m128i take_ranks(struct octet *octet, const uint32_t *ranks)
{
	const __m128i size_of_code = _mm_setr_epi8(0, 0, 0, 0, 0, 0, 1, 3, 0, 0, 0, 0, 0, 0, 0, 0);
	__m128i low = _mm_loadu_si128((const __m128i *)ranks);
	__m128i high = _mm_loadu_si128((const __m128i *)(ranks + 4));
	__m128i narrow = _mm_packs_epi32(low, high);
	__m128i codes = _mm_sub_epi16(_mm_min_epu16(_mm_sub_epi16(narrow, _mm_set1_epi16(1)),
						    _mm_set1_epi16(SMALL_RANKS)),
				      _mm_cmpgt_epi16(narrow, _mm_set1_epi16(UINT8_MAX)));

	_mm256_storeu_si256((__m256i *)octet->values, _mm256_cvtepu32_epi64(low));
	_mm256_storeu_si256((__m256i *)(octet->values + 4), _mm256_cvtepu32_epi64(high));
	_mm_storel_epi64((__m128i *)&octet->sizes,
			 _mm_shuffle_epi8(size_of_code, _mm_packus_epi16(codes, codes)));
	return codes;
}

/* The last of *@before is the place before @at's eight, which then replace it. */
INLINE void make_tokens(struct octet *octet, const uint16_t *at, __m128i *before, __m128i codes)
{
	const __m128i long_run = _mm_set1_epi16(LONG_RUN);
	__m128i places = _mm_loadu_si128((const __m128i *)at);
	__m128i zeros = _mm_sub_epi16(_mm_sub_epi16(places, _mm_alignr_epi8(places, *before, 14)),
				      _mm_set1_epi16(1));
	__m128i counted = _mm_min_epu16(zeros, long_run);
	__m128i tokens = _mm_or_si128(_mm_or_si128(_mm_slli_epi16(counted, CODE_BITS), codes),
				      _mm_slli_epi16(_mm_sub_epi16(zeros, counted), 8));

	_mm_storeu_si128((__m128i *)octet->tokens, tokens);
	octet->used = (uint32_t)_mm_movemask_epi8(_mm_cmpeq_epi16(counted, long_run)) | 0x5555;
	octet->too_long =
		(uint32_t)_mm_movemask_epi8(_mm_cmpgt_epi16(zeros, _mm_set1_epi16(TWO_BYTE_RUN)));
	*before = places;
}

/* Append those of the eight bytes at @from whose @bits are set. */
INLINE uint8_t *store_chosen(uint8_t *at, const void *from, uint8_t bits)
{
	_mm_storel_epi64((__m128i *)at,
			 _mm_shuffle_epi8(load_8(from), load_8(&places_of_bits[bits])));
	return at + __builtin_popcountll(bits);
}

/* The tokens of @octet, which begins at the place with index @first, one by one. */
static uint8_t *store_long_tokens(uint8_t *token, const struct octet *octet,
				  const struct sparse_places *places, size_t first, uint64_t zeros)
{
	uint64_t next = first ? places->at[first - 1] + UINT64_C(1) : 0 - zeros;

	for (size_t i = first; i < MIN_OF(first + 8, places->count); next = places->at[i++] + 1U)
		token = store_token(token, places->at[i] - next, octet->tokens[i % 8] & CODE_MASK);
	return token;
}

INLINE void store_octets(struct sparse_writer *writer, const struct sparse_places *places,
			 const struct octet *octets)
{
	const size_t found = places->count;
	uint8_t *token = sink_room(writer->tokens, tokens_bound(found));
	uint8_t *byte = sink_room(writer->bytes, (found + 1) * sizeof(uint64_t));

	if (!token || !byte)
		return;
	for (size_t i = 0; i < found; i += 8, octets++) {
		uint64_t sizes = octets->sizes;
		uint32_t used = octets->used;

		if (__builtin_expect(octets->too_long != 0, 0)) {
			token = store_long_tokens(token, octets, places, i, writer->zeros);
		} else {
			token = store_chosen(token, octets->tokens, (uint8_t)used);
			token = store_chosen(token, octets->tokens + 4, (uint8_t)(used >> 8));
		}
		byte = store_eight(byte, octets->values, sizes);
	}
	writer->tokens->size = (size_t)(token - writer->tokens->data);
	writer->bytes->size = (size_t)(byte - writer->bytes->data);
}

/* One of @differences and @ranks is NULL. All is worked out before anything is appended. */
INLINE void put(struct sparse_writer *writer, const struct sparse_places *places,
		const uint64_t *differences, const uint32_t *ranks, size_t count)
{
	const size_t found = places->count;
	struct octet octets[SPARSE_BATCH / 8];
	__m128i before =
		_mm_set1_epi16((int16_t)(-1 - (int)MIN_OF(writer->zeros, TWO_BYTE_RUN + 1)));

	if (!found) {
		writer->zeros += count;
		return;
	}
	for (size_t i = 0; i < found; i += 8) {
		struct octet *octet = &octets[i / 8];

		make_tokens(octet, places->at + i, &before,
			    ranks ? take_ranks(octet, ranks + i)
				  : take_differences(octet, differences, places->at + i));
	}
	struct octet *last = &octets[(found - 1) / 8];
	unsigned spare = (unsigned)(0 - found) % 8;

	last->sizes &= UINT64_MAX >> 8 * spare;
	last->used &= UINT16_MAX >> 2 * spare;
	last->too_long &= UINT16_MAX >> 2 * spare;
	store_octets(writer, places, octets);
	writer->zeros = count - 1 - places->at[found - 1];
}

HOST_VECTORS __attribute__((nonnull)) void vectors_put_ranks(struct sparse_writer *writer,
							     const struct sparse_places *places,
							     const uint32_t *ranks, size_t count)
{
	put(writer, places, NULL, ranks, count);
}

HOST_VECTORS void vectors_put(struct sparse_writer *writer, const uint64_t *differences,
			      size_t count)
{
	uint32_t masks[SPARSE_BATCH / MASK_BITS + 1] = { 0 };
	struct sparse_places places;
	size_t i = 0;

	for (; i + MASK_BITS <= count; i += MASK_BITS)
		masks[i / MASK_BITS] = nonzero_of_32(differences + i);
	for (; i < count; i++)
		masks[i / MASK_BITS] |= (uint32_t)(differences[i] != 0) << i % MASK_BITS;
	list_all_places(&places, masks, count);
	put(writer, &places, differences, NULL, count);
}
#endif
