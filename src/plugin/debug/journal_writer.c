// SPDX-License-Identifier: GPL-2.0-or-later
#include "plugin/debug/journal_writer.h"

#include <string.h>
#include <unistd.h>

#include "plugin/capture/guest.h"
#include "plugin/debug/views.h"
#include "plugin/replay/objects.h"
#include "plugin/replay/shared_turn.h"

#define WORD_BITS 64U
#define LONGEST_ENTRY (sizeof(struct journal_entry) + JOURNAL_PAGE * sizeof(struct journal_run))

struct page {
	uint64_t address;
	struct journal_entry entry;
	uint64_t written[JOURNAL_PAGE / WORD_BITS]; /* a bit for each byte */
};

static GHashTable *marked; /* by their addresses */
static struct page *latest; /* of those; or NULL */

struct packet {
	struct replay_request head;
	uint8_t bytes[REPLAY_PIECE];
};

static struct packet *packet; /* NULL until it is needed */
static size_t used;

static void send_entries(void)
{
	if (used)
		channel_tell(packet, sizeof(packet->head) + used);
	used = 0;
}

/* The first byte from @from on that @is_written, or is not. */
static size_t find_byte(const struct page *page, size_t from, bool is_written)
{
	for (; from < JOURNAL_PAGE; from += WORD_BITS - from % WORD_BITS) {
		uint64_t word = page->written[from / WORD_BITS];
		uint64_t bits = (is_written ? word : ~word) >> from % WORD_BITS;

		if (bits)
			return from + (size_t)__builtin_ctzll(bits);
	}
	return JOURNAL_PAGE;
}

static void add_entry(const struct page *page, const uint8_t *contents)
{
	if (!packet) {
		packet = g_malloc(sizeof(*packet));
		packet->head = (struct replay_request){ SHARER_NOTE };
	}
	if (used + LONGEST_ENTRY > sizeof(packet->bytes))
		send_entries();
	struct journal_entry entry = page->entry;
	uint8_t *runs = packet->bytes + used + sizeof(entry);

	for (size_t start, end = 0; (start = find_byte(page, end, true)) < JOURNAL_PAGE;) {
		end = find_byte(page, start, false);
		const struct journal_run run = { (uint16_t)start, (uint16_t)(end - start) };

		memcpy(runs + entry.size, &run, sizeof(run));
		memcpy(runs + entry.size + sizeof(run), contents + start, run.size);
		entry.size += sizeof(run) + run.size;
	}
	entry.turn = shared_turn_followed();
	memcpy(packet->bytes + used, &entry, sizeof(entry));
	used += entry.size ? sizeof(entry) + entry.size : 0;
}

/* NULL if it is not shared. */
static struct page *page_at(uint64_t address)
{
	if (latest && latest->address == address)
		return latest;
	const struct shared_view *view = views_from(address);

	if (view == views_end() || view->start > address)
		return NULL;
	if (!marked)
		marked = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	latest = g_hash_table_lookup(marked, GSIZE_TO_POINTER(address / JOURNAL_PAGE));
	if (!latest) {
		latest = g_new0(struct page, 1);
		latest->address = address;
		latest->entry = (struct journal_entry){ view->area,
							view->offset + (address - view->start) };
		g_hash_table_insert(marked, GSIZE_TO_POINTER(address / JOURNAL_PAGE), latest);
	}
	return latest;
}

void journal_mark(uint64_t address, uint64_t size, const struct debug_writer *writer)
{
	for (uint64_t part; size; address += part, size -= part) {
		uint64_t within = address % JOURNAL_PAGE, bit = within % WORD_BITS;
		struct page *page = page_at(address - within);

		part = MIN(size, page ? WORD_BITS - bit : JOURNAL_PAGE - within);
		if (page) {
			page->written[within / WORD_BITS] |= UINT64_MAX >> (WORD_BITS - part)
										   << bit;
			page->entry.writer = *writer;
		}
	}
}

/* A log repeats all of an object whenever that is mapped, so only what differs counts. */
static void note_differences(struct journal_entry entry, size_t within, const uint8_t *bytes,
			     size_t size)
{
	struct page page = { .entry = entry };
	uint8_t contents[JOURNAL_PAGE];

	if (pread(objects_descriptor(), contents, JOURNAL_PAGE,
		  (off_t)object_place(entry.area, entry.offset, JOURNAL_PAGE)) != JOURNAL_PAGE)
		plugin_die("the replay cannot read its shared memory");
	for (size_t at = within; at < within + size; at++) {
		uint8_t byte = bytes ? bytes[at - within] : 0;

		page.written[at / WORD_BITS] |= (uint64_t)(contents[at] != byte) << at % WORD_BITS;
		contents[at] = byte;
	}
	add_entry(&page, contents);
}

void journal_note_change(uint64_t object, uint64_t offset, const uint8_t *bytes, uint64_t size,
			 struct debug_writer writer)
{
	const uint64_t place = object_place(object, offset, size);

	for (uint64_t done = 0, part; done < size; done += part) {
		if (!bytes)
			done = (uint64_t)lseek(objects_descriptor(), (off_t)(place + done),
					       SEEK_DATA) -
			       place;
		if (done >= size)
			return;
		uint64_t within = (offset + done) % JOURNAL_PAGE;

		part = MIN(size - done, JOURNAL_PAGE - within);
		note_differences((struct journal_entry){ object, offset + done - within, writer },
				 within, bytes ? bytes + done : NULL, part);
	}
}

static gboolean add_marked(void *number, void *page, void *unused)
{
	(void)number, (void)unused;
	add_entry(page, guest_pointer(((const struct page *)page)->address));
	return true;
}

void journal_flush(void)
{
	if (marked)
		g_hash_table_foreach_remove(marked, add_marked, NULL);
	latest = NULL;
	send_entries();
}
