/* Walks a chunk's steps, accesses and events, in their order. */
#include <inttypes.h>

#include "tools/execlog/access.h"
#include "tools/execlog/execlog.h"

/* A REP of more accesses than this goes on in another row, so that memory stays bounded. */
#define MAX_LINE_ACCESSES (1 << 21)

/* Whether the event at the cursor comes before instruction @insn of the cursor's step. */
static bool is_due(const struct qt_chunk *chunk, struct cursor at, uint32_t insn)
{
	if (at.event == chunk->event_count)
		return false;
	const struct qt_event *event = &chunk->events[at.event];

	if (event->step != at.step)
		return event->step < at.step;
	return at.step == chunk->step_count || (event->insn <= insn && event->access <= at.access);
}

struct cursor cursor_at(const struct qt_chunk *chunk, uint32_t step)
{
	struct cursor at = { 0 };

	for (; at.step < step; at.step++)
		at.access += chunk->paths[chunk->steps[at.step]]->site_count;
	while (is_due(chunk, at, 0))
		at.event++;
	return at;
}

static bool breaks_flow(const struct qt_event *event)
{
	return event->kind == QT_EVENT_SIGNAL || event->kind == QT_EVENT_EXCEPTION ||
	       event->kind == QT_EVENT_INTERRUPT || event->kind == QT_EVENT_GAP ||
	       event->kind == QT_EVENT_RESET || event->kind == QT_EVENT_END;
}

static int write_event(struct writer *writer, const struct qt_event *event)
{
	struct text *text = &writer->memo->scratch;
	struct line *line = writer->line;

	if (event->kind == QT_EVENT_REGISTER)
		return line_add_register(writer, event);
	if ((breaks_flow(event) || !line->begun) && line_finish(writer))
		return -QT_ENOMEM;
	if (!writer->layout->notes)
		return 0;
	text->buffer.size = 0;
	text_add(text, "cpu %u: ", writer->stream->cpu);
	size_t bare = text->buffer.size;

	describe_event(writer->chunk, event, text);
	if (text->buffer.size == bare)
		return 0;
	return qt_table_format_note(writer->layout->table, text_string(text),
				    line->begun ? &line->notes : writer->out);
}

static int write_due_events(struct writer *writer, uint32_t insn)
{
	int err = 0;

	while (!err && is_due(writer->chunk, writer->at, insn))
		err = write_event(writer, &writer->chunk->events[writer->at.event++]);
	return err;
}

static inline const struct entry *entry_of(struct writer *writer, const struct qt_path *path,
					   uint32_t index)
{
	const struct qt_insn *insn = &path->insns[index];
	struct memo *memo = writer->memo;

	if (insn->id < memo->capacity && memo->entries[insn->id].text)
		return &memo->entries[insn->id];
	return memo_fill(memo, writer->layout, writer->chunk->trace, path->block, insn);
}

/* The device that the access before the cursor reached. */
static void add_device(struct writer *writer, struct text *text)
{
	const struct qt_chunk *chunk = writer->chunk;

	for (uint32_t i = writer->at.event;
	     i < chunk->event_count && chunk->events[i].access <= writer->at.access; i++) {
		const struct qt_event *event = &chunk->events[i];

		if (event->kind != QT_EVENT_DEVICE || event->access != writer->at.access)
			continue;
		const struct qt_definition *device =
			qt_trace_definition(chunk->trace, QT_DEFINE_DEVICE, event->number);
		const char *name = device ? device->name : "device";

		if (writer->layout->json) {
			text_add(text, ", \"device\": \"");
			text->failed |=
				qt_escape(QT_FORMAT_JSON, name, strlen(name), &text->buffer) < 0;
			text_add(text, "\", \"offset\": \"0x%" PRIx64 "\"", event->value);
		} else {
			text_add(text, " %s+0x%" PRIx64, name, event->value);
		}
		return;
	}
}

static int gather_access(struct writer *writer, struct qt_site site)
{
	struct text *text = &writer->line->accesses;
	uint32_t index = writer->at.access++;
	bool json = writer->layout->json;

	if (!writer->chunk->addresses)
		return 0;
	char *to = qt_buffer_reserve(&text->buffer, ACCESS_ROOM);

	if (!to)
		return -QT_ENOMEM;
	if (writer->line->access_count++)
		to = PUT(to, ", ");
	else if (json)
		*to++ = '[';
	text->buffer.size =
		(size_t)(put_access(to, json, writer->chunk, index, site) - text->buffer.data);
	add_device(writer, text);
	text_add_bytes(text, "}", json);
	return 0;
}

static int begin_line(struct writer *writer, const struct qt_path *path, uint32_t index)
{
	struct line *line = writer->line;
	bool continues = line->open && !index && line->pc == path->insns->pc;

	if (!continues && line_finish(writer))
		return -QT_ENOMEM;
	const struct entry *entry = entry_of(writer, path, index);

	if (!entry)
		return -QT_ENOMEM;
	line->begun = true;
	line->entry = *entry;
	line->pc = path->insns[index].pc;
	line->open = index == path->insn_count && (path->flags & QT_PATH_OPEN);
	line->note = index == path->insn_count ? "fault" : NULL;
	return 0;
}

/* Too long a line goes on in another. */
static int split_line(struct writer *writer)
{
	struct line *line = writer->line;
	const char *note = line->note;
	bool open = line->open;

	line->open = true;
	int err = line_finish(writer);

	line->begun = true;
	line->open = open;
	line->note = note;
	return err;
}

static int write_step(struct writer *writer, const struct qt_path *path)
{
	uint32_t site = 0;
	int err = 0;

	for (uint32_t i = 0; i < qt_path_shown(path) && !err; i++) {
		err = write_due_events(writer, i);
		if (!err)
			err = begin_line(writer, path, i);
		for (; !err && site < path->site_count && path->sites[site].insn == i; site++) {
			if (writer->line->access_count == MAX_LINE_ACCESSES)
				err = split_line(writer);
			if (!err)
				err = gather_access(writer, path->sites[site]);
		}
	}
	writer->at.access += path->site_count - site;
	return err;
}

static inline char *copy(char *to, const char *from, size_t size)
{
	size_t done = 0;

	do {
		memcpy(to + done, from + done, COPY_STEP);
		done += COPY_STEP;
	} while (done < size);
	return to + size;
}

/* The cell of the @count accesses from @index on, as the table would format it. */
static inline char *put_accesses(char *to, enum qt_format format, const struct qt_chunk *chunk,
				 uint32_t index, const struct qt_site *sites, uint32_t count)
{
	bool json = format == QT_FORMAT_JSON, quoted = format == QT_FORMAT_CSV && count > 1;

	if (json)
		to = PUT(to, "\"accesses\": [");
	else if (quoted)
		*to++ = '"';
	for (uint32_t i = 0; i < count; i++) {
		to = put_access(i ? PUT(to, ", ") : to, json, chunk, index + i, sites[i]);
		if (json)
			*to++ = '}';
	}
	if (json)
		return PUT(to, "], ");
	if (quoted)
		*to++ = '"';
	return format == QT_FORMAT_CSV ? PUT(to, ",") : to;
}

/* A step in which nothing happens but instructions and their accesses: nearly all are. */
static inline __attribute__((always_inline)) int
write_plain_step(struct writer *writer, const struct qt_path *path, enum qt_format format)
{
	const struct qt_buffer lead = writer->memo->lead, trail = writer->memo->trail;
	const struct qt_chunk *chunk = writer->chunk;
	const uint32_t site_count = chunk->addresses ? path->site_count : 0;
	const size_t spare =
		lead.size + trail.size + COPY_STEP + (site_count + 1) * (size_t)ACCESS_ROOM;
	struct qt_buffer *out = writer->out;
	uint32_t site = 0;

	for (uint32_t i = 0; i < path->insn_count; i++) {
		const struct entry *entry = entry_of(writer, path, i);
		uint32_t first = site;

		if (!entry || (out->capacity - out->size < entry->size + spare &&
			       !qt_buffer_reserve(out, entry->size + spare)))
			return -QT_ENOMEM;
		while (site < site_count && path->sites[site].insn == i)
			site++;
		if (entry->hidden)
			continue;
		char *to = copy(out->data + out->size, lead.data, lead.size);

		to = copy(to, entry->text, site > first ? entry->size : entry->bare_size);
		if (site > first || format != QT_FORMAT_TEXT)
			to = put_accesses(to, format, chunk, writer->at.access + first,
					  path->sites + first, site - first);
		if (format == QT_FORMAT_TEXT)
			*to++ = '\n';
		else
			to = copy(to, trail.data, trail.size);
		out->size = (size_t)(to - out->data);
	}
	writer->at.access += path->site_count;
	return 0;
}

static bool is_plain(const struct writer *writer, const struct qt_path *path)
{
	const struct qt_chunk *chunk = writer->chunk;
	const struct qt_event *event =
		writer->at.event < chunk->event_count ? &chunk->events[writer->at.event] : NULL;

	if (writer->layout->registers || writer->layout->format == QT_FORMAT_MEMORY ||
	    writer->line->open || (path->flags & (QT_PATH_FAULT | QT_PATH_OPEN)))
		return false;
	/* An event just after the step may tell of a device. */
	return !event || event->step > writer->at.step + 1;
}

int write_steps(struct writer *writer, uint32_t end)
{
	const struct qt_chunk *chunk = writer->chunk;
	enum qt_format format = writer->layout->format;
	int err = memo_use_stream(writer->memo, writer->layout, writer->stream);

	for (; writer->at.step < end && !err; writer->at.step++) {
		const struct qt_path *path = chunk->paths[chunk->steps[writer->at.step]];

		if (!is_plain(writer, path))
			err = write_step(writer, path);
		else if (writer->line->begun && line_finish(writer))
			err = -QT_ENOMEM;
		else if (format ==
			 QT_FORMAT_TEXT) /* a copy of the loop with no test of the format */
			err = write_plain_step(writer, path, QT_FORMAT_TEXT);
		else
			err = write_plain_step(writer, path, format);
	}
	return err ? err : write_due_events(writer, 0);
}
