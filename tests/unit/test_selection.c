/* Selection on random traces, against a model that looks at one instruction at a time. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "support/items.h"

#define STREAMS 3
#define ROUNDS 300

/* A selection in numbers. A range whose end is 0 is not given. */
struct choice {
	uint64_t only[2], exclude[2];
	uint64_t start, start_hit, stop, stop_hit;
	uint64_t skip, count;
	int32_t tid;
	char texts[5][64];
	const char *lists[2][2];
	struct qt_selection selection;
};

struct model {
	const struct choice *choice;
	struct items *out;
	bool started, open, gap, stopped;
	uint64_t start_hits, stop_hits, skipped, kept;
	uint64_t open_pc;
	struct item registers[4];
};

static bool within(const uint64_t range[2], uint64_t pc)
{
	return pc >= range[0] && pc < range[1];
}

static void emit(struct model *model, struct item item)
{
	if (!model->out->count) {
		items_add(model->out, (struct item){ QT_EVENT_START });
		if (model->gap)
			items_add(model->out, (struct item){ QT_EVENT_GAP });
	}
	if (item.kind != QT_EVENT_START)
		items_add(model->out, item);
}

static void leave(struct model *model, uint64_t pc)
{
	if (model->out->count && !model->gap)
		emit(model, (struct item){ QT_EVENT_GAP, .address = model->kept ? pc : 0 });
	model->gap = true;
}

static bool stops_at(struct model *model, const struct item *item)
{
	const struct choice *choice = model->choice;
	bool hit = item->address != model->open_pc;
	bool started = model->started;

	model->open_pc = item->kind == ITEM_OPEN ? item->address : 0;
	if (hit && item->address == choice->start && ++model->start_hits == choice->start_hit) {
		model->started = true;
		model->open = !choice->skip;
	}
	if (hit && item->address == choice->stop && ++model->stop_hits >= choice->stop_hit &&
	    started)
		return true;
	return choice->count && model->kept == choice->count;
}

static void model_insn(struct model *model, const struct item *item)
{
	const struct choice *choice = model->choice;
	bool wanted = (!choice->only[1] || within(choice->only, item->address)) &&
		      !within(choice->exclude, item->address);

	model->stopped = stops_at(model, item);
	if (model->started && wanted && !model->open && !model->stopped) {
		model->open = model->skipped == choice->skip;
		model->skipped += item->kind == ITEM_RETIRED;
	}
	if (model->stopped || !model->open || !wanted) {
		leave(model, item->address);
		if (model->stopped && model->out->count)
			emit(model, (struct item){ QT_EVENT_END, QT_END_CUT });
		return;
	}
	for (size_t i = 0; i < QT_COUNT(model->registers); i++) {
		if (model->registers[i].kind)
			emit(model, model->registers[i]);
		model->registers[i].kind = 0;
	}
	emit(model, *item);
	model->gap = false;
	model->kept += item->kind == ITEM_RETIRED;
}

static void model_stream(const struct choice *choice, const struct items *all, struct items *out)
{
	struct model model = { choice, out, .started = !choice->start };

	model.open = model.started && !choice->skip;
	model.gap = model.started && choice->skip;
	for (size_t i = 0; i < all->count && !model.stopped; i++) {
		const struct item *item = &all->items[i];
		bool anywhere = item->kind == QT_EVENT_START || item->kind == QT_EVENT_SIGNAL;

		if (item->kind >= ITEM_RETIRED && item->kind != ITEM_ACCESS)
			model_insn(&model, item);
		else if (item->kind == QT_EVENT_END ? out->count > 0
						    : model.open && (anywhere || !model.gap))
			emit(&model, *item);
		else if (item->kind == QT_EVENT_REGISTER)
			model.registers[item->number] = *item;
	}
}

static uint64_t maybe(uint64_t *seed, uint64_t bound)
{
	return synth_rand(seed) % 3 ? 0 : 1 + synth_rand(seed) % bound;
}

static const char *const *choose_range(struct choice *choice, int index, uint64_t *seed)
{
	uint64_t *range = index ? choice->exclude : choice->only;
	uint64_t size = maybe(seed, index ? 60 : 200);

	if (!size)
		return NULL;
	range[0] = SYNTH_CODE + 4 * (synth_rand(seed) % 150);
	range[1] = range[0] + 4 * size;
	snprintf(choice->texts[index], 64, "0x%" PRIx64 "..random+0x%" PRIx64, range[0], range[1]);
	choice->lists[index][0] = choice->texts[index];
	return choice->lists[index];
}

static const char *choose_place(char *text, uint64_t *place, uint64_t *hit, const struct items *all,
				uint64_t *seed)
{
	const struct item *item = &all->items[synth_rand(seed) % all->count];

	if (item->kind != ITEM_RETIRED || synth_rand(seed) % 3 == 0)
		return NULL;
	*place = item->address;
	*hit = 1 + synth_rand(seed) % 5;
	snprintf(text, 64, "0x%" PRIx64 "#%" PRIu64, *place, *hit);
	return text;
}

static void choose(struct choice *choice, const struct items *all, uint64_t *seed)
{
	struct qt_selection *selection = &choice->selection;

	*choice = (struct choice){ .selection.size = sizeof(*selection) };
	selection->only = choose_range(choice, 0, seed);
	selection->exclude = choose_range(choice, 1, seed);
	selection->start =
		choose_place(choice->texts[2], &choice->start, &choice->start_hit, all, seed);
	selection->stop =
		choose_place(choice->texts[3], &choice->stop, &choice->stop_hit, all, seed);
	selection->skip = choice->skip = maybe(seed, 400);
	selection->count = choice->count = maybe(seed, 400);
	choice->tid = (int32_t)maybe(seed, STREAMS);
	if (choice->tid) {
		choice->tid += 99;
		snprintf(choice->texts[4], 64, "7-9, %d", choice->tid);
		selection->threads = choice->texts[4];
	}
}

/* Without registers, the feed skips by its index. */
static struct synth *make_trace(uint64_t seed, bool registers)
{
	struct synth *synth = synth_random(seed, STREAMS, 400);
	struct qt_info info = *qt_trace_info(synth->trace);

	if (registers)
		return synth;
	info.events &= ~(uint32_t)QT_REGS;
	assert_int_equal(catalog_set_info(synth->trace, &info), 0);
	for (size_t i = 0; i < synth->chunk_count; i++) {
		struct qt_chunk *chunk = &synth->chunks[i];
		struct qt_event *events = (struct qt_event *)chunk->events;

		for (uint32_t e = 0; e < chunk->event_count; e++) {
			if (events[e].kind == QT_EVENT_REGISTER)
				events[e].kind = QT_EVENT_DEVICE;
		}
	}
	return synth;
}

static void selection_equals_the_model(void **state)
{
	size_t compared = 0;

	(void)state;
	for (uint64_t round = 0; round < ROUNDS; round++) {
		struct synth *synth = make_trace(round, round % 2);
		struct reading all;
		struct reading got;
		struct choice choice;
		uint64_t seed = round;

		read_items(&all, synth, NULL, 1);
		choose(&choice, &all.streams[0], &seed);
		synth->feed.live = round % 5 == 0;
		read_items(&got, synth, &choice.selection, 1 + round % 3);
		for (int32_t i = 0; i < STREAMS; i++) {
			struct items expected = { 0 };

			if (!choice.tid || choice.tid == 100 + i)
				model_stream(&choice, &all.streams[i], &expected);
			assert_items_equal(&expected, 0, &got.streams[i], round);
			compared += expected.count;
			free(expected.items);
		}
		reading_free(&all);
		reading_free(&got);
		synth_free(synth);
	}
	assert_true(compared > 200 * (size_t)ROUNDS);
}

/* The index of the first item of instruction @position, or the count if there is none. */
static size_t find_position(const struct items *items, uint64_t position)
{
	for (size_t i = 0; position && i < items->count; i++) {
		uint32_t kind = items->items[i].kind;

		if (kind >= ITEM_RETIRED && kind != ITEM_ACCESS &&
		    items->items[i].value == position)
			return i;
	}
	return position ? items->count : 0;
}

static void check_seek(struct qt_source *source, const struct reading *all, uint64_t position)
{
	struct reading got = { .from = position };
	const struct qt_chunk *chunk;

	assert_int_equal(qt_source_seek(source, position, NULL), 0);
	while (qt_source_next(source, &chunk, NULL) == 1)
		assert_true(reading_add(&got, chunk));
	for (int i = 0; i < STREAMS; i++)
		assert_items_equal(&all->streams[i], find_position(&all->streams[i], position),
				   &got.streams[i], position);
	reading_free(&got);
}

static void a_seek_gives_the_rest_of_what_was_selected(void **state)
{
	(void)state;
	for (uint64_t round = 0; round < ROUNDS / 3; round++) {
		struct synth *synth = make_trace(round, false);
		struct choice choice;
		struct qt_open_opts opts = { sizeof(opts), round % 2 ? &choice.selection : NULL };
		struct reading all;
		uint64_t seed = round;

		read_items(&all, synth, NULL, 1);
		choose(&choice, &all.streams[0], &seed);
		reading_free(&all);
		read_items(&all, synth, opts.selection, 1);
		struct qt_source *source = synth_source(synth, &opts);

		for (int i = 0; i < 4; i++)
			check_seek(source, &all, i == 2 ? 0 : synth_rand(&seed) % 300);
		qt_source_close(source);
		reading_free(&all);
		synth_free(synth);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(selection_equals_the_model),
		cmocka_unit_test(a_seek_gives_the_rest_of_what_was_selected),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
