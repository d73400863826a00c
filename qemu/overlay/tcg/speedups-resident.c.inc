/*
 * Keep the trace's pointers and the most used guest registers in host registers
 * from block to block.
 *
 * Such a register stands in for its field of env: it changes exactly when QEMU
 * would store the field, and to the register allocator it is that memory. The
 * true field is written only when something else may look at it: a helper, an
 * access's slow path, the host's fault handler, or the main loop.
 *
 * After a helper a register may be stale. It is loaded again when it is next
 * used, and in any case before an access, a label or a jump; a pointer at once.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

typedef struct Resident {
    ResidentField field;
    TCGReg reg;
    int temp; /* its index, or 0 until that is known */
} Resident;

/* Pointers take the last, which calls clobber: any helper may move them. */
static const TCGReg resident_candidates[] = {
    TCG_REG_RBX, TCG_REG_R13, TCG_REG_R14, TCG_REG_R15,
    TCG_REG_R12, TCG_REG_R10, TCG_REG_R11,
};

static Resident residents[ARRAY_SIZE(resident_candidates)];
static int resident_count;
static TCGRegSet resident_regs, resident_pointer_regs;
/* Routines that store and load them all, and change nothing else. */
static const tcg_insn_unit *resident_saver, *resident_reloader;
/* No register is in both. */
static __thread TCGRegSet stale_regs, unsaved_regs;
/* An op of this block has made a pointer from env. */
static __thread bool env_has_alias;

static void add_resident(TCGContext *s, const ResidentField *field)
{
    int count = ARRAY_SIZE(resident_candidates);

    for (int i = 0; i < count; i++) {
        TCGReg reg = resident_candidates[field->is_pointer ? count - 1 - i : i];
        Resident r = { *field, reg };

        if (tcg_regset_test_reg(s->reserved_regs, reg)) {
            continue;
        }
        if (field->is_pointer) {
            r.temp = temp_idx(
                tcg_global_reg_new_internal(s, field->type, reg, "trail"));
            tcg_regset_set_reg(resident_pointer_regs, reg);
        }
        tcg_regset_set_reg(s->reserved_regs, reg);
        tcg_regset_set_reg(resident_regs, reg);
        residents[resident_count++] = r;
        return;
    }
}

static void load_residents(TCGContext *s, TCGRegSet regs)
{
    for (const Resident *r = residents; r < residents + resident_count; r++) {
        if (tcg_regset_test_reg(regs, r->reg)) {
            tcg_out_ld(s, r->field.type, r->reg, TCG_AREG0, r->field.offset);
        }
    }
}

static void save_residents(TCGContext *s, TCGRegSet regs)
{
    for (const Resident *r = residents; r < residents + resident_count; r++) {
        if (tcg_regset_test_reg(regs, r->reg)) {
            tcg_out_st(s, r->field.type, r->reg, TCG_AREG0, r->field.offset);
        }
    }
}

void tcg_resident_save_at_fault(void *env, const void *ucontext)
{
    const greg_t *regs = ((const ucontext_t *)ucontext)->uc_mcontext.gregs;

    if (!in_code_gen_buffer((void *)(regs[REG_RIP] - tcg_splitwx_diff))) {
        return;
    }
    for (const Resident *r = residents; r < residents + resident_count; r++) {
        int index = r->reg == TCG_REG_RBX ? REG_RBX
                                          : REG_R8 + r->reg - TCG_REG_R8;

        stn_he_p(env + r->field.offset, tcg_type_size(r->field.type),
                 regs[index]);
    }
}

static void resident_out_prologue(TCGContext *s)
{
    ResidentField fields[MAX_RESIDENT_FIELDS];
    int count = speedups_resident_fields(fields);

    for (int i = 0; i < count && (codegen_speedups & CODEGEN_RESIDENT); i++) {
        add_resident(s, &fields[i]);
    }
    load_residents(s, resident_regs);
}

static void resident_out_epilogue(TCGContext *s)
{
    save_residents(s, resident_regs);
}

static void resident_out_routines(TCGContext *s)
{
    resident_saver = tcg_splitwx_to_rx(s->code_ptr);
    save_residents(s, resident_regs);
    tcg_out_opc(s, OPC_RET, 0, 0, 0);
    resident_reloader = tcg_splitwx_to_rx(s->code_ptr);
    load_residents(s, resident_regs);
    tcg_out_opc(s, OPC_RET, 0, 0, 0);
}

TCGv_i64 tcg_resident_pointer(intptr_t offset)
{
    for (const Resident *r = residents; r < residents + resident_count; r++) {
        if (r->field.offset == offset) {
            return temp_tcgv_i64(&tcg_ctx->temps[r->temp]);
        }
    }
    return NULL;
}

static int find_global(TCGContext *s, const ResidentField *field)
{
    for (int i = 0; i < s->nb_globals; i++) {
        const TCGTemp *ts = &s->temps[i];

        if (ts->mem_base == tcgv_ptr_temp(tcg_env) &&
            ts->mem_offset == field->offset && ts->type == field->type) {
            return i;
        }
    }
    g_assert_not_reached();
}

/* From here on, a global's state_ptr leads to its Resident, or is NULL. */
static void resident_begin_block(TCGContext *s)
{
    for (Resident *r = residents; r < residents + resident_count; r++) {
        /* A machine makes its globals after the prologue. */
        if (!qatomic_read(&r->temp)) {
            qatomic_set(&r->temp, find_global(s, &r->field));
        }
        s->temps[qatomic_read(&r->temp)].state_ptr = r;
    }
    stale_regs = 0;
    unsaved_regs = resident_regs;
    env_has_alias = false;
}

static const Resident *resident_of(const TCGTemp *ts)
{
    return ts->state_ptr;
}

/* The Resident that has the value of @ts now, or NULL. */
static const Resident *resident_holding(const TCGTemp *ts)
{
    return ts->val_type == TEMP_VAL_MEM || ts->kind == TEMP_FIXED
               ? resident_of(ts)
               : NULL;
}

static void refresh_residents(TCGContext *s, TCGRegSet regs)
{
    if (stale_regs & regs) {
        load_residents(s, stale_regs & regs);
        stale_regs &= ~regs;
    }
}

static void write_back(TCGContext *s, TCGRegSet regs)
{
    if (unsaved_regs & regs) {
        save_residents(s, unsaved_regs & regs);
        unsaved_regs &= ~regs;
    }
}

static TCGReg fresh_resident(TCGContext *s, const Resident *r)
{
    refresh_residents(s, (TCGRegSet)1 << r->reg);
    return r->reg;
}

/* The new value of a resident @ts is in @reg. */
static void store_resident(TCGContext *s, TCGTemp *ts, TCGReg reg)
{
    const Resident *r = resident_of(ts);

    tcg_out_mov(s, ts->type, r->reg, reg);
    tcg_regset_set_reg(unsaved_regs, r->reg);
    tcg_regset_reset_reg(stale_regs, r->reg);
    temp_dead(s, ts);
    ts->mem_coherent = 1;
}

/* A few instructions reach their registers in env, and not by the globals. */
static TCGRegSet regs_in_memory_of(const TCGOp *op, bool any_base_may_be_env)
{
    const TCGTemp *base = arg_temp(op->args[1]);
    intptr_t start = op->args[2], end = start + tcg_type_size(TCGOP_TYPE(op));
    TCGRegSet regs = 0;

    if (base->kind != TEMP_FIXED) {
        return any_base_may_be_env ? resident_regs & ~resident_pointer_regs : 0;
    }
    for (const Resident *r = residents;
         base->reg == TCG_AREG0 && r < residents + resident_count; r++) {
        intptr_t at = r->field.offset;

        if (at < end && start < at + tcg_type_size(r->field.type)) {
            tcg_regset_set_reg(regs, r->reg);
        }
    }
    return regs;
}

#define CASE_32_64(name)       \
    case INDEX_op_##name##_i32: \
    case INDEX_op_##name##_i64

static ALWAYS_INLINE void resident_before_op(TCGContext *s, const TCGOp *op)
{
    int leaves = TCG_OPF_BB_END | TCG_OPF_CALL_CLOBBER;

    if (stale_regs && op->opc != INDEX_op_call &&
        (tcg_op_defs[op->opc].flags & leaves)) {
        refresh_residents(s, resident_regs);
    }
    switch (op->opc) {
    case INDEX_op_set_label:
        unsaved_regs = resident_regs;
        break;
    CASE_32_64(mov):
    CASE_32_64(add):
        env_has_alias |= op->args[1] == tcgv_ptr_arg(tcg_env) ||
                         (tcg_op_defs[op->opc].nb_iargs == 2 &&
                          op->args[2] == tcgv_ptr_arg(tcg_env));
        break;
    CASE_32_64(ld8u):
    CASE_32_64(ld8s):
    CASE_32_64(ld16u):
    CASE_32_64(ld16s):
    CASE_32_64(ld):
    case INDEX_op_ld32u_i64:
    case INDEX_op_ld32s_i64:
    case INDEX_op_ld_vec:
    case INDEX_op_dupm_vec:
        write_back(s, regs_in_memory_of(op, env_has_alias));
        break;
    case INDEX_op_dup_vec:
        /* It takes a global straight from memory. */
        write_back(s, resident_regs & ~resident_pointer_regs);
        break;
    default:
        break;
    }
}

static bool resident_load(TCGContext *s, TCGTemp *ts, TCGReg reg)
{
    const Resident *r = resident_of(ts);

    return r && tcg_out_mov(s, ts->type, reg, fresh_resident(s, r));
}

static bool resident_sync(TCGContext *s, TCGTemp *ts)
{
    const Resident *r = resident_of(ts);

    if (!r || ts->val_type == TEMP_VAL_MEM) {
        return false;
    }
    if (ts->val_type == TEMP_VAL_CONST) {
        tcg_out_movi(s, ts->type, r->reg, ts->val);
    }
    store_resident(s, ts, ts->val_type == TEMP_VAL_REG ? ts->reg : r->reg);
    return true;
}

/* A move to a global that is stored at once, from anything but a constant. */
static bool resident_move(TCGContext *s, const TCGOp *op)
{
    TCGLifeData arg_life = op->life;
    TCGTemp *target = arg_temp(op->args[0]), *source = arg_temp(op->args[1]);
    const Resident *to = resident_of(target), *from = resident_holding(source);
    TCGReg reg;

    if (!NEED_SYNC_ARG(0) || target->kind != TEMP_GLOBAL ||
        !(to || (from && IS_DEAD_ARG(0)))) {
        return false;
    }
    if (from) {
        reg = fresh_resident(s, from);
    } else if (source->kind == TEMP_GLOBAL &&
               source->val_type == TEMP_VAL_MEM && IS_DEAD_ARG(1)) {
        reg = to->reg;
        tcg_out_ld(s, source->type, reg, source->mem_base->reg,
                   source->mem_offset);
    } else {
        temp_load(s, source, tcg_target_available_regs[source->type],
                  s->reserved_regs, 0);
        reg = source->reg;
    }
    if (IS_DEAD_ARG(1)) {
        temp_dead(s, source);
    }
    if (to) {
        store_resident(s, target, reg);
    } else {
        tcg_out_st(s, target->type, reg, target->mem_base->reg,
                   target->mem_offset);
        temp_dead(s, target);
    }
    return true;
}

/* The Resident that the one result of @op may be computed in, or NULL. */
static const Resident *resident_result(const TCGOp *op,
                                       const TCGArgConstraint *result)
{
    TCGLifeData arg_life = op->life;
    const TCGTemp *ts = arg_temp(op->args[0]);
    const Resident *r;

    if (tcg_op_defs[op->opc].nb_oargs != 1 || !(r = resident_of(ts))) {
        return NULL;
    }
    return (NEED_SYNC_ARG(0) || ts->kind == TEMP_FIXED) && !result->newreg &&
                   tcg_regset_test_reg(result->regs, r->reg)
               ? r
               : NULL;
}

static ALWAYS_INLINE
bool resident_input(TCGContext *s, const TCGOp *op,
                    const TCGArgConstraint *constraints, int i, TCGArg *args)
{
    const Resident *r = resident_holding(arg_temp(op->args[i]));

    if (!r || !tcg_regset_test_reg(constraints[i].regs, r->reg) ||
        (constraints[i].ialias && resident_result(op, constraints) != r)) {
        return false;
    }
    args[i] = fresh_resident(s, r);
    return true;
}

static bool resident_output(TCGContext *s, const TCGOp *op,
                            const TCGArgConstraint *constraints, TCGArg *args)
{
    const Resident *r = resident_result(op, constraints);

    if (!r || (constraints->oalias && args[constraints->alias_index] != r->reg)) {
        return false;
    }
    args[0] = r->reg;
    return true;
}

/* The inputs are in their registers, so nothing more is spilled before @op. */
static ALWAYS_INLINE void resident_before_emitting(TCGContext *s,
                                                   const TCGOp *op)
{
    TCGRegSet overwritten;

    switch (op->opc) {
    CASE_32_64(st8):
    CASE_32_64(st16):
    CASE_32_64(st):
    case INDEX_op_st32_i64:
    case INDEX_op_st_vec:
        overwritten = regs_in_memory_of(op, true);
        write_back(s, overwritten);
        stale_regs |= overwritten;
        break;
    default:
        break;
    }
}

static void resident_after_output(TCGContext *s, const TCGOp *op, TCGReg reg)
{
    if (tcg_regset_test_reg(resident_regs, reg)) {
        store_resident(s, arg_temp(op->args[0]), reg);
    }
}

static bool takes_env(const TCGOp *call)
{
    for (int i = 0; i < TCGOP_CALLI(call); i++) {
        if (call->args[TCGOP_CALLO(call) + i] == tcgv_ptr_arg(tcg_env)) {
            return true;
        }
    }
    return false;
}

/* Only QEMU's own helpers are trusted, and only if they are not given env. */
static void resident_before_call(TCGContext *s, TCGOp *op)
{
    bool is_blind = (tcg_call_flags(op) & TCG_CALL_NO_READ_GLOBALS) &&
                    tcg_call_func(op) == tcg_call_info(op)->func &&
                    !takes_env(op);

    write_back(s, is_blind ? tcg_target_call_clobber_regs : resident_regs);
}

/* Some helpers write registers though their flags deny it, and end the block. */
static bool may_write_globals(TCGOp *call)
{
    unsigned flags = tcg_call_flags(call);

    if (takes_env(call)) {
        return !(flags & TCG_CALL_NO_SIDE_EFFECTS);
    }
    return !(flags & (TCG_CALL_NO_READ_GLOBALS | TCG_CALL_NO_WRITE_GLOBALS));
}

static void resident_after_call(TCGContext *s, TCGOp *op)
{
    if (tcg_call_flags(op) & TCG_CALL_NO_RETURN) {
        stale_regs = 0;
    } else if (may_write_globals(op)) {
        stale_regs = resident_regs;
    } else {
        stale_regs |= resident_regs & tcg_target_call_clobber_regs;
    }
    refresh_residents(s, resident_pointer_regs);
}
