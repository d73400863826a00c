/* A stream of each side, and how far they have been compared. */
#ifndef TOOLS_LOCKSTEP_PAIR_H
#define TOOLS_LOCKSTEP_PAIR_H

#include <qtrail/lockstep.h>

#include "tools/lockstep/rejoin.h"

enum pair_state {
	PAIR_COMPARING,
	PAIR_SKIPPING, /* the rest of an instruction that differed */
	PAIR_PARTED,
	PAIR_DONE,
};

struct entry {
	struct item insn;
	uint64_t position;
};

struct pair {
	uint32_t stream;
	enum pair_state state;
	struct track tracks[2];
	struct places places;
	uint64_t position; /* instructions that the first side has begun, less those that faulted */
	struct entry latest; /* the last instruction in common; its block is NULL if none */
	uint64_t entry_count;
	size_t next_entry;
	uint64_t difference; /* the number of the one at which they parted */
	size_t retry_at; /* how many items to hold before looking for the rejoin again */
	struct entry entries[]; /* a ring of the last opts.context entries to blocks */
};

/* What all pairs share. */
struct comparison {
	struct qt_lockstep_opts opts; /* with the defaults filled in */
	const struct qt_trace *traces[2];
	uint64_t instructions; /* that were alike */
	uint64_t found; /* differences */
	uint32_t parted; /* pairs in PAIR_PARTED */
	struct qt_table *differences, *before, *rejoins, *summary;
};

/* Compare as far as both queues reach. */
int pair_advance(struct comparison *comparison, struct pair *pair);

int tables_open(struct comparison *comparison, struct qt_report *report);
int tables_add_difference(const struct comparison *comparison, const struct pair *pair,
			  const char *kind, const struct item *a, const struct item *b);
/* @rejoin is NULL if none was found. It counts from the heads of the queues. */
int tables_add_rejoin(const struct comparison *comparison, const struct pair *pair,
		      const struct rejoin *rejoin);
int tables_add_summary(const struct comparison *comparison, uint64_t streams);

#endif
