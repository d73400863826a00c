/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What lies behind each of the guest's mappings: nothing, a copy of a file, or a shared object. */
#ifndef PLUGIN_BACKING_H
#define PLUGIN_BACKING_H

#include "plugin/replay/channel.h"

/* As the hooks of those names. */
int backing_open_image(const char *path);
void backing_map(struct qemu_trail_mapping *mapping);

/* A recording. The input that holds the ELF file with this @identity, or 0. */
uint32_t backing_input(uint64_t identity);
/* The object that was mapped last, or 0 if that was something else. */
uint32_t backing_latest_object(void);

/* A replay. The area and the offset of what was mapped last. */
struct shared_view backing_latest_view(void);

#endif
