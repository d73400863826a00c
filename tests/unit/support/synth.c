/* Building a trace by hand. */
#include "synth.h"

#include <stdlib.h>
#include <string.h>

#include "arch/arch.h"
#include "base/array.h"

/* The chunk that a stream is filling. */
struct synth_draft {
	struct qt_chunk chunk;
	uint32_t *steps;
	uint64_t *addresses, *values;
	struct qt_event *events;
	size_t step_capacity, address_capacity, value_capacity, event_capacity;
	const struct qt_path *latest;
	size_t awaiting; /* 1 + the index of a chunk whose next_pc the next step gives */
	bool ended;
};

static void *checked(const void *pointer)
{
	assert_non_null(pointer);
	return (void *)pointer;
}

struct synth *synth_new(const struct qt_info *info)
{
	static const char *const command[] = { "synthetic", NULL };
	static const struct qt_info usual = {
		.target = "aarch64",
		.command = command,
		.events = QT_EXEC | QT_MEM | QT_VALUES,
		.engine = QT_ENGINE_INLINE,
		.word_size = 8,
	};
	struct synth *synth = checked(calloc(1, sizeof(*synth)));

	synth->fail_at = SIZE_MAX;
	synth->trace = checked(catalog_new(NULL));
	assert_int_equal(catalog_set_info(synth->trace, info ? info : &usual), 0);
	pthread_mutex_init(&synth->lock, NULL);
	return synth;
}

void synth_free(struct synth *synth)
{
	for (size_t i = 0; i < SYNTH_MAX_STREAMS && synth->drafts[i]; i++) {
		free(synth->drafts[i]->steps);
		free(synth->drafts[i]->addresses);
		free(synth->drafts[i]->values);
		free(synth->drafts[i]->events);
	}
	catalog_free(synth->trace);
	arena_free(&synth->arena);
	pthread_mutex_destroy(&synth->lock);
	free(synth->chunks);
	free(synth);
}

static const struct qt_process *process_of(struct synth *synth, int32_t pid)
{
	struct qt_process new = { .pid = pid, .program = "synthetic" };

	for (uint32_t i = 0; i < qt_trace_count(synth->trace, QT_PROCESSES); i++) {
		if (qt_trace_process(synth->trace, i)->pid == pid)
			return qt_trace_process(synth->trace, i);
	}
	new.parent = qt_trace_process(synth->trace, 0);
	new.forked = new.parent != NULL;
	return checked(catalog_add_process(synth->trace, &new));
}

const struct qt_stream *synth_stream(struct synth *synth, int32_t pid, int32_t tid)
{
	struct qt_stream new = {
		.tid = tid,
		.cpu = qt_trace_count(synth->trace, QT_STREAMS),
		.process = process_of(synth, pid),
	};
	const struct qt_stream *stream = checked(catalog_add_stream(synth->trace, &new));
	struct synth_draft *draft = checked(arena_alloc(&synth->arena, sizeof(*draft)));

	assert_true(stream->id < SYNTH_MAX_STREAMS);
	draft->chunk = (struct qt_chunk){ .trace = synth->trace, .stream = stream };
	synth->drafts[stream->id] = draft;
	synth_event(synth, stream, (struct qt_event){ .kind = QT_EVENT_START });
	return stream;
}

const struct qt_mapping *synth_mapping(struct synth *synth, const char *path, uint64_t start,
				       uint64_t end)
{
	struct qt_mapping new = {
		.protection = QT_READABLE | (path ? QT_EXECUTABLE : QT_WRITABLE),
		.start = start,
		.end = end,
		.process = checked(qt_trace_process(synth->trace, 0)),
		.name = "[anon]",
	};

	if (path) {
		new.module = checked(catalog_add_module(synth->trace, path, (uint8_t[1]){ 0 }, 0));
		new.name = new.module->name;
	}
	return checked(catalog_add_mapping(synth->trace, &new));
}

const struct qt_block *synth_block(struct synth *synth, uint64_t pc, const uint32_t *words,
				   uint32_t count)
{
	const struct qt_info *info = qt_trace_info(synth->trace);
	const struct arch *arch = checked(arch_find(info->target));
	uint64_t pcs[BLOCK_MAX_INSNS];
	uint8_t sizes[BLOCK_MAX_INSNS];
	uint8_t bytes[BLOCK_MAX_INSNS * 4];
	struct block_spec spec = {
		.mapping = qt_trace_mapping_at(synth->trace, qt_trace_process(synth->trace, 0), pc),
		.insn_count = count,
		.isa = (uint8_t)arch->isa,
		.pcs = pcs,
		.sizes = sizes,
		.bytes = bytes,
	};

	assert_in_range(count, 1, BLOCK_MAX_INSNS);
	for (size_t i = 0; i < count; i++) {
		uint32_t word = words ? words[i] : A64_NOP;

		pcs[i] = pc + 4 * i;
		sizes[i] = 4;
		for (size_t b = 0; b < 4; b++)
			bytes[4 * i + b] = (uint8_t)(word >> 8 * (info->big_endian ? 3 - b : b));
	}
	const struct qt_block *block = checked(catalog_add_block(synth->trace, &spec));

	catalog_add_translations(block, 1);
	return block;
}

const struct qt_path *synth_path(struct synth *synth, const struct qt_block *block,
				 const struct qt_site *sites, uint32_t site_count)
{
	struct path_spec spec = {
		.block = block,
		.insn_count = (uint16_t)block->insn_count,
		.site_count = site_count,
		.sites = sites ? sites : &(struct qt_site){ 0 },
	};

	return checked(catalog_add_path(synth->trace, &spec));
}

void synth_step(struct synth *synth, const struct qt_stream *stream, const struct qt_path *path,
		const uint64_t *addresses, const uint64_t *values)
{
	struct synth_draft *draft = synth->drafts[stream->id];
	struct qt_chunk *chunk = &draft->chunk;
	size_t accesses = (size_t)chunk->access_count + path->site_count;

	assert_true(ARRAY_RESERVE(draft->steps, draft->step_capacity, chunk->step_count + 1U));
	assert_true(ARRAY_RESERVE(draft->addresses, draft->address_capacity, accesses));
	assert_true(ARRAY_RESERVE(draft->values, draft->value_capacity, accesses));
	for (uint32_t i = 0; i < path->site_count; i++) {
		draft->addresses[chunk->access_count] = addresses ? addresses[i] : 0;
		draft->values[chunk->access_count++] = values ? values[i] : 0;
	}
	draft->steps[chunk->step_count++] = path->id;
	chunk->insn_count += path->insn_count;
	if (draft->awaiting)
		synth->chunks[draft->awaiting - 1].next_pc = path->insns[0].pc;
	draft->awaiting = 0;
	draft->latest = path;
}

void synth_event(struct synth *synth, const struct qt_stream *stream, struct qt_event event)
{
	struct synth_draft *draft = synth->drafts[stream->id];
	struct qt_chunk *chunk = &draft->chunk;

	event.step = chunk->step_count;
	event.access = chunk->access_count;
	if (event.insn) {
		assert_true(event.step-- > 0);
		for (uint32_t i = 0; i < draft->latest->site_count; i++)
			event.access -= draft->latest->sites[i].insn >= event.insn;
	}
	if (event.size)
		event.data = checked(arena_copy(&synth->arena, event.data, event.size));
	assert_true(ARRAY_RESERVE(draft->events, draft->event_capacity, chunk->event_count + 1U));
	draft->events[chunk->event_count++] = event;
	draft->awaiting = 0;
}

static void *keep(struct synth *synth, const void *items, size_t count, size_t item_size)
{
	void *copy = checked(arena_alloc(&synth->arena, count * item_size + 1));

	if (items && count)
		memcpy(copy, items, count * item_size);
	return copy;
}

void synth_cut(struct synth *synth, const struct qt_stream *stream)
{
	struct synth_draft *draft = synth->drafts[stream->id];
	struct qt_chunk chunk = draft->chunk;
	const struct qt_info *info = qt_trace_info(synth->trace);

	if (!chunk.step_count && !chunk.event_count)
		return;
	chunk.stamp = 1000 * (synth->chunk_count + 1);
	chunk.steps = keep(synth, draft->steps, chunk.step_count, sizeof(*chunk.steps));
	chunk.events = keep(synth, draft->events, chunk.event_count, sizeof(*chunk.events));
	if (info->events & QT_MEM) {
		chunk.addresses = keep(synth, draft->addresses, chunk.access_count, 8);
		chunk.physical = info->system ? chunk.addresses : NULL;
	}
	if (info->events & QT_VALUES) {
		chunk.values = keep(synth, draft->values, chunk.access_count, 8);
		chunk.values_high = keep(synth, NULL, chunk.access_count, 8);
	}
	assert_true(ARRAY_RESERVE(synth->chunks, synth->chunk_capacity, synth->chunk_count + 1));
	synth->chunks[synth->chunk_count++] = chunk;
	synth->feed.total_insns += chunk.insn_count;
	if (!chunk.event_count || chunk.events[chunk.event_count - 1].step < chunk.step_count)
		draft->awaiting = synth->chunk_count;
	draft->chunk = (struct qt_chunk){
		.trace = synth->trace,
		.stream = stream,
		.position = chunk.position + chunk.insn_count,
		.previous = draft->latest,
	};
}

void synth_end(struct synth *synth, const struct qt_stream *stream)
{
	if (synth->drafts[stream->id]->ended)
		return;
	synth->drafts[stream->id]->ended = true;
	synth_event(synth, stream, (struct qt_event){ .kind = QT_EVENT_END });
	synth_cut(synth, stream);
}
