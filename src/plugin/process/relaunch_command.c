// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * QEMU is started through its loader, which is told where the libraries are. So it needs no
 * variable to find them, and they may lie outside the guest's root.
 */
#include "plugin/process/relaunch_command.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <sys/auxv.h>

#include "plugin/host/handover.h"
#include "plugin/host/relaunch_files.h"

static const char *loader, *qemu, *own_file, *sysroot;
static GPtrArray *library_folders;
static GPtrArray *options; /* names and values of those that hold for any program */

/* The user's variables that stand for such options. A guest's own do not count. */
static const struct {
	const char *name, *variable;
} variables[] = {
	{ "L", "QEMU_LD_PREFIX" },
	{ "s", "QEMU_STACK_SIZE" },
	{ "cpu", "QEMU_CPU" },
	{ "r", "QEMU_UNAME" },
	{ "B", "QEMU_GUEST_BASE" },
	{ "R", "QEMU_RESERVED_VA" },
	{ "t", "QEMU_RTSIG_MAP" },
	{ "one-insn-per-tb", "QEMU_ONE_INSN_PER_TB" },
	{ "tb-size", "QEMU_TB_SIZE" },
	{ "strace", "QEMU_STRACE" },
	{ "seed", "QEMU_RAND_SEED" },
	{ "plugin", "QEMU_PLUGIN" },
	{ "xtensa-abi-call0", "QEMU_XTENSA_ABI_CALL0" },
	{ "perfmap", "QEMU_PERFMAP" },
	{ "jitdump", "QEMU_JITDUMP" },
};

static bool takes_value(const char *option)
{
	static const char *const switches[] = {
		"one-insn-per-tb", "strace", "perfmap", "jitdump", "xtensa-abi-call0", NULL,
	};

	return !g_strv_contains(switches, option);
}

static char *plugin_argument(const char *path, const char *rest)
{
	GString *argument = g_string_new(path);

	g_string_replace(argument, ",", ",,", 0);
	return g_string_free(g_string_append(g_string_prepend(argument, "file="), rest), false);
}

/* The value of someone else's -plugin, with a path that works for the next QEMU. */
static char *other_plugin_argument(const char *value)
{
	const char *file = value + (g_str_has_prefix(value, "file=") ? strlen("file=") : 0);
	g_autofree char *name = g_strndup(file, strcspn(file, ","));

	return plugin_argument(relaunch_files_need(name), file + strlen(name));
}

static void remember_option(const char *option, const char *value)
{
	/* These are about the first program alone. A log file would be overwritten. */
	static const char *const dropped[] = { "0", "E", "U", "g", "D", "d", NULL };

	if (strcmp(option, "plugin") == 0) {
		if (strstr(value, ",pipe=") || strstr(value, ",socket="))
			return;
		g_free(other_plugin_argument(value));
	}
	if (strcmp(option, "L") == 0) {
		sysroot = realpath(value, NULL);
	} else if (!g_strv_contains(dropped, option)) {
		g_ptr_array_add(options, g_strdup(option));
		g_ptr_array_add(options, g_strdup(value));
	}
}

/* Returns the guest's path, or NULL. */
static char *read_options(void)
{
	g_autofree char *line = NULL;
	gsize size = 0;

	for (size_t i = 0; i < QT_COUNT(variables); i++) {
		const char *value = getenv(variables[i].variable);

		if (value)
			remember_option(variables[i].name, value);
	}
	if (!g_file_get_contents("/proc/self/cmdline", &line, &size, NULL))
		return NULL;
	const char *end = line + size;
	const char *word = line + strlen(line) + 1;

	while (word < end && word[0] == '-') {
		const char *option = word + strspn(word, "-");

		word += strlen(word) + 1;
		if (!*option || word >= end)
			break;
		remember_option(option, takes_value(option) ? word : "");
		if (takes_value(option))
			word += strlen(word) + 1;
	}
	return word < end ? g_strdup(word) : NULL;
}

static int note_library(struct dl_phdr_info *object, size_t size, void *context)
{
	(void)size, (void)context;
	if (object->dlpi_addr == getauxval(AT_BASE)) {
		loader = g_strdup(object->dlpi_name);
		relaunch_files_need(loader);
	} else if (strchr(object->dlpi_name, '/') &&
		   g_str_has_prefix(strrchr(object->dlpi_name, '/'), "/lib")) {
		g_autofree char *folder = g_path_get_dirname(object->dlpi_name);

		relaunch_files_need(folder);
		if (!g_ptr_array_find_with_equal_func(library_folders, folder, g_str_equal, NULL))
			g_ptr_array_add(library_folders, g_steal_pointer(&folder));
	}
	return 0;
}

static void find_files(void)
{
	Dl_info self;

	qemu = g_file_read_link("/proc/self/exe", NULL);
	own_file = dladdr(&options, &self) ? g_strdup(self.dli_fname) : NULL;
	if (qemu && own_file && getauxval(AT_BASE)) {
		relaunch_files_need(qemu);
		relaunch_files_need(own_file);
		dl_iterate_phdr(note_library, NULL);
	}
}

static void put_words(GVariantDict *handover, const char *key, const GPtrArray *words)
{
	g_autoptr(GByteArray) bytes = g_byte_array_new();

	for (guint i = 0; i < words->len; i++)
		g_byte_array_append(bytes, words->pdata[i], strlen(words->pdata[i]) + 1);
	handover_put(handover, key, bytes->data, bytes->len);
}

static GPtrArray *get_words(const char *key)
{
	GPtrArray *words = g_ptr_array_new();
	size_t size;
	const char *bytes = handover_find(key, &size);

	for (size_t at = 0; at < size; at += strlen(bytes + at) + 1)
		g_ptr_array_add(words, (char *)bytes + at);
	return words;
}

char *relaunch_command_learn(void)
{
	options = get_words("options");
	library_folders = get_words("libraries");
	loader = handover_find("loader", NULL);
	qemu = handover_find("qemu", NULL);
	own_file = handover_find("plugin", NULL);
	sysroot = handover_find("sysroot", NULL);
	if (loader)
		return NULL;
	find_files();
	return read_options();
}

const char *relaunch_command_sysroot(void)
{
	return sysroot;
}

static void add_option(GPtrArray *command, const char *option, char *value)
{
	g_ptr_array_add(command, g_strconcat("-", option, NULL));
	if (value)
		g_ptr_array_add(command, value);
}

static char *library_path(void)
{
	GString *path = g_string_new(NULL);

	for (guint i = 0; i < library_folders->len; i++)
		g_string_append_printf(path, "%s%s", i ? ":" : "",
				       relaunch_files_need(library_folders->pdata[i]));
	return g_string_free(path, false);
}

GPtrArray *relaunch_command(const char *plugin_options, GVariantDict *handover)
{
	if (!loader)
		return NULL;
	GPtrArray *command = g_ptr_array_new_with_free_func(g_free);
	const char *own_path = relaunch_files_need(own_file);

	g_ptr_array_add(command, g_strdup(relaunch_files_need(loader)));
	add_option(command, "-library-path", library_path());
	/* See clear_allocations_outside_root(). */
	if (*own_path != '/')
		add_option(command, "-preload", g_strdup(own_path));
	g_ptr_array_add(command, g_strdup(relaunch_files_need(qemu)));
	for (guint i = 0; i + 1 < options->len; i += 2) {
		const char *option = options->pdata[i];
		const char *value = takes_value(option) ? options->pdata[i + 1] : NULL;

		add_option(command, option,
			   value && strcmp(option, "plugin") == 0 ? other_plugin_argument(value)
								  : g_strdup(value));
	}
	add_option(command, "plugin", plugin_argument(own_path, plugin_options));
	if (plugin_has_spare()) {
		/* QEMU loads each spelling of a path once. */
		g_autofree char *again =
			g_strconcat(*own_path == '/' ? "/." : "./", own_path, NULL);

		add_option(command, "plugin", plugin_argument(again, ""));
	}
	if (sysroot)
		add_option(command, "L", g_strdup(sysroot));
	put_words(handover, "options", options);
	put_words(handover, "libraries", library_folders);
	handover_put_text(handover, "loader", loader);
	handover_put_text(handover, "qemu", qemu);
	handover_put_text(handover, "plugin", own_file);
	handover_put_text(handover, "sysroot", sysroot);
	return command;
}
