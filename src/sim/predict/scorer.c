#include "sim/predict/scorer.h"

#include "base/array.h"
#include "common/branches.h"

#include <stdlib.h>
#include <string.h>

#define SLICE 512

int scorer_start(struct scorer *scorer, const struct qt_trace *trace)
{
	void *trial = scorer->spec->model->create(&scorer->spec->config, &scorer->bits);

	if (!trial)
		return -QT_ENOMEM;
	scorer->spec->model->destroy(trial);
	scorer->reader = qt_branch_reader_new(trace);
	return scorer->reader ? 0 : -QT_ENOMEM;
}

/* The period of a stream's instruction @position, or NULL in the warm-up; and the rest of it. */
static struct period *period_at(const struct scorer *scorer, uint64_t position, uint64_t *left)
{
	if (position < scorer->warmup) {
		*left = scorer->warmup - position;
		return NULL;
	}
	position -= scorer->warmup;
	*left = scorer->interval - position % scorer->interval;
	return &scorer->periods[position / scorer->interval];
}

static bool add_instructions(struct scorer *scorer, uint64_t position, uint64_t count)
{
	uint64_t end = position + count;
	uint64_t left;

	if (end <= scorer->warmup)
		return true;
	size_t periods = (size_t)((end - 1 - scorer->warmup) / scorer->interval + 1);

	if (!ARRAY_RESERVE(scorer->periods, scorer->period_capacity, periods))
		return false;
	scorer->period_count = MAX_OF(scorer->period_count, periods);
	for (; position < end; position += left) {
		struct period *period = period_at(scorer, position, &left);

		left = MIN_OF(left, end - position);
		if (period)
			period->instructions += left;
	}
	return true;
}

typedef uint64_t score_pair __attribute__((vector_size(sizeof(struct score))));

static inline void add_score(struct score *score, score_pair more)
{
	score_pair sum;

	memcpy(&sum, score, sizeof(sum));
	sum += more;
	memcpy(score, &sum, sizeof(sum));
}

static void keep_score(struct score *sites, struct score *total, const struct qt_branch *branches,
		       const uint8_t *verdicts, size_t count)
{
	static const score_pair scores[] = {
		[JUDGED] = { 1, 0 }, [WRONG] = { 0, 1 }, [JUDGED | WRONG] = { 1, 1 }
	};
	score_pair sum = { 0 };

	for (size_t i = 0; i < count; i++) {
		score_pair score = scores[verdicts[i]];

		add_score(&sites[branches[i].site], score);
		sum += score;
	}
	add_score(total, sum);
}

/* Run the first of @branches, and those after it in the same period. Returns how many. */
static size_t run_slice(struct scorer *scorer, const struct core *core,
			const struct qt_branch *branches, size_t count)
{
	uint32_t first = branches->retired;
	uint8_t verdicts[SLICE];
	uint64_t left = 1;
	uint64_t done = core->instructions + first;
	struct period *period = done ? period_at(scorer, done - 1, &left) : NULL;

	count = MIN_OF(count, SLICE);
	while (branches[count - 1].retired - first >= left)
		count--;
	scorer->spec->model->run(core->predictor, branches, count, verdicts);
	if (period)
		keep_score(scorer->sites, &period->score, branches, verdicts, count);
	return count;
}

static bool cover_sites(struct scorer *scorer)
{
	uint32_t count = qt_branch_site_count(scorer->reader);

	if (!ARRAY_RESERVE(scorer->sites, scorer->site_capacity, count) ||
	    !ARRAY_RESERVE(scorer->pcs, scorer->pc_capacity, count))
		return false;
	for (; scorer->pc_count < count; scorer->pc_count++)
		scorer->pcs[scorer->pc_count] =
			pc_bits(qt_branch_site(scorer->reader, (uint32_t)scorer->pc_count)->pc);
	return true;
}

static int run_outcomes(struct scorer *scorer, const struct core *core, struct score *total)
{
	const uint32_t *batch;
	int count;

	while ((count = qt_branch_next_outcomes(scorer->reader, &batch)) > 0) {
		if (!cover_sites(scorer))
			return -QT_ENOMEM;
		total->branches += (size_t)count;
		total->mispredictions += scorer->spec->model->run_outcomes(
			core->predictor,
			(struct outcomes){ batch, (size_t)count, scorer->pcs, scorer->sites });
	}
	return count;
}

/* The period that holds all of @chunk's branches, or NULL. One may belong to the step before. */
static struct period *whole_period(const struct scorer *scorer, const struct core *core,
				   const struct qt_chunk *chunk)
{
	uint64_t left = 0;
	struct period *period =
		core->instructions ? period_at(scorer, core->instructions - 1, &left) : NULL;

	return left > chunk->insn_count ? period : NULL;
}

static int run_chunk(struct scorer *scorer, const struct core *core)
{
	const struct qt_branch *batch;
	int count;

	while ((count = qt_branch_next(scorer->reader, &batch)) > 0) {
		if (!cover_sites(scorer))
			return -QT_ENOMEM;
		for (size_t done = 0; done < (size_t)count;)
			done += run_slice(scorer, core, batch + done, (size_t)count - done);
	}
	return count;
}

static void free_core(const struct scorer *scorer, struct core *core)
{
	if (core->predictor)
		scorer->spec->model->destroy(core->predictor);
	core->predictor = NULL;
}

int scorer_read(struct scorer *scorer, const struct qt_chunk *chunk)
{
	uint64_t bits;

	if (!ARRAY_RESERVE(scorer->cores, scorer->core_capacity, chunk->stream->id + (size_t)1))
		return -QT_ENOMEM;
	struct core *core = &scorer->cores[chunk->stream->id];

	if (!core->predictor)
		core->predictor = scorer->spec->model->create(&scorer->spec->config, &bits);
	if (!core->predictor || !add_instructions(scorer, core->instructions, chunk->insn_count))
		return -QT_ENOMEM;
	int err = qt_branch_begin(scorer->reader, chunk);
	struct period *period =
		scorer->spec->model->run_outcomes ? whole_period(scorer, core, chunk) : NULL;

	if (!err)
		err = period ? run_outcomes(scorer, core, &period->score) : run_chunk(scorer, core);
	core->instructions += chunk->insn_count;
	if (chunk_ends_stream(chunk))
		free_core(scorer, core);
	return err;
}

struct period scorer_total(const struct scorer *scorer)
{
	struct period total = { 0 };

	for (size_t i = 0; i < scorer->period_count; i++) {
		total.instructions += scorer->periods[i].instructions;
		total.score.branches += scorer->periods[i].score.branches;
		total.score.mispredictions += scorer->periods[i].score.mispredictions;
	}
	return total;
}

void scorer_free(struct scorer *scorer)
{
	for (size_t i = 0; i < scorer->core_capacity; i++)
		free_core(scorer, &scorer->cores[i]);
	free(scorer->cores);
	free(scorer->sites);
	free(scorer->pcs);
	free(scorer->periods);
	qt_branch_reader_free(scorer->reader);
}
