/* The commands that follow gdb's `monitor`. */
#include <inttypes.h>
#include <string.h>

#include <qtrail/guest.h>

#include "debug/places.h"
#include "debug/session.h"

#define MIB (1024.0 * 1024.0)

static const char *const help[] = {
	"monitor when              show the thread and its position, as in qtrail's tables",
	"monitor goto [TID:]WHEN   go to a position, FUNCTION#N, FILE:LINE#N or exception:NAME",
	"monitor start             go to the first instruction",
	"monitor end               go to the last",
	"monitor backward          have every move go backwards, for a debugger that cannot",
	"monitor forward           undo that",
	"monitor checkpoints       show how many there are, and the memory that they take",
};

/* NULL if the thread is about to run an instruction. */
static const char *name_signal(const struct timeline *timeline, const struct stop *stop)
{
	const struct stretch *stretch = timeline_stretch(timeline, stop->moment);

	if (!stretch->signal || stretch->stream != stop->thread)
		return NULL;
	return timeline->machine ? qt_trace_definition(timeline->trace, QT_DEFINE_EXCEPTION,
						       stretch->signal - 1)
					   ->name
				 : qt_signal_name(timeline->trace, stretch->signal);
}

/* The tables of a machine have its vCPU in the place of a thread. */
static void say_when(struct qt_debug *debug)
{
	const struct stop *stop = &debug->mover.stop;
	const char *signal = name_signal(&debug->timeline, stop);

	session_say(debug, "At %d:%" PRIu64 "%s%s%s.",
		    debug->timeline.machine ? 0 : stop->thread->tid,
		    timeline_position(&debug->timeline, stop->thread, stop->moment),
		    signal ? ", about to get " : "", signal ? signal : "",
		    debug->player.is_changed ? ", in a changed copy" : "");
}

static void say_checkpoints(struct qt_debug *debug)
{
	const struct checkpoints *checkpoints = &debug->player.checkpoints;

	session_say(debug, "%zu checkpoints take about %.0f MiB, of at most %.0f MiB.",
		    checkpoints->count - 1, (double)checkpoints_bytes(checkpoints) / MIB,
		    (double)checkpoints->budget / MIB);
}

/* After Ctrl-C gdb reads only one more packet, and would take a second for its next reply. */
static void keep_to_reply_if_cancelled(struct qt_debug *debug)
{
	debug->says_in_reply = session_is_cancelled(debug);
}

static int end_in_failure(struct qt_debug *debug)
{
	return debug->says_in_reply ? 0 : reply_failure(debug);
}

static int jump(struct qt_debug *debug, uint64_t moment, struct qt_error *error)
{
	const int32_t selected = debug->selected_tid;
	struct debug_pointers pointers;
	struct qt_error cause;
	int result = mover_jump(&debug->mover, moment, &cause);

	keep_to_reply_if_cancelled(debug);
	int err = session_end_move(debug, result, &cause, error);

	/* No stop is reported, so gdb takes its choice of a thread to stand. */
	if (!err && debug->has_no_resumed && read_pointers(debug, selected, &pointers, NULL) > 0)
		debug->selected_tid = selected;
	debug->has_jumped = true;
	connection_forget_interrupt(&debug->connection);
	if (err || result)
		return err ? err : end_in_failure(debug);
	debug->says_in_reply = debug->is_in_monitor;
	if (debug->mover.stop.kind == STOP_INTERRUPT)
		session_say(debug, "Interrupted.");
	else if (debug->mover.stop.moment != moment)
		session_say(debug, "That is a delay slot, so this is its branch.");
	say_when(debug);
	if (debug->is_lldb)
		session_say(debug, "Enter `stepi` once, which only makes lldb look there.");
	else if (!debug->follows_jumps)
		session_say(debug, "gdb does not know of this move until you enter `maintenance "
				   "flush register-cache` and `maintenance flush dcache`.");
	return debug->says_in_reply ? 0 : reply_text(debug, "OK");
}

static int go_to(struct qt_debug *debug, const char *text, struct qt_error *error)
{
	struct qt_error cause;
	struct place place;
	uint64_t moment = 0;

	if (!place_find_loaded(&debug->timeline.code, text, &debug->progress, &place, &cause) &&
	    !place_moment(&debug->timeline, &place, &moment, &cause))
		return jump(debug, moment, error);
	keep_to_reply_if_cancelled(debug);
	session_say(debug, "qtrail: %s", cause.message);
	return end_in_failure(debug);
}

static int run_command(struct qt_debug *debug, struct qt_error *error)
{
	static const char go[] = "goto ";
	const char *command = (const char *)debug->request.bytes;

	debug->is_in_monitor = debug->has_no_resumed;
	/* An earlier Ctrl-C was not meant for this. */
	session_was_interrupted(debug);
	if (strncmp(command, go, strlen(go)) == 0)
		return go_to(debug, command + strlen(go) + strspn(command + strlen(go), " "),
			     error);
	if (strcmp(command, "start") == 0 || strcmp(command, "end") == 0)
		return jump(debug, command[0] == 's' ? 0 : debug->timeline.last, error);
	if (strcmp(command, "when") == 0) {
		say_when(debug);
	} else if (strcmp(command, "backward") == 0 || strcmp(command, "forward") == 0) {
		debug->is_reversed = command[0] == 'b';
	} else if (strcmp(command, "checkpoints") == 0) {
		say_checkpoints(debug);
	} else {
		for (size_t i = 0; i < QT_COUNT(help); i++)
			session_say(debug, "%s", help[i]);
		if (*command && strcmp(command, "help") != 0)
			return reply_failure(debug);
	}
	return reply_text(debug, "OK");
}

/* The script that `qtrail debug` gives to gdb asks this after each command: the thread, or 0. */
static int tell_of_jump(struct qt_debug *debug, struct qt_error *error)
{
	(void)error;
	fprintf(debug->reply, "%d", debug->has_jumped ? debug->mover.stop.thread->tid : 0);
	debug->follows_jumps = true;
	debug->has_jumped = false;
	return 0;
}

const struct packet_kind monitor_packets[] = {
	{ "qRcmd,%h", run_command },
	{ "qqtrail.jumped", tell_of_jump },
	{ NULL },
};
