/* Reading two executions side by side, to find where they part. */
#ifndef QTRAIL_LOCKSTEP_H
#define QTRAIL_LOCKSTEP_H

#include <qtrail/source.h>
#include <qtrail/table.h>

struct qt_lockstep_opts {
	size_t size;
	uint64_t events; /* enum qt_events to compare; default: all that both sources have */
	uint64_t differences; /* stop after this many; default 1 */
	uint64_t context; /* blocks to show before each; default 8 */
	/* How many instructions, accesses and register changes of a stream are held in memory, and
	 * searched for the place where the two rejoin; default 250,000. */
	uint64_t window;
};

/*
 * Compare @a with @b, instruction by instruction, and add the tables differences, before, rejoins
 * and summary to @report. Streams pair up in the order they were created. Addresses compare by
 * their place in a mapping. @opts may be NULL. The sources may be left unfinished.
 *
 * Returns 1 if they differ and 0 if not. Fails as qt_source_next(), with QT_EMISSING if one lacks
 * events that @opts names, or with QT_EINVAL if they are of different guests or both empty.
 */
QT_API int qt_lockstep(struct qt_source *a, struct qt_source *b,
		       const struct qt_lockstep_opts *opts, struct qt_report *report,
		       struct qt_error *error);

#endif
