/* Builds a chunk from pieces of another. */
#ifndef ENGINE_SELECT_EXCERPT_H
#define ENGINE_SELECT_EXCERPT_H

#include <qtrail/trace.h>

#include "base/arena.h"
#include "base/map.h"

#define EXCERPT_COLUMNS 4

/* A place in the whole chunk: before an instruction of a step, and before an access. */
struct spot {
	uint32_t step, insn;
	uint32_t site; /* within the step */
	uint32_t access;
};

/* A zeroed one is ready for excerpt_begin(). */
struct excerpt {
	struct qt_chunk chunk;
	const struct qt_chunk *whole;
	struct qt_trace *trace;
	bool failed; /* out of memory */
	bool at_end; /* the last step that it has is the end of the whole's last step */

	bool in_piece;
	struct spot piece; /* where the piece of a step that is being added began */
	uint32_t run_start, run_count; /* accesses of the whole that are yet to be copied */

	uint32_t *steps;
	struct qt_event *events;
	uint64_t *columns[EXCERPT_COLUMNS];
	size_t step_capacity, event_capacity, column_capacities[EXCERPT_COLUMNS];
	struct arena data;
	struct map slices; /* of paths, which outlast a chunk */
};

void excerpt_begin(struct excerpt *excerpt, struct qt_trace *trace, const struct qt_chunk *whole);

/* Add the whole steps from @from to @to, which hold @insns instructions. */
void excerpt_add_steps(struct excerpt *excerpt, struct spot from, struct spot to, uint64_t insns);

/* Add part of a step. Each does nothing if a piece is already open, or if none is. */
void excerpt_open_piece(struct excerpt *excerpt, struct spot at);
void excerpt_close_piece(struct excerpt *excerpt, struct spot at);

/* Add an event: in an open piece where it was in the whole, or else after the last step. */
void excerpt_add_event(struct excerpt *excerpt, struct qt_event event);

/* The same, with a copy of its data. */
void excerpt_copy_event(struct excerpt *excerpt, struct qt_event event);

/* The part of @path from the instruction and site of @from to those of @to; NULL on failure. */
const struct qt_path *excerpt_slice(struct excerpt *excerpt, const struct qt_path *path,
				    struct spot from, struct spot to);

/* Finish excerpt->chunk, all but its position and its previous step. */
void excerpt_end(struct excerpt *excerpt);

void excerpt_free(struct excerpt *excerpt);

#endif
