// SPDX-License-Identifier: GPL-2.0-or-later
#include "plugin/process/memory_calls.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/named.h"
#include "plugin/capture/guest.h"
#include "plugin/host/relaunch_files.h"
#include "plugin/process/mapped_files.h"
#include "plugin/process/mappings.h"
#include "plugin/replay/backing.h"
#include "plugin/replay/replay.h"
#include "wire/identity.h"

/* The guest's numbers. Those that are not named here are the host's too. */
#define MMAP2_UNIT 4096U
#define IPC_SHMAT 21
#define IPC_SHMDT 22
#define ALPHA_MADV_DONTNEED 6
#define HPPA_MADV_WIPEONFORK 71
#define HPPA_MADV_KEEPONFORK 72

#define PERMISSIONS (QT_READABLE | QT_WRITABLE | QT_EXECUTABLE)

struct memory_call {
	const char *name;
	void (*succeeded)(struct stream *stream, const uint64_t *args, uint64_t result);
	void (*failed)(struct stream *stream, const uint64_t *args);
};

/* It is held through each call, and guards the two variables after it. */
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static uint64_t heap_end; /* 0 until brk has told it */
static GHashTable *segment_ends; /* of System V segments, by where each was attached */

static uint64_t page_size;

static bool target_is(const char *prefix)
{
	return g_str_has_prefix(plugin.arch->target, prefix);
}

static uint64_t page_up(uint64_t address)
{
	return (address + page_size - 1) / page_size * page_size;
}

static uint64_t untagged(uint64_t address)
{
	return plugin.arch->isa == QT_ISA_AARCH64 ? address << 8 >> 8 : address;
}

static bool is_private_memory(const struct region *region)
{
	return !region->is_file && !(region->protection & QT_SHARED);
}

static void note_move(struct stream *stream, uint64_t from, uint64_t to, uint64_t length)
{
	struct note note = { QT_EVENT_MOVE, .size = sizeof(from), .address = to, .value = length };

	if ((plugin.events & QT_MEM) && length)
		stream_note(stream, BETWEEN_BLOCKS, note, &from);
}

static void add_fresh(struct stream *stream, const struct region *region)
{
	mappings_add(stream, region);
	if (!region->is_file)
		mappings_discard(stream, region->start, region->end, QT_CONTENTS_ZERO);
}

static uint64_t anonymous_flag(void)
{
	if (target_is("mips") || target_is("xtensa"))
		return 0x800;
	return target_is("alpha") || target_is("hppa") ? 0x10 : 0x20;
}

static void take_latest_area(struct region *region)
{
	region->area = backing_latest_view().area;
	region->area_offset = backing_latest_view().offset;
}

static void mapped(struct stream *stream, uint64_t start, const uint64_t *args, uint64_t offset)
{
	struct region region = {
		.start = start,
		.end = page_up(start + args[1]),
		.protection = (args[2] & PERMISSIONS) | ((args[3] & MAP_SHARED) ? QT_SHARED : 0),
		.name = "[anon]",
	};

	if (args[3] & anonymous_flag()) {
		take_latest_area(&region);
		add_fresh(stream, &region);
		return;
	}
	g_autofree char *path = relaunch_files_descriptor_path((int)args[4]);
	struct stat status = { 0 };

	fstat((int)args[4], &status);
	region.device = status.st_dev;
	region.inode = status.st_ino;
	region.name = path ? path : "[file]";
	region.is_file = true;
	region.offset = offset;
	region.identity = identity_of_descriptor((int)args[4]);
	region.object = backing_latest_object();
	region_exchange(&region);
	take_latest_area(&region);
	mappings_add(stream, &region);
	mapped_files_add(&status);
}

static void did_mmap(struct stream *stream, const uint64_t *args, uint64_t result)
{
	uint64_t unpacked[6] = { 0 };

	if (target_is("s390x") || target_is("i386") || target_is("arm") || target_is("m68k")) {
		for (uint64_t i = 0; i < QT_COUNT(unpacked); i++)
			guest_read_word(args[0] + i * plugin.arch->word_size, &unpacked[i]);
		args = unpacked;
	}
	mapped(stream, result, args, args[5]);
}

static void did_mmap2(struct stream *stream, const uint64_t *args, uint64_t result)
{
	mapped(stream, result, args, args[5] * MMAP2_UNIT);
}

static void did_munmap(struct stream *stream, const uint64_t *args, uint64_t result)
{
	uint64_t start = untagged(args[0]);

	(void)result;
	mapped_files_check(start, page_up(start + args[1]));
	mappings_remove(stream, start, page_up(start + args[1]));
}

static void did_mprotect(struct stream *stream, const uint64_t *args, uint64_t result)
{
	uint64_t start = untagged(args[0]);
	uint64_t end = page_up(start + args[1]);

	(void)result;
	if (args[2] & PROT_GROWSDOWN)
		start = mappings_start_of(start);
	if (start < end)
		mappings_protect(stream, start, end, args[2] & PERMISSIONS);
}

/*
 * Map what lies in the @old_size bytes at @from again at @to, and make its last part reach @end.
 * Only what lies at or above @new_start is new. Returns whether that last part is private memory.
 */
static bool map_again(struct stream *stream, uint64_t from, uint64_t old_size, uint64_t to,
		      uint64_t new_start, uint64_t end)
{
	g_autoptr(GArray) parts = mappings_within(from, from + MAX(old_size, 1));
	struct region part = { to, .protection = QT_READABLE | QT_WRITABLE, .name = "[anon]" };

	for (guint i = 0; i < MAX(parts->len, 1); i++) {
		if (parts->len) {
			part = g_array_index(parts, struct region, i);
			part.start += to - from;
			part.end += to - from;
		}
		part.end = i + 1 < parts->len ? MIN(part.end, end) : end;
		region_trim_start(&part, new_start);
		if (part.start < part.end)
			mappings_add(stream, &part);
	}
	if (part.is_file) {
		region_trim_start(&part, to + old_size);
		mapped_files_refresh(&part);
	}
	return parts->len && is_private_memory(&part);
}

/* The range has lost its own pages. Shared memory has none, and a file shows through again. */
static void note_emptied(struct stream *stream, const GArray *parts, bool for_certain)
{
	for (guint i = 0; i < parts->len; i++) {
		const struct region *part = &g_array_index(parts, struct region, i);
		bool zero = for_certain && !part->is_file;

		mapped_files_dropped(part);
		if (!(part->protection & QT_SHARED))
			mappings_discard(stream, part->start, part->end,
					 zero ? QT_CONTENTS_ZERO : QT_CONTENTS_UNKNOWN);
	}
}

/* QEMU unmaps the old range of any move if it has reserved the guest's addresses. */
static bool is_still_mapped(uint64_t address)
{
	uint8_t mapped = guest_copy(address, &(uint8_t){ 0 }, 1, false);

	replay_exchange(&mapped, sizeof(mapped));
	return mapped;
}

static void did_mremap(struct stream *stream, const uint64_t *args, uint64_t result)
{
	uint64_t from = untagged(args[0]), old_size = page_up(args[1]);
	uint64_t end = result + page_up(args[2]), kept_end = MIN(result + old_size, end);
	bool moved = result != from || !old_size;
	bool grows_zeros =
		map_again(stream, from, old_size, result, moved ? result : kept_end, end);

	if (moved)
		note_move(stream, from, result, kept_end - result);
	if (grows_zeros)
		mappings_discard(stream, kept_end, end, QT_CONTENTS_ZERO);
	if ((args[3] & MREMAP_DONTUNMAP) && is_still_mapped(from)) {
		g_autoptr(GArray) parts = mappings_within(from, from + old_size);

		note_emptied(stream, parts, true);
	} else if (old_size && (moved || end < from + old_size)) {
		mappings_remove(stream, moved ? from : end, from + old_size);
	}
}

static int advice_of(const uint64_t *args)
{
	int advice = (int)args[2];

	if (target_is("alpha") && advice == ALPHA_MADV_DONTNEED)
		return MADV_DONTNEED;
	if (target_is("hppa") && advice == HPPA_MADV_WIPEONFORK)
		return MADV_WIPEONFORK;
	return target_is("hppa") && advice == HPPA_MADV_KEEPONFORK ? MADV_KEEPONFORK : advice;
}

/* QEMU drops the pages only if it made every one of them with mmap, and succeeds either way. */
static void note_dropped(struct stream *stream, const uint64_t *args, bool succeeded)
{
	uint64_t next = args[0], end = page_up(args[0] + args[1]);
	g_autoptr(GArray) parts = mappings_within(next, end);
	bool all_mapped = true;

	for (guint i = 0; i < parts->len; i++) {
		const struct region *part = &g_array_index(parts, struct region, i);

		all_mapped &= part->start == next && strcmp(part->name, "[shm]") != 0;
		next = part->end;
	}
	/* The kernel fails at the first part that it cannot drop, with those before it gone. */
	if (succeeded || (parts->len > 1 && args[0] % page_size == 0))
		note_emptied(stream, parts, succeeded && all_mapped && next == end);
}

/* QEMU takes all other advice as a hint, and does nothing: even MADV_FREE and MADV_REMOVE. */
static void did_madvise(struct stream *stream, const uint64_t *args, uint64_t result)
{
	int advice = advice_of(args);

	(void)result;
	if (advice == MADV_DONTNEED)
		note_dropped(stream, args, true);
	else if (advice == MADV_WIPEONFORK || advice == MADV_KEEPONFORK)
		mappings_wipe_on_fork(args[0], page_up(args[0] + args[1]),
				      advice == MADV_WIPEONFORK);
}

static void failed_madvise(struct stream *stream, const uint64_t *args)
{
	if (advice_of(args) == MADV_DONTNEED)
		note_dropped(stream, args, false);
}

static void did_brk(struct stream *stream, const uint64_t *args, uint64_t result)
{
	struct region grown = { heap_end, page_up(result), .protection = QT_READABLE | QT_WRITABLE,
				.name = "[heap]" };

	/* The heap begins where the program ends, which a guest may know without asking. */
	if (!heap_end)
		grown.start = args[0] == result ? mappings_end_below(grown.end) : grown.end;
	heap_end = grown.end;
	if (grown.end > grown.start)
		add_fresh(stream, &grown);
	else if (grown.end < grown.start)
		mappings_remove(stream, grown.end, grown.start);
}

static void attached(struct stream *stream, uint64_t id, uint64_t flags, uint64_t address)
{
	struct shmid_ds status = { .shm_segsz = 1 };

	shmctl((int)id, IPC_STAT, &status);
	replay_exchange(&status.shm_segsz, sizeof(status.shm_segsz));
	struct region region = {
		.start = address,
		.end = page_up(address + status.shm_segsz),
		.protection = QT_SHARED | QT_READABLE | ((flags & SHM_RDONLY) ? 0 : QT_WRITABLE) |
			      ((flags & SHM_EXEC) ? QT_EXECUTABLE : 0),
		.name = "[shm]",
	};

	take_latest_area(&region);
	g_hash_table_insert(segment_ends, GSIZE_TO_POINTER(address), GSIZE_TO_POINTER(region.end));
	mappings_add(stream, &region);
}

static void detached(struct stream *stream, uint64_t address)
{
	uint64_t end =
		GPOINTER_TO_SIZE(g_hash_table_lookup(segment_ends, GSIZE_TO_POINTER(address)));

	if (g_hash_table_remove(segment_ends, GSIZE_TO_POINTER(address)))
		mappings_remove(stream, address, end);
}

static void did_shmat(struct stream *stream, const uint64_t *args, uint64_t result)
{
	attached(stream, args[0], args[2], result);
}

static void did_shmdt(struct stream *stream, const uint64_t *args, uint64_t result)
{
	(void)result;
	detached(stream, args[0]);
}

/* Its arguments are the operation, the id, the flags, where to put the result, and an address. */
static void did_ipc(struct stream *stream, const uint64_t *args, uint64_t result)
{
	if ((uint16_t)args[0] == IPC_SHMDT)
		detached(stream, args[4]);
	else if (guest_read_word(args[3], &result))
		attached(stream, args[1], args[2], result);
}

static const struct memory_call calls[] = {
	{ "mmap", did_mmap },
	{ "mmap2", did_mmap2 },
	{ "munmap", did_munmap },
	{ "mprotect", did_mprotect },
	{ "pkey_mprotect", did_mprotect },
	{ "mremap", did_mremap },
	{ "madvise", did_madvise, failed_madvise },
	{ "brk", did_brk },
	{ "shmat", did_shmat },
	{ "shmdt", did_shmdt },
	{ "ipc", did_ipc },
};

const struct memory_call *memory_call_named(const char *name)
{
	return FIND_NAMED(calls, name);
}

/* The other operations of ipc may block, and so must not take a turn. */
static bool applies(const struct memory_call *call, const struct stream *stream)
{
	uint16_t operation = (uint16_t)stream->args[0];

	return call->succeeded != did_ipc || operation == IPC_SHMAT || operation == IPC_SHMDT;
}

void memory_call_enter(const struct memory_call *call, const struct stream *stream)
{
	if (applies(call, stream))
		pthread_mutex_lock(&turn);
}

void memory_call_return(const struct memory_call *call, struct stream *stream, bool failed,
			uint64_t result)
{
	if (!applies(call, stream))
		return;
	if (!failed)
		call->succeeded(stream, stream->args, result);
	else if (call->failed)
		call->failed(stream, stream->args);
	/* Another thread may use this memory at once, and its chunk must come after ours. */
	if (qemu_plugin_num_vcpus() > 1)
		stream_publish(stream, 0);
	pthread_mutex_unlock(&turn);
}

static void after_fork_in_child(void)
{
	g_autoptr(GArray) parts = mappings_within(0, UINT64_MAX);

	pthread_mutex_init(&turn, NULL);
	for (guint i = 0; this_stream && i < parts->len; i++) {
		const struct region *part = &g_array_index(parts, struct region, i);

		if (part->wiped_on_fork)
			mappings_discard(this_stream, part->start, part->end, QT_CONTENTS_ZERO);
	}
}

static uint64_t guest_page_size(void)
{
	if (target_is("hexagon"))
		return 0x10000;
	if (target_is("sparc64") || target_is("sparc32plus") || target_is("or1k"))
		return 0x2000;
	/* These take the host's. */
	if (target_is("aarch64") || target_is("alpha") || target_is("ppc"))
		return (uint64_t)sysconf(_SC_PAGESIZE);
	return 0x1000;
}

void memory_calls_attach(void)
{
	page_size = guest_page_size();
	segment_ends = g_hash_table_new(NULL, NULL);
	pthread_atfork(NULL, NULL, after_fork_in_child);
}
