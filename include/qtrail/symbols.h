/* Names and source lines for addresses. All of these may be called from any thread. */
#ifndef QTRAIL_SYMBOLS_H
#define QTRAIL_SYMBOLS_H

#include <qtrail/trace.h>

/* One for each function or object of a module, so pointers can be compared. */
struct qt_symbol {
	const char *name; /* demangled */
	const char *linkage_name;
	uint64_t address; /* as linked: add the mapping's bias */
	uint64_t size;
	const struct qt_module *module;
};

struct qt_line {
	const char *file;
	const char *function;
	uint32_t line, column;
};

/*
 * In each of these, @mapping is the one that holds @address, as from block->mapping. It may be
 * NULL. Results live until the source is closed.
 */

/* The symbol that covers @address, or NULL. *@offset, if given, is the distance into it. */
QT_API const struct qt_symbol *qt_symbol_at(const struct qt_trace *trace,
					    const struct qt_mapping *mapping, uint64_t address,
					    uint64_t *offset);

/* Write "name+0x1c", or else "module+0x1234", or else "". Returns @text. */
QT_API char *qt_location(const struct qt_trace *trace, const struct qt_mapping *mapping,
			 uint64_t address, char *text, size_t size);

/* Up to @count source lines, the innermost inlined frame first. Returns how many. */
QT_API size_t qt_lines_at(const struct qt_trace *trace, const struct qt_mapping *mapping,
			  uint64_t address, struct qt_line *lines, size_t count);

#endif
