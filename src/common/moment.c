#include "common/moment.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include <qtrail/record.h>

#include "base/array.h"
#include "common/fault.h"
#include "common/positions.h"

#define TAIL_STEPS (4 * LAST_BRANCHES)

static const struct {
	int number;
	const char *name;
} crash_signals[] = {
	{ SIGSEGV, "SIGSEGV" }, { SIGBUS, "SIGBUS" },	{ SIGILL, "SIGILL" }, { SIGFPE, "SIGFPE" },
	{ SIGABRT, "SIGABRT" }, { SIGTRAP, "SIGTRAP" }, { SIGSYS, "SIGSYS" },
};

/* The functions with which Linux begins each. */
static const struct {
	const char *kind, *place;
} kernel_crashes[KERNEL_CRASHES] = {
	[KERNEL_OOPS] = { "oops", "kernel:oops_enter" },
	[KERNEL_PANIC] = { "panic", "kernel:panic" },
};

const char *crash_signal_of(int32_t status)
{
	for (size_t i = 0; i < QT_COUNT(crash_signals); i++) {
		if (status == 128 + crash_signals[i].number)
			return crash_signals[i].name;
	}
	return NULL;
}

static bool is_crash_signal(const char *name)
{
	for (size_t i = 0; name && i < QT_COUNT(crash_signals); i++) {
		if (strcmp(name, crash_signals[i].name) == 0)
			return true;
	}
	return false;
}

int moment_parse(const char *text, void *field, struct qt_error *error)
{
	struct moment_finder *finder = field;
	size_t digits = strspn(text, "0123456789");

	finder->has_thread = digits && text[digits] == ':';
	if (finder->has_thread) {
		finder->thread = strtoll(text, NULL, 10);
		text += digits + 1;
	}
	moment_goal_free(&finder->goal);
	finder->has_position =
		strncmp(text, "0x", 2) != 0 && !qt_parse_count(text, &finder->position);
	if (finder->has_position)
		return 0;
	if (*text == '-' || *text == ':')
		return qt_fail(error, QT_EINVAL, "a position such as 1500 or TID:1500, or a place");
	return moment_goal_parse(&finder->goal, text, error);
}

void kept_space_choose(struct kept_space *kept, const struct qt_process *process)
{
	if (kept->process == process)
		return;
	qt_space_free(kept->copy);
	*kept = (struct kept_space){ process };
}

/* Threads that are killed give their last stores after the end of the one that killed them. */
int kept_space_update(struct kept_space *kept, const struct qt_cursor *cursor,
		      const struct qt_stop *stop)
{
	if (!stop->event || stop->event->kind != QT_EVENT_END ||
	    stop->at.stream->process != kept->process || qt_cursor_thread_count(cursor, NULL) > 1)
		return 0;
	qt_space_free(kept->copy);
	kept->copy = qt_space_copy(qt_cursor_space(cursor, NULL));
	return kept->copy ? 0 : -QT_ENOMEM;
}

const struct qt_space *kept_space_get(const struct kept_space *kept, const struct qt_cursor *cursor)
{
	return kept->copy ? kept->copy : qt_cursor_space(cursor, kept->process);
}

/* Put the state of @stream aside, as @moment. */
static int keep_moment(struct moment_finder *finder, struct moment *moment,
		       const struct qt_stream *stream)
{
	const struct qt_registers *registers = qt_cursor_registers(finder->cursor, stream);
	const struct qt_task *task = qt_cursor_task(finder->cursor, stream);

	moment->at = *qt_cursor_instant(finder->cursor, stream);
	moment->task = task ? task->identity : NULL;
	kept_space_choose(&moment->space, stream->process);
	qt_registers_free(moment->registers);
	moment->registers = registers ? qt_registers_copy(registers) : NULL;
	if (registers && !moment->registers)
		return -QT_ENOMEM;
	return kept_stacks_add(&finder->stacks, task, &moment->stack);
}

/* The trace has no more of @stream. After an exec, another stream has the same thread's id. */
static int leave_stream(struct moment_finder *finder, const struct qt_stream *stream)
{
	const struct qt_instant *last = qt_cursor_instant(finder->cursor, stream);
	const struct qt_instant *longest = &finder->moments[MOMENT_THREAD_END].at;

	if (!finder->has_position)
		return stream == finder->latest
			       ? keep_moment(finder, &finder->moments[MOMENT_END], stream)
			       : 0;
	if (last->insn && stream_number(stream) == finder->thread &&
	    (!longest->stream || last->position > longest->position))
		return keep_moment(finder, &finder->moments[MOMENT_THREAD_END], stream);
	return 0;
}

static int take_end(struct moment_finder *finder, const struct qt_event *end)
{
	const struct qt_stream *stream = finder->chunk->stream;
	uint32_t signal = (uint32_t)end->value;
	bool was_idle = end->number == QT_END_KILLED ||
			(end->number == QT_END_CUT && !finder->chunk->insn_count);

	if (!was_idle || !finder->latest)
		finder->latest = stream;
	int err = leave_stream(finder, stream);

	if (err || end->number != QT_END_SIGNAL || finder->moments[MOMENT_CRASH].at.stream ||
	    (signal && !is_crash_signal(qt_signal_name(finder->trace, signal))))
		return err;
	finder->crash_signal = signal;
	return keep_moment(finder, &finder->moments[MOMENT_CRASH], stream);
}

/* A fatal signal is a branch that leads nowhere. */
static bool is_kept(const struct qt_branch *branch, uint64_t retired)
{
	return (branch->flags & QT_BRANCH_TAKEN) && branch->retired <= retired &&
	       (branch->kind != QT_BRANCH_EXCEPTION || !(branch->flags & QT_BRANCH_NO_TARGET));
}

static void keep_branch(struct moment_finder *finder, const struct qt_chunk *chunk,
			const struct qt_branch *branch)
{
	const struct qt_branch_site *site = qt_branch_site(finder->reader, branch->site);
	struct recent *recent = &finder->recent[chunk->stream->id];
	uint64_t position = chunk->position + branch->retired;

	if (site->insn)
		position -= branch->length > site->insn->size ? 2 : 1;
	recent->taken.branches[recent->taken.count++ % LAST_BRANCHES] = (struct taken_branch){
		position, branch->pc, branch->target, site->mapping, branch->kind, branch->flags,
	};
}

/* Keep the last taken branches among the first @retired instructions of @chunk. */
static int take_branches(struct moment_finder *finder, const struct qt_chunk *chunk,
			 uint64_t retired)
{
	const struct qt_branch *batch;

	if (!finder->reader)
		return 0;
	int count = qt_branch_begin(finder->reader, chunk);

	while (count >= 0 && (count = qt_branch_next(finder->reader, &batch)) > 0) {
		int first = count;

		for (int kept = 0; first && kept < LAST_BRANCHES;)
			kept += is_kept(&batch[--first], retired);
		for (; first < count; first++) {
			if (is_kept(&batch[first], retired))
				keep_branch(finder, chunk, &batch[first]);
		}
	}
	return count;
}

/* The last steps of @chunk, as a chunk for reading branches. They have no events. */
static struct qt_chunk tail_of(const struct qt_chunk *chunk)
{
	struct qt_chunk tail = *chunk;

	tail.steps += chunk->step_count - TAIL_STEPS;
	tail.step_count = TAIL_STEPS;
	tail.previous = chunk->paths[tail.steps[-1]];
	tail.insn_count = tail.event_count = tail.access_count = 0;
	for (uint32_t i = 0; i < TAIL_STEPS; i++)
		tail.insn_count += chunk->paths[tail.steps[i]]->insn_count;
	tail.position += chunk->insn_count - tail.insn_count;
	return tail;
}

/* Those of the whole chunk, of which a short tail usually has enough. */
static int take_last_branches(struct moment_finder *finder)
{
	const struct qt_chunk *chunk = finder->chunk;
	uint32_t last_event = chunk->event_count ? chunk->events[chunk->event_count - 1].step : 0;

	if (finder->reader && chunk->step_count > last_event + TAIL_STEPS) {
		struct branch_ring *taken = &finder->recent[chunk->stream->id].taken;
		const struct branch_ring before = *taken;
		const struct qt_chunk tail = tail_of(chunk);
		int err = take_branches(finder, &tail, UINT64_MAX);

		if (err || taken->count - before.count >= LAST_BRANCHES)
			return err;
		*taken = before;
	}
	return take_branches(finder, chunk, UINT64_MAX);
}

/* Before the chunk's other branches are taken. */
static int take_branches_to_fault(struct moment_finder *finder)
{
	const struct qt_chunk *chunk = finder->chunk;
	struct recent *recent = &finder->recent[chunk->stream->id];

	if (!recent->fault_is_new)
		return 0;
	const struct branch_ring before = recent->taken;
	int err = take_branches(finder, chunk, recent->fault.at.position - chunk->position);

	recent->fault_is_new = false;
	recent->before_fault = recent->taken;
	recent->taken = before;
	return err;
}

static int seek_kernel_crash(struct moment_finder *finder, const struct qt_trace *trace)
{
	int err = 0;

	finder->seeks_kernel_crash &= qt_trace_info(trace)->system && !finder->has_position &&
				      !finder->goal.text &&
				      (!qt_trace_file(trace) || fault_is_kernels(trace));
	for (size_t i = 0; finder->seeks_kernel_crash && !err && i < KERNEL_CRASHES; i++)
		err = moment_goal_parse(&finder->kernel_goals[i], kernel_crashes[i].place, NULL);
	return err;
}

int moment_start(struct moment_finder *finder, const struct qt_trace *trace,
		 struct qt_cursor_opts opts)
{
	const struct qt_stacks_opts stacks = { sizeof(stacks), .flags = QT_STACKS_FRAMES_ONLY };

	opts.size = sizeof(opts);
	opts.stacks = opts.stacks ? opts.stacks : &stacks;
	opts.keep |= (finder->lacks_stacks ? 0 : QT_KEEP_STACKS) |
		     (finder->shows_moment ? QT_KEEP_REGISTERS : 0);
	opts.stops |= QT_STOP_EVENT;
	opts.event_kinds |= 1ULL << QT_EVENT_SIGNAL | 1ULL << QT_EVENT_END;
	if (seek_kernel_crash(finder, trace))
		return -QT_ENOMEM;
	finder->stops_at_fault &=
		!finder->has_position && !finder->goal.text && qt_trace_info(trace)->system;
	if (finder->stops_at_fault || finder->seeks_kernel_crash)
		opts.event_kinds |= 1ULL << QT_EVENT_EXCEPTION;
	if (finder->goal.kind == GOAL_EXCEPTION)
		opts.event_kinds |= 1ULL << QT_EVENT_EXCEPTION | 1ULL << QT_EVENT_INTERRUPT;
	finder->trace = trace;
	if (finder->shows_moment && !(finder->reader = qt_branch_reader_new(trace)))
		return -QT_ENOMEM;
	return qt_cursor_new(trace, &opts, &finder->cursor, NULL);
}

static void take_goal(struct moment_finder *finder, const struct qt_stream *stream)
{
	finder->has_position = finder->has_thread = true;
	finder->position = finder->goal.position;
	finder->thread = stream_number(stream);
}

static int look_for_kernel_crash(struct moment_finder *finder, const struct qt_chunk *chunk)
{
	struct moment_goal *first = NULL;

	for (size_t i = 0; i < KERNEL_CRASHES; i++) {
		struct moment_goal *goal = &finder->kernel_goals[i];
		int err = moment_goal_count(goal, chunk, &finder->goal_error);

		if (err)
			return err;
		if (moment_goal_is_open(goal) || (first && first->position < goal->position))
			continue;
		first = goal;
		finder->kernel_crash = kernel_crashes[i].kind;
	}
	if (first) {
		finder->goal = *first;
		*first = (struct moment_goal){ 0 };
		take_goal(finder, chunk->stream);
	}
	return 0;
}

static int look_for_goal(struct moment_finder *finder, const struct qt_chunk *chunk)
{
	struct moment_goal *goal = &finder->goal;

	if (finder->has_thread && stream_number(chunk->stream) != finder->thread)
		return 0;
	int err = moment_goal_count(goal, chunk, &finder->goal_error);

	if (!moment_goal_is_open(goal))
		take_goal(finder, chunk->stream);
	return err;
}

/* Only a fault comes with the CPU's state. */
static int look_for_fault(struct moment_finder *finder, const struct qt_chunk *chunk)
{
	struct qt_walk walk = qt_walk_begin(chunk);

	for (const struct qt_event *event = chunk->events;
	     chunk->event_count && event < chunk->events + chunk->event_count; event++) {
		if (event->kind != QT_EVENT_EXCEPTION || !event->size)
			continue;
		finder->has_position = finder->has_thread = true;
		finder->position = event_position(&walk, event);
		finder->thread = stream_number(chunk->stream);
		finder->goal.event = event;
		finder->fault =
			qt_trace_definition(chunk->trace, QT_DEFINE_EXCEPTION, event->number)->name;
		finder->fault_state = strndup(event->data, event->size);
		return finder->fault_state ? 0 : -QT_ENOMEM;
	}
	return 0;
}

int moment_feed(struct moment_finder *finder, const struct qt_chunk *chunk)
{
	const struct qt_stream *stream = chunk->stream;

	if (!ARRAY_RESERVE(finder->recent, finder->recent_capacity, (size_t)stream->id + 1))
		return -QT_ENOMEM;
	int err = moment_goal_is_open(&finder->goal) ? look_for_goal(finder, chunk) : 0;

	if (finder->stops_at_fault && !finder->fault)
		err = look_for_fault(finder, chunk);
	if (!err && finder->seeks_kernel_crash && !finder->has_position)
		err = look_for_kernel_crash(finder, chunk);
	if (err)
		return err;
	if (!finder->has_thread && !finder->goal.text) {
		finder->thread = stream_number(stream);
		finder->has_thread = true;
	}
	finder->chunk = chunk;
	if (finder->has_position && !finder->goal.event && stream_number(stream) == finder->thread)
		qt_cursor_stop_at(finder->cursor, stream, finder->position);
	return qt_cursor_feed(finder->cursor, chunk, NULL);
}

static int take_event(struct moment_finder *finder, const struct qt_stop *stop)
{
	struct recent *recent = &finder->recent[stop->at.stream->id];
	int err = stop->event->kind == QT_EVENT_END ? take_end(finder, stop->event) : 0;

	if (stop->event->kind == QT_EVENT_SIGNAL) {
		recent->signal = stop->event->number;
		recent->fault_address = stop->event->value;
		/* A true fault at 0 stops an instruction, unless it is a jump that went there. */
		recent->has_fault_address = stop->event->value || !stop->event->address ||
					    !(stop->at.flags & QT_ITEM_RETIRES);
	}
	if (finder->seeks_kernel_crash && (finder->shows_moment || finder->lacks_stacks) &&
	    stop->event->kind == QT_EVENT_EXCEPTION && stop->at.insn && stop->at.block->privilege &&
	    stop->at.insn->flow != QT_FLOW_SYSCALL) {
		recent->fault_is_new = true;
		err = keep_moment(finder, &recent->fault, stop->at.stream);
	}
	for (size_t i = 0; i < MOMENT_KINDS && !err; i++)
		err = kept_space_update(&finder->moments[i].space, finder->cursor, stop);
	return err;
}

static bool is_the_moment(struct moment_finder *finder, const struct qt_stop *stop)
{
	const struct moment_goal *goal = &finder->goal;

	if (!(stop->reasons & QT_STOP_POSITION))
		return stop->event && stop->event == goal->event;
	if (!goal->insn || stop->at.insn == goal->insn)
		return true;
	/* A handler's first instruction has the position of the one that faulted. */
	qt_cursor_stop_at(finder->cursor, stop->at.stream, finder->position);
	return false;
}

int moment_next(struct moment_finder *finder, const struct qt_stop **stop)
{
	const struct qt_chunk *chunk = finder->chunk;
	int result = qt_cursor_next(finder->cursor, stop, NULL);

	if (!result && qt_cursor_instant(finder->cursor, NULL))
		finder->latest = chunk->stream;
	if (!result)
		result = take_branches_to_fault(finder);
	if (result <= 0)
		return result ? result : take_last_branches(finder);
	if (is_the_moment(finder, *stop)) {
		int err = keep_moment(finder, &finder->moments[MOMENT_REACHED], chunk->stream);

		err = err ? err : take_branches_to_fault(finder);
		return err ? err : take_branches(finder, chunk, finder->position - chunk->position);
	}
	int err = (*stop)->event ? take_event(finder, *stop) : 0;

	return err ? err : 1;
}

/* The position may be just past a thread's last instruction. */
static int check_thread_end(const struct moment_finder *finder, struct qt_run *run)
{
	const char *unit = qt_trace_info(finder->trace)->system ? "CPU" : "thread";
	const struct qt_instant *last = &finder->moments[MOMENT_THREAD_END].at;
	uint64_t end = last->position + (last->flags & QT_ITEM_RETIRES ? 1 : 0);

	if (!last->stream)
		return qt_run_fail(run, QT_ENOENT,
				   "the trace has no %s %" PRId64 "; qtrail info lists them", unit,
				   finder->thread);
	if (end > finder->position)
		return qt_run_fail(run, QT_EINVAL,
				   "instruction %" PRIu64 " of %s %" PRId64
				   " was not kept; qtrail info shows its first",
				   finder->position, unit, finder->thread);
	if (end != finder->position)
		return qt_run_fail(run, QT_EINVAL,
				   "%s %" PRId64 " has no instruction %" PRIu64
				   " in this trace, where it ends at %" PRIu64,
				   unit, finder->thread, finder->position, end);
	return 0;
}

/* An oops goes back to the instruction that faulted, if that is the one which the kernel names. */
static void return_to_fault(struct moment_finder *finder)
{
	struct recent *recent = &finder->recent[moment_reached(finder)->id];
	const char *text = fault_text(finder->trace);
	const char *pc = text ? strstr(text, " pc=") : NULL;

	if (!pc || strtoull(pc + strlen(" pc="), NULL, 0) != instant_pc(&recent->fault.at))
		return;
	finder->moments[MOMENT_CRASH] = recent->fault;
	recent->fault = (struct moment){ 0 };
	recent->taken = recent->before_fault;
}

int moment_finish(struct moment_finder *finder, struct qt_run *run)
{
	const struct qt_stream *stream;
	int err = 0;

	if (moment_goal_is_open(&finder->goal)) {
		err = moment_goal_refuse(&finder->goal, finder->trace, &finder->goal_error);
		return qt_run_fail(run, err, "--at: %s", finder->goal_error.message);
	}
	for (uint32_t id = 0; !err && (stream = qt_trace_stream(finder->trace, id)); id++)
		err = qt_cursor_instant(finder->cursor, stream) ? leave_stream(finder, stream) : 0;
	if (finder->kernel_crash && moment_reached(finder))
		return_to_fault(finder);
	if (!err && finder->has_position && !moment_reached(finder))
		err = check_thread_end(finder, run);
	return err || finder->lacks_stacks ? err
					   : qt_stacks_finish(qt_cursor_stacks(finder->cursor));
}

const char *moment_crash_signal(const struct moment_finder *finder)
{
	if (finder->fault || finder->kernel_crash)
		return finder->fault ? finder->fault : finder->kernel_crash;
	if (!finder->moments[MOMENT_CRASH].at.stream || finder->has_position)
		return NULL;
	return finder->crash_signal ? qt_signal_name(finder->trace, finder->crash_signal)
				    : crash_signal_of(qt_trace_info(finder->trace)->status);
}

const struct moment *moment_found(const struct moment_finder *finder)
{
	if (finder->kernel_crash && finder->moments[MOMENT_CRASH].at.stream)
		return &finder->moments[MOMENT_CRASH];
	if (finder->has_position)
		return &finder->moments[moment_reached(finder) ? MOMENT_REACHED
							       : MOMENT_THREAD_END];
	return &finder->moments[moment_crash_signal(finder) ? MOMENT_CRASH : MOMENT_END];
}

void moment_free(struct moment_finder *finder)
{
	for (size_t i = 0; i < MOMENT_KINDS; i++) {
		qt_registers_free(finder->moments[i].registers);
		qt_space_free(finder->moments[i].space.copy);
	}
	free(finder->fault_state);
	for (size_t i = 0; i < finder->recent_capacity; i++)
		qt_registers_free(finder->recent[i].fault.registers);
	for (size_t i = 0; i < KERNEL_CRASHES; i++)
		moment_goal_free(&finder->kernel_goals[i]);
	free(finder->recent);
	moment_goal_free(&finder->goal);
	kept_stacks_free(&finder->stacks);
	qt_branch_reader_free(finder->reader);
	qt_cursor_free(finder->cursor);
}
