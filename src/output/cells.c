/* How a cell, a header and a note look in each format. A row is always one line. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/escape.h"
#include "base/short_names.h"
#include "output/output.h"

/* Enough for any number, with its colour, quotes and separators. */
#define CELL_ROOM 96
#define REAL_ROOM 40
/* A longer cell pushes its row's later cells aside, and leaves the other rows narrow. */
#define MAX_WIDTH 72

#define BOLD "\033[1m"
#define DIM "\033[2m"
#define CYAN "\033[36m"
#define PLAIN "\033[m"

static bool colored(const struct qt_table *table)
{
	return table->report->opts.flags & QT_REPORT_COLOR;
}

static char *put_digits(char *to, uint64_t value, unsigned int base, bool grouped)
{
	char digits[32], *at = digits + sizeof(digits);

	for (int count = 0; value || !count; count++) {
		if (grouped && count && count % 3 == 0)
			*--at = ',';
		*--at = "0123456789abcdef"[base == 16 ? value % 16 : value % 10];
		value = base == 16 ? value / 16 : value / 10;
	}
	return mempcpy(to, at, (size_t)(digits + sizeof(digits) - at));
}

static char *put_real(char *to, enum qt_format format, bool ratio, double value)
{
	char *comma;

	if (!isfinite(value) && format == QT_FORMAT_CSV)
		return to;
	if (!isfinite(value))
		return stpcpy(to, format == QT_FORMAT_JSON ? "null" : "-");
	if (format == QT_FORMAT_TEXT && fabs(value) < 1e15) {
		snprintf(to, REAL_ROOM, ratio ? "%.2f%%" : "%.3f", ratio ? value * 100 : value);
	} else {
		snprintf(to, REAL_ROOM, "%.15g", value);
		if (strtod(to, NULL) != value)
			snprintf(to, REAL_ROOM, "%.17g", value);
	}
	comma = strchr(to, ','); /* from the caller's locale */
	if (comma)
		*comma = '.';
	return to + strlen(to);
}

/* A spreadsheet would run this. */
static bool is_formula(const char *text)
{
	text += strspn(text, " ");
	if (!*text || !strchr("=+-@", *text))
		return false;
	return *text != '-' || text[1 + strspn(text + 1, "0123456789.")];
}

static char *put_text(char *to, enum qt_format format, const char *text)
{
	bool csv = format == QT_FORMAT_CSV;
	bool quoted = format == QT_FORMAT_JSON || (csv && strpbrk(text, ",;\""));

	if (quoted)
		*to++ = '"';
	if (csv && is_formula(text))
		*to++ = '\'';
	to = escape_into(format, text, strlen(text), to);
	if (quoted)
		*to++ = '"';
	return to;
}

static bool name_ends_with(const struct qt_column *column, const char *ending)
{
	size_t length = strlen(column->name), size = strlen(ending);

	return length >= size && strcmp(column->name + length - size, ending) == 0;
}

static char *put_value(char *to, enum qt_format format, const struct qt_column *column,
		       union qt_cell cell)
{
	bool json = format == QT_FORMAT_JSON;

	switch (column->type) {
	case QT_COL_COUNT:
	case QT_COL_BYTES:
		return put_digits(to, cell.u64, 10, format == QT_FORMAT_TEXT);
	case QT_COL_NUMBER:
		if (cell.i64 < 0)
			*to++ = '-';
		return put_digits(to, cell.i64 < 0 ? -cell.u64 : cell.u64, 10,
				  format == QT_FORMAT_TEXT && name_ends_with(column, "change"));
	case QT_COL_ADDRESS:
		to = put_digits(stpcpy(to, json ? "\"0x" : "0x"), cell.u64, 16, false);
		return stpcpy(to, json ? "\"" : "");
	case QT_COL_REAL:
	case QT_COL_RATIO:
		return put_real(to, format, column->type == QT_COL_RATIO, cell.real);
	case QT_COL_JSON:
		if (json)
			return stpcpy(to, cell.text && *cell.text ? cell.text : "null");
		break;
	case QT_COL_TEXT:
		break;
	}
	return put_text(to, format, cell.text ? cell.text : "");
}

static bool holds_names(const struct qt_column *column)
{
	static const char *const endings[] = { "function", "symbol",	 "caller",
					       "callee",   "inlined_in", "place" };

	for (size_t i = 0; column->type == QT_COL_TEXT && i < QT_COUNT(endings); i++) {
		if (name_ends_with(column, endings[i]))
			return true;
	}
	return false;
}

/* @cell as it is to be shown, perhaps with its text in @room. */
static union qt_cell shown(const struct qt_table *table, const struct qt_column *column,
			   union qt_cell cell, char room[SHORT_NAME_SIZE])
{
	if ((table->report->opts.flags & QT_REPORT_SHORT_NAMES) &&
	    qt_table_format(table) == QT_FORMAT_TEXT && holds_names(column) && cell.text)
		cell.text = name_shorten(cell.text, room);
	return cell;
}

static char *room_for(struct qt_buffer *out, const struct qt_column *column, union qt_cell cell,
		      size_t width)
{
	size_t size = strlen(column->name);

	if (column_is_text(column) && cell.text)
		size += strlen(cell.text);
	return qt_buffer_reserve(out, size * ESCAPE_GROWTH + width + CELL_ROOM);
}

/* Pad and colour the text from @start to @end. Returns the new end. */
static char *align(char *start, const char *end, size_t width, bool right, const char *color)
{
	size_t size = (size_t)(end - start), used = display_width(start, size);
	size_t pad = width > used ? width - used : 0, before = right ? pad : 0;
	size_t color_size = color ? strlen(color) : 0;
	char *to = start + before + color_size + size;

	memmove(to - size, start, size);
	memset(start, ' ', before);
	if (color) {
		mempcpy(start + before, color, color_size);
		to = stpcpy(to, PLAIN);
	}
	memset(to, ' ', pad - before);
	return to + pad - before;
}

static char *put_separator(char *to, const char *start, enum qt_format format, bool last)
{
	if (format == QT_FORMAT_JSON)
		return stpcpy(to, last ? "},\n" : ", ");
	if (!last)
		return stpcpy(to, format == QT_FORMAT_CSV ? "," : "  ");
	while (format == QT_FORMAT_TEXT && to > start && to[-1] == ' ')
		to--;
	return stpcpy(to, "\n");
}

/* Rows on their way into memory are just their bytes. */
static char *put_raw(char *to, const struct qt_column *column, union qt_cell cell)
{
	if (column_is_text(column))
		return stpcpy(to, cell.text ? cell.text : "") + 1;
	return mempcpy(to, &cell, sizeof(cell));
}

/* The column's name if @cell is NULL. */
static int format_cell(const struct qt_table *table, const uint32_t *widths, uint32_t index,
		       const union qt_cell *cell, struct qt_buffer *out)
{
	const struct qt_column *column = &table->spec.columns[index];
	enum qt_format format = qt_table_format(table);
	size_t width = format == QT_FORMAT_TEXT ? widths[index] : 0;
	char *start = room_for(out, column, cell ? *cell : (union qt_cell){ 0 }, width),
	     *to = start;
	const char *color = column->type == QT_COL_ADDRESS ? CYAN : NULL;
	char name[SHORT_NAME_SIZE];

	if (!start)
		return -QT_ENOMEM;
	if (format == QT_FORMAT_MEMORY && cell) {
		out->size = (size_t)(put_raw(to, column, *cell) - out->data);
		return 0;
	}
	if (format == QT_FORMAT_JSON)
		to = stpcpy(put_text(stpcpy(to, index ? "" : "{"), format, column->name), ": ");
	if (cell) {
		to = put_value(to, format, column, shown(table, column, *cell, name));
	} else {
		to = put_text(to, format, column->name);
		color = BOLD;
	}
	if (format == QT_FORMAT_TEXT)
		to = align(start, to, width, !column_is_text(column),
			   colored(table) ? color : NULL);
	if (format == QT_FORMAT_CSV && to == start && table->spec.column_count == 1)
		to = stpcpy(to, "\"\""); /* readers skip an empty line */
	to = put_separator(to, out->data, format, index + 1 == table->spec.column_count);
	out->size = (size_t)(to - out->data);
	return 0;
}

int format_cells(const struct qt_table *table, const uint32_t *widths, uint32_t first,
		 uint32_t count, const union qt_cell *cells, struct qt_buffer *out)
{
	int err = 0;

	for (uint32_t i = 0; i < count && !err; i++)
		err = format_cell(table, widths, first + i, cells ? &cells[i] : NULL, out);
	return err;
}

int format_header(const struct qt_table *table, const uint32_t *widths, struct qt_buffer *out)
{
	return format_cells(table, widths, 0, table->spec.column_count, NULL, out);
}

int format_vertical(const struct qt_table *table, const union qt_cell *row, struct qt_buffer *out)
{
	size_t width = 0;

	for (uint32_t i = 0; i < table->spec.column_count; i++)
		width = MAX_OF(width, strlen(table->spec.columns[i].name));
	for (uint32_t i = 0; i < table->spec.column_count; i++) {
		const struct qt_column *column = &table->spec.columns[i];
		char *to = room_for(out, column, row[i], width);

		if (!to)
			return -QT_ENOMEM;
		to = align(to, put_text(to, QT_FORMAT_TEXT, column->name), width + 2, false,
			   colored(table) ? BOLD : NULL);
		to = put_value(to, QT_FORMAT_TEXT, column, row[i]);
		out->size =
			(size_t)(put_separator(to, out->data, QT_FORMAT_TEXT, true) - out->data);
	}
	return 0;
}

static int format_line(const struct qt_table *table, const char *before, const char *text,
		       const char *after, struct qt_buffer *out)
{
	char *to = qt_buffer_reserve(out, strlen(text) * ESCAPE_GROWTH + CELL_ROOM);

	if (!to)
		return -QT_ENOMEM;
	to = stpcpy(put_text(stpcpy(to, before), qt_table_format(table), text), after);
	out->size = (size_t)(to - out->data);
	return 0;
}

int format_title(const struct qt_table *table, struct qt_buffer *out)
{
	if (qt_table_format(table) == QT_FORMAT_JSON)
		return format_line(table, "", table->spec.name, ": [", out);
	if (colored(table))
		return format_line(table, BOLD, table->spec.name, ":" PLAIN "\n", out);
	return format_line(table, "", table->spec.name, ":\n", out);
}

int qt_table_format_note(const struct qt_table *table, const char *text, struct qt_buffer *out)
{
	if (qt_table_format(table) != QT_FORMAT_TEXT)
		return 0;
	if (colored(table))
		return format_line(table, "# " DIM, text, PLAIN "\n", out);
	return format_line(table, "# ", text, "\n", out);
}

int widen(const struct qt_table *table, const union qt_cell *row, uint32_t *widths,
	  struct qt_buffer *scratch)
{
	for (uint32_t i = 0; i < table->spec.column_count; i++) {
		const struct qt_column *column = &table->spec.columns[i];
		char *start = room_for(scratch, column, row ? row[i] : (union qt_cell){ 0 }, 0),
		     *end;
		char name[SHORT_NAME_SIZE];
		size_t width;

		if (!start)
			return -QT_ENOMEM;
		end = row ? put_value(start, QT_FORMAT_TEXT, column,
				      shown(table, column, row[i], name))
			  : put_text(start, QT_FORMAT_TEXT, column->name);
		width = display_width(start, (size_t)(end - start));
		if (width > widths[i] && width <= MAX_WIDTH)
			widths[i] = (uint32_t)width;
	}
	return 0;
}
