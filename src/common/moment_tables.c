/* The tables that describe one moment of a thread. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "common/fault.h"
#include "common/moment.h"
#include "common/text.h"
#include "common/tool.h"

#define FRAME_ROWS 30
#define REGISTER_ROWS 36

const char *moment_fault_address(const struct moment_finder *finder, const struct moment *moment,
				 const char *signal, char *text, size_t size)
{
	const struct recent *recent = &finder->recent[moment->at.stream->id];
	bool of_memory = strcmp(signal, "SIGSEGV") == 0 || strcmp(signal, "SIGBUS") == 0;

	*text = '\0';
	if (finder->fault)
		fault_copy_address(finder->fault_state, text, size);
	if (of_memory && recent->has_fault_address && recent->signal &&
	    recent->signal == finder->crash_signal)
		snprintf(text, size, "0x%" PRIx64, recent->fault_address);
	return text;
}

static int add_summary(const struct moment_finder *finder, const struct moment *moment,
		       struct qt_run *run)
{
	const struct qt_trace *trace = finder->trace;
	const struct qt_instant *last = &moment->at;
	const char *signal = moment_crash_signal(finder);
	bool retired =
		(last->flags & QT_ITEM_RETIRES) && (!moment_reached(finder) || finder->goal.event);
	bool faulted = finder->goal.event || moment == &finder->moments[MOMENT_CRASH];
	const char *unfinished = faulted ? "faulted" : "next";
	const struct qt_column columns[] = {
		{ finder->fault || finder->kernel_crash ? "exception" : "signal", QT_COL_TEXT },
		{ "address", QT_COL_TEXT },
#define CRASH_COLUMNS 2
		{ stream_number_name(trace), QT_COL_NUMBER },
		{ "position", QT_COL_COUNT },
		{ "pc", QT_COL_ADDRESS },
		{ "instruction", QT_COL_TEXT },
		{ "state", QT_COL_TEXT },
		{ "symbol", QT_COL_TEXT },
		{ "source", QT_COL_TEXT },
		{ "task", QT_COL_TEXT },
	};
	char address[24], symbol[LOCATION_SIZE], source[SOURCE_SIZE];
	union qt_cell row[] = {
		{ .text = signal },
		{ .text = signal ? moment_fault_address(finder, moment, signal, address,
							sizeof(address))
				 : NULL },
		{ .i64 = stream_number(last->stream) },
		{ .u64 = last->position },
		{ .u64 = instant_pc(last) },
		{ .text = last->insn ? qt_disassemble(trace, last->block, last->insn) : NULL },
		{ .text = retired ? "retired" : unfinished },
		{ .text = instant_symbol(trace, last, symbol) },
		{ .text = instant_source(trace, last, source) },
		{ .text = moment->task ? moment->task->name : NULL },
	};
	uint32_t skipped = signal ? 0 : CRASH_COLUMNS;
	struct qt_table_spec spec = { sizeof(spec), signal ? "crash" : "moment", columns + skipped,
				      QT_COUNT(columns) - skipped - !moment->task,
				      QT_TABLE_VERTICAL };
	struct qt_table *table;
	int err = qt_run_table(run, &spec, &table);

	return err ? err : qt_table_add_row(table, row + skipped);
}

static int add_stack(const struct moment_finder *finder, const struct moment *moment,
		     struct qt_run *run)
{
	static const struct qt_column columns[] = { FRAME_COLUMNS };
	struct qt_table *table;
	int err = qt_run_table(run, &TABLE_SPEC("stack", columns, FRAME_ROWS), &table);

	return err ? err
		   : kept_stacks_add_rows(&finder->stacks, moment->stack, finder->trace,
					  &moment->at, NULL, table);
}

static const char *locate(const struct moment_finder *finder, const struct moment *moment,
			  uint64_t address, char *text)
{
	const struct qt_mapping *mapping =
		qt_space_mapping(kept_space_get(&moment->space, finder->cursor), address);

	if (!*qt_location(finder->trace, mapping, address, text, LOCATION_SIZE) && mapping)
		return mapping->name;
	return text;
}

static int add_register(const struct moment_finder *finder, const struct moment *moment,
			const struct qt_register_value *value, struct qt_table *table)
{
	char symbol[LOCATION_SIZE];
	struct text text = { 0 };
	uint32_t size = value->length;

	while (size > 1 && !value->bytes[size - 1])
		size--;
	text_add(&text, "0x%x", value->bytes[size - 1]);
	text_add_hex(&text, value->bytes, size - 1, true);
	union qt_cell row[] = {
		{ .text = value->definition->name },
		{ .text = text_string(&text) },
		{ .text = value->definition->size == qt_trace_info(finder->trace)->word_size
				  ? locate(finder, moment, value->value, symbol)
				  : NULL },
	};
	int err = text.failed ? -QT_ENOMEM : qt_table_add_row(table, row);

	free(text.buffer.data);
	return err;
}

static int add_registers(const struct moment_finder *finder, const struct moment *moment,
			 struct qt_run *run)
{
	static const struct qt_column columns[] = {
		{ "register", QT_COL_TEXT },
		{ "value", QT_COL_TEXT },
		{ "points_to", QT_COL_TEXT },
	};
	struct qt_table *table;
	int err = qt_run_table(run, &TABLE_SPEC("registers", columns, REGISTER_ROWS), &table);

	for (const struct qt_register_value *value = NULL;
	     !err && (value = qt_registers_next(moment->registers, value));)
		err = add_register(finder, moment, value, table);
	return err;
}

/* A machine has no space of mappings, but the code that ran @next is likely to be the target's. */
static const char *name_target(const struct moment_finder *finder, const struct moment *moment,
			       const struct qt_mapping *next, uint64_t target, char *text)
{
	if (qt_trace_info(finder->trace)->system && next && target >= next->start &&
	    target < next->end)
		return qt_location(finder->trace, next, target, text, LOCATION_SIZE);
	return locate(finder, moment, target, text);
}

static int add_branches(const struct moment_finder *finder, const struct moment *moment,
			struct qt_run *run)
{
	static const struct qt_column columns[] = {
		{ "position", QT_COL_COUNT }, { "kind", QT_COL_TEXT },
		{ "pc", QT_COL_ADDRESS },     { "symbol", QT_COL_TEXT },
		{ "target", QT_COL_ADDRESS }, { "target_symbol", QT_COL_TEXT },
	};
	const struct recent *recent = &finder->recent[moment->at.stream->id];
	const struct qt_mapping *next = moment->at.block ? moment->at.block->mapping : NULL;
	struct qt_table *table;
	int err = qt_run_table(run, &TABLE_SPEC("last_branches", columns, 0), &table);

	for (uint64_t age = 1; age <= MIN_OF(recent->taken.count, LAST_BRANCHES) && !err; age++) {
		const struct taken_branch *branch =
			&recent->taken.branches[(recent->taken.count - age) % LAST_BRANCHES];
		char from[LOCATION_SIZE], to[LOCATION_SIZE];
		union qt_cell row[] = {
			{ .u64 = branch->position },
			{ .text = qt_branch_kind_name(branch->kind, branch->flags) },
			{ .u64 = branch->pc },
			{ .text = qt_location(finder->trace, branch->mapping, branch->pc, from,
					      sizeof(from)) },
			{ .u64 = branch->target },
			{ .text = name_target(finder, moment, next, branch->target, to) },
		};

		err = qt_table_add_row(table, row);
		next = branch->mapping;
	}
	return err;
}

int moment_report(const struct moment_finder *finder, struct qt_run *run)
{
	const struct moment *moment = moment_found(finder);

	if (!moment->at.stream)
		return 0;
	int err = add_summary(finder, moment, run);

	if (!err && finder->fault)
		err = fault_report_state(run, finder->fault_state);
	if (!err)
		err = add_stack(finder, moment, run);
	if (!err)
		err = add_branches(finder, moment, run);
	if (!err && qt_registers_next(moment->registers, NULL))
		err = add_registers(finder, moment, run);
	return err;
}
