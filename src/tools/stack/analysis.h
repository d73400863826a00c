/* Callbacks for an analysis whose state begins with its `struct stacks *`. */
#ifndef TOOLS_STACK_ANALYSIS_H
#define TOOLS_STACK_ANALYSIS_H

#include "tools/stack/stack.h"

static inline int stacks_start(struct qt_run *run, void *state, const struct stack_client *client)
{
	struct stacks **stacks = state;

	*stacks = stacks_new(qt_run_trace(run), client);
	return *stacks ? 0 : -QT_ENOMEM;
}

static inline int stacks_ordered(struct qt_run *run, void *state, uint32_t lane,
				 const struct qt_chunk *chunk, const struct qt_buffer *mapped)
{
	(void)run, (void)lane, (void)mapped;
	return stacks_walk(*(struct stacks **)state, chunk);
}

#endif
