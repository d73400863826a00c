/*
 * Where tcg.c and its x86-64 back end call the speed-ups. A hook that returns
 * true has done the work. On other hosts they do nothing.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#ifndef TCG_SPEEDUPS_HOOKS_H
#define TCG_SPEEDUPS_HOOKS_H

#include "tcg/codegen-speedups.h"

#if defined(__x86_64__) && !defined(CONFIG_TCG_INTERPRETER)
#define HOST_HAS_SPEEDUPS
#define HOOK(declaration, otherwise) static declaration
#else
#define HOOK(declaration, otherwise) \
    static inline declaration        \
    {                                \
        return otherwise;            \
    }
#endif
#define NOTHING (void)0

/* speedups-resident.c.inc */
HOOK(void resident_out_prologue(TCGContext *s), NOTHING);
HOOK(void resident_out_epilogue(TCGContext *s), NOTHING);
HOOK(void resident_out_routines(TCGContext *s), NOTHING);
HOOK(void resident_begin_block(TCGContext *s), NOTHING);
HOOK(void resident_before_op(TCGContext *s, const TCGOp *op), NOTHING);
HOOK(bool resident_load(TCGContext *s, TCGTemp *ts, TCGReg reg), false);
HOOK(bool resident_sync(TCGContext *s, TCGTemp *ts), false);
HOOK(bool resident_move(TCGContext *s, const TCGOp *op), false);
HOOK(bool resident_input(TCGContext *s, const TCGOp *op,
                         const TCGArgConstraint *constraints, int i,
                         TCGArg *args),
     false);
HOOK(bool resident_output(TCGContext *s, const TCGOp *op,
                          const TCGArgConstraint *constraints, TCGArg *args),
     false);
HOOK(void resident_before_emitting(TCGContext *s, const TCGOp *op), NOTHING);
HOOK(void resident_after_output(TCGContext *s, const TCGOp *op, TCGReg reg),
     NOTHING);
HOOK(void resident_before_call(TCGContext *s, TCGOp *op), NOTHING);
HOOK(void resident_after_call(TCGContext *s, TCGOp *op), NOTHING);

/* speedups-x86.c.inc */
HOOK(TCGRegSet access_clobbers(TCGContext *s, const TCGOp *op, TCGRegSet usual),
     usual);
HOOK(void access_note_live(TCGContext *s, TCGLabelQemuLdst *slow), NOTHING);
HOOK(void shorten_begin_block(void), NOTHING);
HOOK(bool shorten_op(TCGContext *s, TCGOp *op), false);
HOOK(bool shorten_branch(TCGContext *s, const TCGOp *op, const TCGArg *args,
                         const int *const_args),
     false);

/* Only the x86 back end calls these. */
HOOK(void access_out_save(TCGContext *s, TCGLabelQemuLdst *slow), NOTHING);
HOOK(void access_out_reload(TCGContext *s, TCGLabelQemuLdst *slow), NOTHING);
HOOK(void access_out_restore(TCGContext *s, TCGLabelQemuLdst *slow), NOTHING);
HOOK(void shorten_address(TCGContext *s, int *offset, int *prefixes), NOTHING);
HOOK(bool jumps_must_be_aligned(TCGContext *s), true);

#ifndef HOST_HAS_SPEEDUPS
TCGv_i64 tcg_resident_pointer(intptr_t offset)
{
    return NULL;
}

void tcg_resident_save_at_fault(void *env, const void *ucontext)
{
}
#endif

#undef HOOK
#undef NOTHING

#endif
