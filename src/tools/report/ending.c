/* How the run ended, and where it crashed or was stopped. */
#include <string.h>

#include "base/array.h"
#include "base/short_names.h"
#include "common/fault.h"
#include "tools/report/report.h"

/* Of a deep stack, these frames are kept. */
#define INNERMOST 60
#define OUTERMOST 20

#define ENDING_CUTS \
	(QT_CUT_UNFINISHED | QT_CUT_MAX_INSNS | QT_CUT_TIMEOUT | QT_CUT_INTERRUPTED | QT_CUT_KILLED)

enum frame_column {
	FRAME_NUMBER,
	FRAME_PC,
	FRAME_FUNCTION,
	FRAME_EVENT,
	FRAME_MODULE,
	FRAME_SOURCE
};

int ending_start(struct ending *ending, const struct qt_trace *trace)
{
	if (qt_trace_file(trace) && qt_trace_info(trace)->status <= 128 &&
	    !(qt_trace_cuts(trace) & ENDING_CUTS) && !fault_text(trace) &&
	    qt_trace_count(trace, QT_PROCESSES) == 1)
		return 0;
	ending->crash.stops_at_fault = ending->crash.seeks_kernel_crash = true;
	/* Only with this does an oops lead back to its fault. */
	ending->crash.shows_moment = qt_trace_info(trace)->system;
	return moment_start(&ending->crash, trace, (struct qt_cursor_opts){ 0 });
}

int ending_read(struct ending *ending, const struct qt_chunk *chunk)
{
	const struct qt_event *last =
		chunk->event_count ? &chunk->events[chunk->event_count - 1] : NULL;
	const struct qt_stop *stop;

	if (last && last->kind == QT_EVENT_END &&
	    chunk->stream->process->pid == qt_trace_process(chunk->trace, 0)->pid) {
		if (last->number == QT_END_EXIT)
			ending->exit_status = (uint8_t)last->value;
		ending->signalled |= last->number == QT_END_SIGNAL;
	}
	if (!ending->crash.trace || moment_reached(&ending->crash))
		return 0;
	int result = moment_feed(&ending->crash, chunk);

	while (result >= 0 && (result = moment_next(&ending->crash, &stop)) > 0)
		continue;
	return result;
}

static bool chose_its_status(const struct ending *ending, const struct qt_trace *trace)
{
	return ending->exit_status && ending->exit_status == qt_trace_info(trace)->status;
}

static bool was_stopped(const struct ending *ending, const struct qt_trace *trace)
{
	return !chose_its_status(ending, trace) &&
	       (ending->signalled || (qt_trace_cuts(trace) & ENDING_CUTS));
}

int ending_finish(struct ending *ending, struct qt_run *run)
{
	static const struct qt_column columns[] = { FRAME_COLUMNS };
	const struct qt_report_opts opts = { sizeof(opts), .format = QT_FORMAT_MEMORY };
	struct moment_finder *finder = &ending->crash;
	int err = finder->trace ? moment_finish(finder, run) : 0;

	if (err || !moment_found(finder)->at.stream ||
	    !(moment_crash_signal(finder) || was_stopped(ending, finder->trace)))
		return err;
	ending->moment = moment_found(finder);
	err = qt_report_new(&opts, &ending->tables, NULL);
	if (!err)
		err = qt_report_table(ending->tables, "", &TABLE_SPEC("stack", columns, 0),
				      &ending->stack);
	if (!err)
		err = kept_stacks_add_rows(&finder->stacks, ending->moment->stack, finder->trace,
					   &ending->moment->at, NULL, ending->stack);
	return err ? err : qt_report_finish(ending->tables, NULL);
}

/* NULL past the last. */
static const union qt_cell *kept_frame(const struct ending *ending, size_t index)
{
	size_t count = ending->stack ? qt_table_row_count(ending->stack) : 0;

	if (index >= INNERMOST && count > INNERMOST + OUTERMOST)
		index += count - INNERMOST - OUTERMOST;
	return index < count ? qt_table_row(ending->stack, index) : NULL;
}

bool ending_has_frame(const struct ending *ending, const struct qt_function *function)
{
	const union qt_cell *frame;

	for (size_t i = 0; (frame = kept_frame(ending, i)); i++) {
		if (strcmp(frame[FRAME_FUNCTION].text, function->name) == 0)
			return true;
	}
	return false;
}

static void write_status(struct report *report)
{
	static const struct qt_column columns[] = {
		{ "signal", QT_COL_TEXT, FILE_WIDTH },
		{ "signalled", QT_COL_COUNT },
		{ "cut", QT_COL_TEXT, NAME_WIDTH },
	};
	const struct qt_info *info = qt_trace_info(report->trace);
	uint32_t cuts = qt_trace_cuts(report->trace) & ENDING_CUTS;
	bool chosen = chose_its_status(&report->ending, report->trace);
	/* A shell passes on the status of its command. */
	bool may_be_signal = info->complete && info->status > 128 &&
			     (!chosen || cuts || qt_trace_count(report->trace, QT_PROCESSES) > 1);
	union qt_cell cells[] = {
		{ .text = may_be_signal ? sigabbrev_np(info->status - 128) : NULL },
		{ !chosen && (report->ending.signalled || (cuts & QT_CUT_KILLED)) },
		{ .text = qt_cut_text(cuts & -cuts) },
	};

	json_table(&report->json, "ending", columns, QT_COUNT(columns));
	json_row(&report->json, cells);
}

static void write_crash(struct report *report)
{
	static const struct qt_column columns[] = {
		{ "cause", QT_COL_TEXT, FILE_WIDTH },
		{ "address", QT_COL_TEXT, FILE_WIDTH },
		{ "state", QT_COL_TEXT, 4 * NAME_WIDTH },
		{ "thread", QT_COL_NUMBER },
		{ "pid", QT_COL_NUMBER },
		{ "program", QT_COL_TEXT, NAME_WIDTH },
		{ "task", QT_COL_TEXT, NAME_WIDTH },
		{ "pc", QT_COL_ADDRESS },
		{ "place", QT_COL_TEXT, NAME_WIDTH },
		{ "text", QT_COL_TEXT, CODE_WIDTH },
		{ "faulted", QT_COL_COUNT },
		{ "source", QT_COL_TEXT, NAME_WIDTH },
		{ "line", QT_COL_TEXT, NAME_WIDTH },
	};
	const struct moment_finder *finder = &report->ending.crash;
	const struct moment *moment = report->ending.moment;
	char address[24], place[LOCATION_SIZE], source[SOURCE_SIZE], line[SOURCE_LINE_SIZE];

	json_table(&report->json, "crash", columns, QT_COUNT(columns));
	if (!moment)
		return;
	const char *cause = moment_crash_signal(finder);
	const struct qt_instant *at = &moment->at;
	bool has_faulted = finder->fault || moment == &finder->moments[MOMENT_CRASH];
	union qt_cell cells[] = {
		{ .text = cause },
		{ .text = cause ? moment_fault_address(finder, moment, cause, address,
						       sizeof(address))
				: NULL },
		{ .text = fault_text(report->trace) },
		{ .i64 = stream_number(at->stream) },
		{ .i64 = at->stream->process->pid },
		{ .text = at->stream->process->program },
		{ .text = moment->task ? moment->task->name : NULL },
		{ instant_pc(at) },
		{ .text = at->insn ? short_location(report, at->block->mapping, at->insn->pc, place)
				   : NULL },
		{ .text = at->insn ? qt_disassemble(report->trace, at->block, at->insn) : NULL },
		{ has_faulted && !(at->flags & QT_ITEM_RETIRES) },
		{ .text = base_name(instant_source(report->trace, at, source)) },
		{ .text = at->insn
				  ? code_source_line(report, at->block->mapping, at->insn->pc, line)
				  : NULL },
	};

	json_row(&report->json, cells);
}

static void write_frame(struct report *report, const union qt_cell *frame)
{
	char name[SHORT_NAME_SIZE];
	union qt_cell cells[] = {
		frame[FRAME_NUMBER],
		frame[FRAME_PC],
		{ .text = name_shorten(frame[FRAME_FUNCTION].text, name) },
		frame[FRAME_EVENT],
		frame[FRAME_MODULE],
		{ .text = base_name(frame[FRAME_SOURCE].text) },
	};

	json_row(&report->json, cells);
}

static void write_stack(struct report *report)
{
	static const struct qt_column columns[] = {
		{ "frame", QT_COL_NUMBER },
		{ "pc", QT_COL_ADDRESS },
		{ "name", QT_COL_TEXT, NAME_WIDTH },
		{ "event", QT_COL_TEXT, FILE_WIDTH },
		{ "module", QT_COL_TEXT, FILE_WIDTH },
		{ "source", QT_COL_TEXT, NAME_WIDTH },
	};
	const union qt_cell *frame;

	json_table(&report->json, "stack", columns, QT_COUNT(columns));
	for (size_t i = 0; (frame = kept_frame(&report->ending, i)); i++)
		write_frame(report, frame);
}

int ending_write(struct report *report)
{
	write_status(report);
	write_crash(report);
	write_stack(report);
	return 0;
}

void ending_free(struct ending *ending)
{
	moment_free(&ending->crash);
	qt_report_free(ending->tables);
}
