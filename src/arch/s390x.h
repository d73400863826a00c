/* Finding the opcode of an s390x instruction. */
#ifndef ARCH_S390X_H
#define ARCH_S390X_H

#include "arch/family.h"

/* The length that the opcode calls for. The target of an EXECUTE has its size, not its own. */
static inline unsigned s390x_length(const struct qt_insn *insn)
{
	return insn->bytes[0] < 0x40 ? 2 : insn->bytes[0] < 0xc0 ? 4 : 6;
}

/* Six bytes, the first in bits 47 to 40, with zeros after the instruction's end. */
uint64_t s390x_load(const struct qt_insn *insn);

/* The first byte of the opcode times 256, plus its second part if it has one. */
unsigned s390x_opcode(uint64_t code);

#endif
