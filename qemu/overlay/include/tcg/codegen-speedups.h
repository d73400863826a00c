/*
 * What the code generator and a target tell each other, to make faster code.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#ifndef TCG_CODEGEN_SPEEDUPS_H
#define TCG_CODEGEN_SPEEDUPS_H

#include "tcg/tcg.h"

/* For x86-64 hosts. QTRAIL_QEMU_OFF switches them off by name. */
enum {
    CODEGEN_RESIDENT = 1 << 0, /* keep some fields of env in host registers */
    CODEGEN_KEEP = 1 << 1, /* keep values in registers across an access */
    CODEGEN_BRANCH = 1 << 2, /* chain a conditional branch itself */
    CODEGEN_OPERAND = 1 << 3, /* put sums and loads in memory operands */
};

extern unsigned codegen_speedups;

#define MAX_RESIDENT_FIELDS 7

/* A field of env that is worth a host register. */
typedef struct ResidentField {
    intptr_t offset;
    TCGType type;
    bool is_pointer; /* of the trace; any other is a TCG global */
} ResidentField;

/* Give the fields, the best first, and return how many. */
int speedups_resident_fields(ResidentField fields[MAX_RESIDENT_FIELDS]);

/*
 * The register that holds the pointer at @offset, or NULL. Ops may read it, and
 * add to it in place, but must not use the field itself, which only helpers do.
 */
TCGv_i64 tcg_resident_pointer(intptr_t offset);

/* Store the resident fields, if the host's fault was in generated code. */
void tcg_resident_save_at_fault(void *env, const void *ucontext);

/* Jump to the next block if the jump cache has it, or else fall through. */
void speedups_gen_cached_jump(void);

#endif
