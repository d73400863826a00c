/* Passes in parts, and chunks as columns, on random traces. */
#include <stdlib.h>
#include <string.h>

#include "support/printed.h"
#include "support/stored.h"

#define PARTS 3

struct job {
	struct printed printed;
	struct qt_pass *pass;
	struct qt_source *source;
};

static void begin(struct job *job, const struct qt_analysis *analysis)
{
	struct qt_pass_opts opts = { sizeof(opts), 3 };

	printed_open(&job->printed, (struct qt_report_opts){ .format = QT_FORMAT_JSON });
	assert_int_equal(qt_pass_new(job->printed.report, &opts, &job->pass, NULL), 0);
	assert_int_equal(qt_pass_add(job->pass, analysis, NULL, NULL), 0);
	assert_int_equal(qt_source_open("trace", NULL, &job->source, NULL), 0);
}

static char *finish(struct job *job)
{
	qt_pass_free(job->pass);
	qt_source_close(job->source);
	return printed_close(&job->printed);
}

static char *run_in_parts(const struct qt_analysis *analysis, uint64_t warmup, int verdict)
{
	struct qt_part parts[PARTS];
	struct job job;

	for (uint64_t i = 0; i < PARTS; i++) {
		begin(&job, analysis);
		uint64_t step = qt_trace_file(qt_source_trace(job.source))->frames / PARTS;
		struct qt_part_opts opts = { sizeof(opts), i * step, i + 1 < PARTS ? step : 0,
					     warmup };

		assert_true(step > 1);
		assert_int_equal(qt_pass_run_part(job.pass, job.source, &opts, &parts[i], NULL), 0);
		free(finish(&job));
	}
	begin(&job, analysis);
	assert_int_equal(qt_pass_merge(job.pass, job.source, parts, PARTS, NULL), verdict);
	for (size_t i = 0; i < PARTS; i++)
		free(parts[i].data);
	return finish(&job);
}

static void assert_splits(const char *tool)
{
	const struct qt_analysis *analysis = qt_analysis_find(tool);
	struct job job;

	begin(&job, analysis);
	assert_int_equal(qt_pass_run(job.pass, job.source, NULL), 0);
	char *whole = finish(&job);

	assert_printed(run_in_parts(analysis, UINT64_MAX, 0), whole);
	if (analysis->ordered)
		free(run_in_parts(analysis, 1, QT_APPROXIMATE));
	else
		assert_printed(run_in_parts(analysis, 0, 0), whole);
	free(whole);
}

static void parts_add_up(void **state)
{
	static const char *const tools[] = { "stat",	 "hotblocks", "howvec",	 "hotpages",
					     "coverage", "cache",     "predict", "branches" };
	struct synth *synth = synth_random(7, 3, 2000);

	(void)state;
	stored_write(synth, (struct writer_opts){ .path = "trace", .frame_size = 1 });
	for (size_t i = 0; i < QT_COUNT(tools); i++)
		assert_splits(tools[i]);
	synth_free(synth);
}

static void a_machine_keeps_its_privileges_and_causes(void **state)
{
	struct synth *synth = synth_new(&(struct qt_info){ .target = "aarch64",
							   .events = QT_EXEC,
							   .word_size = 8,
							   .cpu_count = 1,
							   .system = true });
	const struct qt_stream *cpu = synth_stream(synth, 1, 0);
	const struct qt_path *path =
		synth_path(synth, synth_block(synth, 0x1000, NULL, 3), NULL, 0);

	(void)state;
	catalog_define(synth->trace, &(struct qt_definition){ .kind = QT_DEFINE_EXCEPTION,
							      .name = "timer",
							      .text = "" });
	for (int i = 0; i < 10; i++) {
		synth_step(synth, cpu, path, NULL, NULL);
		synth_event(synth, cpu, (struct qt_event){ .kind = QT_EVENT_INTERRUPT });
		synth_cut(synth, cpu);
	}
	stored_write(synth, (struct writer_opts){ .path = "trace", .frame_size = 1 });
	assert_splits("stat");
	char *merged = run_in_parts(qt_analysis_find("stat"), 0, 0);

	assert_non_null(strstr(merged, "\"timer\", \"kind\": \"interrupt\", \"count\": 10"));
	free(merged);
	synth_free(synth);
}

/* Exactly as large as promised, so that a sanitizer sees any more being written. */
static void *fill(struct qt_columns *columns, const struct qt_chunk *chunk, enum qt_field field,
		  size_t size)
{
	void *out = malloc(size + QT_COLUMN_SLACK);

	assert_true(qt_columns_fill(columns, chunk, field, out) >= 0);
	return out;
}

static void assert_columns(struct qt_columns *columns, const struct qt_chunk *chunk)
{
	size_t accesses = chunk->access_count;
	uint64_t *pcs = fill(columns, chunk, QT_FIELD_PC, 8 * chunk->insn_count);
	uint64_t *access_pcs = fill(columns, chunk, QT_FIELD_ACCESS_PC, 8 * accesses);
	uint8_t *sizes = fill(columns, chunk, QT_FIELD_SIZE, accesses);
	uint64_t *kinds[] = { fill(columns, chunk, QT_FIELD_LOAD_ADDRESS, 8 * accesses),
			      fill(columns, chunk, QT_FIELD_STORE_ADDRESS, 8 * accesses) };
	size_t insn = 0, access = 0, seen[2] = { 0 };

	for (uint32_t step = 0; step < chunk->step_count; step++) {
		const struct qt_path *path = chunk->paths[chunk->steps[step]];

		for (uint32_t i = 0; i < path->insn_count; i++)
			assert_int_equal(pcs[insn++], path->insns[i].pc);
		for (uint32_t i = 0; i < path->site_count; i++, access++) {
			const struct qt_site *site = &path->sites[i];
			int store = site->flags & QT_SITE_STORE;

			assert_int_equal(access_pcs[access], path->insns[site->insn].pc);
			assert_int_equal(sizes[access], site->size);
			assert_int_equal(kinds[store][seen[store]++], chunk->addresses[access]);
		}
	}
	assert_int_equal(qt_columns_fill(columns, chunk, QT_FIELD_LOAD_ADDRESS, kinds[0]), seen[0]);
	assert_int_equal(qt_columns_fill(columns, chunk, 99, pcs), -QT_EINVAL);
	free(pcs);
	free(access_pcs);
	free(sizes);
	free(kinds[0]);
	free(kinds[1]);
}

static void columns_spell_out_the_paths(void **state)
{
	struct synth *synth = synth_random(8, 3, 2000);
	struct qt_source *source = synth_source(synth, NULL);
	struct qt_columns *columns = qt_columns_new();
	const struct qt_chunk *chunk;
	size_t count = 0;

	(void)state;
	for (; qt_source_next(source, &chunk, NULL) > 0; count++)
		assert_columns(columns, chunk);
	assert_int_equal(count, synth->chunk_count);
	qt_columns_free(columns);
	qt_source_close(source);
	synth_free(synth);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(parts_add_up),
		cmocka_unit_test(a_machine_keeps_its_privileges_and_causes),
		cmocka_unit_test(columns_spell_out_the_paths),
	};

	return cmocka_run_group_tests(tests, stored_enter, stored_leave);
}
