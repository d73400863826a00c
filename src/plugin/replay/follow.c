// SPDX-License-Identifier: GPL-2.0-or-later
#include "plugin/replay/follow.h"

#include "plugin/replay/countdown.h"
#include "plugin/replay/log.h"
#include "plugin/replay/objects.h"
#include "plugin/replay/shared_turn.h"
#include "plugin/replay/turns.h"

/* The instruction at a stop is being tried, since it met the end of a file in the recording. */
static bool trying;
/* The countdown's total at which a debugger wants this thread to pause. */
static __thread uint64_t pause_total = UINT64_MAX;

static bool stops_next(void)
{
	return log_has_next(LOG_PREEMPT) || log_has_next(LOG_INTERRUPT);
}

static void keep_to_pause(void)
{
	if (pause_total != UINT64_MAX)
		countdown_set(MIN(countdown_left(), (int64_t)(pause_total - countdown_total())));
}

void follow_aim(void)
{
	uint64_t count = stops_next() ? log_peek()->numbers[0] : COUNTDOWN_ENDLESS;

	countdown_set((int64_t)(MIN(count, COUNTDOWN_ENDLESS) - countdown_ran()));
	keep_to_pause();
}

void follow_pause_after(uint64_t count)
{
	pause_total = countdown_total() + MIN(count, COUNTDOWN_ENDLESS);
	keep_to_pause();
}

bool follow_log_stops_here(void)
{
	return stops_next() && log_peek()->numbers[0] == countdown_ran();
}

void follow_turn(void)
{
	struct log_record turn = log_take(LOG_TURN);

	shared_turn_follow((uint32_t)turn.numbers[1], (int32_t)turn.numbers[0]);
	objects_catch_up();
	if (!turns_give((int32_t)turn.numbers[0]))
		replay_departs("it has no thread %d", (int32_t)turn.numbers[0]);
}

bool follow_pause(const struct qemu_trail_pause *why)
{
	pause_total = UINT64_MAX;
	if (why->bus_error && !trying)
		replay_departs("it meets the end of a mapped file");
	for (follow_aim(); countdown_left() <= 0; follow_aim()) {
		struct log_record stop = *log_peek();
		bool agrees = !countdown_left() && stop.numbers[1] == rerun->register_hash();

		/* A string instruction may have got some way before its bus error. */
		if (!agrees && stop.numbers[2] && !countdown_left() && !why->bus_error) {
			trying = true;
			countdown_set(1);
			return false;
		}
		if (!agrees)
			replay_departs("its registers differ where the recording was interrupted");
		trying = false;
		log_take(stop.kind);
		countdown_restart();
		rerun->end_chunk();
		if (stop.kind == LOG_INTERRUPT)
			return true;
		follow_turn();
	}
	return false;
}
