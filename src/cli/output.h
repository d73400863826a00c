/* Where a report, warnings and progress go: a file, a pipe, or a terminal and its pager. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include "cli/options.h"

struct output;

/* A file of -o is not emptied until there is a report, so a failed start loses nothing. */
int output_open(const struct options *options, bool live, struct output **out,
		struct qt_error *error);
/* The source is open, and the work begins. */
void output_begin(struct output *output);
/* As qt_report_finish(). */
int output_finish(struct output *output, struct qt_report *report, struct qt_error *error);
/* Waits for the pager. Accepts NULL. */
int output_close(struct output *output, struct qt_error *error);

/* A report that writes to @output, for the tools of @options. */
int output_report(struct output *output, const struct options *options, struct qt_report **out,
		  struct qt_error *error);

/* Whoever read the output has gone, as `head` does. That is no failure to speak of. */
bool output_abandoned(const struct output *output);

/* Finish @report after work whose result was @result, free it, close @output, and return that. */
int output_end(struct output *output, struct qt_report *report, int result, struct qt_error *error);

/* Callbacks for the library, with the output as their context. */
void output_warn(void *context, const char *message);
void output_progress(void *context, uint64_t instructions, uint64_t total);
void output_progress_inputs(void *context, uint64_t done, uint64_t total);

/* Print "qtrail: @kind@message", where the message may hold a guest's text. */
void print_message(FILE *to, const char *kind, const char *message);

/* Refuse options that name one file both to read and to write. output_open() calls it. */
int check_overwrite(const struct options *options, struct qt_error *error);

/* Start the user's pager and return the pipe to it, or -1 for none. */
int pager_start(int *pid);

#endif
