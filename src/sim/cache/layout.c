#include "sim/cache/layout.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "sim/cache/spaces.h"

/* Nearly all paths have no more than these, and are laid out by copies of a fixed size. */
#define PLAN_SITES 16
#define PLAN_FETCHES 4

/* What a path does, worked out once. */
struct plan {
	uint8_t shapes[PLAN_SITES];
	/* Its first line and its last. A step's first fetch is left out if these two meet. */
	uint64_t entry, exit;
	uint32_t ids[PLAN_FETCHES + 1]; /* from that of its first fetch on */
	uint32_t fetch_count, counted_fetches;
	uint16_t site_count; /* unless it is long */
	bool is_long;
};

/* No line gives these. */
#define NO_ENTRY UINT64_MAX
#define NO_EXIT (UINT64_MAX - 1)

static uint8_t shape_of(const struct layout *layout, const struct qt_site *site)
{
	return (uint8_t)(2 * (site->size - 1) +
			 (!layout->ignores_stores && (site->flags & QT_SITE_STORE)));
}

static uint64_t fetch_address(const struct layout *layout, const struct qt_block *block,
			      uint64_t pc, uint64_t mark)
{
	return layout->is_for_tlbs ? spaces_virtual_code(block, pc, mark)
				   : spaces_code(block, pc, mark);
}

/* The fetches that count here. That of an instruction under way counts where it retires. */
static uint32_t path_fetched(const struct qt_path *path)
{
	return path->flags & QT_PATH_OPEN ? path->insn_count : qt_path_shown(path);
}

static bool add_fetch(struct layout *layout, struct plan *plan, struct fetch fetch)
{
	uint64_t key = 2 * fetch.line + (fetch.marked != 0);

	if (key == plan->exit)
		return true;
	if (layout->fetch_count >= UINT32_MAX - PLAN_FETCHES ||
	    !ARRAY_RESERVE(layout->fetches, layout->fetch_capacity, layout->fetch_count + 1))
		return false;
	layout->fetches[layout->fetch_count++] = fetch;
	if (!layout->keeps_repeats) {
		plan->entry = plan->fetch_count ? plan->entry : key;
		plan->exit = key;
	}
	plan->fetch_count++;
	return true;
}

static bool make_plan(struct layout *layout, const struct qt_path *path, struct plan *plan)
{
	const struct qt_block *block = path->block;
	uint64_t line_size = UINT64_C(1) << layout->line_shift;
	bool is_marked = fetch_address(layout, block, 0, 0) != fetch_address(layout, block, 0, 1);

	*plan = (struct plan){ .entry = NO_ENTRY, .exit = NO_EXIT };
	for (uint32_t i = 0; i < QT_COUNT(plan->ids); i++)
		plan->ids[i] = (uint32_t)layout->fetch_count + i;
	for (uint32_t i = 0; i < qt_path_shown(path); i++) {
		const struct qt_insn *insn = &path->insns[i];

		/* A line at a time, as the next may be in another page. */
		for (uint64_t done = 0; done < insn->size;) {
			uint64_t address = fetch_address(layout, block, insn->pc + done, 0);

			plan->counted_fetches += i < path_fetched(path);
			if (!add_fetch(layout, plan,
				       (struct fetch){ address >> layout->line_shift, insn->id,
						       (uint16_t)i, is_marked ? -1 : 0,
						       i >= path_fetched(path) }))
				return false;
			done += line_size - (address & (line_size - 1));
		}
	}
	/* Not every reader of the layout takes an open fetch, so the next is no repeat. */
	if (path->flags & QT_PATH_OPEN)
		plan->exit = NO_EXIT;
	for (uint32_t i = 0; i < MIN_OF(path->site_count, PLAN_SITES); i++)
		plan->shapes[i] = shape_of(layout, &path->sites[i]);
	plan->site_count = (uint16_t)path->site_count;
	plan->is_long = path->site_count > PLAN_SITES || plan->fetch_count > PLAN_FETCHES;
	return true;
}

static bool prepare(struct layout *layout, const struct qt_chunk *chunk)
{
	size_t steps = chunk->step_count, starts = steps + 1 + LAYOUT_SEARCH_STRIDE;

	if (!ARRAY_RESERVE(layout->plans, layout->plan_capacity, chunk->path_count) ||
	    !ARRAY_RESERVE(layout->fetch_starts, layout->fetch_start_capacity, starts) ||
	    !ARRAY_RESERVE(layout->access_starts, layout->access_start_capacity, starts) ||
	    !ARRAY_RESERVE(layout->fetch_ids, layout->fetch_id_capacity, steps * PLAN_FETCHES) ||
	    !ARRAY_RESERVE(layout->shapes, layout->shape_capacity,
			   (size_t)chunk->access_count + PLAN_SITES))
		return false;
	for (; layout->plan_count < chunk->path_count; layout->plan_count++) {
		if (!make_plan(layout, chunk->paths[layout->plan_count],
			       &layout->plans[layout->plan_count]))
			return false;
	}
	memset(layout->fetch_starts + steps + 1, 0xff, LAYOUT_SEARCH_STRIDE * sizeof(uint32_t));
	memset(layout->access_starts + steps + 1, 0xff, LAYOUT_SEARCH_STRIDE * sizeof(uint32_t));
	layout->fetch_starts[0] = layout->access_starts[0] = 0;
	layout->counted_fetches = 0;
	return true;
}

/* Lay out the steps from @step on that are not long, and return the one after them. */
static __attribute__((noinline)) size_t lay_out_short(struct layout *layout,
						      const struct qt_chunk *chunk, size_t step)
{
	const struct plan *plans = layout->plans;
	const uint32_t *steps = chunk->steps;
	uint32_t *fetch_starts = layout->fetch_starts, *access_starts = layout->access_starts;
	uint32_t *ids = layout->fetch_ids;
	uint8_t *shapes = layout->shapes;
	size_t fetch = fetch_starts[step], access = access_starts[step];
	uint64_t exit = NO_EXIT, counted = 0;

	for (size_t end = chunk->step_count; step < end; step++) {
		const struct plan *plan = &plans[steps[step]];

		if (plan->is_long)
			break;
		size_t repeats = plan->entry == exit;
		size_t fetch_count = plan->fetch_count - repeats, site_count = plan->site_count;
		uint32_t own_ids[PLAN_FETCHES];

		exit = plan->exit;
		counted += plan->counted_fetches;
		memcpy(own_ids, plan->ids + repeats, sizeof(own_ids));
		/* The next step overwrites what was too much. */
		memcpy(shapes + access, plan->shapes, PLAN_SITES);
		memcpy(ids + fetch, own_ids, sizeof(own_ids));
		fetch += fetch_count;
		access += site_count;
		fetch_starts[step + 1] = (uint32_t)fetch;
		access_starts[step + 1] = (uint32_t)access;
	}
	layout->counted_fetches += counted;
	return step;
}

static bool lay_out_long(struct layout *layout, const struct qt_chunk *chunk, size_t step)
{
	const struct plan *plan = &layout->plans[chunk->steps[step]];
	const struct qt_path *path = chunk->paths[chunk->steps[step]];
	size_t fetch = layout->fetch_starts[step], access = layout->access_starts[step];
	size_t most = fetch + plan->fetch_count + (chunk->step_count - step) * PLAN_FETCHES;

	if (most >= UINT32_MAX ||
	    !ARRAY_RESERVE(layout->fetch_ids, layout->fetch_id_capacity, most))
		return false;
	for (uint32_t i = 0; i < plan->fetch_count; i++)
		layout->fetch_ids[fetch + i] = plan->ids[0] + i;
	memcpy(layout->shapes + access, plan->shapes, PLAN_SITES);
	for (uint32_t i = PLAN_SITES; i < path->site_count; i++)
		layout->shapes[access + i] = shape_of(layout, &path->sites[i]);
	layout->fetch_starts[step + 1] = (uint32_t)(fetch + plan->fetch_count);
	layout->access_starts[step + 1] = (uint32_t)(access + path->site_count);
	layout->counted_fetches += plan->counted_fetches;
	return true;
}

bool layout_chunk(struct layout *layout, const struct qt_chunk *chunk)
{
	if (!prepare(layout, chunk))
		return false;
	for (size_t step = 0; (step = lay_out_short(layout, chunk, step)) < chunk->step_count;
	     step++) {
		if (!lay_out_long(layout, chunk, step))
			return false;
	}
	layout->fetch_id_count = layout->fetch_starts[chunk->step_count];
	return true;
}

void layout_free(struct layout *layout)
{
	free(layout->fetch_ids);
	free(layout->shapes);
	free(layout->fetch_starts);
	free(layout->access_starts);
	free(layout->fetches);
	free(layout->plans);
}
