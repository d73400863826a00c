/* A definition's text is compiled again to learn its fields. */
#include "engine/probe_layout.h"

#include <pthread.h>
#include <stdlib.h>

#include <qtrail/analysis.h>

#include "catalog/catalog.h"
#include "catalog/table.h"

struct layouts {
	pthread_mutex_t lock;
	struct arena arena;
	struct table table; /* by the definition's number */
};

static void *make_layouts(const struct qt_trace *trace)
{
	struct layouts *layouts = calloc(1, sizeof(*layouts));

	(void)trace;
	if (layouts)
		pthread_mutex_init(&layouts->lock, NULL);
	return layouts;
}

static void free_layouts(void *extra)
{
	struct layouts *layouts = extra;

	pthread_mutex_destroy(&layouts->lock);
	arena_free(&layouts->arena);
	free(layouts);
}

static bool add_columns(struct arena *arena, struct layout *layout)
{
	const struct probe *probe = layout->probe;
	struct column *columns = arena_alloc(arena, (probe->arg_count + 1) * sizeof(*columns));

	for (uint32_t i = 0; columns && i < probe->arg_count; i++) {
		columns[i].label_size = (uint8_t)snprintf(columns[i].label, LABEL_SIZE,
							  " %s=", probe->args[i].name);
		columns[i].field = field_of(probe, &probe->args[i], 0);
	}
	layout->columns = columns;
	return columns;
}

/* Without the memory for it, each event is printed the long way. */
static void add_lead(struct arena *arena, struct layout *layout)
{
	const struct probe *probe = layout->probe;
	struct qt_buffer safe = { 0 };
	char *text;

	if (probe->returns || probe->place == PLACE_FILE || !layout->place ||
	    asprintf(&text, "%s: (%s)", probe->event, layout->place) < 0)
		return;
	if (!qt_escape(QT_FORMAT_TEXT, text, strlen(text), &safe))
		layout->lead = arena_copy(arena, safe.data, safe.size);
	layout->lead_size = safe.size;
	free(safe.data);
	free(text);
}

static bool add_layout(struct layouts *layouts, const struct qt_info *info, const char *text)
{
	struct layout *layout = arena_alloc(&layouts->arena, sizeof(*layout));
	const char *comment = strstr(text, " # ");
	struct complaint complaint;
	char *line = strdup(text);
	bool added = line && layout;

	if (added) {
		struct probe *probe = probe_parse(probe_tidy(line), arch_find(info->target),
						  info->system, &complaint);

		if (probe && !probe->removes)
			layout->probe = arena_copy(&layouts->arena, probe, probe_size(probe));
		if (comment && strrchr(comment, '+')) {
			layout->place = comment + strlen(" # ");
			layout->function_length = (size_t)(strrchr(comment, '+') - layout->place);
		}
		if (layout->probe)
			add_lead(&layouts->arena, layout);
		added = (!layout->probe || add_columns(&layouts->arena, layout)) &&
			table_add(&layouts->table, &layouts->arena, layout);
		free(probe);
	}
	free(line);
	return added;
}

const struct layout *layout_of(const struct qt_trace *trace, uint32_t number)
{
	struct layouts *layouts = catalog_extra(trace, CATALOG_PROBES, make_layouts, free_layouts);
	const struct layout *layout = layouts ? table_get(&layouts->table, number) : NULL;
	const struct qt_definition *next;

	if (!layout && layouts) {
		pthread_mutex_lock(&layouts->lock);
		while ((next = qt_trace_definition(trace, QT_DEFINE_PROBE,
						   table_count(&layouts->table))) &&
		       add_layout(layouts, qt_trace_info(trace), next->text))
			;
		pthread_mutex_unlock(&layouts->lock);
		layout = table_get(&layouts->table, number);
	}
	return layout && layout->probe ? layout : NULL;
}
