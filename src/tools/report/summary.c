/* The facts about the whole run, and its miss-ratio curve. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/array.h"
#include "common/baseline.h"
#include "common/text.h"
#include "tools/report/report.h"

#define MAX_WORDS 64
#define MAX_LIMITS 32

static uint64_t filled_columns(const struct ruler *ruler)
{
	return ruler->length / ruler_width(ruler) + 1;
}

char *columns_text(const struct report *report, const uint64_t counts[COLUMNS])
{
	struct text text = { 0 };

	for (size_t i = 0; i < filled_columns(&report->ruler); i++) {
		text_add_bytes(&text, i ? "," : "[", 1);
		text_add_number(&text, counts[i]);
	}
	text_add(&text, "]");
	if (!text.failed)
		return text.buffer.data;
	free(text.buffer.data);
	return NULL;
}

static void write_command(struct json *json, const char *const *words)
{
	static const struct qt_column column = { "word", QT_COL_TEXT, NAME_WIDTH };

	json_table(json, "command", &column, 1);
	for (size_t i = 0; words && words[i] && i <= MAX_WORDS; i++)
		json_row(json, &(union qt_cell){ .text = i < MAX_WORDS ? words[i] : "..." });
}

static void write_limits(struct json *json, const struct qt_trace *trace)
{
	static const struct qt_column columns[] = {
		{ "name", QT_COL_TEXT, FILE_WIDTH },
		{ "meaning", QT_COL_TEXT, 2 * NAME_WIDTH },
	};
	const struct qt_definition *limit;

	json_table(json, "limits", columns, QT_COUNT(columns));
	for (uint32_t i = 0;
	     i < MAX_LIMITS && (limit = qt_trace_definition(trace, QT_DEFINE_LIMIT, i)); i++)
		json_row(json,
			 (union qt_cell[]){ { .text = limit->name }, { .text = limit->text } });
}

static void write_caveats(struct json *json, struct qt_report *tables)
{
	static const struct qt_column column = { "text", QT_COL_TEXT, 4 * NAME_WIDTH };
	const struct qt_caveat *caveat;

	json_table(json, "caveats", &column, 1);
	for (size_t i = 0; tables && i < MAX_LIMITS && (caveat = qt_report_caveat(tables, i));
	     i++) {
		/* The page lists every limit already. */
		if (caveat->kind != QT_CAVEAT_LIMIT)
			json_row(json, &(union qt_cell){ .text = caveat->text });
	}
}

static union qt_cell truth(bool value)
{
	return (union qt_cell){ .text = value ? "true" : "false" };
}

void facts_write(struct report *report)
{
	static const struct qt_column columns[] = {
		{ "version", QT_COL_TEXT, FILE_WIDTH },
		{ "guest", QT_COL_TEXT, FILE_WIDTH },
		{ "system", QT_COL_JSON },
		{ "complete", QT_COL_JSON },
		{ "has_accesses", QT_COL_JSON },
		{ "status", QT_COL_NUMBER },
		{ "recorded_selection", QT_COL_TEXT, 4 * NAME_WIDTH },
		{ "selection", QT_COL_TEXT, 4 * NAME_WIDTH },
		{ "threads", QT_COL_COUNT },
		{ "execs", QT_COL_COUNT },
		{ "processes", QT_COL_COUNT },
		{ "instructions", QT_COL_COUNT },
		{ "calls", QT_COL_COUNT },
		{ "functions", QT_COL_COUNT },
		{ "l1i_misses", QT_COL_COUNT },
		{ "l1d_misses", QT_COL_COUNT },
		{ "l1d_size", QT_COL_BYTES },
		{ "l1d_ways", QT_COL_COUNT },
		{ "line_size", QT_COL_BYTES },
		{ "data_uses", QT_COL_COUNT },
		{ "data_lines", QT_COL_COUNT },
		{ "code_uses", QT_COL_COUNT },
		{ "predictor", QT_COL_TEXT, NAME_WIDTH },
		{ "mispredictions", QT_COL_COUNT },
		{ "columns", QT_COL_COUNT },
		{ "column_width", QT_COL_COUNT },
		{ "has_clock", QT_COL_JSON },
		{ "band_size", QT_COL_BYTES },
	};
	const struct qt_info *info = qt_trace_info(report->trace);
	const struct geometry *l1d = &report->models.config.geometry[LEVEL_L1D];
	union qt_cell cells[] = {
		{ .text = qt_version() },
		{ .text = info->target },
		truth(info->system),
		truth(info->complete),
		truth(report->models.caches),
		{ .i64 = info->status },
		{ .text = recorded_selection(report->trace) },
		{ .text = qt_run_selection(report->run) },
		{ report->population.threads },
		{ report->population.execs },
		{ report->population.processes },
		{ report->ruler.instructions },
		{ report->calls },
		{ report->function_count },
		{ report->totals.of[COST_L1I] },
		{ report->totals.of[COST_L1D] },
		{ l1d->size },
		{ l1d->ways },
		{ l1d->line },
		{ report->curve.data.uses },
		{ report->curve.data.footprint },
		{ report->curve.code.uses },
		{ .text = report->models.predictor_name },
		{ report->totals.of[COST_MISPREDICTIONS] },
		{ filled_columns(&report->ruler) },
		{ ruler_width(&report->ruler) },
		truth(ruler_is_timed(&report->ruler)),
		{ heat_band_size(&report->heat) },
	};

	_Static_assert(QT_COUNT(cells) == QT_COUNT(columns), "a cell for each column");
	json_table(&report->json, "summary", columns, QT_COUNT(columns));
	json_row(&report->json, cells);
	write_command(&report->json, info->command);
	write_limits(&report->json, report->trace);
	write_caveats(&report->json, qt_run_report(report->run));
}

void curve_write(struct report *report)
{
	static const struct qt_column columns[] = {
		{ "size", QT_COL_BYTES },
		{ "data_misses", QT_COL_COUNT },
		{ "code_misses", QT_COL_COUNT },
	};
	const struct curve *curve = &report->curve;

	json_table(&report->json, "curve", columns, QT_COUNT(columns));
	for (uint64_t lines = report->models.caches != NULL; lines;
	     lines = curve_next(curve, lines))
		json_row(&report->json, (union qt_cell[]){ { lines * curve->line },
							   { reuse_misses(&curve->data, lines) },
							   { reuse_misses(&curve->code, lines) } });
}
