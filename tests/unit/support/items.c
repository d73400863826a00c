#include "items.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/array.h"

struct cursor {
	struct items *items;
	const struct qt_chunk *chunk;
	uint64_t position;
	uint32_t event, access;
};

void items_add(struct items *items, struct item item)
{
	if (!ARRAY_RESERVE(items->items, items->capacity, items->count + 1))
		abort();
	items->items[items->count++] = item;
}

/* An event whose place is wrong is never taken. */
static void add_events(struct cursor *cursor, uint32_t step, uint32_t insn)
{
	for (; cursor->event < cursor->chunk->event_count; cursor->event++) {
		const struct qt_event *event = &cursor->chunk->events[cursor->event];
		struct item item = { event->kind, event->number, event->address, event->value };

		if (event->step != step || event->insn != insn || event->access != cursor->access)
			break;
		for (uint32_t i = 0; i < event->size; i++)
			item.value = item.value * 31 + ((const uint8_t *)event->data)[i];
		items_add(cursor->items, item);
	}
}

static void add_step(struct cursor *cursor, uint32_t step, const struct qt_path *path)
{
	const struct qt_chunk *chunk = cursor->chunk;
	const struct qt_site *site = path->sites;
	uint32_t tail = path->flags & QT_PATH_FAULT ? ITEM_FAULT : ITEM_OPEN;

	for (uint32_t i = 0; i < qt_path_shown(path); i++) {
		add_events(cursor, step, i);
		items_add(cursor->items,
			  (struct item){ i < path->insn_count ? ITEM_RETIRED : tail, 0,
					 path->insns[i].pc, cursor->position + i });
		for (; site < path->sites + path->site_count && site->insn == i; site++) {
			struct item item = { ITEM_ACCESS, site->size * 2U + site->flags };

			item.address = chunk->addresses ? chunk->addresses[cursor->access] : 0;
			item.value = chunk->values ? chunk->values[cursor->access] : 0;
			items_add(cursor->items, item);
			cursor->access++;
			add_events(cursor, step, i);
		}
	}
	cursor->position += path->insn_count;
}

/* The first instruction, or the gap, must be where the chunk before said. */
static bool follows(const struct items *items, const struct qt_chunk *chunk)
{
	const struct qt_event *event = chunk->event_count ? chunk->events : NULL;

	if (!items->next_pc)
		return true;
	if (event && event->kind == QT_EVENT_GAP && !event->step && !event->insn)
		return !event->address || event->address == items->next_pc;
	return !chunk->step_count || chunk->paths[chunk->steps[0]]->insns->pc == items->next_pc;
}

bool reading_add(struct reading *reading, const struct qt_chunk *chunk)
{
	struct items *items = &reading->streams[chunk->stream->id];
	struct cursor cursor = { items, chunk, reading->from + items->insns };
	bool right = chunk->position == cursor.position && follows(items, chunk) &&
		     (reading->from && !items->count ? chunk->previous != NULL
						     : chunk->previous == items->latest);

	items->latest = chunk->previous;
	for (uint32_t step = 0; step < chunk->step_count; step++) {
		right &= chunk->steps[step] < chunk->path_count;
		items->latest = chunk->paths[chunk->steps[step]];
		add_step(&cursor, step, items->latest);
	}
	add_events(&cursor, chunk->step_count, 0);
	items->insns += chunk->insn_count;
	items->next_pc = chunk->next_pc;
	return right && cursor.position == chunk->position + chunk->insn_count &&
	       cursor.event == chunk->event_count && cursor.access == chunk->access_count;
}

void reading_free(struct reading *reading)
{
	for (size_t i = 0; i < SYNTH_MAX_STREAMS; i++)
		free(reading->streams[i].items);
}

static struct reading *current;

static int want_all(struct qt_run *run, void *state)
{
	(void)state;
	qt_run_want(run, QT_VALUES | QT_REGS);
	return 0;
}

static int add_chunk(struct qt_run *run, void *state, uint32_t lane, const struct qt_chunk *chunk,
		     const struct qt_buffer *mapped)
{
	(void)state;
	(void)lane;
	(void)mapped;
	if (reading_add(current, chunk))
		return 0;
	return qt_run_fail(run, QT_ECORRUPT, "the chunk at stamp %" PRIu64 " is wrong",
			   chunk->stamp);
}

void read_source_items(struct reading *reading, struct qt_source *source, uint64_t workers)
{
	static const struct qt_analysis analysis = {
		.size = sizeof(analysis),
		.api = QT_API_VERSION,
		.name = "items",
		.setup = want_all,
		.ordered = add_chunk,
	};
	struct qt_pass_opts opts = { sizeof(opts), workers };
	struct qt_pass *pass;
	struct qt_error error;

	*reading = (struct reading){ 0 };
	current = reading;
	if (qt_pass_new(NULL, &opts, &pass, &error) || qt_pass_add(pass, &analysis, NULL, &error) ||
	    qt_pass_run(pass, source, &error))
		fail_msg("%s", error.message);
	qt_pass_free(pass);
}

void read_items(struct reading *reading, struct synth *synth, const struct qt_selection *selection,
		uint64_t workers)
{
	struct qt_open_opts opts = { sizeof(opts), selection };
	struct qt_source *source = synth_source(synth, &opts);

	read_source_items(reading, source, workers);
	qt_source_close(source);
}

void assert_items_equal(const struct items *expected, size_t first, const struct items *got,
			uint64_t round)
{
	for (size_t i = 0; i < got->count && first + i < expected->count; i++) {
		const struct item *a = &expected->items[first + i];
		const struct item *b = &got->items[i];
		bool insn = a->kind >= ITEM_RETIRED && a->kind != ITEM_ACCESS;

		if (a->kind != b->kind || a->number != b->number || a->address != b->address ||
		    (!insn && a->value != b->value))
			fail_msg("round %" PRIu64 ", item %zu: kind %u at %" PRIx64
				 ", not kind %u at %" PRIx64,
				 round, i, b->kind, b->address, a->kind, a->address);
	}
	if (got->count != expected->count - first)
		fail_msg("round %" PRIu64 ": %zu items, not %zu", round, got->count,
			 expected->count - first);
}
