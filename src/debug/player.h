/* Brings a replica of the process to any moment, and finds the accesses between two. */
#ifndef DEBUG_PLAYER_H
#define DEBUG_PLAYER_H

#include "debug/runner.h"

enum {
	PLAYER_INTERRUPTED = 1,
};

/* Zero it and set the first two, and perhaps the budget. It may be freed from then on. */
struct player {
	struct timeline *timeline;
	const struct progress *progress;
	struct checkpoints checkpoints;
	struct replicas *replicas;

	struct runner runner; /* the one that is looked at */
	bool is_changed; /* by the debugger, so that it cannot go on with the replay */
	bool runs_alone; /* as in any struct debug_stop so far */
	bool expects_search; /* so the checkpoints that it leaves had better be ready for one */
};

/* The timeline need not have been loaded. */
int player_start(struct player *player, const struct feed *file, const struct qt_process *process,
		 struct qt_error *error);
void player_free(struct player *player);

/*
 * While the timeline loads, the runner may get ahead on another core. Call the first often, with a
 * moment that will be wanted; and then the second. What fails in them will fail again later.
 */
void player_get_ahead(struct player *player, uint64_t moment);
void player_catch_up(struct player *player);

/* Once it is past @patience, the user may stop it short, for which it returns PLAYER_INTERRUPTED.
 */
int player_go(struct player *player, uint64_t moment, uint64_t patience, struct qt_error *error);

/* Look for the first hit in the range's direction. It may return PLAYER_INTERRUPTED. */
int player_search(struct player *player, struct watch_search *search, struct qt_error *error);

/* As replicas_order(), for the runner. One that changes it lasts until the next move. */
int player_order(struct player *player, struct debug_order order, const void *bytes, size_t size,
		 struct replica_answer *answer, struct qt_error *error);

#endif
