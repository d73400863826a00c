// SPDX-License-Identifier: GPL-2.0-or-later
#include "plugin/debug/views.h"

#include "base/search.h"

static GArray *views;
static const struct shared_view none;

const struct shared_view *views_begin(void)
{
	return views && views->len ? &g_array_index(views, struct shared_view, 0) : &none;
}

const struct shared_view *views_end(void)
{
	return views_begin() + (views ? views->len : 0);
}

const struct shared_view *views_from(uint64_t address)
{
	const struct shared_view *each = views_begin();

	return each + SEARCH_FIRST(i, (size_t)(views_end() - each), each[i].end > address);
}

bool views_show(uint64_t area)
{
	const struct shared_view *view = views_begin(), *end = views_end();

	while (view < end && view->area != area)
		view++;
	return view < end;
}

/* Make @address an edge of the view that holds it. Returns the first view at or above it. */
static guint split_at(uint64_t address)
{
	guint index = (guint)(views_from(address) - views_begin());

	if (index == views->len || views_begin()[index].start >= address)
		return index;
	struct shared_view rest = views_begin()[index];

	g_array_index(views, struct shared_view, index++).end = address;
	rest.offset += address - rest.start;
	rest.start = address;
	g_array_insert_val(views, index, rest);
	return index;
}

void views_replace(struct shared_view view, void (*lose)(uint64_t area))
{
	if (!views)
		views = g_array_new(false, false, sizeof(view));
	guint first = split_at(view.start), after = split_at(view.end);

	if (view.area)
		g_array_insert_val(views, after, view);
	while (after > first) {
		uint64_t area = views_begin()[--after].area;

		g_array_remove_index(views, after);
		if (lose && !views_show(area))
			lose(area);
	}
}
