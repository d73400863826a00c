#include "engine/source.h"

#include <stdlib.h>

#include "catalog/catalog.h"
#include "catalog/naming.h"
#include "engine/sized.h"

int source_new(const struct qt_open_opts *opts, struct qt_trace *trace, struct qt_source **out,
	       struct qt_error *error)
{
	struct qt_open_opts own;
	int err = sized_copy(&own, sizeof(own), opts, "qt_open_opts", error);

	*out = NULL;
	if (err)
		return err;
	struct qt_source *source = calloc(1, sizeof(*source));

	if (!source)
		return qt_fail(error, QT_ENOMEM, "out of memory");
	lobby_init(&source->lobby);
	source->symbols = own.symbols;
	source->warn = own.warn;
	source->warn_context = own.warn_context;
	source->owns_trace = !trace;
	source->trace = trace ? trace : catalog_new(own.sysroot);
	if (!source->trace) {
		qt_source_close(source);
		return qt_fail(error, QT_ENOMEM, "out of memory");
	}
	*out = source;
	return 0;
}

int source_attach(struct qt_source *source, struct feed *feed, struct qt_error *error)
{
	source->feed = feed;
	return naming_add_files(source->trace, source->symbols, error);
}

void qt_source_close(struct qt_source *source)
{
	if (!source)
		return;
	if (source->feed)
		source->feed->ops->close(source->feed);
	if (source->owns_trace)
		catalog_free(source->trace);
	lobby_destroy(&source->lobby);
	free(source);
}

const struct qt_trace *qt_source_trace(const struct qt_source *source)
{
	return source->trace;
}

void qt_source_interrupt(struct qt_source *source, int signal)
{
	source->feed->ops->interrupt(source->feed, signal, 0);
}

int source_start(struct qt_source *source, struct feed_plan plan, struct qt_error *error)
{
	if (source->started && source->feed->live)
		return qt_fail(error, QT_EINVAL, "a live guest can be read only once");
	source->started = true;
	source->finished = false;
	source->insns_read = 0;
	source->lobby.end = UINT64_MAX;
	return source->feed->ops->start(source->feed, &plan, error);
}

int source_take(struct qt_source *source, uint32_t worker, struct delivery *out,
		struct qt_error *error)
{
	struct parcel *parcel;
	int result = source->feed->ops->next(source->feed, worker, &parcel, error);

	if (result <= 0)
		return result;
	atomic_fetch_add_explicit(&source->insns_read, parcel->chunk.insn_count,
				  memory_order_relaxed);
	*out = (struct delivery){ &parcel->chunk, parcel->ticket };
	return 1;
}

void source_detach(struct qt_source *source, uint64_t end)
{
	lobby_close(&source->lobby, end);
	source->feed->ops->detach(source->feed);
}

void source_abort(struct qt_source *source)
{
	source_detach(source, 0);
}

int source_finish(struct qt_source *source, struct qt_error *error)
{
	source->finished = true;
	return source->feed->ops->finish(source->feed, error);
}

int qt_source_next(struct qt_source *source, const struct qt_chunk **chunk, struct qt_error *error)
{
	struct feed_plan plan = { 1, qt_trace_info(source->trace)->events, true };
	struct delivery delivery = { 0 };
	int result = source->started ? 0 : source_start(source, plan, error);

	*chunk = NULL;
	if (result < 0 || source->finished)
		return result;
	do
		result = source_take(source, 0, &delivery, error);
	while (result > 0 && !delivery.chunk);
	*chunk = delivery.chunk;
	return result ? result : source_finish(source, error);
}
