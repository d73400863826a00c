/* A slow analysis that only counts up to instruction FROM, and then reads up to instruction TO. */
#include <qtrail.h>
#include <unistd.h>

#define FROM 3000000000
#define TO 3100000000

struct sampler {
	uint64_t before, within; /* accesses */
};

static int sampler_ordered(struct qt_run *run, void *state, uint32_t lane,
			   const struct qt_chunk *chunk, const struct qt_buffer *mapped)
{
	struct sampler *sampler = state;
	uint64_t position = chunk->position;

	(void)lane, (void)mapped;
	/* So that the guest is always as far ahead as it may be. */
	usleep(2000);
	for (uint32_t s = 0; s < chunk->step_count; s++) {
		const struct qt_path *path = chunk->paths[chunk->steps[s]];

		for (uint32_t i = 0; i < path->site_count; i++) {
			uint64_t at = position + path->sites[i].insn;

			sampler->before += at < FROM;
			sampler->within += at >= FROM && at < TO;
		}
		position += path->insn_count;
	}
	if (position < FROM)
		qt_run_only_count(run, FROM - position);
	return 0;
}

static int sampler_report(struct qt_run *run, void *state)
{
	static const struct qt_column columns[] = { { "before", QT_COL_COUNT },
						    { "within", QT_COL_COUNT } };
	static const struct qt_table_spec spec = { sizeof(spec), "accesses", columns, 2 };
	const struct sampler *sampler = state;
	struct qt_table *table;
	int err = qt_run_table(run, &spec, &table);

	return err ? err
		   : qt_table_add_row(
			     table, (union qt_cell[]){ { sampler->before }, { sampler->within } });
}

const struct qt_analysis qt_analysis_main = {
	.size = sizeof(struct qt_analysis),
	.api = QT_API_VERSION,
	.events = QT_MEM,
	.name = "sampler",
	.state_size = sizeof(struct sampler),
	.ordered = sampler_ordered,
	.report = sampler_report,
};
