/* A collector's counts by the trace's own ids, so that workers, and parts of a pass, add up. */
#include "tools/coverage/collector.h"

#include "base/array.h"
#include "tools/branch_common.h"

/* A key is one of these, below a jump's process; a path, an outcome or a target; and a site. */
enum counted {
	PATH,
	OUTCOME,
	JUMP,
};

#define PROCESS_SHIFT 8

int collector_list(const struct collector *collector, count_fn *give, void *context)
{
	size_t sites = collector->reader ? qt_branch_site_count(collector->reader) : 0;
	const struct jump *jump;
	int err = 0;

	for (size_t id = 0; !err && id < collector->path_capacity; id++) {
		if (collector->paths[id])
			err = give(context, QT_KEY(PATH, id), collector->paths[id]);
	}
	for (size_t i = 0; !err && i < 2 * MIN_OF(sites, collector->site_capacity); i++) {
		uint64_t count = collector->sites[i / 2].outcomes[i % 2];
		uint64_t key[QT_KEY_SIZE] = { OUTCOME, i % 2 };

		site_to_key(collector->reader, (uint32_t)(i / 2), key + 2);
		err = count ? give(context, key, count) : 0;
	}
	for (size_t i = 0; !err && (jump = map_next(&collector->jumps, &i, NULL));) {
		uint64_t key[QT_KEY_SIZE] = { JUMP | (uint64_t)jump->process->id << PROCESS_SHIFT,
					      jump->target };

		site_to_key(collector->reader, jump->site, key + 2);
		err = give(context, key, jump->count);
	}
	return err;
}

static int load_path(struct collector *collector, uint64_t id, uint64_t count)
{
	if (id >= qt_trace_count(collector->trace, QT_PATHS))
		return -QT_ECORRUPT;
	if (!ARRAY_RESERVE(collector->paths, collector->path_capacity, id + 1))
		return -QT_ENOMEM;
	collector->paths[id] += count;
	return 0;
}

int collector_load(struct collector *collector, const uint64_t *key, uint64_t count)
{
	const struct qt_trace *trace = collector->trace;

	if (key[0] == PATH)
		return load_path(collector, key[1], count);
	if (!collector->reader)
		collector->reader = qt_branch_reader_new(trace);
	int site =
		collector->reader ? site_from_key(collector->reader, trace, key + 2) : -QT_ENOMEM;

	if (site < 0)
		return site;
	if (!ARRAY_RESERVE(collector->sites, collector->site_capacity, (size_t)site + 1))
		return -QT_ENOMEM;
	struct site_counts *counts = &collector->sites[site];

	if (key[0] == OUTCOME) {
		counts->outcomes[key[1] != 0] += count;
		return 0;
	}
	collector->process = qt_trace_process(trace, (uint32_t)(key[0] >> PROCESS_SHIFT));
	if (!collector->process)
		return -QT_ECORRUPT;
	counts->latest_target = key[1];
	counts->repeats = count;
	return collector_flush_site(collector, (uint32_t)site);
}
