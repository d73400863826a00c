/* What is written to a file is what is read from it. */
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "support/stored.h"
#include "symbols/image.h"

#define ALL (QT_EXEC | QT_MEM | QT_VALUES | QT_REGS)

static void assert_round_trip(struct synth *synth, struct writer_opts opts)
{
	struct stored stored;

	opts.path = "trace";
	stored_write(synth, opts);
	assert_int_equal(stored_open(&stored, "trace"), 0);
	assert_int_equal(assert_chunks_from(&stored, synth, 0), synth->chunk_count);
	assert_string_equal(stored.error.message, "");
	assert_int_equal(stored.warnings, 0);
	stored_close(&stored);
}

static void random_traces_come_back(void **state)
{
	(void)state;
	for (uint32_t seed = 0; seed < 12; seed++) {
		struct synth *synth = synth_random(seed, 1 + seed % 5, seed * 400);

		assert_round_trip(synth, (struct writer_opts){ .frame_size = 1U << 2 * seed,
							       .dense = seed % 4 == 3 });
		synth_free(synth);
	}
}

/* A number of any length and sign. */
static uint64_t any_number(uint64_t *seed)
{
	uint64_t number = synth_rand(seed) >> synth_rand(seed) % 64;

	return synth_rand(seed) % 2 ? number : ~number;
}

/* Long chunks of a whole machine: strides, fields, noise, and a block with many successors. */
static struct synth *machine(uint32_t steps)
{
	static const char *const command[] = { "qemu-system-aarch64", NULL };
	static const struct qt_site sites[11] = {
		{ 0, 8 },  { 0, 16, QT_SITE_STORE },
		{ 1, 16 }, { 1, 1 },
		{ 1, 2 },  { 1, 4 },
		{ 1, 8 },  { 1, 8 },
		{ 1, 8 },  { 1, 8 },
		{ 1, 8 },
	};
	struct synth *synth = synth_new(&(struct qt_info){
		"aarch64", command, ALL, QT_ENGINE_INLINE, 8, 1, .system = true });
	const struct qt_stream *stream = synth_stream(synth, 0, 0);
	const struct qt_path *paths[400];
	uint64_t seed = steps, addresses[QT_COUNT(sites)], values[QT_COUNT(sites)];

	for (uint32_t i = 0; i < QT_COUNT(paths); i++)
		paths[i] =
			synth_path(synth, synth_block(synth, 0xffff000000000000 + 8 * i, NULL, 2),
				   sites, i % (QT_COUNT(sites) + 1));
	for (uint32_t i = 0; i < steps; i++) {
		bool calm = i / 5000 % 2;
		uint64_t object = calm ? 64 * (uint64_t)i : any_number(&seed);

		for (size_t k = 0; k < QT_COUNT(sites); k++) {
			addresses[k] = k == 3 && !calm ? any_number(&seed) : object + 16 * (k / 2);
			values[k] = calm ? 7 : any_number(&seed);
		}
		synth_step(synth, stream,
			   paths[calm || i % 2 ? 11 : synth_rand(&seed) % QT_COUNT(paths)],
			   addresses, values);
		if (synth_rand(&seed) % 1500 == 0)
			synth_cut(synth, stream);
	}
	synth_feed(synth);
	return synth;
}

/* Fill what synthetic traces leave plain. */
static void vary(struct synth *synth, struct qt_chunk *chunk, uint64_t *seed)
{
	uint64_t *physical = arena_alloc(&synth->arena, chunk->access_count * sizeof(*physical));
	uint32_t access = 0;

	for (uint32_t i = 0; i < chunk->step_count; i++) {
		const struct qt_path *path = qt_trace_path(synth->trace, chunk->steps[i]);

		for (uint32_t k = 0; k < path->site_count; k++, access++) {
			physical[access] = chunk->addresses[access] * 3 & 0xffffffffff;
			if (path->sites[k].size == 16)
				((uint64_t *)chunk->values_high)[access] = any_number(seed);
		}
	}
	chunk->physical = physical;
	chunk->address_space = any_number(seed);
	chunk->next_pc = synth_rand(seed) % 2 ? any_number(seed) : 0;
	chunk->previous = qt_trace_path(synth->trace, (uint32_t)(synth_rand(seed) % 600));
	chunk->position += synth_rand(seed) % 3;
}

static void every_field_of_a_chunk_is_kept(void **state)
{
	struct synth *synth = machine(30000);
	uint64_t seed = 1;

	(void)state;
	for (size_t i = 0; i < synth->chunk_count; i++)
		vary(synth, &synth->chunks[i], &seed);
	assert_round_trip(synth, (struct writer_opts){ .frame_size = 200000 });
	assert_round_trip(synth, (struct writer_opts){ .spare_cores = 2 });
	synth_free(synth);
}

static uint64_t column_size(const struct qt_trace *trace, const char *name)
{
	const struct qt_file_column *column;

	for (uint32_t i = 0; (column = qt_trace_file_column(trace, i)); i++) {
		if (strcmp(column->name, name) == 0)
			return column->size;
	}
	fail_msg("no column %s", name);
	return 0;
}

/* Two fields of an object at a random 16-bit place, and a stride: 2 bytes of news a turn. */
static void what_can_be_predicted_takes_no_room(void **state)
{
	static const struct qt_site sites[] = { { 0, 8 }, { 1, 8 }, { 2, 8 } };
	const uint64_t turns = 20000;
	struct synth *synth = synth_new(NULL);
	const struct qt_stream *stream = synth_stream(synth, 1, 1);
	const struct qt_path *path = synth_path(synth, synth_block(synth, 64, NULL, 3), sites, 3);
	struct stored stored;
	uint64_t seed = 1;

	(void)state;
	for (uint64_t i = 0; i < turns; i++) {
		uint64_t object = 0x500000 + synth_rand(&seed) % 0x8000;

		synth_step(synth, stream, path, (uint64_t[]){ object, 24 * i, object + 4000 },
			   NULL);
		if (i % 1000 == 0)
			synth_cut(synth, stream);
	}
	assert_round_trip(synth, (struct writer_opts){ 0 });
	assert_int_equal(stored_open(&stored, "trace"), 0);
	assert_in_range(column_size(stored.trace, "steps"), 1, 64);
	assert_in_range(column_size(stored.trace, "addresses"), turns * 15 / 8, turns * 5 / 2);
	stored_close(&stored);
	synth_free(synth);
}

static const struct qt_mapping *map(struct synth *synth, const struct qt_process *process,
				    uint64_t start, const char *name)
{
	return catalog_add_mapping(synth->trace,
				   &(struct qt_mapping){ 0, QT_READABLE, start, start + 4096, 12,
							 34, process, .name = name });
}

static void mappings_keep_their_order_in_time(void **state)
{
	struct synth *synth = synth_new(NULL);
	const struct qt_process *parent = synth_stream(synth, 5, 5)->process;
	struct stored stored;

	(void)state;
	map(synth, parent, 0x1000, "first");
	map(synth, parent, 0x1000, "second");
	catalog_add_process(synth->trace, &(struct qt_process){ 0, 6, parent, "child", true });
	map(synth, parent, 0x1000, "first");
	map(synth, parent, 0x8000, "after the fork");
	stored_write(synth, (struct writer_opts){ .path = "trace" });
	assert_int_equal(stored_open(&stored, "trace"), 0);
	const struct qt_process *child = qt_trace_process(stored.trace, 1);
	const struct qt_mapping *mapping = qt_trace_mapping_at(stored.trace, child->parent, 0x1fff);

	assert_true(child->forked && child->pid == 6 && child->parent->pid == 5);
	assert_string_equal(child->program, "child");
	assert_string_equal(mapping->name, "first");
	assert_true(mapping->offset == 12 && mapping->bias == 34 && mapping->end == 0x2000);
	assert_non_null(qt_trace_mapping_at(stored.trace, child, 0x1000));
	assert_null(qt_trace_mapping_at(stored.trace, child, 0x8000));
	assert_non_null(qt_trace_mapping_at(stored.trace, child->parent, 0x8000));
	stored_close(&stored);
	synth_free(synth);
}

static void code_that_ran_is_described(void **state)
{
	static const uint8_t code[] = { 1, 2, 3, 4, 5, 6 };
	struct synth *synth = synth_new(NULL);
	const struct qt_stream *stream = synth_stream(synth, 5, 5);
	const struct qt_mapping *mapping = synth_mapping(synth, "/nonexistent/a", 0x1000, 0x2000);
	struct block_spec spec = { mapping,
				   2,
				   QT_ISA_OTHER,
				   3,
				   9,
				   (uint64_t[]){ 0x1100, 0x1010 },
				   (uint8_t[]){ 2, 4 },
				   code,
				   "one\0two" };
	struct stored stored;

	(void)state;
	synth_path(synth, synth_block(synth, 0x1800, NULL, 1), NULL, 0);
	const struct qt_block *block = catalog_add_block(synth->trace, &spec);

	catalog_add_translations(block, 7);
	image_add_kept(catalog_image(mapping->module), "ran", 0x1000, 0x20);
	image_add_kept(catalog_image(mapping->module), "idle", 0x1800, 0x20);
	catalog_define(synth->trace, &(struct qt_definition){ 31, 0, 1, 2, "later", "kind" });
	synth_step(synth, stream, synth_path(synth, block, NULL, 0), NULL, NULL);
	synth_event(synth, stream, (struct qt_event){ 60000, .data = "odd", .size = 3 });
	catalog_set_end(synth->trace, true, 139, 12345);
	assert_round_trip(synth, (struct writer_opts){ 0 });

	assert_int_equal(stored_open(&stored, "trace"), 0);
	const struct qt_info *info = qt_trace_info(stored.trace);

	assert_true(info->complete && info->status == 139 && info->duration == 12345);
	assert_int_equal(qt_trace_count(stored.trace, QT_BLOCKS), 1);
	block = qt_trace_block(stored.trace, 0);
	assert_true(block->privilege == 3 && block->it_state == 9 && block->isa == QT_ISA_OTHER);
	assert_int_equal(qt_block_translations(block), 7);
	assert_memory_equal(catalog_block_texts(block), "one\0two", 8);
	assert_string_equal(qt_symbol_at(stored.trace, block->mapping, 0x1010, NULL)->name, "ran");
	assert_null(qt_symbol_at(stored.trace, block->mapping, 0x1800, NULL));
	assert_string_equal(qt_trace_definition(stored.trace, 31, 0)->text, "kind");
	stored_close(&stored);
	synth_free(synth);
}

/* It would pass the limit that guards against bombs, if the writer did not pad it. */
static void a_sled_of_nops_can_be_read(void **state)
{
	struct synth *synth = synth_new(NULL);
	const struct qt_stream *stream = synth_stream(synth, 5, 5);

	(void)state;
	for (uint64_t i = 0; i < 100; i++)
		synth_step(synth, stream,
			   synth_path(synth, synth_block(synth, 2048 * i, NULL, 512), NULL, 0),
			   NULL, NULL);
	assert_round_trip(synth, (struct writer_opts){ 0 });
	synth_free(synth);
}

static void totals_come_from_the_index(void **state)
{
	struct synth *synth = synth_random(1, 3, 2000);
	struct qt_file_stream wanted[3] = { 0 };
	const struct qt_file_column *column;
	struct stored stored;
	uint64_t size = 0;

	(void)state;
	stored_write(synth, (struct writer_opts){ .path = "trace", .frame_size = 1 });
	for (size_t i = 0; i < synth->chunk_count; i++) {
		const struct qt_chunk *chunk = &synth->chunks[i];

		wanted[chunk->stream->id].instructions += chunk->insn_count;
		wanted[chunk->stream->id].steps += chunk->step_count;
		wanted[chunk->stream->id].accesses += chunk->access_count;
		wanted[chunk->stream->id].events += chunk->event_count;
	}
	assert_int_equal(stored_open(&stored, "trace"), 0);
	const struct qt_file *file = qt_trace_file(stored.trace);

	assert_true(file->whole && file->frames == synth->chunk_count && file->version == 2);
	assert_int_equal(file->instructions, synth->feed.total_insns);
	for (uint32_t id = 0; id < 3; id++)
		assert_memory_equal(qt_trace_file_stream(stored.trace, id), &wanted[id],
				    sizeof(wanted[id]));
	for (uint32_t i = 0; (column = qt_trace_file_column(stored.trace, i)); i++)
		size += column->size;
	assert_int_equal(size, file->size);
	assert_null(qt_trace_file_stream(stored.trace, 3));
	assert_null(qt_trace_file(synth->trace));
	stored_close(&stored);
	synth_free(synth);
}

/* @got begins with every register that was set before chunk @index, at its latest value. */
static void assert_resumes(const struct qt_chunk *got, const struct synth *synth, size_t index)
{
	uint64_t values[64] = { 0 }, set = 0;

	for (size_t i = 0; i < index; i++) {
		const struct qt_chunk *chunk = &synth->chunks[i];

		for (uint32_t k = 0; chunk->stream->id == got->stream->id && k < chunk->event_count;
		     k++) {
			if (chunk->events[k].kind != QT_EVENT_REGISTER)
				continue;
			values[chunk->events[k].number] = chunk->events[k].value;
			set |= 1U << chunk->events[k].number;
		}
	}
	uint32_t count = (uint32_t)__builtin_popcountll(set);

	assert_same_chunk(got, &synth->chunks[index], ALL, count);
	for (uint32_t i = 0; i < count; i++) {
		assert_int_equal(got->events[i].kind, QT_EVENT_REGISTER);
		assert_int_equal(got->events[i].value, values[got->events[i].number]);
		set &= ~(1U << got->events[i].number);
	}
	assert_int_equal(set, 0);
}

/* @stored gives the chunks from @first to @end that reach @skip. */
static void assert_part(struct stored *stored, const struct synth *synth, size_t first, size_t end,
			uint64_t skip)
{
	bool resumed[SYNTH_MAX_STREAMS] = { 0 };

	stored_start(stored, ALL, skip);
	for (size_t i = first; i < end; i++) {
		const struct qt_chunk *wanted = &synth->chunks[i];

		if (wanted->position + wanted->insn_count < skip)
			continue;
		const struct qt_chunk *got = stored_next(stored);

		assert_non_null(got);
		if (resumed[wanted->stream->id])
			assert_same_chunk(got, wanted, ALL, 0);
		else
			assert_resumes(got, synth, i);
		resumed[wanted->stream->id] = true;
	}
	assert_null(stored_next(stored));
	assert_int_equal(stored->error.code, 0);
}

static void seeking_gives_the_registers(void **state)
{
	struct synth *synth = synth_random(2, 3, 1500);
	struct stored stored;

	(void)state;
	stored_write(synth, (struct writer_opts){ .path = "trace", .frame_size = 4000 });
	assert_int_equal(stored_open(&stored, "trace"), 0);
	for (size_t i = 0; i < synth->chunk_count; i += 5) {
		for (uint64_t past = 0; past < 2; past++)
			assert_part(&stored, synth, 0, synth->chunk_count,
				    synth->chunks[i].position + past);
	}
	stored_close(&stored);
	synth_free(synth);
}

static size_t count_register_events(const struct qt_chunk *chunk)
{
	size_t count = 0;

	for (uint32_t i = 0; i < chunk->event_count; i++)
		count += chunk->events[i].kind == QT_EVENT_REGISTER;
	return count;
}

/* @stored gives all of the chunks, and registers with just those that reach @from. */
static void assert_registers_from(struct stored *stored, const struct synth *synth, uint64_t from)
{
	struct feed_plan plan = {
		.workers = 1, .events = ALL, .ordered = true, .registers_from = from
	};
	bool resumed[SYNTH_MAX_STREAMS] = { 0 };

	assert_int_equal(stored->feed->ops->start(stored->feed, &plan, NULL), 0);
	for (size_t i = 0; i < synth->chunk_count; i++) {
		const struct qt_chunk *wanted = &synth->chunks[i], *got = stored_next(stored);

		assert_non_null(got);
		if (wanted->position + wanted->insn_count < from) {
			assert_int_equal(count_register_events(got), 0);
			assert_int_equal(got->event_count,
					 wanted->event_count - count_register_events(wanted));
		} else if (resumed[wanted->stream->id]) {
			assert_same_chunk(got, wanted, ALL, 0);
		} else {
			assert_resumes(got, synth, i);
			resumed[wanted->stream->id] = true;
		}
	}
}

static void registers_can_begin_within_a_frame(void **state)
{
	struct synth *synth = synth_random(2, 3, 1500);
	struct stored stored;

	(void)state;
	stored_write(synth, (struct writer_opts){ .path = "trace", .frame_size = 4000 });
	assert_int_equal(stored_open(&stored, "trace"), 0);
	for (size_t i = 0; i < synth->chunk_count; i += 7) {
		for (uint64_t past = 0; past < 2; past++)
			assert_registers_from(&stored, synth, synth->chunks[i].position + past);
	}
	stored_close(&stored);
	synth_free(synth);
}

static void a_range_of_frames_reads_alone(void **state)
{
	struct synth *synth = synth_random(3, 2, 1000);
	struct stored stored;

	(void)state;
	stored_write(synth, (struct writer_opts){ .path = "trace", .frame_size = 1 });
	assert_int_equal(stored_open(&stored, "trace"), 0);
	assert_int_equal(store_keep_frames(stored.feed, 20, 7, NULL), 0);
	assert_part(&stored, synth, 20, 27, 0);
	assert_int_equal(store_keep_frames(stored.feed, 30, 0, NULL), 0);
	assert_part(&stored, synth, 30, synth->chunk_count, 0);
	assert_int_equal(store_keep_frames(stored.feed, synth->chunk_count, 1, NULL), -QT_EINVAL);
	assert_int_equal(store_keep_frames(synth_feed(synth), 0, 1, NULL), -QT_EINVAL);
	stored_close(&stored);
	synth_free(synth);
}

static void last_keeps_the_newest_part_and_its_code(void **state)
{
	struct synth *synth = synth_random(4, 2, 8000);
	uint32_t blocks = qt_trace_count(synth->trace, QT_BLOCKS);
	const struct qt_path *early = synth_path(synth, synth_block(synth, 64, NULL, 1), NULL, 0);
	struct stored stored;

	(void)state;
	synth->chunks[1].previous = early;
	stored_write(synth, (struct writer_opts){ .path = "trace", .last = 32768 });
	assert_int_equal(stored_open(&stored, "trace"), 0);
	const struct qt_file *file = qt_trace_file(stored.trace);

	assert_in_range(file->size, 32768 * 2 / 3, 32768 + 4096);
	assert_part(&stored, synth, synth->chunk_count - file->chunks, synth->chunk_count, 0);
	assert_in_range(qt_trace_count(stored.trace, QT_BLOCKS), 1, blocks);
	assert_string_equal(qt_trace_definition(stored.trace, QT_DEFINE_LIMIT, 0)->name, "last");
	stored_close(&stored);
	synth_free(synth);

	synth = synth_random(4, 2, 100);
	assert_round_trip(synth, (struct writer_opts){ .last = 32768 });
	assert_null(qt_trace_definition(synth->trace, QT_DEFINE_LIMIT, 0));
	synth_free(synth);
}

struct crowd {
	struct feed *feed;
	const struct synth *synth;
	struct feed_plan plan;
	_Atomic uint32_t joined;
	_Atomic size_t chunks;
};

static void *work(void *argument)
{
	struct crowd *crowd = argument;
	uint32_t worker = crowd->joined++;
	struct ticketed_chunk *ticketed;

	while (crowd->feed->ops->next(crowd->feed, worker, &ticketed, NULL) > 0) {
		size_t index =
			crowd->plan.ordered ? ticketed->ticket : ticketed->chunk.stamp / 1000 - 1;

		assert_same_chunk(&ticketed->chunk, &crowd->synth->chunks[index],
				  crowd->plan.events, 0);
		crowd->chunks++;
	}
	return NULL;
}

static void workers_share_a_file(void **state)
{
	static const uint32_t events[] = { QT_EXEC, QT_EXEC | QT_MEM, ALL };
	struct synth *synth = synth_random(5, 4, 5000);
	struct stored stored;
	pthread_t threads[4];

	(void)state;
	stored_write(synth, (struct writer_opts){ .path = "trace", .frame_size = 5000 });
	assert_int_equal(stored_open(&stored, "trace"), 0);
	for (size_t i = 0; i < 2 * QT_COUNT(events); i++) {
		struct crowd crowd = { stored.feed,
				       synth,
				       { QT_COUNT(threads), events[i / 2], i % 2 } };

		assert_int_equal(stored.feed->ops->start(stored.feed, &crowd.plan, NULL), 0);
		for (size_t k = 0; k < QT_COUNT(threads); k++)
			assert_int_equal(pthread_create(&threads[k], NULL, work, &crowd), 0);
		for (size_t k = 0; k < QT_COUNT(threads); k++)
			pthread_join(threads[k], NULL);
		assert_int_equal(crowd.chunks, synth->chunk_count);
	}
	stored_close(&stored);
	synth_free(synth);
}

static void an_idle_frame_is_written_out(void **state)
{
	struct synth *synth = synth_random(6, 1, 100);
	struct qt_chunk *chunk = &synth->chunks[0];
	struct trace_writer *writer;
	size_t found = 0;

	(void)state;
	chunk->paths = catalog_paths(synth->trace, &chunk->path_count);
	assert_int_equal(writer_open(synth->trace, &(struct writer_opts){ "idle", .max_age_ms = 1 },
				     &writer, NULL),
			 0);
	assert_int_equal(writer_add(writer, chunk, NULL), 0);
	for (int tries = 0; tries < 10000 && !found; tries++) {
		struct stored stored;

		usleep(2000);
		assert_int_equal(stored_open(&stored, "idle"), 0);
		found = assert_chunks_from(&stored, synth, 0);
		stored_close(&stored);
	}
	assert_int_equal(found, 1);
	assert_int_equal(writer_close(writer, NULL), 0);
	synth_free(synth);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_traces_come_back),
		cmocka_unit_test(every_field_of_a_chunk_is_kept),
		cmocka_unit_test(what_can_be_predicted_takes_no_room),
		cmocka_unit_test(mappings_keep_their_order_in_time),
		cmocka_unit_test(code_that_ran_is_described),
		cmocka_unit_test(a_sled_of_nops_can_be_read),
		cmocka_unit_test(totals_come_from_the_index),
		cmocka_unit_test(seeking_gives_the_registers),
		cmocka_unit_test(registers_can_begin_within_a_frame),
		cmocka_unit_test(a_range_of_frames_reads_alone),
		cmocka_unit_test(last_keeps_the_newest_part_and_its_code),
		cmocka_unit_test(workers_share_a_file),
		cmocka_unit_test(an_idle_frame_is_written_out),
	};

	return cmocka_run_group_tests(tests, stored_enter, stored_leave);
}
