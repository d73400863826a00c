#include "tools/cache/preload.h"

#include <qtrail/record.h>
#include <qtrail/symbols.h>

#include "base/thread.h"

/* Fewer are not worth a thread. */
#define FEWEST_BLOCKS 2048

/* The library keeps what it has read, so the answers are not needed here. */
static void *look_blocks_up(void *argument)
{
	struct preload *preload = argument;

	for (uint32_t id = preload->first; id < preload->end && !preload->must_stop; id++) {
		const struct qt_block *block = qt_trace_block(preload->trace, id);
		struct qt_line line;

		if (block->mapping && block->mapping->module)
			qt_lines_at(preload->trace, block->mapping, block->pc, &line, 1);
	}
	preload->is_busy = false;
	return NULL;
}

static void join(struct preload *preload)
{
	if (preload->has_thread)
		pthread_join(preload->thread, NULL);
	preload->has_thread = false;
}

void preload_more(struct preload *preload, const struct qt_run *run)
{
	const struct qt_trace *trace = qt_run_trace(run);
	uint32_t blocks = qt_trace_count(trace, QT_BLOCKS);

	if (blocks - preload->end < FEWEST_BLOCKS || preload->is_busy || qt_trace_file(trace) ||
	    qt_trace_info(trace)->system || qt_run_workers(run) == 1)
		return;
	join(preload);
	preload->trace = trace;
	preload->first = preload->end;
	preload->end = blocks;
	preload->is_busy = true;
	preload->has_thread = !spawn_thread(&preload->thread, look_blocks_up, preload);
}

void preload_stop(struct preload *preload)
{
	preload->must_stop = true;
	join(preload);
}
