// SPDX-License-Identifier: GPL-2.0-or-later
#include "plugin/process.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "plugin/counters.h"
#include "plugin/fixes.h"
#include "plugin/guest.h"
#include "plugin/link.h"
#include "plugin/relaunch.h"

/* Linux's limits. */
#define MAX_ARG_LENGTH (128 * 1024)
#define MAX_INTERPRETERS 4
#define HEAD_BYTES 256

static void before_fork(void)
{
	pthread_mutex_lock(&plugin.lock);
	if (this_stream) {
		this_stream->forking = true;
		this_stream->child_slot = link_reserve_child(true);
	}
}

static void after_fork_in_parent(void)
{
	pthread_mutex_unlock(&plugin.lock);
}

static void after_fork_in_child(void)
{
	pthread_mutex_init(&plugin.lock, NULL);
	if (!this_stream)
		return;
	this_stream->forking = false;
	plugin.process_slot = this_stream->child_slot;
	link_start();
	link_hello();
	streams_forked();
}

void process_attach(void)
{
	relaunch_remember();
	pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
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
		int32_t unknown = 0;

		/* With its pid, qtrail can tell if the child was killed before it could say so. */
		if (result < 0)
			atomic_store(&child->state, SLOT_DONE);
		else if (atomic_load(&child->state) == SLOT_RESERVED)
			atomic_compare_exchange_strong(&child->pid, &unknown,
						       fixes_host_pid((int32_t)result));
	}
	if (stream->execing)
		set_ending(stream, ENDING_UNKNOWN);
	stream->forking = stream->execing = false;
}

/* NULL if the list cannot be read: QEMU will then fail the call. */
static GPtrArray *read_list(uint64_t address)
{
	g_autoptr(GPtrArray) list = g_ptr_array_new_with_free_func(g_free);
	uint64_t item = 0;

	for (; address; address += plugin.arch->word_size) {
		if (!guest_read_word(address, &item))
			return NULL;
		if (!item)
			break;
		char *text = guest_read_text(item, MAX_ARG_LENGTH);

		if (!text)
			return NULL;
		g_ptr_array_add(list, text);
	}
	return g_steal_pointer(&list);
}

/* The file that the guest means. As for its opens, one in the sysroot comes first. */
static char *host_path(int folder, const char *path)
{
	g_autofree char *own = g_strdup_printf("/proc/%d/exe", getpid());

	if (strcmp(path, "/proc/self/exe") == 0 || strcmp(path, own) == 0)
		return g_strdup(relaunch_program());
	if (path[0] != '/' && folder >= 0) {
		g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", folder);
		g_autofree char *base = g_file_read_link(link, NULL);

		return base && path[0] ? g_build_filename(base, path, NULL) : g_strdup(base);
	}
	if (path[0] == '/' && relaunch_sysroot()) {
		char *inside = g_build_filename(relaunch_sysroot(), path, NULL);

		if (access(inside, F_OK) == 0)
			return inside;
		g_free(inside);
	}
	return g_strdup(path);
}

static ssize_t read_head(const char *path, char head[HEAD_BYTES + 1])
{
	struct stat status;

	if (!path || stat(path, &status) || !S_ISREG(status.st_mode) || access(path, X_OK))
		return -1;
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? -1 : read(fd, head, HEAD_BYTES);

	if (fd >= 0)
		close(fd);
	head[MAX(size, 0)] = '\0';
	return size;
}

/* Do what Linux does with the #! line of @script, and return the interpreter's path. */
static char *apply_interpreter(char *head, const char *script, GPtrArray *argv)
{
	head[strcspn(head, "\n")] = '\0';
	char *name = g_strstrip(head + 2);
	char *argument = name + strcspn(name, " \t");

	if (argv->len)
		g_ptr_array_remove_index(argv, 0);
	g_ptr_array_insert(argv, 0, g_strdup(script));
	if (*argument) {
		*argument++ = '\0';
		g_ptr_array_insert(argv, 0, g_strdup(g_strchug(argument)));
	}
	g_ptr_array_insert(argv, 0, g_strdup(name));
	return host_path(-1, name);
}

/* The ELF file that would run, if it is for this QEMU. */
static char *find_program(int folder, const char *path, GPtrArray *argv)
{
	char *program = host_path(folder, path);

	for (int depth = 0; depth <= MAX_INTERPRETERS; depth++) {
		char head[HEAD_BYTES + 1];
		ssize_t size = read_head(program, head);

		if (size > 0 && arch_from_elf((uint8_t *)head, (size_t)size) == plugin.arch)
			return program;
		if (size < 2 || head[0] != '#' || head[1] != '!')
			break;
		g_autofree char *script = program;

		program = apply_interpreter(head, script, argv);
	}
	g_free(program);
	return NULL;
}

void process_exec(struct stream *stream, int folder, const uint64_t *args)
{
	g_autofree char *path = guest_read_text(args[0], PATH_MAX);
	g_autoptr(GPtrArray) argv = read_list(args[1]);
	g_autoptr(GPtrArray) envp = read_list(args[2]);
	g_autofree char *program = path && argv && envp ? find_program(folder, path, argv) : NULL;

	stream->execing = true;
	counters_post(true);
	if (program) {
		pthread_mutex_lock(&plugin.lock);
		uint32_t slot = link_reserve_child(false);

		pthread_mutex_unlock(&plugin.lock);
		set_ending(stream, ENDING_EXEC);
		relaunch(program, argv, envp, slot);
		atomic_store(&pipe_process(&plugin.pipe, slot)->state, SLOT_DONE);
	}
	set_ending(stream, ENDING_EXEC_UNTRACED);
}
