#include "debug/moves.h"

#include <stdlib.h>

#include "base/array.h"
#include "debug/machine/machine.h"

/* What is looked for on the way to a stop. */
struct lookout {
	struct range events, accesses; /* breakpoints and signals; and watchpoints */
	struct thread_filter event_filter, access_filter;
};

static bool accepts(struct thread_filter filter, const struct qt_stream *stream)
{
	return !(filter.flags &
		 (stream == filter.stream ? DEBUG_ALL_BUT_WATCHED : DEBUG_ONLY_WATCHED));
}

static struct stop stop_at(const struct mover *mover, enum stop_kind kind, uint64_t moment)
{
	return (struct stop){ kind, moment, timeline_stretch(mover->timeline, moment)->stream };
}

/* Leave of @range what comes before @moment in its direction, where an access may come at it. */
static void shorten(struct range *range, uint64_t moment)
{
	if (range->backward)
		range->from = MAX_OF(range->from, moment);
	else
		range->to = MIN_OF(range->to, moment);
}

static int find_breakpoint(struct mover *mover, struct range range, struct thread_filter filter,
			   struct stop *stop, struct qt_error *error)
{
	const struct qt_insn *insn = NULL;
	uint64_t moment = 0;
	int result;

	while ((result = timeline_find(mover->timeline, &mover->breakpoints, range, &moment,
				       error)) > 0) {
		const struct stretch *stretch = timeline_stretch(mover->timeline, moment);

		if (accepts(filter, stretch->stream))
			break;
		if (range.backward)
			range.to = stretch->moment;
		else
			range.from = stretch->moment + stretch->length;
	}
	if (result > 0)
		result = timeline_insn(mover->timeline, moment, &insn, error);
	if (insn) {
		*stop = stop_at(mover, STOP_BREAKPOINT, moment);
		stop->breakpoint_kinds = breakpoints_at(&mover->breakpoints, insn->pc);
	}
	return result;
}

/* An instruction that faults does not retire, but its breakpoint comes before its signal. */
static bool stops_at_signal(const struct mover *mover, const struct stretch *stretch, bool backward,
			    struct stop *stop)
{
	const struct timeline *timeline = mover->timeline;
	bool is_passed = timeline->machine ||
			 mover->passed_signals[signal_for_gdb(timeline->trace, stretch->signal)];
	uint32_t kinds = timeline_is_fault(timeline, stretch)
				 ? breakpoints_at(&mover->breakpoints, stretch->pc)
				 : 0;

	if (is_passed && !kinds)
		return false;
	*stop = stop_at(mover, is_passed || (kinds && !backward) ? STOP_BREAKPOINT : STOP_SIGNAL,
			stretch->moment);
	stop->breakpoint_kinds = kinds;
	return true;
}

static void find_signal(const struct mover *mover, struct range range, struct thread_filter filter,
			struct stop *stop)
{
	if (range.from >= range.to)
		return;
	const struct stretch *first = timeline_stretch(mover->timeline, range.from);
	const struct stretch *last = timeline_stretch(mover->timeline, range.to - 1);

	for (ptrdiff_t i = 0; i <= last - first; i++) {
		const struct stretch *stretch = range.backward ? last - i : first + i;

		if (stretch->signal && accepts(filter, stretch->stream) &&
		    stops_at_signal(mover, stretch, range.backward, stop))
			return;
	}
}

/* A return comes before the signal or the breakpoint at its moment, and is told with the latter. */
static void find_syscall(const struct mover *mover, struct range range, struct thread_filter filter,
			 struct stop *stop)
{
	const struct syscall_stop *found = NULL;
	const struct stop *now = &mover->stop;

	if (range.backward) {
		range.to += now->kind == STOP_SIGNAL && now->moment == range.to;
		shorten(&range, stop->moment + (stop->kind == STOP_SIGNAL));
	} else {
		range.from += now->kind == STOP_SYSCALL && now->moment == range.from;
		shorten(&range, stop->moment + 1);
	}
	while ((found = syscalls_find(&mover->timeline->syscalls, range, found))) {
		if (accepts(filter, found->stream)) {
			*stop = (struct stop){ STOP_SYSCALL, found->moment, found->stream,
					       .syscall = found };
			return;
		}
	}
}

/* A thread that exits writes to memory, and is then gone; and a new one may not be there yet. */
static struct stop stop_at_hit(const struct mover *mover, struct debug_hit hit, bool backward)
{
	const struct timeline *timeline = mover->timeline;
	const struct qt_stream *thread = timeline_thread(timeline, hit.tid, hit.moment);
	const struct qt_stream *running = timeline_stretch(timeline, hit.moment)->stream;
	bool is_after = mover->stops_before_access == backward;
	struct stop stop = stop_at(mover, STOP_WATCHPOINT,
				   timeline_shown(timeline, hit.moment + is_after, !is_after));
	uint64_t other;

	if (thread && !timeline_previous(timeline, thread, hit.moment + 1, &other) &&
	    timeline_next(timeline, running, hit.moment + 1, &other))
		thread = running;
	if (thread && timeline_next(timeline, thread, stop.moment, &other))
		stop.thread = thread;
	stop.hit = hit;
	return stop;
}

/* A machine's replay does not know which task runs, so the others' hits are passed here. */
static int search_machine(struct mover *mover, struct watch_search *search, struct qt_error *error)
{
	const struct thread_filter filter = search->filter;
	struct range rest = { timeline_shown(mover->timeline, search->range.from, true),
			      timeline_shown(mover->timeline, search->range.to, false),
			      search->range.backward };
	int result;

	search->range = rest;
	search->filter = (struct thread_filter){ 0 };
	while (!(result = player_search(mover->player, search, error)) && search->hit.accesses) {
		const struct stretch *stretch =
			timeline_stretch(mover->timeline, search->hit.moment);

		if (accepts(filter, stretch->stream))
			break;
		if (rest.backward)
			rest.to = timeline_shown(mover->timeline, stretch->moment, true);
		else
			rest.from = timeline_shown(mover->timeline,
						   stretch->moment + stretch->length, false);
		search->range = rest;
	}
	return result;
}

static int find_access(struct mover *mover, struct watch_search search, struct stop *stop,
		       struct qt_error *error)
{
	const struct range range = search.range;
	int result = mover->timeline->machine ? search_machine(mover, &search, error)
					      : player_search(mover->player, &search, error);

	if (result == PLAYER_INTERRUPTED)
		*stop = stop_at(mover, STOP_INTERRUPT,
				range.backward ? search.range.to : search.range.from);
	else if (!result && search.hit.accesses)
		*stop = stop_at_hit(mover, search.hit, range.backward);
	return MIN_OF(result, 0);
}

/* Replace @stop with whatever comes before it. */
static int look_out(struct mover *mover, struct lookout lookout, struct stop *stop,
		    struct qt_error *error)
{
	const struct range whole = lookout.events;
	int err = find_breakpoint(mover, lookout.events, lookout.event_filter, stop, error);

	if (err)
		return err;
	if (stop->kind == STOP_BREAKPOINT)
		shorten(&lookout.events, stop->moment);
	find_signal(mover, lookout.events, lookout.event_filter, stop);
	find_syscall(mover, whole, lookout.event_filter, stop);
	shorten(&lookout.accesses, stop->moment);
	return find_access(
		mover,
		(struct watch_search){ &mover->watches, lookout.access_filter, lookout.accesses },
		stop, error);
}

/* Whether the thread is in the system after @moment, until its next one. */
static int enters_system(struct mover *mover, uint64_t moment, bool *enters, struct qt_error *error)
{
	const struct qt_insn *insn;
	int err = timeline_insn(mover->timeline, moment, &insn, error);

	*enters = !insn || insn->flow == QT_FLOW_SYSCALL;
	return err;
}

/* Where a move ends if nothing stops it. */
static struct stop stop_at_limit(const struct mover *mover, const struct move *move)
{
	const struct timeline *timeline = mover->timeline;
	struct stop stop = stop_at(mover, move->backward ? STOP_BEGIN : STOP_END,
				   move->backward ? 0 : timeline->last);
	uint64_t now = mover->stop.moment, moment = now;

	if (move->until)
		return stop_at(mover, STOP_PLAIN, move->until);
	if (!move->is_alone && move->backward && !move->steps && mover->reports_libraries &&
	    libraries_mapped_before(&timeline->libraries, now, &moment))
		return stop_at(mover, STOP_LIBRARIES, moment);
	if (!move->is_alone)
		return stop;
	if (move->backward) {
		timeline_next(timeline, move->thread, 0, &moment);
		return (struct stop){ STOP_BEGIN, MIN_OF(moment, now), move->thread };
	}
	timeline_previous(timeline, move->thread, timeline->last + 1, &moment);
	return moment == timeline->last ? stop
					: stop_at(mover, STOP_THREAD_END, MAX_OF(moment + 1, now));
}

/* @stop is left alone if the thread does not come out of what it does at @moment. */
static int aim_past(struct mover *mover, const struct qt_stream *thread, uint64_t moment,
		    struct stop *stop, struct qt_error *error)
{
	uint64_t next = 0;

	while (timeline_next(mover->timeline, thread, moment + 1, &next)) {
		uint64_t branch = next;
		bool enters = false;
		int err = timeline_leave_slot(mover->timeline, &branch, error);

		if (!err)
			err = enters_system(mover, moment, &enters, error);
		if (err || branch == next) {
			*stop = (struct stop){ STOP_PLAIN, enters ? next : moment + 1, thread };
			return err;
		}
		moment = next;
	}
	return 0;
}

static int aim_step_forward(struct mover *mover, const struct qt_stream *thread, struct stop *stop,
			    struct qt_error *error)
{
	uint64_t now = mover->stop.moment, next = 0, previous = 0;
	bool is_in_system = false;
	int err = 0;

	if (!timeline_next(mover->timeline, thread, now, &next))
		return 0;
	if (next > now && timeline_previous(mover->timeline, thread, now, &previous))
		err = enters_system(mover, previous, &is_in_system, error);
	if (err || is_in_system)
		*stop = stop_at(mover, STOP_PLAIN, next);
	else if (timeline_stretch(mover->timeline, next)->signal &&
		 (next > now || mover->stop.kind != STOP_SIGNAL))
		*stop = stop_at(mover, STOP_SIGNAL, next);
	else
		err = aim_past(mover, thread, next, stop, error);
	return err;
}

static int aim_step_backward(struct mover *mover, const struct qt_stream *thread, struct stop *stop,
			     struct qt_error *error)
{
	*stop = (struct stop){ STOP_BEGIN, mover->stop.moment, thread };
	if (!timeline_previous(mover->timeline, thread, stop->moment, &stop->moment))
		return 0;
	stop->kind = STOP_PLAIN;
	return timeline_leave_slot(mover->timeline, &stop->moment, error);
}

/* After a watchpoint, a debugger may step only to complete the access. */
static void aim_machine_step(const struct mover *mover, const struct move *move, struct stop *stop)
{
	bool exact = mover->stop.kind == STOP_WATCHPOINT && mover->stops_before_access;
	uint64_t moment;

	if (machine_step(mover->timeline, move->thread, mover->stop.moment, move->backward, exact,
			 &moment))
		*stop = (struct stop){ STOP_PLAIN, moment, move->thread };
	else if (move->backward)
		*stop = (struct stop){ STOP_BEGIN, mover->stop.moment, move->thread };
}

/*
 * A debugger steps to complete an access. If that came with a change of threads, as another
 * process's may, a step of either thread could pass many more.
 */
static bool completes_between_threads(const struct mover *mover, const struct move *move)
{
	const struct timeline *timeline = mover->timeline;
	const struct stop *now = &mover->stop;

	return now->kind == STOP_WATCHPOINT && mover->stops_before_access && !timeline->machine &&
	       (move->steps || move->is_alone) && move->thread == now->thread &&
	       move->backward == (now->moment > now->hit.moment) &&
	       timeline_stretch(timeline, now->hit.moment)->stream !=
		       timeline_stretch(timeline, MIN_OF(now->hit.moment + 1, timeline->last))
			       ->stream;
}

static struct lookout lookout_for(const struct mover *mover, const struct move *move,
				  const struct stop *aim)
{
	uint64_t now = mover->stop.moment;
	bool passes_handlers = move->steps && mover->timeline->machine;
	struct lookout lookout = { .event_filter.stream = move->thread };

	lookout.event_filter.flags = move->is_alone ? DEBUG_ONLY_WATCHED : 0;
	lookout.access_filter = lookout.event_filter;
	lookout.event_filter.flags |= move->steps && !passes_handlers ? DEBUG_ALL_BUT_WATCHED : 0;
	if (move->backward) {
		lookout.accesses = lookout.events = (struct range){ aim->moment, now, true };
		lookout.events.from += passes_handlers;
		return lookout;
	}
	lookout.accesses = lookout.events = (struct range){ now, aim->moment };
	lookout.events.from += mover->stop.kind == STOP_SIGNAL || passes_handlers;
	lookout.events.to += aim->kind == STOP_END;
	return lookout;
}

/*
 * Some debuggers step by a breakpoint at the next instruction. A thread that loses its turn is
 * there as soon as it has run the one before.
 */
static int stop_before_turn(struct mover *mover, struct stop *stop, struct qt_error *error)
{
	uint64_t previous = 0;
	bool enters = true;
	int err = 0;

	if (timeline_previous(mover->timeline, stop->thread, stop->moment, &previous) &&
	    previous >= mover->stop.moment && previous + 1 < stop->moment)
		err = enters_system(mover, previous, &enters, error);
	if (!enters)
		stop->moment = previous + 1;
	return err;
}

static int find_stop(struct mover *mover, const struct move *move, struct stop *stop,
		     struct qt_error *error)
{
	int err = 0;

	if (completes_between_threads(mover, move)) {
		*stop = (struct stop){ STOP_PLAIN, mover->stop.hit.moment + !move->backward,
				       move->thread };
		return move->backward ? timeline_leave_slot(mover->timeline, &stop->moment, error)
				      : 0;
	}
	*stop = stop_at_limit(mover, move);
	if (move->steps && mover->timeline->machine)
		aim_machine_step(mover, move, stop);
	else if (move->steps)
		err = move->backward ? aim_step_backward(mover, move->thread, stop, error)
				     : aim_step_forward(mover, move->thread, stop, error);
	if (!err)
		err = look_out(mover, lookout_for(mover, move, stop), stop, error);
	if (!err && move->is_alone && !move->backward && stop->kind == STOP_BREAKPOINT &&
	    !mover->timeline->machine)
		err = stop_before_turn(mover, stop, error);
	return err;
}

/* @stop is STOP_PLAIN if they have nothing. */
static int search_skipped_turns(struct mover *mover, struct stop *stop, struct qt_error *error)
{
	const struct skipped_turns *skipped = &mover->skipped;
	uint64_t now = mover->stop.moment;
	struct range range = { MIN_OF(now, skipped->since), MAX_OF(now, skipped->since),
			       skipped->backward };
	struct thread_filter filter = { skipped->thread, DEBUG_ALL_BUT_WATCHED };

	*stop = stop_at(mover, STOP_PLAIN, now);
	return look_out(mover, (struct lookout){ range, range, filter, filter }, stop, error);
}

/* A debugger completes an access without its watchpoints, before it wants to hear of more. */
static int search_unreported(struct mover *mover, const struct move *move, struct stop *stop,
			     struct qt_error *error)
{
	struct unreported *unreported = &mover->unreported;
	const struct watch_search search = { &unreported->watches,
					     { move->thread,
					       move->is_alone ? DEBUG_ONLY_WATCHED : 0 },
					     unreported->range };

	if (mover->stop.kind == STOP_WATCHPOINT && mover->stops_before_access &&
	    !mover->watches.count)
		return 0;
	watchpoints_keep(&unreported->watches, &mover->watches);
	int err = move->backward == unreported->range.backward
			  ? find_access(mover, search, stop, error)
			  : 0;

	if (stop->kind == STOP_WATCHPOINT)
		watchpoints_remove_at(&unreported->watches, stop->hit.address);
	else
		unreported->watches.count = 0;
	return err;
}

static int note_unreported(struct mover *mover, struct debug_hit hit, bool backward,
			   struct qt_error *error)
{
	if (!watchpoints_copy(&mover->unreported.watches, &mover->watches))
		return qt_fail(error, QT_ENOMEM, "out of memory");
	watchpoints_remove_at(&mover->unreported.watches, hit.address);
	mover->unreported.range = (struct range){ hit.moment, hit.moment + 1, backward };
	return 0;
}

static int find_new_stop(struct mover *mover, const struct move *move, struct stop *stop,
			 struct qt_error *error)
{
	int err = 0;

	if (!move->is_alone && mover->skipped.thread && mover->skipped.backward == move->backward)
		err = search_skipped_turns(mover, stop, error);
	if (!err && stop->kind == STOP_PLAIN)
		err = find_stop(mover, move, stop, error);
	if (!err && stop->kind == STOP_WATCHPOINT)
		err = note_unreported(mover, stop->hit, move->backward, error);
	return err;
}

/* After a watchpoint, a debugger only completes the access. */
static void note_skipped_turns(struct mover *mover, const struct move *move, uint64_t moment)
{
	uint64_t from = MIN_OF(mover->stop.moment, moment), to = MAX_OF(mover->stop.moment, moment);

	if (!move->is_alone || mover->skipped.backward != move->backward)
		mover->skipped.thread = NULL;
	if (!move->is_alone || mover->skipped.thread || from == to ||
	    (mover->stop.kind == STOP_WATCHPOINT && mover->stops_before_access))
		return;
	const struct stretch *last = timeline_stretch(mover->timeline, to - 1);

	for (const struct stretch *stretch = timeline_stretch(mover->timeline, from);
	     stretch <= last; stretch++) {
		if (stretch->stream != move->thread)
			mover->skipped = (struct skipped_turns){ move->thread, mover->stop.moment,
								 move->backward };
	}
}

/* The user may stop it short once it is past @patience. */
static int arrive(struct mover *mover, struct stop stop, uint64_t patience, struct qt_error *error)
{
	int result = player_go(mover->player, stop.moment, patience, error);

	if (result == PLAYER_INTERRUPTED) {
		stop.moment = mover->player->runner.at;
		result = timeline_leave_slot(mover->timeline, &stop.moment, error);
		stop = stop_at(mover, STOP_INTERRUPT, stop.moment);
		if (!result)
			result = player_go(mover->player, stop.moment, UINT64_MAX, error);
	}
	if (!result)
		mover->stop = stop;
	return result;
}

static int move_once(struct mover *mover, const struct move *move, struct qt_error *error)
{
	struct stop stop = { STOP_PLAIN };

	mover->player->expects_search = mover->watches.count;
	int err = search_unreported(mover, move, &stop, error);

	if (!err && stop.kind == STOP_PLAIN)
		err = find_new_stop(mover, move, &stop, error);
	if (!err &&
	    (stop.kind == STOP_INTERRUPT ||
	     (stop.kind == STOP_WATCHPOINT && !move->backward && mover->stops_before_access)))
		err = timeline_leave_slot(mover->timeline, &stop.moment, error);
	if (err)
		return err;
	note_skipped_turns(mover, move, stop.moment);
	bool may_fall_short = !move->backward && !move->is_alone && stop.kind != STOP_INTERRUPT;

	return arrive(mover, stop, may_fall_short ? mover->stop.moment : UINT64_MAX, error);
}

int mover_move(struct mover *mover, const struct move *move, struct qt_error *error)
{
	int err = move_once(mover, move, error);
	const struct stop *stop = &mover->stop;
	const struct stretch *stretch = timeline_stretch(mover->timeline, stop->moment);
	struct move rest = { move->thread, .is_alone = move->is_alone, .until = stop->moment };

	if (err || !move->within.end || move->backward || stop->kind != STOP_PLAIN ||
	    stretch->stream != move->thread || stretch->signal)
		return err;
	/* If this falls short of the range's end, the debugger steps again. */
	err = timeline_pass(mover->timeline, move->within, &rest.until, error);
	if (!err)
		err = timeline_leave_slot(mover->timeline, &rest.until, error);
	return err || rest.until <= stop->moment ? err : move_once(mover, &rest, error);
}

int mover_jump(struct mover *mover, uint64_t moment, struct qt_error *error)
{
	moment = timeline_shown(mover->timeline, moment, true);
	int err = timeline_leave_slot(mover->timeline, &moment, error);

	mover->skipped.thread = NULL;
	mover->unreported.watches.count = 0;
	mover->player->expects_search = false;
	return err ? err : arrive(mover, stop_at(mover, STOP_PLAIN, moment), 0, error);
}

void mover_free(struct mover *mover)
{
	free(mover->breakpoints.each);
	free(mover->watches.each);
	free(mover->unreported.watches.each);
}
