#include "store/sparse.h"

#include "base/array.h"
#include "base/host.h"
#include "store/sparse_tokens.h"
#include "store/sparse_vectors.h"

#define FEWEST_FOR_VECTORS 32
#define ENDLESS (UINT64_C(1) << 62)

/* Each kind of column gets a copy with no tests for the other. */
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

/* What the numbers of a batch add to the column's bytes. */
struct pieces {
	uint64_t values[SPARSE_BATCH + 8];
	uint8_t sizes[SPARSE_BATCH + 8];
};

/* Add the places of the bits of @mask, which is for the numbers from @first on. */
static inline void add_places(struct sparse_places *places, uint64_t mask, size_t first)
{
	uint16_t *place = places->at + places->count;

	places->count += (size_t)__builtin_popcountll(mask);
	/* Listing more places than there are spares most of the branches that end a loop. */
	do {
#pragma GCC unroll 8
		for (int i = 0; i < SPARSE_SLACK; i++, mask &= mask - 1)
			*place++ = (uint16_t)(first +
					      (unsigned)__builtin_ctzll(mask | UINT64_C(1) << 63));
	} while (mask);
}

TEMPLATE void put_pieces(struct sink *bytes, struct pieces *pieces, size_t count)
{
	uint8_t *byte = sink_room(bytes, (count + 1) * sizeof(uint64_t));

	if (!byte)
		return;
	store_u64(pieces->sizes + count, 0);
	memset(pieces->values + count, 0, 8 * sizeof(uint64_t));
	for (size_t first = 0; first < count; first += 8)
		byte = store_eight(byte, pieces->values + first, load_u64(pieces->sizes + first));
	bytes->size = (size_t)(byte - bytes->data);
}

/* Differences are given for the whole batch, and ranks only for the places. */
TEMPLATE void put(struct sparse_writer *writer, const struct sparse_places *places,
		  const void *numbers, size_t count, enum kind kind)
{
	const size_t found = places->count;
	uint8_t *token = sink_room(writer->tokens, tokens_bound(found));
	uint64_t next = 0 - writer->zeros; /* the place after the last token's */
	struct pieces pieces;

	if (!token)
		return;
	for (size_t i = 0; i < found; i++) {
		uint64_t place = places->at[i];
		uint64_t zeros = place - next, value;
		unsigned code;

		if (kind == DIFFERENCES) {
			value = zigzag(((const uint64_t *)numbers)[place]);
			code = (63 ^ (unsigned)__builtin_clzll(value)) / 8;
			pieces.sizes[i] = (uint8_t)(code + 1);
		} else {
			value = ((const uint32_t *)numbers)[i];
			code = (unsigned)MIN_OF(value - 1, SMALL_RANKS) + (value > UINT8_MAX);
			pieces.sizes[i] = (uint8_t)codes[kind][code].size;
		}
		pieces.values[i] = value;
		token = store_token(token, zeros, code);
		next = place + 1;
	}
	writer->zeros = count - next;
	writer->tokens->size = (size_t)(token - writer->tokens->data);
	put_pieces(writer->bytes, &pieces, found);
}

struct sparse_writer sparse_writer(struct sink sections[2])
{
	return (struct sparse_writer){ &sections[0], &sections[1], .vectors = host_has_vectors() };
}

void sparse_find_unequal(const struct sparse_writer *writer, struct sparse_places *places,
			 const uint32_t *a, const uint32_t *b, uint32_t count)
{
#ifdef __x86_64__
	if (writer->vectors && count >= FEWEST_FOR_VECTORS) {
		vectors_find_unequal(places, a, b, count);
		return;
	}
#else
	(void)writer;
#endif
	places->count = 0;
	for (size_t first = 0; first < count; first += 64) {
		uint64_t mask = 0;

		for (size_t place = MIN_OF(count, first + 64); place-- > first;)
			mask = mask * 2 + (a[place] != b[place]);
		add_places(places, mask, first);
	}
}

void sparse_put_ranks(struct sparse_writer *writer, const struct sparse_places *places,
		      const uint32_t *ranks, uint32_t count)
{
#ifdef __x86_64__
	if (writer->vectors && count >= FEWEST_FOR_VECTORS) {
		vectors_put_ranks(writer, places, ranks, count);
		return;
	}
#endif
	put(writer, places, ranks, count, RANKS);
}

void sparse_put(struct sparse_writer *writer, const uint64_t *differences, uint32_t count)
{
	struct sparse_places places;

#ifdef __x86_64__
	if (writer->vectors && count >= FEWEST_FOR_VECTORS) {
		vectors_put(writer, differences, count);
		return;
	}
#endif
	places.count = 0;
	for (size_t first = 0; first < count; first += 64) {
		uint64_t mask = 0;

		for (size_t place = MIN_OF(count, first + 64); place-- > first;)
			mask = mask * 2 + (differences[place] != 0);
		add_places(&places, mask, first);
	}
	put(writer, &places, differences, count, DIFFERENCES);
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
