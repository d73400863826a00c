#include "store/sparse.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "base/array.h"

#define CODE_BITS 3
#define CODE_MASK 7
#define LONG_RUN 31 /* this many zeros, and as many more as the next number says */
#define SMALL_RANKS 6 /* these are in the token itself */
#define ENDLESS (UINT64_C(1) << 62)
#define GROUP 64 /* numbers for each mask */

/* Each kind of column, and each kind of host, gets a copy with no tests for the others. */
#define TEMPLATE static inline __attribute__((always_inline))

enum kind {
	RANKS, /* uint32_t */
	DIFFERENCES, /* uint64_t */
};

/* What each code of a token means. */
static const struct code {
	uint64_t mask;
	uint32_t size, base;
} codes[2][CODE_MASK + 1] = {
	[RANKS] = { { 0, 0, 1 },
		    { 0, 0, 2 },
		    { 0, 0, 3 },
		    { 0, 0, 4 },
		    { 0, 0, 5 },
		    { 0, 0, 6 },
		    { 0xff, 1, 0 },
		    { 0xffffff, 3, 0 } },
	[DIFFERENCES] = { { 0xff, 1 },
			  { 0xffff, 2 },
			  { 0xffffff, 3 },
			  { 0xffffffff, 4 },
			  { 0xffffffffff, 5 },
			  { 0xffffffffffff, 6 },
			  { 0xffffffffffffff, 7 },
			  { UINT64_MAX, 8 } },
};

TEMPLATE uint64_t number_at(const void *numbers, size_t place, enum kind kind)
{
	return kind == RANKS ? ((const uint32_t *)numbers)[place]
			     : ((const uint64_t *)numbers)[place];
}

/* Set a bit for each number that is not 0, from the group that begins at @first on. */
TEMPLATE void find_nonzero(uint64_t *masks, const void *numbers, size_t first, size_t count,
			   enum kind kind)
{
	for (; first < count; first += GROUP) {
		uint64_t mask = 0;

		for (size_t place = MIN_OF(count, first + GROUP); place-- > first;)
			mask = mask * 2 + (number_at(numbers, place, kind) != 0);
		masks[first / GROUP] = mask;
	}
}

TEMPLATE void put(struct sparse_writer *writer, const uint64_t *masks, const void *numbers,
		  size_t count, enum kind kind)
{
	uint8_t *token = sink_room(writer->tokens, count * 3 + NUMBER_MAX_SIZE);
	uint8_t *byte = sink_room(writer->bytes, count * 8);
	uint64_t next = 0 - writer->zeros; /* the place after the last token's */
	uint16_t places[SPARSE_BATCH + 8];
	size_t found = 0;

	if (!token || !byte)
		return;
	/* Listing more places than there are spares most of the branches that end a group. */
	for (size_t first = 0; first < count; first += GROUP) {
		uint64_t mask = masks[first / GROUP];
		uint16_t *place = places + found;

		found += (size_t)__builtin_popcountll(mask);
		do {
#pragma GCC unroll 8
			for (int i = 0; i < 8; i++, mask &= mask - 1)
				*place++ = (uint16_t)(first + (unsigned)__builtin_ctzll(
								      mask | UINT64_C(1) << 63));
		} while (mask);
	}
	for (size_t i = 0; i < found; i++) {
		uint64_t place = places[i];
		uint64_t zeros = place - next, value = number_at(numbers, place, kind);
		unsigned code;

		if (kind == DIFFERENCES) {
			value = zigzag(value);
			code = (63 ^ (unsigned)__builtin_clzll(value)) / 8;
			store_u64(byte, value);
			byte += code + 1;
		} else if (__builtin_expect(value <= UINT8_MAX, 1)) {
			code = (unsigned)MIN_OF(value - 1, SMALL_RANKS);
			*byte = (uint8_t)value;
			byte += value > SMALL_RANKS;
		} else {
			code = CODE_MASK;
			store_u64(byte, value);
			byte += codes[kind][code].size;
		}
		if (__builtin_expect(zeros < LONG_RUN, 1)) {
			*token++ = (uint8_t)(zeros << CODE_BITS | code);
		} else {
			*token++ = (uint8_t)(LONG_RUN << CODE_BITS | code);
			token = store_number(token, zeros - LONG_RUN);
		}
		next = place + 1;
	}
	writer->zeros = count - next;
	writer->tokens->size = (size_t)(token - writer->tokens->data);
	writer->bytes->size = (size_t)(byte - writer->bytes->data);
}

#ifdef __x86_64__
#define VECTORS __attribute__((target("avx2,bmi,bmi2,lzcnt,popcnt")))

static bool has_vectors(void)
{
	/* Whatever has these two has the others. */
	return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
}

/* Eight numbers in order, 32 bits each, and 0 only where they were. */
VECTORS TEMPLATE __m256i load_eight(const void *numbers, size_t first, enum kind kind)
{
	if (kind == RANKS)
		return _mm256_loadu_si256((const __m256i *)((const uint32_t *)numbers + first));
	const __m256i *at = (const __m256i *)((const uint64_t *)numbers + first);

	return _mm256_permute4x64_epi64(
		_mm256_packs_epi32(_mm256_loadu_si256(at), _mm256_loadu_si256(at + 1)), 0xd8);
}

/* Narrowing saturates, so whatever is not 0 stays so. It also interleaves, which is undone. */
VECTORS TEMPLATE uint64_t zeros_of_32(const void *numbers, size_t first, enum kind kind)
{
	__m256i bytes =
		_mm256_packs_epi16(_mm256_packs_epi32(load_eight(numbers, first, kind),
						      load_eight(numbers, first + 8, kind)),
				   _mm256_packs_epi32(load_eight(numbers, first + 16, kind),
						      load_eight(numbers, first + 24, kind)));

	bytes = _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
	return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(bytes, _mm256_setzero_si256()));
}

VECTORS TEMPLATE void put_by_vectors(struct sparse_writer *writer, const void *numbers,
				     size_t count, enum kind kind)
{
	uint64_t masks[SPARSE_BATCH / GROUP];
	size_t first = 0;

	for (; first + GROUP <= count; first += GROUP)
		masks[first / GROUP] = ~(zeros_of_32(numbers, first, kind) |
					 zeros_of_32(numbers, first + 32, kind) << 32);
	find_nonzero(masks, numbers, first, count, kind);
	put(writer, masks, numbers, count, kind);
}

VECTORS static void put_either_by_vectors(struct sparse_writer *writer, const void *numbers,
					  size_t count, enum kind kind)
{
	if (kind == RANKS)
		put_by_vectors(writer, numbers, count, RANKS);
	else
		put_by_vectors(writer, numbers, count, DIFFERENCES);
}
#else
static bool has_vectors(void)
{
	return false;
}
#endif

TEMPLATE void put_batch(struct sparse_writer *writer, const void *numbers, size_t count,
			enum kind kind)
{
	uint64_t masks[SPARSE_BATCH / GROUP];

#ifdef __x86_64__
	if (writer->vectors) {
		put_either_by_vectors(writer, numbers, count, kind);
		return;
	}
#endif
	find_nonzero(masks, numbers, 0, count, kind);
	put(writer, masks, numbers, count, kind);
}

struct sparse_writer sparse_writer(struct sink sections[2])
{
	return (struct sparse_writer){ &sections[0], &sections[1], .vectors = has_vectors() };
}

void sparse_put_ranks(struct sparse_writer *writer, const uint32_t *ranks, uint32_t count)
{
	put_batch(writer, ranks, count, RANKS);
}

void sparse_put(struct sparse_writer *writer, const uint64_t *differences, uint32_t count)
{
	put_batch(writer, differences, count, DIFFERENCES);
}

struct sparse_reader sparse_reader(const struct scan sections[2])
{
	/* The first get() begins by reading a token, as if a value had just been given. */
	return (struct sparse_reader){ sections[0], sections[1], .zeros = UINT64_MAX };
}

TEMPLATE void set_number(void *numbers, size_t place, uint64_t value, enum kind kind)
{
	if (kind == RANKS)
		((uint32_t *)numbers)[place] = (uint32_t)value;
	else
		((uint64_t *)numbers)[place] = value;
}

TEMPLATE bool get(struct sparse_reader *reader, void *numbers, uint32_t count, enum kind kind)
{
	const uint8_t *token = reader->tokens.at, *token_end = reader->tokens.end;
	const uint8_t *byte = reader->bytes.at, *byte_end = reader->bytes.end;
	uint64_t place = reader->zeros, value = reader->value;

	memset(numbers, 0, count * (kind == RANKS ? sizeof(uint32_t) : sizeof(uint64_t)));
	if (place < count)
		set_number(numbers, place, value, kind);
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
		value = kind == RANKS ? value + code->base : unzigzag(value);
		byte += code->size;
		if (byte > byte_end)
			return false;
		place += zeros + 1;
		if (place >= count)
			break;
		set_number(numbers, place, value, kind);
	}
	reader->tokens.at = token;
	reader->bytes.at = byte;
	reader->zeros = place - count;
	reader->value = value;
	return !reader->tokens.bad;
}

bool sparse_get_ranks(struct sparse_reader *reader, uint32_t *ranks, uint32_t count)
{
	return get(reader, ranks, count, RANKS);
}

bool sparse_get(struct sparse_reader *reader, uint64_t *differences, uint32_t count)
{
	return get(reader, differences, count, DIFFERENCES);
}
