#include "engine/table.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/sized.h"

int report_fail(struct qt_report *report, const struct qt_error *error)
{
	pthread_mutex_lock(&report->lock);
	if (!report->error.code)
		report->error = *error;
	pthread_mutex_unlock(&report->lock);
	return -error->code;
}

int qt_report_status(struct qt_report *report, struct qt_error *error)
{
	int code;

	pthread_mutex_lock(&report->lock);
	code = report->error.code;
	if (code && error)
		*error = report->error;
	pthread_mutex_unlock(&report->lock);
	return -code;
}

static int check_spec(const struct qt_table_spec *spec, struct qt_error *error)
{
	if (!spec->name || !spec->columns || !spec->column_count)
		return qt_fail(error, QT_EINVAL, "a table needs a name and columns");
	for (uint32_t i = 0; i < spec->column_count; i++)
		if (!spec->columns[i].name || spec->columns[i].type > QT_COL_JSON)
			return qt_fail(error, QT_EINVAL,
				       "column %u of table %s lacks a name or type", i, spec->name);
	return 0;
}

static bool copy_spec(struct qt_table *table, const char *tool, const struct qt_table_spec *spec)
{
	size_t name_size = strlen(tool) + strlen(spec->name) + 2;
	char *name = arena_alloc(&table->arena, name_size);
	struct qt_column *columns =
		arena_copy(&table->arena, spec->columns, spec->column_count * sizeof(*columns));

	table->tool = arena_text(&table->arena, tool);
	if (!name || !columns || !table->tool)
		return false;
	for (uint32_t i = 0; i < spec->column_count; i++) {
		columns[i].name = arena_text(&table->arena, columns[i].name);
		if (!columns[i].name)
			return false;
	}
	snprintf(name, name_size, "%s.%s", tool, spec->name);
	table->short_name = name + strlen(tool) + 1;
	table->spec = *spec;
	table->spec.size = sizeof(*spec);
	table->spec.columns = columns;
	table->spec.name = table->report->several_tools && *tool ? name : table->short_name;
	return true;
}

static int enlist(struct qt_report *report, struct qt_table *table, struct qt_error *error)
{
	int err;

	for (size_t i = 0; i < report->table_count; i++)
		if (!strcmp(report->tables[i]->spec.name, table->spec.name))
			return qt_fail(error, QT_EINVAL, "two tables are named %s",
				       table->spec.name);
	if (!ARRAY_RESERVE(report->tables, report->table_capacity, report->table_count + 1))
		return -QT_ENOMEM;
	err = report->sink->open(table, error);
	if (!err)
		report->tables[report->table_count++] = table;
	return err;
}

int qt_report_table(struct qt_report *report, const char *tool, const struct qt_table_spec *spec,
		    struct qt_table **out)
{
	struct qt_table_spec own;
	struct qt_error error = { QT_ENOMEM, "out of memory" };
	struct qt_table *table;
	int err = -QT_ENOMEM;

	*out = NULL;
	if (sized_copy(&own, sizeof(own), spec, "qt_table_spec", &error) ||
	    check_spec(&own, &error))
		return report_fail(report, &error);
	table = calloc(1, sizeof(*table));
	if (!table)
		return err;
	table->report = report;
	if (copy_spec(table, tool ? tool : "", &own)) {
		pthread_mutex_lock(&report->lock);
		err = enlist(report, table, &error);
		pthread_mutex_unlock(&report->lock);
	}
	if (err) {
		table_free(table);
		return report_fail(report, &error);
	}
	*out = table;
	return 0;
}

static int ask(struct qt_report *report, const char *name, struct qt_error *error)
{
	if (report->asked && strcmp(report->asked, name) == 0)
		return 0;
	if (report->table_count)
		return 1;
	if (report->asked)
		return qt_fail(
			error, QT_EINVAL,
			"CSV holds one table, and the options ask for %s and %s; choose with "
			"--table, or use --format json",
			report->asked, name);
	report->asked = arena_text(&report->arena, name);
	return report->asked ? 0 : qt_fail(error, QT_ENOMEM, "out of memory");
}

int qt_report_ask_table(struct qt_report *report, const char *tool, const char *name,
			struct qt_error *error)
{
	char full[256];

	if (!report_chooses_table(report))
		return 0;
	snprintf(full, sizeof(full), "%s.%s", tool ? tool : "", name);
	pthread_mutex_lock(&report->lock);
	int result = ask(report, full, error);

	pthread_mutex_unlock(&report->lock);
	return result;
}

void table_free(struct qt_table *table)
{
	arena_free(&table->arena);
	free(table->cells);
	free(table);
}

bool qt_table_full(const struct qt_table *table)
{
	/* One row past the limit tells that there are more. */
	return table->hidden ||
	       ((table->spec.flags & QT_TABLE_STREAMED) && table->row_count > table->limit);
}

bool qt_table_only_counts(const struct qt_table *table)
{
	/* Sorting may bring any row to the top. */
	return qt_table_full(table) ||
	       (!table->stream && table->row_count >= table->limit && !table->report->opts.sort);
}

int qt_table_add_row(struct qt_table *table, const union qt_cell *row)
{
	size_t count = table->spec.column_count, used = table->row_count * count;

	if (qt_table_full(table))
		return 0;
	if (table->stream)
		return table->report->sink->add_row(table, row);
	if (qt_table_only_counts(table)) {
		table->row_count++;
		return 0;
	}
	if (!ARRAY_RESERVE(table->cells, table->cell_capacity, used + count))
		return -QT_ENOMEM;
	for (size_t i = 0; i < count; i++) {
		union qt_cell *cell = &table->cells[used + i];

		*cell = row[i];
		if (!column_is_text(&table->spec.columns[i]))
			continue;
		cell->text = row[i].text ? arena_text(&table->arena, row[i].text) : "";
		if (!cell->text)
			return -QT_ENOMEM;
	}
	table->row_count++;
	return 0;
}

bool table_is_named(const struct qt_table *table, const char *name)
{
	size_t length = strlen(table->tool);

	if (!strcmp(name, table->short_name))
		return true;
	return !strncmp(name, table->tool, length) && name[length] == '.' &&
	       !strcmp(name + length + 1, table->short_name);
}

const struct qt_table *qt_report_table_at(const struct qt_report *report, size_t index)
{
	return index < report->table_count ? report->tables[index] : NULL;
}

const struct qt_table *qt_report_find(const struct qt_report *report, const char *name)
{
	for (size_t i = 0; i < report->table_count; i++)
		if (table_is_named(report->tables[i], name))
			return report->tables[i];
	return NULL;
}

const struct qt_table_spec *qt_table_describe(const struct qt_table *table)
{
	return &table->spec;
}

size_t qt_table_row_count(const struct qt_table *table)
{
	return table->stream ? 0 : MIN_OF(table->row_count, table->limit);
}

const union qt_cell *qt_table_row(const struct qt_table *table, size_t index)
{
	if (index >= qt_table_row_count(table))
		return NULL;
	return table->cells + index * table->spec.column_count;
}

enum qt_format qt_table_format(const struct qt_table *table)
{
	return table->report->opts.format;
}
