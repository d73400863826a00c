/*
 * Columns of numbers that are mostly 0, as the errors of good predictions are. Each other number
 * takes a token, which says how many zeros came before it and how many bytes it has. A column
 * holds either ranks, which are small and positive, or differences, of any size and sign.
 */
#ifndef STORE_SPARSE_H
#define STORE_SPARSE_H

#include "store/bytes.h"

/* Numbers are written in batches of at most this many, which stay in the L1 cache. */
#define SPARSE_BATCH 512
#define SPARSE_SLACK 8 /* spare items after an array of places or ranks */

/* Where in a batch the numbers are not 0, in order. */
struct sparse_places {
	size_t count;
	uint16_t at[SPARSE_BATCH + SPARSE_SLACK];
};

struct sparse_writer {
	struct sink *tokens, *bytes;
	uint64_t zeros; /* since the last token */
	bool vectors; /* use this host's newer instructions, which give the same bytes */
};

struct sparse_reader {
	struct scan tokens, bytes;
	uint64_t zeros; /* still to come before the value */
	uint64_t value;
};

/* @sections are the column's two. Those that are read are followed by SECTION_SLACK. */
struct sparse_writer sparse_writer(struct sink sections[2]);
struct sparse_reader sparse_reader(const struct scan sections[2]);

/* Find where in a batch of @count numbers @a differs from @b. */
void sparse_find_unequal(const struct sparse_writer *writer, struct sparse_places *places,
			 const uint32_t *a, const uint32_t *b, uint32_t count);

/* A batch of @count numbers, of which @ranks has just those at @places, and then slack. */
void sparse_put_ranks(struct sparse_writer *writer, const struct sparse_places *places,
		      const uint32_t *ranks, uint32_t count);
void sparse_put(struct sparse_writer *writer, const uint64_t *differences, uint32_t count);

/* False if the column is malformed. */
bool sparse_get_ranks(struct sparse_reader *reader, uint32_t *ranks, uint32_t count);
bool sparse_get(struct sparse_reader *reader, uint64_t *differences, uint32_t count);

#endif
