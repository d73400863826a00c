#include "store/encoder.h"

#include <stdlib.h>

#include "base/array.h"
#include "catalog/validity.h"
#include "store/events.h"
#include "store/last_task.h"
#include "store/registers/change_encoder.h"
#include "store/steps.h"
#include "store/summary.h"
#include "store/trainer.h"

/* A reader that seeks decodes up to this many steps, accesses and events in vain. */
#define FULL_ITEMS (8U << 20)
#define FULL_EDGES (1U << 18)
#define FULL_SITES (1U << 20)
#define FULL_FORMULAS (1U << 19)
#define FULL_STREAMS 4096

struct stream_state {
	uint32_t span; /* its index in this frame, plus 1 */
	uint32_t last; /* its last path in this frame */
	uint64_t address_space, stack_pointer;
	struct qt_registers *registers;
	struct last_task task;
};

/* Rules name sites as the encoder counts them, until the frame's own numbers are known. */
struct noted_rule {
	uint32_t site;
	struct rule rule;
};

struct encoder {
	const struct qt_trace *trace;
	uint32_t events;
	bool system, physical;
	size_t frame_size;
	struct packer packer;
	struct stream_state *streams;
	size_t stream_capacity;
	struct sites sites;
	struct trainer *trainer;
	struct change_encoder *changes; /* with QT_REGS */
	struct sink scratch;

	/* The rest is about the open frame. */
	struct summary summary;
	uint64_t stamp, items;
	struct graph graph;
	size_t entered_nodes, entered_sites;
	struct noted_rule *rules;
	size_t rule_count, rule_capacity;
	struct event_history history;
	struct sparse_writer steps, addresses, values, physicals;
};

bool encoder_begin_frame(struct encoder *encoder)
{
	struct sink *sections = encoder->packer.sections;

	for (size_t i = 0; i < encoder->summary.span_count; i++)
		encoder->streams[encoder->summary.spans[i].stream].span = 0;
	encoder->summary.span_count = 0;
	encoder->summary.chunk_count = 0;
	encoder->items = 0;
	encoder->entered_nodes = 1;
	encoder->entered_sites = 0;
	encoder->rule_count = 0;
	memset(&encoder->history, 0, sizeof(encoder->history));
	encoder->steps = sparse_writer(sections + SECTION_STEPS);
	encoder->addresses = sparse_writer(sections + SECTION_ADDRESSES);
	encoder->values = sparse_writer(sections + SECTION_VALUES);
	encoder->physicals = sparse_writer(sections + SECTION_PHYSICAL);
	return sites_forget_memory(&encoder->sites, encoder->physical) &&
	       (!encoder->changes || change_encoder_begin_frame(encoder->changes));
}

struct encoder *encoder_new(const struct qt_trace *trace, size_t frame_size, bool dense)
{
	const struct qt_info *info = qt_trace_info(trace);
	struct encoder *encoder = calloc(1, sizeof(*encoder));

	if (!encoder)
		return NULL;
	encoder->trace = trace;
	encoder->events = info->events;
	encoder->system = info->system;
	encoder->physical = info->system && (info->events & QT_MEM);
	encoder->sites.with_values = info->events & QT_VALUES;
	encoder->frame_size = frame_size;
	encoder->trainer = trainer_new(dense);
	if (info->events & QT_REGS)
		encoder->changes = change_encoder_new(trace, encoder->packer.sections);
	if (encoder->trainer && (encoder->changes || !(info->events & QT_REGS)) &&
	    encoder_begin_frame(encoder))
		return encoder;
	encoder_free(encoder);
	return NULL;
}

void encoder_free(struct encoder *encoder)
{
	if (!encoder)
		return;
	for (size_t i = 0; i < encoder->stream_capacity; i++)
		qt_registers_free(encoder->streams[i].registers);
	free(encoder->streams);
	packer_free(&encoder->packer);
	sites_free(&encoder->sites);
	trainer_free(encoder->trainer);
	change_encoder_free(encoder->changes);
	sink_free(&encoder->scratch);
	free(encoder->summary.spans);
	graph_free(&encoder->graph);
	free(encoder->rules);
	free(encoder);
}

/* The state of the chunk's stream, with a span in this frame; NULL if out of memory. */
static struct stream_state *enter_stream(struct encoder *encoder, const struct qt_chunk *chunk)
{
	struct summary *summary = &encoder->summary;
	uint32_t id = chunk->stream->id;

	if (!ARRAY_RESERVE(encoder->streams, encoder->stream_capacity, (size_t)id + 1) ||
	    !ARRAY_RESERVE(summary->spans, summary->span_capacity, summary->span_count + 1))
		return NULL;
	struct stream_state *stream = &encoder->streams[id];

	if (stream->span)
		return stream;
	summary->spans[summary->span_count++] = (struct span){
		.stream = id,
		.end = chunk->position,
		.totals.position = chunk->position,
	};
	stream->span = (uint32_t)summary->span_count;
	stream->last = NO_PATH;
	stream->address_space = stream->stack_pointer = 0;
	if (encoder->system)
		last_task_write(&stream->task, &encoder->packer.sections[SECTION_TASKS]);
	if (encoder->events & QT_REGS) {
		registers_write(stream->registers, &encoder->scratch);
		sink_nest(&encoder->packer.sections[SECTION_REGISTERS], &encoder->scratch);
	}
	return stream;
}

static bool note_rule(struct encoder *encoder, uint32_t site)
{
	if (!ARRAY_RESERVE(encoder->rules, encoder->rule_capacity, encoder->rule_count + 1))
		return false;
	encoder->rules[encoder->rule_count++] =
		(struct noted_rule){ site, encoder->sites.rules[site] };
	return true;
}

/* Give sites to the paths that are new in this frame, and note what was learnt about them. */
static bool enter_paths(struct encoder *encoder)
{
	struct sites *sites = &encoder->sites;

	for (; encoder->entered_nodes < encoder->graph.node_count; encoder->entered_nodes++) {
		uint32_t id = encoder->graph.nodes[encoder->entered_nodes].path;

		if ((id >= sites->path_capacity || !sites->of_path[id].first) &&
		    !sites_add(sites, qt_trace_path(encoder->trace, id)))
			return false;
		struct site_range range = sites->of_path[id];

		for (uint32_t site = range.first; site < range.first + range.count; site++) {
			struct rule rule = sites->rules[site];

			if ((rule.base != site || rule.offset) && !note_rule(encoder, site))
				return false;
		}
		encoder->entered_sites += range.count;
	}
	return true;
}

static bool add_accesses(struct encoder *encoder, const struct qt_chunk *chunk)
{
	struct sink *changed = &encoder->scratch;

	if (!enter_paths(encoder) || !sites_order(&encoder->sites, chunk))
		return false;
	trainer_study(encoder->trainer, &encoder->sites, chunk, changed);
	for (size_t at = 0; at < changed->size; at += sizeof(uint32_t)) {
		uint32_t site;

		memcpy(&site, changed->data + at, sizeof(site));
		if (!note_rule(encoder, site))
			return false;
	}
	changed->size = 0;
	addresses_encode(&encoder->sites, chunk, &encoder->addresses);
	if (encoder->events & QT_VALUES)
		values_encode(&encoder->sites, chunk, &encoder->values);
	if (encoder->physical)
		physical_encode(&encoder->sites, chunk, &encoder->physicals);
	encoder->items += chunk->access_count;
	return !changed->failed;
}

static int add_events(struct encoder *encoder, struct stream_state *stream,
		      const struct qt_chunk *chunk)
{
	const struct qt_event *events = chunk->events;
	uint32_t count = chunk->event_count;

	int err = encoder->changes ? change_encoder_add(encoder->changes, &encoder->graph, chunk,
							&stream->registers, &events, &count)
		  : events_are_valid(chunk) ? 0
					    : -QT_ECORRUPT;

	if (err)
		return err;
	if (encoder->system)
		last_task_follow(&stream->task, chunk);
	events_encode(&encoder->history, events, count, encoder->packer.sections + SECTION_EVENTS);
	if (count && events[count - 1].kind == QT_EVENT_END) {
		qt_registers_free(stream->registers);
		stream->registers = NULL;
	}
	return 0;
}

/* The chunk's record, up to its landmarks. */
static bool add_header(struct encoder *encoder, struct stream_state *stream,
		       const struct qt_chunk *chunk)
{
	struct sink *sink = &encoder->packer.sections[SECTION_CHUNKS];
	uint32_t previous = chunk->previous ? chunk->previous->id : NO_PATH;
	uint64_t code = previous == stream->last ? PREVIOUS_LAST : PREVIOUS_NONE;

	if (code == PREVIOUS_NONE && chunk->previous) {
		code += graph_node(&encoder->graph, previous);
		if (code == PREVIOUS_NONE)
			return false;
	}
	sink_number(sink, stream->span - 1);
	sink_number(sink, chunk->step_count);
	sink_number(sink, chunk->event_count);
	sink_signed(sink, chunk->stamp - encoder->stamp);
	sink_signed(sink, chunk->position - encoder->summary.spans[stream->span - 1].end);
	sink_number(sink, chunk->address_space ^ stream->address_space);
	sink_number(sink, code);
	sink_signed(&encoder->packer.sections[SECTION_STACK_POINTERS],
		    chunk->stack_pointer - stream->stack_pointer);
	encoder->stamp = chunk->stamp;
	stream->address_space = chunk->address_space;
	stream->stack_pointer = chunk->stack_pointer;
	return true;
}

static bool add_steps(struct encoder *encoder, struct stream_state *stream,
		      const struct qt_chunk *chunk)
{
	struct sink *record = &encoder->packer.sections[SECTION_CHUNKS];

	if (!graph_encode(&encoder->graph, stream->last, chunk, &encoder->steps, record))
		return false;
	if (chunk->step_count)
		stream->last = chunk->steps[chunk->step_count - 1];
	const struct qt_path *last = qt_trace_path(encoder->trace, stream->last);

	sink_number(record, chunk->next_pc != 0);
	if (chunk->next_pc)
		sink_signed(record, chunk->next_pc - (last ? last->block->pc : 0));
	return true;
}

int encoder_add(struct encoder *encoder, const struct qt_chunk *chunk)
{
	struct stream_state *stream = enter_stream(encoder, chunk);
	size_t rules_before = encoder->rule_count;

	if (!stream)
		return -QT_ENOMEM;
	if (!encoder->summary.chunk_count++)
		encoder->summary.stamp = encoder->stamp = chunk->stamp;
	if (!add_header(encoder, stream, chunk) || !add_steps(encoder, stream, chunk) ||
	    ((encoder->events & QT_MEM) && !add_accesses(encoder, chunk)))
		return -QT_ENOMEM;
	sink_number(&encoder->packer.sections[SECTION_CHUNKS], encoder->rule_count - rules_before);
	span_add(&encoder->summary.spans[stream->span - 1], chunk);
	encoder->items += chunk->step_count + chunk->event_count;
	return add_events(encoder, stream, chunk);
}

/* A base whose path is not in this frame becomes site 0: its last address was 0 throughout. */
static bool write_rules(struct encoder *encoder)
{
	struct sink *sink = &encoder->packer.sections[SECTION_RULES];
	uint32_t *numbers = calloc(encoder->sites.count + 1, sizeof(*numbers));
	uint64_t count = 0, before = 0;

	if (!numbers)
		return false;
	for (size_t node = 1; node < encoder->graph.node_count; node++) {
		uint32_t path = encoder->graph.nodes[node].path;
		struct site_range range = encoder->sites.of_path[path];

		for (uint32_t i = 0; i < range.count; i++)
			numbers[range.first + i] = (uint32_t)++count;
		sites_forget_path(&encoder->sites, path);
	}
	for (size_t i = 0; i < encoder->rule_count; i++) {
		const struct noted_rule *noted = &encoder->rules[i];
		uint64_t site = numbers[noted->site];

		sink_signed(sink, site - before);
		sink_signed(sink, numbers[noted->rule.base] - site);
		sink_signed(sink, (uint64_t)(int64_t)noted->rule.offset);
		before = site;
	}
	free(numbers);
	return true;
}

struct packer *encoder_close(struct encoder *encoder, struct draft *draft)
{
	if ((encoder->events & QT_MEM) && !write_rules(encoder))
		return NULL;
	for (size_t node = 1; node < encoder->graph.node_count; node++)
		sink_bytes(&draft->paths, &encoder->graph.nodes[node].path, sizeof(uint32_t));
	graph_write(&encoder->graph, &encoder->packer.sections[SECTION_EDGES]);
	summary_write(&encoder->summary, &draft->fields);
	return &encoder->packer;
}

bool encoder_is_empty(const struct encoder *encoder)
{
	return !encoder->summary.chunk_count;
}

bool encoder_is_full(const struct encoder *encoder)
{
	return encoder->items >= FULL_ITEMS || encoder->graph.edge_count >= FULL_EDGES ||
	       encoder->entered_sites >= FULL_SITES ||
	       (encoder->changes && change_encoder_formulas(encoder->changes) >= FULL_FORMULAS) ||
	       encoder->summary.span_count >= FULL_STREAMS ||
	       packer_size(&encoder->packer) + encoder->rule_count * 4 >= encoder->frame_size;
}
