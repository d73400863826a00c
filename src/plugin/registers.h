/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Recording the registers that each instruction changes. */
#ifndef PLUGIN_REGISTERS_H
#define PLUGIN_REGISTERS_H

#include "plugin/stream.h"

/* At translation: compare the registers before each instruction. */
void registers_watch(struct qemu_plugin_tb *tb);

/* Between blocks: note what the last instruction changed, if registers are recorded. */
void registers_flush(struct stream *stream);

void registers_free(struct registers *registers);

#endif
