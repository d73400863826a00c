// SPDX-License-Identifier: GPL-2.0-or-later
#include "plugin/process/process.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gnu/lib-names.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/named.h"
#include "plugin/capture/counters.h"
#include "plugin/capture/guest.h"
#include "plugin/capture/link.h"
#include "plugin/capture/pids.h"
#include "plugin/deterministic/fixes.h"
#include "plugin/host/handover.h"
#include "plugin/host/relaunch_files.h"
#include "plugin/process/mapped_files.h"
#include "plugin/process/mappings.h"
#include "plugin/process/relaunch.h"
#include "plugin/replay/calls.h"
#include "plugin/replay/log.h"
#include "plugin/replay/replay.h"

/* Linux's limit. */
#define MAX_ARG_LENGTH ((size_t)128 * 1024)

enum call_kind {
	CALL_OTHER,
	CALL_EXECVE,
	CALL_EXECVEAT,
	CALL_CONFINES, /* it may put files or shared memory out of reach */
	CALL_SETS_ROOT, /* so may this, whose first argument is the new root */
};

static const struct process_call {
	const char *name;
	enum call_kind kind;
} calls[] = {
	{ "execve", CALL_EXECVE },	{ "execveat", CALL_EXECVEAT },
	{ "chroot", CALL_SETS_ROOT },	{ "pivot_root", CALL_SETS_ROOT },
	{ "setuid", CALL_CONFINES },	{ "setuid32", CALL_CONFINES },
	{ "setreuid", CALL_CONFINES },	{ "setreuid32", CALL_CONFINES },
	{ "setresuid", CALL_CONFINES }, { "setresuid32", CALL_CONFINES },
	{ "setfsuid", CALL_CONFINES },	{ "setfsuid32", CALL_CONFINES },
	{ "unshare", CALL_CONFINES },	{ "setns", CALL_CONFINES },
	{ "mount", CALL_CONFINES },	{ "umount2", CALL_CONFINES },
};

static uint8_t kinds[SYSCALL_NUMBERS]; /* enum call_kind */
static __thread char *next_root; /* if the syscall under way succeeds */

/* No two threads have the same, since the slot may be another's by the time that a fork returns. */
static int32_t pid_while_forking(const struct stream *stream)
{
	return -2 - (int32_t)stream->slot;
}

static void before_fork(void)
{
	calls_will_fork();
	relaunch_files_before_fork();
	pthread_mutex_lock(&plugin.lock);
	if (this_stream) {
		this_stream->forking = true;
		this_stream->child_slot = link_reserve_child(pid_while_forking(this_stream));
	}
}

static void after_fork_in_parent(void)
{
	pthread_mutex_unlock(&plugin.lock);
	relaunch_files_after_fork(false);
}

static void after_fork_in_child(void)
{
	pthread_mutex_init(&plugin.lock, NULL);
	plugin.in_own_pid_namespace |= !getppid();
	if (this_stream) {
		this_stream->forking = false;
		plugin.process_slot = this_stream->child_slot;
		link_start();
		replay_forked();
		link_hello();
		replay_greeted();
		streams_forked();
	}
	relaunch_files_after_fork(true);
}

void process_attach(void)
{
	for (uint32_t number = 0; number < SYSCALL_NUMBERS; number++) {
		const struct process_call *call =
			FIND_NAMED(calls, arch_syscall_name(plugin.arch, number));

		kinds[number] = call ? call->kind : CALL_OTHER;
	}
	handover_get("own pids", &plugin.in_own_pid_namespace, sizeof(plugin.in_own_pid_namespace));
	relaunch_attach();
	/*
	 * The C library needs this when a thread first exits, and aborts if it cannot load it then:
	 * in a confined replay, or when the guest has used up its memory or its descriptors.
	 */
	dlopen(LIBGCC_S_SO, RTLD_NOW);
	pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

void process_translates(struct qemu_plugin_tb *tb)
{
	static bool begun;

	if (begun || !qemu_plugin_tb_n_insns(tb))
		return;
	const struct qemu_plugin_insn *first = qemu_plugin_tb_get_insn(tb, 0);

	begun = true;
	relaunch_files_hide();
	mappings_locate(guest_word(qemu_plugin_insn_vaddr(first)), qemu_plugin_insn_haddr(first));
	relaunch_guest_begins();
	replay_guest_begins();
}

static void set_ending(const struct stream *stream, enum process_ending ending)
{
	struct pipe_process *slot = pipe_process(&plugin.pipe, plugin.process_slot);

	atomic_store(&slot->ending_stream, stream->slot);
	atomic_store(&slot->ending, ending);
}

void process_returned(struct stream *stream, int64_t result)
{
	if (stream->forking) {
		struct pipe_process *child = pipe_process(&plugin.pipe, stream->child_slot);
		int32_t pid = pid_for_reader(pid_for_host((int32_t)calls_own_result(result)));
		int32_t unknown = pid_while_forking(stream);

		/* With its pid, qtrail can tell if the child was killed before it could say so. */
		if (result < 0)
			atomic_store(&child->state, SLOT_DONE);
		else if (atomic_load(&child->state) == SLOT_RESERVED)
			atomic_compare_exchange_strong(&child->pid, &unknown, pid);
	}
	if (stream->execing)
		set_ending(stream, ENDING_UNKNOWN);
	stream->forking = stream->execing = false;
	if (next_root && !result)
		relaunch_set_root(next_root);
	g_clear_pointer(&next_root, g_free);
}

/* It ends with NULL. The list is NULL if it cannot be read: QEMU will then fail the call. */
static GPtrArray *read_list(uint64_t address)
{
	g_autoptr(GPtrArray) list = g_ptr_array_new_with_free_func(g_free);
	uint64_t item = 0;

	for (; address; address += plugin.arch->word_size) {
		if (!guest_read_word(address, &item))
			return NULL;
		if (!item)
			break;
		char *text = guest_read_text(item, MAX_ARG_LENGTH - 1);

		if (!text)
			return NULL;
		g_ptr_array_add(list, text);
	}
	g_ptr_array_add(list, NULL);
	return g_steal_pointer(&list);
}

/* Returns as relaunch() does. */
static const char *follow_exec(struct stream *stream, const struct exec_call *call,
			       const struct exec_program *program)
{
	g_autoptr(GVariantDict) handover = g_variant_dict_new(NULL);

	pthread_mutex_lock(&plugin.lock);
	uint32_t slot = link_reserve_child(pid_for_reader(getpid()));

	pthread_mutex_unlock(&plugin.lock);
	handover_put(handover, "own pids", &plugin.in_own_pid_namespace,
		     sizeof(plugin.in_own_pid_namespace));
	fixes_hand_over(handover);
	replay_will_exec(handover);
	set_ending(stream, ENDING_EXEC);
	const char *obstacle = relaunch(call, program, slot, handover);

	atomic_store(&pipe_process(&plugin.pipe, slot)->state, SLOT_DONE);
	return obstacle;
}

static void name_untraced(const char *obstacle)
{
	g_autofree char *text = g_strconcat(
		"the guest's exec of a program was left to the host, untraced, because ", obstacle,
		NULL);

	link_limit("exec-untraced", QT_EXEC, text);
}

/* Returns if the exec failed in the recording. */
static void exec_again(const struct stream *stream)
{
	uint32_t log = 0;

	if (!replay_execs(&log))
		return;
	set_ending(stream, log ? ENDING_EXEC : ENDING_EXEC_UNTRACED);
	if (log) {
		pthread_mutex_lock(&plugin.lock);
		uint32_t slot = link_reserve_child(pid_for_reader(getpid()));

		pthread_mutex_unlock(&plugin.lock);
		replay_start(log, slot);
	}
	log_end_process();
}

/* @args are the path, argv and envp. If this returns, QEMU passes the call to the host. */
static void will_exec(struct stream *stream, int folder, const uint64_t *args, int flags)
{
	g_autofree char *path = guest_read_text(args[0], PATH_MAX);
	g_autoptr(GPtrArray) argv = read_list(args[1]);
	g_autoptr(GPtrArray) envp = read_list(args[2]);
	struct exec_call call = { folder, path, argv, envp, flags };
	struct exec_program program = { .fd = -1 };

	if (path && argv && envp)
		exec_program_find(&call, &program);
	stream->execing = true;
	counters_publish(true);
	mapped_files_check(0, UINT64_MAX);
	const char *obstacle =
		program.path ? follow_exec(stream, &call, &program) : program.obstacle;

	if (obstacle)
		name_untraced(obstacle);
	replay_will_exec(NULL);
	set_ending(stream, obstacle ? ENDING_EXEC : ENDING_EXEC_UNTRACED);
	/* The host knows nothing of the sysroot, and calls any foreign program ENOEXEC. */
	if (program.error && plugin.trail)
		plugin.trail->answer(-guest_errno(program.error));
	else if (!program.error && (obstacle || !program.path))
		fixes_hand_over(NULL);
	exec_program_clear(&program);
}

static void will_set_root(const struct stream *stream)
{
	g_autofree char *path = guest_read_text(stream->args[0], PATH_MAX);
	g_autofree char *real_path = path ? realpath(path, NULL) : NULL;

	next_root = real_path ? relaunch_outside_path(real_path) : NULL;
}

void process_enter(struct stream *stream, uint32_t number)
{
	enum call_kind kind = number < SYSCALL_NUMBERS ? kinds[number] : CALL_OTHER;

	if (plugin_replays()) {
		if (kind == CALL_EXECVE || kind == CALL_EXECVEAT)
			exec_again(stream);
		return;
	}
	if (kind == CALL_EXECVE)
		will_exec(stream, AT_FDCWD, stream->args, 0);
	if (kind == CALL_EXECVEAT)
		will_exec(stream, (int)stream->args[0], stream->args + 1, (int)stream->args[4]);
	if (kind == CALL_SETS_ROOT)
		will_set_root(stream);
	if (kind == CALL_CONFINES || kind == CALL_SETS_ROOT)
		relaunch_files_open();
}
