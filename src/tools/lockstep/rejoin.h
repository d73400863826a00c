/* Where two streams that have parted run the same code again. */
#ifndef TOOLS_LOCKSTEP_REJOIN_H
#define TOOLS_LOCKSTEP_REJOIN_H

#include "tools/lockstep/places.h"
#include "tools/lockstep/track.h"

enum rejoin_result {
	REJOIN_FOUND,
	REJOIN_NEVER, /* not among as many items as the queues can hold */
	REJOIN_UNDECIDED, /* it depends on items that have not come yet */
};

struct rejoin {
	size_t items[2]; /* to skip on each side */
	uint64_t insns[2]; /* among those */
};

/*
 * Find the place that skips the fewest instructions of the two @tracks. An enum rejoin_result, or
 * -QT_ENOMEM.
 */
int rejoin_find(const struct track *tracks, struct places *places, struct rejoin *out);

#endif
