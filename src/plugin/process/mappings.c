// SPDX-License-Identifier: GPL-2.0-or-later
#include "plugin/process/mappings.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/search.h"
#include "plugin/capture/guest.h"
#include "plugin/capture/link.h"
#include "plugin/host/relaunch_files.h"
#include "plugin/process/relaunch.h"
#include "plugin/process/replaced_code.h"
#include "plugin/replay/backing.h"
#include "plugin/replay/replay.h"
#include "wire/identity.h"

#define PAGE 4096U

/* What is left of a mapping. */
struct span {
	struct region region; /* as it is now; its name is interned */
	uint32_t name;
};

static GArray *spans; /* sorted and disjoint */
static GHashTable *inodes; /* all that have been mapped, so that most files need no search */
static GHashTable *answers; /* from a mapping's name to its wanted ranges, sorted and disjoint */

/* In an array of sorted ranges that begin with start and end: the first that ends past @address. */
static guint first_past(const GArray *ranges, uint64_t address)
{
	size_t item_size = g_array_get_element_size((GArray *)ranges);

	return SEARCH_FIRST(i, ranges->len,
			    ((const struct pipe_range *)(ranges->data + i * item_size))->end >
				    address);
}

static struct span *span_at(guint index)
{
	return &g_array_index(spans, struct span, index);
}

/* It has the name 0 if nothing is mapped there. */
static const struct span *span_holding(uint64_t address)
{
	static const struct span none;
	guint index = spans ? first_past(spans, address) : 0;

	return spans && index < spans->len && span_at(index)->region.start <= address
		       ? span_at(index)
		       : &none;
}

uint32_t mappings_name_at(uint64_t address)
{
	pthread_mutex_lock(&plugin.lock);
	const struct span *span = span_holding(address);
	uint32_t former = span->region.identity ? 0 : replaced_code_name(address);
	uint32_t name = former ? former : span->name;

	pthread_mutex_unlock(&plugin.lock);
	return name;
}

bool mappings_is_elf(uint64_t address)
{
	pthread_mutex_lock(&plugin.lock);
	bool is_elf = span_holding(address)->region.identity;

	pthread_mutex_unlock(&plugin.lock);
	return is_elf;
}

/* Make @address an edge of the span that holds it. Returns the first span at or above it. */
static guint split_at(uint64_t address)
{
	if (!spans)
		spans = g_array_new(false, false, sizeof(struct span));
	guint index = first_past(spans, address);

	if (index < spans->len && span_at(index)->region.start < address) {
		struct span rest = *span_at(index);

		span_at(index++)->region.end = address;
		region_trim_start(&rest.region, address);
		g_array_insert_val(spans, index, rest);
	}
	return index;
}

static bool continues(const struct span *span, const struct span *next)
{
	return span->name == next->name && span->region.end == next->region.start &&
	       span->region.inode == next->region.inode && span->region.area == next->region.area &&
	       span->region.protection == next->region.protection &&
	       span->region.wiped_on_fork == next->region.wiped_on_fork;
}

/* Undo the splits that are no longer needed, at the spans from @first to @last. */
static void join(guint first, guint last)
{
	for (guint i = MIN(last, spans->len - 1); spans->len && i >= MAX(first, 1); i--) {
		if (continues(span_at(i - 1), span_at(i))) {
			span_at(i - 1)->region.end = span_at(i)->region.end;
			g_array_remove_index(spans, i);
		}
	}
}

/* Clear the range, and return the index at which a span for it belongs. */
static guint punch(uint64_t start, uint64_t end)
{
	guint first = split_at(start), after = split_at(end);

	for (guint i = first; i < after; i++)
		replaced_code_remember(&span_at(i)->region, span_at(i)->name);
	g_array_remove_range(spans, first, after - first);
	return first;
}

/* The guest may close and delete a file as soon as it has mapped it. */
static void wait_until_opened(const struct message_mapping *message)
{
	uint64_t key = identity_with_name(message->identity, message->name);
	_Atomic uint64_t *opened = &plugin.pipe.header->opened_files[key % PIPE_OPENED_FILES];

	if (*opened != key)
		link_wait_drained();
	*opened = key;
}

static uint32_t add_region(const struct region *region)
{
	g_autofree char *name =
		region->is_file ? relaunch_outside_path(region->name) : g_strdup(region->name);
	size_t size = sizeof(struct message_mapping) + strlen(name) + 1;
	struct message_mapping *message = g_malloc0(size);
	struct span span = { *region };
	bool is_new;

	span.region.name = g_intern_string(region->name);
	message->head.kind = MESSAGE_MAPPING;
	message->start = region->start;
	message->end = region->end;
	message->offset = region->offset;
	message->protection = region->protection;
	message->backing = region->is_file ? BACKED_BY_FILE : BACKED_BY_NOTHING;
	message->identity = region->identity;
	message->input = region->input;
	memcpy(message->name, name, strlen(name));
	pthread_mutex_lock(&plugin.lock);
	span.name = link_name(&message->head, size, &is_new);
	if (!is_new) {
		struct message again = { MESSAGE_MAPPING_AGAIN, .number = span.name };

		link_send(&again, sizeof(again));
	} else if (region->identity) {
		wait_until_opened(message);
	}
	guint index = punch(region->start, region->end);

	g_array_insert_val(spans, index, span);
	if (!inodes)
		inodes = g_hash_table_new(NULL, NULL);
	g_hash_table_add(inodes, GSIZE_TO_POINTER(region->inode));
	pthread_mutex_unlock(&plugin.lock);
	g_free(message);
	return span.name;
}

void region_exchange(struct region *region)
{
	if (!plugin.replay)
		return;
	g_autofree char *outside =
		plugin_records() && region->is_file ? relaunch_outside_path(region->name) : NULL;
	uint64_t facts[] = { region->start,   region->end,	region->offset,
			     region->device,  region->inode,	region->protection,
			     region->is_file, region->identity, backing_input(region->identity) };
	const char *name = replay_exchange_text(outside ? outside : region->name);

	replay_exchange(facts, sizeof(facts));
	if (plugin_replays())
		*region = (struct region){ facts[0], facts[1],	   facts[2],
					   facts[3], facts[4],	   (uint32_t)facts[5],
					   facts[6], .name = name, .identity = facts[7] };
	region->input = (uint32_t)facts[8];
	if (region->start >= region->end)
		replay_is_damaged("they have an empty mapping");
}

void mappings_add(struct stream *stream, const struct region *region)
{
	struct note note = {
		.kind = QT_EVENT_MAP,
		.named = true,
		.number = add_region(region),
		.address = region->start,
		.value = region->end - region->start,
	};

	if (plugin.debugger)
		plugin.debugger->view((struct shared_view){ region->start, region->end,
							    region->area, region->area_offset });
	stream_note(stream, BETWEEN_BLOCKS, note, NULL);
}

void mappings_remove(struct stream *stream, uint64_t start, uint64_t end)
{
	struct note note = { .kind = QT_EVENT_UNMAP, .address = start, .value = end - start };

	pthread_mutex_lock(&plugin.lock);
	punch(start, end);
	pthread_mutex_unlock(&plugin.lock);
	if (plugin.debugger)
		plugin.debugger->view((struct shared_view){ start, end });
	stream_note(stream, BETWEEN_BLOCKS, note, NULL);
}

void mappings_protect(struct stream *stream, uint64_t start, uint64_t end, uint32_t permissions)
{
	struct note note = { QT_EVENT_PROTECT, .number = permissions, .address = start,
			     .value = end - start };

	pthread_mutex_lock(&plugin.lock);
	guint first = split_at(start), after = split_at(end);

	for (guint i = first; i < after; i++) {
		uint32_t *protection = &span_at(i)->region.protection;

		*protection = (*protection & QT_SHARED) | permissions;
	}
	join(first, after);
	pthread_mutex_unlock(&plugin.lock);
	stream_note(stream, BETWEEN_BLOCKS, note, NULL);
}

void mappings_discard(struct stream *stream, uint64_t start, uint64_t end,
		      enum qt_contents contents)
{
	struct note note = { QT_EVENT_DISCARD, .number = contents, .address = start,
			     .value = end - start };

	if ((plugin.events & QT_MEM) && start < end)
		stream_note(stream, BETWEEN_BLOCKS, note, NULL);
}

void mappings_wipe_on_fork(uint64_t start, uint64_t end, bool wiped)
{
	pthread_mutex_lock(&plugin.lock);
	guint first = split_at(start), after = split_at(end);

	for (guint i = first; i < after; i++)
		span_at(i)->region.wiped_on_fork = wiped;
	join(first, after);
	pthread_mutex_unlock(&plugin.lock);
}

GArray *mappings_within(uint64_t start, uint64_t end)
{
	GArray *parts = g_array_new(false, false, sizeof(struct region));

	pthread_mutex_lock(&plugin.lock);
	for (guint i = spans ? first_past(spans, start) : 0;
	     spans && start < end && i < spans->len && span_at(i)->region.start < end; i++) {
		struct region part = span_at(i)->region;

		region_trim_start(&part, start);
		part.end = MIN(part.end, end);
		g_array_append_val(parts, part);
	}
	pthread_mutex_unlock(&plugin.lock);
	return parts;
}

GArray *mappings_of_file(uint64_t device, uint64_t inode)
{
	GArray *parts = g_array_new(false, false, sizeof(struct region));

	pthread_mutex_lock(&plugin.lock);
	bool was_mapped = inodes && g_hash_table_contains(inodes, GSIZE_TO_POINTER(inode));

	for (guint i = 0; was_mapped && i < spans->len; i++) {
		if (span_at(i)->region.device == device && span_at(i)->region.inode == inode)
			g_array_append_val(parts, span_at(i)->region);
	}
	pthread_mutex_unlock(&plugin.lock);
	return parts;
}

uint64_t mappings_start_of(uint64_t address)
{
	pthread_mutex_lock(&plugin.lock);
	uint32_t name = span_holding(address)->name;

	for (guint i = name ? first_past(spans, address) + 1 : 0;
	     i && span_at(i - 1)->name == name;)
		address = span_at(--i)->region.start;
	pthread_mutex_unlock(&plugin.lock);
	return address;
}

uint64_t mappings_end_below(uint64_t address)
{
	pthread_mutex_lock(&plugin.lock);
	guint above = spans ? first_past(spans, address) : 0;
	uint64_t end = above ? span_at(above - 1)->region.end : address;

	pthread_mutex_unlock(&plugin.lock);
	return end;
}

static bool is_known(uint64_t address)
{
	pthread_mutex_lock(&plugin.lock);
	bool known = span_holding(address)->name;

	pthread_mutex_unlock(&plugin.lock);
	return known;
}

static bool is_guest_memory(uint64_t address)
{
	uint8_t byte;

	return address == guest_word(address) && guest_read(address, &byte, 1);
}

/* The kernel may have joined anonymous memory of the guest's to some of QEMU's own. */
static void trim_to_guest(struct region *region)
{
	bool from_start = is_guest_memory(region->start);
	uint64_t low = region->start;
	uint64_t high = region->end - PAGE;

	if (from_start == is_guest_memory(high)) {
		region->end = from_start ? region->end : region->start;
		return;
	}
	while (high - low > PAGE) {
		uint64_t middle = low + (high - low) / 2 / PAGE * PAGE;

		*(is_guest_memory(middle) == from_start ? &low : &high) = middle;
	}
	*(from_start ? &region->end : &region->start) = high;
}

/* The kernel writes a newline as \012 and a backslash as itself, so only the file can tell. */
static char *unescape_path(char *path)
{
	if (!path || !strstr(path, "\\012") || g_file_test(path, G_FILE_TEST_EXISTS))
		return path;
	for (char *at = path; (at = strstr(at, "\\012")); at++) {
		*at = '\n';
		memmove(at + 1, at + 4, strlen(at + 4) + 1);
	}
	return path;
}

/* Parse a line of /proc/self/maps, which has the host's addresses and protections. */
static bool parse_region(char *line, uint64_t guest_base, struct region *region)
{
	char *rest = line;

	region->start = g_ascii_strtoull(rest, &rest, 16) - guest_base;
	region->end = g_ascii_strtoull(rest + 1, &rest, 16) - guest_base;
	if (strlen(rest) < 6 || rest[1] != 'r' || region->end <= region->start)
		return false;
	region->protection =
		QT_READABLE | (rest[2] == 'w' ? QT_WRITABLE : 0) | (rest[4] == 's' ? QT_SHARED : 0);
	region->offset = g_ascii_strtoull(rest + 6, &rest, 16);
	region->name = unescape_path(strchr(rest, '/'));
	region->is_file = region->name;
	if (!region->is_file)
		region->name = "[anon]";
	return true;
}

/* The file is loaded from @origin up. A program that has no name is still open, from the exec. */
static void examine_file(struct region *region, uint64_t origin)
{
	char open_path[PATH_MAX];
	bool is_open = g_str_has_suffix(region->name, " (deleted)") &&
		       identity_find_open(getpid(), 0, region->name, open_path);
	const char *path = is_open ? open_path : region->name;

	region->identity = identity_of_path(path);
	if (region->identity &&
	    guest_file_executes(path, region->start - origin, region->end - region->start))
		region->protection |= QT_EXECUTABLE;
}

/* What the loader mapped, and whatever a syscall that we do not know did. */
static void scan_host_maps(uint64_t guest_base)
{
	g_autofree char *text = relaunch_files_read_proc("self/maps");
	struct region lowest = { 0 }; /* of the latest file */
	char *next = NULL;

	if (!text)
		return;
	for (char *line = strtok_r(text, "\n", &next); line; line = strtok_r(NULL, "\n", &next)) {
		struct region region = { 0 };

		if (!parse_region(line, guest_base, &region))
			continue;
		trim_to_guest(&region);
		if (region.start == region.end)
			continue;
		if (region.is_file && g_strcmp0(region.name, lowest.name) != 0)
			lowest = region;
		if (is_known(region.start))
			continue;
		if (region.is_file)
			examine_file(&region, lowest.start - lowest.offset);
		else if (guest_is_stack(region.end))
			region.name = "[stack]";
		replay_exchange(&(bool){ true }, 1);
		region_exchange(&region);
		add_region(&region);
	}
}

/* A replay cannot look, so it gets what the recording found before the first instruction. */
static void find_loaded(uint64_t guest_base)
{
	static bool found;

	if (found && plugin.replay)
		return;
	found = true;
	if (!plugin_replays())
		scan_host_maps(guest_base);
	for (uint8_t more = 0; replay_exchange(&more, 1), more;) {
		struct region region = { 0 };

		region_exchange(&region);
		add_region(&region);
	}
}

void mappings_locate(uint64_t pc, const void *host)
{
	if (!host)
		return;
	pthread_mutex_lock(&plugin.lock);
	struct span span = *span_holding(pc);

	if (span.name && !span.region.identity)
		replaced_code_check(pc);
	pthread_mutex_unlock(&plugin.lock);
	if (span.name)
		return;
	guest_set_base((uintptr_t)host - pc);
	find_loaded((uintptr_t)host - pc);
	if (!is_known(pc)) {
		uint64_t page = pc / PAGE * PAGE;

		add_region(&(struct region){ page, page + PAGE, .protection = QT_EXECUTABLE,
					     .name = "[anon]" });
	}
}

/* qtrail knows the symbols, and answers while we wait. */
static const GArray *wanted_ranges(uint32_t name)
{
	if (!answers)
		answers = g_hash_table_new(NULL, NULL);
	GArray *ranges = g_hash_table_lookup(answers, GUINT_TO_POINTER(name));

	if (!ranges) {
		const struct pipe_messages *slot = plugin.messages;
		struct message ask = { MESSAGE_ASK, .number = name };

		link_send(&ask, sizeof(ask));
		link_wait_drained();
		ranges = g_array_new(false, false, sizeof(struct pipe_range));
		g_array_append_vals(ranges, slot->ranges, MIN(slot->range_count, PIPE_MAX_RANGES));
		g_hash_table_insert(answers, GUINT_TO_POINTER(name), ranges);
	}
	return ranges;
}

bool mappings_want(uint32_t name, uint64_t first, uint64_t last)
{
	if (!plugin.selective)
		return true;
	pthread_mutex_lock(&plugin.lock);
	const GArray *ranges = wanted_ranges(name);
	guint index = first_past(ranges, first);
	bool wanted = index < ranges->len &&
		      g_array_index(ranges, struct pipe_range, index).start <= last;

	pthread_mutex_unlock(&plugin.lock);
	return wanted;
}
