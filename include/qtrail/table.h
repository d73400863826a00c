/* Results as typed tables, and the report that writes them as text, CSV or JSON. */
#ifndef QTRAIL_TABLE_H
#define QTRAIL_TABLE_H

#include <qtrail/base.h>

#include <stdio.h>

enum qt_column_type {
	QT_COL_COUNT, /* u64; digits are grouped in text */
	QT_COL_NUMBER, /* i64: an id, an index; or a difference, grouped if named "...change" */
	QT_COL_ADDRESS, /* u64, in hex */
	QT_COL_BYTES, /* u64 */
	QT_COL_REAL, /* real; NaN for no value */
	QT_COL_RATIO, /* real, where 1 is all; a percentage in text */
	QT_COL_TEXT, /* text, copied; NULL is empty. It is escaped for each format. */
	QT_COL_JSON, /* text, but in QT_FORMAT_JSON and QT_FORMAT_MEMORY a JSON value on one line */
};

struct qt_column {
	const char *name;
	enum qt_column_type type;
	uint32_t width; /* of a streamed table's column in text; 0 for the usual one of its type */
};

union qt_cell {
	uint64_t u64;
	int64_t i64;
	double real;
	const char *text;
};

enum qt_table_flags {
	/* Rows are written as they come, so a log takes no memory. They cannot be sorted. */
	QT_TABLE_STREAMED = 1 << 0,
	/* Text shows a line for each column: for one row of many facts. */
	QT_TABLE_VERTICAL = 1 << 1,
	/* Text has no line of column names: for lines in another program's form. */
	QT_TABLE_HEADLESS = 1 << 2,
};

/* Rows are shown in the order they were added, unless the user sorts. Add them all. */
struct qt_table_spec {
	size_t size;
	const char *name;
	const struct qt_column *columns;
	uint32_t column_count;
	uint32_t flags; /* enum qt_table_flags */
	uint64_t default_limit; /* rows that text shows unless the user says; 0 is all */
};

struct qt_buffer;
struct qt_table;
struct qt_report;

/* One cell for each column. One thread at a time for each table. */
QT_API int qt_table_add_row(struct qt_table *table, const union qt_cell *row);

/* No further row would be shown, so a log may stop. From the thread that adds rows. */
QT_API bool qt_table_full(const struct qt_table *table);
/* Any further row would at most be counted, so its cells need not be worked out. Likewise. */
QT_API bool qt_table_only_counts(const struct qt_table *table);

/*
 * Put in @rows the numbers, from 0, of all the @count rows that were added, in the order in which
 * the user has them sorted: for another table that goes into the first few.
 */
QT_API void qt_table_order(const struct qt_table *table, size_t *rows, size_t count);

enum qt_format {
	QT_FORMAT_TEXT,
	QT_FORMAT_CSV, /* one table */
	QT_FORMAT_JSON, /* one object, from table name to an array of rows */
	QT_FORMAT_MEMORY, /* nothing is written, and streamed tables are kept too */
};

/*
 * A long streamed table is faster if map formats the rows and ordered only adds them. Any thread
 * may call the functions that append to a buffer. What they append depends only on their
 * arguments, so it can be cached.
 */
QT_API enum qt_format qt_table_format(const struct qt_table *table);
/* Append @count cells, from column @first on. The last column ends the row. */
QT_API int qt_table_format_cells(const struct qt_table *table, uint32_t first, uint32_t count,
				 const union qt_cell *cells, struct qt_buffer *out);
/* Append a remark between rows. Only text shows it, on a line that begins with "# ". */
QT_API int qt_table_format_note(const struct qt_table *table, const char *text,
				struct qt_buffer *out);
/* Add whole rows and notes. */
QT_API int qt_table_add_formatted(struct qt_table *table, const char *data, size_t size);

/*
 * Append @size bytes of a guest's @text as valid UTF-8 with no control characters. For
 * QT_FORMAT_JSON it is the inside of a string, and for QT_FORMAT_CSV that of a quoted field.
 */
QT_API int qt_escape(enum qt_format format, const char *text, size_t size, struct qt_buffer *out);

#define QT_ALL_ROWS UINT64_MAX

enum qt_report_flags {
	QT_REPORT_COLOR = 1 << 0,
	/* Text leaves template arguments out of long names, in columns such as function and symbol.
	 */
	QT_REPORT_SHORT_NAMES = 1 << 1,
};

/* Strings are copied. */
struct qt_report_opts {
	size_t size;
	FILE *out; /* default: standard output. It stays the caller's. */
	uint32_t format; /* enum qt_format */
	uint32_t flags; /* enum qt_report_flags */
	/* Ends with NULL. If it has several, tables are named TOOL.TABLE. */
	const char *const *tools;
	const char *table; /* show only this one; for CSV, see qt_report_ask_table() */
	/* COLUMN[:asc|:desc][,...], for each table that has it. Amounts descend by default. */
	const char *sort;
	uint64_t limit; /* rows of each table; default: its own in text, else QT_ALL_ROWS */
};

/* @opts may be NULL. The caller frees *@out with qt_report_free(), which accepts NULL. */
QT_API int qt_report_new(const struct qt_report_opts *opts, struct qt_report **out,
			 struct qt_error *error);
QT_API void qt_report_free(struct qt_report *report);

/* Add a table, from any thread. The report owns it, and copies @spec. */
QT_API int qt_report_table(struct qt_report *report, const char *tool,
			   const struct qt_table_spec *spec, struct qt_table **out);

/*
 * Say that an option of the user's asks for the table @name of @tool. CSV holds one table: that
 * which the report's options name, or else this, or else the first tool's first. Returns 1 if it is
 * too late, and CSV will leave this table out. Fails with QT_EINVAL if CSV was asked for another.
 */
QT_API int qt_report_ask_table(struct qt_report *report, const char *tool, const char *name,
			       struct qt_error *error);

enum qt_caveat_kind {
	QT_CAVEAT_PARTIAL, /* a trace holds only a part of its run */
	QT_CAVEAT_LIMIT, /* a trace cannot show something that was used */
	QT_CAVEAT_INEXACT, /* a tool's own */
};

/* Something that makes an answer inexact. JSON lists them, if there are any, as the table caveats.
 */
struct qt_caveat {
	uint32_t kind; /* enum qt_caveat_kind */
	const char *tool; /* "" if it holds for all */
	const char *text;
};

/* From any thread. @tool may be NULL. Returns 1, or 0 if the report has it already. */
QT_API int qt_report_add_caveat(struct qt_report *report, enum qt_caveat_kind kind,
				const char *tool, const char *text);
/* NULL past the last. It lives as long as the report. */
QT_API const struct qt_caveat *qt_report_caveat(struct qt_report *report, size_t index);

/* The first failure of this report or its tables, such as a full disk; or 0. */
QT_API int qt_report_status(struct qt_report *report, struct qt_error *error);

/*
 * Sort, write and flush, once, after the last row. Fails as qt_report_status(), or with QT_ENOENT
 * if there is no such table or column as the options name.
 */
QT_API int qt_report_finish(struct qt_report *report, struct qt_error *error);

/* Reading a report of QT_FORMAT_MEMORY. NULL past the end. All lives until it is freed. */
QT_API const struct qt_table *qt_report_table_at(const struct qt_report *report, size_t index);
QT_API const struct qt_table *qt_report_find(const struct qt_report *report, const char *name);
QT_API const struct qt_table_spec *qt_table_describe(const struct qt_table *table);
QT_API size_t qt_table_row_count(const struct qt_table *table);
/* Each row follows the one before it in memory. */
QT_API const union qt_cell *qt_table_row(const struct qt_table *table, size_t index);

#endif
