/* The instructions of an ELF file. */
#ifndef SYMBOLS_ELF_CODE_H
#define SYMBOLS_ELF_CODE_H

#include "symbols/elf_file.h"

/* As qt_module_code(). @debug, which may be closed, is a second source of symbols. */
int elf_read_code(const struct elf_file *file, const struct elf_file *debug, struct qt_insn **insns,
		  size_t *count);

#endif
