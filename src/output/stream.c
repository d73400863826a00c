/* Writes a table: its head, its rows as they come or from memory, and its end. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/temporary.h"
#include "output/output.h"

#define JSON_ROW_END 2 /* ",\n", held back until another row comes */

struct stream {
	FILE *file;
	bool direct;
	bool begun; /* its head is written */
	bool has_rows;
	struct qt_buffer line;
	uint32_t *widths; /* these grow to fit the rows that are added as cells */
	uint32_t fixed_widths[]; /* for rows that workers format */
};

int write_failed(struct qt_report *report)
{
	struct qt_error error;

	qt_fail(&error, QT_EIO, "cannot write the report: %s", strerror(errno));
	return report_fail(report, &error);
}

static int put(struct qt_table *table, FILE *file, const char *data, size_t size)
{
	return !size || fwrite(data, 1, size, file) == size ? 0 : write_failed(table->report);
}

static int put_string(struct qt_table *table, FILE *file, const char *text)
{
	return put(table, file, text, strlen(text));
}

static uint32_t usual_width(const struct qt_column *column)
{
	if (column->width)
		return column->width;
	if (column->type == QT_COL_ADDRESS)
		return 14;
	return column_is_text(column) ? 16 : 8;
}

static struct stream *stream_new(const struct qt_table *table, bool guess_widths)
{
	size_t count = table->spec.column_count;
	struct stream *stream = calloc(1, sizeof(*stream) + 2 * count * sizeof(uint32_t));

	if (!stream)
		return NULL;
	stream->direct = true;
	stream->file = table->report->opts.out;
	stream->widths = stream->fixed_widths + count;
	for (size_t i = 0; guess_widths && i < count; i++)
		stream->widths[i] = usual_width(&table->spec.columns[i]);
	if (widen(table, NULL, stream->widths, &stream->line)) {
		stream_free(stream);
		return NULL;
	}
	memcpy(stream->fixed_widths, stream->widths, count * sizeof(uint32_t));
	return stream;
}

void stream_free(struct stream *stream)
{
	if (!stream)
		return;
	if (!stream->direct)
		fclose(stream->file);
	free(stream->line.data);
	free(stream);
}

int stream_open(struct qt_table *table, bool direct, struct qt_error *error)
{
	struct stream *stream = stream_new(table, true);

	if (!stream)
		return -QT_ENOMEM;
	if (!direct && !table->hidden) {
		FILE *file = temporary_stream();

		if (!file) {
			qt_fail(error, QT_EIO, "cannot make a temporary file in %s: %s; set TMPDIR",
				temporary_folder(), strerror(errno));
			stream_free(stream);
			return -QT_EIO;
		}
		stream->file = file;
		stream->direct = false;
	}
	table->stream = stream;
	return 0;
}

bool stream_is_direct(const struct qt_table *table)
{
	return table->stream && table->stream->direct && !table->hidden;
}

static bool is_vertical(const struct qt_table *table)
{
	return qt_table_format(table) == QT_FORMAT_TEXT && !table->stream &&
	       (table->spec.flags & QT_TABLE_VERTICAL);
}

static int write_head(struct qt_table *table, const uint32_t *widths, struct place place)
{
	enum qt_format format = qt_table_format(table);
	FILE *out = table->report->opts.out;
	struct qt_buffer head = { 0 };
	int err = 0;

	if (format == QT_FORMAT_JSON)
		err = put_string(table, out, place.first ? "{\n" : ",\n");
	else if (!place.first)
		err = put_string(table, out, "\n");
	if (!err && (format == QT_FORMAT_JSON || (format == QT_FORMAT_TEXT && place.titled)))
		err = format_title(table, &head);
	if (!err && format != QT_FORMAT_JSON && !is_vertical(table) &&
	    !(format == QT_FORMAT_TEXT && (table->spec.flags & QT_TABLE_HEADLESS)))
		err = format_header(table, widths, &head);
	if (!err)
		err = put(table, out, head.data, head.size);
	free(head.data);
	return err;
}

static int write_lines(struct qt_table *table, struct stream *stream, const char *data, size_t size)
{
	int err = 0;

	if (!size)
		return 0;
	if (stream->direct && !stream->begun) {
		stream->begun = true;
		err = write_head(table, stream->widths,
				 (struct place){ true, table->report->several_tools });
	}
	if (!err && qt_table_format(table) == QT_FORMAT_JSON) {
		err = put_string(table, stream->file, stream->has_rows ? ",\n" : "\n");
		size -= JSON_ROW_END;
	}
	stream->has_rows = true;
	return err ? err : put(table, stream->file, data, size);
}

static int write_row(struct qt_table *table, struct stream *stream, const union qt_cell *row)
{
	struct qt_buffer *line = &stream->line;
	int err;

	line->size = 0;
	if (!is_vertical(table))
		err = format_cells(table, stream->widths, 0, table->spec.column_count, row, line);
	else if (stream->has_rows && put_string(table, stream->file, "\n"))
		err = -QT_EIO;
	else
		err = format_vertical(table, row, line);
	return err ? err : write_lines(table, stream, line->data, line->size);
}

int stream_add_row(struct qt_table *table, const union qt_cell *row)
{
	struct stream *stream = table->stream;

	if (++table->row_count > table->limit)
		return 0;
	if (qt_table_format(table) == QT_FORMAT_TEXT &&
	    widen(table, row, stream->widths, &stream->line))
		return -QT_ENOMEM;
	return write_row(table, stream, row);
}

static bool takes_formatted(const struct qt_table *table)
{
	return table->spec.flags & QT_TABLE_STREAMED;
}

int qt_table_format_cells(const struct qt_table *table, uint32_t first, uint32_t count,
			  const union qt_cell *cells, struct qt_buffer *out)
{
	if (!takes_formatted(table) || (uint64_t)first + count > table->spec.column_count)
		return -QT_EINVAL;
	return format_cells(table, table->stream ? table->stream->fixed_widths : NULL, first, count,
			    cells, out);
}

static int add_raw_rows(struct qt_table *table, const char *data, const char *end)
{
	union qt_cell *row = calloc(table->spec.column_count, sizeof(*row));
	int err = row ? 0 : -QT_ENOMEM;

	while (!err && data < end) {
		for (uint32_t i = 0; i < table->spec.column_count && !err; i++) {
			size_t left = (size_t)(end - data);
			bool text = column_is_text(&table->spec.columns[i]);
			size_t size = text ? strnlen(data, left) + 1 : sizeof(*row);

			if (size > left) {
				err = -QT_EINVAL;
				break;
			}
			if (text)
				row[i].text = data;
			else
				memcpy(&row[i], data, size);
			data += size;
		}
		if (!err)
			err = qt_table_add_row(table, row);
	}
	free(row);
	return err;
}

/* Count the rows in @data, and return the size of those within the limit. */
static size_t count_rows(struct qt_table *table, const char *data, size_t size)
{
	bool has_notes = qt_table_format(table) == QT_FORMAT_TEXT;
	const char *line = data, *end = data + size;

	while (line < end) {
		bool note = has_notes && line[0] == '#' && line[1] == ' ';

		if (!note && ++table->row_count > table->limit)
			break;
		line = (const char *)rawmemchr(line, '\n') + 1;
	}
	return (size_t)(line - data);
}

int qt_table_add_formatted(struct qt_table *table, const char *data, size_t size)
{
	if (!takes_formatted(table))
		return -QT_EINVAL;
	if (!size || qt_table_full(table))
		return 0;
	if (!table->stream)
		return add_raw_rows(table, data, data + size);
	if (data[size - 1] != '\n' ||
	    (qt_table_format(table) == QT_FORMAT_JSON && size < JSON_ROW_END))
		return -QT_EINVAL;
	if (table->limit != QT_ALL_ROWS)
		size = count_rows(table, data, size);
	return write_lines(table, table->stream, data, size);
}

static int copy_spool(struct qt_table *table, FILE *spool)
{
	char block[1 << 14];
	size_t size;
	int err = 0;

	if (fflush(spool) || fseek(spool, 0, SEEK_SET))
		return write_failed(table->report);
	while (!err && !feof(spool) && !ferror(spool)) {
		size = fread(block, 1, sizeof(block), spool);
		err = put(table, table->report->opts.out, block, size);
	}
	return ferror(spool) ? write_failed(table->report) : err;
}

static int write_end(struct qt_table *table, struct stream *stream)
{
	FILE *out = table->report->opts.out;
	char note[96];
	int err;

	if (qt_table_format(table) == QT_FORMAT_JSON)
		return put_string(table, out, stream->has_rows ? "\n]" : "]");
	if (!stream->has_rows)
		snprintf(note, sizeof(note), "no rows");
	else if (table->row_count <= table->limit)
		return 0;
	else if (table->stream)
		snprintf(note, sizeof(note), "more rows follow; --limit 0 shows all");
	else
		snprintf(note, sizeof(note), "%" PRIu64 " more %s; --limit 0 shows all",
			 table->row_count - table->limit,
			 table->row_count - table->limit == 1 ? "row" : "rows");
	stream->line.size = 0;
	err = qt_table_format_note(table, note, &stream->line);
	return err ? err : put(table, out, stream->line.data, stream->line.size);
}

static int write_kept(struct qt_table *table, struct place place)
{
	struct stream *stream = stream_new(table, false);
	size_t count = qt_table_row_count(table);
	bool aligned = qt_table_format(table) == QT_FORMAT_TEXT;
	int err = 0;

	if (!stream)
		return -QT_ENOMEM;
	for (size_t i = 0; aligned && i < count && !err; i++)
		err = widen(table, qt_table_row(table, i), stream->widths, &stream->line);
	stream->begun = true;
	if (!err)
		err = write_head(table, stream->widths, place);
	for (size_t i = 0; i < count && !err; i++)
		err = write_row(table, stream, qt_table_row(table, i));
	if (!err)
		err = write_end(table, stream);
	stream_free(stream);
	return err;
}

int write_table(struct qt_table *table, struct place place)
{
	struct stream *stream = table->stream;
	int err = 0;

	if (!stream)
		return write_kept(table, place);
	if (!stream->begun)
		err = write_head(table, stream->widths, place);
	if (!err && !stream->direct)
		err = copy_spool(table, stream->file);
	return err ? err : write_end(table, stream);
}
