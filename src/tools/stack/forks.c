/* A child's first chunk may come long after the fork, or before its parent learns its pid. */
#include <stdlib.h>
#include <string.h>

#include "tools/stack/frames.h"

#define CLONE_THREAD_FLAG 0x10000

struct fork {
	struct fork *next;
	const struct track *parent;
	uint64_t child; /* its pid, or 0 until the syscall returns */
	struct stretch *from;
	size_t depth;
	struct frame frames[];
};

static bool may_fork(const struct track *track, const char *name, const struct qt_event *call)
{
	size_t flags = strcmp(qt_trace_info(track->stacks->trace)->target, "s390x") == 0;

	if (strcmp(name, "clone") == 0 && call->size >= 2 * sizeof(uint64_t))
		return !(((const uint64_t *)call->data)[flags] & CLONE_THREAD_FLAG);
	return strcmp(name, "fork") == 0 || strcmp(name, "vfork") == 0 ||
	       strcmp(name, "clone3") == 0;
}

void forks_syscall(struct track *track, const char *name, const struct qt_event *call)
{
	size_t size = track->public.depth * sizeof(struct frame);

	if (!size || track->gap || !may_fork(track, name, call))
		return;
	struct fork *fork = malloc(sizeof(*fork) + size);

	if (!fork) {
		stacks_fail(track->stacks, -QT_ENOMEM);
		return;
	}
	*fork = (struct fork){ track->stacks->forks, track, 0, track->from, track->public.depth };
	memcpy(fork->frames, track->public.frames, size);
	track->stacks->forks = fork;
}

static void drop(struct fork **link)
{
	struct fork *fork = *link;

	*link = fork->next;
	free(fork);
}

void forks_result(struct track *track, const struct qt_event *result)
{
	struct fork **link = &track->stacks->forks;

	while (*link && ((*link)->parent != track || (*link)->child))
		link = &(*link)->next;
	if (*link && (int32_t)result->value > 0)
		(*link)->child = result->value;
	else if (*link)
		drop(link);
}

static struct fork **find_fork(struct stacks *stacks, const struct qt_process *child)
{
	struct fork **unanswered = NULL;

	for (struct fork **link = &stacks->forks; *link; link = &(*link)->next) {
		if ((*link)->parent->public.stream->process != child->parent)
			continue;
		if ((*link)->child == (uint64_t)child->pid)
			return link;
		if (!(*link)->child)
			unanswered = link;
	}
	return unanswered;
}

void forks_inherit(struct track *child)
{
	const struct qt_stream *stream = child->public.stream;
	bool first = stream->process->forked && stream->tid == stream->process->pid;
	struct fork **link = first ? find_fork(child->stacks, stream->process) : NULL;

	if (!link)
		return;
	for (size_t i = 0; i < (*link)->depth; i++) {
		struct frame frame = (*link)->frames[i];

		frame.counted = false;
		frame.kind = frame.kind == FRAME_REVEALED ? FRAME_ROOT : frame.kind;
		frames_push(child, frame);
	}
	child->from = (*link)->from;
	drop(link);
}

void forks_free(struct stacks *stacks)
{
	while (stacks->forks)
		drop(&stacks->forks);
}
