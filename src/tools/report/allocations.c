/* The flame graph of the bytes that were allocated. */
#include <stdlib.h>

#include "base/array.h"
#include "base/short_names.h"
#include "common/heap/tracker.h"
#include "common/tool.h"
#include "tools/report/report.h"

#define MAX_FRAMES 4000
#define MAX_DEPTH 200

/* The stacks that have the same functions. */
struct node {
	const struct qt_function *function;
	uint32_t caller, depth;
	uint64_t own_bytes, bytes, allocations;
	int64_t row; /* in the page, or -1 */
};

/* Node 0 is the root, and callers come first. */
struct tree {
	struct node *nodes; /* with room for two from each stack */
	size_t count;
	struct map numbers; /* by caller and function */
};

/* Move *@node to its callee @function, which is added if it is new. False if out of memory. */
static bool descend(struct tree *tree, uint32_t *node, const struct qt_function *function)
{
	uint32_t *number =
		map_insert(&tree->numbers, (uint64_t)*node << 32 | function->id, sizeof(*number));

	if (!number)
		return false;
	if (!*number) {
		*number = (uint32_t)tree->count++;
		tree->nodes[*number] =
			(struct node){ function, *node, tree->nodes[*node].depth + 1 };
	}
	*node = *number;
	return true;
}

/* Give each stack the node of its first MAX_DEPTH frames, in @nodes_of. */
static bool merge_stacks(struct tree *tree, const struct kept_stacks *stacks, uint32_t *nodes_of)
{
	for (size_t stack = 1; stack <= stacks->count; stack++) {
		const struct kept_frame *frame = &stacks->frames[stack];

		nodes_of[stack] = nodes_of[frame->caller];
		if (tree->nodes[nodes_of[stack]].depth < MAX_DEPTH &&
		    !descend(tree, &nodes_of[stack], frame->function))
			return false;
	}
	return true;
}

/* Of the frames below MAX_DEPTH, the last two stay: the allocator and what called it. */
static bool add_site(struct tree *tree, const struct sites *sites, size_t number,
		     const uint32_t *nodes_of)
{
	const struct kept_frame *frames = sites->stacks.frames;
	uint32_t top = sites->items[number].stack;
	const uint32_t last[] = { top ? frames[top].caller : 0, top };
	uint32_t node = nodes_of[top];

	for (size_t i = 0; i < QT_COUNT(last); i++) {
		if (last[i] && tree->nodes[nodes_of[frames[last[i]].caller]].depth == MAX_DEPTH &&
		    !descend(tree, &node, frames[last[i]].function))
			return false;
	}
	tree->nodes[node].own_bytes += sites->items[number].bytes;
	tree->nodes[node].allocations += sites->items[number].allocations;
	return true;
}

static void add_up(struct node *nodes, size_t count)
{
	while (--count) {
		nodes[count].bytes += nodes[count].own_bytes;
		nodes[nodes[count].caller].bytes += nodes[count].bytes;
		nodes[nodes[count].caller].allocations += nodes[count].allocations;
	}
}

/* The widest frames are kept. No frame is wider than its caller, so they still make a tree. */
static void write_nodes(struct report *report, struct node *nodes, size_t count, uint64_t *widths,
			const struct map *rows)
{
	for (size_t i = 0; i < count; i++)
		widths[i] = nodes[i].bytes;
	uint64_t too_thin = flame_too_thin(widths, count, MAX_FRAMES);

	nodes->row = -1;
	for (struct node *node = nodes + 1; node < nodes + count; node++) {
		const int32_t *listed = map_find(rows, (uintptr_t)node->function->symbol);
		char name[SHORT_NAME_SIZE];
		union qt_cell cells[] = {
			{ .i64 = nodes[node->caller].row },
			{ .i64 = listed ? *listed : -1 },
			{ .text = listed ? NULL : name_shorten(node->function->name, name) },
			{ node->own_bytes },
			{ node->bytes },
			{ node->allocations },
			{ node->depth > MAX_DEPTH },
		};

		node->row = (int64_t)report->json.row_count;
		if (node->bytes > too_thin)
			json_row(&report->json, cells);
	}
}

/* The page's row for each symbol, since the heap's stacks have functions of their own. */
static bool list_symbols(const struct report *report, struct map *rows)
{
	for (uint32_t id = 0; id < qt_stacks_function_count(report->stacks); id++) {
		const struct qt_symbol *symbol = qt_stacks_function(report->stacks, id)->symbol;

		if (!symbol || report->listed[id] < 0)
			continue;
		int32_t *row = map_insert(rows, (uintptr_t)symbol, sizeof(*row));

		if (!row)
			return false;
		*row = report->listed[id];
	}
	return true;
}

int allocations_write(struct report *report)
{
	static const struct qt_column columns[] = {
		{ "parent", QT_COL_NUMBER },
		{ "function", QT_COL_NUMBER },
		{ "name", QT_COL_TEXT, NAME_WIDTH },
		{ "self", QT_COL_COUNT },
		{ "total", QT_COL_COUNT },
		{ "count", QT_COL_COUNT },
		{ "deep", QT_COL_COUNT },
	};

	json_table(&report->json, "allocations", columns, QT_COUNT(columns));
	if (!report->heaps)
		return 0;
	const struct sites *sites = &tracker_findings(report->heaps)->sites;
	size_t most = 2 * sites->stacks.count + 1;
	struct tree tree = { calloc(most, sizeof(*tree.nodes)), 1 };
	uint32_t *nodes_of = calloc(sites->stacks.count + 1, sizeof(*nodes_of));
	uint64_t *widths = calloc(most, sizeof(*widths));
	struct map rows = { 0 };
	bool made = tree.nodes && nodes_of && widths && list_symbols(report, &rows) &&
		    merge_stacks(&tree, &sites->stacks, nodes_of);

	for (size_t number = 1; made && number <= sites->count; number++)
		made = add_site(&tree, sites, number, nodes_of);
	if (made) {
		add_up(tree.nodes, tree.count);
		write_nodes(report, tree.nodes, tree.count, widths, &rows);
	}
	map_free(&rows);
	map_free(&tree.numbers);
	free(tree.nodes);
	free(nodes_of);
	free(widths);
	return made ? 0 : -QT_ENOMEM;
}
