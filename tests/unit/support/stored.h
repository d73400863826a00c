/* Trace files for tests. A function that cannot do its work fails the test. */
#ifndef SUPPORT_STORED_H
#define SUPPORT_STORED_H

#include "store/bytes.h"
#include "store/store.h"
#include "synth.h"

/* A cmocka group's set-up and teardown: work in a new folder, and then remove it. */
int stored_enter(void **state);
int stored_leave(void **state);

void stored_write(struct synth *synth, struct writer_opts opts);

/* A file, open as a feed. */
struct stored {
	struct qt_trace *trace;
	struct feed *feed;
	struct qt_error error;
	int warnings;
	char warning[sizeof(struct qt_error)]; /* the last */
};

/* Returns as store_open(). Either way, call stored_close(). */
int stored_open(struct stored *stored, const char *path);
void stored_close(struct stored *stored);

/* Start the feed with one worker, in order; and take a chunk, or NULL at the end or on failure. */
void stored_start(struct stored *stored, uint32_t events, uint64_t skip);
const struct qt_chunk *stored_next(struct stored *stored);

/*
 * Two chunks of different traces hold the same, though ids differ. @got may begin with @extra
 * events that @wanted lacks. Only the columns in @events are compared.
 */
void assert_same_chunk(const struct qt_chunk *got, const struct qt_chunk *wanted, uint32_t events,
		       uint32_t extra);

/* The rest of @stored is chunks of @synth, from @first on. Returns the index after the last. */
size_t assert_chunks_from(struct stored *stored, const struct synth *synth, size_t first);

struct sink slurp(const char *path);
void spill(const char *path, const void *data, size_t size);

#endif
