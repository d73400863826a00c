/* The registers and fields that a CMSIS-SVD file describes. */
#ifndef TOOLS_HWPROFILE_SVD_H
#define TOOLS_HWPROFILE_SVD_H

#include <qtrail/base.h>

#include "base/arena.h"

/* A name for the values of a field that equal @value in the bits of @mask. */
struct svd_choice {
	const struct svd_choice *next;
	const char *name;
	uint64_t value, mask;
	bool reads, writes; /* which it applies to */
};

struct svd_field {
	const struct svd_field *next; /* at a higher bit */
	const char *name;
	const struct svd_choice *choices;
	uint32_t low, width;
};

struct svd_register {
	const char *name; /* PERIPHERAL.REGISTER, with any clusters between */
	const struct svd_field *fields;
	uint64_t address;
	uint32_t size; /* bytes */
	uint32_t order; /* in the file */
	bool reads, writes; /* which it allows */
};

/* A zeroed one has no registers. */
struct svd {
	struct svd_register *registers; /* by address */
	size_t count, capacity;
	struct arena arena;
};

/* Fails with QT_EIO, QT_EINVAL or QT_ENOMEM. Call svd_free() either way. */
int svd_load(struct svd *svd, const char *path, struct qt_error *error);
void svd_free(struct svd *svd);

/* The register that holds @address, or NULL. Of several, the first that allows the access. */
const struct svd_register *svd_find(const struct svd *svd, uint64_t address, bool store);

struct svd_access {
	uint64_t address, value;
	uint32_t size;
	bool store, big_endian;
};

/* Write the fields that @access covers, as "EN=1 MODE=Fast DIV=0x1f". Returns @text. */
char *svd_fields(const struct svd_register *reg, const struct svd_access *access, char *text,
		 size_t size);

#endif
