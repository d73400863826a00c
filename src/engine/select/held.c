#include "engine/select/held.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"

struct held_register {
	struct qt_event event; /* of no kind, if it is not held */
	char *data;
	size_t capacity;
};

bool held_add(struct held *held, const struct qt_trace *trace, const struct qt_event *event)
{
	if (!qt_trace_definition(trace, QT_DEFINE_REGISTER, event->number))
		return true;
	if (!ARRAY_RESERVE(held->items, held->capacity, (size_t)event->number + 1))
		return false;
	struct held_register *item = &held->items[event->number];

	if (!ARRAY_RESERVE(item->data, item->capacity, event->size))
		return false;
	item->event = *event;
	item->event.data = event->size ? memcpy(item->data, event->data, event->size) : NULL;
	held->any = true;
	return true;
}

void held_release(struct held *held, struct excerpt *excerpt)
{
	for (size_t i = 0; held->any && i < held->capacity; i++) {
		struct qt_event *event = &held->items[i].event;

		if (event->kind)
			excerpt_copy_event(excerpt, *event);
		event->kind = 0;
	}
	held->any = false;
}

void held_free(struct held *held)
{
	for (size_t i = 0; i < held->capacity; i++)
		free(held->items[i].data);
	free(held->items);
}
