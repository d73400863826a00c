/* Pushing and popping frames, which is where instructions are charged to functions. */
#ifndef TOOLS_STACK_FRAMES_H
#define TOOLS_STACK_FRAMES_H

#include "tools/stack/private.h"

bool frames_reserve(struct track *track, const struct function *function);

/* Pop everything and push @root: as the start of a new stack, or as the old one's caller. */
void frames_restart(struct track *track, struct frame root);
void frames_reveal(struct track *track, struct frame root);

void frames_free(struct track *track);

static inline struct frame *frames_top(const struct track *track)
{
	return &track->public.frames[track->public.depth - 1];
}

static inline uint32_t frames_of(const struct track *track, const struct function *function)
{
	return function->id < track->activity_capacity ? track->activities[function->id].frames : 0;
}

static inline void frames_charge(struct track *track)
{
	if (track->public.depth)
		frames_top(track)->function->self += track->public.clock - track->charged;
	track->charged = track->public.clock;
}

static inline __attribute__((always_inline)) void frames_push(struct track *track, struct frame new)
{
	struct thread *thread = &track->public;
	struct stacks *stacks = track->stacks;

	if (!new.function ||
	    ((thread->depth == track->capacity || new.function->id >= track->activity_capacity) &&
	     !frames_reserve(track, new.function)))
		return;
	frames_charge(track);
	new.entered = new.kind == FRAME_REVEALED ? track->era_start : thread->clock;
	new.function->calls += new.counted;
	track->activities[new.function->id].frames++;
	track->handlers += new.kind == FRAME_HANDLER;
	thread->frames[thread->depth++] = new;
	if (stacks->client.enter && !stacks->error)
		stacks->error =
			stacks->client.enter(stacks->client.context, thread, frames_top(track));
}

static inline void frames_pop(struct track *track)
{
	struct thread *thread = &track->public;
	struct stacks *stacks = track->stacks;
	struct frame *frame = frames_top(track);
	struct activity *activity = &track->activities[frame->function->id];

	frames_charge(track);
	if (--activity->frames == 0) {
		uint64_t spent = thread->clock - frame->entered;

		frame->function->total += spent;
		activity->total = (activity->era == track->era ? activity->total : 0) + spent;
		activity->era = track->era;
	}
	if (stacks->client.leave && !stacks->error)
		stacks->error = stacks->client.leave(stacks->client.context, thread, frame);
	track->handlers -= frame->kind == FRAME_HANDLER;
	thread->depth--;
}

static inline void frames_pop_to(struct track *track, size_t depth)
{
	while (track->public.depth > depth)
		frames_pop(track);
}

#endif
