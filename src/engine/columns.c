/* Each field of each path is laid out once, so that a step costs one copy. */
#include <qtrail/columns.h>

#include <stdlib.h>
#include <string.h>

#include "base/array.h"

#define FIELDS (QT_FIELD_IS_STORE + 1)
#define STRIDE 32 /* bytes that are copied at a time */

struct extent {
	uint32_t offset, size; /* bytes of the pool */
};

struct layout {
	struct extent *paths; /* by id */
	size_t path_count, path_capacity;
	char *pool;
	size_t pool_size, pool_capacity;
};

struct qt_columns {
	struct layout layouts[FIELDS];
	uint8_t *stores;
	size_t store_capacity;
};

static const uint8_t widths[FIELDS] = {
	[QT_FIELD_PC] = 8,	    [QT_FIELD_INSN] = 4, [QT_FIELD_ACCESS_PC] = 8,
	[QT_FIELD_ACCESS_INSN] = 4, [QT_FIELD_SIZE] = 1, [QT_FIELD_IS_STORE] = 1,
};

struct qt_columns *qt_columns_new(void)
{
	return calloc(1, sizeof(struct qt_columns));
}

void qt_columns_free(struct qt_columns *columns)
{
	if (!columns)
		return;
	for (size_t i = 0; i < FIELDS; i++) {
		free(columns->layouts[i].paths);
		free(columns->layouts[i].pool);
	}
	free(columns->stores);
	free(columns);
}

static void write_item(const struct qt_path *path, enum qt_field field, uint32_t index, char *out)
{
	switch (field) {
	case QT_FIELD_PC:
		memcpy(out, &path->insns[index].pc, sizeof(uint64_t));
		break;
	case QT_FIELD_INSN:
		memcpy(out, &path->insns[index].id, sizeof(uint32_t));
		break;
	case QT_FIELD_ACCESS_PC:
		memcpy(out, &path->insns[path->sites[index].insn].pc, sizeof(uint64_t));
		break;
	case QT_FIELD_ACCESS_INSN:
		memcpy(out, &path->insns[path->sites[index].insn].id, sizeof(uint32_t));
		break;
	case QT_FIELD_SIZE:
		*out = (char)path->sites[index].size;
		break;
	default:
		*out = path->sites[index].flags & QT_SITE_STORE ? 1 : 0;
	}
}

static bool learn_paths(struct layout *layout, const struct qt_chunk *chunk, enum qt_field field)
{
	if (!ARRAY_RESERVE(layout->paths, layout->path_capacity, chunk->path_count))
		return false;
	for (; layout->path_count < chunk->path_count; layout->path_count++) {
		const struct qt_path *path = chunk->paths[layout->path_count];
		uint32_t count = field <= QT_FIELD_INSN ? path->insn_count : path->site_count;
		size_t start = layout->pool_size;
		size_t end = start + (size_t)count * widths[field];

		if (end > UINT32_MAX ||
		    !ARRAY_RESERVE(layout->pool, layout->pool_capacity, end + STRIDE))
			return false;
		for (uint32_t i = 0; i < count; i++)
			write_item(path, field, i,
				   layout->pool + start + (size_t)i * widths[field]);
		layout->paths[layout->path_count] =
			(struct extent){ (uint32_t)start, (uint32_t)(end - start) };
		layout->pool_size = end;
	}
	return true;
}

static int64_t spell_out(struct qt_columns *columns, const struct qt_chunk *chunk,
			 enum qt_field field, char *out)
{
	struct layout *layout = &columns->layouts[field];

	if (!learn_paths(layout, chunk, field))
		return -QT_ENOMEM;
	const uint32_t *end = chunk->steps + chunk->step_count;
	const struct extent *paths = layout->paths;
	const char *pool = layout->pool;
	char *at = out;

	for (const uint32_t *step = chunk->steps; step != end; step++) {
		struct extent extent = paths[*step];
		size_t done = 0;

		/* The next step overwrites what was too much. */
		do {
			memcpy(at + done, pool + extent.offset + done, STRIDE);
			done += STRIDE;
		} while (done < extent.size);
		at += extent.size;
	}
	return (at - out) / widths[field];
}

static int64_t pick_addresses(struct qt_columns *columns, const struct qt_chunk *chunk, bool stores,
			      uint64_t *out)
{
	const uint64_t *addresses = chunk->addresses;
	size_t count = chunk->access_count;
	size_t kept = 0;

	if (count && !addresses)
		return -QT_EMISSING;
	if (!ARRAY_RESERVE(columns->stores, columns->store_capacity, count + QT_COLUMN_SLACK) ||
	    spell_out(columns, chunk, QT_FIELD_IS_STORE, (char *)columns->stores) < 0)
		return -QT_ENOMEM;
	const uint8_t *is_store = columns->stores;
	const size_t unwanted = !stores;

#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++) {
		out[kept] = addresses[i];
		kept += is_store[i] ^ unwanted;
	}
	return (int64_t)kept;
}

static int64_t place_accesses(const struct qt_chunk *chunk, uint64_t *out)
{
	uint64_t position = chunk->position;

	for (uint32_t step = 0; step < chunk->step_count; step++) {
		const struct qt_path *path = chunk->paths[chunk->steps[step]];

		for (uint32_t i = 0; i < path->site_count; i++)
			*out++ = position + path->sites[i].insn;
		position += path->insn_count;
	}
	return chunk->access_count;
}

static int64_t place_events(const struct qt_chunk *chunk, uint64_t *out)
{
	uint64_t position = chunk->position;

	for (uint32_t i = 0, step = 0; i < chunk->event_count; i++) {
		for (; step < chunk->events[i].step; step++)
			position += chunk->paths[chunk->steps[step]]->insn_count;
		out[i] = position + chunk->events[i].insn;
	}
	return chunk->event_count;
}

int64_t qt_columns_fill(struct qt_columns *columns, const struct qt_chunk *chunk,
			enum qt_field field, void *out)
{
	switch (field) {
	case QT_FIELD_ACCESS_POSITION:
		return place_accesses(chunk, out);
	case QT_FIELD_EVENT_POSITION:
		return place_events(chunk, out);
	case QT_FIELD_LOAD_ADDRESS:
	case QT_FIELD_STORE_ADDRESS:
		return pick_addresses(columns, chunk, field == QT_FIELD_STORE_ADDRESS, out);
	default:
		return (unsigned)field < FIELDS ? spell_out(columns, chunk, field, out)
						: -QT_EINVAL;
	}
}
