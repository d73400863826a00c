#include "printed.h"

#include <stdlib.h>

void printed_open(struct printed *printed, struct qt_report_opts opts)
{
	printed->file = open_memstream(&printed->text, &printed->size);
	assert_non_null(printed->file);
	opts.size = sizeof(opts);
	opts.out = printed->file;
	assert_int_equal(qt_report_new(&opts, &printed->report, NULL), 0);
}

static char *take_text(struct printed *printed)
{
	qt_report_free(printed->report);
	assert_int_equal(fclose(printed->file), 0);
	return printed->text;
}

char *printed_close(struct printed *printed)
{
	assert_int_equal(qt_report_finish(printed->report, NULL), 0);
	return take_text(printed);
}

void run_into(struct qt_report *report, struct synth *synth, const char *tool,
	      const char *const *args, uint64_t workers)
{
	struct qt_source *source = synth_source(synth, NULL);
	struct qt_pass_opts opts = { sizeof(opts), workers };
	struct qt_error error;
	struct qt_pass *pass = NULL;

	if (qt_pass_new(report, &opts, &pass, &error) ||
	    qt_pass_add(pass, qt_analysis_find(tool), args, &error) ||
	    qt_pass_run(pass, source, &error) || qt_report_finish(report, &error))
		fail_msg("%s", error.message);
	qt_pass_free(pass);
	qt_source_close(source);
}

char *print_tool(struct synth *synth, const char *tool, const char *const *args,
		 struct qt_report_opts opts, uint64_t workers)
{
	struct printed printed;

	printed_open(&printed, opts);
	run_into(printed.report, synth, tool, args, workers);
	return take_text(&printed);
}

void assert_printed(char *got, const char *wanted)
{
	assert_string_equal(got, wanted);
	free(got);
}
