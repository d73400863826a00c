/* qtrail ctl */
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"

/* The request begins at the first word that is no option, so that it may have its own. */
static size_t count_options(const char *const *argv)
{
	size_t count = 0;

	while (argv[count] && argv[count][0] == '-') {
		bool has_value = !strcmp(argv[count], "--control") || !strcmp(argv[count], "-c");

		count += has_value && argv[count + 1] ? 2 : 1;
	}
	return count;
}

static int send_request(const char *path, const char *const *request)
{
	struct qt_error error;
	char *reply;

	if (!request[0]) {
		qt_fail(&error, QT_EINVAL, "ctl needs a request, such as on, off or status");
		return fail(&error, false);
	}
	if (qt_control(path, request, &reply, &error))
		return fail(&error, false);
	fputs(reply, stdout);
	free(reply);
	return finish_printing();
}

static int run(const char *const *argv, struct options *options)
{
	static const struct option_spec own[] = {
		{ "control", "SOCKET", parse_text, 0,
		  "the run's socket (default: " DEFAULT_CONTROL ")", 'c' },
		{ NULL },
	};
	const char *path = DEFAULT_CONTROL;
	const struct syntax syntax = { .own = own, .own_fields = &path };
	size_t count = count_options(argv);
	struct words leading = { 0 };
	struct qt_error error;
	int err = 0;
	int status;

	for (size_t i = 0; !err && i < count; i++)
		err = words_add(&leading, &error, "%s", argv[i]);
	if (!err && count)
		err = options_parse(options, &syntax, leading.items, &error);
	if (err)
		status = fail(&error, false);
	else if (options->help)
		status = help_for(&ctl_command, &syntax, options);
	else
		status = send_request(path, argv + count);
	words_free(&leading);
	return status;
}

const struct command ctl_command = {
	.name = "ctl",
	.summary = "switch tracing on and off, and change probes, while a guest runs",
	.usage = "ctl [-c SOCKET] on | off | status\n"
		 "ctl [-c SOCKET] probe add DEFINITION | list | profile\n"
		 "ctl [-c SOCKET] probe remove | enable | disable | format | hist EVENT\n"
		 "ctl [-c SOCKET] probe filter | trigger EVENT [TEXT]",
	.help = "Speaks to a run that was started with --control or --paused. When it returns, "
		"the\n"
		"change is in force. While tracing is off the guest runs at full speed, and the\n"
		"trace has a gap.\n"
		"\n"
		"Example:\n"
		"  qtrail record --paused -- qemu-system-aarch64 -M virt -kernel Image ... &\n"
		"  qtrail ctl on; sleep 1; qtrail ctl off\n",
	.run = run,
};
