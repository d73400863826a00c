/* Sets of numbers, as ranges. */
#ifndef ENGINE_SELECT_SPANS_H
#define ENGINE_SELECT_SPANS_H

#include <qtrail/base.h>

struct span {
	uint64_t first, last;
};

/* A zeroed one is empty. */
struct spans {
	struct span *items;
	size_t count, capacity;
};

/* False if out of memory. Call spans_settle() before anything but another spans_add(). */
bool spans_add(struct spans *spans, uint64_t first, uint64_t last);
void spans_settle(struct spans *spans);

bool spans_hold(const struct spans *spans, uint64_t number);

/* Add to @out what @span has and @holes lack. */
bool spans_add_except(struct spans *out, struct span span, const struct spans *holes);

/* Read a list such as 1,4-6. @text may be NULL. @option names it in a message. */
int spans_parse(struct spans *spans, const char *text, const char *option, struct qt_error *error);

void spans_free(struct spans *spans);

/* As a filter, an empty set allows everything. */
static inline bool spans_allow(const struct spans *spans, uint64_t number)
{
	return !spans->count || spans_hold(spans, number);
}

#endif
