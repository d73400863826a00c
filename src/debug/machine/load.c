/* From the survey of a machine to its timeline. */
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/search.h"
#include "debug/machine/machine.h"
#include "debug/machine/survey.h"

#define NAMED (UINT64_C(1) << 63)
/* A draft is laid out at this length, and then whenever the survey has grown by this part. */
#define FIRST_DRAFT (UINT64_C(8) << 20)
#define DRAFT_PARTS 4

struct loader {
	struct timeline *timeline;
	struct machine *machine;
	struct survey survey;
	size_t *threads; /* of each run */
	uint64_t *moments; /* of each exception */
	uint64_t next_draft; /* a length */
};

static bool is_abandoned(const struct surveyed_run *run)
{
	return !run->identity && !run->is_resumed;
}

/*
 * Code may change its stack for many reasons, so one with no name is another thread only if both
 * stacks are taken up again.
 */
static bool choose_threads(struct loader *loader)
{
	const struct survey *survey = &loader->survey;
	struct map known = { 0 };
	size_t i = 0;

	for (; i < survey->run_count; i++) {
		const struct surveyed_run *run = &survey->runs[i];
		size_t *thread =
			map_insert(&known, run->identity ? run->identity->value | NAMED : run->task,
				   sizeof(*thread));

		if (!thread)
			break;
		if (!*thread && i && (is_abandoned(run) || is_abandoned(run - 1)))
			*thread = loader->threads[i - 1] + 1;
		else if (!*thread)
			*thread = ++loader->machine->thread_count;
		loader->threads[i] = *thread - 1;
	}
	map_free(&known);
	return i == survey->run_count;
}

static uint64_t end_of_run(const struct survey *survey, size_t index)
{
	return index + 1 < survey->run_count ? survey->runs[index + 1].position : survey->length;
}

static bool add_turn(struct machine_thread *thread, struct task_turn turn)
{
	struct task_turn *latest =
		thread->turn_count ? &thread->turns[thread->turn_count - 1] : NULL;

	if (latest && latest->end == turn.position && latest->identity == turn.identity) {
		turn.position = latest->position;
		*latest = turn;
		return true;
	}
	if (!ARRAY_RESERVE(thread->turns, thread->turn_capacity, thread->turn_count + 1))
		return false;
	if (thread->turn_count)
		thread->turns[thread->turn_count - 1].is_final = false;
	thread->turns[thread->turn_count++] = turn;
	return true;
}

static bool make_threads(struct loader *loader)
{
	const struct survey *survey = &loader->survey;
	struct machine *machine = loader->machine;
	bool has_names = qt_trace_definition(loader->timeline->trace, QT_DEFINE_TASK, 0);

	machine->threads = calloc(machine->thread_count + 1, sizeof(*machine->threads));
	for (size_t i = 0; machine->threads && i < survey->run_count; i++) {
		const struct surveyed_run *run = &survey->runs[i];
		struct machine_thread *thread = &machine->threads[loader->threads[i]];
		bool is_final =
			run->has_exited || (is_abandoned(run) && (has_names || run->has_ended));

		thread->stream = *survey->stream;
		thread->stream.tid = (int32_t)loader->threads[i] + 1;
		if (!add_turn(thread, (struct task_turn){ run->position, end_of_run(survey, i),
							  run->identity, is_final }))
			return false;
	}
	return machine->threads;
}

/* An exception is of the thread that runs its handler, and at the level that it interrupts. */
static bool add_stretches(struct loader *loader)
{
	const struct survey *survey = &loader->survey;
	const struct surveyed_exception *exceptions = survey->exceptions;
	struct timeline *timeline = loader->timeline;
	struct stretch next = { 0 };
	size_t run = 0, level = 0, exception = 0;
	bool ok = true;

	for (; ok; next.position += next.length) {
		uint64_t end = survey->length;

		while (run + 1 < survey->run_count && end_of_run(survey, run) <= next.position)
			run++;
		for (;
		     level < survey->level_count && survey->levels[level].position <= next.position;
		     level++)
			next.level = survey->levels[level].level;
		next.stream = &loader->machine->threads[loader->threads[run]].stream;
		for (; ok && exception < survey->exception_count &&
		       exceptions[exception].position <= next.position;
		     exception++) {
			struct stretch taken = next;

			taken.length = 1;
			taken.signal = exceptions[exception].number + 1;
			taken.pc = exceptions[exception].pc;
			taken.flags = exceptions[exception].flags;
			taken.level -= taken.level && (taken.flags & STRETCH_INTERRUPT);
			loader->moments[exception] = next.position + exception;
			ok = timeline_add(timeline, taken);
		}
		if (next.position == end)
			break;
		end = MIN_OF(end, end_of_run(survey, run));
		if (level < survey->level_count)
			end = MIN_OF(end, survey->levels[level].position);
		if (exception < survey->exception_count)
			end = MIN_OF(end, exceptions[exception].position);
		next.length = end - next.position;
		ok = ok && timeline_add(timeline, next);
	}
	while (timeline->count && (timeline->stretches[timeline->count - 1].flags & STRETCH_HIDDEN))
		timeline->count--;
	timeline_end(timeline);
	return ok;
}

/* Of the instruction at @position, or with @first of any exception that comes before it. */
static uint64_t moment_at(const struct survey *survey, uint64_t position, bool first)
{
	return position + SEARCH_FIRST(i, survey->exception_count,
				       survey->exceptions[i].position + first > position);
}

static uint64_t pause_of(const struct loader *loader, size_t index)
{
	const struct survey *survey = &loader->survey;
	const struct surveyed_run *run = &survey->runs[index];
	uint64_t last = moment_at(survey, end_of_run(survey, index), true) - 1;
	uint64_t moment = run->pause.exception ? loader->moments[run->pause.exception - 1]
					       : moment_at(survey, run->pause.position, false);

	return timeline_shown(loader->timeline, run->has_pause ? MIN_OF(moment, last) : last, true);
}

static bool add_pauses(struct loader *loader)
{
	const struct survey *survey = &loader->survey;
	struct machine *machine = loader->machine;

	machine->pauses = calloc(survey->run_count + 1, sizeof(*machine->pauses));
	for (size_t i = 0; machine->pauses && i + 1 < survey->run_count; i++) {
		size_t thread = loader->threads[i];

		if (thread == loader->threads[i + 1] ||
		    survey->runs[i].position == end_of_run(survey, i))
			continue;
		uint64_t moment = pause_of(loader, i);
		const struct stretch *stretch = timeline_stretch(loader->timeline, moment);

		if (stretch->stream != &machine->threads[thread].stream ||
		    (machine->pause_count &&
		     machine->pauses[machine->pause_count - 1].moment > moment))
			continue;
		machine->pauses[machine->pause_count++] =
			(struct debug_pause){ moment, stretch->pc, stretch->stream->tid,
					      stretch->signal ? DEBUG_AT_SIGNAL : 0 };
	}
	return machine->pauses;
}

static void forget_threads(struct machine *machine)
{
	for (size_t i = 0; machine->threads && i < machine->thread_count; i++)
		free(machine->threads[i].turns);
	free(machine->threads);
	machine->threads = NULL;
	machine->thread_count = 0;
}

static void note_revision(struct machine *machine, const struct debug_pause *old, size_t count)
{
	size_t i = 0;

	while (i < MIN_OF(count, machine->pause_count) &&
	       memcmp(&old[i], &machine->pauses[i], sizeof(*old)) == 0)
		i++;
	if (i < count)
		machine->revised_from = MIN_OF(machine->revised_from, old[i].moment);
	if (i < machine->pause_count)
		machine->revised_from = MIN_OF(machine->revised_from, machine->pauses[i].moment);
}

/* Make the threads, the stretches and the pauses anew, from the survey so far. */
static bool lay_out(struct loader *loader)
{
	const struct survey *survey = &loader->survey;
	struct machine *machine = loader->machine;
	struct debug_pause *old = machine->pauses;
	size_t old_count = machine->pause_count;

	forget_threads(machine);
	machine->pauses = NULL;
	loader->timeline->count = machine->pause_count = 0;
	free(loader->threads);
	free(loader->moments);
	loader->threads = calloc(survey->run_count, sizeof(*loader->threads));
	loader->moments = calloc(survey->exception_count + 1, sizeof(*loader->moments));
	bool ok = loader->threads && loader->moments && choose_threads(loader) &&
		  make_threads(loader) && add_stretches(loader) &&
		  (!loader->timeline->count || add_pauses(loader));

	if (ok)
		note_revision(machine, old, old_count);
	free(old);
	return ok;
}

static int add_chunk(void *context, const struct qt_chunk *chunk, struct qt_error *error)
{
	struct loader *loader = context;
	struct survey *survey = &loader->survey;

	if (chunk->stream->id || chunk->position != survey->length)
		return qt_fail(error, QT_ECORRUPT, "the trace is not of the whole run of one vCPU");
	bool ok = code_add_chunk(&loader->timeline->code, chunk) &&
		  !machine_survey_add_chunk(survey, chunk);

	if (ok && survey->run_count && survey->length >= loader->next_draft) {
		loader->next_draft = survey->length + survey->length / DRAFT_PARTS;
		ok = lay_out(loader);
	}
	return ok ? 0 : qt_fail(error, QT_ENOMEM, "out of memory");
}

static bool finish(struct loader *loader)
{
	struct survey *survey = &loader->survey;
	struct machine *machine = loader->machine;
	size_t fault = survey->fault ? survey->fault : survey->unhandled;

	if (!lay_out(loader))
		return false;
	machine->fault = fault ? loader->moments[fault - 1] : 0;
	machine->resets = survey->resets;
	machine->reset_count = survey->reset_count;
	machine->programs = survey->programs;
	survey->resets = NULL;
	survey->programs = (struct map){ 0 };
	return true;
}

int machine_load(struct timeline *timeline, const struct progress *progress, struct qt_error *error)
{
	struct loader loader = { timeline, calloc(1, sizeof(struct machine)),
				 .next_draft = FIRST_DRAFT };
	bool ok = loader.machine && !machine_survey_begin(&loader.survey, timeline->trace);

	timeline->machine = loader.machine;
	int err =
		ok ? chunk_reader_visit(timeline->code.reader, progress, add_chunk, &loader, error)
		   : 0;

	if (!ok || (!err && loader.survey.run_count && !finish(&loader)))
		err = qt_fail(error, QT_ENOMEM, "out of memory");
	machine_survey_free(&loader.survey);
	free(loader.threads);
	free(loader.moments);
	return err;
}

void machine_free(struct machine *machine)
{
	if (!machine)
		return;
	forget_threads(machine);
	free(machine->pauses);
	free(machine->resets);
	map_free(&machine->programs);
	free(machine);
}
