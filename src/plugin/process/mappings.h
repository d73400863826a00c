/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The guest's address space in user mode, and which of its code is wanted. */
#ifndef PLUGIN_MAPPINGS_H
#define PLUGIN_MAPPINGS_H

#include "plugin/capture/stream.h"

struct region {
	uint64_t start, end, offset;
	uint64_t device, inode; /* of a file that a syscall mapped; otherwise 0 */
	uint32_t protection;
	bool is_file;
	bool wiped_on_fork;
	const char *name;
	uint64_t identity; /* of an ELF file, or 0 */
	uint32_t input; /* that holds that file, in a recording or a replay */
	uint32_t object; /* in a recording, the shared one that it shows; or 0 */
	uint64_t area, area_offset; /* in a replay, as in struct shared_view */
};

/* Drop what lies below @start. */
static inline void region_trim_start(struct region *region, uint64_t start)
{
	if (start > region->start) {
		region->offset += region->is_file ? start - region->start : 0;
		region->area_offset += start - region->start;
		region->start = start;
	}
}

/* The part of a mapped file that lies between those offsets in it. */
static inline struct region region_between(const struct region *region, uint64_t from, uint64_t to)
{
	uint64_t last = region->offset + (region->end - region->start);
	struct region part = *region;

	part.offset = CLAMP(from, region->offset, last);
	part.start = region->start + (part.offset - region->offset);
	part.end = region->start + (CLAMP(to, region->offset, last) - region->offset);
	return part;
}

/* A recording logs what the host has said of a region, and a replay fills it in. */
void region_exchange(struct region *region);

/* A syscall of @stream has mapped, unmapped or protected memory. */
void mappings_add(struct stream *stream, const struct region *region);
void mappings_remove(struct stream *stream, uint64_t start, uint64_t end);
void mappings_protect(struct stream *stream, uint64_t start, uint64_t end, uint32_t permissions);

/* Memory has lost its contents. Only a trace with accesses says so. */
void mappings_discard(struct stream *stream, uint64_t start, uint64_t end,
		      enum qt_contents contents);

void mappings_wipe_on_fork(uint64_t start, uint64_t end, bool wiped);

/* The mapped parts of a range, in order, each a struct region. The caller frees the array. */
GArray *mappings_within(uint64_t start, uint64_t end);
/* Likewise, those that syscalls have mapped of one file. */
GArray *mappings_of_file(uint64_t device, uint64_t inode);

/* Where the mapping that holds @address begins, and where the last one below @address ends. */
uint64_t mappings_start_of(uint64_t address);
uint64_t mappings_end_below(uint64_t address);

/* Code at @pc, which lies at @host, is being translated: find what we were not told of. */
void mappings_locate(uint64_t pc, const void *host);

bool mappings_is_elf(uint64_t address);

/* The name of the mapping that the code at @address is from, or 0. */
uint32_t mappings_name_at(uint64_t address);

/* Whether to trace the block with these first and last pcs, in the mapping with this @name. */
bool mappings_want(uint32_t name, uint64_t first, uint64_t last);

#endif
