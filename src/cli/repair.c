/* qtrail check --repair */
#include <inttypes.h>
#include <limits.h>
#include <string.h>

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

bool wants_repair(const struct options *options)
{
	const struct words *args = &options->tools->args;

	return options->tool_count == 1 && options->tools->analysis == qt_analysis_find("check") &&
	       args->count && !strcmp(args->items[args->count - 1], "repair");
}

int run_repair(struct options *options)
{
	const struct qt_repair_opts opts = { sizeof(opts), tell_gap, warn };
	bool live = options->command || options->socket;
	char beside[PATH_MAX + sizeof(".repaired")];
	struct qt_error error;

	if (live)
		qt_fail(&error, QT_EINVAL,
			"--repair is for a trace file, and cannot go with a guest");
	if (live || check_origin(options, &error))
		return fail(&error, live);
	snprintf(beside, sizeof(beside), "%s.repaired", options->input);
	int damaged = qt_file_repair(options->input, options->output ? options->output : beside,
				     &opts, &error);

	if (damaged < 0)
		return fail(&error, false);
	if (!options->output)
		print_message(stderr, "wrote ", beside);
	return finish_printing() ? STATUS_MISUSE : damaged;
}
