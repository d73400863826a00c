// SPDX-License-Identifier: GPL-2.0-or-later
#include "plugin/debug/debugger.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "plugin/capture/control.h"
#include "plugin/debug/journal_reader.h"
#include "plugin/debug/orders.h"
#include "plugin/debug/shared_memory.h"
#include "plugin/debug/tally.h"
#include "plugin/replay/calls.h"
#include "plugin/replay/channel.h"
#include "plugin/replay/follow.h"
#include "plugin/replay/parking.h"

#define CHUNK_SIZE (32U * 1024)
#define WORTH_TRANSLATING (UINT64_C(16) << 20) /* moments, for a run without accesses */

static const char *forks; /* the logs that are still to be come to, each after a colon */
static bool follows_child;
static bool has_translated, has_stopped;
static struct debug_order goal;

static bool is_at_goal(bool at_signal)
{
	if (tally.moment > goal.number)
		replay_departs("it runs past a place where the recording's thread %d stood",
			       goal.tid);
	return tally.moment == goal.number &&
	       ((goal.flags & DEBUG_ANY_THREAD) ||
		(parking_own_tid() == goal.tid &&
		 at_signal == ((goal.flags & DEBUG_AT_SIGNAL) != 0)));
}

struct debug_order debugger_await_run(const struct qemu_trail_signal *signal)
{
	struct debug_order run = orders_obey(signal);

	if (run.flags & DEBUG_SEES_ACCESSES
		    ? plugin.counting
		    : !plugin.counting && run.number - tally.moment > WORTH_TRANSLATING)
		control_set_counting(!plugin.counting);
	return run;
}

/* This process stays as the first checkpoint, and so outlives all that are forked from it. */
static void stop_for_the_first_time(const struct qemu_trail_signal *signal)
{
	has_stopped = true;
	debug_qemu->quiesce();
	prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
	goal = debugger_await_run(signal);
}

static void stop_if_due(const struct qemu_trail_signal *signal)
{
	if (!has_stopped)
		stop_for_the_first_time(signal);
	while (is_at_goal(signal))
		goal = debugger_await_run(signal);
}

/* The countdown falls for each instruction that retires, and sometimes more. */
static void on_pause(void)
{
	/* A program's stack is complete once its first block has been translated. */
	if (!has_translated) {
		has_translated = true;
		follow_pause_after(0);
		return;
	}
	orders_keep_auxv();
	if (*forks)
		return;
	rerun->end_chunk();
	stop_if_due(NULL);
	/* Only a copy comes here, and that has lost the thread which frees what QEMU has put aside.
	 */
	debug_qemu->reclaim();
	follow_pause_after(MAX(goal.number - tally.moment, 1));
}

static void on_signal(const struct qemu_trail_signal *signal)
{
	if (*forks)
		return;
	stream_publish(this_stream, 0);
	stop_if_due(signal);
	tally.moment++;
}

static void before_fork(void)
{
	follows_child = *forks && g_ascii_strtoull(forks + 1, NULL, 10) == calls_child_log();
}

static void after_fork_in_parent(void)
{
	if (follows_child)
		_exit(0);
}

static void after_fork_in_child(void)
{
	if (!follows_child)
		_exit(0);
	forks = strchrnul(forks + 1, ':');
	tally.moment = 0;
	journal_forked();
}

void debugger_install(struct debugger *debugger)
{
	plugin.debugger = debugger;
	plugin.counting = true;
	if (pipe_create_private(&plugin.pipe, QT_EXEC | QT_MEM, CHUNK_SIZE))
		plugin_die("QEMU has no address space left for a debugger; raise `ulimit -v`");
	plugin.pipe.header->engine = QT_ENGINE_INLINE;
}

uint32_t debugger_prepare(const char *logs)
{
	static struct debugger debugger = {
		.take_chunk = tally_take_chunk,
		.pause = on_pause,
		.signal = on_signal,
		.map_shared = shared_memory_map,
		.memory_call = shared_memory_call,
		.view = shared_memory_view,
		.follow_turn = journal_catch_up,
	};

	debugger_install(&debugger);
	plugin.pipe.header->replay.mode = REPLAY_PLAY;
	forks = strchrnul(g_intern_string(logs), ':');
	/* The first to be registered is the first to run in a child. */
	pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
	return (uint32_t)g_ascii_strtoull(logs, NULL, 10);
}

void debugger_attach(void)
{
	if (!plugin.debugger)
		return;
	__typeof__(qemu_trail_debug_attach) *attach =
		dlsym(RTLD_DEFAULT, "qemu_trail_debug_attach");

	debug_qemu = attach ? attach(QEMU_TRAIL_DEBUG_VERSION, follow_log_stops_here) : NULL;
	if (!debug_qemu)
		plugin_die(
			"only the QEMU of this release of qtrail can show a replay to a debugger");
	plugin.debugger->current_cpu = debug_qemu->current;
}
