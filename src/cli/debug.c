/* qtrail debug */
#include <inttypes.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/debug_clients.h"
#include "cli/output.h"

#define NO_PROCESS UINT64_MAX
#define CALLS_PER_LINE 8

struct debugging {
	const char *input, *output;
	const char *at, *gdb;
	uint64_t process, memory;
	bool stdio;
	struct listening_place listen;
	struct words gdb_args;

	bool is_quiet;
	unsigned progress_calls;
};

#define FIELD(name) offsetof(struct debugging, name)

static const struct option_spec own_options[] = {
	{ "input", "FILE", parse_text, FIELD(input), "the trace to read (default: qtrail.data)",
	  'i' },
	{ "output", "FILE", parse_text, FIELD(output), "where to record a program first", 'o' },
	{ "at", "[TID:]WHEN", parse_text, FIELD(at), "begin at this moment, as history takes it" },
	{ "process", "N", parse_count, FIELD(process),
	  "debug this process, by its number in info" },
	{ "stdio", NULL, parse_switch, FIELD(stdio),
	  "serve a debugger on standard input and output" },
	{ "listen", "PATH|PORT", parse_listening_place, FIELD(listen),
	  "serve one on a Unix socket, or a port of the loopback" },
	{ "gdb", "PROGRAM", parse_text, FIELD(gdb), "the gdb to start (default: gdb-multiarch)" },
	{ "gdb-arg", "ARG", parse_word, FIELD(gdb_args), "one more argument for it" },
	{ "checkpoint-memory", "SIZE", parse_size, FIELD(memory),
	  "the most that checkpoints may take (default: up to 2G)" },
	{ NULL },
};

/* A debugger that waits for its first reply takes a plus for a sign of life. */
static void show_progress(void *context, const char *activity, double share)
{
	struct debugging *debugging = context;

	if (debugging->stdio) {
		putchar('+');
		fflush(stdout);
	}
	if (!debugging->is_quiet && ++debugging->progress_calls % CALLS_PER_LINE == 0 &&
	    (debugging->stdio || isatty(STDERR_FILENO)))
		fprintf(stderr, "qtrail: %s, %.0f%%\n", activity, 100 * share);
}

static void warn(void *context, const char *message)
{
	(void)context;
	print_message(stderr, "warning: ", message);
}

static int check_options(struct debugging *debugging, struct options *options,
			 struct qt_error *error)
{
	bool starts_gdb = !debugging->stdio && !debugging->listen.is_given;

	options->input = debugging->input;
	if (debugging->stdio && (debugging->listen.is_given || options->command))
		return qt_fail(error, QT_EINVAL, "--stdio cannot go with %s",
			       options->command ? "a program; record it first" : "--listen");
	if (!starts_gdb && (debugging->gdb || debugging->gdb_args.count))
		return qt_fail(error, QT_EINVAL, "--stdio and --listen start no gdb");
	if (debugging->output && !options->command)
		return qt_fail(error, QT_EINVAL,
			       "-o is for recording a program; name one after --");
	if (!options->command && (options->replay_option || options->launch.qemu))
		return qt_fail(error, QT_EINVAL, "--%s is for running a program; name one after --",
			       options->replay_option ? options->replay_option : "qemu");
	return check_origin(options, error);
}

/* Returns whether a new trace is there, whatever became of the guest. */
static bool record_first(const struct debugging *debugging, struct options *options)
{
	const char *path = debugging->output ? debugging->output : DEFAULT_TRACE;
	struct stat before = { 0 }, after;
	struct qt_error error;

	options->output = path;
	options->replay = true;
	if (options_add_tool(options, "record", &error) || pass_output_to_tool(options, &error))
		return !fail(&error, true);
	stat(path, &before);
	run_pass(options);
	options->input = path;
	signal(SIGINT, SIG_DFL);
	signal(SIGTERM, SIG_DFL);
	signal(SIGHUP, SIG_DFL);
	return !stat(path, &after) && after.st_ino != before.st_ino;
}

static int serve(struct debugging *debugging, struct qt_source *source, struct qt_error *error)
{
	const struct qt_trace *trace = qt_source_trace(source);
	bool starts_gdb = !debugging->stdio && !debugging->listen.is_given;
	struct qt_debug_opts opts = { sizeof(opts),
				      debugging->at,
				      .memory = debugging->memory,
				      .flags = starts_gdb ? QT_DEBUG_AT_CRASH : 0,
				      .progress = show_progress,
				      .context = debugging,
				      .was_interrupted = gdb_was_interrupted };
	struct qt_debug *debug;

	if (debugging->process < qt_trace_count(trace, QT_PROCESSES))
		opts.process = qt_trace_process(trace, (uint32_t)debugging->process);
	else if (debugging->process != NO_PROCESS)
		return qt_fail(error, QT_ENOENT,
			       "the trace has no process %" PRIu64 "; `qtrail info` lists them",
			       debugging->process);
	int result = qt_debug_open(source, &opts, &debug, error);

	if (result)
		return result;
	if (starts_gdb)
		result = serve_gdb(debug, debugging->gdb, &debugging->gdb_args, error);
	else if (debugging->stdio)
		result = qt_debug_serve(debug, STDIN_FILENO, STDOUT_FILENO, error);
	else
		result = serve_listener(debug, &debugging->listen, error);
	qt_debug_close(debug);
	return result;
}

static int open_and_serve(struct debugging *debugging, const struct options *options)
{
	const struct qt_open_opts opts = { sizeof(opts), .symbols = options->symbols.items,
					   .sysroot = options->sysroot, .warn = warn };
	struct qt_source *source = NULL;
	struct qt_error error;
	int result = open_trace_file(options, options->input, &opts, &source, &error);

	debugging->is_quiet = options->quiet;
	if (!result)
		result = serve(debugging, source, &error);
	qt_source_close(source);
	return result < 0 ? fail(&error, false) : result;
}

static int run(const char *const *argv, struct options *options)
{
	static const struct option_group *const groups[] = { &capture_options, &source_options,
							     &display_options, NULL };
	struct debugging debugging = { .process = NO_PROCESS };
	const struct syntax syntax = { groups, own_options, &debugging };
	struct qt_error error;
	int status;

	if (options_parse(options, &syntax, argv, &error) ||
	    (!options->help && check_options(&debugging, options, &error)))
		status = fail(&error, false);
	else if (options->help)
		status = help_for(&debug_command, &syntax, options);
	else if (options->command && !record_first(&debugging, options))
		status = STATUS_FAILED;
	else
		status = open_and_serve(&debugging, options);
	words_free(&debugging.gdb_args);
	return status;
}

const struct command debug_command = {
	.name = "debug",
	.summary = "debug a recording in gdb, forwards and backwards",
	.usage = "debug [FILE] [OPTION...]\n"
		 "debug [OPTION...] -- PROGRAM [ARG...]",
	.help = "Starts gdb on a trace that was recorded with --replay, at its crash if it has "
		"one.\n"
		"With a program, it records that first. In gdb, reverse-continue, reverse-next "
		"and\n"
		"their kin go back, and `monitor help` lists the commands for positions.\n"
		"With --stdio or --listen it serves another debugger, from the first instruction.\n"
		"\n"
		"Examples:\n"
		"  qtrail debug -- ./server\n"
		"  qtrail debug --at 'parse.c:120#3'\n"
		"  gdb-multiarch -ex 'target remote | qtrail debug --stdio -i crash.data'\n",
	.run = run,
};
