/* Names as people read and type them. */
#ifndef SYMBOLS_NAMES_H
#define SYMBOLS_NAMES_H

#include <qtrail/symbols.h>

#define NEAR_NAMES 3

/* A C++ or Rust name as written, which the caller frees; or NULL if it is not mangled. */
char *name_demangle(const char *linkage_name, bool parameters);

/* As qt_symbol_matches(). */
bool name_matches(const char *linkage_name, const char *pattern);

/* By name, by name without a version (libc, libc.so), by path or by glob. */
bool module_matches(const struct qt_module *module, const char *pattern);

/* The names most like one that was not found. Set wanted, and zero the rest. */
struct near_names {
	const char *wanted;
	const char *names[NEAR_NAMES]; /* borrowed */
	size_t distances[NEAR_NAMES];
	size_t count;
};

void near_names_offer(struct near_names *near, const char *name);

/* Write "; did you mean A or B?", or "" if none is near. Returns @text. */
char *near_names_text(const struct near_names *near, char *text, size_t size);

#endif
