/* report: the models of profile, cache and predict in one pass, and a web page of their results. */
#include "tools/report/report.h"

#include <stdlib.h>
#include <string.h>

#include "common/branches.h"
#include "common/heap/tracker.h"
#include "sim/cache/config.h"

enum lane {
	LANE_TIME,
	LANE_ENDING,
	LANE_PREDICTOR,
	LANE_CACHES, /* which needs accesses */
	LANES,
};

static int report_setup(struct qt_run *run, void *state)
{
	struct report *report = state;

	qt_run_want(run, QT_MEM);
	qt_run_count_paths(run);
	report->curve.line = report->models.config.geometry[LEVEL_L1D].line;
	report->models.wants_predictor = true;
	int err = cost_models_setup(run, &report->models);

	report->needs_heap |= report->allocators.count > 0;
	if (!err)
		err = allocators_request(run, &report->allocators, report->needs_heap);
	return err ? err : output_open_report(run, report->path, &report->output);
}

static int report_start(struct qt_run *run, void *state)
{
	struct report *report = state;

	report->run = report->sources.run = run;
	report->trace = qt_run_trace(run);
	report->models.wants_caches = qt_trace_info(report->trace)->events & QT_MEM;
	qt_run_set_lanes(run, report->models.wants_caches ? LANES : LANE_CACHES);
	int err = stacks_start(
		run, state,
		(struct qt_stacks_opts){ .tree_depth = UINT64_MAX, .switched = task_rows_switch });

	if (!err)
		err = ending_start(&report->ending, report->trace);
	if (!err && report->needs_heap)
		err = allocators_insist(run);
	if (!err && (qt_run_grants(run) & QT_GRANTED_PROBES) &&
	    !(report->heaps = tracker_new(run, false, 0)))
		err = -QT_ENOMEM;
	return err ? err : cost_models_start(run, &report->models);
}

static int follow_stacks(struct report *report, const struct qt_chunk *chunk)
{
	int err = task_rows_begin_chunk(&report->task_rows, &report->ruler, chunk);

	if (!err)
		err = qt_stacks_walk(report->stacks, chunk);
	return err ? err : task_rows_end_chunk(&report->task_rows);
}

static int follow_time(struct report *report, const struct qt_chunk *chunk)
{
	const uint8_t *stores = report->models.caches ? kinds_of(&report->kinds, chunk) : NULL;
	int err = report->models.caches && !stores ? -QT_ENOMEM : ruler_add(&report->ruler, chunk);

	while (!err && ruler_widen(&report->ruler)) {
		heat_widen(&report->heat);
		events_widen(&report->events);
		err = timeline_widen(&report->timeline);
		if (!err)
			err = task_rows_widen(&report->task_rows);
	}
	if (!err)
		err = follow_stacks(report, chunk);
	for (struct span span = { 0 }; !err && ruler_next(&report->ruler, chunk, &span);) {
		err = timeline_read(&report->timeline, report->stacks, chunk, &span);
		if (!err)
			err = events_read(&report->events, chunk, &span, stores);
		if (!err && stores)
			err = heat_read(&report->heat, chunk, &span, stores);
	}
	if (!err && report->heaps)
		err = tracker_follow(report->heaps, chunk, UINT64_MAX);
	if (!err && chunk_ends_stream(chunk))
		err = timeline_end_stream(&report->timeline, chunk->stream);
	return err;
}

static int follow_caches(struct report *report, const struct qt_chunk *chunk)
{
	int err = hierarchy_run(report->models.caches, chunk);

	return err ? err
		   : curve_run(&report->curve, chunk, hierarchy_layout(report->models.caches));
}

static int report_ordered(struct qt_run *run, void *state, uint32_t lane,
			  const struct qt_chunk *chunk, const struct qt_buffer *mapped)
{
	struct report *report = state;

	(void)run, (void)mapped;
	switch (lane) {
	case LANE_TIME:
		return follow_time(report, chunk);
	case LANE_ENDING:
		return ending_read(&report->ending, chunk);
	case LANE_PREDICTOR:
		return predictor_read(report->models.predictor, chunk);
	default:
		return follow_caches(report, chunk);
	}
}

static int write_data(struct report *report)
{
	static int (*const parts[])(struct report *) = {
		functions_write, flame_write,  code_write,   timeline_write,	task_rows_write,
		heat_write,	 events_write, ending_write, allocations_write,
	};
	int err = 0;

	report->json.output = report->output;
	for (size_t i = 0; !err && i < QT_COUNT(parts); i++)
		err = parts[i](report);
	if (!err)
		err = culprits_write(report, "branches", COST_MISPREDICTIONS);
	if (!err)
		err = culprits_write(report, "misses", COST_L1D);
	curve_write(report);
	facts_write(report);
	int finished = json_finish(&report->json);

	return err ? err : finished;
}

static int report_report(struct qt_run *run, void *state)
{
	struct report *report = state;
	int err = qt_stacks_finish(report->stacks);

	if (!err && !report->ruler.instructions)
		err = qt_run_fail(run, QT_EINVAL,
				  "no instruction was selected, so nothing is written");
	if (!err)
		err = cost_models_report(run, &report->models, report->stacks, &report->spots);
	if (!err)
		err = ending_finish(&report->ending, run);
	if (err)
		return err;
	output_write(report->output, report_page_head, strlen(report_page_head));
	err = write_data(report);
	output_write(report->output, report_page_tail, strlen(report_page_tail));
	return err ? err : output_commit(report->output);
}

static void report_free(void *state)
{
	struct report *report = state;

	qt_stacks_free(report->stacks);
	tracker_free(report->heaps);
	cost_models_free(&report->models);
	curve_free(&report->curve);
	kinds_free(&report->kinds);
	timeline_free(&report->timeline);
	task_rows_free(&report->task_rows);
	chunk_times_free(&report->ruler.times);
	heat_free(&report->heat);
	map_free(&report->events.totals);
	ending_free(&report->ending);
	free(report->spots.items);
	free(report->listed);
	map_free(&report->sources.builds);
	output_free(report->output);
}

static const struct qt_option_spec options[] = {
	{ "output", QT_OPTION_OUTPUT, offsetof(struct report, path), "report.html" },
	{ "source", QT_OPTION_TEXT, offsetof(struct report, sources.folder), NULL,
	  "where the source is, if it has moved", "FOLDER" },
	{ "predictor", QT_OPTION_TEXT, offsetof(struct report, models.predictor_name),
	  DEFAULT_PREDICTOR, "the branch predictor; see qtrail help predict", "SPEC" },
	{ "heap", QT_OPTION_SWITCH, offsetof(struct report, needs_heap), NULL,
	  "add the flame graph of allocations, as a replay does by itself" },
	ALLOCATOR_OPTION(offsetof(struct report, allocators)),
	CACHE_L1_OPTIONS(offsetof(struct report, models.config), NULL),
	{ NULL },
};

const struct qt_analysis qt_analysis_report = {
	.size = sizeof(struct qt_analysis),
	.api = QT_API_VERSION,
	.events = QT_EXEC,
	.name = "report",
	.summary = "write a web page of the run: flame graph, timeline, memory and hot code",
	.help = "The page is one file that opens offline: report.html, unless -o names another.\n"
		"It quotes the source lines of the code that ran.\n"
		"\n"
		"Example:\n"
		"  qtrail report -o app.html -- ./app\n",
	.option_specs = options,
	.state_size = sizeof(struct report),
	.setup = report_setup,
	.start = report_start,
	.ordered = report_ordered,
	.report = report_report,
	.free_state = report_free,
};
