/* Encoding steps. */
#include <stdlib.h>

#include "base/array.h"
#include "store/format.h"
#include "store/steps.h"

#define FIRST_EDGE_BITS 12
#define PROBE_STRIDE 1021 /* odd, and clear of the neighbours of a slot */
#define STEPS_PER_VOTE 64
#define MOST_VOTES 64

/* Two steps as one word. No step is NO_PATH, so a word of all ones marks a free slot. */
#define FREE UINT64_MAX

static uint64_t edge_key(const uint32_t steps[2])
{
	uint64_t key;

	memcpy(&key, steps, sizeof(key));
	return key;
}

/*
 * The top bits of a key times this are near enough to one end plus a multiple of the distance to
 * the other. Paths are numbered as they first run, so edges that run together share cache lines.
 */
static uint64_t edge_multiplier(unsigned bits)
{
	uint64_t spread = 0x9e3779b9U >> (32 - bits) | 1;

	return ((1 - spread) << (64 - bits)) + (spread << (32 - bits));
}

static struct edge *home_of(const struct graph *graph, uint64_t key)
{
	return &graph->edges[key * graph->multiplier >> (64 - graph->edge_bits)];
}

/* The slot that holds @key, or the free one where it belongs. */
static struct edge *find_edge(const struct graph *graph, uint64_t key)
{
	size_t slot = (size_t)(home_of(graph, key) - graph->edges);

	while (graph->edges[slot].paths != FREE && graph->edges[slot].paths != key)
		slot = (slot + PROBE_STRIDE) & (((size_t)1 << graph->edge_bits) - 1);
	return &graph->edges[slot];
}

static bool grow_edges(struct graph *graph)
{
	struct edge *old = graph->edges;
	size_t old_count = old ? (size_t)1 << graph->edge_bits : 0;
	unsigned bits = old ? graph->edge_bits + 1 : FIRST_EDGE_BITS;
	struct edge *edges = malloc(sizeof(*edges) << bits);

	if (!edges)
		return false;
	graph->edges = memset(edges, 0xff, sizeof(*edges) << bits);
	graph->edge_bits = bits;
	graph->multiplier = edge_multiplier(bits);
	for (size_t i = 0; i < old_count; i++) {
		if (old[i].paths != FREE)
			*find_edge(graph, old[i].paths) = old[i];
	}
	free(old);
	return true;
}

uint32_t graph_node(struct graph *graph, uint32_t path)
{
	size_t node = MAX_OF(graph->node_count, 1);

	if (!ARRAY_RESERVE(graph->by_path, graph->path_capacity, (size_t)path + 1) ||
	    !ARRAY_RESERVE(graph->nodes, graph->node_capacity, node + 1))
		return 0;
	struct path_state *state = &graph->by_path[path];

	if (!state->node) {
		graph->nodes[node] = (struct node){
			.path = path,
			.degree = state->votes > 0,
			.favourite = state->votes ? state->favourite : NO_PATH,
		};
		state->node = (uint32_t)node;
		graph->node_count = node + 1;
	}
	return state->node;
}

static uint32_t node_of(const struct graph *graph, uint32_t path)
{
	return path == NO_PATH ? 0 : graph->by_path[path].node;
}

/*
 * The edge, which is added if it is new; NULL if out of memory. It moves to its first slot, since
 * finding it anywhere else costs a mispredicted branch.
 */
static const struct edge *add_edge(struct graph *graph, uint32_t from, uint32_t to)
{
	uint64_t key = edge_key((uint32_t[]){ from, to });
	struct edge *edge = find_edge(graph, key);

	if (edge->paths == FREE) {
		if (!graph_node(graph, to))
			return NULL;
		if (++graph->edge_count > (size_t)1 << (graph->edge_bits - 2)) {
			if (!grow_edges(graph))
				return NULL;
			edge = find_edge(graph, key);
		}
		struct node *node = &graph->nodes[node_of(graph, from)];

		*edge = (struct edge){ key, from != NO_PATH && to == node->favourite
						    ? 0
						    : node->degree++ };
		if (!edge->rank && from != NO_PATH)
			graph->usual[from] = to;
	}
	struct edge *home = home_of(graph, key);
	struct edge found = *edge;

	*edge = *home;
	*home = found;
	return home;
}

static bool reserve_usual(struct graph *graph, size_t path_count)
{
	size_t before = graph->usual_capacity;

	if (!ARRAY_RESERVE(graph->usual, graph->usual_capacity, path_count))
		return false;
	for (size_t path = before; path < graph->usual_capacity; path++)
		graph->usual[path] = NO_PATH;
	return true;
}

/* The usual successor of each of @count steps. */
static void expect_steps(const uint32_t *usual, const uint32_t *steps, size_t count,
			 uint32_t *expected)
{
#pragma GCC unroll 8
	for (size_t i = 0; i < count; i++)
		expected[i] = usual[steps[i]];
}

/*
 * The step before @steps must be there too. An edge that is new may get rank 0, and its place is
 * then dropped.
 */
static bool encode_batch(struct graph *graph, const uint32_t *steps, uint32_t count,
			 struct sparse_writer *column)
{
	uint32_t expected[SPARSE_BATCH], ranks[SPARSE_BATCH + SPARSE_SLACK];
	struct sparse_places places;
	size_t kept = 0;

	expect_steps(graph->usual, steps - 1, count, expected);
	sparse_find_unequal(column, &places, expected, steps, count);
	for (size_t i = 0, found = places.count; i < found; i++) {
		uint16_t place = places.at[i];
		const uint32_t *ends = steps + place - 1;
		const struct edge *edge = home_of(graph, edge_key(ends));

		if (__builtin_expect(edge->paths != edge_key(ends), 0)) {
			edge = add_edge(graph, ends[0], ends[1]);
			if (!edge)
				return false;
		}
		if (__builtin_expect(!edge->rank, 0))
			continue;
		places.at[kept] = place;
		ranks[kept++] = edge->rank;
	}
	places.count = kept;
	sparse_put_ranks(column, &places, ranks, count);
	return true;
}

static bool encode_step(struct graph *graph, uint32_t last, uint32_t step,
			struct sparse_writer *column)
{
	const struct edge *edge = add_edge(graph, last, step);
	struct sparse_places places;
	uint32_t ranks[1 + SPARSE_SLACK];

	if (!edge)
		return false;
	places.count = edge->rank != 0;
	places.at[0] = 0;
	ranks[0] = edge->rank;
	sparse_put_ranks(column, &places, ranks, 1);
	return true;
}

/* Elect each path's usual successor by a sample, so that later frames can give it rank 0. */
static void vote(struct graph *graph, const uint32_t *steps, uint32_t count)
{
	uint32_t first = count / 2;

	for (uint32_t i = first; i < first + count / STEPS_PER_VOTE; i++) {
		struct path_state *state = &graph->by_path[steps[i]];

		if (!state->votes)
			state->favourite = steps[i + 1];
		if (state->favourite != steps[i + 1])
			state->votes--;
		else if (state->votes < MOST_VOTES)
			state->votes++;
	}
}

bool graph_encode(struct graph *graph, uint32_t last, const struct qt_chunk *chunk,
		  struct sparse_writer *column, struct sink *record)
{
	const uint32_t *steps = chunk->steps;
	uint32_t count = chunk->step_count;

	if ((!graph->edges && !grow_edges(graph)) || !reserve_usual(graph, chunk->path_count) ||
	    (count && !encode_step(graph, last, steps[0], column)))
		return false;
	for (uint32_t done = 1; done < count; done += SPARSE_BATCH) {
		if (!encode_batch(graph, steps + done, MIN_OF(count - done, SPARSE_BATCH), column))
			return false;
	}
	for (uint32_t leg = 1; count >= LANDMARK_STEPS && leg < LEGS; leg++)
		sink_number(record, node_of(graph, steps[leg * (count / LEGS) - 1]));
	vote(graph, steps, count);
	return true;
}

/* The successors of every node in turn, by rank. Empties the table of edges. */
static uint32_t *take_successors(struct graph *graph)
{
	uint32_t *successors =
		calloc(graph->edge_count + graph->node_count + 1, sizeof(*successors));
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
		for (uint32_t rank = 0; rank < node->degree; rank++) {
			uint64_t successor = successors[node->row + rank];

			/* A rank that was kept for a favourite, which never came. */
			sink_signed(edges, successor ? successor - i : 0);
		}
		if (i)
			graph->by_path[node->path].node = 0;
		if (i && node->path < graph->usual_capacity)
			graph->usual[node->path] = NO_PATH;
		node->degree = 0;
	}
	graph->node_count = 0;
	free(successors);
}

void graph_free(struct graph *graph)
{
	free(graph->nodes);
	free(graph->by_path);
	free(graph->usual);
	free(graph->edges);
}
