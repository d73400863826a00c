/*
 * What a vCPU of a whole machine remembers, so that it need do less at a flush
 * of its TLB. Only the vCPU's own thread uses any of it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#ifndef ACCEL_TCG_SPEEDUPS_MACHINE_H
#define ACCEL_TCG_SPEEDUPS_MACHINE_H

#include "qemu/bitmap.h"
#include "hw/core/cpu.h"

/* QTRAIL_QEMU_OFF=tlb,stores switches them off. */
enum {
    MACHINE_TLB = 1 << 0, /* flush less of the TLB, and let it grow */
    MACHINE_STORES = 1 << 1, /* see quickly that a store changes no code */
};

extern unsigned machine_speedups;

#ifndef CONFIG_USER_ONLY
#define PAGE_HASH_BITS 13

/* A set of pages of any sizes, which may claim some that were never added. */
typedef struct PageSet {
    uint64_t sizes; /* bit n is set if one has 2^n bytes */
    DECLARE_BITMAP(hashes, 1 << PAGE_HASH_BITS);
} PageSet;

typedef struct TlbNotes {
    struct {
        PageSet large; /* the large pages in this mode's TLB */
        size_t evictions;
        int64_t counted_since;
    } modes[NB_MMU_MODES];
    uint16_t crowded; /* the modes with as many evictions as entries */

    DECLARE_BITMAP(jumps, TB_JMP_CACHE_SIZE); /* the entries that are in use */
    PageSet jump_pages; /* where their blocks begin */
    PageSet large_code; /* the large pages that those may be a part of */
} TlbNotes;

/* The jump cache has a new entry for @pc. */
void speedups_note_jump(CPUState *cpu, vaddr pc);

/* The block that a flush left in the entry for @pc, unchecked; or NULL. */
TranslationBlock *speedups_forgotten_jump(CPUState *cpu, vaddr pc);

/* Between blocks: enlarge the TLBs that are too small. */
void speedups_grow_tlbs(CPUState *cpu);
#else
static inline void speedups_note_jump(CPUState *cpu, vaddr pc)
{
}

static inline TranslationBlock *speedups_forgotten_jump(CPUState *cpu, vaddr pc)
{
    return NULL;
}
#endif

#endif
