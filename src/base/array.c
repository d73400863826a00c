#include "base/array.h"

#include <stdlib.h>
#include <string.h>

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
