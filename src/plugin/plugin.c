// SPDX-License-Identifier: GPL-2.0-or-later
/* The plugin's entry: finding the pipe, choosing an engine, and the life of vCPUs. */
#include "plugin/capture/plugin.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "plugin/capture/control.h"
#include "plugin/capture/counters.h"
#include "plugin/capture/headroom.h"
#include "plugin/capture/inspect.h"
#include "plugin/capture/link.h"
#include "plugin/capture/stream.h"
#include "plugin/dataflow/dataflow.h"
#include "plugin/debug/debugger.h"
#include "plugin/debug/sharer.h"
#include "plugin/deterministic/fixes.h"
#include "plugin/engine/callback.h"
#include "plugin/engine/inline.h"
#include "plugin/host/handover.h"
#include "plugin/host/relaunch_files.h"
#include "plugin/machine/debugged.h"
#include "plugin/machine/machine.h"
#include "plugin/probe/instrument.h"
#include "plugin/process/mapped_files.h"
#include "plugin/process/memory_calls.h"
#include "plugin/process/process.h"
#include "plugin/process/relaunch_environment.h"
#include "plugin/process/server.h"
#include "plugin/process/syscalls.h"
#include "plugin/replay/replay.h"
#include "plugin/translate.h"

#define EXPORT __attribute__((visibility("default")))

EXPORT int qemu_plugin_install(uint64_t id, const struct qemu_info *info, int argc, char **argv);
EXPORT int qemu_plugin_version = QEMU_API_VERSION;

struct plugin plugin = { .lock = PTHREAD_MUTEX_INITIALIZER, .program = { "", "", "" } };

/* `qtrail listen` sends the id of its pipe to whoever connects. */
static int ask_listener(const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	int id = -1;

	g_strlcpy(address.sun_path, path, sizeof(address.sun_path));
	if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)) ||
	    recv(fd, &id, sizeof(id), MSG_WAITALL) != sizeof(id))
		plugin_die("nobody listens on %s: %s; start `qtrail listen` first", path,
			   strerror(errno));
	close(fd);
	return id;
}

static void attach_pipe(int id)
{
	if (id < 0)
		plugin_die("the plugin needs the argument that `qtrail listen` prints");
	int err = pipe_attach(&plugin.pipe, id, relaunch_files_attach);

	if (err == -EPROTO)
		plugin_die("this plugin is from another build of qtrail than its reader");
	if (err == -ENOMEM)
		plugin_die("QEMU has no address space for the reader's shared memory; give the two "
			   "the same `ulimit -v`, or raise it");
	if (err)
		plugin_die("cannot reach the reader's shared memory: %s; QEMU must run as the same "
			   "user, in the same IPC namespace",
			   strerror(-err));
}

/* Returns the log that a replay is to follow after an exec, or 0. */
static uint32_t find_pipe(int argc, char **argv)
{
	bool relaunched = false;
	uint32_t log = 0;
	int id = -1;

	for (int i = 0; i < argc; i++) {
		const char *value = argv[i] + strcspn(argv[i], "=") + 1;

		if (g_str_has_prefix(argv[i], "pipe="))
			id = (int)g_ascii_strtoll(value, NULL, 10);
		else if (g_str_has_prefix(argv[i], "socket="))
			id = ask_listener(value);
		else if (g_str_has_prefix(argv[i], "segment="))
			relaunch_files_take_segment(value);
		else if (g_str_has_prefix(argv[i], "process="))
			plugin.process_slot = (uint32_t)g_ascii_strtoull(value, NULL, 10);
		else if (g_str_has_prefix(argv[i], "log="))
			log = (uint32_t)g_ascii_strtoull(value, NULL, 10);
		else if (g_str_has_prefix(argv[i], "debug=") && plugin.system)
			debugged_machine_prepare();
		else if (g_str_has_prefix(argv[i], "debug="))
			log = debugger_prepare(value);
		else if (g_str_has_prefix(argv[i], "sharer=") && !plugin.system)
			log = sharer_prepare(value);
		else
			plugin_die("the plugin has no option %s", argv[i]);
		relaunched |= g_str_has_prefix(argv[i], "process=");
	}
	if (!plugin.debugger)
		attach_pipe(id);
	if (relaunched && !log)
		handover_receive();
	environment_restore_own();
	relaunch_files_begin();
	return log;
}

static void choose_engine(void)
{
	uint32_t wanted = plugin.pipe.header->engine;

	if (wanted != QT_ENGINE_CALLBACK && inline_attach())
		return;
	if (wanted == QT_ENGINE_INLINE)
		plugin_die(
			"this QEMU lacks qtrail's patch, which the inline engine needs; leave out "
			"--qemu%s",
			plugin.replay ? "" : ", or use --engine callback");
	callback_attach();
}

static void greet(void)
{
	link_hello();
	replay_greeted();
	if (!plugin.trail)
		callback_name_limits();
	fixes_name_limits();
	if (plugin.system)
		machine_name_limits();
}

static void on_vcpu_init(uint64_t id, unsigned vcpu)
{
	(void)id;
	stream_get(vcpu);
}

static void on_vcpu_exit(uint64_t id, unsigned vcpu)
{
	(void)id;
	if (this_stream && this_stream->vcpu == vcpu)
		stream_end(this_stream, this_stream->end, this_stream->end_value);
}

/* A guest that ends by semihosting makes no syscall: QEMU just calls exit(). */
static void note_exit_status(int status, void *data)
{
	(void)data;
	if (this_stream && this_stream->end == QT_END_SIGNAL && !this_stream->end_value) {
		this_stream->end = QT_END_EXIT;
		this_stream->end_value = (uint8_t)status;
	}
}

/* qtrail ends the other streams itself, from what their chunks hold. */
static void at_exit(uint64_t id, void *data)
{
	struct stream *stream = this_stream;

	(void)id;
	(void)data;
	counters_publish(true);
	if (plugin.system) {
		machine_end();
		return;
	}
	mapped_files_check(0, UINT64_MAX);
	atomic_store(&pipe_process(&plugin.pipe, plugin.process_slot)->ending, ENDING_STOPPED);
	if (stream) {
		plugin.engine->settle(stream, false);
		stream_end(stream, stream->end, stream->end_value);
	}
	replay_process_ends();
}

int qemu_plugin_install(uint64_t id, const struct qemu_info *info, int argc, char **argv)
{
	if (plugin.pipe.header) {
		control_set_spare(id);
		relaunch_files_loaded();
		return 0;
	}
	plugin.system = info->system_emulation;
	uint32_t log = find_pipe(argc, argv);

	plugin.id = id;
	plugin.greet = greet;
	plugin.arch = arch_find(info->target_name);
	plugin.cpu_count = plugin.system ? (uint32_t)info->system.smp_vcpus : 0;
	plugin.replay = plugin.system ? REPLAY_OFF : plugin.pipe.header->replay.mode;
	plugin.events = plugin.pipe.header->events;
	plugin.selective = plugin.pipe.header->selective;
	plugin.controlled = plugin.pipe.header->controlled;
	plugin.generation = plugin.pipe.header->generation;
	if (!plugin.arch)
		plugin_die("qtrail does not know QEMU's target %s", info->target_name);
	plugin.has_gaps = plugin.selective || plugin.controlled;
	headroom_attach();
	inspect_attach();
	instrument_attach();
	choose_engine();
	if (plugin.events & QT_DATAFLOW)
		dataflow_attach();
	if (plugin.system)
		machine_attach();
	link_start();
	qemu_plugin_register_vcpu_init_cb(id, on_vcpu_init);
	qemu_plugin_register_vcpu_tb_trans_cb(id, translate_block);
	qemu_plugin_register_atexit_cb(id, at_exit, NULL);
	if (plugin.system && !plugin.trail)
		callback_system_attach();
	if (!plugin.system) {
		qemu_plugin_register_vcpu_exit_cb(id, on_vcpu_exit);
		on_exit(note_exit_status, NULL);
		syscalls_attach();
		fixes_attach();
		process_attach();
		memory_calls_attach();
		replay_attach(log);
		debugger_attach();
		server_attach();
	}
	if (!plugin_has_spare())
		relaunch_files_loaded();
	return 0;
}
