/* The beginning and the end of a debugger's session. */
#include <stdlib.h>

#include <qtrail/record.h>

#include "base/sized.h"
#include "base/thread.h"
#include "catalog/cuts.h"
#include "debug/machine/machine.h"
#include "debug/places.h"
#include "debug/session.h"
#include "engine/source.h"
#include "wire/pipe.h"

#define PROGRESS_NS 250000000U

static bool tell_progress(void *context, const char *activity, double share)
{
	struct qt_debug *debug = context;

	if (debug->is_serving && !debug->is_in_monitor)
		return session_tell_progress(debug, activity, share) && !debug->is_returning;
	if (debug->opts.progress && monotonic_ns() - debug->told_at > PROGRESS_NS) {
		debug->told_at = monotonic_ns();
		debug->opts.progress(debug->opts.context, activity, share);
	}
	return session_is_cancelled(debug) && !debug->is_returning;
}

static int check_source(const struct qt_source *source, struct qt_error *error)
{
	const struct qt_file *file = qt_trace_file(source->trace);
	const struct qt_definition *obstacle = replay_obstacle(source->trace);

	if (!file)
		return qt_fail(error, QT_EINVAL, "only a trace file can be debugged");
	if (!file->replays)
		return qt_fail(error, QT_EMISSING,
			       "%s cannot be replayed; record with `qtrail record --replay -- "
			       "PROGRAM`, or use `qtrail debug -- PROGRAM`",
			       file->path);
	if (!qt_trace_count(source->trace, QT_STREAMS))
		return qt_fail(error, QT_ENOENT, "%s holds no instruction", file->path);
	if (obstacle && source->warn)
		source->warn(source->warn_context, obstacle->text);
	return 0;
}

/* On these a watchpoint strikes first, and a debugger then steps over the access. */
static bool stops_before_access(enum qt_isa isa)
{
	return isa == QT_ISA_ARM || isa == QT_ISA_AARCH64 || isa == QT_ISA_RISCV32 ||
	       isa == QT_ISA_RISCV64 || isa == QT_ISA_MIPS32 || isa == QT_ISA_MIPS64 ||
	       isa == QT_ISA_PPC32 || isa == QT_ISA_PPC64;
}

struct head_start {
	struct qt_debug *debug;
	uint64_t moment;
};

static bool tell_progress_and_get_ahead(void *context, const char *activity, double share)
{
	const struct head_start *start = context;

	player_get_ahead(&start->debug->player, start->moment);
	return tell_progress(start->debug, activity, share);
}

/* Meanwhile the replay runs towards @moment. */
static int load_timeline(struct qt_debug *debug, const struct qt_process *process, uint64_t moment,
			 struct qt_error *error)
{
	struct head_start start = { debug, usable_cores() > 1 ? moment : 0 };
	int err = player_start(&debug->player, debug->reader.file, process, error);

	if (err)
		return err;
	err = timeline_load(&debug->timeline, &debug->reader, process,
			    &(struct progress){ tell_progress_and_get_ahead, &start }, error);
	player_catch_up(&debug->player);
	return err;
}

/* Choose the process, read its timeline, and find the moment to begin at. */
static int find_start(struct qt_debug *debug, uint64_t *moment, struct qt_error *error)
{
	const struct qt_debug_opts *opts = &debug->opts;
	const struct qt_process *process = opts->process;
	bool wants_crash = !opts->at && (opts->flags & QT_DEBUG_AT_CRASH);
	struct place place = { 0 };
	int err = 0;

	if (opts->at)
		err = place_find(&debug->reader, process, opts->at, &debug->progress, &place,
				 error);
	else if (wants_crash && !process)
		err = place_find_crash(&debug->reader, &debug->progress, &process, error);
	if (!process)
		process = place.stream ? place.stream->process
				       : qt_trace_process(debug->reader.file->trace, 0);
	if (!err)
		err = load_timeline(debug, process, wants_crash ? UINT64_MAX : place.position,
				    error);
	*moment = wants_crash && debug->timeline.is_ended_by_signal ? debug->timeline.last : 0;
	if (!err && wants_crash && debug->timeline.machine)
		err = machine_find_crash(&debug->timeline, &debug->mover.breakpoints, moment,
					 error);
	return err || !place.stream ? err : place_moment(&debug->timeline, &place, moment, error);
}

static int begin(struct qt_debug *debug, struct qt_source *source, struct qt_error *error)
{
	uint64_t moment;

	debug->arch = arch_find(qt_trace_info(source->trace)->target);
	if (!debug->arch)
		return qt_fail(error, QT_ENOTSUP, "this release cannot replay the trace's guest");
	debug->progress = (struct progress){ tell_progress, debug };
	debug->told_at = monotonic_ns();
	debug->reader.file = source->file;
	debug->player =
		(struct player){ &debug->timeline, &debug->progress, { debug->opts.memory } };
	debug->mover = (struct mover){ &debug->timeline, &debug->player,
				       stops_before_access(debug->arch->isa) };
	int err = find_start(debug, &moment, error);

	if (!err)
		err = mover_jump(&debug->mover, moment, error);
	if (!err)
		debug->selected_tid = debug->mover.stop.thread->tid;
	return err;
}

int qt_debug_open(struct qt_source *source, const struct qt_debug_opts *opts, struct qt_debug **out,
		  struct qt_error *error)
{
	struct qt_debug *debug = calloc(1, sizeof(*debug));

	*out = NULL;
	if (!debug)
		return qt_fail(error, QT_ENOMEM, "out of memory");
	int err = sized_copy(&debug->opts, sizeof(debug->opts), opts, "qt_debug_opts", error);

	if (!err)
		err = check_source(source, error);
	if (!err)
		err = begin(debug, source, error);
	if (err)
		qt_debug_close(debug);
	else
		*out = debug;
	return err;
}

void qt_debug_close(struct qt_debug *debug)
{
	if (!debug)
		return;
	close_files(debug);
	connection_free(&debug->connection);
	mover_free(&debug->mover);
	player_free(&debug->player);
	timeline_unload(&debug->timeline);
	free(debug);
}
