/*
 * Nearly every step has at most one branch, which the next step settles: branch.c reads those from
 * a table. branch_walk.c holds the rules in full, and takes all the other steps and the events.
 */
#ifndef ENGINE_BRANCH_READER_H
#define ENGINE_BRANCH_READER_H

#include "catalog/catalog.h"
#include "engine/branch_sites.h"

#define BRANCH_BATCH 256
#define OUTCOME_BATCH 2048

struct qt_branch_reader {
	const struct qt_trace *trace;
	const struct qt_info *info;
	struct branch_sites sites;
	struct shortcut *shortcuts; /* by path id */
	struct fork *forks; /* likewise */
	size_t shortcut_count, shortcut_capacity, fork_capacity;

	const struct qt_chunk *chunk;
	uint32_t step; /* the next to read */
	uint32_t event; /* the next that bears on branches, or event_count */
	uint32_t retired;
	bool holding; /* the next step begins with the delay slot of this branch */
	struct qt_branch_site held;

	uint32_t count;
	struct qt_branch batch[BRANCH_BATCH + BLOCK_MAX_INSNS + 1]; /* a walk may overshoot */
	uint32_t outcome_count;
	uint32_t outcomes[OUTCOME_BATCH + BLOCK_MAX_INSNS + 1];
};

/* Where a step of @path begins. */
uint64_t branch_path_start(const struct qt_path *path);

/* The step that the reader's next event comes before, or UINT32_MAX if there is none. */
uint32_t branch_event_step(const struct qt_branch_reader *reader);

void branch_walk_begin(struct qt_branch_reader *reader, const struct qt_chunk *chunk);

/* Each adds to the batch and moves the reader on. False if out of memory. */
bool branch_walk_step(struct qt_branch_reader *reader);
bool branch_walk_event(struct qt_branch_reader *reader);

#endif
