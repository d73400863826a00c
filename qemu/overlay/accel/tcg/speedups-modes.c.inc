/*
 * For each target, the test that the CPU is still in the modes that a block was
 * translated for. A mode is an input of cpu_get_tb_cpu_state() other than pc.
 *
 * The block's own instructions are no guide. QEMU chains jumps within a page
 * even after some changes of mode, so a block may be entered in the wrong one,
 * and it is the next look-up that puts this right.
 *
 * A mode needs no test if it is
 * - privileged: only the main loop or the guest's kernel changes it;
 * - looked up: each instruction that changes it ends its block with a look-up;
 * - static: generated code sets it to what the block's own flags decide.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

/* The index of the TCG global at @offset of env, or -1. */
static int global_at(intptr_t offset)
{
    for (int i = 0; i < tcg_ctx->nb_globals; i++) {
        if (tcg_ctx->temps[i].mem_base == tcgv_ptr_temp(tcg_env) &&
            tcg_ctx->temps[i].mem_offset == offset) {
            return i;
        }
    }
    return -1;
}

/*
 * A field of env. If it is a TCG global, the copy in memory may be behind.
 * @known keeps what global_at() said, which is never 0.
 */
static TCGv_i64 gen_read_field(intptr_t offset, size_t size, int *known)
{
    TCGv_i64 value = tcg_temp_new_i64();
    int index = qatomic_read(known) ?: global_at(offset);

    qatomic_set(known, index);
    if (index < 0) {
        (size == 4 ? tcg_gen_ld32u_i64 : tcg_gen_ld_i64)(value, tcg_env, offset);
    } else if (tcg_ctx->temps[index].type == TCG_TYPE_I32) {
        tcg_gen_extu_i32_i64(value, temp_tcgv_i32(&tcg_ctx->temps[index]));
    } else {
        return temp_tcgv_i64(&tcg_ctx->temps[index]);
    }
    return value;
}

#define FIELD_OF_ENV(field)                                               \
    ({                                                                    \
        static int known;                                                 \
        gen_read_field(offsetof(CPUArchState, field), sizeof(env->field), \
                       &known);                                           \
    })

static G_GNUC_UNUSED void gen_keeps_bits(TCGv_i64 value, uint64_t now,
                                         uint64_t mask, TCGLabel *changed)
{
    TCGv_i64 bits = tcg_temp_new_i64();

    tcg_gen_andi_i64(bits, value, mask);
    tcg_gen_brcondi_i64(TCG_COND_NE, bits, now & mask, changed);
}

static G_GNUC_UNUSED void gen_keeps_equality(TCGv_i64 value, uint64_t now,
                                             uint64_t other, TCGLabel *changed)
{
    tcg_gen_brcondi_i64(now == other ? TCG_COND_NE : TCG_COND_EQ, value, other,
                        changed);
}

/* Branch to changed unless these bits of a field are as they are now. */
#define KEEPS_BITS(field, mask) \
    gen_keeps_bits(FIELD_OF_ENV(field), env->field, mask, changed)
#define KEEPS(field) KEEPS_BITS(field, UINT64_MAX)
/* The same, for whether a field equals a number. */
#define KEEPS_EQUALITY(field, other) \
    gen_keeps_equality(FIELD_OF_ENV(field), env->field, other, changed)

/*
 * Whether gen_test_modes() covers this CPU. It does not cover Cortex-M, where
 * floating point changes the flags, nor Alpha, Hexagon, HPPA, MicroBlaze,
 * OpenRISC, SH-4 and Xtensa, several of which have flags that depend on the pc
 * or on general registers.
 */
static bool modes_are_known(CPUArchState *env)
{
#if defined(TARGET_ARM)
    return !arm_feature(env, ARM_FEATURE_M);
#elif defined(TARGET_I386) || defined(TARGET_LOONGARCH) || \
    defined(TARGET_M68K) || defined(TARGET_MIPS) || defined(TARGET_PPC) || \
    defined(TARGET_RISCV) || defined(TARGET_S390X) || defined(TARGET_SPARC)
    return true;
#else
    return false;
#endif
}

/* Only RISC-V calls this for a machine, so the others assume user mode. */
static void gen_test_modes(CPUArchState *env, TCGLabel *changed)
{
#if defined(TARGET_ARM)
    if (is_a64(env)) {
        /*
         * SMSTART and SMSTOP change the vector length and go on by goto_tb.
         * BTYPE is static or looked up, and hflags.flags is privileged.
         */
        KEEPS(hflags.flags2);
    }
    /*
     * In AArch32, Thumb is static or looked up, and the IT bits are static.
     * SETEND and FPSCR's LEN and STRIDE are looked up. The rest is privileged.
     */
#elif defined(TARGET_I386)
    /*
     * With MPX on, a jump may clear HF_MPX_IU_MASK. The base of CS, and TF, AC,
     * VM and IOPL are looked up. RF is static or looked up.
     */
    KEEPS(hflags);
#elif defined(TARGET_LOONGARCH)
    /* All are privileged: the main loop turns the vector units on. */
#elif defined(TARGET_M68K)
    /* MACSR is looked up, and SR, SFC and DFC are privileged. */
#elif defined(TARGET_MIPS)
    /*
     * CTC1 in a delay slot changes FR or FRE and goes on by goto_tb. The state
     * of a branch is static, and M16 is static or looked up.
     */
    KEEPS_BITS(hflags, MIPS_HFLAG_TMASK & ~(MIPS_HFLAG_BMASK | MIPS_HFLAG_M16));
#elif defined(TARGET_PPC)
    /* MMCR0 is looked up, and MSR and LPCR are privileged. */
#elif defined(TARGET_RISCV)
    /*
     * A fault-only-first load shortens vl, and a vector instruction may clear
     * vstart. Under vill, those that are legal always clear it. Other changes
     * are looked up: those of vtype, of any CSR and of privilege. So is setting
     * elp, and clearing it is static.
     */
    if (!env->vill || env->vstart) {
        KEEPS_EQUALITY(vstart, 0);
    }
    if (!env->vill) {
        uint32_t sew = FIELD_EX64(env->vtype, VTYPE, VSEW);
        int8_t lmul = sextract32(FIELD_EX64(env->vtype, VTYPE, VLMUL), 0, 3);

        KEEPS_EQUALITY(vl, vext_get_vlmax(riscv_cpu_cfg(env)->vlenb, sew, lmul));
    }
#ifndef CONFIG_USER_ONLY
    /* Using a unit marks it dirty. */
    KEEPS_BITS(mstatus, MSTATUS_FS | MSTATUS_VS);
    if (env->virt_enabled) {
        KEEPS_BITS(mstatus_hs, MSTATUS_FS | MSTATUS_VS);
    }
#endif
#elif defined(TARGET_S390X)
    /*
     * SAM is looked up. So is EXECUTE's instruction, and clearing that is
     * static. The rest of the PSW and the control registers are privileged.
     */
#elif defined(TARGET_SPARC64)
    /*
     * WR in the delay slot of a conditional branch goes on by goto_tb. The next
     * pc is static or looked up, and the rest is privileged, as all is on a
     * 32-bit SPARC.
     */
    KEEPS(asi);
    KEEPS_BITS(fprs, FPRS_FEF);
#endif
}

bool speedups_modes_suit(CPUState *cpu, uint64_t cs_base, uint32_t flags)
{
    uint64_t own_cs_base;
    uint32_t own_flags;
    vaddr pc;

    cpu_get_tb_cpu_state(cpu_env(cpu), &pc, &own_cs_base, &own_flags);
#if defined(TARGET_AARCH64)
    return !((cs_base ^ own_cs_base) & ~R_TBFLAG_A64_BTYPE_MASK);
#elif defined(TARGET_ARM) || defined(TARGET_LOONGARCH)
    /* Translation takes all their modes from the block. */
    return true;
#else
    return flags == own_flags;
#endif
}
