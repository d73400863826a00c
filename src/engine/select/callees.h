/* Follows a stream's calls, to tell whether it runs on behalf of wanted code. */
#ifndef ENGINE_SELECT_CALLEES_H
#define ENGINE_SELECT_CALLEES_H

#include "engine/select/marks.h"

/* How the last step ended. Only the next one shows where that led. */
struct transfer {
	const struct qt_insn *insn; /* or NULL */
	const struct qt_mapping *mapping;
	const struct qt_symbol *function;
	uint64_t next; /* where it falls through or returns to */
	bool wanted;
	bool slot_due; /* its delay slot is in the next step */
};

/* A zeroed one is at the start of a stream. */
struct callees {
	bool called; /* by wanted code, directly or not */
	struct transfer pending;
	struct caller *stack;
	size_t depth, capacity;
};

/* These two return false if out of memory. Call this before a step; then read ->called. */
bool callees_step(struct callees *callees, const struct qt_path *path, const struct marks *marks);

/* A handler is entered, which is no one's callee. */
bool callees_interrupt(struct callees *callees);

void callees_free(struct callees *callees);

#endif
