#include "catalog/table.h"

#include <string.h>

struct hashed {
	uint64_t rest; /* the half of the hash that is not the key */
	void *item;
};

bool table_add(struct table *table, struct arena *arena, void *item)
{
	uint32_t count = table_count(table);
	void **items = table_items(table);

	if (count == table->capacity) {
		uint32_t capacity = count ? count * 2 : 16;
		void **bigger = capacity ? arena_alloc(arena, capacity * sizeof(void *)) : NULL;

		if (!bigger)
			return false;
		if (count)
			memcpy(bigger, items, count * sizeof(void *));
		items = bigger;
		table->capacity = capacity;
		atomic_store_explicit(&table->items, items, memory_order_release);
	}
	items[count] = item;
	atomic_store_explicit(&table->count, count + 1, memory_order_release);
	return true;
}

bool table_add_hashed(struct table *table, struct arena *arena, void *item, const uint64_t hash[2])
{
	uint64_t key = hash[0];

	while (map_find(&table->by_hash, key))
		key++;
	struct hashed *entry = map_insert(&table->by_hash, key, sizeof(*entry));

	if (!entry || !table_add(table, arena, item))
		return false;
	*entry = (struct hashed){ hash[1], item };
	return true;
}

void *table_find(const struct table *table, const uint64_t hash[2])
{
	const struct hashed *entry;

	for (uint64_t key = hash[0]; (entry = map_find(&table->by_hash, key)); key++) {
		if (entry->rest == hash[1])
			return entry->item;
	}
	return NULL;
}
