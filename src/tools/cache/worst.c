/* The instructions, functions and source lines that missed most. */
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "common/tool.h"
#include "tools/cache/machine.h"

#define MAX_LABELS 3

enum grain {
	INSNS,
	FUNCTIONS,
	LINES,
	GRAINS,
};

struct culprit {
	enum grain grain;
	size_t machine;
	const struct qt_block *block;
	const struct qt_insn *insn;
	const char *name; /* of its function or source file */
	const char *module;
	uint64_t number; /* its function's address, or its line */
	struct misses misses;
	size_t rank; /* among those of its machine */
};

struct worst {
	struct qt_run *run;
	const struct qt_trace *trace;
	const struct machine *machines;
	size_t machine_count;
	bool present[LEVELS]; /* in any machine */
	struct culprit *culprits;
	size_t count, capacity;
};

static const struct layout {
	const char *name;
	uint32_t before, after; /* how many labels stand on each side of the misses */
	struct qt_column labels[MAX_LABELS];
} layouts[GRAINS] = {
	{ "insns",
	  1,
	  2,
	  { { "pc", QT_COL_ADDRESS }, { "symbol", QT_COL_TEXT }, { "disassembly", QT_COL_TEXT } } },
	{ "functions", 0, 2, { { "function", QT_COL_TEXT }, { "module", QT_COL_TEXT } } },
	{ "lines", 0, 2, { { "file", QT_COL_TEXT }, { "line", QT_COL_NUMBER } } },
};

static uint64_t weight(const struct culprit *culprit)
{
	uint64_t sum = 0;

	for (enum level level = 0; level < LEVELS; level++)
		sum += culprit->misses.at[level];
	return sum;
}

/* False if it belongs to no row at its grain. */
static bool identify(const struct qt_trace *trace, struct culprit *culprit)
{
	const struct qt_mapping *mapping = culprit->block->mapping;
	uint64_t pc = culprit->insn->pc;
	struct qt_line line;

	if (culprit->grain == FUNCTIONS) {
		const struct qt_symbol *symbol = qt_symbol_at(trace, mapping, pc, NULL);

		culprit->name = symbol ? symbol->name : "";
		culprit->number = symbol ? symbol->address : 0;
		culprit->module = mapping ? mapping->name : "";
	} else if (culprit->grain == LINES) {
		if (!qt_lines_at(trace, mapping, pc, &line, 1) || !line.file)
			return false;
		culprit->name = line.file;
		culprit->number = line.line;
		culprit->module = "";
	}
	return true;
}

static int collect_block(struct worst *worst, struct culprit culprit)
{
	for (uint32_t i = 0; i < culprit.block->insn_count; i++) {
		culprit.insn = &culprit.block->insns[i];
		culprit.misses =
			hierarchy_misses(worst->machines[culprit.machine].hierarchy, culprit.insn);
		if (!weight(&culprit) || !identify(worst->trace, &culprit))
			continue;
		if (!ARRAY_RESERVE(worst->culprits, worst->capacity, worst->count + 1))
			return -QT_ENOMEM;
		worst->culprits[worst->count++] = culprit;
	}
	return 0;
}

static int collect(struct worst *worst, enum grain grain)
{
	struct culprit culprit = { .grain = grain };
	int err = 0;

	worst->count = 0;
	for (; culprit.machine < worst->machine_count; culprit.machine++) {
		for (uint32_t id = 0; !err && (culprit.block = qt_trace_block(worst->trace, id));
		     id++)
			err = collect_block(worst, culprit);
	}
	return err;
}

static int by_identity(const void *left, const void *right)
{
	const struct culprit *a = left;
	const struct culprit *b = right;

	if (a->machine != b->machine)
		return ORDER_OF(a->machine, b->machine);
	if (a->grain == INSNS)
		return tool_compare_code(a->block, a->insn, b->block, b->insn);
	int order = strcmp(a->name, b->name);

	if (!order)
		order = strcmp(a->module, b->module);
	return order ? order : ORDER_OF(a->number, b->number);
}

static int by_weight(const void *left, const void *right)
{
	const struct culprit *a = left;
	const struct culprit *b = right;

	if (a->machine != b->machine || weight(a) == weight(b))
		return by_identity(a, b);
	return ORDER_OF(weight(b), weight(a));
}

/* Machines take turns, so that the misses of a small one do not hide those of a large one. */
static int by_rank(const void *left, const void *right)
{
	const struct culprit *a = left;
	const struct culprit *b = right;

	return a->rank != b->rank ? ORDER_OF(a->rank, b->rank) : ORDER_OF(a->machine, b->machine);
}

static void add_misses(void *into, const void *from)
{
	for (enum level level = 0; level < LEVELS; level++)
		((struct culprit *)into)->misses.at[level] +=
			((const struct culprit *)from)->misses.at[level];
}

static void fold_and_rank(struct worst *worst)
{
	struct culprit *all = worst->culprits;
	size_t kept = tool_fold(all, worst->count, sizeof(*all), by_identity, add_misses);

	worst->count = kept;
	tool_sort(all, kept, sizeof(*all), by_weight);
	for (size_t i = 0; all && i < kept; i++)
		all[i].rank = i && all[i - 1].machine == all[i].machine ? all[i - 1].rank + 1 : 0;
	tool_sort(all, kept, sizeof(*all), by_rank);
}

static int open_table(const struct worst *worst, const struct layout *layout, uint64_t limit,
		      struct qt_table **table)
{
	static const char *const names[LEVELS] = { "l1i_misses", "l1d_misses",	"l2_misses",
						   "l3_misses",	 "itlb_misses", "dtlb_misses",
						   "stlb_misses" };
	struct qt_column columns[MAX_LABELS + LEVELS + 1];
	struct qt_table_spec spec = TABLE_SPEC(layout->name, columns, limit);
	uint32_t count = layout->before;

	memcpy(columns, layout->labels, count * sizeof(*columns));
	for (enum level level = 0; level < LEVELS; level++) {
		if (worst->present[level])
			columns[count++] = (struct qt_column){ names[level], QT_COL_COUNT };
	}
	memcpy(columns + count, layout->labels + layout->before, layout->after * sizeof(*columns));
	count += layout->after;
	if (worst->machines->name)
		columns[count++] = (struct qt_column){ "config", QT_COL_TEXT };
	spec.column_count = count;
	return qt_run_table(worst->run, &spec, table);
}

static int add_row(const struct worst *worst, struct qt_table *table, const struct culprit *culprit)
{
	union qt_cell cells[MAX_LABELS + LEVELS + 1] = { { .u64 = culprit->insn->pc } };
	union qt_cell *cell = cells + layouts[culprit->grain].before;
	char text[LOCATION_SIZE];

	if (qt_table_only_counts(table))
		return qt_table_add_row(table, cells);
	for (enum level level = 0; level < LEVELS; level++) {
		if (worst->present[level])
			cell++->u64 = culprit->misses.at[level];
	}
	cell[0].text = culprit->name;
	if (culprit->grain == INSNS) {
		cell[0].text = qt_location(worst->trace, culprit->block->mapping, culprit->insn->pc,
					   text, sizeof(text));
		cell[1].text = qt_disassemble(worst->trace, culprit->block, culprit->insn);
	} else if (culprit->grain == FUNCTIONS) {
		cell[1].text = culprit->module;
	} else {
		cell[1].u64 = culprit->number;
	}
	cell[2].text = worst->machines[culprit->machine].name;
	return qt_table_add_row(table, cells);
}

static int report_grain(struct worst *worst, enum grain grain, uint64_t limit)
{
	struct qt_table *table;
	int err = collect(worst, grain);

	if (err)
		return err;
	fold_and_rank(worst);
	err = open_table(worst, &layouts[grain], limit, &table);
	for (size_t i = 0; !err && worst->culprits && i < worst->count; i++)
		err = add_row(worst, table, &worst->culprits[i]);
	return err;
}

int report_worst(struct qt_run *run, const struct machine *machines, size_t count, uint64_t limit)
{
	struct worst worst = { run, qt_run_trace(run), machines, count };
	int err = 0;

	limit = MIN_OF(limit, UINT32_MAX) * count;
	for (size_t i = 0; i < count; i++) {
		for (enum level level = 0; level < LEVELS; level++)
			worst.present[level] |= machines[i].config.present[level];
	}
	for (enum grain grain = 0; !err && grain < GRAINS; grain++)
		err = report_grain(&worst, grain, limit);
	free(worst.culprits);
	return err;
}
