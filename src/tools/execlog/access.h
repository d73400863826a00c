/* An access as text. This is most of execlog's work, so it is inline and uses no printf. */
#ifndef TOOLS_EXECLOG_ACCESS_H
#define TOOLS_EXECLOG_ACCESS_H

#include <endian.h>
#include <string.h>

#include <qtrail/trace.h>

/* The most that put_access() touches. */
#define ACCESS_ROOM 192

#define PUT(to, literal) ((char *)memcpy(to, literal, sizeof(literal) - 1) + sizeof(literal) - 1)

/* Spread the nibbles over a word's bytes, and turn all eight into digits at once. */
static inline void put_eight_digits(char *to, uint32_t value)
{
	uint64_t word = value;

	word = (word | word << 16) & 0x0000ffff0000ffff;
	word = (word | word << 8) & 0x00ff00ff00ff00ff;
	word = (word | word << 4) & 0x0f0f0f0f0f0f0f0f;
	uint64_t letters = (word + 0x0606060606060606) >> 4 & 0x0101010101010101;

	word = htobe64(word + 0x3030303030303030 + letters * ('a' - '0' - 10));
	memcpy(to, &word, sizeof(word));
}

/* Writes 16 bytes, of which the first @digits count. */
static inline char *put_digits(char *to, uint64_t value, int digits)
{
	value <<= 64 - 4 * digits;
	put_eight_digits(to, (uint32_t)(value >> 32));
	put_eight_digits(to + 8, (uint32_t)value);
	return to + digits;
}

static inline char *put_hex(char *to, uint64_t value)
{
	return put_digits(to, value, 16 - __builtin_clzll(value | 1) / 4);
}

static inline char *put_size(char *to, unsigned int size)
{
	if (size >= 100)
		*to++ = (char)('0' + size / 100);
	if (size >= 10)
		*to++ = (char)('0' + size / 10 % 10);
	*to++ = (char)('0' + size % 10);
	return to;
}

static inline char *put_value(char *to, const struct qt_chunk *chunk, uint32_t index,
			      unsigned int size)
{
	if (size > 8 && chunk->values_high && chunk->values_high[index])
		return put_digits(put_hex(to, chunk->values_high[index]), chunk->values[index], 16);
	return put_hex(to, chunk->values[index]);
}

/* "load 0x1000/4=0x2a", or a JSON object without its closing brace. */
static inline char *put_access(char *to, bool json, const struct qt_chunk *chunk, uint32_t index,
			       struct qt_site site)
{
	bool store = site.flags & QT_SITE_STORE;

	if (!json) {
		to = store ? PUT(to, "store 0x") : PUT(to, "load 0x");
		to = put_hex(to, chunk->addresses[index]);
		to = put_size(PUT(to, "/"), site.size);
		if (chunk->values)
			to = put_value(PUT(to, "=0x"), chunk, index, site.size);
		return chunk->physical ? put_hex(PUT(to, " at 0x"), chunk->physical[index]) : to;
	}
	to = store ? PUT(to, "{\"kind\": \"store") : PUT(to, "{\"kind\": \"load");
	to = put_hex(PUT(to, "\", \"address\": \"0x"), chunk->addresses[index]);
	to = put_size(PUT(to, "\", \"size\": "), site.size);
	if (chunk->values) {
		to = put_value(PUT(to, ", \"value\": \"0x"), chunk, index, site.size);
		*to++ = '"';
	}
	if (chunk->physical) {
		to = put_hex(PUT(to, ", \"physical\": \"0x"), chunk->physical[index]);
		*to++ = '"';
	}
	return to;
}

#endif
