#include "engine/select/callees.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"

/* Calls that never return must not fill the memory: beyond this, the older half is forgotten. */
#define MAX_DEPTH (1 << 20)

/* Code that waits for a call or a handler to return. */
struct caller {
	struct transfer transfer; /* the call; or what was under way when the handler came */
	bool called;
	bool interrupted;
	bool handled; /* the handler has returned to the code that asks the system to resume */
};

static bool push(struct callees *callees, bool interrupted)
{
	if (callees->depth == MAX_DEPTH) {
		callees->depth /= 2;
		memcpy(callees->stack, callees->stack + callees->depth,
		       callees->depth * sizeof(*callees->stack));
	}
	if (!ARRAY_RESERVE(callees->stack, callees->capacity, callees->depth + 1))
		return false;
	callees->stack[callees->depth++] =
		(struct caller){ callees->pending, callees->called, interrupted };
	return true;
}

static void return_to(struct callees *callees, size_t index)
{
	callees->called = callees->stack[index].called;
	callees->depth = index;
}

static bool return_by_address(struct callees *callees, uint64_t pc)
{
	for (size_t i = callees->depth; i--;) {
		if (!callees->stack[i].interrupted && callees->stack[i].transfer.next == pc) {
			return_to(callees, i);
			return true;
		}
	}
	return false;
}

/* longjmp and C++ exceptions land in the middle of a function that is waiting. */
static bool unwind(struct callees *callees, const struct path_mark *to)
{
	if (!to->function || to->function == callees->pending.function || (to->bits & MARK_ENTRY))
		return false;
	for (size_t i = callees->depth; i--;) {
		if (callees->stack[i].transfer.function == to->function) {
			return_to(callees, i);
			return true;
		}
	}
	return false;
}

static void follow_return(struct callees *callees, uint64_t pc, const struct path_mark *to)
{
	struct caller *top = callees->depth ? &callees->stack[callees->depth - 1] : NULL;

	if (top && top->interrupted)
		top->handled = true;
	else if (!top || (!return_by_address(callees, pc) && !unwind(callees, to)))
		callees->called &= top != NULL;
}

static void follow_jump(struct callees *callees, const struct qt_path *path,
			const struct path_mark *to)
{
	const struct transfer *from = &callees->pending;

	if ((from->insn->flags & QT_INSN_INDIRECT) && unwind(callees, to))
		return;
	bool tail_call = to->function == from->function ? path->block->mapping != from->mapping
							: !to->function || (to->bits & MARK_ENTRY);

	callees->called |= from->wanted && tail_call;
}

/* If a handler has just ended, take up what it interrupted. */
static void resume(struct callees *callees)
{
	const struct qt_insn *insn = callees->pending.insn;
	size_t i = callees->depth;

	if (!insn || !i)
		return;
	if (insn->flow == QT_FLOW_EXCEPTION_RETURN) {
		while (i && !callees->stack[i - 1].interrupted)
			i--;
	} else if (insn->flow != QT_FLOW_SYSCALL || !callees->stack[i - 1].handled) {
		return;
	}
	if (i) {
		callees->pending = callees->stack[i - 1].transfer;
		return_to(callees, i - 1);
	}
}

static bool arrive(struct callees *callees, const struct qt_path *path, const struct path_mark *to)
{
	const struct transfer *from = &callees->pending;
	uint64_t pc = path->insns->pc;

	if (!from->insn)
		return true;
	/* Not taken; or a call that only fetches its own address. */
	if (pc == from->next && ((from->insn->flags & QT_INSN_CONDITIONAL) ||
				 (from->insn->flow == QT_FLOW_CALL && !(to->bits & MARK_ENTRY))))
		return true;
	if (from->insn->flow == QT_FLOW_RETURN)
		follow_return(callees, pc, to);
	if (from->insn->flow == QT_FLOW_JUMP)
		follow_jump(callees, path, to);
	if (from->insn->flow != QT_FLOW_CALL)
		return true;
	if (!push(callees, false))
		return false;
	callees->called |= from->wanted;
	return true;
}

static struct transfer transfer_of(const struct qt_path *path, const struct marks *marks)
{
	struct transfer transfer = {
		.mapping = path->block->mapping,
		.function = marks->paths[path->id].function,
	};

	if (!path->insn_count)
		return transfer;
	const struct qt_insn *last = &path->insns[path->insn_count - 1];
	bool in_slot = path->insn_count > 1 && (last[-1].flags & QT_INSN_DELAYED);

	transfer.insn = in_slot ? last - 1 : last;
	transfer.next = last->pc + last->size;
	transfer.wanted = marks->insns[transfer.insn->id] & MARK_WANTED;
	if (last->flags & QT_INSN_DELAYED) {
		transfer.next += last->size;
		transfer.slot_due = !(path->flags & QT_PATH_ANNULLED);
	}
	return transfer;
}

bool callees_step(struct callees *callees, const struct qt_path *path, const struct marks *marks)
{
	struct transfer *pending = &callees->pending;

	if (!qt_path_shown(path))
		return true;
	resume(callees);
	if (pending->slot_due && path->insns->pc == pending->insn->pc + pending->insn->size) {
		pending->slot_due = !path->insn_count;
		return true;
	}
	/* After a fault in a delay slot, the branch runs again. */
	if (!pending->slot_due && !arrive(callees, path, &marks->paths[path->id]))
		return false;
	*pending = transfer_of(path, marks);
	return true;
}

bool callees_interrupt(struct callees *callees)
{
	resume(callees);
	if (!push(callees, true))
		return false;
	callees->called = false;
	callees->pending = (struct transfer){ 0 };
	return true;
}

void callees_free(struct callees *callees)
{
	free(callees->stack);
}
