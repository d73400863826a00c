/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The one turn of all the processes that share memory. It gets a new number whenever it passes to
 * another process, and a replay takes the turns in the order of their numbers.
 */
#ifndef PLUGIN_SHARED_TURN_H
#define PLUGIN_SHARED_TURN_H

#include <stdbool.h>
#include <stdint.h>

/* A recording: this thread takes the turn for the process with that @log. Returns its number. */
uint32_t shared_turn_take(uint32_t log);
/* Unless it @may_go_on, even this process will next get a new number. */
void shared_turn_release(bool may_go_on);
/* Release it, and give whoever waits the time to take it. */
void shared_turn_yield(void);
bool shared_turn_is_awaited(void);
/* Say whether this thread is about to run the guest's code. It need not hold the turn. */
void shared_turn_runs_guest(bool runs);

/*
 * A replay: end the turn that this process has. Then, unless @number is 0, wait for that turn,
 * which begins with thread @tid.
 */
void shared_turn_follow(uint32_t number, int32_t tid);
/* The one that it has, or 0. */
uint32_t shared_turn_followed(void);

void shared_turn_forked(void);

#endif
