/* The registers that code in a gap changed, held until the gap ends. */
#ifndef ENGINE_SELECT_HELD_H
#define ENGINE_SELECT_HELD_H

#include "engine/select/excerpt.h"

/* A zeroed one is empty. */
struct held {
	struct held_register *items; /* by number */
	size_t capacity;
	bool any;
};

/* False if out of memory. */
bool held_add(struct held *held, const struct qt_trace *trace, const struct qt_event *event);

/* Add an event for each, with its last value, and forget them. */
void held_release(struct held *held, struct excerpt *excerpt);

void held_free(struct held *held);

#endif
