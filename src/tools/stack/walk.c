/* Reading chunks: ordinary steps only move the clock, and the rest go to transfer.c. */
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "tools/stack/frames.h"

struct stacks *stacks_new(const struct qt_trace *trace, const struct stack_client *client)
{
	struct stacks *stacks = calloc(1, sizeof(*stacks));

	if (stacks)
		stacks->trace = trace;
	if (stacks && client)
		stacks->client = *client;
	return stacks;
}

void stacks_free(struct stacks *stacks)
{
	struct map *places;

	if (!stacks)
		return;
	for (size_t i = 0; i < stacks->track_capacity; i++) {
		if (stacks->tracks[i])
			frames_free(stacks->tracks[i]);
	}
	for (size_t cursor = 0; (places = map_next(&stacks->by_place, &cursor, NULL));)
		map_free(places);
	map_free(&stacks->by_place);
	forks_free(&stacks->forks);
	arena_free(&stacks->arena);
	free(stacks->functions);
	free(stacks->hops);
	free(stacks->tracks);
	free(stacks);
}

/* A child begins with the stack that its parent had at the syscall. */
struct estate {
	struct stretch *from;
	size_t depth;
	struct frame frames[];
};

static void bequeath(struct track *track)
{
	size_t size = track->public.depth * sizeof(struct frame);

	if (!size || track->gap)
		return;
	struct estate *estate =
		forks_bequeath(&track->stacks->forks, track->public.stream, sizeof(*estate) + size);

	if (!estate) {
		stacks_fail(track->stacks, -QT_ENOMEM);
		return;
	}
	*estate = (struct estate){ track->from, track->public.depth };
	memcpy(estate->frames, track->public.frames, size);
}

static void inherit(struct track *child)
{
	struct estate *estate = forks_inherit(&child->stacks->forks, child->public.stream);

	if (!estate)
		return;
	for (size_t i = 0; i < estate->depth; i++) {
		struct frame frame = estate->frames[i];

		frame.counted = false;
		frame.kind = frame.kind == FRAME_REVEALED ? FRAME_ROOT : frame.kind;
		frames_push(child, frame);
	}
	child->from = estate->from;
	free(estate);
}

static struct track *track_of(struct stacks *stacks, const struct qt_chunk *chunk)
{
	size_t id = chunk->stream->id;

	if (!ARRAY_RESERVE(stacks->tracks, stacks->track_capacity, id + 1))
		return NULL;
	if (stacks->tracks[id])
		return stacks->tracks[id];
	struct track *track = arena_alloc(&stacks->arena, sizeof(*track));

	if (!track)
		return NULL;
	track->public.stream = chunk->stream;
	track->public.position = chunk->position;
	track->stacks = stacks;
	if (stacks->client.begin)
		stacks_fail(stacks, stacks->client.begin(stacks->client.context, &track->public));
	inherit(track);
	return stacks->tracks[id] = track;
}

static void end_track(struct track *track)
{
	struct stacks *stacks = track->stacks;

	frames_pop_to(track, 0);
	frames_free(track);
	if (stacks->client.end && !track->ended && !stacks->error)
		stacks->error = stacks->client.end(stacks->client.context, &track->public);
	track->ended = true;
}

/* Returns what the next step's `in` must be for it to be ordinary. */
static uint32_t take_step(struct track *track, const struct qt_chunk *chunk, uint32_t id)
{
	const struct hop *hop = &track->stacks->hops[id];
	struct stretch *to = hop->stretch;
	struct stretch *from = track->from;

	if (!to && !(to = code_describe(track->stacks, chunk->paths[id])))
		return HOP_STOP;
	bool is_slot = from && from->exit == EXIT_TO_SLOT && to->pc == from->after &&
		       !track->waiting && !track->gap && hop->insn_count;

	for (; to; to = to->next) {
		transfer_arrive(track, to);
		if (!to->owner && track->public.depth)
			to->owner = frames_top(track)->function;
		track->public.clock += to->insn_count;
		track->from = to;
	}
	if (!is_slot)
		return hop->out;
	track->from = from->after_slot;
	return HOP_STOP;
}

static void walk_steps(struct track *track, const struct qt_chunk *chunk, uint32_t end)
{
	struct stacks *stacks = track->stacks;
	const struct hop *hops = stacks->hops;
	const uint32_t *step = chunk->steps + stacks->next_step;
	const uint32_t *stop = chunk->steps + end;

	while (step < stop && !stacks->error) {
		uint32_t expected = take_step(track, chunk, *step++);
		const uint32_t *first = step;
		uint64_t clock = track->public.clock;

		for (; step < stop && hops[*step].in == expected; step++) {
			clock += hops[*step].insn_count;
			expected = hops[*step].out;
		}
		track->public.clock = clock;
		if (step > first)
			track->from = hops[step[-1]].stretch;
	}
	stacks->next_step = MAX_OF(stacks->next_step, end);
}

static void take_event(struct track *track, const struct qt_event *event)
{
	const char *name;

	switch (event->kind) {
	case QT_EVENT_SYSCALL:
		name = qt_syscall_name(track->stacks->trace, event->number);
		if (name && strstr(name, "sigreturn"))
			transfer_resume(track);
		else if (syscall_forks(track->stacks->trace, event))
			bequeath(track);
		break;
	case QT_EVENT_SYSCALL_RETURN:
		forks_result(&track->stacks->forks, track->public.stream, event);
		break;
	case QT_EVENT_GAP:
		transfer_gap(track, event->address);
		break;
	case QT_EVENT_RESET:
		frames_pop_to(track, 0);
		track->waiting = 0;
		break;
	case QT_EVENT_END:
		end_track(track);
		break;
	default:
		transfer_interrupt(track, event->address);
	}
}

static bool matters(const struct qt_event *event)
{
	const uint32_t kinds = 1U << QT_EVENT_SYSCALL | 1U << QT_EVENT_SYSCALL_RETURN |
			       1U << QT_EVENT_GAP | 1U << QT_EVENT_RESET | 1U << QT_EVENT_END |
			       1U << QT_EVENT_SIGNAL | 1U << QT_EVENT_EXCEPTION |
			       1U << QT_EVENT_INTERRUPT;

	return event->kind < 32 && (kinds >> event->kind & 1);
}

/* Take the steps below @end, and the events that come before the step @event_end. */
static int walk(struct stacks *stacks, const struct qt_chunk *chunk, uint32_t end,
		uint32_t event_end)
{
	struct track *track = track_of(stacks, chunk);

	if (!track || !ARRAY_RESERVE(stacks->hops, stacks->hop_capacity, chunk->path_count))
		return -QT_ENOMEM;
	if (!stacks->next_step)
		track->public.position = chunk->position - track->public.clock;
	for (; stacks->next_event < chunk->event_count && !stacks->error; stacks->next_event++) {
		const struct qt_event *event = &chunk->events[stacks->next_event];
		uint32_t before = MIN_OF(event->step + (event->insn > 0), chunk->step_count);

		if (before > event_end)
			break;
		if (matters(event)) {
			walk_steps(track, chunk, before);
			take_event(track, event);
		}
	}
	walk_steps(track, chunk, end);
	return stacks->error;
}

int stacks_walk(struct stacks *stacks, const struct qt_chunk *chunk)
{
	int err = walk(stacks, chunk, chunk->step_count, UINT32_MAX);

	stacks->next_step = stacks->next_event = 0;
	return err;
}

int stacks_walk_to(struct stacks *stacks, const struct qt_chunk *chunk, uint32_t step)
{
	return walk(stacks, chunk, MIN_OF(step + 1, chunk->step_count), step);
}

int stacks_finish(struct stacks *stacks)
{
	for (size_t i = 0; i < stacks->track_capacity; i++) {
		if (stacks->tracks[i])
			end_track(stacks->tracks[i]);
	}
	return stacks->error;
}

const struct thread *stacks_thread(const struct stacks *stacks, const struct qt_stream *stream)
{
	const struct track *track =
		stream->id < stacks->track_capacity ? stacks->tracks[stream->id] : NULL;

	return track ? &track->public : NULL;
}
