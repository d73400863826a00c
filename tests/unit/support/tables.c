#include "tables.h"

#include <string.h>

char *table_of(struct synth *synth, const char *tool, const char *table, const char *const *args)
{
	struct qt_report_opts opts = { .format = QT_FORMAT_CSV, .table = table };
	char *text = print_tool(synth, tool, args, opts, 1);

	assert_printed(print_tool(synth, tool, args, opts, 3), text);
	return text;
}

void assert_refused(struct synth *synth, const char *tool, const char *const *args,
		    const char *reason)
{
	struct qt_report_opts opts = { sizeof(opts), .format = QT_FORMAT_MEMORY };
	struct qt_source *source = synth_source(synth, NULL);
	struct qt_error error = { 0 };
	struct qt_report *report;
	struct qt_pass *pass;

	assert_int_equal(qt_report_new(&opts, &report, NULL), 0);
	assert_int_equal(qt_pass_new(report, NULL, &pass, NULL), 0);
	assert_true(qt_pass_add(pass, qt_analysis_find(tool), args, &error) < 0 ||
		    qt_pass_run(pass, source, &error) < 0);
	if (!strstr(error.message, reason))
		fail_msg("'%s' does not say '%s'", error.message, reason);
	qt_pass_free(pass);
	qt_report_free(report);
	qt_source_close(source);
}

struct synth *synth_machine(uint32_t cpus)
{
	struct qt_info info = {
		.target = "aarch64",
		.command = ARGS("qemu-system-aarch64"),
		.events = QT_EXEC | QT_MEM | QT_VALUES,
		.word_size = 8,
		.cpu_count = cpus,
		.system = true,
	};
	struct synth *synth = synth_new(&info);

	while (cpus--)
		synth_stream(synth, 0, 0);
	return synth;
}

void synth_access(struct synth *synth, uint32_t stream, uint64_t pc, uint8_t flags, uint8_t size,
		  uint64_t address, uint64_t value)
{
	const struct qt_path *path = synth_path(synth, synth_block(synth, pc, NULL, 1),
						&(struct qt_site){ 0, size, flags }, 1);

	synth_step(synth, qt_trace_stream(synth->trace, stream), path, &address, &value);
}

void synth_device(struct synth *synth, uint32_t stream, const char *name, uint64_t base,
		  uint64_t address)
{
	struct qt_definition new = { QT_DEFINE_DEVICE, .value = base, .size = 0x1000,
				     .name = name };
	const struct qt_definition *device = catalog_define(synth->trace, &new);

	assert_non_null(device);
	synth_event(synth, qt_trace_stream(synth->trace, stream),
		    (struct qt_event){ QT_EVENT_DEVICE, .number = device->number,
				       .value = address - base });
}
