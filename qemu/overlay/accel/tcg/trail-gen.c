/*
 * Emit the ops that append a block's trace.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "qemu/plugin.h"
#include "cpu.h"
#include "exec/exec-all.h"
#include "exec/helper-head.h.inc"
#include "tcg/codegen-speedups.h"
#include "tcg/tcg-op.h"
#include "tcg/tcg-internal.h"
#include "tcg/tcg-temp-internal.h"
#include "trail-internal.h"

QEMU_BUILD_BUG_MSG(TCG_TARGET_REG_BITS != 64, "qtrail needs a 64-bit host");

/* One unaligned store writes a word and the zero after it. */
#if defined(__x86_64__) || defined(__aarch64__)
#define WIDE_WORDS (!HOST_BIG_ENDIAN)
#else
#define WIDE_WORDS false
#endif

static __thread TrailPlan *plan;
static bool gaps_wanted;

/* Pointers are 64-bit numbers here, so that they can be compared. */
typedef struct Temps {
    TCGv_i64 run; /* the end of the current run's addresses */
    TCGv_i64 a, b;
    TCGv_i64 stack; /* the stack pointer before an instruction that moves it */
    TrailSampling sampling;
} Temps;

static TCGv_ptr as_ptr(TCGv_i64 v)
{
    return (TCGv_ptr)v;
}

TCGv_i64 trail_gen_pointer(TCGv_i64 scratch, intptr_t field)
{
    TCGv_i64 resident = tcg_resident_pointer(field);

    if (!resident) {
        tcg_gen_ld_i64(scratch, tcg_env, field);
    }
    return resident ?: scratch;
}

static void gen_advance(TCGv_i64 pointer, intptr_t field, size_t bytes)
{
    tcg_gen_addi_i64(pointer, pointer, bytes);
    if (!tcg_resident_pointer(field)) {
        tcg_gen_st_i64(pointer, tcg_env, field);
    }
}

static void gen_word(Temps *t, uint32_t word)
{
    TCGv_i64 at = trail_gen_pointer(t->a, CURSOR(word));

    if (WIDE_WORDS) {
        tcg_gen_st_i64(tcg_constant_i64(word), as_ptr(at), 0);
    } else {
        tcg_gen_st_i32(tcg_constant_i32(0), as_ptr(at), 4);
        tcg_gen_st_i32(tcg_constant_i32(word), as_ptr(at), 0);
    }
    gen_advance(at, CURSOR(word), sizeof(word));
}

/* Nothing moves the address pointer in the middle of a run. */
static void gen_reserve(Temps *t, uint32_t count)
{
    if (count) {
        t->run = trail_gen_pointer(t->run, CURSOR(address));
        gen_advance(t->run, CURSOR(address), count * sizeof(uint64_t));
    }
}

static void gen_limit_check(Temps *t, TCGCond cond, intptr_t pointer,
                            intptr_t limit, TCGLabel *label)
{
    TCGv_i64 at = trail_gen_pointer(t->a, pointer);

    /* In this order, the load becomes an operand of the comparison. */
    tcg_gen_ld_i64(t->b, tcg_env, limit);
    tcg_gen_brcond_i64(tcg_swap_cond(cond), t->b, at, label);
}

/*
 * It follows the test for an exit request, so as to leave the same way. A block
 * with no such test is only ever entered from the main loop. It tests both
 * limits, whatever it appends itself, because the blocks after it may not.
 */
static void gen_room_check(Temps *t)
{
    TCGLabel *exit = tcg_ctx->exitreq_label;

    if (!exit) {
        return;
    }
    tcg_ctx->emit_before_op =
        QTAILQ_NEXT(QSIMPLEQ_FIRST(&exit->branches)->op, link);
    gen_limit_check(t, TCG_COND_GEU, CURSOR(word), CURSOR(word_limit), exit);
    if (!trail_hooks->words_only) {
        gen_limit_check(t, TCG_COND_GEU, CURSOR(address), CURSOR(address_limit),
                        exit);
    }
    if (trail_hooks->sampler_offset) {
        trail_samples_gen_room_check(&t->sampling, exit);
    }
}

/*
 * Untraced code tests nothing, so traced code must reach it through the main
 * loop, which marks the gap. This makes an inline look-up miss such a block.
 */
static void gen_gap_check(Temps *t)
{
    TCGOp *op;

    QTAILQ_FOREACH(op, &tcg_ctx->ops, link) {
        TCGOp *load = QTAILQ_PREV(op, link);

        if (op->opc == INDEX_op_goto_ptr && load->opc == INDEX_op_ld_i64) {
            TCGv_ptr tb = temp_tcgv_ptr(arg_temp(load->args[1]));
            TCGLabel *miss = arg_label(QTAILQ_PREV(load, link)->args[3]);

            tcg_ctx->emit_before_op = load;
            tcg_gen_ld8u_i64(t->a, tb, offsetof(TranslationBlock, traced));
            tcg_gen_brcondi_i64(TCG_COND_EQ, t->a, 0, miss);
        }
    }
}

static void gen_loop_check(Temps *t, uint32_t insn)
{
    static TCGHelperInfo info = {
        .flags = TCG_CALL_NO_RWG,
        .typemask =
            dh_typemask(void, 0) | dh_typemask(env, 1) | dh_typemask(i32, 2),
    };
    TCGLabel *room = gen_new_label();

    gen_limit_check(t, TCG_COND_LTU, CURSOR(address), CURSOR(address_limit),
                    room);
    tcg_gen_call2(trail_loop_full, &info, NULL, tcgv_ptr_temp(tcg_env),
                  tcgv_i32_temp(tcg_constant_i32(insn)));
    gen_set_label(room);
}

/* @arg as 64 bits, in @scratch if it has to be widened. */
static TCGv_i64 gen_widen(TCGv_i64 scratch, TCGArg arg)
{
    TCGTemp *temp = arg_temp(arg);

    if (temp->type != TCG_TYPE_I32) {
        return temp_tcgv_i64(temp);
    }
    tcg_gen_extu_i32_i64(scratch, temp_tcgv_i32(temp));
    return scratch;
}

/* The stack pointer as 64 bits, in @scratch if it has to be widened. */
static TCGv_i64 gen_stack_pointer(TCGv_i64 scratch)
{
    CPUArchState *env = cpu_env(tcg_ctx->cpu);
    size_t size;
    intptr_t offset = trail_target_stack_pointer(env, &size) - (void *)env;

    for (int i = 0; i < tcg_ctx->nb_globals; i++) {
        TCGTemp *global = &tcg_ctx->temps[i];

        if (global->mem_base == tcgv_ptr_temp(tcg_env) &&
            global->mem_offset == offset) {
            return gen_widen(scratch, temp_arg(global));
        }
    }
    g_assert_not_reached();
}

static TCGTemp *gen_cursor(TCGv_i64 scratch)
{
    tcg_gen_addi_ptr(as_ptr(scratch), tcg_env, CURSOR(context));
    return tcgv_i64_temp(scratch);
}

/*
 * An instruction that ends its block may have changed the mode, and with it the
 * register. One exit may also lead to another, which must then find no change.
 */
static void gen_moved(Temps *t, uint32_t word, bool at_exit)
{
    static TCGHelperInfo within = {
        .flags = TCG_CALL_NO_RWG,
        .typemask = dh_typemask(void, 0) | dh_typemask(ptr, 1) |
                    dh_typemask(i32, 2) | dh_typemask(i64, 3) |
                    dh_typemask(i64, 4),
    };
    static TCGHelperInfo leaving = {
        .flags = TCG_CALL_NO_WG,
        .typemask = dh_typemask(void, 0) | dh_typemask(env, 1) |
                    dh_typemask(i32, 2) | dh_typemask(i64, 3),
    };
    TCGTemp *constant = tcgv_i32_temp(tcg_constant_i32(word));

    if (at_exit) {
        tcg_gen_call3(trail_moved_at_exit, &leaving, NULL,
                      tcgv_ptr_temp(tcg_env), constant,
                      tcgv_i64_temp(t->stack));
        tcg_gen_mov_i64(t->stack, gen_stack_pointer(t->a));
    } else {
        tcg_gen_call4(trail_hooks->moved, &within, NULL, gen_cursor(t->a),
                      constant, tcgv_i64_temp(t->stack),
                      tcgv_i64_temp(gen_stack_pointer(t->b)));
    }
}

/* Untraced code is chained to traced code, so each block must look. */
static void gen_gap_end(Temps *t)
{
    static TCGHelperInfo info = {
        .flags = TCG_CALL_NO_WG,
        .typemask =
            dh_typemask(void, 0) | dh_typemask(ptr, 1) | dh_typemask(i32, 2),
    };
    TCGLabel *in_trace = gen_new_label();

    tcg_gen_ld8u_i64(t->a, tcg_env, CURSOR(in_trace));
    tcg_gen_brcondi_i64(TCG_COND_NE, t->a, 0, in_trace);
    tcg_gen_st8_i32(tcg_constant_i32(1), tcg_env, CURSOR(in_trace));
    tcg_gen_call2(trail_hooks->gap_ends, &info, NULL, gen_cursor(t->a),
                  tcgv_i32_temp(tcg_constant_i32(tcg_ctx->plugin_tb->n)));
    gen_set_label(in_trace);
}

static void gen_value(Temps *t, const TrailStep *site, intptr_t at)
{
    MemOp op = get_memop(site->op->args[1] & 0xffff);
    bool clean =
        !qemu_plugin_mem_is_store(site->op->args[1]) && !(op & MO_SIGN);
    TCGv_i64 low;

    tcg_ctx->emit_before_op = site->value[0];
    low = gen_widen(t->a, site->value[0]->args[0]);
    if ((op & MO_SIZE) < MO_64 && !clean) {
        tcg_gen_ext_i64(t->a, low, op & MO_SIZE);
        low = t->a;
    }
    tcg_gen_st_i64(low, as_ptr(t->run), at + trail_hooks->value_offset);
    if (site->value[1]) {
        tcg_gen_st_i64(temp_tcgv_i64(arg_temp(site->value[1]->args[0])),
                       as_ptr(t->run), at + trail_hooks->value_high_offset);
    }
}

/*
 * The access has just filled the TLB, so its entry names the page. A write to
 * a device may flush it again, but the device hook gives that address.
 */
static void gen_physical(Temps *t, const TrailStep *site, intptr_t at)
{
#ifndef CONFIG_USER_ONLY
    int mmu_idx = get_mmuidx(site->op->args[1] & 0xffff);
    intptr_t fast = CPU_OFFSET(neg.tlb.f) + mmu_idx * sizeof(CPUTLBDescFast);
    intptr_t desc = CPU_OFFSET(neg.tlb.d) + mmu_idx * sizeof(CPUTLBDesc);
    TCGv_i64 addr = temp_tcgv_i64(arg_temp(site->op->args[0]));

    QEMU_BUILD_BUG_ON(sizeof(CPUTLBEntryFull) % 8);
    tcg_ctx->emit_before_op = site->op;
    tcg_gen_shri_i64(t->a, addr, TARGET_PAGE_BITS - CPU_TLB_ENTRY_BITS);
    tcg_gen_ld_i64(t->b, tcg_env, fast + offsetof(CPUTLBDescFast, mask));
    tcg_gen_and_i64(t->a, t->a, t->b);
    tcg_gen_shri_i64(t->a, t->a, CPU_TLB_ENTRY_BITS);
    tcg_gen_muli_i64(t->a, t->a, sizeof(CPUTLBEntryFull));
    tcg_gen_ld_i64(t->b, tcg_env, desc + offsetof(CPUTLBDesc, fulltlb));
    tcg_gen_add_i64(t->a, t->a, t->b);
    tcg_gen_ld_i64(t->a, as_ptr(t->a), offsetof(CPUTLBEntryFull, phys_addr));
    tcg_gen_andi_i64(t->b, addr, TARGET_PAGE_SIZE - 1);
    tcg_gen_or_i64(t->a, t->a, t->b);
    tcg_gen_st_i64(t->a, as_ptr(t->run), at + trail_hooks->physical_offset);
#endif
}

/*
 * The address is stored before the access, so that it need not be kept in a
 * register across it. After a fault, the plugin takes back what is unfinished.
 */
static void gen_site(Temps *t, const TrailStep *site, uint32_t run_count)
{
    intptr_t at = ((intptr_t)site->count - run_count) * 8;
    TCGArg addr = site->op->args[0];

    if (site->operand) {
        tcg_gen_st_i64(trail_operand_gen(site->operand, t->a, t->b),
                       as_ptr(t->run), at);
        return;
    }
    if (site->access) {
        const TCGOpDef *def = &tcg_op_defs[site->access->opc];

        addr = site->access->args[def->nb_oargs + def->nb_iargs - 1];
    }
    tcg_ctx->emit_before_op = site->access ?: site->op;
    tcg_gen_st_i64(gen_widen(t->a, addr), as_ptr(t->run), at);
    if (site->shares_insn) {
        tcg_gen_st16_i32(tcg_constant_i32(site->first), tcg_env, CURSOR(site));
    }
    if (trail_hooks->value_offset) {
        gen_value(t, site, at);
    }
    if (trail_hooks->physical_offset) {
        gen_physical(t, site, at);
    }
}

static void gen_readings(Temps *t, const TrailStep *step)
{
    const uint32_t *starts = &plan->reading_starts[step->first];

    t->sampling.loaded &= step->follows_readings;
    trail_samples_gen(
        &t->sampling,
        &g_array_index(plan->readings, struct qemu_trail_reading, starts[0]),
        starts[1] - starts[0], step->count);
}

static void gen_plan(Temps *t)
{
    uint32_t run_count = 0;

    gen_room_check(t);
    for (uint32_t i = 0; i < plan->step_count; i++) {
        const TrailStep *step = &plan->steps[i];

        /* The others may append a word. */
        t->sampling.loaded &=
            step->kind == TRAIL_SITE || step->kind == TRAIL_READINGS;
        tcg_ctx->emit_before_op = step->op;
        switch (step->kind) {
        case TRAIL_BLOCK:
            if (qatomic_read(&gaps_wanted)) {
                gen_gap_end(t);
            }
            gen_reserve(t, run_count = step->count);
            gen_word(t, plan->word);
            break;
        case TRAIL_RUN:
            gen_reserve(t, run_count = step->count);
            gen_word(t, trail_hooks->run_word(step->first, step->count));
            break;
        case TRAIL_SITE:
            gen_site(t, step, run_count);
            break;
        case TRAIL_HELPER:
            tcg_gen_st16_i32(tcg_constant_i32(step->first), tcg_env,
                             CURSOR(helper));
            tcg_ctx->emit_before_op = QTAILQ_NEXT(step->op, link);
            tcg_gen_st16_i32(tcg_constant_i32(0), tcg_env, CURSOR(helper));
            break;
        case TRAIL_CUT:
            gen_word(t, step->first);
            break;
        case TRAIL_LOOP:
            tcg_ctx->emit_before_op = QTAILQ_NEXT(step->op, link);
            gen_loop_check(t, step->first);
            break;
        case TRAIL_MAY_MOVE:
            tcg_gen_mov_i64(t->stack, gen_stack_pointer(t->a));
            break;
        case TRAIL_MOVED:
            gen_moved(t, step->first, step->count);
            break;
        case TRAIL_READINGS:
            gen_readings(t, step);
            break;
        }
    }
}

static bool is_empty(const GArray *callbacks)
{
    return !callbacks || !callbacks->len;
}

static bool has_callbacks(const struct qemu_plugin_tb *ptb)
{
    for (size_t i = 0; i < ptb->n; i++) {
        const struct qemu_plugin_insn *insn = ptb->insns->pdata[i];

        if (!is_empty(insn->insn_cbs) || !is_empty(insn->mem_cbs)) {
            return true;
        }
    }
    return !is_empty(ptb->cbs);
}

/*
 * Drop our marks, and the stores of values that no callback will read. QEMU's
 * own marks go too if there are no callbacks at all.
 */
static void remove_scaffolding(struct qemu_plugin_tb *ptb, bool keep_marks)
{
    const GArray *mem_cbs = NULL;
    TCGOp *op, *next;
    int started = 0;

    QTAILQ_FOREACH_SAFE(op, &tcg_ctx->ops, link, next) {
        bool drop;

        if (op->opc == INDEX_op_insn_start) {
            struct qemu_plugin_insn *insn = ptb->insns->pdata[started++];

            mem_cbs = insn->mem_cbs;
            continue;
        }
        if (op->opc == INDEX_op_plugin_cb) {
            drop = !keep_marks || op->args[0] >= TRAIL_MARK_ANNUL;
        } else if (op->opc == INDEX_op_plugin_mem_cb) {
            drop = !keep_marks;
        } else {
            drop = trail_value_store(op) >= 0 && is_empty(mem_cbs);
        }
        if (drop) {
            QTAILQ_REMOVE(&tcg_ctx->ops, op, link);
            tcg_ctx->nb_ops--;
        }
    }
}

void trail_gen_inject(struct qemu_plugin_tb *ptb)
{
    Temps t;

    /* Temps that were freed may still be live at the places we emit. */
    tcg_temp_ebb_reset_freed(tcg_ctx);
    t = (Temps){ tcg_temp_ebb_new_i64(), tcg_temp_ebb_new_i64(),
                 tcg_temp_ebb_new_i64(), tcg_temp_new_i64() };
    if (trail_hooks->sampler_offset) {
        trail_samples_begin(&t.sampling);
    }
    tcg_ctx->gen_tb->traced = plan && plan->word;
    if (tcg_ctx->gen_tb->traced) {
        gen_plan(&t);
        if (qatomic_read(&gaps_wanted)) {
            gen_gap_check(&t);
        }
    }
    tcg_ctx->emit_before_op = NULL;
    remove_scaffolding(ptb, has_callbacks(ptb));
}

void trail_gen_begin(void)
{
    trail_operands_begin();
    if (plan) {
        plan->word = 0;
        g_array_set_size(plan->readings, 0);
    }
}

static void free_plan(gpointer p)
{
    g_free(((TrailPlan *)p)->steps);
    g_array_unref(((TrailPlan *)p)->readings);
    g_free(p);
}

static void need_plan(void)
{
    static GPrivate owner = G_PRIVATE_INIT(free_plan);

    if (!plan) {
        plan = g_new0(TrailPlan, 1);
        plan->readings =
            g_array_new(false, false, sizeof(struct qemu_trail_reading));
        g_private_set(&owner, plan);
    }
}

void trail_gen_read_after(const struct qemu_trail_reading *reading)
{
    need_plan();
    g_array_append_vals(plan->readings, reading, 1);
}

const struct qemu_trail_layout *trail_gen_scan(struct qemu_plugin_tb *ptb,
                                               const uint8_t *requests)
{
    need_plan();
    trail_scan(plan, ptb, requests);
    return &plan->layout;
}

void trail_gen_trace_block(uint32_t word)
{
    plan->word = word;
}

void trail_gen_want_gaps(bool gaps)
{
    qatomic_set(&gaps_wanted, gaps);
}

static void gen_mark(unsigned mark)
{
    if (trail_on && tcg_ctx->plugin_insn) {
        tcg_gen_plugin_cb(mark);
    }
}

void trail_gen_annul(void)
{
    gen_mark(TRAIL_MARK_ANNUL);
}

void trail_gen_suspend(void)
{
    gen_mark(TRAIL_MARK_SUSPEND);
}
