/*
 * Call stacks, rebuilt from the executed code alone, with the calls and instructions of each
 * function. One thread at a time.
 */
#ifndef TOOLS_STACK_STACK_H
#define TOOLS_STACK_STACK_H

#include <qtrail.h>

enum function_flags {
	FUNCTION_STUB = 1 << 0, /* a PLT entry */
	FUNCTION_BINDER = 1 << 1, /* the dynamic linker's lazy binding */
	FUNCTION_UNKNOWN = 1 << 2, /* all the code of a module that has no name */
	FUNCTION_COLD = 1 << 3, /* the rarely run part of another */
	FUNCTION_SETJMP = 1 << 4,
	FUNCTION_LONGJMP = 1 << 5, /* or an unwinder */
	FUNCTION_IN_LINKER = 1 << 6, /* in the dynamic linker, and with no name */
};

/* One for all processes. */
struct function {
	uint32_t id; /* dense */
	uint32_t flags;
	const char *name, *module;
	const struct qt_symbol *symbol; /* NULL if its extent is not known */
	const struct qt_mapping *mapping; /* where it was first seen, or NULL */
	uint64_t address; /* there */
	/* The total counts recursion once, and is whole only after stacks_finish(). */
	uint64_t calls, self, total;
};

/* A path, or the part of one that lies in one function. */
struct stretch {
	uint64_t pc;
	uint64_t after; /* where it falls through to, and where its call returns */
	struct function *region; /* its function by address, which may be FUNCTION_UNKNOWN */
	uint8_t exit; /* enum exit_kind */
	bool entry; /* it begins its function */
	bool pad_known;
	uint16_t insn_count;
	struct stretch *next; /* in the same path */
	struct stretch *after_slot; /* how it ends, once a delay slot in the next step has run */
	struct function *owner; /* the function that it first ran in */
	struct function *as_target; /* the function that a call to it enters, once there is one */
	uint64_t pad; /* where an exception from its call lands */
	const struct qt_block *block;
	const struct qt_insn *insns;
	const struct qt_insn *last; /* the branch, not its delay slot */
};

enum frame_kind {
	FRAME_CALL,
	FRAME_TAIL, /* entered by a jump, so it returns for the frame below too */
	FRAME_HANDLER, /* of a signal, an exception or an interrupt */
	FRAME_ROOT, /* its caller is not known, and any earlier stack has ended */
	FRAME_REVEALED, /* the root has returned into it, so it has been there all along */
};

struct frame {
	struct function *function, *region;
	struct stretch *site; /* which called, jumped or was interrupted; or NULL */
	uint64_t return_to; /* or 0 */
	uint64_t entered; /* by the thread's clock */
	uint64_t setjmp_return;
	uint32_t waiting; /* handlers below this one that have not begun */
	uint32_t note; /* the client's */
	uint8_t kind; /* enum frame_kind */
	bool counted; /* as a call: not so if it was entered in the middle, or before the trace */
};

struct thread {
	const struct qt_stream *stream;
	struct frame *frames; /* the outermost first */
	size_t depth;
	uint64_t clock; /* its instructions so far */
	uint64_t position; /* add this to the clock for a position in the stream */
	void *client; /* the client's */
};

/* Each is optional, and returns 0 or an error that ends the walk. */
struct stack_client {
	void *context;
	int (*begin)(void *context, struct thread *thread);
	/* @frame is the top one in both. Every frame that is entered is left. */
	int (*enter)(void *context, struct thread *thread, struct frame *frame);
	int (*leave)(void *context, struct thread *thread, struct frame *frame);
	int (*end)(void *context, struct thread *thread);
};

struct stacks;

/* @client may be NULL. Returns NULL if out of memory. */
struct stacks *stacks_new(const struct qt_trace *trace, const struct stack_client *client);
void stacks_free(struct stacks *stacks);

/* Follow @chunk. Pass chunks in the order of stamps. */
int stacks_walk(struct stacks *stacks, const struct qt_chunk *chunk);

/*
 * The same in pieces: follow @chunk until its step @step has been entered, so that the stack is
 * that of the step. Go on with a later step, and end with stacks_walk().
 */
int stacks_walk_to(struct stacks *stacks, const struct qt_chunk *chunk, uint32_t step);

/* After the last chunk: end the threads that still run. */
int stacks_finish(struct stacks *stacks);

/* NULL before its first chunk. A thread that has ended has no frames. */
const struct thread *stacks_thread(const struct stacks *stacks, const struct qt_stream *stream);

/* NULL past the last. Some may not have run. */
const struct function *stacks_function(const struct stacks *stacks, uint32_t id);

/* The first stretch of a path, or NULL if it has not run. */
const struct stretch *stacks_stretch(const struct stacks *stacks, uint32_t path_id);

/* How it was entered: "call", "tail", "signal", "trap", or "in" if it is not counted. */
const char *frame_event(const struct thread *thread, const struct frame *frame);

/* A thread is known by its tid, and a whole machine's vCPU by its index. */
static inline int64_t stream_number(const struct qt_stream *stream)
{
	return stream->tid ? stream->tid : (int64_t)stream->cpu;
}

static inline const char *stream_number_name(const struct qt_trace *trace)
{
	return qt_trace_info(trace)->system ? "cpu" : "tid";
}

#define NO_SUCH_FUNCTION "no function that ran fits '%s'; qtrail profile --limit 0 lists them"

/* By name or glob. */
bool function_matches(const struct function *function, const char *pattern);

/* By name, module and address, never by id. */
int function_compare(const struct function *a, const struct function *b);

#endif
