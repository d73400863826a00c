/*
 * A quicker analysis of liveness, with the same result.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

/*
 * The temps that the analysis of liveness has met so far, the globals first.
 * Any other is dead, and in memory if it is a global, and a branch, a call or
 * an access changes nothing about that.
 */
typedef struct MetTemps {
    TCGTemp **temps;
    int globals, count;
    TCGRegSet *prefs;
} MetTemps;

static ALWAYS_INLINE void met_add(MetTemps *met, TCGTemp *ts, bool is_global)
{
    ts->state_ptr = met->prefs++;
    if (is_global) {
        *--met->temps = ts;
        met->globals++;
        met->count++;
    } else {
        met->temps[met->count++] = ts;
    }
}

/* A temp that outlives a label changes its state there, so it is met at once. */
static MetTemps met_begin(TCGContext *s)
{
    TCGTemp **room = tcg_malloc(sizeof(*room) * s->nb_temps);
    MetTemps met = {
        .temps = room + s->nb_globals,
        .prefs = tcg_malloc(sizeof(TCGRegSet) * s->nb_temps),
    };

    FOR_BLOCK_TEMPS(s, ts, ts->state_ptr = NULL);
    for (int i = s->nb_globals; block_temps.any_passes_label && i < s->nb_temps;
         i++) {
        if (s->temps[i].kind == TEMP_TB) {
            met_add(&met, &s->temps[i], false);
        }
    }
    return met;
}

static ALWAYS_INLINE TCGTemp *la_meet(MetTemps *met, TCGArg arg)
{
    TCGTemp *ts = arg_temp(arg);

    if (!ts->state_ptr) {
        bool is_global = ts->kind == TEMP_GLOBAL || ts->kind == TEMP_FIXED;

        met_add(met, ts, is_global);
        ts->state = is_global ? TS_DEAD | TS_MEM : TS_DEAD;
        la_reset_pref(ts);
    }
    return ts;
}

/* Begin to follow those temps of @op that no later op has. */
static ALWAYS_INLINE void la_meet_args(MetTemps *met, TCGOp *op)
{
    const TCGOpDef *def = &tcg_op_defs[op->opc];
    int count = op->opc == INDEX_op_call ? TCGOP_CALLO(op) + TCGOP_CALLI(op)
                                         : def->nb_oargs + def->nb_iargs;

    for (int i = 0; i < count; i++) {
        la_meet(met, op->args[i]);
    }
}

/* Input @i of @op is live before it, in a register that suits @op if it can. */
static ALWAYS_INLINE void la_use(const TCGOp *op, int i,
                                 const TCGArgConstraint *constraints)
{
    TCGTemp *ts = arg_temp(op->args[i]);
    TCGRegSet *pref = la_temp_pref(ts), allowed = constraints[i].regs;
    TCGRegSet set = ts->state & TS_DEAD ? tcg_target_available_regs[ts->type]
                                        : *pref;

    ts->state &= ~TS_DEAD;
    set &= constraints[i].ialias ? allowed & op->output_pref[0] : allowed;
    *pref = set ?: allowed;
}

/* An op that only computes or stores, with at most one output. */
static ALWAYS_INLINE void la_plain_op(TCGContext *s, MetTemps *met, TCGOp *op,
                                      int outputs, int inputs)
{
    const TCGArgConstraint *constraints = opcode_args_ct(op);
    TCGLifeData life = 0;

    if (outputs) {
        TCGTemp *result = la_meet(met, op->args[0]);

        if (result->state == TS_DEAD) {
            tcg_op_remove(s, op);
            return;
        }
        life = (result->state & TS_DEAD ? DEAD_ARG : 0) |
               (result->state & TS_MEM ? SYNC_ARG : 0);
        op->output_pref[0] = *la_temp_pref(result);
        result->state = TS_DEAD;
        *la_temp_pref(result) = 0;
    }
    for (int i = outputs; i < outputs + inputs; i++) {
        life |= (la_meet(met, op->args[i])->state & TS_DEAD ? DEAD_ARG : 0) << i;
    }
    for (int i = outputs; i < outputs + inputs; i++) {
        la_use(op, i, constraints);
    }
    op->life = life;
}

/* Returns false if the general analysis must deal with @op. */
static ALWAYS_INLINE bool la_common_op(TCGContext *s, MetTemps *met, TCGOp *op)
{
    const TCGOpDef *def = &tcg_op_defs[op->opc];

    if (def->flags & ~TCG_OPF_VECTOR) {
        return op->opc == INDEX_op_insn_start;
    }
    if (def->nb_oargs == 1 && def->nb_iargs == 2) {
        la_plain_op(s, met, op, 1, 2);
    } else if (def->nb_oargs == 1 && def->nb_iargs == 1) {
        la_plain_op(s, met, op, 1, 1);
    } else if (def->nb_oargs == 0 && def->nb_iargs == 2) {
        la_plain_op(s, met, op, 0, 2);
    } else {
        return false;
    }
    return true;
}
