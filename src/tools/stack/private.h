/* The inside of the stack tracker. */
#ifndef TOOLS_STACK_PRIVATE_H
#define TOOLS_STACK_PRIVATE_H

#include "base/arena.h"
#include "base/map.h"
#include "tools/stack/forks.h"
#include "tools/stack/stack.h"

/* How a stretch ends. Up to EXIT_UNKNOWN, it matters only if the function changes. */
enum exit_kind {
	EXIT_NEXT,
	EXIT_JUMP,
	EXIT_INDIRECT,
	EXIT_UNKNOWN, /* a guest whose branches we cannot read */
	EXIT_CALL,
	EXIT_RETURN,
	EXIT_RESUME, /* a return from an exception */
	EXIT_TO_SLOT, /* a branch whose delay slot is not in this step */
};

/* All that an ordinary step needs: it is one if its `in` equals the `out` of the step before. */
struct hop {
	uint32_t in; /* 0 if it is never ordinary, as before it is described */
	uint32_t out; /* HOP_STOP if the next one is not */
	uint64_t insn_count;
	struct stretch *stretch;
};

#define HOP_STOP UINT32_MAX

/* A function within one thread. */
struct activity {
	uint32_t frames;
	uint32_t era;
	uint64_t total; /* in that era */
};

struct track {
	struct thread public;
	struct stacks *stacks;
	size_t capacity;
	struct activity *activities; /* by function */
	size_t activity_capacity;
	uint64_t charged; /* the clock when self was last added to */
	/* An era begins with each FRAME_ROOT. */
	uint32_t era;
	uint64_t era_start;
	uint32_t handlers; /* frames of that kind */

	/* What the next step comes after. */
	struct stretch *from;
	uint32_t waiting; /* handlers that are about to begin */
	uint64_t interrupted; /* the pc, if one is waiting or has just ended */
	bool resumed, gap, ended;
};

struct stacks {
	const struct qt_trace *trace;
	struct stack_client client;
	int error; /* the first */
	struct arena arena;
	struct function **functions;
	size_t function_count, function_capacity;
	struct map by_place;
	struct hop *hops; /* by path */
	size_t hop_capacity;
	struct track **tracks; /* by stream */
	size_t track_capacity;
	struct forks forks;
	uint32_t next_step, next_event; /* within the chunk under way */
};

static inline void stacks_fail(struct stacks *stacks, int error)
{
	if (error && !stacks->error)
		stacks->error = error;
}

/* code.c. On failure these set the error and return NULL. */
struct stretch *code_describe(struct stacks *stacks, const struct qt_path *path);
struct function *code_name_target(struct stacks *stacks, struct stretch *target);

/* transfer.c: each changes the stack for one thing that happened. */
void transfer_arrive(struct track *track, struct stretch *to);
void transfer_interrupt(struct track *track, uint64_t pc);
void transfer_resume(struct track *track);
void transfer_gap(struct track *track, uint64_t pc);

#endif
