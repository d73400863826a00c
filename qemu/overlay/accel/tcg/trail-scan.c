/*
 * Read a block's ops, and plan what the inline tracer adds to them.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "qemu/plugin.h"
#include "cpu.h"
#include "exec/plugin-gen.h"
#include "exec/trail-copy.h"
#include "exec/translation-block.h"
#include "tcg/tcg-internal.h"
#include "trail-internal.h"

typedef struct LabelState {
    int insn; /* the last to branch here; -1 for the prologue */
    TCGOp *op; /* once it has been passed */
    uint32_t sites_before;
    bool checked;
} LabelState;

typedef struct Scan {
    TrailPlan *plan;
    struct qemu_plugin_tb *ptb;
    const uint8_t *requests;
    LabelState *labels;
    int started; /* instructions so far */
    int insn; /* that these ops belong to */
    int run; /* index of the step that the next site joins, or -1 */
    int last_site; /* index of its step */
    unsigned operands; /* so far */
    const TrailOperand *operand; /* the next */
    enum qemu_trail_cut next_exit;
    bool falls_through, exited;
    bool follows_readings;
    TCGOp *access, *value[2];
} Scan;

static TrailStep *step_at(Scan *s, int index)
{
    return &s->plan->steps[index];
}

static int add_step(Scan *s, TrailStep step)
{
    TrailPlan *plan = s->plan;

    if (plan->step_count == plan->step_room) {
        plan->step_room = 2 * plan->step_room + 64;
        plan->steps = g_renew(TrailStep, plan->steps, plan->step_room);
    }
    plan->steps[plan->step_count] = step;
    return plan->step_count++;
}

static void end_run(Scan *s)
{
    s->run = -1;
    s->access = NULL;
    s->follows_readings = false;
}

static const struct qemu_trail_reading *reading_at(const TrailPlan *plan,
                                                   int index)
{
    return &g_array_index(plan->readings, struct qemu_trail_reading, index);
}

static void index_readings(TrailPlan *plan, int insn_count)
{
    for (int insn = 0, i = 0; insn <= insn_count; insn++) {
        while (i < plan->readings->len && reading_at(plan, i)->insn < insn) {
            i++;
        }
        plan->reading_starts[insn] = i;
    }
}

/* Those of @insn go before @op. A call may append, or even change chunks. */
static void add_readings(Scan *s, TCGOp *op, int insn, int next_insn)
{
    const uint32_t *starts = &s->plan->reading_starts[insn];

    if (starts[0] == starts[1]) {
        return;
    }
    add_step(s, (TrailStep){ TRAIL_READINGS, op, insn, next_insn,
                             .follows_readings = s->follows_readings });
    s->follows_readings = true;
    for (int i = starts[0]; i < starts[1]; i++) {
        if (reading_at(s->plan, i)->call) {
            end_run(s);
        }
    }
}

/* If it begins a run, that is reserved before @first. */
static void add_site(Scan *s, TrailStep site, struct qemu_trail_site described,
                     TCGOp *first)
{
    uint32_t index = s->plan->layout.site_count++;

    assert(index < QEMU_TRAIL_MAX_SITES);
    s->plan->sites[index] = described;
    if (s->run < 0) {
        s->run = add_step(s, (TrailStep){ TRAIL_RUN, first, index });
    }
    site.first = index;
    site.count = step_at(s, s->run)->count++;
    if (site.count && s->plan->sites[index - 1].insn == s->insn) {
        site.shares_insn = step_at(s, s->last_site)->shares_insn = true;
    }
    s->last_site = add_step(s, site);
}

static void add_access(Scan *s, TCGOp *op)
{
    TrailStep site = {
        .kind = TRAIL_SITE,
        .op = op,
        .access = s->access,
        .value = { s->value[0], s->value[1] },
    };
    struct qemu_trail_site described = {
        .insn = s->insn,
        .size = 1 << qemu_plugin_mem_size_shift(op->args[1]),
        .is_store = qemu_plugin_mem_is_store(op->args[1]) |
                    (trail_follows_data ? QEMU_TRAIL_SITE_INLINE : 0),
    };

    add_site(s, site, described, s->access ?: s->value[0]);
}

static void add_operands(Scan *s, TCGOp *op)
{
    const TrailOperand *operand;

    while ((operand = s->operand) && operand->op == op) {
        add_site(s, (TrailStep){ TRAIL_SITE, op, .operand = operand },
                 (struct qemu_trail_site){ s->insn, operand->asked.tag,
                                           operand->asked.flags },
                 op);
        s->operand = trail_operand_at(++s->operands);
    }
}

/* Without env, a helper that reads no globals cannot reach the guest. */
static bool call_is_harmless(TCGOp *op)
{
    unsigned flags = tcg_call_flags(op);

    if (flags & TCG_CALL_NO_SIDE_EFFECTS) {
        return true;
    }
    for (int i = 0; i < TCGOP_CALLI(op); i++) {
        if (op->args[TCGOP_CALLO(op) + i] == tcgv_ptr_arg(tcg_env)) {
            return false;
        }
    }
    return flags & TCG_CALL_NO_READ_GLOBALS;
}

static void scan_call(Scan *s, TCGOp *op)
{
    if (s->insn >= 0 && !call_is_harmless(op)) {
        bool mem = s->requests[s->insn] & QEMU_TRAIL_MEM;

        end_run(s);
        add_step(s, (TrailStep){ .kind = TRAIL_HELPER,
                                 .op = op,
                                 .first = (s->insn + 1) |
                                          (mem ? QEMU_TRAIL_HELPER_MEM : 0) });
    }
    if (tcg_call_flags(op) & TCG_CALL_NO_RETURN) {
        s->falls_through = false;
    }
}

static void scan_branch(Scan *s, TCGArg label_arg)
{
    LabelState *label = &s->labels[arg_label(label_arg)->id];

    if (s->insn >= 0) {
        end_run(s);
    }
    label->insn = s->insn;
    if (label->op && !label->checked &&
        label->sites_before != s->plan->layout.site_count) {
        label->checked = true;
        add_step(s, (TrailStep){ .kind = TRAIL_LOOP,
                                 .op = label->op,
                                 .first = s->insn });
    }
}

static void scan_label(Scan *s, TCGOp *op)
{
    TCGLabel *l = arg_label(op->args[0]);
    LabelState *label = &s->labels[l->id];

    /* Stubs after the last instruction belong to the one that jumps there. */
    if (!s->falls_through && s->started == s->ptb->n &&
        !QSIMPLEQ_EMPTY(&l->branches)) {
        s->insn = label->insn;
    }
    label->op = op;
    label->sites_before = s->plan->layout.site_count;
    s->falls_through = true;
    s->exited = false;
    end_run(s);
}

/* The instruction that these ops belong to has retired, just before @op. */
static void scan_retirement(Scan *s, TCGOp *op, bool at_exit)
{
    uint8_t request = s->insn >= 0 ? s->requests[s->insn] : 0;

    if (request & QEMU_TRAIL_MOVES) {
        uint32_t word = trail_hooks->move_word(s->insn, request);

        add_step(s, (TrailStep){ TRAIL_MOVED, op, word, at_exit });
    }
}

static void scan_insn_start(Scan *s, TCGOp *op)
{
    scan_retirement(s, op, false);
    s->insn = s->started++;
    if (s->requests[s->insn] & QEMU_TRAIL_MOVES) {
        add_step(s, (TrailStep){ TRAIL_MAY_MOVE, op });
    }
}

static void scan_exit(Scan *s, TCGOp *op)
{
    TCGOp *jump = QTAILQ_NEXT(op, link);
    enum qemu_trail_cut why = s->next_exit;

    end_run(s);
    /* goto_tb and the exit_tb after it are one exit. */
    if (s->exited || s->insn < 0) {
        return;
    }
    s->exited = true;
    s->next_exit = QEMU_TRAIL_RETIRED;
    if (why == QEMU_TRAIL_RETIRED) {
        scan_retirement(s, op, true);
    }
    if (why == QEMU_TRAIL_RETIRED &&
        (s->requests[s->insn] & QEMU_TRAIL_TAKEN) &&
        op->opc == INDEX_op_plugin_cb && jump->opc == INDEX_op_goto_tb &&
        jump->args[0] == trail_target_taken_slot(tcg_ctx->gen_tb)) {
        why = QEMU_TRAIL_RETIRED_TAKEN;
    }
    if (why != QEMU_TRAIL_RETIRED || s->insn + 1 < s->ptb->n) {
        add_step(s,
                 (TrailStep){ .kind = TRAIL_CUT,
                              .op = op,
                              .first = trail_hooks->cut_word(s->insn, why) });
    }
    add_readings(s, op, s->insn, 0);
    /* What a stub writes is put down to the last instruction. */
    if (s->insn != s->started - 1) {
        add_readings(s, op, s->started - 1, 0);
    }
    s->follows_readings = false;
}

static void scan_marker(Scan *s, TCGOp *op)
{
    struct qemu_plugin_insn *insn;

    switch (op->args[0]) {
    case PLUGIN_GEN_FROM_TB:
        s->run = add_step(s, (TrailStep){ .kind = TRAIL_BLOCK, .op = op });
        break;
    case PLUGIN_GEN_FROM_INSN:
        if (s->insn) {
            add_readings(s, op, s->insn - 1, s->insn);
        }
        /* A callback may append, or even change chunks. */
        insn = g_ptr_array_index(s->ptb->insns, s->insn);
        if (insn->insn_cbs && insn->insn_cbs->len) {
            end_run(s);
        }
        s->follows_readings &= !(insn->mem_cbs && insn->mem_cbs->len);
        break;
    case PLUGIN_GEN_AFTER_TB:
        scan_exit(s, op);
        break;
    case TRAIL_MARK_ANNUL:
        s->next_exit = QEMU_TRAIL_ANNULLED;
        break;
    case TRAIL_MARK_SUSPEND:
        s->next_exit = QEMU_TRAIL_SUSPENDED;
        break;
    }
}

static void scan_op(Scan *s, TCGOp *op)
{
    int word;

    add_operands(s, op);
    switch (op->opc) {
    case INDEX_op_st_i32:
    case INDEX_op_st_i64:
        word = trail_value_store(op);
        if (word >= 0) {
            s->value[word] = op;
        }
        break;
    case INDEX_op_insn_start:
        scan_insn_start(s, op);
        break;
    case INDEX_op_plugin_cb:
        scan_marker(s, op);
        break;
    case INDEX_op_qemu_ld_i32:
    case INDEX_op_qemu_ld_i64:
    case INDEX_op_qemu_ld_i128:
    case INDEX_op_qemu_st8_i32:
    case INDEX_op_qemu_st_i32:
    case INDEX_op_qemu_st_i64:
    case INDEX_op_qemu_st_i128:
        /* A 128-bit access may be two ops, and the first has its address. */
        s->access = s->access ?: op;
        break;
    case INDEX_op_plugin_mem_cb:
        if (s->requests[s->insn] & QEMU_TRAIL_MEM) {
            add_access(s, op);
        }
        s->access = s->value[0] = s->value[1] = NULL;
        break;
    case INDEX_op_call:
        scan_call(s, op);
        break;
    case INDEX_op_set_label:
        scan_label(s, op);
        break;
    case INDEX_op_brcond_i32:
    case INDEX_op_brcond_i64:
        scan_branch(s, op->args[3]);
        break;
    case INDEX_op_br:
        scan_branch(s, op->args[0]);
        s->falls_through = false;
        break;
    case INDEX_op_exit_tb:
        /* Unlike the other exits, it has no marker. */
        scan_exit(s, op);
        /* fall through */
    case INDEX_op_goto_ptr:
        s->falls_through = false;
        break;
    default:
        break;
    }
}

void trail_scan(TrailPlan *plan, struct qemu_plugin_tb *ptb,
                const uint8_t *requests)
{
    size_t size = tcg_ctx->nb_labels * sizeof(LabelState);
    Scan s = {
        .plan = plan,
        .ptb = ptb,
        .requests = requests,
        .labels = memset(tcg_malloc(size), 0, size),
        .operand = trail_operand_at(0),
        .insn = -1,
        .run = -1,
        .falls_through = true,
    };
    TCGOp *op;

    plan->step_count = 0;
    index_readings(plan, ptb->n);
    plan->layout = (struct qemu_trail_layout){ .sites = plan->sites };
    QTAILQ_FOREACH(op, &tcg_ctx->ops, link) {
        scan_op(&s, op);
    }
    plan->layout.lead = step_at(&s, 0)->count;
    trail_target_mode(tcg_ctx->cpu, tcg_ctx->gen_tb, &plan->layout);
}
