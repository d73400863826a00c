#include "engine/select/registers.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"

struct held_register {
	struct qt_event event; /* of no kind, if it is not held */
	char *data;
	size_t capacity;
};

bool registers_hold(struct registers *registers, const struct qt_trace *trace,
		    const struct qt_event *event)
{
	if (!qt_trace_definition(trace, QT_DEFINE_REGISTER, event->number))
		return true;
	if (!ARRAY_RESERVE(registers->items, registers->capacity, (size_t)event->number + 1))
		return false;
	struct held_register *held = &registers->items[event->number];

	if (!ARRAY_RESERVE(held->data, held->capacity, event->size))
		return false;
	held->event = *event;
	held->event.data = event->size ? memcpy(held->data, event->data, event->size) : NULL;
	registers->any = true;
	return true;
}

void registers_release(struct registers *registers, struct excerpt *excerpt)
{
	for (size_t i = 0; registers->any && i < registers->capacity; i++) {
		struct qt_event *event = &registers->items[i].event;

		if (event->kind)
			excerpt_copy_event(excerpt, *event);
		event->kind = 0;
	}
	registers->any = false;
}

void registers_free(struct registers *registers)
{
	for (size_t i = 0; i < registers->capacity; i++)
		free(registers->items[i].data);
	free(registers->items);
}
