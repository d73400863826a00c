/* What each thread ran in each column of time. */
#include <stdlib.h>

#include "base/array.h"
#include "common/tool.h"
#include "tools/report/report.h"

#define MAX_THREADS 24 /* the others share one more row */
#define MAX_FUNCTIONS 6 /* in a column of a thread; likewise */
#define NO_FUNCTION UINT32_MAX

struct strand {
	const struct qt_stream *stream;
	uint64_t instructions;
	struct map cells; /* from a column and a function's id to instructions */
};

struct cell {
	int64_t function; /* its id; when it is written, its row in the page, or -1 */
	uint64_t instructions;
};

static int add(struct map *cells, uint64_t column, uint32_t function, uint64_t instructions)
{
	uint64_t *cell = map_insert(cells, column << 32 | function, sizeof(*cell));

	if (!cell)
		return -QT_ENOMEM;
	*cell += instructions;
	return 0;
}

/* Turn the counts of paths into cells. */
static int settle_counts(struct timeline *timeline)
{
	int err = 0;

	while (timeline->touched_count) {
		const struct qt_path *path = timeline->touched[--timeline->touched_count];
		struct strand *strand = &timeline->strands[timeline->stream];

		for (uint32_t insn = 0, end; insn < path->insn_count && !err; insn = end) {
			const struct qt_function *function =
				qt_stacks_function_at(timeline->stacks, path, insn, &end);
			uint64_t instructions =
				timeline->counts[path->id] * (MIN_OF(end, path->insn_count) - insn);

			strand->instructions += instructions;
			err = add(&strand->cells, timeline->column,
				  function ? function->id : NO_FUNCTION, instructions);
		}
		timeline->counts[path->id] = 0;
	}
	return err;
}

int timeline_read(struct timeline *timeline, const struct qt_stacks *stacks,
		  const struct qt_chunk *chunk, const struct span *span)
{
	bool goes_on = timeline->stream == chunk->stream->id && timeline->column == span->column;

	if ((!goes_on && settle_counts(timeline)) ||
	    !ARRAY_RESERVE(timeline->strands, timeline->strand_capacity,
			   chunk->stream->id + (size_t)1) ||
	    !ARRAY_RESERVE(timeline->counts, timeline->count_capacity, chunk->path_count) ||
	    !ARRAY_RESERVE(timeline->touched, timeline->touched_capacity, chunk->path_count))
		return -QT_ENOMEM;
	const uint32_t *steps = chunk->steps;
	uint64_t *counts = timeline->counts;

	timeline->strands[chunk->stream->id].stream = chunk->stream;
	timeline->stacks = stacks;
	timeline->stream = chunk->stream->id;
	timeline->column = span->column;
	for (size_t step = span->step, end = span->step_end; step < end; step++) {
		if (!counts[steps[step]]++)
			timeline->touched[timeline->touched_count++] = chunk->paths[steps[step]];
	}
	return 0;
}

static int by_function(const void *left, const void *right)
{
	return ORDER_OF(((const struct cell *)left)->function,
			((const struct cell *)right)->function);
}

/* Leave one cell for each function. */
static void join_cells(struct column *column)
{
	struct cell *cells = column->cells;
	size_t kept = 0;

	tool_sort(cells, column->count, sizeof(*cells), by_function);
	for (size_t i = 0; i < column->count; i++) {
		if (kept && cells[kept - 1].function == cells[i].function)
			cells[kept - 1].instructions += cells[i].instructions;
		else
			cells[kept++] = cells[i];
	}
	column->count = kept;
}

static int add_cell(struct column *column, struct cell cell)
{
	if (column->count == column->capacity) {
		join_cells(column);
		if (!ARRAY_RESERVE(column->cells, column->capacity,
				   column->count + column->count / 8 + 1))
			return -QT_ENOMEM;
	}
	column->cells[column->count++] = cell;
	return 0;
}

static void free_columns(struct column columns[COLUMNS])
{
	for (size_t i = 0; i < COLUMNS; i++)
		free(columns[i].cells);
}

/* Empty the cells of @strand into @columns, where they take a fraction of the room. */
static int pour(struct column columns[COLUMNS], struct strand *strand)
{
	const uint64_t *cell;
	uint64_t key;
	int err = 0;

	for (size_t cursor = 0; !err && (cell = map_next(&strand->cells, &cursor, &key));)
		err = add_cell(&columns[key >> 32], (struct cell){ (uint32_t)key, *cell });
	map_free(&strand->cells);
	return err;
}

static int widen_strand(struct strand *strand)
{
	struct map wider = { 0 };
	const uint64_t *cell;
	uint64_t key;
	int err = 0;

	for (size_t cursor = 0; !err && (cell = map_next(&strand->cells, &cursor, &key));)
		err = add(&wider, (key >> 32) / 2, (uint32_t)key, *cell);
	map_free(&strand->cells);
	strand->cells = wider;
	return err;
}

int timeline_widen(struct timeline *timeline)
{
	int err = settle_counts(timeline);

	for (size_t i = 0; !err && i < COLUMNS; i++) {
		struct column old = timeline->others[i];

		timeline->others[i] = (struct column){ 0 };
		for (size_t j = 0; !err && j < old.count; j++)
			err = add_cell(&timeline->others[i / 2], old.cells[j]);
		free(old.cells);
	}
	for (size_t i = 0; !err && i < timeline->strand_capacity; i++)
		err = widen_strand(&timeline->strands[i]);
	return err;
}

static int by_stream(const void *left, const void *right)
{
	const struct strand *a = left;
	const struct strand *b = right;

	return ORDER_OF(a->stream ? a->stream->id : 0, b->stream ? b->stream->id : 0);
}

static int by_work(const void *left, const void *right)
{
	int order = ORDER_OF(((const struct strand *)right)->instructions,
			     ((const struct strand *)left)->instructions);

	return order ? order : by_stream(left, right);
}

int timeline_end_stream(struct timeline *timeline, const struct qt_stream *stream)
{
	struct strand *strands = timeline->strands;
	size_t least = 0;

	if (settle_counts(timeline) ||
	    !ARRAY_RESERVE(timeline->ended, timeline->ended_capacity, timeline->ended_count + 1))
		return -QT_ENOMEM;
	uint32_t *ended = timeline->ended;

	ended[timeline->ended_count++] = stream->id;
	if (timeline->ended_count <= MAX_THREADS)
		return 0;
	for (size_t i = 1; i < timeline->ended_count; i++) {
		if (by_work(&strands[ended[i]], &strands[ended[least]]) > 0)
			least = i;
	}
	struct strand *strand = &strands[ended[least]];

	ended[least] = ended[--timeline->ended_count];
	return pour(timeline->others, strand);
}

/* The functions with a row come first, and of those the busiest. */
static int by_rank(const void *left, const void *right)
{
	const struct cell *a = left;
	const struct cell *b = right;

	if ((a->function < 0) != (b->function < 0))
		return a->function < 0 ? 1 : -1;
	return a->instructions != b->instructions ? ORDER_OF(b->instructions, a->instructions)
						  : ORDER_OF(a->function, b->function);
}

static void write_column(struct report *report, size_t thread, size_t index, struct column *column)
{
	struct cell *cells = column->cells;

	if (!cells)
		return;
	join_cells(column);
	for (size_t i = 0; i < column->count; i++)
		cells[i].function =
			cells[i].function == NO_FUNCTION ? -1 : report->listed[cells[i].function];
	tool_sort(cells, column->count, sizeof(*cells), by_rank);
	for (size_t i = 0; i < column->count; i++) {
		struct cell cell = cells[i];

		if (i == MAX_FUNCTIONS)
			cell.function = -1;
		while (cell.function < 0 && i + 1 < column->count)
			cell.instructions += cells[++i].instructions;
		if (cell.instructions)
			json_row(&report->json, (union qt_cell[]){ { thread },
								   { index },
								   { .i64 = cell.function },
								   { cell.instructions } });
	}
}

static int write_cells(struct report *report, size_t thread)
{
	struct column own[COLUMNS] = { 0 };
	struct column *columns = thread == MAX_THREADS ? report->timeline.others : own;
	int err = pour(columns, &report->timeline.strands[thread]);

	for (size_t i = 0; !err && i < COLUMNS; i++)
		write_column(report, thread, i, &columns[i]);
	free_columns(own);
	return err;
}

static void write_threads(struct report *report, size_t shown, size_t count)
{
	static const struct qt_column columns[] = {
		{ "threads", QT_COL_COUNT },	  { "program", QT_COL_TEXT, NAME_WIDTH },
		{ "tid", QT_COL_NUMBER },	  { "cpu", QT_COL_NUMBER },
		{ "instructions", QT_COL_COUNT }, { "pid", QT_COL_NUMBER },
	};

	json_table(&report->json, "threads", columns, QT_COUNT(columns));
	for (size_t i = 0; i < shown; i++) {
		const struct strand *strand = &report->timeline.strands[i];
		union qt_cell cells[] = {
			{ i == MAX_THREADS ? count - MAX_THREADS : 1 },
			{ .text = strand->stream->process->program },
			{ .i64 = strand->stream->tid },
			{ strand->stream->cpu },
			{ strand->instructions },
			{ .i64 = strand->stream->process->pid },
		};

		json_row(&report->json, cells);
	}
}

static int count_population(const struct strand *strands, size_t count, struct population *out)
{
	struct map processes = { 0 }, threads = { 0 }, execs = { 0 };
	bool failed = false;

	for (size_t i = 0; !failed && i < count; i++) {
		const struct qt_stream *stream = strands[i].stream;
		const struct qt_process *first = stream->process;

		while (first->parent && !first->forked)
			first = first->parent;
		failed = !map_insert(&processes, first->id, 1) ||
			 !map_insert(&threads,
				     (uint64_t)first->id << 32 | (uint32_t)stream_number(stream),
				     1) ||
			 (first != stream->process && !map_insert(&execs, stream->process->id, 1));
	}
	*out = (struct population){ processes.count, threads.count, execs.count };
	map_free(&processes);
	map_free(&threads);
	map_free(&execs);
	return failed ? -QT_ENOMEM : 0;
}

int timeline_write(struct report *report)
{
	static const struct qt_column columns[] = {
		{ "thread", QT_COL_COUNT },
		{ "column", QT_COL_COUNT },
		{ "function", QT_COL_NUMBER },
		{ "instructions", QT_COL_COUNT },
	};
	struct strand *strands = report->timeline.strands;
	size_t capacity = report->timeline.strand_capacity;
	size_t count = 0;

	if (settle_counts(&report->timeline))
		return -QT_ENOMEM;
	tool_sort(strands, capacity, sizeof(*strands), by_work);
	while (count < capacity && strands[count].instructions)
		count++;
	tool_sort(strands, MIN_OF(count, MAX_THREADS), sizeof(*strands), by_stream);
	size_t shown = MIN_OF(count, MAX_THREADS + 1);
	int err = count_population(strands, count, &report->population);

	for (size_t i = shown; !err && i < count; i++) {
		strands[MAX_THREADS].instructions += strands[i].instructions;
		err = pour(report->timeline.others, &strands[i]);
	}
	write_threads(report, shown, count);
	json_table(&report->json, "timeline", columns, QT_COUNT(columns));
	for (size_t i = 0; !err && i < shown; i++)
		err = write_cells(report, i);
	return err;
}

void timeline_free(struct timeline *timeline)
{
	for (size_t i = 0; i < timeline->strand_capacity; i++)
		map_free(&timeline->strands[i].cells);
	free_columns(timeline->others);
	free(timeline->ended);
	free(timeline->strands);
	free(timeline->counts);
	free((void *)timeline->touched);
}
