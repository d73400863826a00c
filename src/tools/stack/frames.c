#include "tools/stack/frames.h"

#include <stdlib.h>

#include "base/array.h"

bool frames_reserve(struct track *track, const struct function *function)
{
	if (ARRAY_RESERVE(track->public.frames, track->capacity, track->public.depth + 1) &&
	    ARRAY_RESERVE(track->activities, track->activity_capacity, (size_t)function->id + 1))
		return true;
	stacks_fail(track->stacks, -QT_ENOMEM);
	return false;
}

void frames_restart(struct track *track, struct frame root)
{
	frames_pop_to(track, 0);
	track->era++;
	track->era_start = track->public.clock;
	frames_push(track, root);
}

void frames_reveal(struct track *track, struct frame root)
{
	frames_pop_to(track, 0);
	if (!frames_reserve(track, root.function))
		return;
	struct activity *activity = &track->activities[root.function->id];

	/* The whole era will be added to its total, so take back what recursion added so far. */
	if (activity->era == track->era)
		root.function->total -= activity->total;
	activity->total = 0;
	root.kind = FRAME_REVEALED;
	frames_push(track, root);
}

void frames_free(struct track *track)
{
	free(track->public.frames);
	free(track->activities);
	track->public.frames = NULL;
	track->activities = NULL;
	track->public.depth = track->capacity = track->activity_capacity = 0;
}

const char *frame_event(const struct thread *thread, const struct frame *frame)
{
	if (!frame->counted)
		return "in";
	if (frame->kind == FRAME_HANDLER)
		return thread->stream->tid ? "signal" : "trap";
	return frame->kind == FRAME_TAIL ? "tail" : "call";
}
