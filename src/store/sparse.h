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

void sparse_put_ranks(struct sparse_writer *writer, const uint32_t *ranks, uint32_t count);
void sparse_put(struct sparse_writer *writer, const uint64_t *differences, uint32_t count);

/* False if the column is malformed. */
bool sparse_get_ranks(struct sparse_reader *reader, uint32_t *ranks, uint32_t count);
bool sparse_get(struct sparse_reader *reader, uint64_t *differences, uint32_t count);

#endif
