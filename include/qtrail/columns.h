/* A chunk's paths spelled out as flat arrays, for languages in which a loop over steps is slow. */
#ifndef QTRAIL_COLUMNS_H
#define QTRAIL_COLUMNS_H

#include <qtrail/trace.h>

enum qt_field {
	/* One for each instruction that retired. */
	QT_FIELD_PC, /* uint64_t */
	QT_FIELD_INSN, /* uint32_t: its id */
	/* One for each access. */
	QT_FIELD_ACCESS_PC, /* uint64_t */
	QT_FIELD_ACCESS_INSN, /* uint32_t */
	QT_FIELD_ACCESS_POSITION, /* uint64_t: the stream's instructions before its own */
	QT_FIELD_SIZE, /* uint8_t */
	QT_FIELD_IS_STORE, /* uint8_t: 0 or 1 */
	/* One for each load, or each store. These need the chunk's addresses. */
	QT_FIELD_LOAD_ADDRESS, /* uint64_t */
	QT_FIELD_STORE_ADDRESS, /* uint64_t */
	/* One for each event. */
	QT_FIELD_EVENT_POSITION, /* uint64_t: the stream's instructions before it */
};

/* How many bytes past the end of a column may be overwritten. */
#define QT_COLUMN_SLACK 64

/* Remembers the paths of one trace. For one thread at a time. */
struct qt_columns;

/* NULL if out of memory. */
QT_API struct qt_columns *qt_columns_new(void);
QT_API void qt_columns_free(struct qt_columns *columns);

/*
 * Write @field to @out, which has room for an item for each of @chunk's instructions, accesses or
 * events, and QT_COLUMN_SLACK bytes more. Returns how many items. Fails with QT_EINVAL,
 * QT_EMISSING or QT_ENOMEM.
 */
QT_API int64_t qt_columns_fill(struct qt_columns *columns, const struct qt_chunk *chunk,
			       enum qt_field field, void *out);

#endif
