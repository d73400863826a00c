#include "debug/player.h"

#include <inttypes.h>
#include <unistd.h>

#include <qtrail/record.h>

#include "base/array.h"
#include "base/search.h"
#include "debug/machine/machine.h"
#include "debug/sweep.h"

#define USUAL_BUDGET (UINT64_C(2) << 30)
#define HOST_MEMORY_PARTS 8 /* of which the usual budget is at most one */
#define FIRST_SEARCH_SLICE (UINT64_C(64) << 10)
#define LEAST_SPACING (UINT64_C(4) << 20)
#define SPACINGS 80 /* in a whole run */
/*
 * On the way to a moment, checkpoints are left at one of these distances before it, and at
 * multiples. A debugger that only goes forwards may stop very often.
 */
#define NEAREST_APPROACH (UINT64_C(4) << 10)
#define NEAREST_FORWARD_APPROACH (UINT64_C(1) << 20)
#define APPROACH_FACTOR 16

static uint64_t count_insns(const struct qt_trace *trace, const struct qt_process *process)
{
	const struct qt_stream *stream;
	uint64_t count = 0;

	for (uint32_t id = 0; (stream = qt_trace_stream(trace, id)); id++) {
		const struct qt_file_stream *stored = qt_trace_file_stream(trace, id);

		count += stored && stream->process == process ? stored->instructions : 0;
	}
	return count;
}

int player_start(struct player *player, const struct feed *file, const struct qt_process *process,
		 struct qt_error *error)
{
	struct checkpoints *checkpoints = &player->checkpoints;
	uint64_t host_memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize();
	struct debug_stop stop = { 0 };

	if (!checkpoints->budget)
		checkpoints->budget = MIN_OF(USUAL_BUDGET, host_memory / HOST_MEMORY_PARTS);
	checkpoints->length = count_insns(file->trace, process);
	if (!checkpoints->length)
		return qt_fail(error, QT_ENOENT, "process %u ran no instruction", process->id);
	int first =
		replicas_start(file, process, player->progress, &stop, &player->replicas, error);

	if (first < 0)
		return first;
	checkpoints->each[checkpoints->count++] = (struct checkpoint){ 0, first, stop.cost };
	return 0;
}

void player_free(struct player *player)
{
	runner_end(&player->runner);
	checkpoints_drop_from(&player->checkpoints, 0);
	replicas_free(player->replicas);
}

/* As runners_await(). */
static int await_runner(struct player *player, bool waits, struct qt_error *error)
{
	size_t which = 0;
	int result = runners_await(&player->runner, 1, waits, &which, error);

	player->runs_alone |= result > 0 && player->runner.stop.runs_alone;
	return result;
}

/* Those of a machine, on the runner's way to @goal. */
static int send_pauses(struct player *player, uint64_t goal, struct qt_error *error)
{
	const struct machine *machine = player->timeline->machine;
	const struct debug_pause *pauses = machine->pauses;
	const uint64_t at = player->runner.at;
	const size_t most = REPLAY_PIECE / sizeof(*pauses);
	size_t next = at ? SEARCH_FIRST(i, machine->pause_count, pauses[i].moment > at) : 0;
	size_t end = SEARCH_FIRST(i, machine->pause_count, pauses[i].moment > goal);
	struct replica_answer answer;
	int err = 0;

	for (; !err && next < end; next += most)
		err = replicas_order(player->replicas, player->runner.replica,
				     (struct debug_order){ DEBUG_ADD_PAUSES }, pauses + next,
				     MIN_OF(end - next, most) * sizeof(*pauses), &answer, error);
	if (err)
		runner_end(&player->runner);
	return err;
}

static int send_run(struct player *player, struct debug_order order,
		    const struct watch_search *search, struct qt_error *error)
{
	int err = player->timeline->machine ? send_pauses(player, order.number, error) : 0;

	return err ? err : runner_send(&player->runner, order, search, error);
}

/* Run to @moment, which is not behind. @search may be NULL. */
static int run(struct player *player, uint64_t moment, struct watch_search *search,
	       struct qt_error *error)
{
	struct debug_order order = runner_order(player->timeline, moment);

	order.flags |= player->expects_search ? DEBUG_SEES_ACCESSES : 0;
	int result = send_run(player, order, search, error);

	if (!result)
		result = await_runner(player, true, error);
	if (result > 0 && search)
		search->hit = player->runner.stop.hit;
	return MIN_OF(result, 0);
}

static int begin_runner(struct player *player, const struct checkpoint *checkpoint,
			struct qt_error *error)
{
	player->is_changed = false;
	checkpoints_branch(&player->checkpoints, checkpoint);
	return runner_begin(&player->runner, player->replicas, checkpoint, error);
}

static uint64_t spacing_of(const struct player *player)
{
	return MAX_OF(player->checkpoints.length / SPACINGS, LEAST_SPACING);
}

/* Leave a checkpoint here, unless there is one less than @distance before. */
static int leave_checkpoint(struct player *player, uint64_t distance, struct qt_error *error)
{
	struct runner *runner = &player->runner;
	struct checkpoints *checkpoints = &player->checkpoints;

	if (runner->at - checkpoints_before(checkpoints, runner->at)->moment < distance ||
	    !checkpoints_afford(checkpoints, runner->at, runner->stop.cost,
				distance < spacing_of(player)))
		return 0;
	int replica = replicas_copy(player->replicas, runner->replica, error);

	if (replica < 0)
		return replica;
	checkpoints_add(checkpoints, (struct checkpoint){ runner->at, replica, runner->stop.cost });
	runner->stop.cost.changed = 0;
	return 0;
}

/* Of a slice towards @end, of at most @length. It ends where a checkpoint may be due. */
static uint64_t slice_end(const struct player *player, uint64_t end, uint64_t length)
{
	uint64_t at = player->runner.at, spacing = spacing_of(player);
	uint64_t since = at - checkpoints_before(&player->checkpoints, at)->moment;

	return MIN_OF(end, at + MIN_OF(length, spacing - since % spacing));
}

static int run_slice(struct player *player, uint64_t end, uint64_t length,
		     struct watch_search *search, struct qt_error *error)
{
	int err = run(player, slice_end(player, end, length), search, error);

	return err ? err : leave_checkpoint(player, spacing_of(player), error);
}

static bool is_running(const struct runner *runner)
{
	return runner->replicas && runner->goal > runner->at;
}

/* What has run past a pause that has changed since may show its threads wrongly. */
static void follow_revision(struct player *player)
{
	struct machine *machine = player->timeline->machine;
	struct runner *runner = &player->runner;

	if (machine && runner->goal >= machine->revised_from) {
		runner_end(runner);
		*runner = (struct runner){ 0 };
		checkpoints_drop_from(&player->checkpoints, machine->revised_from);
	}
	if (machine)
		machine->revised_from = UINT64_MAX;
}

void player_get_ahead(struct player *player, uint64_t moment)
{
	const struct timeline *timeline = player->timeline;
	struct runner *runner = &player->runner;
	uint64_t end =
		MIN_OF(moment, timeline->machine ? timeline->last : player->checkpoints.length);
	struct qt_error ignored;

	end -= MIN_OF(end, LEAST_SPACING);
	replicas_refuse_journal(player->replicas, true);
	follow_revision(player);
	if (is_running(runner)) {
		if (await_runner(player, false, &ignored) <= 0)
			return;
		leave_checkpoint(player, spacing_of(player), &ignored);
	} else if (!runner->goal && !runner->replicas && end) {
		begin_runner(player, checkpoints_before(&player->checkpoints, end - 1), &ignored);
	}
	if (!runner->replicas || runner->at >= end)
		return;
	struct debug_order order = { DEBUG_RUN, DEBUG_ANY_THREAD,
				     .number = slice_end(player, end, LONGEST_SLICE) };

	send_run(player, timeline->machine ? runner_order(timeline, order.number) : order, NULL,
		 &ignored);
}

void player_catch_up(struct player *player)
{
	struct qt_error ignored;

	follow_revision(player);
	if (is_running(&player->runner))
		await_runner(player, true, &ignored);
	replicas_refuse_journal(player->replicas, false);
}

/* How far before a moment that lies @distance ahead the next checkpoint is to be; or 0. */
static uint64_t approach_for(const struct player *player, uint64_t distance, uint64_t nearest)
{
	uint64_t approach = 0;

	for (uint64_t next = nearest; next * 2 < MIN_OF(distance, spacing_of(player));
	     next *= APPROACH_FACTOR)
		approach = next;
	return approach;
}

static int check_pc(struct player *player, struct qt_error *error)
{
	struct runner *runner = &player->runner;
	const struct stretch *stretch = timeline_stretch(player->timeline, runner->at);
	const struct qt_insn *insn;
	int err = timeline_insn(player->timeline, runner->at, &insn, error);
	uint64_t expected = insn ? insn->pc : stretch->pc;

	if (err || runner->stop.pc == expected)
		return err;
	runner_end(runner);
	return qt_fail(error, QT_EGUEST,
		       "the replay departs from the recording before position %" PRIu64
		       " of stream %u: the recording ran 0x%" PRIx64 ", but the replay 0x%" PRIx64,
		       timeline_position(player->timeline, stretch->stream, runner->at),
		       stretch->stream->id, expected, runner->stop.pc);
}

static int approach(struct player *player, uint64_t moment, uint64_t patience,
		    struct qt_error *error)
{
	const struct checkpoint *best = checkpoints_before(&player->checkpoints, moment);
	const struct runner *runner = &player->runner;
	bool goes_on = runner->replicas && !player->is_changed && runner->at <= moment &&
		       runner->at + NEAREST_FORWARD_APPROACH >= best->moment;
	int err = goes_on ? 0 : begin_runner(player, best, error);

	if (!err && !goes_on)
		err = run(player, runner->at, NULL, error);
	for (const uint64_t start = runner->at; !err && runner->at < moment;) {
		uint64_t short_by =
			approach_for(player, moment - runner->at,
				     goes_on ? NEAREST_FORWARD_APPROACH : NEAREST_APPROACH);

		if (progress_tell(player->progress, "replaying", runner->at - start,
				  moment - start) &&
		    runner->at > patience)
			return PLAYER_INTERRUPTED;
		err = run_slice(player, moment - short_by, LONGEST_SLICE, NULL, error);
		if (!err && short_by && runner->at == moment - short_by)
			err = leave_checkpoint(player, short_by, error);
	}
	return err;
}

int player_go(struct player *player, uint64_t moment, uint64_t patience, struct qt_error *error)
{
	int result = approach(player, moment, patience, error);

	return result ? result : check_pc(player, error);
}

/* Slices grow, since what runs past the hit must be undone. */
static int search_forward(struct player *player, struct watch_search *search,
			  struct qt_error *error)
{
	struct range *range = &search->range;
	const uint64_t start = range->from;
	int err = approach(player, start, UINT64_MAX, error);

	for (uint64_t length = FIRST_SEARCH_SLICE;
	     !err && range->from < range->to && !search->hit.accesses;
	     length = MIN_OF(2 * length, LONGEST_SLICE)) {
		if (progress_tell(player->progress, "searching", range->from - start,
				  range->to - start))
			return PLAYER_INTERRUPTED;
		err = run_slice(player, range->to, length, search, error);
		range->from = player->runner.at;
	}
	return err;
}

int player_search(struct player *player, struct watch_search *search, struct qt_error *error)
{
	search->hit = (struct debug_hit){ 0 };
	if (!search->watches->count || search->range.from >= search->range.to)
		return 0;
	if (!search->range.backward)
		return search_forward(player, search, error);
	runner_end(&player->runner);
	return sweep_back(player, search, error);
}

int player_order(struct player *player, struct debug_order order, const void *bytes, size_t size,
		 struct replica_answer *answer, struct qt_error *error)
{
	bool changes = order.kind == DEBUG_WRITE_MEMORY || order.kind == DEBUG_WRITE_REGISTER ||
		       order.kind == DEBUG_RUN_ASIDE || order.kind == DEBUG_READ_DEVICE;
	int err = changes && !player->is_changed ? leave_checkpoint(player, NEAREST_APPROACH, error)
						 : 0;

	player->is_changed |= changes;
	if (!err)
		err = replicas_order(player->replicas, player->runner.replica, order, bytes, size,
				     answer, error);
	if (err)
		runner_end(&player->runner);
	return err;
}
