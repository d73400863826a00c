#include "debug/timeline.h"

#include <stdlib.h>

#include "base/search.h"
#include "common/positions.h"
#include "debug/machine/machine.h"
#include "debug/signals.h"

static uint64_t moment_count(const struct timeline *timeline)
{
	const struct stretch *latest =
		timeline->count ? &timeline->stretches[timeline->count - 1] : NULL;

	return latest ? latest->moment + latest->length : 0;
}

bool timeline_add(struct timeline *timeline, struct stretch stretch)
{
	struct stretch *latest = timeline->count ? &timeline->stretches[timeline->count - 1] : NULL;

	if (!stretch.length)
		return true;
	if (latest && latest->stream == stretch.stream && latest->level == stretch.level &&
	    !latest->signal && !stretch.signal) {
		latest->length += stretch.length;
		return true;
	}
	stretch.moment = moment_count(timeline);
	stretch.insn = latest ? latest->insn + (latest->signal ? 0 : latest->length) : 0;
	if (!ARRAY_RESERVE(timeline->stretches, timeline->capacity, timeline->count + 1))
		return false;
	timeline->stretches[timeline->count++] = stretch;
	return true;
}

void timeline_end(struct timeline *timeline)
{
	timeline->last = MAX_OF(moment_count(timeline), 1) - 1;
}

/* Add the instructions of @stream from *@position up to @end. */
static bool add_insns(struct timeline *timeline, const struct qt_stream *stream, uint64_t *position,
		      uint64_t end)
{
	struct stretch stretch = { .length = end - *position,
				   .position = *position,
				   .stream = stream };

	*position = end;
	return timeline_add(timeline, stretch);
}

/* The instructions before @event have been added. */
static bool add_syscall(struct timeline *timeline, const struct qt_stream *stream,
			const struct qt_event *event)
{
	bool is_return = event->kind == QT_EVENT_SYSCALL_RETURN;

	return !timeline->count ||
	       syscalls_add(&timeline->syscalls,
			    (struct syscall_stop){ moment_count(timeline) - !is_return, stream,
						   event->number, is_return });
}

static bool add_own_chunk(struct timeline *timeline, const struct qt_chunk *chunk)
{
	struct qt_walk walk = qt_walk_begin(chunk);
	uint64_t position = chunk->position;
	bool ok = code_add_chunk(&timeline->code, chunk);

	for (uint32_t i = 0; ok && i < chunk->event_count; i++) {
		const struct qt_event *event = &chunk->events[i];
		bool is_call =
			event->kind == QT_EVENT_SYSCALL || event->kind == QT_EVENT_SYSCALL_RETURN;

		if (is_call || event->kind == QT_EVENT_SIGNAL || event->kind == QT_EVENT_MAP)
			ok = add_insns(timeline, chunk->stream, &position,
				       event_position(&walk, event));
		if (ok && event->kind == QT_EVENT_SIGNAL)
			ok = timeline_add(timeline, (struct stretch){ .length = 1,
								      .position = position,
								      .stream = chunk->stream,
								      .signal = event->number,
								      .pc = event->address,
								      .address = event->value });
		if (ok && is_call)
			ok = add_syscall(timeline, chunk->stream, event);
		if (ok && event->kind == QT_EVENT_MAP)
			ok = libraries_date(&timeline->libraries, event->number,
					    moment_count(timeline));
		timeline->is_ended_by_signal |=
			event->kind == QT_EVENT_END && event->number == QT_END_SIGNAL;
	}
	return ok &&
	       add_insns(timeline, chunk->stream, &position, chunk->position + chunk->insn_count);
}

static int add_chunk(void *context, const struct qt_chunk *chunk, struct qt_error *error)
{
	struct timeline *timeline = context;

	if (!libraries_see_chunk(&timeline->libraries, chunk) ||
	    (chunk->stream->process == timeline->process && !add_own_chunk(timeline, chunk)))
		return qt_fail(error, QT_ENOMEM, "out of memory");
	return 0;
}

int timeline_load(struct timeline *timeline, struct chunk_reader *reader,
		  const struct qt_process *process, const struct progress *progress,
		  struct qt_error *error)
{
	*timeline =
		(struct timeline){ reader->file->trace, process, { reader, process }, { process } };
	int err = qt_trace_info(timeline->trace)->system
			  ? machine_load(timeline, progress, error)
			  : chunk_reader_visit(reader, progress, add_chunk, timeline, error);

	if (!err && !timeline->count)
		return qt_fail(error, QT_ENOENT, "process %u ran no instruction", process->id);
	timeline_end(timeline);
	return err;
}

void timeline_unload(struct timeline *timeline)
{
	code_free(&timeline->code);
	libraries_free(&timeline->libraries);
	machine_free(timeline->machine);
	syscalls_free(&timeline->syscalls);
	free(timeline->stretches);
}

const struct stretch *timeline_stretch(const struct timeline *timeline, uint64_t moment)
{
	const struct stretch *stretches = timeline->stretches;

	return &stretches[SEARCH_FIRST(i, timeline->count, stretches[i].moment > moment) - 1];
}

/* How many instructions have retired at @moment, which may be just past the last. */
static uint64_t insns_at(const struct timeline *timeline, uint64_t moment)
{
	const struct stretch *stretch = timeline_stretch(timeline, moment);

	return stretch->insn + (stretch->signal ? 0 : moment - stretch->moment);
}

int timeline_insn(struct timeline *timeline, uint64_t moment, const struct qt_insn **insn,
		  struct qt_error *error)
{
	*insn = NULL;
	return timeline_stretch(timeline, moment)->signal
		       ? 0
		       : code_at(&timeline->code, insns_at(timeline, moment), insn, error);
}

bool timeline_next(const struct timeline *timeline, const struct qt_stream *stream, uint64_t moment,
		   uint64_t *found)
{
	const struct stretch *end = timeline->stretches + timeline->count;

	for (const struct stretch *stretch = timeline_stretch(timeline, moment);
	     moment <= timeline->last && stretch < end; stretch++) {
		if (stretch->stream == stream) {
			*found = MAX_OF(moment, stretch->moment);
			return true;
		}
	}
	return false;
}

bool timeline_previous(const struct timeline *timeline, const struct qt_stream *stream,
		       uint64_t moment, uint64_t *found)
{
	for (size_t i = SEARCH_FIRST(j, timeline->count, timeline->stretches[j].moment >= moment);
	     i--;) {
		const struct stretch *stretch = &timeline->stretches[i];

		if (stretch->stream == stream) {
			*found = MIN_OF(moment, stretch->moment + stretch->length) - 1;
			return true;
		}
	}
	return false;
}

uint64_t timeline_shown(const struct timeline *timeline, uint64_t moment, bool backward)
{
	while (moment && moment < timeline->last &&
	       (timeline_stretch(timeline, moment)->flags & STRETCH_HIDDEN))
		moment += backward ? -1 : 1;
	return moment;
}

bool timeline_is_fault(const struct timeline *timeline, const struct stretch *stretch)
{
	return timeline->machine ? stretch->signal && !stretch->flags
				 : signal_is_fault(timeline->trace, stretch->signal);
}

uint64_t timeline_position(const struct timeline *timeline, const struct qt_stream *stream,
			   uint64_t moment)
{
	if (timeline->machine)
		return insns_at(timeline, moment);
	if (!timeline_previous(timeline, stream, moment, &moment))
		return 0;
	const struct stretch *stretch = timeline_stretch(timeline, moment);

	return stretch->position + (stretch->signal ? 0 : moment + 1 - stretch->moment);
}

/* A later thread may get the id again. */
const struct qt_stream *timeline_thread(const struct timeline *timeline, int64_t tid,
					uint64_t moment)
{
	const struct qt_stream *stream, *found = NULL;
	uint64_t next;

	if (timeline->machine)
		return tid > 0 && (uint64_t)tid <= timeline->machine->thread_count
			       ? &timeline->machine->threads[tid - 1].stream
			       : NULL;
	for (uint32_t id = 0; (stream = qt_trace_stream(timeline->trace, id)); id++) {
		if (stream->process == timeline->process && stream->tid == tid &&
		    (!found || !timeline_next(timeline, found, moment, &next)))
			found = stream;
	}
	return found;
}

int timeline_find(struct timeline *timeline, const struct breakpoints *breakpoints,
		  struct range range, uint64_t *found, struct qt_error *error)
{
	const struct stretch *stretches = timeline->stretches;
	struct range insns = { insns_at(timeline, range.from), insns_at(timeline, range.to),
			       range.backward };
	uint64_t insn = 0;
	int result = code_find(&timeline->code, breakpoints, insns, &insn, error);

	if (result > 0) {
		size_t after = SEARCH_FIRST(i, timeline->count, stretches[i].insn > insn);

		*found = stretches[after - 1].moment + insn - stretches[after - 1].insn;
	}
	return result;
}

int timeline_pass(struct timeline *timeline, struct pc_range within, uint64_t *moment,
		  struct qt_error *error)
{
	const struct stretch *stretch = timeline_stretch(timeline, *moment);
	uint64_t insn = insns_at(timeline, *moment);
	int err = code_pass(&timeline->code, within, stretch->insn + stretch->length - 1, &insn,
			    error);

	*moment = stretch->moment + insn - stretch->insn;
	return err;
}

int timeline_leave_slot(struct timeline *timeline, uint64_t *moment, struct qt_error *error)
{
	const struct qt_insn *insn = NULL, *branch = NULL;
	uint64_t before = 0;
	int err = timeline_insn(timeline, *moment, &insn, error);

	if (insn && timeline_previous(timeline, timeline_stretch(timeline, *moment)->stream,
				      *moment, &before))
		err = timeline_insn(timeline, before, &branch, error);
	if (branch && (branch->flags & QT_INSN_DELAYED) && insn->pc == branch->pc + branch->size)
		*moment = before;
	return err;
}
