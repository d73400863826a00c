// SPDX-License-Identifier: GPL-2.0-or-later
#include "plugin/replay/calls.h"

#include <inttypes.h>

#include <qtrail/guest.h>

#include "base/named.h"
#include "plugin/capture/guest.h"
#include "plugin/capture/stream.h"
#include "plugin/replay/blocking.h"
#include "plugin/replay/countdown.h"
#include "plugin/replay/follow.h"
#include "plugin/replay/objects.h"
#include "plugin/replay/outsiders.h"
#include "plugin/replay/schedule.h"
#include "plugin/replay/shared_turn.h"
#include "plugin/replay/turns.h"

#define MAX_ERRNO 4095
#define IPC_SHMAT 21
#define IPC_SHMDT 22

enum call_kind {
	LOGGED,
	/* These are logged too. QEMU makes them without its hook for calls that block. */
	MAY_BLOCK,
	BLOCKS,
	YIELDS,
	/* A replay makes the rest again. */
	REPEATED,
	REPEATED_IF_DONE, /* unless it failed */
	NAMES_THREAD, /* its result is a thread's id, which differs */
	CREATES,
	EXITS,
	/* One of the above, by its first argument. */
	IPC,
	PRCTL,
};

static const struct named_call {
	const char *name;
	enum call_kind kind;
} named_calls[] = {
	{ "sendfile", MAY_BLOCK },
	{ "sendfile64", MAY_BLOCK },
	{ "splice", MAY_BLOCK },
	{ "tee", MAY_BLOCK },
	{ "vmsplice", MAY_BLOCK },
	{ "fsync", MAY_BLOCK },
	{ "fdatasync", MAY_BLOCK },
	{ "sync", MAY_BLOCK },
	{ "syncfs", MAY_BLOCK },
	{ "pause", BLOCKS },
	{ "sched_yield", YIELDS },
	{ "sigaction", REPEATED },
	{ "rt_sigaction", REPEATED },
	{ "sigprocmask", REPEATED },
	{ "rt_sigprocmask", REPEATED },
	{ "osf_sigprocmask", REPEATED },
	{ "ssetmask", REPEATED },
	{ "sigreturn", REPEATED },
	{ "rt_sigreturn", REPEATED },
	{ "sigaltstack", REPEATED },
	{ "swapcontext", REPEATED },
	{ "arch_prctl", REPEATED },
	{ "set_thread_area", REPEATED },
	{ "modify_ldt", REPEATED },
	{ "vm86", REPEATED },
	{ "atomic_cmpxchg_32", REPEATED },
	{ "osf_setsysinfo", REPEATED },
	{ "brk", REPEATED },
	{ "mmap", REPEATED_IF_DONE },
	{ "mmap2", REPEATED_IF_DONE },
	{ "munmap", REPEATED_IF_DONE },
	{ "mprotect", REPEATED_IF_DONE },
	{ "mremap", REPEATED_IF_DONE },
	{ "madvise", REPEATED_IF_DONE },
	{ "shmat", REPEATED_IF_DONE },
	{ "shmdt", REPEATED_IF_DONE },
	{ "set_tid_address", NAMES_THREAD },
	{ "clone", CREATES },
	{ "fork", CREATES },
	{ "vfork", CREATES },
	{ "exit", EXITS },
	{ "exit_group", EXITS },
	{ "ipc", IPC },
	{ "prctl", PRCTL },
};

static uint8_t kinds[SYSCALL_NUMBERS]; /* enum call_kind */

/* This thread's latest syscall. */
static __thread struct {
	enum call_kind kind;
	bool under_way;
	bool made; /* by QEMU, in a replay */
	bool keeps_turn, has_left_turn;
	uint32_t child_log; /* if it is a fork */
	uint64_t records_before;
	int64_t own_result;
} call;

void calls_attach(void)
{
	for (uint32_t number = 0; number < SYSCALL_NUMBERS; number++) {
		const struct named_call *named =
			FIND_NAMED(named_calls, arch_syscall_name(plugin.arch, number));

		kinds[number] = named ? named->kind : LOGGED;
	}
}

/* PR_SET_UNALIGN, _SET_NAME, _SET_FP_MODE, _SVE_SET_VL, _PAC_RESET_KEYS, and so on. */
static bool option_changes_thread(uint64_t option)
{
	return option == 6 || option == 15 || option == 45 || option == 50 || option == 54 ||
	       option == 55 || option == 63;
}

static enum call_kind kind_of(uint32_t number)
{
	enum call_kind kind = number < SYSCALL_NUMBERS ? kinds[number] : LOGGED;
	uint64_t first = this_stream->args[0];

	if (kind == IPC)
		return (uint16_t)first == IPC_SHMAT || (uint16_t)first == IPC_SHMDT
			       ? REPEATED_IF_DONE
			       : LOGGED;
	if (kind == PRCTL)
		return option_changes_thread(first) ? REPEATED : LOGGED;
	return kind;
}

static const char *name_of(uint64_t number)
{
	const char *name = arch_syscall_name(plugin.arch, (uint32_t)number);

	return name ? name : "an unknown syscall";
}

static bool is_error(int64_t result)
{
	return result < 0 && result >= -MAX_ERRNO;
}

static int64_t result_in(const struct log_record *record)
{
	return (int64_t)(record->numbers[1] >> 1 ^ -(record->numbers[1] & 1));
}

static bool has_result_next(void)
{
	return log_has_next(LOG_RESULT) || log_has_next(LOG_PUT_OFF);
}

bool calls_begin(uint32_t number)
{
	if (!plugin.replay)
		return false;
	outsiders_check_at_call(number, this_stream->args);
	call = (__typeof__(call)){ .records_before = log_count() };
	shared_turn_runs_guest(false);
	return plugin_replays() && log_has_next(LOG_PUT_OFF) && log_peek()->numbers[0] == number;
}

static bool is_made_again(void)
{
	if (call.kind == CREATES && log_has_next(LOG_FORK))
		call.child_log = (uint32_t)log_take(LOG_FORK).numbers[0];
	int64_t result = has_result_next() ? result_in(log_peek()) : 0;

	if (call.kind == REPEATED_IF_DONE || call.kind == CREATES)
		return !is_error(result);
	return call.kind >= REPEATED && result != -QT_ERRNO_RESTART;
}

bool calls_call(int number)
{
	call.kind = kind_of((uint32_t)number);
	call.under_way = true;
	if (plugin.debugger && call.kind == REPEATED_IF_DONE && is_made_again())
		plugin.debugger->memory_call(name_of((uint32_t)number), this_stream->args);
	if (plugin_replays())
		return call.made = is_made_again();
	call.has_left_turn = (call.kind == MAY_BLOCK || call.kind == BLOCKS) && !call.keeps_turn &&
			     schedule_is_contended();
	if (call.has_left_turn)
		schedule_leave(call.kind == BLOCKS);
	return true;
}

long calls_host_call(long number, const long args[6])
{
	bool others_run = call.under_way && !call.keeps_turn && !call.has_left_turn &&
			  schedule_is_contended();

	return others_run ? blocking_call(number, args) : rerun->host_call(number, args);
}

bool calls_wrote(uint64_t address, const void *bytes, size_t size)
{
	/* An exit has no result for its write to come before, and makes it in a replay too. */
	if (!plugin.replay || !call.under_way || call.kind == EXITS)
		return true;
	for (size_t done = 0; !plugin_replays() && done < size; done += LOG_MAX_BYTES)
		log_put((struct log_record){ LOG_WRITE,
					     { address + done },
					     (const char *)bytes + done,
					     MIN(size - done, LOG_MAX_BYTES) });
	return !plugin_replays();
}

static void log_result(uint32_t number, int64_t result)
{
	if (call.has_left_turn)
		schedule_resume();
	rerun->flush_writes();
	log_put((struct log_record){ LOG_RESULT,
				     { number, (uint64_t)result << 1 ^ -(uint64_t)(result < 0) } });
	/* One that is to restart may yet turn out to be put off. */
	if (result != -QT_ERRNO_RESTART)
		log_flush();
	if (call.kind == YIELDS)
		schedule_yield();
}

/* The pieces of one write are reported as one, as they were in the recording. */
static void replay_write(void)
{
	uint64_t start = log_peek()->numbers[0], end = start;
	struct log_record piece;

	do {
		piece = log_take(LOG_WRITE);
		if (!rerun->store(end, piece.bytes, piece.size))
			replay_departs("a syscall cannot write to 0x%" PRIx64, end);
		end += piece.size;
	} while (piece.size == LOG_MAX_BYTES && log_has_next(LOG_WRITE) &&
		 log_peek()->numbers[0] == end);
	stream_system_write(this_stream, start, guest_pointer(start), end - start);
}

static int64_t replay_result(uint32_t number, int64_t own)
{
	rerun->flush_writes();
	while (log_has_next(LOG_WRITE) || log_has_next(LOG_TURN)) {
		if (log_has_next(LOG_WRITE)) {
			replay_write();
			continue;
		}
		/* A new process has published nothing before its first turn. */
		if (call.kind != CREATES)
			stream_publish(this_stream, 0);
		follow_turn();
	}
	struct log_record record = log_take(log_has_next(LOG_PUT_OFF) ? LOG_PUT_OFF : LOG_RESULT);
	int64_t result = result_in(&record);
	bool is_id = call.kind == NAMES_THREAD || (call.kind == CREATES && own > 0 && result > 0);

	if (record.numbers[0] != number)
		replay_departs("it calls %s, where the recording called %s", name_of(number),
			       name_of(record.numbers[0]));
	if (call.made && own != result && !is_id)
		replay_departs("its %s returns %" PRId64 ", and not %" PRId64, name_of(number), own,
			       result);
	return result;
}

int64_t calls_result(int number, int64_t result)
{
	call.own_result = result;
	if (plugin_replays())
		result = replay_result((uint32_t)number, result);
	else
		log_result((uint32_t)number, result);
	call.under_way = false;
	countdown_restart();
	if (call.kind == CREATES && result > 0) {
		if (!call.child_log)
			turns_add((int32_t)call.own_result, (int32_t)result);
		if (!plugin_replays())
			schedule_thread_added();
	}
	return result;
}

void calls_end(void)
{
	if (plugin_records()) {
		log_flush();
		schedule_call_ends();
	} else if (plugin_replays()) {
		objects_catch_up();
		if (log_has_next(LOG_LEAVE)) {
			log_take(LOG_LEAVE);
			stream_publish(this_stream, 0);
			shared_turn_follow(0, 0);
		}
	}
}

int64_t calls_own_result(int64_t result)
{
	return plugin_replays() && call.made ? call.own_result : result;
}

bool calls_under_way(void)
{
	return call.under_way;
}

bool calls_may_be_put_off(void)
{
	return !plugin.replay || (plugin_records() && log_count() == call.records_before + 1);
}

void calls_put_off(void)
{
	if (plugin_records()) {
		log_amend(LOG_PUT_OFF);
		log_flush();
	}
}

void calls_keep_turn(void)
{
	call.keeps_turn = true;
}

/* It is logged first, since the child may run before the parent does. */
void calls_will_fork(void)
{
	if (plugin_records()) {
		call.child_log = ++replay_shared()->logs;
		log_send((struct log_record){ LOG_FORK, { call.child_log } });
	} else if (plugin_replays() && !call.child_log) {
		log_take(LOG_FORK);
	}
}

uint32_t calls_child_log(void)
{
	return call.child_log;
}

uint32_t calls_forked(void)
{
	call.has_left_turn = true;
	return call.child_log;
}
