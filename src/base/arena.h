/* Many small allocations that are freed together. */
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include <stddef.h>

/* A zeroed one is empty. */
struct arena {
	struct arena_page *pages;
	size_t left;
};

/* Zeroed and aligned to 8 bytes. These return NULL if out of memory. */
void *arena_alloc(struct arena *arena, size_t size);
void *arena_copy(struct arena *arena, const void *data, size_t size);
char *arena_text(struct arena *arena, const char *text);

void arena_free(struct arena *arena);

#endif
