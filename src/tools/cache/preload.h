/*
 * Reads the names and source lines of a live program's code while it still runs. The tables need
 * them all, and would otherwise read them at the end, on one core.
 */
#ifndef TOOLS_CACHE_PRELOAD_H
#define TOOLS_CACHE_PRELOAD_H

#include <qtrail/analysis.h>

#include <pthread.h>
#include <stdatomic.h>

/* A zeroed one is idle. */
struct preload {
	const struct qt_trace *trace;
	uint32_t first, end; /* the blocks that its latest thread was given */
	pthread_t thread;
	bool has_thread;
	atomic_bool is_busy, must_stop;
};

/* Begin with the blocks that are new, if there are enough and it is idle. */
void preload_more(struct preload *preload, const struct qt_run *run);

/* Call this before the trace is closed. */
void preload_stop(struct preload *preload);

#endif
