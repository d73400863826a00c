/* The head of a data frame: what it holds of each stream. The index repeats it. */
#ifndef STORE_SUMMARY_H
#define STORE_SUMMARY_H

#include <qtrail/record.h>

#include "store/bytes.h"

struct span {
	uint32_t stream;
	uint64_t end; /* the position after its last chunk */
	struct qt_file_stream totals;
};

/* A zeroed one is empty. */
struct summary {
	uint64_t chunk_count;
	uint64_t stamp; /* of the first chunk */
	struct span *spans;
	size_t span_count, span_capacity;
};

void summary_write(const struct summary *summary, struct sink *fields);
/* Returns 0, -QT_ECORRUPT or -QT_ENOMEM. */
int summary_read(struct summary *summary, struct scan fields, uint32_t stream_count);

/* Count @chunk in its span. */
void span_add(struct span *span, const struct qt_chunk *chunk);

#endif
