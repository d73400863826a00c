/* Building a string piece by piece, with one check at the end. */
#ifndef COMMON_TEXT_H
#define COMMON_TEXT_H

#include <qtrail/analysis.h>

/* A zeroed one is empty. Free its buffer's data. */
struct text {
	struct qt_buffer buffer;
	bool failed; /* something was left out for lack of memory */
};

void text_add(struct text *text, const char *format, ...) QT_PRINTF(2, 3);
void text_add_bytes(struct text *text, const void *data, size_t size);
/* In decimal. It is several times as fast as text_add(). */
void text_add_number(struct text *text, uint64_t number);
/* Two digits for each byte, from the first to the last or, if @reversed, the other way. */
void text_add_hex(struct text *text, const void *data, size_t size, bool reversed);

/* Never NULL. It is valid until the text changes. */
const char *text_string(struct text *text);

#endif
