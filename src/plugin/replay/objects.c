// SPDX-License-Identifier: GPL-2.0-or-later
#include "plugin/replay/objects.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "plugin/capture/guest.h"

#define PAGE 4096U
#define OBJECT_BYTES (UINT64_C(1) << REPLAY_OBJECT_BITS)
#define MOST_PROBES 256

uint32_t object_number(uint64_t device, uint64_t inode, bool may_add)
{
	uint64_t key = (device << 40 ^ device >> 24 ^ inode) * 0x9e3779b97f4a7c15U;

	for (uint32_t i = 0; i < MOST_PROBES; i++) {
		uint32_t index = (uint32_t)((key >> 32) + i) % REPLAY_SHARED_OBJECTS;
		_Atomic uint64_t *entry = &replay_shared()->shared_objects[index];
		uint64_t found = *entry;

		if (!found && !may_add)
			return 0;
		if ((!found && atomic_compare_exchange_strong(entry, &found, key)) || found == key)
			return index + 1;
	}
	return 0;
}

/* Returns how many bytes there are. A descriptor that the guest cannot read is opened again. */
static size_t read_source(struct object_source source, uint64_t offset, uint8_t *bytes, size_t size)
{
	size_t done = 0;

	if (source.fd < 0) {
		while (done < size &&
		       guest_copy(source.start + offset + done, bytes + done, PAGE, false))
			done += PAGE;
		return done;
	}
	ssize_t got = pread(source.fd, bytes, size, (off_t)offset);

	if (got < 0) {
		g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", source.fd);
		int fd = open(path, O_RDONLY | O_CLOEXEC);

		got = fd < 0 ? -1 : pread(fd, bytes, size, (off_t)offset);
		if (fd >= 0)
			close(fd);
	}
	if (got < 0)
		replay_name_limit("replay-unreadable",
				  "a file that the guest maps could not be read");
	return (size_t)MAX(got, 0);
}

static bool is_zero(const uint8_t *bytes, size_t size)
{
	return !bytes[0] && memcmp(bytes, bytes + 1, size - 1) == 0;
}

void object_log(uint32_t object, struct object_source source, uint64_t from, uint64_t to)
{
	static _Alignas(PAGE) uint8_t bytes[LOG_MAX_BYTES];
	uint64_t page = (uint64_t)getpagesize();

	from = MIN(from, OBJECT_BYTES) / page * page;
	to = (MIN(to, OBJECT_BYTES) + page - 1) / page * page;
	if (from >= to)
		return;
	log_put((struct log_record){ LOG_CLEAR, { object, from, to - from } });
	for (size_t size = sizeof(bytes); from < to && size == sizeof(bytes); from += size) {
		size = read_source(source, from, bytes, MIN(to - from, sizeof(bytes)));
		if (size && !is_zero(bytes, size))
			log_put((struct log_record){ LOG_FILL, { object, from }, bytes, size });
	}
	log_flush();
}

int objects_descriptor(void)
{
	static int fd = -1;

	if (fd < 0)
		fd = channel_open_shared();
	return fd;
}

uint64_t object_place(uint64_t object, uint64_t offset, uint64_t size)
{
	if (object - 1 >= REPLAY_SHARED_OBJECTS || offset > OBJECT_BYTES ||
	    size > OBJECT_BYTES - offset)
		replay_is_damaged("they name shared memory that is not there");
	return (object - 1) * OBJECT_BYTES + offset;
}

/* With no @bytes, it becomes zeros, up to the end of a page. */
static void change(uint64_t object, uint64_t offset, const void *bytes, size_t size)
{
	uint64_t place = object_place(object, offset, size), page = (uint64_t)getpagesize();
	size_t within = place % page, rest = MIN(-place % page, size);

	if (!size)
		return;
	if (plugin.debugger && plugin.debugger->change_object)
		plugin.debugger->change_object(object, offset, bytes, size);
	uint8_t *window = mmap(NULL, within + size, PROT_READ | PROT_WRITE, MAP_SHARED,
			       objects_descriptor(), (off_t)(place - within));

	if (window == MAP_FAILED ||
	    (!bytes && madvise(window + within + rest, size - rest, MADV_REMOVE)))
		plugin_die("the replay cannot fill its shared memory: %s", strerror(errno));
	if (bytes)
		memcpy(window + within, bytes, size);
	else
		memset(window + within, 0, rest);
	munmap(window, within + size);
}

/* Only what is not filled again is cleared, so that each byte changes at most once. */
static void replay_object_log(void)
{
	const struct log_record range = log_take(LOG_CLEAR);
	uint64_t object = range.numbers[0], next = range.numbers[1];

	while (log_has_next(LOG_FILL)) {
		const struct log_record fill = log_take(LOG_FILL);

		change(object, next, NULL, fill.numbers[1] - next);
		change(object, fill.numbers[1], fill.bytes, fill.size);
		next = fill.numbers[1] + fill.size;
	}
	change(object, next, NULL, range.numbers[1] + range.numbers[2] - next);
}

static void replace_pages(void)
{
	const struct log_record record = log_take(LOG_REPLACE);

	if (!rerun->replace(record.numbers[0], record.bytes, record.size))
		replay_departs("it has no file mapped where the recording's changed");
}

void objects_catch_up(void)
{
	while (log_has_next(LOG_CLEAR) || log_has_next(LOG_REPLACE)) {
		if (log_has_next(LOG_CLEAR))
			replay_object_log();
		else
			replace_pages();
	}
}
