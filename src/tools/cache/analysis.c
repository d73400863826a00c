/* cache: simulate caches and TLBs. Each configuration is a lane, and so is the curve. */
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/option_spec.h"
#include "base/options.h"
#include "common/simpoints.h"
#include "common/tool.h"
#include "sim/cache/config.h"
#include "sim/cache/curve.h"
#include "tools/cache/machine.h"
#include "tools/cache/preload.h"

struct simulation {
	struct hierarchy_config latest; /* which options change, until the next --config */
	struct hierarchy_config common; /* from the options before the first --config */
	struct machine *machines;
	size_t count, capacity;
	uint64_t rows;
	bool wants_curve;
	struct curve curve;
	struct sampling sampling;
	struct preload preload;
};

static int add_machine(const char *name, void *state, struct qt_error *error)
{
	struct simulation *sim = state;

	for (size_t i = 0; name && i < sim->count; i++) {
		if (strcmp(sim->machines[i].name, name) == 0)
			return qt_fail(error, QT_EINVAL, "a name that is not given twice");
	}
	if (!ARRAY_RESERVE(sim->machines, sim->capacity, sim->count + 1))
		return qt_fail(error, QT_ENOMEM, "out of memory");
	*(sim->count ? &sim->machines[sim->count - 1].config : &sim->common) = sim->latest;
	sim->latest = sim->common;
	sim->machines[sim->count++].name = name;
	return 0;
}

/* These three are the plugin's names as well as ours, so only their spelling tells. */
static int note_spelling(const char *name, void *is_plugins, struct qt_error *error)
{
	(void)error;
	*(bool *)is_plugins |= word_index(name, "l2|cores|evict") >= 0;
	return 0;
}

static int simulation_setup(struct qt_run *run, void *state)
{
	struct simulation *sim = state;
	int err = sim->count ? 0 : add_machine(NULL, sim, NULL);

	if (!err)
		sim->machines[sim->count - 1].config = sim->latest;
	for (size_t i = 0; !err && i < sim->count; i++) {
		sim->machines[i].config.finds_sharing = true;
		err = cache_config_check(run, &sim->machines[i].config);
	}
	/* It is no error, as it may be meant for predict in the same pass. */
	if (sim->sampling.has_warmup && !sim->sampling.path)
		qt_run_warn(run, "--warmup needs --simpoints here, so every access is counted");
	if (!err && sim->wants_curve && sim->sampling.path)
		err = qt_run_fail(run, QT_EINVAL, "--curve needs the whole run, not --simpoints");
	if (!err)
		err = sampling_setup(run, &sim->sampling);
	if (err)
		return err;
	sim->curve.line = sim->machines->config.geometry[LEVEL_L1D].line;
	qt_run_set_lanes(run, (uint32_t)sim->count + sim->wants_curve);
	return 0;
}

static int simulation_start(struct qt_run *run, void *state)
{
	struct simulation *sim = state;

	for (size_t i = 0; i < sim->count; i++) {
		struct machine *machine = &sim->machines[i];

		machine->hierarchy =
			hierarchy_new(&machine->config, qt_trace_info(qt_run_trace(run)));
		if (!machine->hierarchy)
			return qt_run_fail(run, QT_ENOMEM,
					   "no memory for these caches: try smaller or fewer ones");
	}
	return simpoints_check(run, &sim->sampling.run);
}

static int simulation_ordered(struct qt_run *run, void *state, uint32_t lane,
			      const struct qt_chunk *chunk, const struct qt_buffer *mapped)
{
	struct simulation *sim = state;

	(void)mapped;
	if (lane == 0)
		preload_more(&sim->preload, run);
	if (lane == sim->count)
		return curve_run(&sim->curve, chunk, NULL);
	return hierarchy_run(sim->machines[lane].hierarchy, chunk);
}

static int simulation_save(struct qt_run *run, const void *state)
{
	const struct simulation *sim = state;
	int err = 0;

	if (sim->wants_curve)
		return qt_run_fail(run, QT_ENOTSUP, "--curve needs a whole trace, not parts");
	for (size_t i = 0; !err && i < sim->count; i++)
		err = hierarchy_save(run, sim->machines[i].hierarchy, i);
	return err;
}

static int simulation_load(struct qt_run *run, void *state, const uint64_t *key, uint64_t count)
{
	struct simulation *sim = state;

	if (key[0] >= sim->count)
		return -QT_ECORRUPT;
	return hierarchy_load(run, sim->machines[key[0]].hierarchy, key, count);
}

static int simulation_report(struct qt_run *run, void *state)
{
	struct simulation *sim = state;

	preload_stop(&sim->preload);
	for (size_t i = 0; i < sim->count; i++)
		hierarchy_finish(sim->machines[i].hierarchy);
	int err = report_caches(run, sim->machines, sim->count);

	if (!err && sim->wants_curve)
		err = curve_report(run, &sim->curve);
	if (!err)
		err = report_sharing(run, sim->machines, sim->count, sim->rows);
	return err ? err : report_worst(run, sim->machines, sim->count, sim->rows);
}

static void simulation_free(void *state)
{
	struct simulation *sim = state;

	preload_stop(&sim->preload);
	for (size_t i = 0; i < sim->count; i++)
		hierarchy_free(sim->machines[i].hierarchy);
	free(sim->machines);
	curve_free(&sim->curve);
}

static const struct qt_option_spec options[] = {
	CACHE_CONFIG_OPTIONS(offsetof(struct simulation, latest), NULL),
	{ OPTION_PLUGIN_SPELLING, QT_OPTION_CUSTOM,
	  offsetof(struct simulation, latest.has_plugin_spelling), .parse = note_spelling },
	{ "sharing", QT_OPTION_SWITCH, offsetof(struct simulation, latest.core_per_thread), NULL,
	  "give each thread a core, and find the lines that they share falsely",
	  .tables = "sharing,sharers" },
	{ "config", QT_OPTION_CUSTOM, 0, NULL,
	  "begin another configuration; options before the first are common", "NAME",
	  .parse = add_machine },
	{ "curve", QT_OPTION_SWITCH, offsetof(struct simulation, wants_curve), NULL,
	  "add the miss ratio at every size, from reuse distances", .tables = "curve" },
	SAMPLING_OPTIONS(
		offsetof(struct simulation, sampling),
		"with --simpoints, fill the caches for N instructions before each interval "
		"(30M by default)"),
	{ "top", QT_OPTION_COUNT, offsetof(struct simulation, rows), "32",
	  "how many instructions, functions and lines to show; 0 is all", .alias = "limit" },
	{ NULL },
};

const struct qt_analysis qt_analysis_cache = {
	.size = sizeof(struct qt_analysis),
	.api = QT_API_VERSION,
	.events = QT_EXEC | QT_MEM,
	.name = "cache",
	.summary = "simulate caches and TLBs, and show what missed",
	.help = "An access or an instruction counts once for each line that it touches.\n"
		"Policies may follow a level's numbers:\n"
		"  to evict       lru, fifo, rand, plru, rrip, drrip\n"
		"  for stores     write-back or write-through; allocate or no-allocate\n"
		"  for l2 and l3  non-inclusive, inclusive or exclusive\n"
		"  to prefetch    next-line or stride; stride:4 fetches four lines ahead\n"
		"The arguments of QEMU's cache plugin, such as dcachesize=8192, give its figures.\n"
		"\n"
		"Example:\n"
		"  qtrail cache --l1d 32K,8,64,plru,stride --l2 1M,16,64,inclusive -- ./program",
	.option_specs = options,
	.state_size = sizeof(struct simulation),
	.setup = simulation_setup,
	.start = simulation_start,
	.ordered = simulation_ordered,
	.report = simulation_report,
	.free_state = simulation_free,
	.save = simulation_save,
	.load = simulation_load,
};
