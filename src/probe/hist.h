/* Histograms, which the threads of several processes add to at once. They hold no pointers. */
#ifndef PROBE_HIST_H
#define PROBE_HIST_H

#include <stdatomic.h>

#include "probe/record.h"

#define HIST_MAX_KEYS 3
#define HIST_MAX_VALUES 8 /* with hitcount, which is the first */
#define HIST_MAX_SORTS 2
#define HIST_TEXT_SIZE 256
#define HIST_FRAMES 16

enum hist_modifier {
	HIST_PLAIN,
	HIST_HEX,
	HIST_SYM,
	HIST_SYM_OFFSET,
	HIST_LOG2,
	HIST_EXECNAME,
	HIST_STACK, /* the key `stacktrace` */
};

struct hist_column {
	char name[PROBE_ARG_NAME_SIZE];
	uint8_t modifier;
	struct field field;
	uint16_t offset, size; /* of a key, among an entry's */
};

struct hist_spec {
	uint32_t key_count, value_count, sort_count;
	uint32_t key_size;
	uint32_t size; /* the most entries */
	bool has_stack;
	struct hist_column keys[HIST_MAX_KEYS], values[HIST_MAX_VALUES];
	struct {
		bool by_key, descending;
		uint8_t index;
	} sorts[HIST_MAX_SORTS];
	char name[PROBE_NAME_SIZE];
};

struct hist_entry {
	_Atomic uint64_t values[HIST_MAX_VALUES];
	char comm[PROBE_COMM_SIZE]; /* at its first hit */
	uint8_t key[];
};

/* Then twice as many slots as the size, and the entries. A zeroed one is empty. */
struct hist_table {
	_Atomic uint64_t dropped;
	_Atomic uint64_t used;
	_Atomic uint32_t slots[]; /* an entry's index, plus one */
};

size_t hist_entry_size(const struct hist_spec *spec);
size_t hist_table_size(const struct hist_spec *spec);
struct hist_entry *hist_entry(const struct hist_spec *spec, struct hist_table *table, size_t index);

/* @frames has HIST_FRAMES, with zeros after the last, if the spec has a stack. */
void hist_add(const struct hist_spec *spec, struct hist_table *table, const struct record *record,
	      const uint64_t *frames);

#endif
