#include "store/bytes.h"

#include <stdlib.h>

#include "base/array.h"
#include "store/format.h"

uint8_t *sink_room(struct sink *sink, size_t more)
{
	size_t needed = sink->size + more;

	if (needed > sink->capacity || !sink->data) {
		/* Unlike array_grow(), this leaves spare pages untouched. */
		size_t capacity = MAX_OF(needed, sink->capacity * 2 + 256);
		uint8_t *data = realloc(sink->data, capacity);

		if (!data) {
			sink->failed = true;
			return NULL;
		}
		sink->data = data;
		sink->capacity = capacity;
	}
	return sink->data + sink->size;
}

void sink_bytes(struct sink *sink, const void *data, size_t size)
{
	uint8_t *at = size ? sink_room(sink, size) : NULL;

	if (at) {
		memcpy(at, data, size);
		sink->size += size;
	}
}

void sink_number(struct sink *sink, uint64_t value)
{
	uint8_t *at = sink_room(sink, NUMBER_MAX_SIZE);

	if (at)
		sink->size += (size_t)(store_number(at, value) - at);
}

void sink_signed(struct sink *sink, uint64_t value)
{
	sink_number(sink, zigzag(value));
}

void sink_blob(struct sink *sink, const void *data, size_t size)
{
	sink_number(sink, size);
	sink_bytes(sink, data, size);
}

void sink_text(struct sink *sink, const char *text)
{
	sink_bytes(sink, text, strnlen(text, LIMIT_TEXT_SIZE - 1));
	sink_bytes(sink, "", 1);
}

void sink_nest(struct sink *sink, struct sink *from)
{
	sink_blob(sink, from->data, from->size);
	sink->failed |= from->failed;
	from->size = 0;
}

void sink_free(struct sink *sink)
{
	free(sink->data);
	*sink = (struct sink){ 0 };
}

struct scan scan_of(const void *data, size_t size)
{
	const uint8_t *at = size ? data : (const uint8_t *)"";

	return (struct scan){ .at = at, .end = at + size };
}

bool scan_require(struct scan *scan, bool holds)
{
	if (!holds) {
		scan->bad = true;
		scan->at = scan->end;
	}
	return !scan->bad;
}

uint64_t scan_number(struct scan *scan)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64 && scan->at < scan->end; shift += 7) {
		uint8_t byte = *scan->at++;

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	scan_require(scan, false);
	return 0;
}

uint64_t scan_signed(struct scan *scan)
{
	return unzigzag(scan_number(scan));
}

uint32_t scan_at_most(struct scan *scan, uint32_t most)
{
	uint64_t value = scan_number(scan);

	return scan_require(scan, value <= most) ? (uint32_t)value : 0;
}

const uint8_t *scan_bytes(struct scan *scan, uint64_t size)
{
	if (!scan_require(scan, size <= scan_left(scan)))
		return NULL;
	scan->at += size;
	return scan->at - size;
}

struct scan scan_blob(struct scan *scan)
{
	uint64_t size = scan_number(scan);
	const uint8_t *data = scan_bytes(scan, size);
	struct scan blob = scan_of(data, data ? size : 0);

	blob.bad = !data;
	return blob;
}

const char *scan_text(struct scan *scan)
{
	const uint8_t *nul = memchr(scan->at, 0, MIN_OF(scan_left(scan), LIMIT_TEXT_SIZE));

	if (!scan_require(scan, nul != NULL))
		return "";
	return (const char *)scan_bytes(scan, (size_t)(nul - scan->at) + 1);
}
