/*
 * The speed-ups that need more than a line in QEMU's own files.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "qemu/log.h"
#include "cpu.h"
#include "exec/exec-all.h"
#include "exec/helper-gen-common.h"
#include "exec/plugin-gen.h"
#include "exec/speedups.h"
#include "tcg/tcg-op.h"
#include "tcg/tcg-internal.h"
#include "tcg/tcg-temp-internal.h"
#include "internal-common.h"
#include "tb-hash.h"
#include "trail-internal.h"

unsigned speedups = ~0u;

static void __attribute__((constructor)) read_switches(void)
{
    static const char *const names[] = { "chain", "lookup", "io", "checks",
                                         "bti" };
    const char *off = getenv("QTRAIL_QEMU_OFF");

    for (int i = 0; off && i < ARRAY_SIZE(names); i++) {
        if (strstr(off, names[i])) {
            speedups &= ~(1u << i);
        }
    }
}

/* tb_jmp_cache_hash_func(), times the size of an entry. */
static void gen_cache_offset(TCGv_i64 offset, TCGv_i64 pc, TCGv_i64 scratch)
{
    QEMU_BUILD_BUG_ON(sizeof_field(CPUJumpCache, array[0]) != 16);
#ifdef CONFIG_USER_ONLY
    tcg_gen_shri_i64(offset, pc, TB_JMP_CACHE_BITS);
    tcg_gen_xor_i64(offset, offset, pc);
    tcg_gen_andi_i64(offset, offset, TB_JMP_CACHE_SIZE - 1);
#else
    tcg_gen_shri_i64(offset, pc, TARGET_PAGE_BITS - TB_JMP_PAGE_BITS);
    tcg_gen_xor_i64(offset, offset, pc);
    tcg_gen_shri_i64(scratch, offset, TARGET_PAGE_BITS - TB_JMP_PAGE_BITS);
    tcg_gen_andi_i64(scratch, scratch, TB_JMP_PAGE_MASK);
    tcg_gen_andi_i64(offset, offset, TB_JMP_ADDR_MASK);
    tcg_gen_or_i64(offset, offset, scratch);
#endif
    tcg_gen_shli_i64(offset, offset, 4);
}

static void gen_differs(TCGv_i64 base, intptr_t offset, TCGv_i64 expected,
                        TCGv_i64 scratch, TCGLabel *miss)
{
    tcg_gen_ld_i64(scratch, (TCGv_ptr)base, offset);
    tcg_gen_brcond_i64(TCG_COND_NE, scratch, expected, miss);
}

/* The test of tb_lookup()'s jump cache. It falls through on a miss. */
static void gen_cached_jump(TCGv_i64 pc, TCGv_i64 flags, TCGv_i64 cs_base)
{
    uint64_t cflags = curr_cflags(tcg_ctx->cpu);
    TCGLabel *miss = gen_new_label();
    TCGv_i64 p = tcg_temp_ebb_new_i64();
    TCGv_i64 t = tcg_temp_ebb_new_i64();

#ifndef CONFIG_USER_ONLY
    /* They come and go with no flush. In user mode, only gdb sets any. */
    gen_differs((TCGv_i64)tcg_env, CPU_OFFSET(breakpoints.tqh_first),
                tcg_constant_i64(0), t, miss);
#endif
    gen_cache_offset(p, pc, t);
    tcg_gen_ld_i64(t, tcg_env, CPU_OFFSET(tb_jmp_cache));
    tcg_gen_add_i64(p, p, t);
    gen_differs(p, offsetof(CPUJumpCache, array[0].pc), pc, t, miss);
    tcg_gen_ld_i64(p, (TCGv_ptr)p, offsetof(CPUJumpCache, array[0].tb));
    tcg_gen_brcondi_i64(TCG_COND_EQ, p, 0, miss);
    if (cs_base) {
        gen_differs(p, offsetof(TranslationBlock, cs_base), cs_base, t, miss);
    }

    /* One load tests both words. An invalid block has other cflags. */
    QEMU_BUILD_BUG_ON(offsetof(TranslationBlock, cflags) !=
                      offsetof(TranslationBlock, flags) + 4);
    TCGv_i64 both = tcg_temp_ebb_new_i64();
    tcg_gen_shli_i64(both, flags, HOST_BIG_ENDIAN ? 32 : 0);
    tcg_gen_ori_i64(both, both, cflags << (HOST_BIG_ENDIAN ? 0 : 32));
    gen_differs(p, offsetof(TranslationBlock, flags), both, t, miss);

    /* gen_gap_check() finds a branch to the miss, this load, and the jump. */
    tcg_gen_ld_i64(p, (TCGv_ptr)p, offsetof(TranslationBlock, tc.ptr));
    tcg_gen_op1(INDEX_op_goto_ptr, TCG_TYPE_PTR, tcgv_i64_arg(p));
    gen_set_label(miss);
}

void gen_lookup_and_goto_ptr_inline(TCGv_i64 pc, TCGv_i64 flags,
                                    TCGv_i64 cs_base)
{
    TCGv_ptr code;

    if (!(speedups & SPEEDUP_LOOKUP) ||
        (tb_cflags(tcg_ctx->gen_tb) & CF_NO_GOTO_PTR) ||
        qemu_loglevel_mask(CPU_LOG_TB_CPU | CPU_LOG_EXEC)) {
        tcg_gen_lookup_and_goto_ptr();
        return;
    }
    plugin_gen_disable_mem_helpers();
    gen_cached_jump(pc, flags, cs_base);
    code = tcg_temp_ebb_new_ptr();
    gen_helper_lookup_tb_ptr(code, tcg_env);
    tcg_gen_op1(INDEX_op_goto_ptr, TCG_TYPE_PTR, tcgv_ptr_arg(code));
}

static __thread struct {
    vaddr lowest, highest;
    int count;
} jumps;

void speedups_note_jump(vaddr dest)
{
    jumps.lowest = jumps.count ? MIN(jumps.lowest, dest) : dest;
    jumps.highest = jumps.count ? MAX(jumps.highest, dest) : dest;
    jumps.count++;
}

/* Its jumps are direct, and lead forwards but not far. */
static G_GNUC_UNUSED bool only_goes_on(const DisasContextBase *db)
{
    int chained = 0, accesses = 0;
    TCGOp *op;

    QTAILQ_FOREACH(op, &tcg_ctx->ops, link) {
        if (op->opc == INDEX_op_goto_ptr) {
            return false;
        }
        chained += op->opc == INDEX_op_goto_tb;
        accesses += op->opc != INDEX_op_call &&
                    (tcg_op_defs[op->opc].flags & TCG_OPF_CALL_CLOBBER);
    }
    return chained && chained <= jumps.count && accesses <= db->tb->size &&
           db->pc_next > db->pc_first && jumps.lowest >= db->pc_next &&
           (jumps.highest ^ db->pc_first) < QEMU_TRAIL_UNCHECKED_BYTES;
}

/*
 * Every cycle has a block that jumps back or indirectly, and that one tests for
 * an exit request and for room. A machine must take an interrupt at once, but a
 * signal may wait that long.
 */
void speedups_drop_checks(const DisasContextBase *db)
{
#ifdef CONFIG_USER_ONLY
    TCGLabel *exit = tcg_ctx->exitreq_label;

    if ((speedups & SPEEDUP_CHECKS) && exit && only_goes_on(db)) {
        while (!QSIMPLEQ_EMPTY(&exit->branches)) {
            tcg_op_remove(tcg_ctx, QSIMPLEQ_FIRST(&exit->branches)->op);
        }
    }
#endif
    jumps.count = 0;
}
