#include "tools/predict/lane.h"

#include "base/array.h"
#include "tools/branch_common.h"

#include <stdlib.h>

#define SLICE 512

int lane_start(struct lane *lane, const struct qt_trace *trace)
{
	void *trial = lane->spec->model->create(&lane->spec->config, &lane->bits);

	if (!trial)
		return -QT_ENOMEM;
	lane->spec->model->destroy(trial);
	lane->reader = qt_branch_reader_new(trace);
	return lane->reader ? 0 : -QT_ENOMEM;
}

/* The period of a stream's instruction @position, or NULL in the warm-up; and the rest of it. */
static struct period *period_at(const struct lane *lane, uint64_t position, uint64_t *left)
{
	if (position < lane->warmup) {
		*left = lane->warmup - position;
		return NULL;
	}
	position -= lane->warmup;
	*left = lane->interval - position % lane->interval;
	return &lane->periods[position / lane->interval];
}

static bool add_instructions(struct lane *lane, uint64_t position, uint64_t count)
{
	uint64_t end = position + count;
	uint64_t left;

	if (end <= lane->warmup)
		return true;
	size_t periods = (size_t)((end - 1 - lane->warmup) / lane->interval + 1);

	if (!ARRAY_RESERVE(lane->periods, lane->period_capacity, periods))
		return false;
	lane->period_count = MAX_OF(lane->period_count, periods);
	for (; position < end; position += left) {
		struct period *period = period_at(lane, position, &left);

		left = MIN_OF(left, end - position);
		if (period)
			period->instructions += left;
	}
	return true;
}

static void keep_score(struct score *sites, struct score *total, const struct qt_branch *branches,
		       const uint8_t *verdicts, size_t count)
{
	struct score sum = *total;

	for (size_t i = 0; i < count; i++) {
		struct score *site = &sites[branches[i].site];
		uint64_t judged = verdicts[i] & JUDGED;
		uint64_t wrong = verdicts[i] / WRONG;

		site->branches += judged;
		site->mispredictions += wrong;
		sum.branches += judged;
		sum.mispredictions += wrong;
	}
	*total = sum;
}

/* Run the first of @branches, and those after it in the same period. Returns how many. */
static size_t run_slice(struct lane *lane, const struct core *core,
			const struct qt_branch *branches, size_t count)
{
	uint32_t first = branches->retired;
	uint8_t verdicts[SLICE];
	uint64_t left = 1;
	uint64_t done = core->instructions + first;
	struct period *period = done ? period_at(lane, done - 1, &left) : NULL;

	count = MIN_OF(count, SLICE);
	while (branches[count - 1].retired - first >= left)
		count--;
	lane->spec->model->run(core->predictor, branches, count, verdicts);
	if (period)
		keep_score(lane->sites, &period->score, branches, verdicts, count);
	return count;
}

static bool cover_sites(struct lane *lane)
{
	uint32_t count = qt_branch_site_count(lane->reader);

	if (!ARRAY_RESERVE(lane->sites, lane->site_capacity, count) ||
	    !ARRAY_RESERVE(lane->pcs, lane->pc_capacity, count))
		return false;
	for (; lane->pc_count < count; lane->pc_count++)
		lane->pcs[lane->pc_count] =
			pc_bits(qt_branch_site(lane->reader, (uint32_t)lane->pc_count)->pc);
	return true;
}

static int run_outcomes(struct lane *lane, const struct core *core, struct score *total)
{
	const uint32_t *batch;
	int count;

	while ((count = qt_branch_next_outcomes(lane->reader, &batch)) > 0) {
		if (!cover_sites(lane))
			return -QT_ENOMEM;
		total->branches += (size_t)count;
		total->mispredictions += lane->spec->model->run_outcomes(
			core->predictor,
			(struct outcomes){ batch, (size_t)count, lane->pcs, lane->sites });
	}
	return count;
}

/* The period that holds all of @chunk's branches, or NULL. One may belong to the step before. */
static struct period *whole_period(const struct lane *lane, const struct core *core,
				   const struct qt_chunk *chunk)
{
	uint64_t left = 0;
	struct period *period =
		core->instructions ? period_at(lane, core->instructions - 1, &left) : NULL;

	return left > chunk->insn_count ? period : NULL;
}

static int run_chunk(struct lane *lane, const struct core *core)
{
	const struct qt_branch *batch;
	int count;

	while ((count = qt_branch_next(lane->reader, &batch)) > 0) {
		if (!cover_sites(lane))
			return -QT_ENOMEM;
		for (size_t done = 0; done < (size_t)count;)
			done += run_slice(lane, core, batch + done, (size_t)count - done);
	}
	return count;
}

static void free_core(const struct lane *lane, struct core *core)
{
	if (core->predictor)
		lane->spec->model->destroy(core->predictor);
	core->predictor = NULL;
}

int lane_read(struct lane *lane, const struct qt_chunk *chunk)
{
	uint64_t bits;

	if (!ARRAY_RESERVE(lane->cores, lane->core_capacity, chunk->stream->id + (size_t)1))
		return -QT_ENOMEM;
	struct core *core = &lane->cores[chunk->stream->id];

	if (!core->predictor)
		core->predictor = lane->spec->model->create(&lane->spec->config, &bits);
	if (!core->predictor || !add_instructions(lane, core->instructions, chunk->insn_count))
		return -QT_ENOMEM;
	int err = qt_branch_begin(lane->reader, chunk);
	struct period *period =
		lane->spec->model->run_outcomes ? whole_period(lane, core, chunk) : NULL;

	if (!err)
		err = period ? run_outcomes(lane, core, &period->score) : run_chunk(lane, core);
	core->instructions += chunk->insn_count;
	if (chunk_ends_stream(chunk))
		free_core(lane, core);
	return err;
}

struct period lane_total(const struct lane *lane)
{
	struct period total = { 0 };

	for (size_t i = 0; i < lane->period_count; i++) {
		total.instructions += lane->periods[i].instructions;
		total.score.branches += lane->periods[i].score.branches;
		total.score.mispredictions += lane->periods[i].score.mispredictions;
	}
	return total;
}

void lane_free(struct lane *lane)
{
	for (size_t i = 0; i < lane->core_capacity; i++)
		free_core(lane, &lane->cores[i]);
	free(lane->cores);
	free(lane->sites);
	free(lane->pcs);
	free(lane->periods);
	qt_branch_reader_free(lane->reader);
}
