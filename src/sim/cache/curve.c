#include "sim/cache/curve.h"

#include <stdlib.h>
#include <string.h>

#include <qtrail/guest.h>

#include "base/array.h"
#include "common/branches.h"
#include "common/devices.h"
#include "common/tool.h"
#include "sim/cache/cache.h"
#include "sim/cache/reuse_batch.h"
#include "sim/vectors.h"

/* An access of 16 bytes touches no more lines of 4. */
#define MOST_LINES 5

/* Uses on their way to a struct reuse. An echo, of the line just used, changes no other distance.
 */
struct uses {
	struct reuse *reuse;
	uint32_t process;
	bool ok;
	size_t count;
	uint64_t total; /* with the echoes */
	uint64_t latest; /* line */
	uint64_t lines[REUSE_BATCH];
};

static void begin_uses(struct uses *uses, struct reuse *reuse)
{
	uses->reuse = reuse;
	uses->count = uses->total = 0;
	uses->latest = NO_LINE;
}

static void flush(struct uses *uses)
{
	uint64_t echoes = uses->total - uses->count;

	uses->ok = uses->ok && reuse_touch_batch(uses->reuse, uses->lines, uses->count,
						 uses->process, host_has_vectors());
	uses->reuse->uses += echoes;
	uses->reuse->uses_in[reuse_band(0)] += echoes;
	uses->count = uses->total = 0;
}

static void use_code(struct uses *uses, const struct layout *layout, uint64_t line_mark)
{
	const struct fetch *fetches = layout->fetches;
	const uint32_t *id = layout->fetch_ids, *end = id + layout->fetch_id_count;
	uint64_t left = layout->counted_fetches;

	do {
		size_t count = 0;

		for (const uint32_t *stop = id + MIN_OF(end - id, REUSE_BATCH); id < stop; id++) {
			if (!fetches[*id].is_open)
				uses->lines[count++] = fetch_line(&fetches[*id], line_mark);
		}
		uses->count = count;
		uses->total = id == end ? left : count;
		left -= uses->total;
		flush(uses);
	} while (id < end);
}

struct accesses {
	const uint64_t *addresses;
	const uint8_t *shapes;
	uint64_t mark;
	unsigned shift;
};

static inline void use_access(struct uses *uses, const struct accesses *accesses, size_t index)
{
	uint64_t address = accesses->addresses[index];
	uint64_t line = (address ^ accesses->mark) >> accesses->shift;
	uint64_t crossed = lines_crossed(address, accesses->shapes[index] / 2 + 1, accesses->shift);
	size_t count = uses->count;

	uses->lines[count] = line;
	count += line != uses->latest;
	for (uint64_t i = 0; i < crossed; i++)
		uses->lines[count++] = ++line;
	uses->count = count;
	uses->total += 1 + crossed;
	uses->latest = line;
}

#ifdef __x86_64__
/* Go on from @first, four at a time, while each lies in one line. Returns the one after them. */
HOST_VECTORS static size_t use_fours(struct uses *uses, const struct accesses *accesses,
				     size_t first, size_t end)
{
	const struct accesses own = *accesses;
	const longs shifts = (longs){ 0 } + own.shift, line_bits = ~(longs){ 0 } << shifts;
	__m256i turned = _mm256_set1_epi64x((int64_t)uses->latest);
	size_t count = uses->count, index = first;

	for (end = MIN_OF(end, first + REUSE_BATCH - MOST_LINES - count); index + 4 <= end;
	     index += 4) {
		longs addresses = (longs)vector_load(own.addresses + index);
		longs shapes = (longs)_mm256_cvtepu8_epi64(_mm_loadu_si32(own.shapes + index));

		if (!_mm256_testz_si256((__m256i)(addresses ^ (addresses + shapes / 2)),
					(__m256i)line_bits))
			break;
		longs lines = (addresses ^ own.mark) >> shifts;
		__m256i carried = turned;

		turned = _mm256_permute4x64_epi64((__m256i)lines, 0x93);
		unsigned kept =
			UINT8_MAX ^
			(unsigned)_mm256_movemask_ps(
				(__m256)(lines == (longs)_mm256_blend_epi32(turned, carried, 3)));

		vector_store(uses->lines + count, pick_words((words)lines, list_bits(kept)));
		count += (unsigned)__builtin_popcount(kept) / 2;
	}
	uses->count = count;
	uses->total += index - first;
	uses->latest = ((longs)turned)[0];
	return index;
}
#endif

/* Those from @index to @end, where no device is. */
static void use_accesses(struct uses *uses, const struct accesses *accesses, size_t index,
			 size_t end)
{
	while (index < end) {
		if (uses->count > REUSE_BATCH - MOST_LINES)
			flush(uses);
#ifdef __x86_64__
		if (host_has_vectors() && (index = use_fours(uses, accesses, index, end)) == end)
			break;
#endif
		use_access(uses, accesses, index++);
	}
}

static void use_data(struct uses *uses, const struct qt_chunk *chunk,
		     const struct accesses *accesses)
{
	struct device_cursor devices = device_first(chunk);

	for (uint32_t index = 0; index < chunk->access_count;) {
		if (device_has(&devices, index)) {
			index++;
			continue;
		}
		uint32_t end = MIN_OF(chunk->access_count, devices.access);

		use_accesses(uses, accesses, index, end);
		index = end;
	}
	flush(uses);
}

static bool calls_exit_group(const struct qt_chunk *chunk)
{
	for (uint32_t i = 0; i < chunk->event_count; i++) {
		const struct qt_event *event = &chunk->events[i];
		const char *name = event->kind == QT_EVENT_SYSCALL
					   ? qt_syscall_name(chunk->trace, event->number)
					   : NULL;

		if (name && strcmp(name, "exit_group") == 0)
			return true;
	}
	return false;
}

static bool count_streams(struct curve *curve, const struct qt_trace *trace)
{
	const struct qt_stream *stream;

	for (; (stream = qt_trace_stream(trace, curve->streams_counted));
	     curve->streams_counted++) {
		if (!ARRAY_RESERVE(curve->processes, curve->process_capacity,
				   stream->process->id + (size_t)1))
			return false;
		curve->processes[stream->process->id].open_streams++;
	}
	return true;
}

static bool notice_end(struct curve *curve, const struct qt_chunk *chunk)
{
	if (!count_streams(curve, chunk->trace))
		return false;
	uint32_t id = chunk->stream->process->id;
	struct curve_process *process = &curve->processes[id];

	process->is_ending |= calls_exit_group(chunk);
	if (!chunk_ends_stream(chunk))
		return true;
	uint32_t how = chunk->events[chunk->event_count - 1].number;

	/* If a thread leaves alone, or only its trace ends, one that it made may yet begin. */
	process->is_ending |= how != QT_END_EXIT && how != QT_END_CUT;
	return --process->open_streams || !process->is_ending ||
	       (reuse_end_process(&curve->data, id) && reuse_end_process(&curve->code, id));
}

int curve_run(struct curve *curve, const struct qt_chunk *chunk, const struct layout *known)
{
	unsigned shift = (unsigned)__builtin_ctzll(curve->line);
	struct uses uses;
	uint64_t mark = 0;

	if (!known || known->line_shift != shift) {
		curve->layout.line_shift = shift;
		known = layout_chunk(&curve->layout, chunk) ? &curve->layout : NULL;
	}
	if (!known || !spaces_mark(&curve->spaces, chunk, &mark))
		return -QT_ENOMEM;
	uses.process = chunk->stream->process->id;
	uses.ok = true;
	begin_uses(&uses, &curve->code);
	use_code(&uses, known, mark >> shift);
	begin_uses(&uses, &curve->data);
	use_data(&uses, chunk,
		 &(struct accesses){ memory_addresses(chunk), known->shapes,
				     chunk->physical ? 0 : mark, shift });
	return uses.ok && notice_end(curve, chunk) ? 0 : -QT_ENOMEM;
}

uint64_t curve_next(const struct curve *curve, uint64_t lines)
{
	if (lines >= MAX_OF(curve->data.footprint, curve->code.footprint))
		return 0;
	return is_power_of_two(lines) ? lines + (lines + 1) / 2 : lines + lines / 3;
}

int curve_report(struct qt_run *run, const struct curve *curve)
{
	static const struct qt_column columns[] = {
		{ "size", QT_COL_BYTES },	    { "data_misses", QT_COL_COUNT },
		{ "data_miss_rate", QT_COL_RATIO }, { "code_misses", QT_COL_COUNT },
		{ "code_miss_rate", QT_COL_RATIO },
	};
	struct qt_table *table;
	int err = qt_run_table(run, &TABLE_SPEC("curve", columns, 0), &table);

	for (uint64_t lines = 1; lines && !err; lines = curve_next(curve, lines)) {
		uint64_t data = reuse_misses(&curve->data, lines);
		uint64_t code = reuse_misses(&curve->code, lines);
		union qt_cell cells[] = {
			{ .u64 = lines * curve->line },
			{ .u64 = data },
			{ .real = tool_ratio(data, curve->data.uses) },
			{ .u64 = code },
			{ .real = tool_ratio(code, curve->code.uses) },
		};

		err = qt_table_add_row(table, cells);
	}
	return err;
}

void curve_free(struct curve *curve)
{
	reuse_free(&curve->data);
	reuse_free(&curve->code);
	map_free(&curve->spaces.marks);
	layout_free(&curve->layout);
	free(curve->processes);
}
