#include "store/trainer.h"

#include <stdlib.h>

#include "base/array.h"

#define HINT_BITS 10
#define WIN 12 /* bytes that a challenger must save */
/* If the site's rule has won before. Rules that come and go spoil zstd's matches. */
#define WIN_AGAIN 32
#define LOSE (-6)
#define MOST_TRIALS 100
#define SHORTEST_STUDY 1536
#define LONGEST_STUDY 16384
/* More accesses are studied for each site's first win, since then there is more to learn. */
#define FIRST_WIN_STUDY 64

/* Each site tries one other rule at a time against its own. */
struct contest {
	struct rule challenger; /* none if its base is 0 */
	int16_t saved;
	uint8_t trials, turn;
	uint32_t changed_in; /* the last study that changed the rule */
};

struct trainer {
	struct contest *contests; /* by site */
	size_t capacity;
	/* The latest site that moved by a distance, and that touched a neighbourhood. */
	uint32_t by_move[1 << HINT_BITS], by_place[1 << HINT_BITS];
	uint32_t studies;
	int64_t credit; /* accesses that may be studied, times the share */
	uint32_t share; /* one access in this many is studied */
	uint64_t undo[LONGEST_STUDY]; /* what each access of a study replaced */
};

struct trainer *trainer_new(bool dense)
{
	struct trainer *trainer = calloc(1, sizeof(*trainer));

	if (trainer) {
		trainer->share = dense ? 1 : 80;
		trainer->credit = (int64_t)trainer->share << 20;
	}
	return trainer;
}

void trainer_free(struct trainer *trainer)
{
	if (trainer)
		free(trainer->contests);
	free(trainer);
}

static size_t hint_slot(uint64_t key)
{
	return (size_t)(key * 0x9e3779b97f4a7c15U >> (64 - HINT_BITS));
}

/* In bytes, before compression. */
static int cost(const uint64_t *last, struct rule rule, uint64_t address)
{
	uint64_t error = zigzag(address - last[rule.base] - (uint64_t)(int64_t)rule.offset);

	return error ? 2 + (63 - __builtin_clzll(error)) / 8 : 0;
}

/* A rule that would have been right for this access, or the plain one. */
static struct rule propose(struct trainer *trainer, const uint64_t *last, uint32_t site,
			   uint64_t address)
{
	struct contest *contest = &trainer->contests[site];
	uint32_t base = site;

	switch (contest->turn++ % 4) {
	case 0:
		base = trainer->by_move[hint_slot(address - last[site])];
		break;
	case 1:
		base = trainer->by_place[hint_slot(address >> 7)];
		break;
	case 2:
		break;
	default:
		return (struct rule){ site, 0 };
	}
	int64_t offset = (int64_t)(address - last[base]);

	return offset == (int32_t)offset ? (struct rule){ base, (int32_t)offset }
					 : (struct rule){ 0, 0 };
}

/* Returns whether the challenger has won. */
static bool judge(struct trainer *trainer, struct sites *sites, uint32_t site, uint64_t address)
{
	const uint64_t *last = sites->last;
	struct rule *rule = &sites->rules[site];
	struct contest *contest = &trainer->contests[site];
	int own = cost(last, *rule, address);

	if (!contest->challenger.base) {
		if (own) {
			contest->challenger = propose(trainer, last, site, address);
			contest->saved = 0;
			contest->trials = 0;
		}
		return false;
	}
	int other = cost(last, contest->challenger, address);

	contest->saved = (int16_t)(contest->saved + own - other);
	contest->trials += own || other;
	bool won = contest->saved >= (contest->changed_in ? WIN_AGAIN : WIN);

	if (won)
		*rule = contest->challenger;
	if (won || contest->saved <= LOSE || contest->trials > 4 + 2 * contest->saved ||
	    contest->trials > MOST_TRIALS)
		contest->challenger.base = 0;
	return won;
}

/*
 * The best rules change as a program goes from phase to phase, so many short studies do better than
 * a few long ones. They are longer at first, when there is everything to learn.
 */
static uint32_t study_length(struct trainer *trainer, const struct qt_chunk *chunk)
{
	trainer->credit += chunk->access_count;
	if (trainer->credit < 0)
		return 0;
	int64_t length = MAX_OF(trainer->credit / trainer->share / 64, SHORTEST_STUDY);

	length = MIN_OF(length, MIN_OF(chunk->access_count, LONGEST_STUDY));
	trainer->credit -= length * trainer->share;
	return (uint32_t)length;
}

void trainer_study(struct trainer *trainer, struct sites *sites, const struct qt_chunk *chunk,
		   struct sink *changed)
{
	uint32_t count = study_length(trainer, chunk);
	uint64_t *last = sites->last;

	trainer->studies++;
	if (!ARRAY_RESERVE(trainer->contests, trainer->capacity, sites->count)) {
		changed->failed = true;
		return;
	}
	for (uint32_t i = 0; i < count; i++) {
		uint32_t site = sites->order[i];
		uint64_t address = chunk->addresses[i];
		struct contest *contest = &trainer->contests[site];

		if (judge(trainer, sites, site, address) &&
		    contest->changed_in != trainer->studies) {
			if (!contest->changed_in)
				trainer->credit += (int64_t)FIRST_WIN_STUDY * trainer->share;
			contest->changed_in = trainer->studies;
			sink_bytes(changed, &site, sizeof(site));
		}
		trainer->by_move[hint_slot(address - last[site])] = site;
		trainer->by_place[hint_slot(address >> 7)] = site;
		trainer->undo[i] = last[site];
		last[site] = address;
	}
	while (count--)
		last[sites->order[count]] = trainer->undo[count];
}
