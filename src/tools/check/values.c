/*
 * A load returns what its thread last stored there.
 *
 * Another thread's store may reach us long after the load that saw it. So a wrong load is only a
 * suspect, and is judged at the end, by whether anyone else ever wrote there. Every table has a
 * fixed size, and running out of room can only excuse a load, never accuse one.
 */
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "tools/check/check.h"

#define CELL_BITS 18
#define WRITER_BITS 21
#define MAX_RANGES 1024
#define MAX_SUSPECTS 4096
#define LONG_WRITE 0x40000
#define EVERYONE UINT32_MAX
#define SIZE_IN_EVENT UINT64_MAX /* the arguments are in memory: only the mapping tells */
#define LINUX_MAP_SHARED 0x01
#define LINUX_MAP_FIXED 0x10

/* What one thread stored in eight aligned bytes. */
struct cell {
	uint64_t index, bytes, known;
	uint32_t stream, era;
};

/* Memory that @writer changed with no store. */
struct range {
	uint64_t first, last;
	const struct qt_stream *writer; /* NULL: it is shared, so anyone may at any time */
};

struct suspect {
	struct place at;
	uint64_t address, loaded, stored;
};

struct values {
	struct cell cells[1 << CELL_BITS];
	uint32_t writers[1 << WRITER_BITS]; /* by a hash of the place: 0, 1 + a stream, EVERYONE */
	struct range ranges[MAX_RANGES];
	struct suspect suspects[MAX_SUSPECTS];
	size_t range_count, suspect_count;
};

struct values *values_new(void)
{
	return calloc(1, sizeof(struct values));
}

void values_free(struct values *values)
{
	free(values);
}

/* Neighbours stay neighbours, for the host's cache. */
static size_t slot_of(uint32_t owner, uint64_t index, unsigned bits)
{
	uint64_t region = ((index >> 9) + ((uint64_t)owner << 44)) * 0x9e3779b97f4a7c15ULL;

	return ((region >> (64 - bits)) + index) & ((1ULL << bits) - 1);
}

static uint32_t *writer_of(struct values *values, const struct qt_stream *stream, uint64_t index)
{
	return &values->writers[slot_of(stream->process->id, index, WRITER_BITS)];
}

static struct cell *cell_of(struct values *values, const struct thread *thread, uint64_t index)
{
	uint32_t stream = thread->at.stream->id;
	struct cell *cell = &values->cells[slot_of(stream, index, CELL_BITS)];

	if (cell->index != index || cell->stream != stream || cell->era != thread->era)
		*cell = (struct cell){ .index = index, .stream = stream, .era = thread->era };
	return cell;
}

static struct cell *cell_to_write(struct values *values, const struct thread *thread,
				  uint64_t index)
{
	uint32_t *writer = writer_of(values, thread->at.stream, index);
	uint32_t self = thread->at.stream->id + 1;

	*writer = !*writer || *writer == self ? self : EVERYONE;
	return cell_of(values, thread, index);
}

static void add_range(struct values *values, const struct qt_stream *writer, uint64_t address,
		      uint64_t size)
{
	struct range new = { address, address + MIN_OF(size - 1, ~address), writer };

	for (size_t i = values->range_count; size && i-- > 0;) {
		const struct range *old = &values->ranges[i];

		if (old->writer == writer && old->first <= new.first && old->last >= new.last)
			return;
	}
	if (size && values->range_count < MAX_RANGES) {
		values->ranges[values->range_count++] = new;
	} else if (size) {
		struct range *rest = &values->ranges[MAX_RANGES - 1];

		rest->first = MIN_OF(rest->first, new.first);
		rest->last = MAX_OF(rest->last, new.last);
		rest->writer = rest->writer == writer ? writer : NULL;
	}
}

static bool is_excused(struct values *values, const struct suspect *suspect)
{
	const struct qt_stream *self = suspect->at.stream;

	if (*writer_of(values, self, suspect->address / 8) != self->id + 1)
		return true;
	for (size_t i = 0; i < values->range_count; i++) {
		const struct range *range = &values->ranges[i];
		const struct qt_stream *writer = range->writer;

		if (suspect->address >= range->first && suspect->address <= range->last &&
		    (!writer || (writer != self && writer->process == self->process)))
			return true;
	}
	return false;
}

static void add_suspect(struct values *values, const struct suspect *suspect)
{
	if (values->suspect_count < MAX_SUSPECTS && !is_excused(values, suspect))
		values->suspects[values->suspect_count++] = *suspect;
}

/* The part of an access that lies in one cell. @bytes is in memory order, and already in place. */
static void access_cell(struct check *check, struct thread *thread, const struct place *at,
			bool store, uint64_t index, uint64_t bytes, uint64_t mask)
{
	struct values *values = check->values;
	struct cell *cell =
		store ? cell_to_write(values, thread, index) : cell_of(values, thread, index);
	uint64_t wrong = (cell->bytes ^ bytes) & mask & cell->known;

	if (store) {
		cell->bytes = (cell->bytes & ~mask) | (bytes & mask);
		cell->known |= mask;
		return;
	}
	check->checked[RULE_VALUE] += (mask & cell->known) != 0;
	if (wrong) {
		unsigned shift = __builtin_ctzll(wrong) & ~7U;

		add_suspect(values,
			    &(struct suspect){ *at, index * 8 + shift / 8, (bytes >> shift) & 0xff,
					       (cell->bytes >> shift) & 0xff });
		cell->known = 0;
	}
}

void values_access(struct check *check, struct thread *thread, const struct place *at,
		   const struct qt_site *site, uint64_t address, const uint64_t value[2])
{
	bool big_endian = qt_trace_info(check->trace)->big_endian;
	bool store = site->flags & QT_SITE_STORE;
	unsigned size = MIN_OF(site->size, 8U), shift = address % 8 * 8;
	uint64_t mask = UINT64_MAX >> (64 - 8 * size);

	for (unsigned half = 0; half < site->size / size; half++) {
		uint64_t bytes = value[site->size == 16 && big_endian ? 1 - half : half];
		uint64_t index = address / 8 + half;

		if (big_endian)
			bytes = __builtin_bswap64(bytes) >> (64 - 8 * size);
		access_cell(check, thread, at, store, index, bytes << shift, mask << shift);
		if (shift + 8 * size > 64)
			access_cell(check, thread, at, store, index + 1, bytes >> (64 - shift),
				    mask >> (64 - shift));
	}
}

static void overwrite(struct values *values, struct thread *thread, uint64_t address, uint64_t size)
{
	if (size >= LONG_WRITE) {
		add_range(values, thread->at.stream, address, size);
		thread->era++;
		return;
	}
	for (uint64_t i = 0; size && i <= (address % 8 + size - 1) / 8; i++)
		cell_to_write(values, thread, address / 8 + i)->known = 0;
}

void values_lose(struct check *check, struct thread *thread)
{
	/* Keeping the range once is enough, and saves searching for it. */
	if (!thread->has_written_anywhere)
		add_range(check->values, thread->at.stream, 0, UINT64_MAX);
	thread->has_written_anywhere = true;
	thread->era++;
}

static void call(struct check *check, struct thread *thread, const struct qt_event *event)
{
	struct qt_syscall_value args[QT_SYSCALL_ARGUMENTS];
	size_t count = qt_syscall_arguments(check->trace, event, args);
	const char *name = qt_syscall_name(check->trace, event->number);

	thread->shared_size = thread->replaced_size = 0;
	if (!name || !check->sees_all)
		values_lose(check, thread);
	if (!name)
		return;
	if (tool_word_index(name, "mmap|mmap2") >= 0 && count >= 4) {
		thread->shared_size = args[3].value & LINUX_MAP_SHARED ? args[1].value : 0;
		thread->replaced_size = args[3].value & LINUX_MAP_FIXED ? args[1].value : 0;
	} else if (tool_word_index(name, "mmap|shmat|ipc") >= 0) {
		thread->shared_size = SIZE_IN_EVENT;
	} else if (tool_word_index(name, "madvise|mremap") >= 0) {
		overwrite(check->values, thread, args[0].value, args[1].value);
	} else if (strcmp(name, "brk") == 0) {
		values_lose(check, thread);
	} else if (tool_word_index(name, "clone|set_tid_address") >= 0) {
		/* The kernel writes a thread's id as it starts, and clears it as it ends. */
		for (size_t i = 0; i < count; i++)
			*writer_of(check->values, thread->at.stream, args[i].value / 8) = EVERYONE;
	}
}

static void call_returns(struct check *check, struct thread *thread, const struct qt_event *event)
{
	struct qt_syscall_value result;

	qt_syscall_result(check->trace, event, &result);
	if (result.type != QT_VALUE_POINTER)
		return;
	if (thread->shared_size != SIZE_IN_EVENT)
		add_range(check->values, NULL, result.value, thread->shared_size);
	overwrite(check->values, thread, result.value, thread->replaced_size);
}

void values_event(struct check *check, struct thread *thread, const struct qt_event *event)
{
	switch (event->kind) {
	case QT_EVENT_SYSCALL:
		call(check, thread, event);
		break;
	case QT_EVENT_SYSCALL_RETURN:
		call_returns(check, thread, event);
		break;
	case QT_EVENT_MAP:
		if (thread->shared_size == SIZE_IN_EVENT)
			add_range(check->values, NULL, event->address, event->value);
		thread->era++;
		break;
	case QT_EVENT_SYSTEM_WRITE:
	case QT_EVENT_UNMAP:
		overwrite(check->values, thread, event->address, event->value);
		break;
	case QT_EVENT_SIGNAL: /* its frame */
		thread->era++;
		break;
	case QT_EVENT_GAP:
		values_lose(check, thread);
		break;
	default:
		break;
	}
}

void values_finish(struct check *check)
{
	struct values *values = check->values;

	/* A thread that was not selected, or whose end is missing, may have written anything. */
	for (uint32_t id = 0; id < qt_trace_count(check->trace, QT_STREAMS); id++) {
		if (id >= check->thread_capacity || !check->threads[id].ended)
			add_range(values, qt_trace_stream(check->trace, id), 0, UINT64_MAX);
	}
	for (size_t i = 0; i < values->suspect_count; i++) {
		const struct suspect *suspect = &values->suspects[i];

		if (!is_excused(values, suspect))
			check_breach(check, RULE_VALUE, &suspect->at,
				     "loads 0x%02" PRIx64 " from the byte at 0x%" PRIx64
				     ", where the thread stored 0x%02" PRIx64,
				     suspect->loaded, suspect->address, suspect->stored);
	}
}
