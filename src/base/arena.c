#include "base/arena.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define PAGE_BYTES ((size_t)64 * 1024)

struct arena_page {
	struct arena_page *next;
	size_t size;
	char data[];
};

void *arena_alloc(struct arena *arena, size_t size)
{
	if (size > SIZE_MAX / 2)
		return NULL;
	size = (size + 7) & ~(size_t)7;
	if (size > arena->left || !arena->pages) {
		size_t bytes = size > PAGE_BYTES ? size : PAGE_BYTES;
		struct arena_page *page = calloc(1, sizeof(*page) + bytes);

		if (!page)
			return NULL;
		page->next = arena->pages;
		page->size = bytes;
		arena->pages = page;
		arena->left = bytes;
	}
	char *data = arena->pages->data + arena->pages->size - arena->left;

	arena->left -= size;
	return data;
}

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
	void *copy = arena_alloc(arena, size);

	return copy && size ? memcpy(copy, data, size) : copy;
}

char *arena_text(struct arena *arena, const char *text)
{
	return arena_copy(arena, text, strlen(text) + 1);
}

void arena_free(struct arena *arena)
{
	while (arena->pages) {
		struct arena_page *next = arena->pages->next;

		free(arena->pages);
		arena->pages = next;
	}
	arena->left = 0;
}
