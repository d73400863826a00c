/* Stepping through code that has not run, where QEMU has not said how long each instruction is. */
#ifndef ARCH_SWEEP_H
#define ARCH_SWEEP_H

#include <qtrail/trace.h>

/* The size of the instruction at @bytes; 0 if it is longer than @available, or @isa is unknown. */
size_t arch_insn_size(enum qt_isa isa, bool big_endian, const uint8_t *bytes, size_t available);

/* Whether assemblers and linkers fill gaps with @insn. */
bool arch_is_filler(enum qt_isa isa, bool big_endian, const struct qt_insn *insn);

#endif
