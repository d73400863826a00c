/*
 * The plainest possible model of two first-level caches and one behind them, as an analysis. With
 * first-line it has the fault of QEMU's cache plugin, which sees only an access's first byte.
 */
#include <stdlib.h>
#include <string.h>

#include <qtrail.h>

enum {
	L1I,
	L1D,
	L2,
	LEVELS,
	MAX_LINES = 4096,
};

struct cache {
	uint64_t size, ways, line;
	uint64_t accesses, misses;
	uint64_t lines[MAX_LINES]; /* each set from the newest to the oldest; a line's number plus 1
				    */
};

struct model {
	struct cache caches[LEVELS];
	bool fifo, first_line;
};

static const char *const names[LEVELS] = { "l1i", "l1d", "l2" };

static int model_option(struct qt_run *run, void *state, const char *name, const char *value)
{
	struct model *model = state;

	model->fifo |= !strcmp(name, "evict") && !strcmp(value, "fifo");
	model->first_line |= !strcmp(name, "first-line");
	for (int level = 0; level < LEVELS; level++) {
		struct cache *cache = &model->caches[level];
		char *rest;

		if (strcmp(name, names[level]) != 0)
			continue;
		cache->size = strtoull(value, &rest, 10);
		cache->ways = strtoull(rest + 1, &rest, 10);
		cache->line = strtoull(rest + 1, &rest, 10);
		if (cache->size > MAX_LINES * cache->line)
			return qt_run_fail(run, QT_EINVAL, "%s is too large", name);
	}
	return 0;
}

static bool hits(const struct model *model, struct cache *cache, uint64_t address)
{
	uint64_t line = address / cache->line;
	uint64_t *set =
		cache->lines + line % (cache->size / cache->line / cache->ways) * cache->ways;
	uint64_t way = 0;

	while (way < cache->ways - 1 && set[way] != line + 1)
		way++;
	bool hit = set[way] == line + 1;

	if (!hit || !model->fifo) {
		memmove(set + 1, set, way * sizeof(*set));
		set[0] = line + 1;
	}
	cache->accesses++;
	cache->misses += !hit;
	return hit;
}

static void use(struct model *model, int level, uint64_t address, uint64_t size)
{
	struct cache *cache = &model->caches[level];
	uint64_t end = address + (model->first_line ? 1 : size);

	for (; address < end; address += cache->line - address % cache->line) {
		if (!hits(model, cache, address))
			hits(model, &model->caches[L2], address);
	}
}

static int model_ordered(struct qt_run *run, void *state, uint32_t lane,
			 const struct qt_chunk *chunk, const struct qt_buffer *mapped)
{
	const uint64_t *address = chunk->addresses;

	(void)lane, (void)mapped;
	for (uint32_t step = 0; step < chunk->step_count; step++) {
		const struct qt_path *path = chunk->paths[chunk->steps[step]];
		uint32_t site = 0;

		if (path->flags & QT_PATH_FAULT)
			return qt_run_fail(run, QT_ENOTSUP, "this model knows no faults");
		for (uint32_t i = 0; i < qt_path_shown(path); i++) {
			if (i < path->insn_count)
				use(state, L1I, path->insns[i].pc, path->insns[i].size);
			for (; site < path->site_count && path->sites[site].insn == i; site++)
				use(state, L1D, *address++, path->sites[site].size);
		}
	}
	return 0;
}

static int model_report(struct qt_run *run, void *state)
{
	static const struct qt_column columns[] = {
		{ "level", QT_COL_TEXT },
		{ "accesses", QT_COL_COUNT },
		{ "misses", QT_COL_COUNT },
	};
	static const struct qt_table_spec spec = { sizeof(spec), "caches", columns,
						   QT_COUNT(columns) };
	const struct model *model = state;
	struct qt_table *table;
	int err = qt_run_table(run, &spec, &table);

	for (int level = 0; !err && level < LEVELS; level++) {
		union qt_cell row[] = {
			{ .text = names[level] },
			{ .u64 = model->caches[level].accesses },
			{ .u64 = model->caches[level].misses },
		};

		err = qt_table_add_row(table, row);
	}
	return err;
}

const struct qt_analysis qt_analysis_main = {
	.size = sizeof(struct qt_analysis),
	.api = QT_API_VERSION,
	.events = QT_EXEC | QT_MEM,
	.name = "naive",
	.options =
		(const struct qt_option[]){
			{ "l1i", "SIZE,WAYS,LINE" },
			{ "l1d", "SIZE,WAYS,LINE" },
			{ "l2", "SIZE,WAYS,LINE" },
			{ "evict", "POLICY" },
			{ "first-line" },
			{ NULL },
		},
	.state_size = sizeof(struct model),
	.option = model_option,
	.ordered = model_ordered,
	.report = model_report,
};
