/* The tree of calling contexts of all threads, as a flame graph draws it. */
#ifndef TOOLS_STACK_TREE_H
#define TOOLS_STACK_TREE_H

#include "base/map.h"
#include "tools/stack/stack.h"

#define TREE_TOP UINT32_MAX

struct tree_node {
	const struct function *function;
	uint32_t parent; /* an earlier node, or TREE_TOP */
	uint64_t self;
};

struct tree {
	struct tree_node *nodes;
	size_t count, capacity;
	struct map by_parent;
};

/* Zero it and set the depth. The tree is whole after stacks_finish(). */
struct tree_builder {
	size_t max_depth; /* deeper calls count as their caller's self */
	struct tree tree;
	struct branch *branches;
};

struct stack_client tree_client(struct tree_builder *builder);
void tree_builder_free(struct tree_builder *builder);

#endif
