/* The inside of the stack tracker. docs/stacks.md gives its rules. */
#ifndef MODEL_STACK_PRIVATE_H
#define MODEL_STACK_PRIVATE_H

#include <qtrail/stack.h>

#include "arch/stack_rule.h"
#include "base/arena.h"
#include "base/map.h"

/* What a function's name tells. The first two matter only where the pointer is not known. */
enum trait {
	TRAIT_SETJMP = 1 << 0,
	TRAIT_LONGJMP = 1 << 1, /* or an unwinder */
	TRAIT_IN_LINKER = 1 << 2, /* in the dynamic linker, and with no name */
	/* It may be where makecontext() begins a coroutine: it calls the body, then setcontext. */
	TRAIT_STARTER = 1 << 3,
};

struct function {
	struct qt_function public;
	uint8_t traits;
	uint8_t go_roles;
	bool active; /* it has a frame in the active task */
	bool returns_to_itself; /* so one of its indirect jumps may be a return */
	struct stretch *indirect_jumps; /* a list, until that is set */
	/* Its total so far under the root of one task: see frames_note_total(). */
	struct task *counted_in;
	uint64_t counted;
};

/* How a stretch ends. Up to EXIT_UNKNOWN, it matters only if the function changes. */
enum exit_kind {
	EXIT_NEXT,
	EXIT_JUMP,
	EXIT_INDIRECT,
	EXIT_UNKNOWN, /* a guest whose branches we cannot read */
	EXIT_CALL,
	EXIT_RETURN,
	EXIT_RESUME, /* a return from an exception */
	EXIT_TO_SLOT, /* a branch whose delay slot is not in this step */
};

/* A path, or a part that ends where the function changes or the stack pointer is loaded. */
struct stretch {
	struct qt_call_site site; /* its last instruction */
	uint64_t pc;
	uint64_t after; /* where it falls through to, and where its call returns */
	struct function *region; /* its function by address, which may be QT_FUNCTION_UNKNOWN */
	struct function *as_target; /* the function that a call to it enters, once there is one */
	struct function *owner; /* the function that it first ran in */
	int64_t stack_change;
	uint8_t exit; /* enum exit_kind */
	uint8_t call_size; /* see stack_call_size() */
	bool entry; /* it begins its function */
	bool pad_known;
	bool derivation_known, derived; /* of its load, for usage.c */
	uint16_t first, insn_count; /* in the path */
	struct stretch *next; /* in the same path */
	const struct qt_stack_move *load; /* if it ends with one, near or far */
	const struct qt_path *path;
	struct stretch *after_slot; /* how it ends, once a delay slot in the next step has run */
	struct stretch *next_indirect_jump;
	uint64_t pad; /* where an exception from its call lands */
};

/* All that an ordinary step needs: it is one if its `in` equals the `out` of the step before. */
struct step_summary {
	uint32_t in; /* 0 if it is never ordinary, as before it is described */
	uint32_t out; /* SUMMARY_STOP if the next one is not */
	/* Its instructions, plus its change of the stack pointer times 2^32: one sum serves both.
	 */
	uint64_t advance;
	struct stretch *stretch;
};

#define SUMMARY_STOP UINT32_MAX
#define NOT_OUTERMOST UINT32_MAX

struct frame {
	struct qt_frame public;
	struct function *region;
	union {
		uint64_t setjmp_return; /* where the pointer is not known */
		uint64_t gap_pointer; /* where it is: that of its call into code that is left out */
	};
	/* Of a function's outermost frame: 1 + the index of the next such frame below, or 0. */
	uint32_t outer;
	bool opens_context;
	bool shares_base; /* a tail frame, entered with the frame below still set up */
	bool indexed; /* it was there when its task was last set aside */
};

/* What makes a stream's next step other than the plain outcome of the last. */
enum pending {
	PENDING_HANDLER = 1 << 0, /* it begins the handler of the top context */
	PENDING_RESUME = 1 << 1, /* a handler has ended */
	PENDING_GAP = 1 << 2,
	PENDING_LOADED = 1 << 3, /* the stack pointer was loaded, and may be another task's */
	PENDING_DISPLACED = 1 << 4, /* and it fits no frame, so a call would be on another stack */
};

#define PENDING_LOADS (PENDING_LOADED | PENDING_DISPLACED)

/* Where code that was interrupted or set aside will go on, and what was under way then. */
struct resume_point {
	struct stretch *from; /* whose branch is yet to be followed, or NULL */
	uint64_t pc, pointer; /* each 0 if it is not known */
	uint64_t left_pointer;
	size_t depth;
	uint8_t pending;
	bool privileged;
};

/* Any of a task's contexts but its first. */
struct context {
	struct qt_context public;
	struct resume_point below;
	uint32_t interrupt; /* 1 + the QT_DEFINE_EXCEPTION, for the handler of one; or 0 */
	bool has_run;
};

/* Values that the stack pointer has had on one stack. It is empty if high is 0. */
struct extent {
	uint64_t low, high;
	uint8_t rank; /* enum stack_rank, of usage.c */
};

#define RUNNER_EXTENTS 6

struct runner {
	struct qt_runner public;
	struct extent *extents; /* so many, or NULL */
};

/* How a stream has used the stack that it is on, since its runner or its stack last changed. */
struct usage {
	struct extent extent;
	uint64_t expected; /* the pointer, unless an event has set it */
	bool goes_on; /* on the same stack, even so */
	bool privileged; /* the stretch before was */
	bool borrowed; /* the pointer holds something else, until it next moves */
	bool has_call; /* in the extent */
	bool needs_call; /* or it may be no stack at all */
	bool just_loaded; /* by the stretch before */
	struct runner *host; /* whose stack an interrupt's handler is on, or NULL */
	struct runner *interrupted; /* whose registers a handler may be saving, or NULL */
	uint64_t saved_to; /* how far down that one's stack they reach */
};

struct tree {
	struct qt_call_node *nodes;
	size_t count, capacity;
	struct map by_caller;
};

struct task {
	struct qt_task public;
	struct qt_stacks *stacks;
	struct frame *frames;
	size_t frame_capacity;
	uint32_t outermost; /* as a frame's outer */
	uint64_t charged; /* its instructions when self was last added to */
	uint64_t position; /* add its instructions for a position in the stream */
	struct context *contexts;
	size_t context_count, context_capacity;

	uint64_t root_entered;
	bool whole; /* its root has no callers that could be revealed */
	bool borrowed; /* its root is a function of another task, which made a call on this stack */
	bool finished; /* the function that it began with has returned */
	bool is_thread; /* it is on the stack that its thread began with */
	struct runner *runner; /* of an unnamed task, once it has run */
	struct map totals; /* unless it is whole: by function, under this root */

	bool paused; /* it has a point to go on from that no handler's context holds */
	struct resume_point pause;
	uint64_t address_space; /* of its unprivileged code */
	uint64_t *keys; /* in the pool's index: one for each frame, or 0 */
	size_t key_count, key_capacity;
	uint64_t pause_key, innermost_key;
	struct task *older, *newer; /* in the pool, while it is set aside */

	struct tree tree; /* unless it is whole */
	uint32_t tree_root, tree_node;
	uint64_t tree_charged;
};

/* The tasks that a process, or a whole machine, has set aside. Any of its streams may resume one.
 */
struct pool {
	struct map by_pointer;
	struct task *oldest, *newest;
	size_t count;
	size_t track_count;
};

#define STALE SIZE_MAX

/* A stream that has begun and not ended. */
struct track {
	struct task *task;
	struct stretch *from; /* what the next step comes after */
	uint64_t pointer;
	uint8_t pending; /* enum pending */
	bool has_pointer;
	bool blind; /* it has run code whose changes of the pointer are not recorded */
	uint64_t left_pointer; /* under PENDING_LOADED, what the pointer was before */
	struct qt_stacks *stacks;
	const struct qt_stream *stream;
	struct pool *pool;
	uint64_t first_position;
	uint64_t address_space;
	/* The latest handler that was entered during a gap. Each address is 0 if it is not known.
	 */
	bool gap_has_handler;
	uint64_t gap_handler, gap_interrupted;
	uint64_t gap_resumed; /* the pointer with which that one ended, or 0 */
	uint32_t gap_interrupt; /* as a context's */
	uint32_t source; /* likewise, of the interrupt that is about to come; or 0 */

	/* Who runs. The contexts' count is as of the last look, or STALE. */
	size_t seen_contexts;
	const struct qt_definition *identity, *next_identity;
	struct runner *runner, *task_runner, *thread_runner;
	uint64_t charged; /* the position up to which the runner has been */
	uint32_t interrupts, unnamed_count;
	uint64_t first_pointer;
	bool has_thread_task;
	bool runs_goroutines;
	struct usage usage;
};

struct qt_stacks {
	const struct qt_trace *trace;
	struct qt_stacks_opts opts;
	int error; /* the first */
	bool watched; /* a callback or the tree wants to hear of frames */
	bool system;
	struct task *active; /* the one that the functions' flag `active` speaks of */
	struct arena arena;
	struct function **functions;
	size_t function_count, function_capacity;
	struct map by_place;
	struct step_summary *summaries; /* by path */
	size_t summary_capacity;
	struct track **tracks; /* by stream */
	size_t track_capacity;
	struct pool **pools; /* by process */
	size_t pool_capacity;
	uint64_t task_count;
	struct fork *forks;
	struct tree tree;
	struct runner **runners;
	size_t runner_count, runner_capacity;
	struct map runners_by_name;
	struct map thread_names; /* their latest definitions, by process and tid */
	bool measures;
	bool takes_shortcuts;
	struct shortcut *shortcuts; /* by path */
	size_t shortcut_count, shortcut_capacity;

	/* Within the chunk under way. */
	const struct qt_chunk *chunk; /* or NULL */
	uint32_t step; /* that is being taken */
	uint32_t access_step, access; /* for usage.c: a step, and the index of its first access */
	uint32_t next_step, next_event;
	struct stretch *rest; /* of that step, if it has begun */
};

static inline void stacks_fail(struct qt_stacks *stacks, int error)
{
	if (error && !stacks->error)
		stacks->error = error;
}

/* functions.c and stretches.c. On failure these set the error and return NULL. */
struct function *functions_region(struct qt_stacks *stacks, const struct qt_block *block,
				  uint64_t pc);
struct function *functions_name_target(struct qt_stacks *stacks, struct stretch *target);
void functions_free(struct qt_stacks *stacks);
struct stretch *stretches_describe(struct qt_stacks *stacks, const struct qt_path *path);

/* From now on, every indirect jump of @region is looked at, even one that stays within it. */
void stretches_watch_jumps(struct qt_stacks *stacks, struct function *region);

/* Whether the value that @stretch loads was computed from the stack pointer, as by alloca. */
bool stretches_load_is_derived(const struct qt_stacks *stacks, const struct stretch *stretch);

/* shortcuts.c. The first is false if out of memory. */
bool shortcuts_reserve(struct qt_stacks *stacks, size_t path_count);
/* The path of @stretch has done something rare, so it must always be followed. */
void shortcuts_bar(struct qt_stacks *stacks, const struct stretch *stretch);
/*
 * Pass steps from @step on that leave the stack as it is, and return the next. Nothing may be
 * pending. Those that were looked at in vain are taken from *@allowance.
 */
const uint32_t *shortcuts_take(struct track *track, const uint32_t *step, const uint32_t *stop,
			       ptrdiff_t *allowance);

/* forks.c: a child begins with the stack that its parent had at the syscall. */
void forks_note_syscall(struct track *parent, const char *name, const struct qt_event *call);
void forks_note_result(struct track *parent, const struct qt_event *result);
void forks_begin_child(struct track *child);
void forks_drop_all(struct qt_stacks *stacks);

/* runners.c: whose instructions they are. */

/* Control has come to @to, and the task or its contexts may have changed. */
void runners_update(struct track *track, const struct stretch *to);
void runners_take_name(struct track *track, const struct qt_event *event);
void runners_charge(struct track *track);
void runners_end(struct track *track);
void runners_free(struct qt_stacks *stacks);

/* usage.c: how much of their stacks they use. */

/* These come before and after runners_update(), for each stretch. */
void usage_arrive(struct track *track);
void usage_take(struct track *track, struct stretch *stretch);
/* Take ordinary steps that leave the pointer alone, the first with this `in`. Returns the next. */
const uint32_t *usage_take_steps(struct track *track, const uint32_t *step, const uint32_t *stop,
				 uint32_t in);
/* The runner is about to be @next, which may be NULL. */
void usage_switch(struct track *track, struct runner *next, bool begins_handler);
void usage_interrupt(struct track *track);
void usage_system_write(struct track *track, const struct qt_event *event);
void usage_settle(struct runner *runner);

/* tree.c. The first two come after a push and before a pop. They return 0 or -QT_ENOMEM. */
int tree_enter(struct task *task);
int tree_leave(struct task *task);
int tree_join(struct task *task);
int tree_finish(struct tree *tree);
void tree_free(struct tree *tree);

#endif
