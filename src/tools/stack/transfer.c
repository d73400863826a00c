/*
 * What each transfer of control does to the stack. After every one, the top frame is that of the
 * code which runs next, so a wrong guess costs some callers' totals and never a function's self.
 *
 * A chain is a frame with the tail frames above it. They all return together.
 */
#include "tools/stack/frames.h"

/* Code that calls and never returns must not fill our memory. No real stack is this deep. */
#define MAX_DEPTH (1 << 21)

static struct function *target_function(struct track *track, struct stretch *to)
{
	return to->as_target ? to->as_target : code_name_target(track->stacks, to);
}

static size_t chain_base(const struct track *track, size_t index)
{
	while (index && track->public.frames[index].kind == FRAME_TAIL)
		index--;
	return index;
}

static struct frame *top_chain(const struct track *track)
{
	return &track->public.frames[chain_base(track, track->public.depth - 1)];
}

static void pop_through(struct track *track, const struct frame *frame)
{
	frames_pop_to(track, (size_t)(frame - track->public.frames));
}

static struct frame root_at(const struct stretch *to)
{
	return (struct frame){ to->region, to->region, .kind = FRAME_ROOT, .counted = to->entry };
}

static inline __attribute__((always_inline)) void call(struct track *track, struct stretch *from,
						       struct stretch *to, uint64_t return_to)
{
	struct frame *caller = frames_top(track);
	struct function *function = target_function(track, to);
	/* A subroutine inside an assembly function is not a call of that function. */
	bool counted = to->entry || function != caller->function || !to->region->symbol;

	if (to->region->flags & FUNCTION_SETJMP)
		caller->setjmp_return = return_to;
	frames_push(track, (struct frame){ function, to->region, from, return_to,
					   .kind = FRAME_CALL, .counted = counted });
}

/* Put another function in the place of @frame, to return where that one would have. */
static void replace(struct track *track, const struct frame *frame, struct function *function,
		    struct stretch *to, bool counted)
{
	struct frame new = *frame;

	pop_through(track, frame);
	new.function = function;
	new.region = to->region;
	new.counted = counted;
	new.setjmp_return = 0;
	if (track->public.depth) {
		frames_push(track, new);
	} else {
		new.kind = new.kind == FRAME_REVEALED ? FRAME_ROOT : new.kind;
		frames_restart(track, new);
	}
}

/* A function is in a chain once, so tail calls that go round and round take no room. */
static void tail_call(struct track *track, struct stretch *from, struct stretch *to)
{
	struct function *function = target_function(track, to);
	bool enters = to->entry || !to->region->symbol;
	bool counted = enters && !(to->region->flags & FUNCTION_COLD);

	for (struct frame *frame = top_chain(track); frame <= frames_top(track); frame++) {
		if (frame->function != function)
			continue;
		if (counted)
			replace(track, frame, function, to, true);
		else
			frames_pop_to(track, (size_t)(frame + 1 - track->public.frames));
		return;
	}
	frames_push(track, (struct frame){ function, to->region, from, .kind = FRAME_TAIL,
					   .counted = counted });
}

static bool passes_calls_on(const struct frame *frame)
{
	return frame->function->flags & (FUNCTION_STUB | FUNCTION_BINDER);
}

/* A stub, and then perhaps the lazy binder, give way to the function that was meant. */
static void pass_on(struct track *track, struct stretch *to)
{
	struct frame *top = frames_top(track);
	struct stretch *site = top->site;
	struct function *function = target_function(track, to);

	if (!function)
		return;
	/* The dynamic linker is usually stripped. All else that a stub leads to is exported. */
	if (function->flags & FUNCTION_IN_LINKER)
		function->flags |= FUNCTION_BINDER;
	if (top->kind == FRAME_TAIL) {
		frames_pop(track);
		tail_call(track, site, to);
	} else {
		replace(track, top, function, to, to->entry || !(function->flags & FUNCTION_STUB));
	}
}

static uint64_t landing_pad(const struct track *track, struct stretch *site)
{
	if (site && !site->pad_known) {
		site->pad =
			qt_landing_pad(track->stacks->trace, site->block->mapping, site->last->pc);
		site->pad_known = true;
	}
	return site ? site->pad : 0;
}

/* How likely a jump across frames to @to is meant for @frame. The innermost of equals wins. */
static uint64_t fitness(const struct track *track, const struct frame *frame,
			const struct stretch *to)
{
	const struct function *function = frame->function;

	if (frame->region != to->region)
		return 0;
	if (frame->setjmp_return == to->pc ||
	    (frame < frames_top(track) && landing_pad(track, frame[1].site) == to->pc))
		return UINT64_MAX;
	if (function == to->owner && !function->symbol)
		return UINT64_MAX - 1;
	/* Unnamed code most likely belongs to the call target just below it. */
	bool placed = !function->symbol && function != frame->region && function->address <= to->pc;

	return placed ? UINT64_MAX - 2 - (to->pc - function->address) : 1;
}

static bool may_be_on_stack(const struct track *track, const struct stretch *to)
{
	return !to->region->symbol || frames_of(track, to->region);
}

/* longjmp, an exception, or a return that we saw no call for. Looks at the lowest @depth frames. */
static bool unwind(struct track *track, const struct stretch *to, size_t depth)
{
	bool alone = frames_of(track, to->region) == 1 && to->region->symbol;
	uint64_t best = 0;
	size_t found = 0;

	if (!may_be_on_stack(track, to))
		return false;
	for (size_t i = depth; i > 0 && best != UINT64_MAX && !(best && alone); i--) {
		uint64_t own = fitness(track, &track->public.frames[i - 1], to);

		if (own > best) {
			best = own;
			found = i;
		}
	}
	if (found)
		frames_pop_to(track, found);
	return found;
}

/* Code whose frame we do not have is on another stack, as after a switch of tasks. */
static void land(struct track *track, struct stretch *to)
{
	if (!unwind(track, to, track->public.depth))
		frames_restart(track, root_at(to));
}

/* Return through the innermost call that was to return to @to. */
static bool return_through(struct track *track, const struct stretch *to)
{
	for (size_t i = may_be_on_stack(track, to) ? track->public.depth : 0; i > 1; i--) {
		const struct frame *frame = &track->public.frames[i - 1];

		if (frame->return_to == to->pc && frame->kind == FRAME_CALL) {
			pop_through(track, frame);
			return true;
		}
	}
	return false;
}

static void jump_indirect(struct track *track, struct stretch *from, struct stretch *to)
{
	struct frame *base = top_chain(track);
	bool leaps = frames_top(track)->function->flags & FUNCTION_LONGJMP;

	if (to->entry || (!leaps && (to->region->flags & FUNCTION_COLD)))
		tail_call(track, from, to);
	else if (base->kind == FRAME_CALL && base->return_to == to->pc)
		pop_through(track, base);
	else if (leaps)
		land(track, to);
	else if (to->region->symbol)
		unwind(track, to, track->public.depth);
}

static bool ends_exception(const struct track *track, const struct stretch *from)
{
	/* A Cortex-M handler is an ordinary function, and so is its return. */
	return from->exit == EXIT_RESUME || (from->exit == EXIT_RETURN && track->public.depth &&
					     top_chain(track)->kind == FRAME_HANDLER &&
					     qt_trace_info(track->stacks->trace)->system);
}

/* A return that does not go back to the latest call. */
static void return_elsewhere(struct track *track, struct stretch *from, struct stretch *to)
{
	struct frame *base = top_chain(track);
	size_t below = (size_t)(base - track->public.frames);

	if (base->kind == FRAME_HANDLER && !(frames_top(track)->function->flags & FUNCTION_LONGJMP))
		replace(track, base, to->region, to, false); /* on its way to sigreturn */
	else if (return_through(track, to))
		return;
	else if (to->entry)
		tail_call(track, from, to);
	else if (!below)
		frames_reveal(track, root_at(to));
	else if (!unwind(track, to, below))
		land(track, to);
}

static void guess(struct track *track, struct stretch *from, struct stretch *to)
{
	bool same = frames_top(track)->region == to->region;

	if (to->pc == from->after)
		return;
	if (to->entry && same)
		to->region->calls++;
	else if (to->entry ||
		 (!same && !to->region->symbol && !unwind(track, to, track->public.depth)))
		call(track, from, to, 0);
	else if (!same && !unwind(track, to, track->public.depth))
		frames_reveal(track, root_at(to));
}

static bool was_taken(const struct track *track, const struct stretch *from,
		      const struct stretch *to)
{
	if (to->pc != from->after)
		return true;
	if (from->last->flags & QT_INSN_CONDITIONAL)
		return false;
	/* A call of the next instruction only reads the pc, unless a function begins there. */
	return from->exit != EXIT_CALL ||
	       (to->entry && frames_top(track)->region != to->region && from->region->symbol);
}

static void follow(struct track *track, struct stretch *from, struct stretch *to)
{
	struct frame *top = frames_top(track);
	uint8_t exit = was_taken(track, from, to) ? from->exit : EXIT_NEXT;
	bool leaves = top->region != to->region;

	/* The binder makes calls of its own, but a stub may call, or fall into, what comes next. */
	if (passes_calls_on(top) && leaves &&
	    ((exit != EXIT_CALL && exit != EXIT_NEXT) || (top->function->flags & FUNCTION_STUB)) &&
	    (exit != EXIT_RETURN || to->entry)) {
		pass_on(track, to);
	} else if (exit == EXIT_CALL) {
		call(track, from, to, from->after);
	} else if (exit == EXIT_RETURN) {
		struct frame *base = top_chain(track);

		if (base->return_to == to->pc && base->kind == FRAME_CALL)
			pop_through(track, base);
		else
			return_elsewhere(track, from, to);
	} else if (exit == EXIT_INDIRECT && leaves) {
		jump_indirect(track, from, to);
	} else if (exit == EXIT_UNKNOWN) {
		guess(track, from, to);
	}
}

static void begin_handler(struct track *track, struct stretch *to)
{
	struct frame frame = {
		.function = target_function(track, to),
		.region = to->region,
		.site = track->from,
		.return_to = track->interrupted,
		.waiting = track->waiting - 1,
		.kind = FRAME_HANDLER,
		.counted = true,
	};

	track->waiting = 0;
	if (track->public.depth)
		frames_push(track, frame);
	else
		frames_restart(track, frame);
}

static void begin_stack(struct track *track, struct stretch *to)
{
	const struct qt_stream *stream = track->public.stream;
	struct frame root = root_at(to);

	/* A program or a machine begins at the start of a function, named or not. */
	if (!track->gap && !track->public.clock && !track->public.position &&
	    !stream->process->forked && (!stream->tid || stream->tid == stream->process->pid)) {
		root.function = target_function(track, to);
		root.counted = true;
	}
	frames_restart(track, root);
}

static void end_gap(struct track *track, struct stretch *from, struct stretch *to)
{
	bool called = from && from->exit == EXIT_CALL;

	if (called && to->pc == from->after)
		return;
	if (!to->entry) {
		if (top_chain(track)->return_to == to->pc && top_chain(track)->kind == FRAME_CALL)
			pop_through(track, top_chain(track));
		else
			land(track, to);
		return;
	}
	/* A function that jumped out of sight has returned by now, or its tail call goes on. */
	if (from && (from->exit == EXIT_JUMP || from->exit == EXIT_INDIRECT))
		pop_through(track, top_chain(track));
	if (track->public.depth)
		call(track, called ? from : NULL, to, called ? from->after : 0);
	else
		frames_restart(track, root_at(to));
}

static void arrive_unusually(struct track *track, struct stretch *to)
{
	if (track->public.depth >= MAX_DEPTH)
		frames_pop_to(track, 0);
	if (track->waiting)
		begin_handler(track, to);
	else if (!track->public.depth)
		begin_stack(track, to);
	else if (track->gap)
		end_gap(track, track->from, to);
	else if (track->from && (!track->interrupted || to->pc == track->interrupted))
		follow(track, track->from, to);
	else if (frames_top(track)->region != to->region)
		land(track, to);
	track->gap = track->resumed = false;
	track->interrupted = 0;
}

void transfer_arrive(struct track *track, struct stretch *to)
{
	struct stretch *from = track->from;

	if (from && !track->waiting && !track->gap && !track->resumed &&
	    (from->exit == EXIT_RESUME || track->handlers) && ends_exception(track, from) &&
	    was_taken(track, from, to))
		transfer_resume(track);
	if (track->waiting || track->gap || track->resumed || !from ||
	    track->public.depth - 1 >= MAX_DEPTH - 1)
		arrive_unusually(track, to);
	else
		follow(track, from, to);
	if (!track->public.depth)
		frames_restart(track, root_at(to));
	else if (frames_top(track)->region != to->region)
		tail_call(track, track->from, to);
}

/* The branch that was under way is kept in the handler's frame, and followed when that ends. */
void transfer_interrupt(struct track *track, uint64_t pc)
{
	/* One interrupt may follow straight on the return from another. */
	if (!track->waiting && !track->resumed && track->from && ends_exception(track, track->from))
		transfer_resume(track);
	if (!track->waiting++ && !(track->resumed && track->interrupted))
		track->interrupted = pc;
}

void transfer_resume(struct track *track)
{
	track->resumed = true;
	if (track->waiting) {
		track->waiting--;
		return;
	}
	track->from = NULL;
	if (!track->handlers)
		return;
	const struct frame *frame = frames_top(track);

	while (frame->kind != FRAME_HANDLER)
		frame--;
	track->from = frame->site;
	track->interrupted = frame->return_to;
	track->waiting = frame->waiting;
	pop_through(track, frame);
}

void transfer_gap(struct track *track, uint64_t pc)
{
	const struct stretch *from = track->gap || track->waiting ? NULL : track->from;

	track->gap = true;
	if (!from || !track->public.depth || pc == from->after)
		return;
	if (from->exit == EXIT_RETURN) {
		pop_through(track, top_chain(track));
		track->from = NULL;
	} else if (frames_top(track)->function->flags & FUNCTION_STUB) {
		track->from = frames_top(track)->site;
		frames_pop(track);
	}
}
