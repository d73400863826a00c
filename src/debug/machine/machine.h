/*
 * The timeline of a whole machine. Its exceptions take the place of signals, and its tasks that of
 * threads, each with a stream that is made up here. A handler belongs to the task that it
 * interrupts. The rest of src/debug needs no more than this to serve one.
 */
#ifndef DEBUG_MACHINE_H
#define DEBUG_MACHINE_H

#include "base/map.h"
#include "debug/timeline.h"
#include "wire/debugger.h"

/* A thread runs under one name, up to where the next turn of any begins. */
struct task_turn {
	uint64_t position, end;
	const struct qt_definition *identity; /* or NULL */
	bool is_final; /* the thread is gone after it */
};

struct machine {
	struct machine_thread {
		struct qt_stream stream; /* its tid is its index plus 1 */
		struct task_turn *turns;
		size_t turn_count, turn_capacity;
	} * threads;
	size_t thread_count;
	struct debug_pause *pauses; /* in order */
	size_t pause_count;
	/* While it loads: the first moment whose pauses have changed, since the player last looked.
	 */
	uint64_t revised_from;
	uint64_t *resets; /* positions */
	size_t reset_count;
	struct map programs; /* as in struct survey */
	uint64_t fault; /* the moment of one that no kernel tells of, or 0 */
};

/*
 * load.c: the part of timeline_load() that reads the file, and of timeline_unload(). Whenever
 * @progress is told, the timeline is a draft of what has been read. Its moments are final.
 */
int machine_load(struct timeline *timeline, const struct progress *progress,
		 struct qt_error *error);
void machine_free(struct machine *machine);

/* threads.c. The latest turn of the thread @tid, or NULL if there is no such thread at @moment. */
const struct task_turn *machine_turn(const struct timeline *timeline, int64_t tid, uint64_t moment);

/*
 * Where a step of @thread from @now ends; false if it does not. It passes over the handlers of
 * interrupts, unless it is @exact.
 */
bool machine_step(const struct timeline *timeline, const struct qt_stream *thread, uint64_t now,
		  bool backward, bool exact, uint64_t *found);

/* crash.c. The moment of the first oops, panic or fatal fault; or 0. It borrows the session's
 * @breakpoints, which are empty before and after. */
int machine_find_crash(struct timeline *timeline, struct breakpoints *breakpoints, uint64_t *moment,
		       struct qt_error *error);

#endif
