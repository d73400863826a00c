/* Writing and reading numbers and strings. Failures stick, so that callers check just once. */
#ifndef STORE_BYTES_H
#define STORE_BYTES_H

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define NUMBER_MAX_SIZE 10

/* A zeroed one is empty. */
struct sink {
	uint8_t *data;
	size_t size, capacity;
	bool failed; /* out of memory */
};

/* Reads give zeros once it is bad. */
struct scan {
	const uint8_t *at, *end;
	bool bad;
};

static inline uint64_t zigzag(uint64_t value)
{
	return (value << 1) ^ (0 - (value >> 63));
}

static inline uint64_t unzigzag(uint64_t value)
{
	return (value >> 1) ^ (0 - (value & 1));
}

static inline uint64_t load_u64(const uint8_t *at)
{
	uint64_t value;

	memcpy(&value, at, sizeof(value));
	return le64toh(value);
}

static inline uint32_t load_u32(const uint8_t *at)
{
	uint32_t value;

	memcpy(&value, at, sizeof(value));
	return le32toh(value);
}

static inline void store_u64(uint8_t *at, uint64_t value)
{
	value = htole64(value);
	memcpy(at, &value, sizeof(value));
}

static inline void store_u32(uint8_t *at, uint32_t value)
{
	value = htole32(value);
	memcpy(at, &value, sizeof(value));
}

/* Returns where it ends. */
static inline uint8_t *store_number(uint8_t *at, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*at++ = (uint8_t)(value | 0x80);
	*at++ = (uint8_t)value;
	return at;
}

/* Make room for @more bytes and return data + size, or NULL. The caller then advances size. */
uint8_t *sink_room(struct sink *sink, size_t more);
void sink_bytes(struct sink *sink, const void *data, size_t size);
void sink_number(struct sink *sink, uint64_t value);
void sink_signed(struct sink *sink, uint64_t value);
void sink_blob(struct sink *sink, const void *data, size_t size);
void sink_text(struct sink *sink, const char *text);
/* Append all of @from, with its size in front, and empty it. */
void sink_nest(struct sink *sink, struct sink *from);
void sink_free(struct sink *sink);

struct scan scan_of(const void *data, size_t size);
uint64_t scan_number(struct scan *scan);
uint64_t scan_signed(struct scan *scan);
/* A number that must not be above @most. */
uint32_t scan_at_most(struct scan *scan, uint32_t most);
/* NULL if there are not that many. */
const uint8_t *scan_bytes(struct scan *scan, uint64_t size);
struct scan scan_blob(struct scan *scan);
/* Never NULL. It points into the scanned bytes. */
const char *scan_text(struct scan *scan);
/* Unless @holds, the scan becomes bad. Returns whether it is still good. */
bool scan_require(struct scan *scan, bool holds);

static inline size_t scan_left(const struct scan *scan)
{
	return (size_t)(scan->end - scan->at);
}

#endif
