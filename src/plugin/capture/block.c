// SPDX-License-Identifier: GPL-2.0-or-later
#include "plugin/capture/block.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/arena.h"
#include "plugin/capture/link.h"
#include "plugin/capture/peek.h"
#include "plugin/capture/texts.h"
#include "wire/dataflow.h"

#define PAGE_BLOCKS 16384
#define FIRST_HASH_BITS 12
#define FLOW_ITEMS_AT_ONCE 1024U

_Static_assert(sizeof(struct wire_site) == sizeof(struct qemu_trail_site), "sites are copied");
_Static_assert(PIPE_BLOCK_SITES >= QEMU_TRAIL_MAX_SITES, "a chunk must have room for a block");
_Static_assert(PIPE_UNCHECKED_SITES >= QEMU_TRAIL_UNCHECKED_BYTES, "and for those after it");

/* Pages never move, so a running thread reads them with no lock. */
static struct block **pages[WORD_MAX_BLOCK / PAGE_BLOCKS + 1];
static uint32_t block_count;
/* Open addressing, by an entry's top bits. Each is 0, or a block's id below part of its hash. */
static struct {
	uint64_t *entries;
	unsigned bits;
} by_hash;
static struct arena arena;

const struct block *block_by_id(uint32_t id)
{
	struct block **page = pages[id / PAGE_BLOCKS];

	if (!page || !page[id % PAGE_BLOCKS])
		plugin_die("the guest has overwritten its trace");
	return page[id % PAGE_BLOCKS];
}

static enum qt_isa isa_in_mode(enum qt_isa usual, enum qemu_trail_mode mode)
{
	switch (usual) {
	case QT_ISA_X86_32:
	case QT_ISA_X86_64:
		if (mode == QEMU_TRAIL_MODE_16BIT)
			return QT_ISA_X86_16;
		return mode == QEMU_TRAIL_MODE_32BIT ? QT_ISA_X86_32 : usual;
	case QT_ISA_ARM:
	case QT_ISA_AARCH64:
		if (mode == QEMU_TRAIL_MODE_16BIT)
			return QT_ISA_THUMB;
		return mode == QEMU_TRAIL_MODE_32BIT ? QT_ISA_ARM : usual;
	case QT_ISA_MIPS32:
	case QT_ISA_MIPS64:
		if (mode == QEMU_TRAIL_MODE_R6)
			return usual == QT_ISA_MIPS32 ? QT_ISA_MIPS32R6 : QT_ISA_MIPS64R6;
		return mode == QEMU_TRAIL_MODE_16BIT ? QT_ISA_OTHER : usual;
	default:
		return usual;
	}
}

/* Whether the direct branch that ends a block of 16-bit x86 code leaves its segment. */
static bool wraps(const struct translation *translation)
{
	const struct qt_insn *last = &translation->insns[translation->insn_count - 1];

	return (last->flow == QT_FLOW_JUMP || last->flow == QT_FLOW_CALL) &&
	       !(last->flags & QT_INSN_INDIRECT) &&
	       (uint32_t)(last->target - translation->insns[0].pc + peek_x86_ip()) > UINT16_MAX;
}

void block_decode(struct translation *translation, enum qemu_trail_mode mode)
{
	translation->isa = isa_in_mode(plugin.arch->isa, mode);
	arch_decode(translation->isa, plugin.arch->big_endian, translation->it_state,
		    translation->insns, translation->insn_count);
	if (translation->isa == QT_ISA_X86_16 && !translation->it_state && wraps(translation)) {
		translation->it_state = 1;
		arch_decode(translation->isa, false, 1, translation->insns,
			    translation->insn_count);
	}
}

bool block_hides_outcome(const struct translation *translation, uint32_t index)
{
	const struct qt_insn *last = &translation->insns[index];
	const struct qt_insn *branch =
		index && (last[-1].flags & QT_INSN_DELAYED) ? last - 1 : last;

	return (branch->flags & (QT_INSN_CONDITIONAL | QT_INSN_INDIRECT)) == QT_INSN_CONDITIONAL &&
	       (branch->flow == QT_FLOW_JUMP || branch->flow == QT_FLOW_CALL) &&
	       branch->target == last->pc + last->size;
}

static GByteArray *make_message(const struct translation *translation,
				const struct qemu_trail_layout *layout)
{
	const struct qt_insn *insns = translation->insns;
	uint32_t count = translation->insn_count;
	size_t code_size =
		(size_t)(insns[count - 1].bytes - translation->bytes) + insns[count - 1].size;
	GByteArray *message = g_byte_array_sized_new(1024);
	struct message_block head = {
		.head = { MESSAGE_BLOCK, .number = translation->mapping },
		.insn_count = (uint16_t)count,
		.site_count = layout ? (uint16_t)layout->site_count : 0,
		.lead = layout ? (uint16_t)layout->lead : 0,
		.isa = translation->isa,
		.privilege = translation->privilege,
		.it_state = translation->it_state,
		.has_texts = texts_are_needed(translation->isa),
		.names_sent = translation->names_sent,
		.shifts = { translation->pages.shifts[0], translation->pages.shifts[1] },
		.first_size = translation->pages.first_size,
	};

	size_t sites_size = head.site_count * sizeof(struct wire_site);

	g_byte_array_set_size(message, (guint)(sizeof(head) + count * sizeof(uint64_t) +
					       sites_size + count + code_size));
	uint64_t *pcs = mempcpy(message->data, &head, sizeof(head));
	uint8_t *sizes = (uint8_t *)(pcs + count) + sites_size;

	if (layout)
		memcpy(pcs + count, layout->sites, sites_size);
	for (uint32_t i = 0; i < count; i++) {
		pcs[i] = insns[i].pc;
		sizes[i] = insns[i].size;
	}
	memcpy(sizes + count, translation->bytes, code_size);
	if (head.has_texts)
		texts_append(message, translation);
	return message;
}

static void *keep(const void *data, size_t size)
{
	void *copy = arena_copy(&arena, data, size);

	if (!copy)
		plugin_die("QEMU is out of memory");
	return copy;
}

static struct block *new_block(const struct qt_insn *insns, uint32_t count,
			       const struct qemu_trail_layout *layout)
{
	struct block block = {
		.id = ++block_count,
		.insn_count = (uint16_t)count,
		.repeats = insns[count - 1].flags & QT_INSN_REPEATS,
	};

	if (block.id > WORD_MAX_BLOCK)
		plugin_die("the guest has run more than %u different blocks", WORD_MAX_BLOCK);
	if (layout) {
		uint64_t pcs[MAX_INSNS];

		for (uint32_t i = 0; i < count; i++)
			pcs[i] = insns[i].pc;
		block.pcs = keep(pcs, count * sizeof(*pcs));
		block.lead = (uint16_t)layout->lead;
		block.sites = keep(layout->sites, layout->site_count * sizeof(*block.sites));
	} else {
		block.insns = keep(insns, count * sizeof(*block.insns));
	}
	struct block *kept = keep(&block, sizeof(block));

	if (!pages[block.id / PAGE_BLOCKS])
		pages[block.id / PAGE_BLOCKS] = g_new0(struct block *, PAGE_BLOCKS);
	pages[block.id / PAGE_BLOCKS][block.id % PAGE_BLOCKS] = kept;
	return kept;
}

static uint64_t *first_entry(uint64_t hash)
{
	return &by_hash.entries[hash >> (64 - by_hash.bits)];
}

static uint64_t *next_entry(const uint64_t *entry)
{
	return &by_hash.entries[(entry + 1 - by_hash.entries) & ((1L << by_hash.bits) - 1)];
}

static void grow_by_hash(void)
{
	g_autofree uint64_t *old = by_hash.entries;
	size_t count = old ? 1UL << by_hash.bits : 0;

	by_hash.bits = old ? by_hash.bits + 1 : FIRST_HASH_BITS;
	by_hash.entries = g_try_new0(uint64_t, 1UL << by_hash.bits);
	if (!by_hash.entries)
		plugin_die("QEMU is out of memory");
	for (size_t i = 0; i < count; i++) {
		uint64_t *entry = first_entry(old[i]);

		while (old[i] && *entry)
			entry = next_entry(entry);
		*entry |= old[i];
	}
}

static struct block *block_of(uint64_t entry)
{
	uint32_t id = entry & WORD_MAX_BLOCK;

	return pages[id / PAGE_BLOCKS][id % PAGE_BLOCKS];
}

/* The entry of the block with @hash, or else the free one where it belongs. */
static uint64_t *entry_for(const uint64_t hash[2])
{
	if (block_count >= (1UL << by_hash.bits) / 2)
		grow_by_hash();
	uint64_t *entry = first_entry(hash[0]);

	while (*entry && ((*entry ^ hash[0]) > WORD_MAX_BLOCK ||
			  memcmp(block_of(*entry)->hash, hash, 2 * sizeof(*hash)) != 0))
		entry = next_entry(entry);
	return entry;
}

static void send_flow(const GArray *flow)
{
	struct {
		struct message head;
		union flow_item items[FLOW_ITEMS_AT_ONCE];
	} message;

	for (guint done = 0; flow && done < flow->len; done += FLOW_ITEMS_AT_ONCE) {
		size_t size = MIN(flow->len - done, FLOW_ITEMS_AT_ONCE) * sizeof(*message.items);

		message.head = (struct message){ MESSAGE_FLOW };
		memcpy(message.items, &g_array_index(flow, union flow_item, done), size);
		link_send(&message.head, sizeof(message.head) + size);
	}
}

/* @translated: QEMU has just done so. */
static struct block *intern(GByteArray *message, const GArray *flow, const struct qt_insn *insns,
			    uint32_t count, const struct qemu_trail_layout *layout, bool translated)
{
	uint64_t seed = flow ? XXH3_64bits(flow->data, flow->len * sizeof(union flow_item)) : 0;
	XXH128_hash_t halves = XXH3_128bits_withSeed(message->data, message->len, seed);
	const uint64_t hash[] = { halves.low64, halves.high64 };

	pthread_mutex_lock(&plugin.lock);
	uint64_t *entry = entry_for(hash);
	struct block *block = *entry ? block_of(*entry) : new_block(insns, count, layout);

	if (*entry) {
		struct message again = { MESSAGE_BLOCK_AGAIN, .number = block->id };

		if (translated)
			link_send(&again, sizeof(again));
	} else {
		memcpy(block->hash, hash, sizeof(hash));
		*entry = (hash[0] & ~(uint64_t)WORD_MAX_BLOCK) | block->id;
		send_flow(flow);
		link_send((struct message *)message->data, message->len);
		if (plugin.system && !layout) {
			struct message *kept = keep(message->data, message->len);

			kept->size = message->len;
			block->message = kept;
		}
	}
	pthread_mutex_unlock(&plugin.lock);
	g_byte_array_unref(message);
	return block;
}

struct block *block_describe(const struct translation *translation,
			     const struct qemu_trail_layout *layout)
{
	return intern(make_message(translation, layout), translation->flow, translation->insns,
		      translation->insn_count, layout, true);
}

const struct block *block_moved(const struct block *block, uint64_t pc, uint32_t mapping)
{
	GByteArray *message = g_byte_array_new();
	uint64_t distance = pc - block->insns[0].pc;
	struct qt_insn insns[MAX_INSNS];

	g_byte_array_append(message, (const guint8 *)block->message, block->message->size);
	struct message_block *head = (struct message_block *)message->data;
	uint64_t *pcs = (uint64_t *)(head + 1);

	head->head.size = 0;
	head->head.number = mapping;
	for (uint32_t i = 0; i < block->insn_count; i++) {
		insns[i] = block->insns[i];
		insns[i].pc = pcs[i] = guest_word(pcs[i] + distance);
		insns[i].target = insns[i].target ? guest_word(insns[i].target + distance) : 0;
	}
	return intern(message, NULL, insns, block->insn_count, NULL, false);
}
