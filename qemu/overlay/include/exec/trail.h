/*
 * The calls that the rest of QEMU makes into the inline tracer.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#ifndef EXEC_TRAIL_H
#define EXEC_TRAIL_H

#include "exec/memopidx.h"
#include "hw/core/cpu.h"

struct qemu_plugin_tb;

/* A plugin has attached. */
extern bool trail_on;
/* Translators must keep lazy flags readable between instructions. */
extern bool trail_registers_on;

/* Translation: the next exit annuls, or suspends, this instruction. */
void trail_gen_annul(void);
void trail_gen_suspend(void);
/* Before the translation callbacks; and after, before their injection. */
void trail_gen_begin(void);
void trail_gen_inject(struct qemu_plugin_tb *ptb);

/* The execution loop, if trail_on. */
void trail_enter(CPUState *cpu, const TranslationBlock *tb, vaddr pc);
bool trail_wants_exit(CPUState *cpu, const TranslationBlock *tb);
void trail_unwound(CPUState *cpu, const TranslationBlock *tb, int insn);
void trail_left(CPUState *cpu);

/* The helper that is running is to report its accesses. */
static inline bool trail_sees_helper(const CPUState *cpu)
{
    return unlikely(cpu->neg.trail.helper & QEMU_TRAIL_HELPER_MEM);
}

void trail_access(CPUState *cpu, vaddr addr, uint64_t low, uint64_t high,
                  MemOpIdx oi, bool is_store);

/* A helper moved @size bytes through a host pointer. They are at @bytes. */
void trail_range(CPUState *cpu, vaddr addr, const void *bytes, size_t size,
                 int mmu_idx, bool is_store);

/* User mode. */
void trail_signal(CPUState *cpu, int sig, uint64_t addr, bool synchronous,
                  bool fatal);
void trail_wrote(vaddr addr, const void *bytes, size_t size);

#endif
