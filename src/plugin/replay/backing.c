// SPDX-License-Identifier: GPL-2.0-or-later
#include "plugin/replay/backing.h"

#include <fcntl.h>
#include <sys/sysmacros.h>
#include <time.h>
#include <unistd.h>

#include "plugin/replay/follow.h"
#include "plugin/replay/objects.h"
#include "plugin/replay/outsiders.h"
#include "plugin/replay/schedule.h"
#include "plugin/replay/stored_files.h"
#include "wire/identity.h"

#define LARGEST_PAGE 65536U
#define SEGMENT_DEVICE UINT64_MAX
/* A file that nobody has written for so long, such as the C library's tables, is only copied. */
#define QUIET_SECONDS 3600

/* The numbers of a LOG_MAP. */
enum {
	BACKING,
	ADDRESS,
	NUMBER,
	OFFSET,
	SIZE
};

static GHashTable *inputs; /* by identity */
static uint32_t latest_object;
static struct shared_view latest_view;

uint32_t backing_input(uint64_t identity)
{
	return inputs ? GPOINTER_TO_UINT(g_hash_table_lookup(inputs, GSIZE_TO_POINTER(identity)))
		      : 0;
}

uint32_t backing_latest_object(void)
{
	return latest_object;
}

struct shared_view backing_latest_view(void)
{
	return latest_view;
}

/* An ELF file is stored whole, for its symbols. */
static void copy_file(const struct qemu_trail_mapping *mapping, const struct stat *status,
		      uint64_t *numbers)
{
	uint64_t identity = identity_of_descriptor(mapping->fd);
	uint64_t size = (uint64_t)status->st_size;
	uint64_t start = identity ? 0 : MIN(mapping->offset, size);

	numbers[BACKING] = BACKING_FILE;
	numbers[OFFSET] = identity ? mapping->offset : 0;
	numbers[SIZE] = identity ? size : MIN(size - start, mapping->length + LARGEST_PAGE);
	numbers[NUMBER] = stored_file_add(mapping->fd, status, start, numbers[SIZE]);
	if (!inputs)
		inputs = g_hash_table_new(NULL, NULL);
	if (identity)
		g_hash_table_insert(inputs, GSIZE_TO_POINTER(identity),
				    GSIZE_TO_POINTER(numbers[NUMBER]));
}

static bool may_change(int fd, const struct stat *status)
{
	return (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDWR ||
	       time(NULL) - status->st_mtime < QUIET_SECONDS ||
	       object_number(status->st_dev, status->st_ino, false);
}

static void name_object(const struct qemu_trail_mapping *mapping, uint64_t device, uint64_t inode,
			uint64_t *numbers)
{
	numbers[NUMBER] = latest_object = object_number(device, inode, true);
	numbers[BACKING] = latest_object ? BACKING_OBJECT : BACKING_ANONYMOUS;
	numbers[OFFSET] = mapping->offset;
	numbers[SIZE] = mapping->length;
	if (!latest_object)
		replay_name_limit("replay-objects", "the guest shared more files and segments than "
						    "a replay has room for");
}

static void describe_file(const struct qemu_trail_mapping *mapping, uint64_t *numbers)
{
	struct stat status = { 0 };

	fstat(mapping->fd, &status);
	if (S_ISREG(status.st_mode) && mapping->shared && may_change(mapping->fd, &status))
		name_object(mapping, status.st_dev, status.st_ino, numbers);
	else if (S_ISREG(status.st_mode))
		copy_file(mapping, &status, numbers);
	else if (!S_ISCHR(status.st_mode) || status.st_rdev != makedev(1, 5)) /* /dev/zero */
		replay_name_limit("replay-device",
				  "the guest mapped a device, whose contents a replay will lack");
}

static void log_mapping(const struct qemu_trail_mapping *mapping)
{
	struct log_record record = { LOG_MAP, { BACKING_ANONYMOUS, mapping->address } };

	latest_object = 0;
	if (mapping->error)
		record = (struct log_record){ LOG_MAP, { [NUMBER] = (uint64_t)mapping->error } };
	else if (mapping->segment >= 0)
		name_object(mapping, SEGMENT_DEVICE, (uint64_t)mapping->segment, record.numbers);
	else if (mapping->fd >= 0)
		describe_file(mapping, record.numbers);
	if (mapping->shared && (latest_object || record.numbers[BACKING] == BACKING_ANONYMOUS))
		schedule_share(true);
	log_send(record);
	if (!mapping->error)
		outsiders_see_mapping(mapping, latest_object);
	if (latest_object)
		object_log(latest_object, (struct object_source){ mapping->fd, mapping->address },
			   mapping->offset, mapping->offset + mapping->length);
}

static int open_copy(const uint64_t *numbers)
{
	int fd = channel_open_file(numbers[NUMBER]);

	if ((uint64_t)lseek(fd, 0, SEEK_END) != numbers[SIZE])
		replay_is_damaged("a file among them has the wrong size");
	lseek(fd, 0, SEEK_SET);
	return fd;
}

/* A library's parts are mapped one after another, so the last descriptor is kept. */
static int borrow_copy(const uint64_t *numbers)
{
	static uint64_t number;
	static int fd = -1;

	if (fd < 0 || number != numbers[NUMBER]) {
		if (fd >= 0)
			close(fd);
		fd = open_copy(numbers);
		number = numbers[NUMBER];
	}
	return fd;
}

static struct shared_view view_of(const uint64_t *numbers)
{
	static uint32_t serial;

	if (numbers[BACKING] == BACKING_ANONYMOUS)
		return (struct shared_view){ .area = (uint64_t)log_number() << 32 | serial++ };
	return (struct shared_view){ .area = numbers[BACKING] == BACKING_OBJECT ? numbers[NUMBER]
										: 0,
				     .offset = numbers[OFFSET] };
}

static void find_mapping(struct qemu_trail_mapping *mapping)
{
	if (log_has_next(LOG_TURN))
		follow_turn();
	struct log_record record = log_take(LOG_MAP);
	const uint64_t *numbers = record.numbers;

	mapping->address = numbers[ADDRESS];
	mapping->offset = numbers[OFFSET];
	mapping->fd = -1;
	latest_view = mapping->shared ? view_of(numbers) : (struct shared_view){ 0 };
	if (latest_view.area && plugin.debugger && plugin.debugger->map_shared)
		plugin.debugger->map_shared(mapping, latest_view.area);
	if (numbers[BACKING] == BACKING_FAILED) {
		mapping->error = (int)numbers[NUMBER];
	} else if (numbers[BACKING] == BACKING_FILE) {
		mapping->fd = borrow_copy(numbers);
	} else if (numbers[BACKING] == BACKING_OBJECT) {
		mapping->length = numbers[SIZE];
		mapping->offset = object_place(numbers[NUMBER], numbers[OFFSET], numbers[SIZE]);
		mapping->fd = objects_descriptor();
		objects_catch_up();
	}
}

void backing_map(struct qemu_trail_mapping *mapping)
{
	if (plugin_replays())
		find_mapping(mapping);
	else
		log_mapping(mapping);
}

int backing_open_image(const char *path)
{
	struct log_record record = { LOG_MAP };
	struct stat status;

	if (plugin_replays()) {
		record = log_take(LOG_MAP);
		return open_copy(record.numbers);
	}
	int fd = open(path, O_RDONLY);

	if (fd >= 0 && !fstat(fd, &status) && S_ISREG(status.st_mode)) {
		copy_file(&(struct qemu_trail_mapping){ .length = (uint64_t)status.st_size,
							.fd = fd },
			  &status, record.numbers);
		log_send(record);
	}
	return fd;
}
