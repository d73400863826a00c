/*
 * Whose instructions they are. The innermost interrupt that is being handled has them, or else the
 * task that the system last named, or else the one that the stack pointer has led to.
 */
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "model/stack/private.h"

/* A scheduler that starts afresh on its thread's stack does so this near to the top. */
#define THREAD_STACK_TOP 65536
#define ID_SIZE 48

/* The top bits of a key of runners_by_name. */
enum key_kind {
	KEY_INTERRUPT,
	KEY_DEFINITION,
	KEY_ID,
};

static struct runner *add_runner(struct track *track, enum qt_runner_kind kind, const char *name,
				 const char *id)
{
	struct qt_stacks *stacks = track->stacks;
	struct runner *runner = arena_alloc(&stacks->arena, sizeof(*runner));
	const char *own_id = arena_text(&stacks->arena, id);

	if (!runner || !own_id ||
	    !ARRAY_RESERVE(stacks->runners, stacks->runner_capacity, stacks->runner_count + 1)) {
		stacks_fail(stacks, -QT_ENOMEM);
		return NULL;
	}
	runner->public = (struct qt_runner){
		.index = (uint32_t)stacks->runner_count,
		.kind = kind,
		.name = name ? name : "",
		.id = own_id,
		.process = stacks->system ? 0 : (uint64_t)track->stream->process->pid,
		.stream = track->stream,
	};
	return stacks->runners[stacks->runner_count++] = runner;
}

static struct runner **slot_of(struct qt_stacks *stacks, enum key_kind kind, uint64_t number)
{
	struct runner **slot =
		map_insert(&stacks->runners_by_name, (uint64_t)kind << 62 ^ number, sizeof(void *));

	if (!slot)
		stacks_fail(stacks, -QT_ENOMEM);
	return slot;
}

static struct runner *interrupt_runner(struct track *track, uint32_t number)
{
	const struct qt_definition *cause =
		qt_trace_definition(track->stacks->trace, QT_DEFINE_EXCEPTION, number);
	struct runner **slot = slot_of(track->stacks, KEY_INTERRUPT, number);

	if (slot && !*slot)
		*slot = add_runner(track, QT_RUNNER_INTERRUPT, cause ? cause->name : NULL, "");
	return slot ? *slot : NULL;
}

/* A process that takes another name runs another program. Any other task is still the same. */
static struct runner *named_runner(struct track *track)
{
	const struct qt_definition *identity = track->identity;
	struct runner **slot = identity->value && !identity->size
				       ? slot_of(track->stacks, KEY_ID, identity->value)
				       : slot_of(track->stacks, KEY_DEFINITION, identity->number);
	char id[ID_SIZE];

	if (slot && !*slot) {
		snprintf(id, sizeof(id), "%" PRIu64, identity->value);
		*slot = add_runner(track, QT_RUNNER_TASK, NULL, id);
	}
	if (!slot || !*slot)
		return NULL;
	(*slot)->public.name = identity->name;
	(*slot)->public.process = identity->size;
	(*slot)->public.idle = strcmp(identity->text, "idle") == 0;
	return *slot;
}

static struct runner *thread_runner(struct track *track)
{
	const char *program = track->stream->process->program;
	const char *slash = strrchr(program, '/');
	char id[ID_SIZE];

	if (!track->thread_runner) {
		snprintf(id, sizeof(id), "%d", track->stream->tid);
		track->thread_runner =
			add_runner(track, QT_RUNNER_THREAD, slash ? slash + 1 : program, id);
	}
	if (track->thread_runner && track->identity)
		track->thread_runner->public.name = track->identity->name;
	return track->thread_runner;
}

static struct runner *unnamed_runner(struct track *track)
{
	const struct qt_stream *stream = track->stream;
	struct task *task = track->task;
	char id[ID_SIZE];

	if (!task->runner) {
		snprintf(id, sizeof(id), "%u.%u", stream->tid ? (uint32_t)stream->tid : stream->cpu,
			 ++track->unnamed_count);
		task->runner = add_runner(track, QT_RUNNER_UNNAMED, task->public.name, id);
	}
	return task->runner;
}

static struct runner *task_runner(struct track *track)
{
	if (track->task->is_thread)
		return thread_runner(track);
	return track->identity && track->stacks->system ? named_runner(track)
							: unnamed_runner(track);
}

static void find_thread_stack(struct track *track)
{
	struct task *task = track->task;

	if (track->stacks->system || task->is_thread || task->runner)
		return;
	/* Go's threads have small stacks, among those of goroutines, and come back by a call. */
	if (track->runs_goroutines ? !task->borrowed : track->has_thread_task)
		return;
	if (!track->first_pointer)
		track->first_pointer = track->pointer;
	task->is_thread = track->first_pointer - track->pointer < THREAD_STACK_TOP;
	track->has_thread_task |= task->is_thread;
}

static uint64_t thread_key(const struct track *track, uint64_t tid)
{
	return (uint64_t)track->stream->process->id << 32 | (uint32_t)tid;
}

static void take_thread_name(struct track *track)
{
	const struct qt_definition **name = map_find(
		&track->stacks->thread_names, thread_key(track, (uint64_t)track->stream->tid));

	track->identity = name ? *name : NULL;
	if (track->task->is_thread)
		track->task->public.identity = track->identity;
}

static void take_identity(struct track *track)
{
	if (!track->next_identity)
		return;
	track->identity = track->next_identity;
	/* After a load, the frames may be the last task's still. */
	if (track->pending & PENDING_LOADED) {
		track->seen_contexts = STALE;
		return;
	}
	track->task->public.identity = track->identity;
	track->next_identity = NULL;
}

void runners_charge(struct track *track)
{
	uint64_t position = qt_task_position(&track->task->public);

	if (track->runner)
		track->runner->public.instructions += position - track->charged;
	track->charged = position;
}

static void pass_to(struct track *track, struct runner *next, struct qt_switch change)
{
	struct qt_stacks *stacks = track->stacks;

	runners_charge(track);
	if (stacks->measures)
		usage_switch(track, next, change.begins_handler);
	change.stream = track->stream;
	change.from = (struct qt_runner *)track->runner;
	change.to = (struct qt_runner *)next;
	change.position = track->charged;
	track->runner = next;
	track->interrupts = change.interrupts;
	if (!stacks->error)
		stacks->error = stacks->opts.switched(stacks->opts.context, &change);
}

void runners_update(struct track *track, const struct stretch *to)
{
	struct qt_switch change = { .step = track->stacks->step, .insn = to->first };
	struct task *task = track->task;
	struct context *handler = NULL;

	track->seen_contexts = task->context_count;
	for (size_t i = 0; i < task->context_count; i++) {
		if (task->contexts[i].interrupt) {
			handler = &task->contexts[i];
			change.interrupts++;
		}
	}
	/* A handler that has loaded another task's stack goes on until that is named. */
	if (!handler && track->interrupts && track->identity && (track->pending & PENDING_LOADED) &&
	    !track->next_identity) {
		track->seen_contexts = STALE;
		return;
	}
	find_thread_stack(track);
	/* One handler may follow on another, before the task that the first chose has run. */
	if (!track->stacks->system)
		take_thread_name(track);
	else if (!handler)
		take_identity(track);
	if (!track->stacks->opts.switched)
		return;
	const char *name = track->runner ? track->runner->public.name : NULL;
	struct runner *next =
		handler ? interrupt_runner(track, handler->interrupt - 1) : task_runner(track);

	if (!next)
		return;
	if (handler) {
		change.begins_handler = !handler->has_run;
		next->public.switches += change.begins_handler;
		handler->has_run = true;
	} else {
		next->public.switches += next != track->task_runner;
		track->task_runner = next;
	}
	if (next != track->runner || next->public.name != name || change.begins_handler ||
	    change.interrupts != track->interrupts)
		pass_to(track, next, change);
}

void runners_take_name(struct track *track, const struct qt_event *event)
{
	struct qt_stacks *stacks = track->stacks;
	const struct qt_definition *identity =
		qt_trace_definition(stacks->trace, QT_DEFINE_TASK, event->number);
	const struct qt_definition **slot =
		stacks->system ? &track->next_identity
			       : map_insert(&stacks->thread_names,
					    thread_key(track, identity->value), sizeof(void *));

	/* Another task has had its turn, even if none of its instructions are in the trace. */
	if (stacks->system && track->identity && track->identity->value != identity->value)
		track->task_runner = NULL;
	if (slot)
		*slot = identity;
	else
		stacks_fail(stacks, -QT_ENOMEM);
	track->seen_contexts = STALE;
}

void runners_end(struct track *track)
{
	if (track->thread_runner) {
		take_thread_name(track);
		thread_runner(track);
	}
	map_remove(&track->stacks->thread_names, thread_key(track, (uint64_t)track->stream->tid));
	if (track->runner)
		pass_to(track, NULL, (struct qt_switch){ 0 });
}

void runners_free(struct qt_stacks *stacks)
{
	for (size_t i = 0; i < stacks->runner_count; i++)
		free(stacks->runners[i]->extents);
	free(stacks->runners);
	map_free(&stacks->runners_by_name);
	map_free(&stacks->thread_names);
}

struct qt_runner *qt_stacks_runner(const struct qt_stacks *stacks, uint32_t index)
{
	return index < stacks->runner_count ? &stacks->runners[index]->public : NULL;
}

bool qt_runner_matches(const struct qt_runner *runner, const char *pattern)
{
	char process[ID_SIZE];

	snprintf(process, sizeof(process), "pid:%" PRIu64, runner->process);
	return (*pattern && strcmp(pattern, runner->id) == 0) ||
	       (runner->process && strcmp(pattern, process) == 0) ||
	       strcmp(pattern, runner->name) == 0 || fnmatch(pattern, runner->name, 0) == 0;
}
