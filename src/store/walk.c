/* Decoding steps. */
#include <stdlib.h>

#include "base/array.h"
#include "store/format.h"
#include "store/steps.h"

enum {
	ROW_PATH,
	ROW_INSNS,
	ROW_SITES,
	ROW_DEGREE,
	ROW_SUCCESSORS,
};

static int load_nodes(struct walk *walk, const struct qt_trace *trace, uint32_t path_count,
		      struct scan *nodes)
{
	uint64_t id = 0;

	for (walk->node_count = 1; scan_left(nodes); walk->node_count++) {
		id += scan_signed(nodes);
		if (nodes->bad || id >= path_count ||
		    walk->node_count > MIN_OF(path_count, LIMIT_FRAME_ITEMS))
			return -QT_ECORRUPT;
		if (!ARRAY_RESERVE(walk->paths, walk->node_capacity, walk->node_count + 1))
			return -QT_ENOMEM;
		walk->paths[walk->node_count] = qt_trace_path(trace, (uint32_t)id);
	}
	return 0;
}

/* Successors are left as node numbers. */
static int load_rows(struct walk *walk, struct scan *edges)
{
	uint32_t edges_left = LIMIT_FRAME_ITEMS;
	size_t size = 0;

	for (size_t node = 0; node < walk->node_count; node++) {
		uint32_t degree = scan_at_most(edges, MIN_OF(edges_left, scan_left(edges)));

		if (!ARRAY_RESERVE(walk->rows, walk->row_capacity, size + ROW_SUCCESSORS + degree))
			return -QT_ENOMEM;
		uint32_t *row = walk->rows + size;

		if (node) {
			row[ROW_PATH] = walk->paths[node]->id;
			row[ROW_INSNS] = walk->paths[node]->insn_count;
			row[ROW_SITES] = walk->paths[node]->site_count;
		}
		row[ROW_DEGREE] = degree;
		for (uint32_t rank = 0; rank < degree; rank++) {
			uint64_t successor = node + scan_signed(edges);

			scan_require(edges, successor && successor < walk->node_count);
			row[ROW_SUCCESSORS + rank] = (uint32_t)successor;
		}
		walk->row_of[node] = (uint32_t)size;
		size += ROW_SUCCESSORS + degree;
		edges_left -= degree;
	}
	return edges->bad ? -QT_ECORRUPT : 0;
}

int walk_load(struct walk *walk, const struct qt_trace *trace, uint32_t path_count,
	      struct scan nodes, struct scan edges)
{
	int result = load_nodes(walk, trace, path_count, &nodes);

	if (result)
		return result;
	if (!ARRAY_RESERVE(walk->row_of, walk->row_of_capacity, walk->node_count))
		return -QT_ENOMEM;
	result = load_rows(walk, &edges);
	for (size_t node = 0; !result && node < walk->node_count; node++) {
		uint32_t *row = walk->rows + walk->row_of[node];

		for (uint32_t rank = 0; rank < row[ROW_DEGREE]; rank++)
			row[ROW_SUCCESSORS + rank] = walk->row_of[row[ROW_SUCCESSORS + rank]];
	}
	return result;
}

bool walk_decode(const struct walk *walk, uint32_t *row, struct sparse_reader *column,
		 uint32_t *steps, struct qt_chunk *chunk)
{
	const uint32_t *rows = walk->rows;
	uint64_t ranks[SPARSE_BATCH], insns = 0, accesses = 0;
	uint32_t count = chunk->step_count;
	size_t at = *row;

	for (uint32_t done = 0; done < count; done += SPARSE_BATCH) {
		uint32_t batch = MIN_OF(count - done, SPARSE_BATCH);

		if (!sparse_get(column, ranks, batch))
			return false;
		for (size_t i = 0; i < batch; i++) {
			/* Add the rank first: the chain from step to step is then a single load. */
			const uint32_t *successor = rows + ROW_SUCCESSORS + ranks[i];

			if (__builtin_expect(ranks[i] >= rows[at + ROW_DEGREE], 0))
				return false;
			at = successor[at];
			steps[done + i] = rows[at + ROW_PATH];
			insns += rows[at + ROW_INSNS];
			accesses += rows[at + ROW_SITES];
		}
	}
	*row = (uint32_t)at;
	chunk->insn_count = insns;
	chunk->access_count = (uint32_t)accesses;
	return accesses <= LIMIT_CHUNK_ITEMS;
}

void walk_free(struct walk *walk)
{
	free(walk->paths);
	free(walk->row_of);
	free(walk->rows);
}
