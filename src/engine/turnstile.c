#include "engine/turnstile.h"

#include <sched.h>

/* A turn is often microseconds away, and a sleep costs more than that. */
#define YIELDS 64

void lobby_init(struct lobby *lobby)
{
	pthread_mutex_init(&lobby->lock, NULL);
	pthread_cond_init(&lobby->moved, NULL);
	lobby->sleepers = 0;
	lobby->end = UINT64_MAX;
}

void lobby_destroy(struct lobby *lobby)
{
	pthread_mutex_destroy(&lobby->lock);
	pthread_cond_destroy(&lobby->moved);
}

/*
 * All accesses here are sequentially consistent. A sleeper counts itself and then looks at the
 * turn; a waker changes the turn and then looks at the count. So one of them sees the other.
 */
static void wake(struct lobby *lobby)
{
	if (!lobby->sleepers)
		return;
	pthread_mutex_lock(&lobby->lock);
	pthread_cond_broadcast(&lobby->moved);
	pthread_mutex_unlock(&lobby->lock);
}

void atomic_lower(_Atomic uint64_t *value, uint64_t bound)
{
	uint64_t seen = *value;

	while (bound < seen && !atomic_compare_exchange_weak(value, &seen, bound))
		continue;
}

void lobby_close(struct lobby *lobby, uint64_t end)
{
	atomic_lower(&lobby->end, end);
	wake(lobby);
}

static bool must_wait(struct turnstile *turnstile, struct lobby *lobby, uint64_t ticket)
{
	return turnstile->turn != ticket && ticket < lobby->end;
}

bool turnstile_enter(struct turnstile *turnstile, struct lobby *lobby, uint64_t ticket)
{
	for (int i = 0; i < YIELDS && must_wait(turnstile, lobby, ticket); i++)
		sched_yield();
	if (must_wait(turnstile, lobby, ticket)) {
		pthread_mutex_lock(&lobby->lock);
		lobby->sleepers++;
		while (must_wait(turnstile, lobby, ticket))
			pthread_cond_wait(&lobby->moved, &lobby->lock);
		lobby->sleepers--;
		pthread_mutex_unlock(&lobby->lock);
	}
	return ticket < lobby->end;
}

void turnstile_leave(struct turnstile *turnstile, struct lobby *lobby)
{
	turnstile->turn++;
	wake(lobby);
}
