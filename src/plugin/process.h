/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Following a Linux guest through fork and exec. */
#ifndef PLUGIN_PROCESS_H
#define PLUGIN_PROCESS_H

#include "plugin/stream.h"

void process_attach(void);

/*
 * The guest is about to exec. @args are its path, argv and envp, and @folder is the descriptor that
 * the path is relative to, or negative. This returns unless the program is one that we can follow.
 */
void process_exec(struct stream *stream, int folder, const uint64_t *args);

/* A syscall has returned, so a fork is over or an exec has failed. */
void process_returned(struct stream *stream, int64_t result);

#endif
