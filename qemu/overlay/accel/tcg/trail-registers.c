/*
 * Where each target keeps its registers, under gdb's names. The pc is left
 * out: it is stale within a block, and a trace knows it anyway.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "cpu.h"
#ifdef TARGET_S390X
#include "target/s390x/s390x-internal.h"
#endif
#include "trail-internal.h"

typedef struct List {
    struct qemu_trail_register *registers;
    size_t count, max;
} List;

static G_GNUC_UNUSED G_GNUC_PRINTF(4, 5) void add(List *list,
                                                  const void *location,
                                                  size_t size,
                                                  const char *format, ...)
{
    if (list->count < list->max) {
        struct qemu_trail_register *reg = &list->registers[list->count++];
        va_list args;

        va_start(args, format);
        vsnprintf(reg->name, sizeof(reg->name), format, args);
        va_end(args);
        reg->location = location;
        reg->size = size;
    }
}

#define ONE(place, ...) add(list, &(place), sizeof(place), __VA_ARGS__)
#define EACH(count, place, ...)         \
    for (int i = 0; i < (count); i++) { \
        ONE(place, __VA_ARGS__);        \
    }
#define NAMED(place, ...)                                   \
    do {                                                    \
        static const char *const names[] = { __VA_ARGS__ }; \
        EACH(ARRAY_SIZE(names), place, "%s", names[i])      \
    } while (0)
#define DERIVED(n) (((uint32_t *)env_cpu(env)->neg.trail.derived)[n])

#if defined(TARGET_ARM)
static void list_registers(List *list, CPUArchState *env)
{
    if (is_a64(env)) {
        ARMCPU *cpu = env_archcpu(env);
        bool sve = FIELD_EX64(cpu->isar.id_aa64pfr0, ID_AA64PFR0, SVE);

        EACH(31, env->xregs[i], "x%d", i)
        ONE(env->xregs[31], "sp");
        ONE(DERIVED(0), "cpsr");
        for (int i = 0; i < 32; i++) {
            add(list, &env->vfp.zregs[i], sve ? cpu->sve_max_vq * 16 : 16,
                "%c%d", sve ? 'z' : 'v', i);
        }
#ifdef TARGET_AARCH64
        for (int i = 0; sve && i < 16; i++) {
            add(list, &env->vfp.pregs[i], cpu->sve_max_vq * 2, "p%d", i);
        }
#endif
        return;
    }
    EACH(13, env->regs[i], "r%d", i)
    NAMED(env->regs[13 + i], "sp", "lr");
    ONE(DERIVED(0), arm_feature(env, ARM_FEATURE_M) ? "xpsr" : "cpsr");
    EACH(32, *aa32_vfp_dreg(env, i), "d%d", i)
}

static void derive(CPUArchState *env)
{
    /* The IT bits and the branch type are not kept within a block. */
    DERIVED(0) = is_a64(env) ? pstate_read(env) & ~PSTATE_BTYPE
                 : arm_feature(env, ARM_FEATURE_M) ? xpsr_read(env) & ~XPSR_IT
                                                   : cpsr_read(env) & ~CPSR_IT;
}
#elif defined(TARGET_I386)
static void list_registers(List *list, CPUArchState *env)
{
#ifdef TARGET_X86_64
    NAMED(env->regs[i], "rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi");
    EACH(8, env->regs[8 + i], "r%d", 8 + i)
#else
    NAMED(env->regs[i], "eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi");
#endif
    ONE(DERIVED(0), "eflags");
    NAMED(env->segs[R_FS + i].base, "fs_base", "gs_base");
    EACH(CPU_NB_REGS, env->xmm_regs[i].ZMM_X(0), "xmm%d", i)
    EACH(CPU_NB_REGS, env->xmm_regs[i].ZMM_X(1), "ymm%dh", i)
}

/* Outside cpu_exec(), eflags is whole and cc_op says that it is. */
static void derive(CPUArchState *env)
{
    DERIVED(0) =
        (env_cpu(env)->running ? cpu_compute_eflags(env) : env->eflags) &
        ~RF_MASK;
}
#elif defined(TARGET_PPC)
static void list_registers(List *list, CPUArchState *env)
{
    EACH(32, env->gpr[i], "r%d", i)
    NAMED(DERIVED(i), "cr", "xer");
    ONE(env->lr, "lr");
    ONE(env->ctr, "ctr");
    EACH(32, *cpu_fpr_ptr(env, i), "f%d", i)
    EACH(32, *cpu_avr_ptr(env, i), "vr%d", i)
}

static void derive(CPUArchState *env)
{
    DERIVED(0) = ppc_get_cr(env);
    DERIVED(1) = cpu_read_xer(env);
}
#elif defined(TARGET_S390X)
static void list_registers(List *list, CPUArchState *env)
{
    EACH(16, env->regs[i], "r%d", i)
    ONE(DERIVED(0), "cc");
    EACH(16, env->aregs[i], "acr%d", i)
    EACH(16, env->vregs[i][0], "f%d", i)
    EACH(16, env->vregs[i][1], "v%dl", i)
    EACH(16, env->vregs[16 + i][0], "v%dh", 16 + i)
    EACH(16, env->vregs[16 + i][1], "v%dl", 16 + i)
}

static void derive(CPUArchState *env)
{
    DERIVED(0) = calc_cc(env, env->cc_op, env->cc_src, env->cc_dst, env->cc_vr);
}
#else
static void list_registers(List *list, CPUArchState *env)
{
#if defined(TARGET_RISCV)
    NAMED(env->gpr[i], "zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "fp",
          "s1", "a0", "a1", "a2", "a3", "a4", "a5", "a6", "a7", "s2", "s3",
          "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "t3", "t4", "t5",
          "t6");
    NAMED(env->fpr[i], "ft0", "ft1", "ft2", "ft3", "ft4", "ft5", "ft6", "ft7",
          "fs0", "fs1", "fa0", "fa1", "fa2", "fa3", "fa4", "fa5", "fa6", "fa7",
          "fs2", "fs3", "fs4", "fs5", "fs6", "fs7", "fs8", "fs9", "fs10",
          "fs11", "ft8", "ft9", "ft10", "ft11");
#elif defined(TARGET_MIPS)
    EACH(32, env->active_tc.gpr[i], "r%d", i)
    ONE(env->active_tc.LO[0], "lo");
    ONE(env->active_tc.HI[0], "hi");
    EACH(32, env->active_fpu.fpr[i].d, "f%d", i)
#elif defined(TARGET_LOONGARCH64)
    EACH(32, env->gpr[i], "r%d", i)
    EACH(32, env->fpr[i].vreg, "xr%d", i)
    EACH(8, env->cf[i], "fcc%d", i)
#endif
}

static void derive(CPUArchState *env)
{
}
#endif

size_t trail_registers(struct qemu_trail_register *registers, size_t max)
{
    List list = { .registers = registers, .max = max };

    list_registers(&list, cpu_env(current_cpu));
    return list.count;
}

void trail_sync_registers(void)
{
    derive(cpu_env(current_cpu));
}
