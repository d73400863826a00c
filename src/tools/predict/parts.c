/* A lane's scores as the counts of a part. */
#include "tools/predict/lane.h"

#include "base/array.h"

/* A key is the lane, what is counted, and for a site the two words of site_key(). */
enum counted {
	INSTRUCTIONS,
	BRANCHES,
	MISPREDICTIONS,
	SITE_BRANCHES,
	SITE_MISPREDICTIONS,
};

#define BY_EVENT (UINT64_C(1) << 48)

/* Readers number sites each in their own way, but the ids of a file's blocks are fixed. */
static void site_key(const struct qt_branch_site *site, uint64_t key[2])
{
	key[0] = (uint64_t)site->kind << 32 | (uint64_t)site->flags << 40;
	if (site->insn) {
		key[0] |= site->block->id;
		key[1] = (uint64_t)(site->insn - site->block->insns);
	} else {
		key[0] |= BY_EVENT | (site->mapping ? site->mapping->id : UINT32_MAX);
		key[1] = site->pc;
	}
}

static bool site_of(const struct qt_trace *trace, const uint64_t key[2],
		    struct qt_branch_site *site)
{
	*site = (struct qt_branch_site){ .kind = (uint8_t)(key[0] >> 32),
					 .flags = (uint8_t)(key[0] >> 40) };
	if (key[0] & BY_EVENT) {
		site->mapping = qt_trace_mapping(trace, (uint32_t)key[0]);
		site->pc = key[1];
		return true;
	}
	site->block = qt_trace_block(trace, (uint32_t)key[0]);
	if (!site->block || key[1] >= site->block->insn_count)
		return false;
	site->insn = &site->block->insns[key[1]];
	site->mapping = site->block->mapping;
	site->pc = site->insn->pc;
	return true;
}

static int save_score(struct qt_run *run, uint64_t key[QT_KEY_SIZE], const struct score *score)
{
	int err = qt_run_save(run, key, score->branches);

	key[1]++;
	return err ? err : qt_run_save(run, key, score->mispredictions);
}

int lane_save(struct qt_run *run, const struct lane *lane, uint64_t index)
{
	struct period total = lane_total(lane);
	size_t sites = MIN_OF(lane->site_capacity, qt_branch_site_count(lane->reader));

	if (lane->warmup || lane->interval != UINT64_MAX)
		return qt_run_fail(run, QT_ENOTSUP,
				   "--warmup and --interval need a whole trace, not parts");
	int err = qt_run_save(run, QT_KEY(index, INSTRUCTIONS), total.instructions);

	if (!err)
		err = save_score(run, QT_KEY(index, BRANCHES), &total.score);
	for (uint32_t id = 0; !err && id < sites; id++) {
		uint64_t key[QT_KEY_SIZE] = { index, SITE_BRANCHES };

		site_key(qt_branch_site(lane->reader, id), key + 2);
		err = save_score(run, key, &lane->sites[id]);
	}
	return err;
}

int lane_load(struct qt_run *run, struct lane *lane, const uint64_t *key, uint64_t count)
{
	struct qt_branch_site site;

	if (!ARRAY_RESERVE(lane->periods, lane->period_capacity, 1))
		return -QT_ENOMEM;
	struct score *score = &lane->periods->score;

	lane->period_count = 1;
	if (key[1] == INSTRUCTIONS) {
		lane->periods->instructions += count;
		return 0;
	}
	if (key[1] >= SITE_BRANCHES) {
		if (!site_of(qt_run_trace(run), key + 2, &site))
			return -QT_ECORRUPT;
		int id = qt_branch_site_number(lane->reader, &site);

		if (id < 0 || !ARRAY_RESERVE(lane->sites, lane->site_capacity, (size_t)id + 1))
			return -QT_ENOMEM;
		score = &lane->sites[id];
	}
	if (key[1] == BRANCHES || key[1] == SITE_BRANCHES)
		score->branches += count;
	else
		score->mispredictions += count;
	return 0;
}
