#include "store/summary.h"

#include "base/array.h"
#include "store/format.h"

void summary_write(const struct summary *summary, struct sink *fields)
{
	sink_number(fields, summary->chunk_count);
	sink_number(fields, summary->stamp);
	sink_number(fields, summary->span_count);
	for (size_t i = 0; i < summary->span_count; i++) {
		const struct span *span = &summary->spans[i];

		sink_number(fields, span->stream);
		sink_number(fields, span->totals.position);
		sink_number(fields, span->end - span->totals.position);
		sink_number(fields, span->totals.instructions);
		sink_number(fields, span->totals.steps);
		sink_number(fields, span->totals.accesses);
		sink_number(fields, span->totals.events);
	}
}

int summary_read(struct summary *summary, struct scan fields, uint32_t stream_count)
{
	summary->chunk_count = scan_number(&fields);
	summary->stamp = scan_number(&fields);
	summary->span_count = scan_at_most(&fields, MIN_OF(stream_count, LIMIT_FRAME_STREAMS));
	if (!ARRAY_RESERVE(summary->spans, summary->span_capacity, summary->span_count))
		return -QT_ENOMEM;
	for (size_t i = 0; i < summary->span_count; i++) {
		struct span *span = &summary->spans[i];

		span->stream = scan_at_most(&fields, stream_count - 1);
		span->totals.position = scan_number(&fields);
		span->end = span->totals.position + scan_number(&fields);
		span->totals.instructions = scan_number(&fields);
		span->totals.steps = scan_number(&fields);
		span->totals.accesses = scan_number(&fields);
		span->totals.events = scan_number(&fields);
	}
	return fields.bad || !summary->span_count ? -QT_ECORRUPT : 0;
}

void span_add(struct span *span, const struct qt_chunk *chunk)
{
	span->end = chunk->position + chunk->insn_count;
	span->totals.instructions += chunk->insn_count;
	span->totals.steps += chunk->step_count;
	span->totals.accesses += chunk->access_count;
	span->totals.events += chunk->event_count;
}
