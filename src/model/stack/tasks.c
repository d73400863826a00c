/*
 * A pool finds a task by any stack pointer at which it could go on. Nothing says that a task has
 * died, so it ends when another is set aside at its very place, which shows that its stack was
 * reused, or when its stack is unmapped.
 */
#include "model/stack/tasks.h"

#include <stdlib.h>

#include "base/array.h"
#include "model/stack/frames.h"
#include "os/go.h"

/* Beyond this, the oldest is taken to be dead. If it does go on, it is a new task. */
#define MAX_SET_ASIDE (1U << 20)
/* A stack is freed soon after its last use, so only so many of the newest tasks are looked at. */
#define UNMAP_SEARCH 64
#define MOVE_SEARCH 16384

static void tell(struct task *task, qt_task_fn *callback)
{
	struct qt_stacks *stacks = task->stacks;

	if (callback && !stacks->error)
		stacks->error = callback(stacks->opts.context, &task->public);
}

/* A machine's processes may have their stacks at one address. */
static uint64_t key_of(uint64_t pointer, bool privileged, uint64_t address_space)
{
	return pointer && !privileged ? pointer ^ address_space * 0x9e3779b97f4a7c15U : pointer;
}

static uint64_t point_key(const struct task *task, const struct resume_point *point)
{
	return key_of(point->pointer, point->privileged, task->address_space);
}

static uint64_t frame_key(const struct task *task, size_t index)
{
	const struct qt_frame *frame = &task->frames[index].public;

	if (frame->kind == QT_FRAME_CALL && frame->site)
		return key_of(frame->stack_pointer, frame->site->block->privilege,
			      task->address_space);
	for (size_t i = task->context_count; frame->kind == QT_FRAME_HANDLER && i--;) {
		if (task->contexts[i].public.first == index)
			return point_key(task, &task->contexts[i].below);
	}
	return 0;
}

static struct task *holder_of(const struct pool *pool, uint64_t key)
{
	struct task *const *holder = map_find(&pool->by_pointer, key);

	return holder ? *holder : NULL;
}

static void drop_key(struct pool *pool, const struct task *task, uint64_t key)
{
	if (key && holder_of(pool, key) == task)
		map_remove(&pool->by_pointer, key);
}

static void drop_keys(struct pool *pool, struct task *task, size_t kept)
{
	drop_key(pool, task, task->pause_key);
	task->pause_key = 0;
	while (task->key_count > kept)
		drop_key(pool, task, task->keys[--task->key_count]);
}

static void take_out(struct pool *pool, struct task *task)
{
	*(task->older ? &task->older->newer : &pool->oldest) = task->newer;
	*(task->newer ? &task->newer->older : &pool->newest) = task->older;
	pool->count--;
}

static void end_set_aside(struct pool *pool, struct task *task)
{
	take_out(pool, task);
	tasks_end(pool, task);
}

/* Returns @key if it is newly the task's, or else 0. */
static uint64_t add_key(struct pool *pool, struct task *task, uint64_t key)
{
	struct task *other = key ? holder_of(pool, key) : task;

	if (other == task)
		return 0;
	if (other && !other->public.running && other->innermost_key == key)
		end_set_aside(pool, other);
	struct task **holder = map_insert(&pool->by_pointer, key, sizeof(void *));

	if (holder)
		*holder = task;
	else
		stacks_fail(task->stacks, -QT_ENOMEM);
	return key;
}

/* Only frames that are new since the last time need keys, so a deep stack costs no more. */
static void add_keys(struct pool *pool, struct task *task)
{
	size_t depth = task->public.depth;
	size_t known = MIN_OF(depth, task->key_count);

	while (known && !task->frames[known - 1].indexed)
		known--;
	drop_keys(pool, task, known);
	if (!ARRAY_RESERVE(task->keys, task->key_capacity, depth)) {
		stacks_fail(task->stacks, -QT_ENOMEM);
		return;
	}
	for (; task->key_count < depth; task->key_count++) {
		task->keys[task->key_count] = add_key(pool, task, frame_key(task, task->key_count));
		task->frames[task->key_count].indexed = true;
	}
	task->pause_key = task->paused ? add_key(pool, task, point_key(task, &task->pause)) : 0;
}

/* A coroutine's body has returned, and what called it is going on to the next context. */
static bool has_left_its_body(const struct task *task)
{
	return task->borrowed && task->public.depth == 2 &&
	       (task->frames[0].region->traits & TRAIT_STARTER) &&
	       (task->frames[1].region->traits & TRAIT_LONGJMP);
}

static void set_aside(struct track *track)
{
	struct task *task = track->task;
	struct pool *pool = track->pool;

	if (!task->paused && (track->pending & PENDING_LOADED)) {
		task->paused = true;
		task->pause = (struct resume_point){
			.pointer = track->left_pointer,
			.depth = task->public.depth,
			.privileged = track->from && track->from->site.block->privilege,
		};
	}
	task->innermost_key = task->paused ? point_key(task, &task->pause) : 0;
	for (size_t i = task->public.depth; !task->innermost_key && i--;)
		task->innermost_key = frame_key(task, i);
	unsigned go_roles = frames_go_roles(task);

	track->runs_goroutines |= go_roles != 0;
	if (!task->innermost_key || !task->public.depth || task->finished ||
	    has_left_its_body(task) || (task->borrowed && task->public.depth == 1) ||
	    (go_roles & GO_ABANDONS)) {
		track->has_thread_task &= !task->is_thread;
		tasks_end(pool, task);
		return;
	}
	frames_charge(task);
	tell(task, task->stacks->opts.suspend);
	task->public.running = false;
	add_keys(pool, task);
	task->older = pool->newest;
	task->newer = NULL;
	*(pool->newest ? &pool->newest->newer : &pool->oldest) = task;
	pool->newest = task;
	if (++pool->count > MAX_SET_ASIDE)
		end_set_aside(pool, pool->oldest);
}

void tasks_switch(struct track *track, struct task *next)
{
	struct qt_stacks *stacks = track->stacks;
	uint64_t position =
		track->task ? qt_task_position(&track->task->public) : track->first_position;
	struct task *task = next ? next : calloc(1, sizeof(*task));

	if (!task) {
		stacks_fail(stacks, -QT_ENOMEM);
		return;
	}
	if (next) {
		take_out(track->pool, task);
		task->public.resumptions++;
	} else {
		task->public.id = stacks->task_count++;
		task->public.identity = stacks->system ? track->identity : NULL;
		task->stacks = stacks;
		task->address_space = track->address_space;
	}
	task->public.running = true;
	task->public.stream = track->stream;
	task->position = position - task->public.instructions;
	if (track->task)
		set_aside(track);
	track->task = task;
	track->pending = 0;
	track->seen_contexts = STALE;
	frames_activate(stacks, task);
	tell(task, next ? stacks->opts.resume : stacks->opts.begin);
}

static void move_stack(struct pool *pool, struct task *task, uint64_t distance)
{
	drop_keys(pool, task, 0);
	task->paused = false;
	for (size_t i = 0; i < task->public.depth; i++) {
		uint64_t *base = &task->frames[i].public.stack_pointer;

		*base += *base ? distance : 0;
	}
	for (size_t i = 0; i < task->context_count; i++)
		task->contexts[i].below.pointer += distance;
}

/*
 * A goroutine that waits for this return, and whose stack may have been moved here. One that has
 * just grown is the newest. The collector shrinks others unseen, but those that fit wait alike.
 */
static struct task *find_moved(struct track *track, const struct stretch *to,
			       struct landing *landing)
{
	struct task *task = track->pool->newest;

	for (size_t tried = 0; task && tried < MOVE_SEARCH; task = task->older, tried++) {
		const struct frame *frame = frames_chain(task);
		uint64_t base = frame->public.stack_pointer;

		if (frame->public.return_address == to->pc && frame->public.kind == QT_FRAME_CALL &&
		    base && go_may_move(base, track->pointer)) {
			move_stack(track->pool, task, track->pointer - base);
			*landing = (struct landing){ FIT_EXACT, frames_index(task, frame) };
			return task;
		}
	}
	return NULL;
}

struct task *tasks_find(struct track *track, const struct stretch *to, struct landing *landing)
{
	struct task *task = holder_of(track->pool, key_of(track->pointer, to->site.block->privilege,
							  track->address_space));

	if (task && !task->public.running) {
		*landing = landing_find(task, track->pointer, to);
		if (landing->fit == FIT_EXACT)
			return task;
	}
	if (!to->entry && (frames_go_roles(track->task) & GO_RESUMES))
		return find_moved(track, to, landing);
	return NULL;
}

struct task *tasks_find_loader(const struct track *track, const struct function *region)
{
	bool privileged = track->from && track->from->site.block->privilege;
	struct task *task =
		holder_of(track->pool, key_of(track->pointer, privileged, track->address_space));

	if (!task || task->public.running || !task->paused || task->pause.pc || task->pause.from ||
	    task->pause.pointer != track->pointer)
		return NULL;
	return frames_chain_has(task, task->public.depth - 1, region) ? task : NULL;
}

void tasks_note_address_space(struct track *track)
{
	if (track->from && !track->from->site.block->privilege)
		track->task->address_space = track->address_space;
}

void tasks_end_pool(struct pool *pool)
{
	while (pool->oldest)
		end_set_aside(pool, pool->oldest);
}

void tasks_end_unmapped(struct track *track, uint64_t start, uint64_t size)
{
	struct task *task = track->pool->newest;

	for (size_t tried = 0; task && tried < UNMAP_SEARCH; tried++) {
		struct task *older = task->older;

		if (task->innermost_key - start < size)
			end_set_aside(track->pool, task);
		task = older;
	}
	frames_activate(track->stacks, track->task);
}

void tasks_end(struct pool *pool, struct task *task)
{
	struct qt_stacks *stacks = task->stacks;

	frames_activate(stacks, task);
	frames_pop_to(task, 0);
	stacks->active = NULL;
	task->context_count = 0;
	stacks_fail(stacks, tree_join(task));
	tell(task, stacks->opts.end);
	drop_keys(pool, task, 0);
	frames_forget_totals(task);
	free(task->frames);
	free(task->contexts);
	free(task->keys);
	free(task);
}

uint64_t qt_task_position(const struct qt_task *task)
{
	return ((const struct task *)task)->position + task->instructions;
}
