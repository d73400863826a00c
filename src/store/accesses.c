#include "store/accesses.h"

#include <stdlib.h>

#include "base/array.h"

#define MEMORY_SLOTS 65536
#define LOOK_AHEAD 16
#define PAGE_SLOTS 4096
#define PAGE_BITS 12
#define ORDER_STRIDE 8
/* The places of this many stores are loaded before the first is made: see docs/performance.md. */
#define STEPS_TOGETHER 4
#define ADDRESSES_TOGETHER 8
#define PREFETCH_ADDRESSES 256

struct remembered {
	uint64_t key, value;
};

typedef uint32_t four_sites __attribute__((vector_size(16)));

bool sites_add(struct sites *sites, const struct qt_path *path)
{
	size_t first = MAX_OF(sites->count, 1), end = first + path->site_count;

	if (end > UINT32_MAX ||
	    !ARRAY_RESERVE(sites->of_path, sites->path_capacity, (size_t)path->id + 1) ||
	    !ARRAY_RESERVE(sites->last, sites->last_capacity, end) ||
	    !ARRAY_RESERVE(sites->rules, sites->rule_capacity, end) ||
	    (sites->with_values && !ARRAY_RESERVE(sites->values, sites->value_capacity, end)))
		return false;
	sites->of_path[path->id] = (struct site_range){ (uint32_t)first, path->site_count };
	for (size_t i = first; i < end; i++) {
		const struct qt_site *site = &path->sites[i - first];

		sites->last[i] = 0;
		sites->rules[i] = (struct rule){ .base = (uint32_t)i };
		if (sites->with_values)
			sites->values[i] = (struct site_value){
				.wide = site->size > 8,
				.store = site->flags & QT_SITE_STORE,
			};
	}
	sites->count = end;
	return true;
}

void sites_forget_path(struct sites *sites, uint32_t path)
{
	struct site_range range = sites->of_path[path];

	for (uint32_t i = range.first; i < range.first + range.count; i++) {
		sites->last[i] = 0;
		if (sites->with_values)
			memset(sites->values[i].last, 0, sizeof(sites->values[i].last));
	}
}

static void *cleared(void *table, size_t size)
{
	return table ? memset(table, 0, size) : calloc(1, size);
}

bool sites_forget_memory(struct sites *sites, bool physical)
{
	if (sites->with_values)
		sites->memory = cleared(sites->memory, sizeof(*sites->memory) * MEMORY_SLOTS);
	if (physical)
		sites->shifts = cleared(sites->shifts, sizeof(*sites->shifts) * PAGE_SLOTS);
	return (!sites->with_values || sites->memory) && (!physical || sites->shifts);
}

/* Writing more than a step needs spares a branch that could not be predicted. */
static inline uint32_t *list_sites(uint32_t *order, uint32_t first, size_t count)
{
	four_sites low = (four_sites){ 0, 1, 2, 3 } + first;

	memcpy(order, &low, sizeof(low));
	low += 4;
	memcpy(order + 4, &low, sizeof(low));
	for (size_t done = ORDER_STRIDE; __builtin_expect(done < count, 0); done += 4) {
		low += 4;
		memcpy(order + done, &low, sizeof(low));
	}
	return order + count;
}

bool sites_order(struct sites *sites, const struct qt_chunk *chunk)
{
	if (!ARRAY_RESERVE(sites->order, sites->order_capacity,
			   (size_t)chunk->access_count + ORDER_STRIDE))
		return false;
	const struct site_range *of_path = sites->of_path;
	const uint32_t *step = chunk->steps;
	uint32_t *order = sites->order;
	uint32_t left = chunk->step_count;

#pragma GCC unroll 2
	for (; left >= STEPS_TOGETHER; left -= STEPS_TOGETHER, step += STEPS_TOGETHER) {
		const struct site_range *ranges[STEPS_TOGETHER];
		size_t counts[STEPS_TOGETHER];

#pragma GCC unroll 4
		for (size_t i = 0; i < STEPS_TOGETHER; i++) {
			ranges[i] = &of_path[step[i]];
			counts[i] = ranges[i]->count;
		}
#pragma GCC unroll 4
		for (size_t i = 0; i < STEPS_TOGETHER; i++)
			order = list_sites(order, ranges[i]->first, counts[i]);
	}
	for (; left; left--, step++)
		order = list_sites(order, of_path[*step].first, of_path[*step].count);
	return true;
}

void sites_free(struct sites *sites)
{
	free(sites->of_path);
	free(sites->last);
	free(sites->rules);
	free(sites->values);
	free(sites->order);
	free(sites->memory);
	free(sites->shifts);
}

/* Two 32-bit numbers by one load. Loads and stores are what limits the loops that use this. */
static inline void copy_pair(void *to, const void *from)
{
	uint64_t both;

	memcpy(&both, from, sizeof(both));
	__asm__("" : "+r"(both));
	memcpy(to, &both, sizeof(both));
}

/* Turn an address into its error, or with @decode an error into its address. */
static inline uint64_t convert_address(uint64_t *last, const struct rule *rules, size_t site,
				       uint64_t number, bool decode)
{
	struct rule rule;

	copy_pair(&rule, &rules[site]);
	uint64_t expected = last[rule.base] + (uint64_t)(int64_t)rule.offset;

	last[site] = decode ? expected + number : number;
	return decode ? last[site] : number - expected;
}

static inline __attribute__((always_inline)) void
convert_addresses(struct sites *sites, const uint32_t *order, const uint64_t *from, uint64_t *to,
		  size_t count, bool decode)
{
	const struct rule *rules = sites->rules;
	uint64_t *last = sites->last;
	size_t done = 0;

	for (; done < count / ADDRESSES_TOGETHER * ADDRESSES_TOGETHER; done += ADDRESSES_TOGETHER) {
		uint64_t pairs[ADDRESSES_TOGETHER / 2];

		if (!decode)
			__builtin_prefetch(from + done + PREFETCH_ADDRESSES);
#pragma GCC unroll 4
		for (size_t i = 0; i < ADDRESSES_TOGETHER / 2; i++)
			copy_pair(&pairs[i], order + done + 2 * i);
#pragma GCC unroll 4
		for (size_t i = 0, at = done; i < ADDRESSES_TOGETHER / 2; i++, at += 2) {
			uint32_t pair[2];

			memcpy(pair, &pairs[i], sizeof(pair));
			to[at] = convert_address(last, rules, pair[0], from[at], decode);
			to[at + 1] = convert_address(last, rules, pair[1], from[at + 1], decode);
		}
	}
	for (; done < count; done++)
		to[done] = convert_address(last, rules, order[done], from[done], decode);
}

void addresses_encode(struct sites *sites, const struct qt_chunk *chunk,
		      struct sparse_writer *column)
{
	uint64_t errors[SPARSE_BATCH];

	for (uint32_t done = 0; done < chunk->access_count; done += SPARSE_BATCH) {
		uint32_t batch = MIN_OF(chunk->access_count - done, SPARSE_BATCH);

		convert_addresses(sites, sites->order + done, chunk->addresses + done, errors,
				  batch, false);
		sparse_put(column, errors, batch);
	}
}

bool addresses_decode(struct sites *sites, struct sparse_reader *column, uint32_t count,
		      uint64_t *addresses)
{
	if (!sparse_get(column, addresses, count))
		return false;
	convert_addresses(sites, sites->order, addresses, addresses, count, true);
	return true;
}

/* Neighbouring words get neighbouring slots, and so share cache lines. */
static inline struct remembered *recall(struct remembered *memory, uint64_t address)
{
	return &memory[((address >> 3) + 8191 * (address & 7) + (address >> 19)) % MEMORY_SLOTS];
}

/*
 * Turn a value into its error, or with @decode an error into its value. A load is expected to
 * find what was last seen at its address; failing that, a site is expected to repeat itself.
 */
static inline uint64_t convert_value(struct remembered *memory, struct site_value *site, int half,
				     uint64_t address, uint64_t number, bool decode)
{
	uint64_t key = address + 8 * (uint64_t)half;
	struct remembered *seen = recall(memory, key);
	uint64_t known = 0 - (uint64_t)((seen->key == key) & !site->store);
	uint64_t expected = (seen->value & known) | (site->last[half] & ~known);
	uint64_t value = decode ? expected + number : number;

	seen->key = key;
	site->last[half] = value;
	seen->value = value;
	return decode ? value : value - expected;
}

void values_encode(struct sites *sites, const struct qt_chunk *chunk, struct sparse_writer *column)
{
	const uint64_t *addresses = chunk->addresses, *low = chunk->values;
	const uint64_t *high = chunk->values_high;
	const uint32_t *order = sites->order;
	struct site_value *values = sites->values;
	struct remembered *memory = sites->memory;
	size_t count = chunk->access_count;
	uint64_t errors[SPARSE_BATCH];

	for (size_t done = 0; done < count; done += SPARSE_BATCH / 2) {
		uint64_t *error = errors;

		for (size_t i = done, end = MIN_OF(count, done + SPARSE_BATCH / 2); i < end; i++) {
			struct site_value *site = &values[order[i]];
			uint64_t address = addresses[i];

			if (i + LOOK_AHEAD < count)
				__builtin_prefetch(recall(memory, addresses[i + LOOK_AHEAD]));
			*error++ = convert_value(memory, site, 0, address, low[i], false);
			if (site->wide)
				*error++ = convert_value(memory, site, 1, address,
							 high ? high[i] : 0, false);
		}
		sparse_put(column, errors, (uint32_t)(error - errors));
	}
}

bool values_decode(struct sites *sites, struct sparse_reader *column, const struct qt_chunk *chunk,
		   uint64_t *low, uint64_t *high)
{
	const uint64_t *addresses = chunk->addresses;
	const uint32_t *order = sites->order;
	struct site_value *values = sites->values;
	struct remembered *memory = sites->memory;
	size_t count = chunk->access_count;
	uint64_t errors[2 * SPARSE_BATCH];

	for (size_t done = 0; done < count; done += SPARSE_BATCH) {
		size_t end = MIN_OF(count, done + SPARSE_BATCH), wanted = end - done;
		const uint64_t *error = errors;

		for (size_t i = done; i < end; i++) {
			wanted += values[order[i]].wide;
			__builtin_prefetch(recall(memory, addresses[i]));
		}
		if (!sparse_get(column, errors, (uint32_t)wanted))
			return false;
		for (size_t i = done; i < end; i++) {
			struct site_value *site = &values[order[i]];
			uint64_t address = addresses[i];

			low[i] = convert_value(memory, site, 0, address, *error++, true);
			high[i] = site->wide
					  ? convert_value(memory, site, 1, address, *error++, true)
					  : 0;
		}
	}
	return true;
}

static inline size_t page_slot(uint64_t address)
{
	uint64_t page = address >> PAGE_BITS;

	return (page ^ page >> PAGE_BITS) % PAGE_SLOTS;
}

/* As convert_value(). A page is expected to lie where it last did. */
static inline uint64_t convert_physical(uint64_t *shifts, uint64_t address, uint64_t number,
					bool decode)
{
	uint64_t *shift = &shifts[page_slot(address)];
	uint64_t expected = address + *shift;
	uint64_t physical = decode ? expected + number : number;

	/* It seldom changes, and a store would hold up the loads that follow. */
	if (__builtin_expect(physical != expected, 0))
		*shift = physical - address;
	return decode ? physical : physical - expected;
}

/* How many of @count accesses, from the first on, are where they are expected. */
static size_t count_expected(const uint64_t *shifts, const uint64_t *addresses,
			     const uint64_t *physical, size_t count)
{
	size_t done = 0;

	for (; done + ADDRESSES_TOGETHER <= count; done += ADDRESSES_TOGETHER) {
		uint64_t errors = 0;

		__builtin_prefetch(physical + done + PREFETCH_ADDRESSES);
#pragma GCC unroll 8
		for (size_t i = 0; i < ADDRESSES_TOGETHER; i++) {
			uint64_t address = addresses[done + i];

			errors |= address + shifts[page_slot(address)] - physical[done + i];
		}
		if (errors)
			break;
	}
	return done;
}

void physical_encode(struct sites *sites, const struct qt_chunk *chunk,
		     struct sparse_writer *column)
{
	const uint64_t *physical = chunk->physical ? chunk->physical : chunk->addresses;
	const uint64_t *addresses = chunk->addresses;
	uint64_t errors[ADDRESSES_TOGETHER];

	for (size_t done = 0, count = chunk->access_count; done < count;) {
		size_t right = count_expected(sites->shifts, addresses + done, physical + done,
					      count - done);
		uint32_t batch = (uint32_t)MIN_OF(count - done - right, ADDRESSES_TOGETHER);

		column->zeros += right;
		done += right;
		for (size_t i = 0; i < batch; i++, done++)
			errors[i] = convert_physical(sites->shifts, addresses[done], physical[done],
						     false);
		sparse_put(column, errors, batch);
	}
}

bool physical_decode(struct sites *sites, struct sparse_reader *column,
		     const struct qt_chunk *chunk, uint64_t *physical)
{
	if (!sparse_get(column, physical, chunk->access_count))
		return false;
	for (uint32_t i = 0; i < chunk->access_count; i++)
		physical[i] =
			convert_physical(sites->shifts, chunk->addresses[i], physical[i], true);
	return true;
}
