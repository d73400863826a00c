/* Encoding steps. */
#include <stdlib.h>

#include "base/array.h"
#include "store/steps.h"

#define FIRST_EDGE_BITS 10

/* Two steps as one word. No step is NO_PATH, so a word of all ones marks a free slot. */
#define FREE UINT64_MAX

static uint64_t edge_key(const uint32_t steps[2])
{
	uint64_t key;

	memcpy(&key, steps, sizeof(key));
	return key;
}

static size_t edge_slot(uint64_t key, unsigned bits)
{
	return (size_t)(key * 0x9e3779b97f4a7c15U >> (64 - bits));
}

/* The slot that holds @key, or the free one where it belongs. */
static struct edge *find_edge(struct edge *edges, unsigned bits, uint64_t key)
{
	size_t slot = edge_slot(key, bits);

	while (edges[slot].paths != FREE && edges[slot].paths != key)
		slot = (slot + 1) & (((size_t)1 << bits) - 1);
	return &edges[slot];
}

static bool grow_edges(struct graph *graph)
{
	unsigned bits = graph->edges ? graph->edge_bits + 1 : FIRST_EDGE_BITS;
	struct edge *edges = malloc(sizeof(*edges) << bits);

	if (!edges)
		return false;
	memset(edges, 0xff, sizeof(*edges) << bits);
	for (size_t i = 0; graph->edges && i < (size_t)1 << graph->edge_bits; i++) {
		if (graph->edges[i].paths != FREE)
			*find_edge(edges, bits, graph->edges[i].paths) = graph->edges[i];
	}
	free(graph->edges);
	graph->edges = edges;
	graph->edge_bits = bits;
	return true;
}

uint32_t graph_node(struct graph *graph, uint32_t path)
{
	size_t node = MAX_OF(graph->node_count, 1);

	if (!ARRAY_RESERVE(graph->node_of, graph->path_capacity, (size_t)path + 1) ||
	    !ARRAY_RESERVE(graph->nodes, graph->node_capacity, node + 1))
		return 0;
	if (!graph->node_of[path]) {
		graph->nodes[node] = (struct node){ .path = path };
		graph->node_of[path] = (uint32_t)node;
		graph->node_count = node + 1;
	}
	return graph->node_of[path];
}

static uint32_t node_of(const struct graph *graph, uint32_t path)
{
	return path == NO_PATH ? 0 : graph->node_of[path];
}

/* The edge, which is added if it is new; NULL if out of memory. */
static const struct edge *add_edge(struct graph *graph, uint32_t from, uint32_t to)
{
	uint64_t key = edge_key((uint32_t[]){ from, to });
	struct edge *edge = find_edge(graph->edges, graph->edge_bits, key);

	if (edge->paths != FREE)
		return edge;
	if (!graph_node(graph, to))
		return NULL;
	/* The table is kept nearly empty, since a collision costs a mispredicted branch. */
	if (++graph->edge_count > (size_t)1
					  << (graph->edge_bits - (graph->edge_bits < 18 ? 3 : 1))) {
		if (!grow_edges(graph))
			return NULL;
		edge = find_edge(graph->edges, graph->edge_bits, key);
	}
	*edge = (struct edge){ key, graph->nodes[node_of(graph, from)].degree++ };
	return edge;
}

/* From @place, which is not 0, up to an edge that is not in its first slot. Returns where. */
static size_t find_ranks(const struct graph *graph, const uint32_t *steps, size_t place,
			 size_t count, uint64_t *ranks)
{
	const struct edge *edges = graph->edges;
	unsigned bits = graph->edge_bits;

#pragma GCC unroll 4
	for (; place < count; place++) {
		uint64_t key = edge_key(steps + place - 1);
		const struct edge *edge = &edges[edge_slot(key, bits)];

		if (__builtin_expect(edge->paths != key, 0))
			break;
		ranks[place] = edge->rank;
	}
	return place;
}

bool graph_encode(struct graph *graph, uint32_t last, const uint32_t *steps, uint32_t count,
		  struct sparse_writer *column)
{
	uint64_t ranks[SPARSE_BATCH];

	if (!graph->edges && !grow_edges(graph))
		return false;
	for (const uint32_t *end = steps + count; steps < end;) {
		uint32_t size = MIN_OF((uint32_t)(end - steps), SPARSE_BATCH);

		for (size_t i = 0; i < size; i = find_ranks(graph, steps, i + 1, size, ranks)) {
			const struct edge *edge =
				add_edge(graph, i ? steps[i - 1] : last, steps[i]);

			if (!edge)
				return false;
			ranks[i] = edge->rank;
		}
		sparse_put(column, ranks, size);
		last = steps[size - 1];
		steps += size;
	}
	return true;
}

/* The successors of every node in turn, by rank. Empties the table of edges. */
static uint32_t *take_successors(struct graph *graph)
{
	uint32_t *successors = calloc(graph->edge_count + 1, sizeof(*successors));
	uint32_t row = 0;

	if (!successors)
		return NULL;
	for (size_t node = 0; node < graph->node_count; node++) {
		graph->nodes[node].row = row;
		row += graph->nodes[node].degree;
	}
	for (size_t i = 0; graph->edge_count; i++) {
		struct edge *edge = &graph->edges[i];
		uint32_t ends[2];

		if (edge->paths == FREE)
			continue;
		memcpy(ends, &edge->paths, sizeof(ends));
		row = graph->nodes[node_of(graph, ends[0])].row;
		successors[row + edge->rank] = node_of(graph, ends[1]);
		edge->paths = FREE;
		graph->edge_count--;
	}
	return successors;
}

void graph_write(struct graph *graph, struct sink *edges)
{
	uint32_t *successors = take_successors(graph);

	if (!successors) {
		edges->failed = true;
		return;
	}
	if (!graph->node_count)
		sink_number(edges, 0);
	for (size_t i = 0; i < graph->node_count; i++) {
		struct node *node = &graph->nodes[i];

		sink_number(edges, node->degree);
		for (uint32_t rank = 0; rank < node->degree; rank++)
			sink_signed(edges, (uint64_t)successors[node->row + rank] - i);
		if (i)
			graph->node_of[node->path] = 0;
		node->degree = 0;
	}
	graph->node_count = 0;
	free(successors);
}

void graph_free(struct graph *graph)
{
	free(graph->nodes);
	free(graph->node_of);
	free(graph->edges);
}
