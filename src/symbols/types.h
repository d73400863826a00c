/* The offsets of a structure's members, from BTF or DWARF. Each is false if it is not found. */
#ifndef SYMBOLS_TYPES_H
#define SYMBOLS_TYPES_H

#include <elfutils/libdw.h>

/* Find the members called @names[0] to @names[@count - 1] of struct @type. */
struct members {
	const char *type;
	const char *const *names;
	uint32_t *offsets;
	size_t count;
};

bool members_by_btf(const void *bytes, uint32_t size, const struct members *members);
bool members_by_dwarf(Dwarf *dwarf, const struct members *members);

#endif
