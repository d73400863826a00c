/* The instructions of a module's file and those that ran, as one list cut into basic blocks. */
#include <stdlib.h>

#include "tools/common/tool.h"
#include "tools/coverage/survey.h"

static int by_address(const void *left, const void *right)
{
	return COMPARE(((const struct point *)left)->address,
		       ((const struct point *)right)->address);
}

static int by_pc(const void *left, const void *right)
{
	return COMPARE(((const struct qt_insn *)left)->pc, ((const struct qt_insn *)right)->pc);
}

/* @ran is the end of @points. Where the file was misread or changed, what ran is right. */
static size_t merge(struct point *points, const struct qt_insn *insns, size_t insn_count,
		    size_t ran_count)
{
	const struct point *ran = points + insn_count;
	const struct point *ran_end = ran + ran_count;
	uint64_t taken_upto = 0;
	size_t count = 0;

	for (size_t i = 0; i < insn_count; i++) {
		for (; ran < ran_end && ran->address < insns[i].pc + insns[i].size; ran++) {
			taken_upto = ran->address + ran->size;
			points[count++] = *ran;
		}
		if (insns[i].pc >= taken_upto)
			points[count++] = point_of(&insns[i], 0);
	}
	while (ran < ran_end)
		points[count++] = *ran++;
	return count;
}

static void lead_at(struct point *points, size_t count, uint64_t address)
{
	struct point key = { .address = address };
	struct point *point = bsearch(&key, points, count, sizeof(key), by_address);

	if (point)
		point->leads = true;
}

static void find_leaders(const struct unit *unit, struct point *points, size_t count)
{
	const struct edge *edge;
	uint64_t expected = 0;
	uint64_t block_end = 0;

	for (struct point *point = points; point < points + count; point++) {
		point->leads |= point->address != expected || point->address == block_end;
		expected = point->address + point->size;
		if (point->flow != QT_FLOW_NEXT && point->flow != QT_FLOW_UNKNOWN)
			block_end = point_next(point);
		if (point_is_branch(point) && !(point->flags & QT_INSN_INDIRECT))
			lead_at(points, count, point->target);
	}
	for (size_t i = 0; count && (edge = map_next(&unit->edges, &i, NULL));) {
		if (edge->to_unit == unit)
			lead_at(points, count, edge->to);
	}
}

int unit_points(const struct unit *unit, struct point **points, size_t *count, bool *unread)
{
	struct qt_insn *insns = NULL;
	size_t insn_count = 0;
	size_t ran_count = 0;
	const struct point *point;

	if (unit->module && qt_module_code(unit->module, &insns, &insn_count))
		return -QT_ENOMEM;
	*unread = unit->module && !insn_count;
	*points = calloc(insn_count + unit->points.count + 1, sizeof(**points));
	if (*points) {
		for (size_t i = 0; (point = map_next(&unit->points, &i, NULL));)
			(*points)[insn_count + ran_count++] = *point;
		tool_sort(*points + insn_count, ran_count, sizeof(**points), by_address);
		for (size_t i = 1; i < insn_count; i++) {
			if (insns[i].pc < insns[i - 1].pc)
				tool_sort(insns, insn_count, sizeof(*insns), by_pc);
		}
		*count = merge(*points, insns, insn_count, ran_count);
		find_leaders(unit, *points, *count);
	}
	free(insns);
	return *points ? 0 : -QT_ENOMEM;
}
