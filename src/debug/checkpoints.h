/* Replicas that wait at their moments, so that going back need not begin at the start. */
#ifndef DEBUG_CHECKPOINTS_H
#define DEBUG_CHECKPOINTS_H

#include <stdbool.h>
#include <stddef.h>

#include "wire/debugger.h"

#define MOST_CHECKPOINTS 128

/* The first is at moment 0. It is never dropped, and its socket is not closed here. */
struct checkpoints {
	uint64_t budget; /* bytes */
	uint64_t length; /* of the process, in moments */
	struct checkpoint {
		uint64_t moment;
		int replica;
		struct debug_cost cost; /* since its parent */
		uint64_t parent; /* the moment of the one that it shares its other pages with */
	} each[MOST_CHECKPOINTS + 1]; /* in order */
	size_t count;
	/* The runner's parent, and what it has from dropped checkpoints since that. */
	uint64_t runner_parent, runner_changed;
};

/* The latest that is not after @moment. */
const struct checkpoint *checkpoints_before(const struct checkpoints *checkpoints, uint64_t moment);

/* There is a new runner, which is a copy of @checkpoint. */
void checkpoints_branch(struct checkpoints *checkpoints, const struct checkpoint *checkpoint);

/*
 * Whether the budget has room for a copy of the runner at @moment. Most of it is spread evenly over
 * the run, and the rest is for those that are only wanted while the present @is_near.
 */
bool checkpoints_afford(const struct checkpoints *checkpoints, uint64_t moment,
			struct debug_cost cost, bool is_near);

/*
 * Add a copy of the runner. Then drop those that are missed least, which may be this one, until the
 * rest are in bounds.
 */
void checkpoints_add(struct checkpoints *checkpoints, struct checkpoint added);

/* An estimate of what they take beyond one copy of the guest's memory. It errs on the high side. */
uint64_t checkpoints_bytes(const struct checkpoints *checkpoints);

/* With 0, this frees them. */
void checkpoints_drop_from(struct checkpoints *checkpoints, uint64_t moment);

#endif
