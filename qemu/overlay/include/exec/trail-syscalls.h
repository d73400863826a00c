/*
 * Syscalls that a target's main loop answers itself, with no do_syscall().
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#ifndef EXEC_TRAIL_SYSCALLS_H
#define EXEC_TRAIL_SYSCALLS_H

#include "exec/trail.h"
#include "qemu/plugin.h"

static inline void trail_syscall(CPUState *cpu, int number, abi_long a1,
                                 abi_long a2, abi_long a3, abi_long a4)
{
    if (trail_on) {
        qemu_plugin_vcpu_syscall(cpu, number, a1, a2, a3, a4, 0, 0, 0, 0);
    }
}

static inline void trail_syscall_return(CPUState *cpu, int number,
                                        abi_long result)
{
    if (trail_on) {
        qemu_plugin_vcpu_syscall_ret(cpu, number, result);
    }
}

#endif
