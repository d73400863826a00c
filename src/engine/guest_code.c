/* The text and details of instructions, worked out a block at a time when first asked for. */
#include <ctype.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "arch/aarch64_text.h"
#include "arch/capstone.h"
#include "arch/details.h"
#include "arch/s390x_text.h"
#include "base/arena.h"
#include "catalog/catalog.h"

#define PAGE_BITS 16
#define PAGE_SLOTS (1U << PAGE_BITS)

struct description {
	const char *text;
	struct qt_insn_details details; /* which take longest; with no mnemonic until asked for */
};

typedef const struct description *_Atomic slot;

struct cache {
	pthread_mutex_t lock; /* held while adding; reading takes none */
	struct arena arena;
	struct disassembler *disassembler;
	bool big_endian;
	slot *_Atomic pages[PAGE_SLOTS]; /* by block id: a description for each instruction */
};

static void free_cache(void *extra)
{
	struct cache *cache = extra;

	disassembler_free(cache->disassembler);
	arena_free(&cache->arena);
	pthread_mutex_destroy(&cache->lock);
	free(cache);
}

static void *make_cache(const struct qt_trace *trace)
{
	struct cache *cache = calloc(1, sizeof(*cache));

	if (!cache)
		return NULL;
	pthread_mutex_init(&cache->lock, NULL);
	cache->big_endian = qt_trace_info(trace)->big_endian;
	cache->disassembler = disassembler_new(cache->big_endian);
	if (cache->disassembler)
		return cache;
	free_cache(cache);
	return NULL;
}

/* QEMU pads its text into columns, and some of its disassemblers put the opcode first. */
static void tidy(const char *from, const struct qt_insn *insn, char text[DISASSEMBLY_MAX])
{
	size_t size = 0, digits = strspn(from, "0123456789abcdef");

	if (digits == 2 * (size_t)insn->size && isspace((unsigned char)from[digits]) &&
	    strtoull(from, NULL, 16) == load_number(insn->bytes, insn->size, false))
		from += digits;
	for (; *from && size < DISASSEMBLY_MAX - 1; from++) {
		if (isgraph((unsigned char)*from))
			text[size++] = *from;
		else if (size && text[size - 1] != ' ')
			text[size++] = ' ';
	}
	text[size - (size && text[size - 1] == ' ')] = '\0';
}

static void write_bytes(const struct qt_insn *insn, char text[DISASSEMBLY_MAX])
{
	int size = snprintf(text, DISASSEMBLY_MAX, ".byte");

	for (unsigned i = 0; i < insn->size && size < DISASSEMBLY_MAX - 8; i++)
		size += snprintf(text + size, 8, "%s 0x%02x", i ? "," : "", insn->bytes[i]);
}

static size_t mnemonic_size(const char *text)
{
	static const char *const prefixes[] = { "lock ", "rep ",     "repe ",	  "repne ",
						"bnd ",	 "notrack ", "xacquire ", "xrelease " };

	for (size_t i = 0; i < QT_COUNT(prefixes); i++) {
		size_t size = strlen(prefixes[i]);

		if (strncmp(text, prefixes[i], size) == 0)
			return size + strcspn(text + size, " ");
	}
	return text[0] == '.' ? 0 : strcspn(text, " ");
}

static bool describe_insn(struct cache *cache, enum qt_isa isa, const struct qt_insn *insn,
			  const char *qemu_text, bool with_details, struct description *out)
{
	char text[DISASSEMBLY_MAX];

	out->details.extension = "";
	disassembler_next(cache->disassembler, insn, text, with_details ? &out->details : NULL);
	if (isa == QT_ISA_AARCH64 && insn->size == 4)
		aarch64_newer_text((uint32_t)load_number(insn->bytes, 4, false), text,
				   sizeof(text));
	if (isa == QT_ISA_S390X && !text[0])
		s390x_missing_text(insn, text, sizeof(text));
	if (!text[0] && qemu_text)
		tidy(qemu_text, insn, text);
	if (!text[0])
		write_bytes(insn, text);
	out->text = arena_text(&cache->arena, text);
	if (!with_details)
		return out->text;
	text[mnemonic_size(text)] = '\0';
	out->details.mnemonic = arena_text(&cache->arena, text);
	if (!out->text || !out->details.mnemonic)
		return false;
	arch_details(isa, cache->big_endian, insn, &out->details);
	return true;
}

static const struct description *describe_block(struct cache *cache, const struct qt_block *block,
						bool with_details)
{
	struct description *all = arena_alloc(&cache->arena, block->insn_count * sizeof(*all));
	const char *texts = catalog_block_texts(block);

	disassembler_begin(cache->disassembler, block->isa, block->it_state);
	for (uint32_t i = 0; all && i < block->insn_count; i++) {
		if (!describe_insn(cache, block->isa, &block->insns[i], texts, with_details,
				   &all[i]))
			return NULL;
		if (texts)
			texts += strlen(texts) + 1;
	}
	return all;
}

static const struct description *find_block(struct cache *cache, uint32_t id, bool with_details)
{
	/* Both pair with the releases in add_block(): what they point to is whole. */
	slot *page = atomic_load_explicit(&cache->pages[id >> PAGE_BITS], memory_order_acquire);
	const struct description *all =
		page ? atomic_load_explicit(&page[id % PAGE_SLOTS], memory_order_acquire) : NULL;

	return all && (all->details.mnemonic || !with_details) ? all : NULL;
}

static const struct description *add_block(struct cache *cache, const struct qt_block *block,
					   bool with_details)
{
	const struct description *all = find_block(cache, block->id, with_details);
	slot *page = cache->pages[block->id >> PAGE_BITS];

	if (all)
		return all;
	if (!page)
		page = arena_alloc(&cache->arena, PAGE_SLOTS * sizeof(*page));
	if (!page)
		return NULL;
	all = describe_block(cache, block, with_details);
	atomic_store_explicit(&page[block->id % PAGE_SLOTS], all, memory_order_release);
	atomic_store_explicit(&cache->pages[block->id >> PAGE_BITS], page, memory_order_release);
	return all;
}

static const struct description *describe(const struct qt_trace *trace,
					  const struct qt_block *block, const struct qt_insn *insn,
					  bool with_details)
{
	static const struct description out_of_memory = { "?", { "", "" } };
	struct cache *cache = catalog_extra(trace, CATALOG_DISASSEMBLY, make_cache, free_cache);
	const struct description *all = cache ? find_block(cache, block->id, with_details) : NULL;

	if (cache && !all) {
		pthread_mutex_lock(&cache->lock);
		all = add_block(cache, block, with_details);
		pthread_mutex_unlock(&cache->lock);
	}
	return all ? &all[insn - block->insns] : &out_of_memory;
}

const char *qt_disassemble(const struct qt_trace *trace, const struct qt_block *block,
			   const struct qt_insn *insn)
{
	return describe(trace, block, insn, false)->text;
}

const struct qt_insn_details *qt_insn_details(const struct qt_trace *trace,
					      const struct qt_block *block,
					      const struct qt_insn *insn)
{
	return &describe(trace, block, insn, true)->details;
}
