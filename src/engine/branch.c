#include "engine/branch_reader.h"

#include "base/array.h"

#include <stdlib.h>

/* No instruction is here. */
#define NOWHERE UINT64_MAX

/* How to read a step of one path without a branch that the host could mispredict. */
struct shortcut {
	struct qt_branch branch; /* as if not taken; its retired is the path's length */
	uint64_t start;
	uint64_t fall_through; /* going anywhere else means taken */
	uint64_t target_mask; /* all ones if the target is wherever control went */
	uint8_t taken_flips; /* the flags that change if it is taken */
	uint8_t emits[2]; /* whether there is a branch to show, if not taken and if taken */
	uint8_t goes_anywhere; /* else a successor other than its two needs a walk */
};

/* As much of a shortcut as outcomes need. */
struct fork {
	uint64_t start, fall_through, target;
	uint32_t not_taken; /* that outcome */
	uint32_t matters; /* 0 if no conditional branch is here, whatever follows */
};

/* Matches no successor, so the step is always walked. */
static void require_walk(struct shortcut *shortcut)
{
	shortcut->fall_through = NOWHERE;
	shortcut->branch.target = NOWHERE;
	shortcut->goes_anywhere = false;
}

static void fill_outcomes(struct shortcut *shortcut)
{
	struct qt_branch *branch = &shortcut->branch;
	bool inferred = branch->kind == QT_BRANCH_INFERRED;
	bool indirect = branch->flags & QT_BRANCH_INDIRECT;

	if ((branch->flags & QT_BRANCH_CONDITIONAL) || inferred)
		shortcut->fall_through = branch->pc + branch->length;
	shortcut->taken_flips = QT_BRANCH_TAKEN;
	shortcut->emits[0] = !inferred;
	shortcut->emits[1] = true;
	shortcut->goes_anywhere = indirect;
	if (indirect) {
		branch->flags |= QT_BRANCH_NO_TARGET;
		shortcut->taken_flips |= QT_BRANCH_NO_TARGET;
		shortcut->target_mask = UINT64_MAX;
	} else if (branch->target == shortcut->fall_through) {
		require_walk(shortcut);
	}
}

static bool make_shortcut(struct qt_branch_reader *reader, const struct qt_path *path,
			  struct shortcut *shortcut)
{
	struct qt_branch_site site;
	uint32_t index = 0;

	*shortcut = (struct shortcut){ .start = branch_path_start(path), .fall_through = NOWHERE };
	while (index < path->insn_count && !branch_site_at(reader->info, path, index, &site))
		index++;
	if (index == path->insn_count) {
		shortcut->goes_anywhere = true;
	} else if (index + (site.insn->flags & QT_INSN_DELAYED ? 2 : 1) != path->insn_count ||
		   (path->flags & ~QT_PATH_RESUMED) || site.kind == QT_BRANCH_EXCEPTION) {
		require_walk(shortcut);
	} else if (branch_sites_describe(&reader->sites, &site, &shortcut->branch)) {
		fill_outcomes(shortcut);
	} else {
		return false;
	}
	shortcut->branch.retired = path->insn_count;
	return true;
}

static struct fork fork_of(const struct shortcut *shortcut)
{
	const struct qt_branch *branch = &shortcut->branch;
	struct fork fork = { shortcut->start, NOWHERE, NOWHERE, 2 * branch->site };

	fork.matters = (branch->flags & QT_BRANCH_CONDITIONAL) || branch->target == NOWHERE;
	if (!(branch->flags & QT_BRANCH_INDIRECT)) {
		fork.fall_through = shortcut->fall_through;
		fork.target = branch->target;
	}
	return fork;
}

/* The last step before an event or the chunk's end has no next step to settle it. */
static uint32_t last_unsettled(const struct qt_branch_reader *reader)
{
	return MIN_OF(branch_event_step(reader), reader->chunk->step_count) - 1;
}

/* These two read steps until the batch is full or one needs a walk. */
static void take_forks(struct qt_branch_reader *reader)
{
	const uint32_t *steps = reader->chunk->steps;
	const uint32_t *step = steps + reader->step;
	const uint32_t *end = steps + MIN_OF(last_unsettled(reader),
					     reader->step + OUTCOME_BATCH - reader->outcome_count);
	const struct fork *forks = reader->forks;
	const struct fork *here = &forks[*step];
	uint32_t *out = &reader->outcomes[reader->outcome_count];

	for (; step < end; step++) {
		const struct fork *next = &forks[step[1]];
		size_t matters = here->matters;
		uint32_t taken = next->start == here->target;

		if (taken + (next->start == here->fall_through) < matters)
			break;
		*out = here->not_taken + taken;
		out += matters;
		here = next;
	}
	reader->outcome_count = (uint32_t)(out - reader->outcomes);
	reader->step = (uint32_t)(step - steps);
}

static void take_shortcuts(struct qt_branch_reader *reader)
{
	uint32_t end = last_unsettled(reader);
	const uint32_t *steps = reader->chunk->steps;
	const struct shortcut *shortcuts = reader->shortcuts;
	struct qt_branch *out = &reader->batch[reader->count];
	uint32_t retired = reader->retired;
	uint32_t step = reader->step;
	const struct shortcut *here = &shortcuts[steps[step]];

	for (end = MIN_OF(end, step + BRANCH_BATCH - reader->count); step < end; step++) {
		const struct shortcut *next = &shortcuts[steps[step + 1]];
		uint64_t pc = next->start;
		uint64_t taken = pc != here->fall_through;
		uint64_t strayed = taken & (pc != here->branch.target);

		if (strayed > here->goes_anywhere)
			break;
		retired += here->branch.retired;
		*out = here->branch;
		out->target = here->branch.target | (pc & here->target_mask & -taken);
		out->retired = retired;
		out->flags = (uint8_t)(here->branch.flags ^ (here->taken_flips & -taken));
		out += here->emits[taken];
		here = next;
	}
	reader->count = (uint32_t)(out - reader->batch);
	reader->retired = retired;
	reader->step = step;
}

/* Read an event, or some steps by @hurry, or else walk one. False if out of memory. */
static bool advance(struct qt_branch_reader *reader, void (*hurry)(struct qt_branch_reader *reader))
{
	uint32_t step = reader->step;

	if (branch_event_step(reader) <= step)
		return branch_walk_event(reader);
	if (step == reader->chunk->step_count) {
		reader->chunk = NULL;
		return true;
	}
	if (!reader->holding)
		hurry(reader);
	return reader->step != step || branch_walk_step(reader);
}

int qt_branch_next(struct qt_branch_reader *reader, const struct qt_branch **batch)
{
	*batch = reader->batch;
	reader->count = 0;
	while (reader->chunk && reader->count < BRANCH_BATCH / 2) {
		if (!advance(reader, take_shortcuts))
			return -QT_ENOMEM;
	}
	return (int)reader->count;
}

int qt_branch_next_outcomes(struct qt_branch_reader *reader, const uint32_t **batch)
{
	*batch = reader->outcomes;
	reader->outcome_count = 0;
	while (reader->chunk && reader->outcome_count < OUTCOME_BATCH / 2) {
		reader->count = 0;
		if (!advance(reader, take_forks))
			return -QT_ENOMEM;
		for (uint32_t i = 0; i < reader->count; i++) {
			const struct qt_branch *walked = &reader->batch[i];

			if ((walked->flags & QT_BRANCH_CONDITIONAL) &&
			    !(walked->flags & QT_BRANCH_NO_OUTCOME))
				reader->outcomes[reader->outcome_count++] =
					2 * walked->site + (walked->flags & QT_BRANCH_TAKEN);
		}
	}
	return (int)reader->outcome_count;
}

int qt_branch_begin(struct qt_branch_reader *reader, const struct qt_chunk *chunk)
{
	reader->chunk = NULL;
	if (!ARRAY_RESERVE(reader->shortcuts, reader->shortcut_capacity, chunk->path_count) ||
	    !ARRAY_RESERVE(reader->forks, reader->fork_capacity, chunk->path_count))
		return -QT_ENOMEM;
	for (size_t id = reader->shortcut_count; id < chunk->path_count; id++) {
		if (!make_shortcut(reader, chunk->paths[id], &reader->shortcuts[id]))
			return -QT_ENOMEM;
		reader->forks[id] = fork_of(&reader->shortcuts[id]);
		reader->shortcut_count++;
	}
	branch_walk_begin(reader, chunk);
	return 0;
}

struct qt_branch_reader *qt_branch_reader_new(const struct qt_trace *trace)
{
	struct qt_branch_reader *reader = calloc(1, sizeof(*reader));

	if (reader) {
		reader->trace = trace;
		reader->info = qt_trace_info(trace);
	}
	return reader;
}

void qt_branch_reader_free(struct qt_branch_reader *reader)
{
	if (!reader)
		return;
	branch_sites_free(&reader->sites);
	free(reader->shortcuts);
	free(reader->forks);
	free(reader);
}

uint32_t qt_branch_site_count(const struct qt_branch_reader *reader)
{
	return (uint32_t)reader->sites.count;
}

const struct qt_branch_site *qt_branch_site(const struct qt_branch_reader *reader, uint32_t site)
{
	return site < reader->sites.count ? &reader->sites.items[site] : NULL;
}

int qt_branch_site_number(struct qt_branch_reader *reader, const struct qt_branch_site *site)
{
	struct qt_branch branch;

	return branch_sites_describe(&reader->sites, site, &branch) ? (int)branch.site : -QT_ENOMEM;
}
