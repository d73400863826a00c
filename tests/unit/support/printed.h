/* A report that writes to a string. */
#ifndef SUPPORT_PRINTED_H
#define SUPPORT_PRINTED_H

#include "synth.h"

struct printed {
	struct qt_report *report;
	FILE *file;
	char *text;
	size_t size;
};

/* The size and the file of @opts are filled in. */
void printed_open(struct printed *printed, struct qt_report_opts opts);
/* Finish and free the report. The caller frees the text. */
char *printed_close(struct printed *printed);

/* Run the built-in @tool over @synth, and finish @report. @args may be NULL. */
void run_into(struct qt_report *report, struct synth *synth, const char *tool,
	      const char *const *args, uint64_t workers);
/* The same, into a string that the caller frees. */
char *print_tool(struct synth *synth, const char *tool, const char *const *args,
		 struct qt_report_opts opts, uint64_t workers);

/* Frees @got. */
void assert_printed(char *got, const char *wanted);

#endif
