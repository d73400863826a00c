/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Starting this QEMU again, with its options and this plugin, on another program. */
#ifndef PLUGIN_RELAUNCH_H
#define PLUGIN_RELAUNCH_H

#include "plugin/plugin.h"

/* Read QEMU's command line, before the guest can change folder. */
void relaunch_remember(void);

/* The guest's file, or "" for a whole machine. QEMU 10.0 fails to export its own way to tell. */
const char *relaunch_program(void);
const char *relaunch_program_as_given(void);

/* An absolute path, or NULL. */
const char *relaunch_sysroot(void);

/* Returns only on failure. The new QEMU takes process slot @slot. */
void relaunch(const char *path, const GPtrArray *argv, const GPtrArray *envp, uint32_t slot);

#endif
