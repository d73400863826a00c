/*
 * How a debugger drives a replay of one process. That QEMU has no pipe: it reads its own chunks,
 * stops where it is told to, and takes orders on the socket that gives it its inputs.
 *
 * A moment counts the instructions that the process's threads have retired and the signals that
 * they have taken; or in a machine, the exceptions. The state at a moment is that of just before
 * the next of those.
 */
#ifndef WIRE_DEBUGGER_H
#define WIRE_DEBUGGER_H

#include "wire/replay.h"

#define DEBUG_REPORT 0x100 /* in the place of an enum replay_question */

/* Each comment says what follows the order, and after a semicolon what follows its report. */
enum debug_order_kind {
	DEBUG_RUN, /* struct debug_watch[]; struct debug_stop */
	DEBUG_COPY, /* the copy's socket, as a descriptor */
	DEBUG_RUN_ASIDE, /* the addresses of breakpoints, of uint64_t; an enum debug_aside */
	DEBUG_WRITE_MEMORY, /* bytes */
	DEBUG_WRITE_REGISTER, /* bytes */
	DEBUG_READ_MEMORY, /* ; as many bytes as can be read */
	DEBUG_READ_REGISTER, /* ; one by gdb's number, or DEBUG_USUAL_REGISTERS */
	DEBUG_READ_POINTERS, /* ; struct debug_pointers */
	DEBUG_READ_THREADS, /* ; their ids, of int32_t */
	DEBUG_READ_REGIONS, /* ; struct debug_region[] */
	DEBUG_READ_FEATURE, /* its name; XML */
	DEBUG_READ_AUXV,
	DEBUG_READ_SIGINFO,
	/* Of a machine. Its DEBUG_READ_MEMORY refuses a device with ENODEV. */
	DEBUG_READ_DEVICE, /* ; as memory. The replay cannot go on */
	DEBUG_ADD_PAUSES, /* struct debug_pause[], in order, that lie on the way of the next run */
};

#define DEBUG_USUAL_REGISTERS UINT64_MAX

enum debug_order_flags {
	DEBUG_AT_SIGNAL = 1 << 0, /* the moment is that of a signal */
	DEBUG_LAST_HIT = 1 << 1, /* and not the first */
	DEBUG_ONLY_WATCHED = 1 << 2, /* hits count in the thread watched_tid alone */
	DEBUG_ALL_BUT_WATCHED = 1 << 3,
	DEBUG_ONE_STEP = 1 << 4, /* of a run aside */
	DEBUG_ANY_THREAD = 1 << 5, /* stop as soon as the moment has come, whatever is next */
	DEBUG_SEES_ACCESSES = 1 << 6, /* watches need it, and a run is quicker without it */
};

struct debug_order {
	uint32_t kind;
	uint32_t flags;
	int32_t tid, watched_tid;
	uint64_t number; /* a moment, an address or a register */
	uint64_t size; /* of memory; or for a run to a machine's exception, its pc */
	uint64_t offset; /* in the answer, of which a report has at most REPLAY_PIECE bytes */
};

/* A QEMU sends the first unasked, with the struct debug_stop of moment 0. */
struct debug_report {
	uint32_t question; /* DEBUG_REPORT */
	int32_t error; /* an errno, or 0 */
};

enum debug_access {
	DEBUG_LOADS = 1 << 0,
	DEBUG_STORES = 1 << 1,
};

struct debug_watch {
	uint64_t address, size;
	uint64_t accesses; /* enum debug_access */
};

/* A thread of another process. */
struct debug_writer {
	uint64_t position; /* by which it had written */
	uint32_t log; /* 0 if there is none */
	int32_t tid;
};

/* It comes between its moment and the next. */
struct debug_hit {
	uint64_t moment, address;
	int32_t tid;
	uint32_t accesses; /* those of its watch; 0 if there was no hit */
	struct debug_writer writer; /* that has changed the watched bytes */
};

/* In bytes. */
struct debug_cost {
	uint64_t changed; /* since the last copy */
	uint64_t resident;
};

struct debug_stop {
	uint64_t pc;
	struct debug_hit hit;
	struct debug_cost cost;
	uint64_t runs_alone; /* it shares memory with its copies, which must not run meanwhile */
};

/* A run aside leaves the log, so that QEMU cannot go on with the replay. */
enum debug_aside {
	ASIDE_GOES_ON,
	ASIDE_STEPPED,
	ASIDE_BREAKPOINT,
	ASIDE_TRAPPED,
};

struct debug_pointers {
	uint64_t pc, stack, thread;
};

/* A machine's thread shows the registers of its latest pause, unless it runs. */
struct debug_pause {
	uint64_t moment, pc; /* the second counts only at an exception */
	int32_t tid;
	uint32_t flags; /* DEBUG_AT_SIGNAL, for that */
};

struct debug_region {
	uint64_t start, end;
	uint64_t protection; /* enum qt_protection */
};

#endif
