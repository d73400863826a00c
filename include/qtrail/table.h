/* Results as typed tables, and the report that writes them as text, CSV or JSON. */
#ifndef QTRAIL_TABLE_H
#define QTRAIL_TABLE_H

#include <qtrail/base.h>

enum qt_column_type {
	QT_COL_COUNT, /* u64; digits are grouped in text */
	QT_COL_NUMBER, /* i64: an id, an index, a difference */
	QT_COL_ADDRESS, /* u64, in hex */
	QT_COL_BYTES, /* u64 */
	QT_COL_REAL, /* real */
	QT_COL_RATIO, /* real, where 1 is all; a percentage in text */
	QT_COL_TEXT, /* text, copied; NULL is empty. It is escaped for each format. */
};

struct qt_column {
	const char *name;
	enum qt_column_type type;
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
};

/* Rows are shown in the order they were added, unless the user sorts. Add them all. */
struct qt_table_spec {
	size_t size;
	const char *name;
	const struct qt_column *columns;
	uint32_t column_count;
	uint32_t flags; /* enum qt_table_flags */
	uint64_t default_limit; /* rows shown unless the user says; 0 is all */
};

struct qt_table;
struct qt_report;

/* One cell for each column. One thread at a time for each table. */
QT_API int qt_table_add_row(struct qt_table *table, const union qt_cell *row);

/* Add a table, named "@tool.NAME" if the report is for several tools. The report owns it. */
QT_API int qt_report_table(struct qt_report *report, const char *tool,
			   const struct qt_table_spec *spec, struct qt_table **out);

#endif
