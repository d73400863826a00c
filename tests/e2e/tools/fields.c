/* An analysis that gives, for each probe event, its field "n" and the class of its instruction. */
#include <qtrail.h>

static int start(struct qt_run *run, void *state)
{
	static const struct qt_column columns[] = { { "n", QT_COL_NUMBER },
						    { "class", QT_COL_TEXT } };
	static const struct qt_table_spec spec = { sizeof(spec), "fields", columns, 2 };

	return qt_run_table(run, &spec, state);
}

static int ordered(struct qt_run *run, void *state, uint32_t lane, const struct qt_chunk *chunk,
		   const struct qt_buffer *mapped)
{
	struct qt_table **table = state;
	int err = 0;

	(void)run, (void)lane, (void)mapped;
	for (uint32_t i = 0; !err && i < chunk->event_count; i++) {
		const struct qt_event *event = &chunk->events[i];
		union qt_cell cells[2];

		if (event->kind != QT_EVENT_PROBE || event->step == chunk->step_count ||
		    qt_probe_number(chunk->trace, event, "n", &cells[0].u64))
			continue;
		const struct qt_path *path = chunk->paths[chunk->steps[event->step]];

		cells[1].text = qt_class_name(
			qt_insn_details(chunk->trace, path->block, &path->insns[event->insn])
				->insn_class);
		err = qt_table_add_row(*table, cells);
	}
	return err;
}

const struct qt_analysis qt_analysis_main = {
	.size = sizeof(struct qt_analysis),
	.api = QT_API_VERSION,
	.name = "fields",
	.state_size = sizeof(struct qt_table *),
	.start = start,
	.ordered = ordered,
};
