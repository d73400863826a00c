/* What each instruction cost, and in which function. */
#ifndef TOOLS_STACK_SPOTS_H
#define TOOLS_STACK_SPOTS_H

#include "tools/stack/stack.h"

enum cost {
	COST_INSNS,
	COST_L1I,
	COST_L1D,
	COST_L2,
	COST_L3,
	COST_ITLB,
	COST_DTLB,
	COST_MISPREDICTIONS,
	COSTS,
};

struct costs {
	uint64_t of[COSTS];
};

/* An instruction, whichever blocks and processes held it. */
struct spot {
	const struct function *function;
	const struct qt_block *block;
	const struct qt_insn *insn;
	struct costs costs;
};

struct spots {
	struct spot *items; /* by function, then by address; the caller frees them */
	size_t count;
};

/* Adds what else an instruction cost. It is called once for each id. */
typedef void spot_measure_fn(void *context, struct spot *spot);

/* In report, after qt_run_count_paths() in setup. @measure may be NULL. */
int spots_collect(struct qt_run *run, const struct stacks *stacks, spot_measure_fn *measure,
		  void *context, struct spots *out);

static inline void costs_add(struct costs *into, const struct costs *from)
{
	for (size_t i = 0; i < COSTS; i++)
		into->of[i] += from->of[i];
}

static inline uint64_t as_linked(const struct qt_mapping *mapping, uint64_t address)
{
	return address - (mapping && mapping->module ? mapping->bias : 0);
}

#endif
