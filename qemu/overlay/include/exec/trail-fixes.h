/*
 * Where a plugin that makes runs repeat replaces what the host says.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#ifndef EXEC_TRAIL_FIXES_H
#define EXEC_TRAIL_FIXES_H

#include "qemu/trail-api.h"

/* NULL unless the run is to repeat. */
extern const struct qemu_trail_fixes *trail_fixes;

static inline int64_t trail_clock(int64_t host_clock)
{
    return trail_fixes ? trail_fixes->clock() : host_clock;
}

static inline int32_t trail_pid(int32_t host_pid)
{
    return trail_fixes ? trail_fixes->pid(host_pid) : host_pid;
}

#endif
