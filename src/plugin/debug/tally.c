// SPDX-License-Identifier: GPL-2.0-or-later
#include "plugin/debug/tally.h"

#include <string.h>

#include <qtrail/walk.h>

#include "plugin/capture/block.h"
#include "plugin/replay/parking.h"

struct tally tally;

static struct {
	struct debug_order order;
	struct debug_watch *each;
	size_t count;
	uint64_t low, span; /* no access that begins outside these touches any */
	void (*see_store)(uint64_t moment, uint64_t address, uint64_t size); /* or NULL */
} watched;

#define GROUP 8 /* words that are counted at once */
#define UNKNOWN_LENGTH UINT16_MAX /* more than any group has */

/* By a block's id, how many instructions it has. Their count is a power of two. */
static uint16_t *lengths;
static uint32_t length_count;

/* A chunk that may hold a hit. */
struct search {
	int32_t tid;
	const uint64_t *address; /* the next */
	const uint8_t *note;
	const struct block *block; /* whose words are being read, or NULL */
	uint64_t begun; /* the moment of its instruction 0 */
	GArray *sites; /* struct wire_site: its accesses so far */
};

void tally_watch(const struct debug_order *order, const struct debug_watch *watches, size_t count)
{
	uint64_t low = UINT64_MAX, last = 0;

	for (size_t i = 0; i < count; i++) {
		low = MIN(low, watches[i].address - MIN(watches[i].address, QT_LONGEST_ACCESS));
		last = MAX(last, watches[i].address + watches[i].size - 1);
	}
	g_free(watched.each);
	watched = (__typeof__(watched)){ *order, g_memdup2(watches, count * sizeof(*watches)),
					 count, low, last - low };
	tally.hit = (struct debug_hit){ 0 };
}

void tally_follow_stores(uint64_t address, uint64_t size,
			 void (*see)(uint64_t moment, uint64_t address, uint64_t size))
{
	tally_watch(&(struct debug_order){ 0 },
		    &(struct debug_watch){ address, size, DEBUG_STORES }, size > 0);
	watched.see_store = see;
}

static uint32_t length_of(uint32_t id)
{
	if (id < length_count && lengths[id] != UNKNOWN_LENGTH)
		return lengths[id];
	const struct block *block = block_by_id(id);

	if (id >= length_count) {
		uint32_t count = 1U << g_bit_storage(id);

		lengths = g_renew(uint16_t, lengths, count);
		while (length_count < count)
			lengths[length_count++] = UNKNOWN_LENGTH;
	}
	return lengths[id] = block->insn_count;
}

/* Add up whole groups for as long as they have only known blocks. Returns the word after them. */
static const uint32_t *count_groups(const uint32_t *word, const uint32_t *end, uint64_t *sum)
{
	const uint16_t *known = lengths;
	const uint32_t known_count = length_count;
	uint64_t whole = 0;

	for (; end - word >= GROUP; word += GROUP) {
		uint32_t bits = 0, part = 0;

#pragma GCC unroll 8
		for (int i = 0; i < GROUP; i++)
			bits |= word[i];
		if (bits >= known_count)
			break;
#pragma GCC unroll 8
		for (int i = 0; i < GROUP; i++)
			part += known[word[i]];
		if (part >= UNKNOWN_LENGTH)
			break;
		whole += part;
	}
	*sum += whole;
	return word;
}

/* A cut belongs to the last block before it. */
static uint32_t length_before(const uint32_t *words, const uint32_t *cut)
{
	while (cut > words && word_kind(*--cut) != WORD_BLOCK)
		continue;
	return word_kind(*cut) == WORD_BLOCK ? length_of(*cut) : 0;
}

static uint64_t count_insns(const uint32_t *words, const uint32_t *end)
{
	uint64_t sum = 0;

	for (const uint32_t *word = words; word < end;) {
		word = count_groups(word, end, &sum);
		for (const uint32_t *next = MIN(word + GROUP, end); word < next; word++) {
			if (word_kind(*word) == WORD_BLOCK)
				sum += length_of(*word);
			else if (word_kind(*word) == WORD_CUT)
				sum -= length_before(words, word) - word_insn(*word);
			else if (word_kind(*word) == WORD_RESUME)
				sum -= word_insn(*word);
		}
	}
	return sum;
}

/* @accesses are an enum debug_access. */
static const struct debug_watch *watch_on(uint64_t address, uint64_t size, uint32_t accesses)
{
	for (const struct debug_watch *watch = watched.each; watch < watched.each + watched.count;
	     watch++) {
		if ((watch->accesses & accesses) &&
		    (address - watch->address < watch->size || watch->address - address < size))
			return watch;
	}
	return NULL;
}

static bool may_touch_watch(const uint64_t *address, const uint64_t *end)
{
	const uint64_t low = watched.low, span = watched.span;

#pragma GCC unroll 8
	for (; address < end; address++) {
		if (__builtin_expect(*address - low <= span, 0) &&
		    watch_on(*address, QT_LONGEST_ACCESS, DEBUG_LOADS | DEBUG_STORES))
			return true;
	}
	return false;
}

static bool wants_hit(int32_t tid)
{
	uint32_t unwanted =
		tid == watched.order.watched_tid ? DEBUG_ALL_BUT_WATCHED : DEBUG_ONLY_WATCHED;

	return watched.count && !(watched.order.flags & unwanted) &&
	       (!tally.hit.accesses || (watched.order.flags & DEBUG_LAST_HIT));
}

static void consider(const struct search *search, uint64_t moment, uint64_t address, uint64_t size,
		     bool is_store)
{
	const struct debug_watch *watch =
		watch_on(address, size, is_store ? DEBUG_STORES : DEBUG_LOADS);

	if (watch && watched.see_store)
		watched.see_store(moment, address, size);
	else if (watch && wants_hit(search->tid))
		tally.hit = (struct debug_hit){ moment, MAX(address, watch->address), search->tid,
						(uint32_t)watch->accesses };
}

static void consider_sites(struct search *search, const struct wire_site *sites, size_t count)
{
	for (const struct wire_site *site = sites; site < sites + count; site++)
		consider(search, search->begun + site->insn, *search->address++, site->size,
			 site->is_store);
}

/* The block has retired the instructions before @end. */
static void end_block(struct search *search, uint32_t end)
{
	consider_sites(search, (const struct wire_site *)search->sites->data, search->sites->len);
	g_array_set_size(search->sites, 0);
	search->begun += end;
	search->block = NULL;
}

static void end_whole_block(struct search *search)
{
	if (search->block)
		end_block(search, search->block->insn_count);
}

/* Most blocks have no other word, and then their sites need not be gathered. */
static void begin_block(struct search *search, const struct block *block, bool is_alone)
{
	end_whole_block(search);
	if (is_alone) {
		consider_sites(search, block->sites, block->lead);
		search->begun += block->insn_count;
	} else {
		search->block = block;
		g_array_append_vals(search->sites, block->sites, block->lead);
	}
}

static bool is_exception(const struct note *note)
{
	return note->kind == QT_EVENT_EXCEPTION || note->kind == QT_EVENT_INTERRUPT;
}

static bool changes_memory(const struct note *note)
{
	bool replaces = note->kind == QT_EVENT_MAP || note->kind == QT_EVENT_UNMAP ||
			note->kind == QT_EVENT_DISCARD;

	return note->kind == QT_EVENT_SYSTEM_WRITE || (replaces && !watched.see_store);
}

/* Returns how many exceptions they tell of. */
static uint64_t survey_notes(const uint8_t *at, const uint8_t *end, bool *touches_watch)
{
	uint64_t exceptions = 0;

	while (at < end) {
		const struct note *note = (const struct note *)at;

		exceptions += is_exception(note);
		*touches_watch |=
			changes_memory(note) && watch_on(note->address, note->value, DEBUG_STORES);
		at += sizeof(*note) + padded(note->size);
	}
	return exceptions;
}

/* What the system does between blocks belongs to the syscall or the signal before it. */
static void search_note(struct search *search, uint32_t insn)
{
	const struct note *note = (const struct note *)search->note;

	search->note += sizeof(*note) + padded(note->size);
	if (insn == BETWEEN_BLOCKS)
		end_whole_block(search);
	search->begun += is_exception(note);
	if (changes_memory(note))
		consider(search, insn == BETWEEN_BLOCKS ? search->begun - 1 : search->begun + insn,
			 note->address, note->value, true);
}

static void search_words(struct search *search, const uint32_t *words, const uint32_t *end)
{
	for (const uint32_t *word = words; word < end; word++) {
		struct wire_site site;

		switch (word_kind(*word)) {
		case WORD_RESUME:
			end_whole_block(search);
			search->begun -= word_insn(*word);
			search->block = block_by_id(*++word);
			break;
		case WORD_BLOCK:
			begin_block(search, block_by_id(*word),
				    word + 1 < end && word_kind(word[1]) == WORD_BLOCK);
			break;
		case WORD_RUN:
			if (!search->block)
				plugin_die("the guest has overwritten its trace");
			g_array_append_vals(search->sites, search->block->sites + run_first(*word),
					    run_count(*word));
			break;
		case WORD_ACCESS:
			site = (struct wire_site){ word_insn(*word), access_size(*word),
						   access_is_store(*word) };
			g_array_append_val(search->sites, site);
			break;
		case WORD_CUT:
			g_array_set_size(search->sites, search->sites->len - cut_drop(*word));
			end_block(search, word_insn(*word));
			break;
		case WORD_NOTE:
			search_note(search, word_insn(*word));
			break;
		default:
			break;
		}
	}
	end_whole_block(search);
}

void tally_take_chunk(struct stream *stream)
{
	const struct pipe_geometry *geometry = &plugin.pipe.geometry;
	const uint32_t *words = (const uint32_t *)stream->chunk;
	struct search search = {
		.tid = parking_own_tid(),
		.address = (const uint64_t *)(stream->chunk + geometry->addresses),
		.note = stream->chunk + geometry->notes,
		.begun = tally.moment,
	};
	bool touches_watch = false;

	tally.moment += survey_notes(search.note, search.note + stream->note_bytes, &touches_watch);
	if (wants_hit(search.tid) &&
	    (touches_watch || may_touch_watch(search.address, stream->cursor->address))) {
		search.sites = g_array_new(false, false, sizeof(struct wire_site));
		search_words(&search, words, stream->cursor->word);
		g_array_unref(search.sites);
	}
	tally.moment += count_insns(words, stream->cursor->word);
}

/* Of all who write between two moments, the last to change the watched bytes is named. */
void tally_take_other_write(const struct other_write *write)
{
	const struct debug_watch *watch = watch_on(write->address, write->size, DEBUG_STORES);
	struct debug_hit *hit = &tally.hit;

	if (!watch)
		return;
	uint64_t start = MAX(write->address, watch->address), skipped = start - write->address;
	uint64_t size = MIN(write->size - skipped, watch->size - (start - watch->address));
	bool is_known = hit->accesses && hit->moment == tally.moment - 1 &&
			hit->address - watch->address < watch->size;

	if (!is_known && !wants_hit(write->tid))
		return;
	if (!is_known)
		*hit = (struct debug_hit){ tally.moment - 1, start, write->tid,
					   (uint32_t)watch->accesses };
	if (memcmp(write->before + skipped, write->after + skipped, size) != 0)
		hit->writer = write->writer;
}
