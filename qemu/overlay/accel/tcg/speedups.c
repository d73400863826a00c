/*
 * The speed-ups that need more than a line in QEMU's own files.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "qemu/error-report.h"
#include "qemu/host-speedups.h"
#include "qemu/log.h"
#include "cpu.h"
#include "exec/exec-all.h"
#include "exec/helper-gen-common.h"
#include "exec/helper-head.h.inc"
#include "exec/plugin-gen.h"
#include "exec/speedups.h"
#include "exec/trail-ahead.h"
#include "exec/trail-copy.h"
#include "exec/trail-rerun.h"
#include "tcg/codegen-speedups.h"
#include "tcg/tcg-op.h"
#include "tcg/tcg-internal.h"
#include "tcg/tcg-temp-internal.h"
#include "internal-common.h"
#include "tb-hash.h"
#include "trail-internal.h"

#include "speedups-modes.c.inc"
#include "speedups-registers.c.inc"
#include "speedups-state.c.inc"
#include "speedups-vectors.c.inc"

unsigned speedups = ~0u, codegen_speedups = ~0u, host_speedups;
unsigned machine_speedups = ~0u;

/* QTRAIL_QEMU_VERIFY=1 checks each block that a speed-up leads to. */
static bool verifying;

/* Bit n is set if names[n] is switched off. */
static unsigned switched_off(const char *const *names)
{
    const char *off = getenv("QTRAIL_QEMU_OFF");
    unsigned bits = 0;

    for (int i = 0; off && names[i]; i++) {
        bits |= strstr(off, names[i]) ? 1u << i : 0;
    }
    return bits;
}

static bool host_has_arithmetic(void)
{
#ifdef __x86_64__
    __builtin_cpu_init();
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#else
    return false;
#endif
}

static void __attribute__((constructor)) read_switches(void)
{
    static const char *const names[] = { "chain",  "lookup", "io",
                                         "checks", "bti",    NULL };
    static const char *const codegen_names[] = { "resident", "keep", "branch",
                                                 "operand", NULL };
    static const char *const host_names[] = { "floats", "vectors", NULL };
    static const char *const machine_names[] = { "tlb", "stores", NULL };

    speedups &= ~switched_off(names);
    codegen_speedups &= ~switched_off(codegen_names);
    machine_speedups &= ~switched_off(machine_names);
    host_speedups = host_has_arithmetic() ? ~switched_off(host_names) : 0;
    if (host_speedups & HOST_VECTORS) {
        replace_vector_helpers();
    }
    verifying = getenv("QTRAIL_QEMU_VERIFY");
}

/* tb_jmp_cache_hash_func(), times the size of an entry. */
static void gen_cache_offset(TCGv_i64 offset, TCGv_i64 pc)
{
    QEMU_BUILD_BUG_ON(sizeof_field(CPUJumpCache, array[0]) != 16);
    tcg_gen_shri_i64(offset, pc, TB_JMP_CACHE_BITS);
    tcg_gen_xor_i64(offset, offset, pc);
    tcg_gen_andi_i64(offset, offset, TB_JMP_CACHE_SIZE - 1);
    tcg_gen_shli_i64(offset, offset, 4);
}

static void gen_differs(TCGv_i64 base, intptr_t offset, TCGv_i64 expected,
                        TCGv_i64 scratch, TCGLabel *miss)
{
    tcg_gen_ld_i64(scratch, (TCGv_ptr)base, offset);
    tcg_gen_brcond_i64(TCG_COND_NE, scratch, expected, miss);
}

/* The test of tb_lookup()'s jump cache. */
static void gen_cached_jump(TCGv_i64 pc, TCGv_i64 flags, TCGv_i64 cs_base,
                            TCGLabel *miss)
{
    uint64_t cflags = curr_cflags(tcg_ctx->cpu);
    TCGv_i64 p = tcg_temp_ebb_new_i64();
    TCGv_i64 t = tcg_temp_ebb_new_i64();

#ifndef CONFIG_USER_ONLY
    /* They come and go with no flush. In user mode, only gdb sets any. */
    gen_differs((TCGv_i64)tcg_env, CPU_OFFSET(breakpoints.tqh_first),
                tcg_constant_i64(0), t, miss);
#endif
    gen_cache_offset(p, pc);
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

    /*
     * gen_gap_check() and verify_lookups() find a branch to the miss, this
     * load, and the jump.
     */
    tcg_gen_ld_i64(p, (TCGv_ptr)p, offsetof(TranslationBlock, tc.ptr));
    tcg_gen_op1(INDEX_op_goto_ptr, TCG_TYPE_PTR, tcgv_i64_arg(p));
}

static bool may_look_up_inline(void)
{
    return (speedups & SPEEDUP_LOOKUP) &&
           !(tb_cflags(tcg_ctx->gen_tb) & CF_NO_GOTO_PTR) &&
           !qemu_loglevel_mask(CPU_LOG_TB_CPU | CPU_LOG_EXEC);
}

/* With no @flags, they are those of the block being translated. */
static void gen_lookup(TCGv_i64 pc, TCGv_i64 flags, TCGv_i64 cs_base)
{
    TCGLabel *miss;
    TCGv_ptr code;

    if (!may_look_up_inline()) {
        tcg_gen_lookup_and_goto_ptr();
        return;
    }
    plugin_gen_disable_mem_helpers();
    miss = gen_new_label();
    if (!flags) {
        gen_test_modes(cpu_env(tcg_ctx->cpu), miss);
        flags = tcg_constant_i64(tcg_ctx->gen_tb->flags);
    }
    gen_cached_jump(pc, flags, cs_base, miss);
    gen_set_label(miss);
    code = tcg_temp_ebb_new_ptr();
    gen_helper_lookup_tb_ptr(code, tcg_env);
    tcg_gen_op1(INDEX_op_goto_ptr, TCG_TYPE_PTR, tcgv_ptr_arg(code));
}

void gen_lookup_and_goto_ptr_inline(TCGv_i64 pc, TCGv_i64 flags,
                                    TCGv_i64 cs_base)
{
    gen_lookup(pc, flags, cs_base);
}

void gen_lookup_and_goto_ptr_same_flags(TCGv_i64 pc)
{
    gen_lookup(pc, NULL, NULL);
}

/* The direct jumps of the block being translated. */
static __thread struct {
    vaddr lowest, highest;
    int count;
    unsigned far; /* bit n is set if the nth goto_tb leaves the page */
} jumps;

void speedups_begin_block(void)
{
    jumps.count = 0;
    jumps.far = 0;
}

/* Whether a speed-up of the jumps between blocks in user mode applies. */
static bool may_use(unsigned speedup)
{
#ifndef CONFIG_USER_ONLY
    speedup = 0;
#endif
    return (speedups & speedup) && modes_are_known(cpu_env(tcg_ctx->cpu));
}

void speedups_gen_cached_jump(void)
{
    TCGLabel *miss = gen_new_label();
    BlockKey key = { 0 };

    if (may_use(SPEEDUP_LOOKUP) && may_look_up_inline() &&
        gen_block_key(cpu_env(tcg_ctx->cpu), &key, miss)) {
        gen_cached_jump(key.pc, key.flags, key.cs_base, miss);
        gen_set_label(miss);
    }
}

bool speedups_use_goto_tb(const DisasContextBase *db, vaddr dest)
{
    int earlier = 0;
    TCGOp *op;

    jumps.lowest = jumps.count ? MIN(jumps.lowest, dest) : dest;
    jumps.highest = jumps.count ? MAX(jumps.highest, dest) : dest;
    jumps.count++;
    if (translator_is_same_page(db, dest)) {
        return true;
    }

    /* Unmapping or protecting code invalidates it, which unlinks the jump. */
    if (!may_use(SPEEDUP_CHAIN)) {
        return false;
    }
    QTAILQ_FOREACH(op, &tcg_ctx->ops, link) {
        earlier += op->opc == INDEX_op_goto_tb;
    }
    jumps.far |= 1u << earlier;
    return true;
}

/* Stop QEMU unless @tb, if there is one, is what a look-up would ask for. */
static void verify_next_block(CPUArchState *env, uintptr_t tagged_tb)
{
    const TranslationBlock *tb = (void *)(tagged_tb & ~(uintptr_t)1);
    uint64_t cs_base;
    uint32_t flags;
    vaddr pc;

    cpu_get_tb_cpu_state(env, &pc, &cs_base, &flags);
    if (tb && (tb->flags != flags || tb->cs_base != cs_base ||
               (!(tb_cflags(tb) & CF_PCREL) && tb->pc != pc))) {
        error_report("a speed-up chose the block %" VADDR_PRIx "/%x/%" PRIx64
                     " for the state %" VADDR_PRIx "/%x/%" PRIx64,
                     tb->pc, tb->flags, tb->cs_base, pc, flags, cs_base);
        _exit(EXIT_FAILURE);
    }
}

static void gen_verify(TCGv_ptr tb)
{
    static TCGHelperInfo info = {
        .flags = TCG_CALL_NO_WG,
        .typemask =
            dh_typemask(void, 0) | dh_typemask(env, 1) | dh_typemask(ptr, 2),
    };

    tcg_gen_call2(verify_next_block, &info, NULL, tcgv_ptr_temp(tcg_env),
                  tcgv_ptr_temp(tb));
}

static void verify_lookups(void)
{
    TCGOp *op;

    QTAILQ_FOREACH(op, &tcg_ctx->ops, link) {
        TCGOp *load = QTAILQ_PREV(op, link);

        if (op->opc == INDEX_op_goto_ptr && load->opc == INDEX_op_ld_i64) {
            tcg_ctx->emit_before_op = load;
            gen_verify(temp_tcgv_ptr(arg_temp(load->args[1])));
        }
    }
    tcg_ctx->emit_before_op = NULL;
}

/*
 * Make a chained jump to another page do what QEMU's look-up did. It first sets
 * the pc, which QEMU leaves to the unlinked path: the block for Arm's kernel
 * helpers reads it. It is then linked, and followed, only in this block's own
 * modes, so it cannot lead to a block for other modes than the CPU's.
 */
static void guard_far_jump(TCGOp *jump, TCGLabel *changed)
{
    TCGOp *exit = jump;

    while (exit->opc != INDEX_op_exit_tb) {
        exit = QTAILQ_NEXT(exit, link);
    }
    QTAILQ_REMOVE(&tcg_ctx->ops, jump, link);
    QTAILQ_INSERT_BEFORE(exit, jump, link);

    tcg_ctx->emit_before_op = jump;
    gen_test_modes(cpu_env(tcg_ctx->cpu), changed);
    if (verifying) {
        uintptr_t *linked = &tcg_ctx->gen_tb->jmp_dest[jump->args[0]];
        TCGv_ptr tb = tcg_temp_new_ptr();

        tcg_gen_ld_ptr(tb, tcg_constant_ptr(linked), 0);
        gen_verify(tb);
    }
    tcg_ctx->emit_before_op = NULL;
}

static void guard_far_jumps(void)
{
    TCGLabel *changed = gen_new_label();
    int nth = 0;
    TCGOp *op;

    QTAILQ_FOREACH(op, &tcg_ctx->ops, link) {
        if (op->opc == INDEX_op_goto_tb && (jumps.far & (1u << nth++))) {
            guard_far_jump(op, changed);
        }
    }
    gen_set_label(changed);
    tcg_gen_exit_tb(NULL, 0);
}

/* Its jumps are direct, and lead forwards but not far. */
static bool only_goes_on(const DisasContextBase *db)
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
static void drop_checks(const DisasContextBase *db)
{
    TCGLabel *exit = tcg_ctx->exitreq_label;

    /* A block may have more operands than bytes. */
    if (may_use(SPEEDUP_CHECKS) && exit && !trail_follows_data &&
        only_goes_on(db)) {
        while (!QSIMPLEQ_EMPTY(&exit->branches)) {
            tcg_op_remove(tcg_ctx, QSIMPLEQ_FIRST(&exit->branches)->op);
        }
    }
}

void speedups_end_block(const DisasContextBase *db)
{
    if (jumps.far) {
        guard_far_jumps();
    } else {
        drop_checks(db);
    }
    if (verifying) {
        verify_lookups();
    }
}
