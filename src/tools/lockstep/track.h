/* One stream of one side: turns its chunks into items. */
#ifndef TOOLS_LOCKSTEP_TRACK_H
#define TOOLS_LOCKSTEP_TRACK_H

#include "base/map.h"
#include "tools/lockstep/queue.h"

struct track {
	struct queue queue;
	struct map registers; /* by number and word, the latest value */
	bool open; /* an instruction is under way */
	bool ended; /* the queue has got its ITEM_END */
};

/* Queue those of @chunk's @events. A failure shows in the queue's error. */
void track_add(struct track *track, const struct qt_chunk *chunk, uint32_t events);
void track_end(struct track *track, uint32_t how, uint64_t value);
void track_free(struct track *track);

#endif
