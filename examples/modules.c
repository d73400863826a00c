/*
 * Instructions and bytes of memory traffic, by the module whose code ran. The pass counts the
 * paths, so this needs no code that runs for each chunk.
 *
 *   cc -O2 -shared -fPIC modules.c -o modules.so $(pkg-config --cflags --libs qtrail)
 *   qtrail ./modules.so -- PROGRAM
 */
#include <qtrail.h>

static int setup(struct qt_run *run, void *state)
{
	(void)state;
	qt_run_count_paths(run);
	return 0;
}

/* @module is NULL for code that came from no file. */
static int add_row(struct qt_run *run, struct qt_table *table, const struct qt_module *module)
{
	const struct qt_trace *trace = qt_run_trace(run);
	const uint64_t *counts = qt_run_path_counts(run);
	union qt_cell row[] = { { .text = module ? module->name : "[anon]" }, { 0 }, { 0 } };

	for (uint32_t id = 0; id < qt_trace_count(trace, QT_PATHS); id++) {
		const struct qt_path *path = qt_trace_path(trace, id);
		const struct qt_mapping *mapping = path->block->mapping;

		if ((mapping ? mapping->module : NULL) != module)
			continue;
		row[1].u64 += counts[id] * path->insn_count;
		for (uint32_t i = 0; i < path->site_count; i++)
			row[2].u64 += counts[id] * path->sites[i].size;
	}
	return row[1].u64 ? qt_table_add_row(table, row) : 0;
}

static int report(struct qt_run *run, void *state)
{
	static const struct qt_column columns[] = {
		{ "module", QT_COL_TEXT },
		{ "instructions", QT_COL_COUNT },
		{ "traffic", QT_COL_BYTES },
	};
	const struct qt_table_spec spec = { sizeof(spec), "modules", columns, QT_COUNT(columns) };
	const struct qt_trace *trace = qt_run_trace(run);
	struct qt_table *table;
	int err = qt_run_table(run, &spec, &table);

	(void)state;
	/* One past the last module is NULL. */
	for (uint32_t id = 0; !err && id <= qt_trace_count(trace, QT_MODULES); id++)
		err = add_row(run, table, qt_trace_module(trace, id));
	return err;
}

const struct qt_analysis qt_analysis_main = {
	.size = sizeof(struct qt_analysis),
	.api = QT_API_VERSION,
	.events = QT_EXEC | QT_MEM,
	.name = "modules",
	.summary = "count instructions and memory traffic by module",
	.setup = setup,
	.report = report,
};
