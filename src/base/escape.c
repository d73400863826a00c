#include "base/escape.h"

#include <string.h>

struct range {
	uint32_t first, last;
};

/* Controls, line separators, and marks that reorder what a terminal shows. */
static const struct range unsafe[] = {
	{ 0, 0x1f },	    { 0x7f, 0x9f },	{ 0x61c, 0x61c },   { 0x200e, 0x200f },
	{ 0x2028, 0x202e }, { 0x2066, 0x2069 }, { 0xfeff, 0xfeff },
};
static const struct range combining[] = { { 0x300, 0x36f },
					  { 0x200b, 0x200d },
					  { 0xfe00, 0xfe0f } };
static const struct range wide[] = {
	{ 0x1100, 0x115f }, { 0x2e80, 0xa4cf },	  { 0xac00, 0xd7a3 },	{ 0xf900, 0xfaff },
	{ 0xff00, 0xff60 }, { 0x1f300, 0x1faff }, { 0x20000, 0x3fffd },
};

static bool within(uint32_t code, const struct range *ranges, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (code >= ranges[i].first && code <= ranges[i].last)
			return true;
	return false;
}

/* The length of the UTF-8 character at @text, or 0 if it is none. */
static size_t decode(const char *text, size_t size, uint32_t *code)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;
	size_t length = 2U + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);

	*code = bytes[0];
	if (*code < 0x80)
		return 1;
	if (*code < 0xc0 || *code >= 0xf8 || length > size)
		return 0;
	*code &= 0x7fU >> length;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (bytes[i] & 0x3f);
	}
	if (*code < least[length] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return length;
}

static char *put_code(char *to, const char *prefix, uint32_t code, int digits)
{
	to = stpcpy(to, prefix);
	while (digits--)
		*to++ = "0123456789abcdef"[code >> digits * 4 & 15];
	return to;
}

static char *put_unsafe(char *to, bool json, uint32_t code)
{
	if (code == '\n')
		return put_code(to, "\\n", 0, 0);
	if (code == '\t')
		return put_code(to, "\\t", 0, 0);
	if (code == '\r')
		return put_code(to, "\\r", 0, 0);
	return json || code >= 0x80 ? put_code(to, "\\u", code, 4) : put_code(to, "\\x", code, 2);
}

char *escape_into(enum qt_format format, const char *text, size_t size, char *to)
{
	bool json = format == QT_FORMAT_JSON;

	for (size_t i = 0; i < size;) {
		unsigned char byte = (unsigned char)text[i];
		uint32_t code;
		size_t length;

		if (byte >= ' ' && byte <= '~') {
			if (json && (byte == '"' || byte == '\\'))
				*to++ = '\\';
			else if (byte == '"' && format == QT_FORMAT_CSV)
				*to++ = '"';
			*to++ = text[i++];
			continue;
		}
		length = decode(text + i, size - i, &code);
		if (!length)
			to = put_code(to, json ? "\\\\x" : "\\x", byte, 2);
		else if (within(code, unsafe, QT_COUNT(unsafe)))
			to = put_unsafe(to, json, code);
		else
			to = mempcpy(to, text + i, length);
		i += length ? length : 1;
	}
	return to;
}

int qt_escape(enum qt_format format, const char *text, size_t size, struct qt_buffer *out)
{
	char *to = qt_buffer_reserve(out, size * ESCAPE_GROWTH + 1);

	if (!to)
		return -QT_ENOMEM;
	out->size += (size_t)(escape_into(format, text, size, to) - to);
	return 0;
}

size_t display_width(const char *text, size_t size)
{
	size_t width = 0;

	for (size_t i = 0; i < size;) {
		uint32_t code;
		size_t length = decode(text + i, size - i, &code);

		if (length <= 1)
			width++;
		else if (!within(code, combining, QT_COUNT(combining)))
			width += within(code, wide, QT_COUNT(wide)) ? 2 : 1;
		i += length ? length : 1;
	}
	return width;
}
