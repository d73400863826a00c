/* qtrail listen */
#include "cli/cli.h"

static int run(const char *const *argv, struct options *options)
{
	const struct command *command;
	struct qt_error error;

	if (!argv[0] || argv[0][0] == '-') {
		if (!options_parse(options, &(struct syntax){ 0 }, argv, NULL) && options->help)
			return help_for(&listen_command, &(struct syntax){ 0 }, options);
		qt_fail(&error, QT_EINVAL,
			"listen needs a path for its socket: qtrail listen SOCKET [TOOL]");
		return fail(&error, true);
	}
	options->socket = *argv++;
	if (!argv[0] || argv[0][0] == '-')
		return record_command.run(argv, options);
	command = command_find(argv[0]);
	if (command && !command->listens) {
		qt_fail(&error, QT_EINVAL, "'%s' takes no trace, so it cannot follow listen",
			argv[0]);
		return fail(&error, true);
	}
	return dispatch(argv, options);
}

const struct command listen_command = {
	.name = "listen",
	.summary = "trace a QEMU that your own script starts",
	.usage = "listen SOCKET [record | TOOL[,TOOL...] | export FORMAT] [OPTION...]",
	.help = "Prints one line, the argument to give to QEMU's -plugin option, and waits for "
		"that\n"
		"QEMU on the Unix socket SOCKET. What follows SOCKET is as without listen, but "
		"for\n"
		"the program. The default is record.\n"
		"\n"
		"Example:\n"
		"  qtrail listen /tmp/vm.sock hotblocks -o hot.txt | {\n"
		"      read -r plugin && ./start-vm.sh -plugin \"$plugin\"\n"
		"  }\n",
	.run = run,
};
