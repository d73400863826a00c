/* Our use of Capstone. The plugin does not link this. */
#ifndef ARCH_CAPSTONE_H
#define ARCH_CAPSTONE_H

#include <qtrail/guest.h>

#define DISASSEMBLY_MAX 224

/* For one thread at a time. */
struct disassembler;

struct disassembler *disassembler_new(bool big_endian);
void disassembler_free(struct disassembler *self);

/* Thumb's IT state carries on, so give a block's instructions in order, after this. */
void disassembler_begin(struct disassembler *self, enum qt_isa isa, uint8_t it_state);

/*
 * Write the text of @insn, or "" if Capstone does not know it. On x86 and 32-bit Arm, also fill
 * in the class, extension and registers of @details, unless that is NULL.
 */
void disassembler_next(struct disassembler *self, const struct qt_insn *insn,
		       char text[DISASSEMBLY_MAX], struct qt_insn_details *details);

struct formulas;

/* Instead of that, on x86 and 32-bit Arm: add the formulas of @insn to @out. */
void disassembler_formulas(struct disassembler *self, const struct qt_insn *insn,
			   struct formulas *out);

#endif
