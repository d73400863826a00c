#include "common/text.h"

#include <stdarg.h>
#include <string.h>

#define USUAL_ROOM 128

static char *room(struct text *text, size_t size)
{
	char *to = qt_buffer_reserve(&text->buffer, size + 1);

	text->failed |= !to;
	return to;
}

void text_add(struct text *text, const char *format, ...)
{
	size_t size = USUAL_ROOM;
	char *to;

	while ((to = room(text, size))) {
		va_list args;

		va_start(args, format);
		int length = vsnprintf(to, size + 1, format, args);

		va_end(args);
		text->failed |= length < 0;
		if (length < 0)
			return;
		if ((size_t)length <= size) {
			text->buffer.size += (size_t)length;
			return;
		}
		size = (size_t)length;
	}
}

void text_add_bytes(struct text *text, const void *data, size_t size)
{
	char *to = room(text, size);

	if (to && size) {
		memcpy(to, data, size);
		text->buffer.size += size;
	}
}

void text_add_number(struct text *text, uint64_t number)
{
	char digits[20], *end = digits + sizeof(digits), *first = end;

	do
		*--first = (char)('0' + number % 10);
	while (number /= 10);
	text_add_bytes(text, first, (size_t)(end - first));
}

void text_add_hex(struct text *text, const void *data, size_t size, bool reversed)
{
	char *to = room(text, 2 * size);

	for (size_t i = 0; to && i < size; i++) {
		uint8_t byte = ((const uint8_t *)data)[reversed ? size - 1 - i : i];

		*to++ = "0123456789abcdef"[byte >> 4];
		*to++ = "0123456789abcdef"[byte & 15];
		text->buffer.size += 2;
	}
}

const char *text_string(struct text *text)
{
	char *end = room(text, 0);

	if (!end)
		return "";
	*end = '\0';
	return text->buffer.data;
}
