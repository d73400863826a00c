/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What hooks and probes share: a call before an instruction, and what that call can read and add.
 */
#ifndef PLUGIN_TAP_H
#define PLUGIN_TAP_H

#include <qtrail/hook.h>

#include "arch/abi.h"
#include "plugin/block.h"
#include "plugin/stream.h"
#include "wire/board.h"

struct hit {
	struct qt_hit public;
	struct stream *stream;
	uint32_t insn; /* in its block, or BETWEEN_BLOCKS if that is not traced */
};

static inline struct hit *hit_of(struct qt_hit *public)
{
	return (struct hit *)public;
}

/* For the rest of the plugin. All but the first need plugin.board. */

/* At installation: find the board, if there is one, and start the hooks. */
void taps_attach(void);

/* At translation: let hooks and probes see the block. Returns whether it is to be traced. */
bool taps_choose(struct translation *translation, bool wanted);
/* Then, after the callbacks that must come first, and before the engine traces it. */
void taps_place(const struct translation *translation, bool traced);

/* For hooks and probes. */

/* While a block is chosen: call @fn before instruction @insn, once however often QEMU reruns it. */
void tap_call(uint32_t insn, qt_hit_fn *fn, void *data);
/* The same, but only if the vCPU's @flag is set, and perhaps twice. */
void tap_call_if(uint32_t insn, struct qemu_counter flag, qt_hit_fn *fn, void *data);

void tap_note(struct hit *hit, struct note note, const void *data, uint64_t now);

/* Wait for qtrail's answer about @address, and copy @size bytes of it. */
void tap_ask(enum question question, uint64_t address, void *answer, size_t size);

/* The symbol at @address, which is never freed; or NULL. */
const struct symbol_answer *tap_symbol_at(uint64_t address);

#endif
