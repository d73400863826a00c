/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The guest's memory that a fork would share or lose. All that is shared lies in the replay's one
 * file, which every copy of this process maps. So only one of them may run at a time: it saves the
 * file in its own memory before it is copied, and a copy writes that back before it runs.
 */
#ifndef PLUGIN_SHARED_MEMORY_H
#define PLUGIN_SHARED_MEMORY_H

#include "plugin/replay/channel.h"

/* As in struct debugger. */
void shared_memory_map(struct qemu_trail_mapping *mapping, uint64_t area);
void shared_memory_call(const char *name, const uint64_t *args);
void shared_memory_view(struct shared_view view);

/* A JOURNAL_PAGE of an area that is mapped, to be written; or NULL if the area ends before it. */
uint8_t *shared_memory_open_page(uint64_t area, uint64_t offset);
void shared_memory_close_page(uint8_t *page);

void shared_memory_before_copy(void);
void shared_memory_in_copy(void);
void shared_memory_before_run(void);

#endif
