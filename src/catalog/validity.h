/* What every tool may assume of events, whether they come from a guest or from a file. */
#ifndef CATALOG_VALIDITY_H
#define CATALOG_VALIDITY_H

#include <qtrail/guest.h>
#include <qtrail/trace.h>

#define SYSCALL_DATA_SIZE (QT_SYSCALL_ARGUMENTS * sizeof(uint64_t))

/* Whether @event names only what @trace defines, and has the data that its kind promises. */
bool event_is_defined(const struct qt_trace *trace, const struct qt_event *event);

/* Whether the events are defined, in order, and within the chunk's steps. */
bool events_are_valid(const struct qt_chunk *chunk);

#endif
