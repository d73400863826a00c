/*
 * What the stored trace says of one process: which thread does what at each moment. A moment is as
 * in wire/debugger.h, so the next thing to happen at one is an instruction or a signal.
 */
#ifndef DEBUG_TIMELINE_H
#define DEBUG_TIMELINE_H

#include "debug/code.h"
#include "debug/libraries.h"
#include "debug/syscalls.h"

/* Of a machine's exception. */
enum stretch_flags {
	STRETCH_INTERRUPT = 1 << 0,
	/* It is a part of what the instruction before it does, so a replay cannot stop at it. */
	STRETCH_HIDDEN = 1 << 1,
};

/* Instructions of one thread in a row, or one signal. */
struct stretch {
	uint64_t moment, length;
	uint64_t insn; /* the number in the code of its first instruction, or of the next */
	uint64_t position; /* likewise in its stream */
	const struct qt_stream *stream;
	uint32_t signal; /* the guest's number, or 0; in a machine, a QT_DEFINE_EXCEPTION plus 1 */
	uint16_t flags; /* enum stretch_flags */
	uint16_t level; /* how many of a machine's interrupts are being handled */
	uint64_t pc, address; /* as in its QT_EVENT_SIGNAL */
};

struct timeline {
	const struct qt_trace *trace;
	const struct qt_process *process;
	struct code code;
	struct libraries libraries;
	struct syscalls syscalls;
	struct stretch *stretches;
	size_t count, capacity;
	uint64_t last; /* moment */
	bool is_ended_by_signal;
	struct machine *machine; /* NULL for a program */
};

/* Read the whole file. Free @timeline, even after a failure. */
int timeline_load(struct timeline *timeline, struct chunk_reader *reader,
		  const struct qt_process *process, const struct progress *progress,
		  struct qt_error *error);
void timeline_unload(struct timeline *timeline);

/* While it loads: append one, and set its moment and insn. False if out of memory. */
bool timeline_add(struct timeline *timeline, struct stretch stretch);
/* And then set the last moment. */
void timeline_end(struct timeline *timeline);

/* A moment may be at most the last, unless a function says otherwise. */
const struct stretch *timeline_stretch(const struct timeline *timeline, uint64_t moment);

/* The instruction that runs at @moment; NULL if a signal comes then. */
int timeline_insn(struct timeline *timeline, uint64_t moment, const struct qt_insn **insn,
		  struct qt_error *error);

/* The first moment of @stream from @moment on, which may be any; and its last before @moment. */
bool timeline_next(const struct timeline *timeline, const struct qt_stream *stream, uint64_t moment,
		   uint64_t *found);
bool timeline_previous(const struct timeline *timeline, const struct qt_stream *stream,
		       uint64_t moment, uint64_t *found);

/* The nearest moment in that direction that is not hidden, which may be @moment itself. */
uint64_t timeline_shown(const struct timeline *timeline, uint64_t moment, bool backward);

/* Whether it is a signal or an exception that keeps the instruction at its pc from retiring. */
bool timeline_is_fault(const struct timeline *timeline, const struct stretch *stretch);

/* How many instructions @stream has retired at @moment; or in a machine, its vCPU. */
uint64_t timeline_position(const struct timeline *timeline, const struct qt_stream *stream,
			   uint64_t moment);

/* The thread @tid at @moment, or NULL if the trace has none. */
const struct qt_stream *timeline_thread(const struct timeline *timeline, int64_t tid,
					uint64_t moment);

/* As code_find(), among moments. The range may end just past the last. */
int timeline_find(struct timeline *timeline, const struct breakpoints *breakpoints,
		  struct range range, uint64_t *found, struct qt_error *error);

/* As code_pass(), from the moment of an instruction, and within its stretch. */
int timeline_pass(struct timeline *timeline, struct pc_range within, uint64_t *moment,
		  struct qt_error *error);

/* If *@moment is that of a delay slot, where no debugger expects to be, make it its branch's. */
int timeline_leave_slot(struct timeline *timeline, uint64_t *moment, struct qt_error *error);

#endif
