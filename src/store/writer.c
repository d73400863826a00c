/* The life of a recording: when frames close, and where they go. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/array.h"
#include "base/files.h"
#include "base/thread.h"
#include "store/appender.h"
#include "store/encoder.h"
#include "store/input_batch.h"
#include "store/spool.h"
#include "store/store.h"

#define FRAME_SIZE (8U << 20)
#define MAX_THREADS 4
#define NS_PER_S 1000000000

struct trace_writer {
	struct qt_trace *trace;
	struct writer_opts opts;
	struct encoder *encoder;
	struct draft closing; /* the frame that has closed, until the storing thread takes it */
	struct input_batch inputs;
	struct qt_files *files; /* if the output is our own */
	struct qt_error error; /* the first */

	/*
	 * The storing thread compresses and writes one frame while the next is encoded. These are
	 * its own from when `closed` is posted until it posts `stored`.
	 */
	struct packer packer, input_packer;
	struct draft draft, input_draft; /* one with no fields is empty */
	struct appender appender;
	struct spool spool; /* if opts.last */
	struct qt_error storing_error;
	bool storing; /* cleared to end the thread */
	atomic_bool awaited; /* until then, it lets the guest and the encoder run first */
	sem_t closed, stored;
	pthread_t storer;

	/* The clock's thread closes a frame that has aged, so that an idle guest's is written. */
	pthread_mutex_t lock;
	pthread_cond_t wake;
	pthread_t clock;
	bool ticking;
	struct timespec due;
};

static int store_inputs(struct trace_writer *writer, struct qt_error *error)
{
	if (!writer->input_draft.fields.size)
		return 0;
	if (!packer_finish(&writer->input_packer, &writer->input_draft))
		return qt_fail(error, QT_ENOMEM, "out of memory");
	return appender_add_inputs(&writer->appender, &writer->input_draft, error);
}

static void store_data(struct trace_writer *writer, struct qt_error *error)
{
	if (!packer_finish(&writer->packer, &writer->draft))
		qt_fail(error, QT_ENOMEM, "out of memory");
	else if (writer->opts.last)
		spool_add(&writer->spool, &writer->appender, &writer->draft, error);
	else
		appender_add(&writer->appender, &writer->draft, error);
}

static void *store_frames(void *argument)
{
	struct trace_writer *writer = argument;
	struct qt_error *error = &writer->storing_error;

	for (;;) {
		sem_post(&writer->stored);
		wait_for_semaphore(&writer->closed);
		if (!writer->storing)
			return NULL;
		if (!store_inputs(writer, error) && writer->draft.fields.size)
			store_data(writer, error);
	}
}

/* Meanwhile compress the frame that has closed, if it is in @packer, so that no core is idle. */
static void await_stored(struct trace_writer *writer, struct packer *packer)
{
	writer->awaited = true;
	while (sem_trywait(&writer->stored)) {
		if (!packer || !packer_advance(packer, &writer->closing)) {
			wait_for_semaphore(&writer->stored);
			break;
		}
	}
	writer->awaited = false;
	if (!writer->error.code)
		writer->error = writer->storing_error;
}

static void hand_over(struct trace_writer *writer, struct packer *packer)
{
	struct draft empty = writer->draft;

	writer->draft = writer->closing;
	writer->closing = empty;
	packer_hand_over(packer, &writer->packer);
	if (!encoder_begin_frame(writer->encoder))
		qt_fail(&writer->error, QT_ENOMEM, "out of memory");
}

/* Inputs go first, so that all the data frames of a file that is cut short can be replayed. */
static void close_frames(struct trace_writer *writer, bool with_data)
{
	if (writer->error.code || (!with_data && !writer->inputs.count))
		return;
	struct packer *packer = with_data ? encoder_close(writer->encoder, &writer->closing) : NULL;

	if (with_data && !packer)
		qt_fail(&writer->error, QT_ENOMEM, "out of memory");
	/* The encoder's own packer is not a dense one. */
	await_stored(writer, writer->opts.dense ? NULL : packer);
	if (!writer->error.code && writer->inputs.count)
		input_batch_close(&writer->inputs, &writer->input_packer, &writer->input_draft);
	if (!writer->error.code && packer)
		hand_over(writer, packer);
	sem_post(writer->error.code ? &writer->stored : &writer->closed);
}

static void close_frame(struct trace_writer *writer)
{
	if (!writer->error.code)
		close_frames(writer, !encoder_is_empty(writer->encoder));
}

static void stop_storing(struct trace_writer *writer)
{
	if (!writer->storing)
		return;
	await_stored(writer, NULL);
	writer->storing = false;
	writer->appender.packer.awaited = NULL;
	sem_post(&writer->closed);
	pthread_join(writer->storer, NULL);
}

static void wind_clock(struct trace_writer *writer)
{
	clock_gettime(CLOCK_MONOTONIC, &writer->due);
	int64_t ns = writer->due.tv_nsec + (int64_t)writer->opts.max_age_ms * 1000000;

	writer->due.tv_sec += ns / NS_PER_S;
	writer->due.tv_nsec = ns % NS_PER_S;
}

static void *tick(void *argument)
{
	struct trace_writer *writer = argument;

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

static void start_thread(struct trace_writer *writer, pthread_t *thread,
			 void *(*run)(void *argument), bool *running)
{
	*running = true;
	if (spawn_thread(thread, run, writer)) {
		*running = false;
		qt_fail(&writer->error, QT_ENOMEM,
			"cannot start a thread; raise `ulimit -u` or `ulimit -v`");
	}
}

static void stop_clock(struct trace_writer *writer)
{
	if (!writer->ticking)
		return;
	pthread_mutex_lock(&writer->lock);
	writer->ticking = false;
	pthread_cond_signal(&writer->wake);
	pthread_mutex_unlock(&writer->lock);
	pthread_join(writer->clock, NULL);
}

static int outcome(const struct trace_writer *writer, struct qt_error *error)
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

static bool has_temporary(const struct trace_writer *writer)
{
	return writer->opts.last && writer->opts.output && output_in_place(writer->opts.output);
}

static int open_own_output(struct trace_writer *writer)
{
	writer->opts.live = true;
	writer->files = qt_files_new();
	if (!writer->files)
		return qt_fail(&writer->error, QT_ENOMEM, "out of memory");
	return qt_output_open(writer->files, writer->opts.path, QT_OUTPUT_TRACE,
			      &writer->opts.output, &writer->error);
}

/* A live recording gets its name only once it can be read, in case we are killed. */
static void begin_file(struct trace_writer *writer)
{
	const struct writer_opts *opts = &writer->opts;

	if (!opts->output && open_own_output(writer))
		return;
	int fd =
		has_temporary(writer) ? output_temporary(opts->output) : qt_output_fd(opts->output);

	writer->spool = (struct spool){ writer->trace, opts->output, opts->last };
	if (fd < 0)
		qt_fail(&writer->error, QT_EIO, "cannot make a temporary file: %s; set TMPDIR",
			strerror(errno));
	else if (!appender_open(&writer->appender, fd, opts->path, writer->trace, opts->dense,
				&writer->error) &&
		 opts->live && !output_in_place(opts->output) &&
		 !output_publish(opts->output, &writer->error))
		writer->appender.fd = qt_output_fd(opts->output);
}

int writer_open(struct qt_trace *trace, const struct writer_opts *opts, struct trace_writer **out,
		struct qt_error *error)
{
	struct trace_writer *writer = calloc(1, sizeof(*writer));
	pthread_condattr_t monotonic;

	*out = NULL;
	if (!writer)
		return qt_fail(error, QT_ENOMEM, "out of memory");
	writer->trace = trace;
	writer->opts = *opts;
	writer->appender.fd = -1;
	pthread_mutex_init(&writer->lock, NULL);
	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&writer->wake, &monotonic);
	pthread_condattr_destroy(&monotonic);
	sem_init(&writer->closed, 0, 0);
	sem_init(&writer->stored, 0, 0);
	writer->packer.dense = opts->dense;
	writer->packer.threads = opts->dense ? (int)MIN_OF(opts->spare_cores, MAX_THREADS) : 0;
	writer->packer.awaited = &writer->awaited;
	writer->input_packer = writer->packer;
	writer->encoder = encoder_new(trace, frame_size_for(opts), opts->dense);
	if (!writer->encoder)
		qt_fail(&writer->error, QT_ENOMEM, "out of memory");
	else
		begin_file(writer);
	writer->appender.packer.awaited = &writer->awaited;
	wind_clock(writer);
	if (!writer->error.code)
		start_thread(writer, &writer->storer, store_frames, &writer->storing);
	if (!writer->error.code && opts->max_age_ms)
		start_thread(writer, &writer->clock, tick, &writer->ticking);
	if (writer->error.code)
		return writer_close(writer, error);
	*out = writer;
	return 0;
}

static void add(struct trace_writer *writer, const struct qt_chunk *chunk)
{
	if (MAX_OF(chunk->step_count, MAX_OF(chunk->access_count, chunk->event_count)) >
	    LIMIT_CHUNK_ITEMS) {
		qt_fail(&writer->error, QT_ENOTSUP,
			"a chunk is too large for a file: use a smaller --chunk-size");
		return;
	}
	int err = encoder_add(writer->encoder, chunk);

	if (err == -QT_ECORRUPT) {
		qt_fail(&writer->error, QT_ECORRUPT, "stream %u has an event that makes no sense",
			chunk->stream->id);
	} else if (err) {
		qt_fail(&writer->error, QT_ENOMEM, "out of memory");
	} else if (encoder_is_full(writer->encoder)) {
		close_frame(writer);
		wind_clock(writer);
	}
}

int writer_add(struct trace_writer *writer, const struct qt_chunk *chunk, struct qt_error *error)
{
	pthread_mutex_lock(&writer->lock);
	if (!writer->error.code)
		add(writer, chunk);
	int result = outcome(writer, error);

	pthread_mutex_unlock(&writer->lock);
	return result;
}

static int add_input(void *context, uint64_t input, const void *bytes, size_t size,
		     struct qt_error *error)
{
	struct trace_writer *writer = context;

	pthread_mutex_lock(&writer->lock);
	for (size_t done = 0, part; done < size && !writer->error.code; done += part) {
		part = MIN_OF(size - done, input_batch_room(&writer->inputs));
		if (!input_batch_add(&writer->inputs, input, (const char *)bytes + done, part))
			qt_fail(&writer->error, QT_ENOMEM, "out of memory");
		else if (!input_batch_room(&writer->inputs))
			close_frames(writer, false);
	}
	int result = outcome(writer, error);

	pthread_mutex_unlock(&writer->lock);
	return result;
}

struct input_sink writer_input_sink(struct trace_writer *writer)
{
	return (struct input_sink){ add_input, writer };
}

int writer_close(struct trace_writer *writer, struct qt_error *error)
{
	stop_clock(writer);
	close_frame(writer);
	stop_storing(writer);
	if (!writer->error.code && writer->opts.last)
		spool_finish(&writer->spool, &writer->appender, &writer->error);
	else if (!writer->error.code)
		appender_finish(&writer->appender, &writer->error);
	if (!writer->error.code)
		qt_output_finish(writer->opts.output, &writer->error);
	int result = outcome(writer, error);

	if (has_temporary(writer) && writer->appender.fd >= 0)
		close(writer->appender.fd);
	qt_files_free(writer->files);
	spool_free(&writer->spool);
	appender_free(&writer->appender);
	packer_free(&writer->packer);
	packer_free(&writer->input_packer);
	draft_free(&writer->closing);
	draft_free(&writer->draft);
	draft_free(&writer->input_draft);
	input_batch_free(&writer->inputs);
	encoder_free(writer->encoder);
	sem_destroy(&writer->closed);
	sem_destroy(&writer->stored);
	pthread_cond_destroy(&writer->wake);
	pthread_mutex_destroy(&writer->lock);
	free(writer);
	return result;
}
