/* What a recording's logs say of the turns at shared memory, and of the forks that lead to them. */
#ifndef LIVE_REPLAY_TURN_ORDER_H
#define LIVE_REPLAY_TURN_ORDER_H

#include "catalog/feed.h"

/* A zeroed one may be freed. */
struct turn_order {
	struct shared_turn {
		uint32_t number, log;
	} * turns; /* in order */
	size_t turn_count, turn_capacity;
	struct log_outline {
		uint32_t parent; /* the log that forks it; 0 if it begins with a program */
		size_t duties; /* its turns, and its forks of logs that have duties */
	} * logs; /* by number */
	size_t log_count, log_capacity;
};

/* The first log after @number that is not empty, or 0. */
uint32_t log_after(const struct input_supply *inputs, uint32_t number);

int turn_order_read(struct turn_order *order, const struct input_supply *inputs,
		    struct qt_error *error);
void turn_order_free(struct turn_order *order);

#endif
