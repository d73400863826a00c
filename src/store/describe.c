#include "store/describe.h"

#include <stdlib.h>

#include "base/array.h"
#include "catalog/catalog.h"
#include "catalog/naming.h"
#include "catalog/views.h"
#include "store/format.h"

void describe_info(const struct qt_info *info, struct sink *sink)
{
	size_t count = 0;

	while (info->command[count])
		count++;
	sink_text(sink, info->target);
	sink_number(sink, info->events);
	sink_number(sink, info->engine);
	sink_number(sink, info->word_size);
	sink_number(sink, info->cpu_count);
	sink_number(sink,
		    (info->big_endian ? INFO_BIG_ENDIAN : 0) | (info->system ? INFO_SYSTEM : 0));
	sink_number(sink, count);
	for (size_t i = 0; i < count; i++)
		sink_text(sink, info->command[i]);
}

static int by_rank(const void *a, const void *b)
{
	return ORDER_OF(catalog_mapping_rank(*(const struct qt_mapping *const *)a),
			catalog_mapping_rank(*(const struct qt_mapping *const *)b));
}

void describe_end(struct describer *describer, struct sink *sink)
{
	const struct qt_trace *trace = describer->trace;
	const struct qt_info *info = qt_trace_info(trace);
	uint32_t blocks = describer->written[QT_BLOCKS], mappings = describer->written[QT_MAPPINGS];
	uint64_t *translations = calloc((size_t)blocks + 1, sizeof(*translations));
	const struct qt_mapping **ranked = calloc((size_t)mappings + 1, sizeof(*ranked));

	if (!translations || !ranked) {
		sink->failed = true;
		blocks = mappings = 0;
	}
	sink_number(sink, info->complete);
	sink_signed(sink, (uint64_t)(int64_t)info->status);
	sink_number(sink, info->duration);
	for (uint32_t id = 0; blocks && id < describer->block_capacity; id++) {
		if (describer->block_numbers[id])
			translations[describer->block_numbers[id] - 1] =
				qt_block_translations(qt_trace_block(trace, id));
	}
	sink_number(sink, blocks);
	for (uint32_t i = 0; i < blocks; i++)
		sink_number(sink, translations[i]);
	for (uint32_t id = 0; id < mappings; id++)
		ranked[id] = qt_trace_mapping(trace, id);
	if (mappings)
		qsort(ranked, mappings, sizeof(*ranked), by_rank);
	sink_number(sink, mappings);
	for (uint32_t i = 0; i < mappings; i++)
		sink_signed(sink, (uint64_t)ranked[i]->id - i);
	free(translations);
	free(ranked);
}

static void end_record(struct describer *describer, enum entity_tag tag)
{
	sink_number(&describer->sections[SECTION_ENTITIES], tag);
	sink_nest(&describer->sections[SECTION_ENTITIES], &describer->record);
}

static void describe_modules(struct describer *describer)
{
	uint32_t *written = &describer->written[QT_MODULES];
	const struct qt_module *module;

	for (; (module = qt_trace_module(describer->trace, *written)); ++*written) {
		sink_text(&describer->record, module->path);
		sink_blob(&describer->record, module->build_id, module->build_id_size);
		sink_number(&describer->record, module->digest);
		end_record(describer, ENTITY_MODULE);
	}
}

/* Whether @thing has yet to be described. From now on it has not. */
static bool is_new(struct describer *describer, const void *thing)
{
	bool *written = map_insert(&describer->symbols, (uintptr_t)thing, sizeof(*written));
	bool was_written = !written || *written;

	if (written)
		*written = true;
	else
		describer->sections[SECTION_ENTITIES].failed = true;
	return !was_written;
}

/* A kernel's variables, and its functions that did not run, may have their names nowhere else. */
static void describe_listings(struct describer *describer, const struct qt_mapping *mapping)
{
	struct namer namer;

	for (size_t cursor = 0; naming_next(describer->trace, mapping, &cursor, &namer);) {
		const char *listing = image_listing(namer.image);

		if (!listing || !is_new(describer, listing))
			continue;
		describe_modules(describer);
		sink_number(&describer->record, namer.module->id);
		sink_blob(&describer->record, listing, strlen(listing));
		end_record(describer, ENTITY_LISTING);
	}
}

static void describe_mappings(struct describer *describer, uint32_t count)
{
	struct sink *record = &describer->record;

	describe_modules(describer);
	for (uint32_t *written = &describer->written[QT_MAPPINGS]; *written < count; ++*written) {
		const struct qt_mapping *mapping = qt_trace_mapping(describer->trace, *written);
		const struct qt_mapping *original = qt_mapping_original(mapping);
		const struct view *view = catalog_view(describer->trace, mapping);

		if (qt_trace_info(describer->trace)->system)
			describe_listings(describer, mapping);
		if (view) {
			sink_number(record, view->base ? view->base->id + 1 : 0);
			sink_number(record, view->module->id);
			sink_number(record, view->unfit);
			end_record(describer, ENTITY_VIEW);
			continue;
		}
		sink_number(record, mapping->process->id);
		if (original != mapping) {
			sink_number(record, original->id);
			end_record(describer, ENTITY_EQUAL_MAPPING);
			continue;
		}
		sink_number(record, mapping->module ? mapping->module->id + 1 : 0);
		sink_number(record, mapping->protection);
		sink_number(record, mapping->start);
		sink_number(record, mapping->end - mapping->start);
		sink_number(record, mapping->offset);
		sink_number(record, mapping->bias);
		sink_text(record, mapping->name);
		end_record(describer, ENTITY_MAPPING);
	}
}

/* Each comes between the mappings made before and after it, which says what a fork inherits. */
static void describe_processes(struct describer *describer)
{
	uint32_t *written = &describer->written[QT_PROCESSES];
	struct sink *record = &describer->record;
	const struct qt_process *process;

	for (; (process = qt_trace_process(describer->trace, *written)); ++*written) {
		describe_mappings(describer, catalog_mappings_before(process));
		sink_signed(record, (uint64_t)(int64_t)process->pid);
		sink_number(record, process->parent ? process->parent->id + 1 : 0);
		sink_number(record, process->forked);
		sink_text(record, process->program);
		end_record(describer, ENTITY_PROCESS);
	}
}

void describe_entities(struct describer *describer)
{
	const struct qt_trace *trace = describer->trace;
	/* The tables may be growing. Counting these first means that their processes are there. */
	uint32_t streams = qt_trace_count(trace, QT_STREAMS);
	uint32_t mappings = qt_trace_count(trace, QT_MAPPINGS);
	uint32_t *written = describer->written;
	struct sink *record = &describer->record;
	const struct qt_definition *definition;

	describe_processes(describer);
	describe_mappings(describer, mappings);
	for (; written[QT_STREAMS] < streams; written[QT_STREAMS]++) {
		const struct qt_stream *stream = qt_trace_stream(trace, written[QT_STREAMS]);

		sink_number(record, stream->process->id);
		sink_signed(record, (uint64_t)(int64_t)stream->tid);
		sink_number(record, stream->cpu);
		end_record(describer, ENTITY_STREAM);
	}
	for (; (definition = catalog_definition(trace, written[QT_DEFINITIONS]));
	     written[QT_DEFINITIONS]++) {
		sink_number(record, definition->kind);
		sink_number(record, definition->value);
		sink_number(record, definition->size);
		sink_text(record, definition->name);
		sink_text(record, definition->text);
		end_record(describer, ENTITY_DEFINITION);
	}
}

static void describe_symbol(struct describer *describer, const struct qt_symbol *symbol,
			    const struct qt_module *holder)
{
	struct sink *record = &describer->record;

	if (!is_new(describer, symbol))
		return;
	describe_modules(describer);
	sink_number(record, holder->id);
	sink_number(record, symbol->address);
	sink_number(record, symbol->size);
	sink_text(record, symbol->linkage_name);
	if (symbol->module != holder)
		sink_number(record, symbol->module->id);
	end_record(describer, ENTITY_SYMBOL);
}

static void describe_symbols(struct describer *describer, const struct qt_block *block)
{
	/* Pairs with the release in catalog_move_block(). */
	const struct qt_mapping *mapping = __atomic_load_n(&block->mapping, __ATOMIC_ACQUIRE);
	const struct qt_symbol *last = NULL;
	const struct qt_module *holder;

	for (uint32_t i = 0; i < block->insn_count; i++) {
		const struct qt_symbol *symbol = naming_look_up(describer->trace, mapping,
								block->insns[i].pc, NULL, &holder);

		if (symbol && symbol != last)
			describe_symbol(describer, symbol, holder);
		last = symbol;
	}
}

void describe_moved_blocks(struct describer *describer)
{
	for (uint32_t id = 0; id < describer->block_capacity; id++) {
		const struct qt_block *block = qt_trace_block(describer->trace, id);

		if (!describer->block_numbers[id] || !catalog_was_moved(block))
			continue;
		sink_number(&describer->record, describer->block_numbers[id] - 1);
		sink_number(&describer->record, block->mapping ? block->mapping->id + 1 : 0);
		end_record(describer, ENTITY_MOVED_BLOCK);
		describe_symbols(describer, block);
	}
}

static void describe_pages(const struct qt_code_pages *pages, struct sink *sink)
{
	sink_number(sink, pages->first_size);
	if (!pages->first_size)
		return;
	sink_signed(sink, pages->shifts[0]);
	sink_signed(sink, pages->shifts[1] - pages->shifts[0]);
}

static void describe_block(struct describer *describer, const struct qt_block *block)
{
	struct sink *sections = describer->sections, *sink = &sections[SECTION_BLOCKS];
	const char *text = catalog_block_texts(block);
	const struct qt_mapping *mapping = catalog_first_mapping(block);

	sink_number(sink, mapping ? mapping->id + 1 : 0);
	sink_number(sink, block->isa);
	sink_number(sink, block->privilege);
	sink_number(sink, block->it_state);
	sink_number(sink, text != NULL);
	sink_number(sink, block->insn_count);
	for (uint32_t i = 0; i < block->insn_count; i++) {
		const struct qt_insn *insn = &block->insns[i];
		bool moved = insn->pc != describer->next_pc;

		sink_number(&sections[SECTION_INSNS], insn->size * 2U + moved);
		if (moved)
			sink_signed(sink, insn->pc - describer->next_pc);
		describer->next_pc = insn->pc + insn->size;
		sink_bytes(&sections[SECTION_CODE], insn->bytes, insn->size);
		if (text) {
			sink_text(&sections[SECTION_TEXTS], text);
			text += strlen(text) + 1;
		}
	}
	if (qt_trace_info(describer->trace)->system)
		describe_pages(&block->pages, &sections[SECTION_CODE_PAGES]);
	describe_symbols(describer, block);
}

static void describe_moves(const struct qt_path *path, struct sink *sink)
{
	uint32_t next = 0;

	sink_number(sink, path->move_count);
	for (uint32_t i = 0; i < path->move_count; i++) {
		const struct qt_stack_move *move = &path->moves[i];

		sink_number(sink, (move->insn - next) << MOVE_FLAG_BITS | move->flags);
		sink_signed(sink, (uint64_t)(int64_t)move->change);
		next = move->insn + 1U;
	}
}

static void describe_new_path(struct describer *describer, const struct qt_path *path)
{
	struct sink *sink = &describer->sections[SECTION_PATHS];
	const struct qt_block *block = path->block;
	uint32_t *number = &describer->block_numbers[block->id];
	uint32_t first = (uint32_t)(path->insns - block->insns), insn = 0;

	if (!*number) {
		describe_block(describer, block);
		*number = ++describer->written[QT_BLOCKS];
	}
	sink_signed(sink, *number - 1 - describer->last_block);
	describer->last_block = *number - 1;
	sink_number(sink, first);
	sink_number(sink, block->insn_count - first - path->insn_count);
	sink_number(sink, path->flags);
	sink_number(sink, path->site_count);
	for (uint32_t i = 0; i < path->site_count; i++) {
		sink_number(sink, path->sites[i].insn - insn);
		sink_number(sink, path->sites[i].size);
		sink_number(sink, path->sites[i].flags);
		insn = path->sites[i].insn;
	}
	describe_moves(path, &describer->sections[SECTION_MOVES]);
}

uint32_t describe_path(struct describer *describer, uint32_t id)
{
	if (id < describer->path_capacity && describer->path_numbers[id])
		return describer->path_numbers[id] - 1;
	const struct qt_path *path = qt_trace_path(describer->trace, id);

	if (!ARRAY_RESERVE(describer->path_numbers, describer->path_capacity, (size_t)id + 1) ||
	    !ARRAY_RESERVE(describer->block_numbers, describer->block_capacity,
			   (size_t)path->block->id + 1)) {
		describer->sections[SECTION_PATHS].failed = true;
		return 0;
	}
	describe_new_path(describer, path);
	describer->path_numbers[id] = ++describer->written[QT_PATHS];
	return describer->path_numbers[id] - 1;
}

void describer_new_frame(struct describer *describer)
{
	describer->next_pc = 0;
	describer->last_block = 0;
}

void describer_free(struct describer *describer)
{
	free(describer->block_numbers);
	free(describer->path_numbers);
	map_free(&describer->symbols);
	sink_free(&describer->record);
}
