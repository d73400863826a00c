/*
 * Where a vCPU appends its trace. Generated code and the plugin share it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#ifndef QEMU_TRAIL_CURSOR_H
#define QEMU_TRAIL_CURSOR_H

#include <stdint.h>

#define QEMU_TRAIL_HELPER_MEM 0x8000

struct qemu_trail_cursor {
    void *context; /* the plugin's */
    uint64_t address_space;

    /* Private to QEMU. */
    uint64_t derived[2]; /* registers that the target keeps in pieces */
    const uint32_t *unwound_at; /* word, when state was last restored */
    uint32_t unwound_insn;

    /*
     * A block begins only if both pointers are below their limits, so zeroing
     * the limits gets the plugin called. There must be room beyond them for a
     * whole block. The word after the last is always zero.
     */
    uint32_t *word_limit;
    uint64_t *address_limit;
    uint32_t *word;
    uint64_t *address;

    /* In a helper: 1 + its instruction's index, and QEMU_TRAIL_HELPER_MEM. */
    uint16_t helper;
    uint16_t site; /* the one under way, in an instruction with several */
    uint8_t in_trace; /* the last block was traced, and gaps are wanted */
};

#endif
