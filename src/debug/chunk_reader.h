/* Reading a file's stored instructions in order, from any chunk. */
#ifndef DEBUG_CHUNK_READER_H
#define DEBUG_CHUNK_READER_H

#include "base/progress.h"
#include "catalog/feed.h"

struct chunk_place {
	uint64_t frame, chunk;
};

/* Zero it and set the first. */
struct chunk_reader {
	struct feed *file;
	struct chunk_place next;
	bool is_in_frame;
};

int chunk_reader_seek(struct chunk_reader *reader, struct chunk_place place,
		      struct qt_error *error);

/* Returns 1, or 0 at the end. */
int chunk_reader_next(struct chunk_reader *reader, const struct qt_chunk **chunk,
		      struct qt_error *error);

/* Of the chunk that was given last. */
static inline struct chunk_place chunk_reader_place(const struct chunk_reader *reader)
{
	return (struct chunk_place){ reader->next.frame, reader->next.chunk - 1 };
}

typedef int chunk_visitor(void *context, const struct qt_chunk *chunk, struct qt_error *error);

/* Visit every chunk, until @visit returns other than 0. That is returned. */
int chunk_reader_visit(struct chunk_reader *reader, const struct progress *progress,
		       chunk_visitor *visit, void *context, struct qt_error *error);

#endif
