#include "common/baseline.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "common/tool.h"

#define SELECTION "selection"
#define NO_RUN "--fail-over has no run to judge: "

/* Not strtod(), which follows the locale of whatever program the library is in. */
static bool parse_percent(const char *text, double *out)
{
	double value = 0;
	double scale = 100;
	bool fraction = false;
	bool digits = false;

	for (text += strspn(text, " "); *text && *text != '%' && *text != ' '; text++) {
		if (*text == '.' && !fraction) {
			fraction = true;
			continue;
		}
		if (*text < '0' || *text > '9')
			return false;
		value = value * 10 + (*text - '0');
		scale *= fraction ? 10 : 1;
		digits = true;
	}
	*out = value / scale;
	text += strspn(text, " ");
	/* A bare 0.5 might mean a half. */
	return digits && (strcmp(text, "%") == 0 || (!*text && value == 0));
}

int baseline_set_limit(const char *text, void *field, struct qt_error *error)
{
	struct baseline *baseline = field;

	baseline->limit_text = text;
	return parse_percent(text, &baseline->limit)
		       ? 0
		       : qt_fail(error, QT_EINVAL, "a percentage such as 0.5%%");
}

static int refuse(struct qt_run *run, const struct baseline *baseline, const char *fault)
{
	return qt_run_fail(run, QT_EINVAL,
			   "%s is no baseline: %s; make one with qtrail %s --format json -o FILE",
			   baseline->path, fault, baseline->tool);
}

static json_t *find_table(const struct baseline *baseline, const char *name)
{
	char full[128];

	if (!baseline->report)
		return NULL;
	snprintf(full, sizeof(full), "%s.%s", baseline->tool, name);
	json_t *rows = json_object_get(baseline->report, full);

	return rows ? rows : json_object_get(baseline->report, name);
}

json_t *baseline_table(struct qt_run *run, const struct baseline *baseline, const char *name)
{
	json_t *rows = find_table(baseline, name);
	char text[128];

	if (json_is_array(rows))
		return rows;
	snprintf(text, sizeof(text), "it has no table '%s'", name);
	refuse(run, baseline, text);
	return NULL;
}

/* The report says so itself if its run was not whole. */
static int check_whole(struct qt_run *run, const struct baseline *baseline)
{
	const json_t *caveats = json_object_get(baseline->report, "caveats");

	for (size_t i = 0; i < json_array_size(caveats); i++) {
		const json_t *row = json_array_get(caveats, i);
		const char *kind = json_string_value(json_object_get(row, "kind"));
		const char *text = json_string_value(json_object_get(row, "text"));

		if (!kind || !text || strcmp(kind, "partial") != 0)
			continue;
		if (baseline->limit_text)
			return qt_run_fail(run, QT_EINVAL, NO_RUN "in %s, %s", baseline->path,
					   text);
		qt_run_caveat(run, "in %s, %s", baseline->path, text);
	}
	return 0;
}

int baseline_load(struct qt_run *run, struct baseline *baseline, const char *tool)
{
	struct qt_error error;
	json_error_t fault;
	struct text text;

	baseline->tool = tool;
	if (!baseline->path)
		return baseline->limit_text
			       ? qt_run_fail(run, QT_EINVAL, "--fail-over needs --baseline FILE")
			       : 0;
	if (text_read(baseline->path, &text, &error))
		return error.code == QT_EINVAL ? refuse(run, baseline, "it is not text")
					       : qt_run_fail(run, error.code, "%s", error.message);
	baseline->report = json_loadb(text.data, text.size, 0, &fault);
	text_free(&text);
	if (!baseline->report) {
		snprintf(error.message, sizeof(error.message), "line %d: %s", fault.line,
			 fault.text);
		return refuse(run, baseline, error.message);
	}
	const json_t *totals = baseline_table(run, baseline, "totals");

	if (!totals)
		return -QT_EINVAL;
	if (!baseline_count(json_array_get(totals, 0), "instructions", &baseline->instructions))
		return refuse(run, baseline, "its totals have no count of instructions");
	return check_whole(run, baseline);
}

static void check(struct qt_run *run, const struct baseline *baseline, uint64_t after)
{
	uint64_t before = baseline->instructions;
	double growth = before ? (double)(after - before) / (double)before : INFINITY;

	if (!baseline->limit_text || after <= before || growth <= baseline->limit)
		return;
	qt_run_warn(run,
		    "regression: instructions grew by %.3f%%, from %" PRIu64 " to %" PRIu64
		    "; the limit is %s",
		    100 * growth, before, after, baseline->limit_text);
	qt_run_regress(run);
}

const char *recorded_selection(const struct qt_trace *trace)
{
	const struct qt_definition *property;

	for (uint32_t i = 0; (property = qt_trace_definition(trace, QT_DEFINE_PROPERTY, i)); i++) {
		if (strcmp(property->name, SELECTION) == 0)
			return property->text;
	}
	return NULL;
}

static const char *any_selection(const struct qt_run *run)
{
	const char *recorded = recorded_selection(qt_run_trace(run));

	return recorded ? recorded : qt_run_selection(run);
}

int baseline_add_selection(struct qt_run *run)
{
	static const struct qt_column columns[] = { { "options", QT_COL_TEXT } };
	struct qt_table *table;

	if (qt_run_format(run) != QT_FORMAT_JSON)
		return 0;
	int err = qt_run_table(run, &TABLE_SPEC(SELECTION, columns, 0), &table);
	const union qt_cell options = { .text = any_selection(run) };

	/* With no row, it says that the run was whole. */
	return err || !options.text ? err : qt_table_add_row(table, &options);
}

/* With a limit, that the two sides have other selections is an error, and else a caveat. */
static int tell_of_selections(struct qt_run *run, const struct baseline *baseline, const char *text)
{
	if (baseline->limit_text)
		return qt_run_fail(run, QT_EINVAL, NO_RUN "%s", text);
	qt_run_caveat(run, "%s", text);
	return 0;
}

static int check_selections(struct qt_run *run, const struct baseline *baseline)
{
	const char *recorded = recorded_selection(qt_run_trace(run));
	const json_t *rows = find_table(baseline, SELECTION);
	const json_t *row = json_array_get(rows, 0);
	const char *earlier = baseline->report ? json_string_value(json_object_get(row, "options"))
					       : baseline->selection;
	const char *present = any_selection(run);
	char text[sizeof(struct qt_error)];

	/* The command line's selection applies to another trace too, but not to a report. */
	if (!earlier && (rows ? present : recorded) &&
	    (baseline->report || !qt_run_selection(run))) {
		snprintf(text, sizeof(text),
			 "this run holds only what %s selected, and %s a whole run", present,
			 baseline->path);
		return tell_of_selections(run, baseline, text);
	}
	if (earlier && !present) {
		snprintf(text, sizeof(text), "%s holds only what %s selected; select the same here",
			 baseline->path, earlier);
		return tell_of_selections(run, baseline, text);
	}
	/* A report without the table, as the first release's are, may have had this selection. */
	if (!earlier && present && baseline->report)
		qt_run_caveat(run,
			      "%s names no selection, and this run holds only what %s selected; "
			      "make the baseline again with the same selection",
			      baseline->path, present);
	/* Two spellings may select the same, so neither is this. */
	if (earlier && strcmp(earlier, present) != 0)
		qt_run_caveat(run, "%s holds what %s selected, and this run what %s did",
			      baseline->path, earlier, present);
	return 0;
}

void baseline_note_trace(struct baseline *baseline, const struct qt_trace *trace)
{
	const char *recorded = recorded_selection(trace);

	free(baseline->selection);
	baseline->selection = recorded ? strdup(recorded) : NULL;
}

/* A part of this run would pass as a great improvement, and a part of the other as a regression. */
static int check_judgeable(struct qt_run *run, uint64_t instructions)
{
	const struct qt_file *file = qt_trace_file(qt_run_trace(run));
	struct qt_report *report = qt_run_report(run);
	const struct qt_caveat *caveat;

	for (size_t i = 0; report && (caveat = qt_report_caveat(report, i)); i++) {
		if (caveat->kind == QT_CAVEAT_PARTIAL)
			return qt_run_fail(run, QT_EINVAL, NO_RUN "%s", caveat->text);
	}
	if (file && !file->whole)
		return qt_run_fail(run, QT_EINVAL, NO_RUN "the file is cut short");
	return instructions ? 0 : qt_run_fail(run, QT_EINVAL, NO_RUN "nothing was counted");
}

int baseline_report(struct qt_run *run, const struct baseline *baseline, uint64_t instructions)
{
	static const struct qt_column columns[] = {
		{ "before", QT_COL_COUNT },
		{ "after", QT_COL_COUNT },
		{ "change", QT_COL_NUMBER },
		{ "growth", QT_COL_RATIO },
	};
	uint64_t before = baseline->instructions;
	int64_t change = (int64_t)(instructions - before);
	union qt_cell row[] = {
		{ .u64 = before },
		{ .u64 = instructions },
		{ .i64 = change },
		{ .real = before ? (double)change / (double)before : NAN },
	};
	struct qt_table *table;

	if (!baseline->path)
		return 0;
	int err = baseline->limit_text ? check_judgeable(run, instructions) : 0;

	if (!err)
		err = check_selections(run, baseline);
	if (err)
		return err;
	err = qt_run_table(run, &TABLE_SPEC("baseline", columns, 0), &table);
	check(run, baseline, instructions);
	return err ? err : qt_table_add_row(table, row);
}

void baseline_free(struct baseline *baseline)
{
	json_decref(baseline->report);
	free(baseline->selection);
}
