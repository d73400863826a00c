#include "tools/coverage/collector.h"

#include <stdlib.h>

#include "base/array.h"

int collector_flush_site(struct collector *collector, uint32_t site)
{
	struct site_counts *counts = &collector->sites[site];
	struct jump new = { site, collector->process, counts->latest_target };

	if (!counts->repeats)
		return 0;
	for (uint64_t key = new.target ^ (uint64_t)site << 24 ^ (uint64_t) new.process->id << 48;;
	     key++) {
		struct jump *jump = map_insert(&collector->jumps, key, sizeof(*jump));

		if (!jump)
			return -QT_ENOMEM;
		if (!jump->count)
			*jump = new;
		if (jump->site == site && jump->target == new.target &&
		    jump->process == new.process) {
			jump->count += counts->repeats;
			counts->repeats = 0;
			return 0;
		}
	}
}

int collector_flush(struct collector *collector)
{
	int err = 0;

	for (uint32_t site = 0; !err && site < collector->site_capacity; site++)
		err = collector_flush_site(collector, site);
	return err;
}

static int add_branches(struct collector *collector, const struct qt_branch *batch, int count)
{
	const uint8_t telling = QT_BRANCH_INDIRECT | QT_BRANCH_NO_TARGET;

	if (!ARRAY_RESERVE(collector->sites, collector->site_capacity,
			   qt_branch_site_count(collector->reader)))
		return -QT_ENOMEM;
	for (const struct qt_branch *branch = batch; branch < batch + count; branch++) {
		struct site_counts *counts = &collector->sites[branch->site];

		counts->outcomes[branch->flags & QT_BRANCH_TAKEN] +=
			!(branch->flags & QT_BRANCH_NO_OUTCOME);
		if ((branch->flags & telling) != QT_BRANCH_INDIRECT)
			continue;
		if (branch->target != counts->latest_target &&
		    collector_flush_site(collector, branch->site))
			return -QT_ENOMEM;
		counts->latest_target = branch->target;
		counts->repeats++;
	}
	return 0;
}

int collector_add(struct collector *collector, const struct qt_chunk *chunk)
{
	const struct qt_branch *batch;

	collector->trace = chunk->trace;
	if (!collector->reader)
		collector->reader = qt_branch_reader_new(chunk->trace);
	if (!collector->reader ||
	    !ARRAY_RESERVE(collector->paths, collector->path_capacity, chunk->path_count) ||
	    (collector->process != chunk->stream->process && collector_flush(collector)))
		return -QT_ENOMEM;
	collector->process = chunk->stream->process;
	for (size_t i = 0, count = chunk->step_count; i < count; i++)
		collector->paths[chunk->steps[i]]++;

	int result = qt_branch_begin(collector->reader, chunk);

	while (result >= 0 && (result = qt_branch_next(collector->reader, &batch)) > 0)
		result = add_branches(collector, batch, result);
	return result;
}

int collector_read(struct collector *collector, struct qt_source *source, struct qt_error *error)
{
	const struct qt_chunk *chunk;
	int result;

	while ((result = qt_source_next(source, &chunk, error)) > 0) {
		if (collector_add(collector, chunk))
			return qt_fail(error, QT_ENOMEM, "out of memory");
	}
	return result;
}

void collector_free(struct collector *collector)
{
	qt_branch_reader_free(collector->reader);
	free(collector->paths);
	free(collector->sites);
	map_free(&collector->jumps);
}
