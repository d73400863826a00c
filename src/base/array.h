/* Growing arrays. */
#ifndef BASE_ARRAY_H
#define BASE_ARRAY_H

#include <stdbool.h>
#include <stddef.h>

#define MIN_OF(a, b) ((a) < (b) ? (a) : (b))
#define MAX_OF(a, b) ((a) > (b) ? (a) : (b))
/* -1, 0 or 1, as qsort() wants. */
#define ORDER_OF(a, b) (((a) > (b)) - ((a) < (b)))

/* @array points to the pointer. New items are zeroed. On failure nothing changes. */
bool array_grow(void *array, size_t *capacity, size_t count, size_t item_size);

/* Make room for @count items in the pointer @array, whose size_t @capacity follows. */
#ifndef __clang_analyzer__
#define ARRAY_RESERVE(array, capacity, count) \
	((count) <= (capacity) || array_grow(&(array), &(capacity), (count), sizeof(*(array))))
#else /* which cannot know that an array with a capacity is not NULL */
#define ARRAY_RESERVE(array, capacity, count) \
	array_grow(&(array), &(capacity), (count), sizeof(*(array)))
#endif

#endif
