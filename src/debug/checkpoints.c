#include "debug/checkpoints.h"

#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/search.h"

/* Further from the present than this part of the run, they are to be evenly spread. */
#define NEAR_PART 16
#define SPREAD_SHARE 0.75 /* of the budget */
#define NEAR_SHARE 0.0625 /* for each one that is near */
#define BYTES_PER_TABLE_BYTE 256 /* of page tables, which a fork does not share */

static size_t place_after(const struct checkpoints *checkpoints, uint64_t moment)
{
	return SEARCH_FIRST(i, checkpoints->count, checkpoints->each[i].moment > moment);
}

const struct checkpoint *checkpoints_before(const struct checkpoints *checkpoints, uint64_t moment)
{
	return &checkpoints->each[place_after(checkpoints, moment) - 1];
}

void checkpoints_branch(struct checkpoints *checkpoints, const struct checkpoint *checkpoint)
{
	checkpoints->runner_parent = checkpoint->moment;
	checkpoints->runner_changed = 0;
}

static uint64_t bytes_of(struct debug_cost cost)
{
	return MIN_OF(cost.changed, cost.resident) + cost.resident / BYTES_PER_TABLE_BYTE;
}

/* The part of @cost that is for memory which the guest did not have @before. */
static uint64_t growth(struct debug_cost before, struct debug_cost cost)
{
	return MIN_OF(cost.resident - MIN_OF(cost.resident, before.resident), cost.changed);
}

bool checkpoints_afford(const struct checkpoints *checkpoints, uint64_t moment,
			struct debug_cost cost, bool is_near)
{
	const struct checkpoint *before = checkpoints_before(checkpoints, moment);
	double share = is_near ? NEAR_SHARE
			       : SPREAD_SHARE * (double)(moment - before->moment) /
					 (double)checkpoints->length;

	return (double)(bytes_of(cost) - growth(before->cost, cost)) <=
	       share * (double)checkpoints->budget;
}

uint64_t checkpoints_bytes(const struct checkpoints *checkpoints)
{
	uint64_t sum = 0, most = 0;

	for (size_t i = 1; i < checkpoints->count; i++) {
		sum += bytes_of(checkpoints->each[i].cost);
		most = MAX_OF(most, checkpoints->each[i].cost.resident);
	}
	return sum - growth(checkpoints->each[0].cost, (struct debug_cost){ sum, most });
}

/* The gap that one would leave, for its distance from the present. */
static double worth_of(const struct checkpoints *checkpoints, size_t index, uint64_t present)
{
	const struct checkpoint *checkpoint = &checkpoints->each[index];
	uint64_t next = index + 1 < checkpoints->count
				? checkpoint[1].moment
				: MAX_OF(checkpoints->length, checkpoint->moment);
	uint64_t distance =
		MAX_OF(checkpoint->moment, present) - MIN_OF(checkpoint->moment, present);

	return (double)(next - checkpoint[-1].moment) /
	       (double)(MIN_OF(distance, checkpoints->length / NEAR_PART) + 1);
}

/* Its children still hold the pages that changed before it and not after. */
static void drop(struct checkpoints *checkpoints, size_t index)
{
	struct checkpoint *checkpoint = &checkpoints->each[index];

	close(checkpoint->replica);
	for (size_t i = index + 1; i < checkpoints->count; i++) {
		if (checkpoints->each[i].parent == checkpoint->moment) {
			checkpoints->each[i].parent = checkpoint->parent;
			checkpoints->each[i].cost.changed += checkpoint->cost.changed;
		}
	}
	if (checkpoints->runner_parent == checkpoint->moment) {
		checkpoints->runner_parent = checkpoint->parent;
		checkpoints->runner_changed += checkpoint->cost.changed;
	}
	memmove(checkpoint, checkpoint + 1, (--checkpoints->count - index) * sizeof(*checkpoint));
}

void checkpoints_add(struct checkpoints *checkpoints, struct checkpoint added)
{
	size_t place = place_after(checkpoints, added.moment);

	added.parent = checkpoints->runner_parent;
	added.cost.changed += checkpoints->runner_changed;
	checkpoints_branch(checkpoints, &added);
	memmove(&checkpoints->each[place + 1], &checkpoints->each[place],
		(checkpoints->count++ - place) * sizeof(added));
	checkpoints->each[place] = added;
	while (checkpoints->count > MOST_CHECKPOINTS ||
	       checkpoints_bytes(checkpoints) > checkpoints->budget) {
		size_t least = 1;

		for (size_t i = 2; i < checkpoints->count; i++) {
			if (worth_of(checkpoints, i, added.moment) <
			    worth_of(checkpoints, least, added.moment))
				least = i;
		}
		drop(checkpoints, least);
	}
}

void checkpoints_drop_from(struct checkpoints *checkpoints, uint64_t moment)
{
	while (checkpoints->count > 1 && checkpoints->each[checkpoints->count - 1].moment >= moment)
		drop(checkpoints, checkpoints->count - 1);
}
