/*
 * The parts of TAGE-SC-L. None learns from a later one, so each takes a whole batch of branches in
 * turn. What follows from the outcomes alone is worked out first, for eight branches at once.
 */
#ifndef SIM_PREDICT_TAGE_H
#define SIM_PREDICT_TAGE_H

#include "sim/predict/predictor.h"

#define TAGE_MAX_TABLES 32
#define TAGE_MAX_ENTRIES (1 << 16)
#define TAGE_MAX_HISTORY 4095
/* With fewer entries for each table, a predictor is built as the paper's small one is. */
#define TAGE_LARGE 1024

#define TAGE_BATCH 64
#define TAGE_LANES 8
/* A number for each branch of a batch. The last lanes may go past the batch, and mean nothing. */
typedef uint32_t tage_row[TAGE_BATCH + TAGE_LANES];

enum outcome_bits {
	OUTCOME_TAKEN = 1 << 0,
	OUTCOME_LEADS_BACK = 1 << 1, /* if it is taken */
};

enum guess_bits {
	GUESS_TAKEN = 1 << 0,
	GUESS_DISPUTED = 1 << 1, /* by the next table to match */
	CONFIDENCE_LOW = 0 << 2,
	CONFIDENCE_FAIR = 1 << 2,
	CONFIDENCE_MEDIUM = 2 << 2,
	CONFIDENCE_HIGH = 3 << 2,
	GUESS_CONFIDENCE = CONFIDENCE_HIGH,
	GUESS_TABLE_SHIFT = 4, /* of the table that made it, from 1; 0 is the base */
};

/* Those of at most TAGE_BATCH branches that have a direction. It begins zeroed. */
struct tage_batch {
	bool vectors; /* use this host's newer instructions, which give the same results */
	size_t count;
	tage_row places; /* among all the branches */
	tage_row pcs; /* their pc_bits() */
	tage_row outcomes, guesses;
	/* Where each is to be found in each table. A tag is there twice, as a pair holds two. */
	struct {
		tage_row pairs, tags;
	} keys[TAGE_MAX_TABLES];
};

struct tage_history {
	uint32_t table_count;
	struct tage_table {
		size_t length; /* of its history */
		uint64_t factor; /* minus the hash's factor to that length */
		uint32_t first_pair, pair_count, tag_mask; /* the owner sets these */
	} tables[TAGE_MAX_TABLES];
	/* Each is a polynomial of all the branches up to then, so two give that of those between.
	 */
	size_t now;
	uint64_t hashes[2 * (TAGE_MAX_HISTORY + TAGE_BATCH + TAGE_LANES)];
};

/* @history is zeroed. */
void tage_history_init(struct tage_history *history, uint32_t tables, uint32_t longest);
/* Add @branches, and fill @batch with all but its guesses. */
void tage_history_take(struct tage_history *history, const struct qt_branch *branches, size_t count,
		       struct tage_batch *batch);

/*
 * The create functions add to *@bits, and return what free() releases, or NULL. The run functions
 * guess each branch of a batch, and then learn its outcome.
 */
struct tage *tage_create(uint32_t tables, uint32_t entries, uint32_t history, uint64_t *bits);
struct tage_history *tage_history(struct tage *tage);
void tage_run(struct tage *tage, struct tage_batch *batch);

/* The loop predictor overrides a guess for loops that always turn equally often. */
struct loops *loops_create(uint32_t entries, uint64_t *bits);
void loops_run(struct loops *loops, struct tage_batch *batch);

/* The statistical corrector confirms or reverses a guess, which then has only GUESS_TAKEN. */
struct corrector *corrector_create(uint32_t entries, uint64_t *bits);
void corrector_run(struct corrector *corrector, struct tage_batch *batch);

#endif
