#include "live/replay/qemus.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "arch/arch.h"
#include "base/array.h"
#include "live/launch/home.h"

void qemus_init(struct qemus *qemus)
{
	qemus->socket = qemus->their_socket = qemus->complaints = qemus->their_complaints = -1;
	qemus->machine = MACHINE_LAUNCH_NONE;
}

/* These two return an errno, as posix_spawn() does. Only a hook has a reason to print. */
static int redirect(posix_spawn_file_actions_t *actions, const struct qemus *qemus)
{
	const char *const *hooks = qemus->session ? qemus->session->config.launch.hooks : NULL;
	bool prints = hooks && *hooks;
	int err = prints ? 0
			 : posix_spawn_file_actions_adddup2(actions, qemus->their_complaints,
							    STDERR_FILENO);

	bool is_served = qemus->their_socket >= 0;

	if (!err && is_served)
		err = posix_spawn_file_actions_adddup2(actions, qemus->their_socket, REPLAY_SOCKET);
	if (!err)
		err = posix_spawn_file_actions_addopen(actions, STDIN_FILENO, "/dev/null", O_RDONLY,
						       0);
	if (!err && !prints)
		err = posix_spawn_file_actions_addopen(actions, STDOUT_FILENO, "/dev/null",
						       O_WRONLY, 0);
	return err ? err
		   : posix_spawn_file_actions_addclosefrom_np(actions, REPLAY_SOCKET + is_served);
}

static int spawn_words(const struct qemus *qemus, const char *const *words, pid_t *pid)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t signals;

	posix_spawn_file_actions_init(&actions);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK |
						      POSIX_SPAWN_SETSIGDEF);
	posix_spawnattr_setpgroup(&attributes, qemus->leader);
	sigemptyset(&signals);
	posix_spawnattr_setsigmask(&attributes, &signals);
	sigfillset(&signals);
	posix_spawnattr_setsigdefault(&attributes, &signals);
	int err = redirect(&actions, qemus);

	if (!err)
		err = posix_spawn(pid, qemus->path, &actions, &attributes, (char **)words,
				  (char *[]){ NULL });
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	return err;
}

static int spawn(const struct qemus *qemus, const char *plugin, pid_t *pid)
{
	const struct machine_words *machine = &qemus->machine.arguments;
	const char *const first[] = { qemus->path, "-plugin", plugin };
	const char *const program[] = { "--", "replay" };
	const char *const debugged[] = { "-icount", "rrdebug=on" };
	size_t count = machine->count ? machine->count : QT_COUNT(program);
	const char **words =
		calloc(QT_COUNT(first) + count + QT_COUNT(debugged) + 1, sizeof(*words));

	if (!words)
		return ENOMEM;
	memcpy((void *)words, first, sizeof(first));
	memcpy((void *)(words + QT_COUNT(first)), machine->count ? machine->words : program,
	       count * sizeof(*words));
	if (machine->count && !qemus->session)
		memcpy((void *)(words + QT_COUNT(first) + count), debugged, sizeof(debugged));
	int err = spawn_words(qemus, words, pid);

	free((void *)words);
	return err;
}

static void forget_ended(struct qemus *qemus)
{
	for (size_t i = qemus->count; i--;) {
		if (waitpid(qemus->others[i], NULL, WNOHANG))
			qemus->others[i] = qemus->others[--qemus->count];
	}
}

static int launch(struct qemus *qemus, const char *plugin, pid_t *pid, struct qt_error *error)
{
	forget_ended(qemus);
	if (!ARRAY_RESERVE(qemus->others, qemus->capacity, qemus->count + 1))
		return qt_fail(error, QT_ENOMEM, "out of memory");
	int err = spawn(qemus, plugin, pid);

	if (err)
		return qt_fail(error, QT_EGUEST, "cannot run %s: %s", qemus->path, strerror(err));
	*(qemus->leader ? &qemus->others[qemus->count++] : &qemus->leader) = *pid;
	return 0;
}

int qemus_start(struct qemus *qemus, uint32_t slot, uint32_t number, struct qt_error *error)
{
	const struct session *session = qemus->session;
	char plugin[4 * PATH_MAX];
	int length = home_plugin_argument(plugin, sizeof(plugin), error);
	pid_t pid = 0;

	if (length < 0)
		return length;
	if (slot >= session->pipe.geometry.slots)
		return wire_damaged(error, "an unknown process");
	length += snprintf(plugin + length, sizeof(plugin) - (size_t)length, ",pipe=%d",
			   session->pipe.id);
	if (qemus->leader)
		snprintf(plugin + length, sizeof(plugin) - (size_t)length, ",process=%u,log=%u",
			 slot, number);
	if (session->probe_memory)
		home_append_spare(plugin, sizeof(plugin));
	int err = launch(qemus, plugin, &pid, error);

	if (!err)
		pipe_process(&session->pipe, slot)->pid = pid;
	return err;
}

int qemus_make_socket(int ends[2], struct qt_error *error)
{
	return socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends)
		       ? qt_fail(error, QT_EIO, "cannot make a socket: %s", strerror(errno))
		       : 0;
}

static int make_socket(struct qemus *qemus, struct qt_error *error)
{
	int ends[2];
	int err = qemus_make_socket(ends, error);

	if (!err) {
		qemus->socket = ends[0];
		qemus->their_socket = ends[1];
	}
	return err;
}

static int prepare(struct qemus *qemus, const struct feed *file, struct qt_error *error)
{
	const struct qt_info *info = qt_trace_info(file->trace);
	const struct arch *arch = arch_find(info->target);
	const char *given = qemus->session ? qemus->session->config.launch.qemu : NULL;
	char name[64];
	int ends[2];

	if (!arch)
		return qt_fail(error, QT_ENOTSUP, "this release cannot replay the trace's guest");
	int err = info->system ? machine_launch_replay(&qemus->machine, arch->target, &file->inputs,
						       error)
			       : 0;

	snprintf(name, sizeof(name), "%s%s", info->system ? "system-" : "", arch->target);
	if (!err)
		err = home_choose_qemu(given, name, qemus->path, error);
	/* A machine reads its inputs by itself, so it needs one only for a debugger's orders. */
	if (!err && !(info->system && qemus->session))
		err = make_socket(qemus, error);
	if (err)
		return err;
	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK))
		return qt_fail(error, QT_EIO, "cannot make a pipe: %s", strerror(errno));
	qemus->complaints = ends[0];
	qemus->their_complaints = ends[1];
	return 0;
}

int qemus_prepare(struct qemus *qemus, const struct session *session, const struct feed *file,
		  struct qt_error *error)
{
	qemus->session = session;
	int err = prepare(qemus, file, error);

	return err ? err : qemus_start(qemus, 0, 1, error);
}

/* It gets their_socket, which is then closed. */
static int launch_alone(struct qemus *qemus, const char *option, const char *logs,
			struct qt_error *error)
{
	char plugin[4 * PATH_MAX];
	int length = home_plugin_argument(plugin, sizeof(plugin), error);
	size_t room = sizeof(plugin) - (size_t)length;
	int err = MIN_OF(length, 0);
	pid_t pid = 0;

	if (!err && (size_t)snprintf(plugin + length, room, ",%s=%s", option, logs) >= room)
		err = qt_fail(error, QT_EGUEST, "cannot run %s: %s", qemus->path, strerror(E2BIG));
	if (!err)
		err = launch(qemus, plugin, &pid, error);
	close(qemus->their_socket);
	qemus->their_socket = -1;
	return err;
}

int qemus_prepare_debugged(struct qemus *qemus, const struct feed *file, const char *logs,
			   struct qt_error *error)
{
	int err = prepare(qemus, file, error);

	return err ? err : launch_alone(qemus, "debug", logs, error);
}

int qemus_start_sharer(struct qemus *qemus, uint32_t log, uint32_t debugged_log, int socket,
		       struct qt_error *error)
{
	char logs[32];

	snprintf(logs, sizeof(logs), "%u:%u", log, debugged_log);
	qemus->their_socket = socket;
	return launch_alone(qemus, "sharer", logs, error);
}

bool qemus_complaint(const struct qemus *qemus, struct qt_error *text)
{
	char bytes[sizeof(text->message)] = "";

	return read(qemus->complaints, bytes, sizeof(bytes) - 1) > 0 &&
	       qt_fail(text, QT_EGUEST, "QEMU said: %.*s", (int)strcspn(bytes, "\n"), bytes);
}

static void wait_for(pid_t pid)
{
	while (waitpid(pid, NULL, 0) < 0 && errno == EINTR)
		continue;
}

void qemus_end(struct qemus *qemus)
{
	const int descriptors[] = { qemus->socket, qemus->their_socket, qemus->complaints,
				    qemus->their_complaints };

	if (qemus->leader) {
		kill(-qemus->leader, SIGKILL);
		wait_for(qemus->leader);
	}
	for (size_t i = 0; i < qemus->count; i++)
		wait_for(qemus->others[i]);
	for (size_t i = 0; i < QT_COUNT(descriptors); i++) {
		if (descriptors[i] >= 0)
			close(descriptors[i]);
	}
	free(qemus->others);
	machine_launch_free(&qemus->machine);
}
