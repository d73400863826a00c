/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A replay that only tells a debugger what it writes to shared memory: see wire/sharers.h. */
#ifndef PLUGIN_SHARER_H
#define PLUGIN_SHARER_H

#include <stdint.h>

/*
 * As debugger_prepare(). @logs are that of the program, and after a colon that of the debugged
 * process, which knows its own writes.
 */
uint32_t sharer_prepare(const char *logs);

#endif
