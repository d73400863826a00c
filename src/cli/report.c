/* qtrail report */
#include "cli/cli.h"

static int run(const char *const *argv, struct options *options)
{
	bool live = runs_guest(argv, options);
	struct qt_error error;

	if (options_add_tool(options, "report", &error) ||
	    options_parse(options, &writer_syntax, argv, &error))
		return fail(&error, live);
	if (options->help)
		return help_for(&(struct command){ .usage = report_command.usage }, &writer_syntax,
				options);
	return pass_output_to_tool(options, &error) ? fail(&error, live) : run_pass(options);
}

const struct command report_command = {
	.name = "report",
	.summary = "write a web page: flame graph, timeline, memory and hot code",
	.usage = "report [-i FILE] [-o OUT.html] [OPTION...]\n"
		 "report [-o OUT.html] [OPTION...] -- PROGRAM [ARG...]",
	.run = run,
	.listens = true,
};
