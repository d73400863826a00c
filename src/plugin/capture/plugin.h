/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The plugin runs inside QEMU, whose callbacks carry little context, so its state is global. Like
 * QEMU, it allocates with GLib and ends the process when memory runs out.
 */
#ifndef PLUGIN_PLUGIN_H
#define PLUGIN_PLUGIN_H

#include <qemu/trail-api.h>
#include <qtrail/trace.h>

#include "arch/arch.h"
#include "plugin/capture/qemu_api.h"
#include "wire/pipe.h"
#include "wire/probe_memory.h"
#include "wire/records.h"

#define SYSCALL_NUMBERS 8192 /* MIPS counts from 4000 to 6999 */

struct stream;
struct translation;

/* What differs between the two engines. */
struct engine {
	enum qt_engine kind;
	/* At translation: trace the block, or leave it out and mark the gap. */
	void (*trace)(struct translation *translation);
	void (*skip)(struct qemu_plugin_tb *tb);
	/* The stream's block is over, and a syscall or the end of the process follows. The
	 * stream is NULL if a machine ends with all its vCPUs stopped. */
	void (*settle)(struct stream *stream, bool by_syscall);
	/* At translation, for whoever must see the instructions before that choice. */
	void (*decode)(struct translation *translation);

	/* These may be NULL. */
	void (*wake)(void); /* from any thread: have untraced code call control_poll() */
	void (*forked)(unsigned vcpu);
	void (*saw_handler)(uint64_t signal, uint64_t handler);
};

struct CPUState;
struct qemu_trail_mapping;

/* Addresses that show an area of wire/sharers.h from an offset on; or with the area 0, none. */
struct shared_view {
	uint64_t start, end, area, offset;
};

/* A replay for a debugger. It has no reader, and its pipe is private. */
struct debugger {
	void (*take_chunk)(struct stream *stream);
	void (*pause)(void); /* this thread is about to run blocks */
	struct CPUState *(*current_cpu)(void);
	void (*memory_call)(const char *name, const uint64_t *args); /* it is about to be made */
	void (*view)(struct shared_view view); /* any memory has been mapped or unmapped */
	void (*follow_turn)(uint32_t number, int32_t tid); /* as shared_turn_follow() */

	/* These may be NULL. Each tells of what is about to be done. */
	void (*signal)(const struct qemu_trail_signal *signal);
	void (*map_shared)(struct qemu_trail_mapping *mapping, uint64_t area);
	void (*change_object)(uint64_t object, uint64_t offset, const void *bytes, uint64_t size);

	bool shares_memory;
	bool has_left_log; /* it runs what the recording did not */
};

struct plugin {
	uint64_t id;
	const struct arch *arch;
	const struct engine *engine;
	const struct qemu_trail_api *trail; /* NULL on the callback engine */
	void (*greet)(void); /* introduces this process to qtrail, once it has a vCPU */
	/* The guest's file; all are "" for a whole machine. QEMU 10.0 has no way to ask. */
	struct {
		const char *path, *as_given;
		const char *outside; /* its path for qtrail, whose root may differ */
	} program;
	bool in_own_pid_namespace;
	bool system;
	bool selective;
	bool has_gaps; /* some code may be traced, and some not */
	bool controlled; /* by `qtrail ctl` */
	_Atomic bool counting; /* code is translated without its accesses */
	uint32_t generation; /* of its settings, as last taken up */
	enum replay_mode replay; /* of a program; a machine has QEMU's own */
	struct debugger *debugger; /* or NULL */
	uint32_t cpu_count;
	uint32_t events;
	struct pipe pipe;
	struct probe_memory *probe_memory; /* NULL with no hooks or probes */
	uint32_t process_slot;
	struct pipe_messages *messages; /* of that slot */
	/* Guards the ring and the tables of blocks, names, mappings and streams. QEMU's own locks
	 * come first, so nothing that takes one is called with this held. */
	pthread_mutex_t lock;
};

extern struct plugin plugin;

/* Tell qtrail why, and end QEMU. */
_Noreturn void plugin_die(const char *format, ...) QT_PRINTF(1, 2);

/* A guest word from QEMU, which sign-extends those of 32-bit guests. */
static inline uint64_t guest_word(uint64_t value)
{
	return plugin.arch->word_size == 4 ? (uint32_t)value : value;
}

/* What a program is given: its arguments, and the bytes that syscalls write. */
static inline bool plugin_notes_contents(void)
{
	return plugin.events & (QT_VALUES | QT_DATAFLOW);
}

static inline bool plugin_replays(void)
{
	return plugin.replay == REPLAY_PLAY;
}

/* The program's inputs, for a replay. */
static inline bool plugin_records(void)
{
	return plugin.replay && !plugin_replays();
}

/* QEMU loads the plugin a second time, which gives an id that can be reset. */
static inline bool plugin_has_spare(void)
{
	return plugin.controlled || plugin.probe_memory;
}

static inline bool plugin_detached(void)
{
	return atomic_load_explicit(&plugin.pipe.header->command, memory_order_relaxed) ==
	       PIPE_DETACH;
}

#endif
