/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The debugged process takes what others have written to its memory: see wire/sharers.h. */
#ifndef PLUGIN_JOURNAL_READER_H
#define PLUGIN_JOURNAL_READER_H

#include <stdint.h>

/* Its @turn is about to begin, in which thread @tid goes on. 0 stands for none. */
void journal_catch_up(uint32_t turn, int32_t tid);

/* This is a child of the guest's own, and has missed the rest of its parent's turn. */
void journal_forked(void);

#endif
