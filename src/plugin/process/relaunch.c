// SPDX-License-Identifier: GPL-2.0-or-later
#include "plugin/process/relaunch.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "plugin/capture/guest.h"
#include "plugin/capture/link.h"
#include "plugin/host/handover.h"
#include "plugin/host/relaunch_files.h"
#include "plugin/process/relaunch_command.h"
#include "plugin/process/relaunch_environment.h"

/* What a new QEMU and its plugin take, beyond the guest's. */
#define SPARE_DESCRIPTORS 2
#define SPARE_THREADS 3
/* QEMU gives the guest this host signal for its SIGABRT. */
#define GUEST_SIGABRT (SIGRTMIN + 1)
#define SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))

/* What the old QEMU changed so that the new one could start. */
struct changes {
	uint64_t blocked_signals;
	struct rlimit descriptor_limit;
	int program_fd;
};

static char *_Atomic root; /* NULL if it is qtrail's */

/* QEMU catches these even if it inherits them as ignored, and an exec would then forget that. */
static const int caught_signals[] = { SIGQUIT, SIGILL, SIGTRAP, SIGFPE, SIGABRT };
static uint64_t ignored_signals;
static FILE *real_stdout; /* while a filter stands in for it */

const char *relaunch_sysroot(void)
{
	return relaunch_command_sysroot();
}

void relaunch_set_root(const char *path)
{
	root = strcmp(path, "/") == 0 ? NULL : g_strdup(path);
}

char *relaunch_outside_path(const char *path)
{
	const char *prefix = root;

	/* Linux gives the whole path of a file that is not under the root. */
	return g_strconcat(prefix && access(path, F_OK) == 0 ? prefix : "", path, NULL);
}

static bool is_ignored(int number)
{
	struct sigaction action;

	return !sigaction(number, NULL, &action) && action.sa_handler == SIG_IGN;
}

static ssize_t write_without_complaint(void *unused, const char *bytes, size_t size)
{
	g_autofree char *complaint =
		g_strdup_printf("Could not resolve %s\n", plugin.program.as_given);
	g_autoptr(GString) text = g_string_new_len(bytes, (gssize)size);

	(void)unused;
	g_string_replace(text, complaint, "", 1);
	return write(STDOUT_FILENO, text->str, text->len) < 0 ? 0 : (ssize_t)size;
}

/* QEMU complains on the guest's output if it cannot resolve its program's path. */
static void filter_stdout(void)
{
	FILE *filter =
		fopencookie(NULL, "w", (cookie_io_functions_t){ .write = write_without_complaint });

	if (filter) {
		real_stdout = stdout;
		stdout = filter;
	}
}

static void restore_changes(void)
{
	struct changes changes;

	if (!handover_get("changes", &changes, sizeof(changes)))
		return;
	if (changes.program_fd >= 0)
		close(changes.program_fd);
	setrlimit(RLIMIT_NOFILE, &changes.descriptor_limit);
	if (real_stdout) {
		fclose(stdout);
		stdout = g_steal_pointer(&real_stdout);
	}
}

void relaunch_attach(void)
{
	struct changes changes;

	for (size_t i = 0; i < QT_COUNT(caught_signals); i++) {
		if (is_ignored(caught_signals[i]))
			ignored_signals |= SIGNAL_BIT(caught_signals[i]);
	}
	const char *given = relaunch_command_learn();

	if (!handover_get("changes", &changes, sizeof(changes))) {
		const char *path = given ? realpath(given, NULL) : NULL;

		plugin.program.as_given = given ? given : "";
		plugin.program.path = plugin.program.outside = path ? path : "";
		return;
	}
	plugin.program.as_given = handover_find("given", NULL);
	plugin.program.path = handover_find("program", NULL);
	const char *outside = handover_find("outside", NULL);

	plugin.program.outside = outside ? outside : plugin.program.path;
	root = g_strdup(handover_find("root", NULL));
	prctl(PR_SET_NAME, handover_find("thread name", NULL));
	g_autofree char *resolved = realpath(plugin.program.as_given, NULL);

	if (!resolved)
		filter_stdout();
	signal_mask_swap(changes.blocked_signals);
}

void relaunch_guest_begins(void)
{
	const char *name = handover_find("name", NULL);
	uint8_t *on_stack = guest_program_name();

	if (!environment_restore_guest(on_stack))
		plugin_die("cannot find the environment on the guest's stack after an exec");
	if (name && on_stack && strlen(name) <= strlen(plugin.program.as_given))
		strncpy((char *)on_stack, name, strlen(plugin.program.as_given));
	restore_changes();
	for (size_t i = 0; i < QT_COUNT(caught_signals); i++) {
		int number = caught_signals[i];

		if (ignored_signals & SIGNAL_BIT(number))
			signal(number == SIGABRT ? GUEST_SIGABRT : number, SIG_IGN);
	}
}

static bool has_spare_descriptors(void)
{
	int fds[SPARE_DESCRIPTORS];
	int count = 0;

	while (count < SPARE_DESCRIPTORS && (fds[count] = open("/", O_PATH | O_CLOEXEC)) >= 0)
		count++;
	for (int i = 0; i < count; i++)
		close(fds[i]);
	return count == SPARE_DESCRIPTORS;
}

static void *wait_for_release(void *released)
{
	while (sem_wait(released))
		;
	return NULL;
}

/* A limit on processes may forbid threads, and so does a new pid namespace before a fork. */
static bool can_start_threads(void)
{
	pthread_t threads[SPARE_THREADS];
	sem_t released;
	int count = 0;

	sem_init(&released, 0, 0);
	while (count < SPARE_THREADS &&
	       !link_start_thread(&threads[count], wait_for_release, &released))
		count++;
	for (int i = 0; i < count; i++)
		sem_post(&released);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return count == SPARE_THREADS;
}

/* QEMU puts its program's path on the guest's stack. Lengthen it, so that @name fits there. */
static char *padded_path(const char *path, const char *name)
{
	size_t room = MIN(strlen(name), PATH_MAX - 3);

	if (room <= strlen(path))
		return g_strdup(path);
	g_autofree char *slashes = g_strnfill(room - strlen(path), '/');

	return g_strconcat(path[0] == '/' ? "" : ".", slashes, path, NULL);
}

static void describe_program(const struct exec_call *call, const struct exec_program *program,
			     const char *given, GVariantDict *handover)
{
	const char *real_path = program->real_path ? program->real_path : program->path;
	g_autofree char *outside = relaunch_outside_path(real_path);
	g_autofree char *thread_name = g_path_get_basename(*call->path ? call->path : real_path);

	if (!*call->path && g_str_has_suffix(thread_name, " (deleted)"))
		*strrchr(thread_name, ' ') = '\0';
	handover_put_text(handover, "given", given);
	handover_put_text(handover, "name", program->name);
	handover_put_text(handover, "program", real_path);
	handover_put_text(handover, "outside", outside);
	handover_put_text(handover, "root", root);
	handover_put_text(handover, "thread name", thread_name);
}

static const char *start_qemu(const struct exec_call *call, const struct exec_program *program,
			      uint32_t slot, GVariantDict *handover)
{
	g_autoptr(GString) options = g_string_new(NULL);

	g_string_printf(options, ",pipe=%d,process=%u", plugin.pipe.id, slot);
	bool in_reach = relaunch_files_pass(options, handover);
	g_autoptr(GPtrArray) command = in_reach ? relaunch_command(options->str, handover) : NULL;

	if (!has_spare_descriptors())
		return "it has too few descriptors left for QEMU";
	if (!command)
		return "QEMU, its libraries or the trace's memory were out of its reach";
	if (!can_start_threads())
		return "it may not start the threads that QEMU needs";
	g_auto(GStrv) environment = environment_disguise((char **)call->envp->pdata, handover);
	char *given = padded_path(program->path, program->name);

	describe_program(call, program, given, handover);
	g_ptr_array_add(command, g_strdup("-0"));
	g_ptr_array_add(command, g_strdup(call->argv->pdata[0]));
	g_ptr_array_add(command, g_strdup("--"));
	g_ptr_array_add(command, given);
	for (guint i = 1; i < call->argv->len; i++)
		g_ptr_array_add(command, g_strdup(call->argv->pdata[i]));
	if (program->fd >= 0)
		fcntl(program->fd, F_SETFD, 0);
	if (handover_send(handover, slot) &&
	    execve(command->pdata[0], (char **)command->pdata, environment) && errno != E2BIG)
		return "QEMU could not be executed";
	return "its arguments and environment leave no room for QEMU's";
}

const char *relaunch(const struct exec_call *call, const struct exec_program *program,
		     uint32_t slot, GVariantDict *handover)
{
	/* QEMU's handler leaves exactly these open until the guest has had its signal. */
	const uint64_t open_while_pending = SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) |
					    SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP);
	struct changes changes = { signal_mask_swap(UINT64_MAX), .program_fd = program->fd };
	const char *obstacle = NULL;

	if (changes.blocked_signals != ~open_while_pending) {
		getrlimit(RLIMIT_NOFILE, &changes.descriptor_limit);
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ changes.descriptor_limit.rlim_max,
							   changes.descriptor_limit.rlim_max });
		signal(SIGABRT, is_ignored(GUEST_SIGABRT) ? SIG_IGN : SIG_DFL);
		handover_put(handover, "changes", &changes, sizeof(changes));
		obstacle = start_qemu(call, program, slot, handover);
		relaunch_files_take_back();
		setrlimit(RLIMIT_NOFILE, &changes.descriptor_limit);
	}
	signal_mask_swap(changes.blocked_signals);
	return obstacle;
}
