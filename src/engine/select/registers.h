/* The registers that code in a gap changed, held until the gap ends. */
#ifndef ENGINE_SELECT_REGISTERS_H
#define ENGINE_SELECT_REGISTERS_H

#include "engine/select/excerpt.h"

/* A zeroed one is empty. */
struct registers {
	struct held_register *items; /* by number */
	size_t capacity;
	bool any;
};

/* False if out of memory. */
bool registers_hold(struct registers *registers, const struct qt_trace *trace,
		    const struct qt_event *event);

/* Add an event for each, with its last value, and forget them. */
void registers_release(struct registers *registers, struct excerpt *excerpt);

void registers_free(struct registers *registers);

#endif
