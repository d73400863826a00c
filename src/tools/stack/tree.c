/*
 * A stack whose start was not traced grows at its root, as callers are revealed. So each thread
 * builds a tree of its own, which joins the common one when that stack has ended.
 */
#include "tools/stack/tree.h"

#include <stdlib.h>

#include "base/array.h"

struct branch {
	struct branch *next;
	struct tree tree;
	uint32_t root, current;
	uint64_t charged;
};

static void tree_free(struct tree *tree)
{
	free(tree->nodes);
	map_free(&tree->by_parent);
	*tree = (struct tree){ 0 };
}

/* One more than the index of that child, or 0 if there is none yet. */
static uint32_t *child_slot(struct tree *tree, uint32_t parent, const struct function *function)
{
	return map_insert(&tree->by_parent, (uint64_t)parent << 32 | function->id,
			  sizeof(uint32_t));
}

static int add_node(struct tree *tree, uint32_t parent, const struct function *function,
		    uint32_t *out)
{
	if (tree->count >= TREE_TOP || !ARRAY_RESERVE(tree->nodes, tree->capacity, tree->count + 1))
		return -QT_ENOMEM;
	tree->nodes[tree->count] = (struct tree_node){ function, parent };
	*out = (uint32_t)tree->count++;
	return 0;
}

static int find_child(struct tree *tree, uint32_t parent, const struct function *function,
		      uint32_t *out)
{
	uint32_t *slot = child_slot(tree, parent, function);

	if (!slot || (!*slot && add_node(tree, parent, function, out)))
		return -QT_ENOMEM;
	if (!*slot)
		*slot = *out + 1;
	*out = *slot - 1;
	return 0;
}

/* A node's parent is an earlier one, unless it was revealed. Those go first, the latest first. */
static int join(struct tree *into, struct branch *branch)
{
	const struct tree *from = &branch->tree;
	uint32_t *places = calloc(from->count + 1, sizeof(*places));
	int err = places ? 0 : -QT_ENOMEM;

	for (size_t turn = 0; !err && turn < 2 * from->count; turn++) {
		bool spine = turn < from->count;
		size_t i = spine ? from->count - 1 - turn : turn - from->count;
		const struct tree_node *node = &from->nodes[i];

		if (spine != (node->parent > i))
			continue;
		err = find_child(into, node->parent == TREE_TOP ? TREE_TOP : places[node->parent],
				 node->function, &places[i]);
		if (!err)
			into->nodes[places[i]].self += node->self;
	}
	free(places);
	tree_free(&branch->tree);
	return err;
}

static void charge(struct branch *branch, const struct thread *thread)
{
	if (branch->tree.count)
		branch->tree.nodes[branch->current].self += thread->clock - branch->charged;
	branch->charged = thread->clock;
}

static int begin(void *context, struct thread *thread)
{
	struct tree_builder *builder = context;
	struct branch *branch = calloc(1, sizeof(*branch));

	if (!branch)
		return -QT_ENOMEM;
	branch->next = builder->branches;
	thread->client = builder->branches = branch;
	return 0;
}

static int enter_root(struct tree_builder *builder, struct branch *branch, struct frame *frame)
{
	struct tree *tree = &branch->tree;
	uint32_t old = branch->root;
	int err = frame->kind == FRAME_REVEALED ? 0 : join(&builder->tree, branch);

	if (!err)
		err = add_node(tree, TREE_TOP, frame->function, &branch->root);
	branch->current = branch->root;
	if (err || tree->count == 1)
		return err;
	uint32_t *slot = child_slot(tree, branch->root, tree->nodes[old].function);

	if (!slot)
		return -QT_ENOMEM;
	*slot = old + 1;
	tree->nodes[old].parent = branch->root;
	return 0;
}

static int enter(void *context, struct thread *thread, struct frame *frame)
{
	struct tree_builder *builder = context;
	struct branch *branch = thread->client;

	if (thread->depth > builder->max_depth)
		return 0;
	charge(branch, thread);
	if (thread->depth == 1)
		return enter_root(builder, branch, frame);
	return find_child(&branch->tree, branch->current, frame->function, &branch->current);
}

static int leave(void *context, struct thread *thread, struct frame *frame)
{
	const struct tree_builder *builder = context;
	struct branch *branch = thread->client;

	(void)frame;
	if (thread->depth > builder->max_depth)
		return 0;
	charge(branch, thread);
	if (thread->depth > 1)
		branch->current = branch->tree.nodes[branch->current].parent;
	return 0;
}

static int end(void *context, struct thread *thread)
{
	return join(&((struct tree_builder *)context)->tree, thread->client);
}

struct stack_client tree_client(struct tree_builder *builder)
{
	return (struct stack_client){ builder, begin, enter, leave, end };
}

void tree_builder_free(struct tree_builder *builder)
{
	while (builder->branches) {
		struct branch *branch = builder->branches;

		builder->branches = branch->next;
		tree_free(&branch->tree);
		free(branch);
	}
	tree_free(&builder->tree);
}
