#include "tools/report/json.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/text.h"

void json_table(struct json *json, const char *name, const struct qt_column *columns, size_t count)
{
	output_printf(json->output, "%s\n\"%s\":[[", json->columns ? "]," : "{", name);
	for (size_t i = 0; i < count; i++)
		output_printf(json->output, "%s\"%s\"", i ? "," : "", columns[i].name);
	output_write(json->output, "]", 1);
	json->columns = columns;
	json->column_count = count;
	json->row_count = 0;
}

/* With no '<' in it, text can neither end the script element nor open a comment there. */
static const char *escape_of(char byte)
{
	if (byte == '<')
		return "\\u003c";
	if (byte == '"')
		return "\\\"";
	return byte == '\\' ? "\\\\" : NULL;
}

/* The page shows what a terminal would: controls and bytes that are not UTF-8 are spelt out. */
static void put_text(struct json *json, const char *text, size_t width)
{
	struct qt_buffer *shown = &json->scratch;
	size_t used = 0, written = 0, end = 0;

	shown->size = 0;
	json->failed |= text && qt_escape(QT_FORMAT_TEXT, text, strnlen(text, 2 * width), shown);
	output_write(json->output, "\"", 1);
	for (; end < shown->size; end++) {
		const char *escape = escape_of(shown->data[end]);
		bool within_character = (shown->data[end] & 0xc0) == 0x80;

		if (used >= width && !within_character)
			break;
		used += escape ? strlen(escape) : 1;
		if (!escape)
			continue;
		output_write(json->output, shown->data + written, end - written);
		output_write(json->output, escape, strlen(escape));
		written = end + 1;
	}
	if (written < end)
		output_write(json->output, shown->data + written, end - written);
	if (end < shown->size)
		output_printf(json->output, "\\u2026");
	output_write(json->output, "\"", 1);
}

static void put_number(struct json *json, uint64_t number)
{
	struct text digits = { { json->scratch.data, 0, json->scratch.capacity } };

	text_add_number(&digits, number);
	output_write(json->output, digits.buffer.data, digits.buffer.size);
	json->scratch = digits.buffer;
	json->failed |= digits.failed;
}

static void put_cell(struct json *json, const struct qt_column *column, union qt_cell cell)
{
	switch (column->type) {
	case QT_COL_TEXT:
		put_text(json, cell.text, column->width);
		break;
	case QT_COL_JSON:
		output_write(json->output, cell.text, strlen(cell.text));
		break;
	case QT_COL_ADDRESS:
		output_printf(json->output, "\"0x%" PRIx64 "\"", cell.u64);
		break;
	case QT_COL_NUMBER:
		output_write(json->output, "-", cell.i64 < 0);
		put_number(json, cell.i64 < 0 ? -cell.u64 : cell.u64);
		break;
	default:
		put_number(json, cell.u64);
	}
}

void json_row(struct json *json, const union qt_cell *cells)
{
	for (size_t i = 0; i < json->column_count; i++) {
		output_write(json->output, ",[", i ? 1 : 2);
		put_cell(json, &json->columns[i], cells[i]);
	}
	output_write(json->output, "]", 1);
	json->row_count++;
}

int json_finish(struct json *json)
{
	output_printf(json->output, "]}");
	free(json->scratch.data);
	return json->failed ? -QT_ENOMEM : 0;
}
