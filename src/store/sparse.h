/*
 * Columns of numbers that are mostly 0, as the errors of good predictions are. Each other number
 * takes a token, which says how many zeros came before it and how many bytes it has.
 */
#ifndef STORE_SPARSE_H
#define STORE_SPARSE_H

#include "store/bytes.h"

/* Numbers are handed over in batches of at most this many, which stay in the L1 cache. */
#define SPARSE_BATCH 512

enum sparse_kind {
	SPARSE_RANKS, /* small and positive */
	SPARSE_DIFFERENCES, /* of any size and sign */
};

struct sparse_writer {
	struct sink *tokens, *bytes;
	enum sparse_kind kind;
	uint64_t zeros; /* since the last token */
};

struct sparse_reader {
	struct scan tokens, bytes;
	enum sparse_kind kind;
	uint64_t zeros; /* still to come before the value */
	uint64_t value;
};

/* @sections are the column's two. Those that are read are followed by SECTION_SLACK. */
struct sparse_writer sparse_writer(struct sink sections[2], enum sparse_kind kind);
struct sparse_reader sparse_reader(const struct scan sections[2], enum sparse_kind kind);

void sparse_put(struct sparse_writer *writer, const uint64_t *numbers, uint32_t count);
/* False if the column is malformed. */
bool sparse_get(struct sparse_reader *reader, uint64_t *numbers, uint32_t count);

#endif
