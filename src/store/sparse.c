#include "store/sparse.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "base/array.h"

#define CODE_BITS 3
#define CODE_MASK 7
#define LONG_RUN 31 /* this many zeros, and as many more as the next number says */
#define SMALL_RANKS 6 /* these are in the token itself */
#define ENDLESS (UINT64_C(1) << 62)

/* What each code of a token means. */
static const struct code {
	uint64_t mask;
	uint32_t size, base;
} codes[2][CODE_MASK + 1] = {
	[SPARSE_RANKS] = { { 0, 0, 1 },
			   { 0, 0, 2 },
			   { 0, 0, 3 },
			   { 0, 0, 4 },
			   { 0, 0, 5 },
			   { 0, 0, 6 },
			   { 0xff, 1, 0 },
			   { 0xffffff, 3, 0 } },
	[SPARSE_DIFFERENCES] = { { 0xff, 1 },
				 { 0xffff, 2 },
				 { 0xffffff, 3 },
				 { 0xffffffff, 4 },
				 { 0xffffffffff, 5 },
				 { 0xffffffffffff, 6 },
				 { 0xffffffffffffff, 7 },
				 { UINT64_MAX, 8 } },
};

struct sparse_writer sparse_writer(struct sink sections[2], enum sparse_kind kind)
{
	return (struct sparse_writer){ &sections[0], &sections[1], kind, 0 };
}

/* A bit for each of @count numbers, at most 64, that is not 0. */
static inline uint64_t nonzero_mask(const uint64_t *numbers, size_t count)
{
	uint64_t mask = 0;

#ifdef __SSE2__
	if (count == 64) {
#pragma GCC unroll 4
		for (size_t i = 0; i < 64; i += 16) {
			const __m128i *at = (const __m128i *)(numbers + i);
			__m128i words[4];

			/* Narrowing saturates, so whatever is not 0 stays so. */
#pragma GCC unroll 4
			for (size_t k = 0; k < 4; k++)
				words[k] = _mm_packs_epi32(_mm_loadu_si128(at + 2 * k),
							   _mm_loadu_si128(at + 2 * k + 1));
			__m128i bytes = _mm_packs_epi16(_mm_packs_epi32(words[0], words[1]),
							_mm_packs_epi32(words[2], words[3]));

			mask |= (uint64_t)_mm_movemask_epi8(
					_mm_cmpeq_epi8(bytes, _mm_setzero_si128()))
				<< i;
		}
		return ~mask;
	}
#endif
	while (count--)
		mask = mask * 2 + (numbers[count] != 0);
	return mask;
}

static inline __attribute__((always_inline)) void
put(struct sparse_writer *writer, const uint64_t *numbers, uint32_t count, enum sparse_kind kind)
{
	uint8_t *token = sink_room(writer->tokens, (size_t)count * 3 + NUMBER_MAX_SIZE);
	uint8_t *byte = sink_room(writer->bytes, (size_t)count * 8);
	uint64_t next = 0 - writer->zeros; /* the place after the last token's */

	if (!token || !byte)
		return;
	for (size_t first = 0; first < count; first += 64) {
		for (uint64_t mask = nonzero_mask(numbers + first, MIN_OF(count - first, 64)); mask;
		     mask &= mask - 1) {
			uint64_t place = first + (unsigned)__builtin_ctzll(mask);
			uint64_t zeros = place - next, value = numbers[place];
			unsigned code;

			if (kind == SPARSE_RANKS) {
				code = (value > SMALL_RANKS ? SMALL_RANKS : (unsigned)value - 1) +
				       (value > 0xff);
				store_u64(byte, value);
				byte += codes[kind][code].size;
			} else {
				value = zigzag(value);
				code = (63 ^ (unsigned)__builtin_clzll(value)) / 8;
				store_u64(byte, value);
				byte += code + 1;
			}
			if (__builtin_expect(zeros < LONG_RUN, 1)) {
				*token++ = (uint8_t)(zeros << CODE_BITS | code);
			} else {
				*token++ = (uint8_t)(LONG_RUN << CODE_BITS | code);
				token = store_number(token, zeros - LONG_RUN);
			}
			next = place + 1;
		}
	}
	writer->zeros = count - next;
	writer->tokens->size = (size_t)(token - writer->tokens->data);
	writer->bytes->size = (size_t)(byte - writer->bytes->data);
}

void sparse_put(struct sparse_writer *writer, const uint64_t *numbers, uint32_t count)
{
	if (writer->kind == SPARSE_RANKS)
		put(writer, numbers, count, SPARSE_RANKS);
	else
		put(writer, numbers, count, SPARSE_DIFFERENCES);
}

struct sparse_reader sparse_reader(const struct scan sections[2], enum sparse_kind kind)
{
	/* The first sparse_get() begins by reading a token, as if a value had just been given. */
	return (struct sparse_reader){ sections[0], sections[1], kind, UINT64_MAX, 0 };
}

static inline __attribute__((always_inline)) bool
get(struct sparse_reader *reader, uint64_t *numbers, uint32_t count, enum sparse_kind kind)
{
	const uint8_t *token = reader->tokens.at, *token_end = reader->tokens.end;
	const uint8_t *byte = reader->bytes.at, *byte_end = reader->bytes.end;
	uint64_t place = reader->zeros, value = reader->value;

	memset(numbers, 0, count * sizeof(*numbers));
	if (place < count)
		numbers[place] = value;
	else if (place != UINT64_MAX)
		token_end = NULL;
	while (token_end) {
		if (token == token_end) {
			place = ENDLESS;
			break;
		}
		const struct code *code = &codes[kind][*token & CODE_MASK];
		uint64_t zeros = *token++ >> CODE_BITS;

		if (__builtin_expect(zeros == LONG_RUN, 0)) {
			reader->tokens.at = token;
			zeros += scan_at_most(&reader->tokens, UINT32_MAX);
			token = reader->tokens.at;
		}
		value = load_u64(byte) & code->mask;
		value = kind == SPARSE_RANKS ? value + code->base : unzigzag(value);
		byte += code->size;
		if (byte > byte_end)
			return false;
		place += zeros + 1;
		if (place >= count)
			break;
		numbers[place] = value;
	}
	reader->tokens.at = token;
	reader->bytes.at = byte;
	reader->zeros = place - count;
	reader->value = value;
	return !reader->tokens.bad;
}

bool sparse_get(struct sparse_reader *reader, uint64_t *numbers, uint32_t count)
{
	if (reader->kind == SPARSE_RANKS)
		return get(reader, numbers, count, SPARSE_RANKS);
	return get(reader, numbers, count, SPARSE_DIFFERENCES);
}
