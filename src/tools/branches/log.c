#include "tools/branches/branches.h"

#include <inttypes.h>

int branches_log_start(struct qt_run *run, struct qt_table **log)
{
	static const struct qt_column columns[] = {
		{ "cpu", QT_COL_NUMBER, 3 },   { "retired", QT_COL_NUMBER, 12 },
		{ "pc", QT_COL_ADDRESS },      { "opcode", QT_COL_TEXT, 14 },
		{ "kind", QT_COL_TEXT, 25 },   { "outcome", QT_COL_TEXT, 9 },
		{ "target", QT_COL_TEXT, 18 }, { "tid", QT_COL_NUMBER, 7 },
	};
	struct qt_table_spec spec = { sizeof(spec), "log", columns, QT_COUNT(columns),
				      QT_TABLE_STREAMED };

	return qt_run_table(run, &spec, log);
}

static const char *outcome(const struct qt_branch *branch)
{
	if (branch->flags & QT_BRANCH_NO_OUTCOME)
		return "unknown";
	return branch->flags & QT_BRANCH_TAKEN ? "taken" : "not taken";
}

int branches_log(const struct branches *branches, const struct qt_chunk *chunk,
		 const struct qt_branch *batch, size_t count)
{
	int err = 0;

	for (const struct qt_branch *branch = batch; !err && branch < batch + count; branch++) {
		char opcode[OPCODE_TEXT_SIZE + 2] = "";
		char target[24] = "";
		const struct qt_branch_site *site = qt_branch_site(branches->reader, branch->site);
		union qt_cell cells[] = {
			{ chunk->stream->cpu },
			{ chunk->position + branch->retired },
			{ branch->pc },
			{ .text = opcode },
			{ .text = qt_branch_kind_name(branch->kind, branch->flags) },
			{ .text = outcome(branch) },
			{ .text = target },
			{ .i64 = chunk->stream->tid },
		};

		if (*site_opcode(chunk->trace, site, opcode + 2)) {
			opcode[0] = '0';
			opcode[1] = 'x';
		}
		if (!(branch->flags & QT_BRANCH_NO_TARGET))
			snprintf(target, sizeof(target), "0x%" PRIx64, branch->target);
		err = qt_table_add_row(branches->log, cells);
	}
	return err;
}
