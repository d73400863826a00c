// SPDX-License-Identifier: GPL-2.0-or-later
#include "plugin/debug/shared_memory.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "plugin/capture/guest.h"
#include "plugin/debug/orders.h"
#include "plugin/debug/views.h"
#include "plugin/replay/objects.h"
#include "wire/sharers.h"

#define LARGEST_PAGE UINT64_C(65536)
#define LARGEST_WINDOW (UINT64_C(16) << 20)

/* Where in the file an anonymous area lies. */
struct anonymous {
	uint64_t place, length;
};

static GHashTable *anonymous; /* by area */
static uint64_t next_place = REPLAY_ANONYMOUS_PLACE;
/* By their places in the file. One that has not changed stays shared with earlier copies. */
static GHashTable *pages;
static bool is_saved, is_stale, is_wiped_on_fork;

static uint8_t *open_window(uint64_t place, size_t size, int flags)
{
	void *window = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | flags,
			    objects_descriptor(), (off_t)place);

	if (window == MAP_FAILED)
		plugin_die("the replay cannot reach its shared memory: %s", strerror(errno));
	return window;
}

static void clear(uint64_t place, size_t size)
{
	uint8_t *window = open_window(place, size, 0);

	madvise(window, size, MADV_REMOVE);
	munmap(window, size);
}

/* Each of the file that is not a hole. */
static void visit_pages(void (*visit)(void *place, uint8_t *page, void *context), void *context)
{
	int fd = objects_descriptor();

	for (off_t from = 0, end; (from = lseek(fd, from, SEEK_DATA)) >= 0;) {
		for (end = lseek(fd, from, SEEK_HOLE); from < end;) {
			size_t size = MIN((uint64_t)(end - from), LARGEST_WINDOW);
			uint8_t *window = open_window((uint64_t)from, size, MAP_POPULATE);

			for (size_t at = 0; at < size; at += (size_t)getpagesize())
				visit(GSIZE_TO_POINTER((size_t)from + at), window + at, context);
			munmap(window, size);
			from += (off_t)size;
		}
	}
}

static void copy_page(void *to, const void *from)
{
	if (memcmp(to, from, (size_t)getpagesize()) != 0)
		memcpy(to, from, (size_t)getpagesize());
}

static GHashTable *new_pages(void)
{
	return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

static void save_page(void *place, uint8_t *page, void *earlier)
{
	void *saved = NULL;

	if (g_hash_table_steal_extended(earlier, place, NULL, &saved))
		copy_page(saved, page);
	g_hash_table_insert(pages, place, saved ? saved : g_memdup2(page, (size_t)getpagesize()));
}

static void restore_page(void *place, uint8_t *page, void *count)
{
	const void *saved = g_hash_table_lookup(pages, place);

	if (saved)
		copy_page(page, saved);
	else
		madvise(page, (size_t)getpagesize(), MADV_REMOVE);
	*(size_t *)count += saved != NULL;
}

static void restore_if_hole(void *key, void *saved, void *unused)
{
	off_t place = (off_t)GPOINTER_TO_SIZE(key);

	(void)unused;
	if (lseek(objects_descriptor(), place, SEEK_DATA) == place)
		return;
	uint8_t *window = open_window((uint64_t)place, (size_t)getpagesize(), 0);

	copy_page(window, saved);
	munmap(window, (size_t)getpagesize());
}

static void restore(void)
{
	size_t count = 0;

	visit_pages(restore_page, &count);
	if (count < g_hash_table_size(pages))
		g_hash_table_foreach(pages, restore_if_hole, NULL);
}

void shared_memory_map(struct qemu_trail_mapping *mapping, uint64_t area)
{
	if (!plugin.debugger->shares_memory) {
		plugin.debugger->shares_memory = true;
		anonymous = g_hash_table_new_full(NULL, NULL, NULL, g_free);
		pages = new_pages();
		restore();
	}
	if (area <= REPLAY_SHARED_OBJECTS)
		return;
	if (mapping->length >= REPLAY_SHARED_BYTES - next_place)
		plugin_die("the guest has mapped more shared memory than a debugger has room for");
	const struct anonymous added = { next_place, (mapping->length + LARGEST_PAGE - 1) /
							     LARGEST_PAGE * LARGEST_PAGE };

	g_hash_table_insert(anonymous, GSIZE_TO_POINTER(area), g_memdup2(&added, sizeof(added)));
	next_place += added.length;
	mapping->fd = objects_descriptor();
	mapping->offset = added.place;
}

void shared_memory_call(const char *name, const uint64_t *args)
{
	is_wiped_on_fork |= strcmp(name, "madvise") == 0 && args[2] == MADV_WIPEONFORK;
}

static void free_if_anonymous(uint64_t area)
{
	const struct anonymous *found = g_hash_table_lookup(anonymous, GSIZE_TO_POINTER(area));

	if (found)
		clear(found->place, found->length);
	g_hash_table_remove(anonymous, GSIZE_TO_POINTER(area));
}

void shared_memory_view(struct shared_view view)
{
	views_replace(view, free_if_anonymous);
}

uint8_t *shared_memory_open_page(uint64_t area, uint64_t offset)
{
	const struct anonymous *found = g_hash_table_lookup(anonymous, GSIZE_TO_POINTER(area));

	if (found && offset >= found->length)
		return NULL;
	uint64_t place = found ? found->place + offset : object_place(area, offset, JOURNAL_PAGE);
	uint64_t within = place % (uint64_t)getpagesize();

	return open_window(place - within, within + JOURNAL_PAGE, 0) + within;
}

void shared_memory_close_page(uint8_t *page)
{
	munmap(page - (uintptr_t)page % (uintptr_t)getpagesize(), (size_t)getpagesize());
}

static void keep_on_fork(void *unused, uint64_t start, uint64_t end, unsigned protection)
{
	(void)unused, (void)protection;
	madvise((void *)guest_pointer(start), end - start, MADV_KEEPONFORK);
}

/* From the first stop on, a child of the guest's own does not run, and so needs nothing wiped. */
void shared_memory_before_copy(void)
{
	if (is_wiped_on_fork)
		debug_qemu->visit_regions(keep_on_fork, NULL);
	if (pages && !is_saved) {
		g_autoptr(GHashTable) earlier = pages;

		pages = new_pages();
		visit_pages(save_page, earlier);
	}
	is_saved = true;
	is_wiped_on_fork = false;
}

void shared_memory_in_copy(void)
{
	is_stale = true;
}

void shared_memory_before_run(void)
{
	if (pages && is_stale)
		restore();
	is_saved = is_stale = false;
}
