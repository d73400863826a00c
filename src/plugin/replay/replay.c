// SPDX-License-Identifier: GPL-2.0-or-later
#include "plugin/replay/replay.h"

#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

#include "plugin/capture/link.h"
#include "plugin/capture/pids.h"
#include "plugin/capture/stream.h"
#include "plugin/host/handover.h"
#include "plugin/replay/backing.h"
#include "plugin/replay/calls.h"
#include "plugin/replay/confine.h"
#include "plugin/replay/countdown.h"
#include "plugin/replay/follow.h"
#include "plugin/replay/log.h"
#include "plugin/replay/outsiders.h"
#include "plugin/replay/schedule.h"
#include "plugin/replay/shared_turn.h"
#include "plugin/replay/stored_files.h"
#include "plugin/replay/turns.h"

#define FIRST_LOG 1

static uint32_t first_log;
static __thread bool is_first_thread;

static void begin_process(uint32_t log)
{
	int32_t pid = log_begin(log);

	turns_begin(pid);
	if (plugin_replays())
		pids_take_recorded(pid, pid);
	else
		schedule_begin();
}

static void on_begin(void)
{
	if (plugin_replays())
		confine();
	is_first_thread = true;
	begin_process(first_log);
	plugin.program.as_given = replay_exchange_text(plugin.program.as_given);
	plugin.program.outside = replay_exchange_text(plugin.program.outside);
}

void replay_exchange(void *bytes, size_t size)
{
	if (!plugin.replay)
		return;
	log_exchange(bytes, size);
	if (plugin_replays() && countdown_has_begun())
		follow_aim();
}

const char *replay_exchange_text(const char *text)
{
	uint16_t length = text ? (uint16_t)strnlen(text, UINT16_MAX) : 0;

	replay_exchange(&length, sizeof(length));
	if (!plugin_replays()) {
		replay_exchange((char *)text, length);
		return text;
	}
	g_autofree char *recorded = g_malloc0((size_t)length + 1);

	replay_exchange(recorded, length);
	return g_intern_string(recorded);
}

static void on_exchange(void *bytes, size_t size)
{
	if (plugin.debugger && plugin.debugger->has_left_log)
		return;
	replay_exchange(bytes, size);
	if (plugin_records() && !calls_under_way())
		schedule_saw_input();
}

static void on_failure(const char *what, int error)
{
	plugin_die("the replay cannot %s: %s", what, strerror(error));
}

static void on_semihosting(void)
{
	if (plugin_replays())
		plugin_die("the guest uses semihosting, which cannot be replayed");
	replay_name_limit("replay-semihosting",
			  "the guest used semihosting, so a replay ends there");
}

static void begin_thread(void)
{
	countdown_begin();
	if (plugin_replays())
		rerun->stop_exactly(true);
	if (!is_first_thread) {
		int32_t tid = turns_enter();

		if (plugin_replays())
			pids_take_recorded(own_pid_for_guest(), tid);
		else
			schedule_thread_begins();
	}
	stream_get(plugin.trail->vcpu());
}

static bool on_pause(const struct qemu_trail_pause *why)
{
	if (!countdown_has_begun())
		begin_thread();
	bool is_interrupted = plugin_replays() ? follow_pause(why) : schedule_pause(why);

	if (plugin.debugger && !is_interrupted)
		plugin.debugger->pause();
	return is_interrupted;
}

static bool signal_is_due(void)
{
	return plugin_replays() ? log_has_next(LOG_SIGNAL) : !countdown_ran();
}

static int on_signal(int number, void *details, size_t size)
{
	if (plugin_replays())
		return (int)log_take_into(LOG_SIGNAL, details, size).numbers[0];
	log_send((struct log_record){ LOG_SIGNAL, { (uint64_t)number }, details, size });
	return number;
}

static void on_fault(int number)
{
	outsiders_check_at_fault();
	if (plugin_records())
		log_send((struct log_record){ LOG_FAULT, { (uint64_t)number } });
	else if (log_take(LOG_FAULT).numbers[0] != (uint64_t)number)
		replay_departs("it faults with signal %d, and the recording with another", number);
	countdown_restart();
}

static void on_thread_end(void)
{
	if (plugin_records()) {
		schedule_thread_ends();
		return;
	}
	turns_remove();
	follow_turn();
}

static void share_mutex(pthread_mutex_t *mutex)
{
	pipe_hold(mutex);
	pthread_mutex_unlock(mutex);
}

void replay_attach(uint32_t log)
{
	static struct qemu_trail_rerun_hooks hooks = {
		.begin = on_begin,
		.exchange = on_exchange,
		.open_image = backing_open_image,
		.map = backing_map,
		.fail = on_failure,
		.semihosted = on_semihosting,
		.pause = on_pause,
		.signal_is_due = signal_is_due,
		.signal = on_signal,
		.fault = on_fault,
		.call = calls_call,
		.result = calls_result,
		.host_call = calls_host_call,
		.thread_ends = on_thread_end,
	};

	if (!plugin.replay)
		return;
	__typeof__(qemu_trail_rerun_attach) *attach =
		dlsym(RTLD_DEFAULT, "qemu_trail_rerun_attach");

	hooks.replaying = plugin_replays();
	rerun = attach ? attach(QEMU_TRAIL_RERUN_VERSION, &hooks) : NULL;
	if (!rerun)
		plugin_die(
			"only the QEMU of this release of qtrail can record and replay a program's "
			"inputs; leave out --qemu and --engine");
	first_log = log;
	if (!log && !handover_get("log", &first_log, sizeof(first_log))) {
		replay_shared()->logs = first_log = FIRST_LOG;
		share_mutex(&replay_shared()->socket);
		share_mutex(&replay_shared()->turn);
	}
	calls_attach();
}

void replay_greeted(void)
{
	if (plugin_records()) {
		stored_files_release();
		log_release();
	}
}

void replay_guest_begins(void)
{
	if (plugin.replay)
		rerun->exchange_stack();
}

void replay_forked(void)
{
	if (plugin.replay) {
		shared_turn_forked();
		begin_process(calls_forked());
	}
}

void replay_process_ends(void)
{
	if (plugin_replays())
		shared_turn_follow(0, 0);
	else if (plugin_records())
		shared_turn_runs_guest(false);
}

void replay_will_exec(GVariantDict *handover)
{
	if (!plugin_records())
		return;
	uint32_t log = handover ? ++replay_shared()->logs : 0;

	if (handover)
		handover_put(handover, "log", &log, sizeof(log));
	log_send((struct log_record){ LOG_EXEC, { log } });
}

/* The log of a process that did exec ends there. */
bool replay_execs(uint32_t *log)
{
	bool tried = log_has_next(LOG_EXEC);

	while (log_has_next(LOG_EXEC))
		*log = (uint32_t)log_take(LOG_EXEC).numbers[0];
	if (tried && *log && *log <= log_number())
		replay_is_damaged("an exec leads back to an earlier process");
	return tried && log_has_next(LOG_END);
}

void replay_start(uint32_t log, uint32_t slot)
{
	shared_turn_follow(0, 0);
	channel_start(log, slot);
}
