/*
 * What the files of the inline tracer share.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#ifndef ACCEL_TCG_TRAIL_INTERNAL_H
#define ACCEL_TCG_TRAIL_INTERNAL_H

#include "exec/trail.h"
#include "exec/translation-block.h"
#include "qemu/trail-api.h"
#include "qemu/trail-ops.h"
#include "tcg/tcg.h"

extern const struct qemu_trail_hooks *trail_hooks;

/* The offset from env of a field of CPUState. */
#define CPU_OFFSET(field) \
    ((intptr_t)offsetof(CPUState, field) - (intptr_t)offsetof(ArchCPU, env))
#define CURSOR(field) CPU_OFFSET(neg.trail.field)

/* Arguments of plugin_cb ops, beyond enum plugin_gen_from. */
enum {
    TRAIL_MARK_ANNUL = 16,
    TRAIL_MARK_SUSPEND,
};

typedef struct TrailOperand {
    struct qemu_trail_operand asked;
    TCGOp *op;
} TrailOperand;

/* Something to emit beside an op of the block. */
typedef struct TrailStep {
    enum {
        TRAIL_BLOCK, /* first, count: its leading sites */
        TRAIL_RUN, /* first, count */
        TRAIL_SITE, /* first: which; count: its place in its run */
        TRAIL_HELPER, /* first: the cursor's helper field */
        TRAIL_CUT, /* first: the word */
        TRAIL_LOOP, /* first: the instruction */
        TRAIL_MAY_MOVE, /* an instruction with QEMU_TRAIL_MOVES begins */
        TRAIL_MOVED, /* it has retired. first: the word; count: 1 at an exit */
        TRAIL_READINGS, /* first: whose; count: the next instruction, or 0 */
    } kind;
    TCGOp *op;
    uint32_t first, count;
    /* Sites only. op is the plugin_mem_cb, which comes last. */
    TCGOp *access; /* the qemu_ld or qemu_st, or NULL if a helper made it */
    TCGOp *value[2]; /* the stores of its low and high words */
    const TrailOperand *operand; /* if it is no access; op is then its own */
    bool shares_insn; /* with another site of its run */
    bool follows_readings; /* with no label or call between; TRAIL_READINGS only
                            */
} TrailStep;

typedef struct TrailPlan {
    struct qemu_trail_layout layout;
    struct qemu_trail_site sites[QEMU_TRAIL_MAX_SITES];
    TrailStep *steps;
    uint32_t step_count, step_room;
    GArray *readings;
    /* Instruction i has those from reading_starts[i] up to the next one's. */
    uint32_t reading_starts[TCG_MAX_INSNS + 1];
    uint32_t word; /* 0 if the block is untraced */
} TrailPlan;

/* trail-scan.c */
void trail_scan(TrailPlan *plan, struct qemu_plugin_tb *ptb,
                const uint8_t *requests);

/* Which word of an access's value @op stores for plugins, or -1. */
static inline int trail_value_store(const TCGOp *op)
{
    intptr_t offset;

    if ((op->opc != INDEX_op_st_i32 && op->opc != INDEX_op_st_i64) ||
        op->args[1] != tcgv_ptr_arg(tcg_env)) {
        return -1;
    }
    offset = (intptr_t)op->args[2] & -8;
    if (offset == CPU_OFFSET(neg.plugin_mem_value_low)) {
        return 0;
    }
    return offset == CPU_OFFSET(neg.plugin_mem_value_high) ? 1 : -1;
}

/* trail-gen.c */
const struct qemu_trail_layout *trail_gen_scan(struct qemu_plugin_tb *ptb,
                                               const uint8_t *requests);
/* A pointer of the cursor: its own register, or else a copy in @scratch. */
TCGv_i64 trail_gen_pointer(TCGv_i64 scratch, intptr_t field);
void trail_gen_read_after(const struct qemu_trail_reading *reading);
void trail_gen_trace_block(uint32_t word);
void trail_gen_want_gaps(bool gaps);

/* trail-ops.c */
void trail_operands_begin(void);
/* Of the block being translated. NULL past the last. */
const TrailOperand *trail_operand_at(unsigned index);
/* Its value, which may be in either of the temps. */
TCGv_i64 trail_operand_gen(const TrailOperand *operand, TCGv_i64 a, TCGv_i64 b);

/* trail.c */
void trail_loop_full(CPUArchState *env, uint32_t insn);
void trail_moved_at_exit(CPUArchState *env, uint32_t word, uint64_t before);

/* trail-target.c */
void trail_target_mode(CPUState *cpu, const TranslationBlock *tb,
                       struct qemu_trail_layout *layout);
/* The goto_tb slot of a conditional branch that is taken. */
int trail_target_taken_slot(const TranslationBlock *tb);
/* The pending exception is a call, or a trap after its instruction. */
bool trail_target_retires(CPUState *cpu);
uint64_t trail_target_address_space(CPUState *cpu);
/* Where the stack pointer is kept in this mode, and in how many bytes. */
const void *trail_target_stack_pointer(CPUArchState *env, size_t *size);

/* trail-time.c */
bool trail_guest_clock(struct qemu_trail_clock *clock);
/* On a vCPU's thread: lines that other threads raised became pending now. */
void trail_time_lines(void);
/* Take what a controller offers at @input, or else that line of @cpu itself. */
void trail_take_input(CPUState *cpu, unsigned input, unsigned own_line);
/* Tell the plugin of @exception, with the line that was taken for it. */
void trail_report(CPUState *cpu, struct qemu_trail_exception *exception);

/* trail-aliases.c */
void trail_find_aliases(uint64_t physical, struct qemu_trail_aliases *found);
bool trail_hides_kernel(void);

/* trail-rr.c */
void trail_rr_flush(bool between_blocks);

/* trail-system.c */
bool trail_traces_accesses(void);
/* From any thread: have each vCPU return to its main loop after this block. */
void trail_end_blocks(void);
uint64_t trail_code_address(uint64_t pc);
/* As a kernel would find it, once it had allowed itself its programs' pages. */
uint64_t trail_find_page(CPUState *cpu, vaddr page, MemTxAttrs *attrs);
void trail_tell(CPUState *cpu, enum qemu_trail_state state, uint64_t value);
void trail_cpu_wrote(CPUState *cpu, enum qemu_trail_writer why, uint64_t addr,
                     uint64_t value, size_t size);

/*
 * While an exception is delivered, accesses are reported as they are from a
 * helper, but of no instruction.
 */
#define TRAIL_DELIVERING QEMU_TRAIL_HELPER_MEM

/* trail-registers.c */
struct qemu_trail_registers *trail_registers(void);

/* trail-register-writes.c */
void trail_writes(struct qemu_plugin_tb *ptb, qemu_trail_write_visitor *visit,
                  void *context);

/* trail-samples.c */
typedef struct TrailSampling {
    TCGv_i64 context, next, tag;
    bool loaded; /* those three still hold what the last samples left */
    int insn; /* in that tag */
    TCGv_i64 value, scratch, spare[3];
} TrailSampling;

void trail_samples_begin(TrailSampling *t);
void trail_samples_gen_room_check(TrailSampling *t, TCGLabel *full);
void trail_samples_gen(TrailSampling *t,
                       const struct qemu_trail_reading *readings, int count,
                       int next_insn);
/* Some bytes of the state as a number. NULL if a global has only a part. */
TCGv_i64 trail_samples_gen_field(TCGv_i64 scratch, intptr_t offset,
                                 size_t size);

/* trail-flags.c: put register @name in t->value, or emit nothing and fail. */
bool trail_flags_gen(TrailSampling *t, const char *name);

#endif
