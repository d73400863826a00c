#include "base/sized.h"

#include <string.h>

#include "base/array.h"

/* Anything larger is a field that was never set. */
#define MAX_SIZE 4096

int sized_copy(void *own, size_t own_size, const void *given, const char *name,
	       struct qt_error *error)
{
	size_t size;

	memset(own, 0, own_size);
	if (!given)
		return 0;
	memcpy(&size, given, sizeof(size));
	if (size < sizeof(size) || size > MAX_SIZE || size % sizeof(size))
		return qt_fail(error, QT_EINVAL,
			       "struct %s has the size %zu: set .size = sizeof(struct %s)", name,
			       size, name);
	for (size_t i = own_size; i < size; i++) {
		if (((const char *)given)[i])
			return qt_fail(
				error, QT_ENOTSUP,
				"struct %s sets a field that qtrail %s lacks: upgrade qtrail", name,
				qt_version());
	}
	memcpy(own, given, MIN_OF(size, own_size));
	return 0;
}
