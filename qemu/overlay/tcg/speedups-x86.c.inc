/*
 * Shorter x86-64 code for guest accesses, comparisons and chained jumps.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

/*
 * QEMU treats an access as a call, because its slow path makes one. Here the
 * slow path saves the general registers that are live, so they may stay so.
 */

static MemOp memop_of(const TCGOp *op)
{
    const TCGOpDef *def = &tcg_op_defs[op->opc];

    return get_memop(op->args[def->nb_oargs + def->nb_iargs]);
}

/* As in prepare_host_addr(). */
static unsigned tested_alignment(TCGContext *s, MemOp memop)
{
    return atom_and_align_for_opc(s, memop, MO_ATOM_IFALIGN,
                                  (memop & MO_SIZE) == MO_128)
        .align;
}

/* In user mode, an address that the guest's own rules forbid always faults. */
static bool slow_path_returns(TCGContext *s, MemOp memop)
{
    return tcg_use_softmmu ||
           tested_alignment(s, memop) != memop_alignment_bits(memop);
}

static TCGRegSet access_clobbers(TCGContext *s, const TCGOp *op,
                                 TCGRegSet usual)
{
    if (!(codegen_speedups & CODEGEN_KEEP)) {
        return usual;
    }
    return slow_path_returns(s, memop_of(op))
               ? ALL_VECTOR_REGS | SOFTMMU_RESERVE_REGS
               : 0;
}

static void access_note_live(TCGContext *s, TCGLabelQemuLdst *slow)
{
    TCGRegSet regs = tcg_target_call_clobber_regs & ALL_GENERAL_REGS;

    for (; regs; regs &= regs - 1) {
        if (s->reg_to_temp[tcg_regset_first(regs)]) {
            tcg_regset_set_reg(slow->live, tcg_regset_first(regs));
        }
    }
}

static TCGRegSet regs_to_save(TCGContext *s, const TCGLabelQemuLdst *slow)
{
    TCGRegSet regs = slow_path_returns(s, get_memop(slow->oi)) ? slow->live : 0;

    if (slow->is_ld) {
        tcg_regset_reset_reg(regs, slow->datalo_reg);
        if (slow->type == TCG_TYPE_I128) {
            tcg_regset_reset_reg(regs, slow->datahi_reg);
        }
    }
    return regs;
}

/* These helpers take nothing on the stack, so the room for that is free. */
QEMU_BUILD_BUG_ON(TCG_STATIC_CALL_ARGS_SIZE < 16 * sizeof(uint64_t));

static void access_out_save(TCGContext *s, TCGLabelQemuLdst *slow)
{
    if (resident_count) {
        tcg_out_branch(s, 1, resident_saver);
    }
    for (TCGRegSet regs = regs_to_save(s, slow); regs; regs &= regs - 1) {
        TCGReg reg = tcg_regset_first(regs);

        tcg_out_st(s, TCG_TYPE_I64, reg, TCG_REG_CALL_STACK, reg * 8);
    }
}

static void access_out_reload(TCGContext *s, TCGLabelQemuLdst *slow)
{
    if (resident_count && slow_path_returns(s, get_memop(slow->oi))) {
        tcg_out_branch(s, 1, resident_reloader);
    }
}

static void access_out_restore(TCGContext *s, TCGLabelQemuLdst *slow)
{
    for (TCGRegSet regs = regs_to_save(s, slow); regs; regs &= regs - 1) {
        TCGReg reg = tcg_regset_first(regs);

        tcg_out_ld(s, TCG_TYPE_I64, reg, TCG_REG_CALL_STACK, reg * 8);
    }
}

static __thread struct {
    /* The next op's operand is a base, which is to have this displacement. */
    bool displaced;
    int32_t displacement;
    /* Bit n: the nth goto_tb is done by the branch that leads to it. */
    unsigned chained;
} shortening;

static void shorten_begin_block(void)
{
    shortening.displaced = false;
    shortening.chained = 0;
}

/*
 * If the result of @op is needed only as input @i of the next op, give that
 * the base of @op instead.
 */
static bool displace(TCGOp *op, int i, int64_t displacement)
{
    TCGOp *next = QTAILQ_NEXT(op, link);
    const TCGOpDef *def = &tcg_op_defs[next->opc];
    TCGLifeData arg_life = op->life;

    if (!(codegen_speedups & CODEGEN_OPERAND) || NEED_SYNC_ARG(0) ||
        !(next->life & (DEAD_ARG << i)) ||
        displacement != (int32_t)displacement) {
        return false;
    }
    for (int k = def->nb_oargs; k < def->nb_oargs + def->nb_iargs; k++) {
        if ((next->args[k] == op->args[0]) != (k == i)) {
            return false;
        }
    }
    next->args[i] = op->args[1];
    if (!IS_DEAD_ARG(1)) {
        next->life &= ~(DEAD_ARG << i);
    }
    shortening.displaced = true;
    shortening.displacement = displacement;
    return true;
}

/* A base plus a constant, as the address of an access with no slow path. */
static bool fold_sum(TCGContext *s, TCGOp *op)
{
    const TCGOp *next = QTAILQ_NEXT(op, link);
    TCGTemp *constant = arg_temp(op->args[2]);
    TCGLifeData arg_life = op->life;

    if (tcg_use_softmmu || constant->kind != TEMP_CONST ||
        x86_guest_base.index >= 0 || x86_guest_base.ofs) {
        return false;
    }
    if (next->opc != INDEX_op_qemu_ld_i32 &&
        next->opc != INDEX_op_qemu_ld_i64 &&
        next->opc != INDEX_op_qemu_st_i32 &&
        next->opc != INDEX_op_qemu_st_i64) {
        return false;
    }
    if (tested_alignment(s, memop_of(next)) || !displace(op, 1, constant->val)) {
        return false;
    }
    if (IS_DEAD_ARG(2)) {
        temp_dead(s, constant);
    }
    return true;
}

static void shorten_address(TCGContext *s, int *offset, int *prefixes)
{
    if (shortening.displaced) {
        shortening.displaced = false;
        *offset = shortening.displacement;
        *prefixes |= s->addr_type == TCG_TYPE_I32 ? P_ADDR32 : 0;
    }
}

/* A load, as the left side of a branch's comparison. */
static bool fold_load(TCGOp *op, TCGOpcode branch)
{
    const TCGOp *next = QTAILQ_NEXT(op, link);

    return next->opc == branch && !is_tst_cond(next->args[2]) &&
           displace(op, 0, op->args[2]);
}

static bool shorten_op(TCGContext *s, TCGOp *op)
{
    switch (op->opc) {
    case INDEX_op_add_i32:
    case INDEX_op_add_i64:
        return fold_sum(s, op);
    case INDEX_op_ld_i32:
        return fold_load(op, INDEX_op_brcond_i32);
    case INDEX_op_ld_i64:
        return fold_load(op, INDEX_op_brcond_i64);
    case INDEX_op_goto_tb:
        if (shortening.chained & (1u << op->args[0])) {
            set_jmp_reset_offset(s, op->args[0]);
            return true;
        }
        return false;
    default:
        return false;
    }
}

/* Another thread may be running a jump while it is patched. */
static bool jumps_must_be_aligned(TCGContext *s)
{
    return tcg_use_softmmu || (s->gen_tb->cflags & CF_PARALLEL) ||
           !(codegen_speedups & CODEGEN_BRANCH);
}

/* The goto_tb that @branch leads straight to, if nothing else does; or NULL. */
static const TCGOp *jump_of_branch(TCGContext *s, const TCGOp *branch)
{
    TCGLabel *label = arg_label(branch->args[3]);
    const TCGOp *op = branch, *before;

    if (!(codegen_speedups & CODEGEN_BRANCH) || label == s->exitreq_label ||
        QSIMPLEQ_NEXT(QSIMPLEQ_FIRST(&label->branches), next)) {
        return NULL;
    }
    do {
        before = op;
        op = QTAILQ_NEXT(op, link);
    } while (op && op->opc != INDEX_op_set_label);
    if (!op || arg_label(op->args[0]) != label ||
        before->opc != INDEX_op_exit_tb) {
        return NULL;
    }
    do {
        op = QTAILQ_NEXT(op, link);
    } while (op->opc == INDEX_op_discard);
    return op->opc == INDEX_op_goto_tb ? op : NULL;
}

/* Returns the condition code of the jump. */
static int out_comparison(TCGContext *s, int rexw, const TCGArg *args,
                          bool is_constant)
{
    int32_t value = args[1];
    bool is_short = value == (int8_t)value;

    if (!shortening.displaced) {
        return tcg_out_cmp(s, args[2], args[0], args[1], is_constant, rexw);
    }
    if (!is_constant) {
        tcg_out_modrm_offset(s, OPC_CMP_EvGv + rexw, args[1], args[0],
                             shortening.displacement);
    } else if (is_short) {
        tcg_out_modrm_offset(s, OPC_ARITH_EvIb + rexw, ARITH_CMP, args[0],
                             shortening.displacement);
        tcg_out8(s, value);
    } else {
        tcg_out_modrm_offset(s, OPC_ARITH_EvIz + rexw, ARITH_CMP, args[0],
                             shortening.displacement);
        tcg_out32(s, value);
    }
    return tcg_cond_to_jcc[args[2]];
}

static bool shorten_branch(TCGContext *s, const TCGOp *op, const TCGArg *args,
                           const int *const_args)
{
    int rexw = op->opc == INDEX_op_brcond_i64 ? P_REXW : 0;
    const TCGOp *jump = jump_of_branch(s, op);
    tcg_insn_unit *start = s->code_ptr;
    int condition = out_comparison(s, rexw, args, const_args[1]);
    int gap = -(uintptr_t)(s->code_ptr + 2) % 4;

    /* The padding goes first, so that the CPU can fuse the other two. */
    if (jump && gap && jumps_must_be_aligned(s)) {
        s->code_ptr = start;
        tcg_out_nopn(s, gap);
        out_comparison(s, rexw, args, const_args[1]);
    }
    shortening.displaced = false;
    if (jump) {
        tcg_out_opc(s, OPC_JCC_long + condition, 0, 0, 0);
        set_jmp_insn_offset(s, jump->args[0]);
        tcg_out32(s, 0);
        shortening.chained |= 1u << jump->args[0];
    } else {
        tcg_out_jxx(s, condition, arg_label(args[3]), false);
    }
    return true;
}
