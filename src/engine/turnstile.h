/* Lets threads through a piece of code one at a time, in the order of their tickets. */
#ifndef ENGINE_TURNSTILE_H
#define ENGINE_TURNSTILE_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Where the threads of several turnstiles sleep. */
struct lobby {
	pthread_mutex_t lock;
	pthread_cond_t moved;
	_Atomic uint32_t sleepers;
	_Atomic uint64_t end; /* tickets from this one on are void */
};

/* A zeroed one waits for ticket 0. */
struct turnstile {
	_Atomic uint64_t turn;
	char padding[56]; /* a cache line each */
};

void lobby_init(struct lobby *lobby);
void lobby_destroy(struct lobby *lobby);

/* Make tickets from @end on void, and send their holders away. */
void lobby_close(struct lobby *lobby, uint64_t end);

/* Wait for @ticket's turn. False if it is void. Otherwise, call turnstile_leave(). */
bool turnstile_enter(struct turnstile *turnstile, struct lobby *lobby, uint64_t ticket);
void turnstile_leave(struct turnstile *turnstile, struct lobby *lobby);

/* Make *@value no more than @bound. */
void atomic_lower(_Atomic uint64_t *value, uint64_t bound);

#endif
