/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The way between this process and the inputs that qtrail keeps: see wire/replay.h. */
#ifndef PLUGIN_CHANNEL_H
#define PLUGIN_CHANNEL_H

#include <qemu/trail-rerun.h>

#include "plugin/capture/plugin.h"

/* NULL unless a program is being recorded or replayed. */
extern const struct qemu_trail_rerun_api *rerun;

static inline struct pipe_replay *replay_shared(void)
{
	return &plugin.pipe.header->replay;
}

/* A recording: append to an input. The process must have said hello. */
void channel_send(enum replay_input kind, uint32_t number, const void *bytes, size_t size);

/* A replay. The first reads at most REPLAY_PIECE bytes, and the caller closes the descriptors. */
size_t channel_read_log(uint32_t number, uint64_t offset, void *bytes);
int channel_open_file(uint64_t number);
int channel_open_shared(void);
void channel_start(uint32_t log, uint32_t slot);
/* Any request. Returns how many bytes came. @bytes and @fd are NULL unless the reply has them. */
size_t channel_ask(struct replay_request request, void *bytes, int *fd);
/* Under a debugger: send what has no reply. */
void channel_tell(const void *packet, size_t size);

/* A recording tells the user of something that a replay will lack. */
void replay_name_limit(const char *name, const char *format, ...) QT_PRINTF(2, 3);

#define replay_departs(...) plugin_die("the replay departs from the recording: " __VA_ARGS__)
#define replay_is_damaged(...) plugin_die("the recording's inputs are damaged: " __VA_ARGS__)

#endif
