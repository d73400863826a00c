#include "store/decoder.h"

#include <stdlib.h>

#include "base/array.h"
#include "catalog/catalog.h"
#include "catalog/validity.h"
#include "store/accesses.h"
#include "store/contents.h"
#include "store/last_task.h"
#include "store/registers/change_decoder.h"
#include "store/steps.h"

#define SPARSE_SECTIONS(id) (3U << (id))

struct stream_state {
	struct span seen; /* so far, to be compared with the frame's head */
	uint32_t row;
	const struct qt_path *last;
	uint64_t address_space, stack_pointer;
	bool owes_registers, owes_task;
	struct qt_registers *registers;
	struct last_task task;
};

struct decoder {
	const struct file *file;
	uint32_t events;
	bool physical;
	bool has_programs; /* the file does, whether they are wanted or not */
	uint64_t skip, registers_from;
	struct change_decoder *changes; /* with QT_REGS */
	struct event_list stored;

	struct frame frame;
	bool gives_registers; /* of this frame */
	struct scan sections[SECTION_COUNT];
	struct summary summary;
	struct stream_state *streams; /* by span */
	size_t stream_capacity;
	uint64_t chunks_left, stamp, rule_site;
	struct walk walk;
	struct sites sites;
	struct event_history history;
	struct sparse_reader steps, addresses, values, physicals;
};

void chunk_space_free(struct chunk_space *space)
{
	sink_free(&space->steps);
	sink_free(&space->addresses);
	sink_free(&space->values);
	sink_free(&space->values_high);
	sink_free(&space->physical);
	event_list_free(&space->events);
}

struct decoder *decoder_new(const struct file *file, const struct feed_plan *plan)
{
	uint32_t events = plan->events;
	const struct qt_info *info = qt_trace_info(file->trace);
	struct decoder *decoder = calloc(1, sizeof(*decoder));

	if (!decoder)
		return NULL;
	decoder->file = file;
	decoder->events = (events & QT_VALUES ? events | QT_MEM : events) & file->events;
	decoder->physical = info->system && (decoder->events & QT_MEM);
	decoder->sites.with_values = decoder->events & QT_VALUES;
	decoder->skip = plan->skip;
	decoder->registers_from = plan->registers_from;
	decoder->has_programs = (file->events & QT_REGS) && file->contents->file.version > 1;
	if (decoder->events & QT_REGS)
		decoder->changes = change_decoder_new(file->trace, decoder->sections);
	if (decoder->changes || !(decoder->events & QT_REGS))
		return decoder;
	free(decoder);
	return NULL;
}

void decoder_free(struct decoder *decoder)
{
	if (!decoder)
		return;
	for (size_t i = 0; i < decoder->stream_capacity; i++)
		qt_registers_free(decoder->streams[i].registers);
	free(decoder->streams);
	change_decoder_free(decoder->changes);
	event_list_free(&decoder->stored);
	frame_free(&decoder->frame);
	free(decoder->summary.spans);
	walk_free(&decoder->walk);
	sites_free(&decoder->sites);
	free(decoder);
}

static uint32_t wanted_sections(const struct decoder *decoder)
{
	uint32_t wanted = 1U << SECTION_NODES | 1U << SECTION_EDGES | 1U << SECTION_CHUNKS |
			  1U << SECTION_EVENTS | 1U << SECTION_EVENT_FIELDS |
			  1U << SECTION_STACK_POINTERS | 1U << SECTION_TASKS |
			  SPARSE_SECTIONS(SECTION_STEPS);

	if (decoder->events & QT_MEM)
		wanted |= 1U << SECTION_RULES | SPARSE_SECTIONS(SECTION_ADDRESSES);
	if (decoder->events & QT_VALUES)
		wanted |= SPARSE_SECTIONS(SECTION_VALUES);
	if (decoder->gives_registers)
		wanted |= 1U << SECTION_REGISTERS | 1U << SECTION_PROGRAMS |
			  SPARSE_SECTIONS(SECTION_CORRECTIONS);
	if (decoder->physical)
		wanted |= SPARSE_SECTIONS(SECTION_PHYSICAL);
	return wanted;
}

static int load_streams(struct decoder *decoder, size_t index, const size_t *resumes)
{
	struct summary *summary = &decoder->summary;
	int result = summary_read(summary, decoder->frame.fields, decoder->file->stream_count);

	if (result)
		return result;
	if (!ARRAY_RESERVE(decoder->streams, decoder->stream_capacity, summary->span_count))
		return -QT_ENOMEM;
	for (size_t i = 0; !result && i < summary->span_count; i++) {
		struct stream_state *stream = &decoder->streams[i];
		uint32_t id = summary->spans[i].stream;
		uint64_t position = summary->spans[i].totals.position;

		qt_registers_free(stream->registers);
		*stream = (struct stream_state){
			.seen = { .stream = id, .end = position, .totals.position = position },
		};
		if (!last_task_read(&stream->task, decoder->file->trace,
				    &decoder->sections[SECTION_TASKS]))
			return -QT_ECORRUPT;
		stream->owes_task = qt_trace_info(decoder->file->trace)->system &&
				    (resumes[id] == index || position < decoder->skip);
		if (!decoder->gives_registers)
			continue;
		struct scan saved = scan_blob(&decoder->sections[SECTION_REGISTERS]);

		stream->owes_registers = resumes[id] == index ||
					 position < MAX_OF(decoder->skip, decoder->registers_from);
		result = registers_read(&stream->registers, decoder->file->trace, saved);
	}
	return result;
}

static int load_sites(struct decoder *decoder)
{
	struct sites *sites = &decoder->sites;

	sites->count = 0;
	for (size_t node = 1; node < decoder->walk.node_count; node++) {
		if (sites->count > LIMIT_FRAME_ITEMS)
			return -QT_ECORRUPT;
		if (!sites_add(sites, decoder->walk.paths[node]))
			return -QT_ENOMEM;
	}
	return sites_forget_memory(sites, decoder->physical) ? 0 : -QT_ENOMEM;
}

int decoder_load(struct decoder *decoder, size_t index, const size_t *resumes,
		 struct qt_error *error)
{
	const struct file *file = decoder->file;
	struct scan *sections = decoder->sections;
	uint64_t offset = file->frames[index].offset;

	decoder->gives_registers =
		decoder->changes && file->frames[index].end >= decoder->registers_from;
	int result =
		frame_read(&decoder->frame, file->fd, offset, wanted_sections(decoder), sections);

	decoder->chunks_left = 0;
	if (!result)
		result = decoder->frame.kind == FRAME_DATA ? load_streams(decoder, index, resumes)
							   : -QT_ECORRUPT;
	if (!result)
		result = walk_load(&decoder->walk, file->trace, file->path_count,
				   sections[SECTION_NODES], sections[SECTION_EDGES]);
	if (!result && (decoder->events & QT_MEM))
		result = load_sites(decoder);
	if (!result && decoder->gives_registers)
		result = change_decoder_begin_frame(decoder->changes);
	if (result)
		return file_fail(file, result, offset, error);
	decoder->chunks_left = decoder->summary.chunk_count;
	decoder->stamp = decoder->summary.stamp;
	decoder->rule_site = 0;
	memset(&decoder->history, 0, sizeof(decoder->history));
	decoder->steps = sparse_reader(sections + SECTION_STEPS);
	decoder->addresses = sparse_reader(sections + SECTION_ADDRESSES);
	decoder->values = sparse_reader(sections + SECTION_VALUES);
	decoder->physicals = sparse_reader(sections + SECTION_PHYSICAL);
	return 0;
}

/* The chunk's record up to its count of rules, and its steps. */
static int decode_steps(struct decoder *decoder, struct stream_state *stream,
			struct chunk_space *space, struct qt_chunk *chunk)
{
	struct scan *record = &decoder->sections[SECTION_CHUNKS];
	struct scan *pointers = &decoder->sections[SECTION_STACK_POINTERS];
	const struct qt_trace *trace = decoder->file->trace;

	*chunk = (struct qt_chunk){
		.trace = trace,
		.stream = qt_trace_stream(trace, stream->seen.stream),
	};
	chunk->paths = catalog_paths(trace, &chunk->path_count);
	chunk->step_count = scan_at_most(record, LIMIT_CHUNK_ITEMS);
	chunk->event_count = scan_at_most(record, LIMIT_CHUNK_ITEMS);
	chunk->stamp = decoder->stamp += scan_signed(record);
	chunk->position = stream->seen.end + scan_signed(record);
	chunk->address_space = stream->address_space ^= scan_number(record);
	if (scan_left(pointers))
		chunk->stack_pointer = stream->stack_pointer += scan_signed(pointers);
	uint32_t previous = scan_at_most(record, (uint32_t)decoder->walk.node_count);

	if (previous != PREVIOUS_NONE)
		chunk->previous = previous == PREVIOUS_LAST
					  ? stream->last
					  : decoder->walk.paths[previous - PREVIOUS_NONE];
	uint32_t *steps = (uint32_t *)sink_room(&space->steps, chunk->step_count * sizeof(*steps));

	if (!steps)
		return -QT_ENOMEM;
	if (!walk_decode(&decoder->walk, &stream->row, &decoder->steps, record, steps, chunk))
		return -QT_ECORRUPT;
	chunk->steps = steps;
	if (chunk->step_count)
		stream->last = chunk->paths[steps[chunk->step_count - 1]];
	if (scan_at_most(record, 1))
		chunk->next_pc = (stream->last ? stream->last->block->pc : 0) + scan_signed(record);
	return record->bad || pointers->bad ? -QT_ECORRUPT : 0;
}

static bool apply_rules(struct decoder *decoder, uint64_t count)
{
	struct scan *rules = &decoder->sections[SECTION_RULES];
	struct sites *sites = &decoder->sites;

	while (count--) {
		uint64_t site = decoder->rule_site += scan_signed(rules);
		uint64_t base = site + scan_signed(rules);
		int64_t offset = (int64_t)scan_signed(rules);

		if (!scan_require(rules, site && site < sites->count && base < sites->count &&
						 offset == (int32_t)offset))
			return false;
		sites->rules[site] = (struct rule){ (uint32_t)base, (int32_t)offset };
	}
	return true;
}

static uint64_t *column_room(struct sink *sink, const struct qt_chunk *chunk)
{
	return (uint64_t *)sink_room(sink, chunk->access_count * sizeof(uint64_t));
}

static int decode_accesses(struct decoder *decoder, struct chunk_space *space,
			   struct qt_chunk *chunk)
{
	struct sites *sites = &decoder->sites;
	uint64_t *addresses = column_room(&space->addresses, chunk);

	if (!addresses || !sites_order(sites, chunk))
		return -QT_ENOMEM;
	if (!addresses_decode(sites, &decoder->addresses, chunk->access_count, addresses))
		return -QT_ECORRUPT;
	chunk->addresses = addresses;
	if (decoder->events & QT_VALUES) {
		uint64_t *low = column_room(&space->values, chunk);
		uint64_t *high = column_room(&space->values_high, chunk);

		if (!low || !high)
			return -QT_ENOMEM;
		if (!values_decode(sites, &decoder->values, chunk, low, high))
			return -QT_ECORRUPT;
		chunk->values = low;
		chunk->values_high = high;
	}
	if (decoder->physical) {
		uint64_t *physical = column_room(&space->physical, chunk);

		if (!physical)
			return -QT_ENOMEM;
		if (!physical_decode(sites, &decoder->physicals, chunk, physical))
			return -QT_ECORRUPT;
		chunk->physical = physical;
	}
	return 0;
}

/* The end of the chunk's record. *@stored_count gets how many events no formula gives. */
static int read_programs(struct decoder *decoder, const struct qt_chunk *chunk,
			 uint32_t *stored_count)
{
	struct scan *record = &decoder->sections[SECTION_CHUNKS];

	*stored_count = chunk->event_count;
	if (!decoder->has_programs)
		return 0;
	uint64_t fresh = scan_number(record);
	uint64_t changed = scan_number(record);

	*stored_count = scan_at_most(record, chunk->event_count);
	if (record->bad)
		return -QT_ECORRUPT;
	return decoder->gives_registers ? change_decoder_read_programs(
						  decoder->changes, &decoder->walk, fresh, changed)
					: 0;
}

/* Most changes to registers are not among the stored events, so a part of them would mislead. */
static void remove_registers(struct event_list *list)
{
	size_t kept = 0;

	for (size_t i = 0; i < list->count; i++) {
		if (list->events[i].kind != QT_EVENT_REGISTER)
			list->events[kept++] = list->events[i];
	}
	list->count = kept;
}

static int add_changes(struct decoder *decoder, struct stream_state *stream,
		       struct event_list *list, const struct qt_chunk *chunk)
{
	event_list_clear(list);
	if (stream->owes_registers) {
		stream->owes_registers = false;
		if (!registers_list(stream->registers, list))
			return -QT_ENOMEM;
	}
	int result = change_decoder_run(decoder->changes, chunk, &decoder->stored,
					&stream->registers, list);

	if (!result)
		event_list_seal(list);
	return result;
}

static int decode_events(struct decoder *decoder, struct stream_state *stream,
			 struct event_list *list, struct qt_chunk *chunk, bool skipped)
{
	bool lists_changes =
		decoder->gives_registers && !skipped && stream->seen.end >= decoder->registers_from;
	struct event_list *stored = lists_changes ? &decoder->stored : list;
	uint32_t count;
	int result = read_programs(decoder, chunk, &count);

	event_list_clear(stored);
	if (!result)
		result = events_decode(&decoder->history, decoder->sections + SECTION_EVENTS, count,
				       stored);
	if (result)
		return result;
	event_list_seal(stored);
	if (lists_changes)
		result = add_changes(decoder, stream, list, chunk);
	else if (decoder->gives_registers)
		result = change_decoder_skip(decoder->changes, chunk, stored, &stream->registers);
	if (!lists_changes && decoder->has_programs)
		remove_registers(list);
	if (!result && stream->owes_task && !skipped) {
		stream->owes_task = false;
		result = last_task_restate(&stream->task, list) ? 0 : -QT_ENOMEM;
	}
	chunk->events = list->events;
	chunk->event_count = (uint32_t)list->count;
	if (!result && stream->owes_task)
		last_task_follow(&stream->task, chunk);
	return result || events_are_valid(chunk) ? result : -QT_ECORRUPT;
}

/* Whether the frame held what its head, and so the index, says. */
static bool matches_summary(const struct decoder *decoder)
{
	for (size_t i = 0; i < decoder->summary.span_count; i++) {
		const struct span *said = &decoder->summary.spans[i];
		const struct span *seen = &decoder->streams[i].seen;

		if (said->end != seen->end ||
		    memcmp(&said->totals, &seen->totals, sizeof(said->totals)) != 0)
			return false;
	}
	return true;
}

/* Returns 1 if the chunk is wanted. */
static int decode_chunk(struct decoder *decoder, struct chunk_space *space, struct qt_chunk *chunk)
{
	struct scan *record = &decoder->sections[SECTION_CHUNKS];
	struct stream_state *stream =
		&decoder->streams[scan_at_most(record, (uint32_t)decoder->summary.span_count - 1)];
	int result = decode_steps(decoder, stream, space, chunk);
	uint64_t rule_count = scan_number(record);

	if (result)
		return result;
	if (record->bad || chunk->position + chunk->insn_count < chunk->position)
		return -QT_ECORRUPT;
	span_add(&stream->seen, chunk);
	bool skipped = stream->seen.end < decoder->skip;

	if (decoder->events & QT_MEM)
		result = apply_rules(decoder, rule_count) ? decode_accesses(decoder, space, chunk)
							  : -QT_ECORRUPT;
	if (!result)
		result = decode_events(decoder, stream, &space->events, chunk, skipped);
	if (!result && !--decoder->chunks_left && !matches_summary(decoder))
		result = -QT_ECORRUPT;
	return result ? result : !skipped;
}

int decoder_next(struct decoder *decoder, struct chunk_space *space, struct qt_chunk *chunk,
		 struct qt_error *error)
{
	int result = 0;

	while (!result && decoder->chunks_left)
		result = decode_chunk(decoder, space, chunk);
	if (result >= 0)
		return result;
	decoder->chunks_left = 0;
	return file_fail(decoder->file, result, decoder->frame.offset, error);
}
