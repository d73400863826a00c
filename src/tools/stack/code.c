/* What is static: the functions, and how each path lies in them and ends. */
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "tools/stack/private.h"

#define UNKNOWN_NAME "[unknown]"
#define DELAY_SLOT_SIZE 4
/* Callers in the same file skip the two instructions that find the TOC. */
#define PPC64_LOCAL_ENTRY 8

static uint32_t flags_by_name(const char *name)
{
	static const struct {
		const char *part;
		uint32_t flag;
	} signs[] = {
		{ "_dl_runtime_", FUNCTION_BINDER }, { "_dl_linux_resolve", FUNCTION_BINDER },
		{ ".cold", FUNCTION_COLD },	     { "setjmp", FUNCTION_SETJMP },
		{ "getcontext", FUNCTION_SETJMP },   { "longjmp", FUNCTION_LONGJMP },
		{ "setcontext", FUNCTION_LONGJMP },  { "_Unwind_", FUNCTION_LONGJMP },
	};
	uint32_t flags = 0;

	for (size_t i = 0; i < QT_COUNT(signs); i++)
		flags |= strstr(name, signs[i].part) ? signs[i].flag : 0;
	return flags;
}

static void *out_of_memory(struct stacks *stacks)
{
	stacks_fail(stacks, -QT_ENOMEM);
	return NULL;
}

/* The function at @place within @space, which is a copy of @model the first time. */
static struct function *intern(struct stacks *stacks, const void *space, uint64_t place,
			       const struct function *model)
{
	struct map *places = map_insert(&stacks->by_place, (uintptr_t)space, sizeof(*places));
	struct function **slot = places ? map_insert(places, place, sizeof(void *)) : NULL;

	if (!slot || *slot)
		return slot ? *slot : out_of_memory(stacks);
	struct function *function = arena_copy(&stacks->arena, model, sizeof(*model));
	size_t id = stacks->function_count;

	if (!function || !ARRAY_RESERVE(stacks->functions, stacks->function_capacity, id + 1))
		return out_of_memory(stacks);
	function->id = (uint32_t)id;
	if (!model->symbol)
		function->name = arena_text(&stacks->arena, model->name);
	if (!function->name)
		return out_of_memory(stacks);
	if (strncmp(function->name, "sub_", 4) == 0 && strncmp(function->module, "ld", 2) == 0 &&
	    strstr(function->module, ".so"))
		function->flags |= FUNCTION_IN_LINKER;
	stacks->functions[stacks->function_count++] = function;
	return *slot = function;
}

static struct function *region_at(struct stacks *stacks, const struct qt_mapping *mapping,
				  uint64_t pc)
{
	uint64_t offset = 0;
	const struct qt_symbol *symbol = qt_function_at(stacks->trace, mapping, pc, &offset);
	const struct qt_module *module = mapping ? mapping->module : NULL;
	struct function model = {
		.name = symbol ? symbol->name : UNKNOWN_NAME,
		.module = mapping ? mapping->name : "",
		.symbol = symbol,
		.mapping = mapping,
		.address = pc - offset,
		.flags = FUNCTION_UNKNOWN,
	};

	if (!symbol)
		return intern(stacks, module, UINT64_MAX, &model);
	if (!module)
		model.module = symbol->module->name;
	model.flags = flags_by_name(symbol->linkage_name) |
		      (symbol->flags & QT_SYMBOL_STUB ? FUNCTION_STUB : 0);
	return intern(stacks, symbol->module, symbol->address, &model);
}

struct function *code_name_target(struct stacks *stacks, struct stretch *target)
{
	const struct qt_mapping *mapping = target->block->mapping;
	const struct qt_module *module = mapping ? mapping->module : NULL;
	uint64_t linked = target->pc - (module ? mapping->bias : 0);
	char name[32];
	struct function model = {
		.name = name,
		.module = target->region->module,
		.mapping = mapping,
		.address = target->pc,
	};

	snprintf(name, sizeof(name), "sub_%" PRIx64, linked);
	return target->as_target = intern(stacks, module, linked, &model);
}

static uint8_t exit_of(const struct qt_insn *insn)
{
	switch (insn->flow) {
	case QT_FLOW_JUMP:
		return insn->flags & QT_INSN_INDIRECT ? EXIT_INDIRECT : EXIT_JUMP;
	case QT_FLOW_CALL:
		return EXIT_CALL;
	case QT_FLOW_RETURN:
		return EXIT_RETURN;
	case QT_FLOW_EXCEPTION_RETURN:
		return EXIT_RESUME;
	case QT_FLOW_UNKNOWN:
		return EXIT_UNKNOWN;
	default:
		return EXIT_NEXT;
	}
}

/* @stretch is the last of @path. */
static bool describe_exit(struct stacks *stacks, const struct qt_path *path,
			  struct stretch *stretch)
{
	if (!path->insn_count || (path->flags & QT_PATH_ANNULLED))
		return true;
	const struct qt_insn *last = &path->insns[path->insn_count - 1];

	if (path->insn_count > 1 && (last[-1].flags & QT_INSN_DELAYED))
		stretch->last = last - 1;
	stretch->exit = exit_of(stretch->last);
	/* What faulted ran after the last of these, so that one did not branch. */
	if (!(last->flags & QT_INSN_DELAYED) && qt_path_shown(path) > path->insn_count)
		stretch->exit = EXIT_NEXT;
	if (stretch->last != last || !(last->flags & QT_INSN_DELAYED))
		return true;
	stretch->after_slot = arena_copy(&stacks->arena, stretch, sizeof(*stretch));
	stretch->exit = EXIT_TO_SLOT;
	if (stretch->after_slot)
		stretch->after_slot->after += DELAY_SLOT_SIZE;
	return stretch->after_slot != NULL;
}

/* The stretch that begins at the path's instruction @first. */
static struct stretch *new_stretch(struct stacks *stacks, const struct qt_path *path,
				   uint32_t first)
{
	const struct qt_mapping *mapping = path->block->mapping;
	const struct qt_insn *insns = path->insns + first;
	uint32_t count = path->insn_count - first;
	struct stretch *stretch = arena_alloc(&stacks->arena, sizeof(*stretch));
	struct function *region = region_at(stacks, mapping, insns->pc);
	uint64_t offset = 0;

	if (!stretch || !region)
		return NULL;
	qt_function_at(stacks->trace, mapping, insns->pc, &offset);
	if (count > 1 &&
	    qt_function_at(stacks->trace, mapping, insns[count - 1].pc, NULL) != region->symbol) {
		for (count = 1; qt_function_at(stacks->trace, mapping, insns[count].pc, NULL) ==
				region->symbol;)
			count++;
	}
	const struct qt_insn *last = count ? &insns[count - 1] : insns;

	*stretch = (struct stretch){
		.pc = insns->pc,
		.after = last->pc + (count ? last->size : 0),
		.region = region,
		.entry = region->symbol && (!offset || (path->block->isa == QT_ISA_PPC64 &&
							offset == PPC64_LOCAL_ENTRY)),
		.insn_count = (uint16_t)count,
		.as_target = region->symbol ? region : NULL,
		.block = path->block,
		.insns = insns,
		.last = last,
	};
	return stretch;
}

struct stretch *code_describe(struct stacks *stacks, const struct qt_path *path)
{
	struct stretch *first = new_stretch(stacks, path, 0);
	struct stretch *last = first;

	for (uint32_t done = 0; last && (done += last->insn_count) < path->insn_count;)
		last = last->next = new_stretch(stacks, path, done);
	if (!last || !describe_exit(stacks, path, last))
		return out_of_memory(stacks);
	/* Where branches cannot be read, recursion shows only as a step at the function's entry. */
	bool watched = first->next || (first->entry && last->exit == EXIT_UNKNOWN);

	stacks->hops[path->id] = (struct hop){
		.in = watched ? 0 : first->region->id + 1,
		.out = last->exit > EXIT_UNKNOWN ? HOP_STOP : last->region->id + 1,
		.insn_count = path->insn_count,
		.stretch = first,
	};
	return first;
}

const struct function *stacks_function(const struct stacks *stacks, uint32_t id)
{
	return id < stacks->function_count ? stacks->functions[id] : NULL;
}

const struct stretch *stacks_stretch(const struct stacks *stacks, uint32_t path_id)
{
	return path_id < stacks->hop_capacity ? stacks->hops[path_id].stretch : NULL;
}

bool function_matches(const struct function *function, const char *pattern)
{
	if (function->symbol)
		return qt_symbol_matches(function->symbol, pattern);
	return strcmp(pattern, function->name) == 0 || fnmatch(pattern, function->name, 0) == 0;
}

static uint64_t linked_address(const struct function *function)
{
	return function->symbol ? function->symbol->address : 0;
}

int function_compare(const struct function *a, const struct function *b)
{
	int order = strcmp(a->name, b->name);

	if (!order)
		order = strcmp(a->module, b->module);
	return order ? order : ORDER_OF(linked_address(a), linked_address(b));
}
