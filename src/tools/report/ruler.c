#include "tools/report/ruler.h"

#define FIRST_WIDTH 32

uint64_t ruler_width(const struct ruler *ruler)
{
	return (uint64_t)FIRST_WIDTH << ruler->doublings;
}

bool ruler_widen(struct ruler *ruler, const struct qt_chunk *chunk)
{
	bool full = (ruler->clock + chunk->insn_count) / ruler_width(ruler) >= COLUMNS;

	ruler->doublings += full;
	return full;
}

void pair_columns(uint64_t counts[COLUMNS])
{
	for (size_t i = 0; i < COLUMNS; i++)
		counts[i] = i < COLUMNS / 2 ? counts[2 * i] + counts[2 * i + 1] : 0;
}

bool ruler_next(struct ruler *ruler, const struct qt_chunk *chunk, struct span *span)
{
	uint64_t column = ruler->clock / ruler_width(ruler);
	uint64_t end = (column + 1) * ruler_width(ruler);

	if (span->last)
		return false;
	span->column = (uint32_t)column;
	span->step = span->step_end;
	span->access = span->access_end;
	if (!span->step && ruler->clock + chunk->insn_count < end) {
		ruler->clock += chunk->insn_count;
		span->step_end = chunk->step_count;
		span->access_end = chunk->access_count;
	}
	while (span->step_end < chunk->step_count && ruler->clock < end) {
		const struct qt_path *path = chunk->paths[chunk->steps[span->step_end++]];

		ruler->clock += path->insn_count;
		span->access_end += path->site_count;
	}
	span->last = span->step_end == chunk->step_count;
	return true;
}
