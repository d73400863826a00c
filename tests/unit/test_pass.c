/* The pass: its stages, their order, and how it stops. */
#include <signal.h>
#include <string.h>

#include "support/synth.h"

#define LANES 3

/* Follows the chunks in three lanes, and fails or detaches where its options say. */
struct probe {
	uint64_t map_fails, ordered_fails, map_detaches, ordered_detaches; /* at these stamps */
	uint64_t latest[LANES], seen[LANES];
	uint64_t mapped_insns, counted_insns;
	bool loud;
};

static struct probe outcome;
static pthread_t main_thread;

static int probe_option(struct qt_run *run, void *state, const char *name, const char *value)
{
	struct probe *probe = state;
	uint64_t *stamp = name[0] == 'm' ? &probe->map_fails : &probe->ordered_fails;

	if (!value) {
		probe->loud = true;
		return 0;
	}
	if (strstr(name, "detaches"))
		stamp = name[0] == 'm' ? &probe->map_detaches : &probe->ordered_detaches;
	return qt_parse_count(value, stamp) ? qt_run_fail(run, QT_EINVAL, "bad stamp") : 0;
}

static int probe_setup(struct qt_run *run, void *state)
{
	(void)state;
	qt_run_set_lanes(run, LANES);
	qt_run_count_paths(run);
	return 0;
}

static int probe_map(struct qt_run *run, const void *state, void *worker,
		     const struct qt_chunk *chunk, struct qt_buffer *out)
{
	const struct probe *probe = state;
	sigset_t blocked;

	pthread_sigmask(SIG_BLOCK, NULL, &blocked);
	if (sigismember(&blocked, SIGINT) == !!pthread_equal(pthread_self(), main_thread))
		return qt_run_fail(run, QT_EINVAL, "wrong signal mask");
	if (chunk->stamp == probe->map_fails || out->size)
		return qt_run_fail(run, QT_EIO, "map failed");
	memcpy(qt_buffer_reserve(out, 8), &chunk->stamp, 8);
	out->size += 8;
	*(uint64_t *)worker += chunk->insn_count;
	return chunk->stamp == probe->map_detaches ? QT_DETACH : 0;
}

static int probe_ordered(struct qt_run *run, void *state, uint32_t lane,
			 const struct qt_chunk *chunk, const struct qt_buffer *mapped)
{
	struct probe *probe = state;

	if (chunk->stamp <= probe->latest[lane] || mapped->size != 8 ||
	    memcmp(mapped->data, &chunk->stamp, 8) != 0)
		return qt_run_fail(run, QT_EINVAL, "out of order");
	probe->latest[lane] = chunk->stamp;
	probe->seen[lane]++;
	if (lane == 1 && chunk->stamp == probe->ordered_fails)
		return -QT_ENOMEM;
	return lane == 0 && chunk->stamp == probe->ordered_detaches ? QT_DETACH : 0;
}

static int probe_merge(struct qt_run *run, void *state, void *worker)
{
	(void)run;
	((struct probe *)state)->mapped_insns += *(uint64_t *)worker;
	return 0;
}

static int probe_report(struct qt_run *run, void *state)
{
	const struct qt_trace *trace = qt_run_trace(run);

	outcome = *(struct probe *)state;
	for (uint32_t i = 0; i < qt_trace_count(trace, QT_PATHS); i++)
		outcome.counted_insns +=
			qt_run_path_counts(run)[i] * qt_trace_path(trace, i)->insn_count;
	if (outcome.loud)
		qt_run_flag(run);
	return 0;
}

static const struct qt_option probe_options[] = {
	{ "map-fails", "STAMP", "fail" }, { "ordered-fails", "STAMP" },
	{ "map-detaches", "STAMP" },	  { "ordered-detaches", "STAMP" },
	{ "loud", NULL, "flag the run" }, { 0 },
};

static const struct qt_analysis probe_analysis = {
	.size = sizeof(struct qt_analysis),
	.api = QT_API_VERSION,
	.events = QT_MEM,
	.name = "probe",
	.options = probe_options,
	.state_size = sizeof(struct probe),
	.worker_size = sizeof(uint64_t),
	.option = probe_option,
	.setup = probe_setup,
	.map = probe_map,
	.ordered = probe_ordered,
	.merge = probe_merge,
	.report = probe_report,
};

static struct qt_error error;
static char warnings[1024];
static uint64_t progress_total;

static void keep_warning(void *context, const char *message)
{
	(void)context;
	strncat(warnings, message, sizeof(warnings) - strlen(warnings) - 1);
}

static void keep_progress(void *context, uint64_t instructions, uint64_t total)
{
	(void)context;
	assert_true(instructions <= total);
	progress_total = total;
}

/* Run a probe for each of the arguments that is given. The outcome is the last one's. */
static int run(struct synth *synth, uint64_t workers, const char *first, const char *second)
{
	struct qt_pass_opts opts = { sizeof(opts), workers, keep_warning, keep_progress };
	struct qt_source *source = synth_source(synth, NULL);
	struct qt_pass *pass;

	main_thread = pthread_self();
	warnings[0] = '\0';
	assert_int_equal(qt_pass_new(NULL, &opts, &pass, &error), 0);
	int result = qt_pass_add(pass, &probe_analysis, (const char *[]){ first, NULL }, &error);

	if (!result && second)
		result = qt_pass_add(pass, &probe_analysis, (const char *[]){ second, NULL }, NULL);
	if (!result)
		result = qt_pass_run(pass, source, &error);
	qt_pass_free(pass);
	qt_source_close(source);
	return result;
}

static void every_stage_sees_every_chunk(void **state)
{
	struct synth *synth = *state;

	for (uint64_t workers = 1; workers <= 5; workers++) {
		assert_int_equal(run(synth, workers, NULL, NULL), 0);
		assert_int_equal(outcome.mapped_insns, synth->feed.total_insns);
		assert_int_equal(outcome.counted_insns, synth->feed.total_insns);
		for (int lane = 0; lane < LANES; lane++)
			assert_int_equal(outcome.seen[lane], synth->chunk_count);
		assert_int_equal(synth->plan.events, QT_EXEC | QT_MEM);
		assert_int_equal(progress_total, synth->feed.total_insns);
	}
}

static void a_failure_anywhere_stops_all_workers(void **state)
{
	struct synth *synth = *state;

	for (uint64_t workers = 1; workers <= 5; workers++) {
		assert_int_equal(run(synth, workers, "map-fails=7000", NULL), -QT_EIO);
		assert_string_equal(error.message, "probe: map failed");
		assert_int_equal(run(synth, workers, NULL, "ordered-fails=7000"), -QT_ENOMEM);
		assert_string_equal(error.message, "probe: out of memory");
		assert_true(synth->delivered <= 7 + workers);
		synth->fail_at = 9;
		assert_int_equal(run(synth, workers, NULL, NULL), -QT_ECORRUPT);
		assert_string_equal(error.message, "chunk 9 is damaged");
		synth->fail_at = SIZE_MAX;
	}
}

static void detaching_is_exact_and_leaves_the_others(void **state)
{
	struct synth *synth = *state;

	for (uint64_t workers = 1; workers <= 5; workers++) {
		assert_int_equal(run(synth, workers, "map-detaches=3000", "ordered-detaches=8000"),
				 0);
		for (int lane = 0; lane < LANES; lane++)
			assert_int_equal(outcome.seen[lane], 8);
		assert_true(synth->detached && synth->delivered < synth->chunk_count);
		assert_int_equal(run(synth, workers, "map-detaches=3000", NULL), 0);
		assert_int_equal(outcome.seen[LANES - 1], 3);
		assert_int_equal(run(synth, workers, "ordered-detaches=3000", "loud=off"), 0);
		assert_int_equal(outcome.seen[0], synth->chunk_count);
	}
}

static void options_are_checked(void **state)
{
	assert_int_equal(run(*state, 1, "loud", NULL), 1);
	assert_int_equal(run(*state, 1, "loud=on", NULL), 1);
	assert_int_equal(run(*state, 1, "loud=very", NULL), -QT_EINVAL);
	assert_int_equal(run(*state, 1, "map-fails", NULL), -QT_EINVAL);
	assert_string_equal(error.message,
			    "probe: option 'map-fails' needs a value: map-fails=STAMP");
	assert_int_equal(run(*state, 1, "quiet", NULL), -QT_EINVAL);
	assert_string_equal(error.message,
			    "probe: unknown option 'quiet'; it takes map-fails, loud");
}

static void missing_events_name_the_remedy(void **state)
{
	struct qt_info info = { .target = "aarch64", .events = QT_EXEC | QT_REGS };
	struct synth *synth = synth_new(&info);

	(void)state;
	assert_int_equal(run(synth, 1, NULL, NULL), -QT_EMISSING);
	assert_non_null(strstr(error.message, "record it with --events exec,mem,regs"));
	synth_free(synth);
}

static void only_limits_that_matter_are_warned_of(void **state)
{
	struct synth *synth = synth_new(NULL);
	struct qt_definition helpers = { QT_DEFINE_LIMIT, 0, QT_MEM, 0, "helpers", "unseen" };
	struct qt_definition atomics = { QT_DEFINE_LIMIT, 0, QT_VALUES, 0, "atomics", "" };

	(void)state;
	catalog_define(synth->trace, &helpers);
	catalog_define(synth->trace, &atomics);
	assert_int_equal(run(synth, 1, NULL, NULL), 0);
	assert_string_equal(warnings, "probe: the trace has the limit 'helpers': unseen");
	synth_free(synth);
}

static void other_versions_are_taken_or_refused(void **state)
{
	struct {
		struct qt_analysis known;
		uint64_t later;
	} newer = { probe_analysis, 0 };
	struct qt_pass *pass;

	(void)state;
	assert_int_equal(qt_pass_new(NULL, NULL, &pass, NULL), 0);
	newer.known.size = sizeof(newer);
	assert_int_equal(qt_pass_add(pass, &newer.known, NULL, &error), 0);
	newer.later = 1;
	assert_int_equal(qt_pass_add(pass, &newer.known, NULL, &error), -QT_ENOTSUP);
	newer.known.size = offsetof(struct qt_analysis, option);
	assert_int_equal(qt_pass_add(pass, &newer.known, NULL, &error), 0);
	newer.known.size = 0;
	assert_int_equal(qt_pass_add(pass, &newer.known, NULL, &error), -QT_EINVAL);
	newer.known.api = QT_API_VERSION + 1;
	assert_int_equal(qt_pass_add(pass, &newer.known, NULL, &error), -QT_ENOTSUP);
	assert_non_null(strstr(error.message, "rebuild it"));
	qt_pass_free(pass);
}

static int make_trace(void **state)
{
	*state = synth_random(1, 3, 1000);
	return 0;
}

static int free_trace(void **state)
{
	synth_free(*state);
	return 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_stage_sees_every_chunk),
		cmocka_unit_test(a_failure_anywhere_stops_all_workers),
		cmocka_unit_test(detaching_is_exact_and_leaves_the_others),
		cmocka_unit_test(options_are_checked),
		cmocka_unit_test(missing_events_name_the_remedy),
		cmocka_unit_test(only_limits_that_matter_are_warned_of),
		cmocka_unit_test(other_versions_are_taken_or_refused),
	};

	return cmocka_run_group_tests(tests, make_trace, free_trace);
}
