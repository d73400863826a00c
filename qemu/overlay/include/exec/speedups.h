/*
 * Ways to run guest code faster. None changes what the guest does.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#ifndef EXEC_SPEEDUPS_H
#define EXEC_SPEEDUPS_H

#include "tcg/tcg.h"

/* QTRAIL_QEMU_OFF=chain,lookup,io in the environment switches them off. */
enum {
    SPEEDUP_CHAIN = 1 << 0, /* user mode: chain direct jumps across pages */
    SPEEDUP_LOOKUP = 1 << 1, /* look indirect jumps up in generated code */
    SPEEDUP_IO = 1 << 2, /* user mode: do not maintain can_do_io */
};

extern unsigned speedups;

/*
 * As tcg_gen_lookup_and_goto_ptr(), given what cpu_get_tb_cpu_state() would
 * return. @cs_base is NULL on a target where it is always zero.
 */
void gen_lookup_and_goto_ptr_inline(TCGv_i64 pc, TCGv_i64 flags,
                                    TCGv_i64 cs_base);

#endif
