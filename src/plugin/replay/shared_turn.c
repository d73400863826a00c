// SPDX-License-Identifier: GPL-2.0-or-later
#include "plugin/replay/shared_turn.h"

#include <errno.h>
#include <time.h>

#include "plugin/capture/link.h"
#include "plugin/replay/channel.h"

#define YIELD_US 2000 /* whoever waits may have been stopped */
#define ASK_NS 10000000U
#define SECOND_NS 1000000000U
#define LOOK_US 200000
#define IDLE_LOOKS 100

static __thread bool holds;
static uint32_t followed;

uint32_t shared_turn_take(uint32_t log)
{
	struct pipe_replay *shared = replay_shared();
	int err = pthread_mutex_trylock(&shared->turn);

	/* It asks again and again, so that the request of one that was killed is forgotten. */
	while (err == EBUSY || err == ETIMEDOUT) {
		uint64_t due = monotonic_ns() + ASK_NS;
		struct timespec until = { (time_t)(due / SECOND_NS), due % SECOND_NS };

		shared->awaited = true;
		err = pthread_mutex_clocklock(&shared->turn, CLOCK_MONOTONIC, &until);
	}
	if (err == EOWNERDEAD) {
		pthread_mutex_consistent(&shared->turn);
		if (shared->in_guest)
			replay_name_limit("replay-killed",
					  "a process was killed from outside while it used shared "
					  "memory, so those that shared it may not replay");
	}
	holds = true;
	shared->in_guest = false;
	if (shared->turn_log != log) {
		shared->turn_log = log;
		shared->turn_number++;
		futex_wake(&shared->turn_number);
	}
	return shared->turn_number;
}

void shared_turn_release(bool may_go_on)
{
	if (!holds)
		return;
	holds = false;
	if (!may_go_on)
		replay_shared()->turn_log = 0;
	pthread_mutex_unlock(&replay_shared()->turn);
}

void shared_turn_yield(void)
{
	uint32_t number = replay_shared()->turn_number;
	bool awaited = holds && atomic_exchange(&replay_shared()->awaited, false);

	shared_turn_release(true);
	if (awaited)
		futex_wait(&replay_shared()->turn_number, number, YIELD_US);
}

bool shared_turn_is_awaited(void)
{
	return holds && replay_shared()->awaited;
}

void shared_turn_runs_guest(bool runs)
{
	if (holds)
		replay_shared()->in_guest = runs;
}

/* It changes for as long as any process of the replay gets on. */
static uint64_t progress(void)
{
	uint64_t sum = replay_shared()->turn_number;

	for (uint32_t slot = 0; slot < plugin.pipe.geometry.slots; slot++)
		sum += pipe_stream(&plugin.pipe, slot)->published;
	return sum;
}

static void await(uint32_t number)
{
	_Atomic uint32_t *over = &replay_shared()->turn_number;
	uint64_t seen = 0;
	uint32_t idle_looks = 0;

	for (uint32_t last; (last = *over) != number - 1;) {
		if (last >= number || idle_looks > IDLE_LOOKS)
			replay_departs("a turn at shared memory never comes");
		futex_wait(over, last, LOOK_US);
		link_check_reader();
		if (*over == last && plugin.pipe.header->sleep == PIPE_ASLEEP) {
			uint64_t now = progress();

			idle_looks = now == seen ? idle_looks + 1 : 0;
			seen = now;
		}
	}
}

void shared_turn_follow(uint32_t number, int32_t tid)
{
	if (number == followed)
		return;
	if (plugin.debugger) {
		plugin.debugger->follow_turn(number, tid);
		followed = number;
		return;
	}
	if (followed) {
		replay_shared()->turn_number = followed;
		futex_wake(&replay_shared()->turn_number);
	}
	followed = number;
	if (number)
		await(number);
}

uint32_t shared_turn_followed(void)
{
	return followed;
}

void shared_turn_forked(void)
{
	holds = false;
	followed = 0;
}
