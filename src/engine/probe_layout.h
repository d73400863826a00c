/* What is worked out once for each definition of a probe, so that its events are quick to print. */
#ifndef ENGINE_PROBE_LAYOUT_H
#define ENGINE_PROBE_LAYOUT_H

#include <qtrail/trace.h>

#include "probe/record.h"

#define LABEL_SIZE 48

struct column {
	char label[LABEL_SIZE]; /* " name=" */
	uint8_t label_size;
	struct field field; /* its first element */
};

struct layout {
	const struct probe *probe;
	const struct column *columns; /* one for each argument */
	const char *place; /* name+0x0/0x90, or NULL */
	size_t function_length; /* of the name in that */
	/* "event: (name+0x0/0x90)", escaped; or NULL if that differs between events. */
	const char *lead;
	size_t lead_size;
};

/* NULL if there is no such definition, or its text is none. Safe on any thread. */
const struct layout *layout_of(const struct qt_trace *trace, uint32_t number);

#endif
