/* qtrail repair */
#include <inttypes.h>

#include <qtrail/record.h>

#include "cli/cli.h"
#include "cli/output.h"

static void tell_gap(void *context, const struct qt_gap *gap)
{
	(void)context;
	printf("stream %u lost ", gap->stream->id);
	if (gap->instructions)
		printf("%" PRIu64 " instructions", gap->instructions);
	else
		printf("everything");
	printf(" from position %" PRIu64 "\n", gap->position);
}

static void warn(void *context, const char *message)
{
	(void)context;
	print_message(stderr, "warning: ", message);
}

static int run(const char *const *argv, struct options *options)
{
	static const struct option_spec own[] = {
		{ "input", "FILE", parse_text, offsetof(struct options, input),
		  "the damaged trace (default: " DEFAULT_TRACE ")", 'i' },
		{ "output", "FILE", parse_text, offsetof(struct options, output),
		  "the trace to write", 'o' },
		{ NULL },
	};
	const struct syntax syntax = { .own = own, .own_fields = options };
	const struct qt_repair_opts opts = { sizeof(opts), tell_gap, warn };
	struct qt_error error;
	int damaged;

	if (options_parse(options, &syntax, argv, &error))
		return fail(&error, false);
	if (options->help)
		return help_for(&repair_command, &syntax, options);
	if (!options->output || options->operands.count || options->command) {
		qt_fail(&error, QT_EINVAL, "name both files: qtrail repair -i DAMAGED -o NEW");
		return fail(&error, false);
	}
	damaged = qt_file_repair(options->input ? options->input : DEFAULT_TRACE, options->output,
				 &opts, &error);
	if (damaged < 0)
		return fail(&error, false);
	return finish_printing() ? STATUS_MISUSE : damaged;
}

const struct command repair_command = {
	.name = "repair",
	.summary = "copy what is whole in a damaged trace to a new one",
	.usage = "repair [-i FILE] -o OUT",
	.help = "Each loss is listed, and marked as a gap in the new trace. The status is 1 if\n"
		"anything was damaged or missing.\n"
		"\n"
		"Example:\n"
		"  qtrail repair -i cut.data -o whole.data\n",
	.run = run,
};
