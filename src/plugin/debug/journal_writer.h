/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A sharer notes what it writes to shared memory: see wire/sharers.h. */
#ifndef PLUGIN_JOURNAL_WRITER_H
#define PLUGIN_JOURNAL_WRITER_H

#include "plugin/capture/plugin.h"
#include "wire/sharers.h"

/* These bytes have been stored to. Those that are shared are read at the next flush. */
void journal_mark(uint64_t address, uint64_t size, const struct debug_writer *writer);

/* The log is about to put @bytes there, or if that is NULL, zeros. */
void journal_note_change(uint64_t object, uint64_t offset, const uint8_t *bytes, uint64_t size,
			 struct debug_writer writer);

/* Between blocks, and before the turn or any mapping changes. */
void journal_flush(void);

#endif
