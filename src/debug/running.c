/* The packets that move, and those that say where to stop. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "debug/session.h"

#define MOST_BREAKPOINTS (REPLAY_PIECE / sizeof(uint64_t))

/* The numbers of the packets Z and z. */
enum point_type {
	SOFTWARE_BREAKPOINT,
	HARDWARE_BREAKPOINT,
	WRITE_WATCHPOINT,
	READ_WATCHPOINT,
	ACCESS_WATCHPOINT,
};

static unsigned signal_of(const struct qt_debug *debug, const struct stop *stop)
{
	switch (stop->kind) {
	case STOP_SIGNAL:
		return signal_for_gdb(debug->timeline.trace,
				      timeline_stretch(&debug->timeline, stop->moment)->signal);
	case STOP_INTERRUPT:
		return GDB_SIGINT;
	case STOP_FAILURE:
	case STOP_TRAP_ASIDE:
		return GDB_SIGSTOP;
	default:
		return GDB_SIGTRAP;
	}
}

static void reply_cause(struct qt_debug *debug, const struct stop *stop)
{
	static const char *const watches[] = { "", "r", "", "a" };

	if (stop->kind == STOP_WATCHPOINT)
		fprintf(debug->reply, "%swatch:%" PRIx64 ";",
			watches[stop->hit.accesses % QT_COUNT(watches)], stop->hit.address);
	else if (stop->kind == STOP_SYSCALL)
		fprintf(debug->reply, "syscall_%s:%x;",
			stop->syscall->is_return ? "return" : "entry", stop->syscall->number);
	else if (stop->kind == STOP_LIBRARIES)
		reply_text(debug, "library:;");
	else if (stop->kind == STOP_BEGIN)
		reply_text(debug, "replaylog:begin;");
	else if (stop->kind == STOP_END || stop->kind == STOP_THREAD_END)
		reply_text(debug, "replaylog:end;");
	else if (stop->kind == STOP_BREAKPOINT && (stop->breakpoint_kinds & BREAKPOINT_SOFTWARE))
		reply_text(debug, debug->has_software_breaks ? "swbreak:;" : "");
	else if (stop->kind == STOP_BREAKPOINT)
		reply_text(debug, debug->has_hardware_breaks ? "hwbreak:;" : "");
}

static void name_writer(struct qt_debug *debug, struct debug_writer writer)
{
	const struct qt_process *process = replicas_process_of(debug->player.replicas, writer);

	if (process)
		session_say(debug, "qtrail: process %u wrote this, before its position %d:%" PRIu64,
			    process->id, writer.tid, writer.position);
}

static int reply_stop(struct qt_debug *debug, const struct stop *stop, int32_t tid)
{
	if (stop->kind == STOP_INTERRUPT)
		connection_forget_interrupt(&debug->connection);
	if (stop->kind == STOP_THREAD_END && debug->has_no_resumed)
		return reply_text(debug, "N");
	if (stop->kind == STOP_WATCHPOINT)
		name_writer(debug, stop->hit.writer);
	if (debug->is_lldb && (stop->kind == STOP_BEGIN || stop->kind == STOP_END))
		session_say(debug, "qtrail: the recording %s here",
			    stop->kind == STOP_BEGIN ? "begins" : "ends");
	fprintf(debug->reply, "T%02xthread:", signal_of(debug, stop));
	reply_thread(debug, tid);
	reply_text(debug, ";");
	reply_cause(debug, stop);
	return 0;
}

static int tell_stop(struct qt_debug *debug, struct qt_error *error)
{
	(void)error;
	return reply_stop(debug, &(struct stop){ STOP_PLAIN }, debug->mover.stop.thread->tid);
}

/* A debugger that has sent a thread elsewhere wants it to run there. Returns 1 if so. */
static int is_sent_aside(struct qt_debug *debug, struct qt_error *error)
{
	const struct changed_thread *changed = &debug->changed;
	struct debug_pointers now = { 0 };
	int result = changed->tid && !changed->has_trapped
			     ? read_pointers(debug, changed->tid, &now, error)
			     : 0;

	return result <= 0 ? result
			   : now.pc != changed->before.pc || now.stack != changed->before.stack;
}

static int run_aside(struct qt_debug *debug, bool steps, struct qt_error *error)
{
	const struct breakpoints *breakpoints = &debug->mover.breakpoints;
	const struct debug_order order = { DEBUG_RUN_ASIDE, steps ? DEBUG_ONE_STEP : 0,
					   debug->changed.tid };
	uint64_t *addresses = calloc(breakpoints->count + 1, sizeof(*addresses));
	struct stop stop = { STOP_INTERRUPT, .breakpoint_kinds = BREAKPOINT_SOFTWARE };
	uint32_t outcome = ASIDE_GOES_ON;
	int err = 0;

	if (!addresses)
		return qt_fail(error, QT_ENOMEM, "out of memory");
	for (size_t i = 0; i < breakpoints->count; i++)
		addresses[i] = breakpoints->each[i].address;
	while (!err && outcome == ASIDE_GOES_ON && !connection_is_interrupted(&debug->connection)) {
		struct replica_answer answer;

		err = player_order(&debug->player, order, addresses,
				   breakpoints->count * sizeof(*addresses), &answer, error);
		if (!err)
			err = replica_answer_into(&answer, &outcome, sizeof(outcome), error);
	}
	free(addresses);
	if (outcome == ASIDE_TRAPPED) {
		session_say(debug, "qtrail: this faults or makes a syscall, and only the recording "
				   "can go on from one");
		debug->changed.has_trapped = true;
		stop.kind = STOP_TRAP_ASIDE;
	} else if (outcome != ASIDE_GOES_ON) {
		stop.kind = outcome == ASIDE_STEPPED ? STOP_PLAIN : STOP_BREAKPOINT;
	}
	return err ? err : reply_stop(debug, &stop, debug->changed.tid);
}

/* A thread that has been made, but never ran, has no stream. */
static int resume(struct qt_debug *debug, struct move move, int32_t tid, struct qt_error *error)
{
	struct qt_error cause;

	/* A condition, or a step over a long line, makes many moves that are too short to stop. */
	if (debug->connection.has_interrupt)
		return reply_stop(debug, &(struct stop){ STOP_INTERRUPT },
				  tid ? tid : debug->selected_tid);
	int result = move.backward ? 0 : is_sent_aside(debug, &cause);

	if (result > 0 && !(result = run_aside(debug, move.steps, &cause)))
		return 0;
	/* lldb only looks again after a move of its own. */
	if (debug->is_lldb && debug->has_jumped && move.steps) {
		debug->has_jumped = false;
		return tell_stop(debug, error);
	}
	debug->has_jumped = false;
	move.backward |= debug->is_reversed;
	tid = tid ? tid : debug->selected_tid;
	if (!result && (move.steps || move.is_alone)) {
		move.thread = timeline_thread(&debug->timeline, tid, debug->mover.stop.moment);
		if (!move.thread)
			result = qt_fail(&cause, QT_ENOENT, "thread %d never runs in the recording",
					 tid);
	}
	if (!result)
		result = mover_move(&debug->mover, &move, &cause);
	int err = session_end_move(debug, result, &cause, error);

	return err ? err : reply_stop(debug, &debug->mover.stop, debug->mover.stop.thread->tid);
}

static int take_actions(struct qt_debug *debug, struct qt_error *error)
{
	const struct request *request = &debug->request;
	const struct move move = { .steps = request->steps,
				   .is_alone = request->is_alone,
				   .within = { request->range_start, request->range_end } };

	return resume(debug, move, request->thread, error);
}

/* The packets c, C, s, S, bc and bs. */
static int resume_as_chosen(struct qt_debug *debug, struct qt_error *error)
{
	const uint8_t *packet = debug->connection.reader.bytes;
	struct move move = { .backward = packet[0] == 'b', .is_alone = debug->resumed_tid };

	move.steps = packet[move.backward] == 's' || packet[move.backward] == 'S';
	return resume(debug, move, debug->resumed_tid, error);
}

static int choose_resumed(struct qt_debug *debug, struct qt_error *error)
{
	(void)error;
	debug->resumed_tid = debug->request.thread;
	return reply_text(debug, "OK");
}

/* MIPS has its addresses with their sign, and the lowest bit of one may name an instruction set. */
static uint64_t point_address(const struct qt_debug *debug, bool is_code)
{
	enum qt_isa isa = debug->arch->isa;
	uint64_t address = debug->request.numbers[1];

	if (is_code && isa != QT_ISA_X86_32 && isa != QT_ISA_X86_64)
		address &= ~UINT64_C(1);
	return debug->arch->word_size == 4 ? (uint32_t)address : address;
}

static bool change_breakpoint(struct qt_debug *debug, bool adds)
{
	struct breakpoints *breakpoints = &debug->mover.breakpoints;
	enum breakpoint_kind kind = debug->request.numbers[0] == SOFTWARE_BREAKPOINT
					    ? BREAKPOINT_SOFTWARE
					    : BREAKPOINT_HARDWARE;

	if (!adds)
		breakpoints_remove(breakpoints, point_address(debug, true), kind);
	return !adds || (breakpoints->count < MOST_BREAKPOINTS &&
			 breakpoints_add(breakpoints, point_address(debug, true), kind));
}

static bool change_watchpoint(struct qt_debug *debug, bool adds)
{
	uint64_t type = debug->request.numbers[0];
	const struct debug_watch watch = { point_address(debug, false), debug->request.numbers[2],
					   (type == READ_WATCHPOINT ? 0 : DEBUG_STORES) |
						   (type == WRITE_WATCHPOINT ? 0 : DEBUG_LOADS) };

	if (!adds)
		watchpoints_remove(&debug->mover.watches, watch);
	return !adds || (watch.size && watch.size - 1 <= UINT64_MAX - watch.address &&
			 watchpoints_add(&debug->mover.watches, watch));
}

static int change_point(struct qt_debug *debug, struct qt_error *error)
{
	bool adds = debug->connection.reader.bytes[0] == 'Z';
	uint64_t type = debug->request.numbers[0];

	(void)error;
	if (type > ACCESS_WATCHPOINT)
		return 0;
	bool ok = type < WRITE_WATCHPOINT ? change_breakpoint(debug, adds)
					  : change_watchpoint(debug, adds);

	return ok ? reply_text(debug, "OK") : reply_failure(debug);
}

static int pass_signals(struct qt_debug *debug, struct qt_error *error)
{
	char *next = (char *)debug->request.bytes;

	(void)error;
	memset(debug->mover.passed_signals, 0, sizeof(debug->mover.passed_signals));
	for (; hex_digit((uint8_t)*next) >= 0; next += *next == ';') {
		unsigned long number = strtoul(next, &next, 16);

		if (number < GDB_SIGNALS)
			debug->mover.passed_signals[number] = true;
	}
	return reply_text(debug, "OK");
}

static int catch_syscalls(struct qt_debug *debug, struct qt_error *error)
{
	(void)error;
	return syscalls_catch(&debug->timeline.syscalls, (const char *)debug->request.bytes)
		       ? reply_text(debug, "OK")
		       : reply_failure(debug);
}

static int leave(struct qt_debug *debug, struct qt_error *error)
{
	(void)error;
	debug->is_over = true;
	return reply_text(debug, debug->connection.reader.bytes[0] == 'k' ? "X09" : "OK");
}

const struct packet_kind running_packets[] = {
	{ "?", tell_stop },
	{ "vCont?", .fixed_reply = "vCont;c;C;s;S;r" },
	{ "vCont%a", take_actions },
	{ "c", resume_as_chosen },
	{ "C%n", resume_as_chosen },
	{ "s", resume_as_chosen },
	{ "S%n", resume_as_chosen },
	{ "bc", resume_as_chosen },
	{ "bs", resume_as_chosen },
	{ "Hc%t", choose_resumed },
	{ "Z%n,%n,%n", change_point },
	{ "z%n,%n,%n", change_point },
	{ "QPassSignals:%b", pass_signals },
	{ "QCatchSyscalls:%b", catch_syscalls },
	{ "D%b", leave },
	{ "k", leave },
	{ "vKill%b", leave },
	{ NULL },
};
