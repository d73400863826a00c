// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A syscall runs as usual, and what it wrote is then written over. Only a patched QEMU lets us
 * change its arguments and its result too.
 */
#include "plugin/fixes.h"

#include <string.h>
#include <sys/personality.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <time.h>

#include "plugin/guest.h"
#include "plugin/link.h"

#define SECOND UINT64_C(1000000000)
#define EPOCH (946684800 * SECOND) /* the year 2000 */
#define READING UINT64_C(100000) /* ns that pass each time a clock is read */
#define TICK (SECOND / 100) /* of times() */

enum duration {
	NO_DURATION,
	MILLISECONDS,
	TIMEVAL,
	TIMESPEC,
	TIMESPEC64,
};

struct fix {
	const char *name;
	/* Writes over what the call put at its argument, and returns the size of that. */
	size_t (*rewrite)(uint8_t *bytes, const uint64_t *args, int64_t result);
	int64_t (*result)(int64_t result);
	uint8_t argument; /* for rewrite, or the one that says how long the call waits */
	uint8_t duration; /* enum duration */
	uint8_t pids; /* a bit for each of the first two arguments that is one */
};

static const struct fix *by_number[SYSCALL_NUMBERS];
static _Atomic uint64_t elapsed, noise_used;
static __thread uint64_t waiting; /* ns, if the call under way runs out of time */

static uint64_t read_clock(void)
{
	return atomic_fetch_add(&elapsed, READING) + READING;
}

static size_t put(uint8_t *bytes, size_t size, uint64_t number)
{
	for (size_t i = 0; i < size; i++)
		bytes[plugin.arch->big_endian ? size - 1 - i : i] = (uint8_t)(number >> 8 * i);
	return size;
}

static size_t put_time(uint8_t *bytes, size_t word, uint64_t ns, uint64_t unit)
{
	return put(bytes, word, ns / SECOND) + put(bytes + word, word, ns % SECOND / unit);
}

static uint64_t start_of(uint64_t clock)
{
	bool is_date = clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE ||
		       clock == CLOCK_REALTIME_ALARM || clock == CLOCK_TAI;

	return is_date ? EPOCH : 0;
}

#define REWRITE(name)                                                          \
	static size_t name(uint8_t *bytes, G_GNUC_UNUSED const uint64_t *args, \
			   G_GNUC_UNUSED int64_t result)

REWRITE(put_timespec)
{
	return put_time(bytes, plugin.arch->word_size, start_of(args[0]) + read_clock(), 1);
}

REWRITE(put_timespec64)
{
	return put_time(bytes, 8, start_of(args[0]) + read_clock(), 1);
}

REWRITE(put_timeval)
{
	return put_time(bytes, plugin.arch->word_size, EPOCH + read_clock(), 1000);
}

REWRITE(put_seconds)
{
	return put(bytes, plugin.arch->word_size, (EPOCH + elapsed) / SECOND);
}

/* All the time is the user's. */
REWRITE(put_times)
{
	size_t word = plugin.arch->word_size;

	put(memset(bytes, 0, 4 * word), word, elapsed / TICK);
	return 4 * word;
}

REWRITE(put_usage)
{
	size_t word = plugin.arch->word_size;

	put_time(memset(bytes, 0, 18 * word), word, read_clock(), 1000);
	return 18 * word;
}

/* The totals stay. The machine is idle, and all its memory is free. */
REWRITE(put_sysinfo)
{
	size_t word = plugin.arch->word_size;

	put(memset(bytes, 0, 4 * word), word, elapsed / SECOND);
	memcpy(bytes + 5 * word, bytes + 4 * word, word);
	memset(bytes + 6 * word, 0, 2 * word);
	memcpy(bytes + 9 * word, bytes + 8 * word, word);
	put(bytes + 10 * word, 2, 1);
	return word == 8 ? 112 : 64;
}

/* SplitMix64 of a counter. */
REWRITE(put_noise)
{
	for (size_t done = 0; done < (size_t)result; done += 8) {
		uint64_t noise = ++noise_used * 0x9e3779b97f4a7c15U;

		noise = (noise ^ noise >> 30) * 0xbf58476d1ce4e5b9U;
		noise = (noise ^ noise >> 27) * 0x94d049bb133111ebU;
		put(bytes + done, MIN((size_t)result - done, 8), noise ^ noise >> 31);
	}
	return (size_t)result;
}

static int64_t as_pid(int64_t result)
{
	return fixes_guest_pid((int32_t)result);
}

static int64_t as_seconds(G_GNUC_UNUSED int64_t result)
{
	return (int64_t)((EPOCH + read_clock()) / SECOND);
}

static int64_t as_ticks(G_GNUC_UNUSED int64_t result)
{
	return (int64_t)(read_clock() / TICK);
}

static const struct fix fixes[] = {
	{ "clock_gettime", put_timespec, .argument = 1 },
	{ "clock_gettime64", put_timespec64, .argument = 1 },
	{ "gettimeofday", put_timeval },
	{ "time", put_seconds, as_seconds },
	{ "times", put_times, as_ticks },
	{ "getrusage", put_usage, .argument = 1 },
	{ "sysinfo", put_sysinfo },
	{ "getrandom", put_noise },
	{ "read", put_noise, .argument = 1 },

	{ "nanosleep", .duration = TIMESPEC },
	{ "clock_nanosleep", .duration = TIMESPEC, .argument = 2 },
	{ "clock_nanosleep_time64", .duration = TIMESPEC64, .argument = 2 },
	{ "poll", .duration = MILLISECONDS, .argument = 2 },
	{ "ppoll", .duration = TIMESPEC, .argument = 2 },
	{ "ppoll_time64", .duration = TIMESPEC64, .argument = 2 },
	{ "select", .duration = TIMEVAL, .argument = 4 },
	{ "_newselect", .duration = TIMEVAL, .argument = 4 },
	{ "pselect6", .duration = TIMESPEC, .argument = 4 },
	{ "pselect6_time64", .duration = TIMESPEC64, .argument = 4 },
	{ "epoll_wait", .duration = MILLISECONDS, .argument = 3 },
	{ "epoll_pwait", .duration = MILLISECONDS, .argument = 3 },

	{ "fork", .result = fixed_pids_forked },
	{ "vfork", .result = fixed_pids_forked },
	{ "clone", .result = fixed_pids_forked },
	{ "getpid", .result = as_pid },
	{ "getppid", .result = as_pid },
	{ "gettid", .result = as_pid },
	{ "set_tid_address", .result = as_pid },
	{ "getpgrp", .result = as_pid },
	{ "setsid", .result = as_pid },
	{ "getpgid", .result = as_pid, .pids = 1 },
	{ "getsid", .result = as_pid, .pids = 1 },
	{ "wait4", .result = as_pid, .pids = 1 },
	{ "waitpid", .result = as_pid, .pids = 1 },
	{ "waitid", .pids = 2 },
	{ "setpgid", .pids = 3 },
	{ "kill", .pids = 1 },
	{ "tkill", .pids = 1 },
	{ "tgkill", .pids = 3 },
	{ "rt_sigqueueinfo", .pids = 1 },
	{ "rt_tgsigqueueinfo", .pids = 3 },
	{ "pidfd_open", .pids = 1 },
	{ "prlimit64", .pids = 1 },
	{ "getpriority", .pids = 2 },
	{ "setpriority", .pids = 2 },
	{ "get_robust_list", .pids = 1 },
	{ "sched_getaffinity", .pids = 1 },
	{ "sched_setaffinity", .pids = 1 },
	{ "sched_getparam", .pids = 1 },
	{ "sched_setparam", .pids = 1 },
	{ "sched_getscheduler", .pids = 1 },
	{ "sched_setscheduler", .pids = 1 },
	{ "sched_getattr", .pids = 1 },
	{ "sched_setattr", .pids = 1 },
};

static const struct fix *fix_for(uint32_t number)
{
	return number < SYSCALL_NUMBERS ? by_number[number] : NULL;
}

static uint64_t duration_of(const struct fix *fix, const uint64_t *args)
{
	size_t word = fix->duration == TIMESPEC64 ? 8 : plugin.arch->word_size;
	uint64_t argument = args[fix->argument];
	uint8_t bytes[16];

	if (fix->duration == MILLISECONDS)
		return (uint64_t)MAX((int32_t)argument, 0) * (SECOND / 1000);
	if (!argument || !guest_read(argument, bytes, 2 * word))
		return 0;
	/* A 32-bit guest leaves the top half of the fraction unset. */
	uint64_t fraction = (uint32_t)guest_number(bytes + word, word);
	uint64_t ns = guest_number(bytes, word) * SECOND +
		      fraction * (fix->duration == TIMEVAL ? 1000 : 1);

	if (!g_str_has_prefix(fix->name, "clock_") || !(args[1] & TIMER_ABSTIME))
		return ns;
	return ns - MIN(ns, start_of(args[0]) + elapsed);
}

static bool is_random_device(int fd)
{
	struct stat status;

	return !fstat(fd, &status) && S_ISCHR(status.st_mode) &&
	       (status.st_rdev == makedev(1, 8) || status.st_rdev == makedev(1, 9));
}

void fixes_enter(struct stream *stream, uint32_t number)
{
	const struct fix *fix = fix_for(number);

	if (!fix)
		return;
	waiting = fix->duration ? duration_of(fix, stream->args) : 0;
	stream->fixing = fix->rewrite && stream->args[fix->argument] &&
			 (strcmp(fix->name, "read") != 0 || is_random_device((int)stream->args[0]));
	/* The result, which we cannot change, must agree. */
	stream->fixing &= plugin.trail || !fix->result;
}

void fixes_return(struct stream *stream, uint32_t number, int64_t result)
{
	const struct fix *fix = fix_for(number);
	bool fixing = stream->fixing;

	stream->fixing = false;
	if (fix && !result)
		elapsed += waiting;
	if (fix && fixing && result >= 0) {
		uint64_t address = stream->args[fix->argument];
		uint8_t *bytes = guest_pointer(address);

		syscalls_wrote(stream, address, bytes, fix->rewrite(bytes, stream->args, result));
	}
}

static void fix_arguments(int number, int64_t args[2])
{
	const struct fix *fix = fix_for((uint32_t)number);

	for (int i = 0; fix && i < 2; i++) {
		if (fix->pids >> i & 1)
			args[i] = fixes_host_pid((int32_t)args[i]);
	}
}

static int64_t fix_result(int number, int64_t result)
{
	const struct fix *fix = fix_for((uint32_t)number);

	return fix && fix->result && (result >= 0 || fix->result == fixed_pids_forked)
		       ? fix->result(result)
		       : result;
}

static uint64_t instruction_clock(void)
{
	return EPOCH + read_clock();
}

void fixes_name_limits(void)
{
	if (!plugin.pipe.header->deterministic || plugin.system || plugin.trail)
		return;
	link_limit(
		"not-repeatable", QT_EXEC,
		"an unpatched QEMU cannot fix pids, time() or the clocks that instructions read");
	if (plugin.arch->isa == QT_ISA_X86_64 && !(personality(0xffffffff) & ADDR_NO_RANDOMIZE))
		link_limit("random-layout", QT_EXEC,
			   "this host does not let an unpatched qemu-x86_64 keep its addresses");
}

void fixes_attach(void)
{
	static const struct qemu_trail_fixes hooks = { fix_arguments, fix_result, fixes_guest_pid,
						       instruction_clock };

	if (!plugin.pipe.header->deterministic)
		return;
	for (uint32_t number = 0; number < SYSCALL_NUMBERS; number++) {
		const char *name = arch_syscall_name(plugin.arch, number);

		for (size_t i = 0; name && i < QT_COUNT(fixes); i++) {
			if (strcmp(name, fixes[i].name) == 0)
				by_number[number] = &fixes[i];
		}
	}
	if (plugin.trail) {
		fixed_pids_attach();
		plugin.trail->fix(&hooks);
	}
}
