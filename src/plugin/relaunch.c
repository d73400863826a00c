// SPDX-License-Identifier: GPL-2.0-or-later
#include "plugin/relaunch.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char *qemu, *own_path, *program, *program_as_given, *sysroot;
static GPtrArray *options; /* those that hold for any program */

static bool takes_value(const char *option)
{
	static const char *const switches[] = { "one-insn-per-tb", "strace", "perfmap", "jitdump",
						NULL };

	return !g_strv_contains(switches, option);
}

static void remember_option(const char *option, const char *value)
{
	/* These are about the first program alone. A log file would be overwritten. */
	static const char *const dropped[] = { "0", "E", "U", "g", "D", "d", NULL };

	if (strcmp(option, "L") == 0) {
		sysroot = realpath(value, NULL);
	} else if (!g_strv_contains(dropped, option) &&
		   !(value && strcmp(option, "plugin") == 0 &&
		     (strstr(value, ",pipe=") || strstr(value, ",socket=")))) {
		g_ptr_array_add(options, g_strconcat("-", option, NULL));
		if (value)
			g_ptr_array_add(options, g_strdup(value));
	}
}

void relaunch_remember(void)
{
	const char *prefix = getenv("QEMU_LD_PREFIX");
	g_autofree char *line = NULL;
	gsize size = 0;
	Dl_info self;

	options = g_ptr_array_new();
	qemu = g_file_read_link("/proc/self/exe", NULL);
	own_path = dladdr(&options, &self) ? realpath(self.dli_fname, NULL) : NULL;
	sysroot = prefix ? realpath(prefix, NULL) : NULL;
	if (!g_file_get_contents("/proc/self/cmdline", &line, &size, NULL))
		return;
	const char *end = line + size;
	const char *word = line + strlen(line) + 1;

	while (word < end && word[0] == '-') {
		const char *option = word + strspn(word, "-");

		word += strlen(word) + 1;
		if (!*option)
			break;
		remember_option(option, takes_value(option) && word < end ? word : NULL);
		if (takes_value(option) && word < end)
			word += strlen(word) + 1;
	}
	if (word < end) {
		program = realpath(word, NULL);
		program_as_given = g_strdup(word);
	}
}

const char *relaunch_program(void)
{
	return program ? program : "";
}

const char *relaunch_program_as_given(void)
{
	return program_as_given ? program_as_given : "";
}

const char *relaunch_sysroot(void)
{
	return sysroot;
}

static void add_option(GPtrArray *command, const char *option, const char *value)
{
	g_ptr_array_add(command, (char *)option);
	g_ptr_array_add(command, (char *)value);
}

void relaunch(const char *path, const GPtrArray *argv, const GPtrArray *envp, uint32_t slot)
{
	if (!qemu || !own_path)
		return;
	g_autoptr(GPtrArray) command = g_ptr_array_new();
	g_autoptr(GPtrArray) environment = g_ptr_array_new();
	g_autoptr(GString) file = g_string_new(own_path);
	g_autoptr(GString) argument = g_string_new(NULL);

	g_string_replace(file, ",", ",,", 0);
	g_string_printf(argument, "file=%s", file->str);
	g_string_append_printf(argument, ",pipe=%d,process=%u", plugin.pipe.id, slot);
	if (plugin.controlled || plugin.board)
		g_string_append_printf(argument, ",file=/.%s", file->str);
	g_ptr_array_add(command, qemu);
	g_ptr_array_extend(command, options, NULL, NULL);
	add_option(command, "-plugin", argument->str);
	if (sysroot)
		add_option(command, "-L", sysroot);
	if (argv->len)
		add_option(command, "-0", argv->pdata[0]);
	for (guint i = 0; i < envp->len; i++) {
		char *setting = envp->pdata[i];

		/* These are meant for the guest's loader, not for QEMU's. -E splits at commas. */
		if (g_str_has_prefix(setting, "LD_") && strchr(setting, '=') &&
		    !strchr(setting, ','))
			add_option(command, "-E", setting);
		else
			g_ptr_array_add(environment, setting);
	}
	add_option(command, "--", path);
	for (guint i = 1; i < argv->len; i++)
		g_ptr_array_add(command, argv->pdata[i]);
	g_ptr_array_add(command, NULL);
	g_ptr_array_add(environment, NULL);
	execve(qemu, (char **)command->pdata, (char **)environment->pdata);
}
