/* What the tables for exceptions say even of stripped code. One thread at a time. */
#ifndef SYMBOLS_UNWIND_H
#define SYMBOLS_UNWIND_H

#include "base/map.h"
#include "symbols/elf_file.h"

/* A zeroed one is empty. */
struct unwind {
	struct symtab functions; /* each called sub_ADDRESS */
	struct map handlers; /* by a function's address: that of its table of call sites */
};

void unwind_read(struct unwind *unwind, const struct elf_file *file,
		 const struct qt_module *module);
void unwind_free(struct unwind *unwind);

/* Where an exception that passes the call at @address lands, or 0. */
uint64_t unwind_landing_pad(const struct unwind *unwind, const struct elf_file *file,
			    uint64_t address);

#endif
