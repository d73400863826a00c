#include "tools/lockstep/track.h"

#include <errno.h>

#include "base/array.h"

struct reader {
	struct track *track;
	const struct qt_chunk *chunk;
	uint32_t events;
	uint32_t event, access; /* the next of each */
	uint64_t due; /* the place of the next event */
};

static uint64_t place_of(uint32_t step, uint32_t insn)
{
	return (uint64_t)step << 32 | insn;
}

/* A trace may repeat a value, as where a file's frame begins. Only changes are alike in both. */
static void add_word(struct track *track, uint32_t number, struct item item)
{
	size_t known = track->registers.count;
	uint64_t *latest =
		map_insert(&track->registers, (uint64_t)number << 16 | item.index, sizeof(*latest));

	if (!latest) {
		track->queue.error = ENOMEM;
	} else if (track->registers.count > known || *latest != item.value) {
		*latest = item.value;
		queue_push(&track->queue, item);
	}
}

static void add_register(struct reader *reader, const struct qt_event *event)
{
	const struct qt_definition *definition =
		qt_trace_definition(reader->chunk->trace, QT_DEFINE_REGISTER, event->number);
	const uint8_t *bytes = event->data;
	struct item item = {
		.kind = ITEM_REGISTER,
		.name = definition ? definition->name : "?",
		.value = event->value,
	};

	add_word(reader->track, event->number, item);
	for (uint32_t offset = 8; offset < event->size; offset += 8) {
		item.index++;
		item.value = 0;
		for (uint32_t i = MIN_OF(offset + 8, event->size); i > offset; i--)
			item.value = item.value << 8 | bytes[i - 1];
		add_word(reader->track, event->number, item);
	}
}

static void add_events(struct reader *reader, uint64_t place)
{
	for (; reader->event < reader->chunk->event_count; reader->event++) {
		const struct qt_event *event = &reader->chunk->events[reader->event];

		reader->due = place_of(event->step, event->insn);
		if (reader->due > place)
			return;
		if (event->kind == QT_EVENT_END)
			track_end(reader->track, event->number, event->value);
		else if (event->kind == QT_EVENT_REGISTER && (reader->events & QT_REGS))
			add_register(reader, event);
	}
	reader->due = UINT64_MAX;
}

static void add_access(struct reader *reader, const struct qt_site *site)
{
	const struct qt_chunk *chunk = reader->chunk;
	uint32_t access = reader->access++;
	bool values = reader->events & QT_VALUES;
	struct item item = {
		.kind = ITEM_ACCESS,
		.address = chunk->addresses[access],
		.value = values ? chunk->values[access] : 0,
		.value_high = values && site->size == 16 ? chunk->values_high[access] : 0,
		.size = site->size,
		.store = site->flags & QT_SITE_STORE,
	};

	queue_push(&reader->track->queue, item);
}

static void add_fault(struct track *track)
{
	track->open = false;
	queue_push(&track->queue, (struct item){ .kind = ITEM_FAULT });
}

static void add_step(struct reader *reader, uint32_t step)
{
	const struct qt_path *path = reader->chunk->paths[reader->chunk->steps[step]];
	struct track *track = reader->track;
	bool resumed = path->flags & QT_PATH_RESUMED;
	uint32_t site_count = reader->events & QT_MEM ? path->site_count : 0;
	uint32_t site = 0;

	if (track->open && !resumed)
		add_fault(track);
	for (uint32_t i = 0, shown = qt_path_shown(path); i < shown; i++) {
		struct item item = {
			.kind = ITEM_INSN,
			.address = path->insns[i].pc,
			.block = path->block,
			.index = (uint16_t)(path->insns + i - path->block->insns),
			.enters_block = !i && !resumed,
		};

		if (place_of(step, i) >= reader->due)
			add_events(reader, place_of(step, i));
		if (i || !track->open)
			queue_push(&track->queue, item);
		for (; site < site_count && path->sites[site].insn == i; site++)
			add_access(reader, &path->sites[site]);
	}
	track->open = path->flags & QT_PATH_OPEN;
	if (path->flags & QT_PATH_FAULT)
		add_fault(track);
}

void track_add(struct track *track, const struct qt_chunk *chunk, uint32_t events)
{
	struct reader reader = { track, chunk, events };

	for (uint32_t step = 0; step < chunk->step_count; step++)
		add_step(&reader, step);
	add_events(&reader, UINT64_MAX);
}

void track_end(struct track *track, uint32_t how, uint64_t value)
{
	if (track->ended)
		return;
	if (track->open)
		add_fault(track);
	queue_push(&track->queue,
		   (struct item){ .kind = ITEM_END, .index = (uint16_t)how, .value = value });
	track->ended = true;
}

void track_free(struct track *track)
{
	queue_free(&track->queue);
	map_free(&track->registers);
}
