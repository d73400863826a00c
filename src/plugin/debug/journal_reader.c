// SPDX-License-Identifier: GPL-2.0-or-later
#include "plugin/debug/journal_reader.h"

#include <string.h>

#include "plugin/debug/shared_memory.h"
#include "plugin/debug/tally.h"
#include "plugin/debug/views.h"
#include "wire/sharers.h"

static uint32_t latest_turn; /* that memory shows */

static struct {
	uint8_t *bytes; /* room for two; NULL until it is needed */
	size_t next, end;
	uint64_t offset; /* in the journal, of that end */
} piece;

/* Whether the journal has @size more bytes, once it has all the turns before @turn. */
static bool has_bytes(size_t size, uint32_t turn)
{
	if (piece.end - piece.next >= size)
		return true;
	piece.end -= piece.next;
	memmove(piece.bytes, piece.bytes + piece.next, piece.end);
	piece.next = 0;
	if (size > REPLAY_PIECE)
		return false;
	size_t got = channel_ask(
		(struct replay_request){ SHARER_READ_JOURNAL, turn, .offset = piece.offset },
		piece.bytes + piece.end, NULL);

	piece.end += got;
	piece.offset += got;
	return piece.end >= size;
}

static void show_to_watches(const struct journal_entry *entry, uint64_t start,
			    struct other_write write)
{
	for (const struct shared_view *view = views_begin(); view < views_end(); view++) {
		uint64_t distance = entry->offset - view->offset;

		write.address = view->start + distance + start;
		if (view->area == entry->area && distance < view->end - view->start)
			tally_take_other_write(&write);
	}
}

static void apply(const struct journal_entry *entry, const uint8_t *runs, int32_t tid)
{
	uint8_t *page = views_show(entry->area)
				? shared_memory_open_page(entry->area, entry->offset)
				: NULL;
	struct journal_run run;

	if (!page)
		return;
	for (size_t at = 0; at + sizeof(run) <= entry->size; at += run.size) {
		memcpy(&run, runs + at, sizeof(run));
		at += sizeof(run);
		if (run.size > entry->size - at || run.start + run.size > (int)JOURNAL_PAGE)
			plugin_die("the guest has overwritten its trace");
		show_to_watches(entry, run.start,
				(struct other_write){ .size = run.size,
						      .before = page + run.start,
						      .after = runs + at,
						      .tid = tid,
						      .writer = entry->writer });
		memcpy(page + run.start, runs + at, run.size);
	}
	shared_memory_close_page(page);
}

static void apply_before(uint32_t turn, int32_t tid)
{
	if (!piece.bytes)
		piece.bytes = g_malloc_n(2, REPLAY_PIECE);
	for (struct journal_entry entry; has_bytes(sizeof(entry), turn);
	     piece.next += sizeof(entry) + entry.size) {
		memcpy(&entry, piece.bytes + piece.next, sizeof(entry));
		if (entry.turn >= turn)
			return;
		if (!has_bytes(sizeof(entry) + entry.size, turn))
			plugin_die("the guest has overwritten its trace");
		if (entry.turn > latest_turn)
			apply(&entry, piece.bytes + piece.next + sizeof(entry), tid);
	}
}

/* The process's own log has what an object holds when it is mapped. */
void journal_catch_up(uint32_t turn, int32_t tid)
{
	if (turn > latest_turn + 1 && views_begin() < views_end())
		apply_before(turn, tid);
	latest_turn = MAX(latest_turn, turn);
}

void journal_forked(void)
{
	latest_turn -= latest_turn > 0;
}
