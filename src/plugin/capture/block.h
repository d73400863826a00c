/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Blocks, as the plugin describes and remembers them. */
#ifndef PLUGIN_BLOCK_H
#define PLUGIN_BLOCK_H

#include "plugin/capture/plugin.h"

#define MAX_INSNS PIPE_BLOCK_INSNS
#define MAX_INSN_BYTES 32

/* Where a block lies, and where it leads when it runs to its end. An address of 0 is none. */
struct block_ends {
	uint64_t pc, next, target;
	uint32_t size;
	bool anywhere;
	bool plain; /* only a fault or a rerun leaves it in any other way */
};

/* Equal translations share one, and it is never freed. */
struct block {
	uint64_t hash[2]; /* of its description */
	uint32_t id;
	uint16_t insn_count;
	uint16_t lead;
	bool repeats; /* it ends with a REP instruction */
	struct block_ends ends; /* the callback engine sets this, for a program */
	const struct wire_site *sites; /* these two are kept for the inline engine */
	const uint64_t *pcs;
	const struct qt_insn *insns; /* and this, with no bytes, for the callback engine */
	const struct message *message; /* and this, where blocks may move */
};

/* The block that QEMU is translating. */
struct translation {
	struct qemu_plugin_tb *tb;
	uint32_t insn_count;
	uint32_t mapping; /* its name, or 0 */
	uint32_t names_sent; /* as in struct message_block */
	uint8_t isa, privilege, it_state;
	struct qt_code_pages pages;
	const GArray *flow; /* of union flow_item, with QT_DATAFLOW; else NULL */
	struct qt_insn insns[MAX_INSNS];
	uint8_t events[MAX_INSNS]; /* with QT_MEM where accesses are wanted */
	uint8_t bytes[MAX_INSNS * MAX_INSN_BYTES];
};

/* Set the instruction set from QEMU's @mode, and find how each instruction passes control on. */
void block_decode(struct translation *translation, enum qemu_trail_mode mode);

/* Both ways of the branch that ends at @index lead to one place, which cannot tell them apart. */
bool block_hides_outcome(const struct translation *translation, uint32_t index);

/* Send the description, unless an equal one was. @layout is NULL on the callback engine. */
struct block *block_describe(const struct translation *translation,
			     const struct qemu_trail_layout *layout);

/* The same code at @pc, where a machine has it too, in this @mapping. For the callback engine. */
const struct block *block_moved(const struct block *block, uint64_t pc, uint32_t mapping);

const struct block *block_by_id(uint32_t id);

#endif
