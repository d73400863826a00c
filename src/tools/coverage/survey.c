#include "tools/coverage/survey.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "tools/common/tool.h"

#define MAX_FRAMES 64

/* One unit's turn. */
struct visit {
	struct survey *survey;
	struct unit *unit;
	struct score *scores;
	unsigned listed;
};

/* A function's points, or a run of those in none. */
struct stretch {
	const struct qt_symbol *function;
	const struct point *first, *end;
};

static void add_finding(const struct visit *visit, enum measure measure, struct finding finding)
{
	struct findings *list = &visit->survey->findings[measure];

	if (!(visit->listed & 1U << measure))
		return;
	finding.unit = visit->unit;
	if (ARRAY_RESERVE(list->items, list->capacity, list->count + 1))
		list->items[list->count++] = finding;
	else
		visit->survey->failed = true;
}

/* Give @finding the innermost source line of its address; or the outermost, of @frames. */
static bool find_line(const struct unit *unit, struct finding *finding, size_t frames)
{
	struct qt_line lines[MAX_FRAMES];
	size_t count = qt_lines_at(unit->trace, unit->mapping, finding->address + unit->bias, lines,
				   frames);

	if (!count || !lines[count - 1].line || !*lines[count - 1].file)
		return false;
	finding->file = lines[count - 1].file;
	finding->line = lines[count - 1].line;
	return true;
}

static void add_blocks(const struct visit *visit, const struct stretch *stretch)
{
	for (const struct point *point = stretch->first; point < stretch->end;) {
		struct finding block = { .address = point->address, .function = stretch->function };

		do {
			block.count = MAX_OF(block.count, point->count);
			block.size = point->address + point->size - block.address;
			score_add(&visit->scores[MEASURE_INSNS], point->count);
		} while (++point < stretch->end && !point->leads);
		score_add(&visit->scores[MEASURE_BLOCKS], block.count);
		add_finding(visit, MEASURE_BLOCKS, block);
	}
}

static void add_branch(const struct visit *visit, const struct point *point, struct finding branch)
{
	struct unit *unit = visit->unit;

	if (!(point->flags & QT_INSN_INDIRECT))
		visit->survey->failed |= !unit_edge(unit, point->address, unit, point->target);
	if (!(point->flags & QT_INSN_CONDITIONAL))
		return;
	visit->survey->failed |= !unit_edge(unit, point->address, unit, point_next(point));
	for (int taken = 0; taken < 2; taken++) {
		branch.outcomes[taken] = point->outcomes[taken];
		score_add(&visit->scores[MEASURE_BRANCHES], point->outcomes[taken]);
	}
	add_finding(visit, MEASURE_BRANCHES, branch);
}

static int by_line(const void *left, const void *right)
{
	const struct finding *a = left;
	const struct finding *b = right;
	int order = a->file == b->file ? 0 : strcmp(a->file ? a->file : "", b->file ? b->file : "");

	return order ? order : COMPARE(a->line, b->line);
}

/* Make one finding of each line, from @first on, with the sum or else the highest of its counts. */
static void fold_lines(struct findings *lines, size_t first, bool sum)
{
	size_t kept = first;

	if (lines->count == first)
		return;
	tool_sort(lines->items + first, lines->count - first, sizeof(*lines->items), by_line);
	for (size_t i = first; i < lines->count; i++) {
		const struct finding *line = &lines->items[i];

		if (kept == first || by_line(&lines->items[kept - 1], line) != 0) {
			lines->items[kept++] = *line;
			continue;
		}
		uint64_t *count = &lines->items[kept - 1].count;

		*count = sum ? *count + line->count : MAX_OF(*count, line->count);
	}
	lines->count = kept;
}

static void add_lines_and_branches(const struct visit *visit, const struct stretch *stretch,
				   bool has_lines)
{
	struct findings *lines = &visit->survey->findings[MEASURE_LINES];
	size_t first = lines->count;

	for (const struct point *point = stretch->first; point < stretch->end; point++) {
		struct finding here = {
			.address = point->address,
			.count = point->count,
			.function = stretch->function,
		};

		if (has_lines && find_line(visit->unit, &here, 1))
			add_finding(visit, MEASURE_LINES, here);
		if (point_is_branch(point))
			add_branch(visit, point, here);
	}
	/* In one function, a line ran as often as its busiest instruction. */
	fold_lines(lines, first, false);
}

static void add_function(const struct visit *visit, const struct stretch *stretch,
			 struct finding function)
{
	function.function = stretch->function;
	function.count = stretch->first->count;
	for (const struct point *point = stretch->first; point < stretch->end; point++) {
		score_add(&function.insns, point->count);
		/* A loop that begins at the entry makes no calls. */
		if (point->flow == QT_FLOW_JUMP && !(point->flags & QT_INSN_INDIRECT) &&
		    point->target == function.address)
			function.count -= MIN_OF(function.count, point->outcomes[1]);
	}
	score_add(&visit->scores[MEASURE_FUNCTIONS], function.insns.covered);
	add_finding(visit, MEASURE_FUNCTIONS, function);
}

static void add_stretch(const struct visit *visit, const struct stretch *stretch)
{
	struct finding entry = { .address = stretch->first->address };
	bool has_lines = find_line(visit->unit, &entry, MAX_FRAMES);

	add_blocks(visit, stretch);
	add_lines_and_branches(visit, stretch, has_lines);
	if (stretch->function && !(stretch->function->flags & QT_SYMBOL_STUB))
		add_function(visit, stretch, entry);
}

static const struct qt_symbol *function_at(const struct unit *unit, uint64_t address, uint64_t *end)
{
	uint64_t offset = 0;
	const struct qt_symbol *function =
		qt_function_at(unit->trace, unit->mapping, address + unit->bias, &offset);

	*end = function ? address - offset + function->size : address;
	return function;
}

static void add_points(const struct visit *visit, const struct point *points, size_t count)
{
	for (const struct point *point = points; point < points + count;) {
		uint64_t end;
		struct stretch stretch = { function_at(visit->unit, point->address, &end), point };

		do
			point++;
		while (point < points + count &&
		       (point->address < end ||
			function_at(visit->unit, point->address, &end) == stretch.function));
		stretch.end = point;
		/* Tables that lie among the code are not code. */
		if (!stretch.function || (stretch.function->flags & QT_SYMBOL_CODE))
			add_stretch(visit, &stretch);
	}
}

static int by_address(const void *left, const void *right)
{
	const struct finding *a = left;
	const struct finding *b = right;
	int order = strcmp(unit_name(a->unit), unit_name(b->unit));

	return order ? order : COMPARE(a->address, b->address);
}

static int by_line_and_address(const void *left, const void *right)
{
	int order = by_line(left, right);

	return order ? order : by_address(left, right);
}

static int by_ends(const void *left, const void *right)
{
	const struct finding *a = left;
	const struct finding *b = right;
	int order = by_address(a, b);

	if (!order)
		order = strcmp(unit_name(a->to.unit), unit_name(b->to.unit));
	return order ? order : COMPARE(a->to.address, b->to.address);
}

static void add_edges(const struct visit *visit)
{
	const struct edge *edge;

	for (size_t i = 0; (edge = map_next(&visit->unit->edges, &i, NULL));) {
		struct finding finding = {
			.address = edge->from,
			.count = edge->count,
			.to = { edge->to_unit, edge->to },
		};

		score_add(&visit->scores[MEASURE_EDGES], edge->count);
		add_finding(visit, MEASURE_EDGES, finding);
	}
}

static struct score score_lines(struct findings *lines, size_t first)
{
	struct score score = { 0 };

	fold_lines(lines, first, true);
	for (size_t i = first; i < lines->count; i++)
		score_add(&score, lines->items[i].count);
	return score;
}

static int add_unit(struct survey *survey, struct unit *unit, unsigned listed)
{
	size_t first_line = survey->findings[MEASURE_LINES].count;
	struct point *points;
	size_t count;

	if (!ARRAY_RESERVE(survey->units, survey->unit_capacity, survey->unit_count + 1))
		return -QT_ENOMEM;
	struct unit_scores *row = &survey->units[survey->unit_count++];
	struct visit visit = { survey, unit, row->scores, listed };

	row->unit = unit;
	if (unit_points(unit, &points, &count, &row->unread))
		return -QT_ENOMEM;
	add_points(&visit, points, count);
	free(points);
	add_edges(&visit);
	row->scores[MEASURE_LINES] = score_lines(&survey->findings[MEASURE_LINES], first_line);
	for (enum measure measure = 0; measure < MEASURES; measure++) {
		survey->totals[measure].covered += row->scores[measure].covered;
		survey->totals[measure].total += row->scores[measure].total;
	}
	return survey->failed ? -QT_ENOMEM : 0;
}

static void sort_findings(struct findings *list, int (*compare)(const void *, const void *))
{
	tool_sort(list->items, list->count, sizeof(*list->items), compare);
}

int survey_make(struct survey *survey, struct coverage *coverage, unsigned listed)
{
	listed |= 1U << MEASURE_FUNCTIONS | 1U << MEASURE_LINES | 1U << MEASURE_BRANCHES;
	for (struct unit *unit = coverage->units; unit; unit = unit->next) {
		if (unit->points.count && add_unit(survey, unit, listed))
			return -QT_ENOMEM;
	}
	/* A header's lines may be in several modules. */
	survey->totals[MEASURE_LINES] = score_lines(&survey->findings[MEASURE_LINES], 0);
	sort_findings(&survey->findings[MEASURE_EDGES], by_ends);
	sort_findings(&survey->findings[MEASURE_FUNCTIONS], by_line_and_address);
	sort_findings(&survey->findings[MEASURE_BRANCHES], by_line_and_address);
	return 0;
}

const struct finding *survey_in_file(const struct survey *survey, enum measure measure,
				     const char *file, size_t *cursor)
{
	const struct findings *list = &survey->findings[measure];

	for (; *cursor < list->count; ++*cursor) {
		const struct finding *finding = &list->items[*cursor];
		int order = finding->file ? strcmp(finding->file, file) : -1;

		if (order > 0)
			break;
		if (order == 0) {
			++*cursor;
			return finding;
		}
	}
	return NULL;
}

void survey_free(struct survey *survey)
{
	for (enum measure measure = 0; measure < MEASURES; measure++)
		free(survey->findings[measure].items);
	free(survey->units);
}
