/*
 * Following a trace up to one moment: a given instruction, or else the first crash, or else the
 * end. Which it is may be clear only later, so the state at each candidate is put aside.
 */
#ifndef COMMON_MOMENT_H
#define COMMON_MOMENT_H

#include "common/kept_stacks.h"
#include "common/moment_goal.h"

#define LAST_BRANCHES 16

/* The address space of one process, which stays when that ends. A zeroed one is of none. */
struct kept_space {
	const struct qt_process *process;
	struct qt_space *copy;
};

void kept_space_choose(struct kept_space *kept, const struct qt_process *process);
/* Call this at each stop. Fails with QT_ENOMEM. */
int kept_space_update(struct kept_space *kept, const struct qt_cursor *cursor,
		      const struct qt_stop *stop);
const struct qt_space *kept_space_get(const struct kept_space *kept,
				      const struct qt_cursor *cursor);

struct moment {
	struct qt_instant at; /* it has no stream if there is no such moment */
	uint32_t stack;
	const struct qt_definition *task; /* or NULL */
	struct qt_registers *registers; /* or NULL */
	struct kept_space space;
};

struct taken_branch {
	uint64_t position, pc, target;
	const struct qt_mapping *mapping;
	uint8_t kind, flags;
};

struct branch_ring {
	struct taken_branch branches[LAST_BRANCHES];
	uint64_t count;
};

/* What a stream did lately. */
struct recent {
	uint32_t signal;
	bool has_fault_address; /* a signal that was sent has none */
	uint64_t fault_address;
	struct branch_ring taken;
	/* Its latest fault in a kernel's code, which may turn out to be an oops. */
	struct moment fault;
	struct branch_ring before_fault;
	bool fault_is_new; /* in this chunk, so those branches are yet to be taken */
};

enum kernel_crash {
	KERNEL_OOPS,
	KERNEL_PANIC,
	KERNEL_CRASHES,
};

enum moment_kind {
	MOMENT_REACHED, /* just before the position */
	MOMENT_THREAD_END, /* of the thread that was asked for */
	MOMENT_CRASH,
	MOMENT_END,
	MOMENT_KINDS,
};

/* Zero it, fill the first part, and call moment_start(). */
struct moment_finder {
	bool shows_moment; /* moment_report() will be called */
	bool lacks_stacks; /* only the instruction is wanted, which is faster */
	bool stops_at_fault; /* of a Cortex-M, if no other moment is asked for */
	bool seeks_kernel_crash; /* likewise, at Linux's oops or panic */
	bool has_position, has_thread;
	uint64_t position;
	int64_t thread; /* default: the first, or with a goal any */
	struct moment_goal goal; /* which sets those, once it is found */

	const struct qt_trace *trace;
	struct qt_cursor *cursor;
	const struct qt_chunk *chunk;
	struct qt_error goal_error;
	struct qt_branch_reader *reader;
	struct kept_stacks stacks;
	struct recent *recent; /* by stream */
	size_t recent_capacity;
	struct moment moments[MOMENT_KINDS];
	const struct qt_stream *latest; /* that ran last */
	uint32_t crash_signal; /* the guest's, or 0 if it is not known */
	const char *fault; /* the exception's name, if that is the moment */
	char *fault_state;
	struct moment_goal kernel_goals[KERNEL_CRASHES];
	const char *kernel_crash; /* its kind, once one of those has become the goal */
};

/* The option --at, for the struct moment_finder at the offset @field. */
#define MOMENT_OPTION(field)                                                                \
	{                                                                                   \
		"at", QT_OPTION_CUSTOM, (field), NULL,                                      \
			"look back from this moment (the crash, or the end)", "[TID:]WHEN", \
			.parse = moment_parse                                               \
	}

int moment_parse(const char *text, void *field, struct qt_error *error);

/* @opts has whatever more the caller wants of the cursor. */
int moment_start(struct moment_finder *finder, const struct qt_trace *trace,
		 struct qt_cursor_opts opts);

/* As qt_cursor_feed() and qt_cursor_next(), but a chunk also ends where the position is reached. */
int moment_feed(struct moment_finder *finder, const struct qt_chunk *chunk);
int moment_next(struct moment_finder *finder, const struct qt_stop **stop);

/* The stream that has reached the position, or NULL. Feed no more once there is one. */
static inline const struct qt_stream *moment_reached(const struct moment_finder *finder)
{
	return finder->moments[MOMENT_REACHED].at.stream;
}

/* After the last chunk. Fails through @run if no thread got to the position. */
int moment_finish(struct moment_finder *finder, struct qt_run *run);

/* These two hold after moment_finish(). */
const struct moment *moment_found(const struct moment_finder *finder);
const char *moment_crash_signal(const struct moment_finder *finder); /* NULL if it is no crash */

/* The signal that @status tells of, if it is one for a program's own fault; else NULL. */
const char *crash_signal_of(int32_t status);

/* moment_tables.c. Add the tables crash or moment; and stack, last_branches and registers. */
int moment_report(const struct moment_finder *finder, struct qt_run *run);

/* The address that the crash by @signal could not reach; "" if it has none. Returns @text. */
const char *moment_fault_address(const struct moment_finder *finder, const struct moment *moment,
				 const char *signal, char *text, size_t size);

void moment_free(struct moment_finder *finder);

#endif
