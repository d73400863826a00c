/* Making a guest's text safe for terminals and parsers. */
#ifndef BASE_ESCAPE_H
#define BASE_ESCAPE_H

#include <qtrail/analysis.h>

/* The most bytes that escaping turns one byte into. */
#define ESCAPE_GROWTH 6

/* As qt_escape(), into enough room. Returns the end. */
char *escape_into(enum qt_format format, const char *text, size_t size, char *to);
/* The terminal columns that escaped text takes. */
size_t display_width(const char *text, size_t size);

#endif
