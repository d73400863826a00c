/*
 * Passing over calls that return, for QT_STACKS_FRAMES_ONLY. Once a function has set its frame up,
 * it cannot end without raising the stack pointer. So as long as that has not risen, the stack is
 * the same at each of the function's steps that begins with the same pointer.
 *
 * A path is passed only after the tracker has followed it, and never if it once led to another task
 * or to no known frame.
 */
#include "base/array.h"
#include "model/stack/frames.h"

#define DEPTH_UNIT (UINT64_C(1) << 32)
#define LARGEST_CHANGE (1 << 24)
/* An advance that makes any depth negative, and so ends a search. */
#define CLOSED (UINT64_C(1) << 63)
#define BARRED 1

/* What a search needs of a path. */
struct shortcut {
	/* Its instructions, and in the high half how far it lowers the pointer; or CLOSED. */
	uint64_t advance;
	/* Twice one more than its function's id, plus 1 if it begins that or loads the pointer. 0
	 * if the path has not been judged; or BARRED. */
	uint64_t mark;
};

bool shortcuts_reserve(struct qt_stacks *stacks, size_t path_count)
{
	if (!ARRAY_RESERVE(stacks->shortcuts, stacks->shortcut_capacity, path_count))
		return false;
	for (; stacks->shortcut_count < path_count; stacks->shortcut_count++)
		stacks->shortcuts[stacks->shortcut_count].advance = CLOSED;
	return true;
}

void shortcuts_bar(struct qt_stacks *stacks, const struct stretch *stretch)
{
	if (stacks->shortcuts)
		stacks->shortcuts[stretch->path->id] = (struct shortcut){ CLOSED, BARRED };
}

static uint64_t mark_of(const struct function *region)
{
	return 2 * (region->public.id + UINT64_C(1));
}

static struct shortcut judge(const struct stretch *first)
{
	struct shortcut shortcut = { 0, mark_of(first->region) | first->entry };

	for (const struct stretch *part = first; part; part = part->next) {
		if (part->region != first->region || part->exit == EXIT_UNKNOWN ||
		    part->exit > EXIT_RETURN || (part->load && (part->load->flags & QT_MOVE_FAR)) ||
		    part->stack_change > LARGEST_CHANGE || part->stack_change < -LARGEST_CHANGE)
			return (struct shortcut){ CLOSED, BARRED };
		shortcut.advance += part->insn_count - ((uint64_t)part->stack_change << 32);
		shortcut.mark |= part->load != NULL;
	}
	return shortcut;
}

/* Returns whether that has opened @path, which the tracker may have followed since the last look.
 */
static bool judge_anew(struct qt_stacks *stacks, uint32_t path)
{
	if (stacks->shortcuts[path].mark || !stacks->summaries[path].stretch)
		return false;
	stacks->shortcuts[path] = judge(stacks->summaries[path].stretch);
	return stacks->shortcuts[path].mark != BARRED;
}

struct search {
	const uint32_t *step; /* the next to look at */
	uint64_t sum; /* of the advances before it. Its high half is the pointer's depth */
};

/* The mark of a step that begins after @sum, if that is at depth 0. Otherwise it is no mark. */
static inline uint64_t mark_at_top(const struct shortcut *shortcut, uint64_t sum)
{
	return (sum & -DEPTH_UNIT) ^ shortcut->mark;
}

/* A step that begins the function at depth 0 belongs to another call of it. */
static struct search search_on(struct search search, const struct shortcut *shortcuts,
			       const uint32_t *stop, uint64_t mark)
{
#pragma GCC unroll 4
	for (; search.step < stop; search.step++) {
		const struct shortcut *shortcut = &shortcuts[*search.step];
		uint64_t sum = search.sum + shortcut->advance;

		if (__builtin_expect((int64_t)sum < 0, 0) ||
		    __builtin_expect(mark_at_top(shortcut, search.sum) == (mark | 1), 0))
			break;
		search.sum = sum;
	}
	return search;
}

/* Go back to just after the last of the function's steps at depth 0, or else to @first. */
static struct search search_back(struct search search, const struct shortcut *shortcuts,
				 const uint32_t *first, uint64_t mark)
{
	for (; search.step > first; search.step--) {
		const struct shortcut *shortcut = &shortcuts[search.step[-1]];
		uint64_t sum = search.sum - shortcut->advance;

		if (mark_at_top(shortcut, sum) == mark)
			break;
		search.sum = sum;
	}
	return search;
}

/* Whether the top frame's function has lowered the pointer to @level, and it is that one's alone.
 */
static bool has_own_frame(const struct track *track, uint64_t level)
{
	const struct frame *top = frames_top(track->task);

	return top->region == track->from->region && top->region->public.symbol &&
	       (top->public.kind == QT_FRAME_CALL ||
		(top->public.kind == QT_FRAME_TAIL && !top->shares_base)) &&
	       level + track->from->call_size < top->public.stack_pointer;
}

const uint32_t *shortcuts_take(struct track *track, const uint32_t *step, const uint32_t *stop,
			       ptrdiff_t *allowance)
{
	struct qt_stacks *stacks = track->stacks;
	const struct stretch *from = track->from;
	uint64_t pushed = from->exit == EXIT_CALL ? from->call_size : 0;

	if (!track->has_pointer || !track->task->public.depth || from->exit >= EXIT_RETURN ||
	    !has_own_frame(track, track->pointer + pushed))
		return step;
	struct search search = { step, pushed << 32 };
	uint64_t mark = mark_of(from->region);

	do
		search = search_on(search, stacks->shortcuts, stop, mark);
	while (search.step < stop && judge_anew(stacks, *search.step));
	struct search found = search_back(search, stacks->shortcuts, step, mark);

	if (found.step > step) {
		track->task->public.instructions += (uint32_t)found.sum;
		track->pointer += pushed - (found.sum >> 32);
		track->from = stacks->summaries[found.step[-1]].stretch;
	}
	*allowance -= search.step - found.step;
	return found.step;
}
