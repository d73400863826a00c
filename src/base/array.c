#include "base/array.h"

#include <stdlib.h>
#include <string.h>

#include <qtrail/analysis.h>

bool array_grow(void *array, size_t *capacity, size_t count, size_t item_size)
{
	size_t wanted = MAX_OF(count, *capacity + *capacity / 2 + 8);
	char *items;

	memcpy(&items, array, sizeof(items));
	items = reallocarray(items, wanted, item_size);
	if (!items)
		return false;
	memset(items + *capacity * item_size, 0, (wanted - *capacity) * item_size);
	memcpy(array, &items, sizeof(items));
	*capacity = wanted;
	return true;
}

char *qt_buffer_reserve(struct qt_buffer *buffer, size_t more)
{
	size_t size;

	if (__builtin_add_overflow(buffer->size, MAX_OF(more, 1), &size) ||
	    !ARRAY_RESERVE(buffer->data, buffer->capacity, size))
		return NULL;
	return buffer->data + buffer->size;
}
