/* Finding an image's functions by name, perhaps for thousands of names. */
#ifndef SYMBOLS_FINDER_H
#define SYMBOLS_FINDER_H

#include "symbols/image.h"

struct match {
	const struct qt_symbol *symbol;
	uint64_t hash; /* of one of its names, in an index */
};

struct matches {
	struct match *items;
	size_t count, capacity;
};

/* A zeroed one is empty. Free the items of both. */
struct function_finder {
	struct matches index, matches;
};

/* These are false if out of memory. */

/* Make later searches of @image quick. Empty the index before turning to another. */
bool finder_index(struct function_finder *finder, struct image *image);

/* Leave in finder->matches the functions that fit, one for each address. */
bool finder_match(struct function_finder *finder, struct image *image, const char *name,
		  bool is_glob);

#endif
