/* Probe events in words. A definition's text is compiled again to learn its fields. */
#include <qtrail/probe.h>

#include <pthread.h>
#include <stdlib.h>

#include <qtrail/symbols.h>

#include "base/array.h"
#include "catalog/catalog.h"
#include "catalog/table.h"
#include "probe/record.h"

#define NUMBER_SIZE 24

struct layout {
	const struct probe *probe; /* NULL if the text is no definition */
	const char *place; /* name+0x0/0x90, or NULL */
	size_t function_length; /* of the name in that */
};

struct layouts {
	pthread_mutex_t lock;
	struct arena arena;
	struct table table; /* by the definition's number */
};

struct printer {
	const struct qt_chunk *chunk;
	const struct qt_event *event;
	struct qt_buffer *out;
	bool json;
	int err;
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
		added = table_add(&layouts->table, &layouts->arena, layout);
		free(probe);
	}
	free(line);
	return added;
}

static const struct layout *layout_of(const struct qt_trace *trace, uint32_t number)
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

/* NULL unless the event is whole. */
static const struct layout *layout_for(const struct qt_trace *trace, const struct qt_event *event)
{
	const struct layout *layout =
		event->kind == QT_EVENT_PROBE ? layout_of(trace, event->number) : NULL;

	return layout && event->size >= layout->probe->fixed_size ? layout : NULL;
}

void qt_probe_task(const struct qt_event *event, struct qt_probe_task *out)
{
	struct record_head head = { .pid = -1 };

	if (event->size >= sizeof(head))
		memcpy(&head, event->data, sizeof(head));
	*out = (struct qt_probe_task){ head.pid };
	memcpy(out->comm, head.comm, sizeof(head.comm));
}

int qt_probe_number(const struct qt_trace *trace, const struct qt_event *event, const char *name,
		    uint64_t *out)
{
	const struct layout *layout = layout_for(trace, event);
	struct field field;

	if (!layout || !field_find(layout->probe, name, strlen(name), &field) ||
	    field.kind != FIELD_NUMBER)
		return -QT_ENOENT;
	*out = field_number(&field, event->data);
	return field_faulted(&field, event->data) ? -QT_EMISSING : 0;
}

static void put_bytes(struct printer *printer, const char *text, size_t size)
{
	struct qt_buffer *out = printer->out;

	if (out->capacity - out->size <= size && !qt_buffer_reserve(out, size + 1)) {
		printer->err = -QT_ENOMEM;
		return;
	}
	memcpy(out->data + out->size, text, size);
	out->size += size;
}

static void put(struct printer *printer, const char *text)
{
	put_bytes(printer, text, strlen(text));
}

static void put_escaped(struct printer *printer, const char *text, size_t size)
{
	if (qt_escape(printer->json ? QT_FORMAT_JSON : QT_FORMAT_TEXT, text, size, printer->out))
		printer->err = -QT_ENOMEM;
}

/* There may be millions a second, which printf would not keep up with. */
static inline void put_number(struct printer *printer, const char *prefix, uint64_t value,
			      unsigned base)
{
	char digits[NUMBER_SIZE];
	char *at = digits + sizeof(digits);

	do
		*--at = "0123456789abcdef"[value % base];
	while (value /= base);
	at -= strlen(prefix);
	memcpy(at, prefix, strlen(prefix));
	put_bytes(printer, at, (size_t)(digits + sizeof(digits) - at));
}

/* The symbol is looked up @back bytes earlier, as a return address may lie past its function. */
static void put_symbol(struct printer *printer, uint64_t address, unsigned back, bool with_offset)
{
	const struct qt_chunk *chunk = printer->chunk;
	const struct qt_mapping *mapping =
		qt_trace_mapping_at(chunk->trace, chunk->stream->process, address);
	uint64_t offset;
	const struct qt_symbol *symbol =
		qt_symbol_at(chunk->trace, mapping, address - back, &offset);

	if (!symbol) {
		put_number(printer, "0x", address, 16);
		return;
	}
	put_escaped(printer, symbol->name, strlen(symbol->name));
	if (with_offset) {
		put_number(printer, "+0x", offset + back, 16);
		put_number(printer, "/0x", symbol->size, 16);
	}
}

static void put_value(struct printer *printer, const struct probe_arg *arg,
		      const struct field *field)
{
	const struct qt_event *event = printer->event;
	uint64_t value = field_number(field, event->data);
	size_t length = 1;
	const char *text = arg_is_text(arg) ? field_text(field, event->data, event->size, &length)
					    : (const char *)event->data + field->offset;
	const char *quote = printer->json || arg_is_text(arg) ? "\""
			    : arg->type == TYPE_CHAR	      ? "'"
							      : NULL;

	if (!text || field_faulted(field, event->data)) {
		put(printer, printer->json ? "null" : "(fault)");
	} else if (arg->type == TYPE_SIGNED && (int64_t)value < 0) {
		put_number(printer, "-", -value, 10);
	} else if (arg->type == TYPE_SIGNED || arg->type == TYPE_UNSIGNED) {
		put_number(printer, "", value, 10);
	} else {
		put_bytes(printer, quote ? quote : "", quote != NULL);
		if (arg->type == TYPE_HEX)
			put_number(printer, "0x", value, 16);
		else if (arg->type == TYPE_SYMBOL)
			put_symbol(printer, value, 0, true);
		else
			put_escaped(printer, text, length);
		put_bytes(printer, quote ? quote : "", quote != NULL);
	}
}

static void put_args(struct printer *printer, const struct probe *probe)
{
	bool json = printer->json;

	for (uint32_t i = 0; i < probe->arg_count; i++) {
		const struct probe_arg *arg = &probe->args[i];

		if (json)
			put(printer, i ? ", \"" : "\"");
		else if (i)
			put(printer, " ");
		put(printer, arg->name);
		put(printer, json ? "\": " : "=");
		if (arg->count)
			put(printer, json ? "[" : "{");
		for (uint32_t element = 0; element < arg_elements(arg); element++) {
			struct field field = field_of(probe, arg, element);

			if (element)
				put(printer, ",");
			put_value(printer, arg, &field);
		}
		if (arg->count)
			put(printer, json ? "]" : "}");
	}
}

static void put_place(struct printer *printer, const struct layout *layout)
{
	const struct probe *probe = layout->probe;
	const struct field first = { sizeof(struct record_head), probe->word_size };
	uint64_t address = field_number(&first, printer->event->data);

	if (probe->returns) {
		if (probe->place == PLACE_FILE)
			put_number(printer, "0x", printer->event->address, 16);
		else
			put_symbol(printer, printer->event->address, 0, true);
		put(printer, " <- ");
	}
	if (probe->place == PLACE_FILE || !layout->place)
		put_number(printer, "0x", address, 16);
	else
		put_escaped(printer, layout->place,
			    probe->returns ? layout->function_length : strlen(layout->place));
}

static void put_stack(struct printer *printer, enum qt_probe_part part)
{
	static const char *const marks[][4] = {
		/* At the start, before the first frame, before a later one, and at the end. */
		[QT_PROBE_LINE] = { "<stack trace>", "\n => ", "\n => ", "" },
		[QT_PROBE_ARGS] = { "", "", " <- ", "" },
		[QT_PROBE_JSON] = { "{\"stack\": [", "\"", "\", \"", "\"]}" },
	};
	const uint8_t *frames = (const uint8_t *)printer->event->data + sizeof(struct record_head);
	size_t count = (printer->event->size - sizeof(struct record_head)) / sizeof(uint64_t);

	if (part == QT_PROBE_PLACE) {
		put(printer, "<stack trace>");
		return;
	}
	put(printer, marks[part][0]);
	for (size_t i = 0; i < count; i++) {
		uint64_t address;

		memcpy(&address, frames + i * sizeof(address), sizeof(address));
		put(printer, marks[part][i ? 2 : 1]);
		put_symbol(printer, address, i > 0, false);
	}
	put(printer, marks[part][3]);
}

int qt_probe_print(const struct qt_chunk *chunk, const struct qt_event *event,
		   enum qt_probe_part part, struct qt_buffer *out)
{
	struct printer printer = { chunk, event, out, part == QT_PROBE_JSON };
	const struct layout *layout = layout_for(chunk->trace, event);

	if (part > QT_PROBE_JSON)
		return -QT_EINVAL;
	if (event->kind == QT_EVENT_STACK &&
	    event->size >= sizeof(struct record_head) + sizeof(uint64_t)) {
		put_stack(&printer, part);
	} else if (!layout) {
		return -QT_ECORRUPT;
	} else if (part == QT_PROBE_PLACE) {
		put_place(&printer, layout);
	} else if (part == QT_PROBE_LINE) {
		put(&printer, layout->probe->event);
		put(&printer, ": (");
		put_place(&printer, layout);
		put(&printer, layout->probe->arg_count ? ") " : ")");
		put_args(&printer, layout->probe);
	} else {
		put(&printer, printer.json ? "{" : "");
		put_args(&printer, layout->probe);
		put(&printer, printer.json ? "}" : "");
	}
	return printer.err;
}

int qt_probe_format(const struct qt_trace *trace, uint32_t number, struct qt_buffer *out)
{
	const struct layout *layout = layout_of(trace, number);
	struct printer printer = { .out = out };
	char *text = NULL;
	size_t size;

	if (!layout)
		return -QT_ENOENT;
	FILE *file = open_memstream(&text, &size);

	if (file)
		probe_print_format(
			layout->probe, layout->probe->event,
			(unsigned)qt_trace_definition(trace, QT_DEFINE_PROBE, number)->value, file);
	if (file && !fclose(file))
		put_bytes(&printer, text, size);
	else
		printer.err = -QT_ENOMEM;
	free(text);
	return printer.err;
}
