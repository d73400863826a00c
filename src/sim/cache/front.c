/*
 * A host may hold each load back until it knows the address of every earlier store. The address of
 * a way takes several loads to find, so the quick loop finds several ways before it stores to any.
 */
#include "base/array.h"
#include "base/host.h"
#include "common/devices.h"
#include "sim/cache/private.h"

#define MISSES_AT_ONCE 256
#define WINDOW 256
#define HITS_AT_ONCE 4

/* Some of a chunk's accesses, as the quick loop reads them. */
struct window {
	uint32_t first, end;
	uint64_t lines[WINDOW];
	uint32_t slots[WINDOW]; /* of their hints */
};

struct walk {
	const struct layout *layout;
	struct front_job job;
	const uint64_t *addresses;
	uint64_t data_mark;
	struct window *window;
	struct device_cursor device; /* the next access that no cache sees */
	uint32_t access; /* the next that the data's cache will see */
	uint32_t data_step,
		code_step; /* not after the steps of the next access and the next fetch */
	bool keeps_order; /* between the misses of code and of data, as something sees both */
	bool code_is_alone, data_is_alone;
	/* The accesses that missed a cache which is alone, and are not charged yet. */
	size_t missed_count;
	uint32_t missed[MISSES_AT_ONCE];
};

/* Whether it is the only level, with the usual policies, and nothing else sees what it does. */
static bool is_alone(const struct walk *walk, const struct node *node)
{
	return !walk->keeps_order && !node->behind && !node->policies.prefetcher &&
	       !node->policies.writes_through && !node->policies.never_allocates_writes &&
	       node->policies.inclusion == NON_INCLUSIVE;
}

/* As node_serve(), if the node is alone. Returns whether that was a miss. */
static inline bool serve_alone(struct node *node, uint64_t line, bool is_store)
{
	struct way *way = cache_find(&node->cache, line), victim;
	bool missed = !way;

	if (way) {
		cache_use(&node->cache, way);
	} else {
		way = cache_fill(&node->cache, line, &victim);
		node->counts[CACHE_MISSES]++;
		node->counts[CACHE_WRITEBACKS] += victim.is_dirty;
	}
	way->is_owned |= is_store;
	way->is_dirty |= is_store;
	cache_allow(&node->cache, way, (way->is_dirty & way->is_owned) ? QUICK_ALL : QUICK_LOADS);
	return missed;
}

/* What a loop over quick hits reads, apart from the walk so that it stays in registers. */
struct items {
	struct finder finder;
	size_t end;
	uint64_t mark;
	const struct window *window;
	const struct fetch *fetches;
	const uint32_t *fetch_ids;
};

/* Whether the item @index is a quick hit, on *@way. */
typedef bool hit_fn(const struct items *items, size_t index, struct way **way);

/* Take up to @most items from @first on, while each is a quick hit. Returns how many. */
static inline __attribute__((always_inline)) size_t
take_some_hits(const struct items *items, size_t first, size_t most, uint64_t time, hit_fn *hits)
{
	struct way *ways[HITS_AT_ONCE];

#pragma GCC unroll 4
	for (size_t i = 0; i < most; i++) {
		if (__builtin_expect(hits(items, first + i, &ways[i]), 1))
			continue;
#pragma GCC unroll 4
		for (size_t n = 0; n < i; n++)
			ways[n]->used = time + n;
		return i;
	}
#pragma GCC unroll 4
	for (size_t i = 0; i < most; i++)
		ways[i]->used = time + i;
	return most;
}

/* Go on from @index while each is a quick hit, and return the one after them. */
static inline __attribute__((always_inline)) uint32_t
take_hits(struct cache *cache, const struct items *items, size_t index, hit_fn *hits)
{
	const uint64_t origin = cache->now + 1 - index;
	size_t taken = HITS_AT_ONCE;

	for (; taken == HITS_AT_ONCE && index + HITS_AT_ONCE <= items->end; index += taken)
		taken = take_some_hits(items, index, HITS_AT_ONCE, origin + index, hits);
	while (taken == HITS_AT_ONCE && index < items->end &&
	       take_some_hits(items, index, 1, origin + index, hits))
		index++;
	cache->now = origin + index - 1;
	return (uint32_t)index;
}

/* The site of @access, which is not before the last one asked about, and the path that has it. */
static const struct qt_site *site_of(struct walk *walk, uint32_t access,
				     const struct qt_path **path)
{
	const struct qt_chunk *chunk = walk->job.chunk;
	const uint32_t *starts = walk->layout->access_starts;

	walk->data_step = layout_step(starts, walk->data_step, access);
	*path = chunk->paths[chunk->steps[walk->data_step]];
	return &(*path)->sites[access - starts[walk->data_step]];
}

/* Many at once, so that the host waits for their paths and their counts together. */
static void charge_misses(struct walk *walk)
{
	struct misses *misses = walk->job.hierarchy->misses;
	uint32_t *missed = walk->missed;
	const struct qt_path *path;

	for (size_t i = 0; i < walk->missed_count; i++) {
		const struct qt_site *site = site_of(walk, missed[i], &path);

		missed[i] = path->insns[site->insn].id;
	}
	for (size_t i = 0; i < walk->missed_count; i++)
		misses[missed[i]].at[walk->job.data->level]++;
	walk->missed_count = 0;
}

static void access_alone(struct walk *walk, uint32_t access)
{
	struct node *node = walk->job.data;
	unsigned shift = node->cache.finder.line_shift, shape = walk->layout->shapes[access];
	uint64_t address = walk->addresses[access] ^ walk->data_mark;
	uint64_t crossed = lines_crossed(address, shape / 2 + 1, shift);

	node->counts[CACHE_ACCESSES] += crossed;
	for (uint64_t i = 0; i <= crossed; i++) {
		if (walk->missed_count == MISSES_AT_ONCE)
			charge_misses(walk);
		walk->missed[walk->missed_count] = access;
		walk->missed_count +=
			serve_alone(node, (address + (i << shift)) >> shift, shape % 2);
	}
}

static void serve_coherently(struct walk *walk, const struct request *request, uint64_t address)
{
	struct sharing_access access = {
		.address = address,
		.memory_address = request->address,
		.stream = walk->job.chunk->stream->id,
		.insn = request->charged,
		.core = walk->job.data->core,
		.size = (uint8_t)request->size,
		.is_store = request->kind == REQUEST_STORE,
	};

	coherence_serve(walk->job.hierarchy, walk->job.data, request, &access);
}

/* Any access, a line at a time. */
static void access_data(struct walk *walk, uint32_t access)
{
	const struct qt_chunk *chunk = walk->job.chunk;
	struct hierarchy *hierarchy = walk->job.hierarchy;
	struct node *node = walk->job.data;
	const struct qt_path *path;
	const struct qt_site *site = site_of(walk, access, &path);
	uint64_t line = UINT64_C(1) << node->cache.finder.line_shift;
	struct request request = {
		.kind = walk->layout->shapes[access] % 2 ? REQUEST_STORE : REQUEST_READ,
		.charged = path->insns[site->insn].id,
		.address = walk->addresses[access] ^ walk->data_mark,
		.accessor = &path->insns[site->insn],
	};

	hierarchy->step = walk->data_step;
	hierarchy->insn = site->insn;
	for (uint64_t done = 0; done < site->size; done += request.size) {
		request.size = MIN_OF(site->size - done, line - (request.address & (line - 1)));
		node->counts[CACHE_ACCESSES] += done > 0;
		if (hierarchy->is_coherent && !walk->layout->is_for_tlbs)
			serve_coherently(walk, &request, chunk->addresses[access] + done);
		else
			node_serve(hierarchy, node, &request);
		request.address += request.size;
		request.accessor = NULL;
	}
}

/* A hint is that of the last byte, so it does not hold the first if that is in another line. */
static inline __attribute__((always_inline)) void
fill_window(const struct walk *walk, struct window *restrict window,
	    const uint64_t *restrict addresses, const uint8_t *restrict shapes, size_t count)
{
	const struct finder finder = walk->job.data->cache.finder;
	const uint64_t mark = walk->data_mark;

	for (size_t i = 0; i < count; i++) {
		uint64_t address = addresses[i] ^ mark;
		uint32_t shape = shapes[i];
		uint32_t last_line = (uint32_t)((address + shape / 2) >> finder.line_shift);

		window->lines[i] = address >> finder.line_shift;
		window->slots[i] =
			(last_line + (-(shape % 2) & STORE_HINT)) & (uint32_t)finder.hint_mask;
	}
}

HOST_VECTORS static void fill_by_vectors(const struct walk *walk, size_t first)
{
	fill_window(walk, walk->window, walk->addresses + first, walk->layout->shapes + first,
		    WINDOW);
}

static void move_window(struct walk *walk, uint32_t first)
{
	uint32_t left = walk->job.chunk->access_count - first;

	walk->window->first = first;
	walk->window->end = first + MIN_OF(left, WINDOW);
	if (left >= WINDOW && host_has_vectors())
		fill_by_vectors(walk, first);
	else
		fill_window(walk, walk->window, walk->addresses + first,
			    walk->layout->shapes + first, MIN_OF(left, WINDOW));
	/* Another core may have written the next. */
	for (uint32_t i = WINDOW; i < MIN_OF(left, 2 * WINDOW); i += 8)
		__builtin_prefetch(walk->addresses + first + i);
}

static inline bool access_is_hit(const struct items *items, size_t index, struct way **way)
{
	*way = hinted_way(items->finder, items->window->slots[index]);
	return (*way)->line == items->window->lines[index];
}

/* The window has all from @access to @end. */
static __attribute__((noinline)) uint32_t access_hits(struct walk *walk, uint32_t access,
						      uint32_t end)
{
	struct cache *cache = &walk->job.data->cache;
	const uint32_t first = walk->window->first;
	const struct items items = { cache->finder, end - first, .window = walk->window };

	return first + take_hits(cache, &items, access - first, access_is_hit);
}

static void access_until(struct walk *walk, uint32_t end)
{
	uint32_t access = walk->access;

	while (access < end) {
		if (device_has(&walk->device, access)) {
			access++;
			continue;
		}
		if (access >= walk->window->end)
			move_window(walk, access);
		uint32_t stop = MIN_OF(MIN_OF(end, walk->window->end), walk->device.access);

		walk->job.data->counts[CACHE_ACCESSES] += stop - access;
		for (; (access = access_hits(walk, access, stop)) < stop; access++) {
			if (walk->data_is_alone)
				access_alone(walk, access);
			else
				access_data(walk, access);
		}
	}
	walk->access = access;
}

/* Make the accesses that come before the chunk's fetch @index, which is by the instruction @insn.
 */
static void access_before(struct walk *walk, uint32_t index, uint32_t insn)
{
	const struct qt_chunk *chunk = walk->job.chunk;
	uint32_t step = layout_step(walk->layout->fetch_starts, walk->code_step, index);
	const struct qt_path *path = chunk->paths[chunk->steps[step]];
	uint32_t start = walk->layout->access_starts[step];
	uint32_t site = MAX_OF(walk->access, start) - start;

	while (site < path->site_count && path->sites[site].insn < insn)
		site++;
	access_until(walk, start + site);
	walk->job.hierarchy->step = walk->code_step = step;
	walk->job.hierarchy->insn = insn;
}

/* Any fetch. */
static void fetch_code(struct walk *walk, uint32_t index)
{
	const struct fetch *fetch = &walk->layout->fetches[walk->layout->fetch_ids[index]];
	struct node *node = walk->job.code;
	unsigned shift = node->cache.finder.line_shift;
	uint64_t line = fetch_line(fetch, walk->job.mark >> shift);

	if (walk->code_is_alone) {
		walk->job.hierarchy->misses[fetch->insn_id].at[node->level] +=
			serve_alone(node, line, false);
		return;
	}
	if (walk->keeps_order)
		access_before(walk, index, fetch->insn);
	node_serve(walk->job.hierarchy, node,
		   &(struct request){ REQUEST_READ, fetch->insn_id, line << shift, 1 });
}

static inline bool fetch_is_hit(const struct items *items, size_t index, struct way **way)
{
	uint64_t line = fetch_line(&items->fetches[items->fetch_ids[index]], items->mark);

	*way = cache_hint(items->finder, line);
	return (*way)->line == line;
}

static __attribute__((noinline)) uint32_t fetch_hits(struct walk *walk, size_t index)
{
	struct cache *cache = &walk->job.code->cache;
	const struct items items = { cache->finder, walk->layout->fetch_id_count,
				     walk->job.mark >> cache->finder.line_shift,
				     .fetches = walk->layout->fetches,
				     .fetch_ids = walk->layout->fetch_ids };

	return take_hits(cache, &items, index, fetch_is_hit);
}

bool front_run(struct layout *layout, const struct front_job *job)
{
	const struct qt_chunk *chunk = job->chunk;
	struct node *code = job->code;
	bool is_physical = chunk->physical && !layout->is_for_tlbs;
	struct window window;
	struct walk walk = {
		.layout = layout,
		.job = *job,
		.addresses = is_physical ? chunk->physical : chunk->addresses,
		.data_mark = is_physical ? 0 : job->mark,
		.window = &window,
		.device = layout->is_for_tlbs
				  ? (struct device_cursor){ chunk, .access = UINT32_MAX }
				  : device_first(chunk),
		.keeps_order =
			code->behind || job->hierarchy->listener || job->hierarchy->is_coherent,
	};

	layout->line_shift = code->cache.finder.line_shift;
	layout->keeps_repeats = code->is_included || code->policies.prefetcher ||
				code->cache.eviction >= EVICT_RRIP;
	if (!layout_chunk(layout, chunk))
		return false;
	walk.code_is_alone = is_alone(&walk, code);
	walk.data_is_alone = is_alone(&walk, job->data);
	window.end = 0;
	code->counts[CACHE_ACCESSES] += layout->counted_fetches;
	for (uint32_t index = 0; index < layout->fetch_id_count; index++) {
		/* An access may make an inclusive level take code away, so that cannot run ahead.
		 */
		if (!code->is_included)
			index = fetch_hits(&walk, index);
		if (index < layout->fetch_id_count)
			fetch_code(&walk, index);
	}
	access_until(&walk, chunk->access_count);
	charge_misses(&walk);
	return true;
}
