// SPDX-License-Identifier: GPL-2.0-or-later
#include "plugin/replay/chaos.h"

#include "plugin/replay/channel.h"
#include "plugin/replay/countdown.h"

/* A slice is at most so many instructions and one part of the thread's age. */
#define SHORTEST 4
#define AGE_PARTS UINT64_C(32)
/* Threads in step may have that doubled, to meet in code that is further from their start. */
#define MOST_DOUBLINGS 4
/* It also has at most some number of bits. */
#define FEWEST_BITS 10
#define MOST_BITS 20
#define LONG_SLICE_ODDS 64 /* against one that ignores the age */
#define CREATOR_SLICE 200000

static uint64_t process_noise;
static bool in_step;
static uint64_t age_parts;
static __thread uint64_t thread_noise;
static __thread uint64_t born; /* its total when it began, or last made a thread or a process */

/* SplitMix64. */
static uint64_t random_below(uint64_t *noise, uint64_t limit)
{
	uint64_t bits = *noise += 0x9e3779b97f4a7c15U;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
	return (bits ^ bits >> 31) % limit;
}

void chaos_begin_process(uint32_t log)
{
	process_noise = replay_shared()->seed;
	in_step = random_below(&process_noise, 2);
	age_parts = AGE_PARTS << (in_step ? random_below(&process_noise, MOST_DOUBLINGS + 1) : 0);
	process_noise = random_below(&process_noise, UINT64_MAX) + (in_step ? 0 : log);
	chaos_begin_thread();
}

void chaos_begin_thread(void)
{
	thread_noise = in_step ? process_noise : random_below(&process_noise, UINT64_MAX);
	born = countdown_has_begun() ? countdown_total() : 0;
}

int64_t chaos_slice(void)
{
	uint64_t bits = FEWEST_BITS + random_below(&thread_noise, MOST_BITS - FEWEST_BITS + 1);
	uint64_t longest = UINT64_C(1) << bits;

	if (in_step || random_below(&thread_noise, LONG_SLICE_ODDS))
		longest = MIN(longest, SHORTEST + (countdown_total() - born) / age_parts);
	return 1 + (int64_t)random_below(&thread_noise, longest);
}

int64_t chaos_slice_of_creator(void)
{
	born = countdown_total();
	return in_step ? CREATOR_SLICE : chaos_slice();
}

uint32_t chaos_place(uint32_t waiting)
{
	return waiting && !in_step ? (uint32_t)random_below(&process_noise, waiting) : 0;
}
