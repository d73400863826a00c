/*
 * What TAGE and ITTAGE share: a long global history, hashed at lengths that form a geometric series
 * into an index and a tag for each table (Seznec and Michaud, JILP 2006).
 */
#ifndef TOOLS_PREDICT_GEOMETRIC_H
#define TOOLS_PREDICT_GEOMETRIC_H

#include "tools/predict/model.h"

#define GEOMETRIC_MAX_TABLES 32
#define GEOMETRIC_RING 4096
#define GEOMETRIC_MAX_HISTORY (GEOMETRIC_RING - 1)

struct geometric_spec {
	uint32_t tables, entries;
	uint32_t shortest, longest; /* history lengths */
	uint32_t first_tag_bits, last_tag_bits; /* at most 16 */
};

/* Where each register begins in struct folds, with room above it for the bit that wraps. */
enum {
	INDEX_AT = 0,
	TAG_AT = 24,
	SHORT_TAG_AT = 44,
};

/* One history length, XOR-folded into three circular registers: the index's and the tag's two. */
struct folds {
	uint64_t values; /* side by side, so that one shift moves all three */
	uint64_t oldest; /* in each, where the bit that leaves the history lies */
	uint32_t length, tag_bits;
};

struct geometric {
	uint32_t tables, index_bits;
	uint32_t head, path, random;
	struct folds folds[GEOMETRIC_MAX_TABLES];
	uint8_t ring[GEOMETRIC_RING];
	/* Set by geometric_hash(). A slot counts through all the tables, laid end to end. */
	uint32_t slots[GEOMETRIC_MAX_TABLES];
	uint16_t tags[GEOMETRIC_MAX_TABLES];
};

/* @geometric is zeroed. Returns the bits of the history and of all the tables' tags. */
uint64_t geometric_init(struct geometric *geometric, const struct geometric_spec *spec);

void geometric_hash(struct geometric *geometric, uint32_t pc);

/* Add @branch to the history. */
void geometric_record(struct geometric *geometric, const struct qt_branch *branch);

/* The same sequence on every run. */
uint32_t geometric_random(struct geometric *geometric);

#endif
