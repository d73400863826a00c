/* The life of a recording: when frames close, and where they go. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

#include "base/array.h"
#include "catalog/catalog.h"
#include "catalog/validity.h"
#include "store/appender.h"
#include "store/encoder.h"
#include "store/spool.h"
#include "store/store.h"

#define FRAME_SIZE (8U << 20)
#define MAX_THREADS 4
#define NS_PER_S 1000000000

struct writer {
	struct qt_trace *trace;
	struct writer_opts opts;
	struct encoder *encoder;
	struct draft draft;
	struct appender appender;
	struct spool spool; /* if opts.last */
	struct qt_error error; /* the first */

	/* The clock's thread closes a frame that has aged, so that an idle guest's is written. */
	pthread_mutex_t lock;
	pthread_cond_t wake;
	pthread_t clock;
	bool ticking;
	struct timespec due;
};

static void close_frame(struct writer *writer)
{
	if (writer->error.code || encoder_is_empty(writer->encoder))
		return;
	if (!encoder_close(writer->encoder, &writer->draft))
		qt_fail(&writer->error, QT_ENOMEM, "out of memory");
	else if (writer->opts.last)
		spool_put(&writer->spool, &writer->draft, &writer->error);
	else
		appender_add(&writer->appender, &writer->draft, &writer->error);
}

static void wind_clock(struct writer *writer)
{
	clock_gettime(CLOCK_MONOTONIC, &writer->due);
	int64_t ns = writer->due.tv_nsec + (int64_t)writer->opts.max_age_ms * 1000000;

	writer->due.tv_sec += ns / NS_PER_S;
	writer->due.tv_nsec = ns % NS_PER_S;
}

static void *tick(void *argument)
{
	struct writer *writer = argument;

	pthread_mutex_lock(&writer->lock);
	while (writer->ticking) {
		struct timespec due = writer->due;

		if (pthread_cond_timedwait(&writer->wake, &writer->lock, &due) != 0 &&
		    due.tv_sec == writer->due.tv_sec && due.tv_nsec == writer->due.tv_nsec) {
			close_frame(writer);
			wind_clock(writer);
		}
	}
	pthread_mutex_unlock(&writer->lock);
	return NULL;
}

static void start_clock(struct writer *writer)
{
	sigset_t all, before;

	wind_clock(writer);
	writer->ticking = true;
	/* Signals belong to the caller's threads, and the new one inherits this mask. */
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	if (pthread_create(&writer->clock, NULL, tick, writer) != 0) {
		writer->ticking = false;
		qt_fail(&writer->error, QT_ENOMEM, "cannot start a thread");
	}
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void stop_clock(struct writer *writer)
{
	if (!writer->ticking)
		return;
	pthread_mutex_lock(&writer->lock);
	writer->ticking = false;
	pthread_cond_signal(&writer->wake);
	pthread_mutex_unlock(&writer->lock);
	pthread_join(writer->clock, NULL);
}

static int outcome(const struct writer *writer, struct qt_error *error)
{
	const struct qt_error *own = &writer->error;

	return own->code ? qt_fail(error, own->code, "%s", own->message) : 0;
}

static size_t frame_size_for(const struct writer_opts *opts)
{
	if (opts->frame_size)
		return opts->frame_size;
	/* Several frames must fit in what is kept, even if they do not compress. */
	return opts->last ? MIN_OF(opts->last / 4, FRAME_SIZE) : FRAME_SIZE;
}

int writer_open(struct qt_trace *trace, const struct writer_opts *opts, struct writer **out,
		struct qt_error *error)
{
	struct writer *writer = calloc(1, sizeof(*writer));
	pthread_condattr_t monotonic;

	*out = NULL;
	if (!writer)
		return qt_fail(error, QT_ENOMEM, "out of memory");
	writer->trace = trace;
	writer->opts = *opts;
	pthread_mutex_init(&writer->lock, NULL);
	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&writer->wake, &monotonic);
	pthread_condattr_destroy(&monotonic);
	writer->encoder =
		encoder_new(trace, frame_size_for(opts), opts->dense,
			    (int)MIN_OF(opts->spare_cores, opts->dense ? MAX_THREADS : 1));
	if (!writer->encoder)
		qt_fail(&writer->error, QT_ENOMEM, "out of memory");
	appender_open(&writer->appender, opts->path, trace, opts->dense, &writer->error);
	writer->spool.fds[0] = writer->spool.fds[1] = -1;
	if (!writer->error.code && opts->last)
		spool_open(&writer->spool, opts->path, opts->last, &writer->error);
	if (!writer->error.code && opts->max_age_ms && !opts->last)
		start_clock(writer);
	if (writer->error.code)
		return writer_close(writer, error);
	*out = writer;
	return 0;
}

static void add(struct writer *writer, const struct qt_chunk *chunk)
{
	if (MAX_OF(chunk->step_count, MAX_OF(chunk->access_count, chunk->event_count)) >
	    LIMIT_CHUNK_ITEMS) {
		qt_fail(&writer->error, QT_ENOTSUP,
			"a chunk is too large for a file: use a smaller --chunk-size");
	} else if (!events_are_valid(chunk)) {
		qt_fail(&writer->error, QT_ECORRUPT, "stream %u has an event that makes no sense",
			chunk->stream->id);
	} else if (!encoder_add(writer->encoder, chunk)) {
		qt_fail(&writer->error, QT_ENOMEM, "out of memory");
	} else if (encoder_is_full(writer->encoder)) {
		close_frame(writer);
		wind_clock(writer);
	}
}

int writer_add(struct writer *writer, const struct qt_chunk *chunk, struct qt_error *error)
{
	pthread_mutex_lock(&writer->lock);
	if (!writer->error.code)
		add(writer, chunk);
	int result = outcome(writer, error);

	pthread_mutex_unlock(&writer->lock);
	return result;
}

/* Even after the spool has failed, what it holds is worth having. */
static void empty_spool(struct writer *writer)
{
	static const struct qt_definition limit = {
		.kind = QT_DEFINE_LIMIT,
		.name = "last",
		.text = "only the newest part of the run was kept",
	};
	struct qt_error *error = writer->error.code ? NULL : &writer->error;
	int result = 0;

	while (result >= 0 && spool_take(&writer->spool, &writer->draft, error) > 0) {
		if (writer->spool.dropped && !catalog_define(writer->trace, &limit))
			result = qt_fail(error, QT_ENOMEM, "out of memory");
		else
			result = appender_add(&writer->appender, &writer->draft, error);
	}
}

int writer_close(struct writer *writer, struct qt_error *error)
{
	stop_clock(writer);
	close_frame(writer);
	if (writer->spool.fds[1] >= 0)
		empty_spool(writer);
	if (!writer->error.code)
		appender_finish(&writer->appender, &writer->error);
	int result = outcome(writer, error);

	spool_close(&writer->spool);
	appender_free(&writer->appender);
	draft_free(&writer->draft);
	encoder_free(writer->encoder);
	pthread_cond_destroy(&writer->wake);
	pthread_mutex_destroy(&writer->lock);
	free(writer);
	return result;
}
