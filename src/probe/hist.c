#include "probe/hist.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/array.h"

size_t hist_entry_size(const struct hist_spec *spec)
{
	return sizeof(struct hist_entry) + spec->key_size;
}

size_t hist_table_size(const struct hist_spec *spec)
{
	return sizeof(struct hist_table) +
	       spec->size * (2 * sizeof(uint32_t) + hist_entry_size(spec));
}

struct hist_entry *hist_entry(const struct hist_spec *spec, struct hist_table *table, size_t index)
{
	char *entries = (char *)&table->slots[2 * (size_t)spec->size];

	return (struct hist_entry *)(entries + index * hist_entry_size(spec));
}

static void make_key(const struct hist_column *column, const struct record *record,
		     const uint64_t *frames, uint8_t *to)
{
	if (column->modifier == HIST_STACK) {
		memcpy(to, frames, column->size);
	} else if (column->field.kind == FIELD_NUMBER) {
		uint64_t value = field_number(&column->field, record->bytes);

		/* Rounded up, as Linux does. */
		if (column->modifier == HIST_LOG2)
			value = value > 1 ? 64 - (uint64_t)__builtin_clzll(value - 1) : 0;
		memcpy(to, &value, sizeof(value));
	} else {
		size_t length = strlen("(fault)");
		const char *text = field_text(&column->field, record->bytes, record->size, &length);

		memset(to, 0, column->size);
		memcpy(to, text ? text : "(fault)", MIN_OF(length, column->size - 1U));
	}
}

/*
 * No lock is taken, since its holder could be killed. If two threads add one key at once, one's
 * entry is left over with no hits.
 */
static struct hist_entry *entry_for(const struct hist_spec *spec, struct hist_table *table,
				    const uint8_t *key, const char *comm)
{
	uint32_t own = 0;

	for (uint64_t hash = XXH3_64bits(key, spec->key_size);; hash++) {
		_Atomic uint32_t *slot = &table->slots[hash & (2 * spec->size - 1)];
		uint32_t found = *slot;

		if (!found && !own) {
			uint64_t index = table->used++;

			if (index >= spec->size)
				return NULL;
			own = (uint32_t)index + 1;
			memcpy(hist_entry(spec, table, index)->key, key, spec->key_size);
			memcpy(hist_entry(spec, table, index)->comm, comm, PROBE_COMM_SIZE);
		}
		if (!found && atomic_compare_exchange_strong(slot, &found, own))
			found = own;
		struct hist_entry *entry = hist_entry(spec, table, found - 1);

		if (memcmp(entry->key, key, spec->key_size) == 0)
			return entry;
	}
}

void hist_add(const struct hist_spec *spec, struct hist_table *table, const struct record *record,
	      const uint64_t *frames)
{
	uint8_t key[HIST_MAX_KEYS * HIST_TEXT_SIZE] = { 0 };

	for (uint32_t i = 0; i < spec->key_count; i++)
		make_key(&spec->keys[i], record, frames, key + spec->keys[i].offset);
	struct hist_entry *entry = entry_for(spec, table, key, record->head.comm);

	if (!entry) {
		table->dropped++;
		return;
	}
	entry->values[0]++;
	for (uint32_t i = 1; i < spec->value_count; i++)
		entry->values[i] += field_number(&spec->values[i].field, record->bytes);
}
