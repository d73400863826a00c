/* Processes, their mappings, and the modules behind those. */
#include <string.h>

#include "catalog/private.h"
#include "symbols/image.h"

const struct qt_process *catalog_add_process(struct qt_trace *trace, const struct qt_process *new)
{
	struct table *table = &trace->tables[QT_PROCESSES];

	pthread_mutex_lock(&trace->lock);
	struct process *process = arena_alloc(&trace->arena, sizeof(*process));

	if (process) {
		process->public = *new;
		process->public.id = table_count(table);
		process->public.program = arena_text(&trace->arena, new->program);
		process->born = trace->mappings_made;
		process->mappings_before = table_count(&trace->tables[QT_MAPPINGS]);
		if (!process->public.program || !table_add(table, &trace->arena, process))
			process = NULL;
	}
	pthread_mutex_unlock(&trace->lock);
	return process ? &process->public : NULL;
}

uint32_t catalog_mappings_before(const struct qt_process *process)
{
	return ((const struct process *)process)->mappings_before;
}

static struct module *new_module(struct qt_trace *trace, const char *path, const uint8_t *build_id,
				 size_t build_id_size, const uint64_t hash[2])
{
	struct table *table = &trace->tables[QT_MODULES];
	struct module *module = arena_alloc(&trace->arena, sizeof(*module));

	path = arena_text(&trace->arena, path);
	build_id = arena_copy(&trace->arena, build_id, build_id_size);
	if (!module || !path || !build_id)
		return NULL;
	const char *slash = strrchr(path, '/');

	module->public = (struct qt_module){
		.id = table_count(table),
		.build_id_size = (uint32_t)build_id_size,
		.build_id = build_id,
		.path = path,
		.name = slash ? slash + 1 : path,
	};
	module->image = image_new(&module->public, trace->sysroot);
	if (module->image && table_add_hashed(table, &trace->arena, module, hash))
		return module;
	image_free(module->image);
	return NULL;
}

const struct qt_module *catalog_add_module(struct qt_trace *trace, const char *path,
					   const uint8_t *build_id, size_t build_id_size)
{
	uint64_t hash[2] = { 0 };

	catalog_hash(hash, path, strlen(path));
	catalog_hash(hash, build_id, build_id_size);
	pthread_mutex_lock(&trace->lock);
	struct module *module = table_find(&trace->tables[QT_MODULES], hash);

	if (!module)
		module = new_module(trace, path, build_id, build_id_size, hash);
	pthread_mutex_unlock(&trace->lock);
	return module ? &module->public : NULL;
}

struct image *catalog_image(const struct qt_module *module)
{
	return ((const struct module *)module)->image;
}

static struct mapping *new_mapping(struct qt_trace *trace, const struct qt_mapping *new,
				   const uint64_t hash[2])
{
	struct table *table = &trace->tables[QT_MAPPINGS];
	struct process *process = (struct process *)new->process;
	struct mapping *mapping = arena_alloc(&trace->arena, sizeof(*mapping));

	if (!mapping)
		return NULL;
	mapping->public = *new;
	mapping->public.id = table_count(table);
	mapping->public.name = arena_text(&trace->arena, new->name);
	mapping->first_rank = trace->mappings_made + 1;
	if (!mapping->public.name || !table_add(&process->mappings, &trace->arena, mapping) ||
	    !table_add_hashed(table, &trace->arena, mapping, hash))
		return NULL;
	return mapping;
}

const struct qt_mapping *catalog_add_mapping(struct qt_trace *trace, const struct qt_mapping *new)
{
	uint64_t numbers[] = {
		new->process->id, new->module ? new->module->id + 1 : 0,
		new->start,	  new->end,
		new->offset,	  new->bias,
		new->protection,
	};
	uint64_t hash[2] = { 0 };

	catalog_hash(hash, numbers, sizeof(numbers));
	catalog_hash(hash, new->name, strlen(new->name));
	pthread_mutex_lock(&trace->lock);
	struct mapping *mapping = table_find(&trace->tables[QT_MAPPINGS], hash);

	if (!mapping)
		mapping = new_mapping(trace, new, hash);
	if (mapping)
		mapping->rank = ++trace->mappings_made;
	pthread_mutex_unlock(&trace->lock);
	return mapping ? &mapping->public : NULL;
}

uint64_t catalog_mapping_rank(const struct qt_mapping *mapping)
{
	return ((const struct mapping *)mapping)->rank;
}

/* Among those that @process had made by the time @before. */
static const struct mapping *latest_mapping(const struct process *process, uint64_t address,
					    uint64_t before)
{
	uint32_t count = table_count(&process->mappings);
	void **items = table_items(&process->mappings);
	const struct mapping *best = NULL;

	for (uint32_t i = 0; i < count; i++) {
		const struct mapping *mapping = items[i];

		if (address >= mapping->public.start && address < mapping->public.end &&
		    mapping->first_rank <= before && (!best || mapping->rank > best->rank))
			best = mapping;
	}
	return best;
}

const struct qt_mapping *qt_trace_mapping_at(const struct qt_trace *trace,
					     const struct qt_process *process, uint64_t address)
{
	uint64_t before = UINT64_MAX;

	(void)trace;
	for (; process; process = process->forked ? process->parent : NULL) {
		const struct process *own = (const struct process *)process;
		const struct mapping *mapping = latest_mapping(own, address, before);

		if (mapping)
			return &mapping->public;
		before = own->born;
	}
	return NULL;
}
