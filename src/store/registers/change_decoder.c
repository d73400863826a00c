#include "store/registers/change_decoder.h"

#include <stdlib.h>

#include "base/array.h"
#include "store/format.h"
#include "store/registers/evaluate.h"

struct change_decoder {
	const struct qt_trace *trace;
	struct scan *sections;
	struct register_model model;
	size_t described_nodes;
	struct stored_formula *read;
	size_t read_capacity;

	struct sparse_reader column;
	uint64_t corrections[SPARSE_BATCH];
	uint32_t used; /* of those */

	/* The rest is about one chunk. */
	struct qt_registers *registers;
	const struct qt_event *stored, *end;
	struct sink *data;
	int error;
};

struct change_decoder *change_decoder_new(const struct qt_trace *trace, struct scan *sections)
{
	struct change_decoder *decoder = calloc(1, sizeof(*decoder));

	if (decoder) {
		decoder->trace = trace;
		decoder->sections = sections;
	}
	return decoder;
}

void change_decoder_free(struct change_decoder *decoder)
{
	if (!decoder)
		return;
	model_free(&decoder->model);
	free(decoder->read);
	free(decoder);
}

int change_decoder_begin_frame(struct change_decoder *decoder)
{
	decoder->described_nodes = 1;
	decoder->column = sparse_reader(decoder->sections + SECTION_CORRECTIONS);
	decoder->used = SPARSE_BATCH;
	decoder->error = 0;
	return model_begin_frame(&decoder->model) ? 0 : -QT_ENOMEM;
}

static struct formula read_formula(struct scan *scan)
{
	struct formula formula;

	formula.operation = (uint8_t)scan_at_most(scan, UINT8_MAX);
	formula.bits = (uint8_t)scan_at_most(scan, UINT8_MAX);
	formula.width = (uint8_t)scan_at_most(scan, UINT8_MAX);
	formula.shift = (uint8_t)scan_at_most(scan, UINT8_MAX);
	formula.target = (uint16_t)scan_at_most(scan, UINT16_MAX);
	formula.a = (uint16_t)scan_at_most(scan, UINT16_MAX);
	formula.b = (uint16_t)scan_at_most(scan, UINT16_MAX);
	formula.c = (uint16_t)scan_at_most(scan, UINT16_MAX);
	formula.constant = scan_signed(scan);
	return formula;
}

static int read_program(struct change_decoder *decoder, const struct qt_path *path)
{
	struct scan *scan = &decoder->sections[SECTION_PROGRAMS];
	uint32_t shown = qt_path_shown(path), insn = 0;
	uint32_t count =
		scan_at_most(scan, MIN_OF(shown * LIMIT_INSN_FORMULAS,
					  LIMIT_FRAME_FORMULAS - decoder->model.formula_count));

	if (!ARRAY_RESERVE(decoder->read, decoder->read_capacity, count))
		return -QT_ENOMEM;
	for (uint32_t i = 0; i < count && !scan->bad; i++) {
		insn += scan_at_most(scan, shown - insn);
		decoder->read[i] = (struct stored_formula){ read_formula(scan), (uint16_t)insn };
		scan_require(scan, insn);
	}
	if (scan->bad || !formulas_are_valid(decoder->trace, decoder->read, count))
		return -QT_ECORRUPT;
	return model_define(&decoder->model, decoder->trace, path, decoder->read, count)
		       ? 0
		       : -QT_ENOMEM;
}

int change_decoder_read_programs(struct change_decoder *decoder, const struct walk *walk,
				 uint64_t fresh, uint64_t changed)
{
	struct scan *scan = &decoder->sections[SECTION_PROGRAMS];
	int result = 0;

	if (fresh > walk->node_count - MIN_OF(decoder->described_nodes, walk->node_count))
		return -QT_ECORRUPT;
	while (!result && fresh--)
		result = read_program(decoder, walk->paths[decoder->described_nodes++]);
	while (!result && changed--) {
		uint32_t node = scan_at_most(scan, (uint32_t)decoder->described_nodes - 1);

		result = node ? read_program(decoder, walk->paths[node]) : -QT_ECORRUPT;
	}
	return result;
}

static uint64_t next_stored_place(const struct change_decoder *decoder)
{
	const struct qt_event *event = decoder->stored;

	return event < decoder->end ? place_of(event->step, event->insn) : UINT64_MAX;
}

/* Put the stored events before @place at @out. Returns where they end. */
SELDOM struct qt_event *copy_stored(struct change_decoder *decoder, struct qt_event *out,
				    uint64_t place)
{
	for (; next_stored_place(decoder) < place; decoder->stored++) {
		const struct qt_event *event = decoder->stored;

		*out++ = *event;
		sink_bytes(decoder->data, event->data, padded_event_size(event->size));
		if (!model_take_event(&decoder->model, decoder->registers, event))
			decoder->error = -QT_ENOMEM;
	}
	return out;
}

SELDOM void read_corrections(struct change_decoder *decoder)
{
	if (!sparse_get(&decoder->column, decoder->corrections, SPARSE_BATCH))
		decoder->error = -QT_ECORRUPT;
	decoder->used = 0;
}

/* Returns whether that has changed the formula's variable. */
ALWAYS_INLINE bool assign(struct change_decoder *decoder, struct ready_formula *formula,
			  uint64_t value)
{
	if (__builtin_expect(decoder->used == SPARSE_BATCH, 0))
		read_corrections(decoder);
	uint64_t correction = decoder->corrections[decoder->used++];
	uint64_t before = decoder->model.variables[formula->target];

	if (__builtin_expect(correction != 0, 0)) {
		value = corrected(correction, value, formula->last);
		model_learn(&decoder->model, formula, value);
	}
	model_assign(&decoder->model, formula, value);
	return value != before;
}

/* Go on with the high half. Returns whether either half has changed. */
SELDOM bool finish_wide(struct change_decoder *decoder, struct ready_formula *high, bool changed)
{
	changed |= assign(decoder, high, evaluate(&decoder->model, high));
	const uint64_t data[] = { htole64(high[-1].last), htole64(high->last) };

	if (changed)
		sink_bytes(decoder->data, data, sizeof(data));
	return changed;
}

/* There is room for one program's events after @limit. Returns where the events end. */
static struct qt_event *run_programs(struct change_decoder *decoder, const struct qt_chunk *chunk,
				     struct qt_event *out, const struct qt_event *limit)
{
	struct register_model *model = &decoder->model;
	uint64_t next_place = next_stored_place(decoder);
	uint32_t first_access = 0;

	for (uint32_t step = 0; step < chunk->step_count && out <= limit; step++) {
		struct program program = model->programs[chunk->steps[step]];
		struct ready_formula *formula = model->formulas + program.first;

		for (struct ready_formula *end = formula + program.count; formula < end;
		     formula++) {
			uint64_t place = place_of(step, 0) + formula->place;

			if (__builtin_expect(next_place < place, 0)) {
				out = copy_stored(decoder, out, place);
				next_place = next_stored_place(decoder);
			}
			uint64_t value = evaluate(model, formula);
			size_t target = formula->target;

			if (formula->role == ROLE_INNER) {
				model->variables[target] = value;
				continue;
			}
			bool changed = assign(decoder, formula, value);

			*out = (struct qt_event){
				.kind = QT_EVENT_REGISTER,
				.insn = (uint16_t)(place >> 16),
				.step = (uint32_t)(place >> 32),
				.access = first_access + (uint32_t)formula->subject,
				.number = (uint32_t)(formula->subject >> 32),
				.value = formula->last,
			};
			if (__builtin_expect(formula->role == ROLE_WIDE, 0)) {
				out->size = WIDE_SIZE;
				changed = finish_wide(decoder, ++formula, changed);
			}
			if (changed) {
				model->changed[target] = true;
				out++;
			}
		}
		if (chunk->access_count)
			first_access += chunk->paths[chunk->steps[step]]->site_count;
	}
	return copy_stored(decoder, out, UINT64_MAX);
}

SELDOM void take_stored(struct change_decoder *decoder, uint64_t place)
{
	for (; next_stored_place(decoder) < place; decoder->stored++) {
		if (!model_take_event(&decoder->model, decoder->registers, decoder->stored))
			decoder->error = -QT_ENOMEM;
	}
}

SELDOM bool assign_high_half(struct change_decoder *decoder, struct ready_formula *high)
{
	return assign(decoder, high, evaluate(&decoder->model, high));
}

/* As run_programs(), but with no events. */
static void skip_programs(struct change_decoder *decoder, const struct qt_chunk *chunk)
{
	struct register_model *model = &decoder->model;
	uint64_t next_place = next_stored_place(decoder);

	for (uint32_t step = 0; step < chunk->step_count; step++) {
		struct program program = model->programs[chunk->steps[step]];
		struct ready_formula *formula = model->formulas + program.first;

		for (struct ready_formula *end = formula + program.count; formula < end;
		     formula++) {
			uint64_t place = place_of(step, 0) + formula->place;

			if (__builtin_expect(next_place < place, 0)) {
				take_stored(decoder, place);
				next_place = next_stored_place(decoder);
			}
			uint64_t value = evaluate(model, formula);
			size_t target = formula->target;

			if (formula->role == ROLE_INNER) {
				model->variables[target] = value;
				continue;
			}
			model->changed[target] |= assign(decoder, formula, value);
			if (__builtin_expect(formula->role == ROLE_WIDE, 0))
				model->changed[target] |= assign_high_half(decoder, ++formula);
		}
	}
	take_stored(decoder, UINT64_MAX);
}

static bool begin_chunk(struct change_decoder *decoder, const struct qt_chunk *chunk,
			const struct event_list *stored, struct qt_registers **registers)
{
	if (!model_enter(&decoder->model, chunk, registers))
		return false;
	decoder->registers = *registers;
	decoder->stored = stored->events;
	decoder->end = stored->count ? stored->events + stored->count : stored->events;
	return true;
}

int change_decoder_skip(struct change_decoder *decoder, const struct qt_chunk *chunk,
			const struct event_list *stored, struct qt_registers **registers)
{
	if (!begin_chunk(decoder, chunk, stored, registers))
		return -QT_ENOMEM;
	skip_programs(decoder, chunk);
	return model_leave(&decoder->model, decoder->trace, *registers) ? decoder->error
									: -QT_ENOMEM;
}

int change_decoder_run(struct change_decoder *decoder, const struct qt_chunk *chunk,
		       const struct event_list *stored, struct qt_registers **registers,
		       struct event_list *list)
{
	size_t total = list->count + chunk->event_count;

	if (!begin_chunk(decoder, chunk, stored, registers) ||
	    !ARRAY_RESERVE(list->events, list->capacity,
			   total + stored->count + decoder->model.longest + 1))
		return -QT_ENOMEM;
	decoder->data = &list->data;
	if (run_programs(decoder, chunk, list->events + list->count, list->events + total) !=
	    list->events + total)
		return -QT_ECORRUPT;
	list->count = total;
	if (list->data.failed || !model_leave(&decoder->model, decoder->trace, *registers))
		return -QT_ENOMEM;
	return decoder->error;
}
