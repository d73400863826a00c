/* qtrail qemu */
#include <limits.h>
#include <string.h>

#include "cli/cli.h"

static int run(const char *const *argv, struct options *options)
{
	static const struct option_spec own[] = {
		{ "stock", NULL, parse_switch, 0, "the same QEMU without qtrail's patches" },
		{ NULL },
	};
	bool stock = false;
	const struct syntax syntax = { .own = own, .own_fields = &stock };
	struct qt_error error;
	char path[PATH_MAX];
	const char *target;

	if (options_parse(options, &syntax, argv, &error))
		return fail(&error, false);
	if (options->help)
		return help_for(&qemu_command, &syntax, options);
	if (options->operands.count != 1 || options->command) {
		qt_fail(&error, QT_EINVAL,
			"qemu needs one target, such as aarch64 or system-aarch64");
		return fail(&error, false);
	}
	target = options->operands.items[0];
	if (!strncmp(target, "qemu-", 5))
		target += 5;
	if (qt_qemu_path(target, stock, path, sizeof(path), &error))
		return fail(&error, false);
	puts(path);
	return finish_printing();
}

const struct command qemu_command = {
	.name = "qemu",
	.summary = "print the path of a QEMU, building it if need be",
	.usage = "qemu [--stock] TARGET",
	.help = "TARGET is like aarch64 for programs, or system-aarch64 for a whole machine.\n"
		"\n"
		"Example:\n"
		"  \"$(qtrail qemu --stock riscv64)\" ./hello\n",
	.run = run,
};
