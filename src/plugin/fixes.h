/* SPDX-License-Identifier: GPL-2.0-or-later */
/* --deterministic: replacing what the host tells a program about pids, time and chance. */
#ifndef PLUGIN_FIXES_H
#define PLUGIN_FIXES_H

#include "plugin/stream.h"

/* Before process_attach(). The others do nothing in a run that need not repeat. */
void fixes_attach(void);
void fixes_name_limits(void);

/* Around a syscall, whose arguments are in @stream. The first sets stream->fixing. */
void fixes_enter(struct stream *stream, uint32_t number);
void fixes_return(struct stream *stream, uint32_t number, int64_t result);

/* The guest's name for a process, and back. Any other id stays as it is. */
int32_t fixes_guest_pid(int32_t host_pid);
int32_t fixes_host_pid(int32_t guest_pid);

/* fixed_pids.c */
void fixed_pids_attach(void);
/* The result of a call that may have forked. */
int64_t fixed_pids_forked(int64_t result);

#endif
