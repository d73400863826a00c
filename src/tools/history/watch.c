#include "tools/history/watch.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

struct seat {
	struct space *space; /* NULL until the place is found */
	bool visited;
	uint32_t mappings; /* of the trace, when it was last looked for */
};

static const struct {
	const char *option;
	size_t byte_cost;
	uint64_t most;
} kinds[WATCH_KINDS] = {
	[WATCH_WROTE] = { "wrote", sizeof(struct write) + sizeof(uint16_t), 1 << 20 },
	[WATCH_ACCESSES] = { "accesses", 0, INT64_MAX },
	[WATCH_MEMORY] = { "memory", sizeof(uint16_t), 64 << 20 },
};

static size_t space_size(const struct watch *watch, uint64_t bytes)
{
	return sizeof(struct space) + bytes * kinds[watch->kind].byte_cost;
}

struct write *space_writes(const struct space *space)
{
	return (struct write *)space->data;
}

uint16_t *space_bytes(const struct watch *watch, const struct space *space)
{
	return (uint16_t *)(space_writes(space) +
			    (watch->kind == WATCH_WROTE ? space->range.size : 0));
}

/* A place may end with /SIZE, as execlog writes an access. */
static int look_up(const char *place, const struct qt_trace *trace,
		   const struct qt_process *process, struct range *out, struct qt_error *error)
{
	const char *slash = strrchr(place, '/');
	uint64_t given = 0;
	bool sized = slash && !qt_parse_size(slash + 1, &given) && given;
	char *text = strndup(place, sized ? (size_t)(slash - place) : strlen(place));

	if (!text)
		return qt_fail(error, QT_ENOMEM, "out of memory");
	int err = qt_address_of(trace, process, text, &out->start, &out->size, error);

	free(text);
	if (sized || !out->size)
		out->size = sized ? given : qt_trace_info(trace)->word_size;
	return err;
}

static int find_place(struct watch *watch, struct qt_run *run, const struct qt_process *process,
		      struct seat *seat)
{
	struct range range = { 0 };
	int err = look_up(watch->place, qt_run_trace(run), process, &range, &watch->unknown);

	if (err == -QT_ENOENT)
		return 0;
	if (err)
		return qt_run_fail(run, -err, "--%s: %s", kinds[watch->kind].option,
				   watch->unknown.message);
	if (range.size > kinds[watch->kind].most)
		return qt_run_fail(run, QT_EINVAL,
				   "--%s takes at most %" PRIu64 " MiB, and %s has %" PRIu64
				   " bytes; give a part as PLACE+OFFSET/SIZE",
				   kinds[watch->kind].option, kinds[watch->kind].most >> 20,
				   watch->place, range.size);
	seat->space = calloc(1, space_size(watch, range.size));
	if (!seat->space)
		return -QT_ENOMEM;
	seat->space->range = range;
	return 0;
}

int watch_range(struct watch *watch, struct qt_run *run, const struct qt_stream *stream,
		struct range *out)
{
	uint32_t mappings = qt_trace_count(qt_run_trace(run), QT_MAPPINGS);
	int err = 0;

	if (!ARRAY_RESERVE(watch->seats, watch->seat_capacity, (size_t)stream->process->id + 1))
		return -QT_ENOMEM;
	struct seat *seat = &watch->seats[stream->process->id];

	if (!seat->visited)
		seat->space = forks_inherit(&watch->forks, stream);
	if (!seat->space && (!seat->visited || seat->mappings != mappings))
		err = find_place(watch, run, stream->process, seat);
	seat->visited = true;
	seat->mappings = mappings;
	if (seat->space)
		*out = seat->space->range;
	return err;
}

int watch_syscall(struct watch *watch, const struct qt_trace *trace, const struct qt_stream *stream,
		  const struct qt_event *event)
{
	const struct space *space = watch->seats[stream->process->id].space;

	if (event->kind == QT_EVENT_SYSCALL_RETURN) {
		forks_result(&watch->forks, stream, event);
	} else if (space && syscall_forks(trace, event)) {
		size_t size = space_size(watch, space->range.size);
		void *copy = forks_bequeath(&watch->forks, stream, size);

		if (!copy)
			return -QT_ENOMEM;
		memcpy(copy, space, size);
	}
	return 0;
}

static void overwrite(struct write *write, const struct touch *touch, uint64_t serial)
{
	const struct qt_stream *before = write->instant.stream;

	if (before && before != touch->instant.stream &&
	    before->process == touch->instant.stream->process) {
		write->rival = before;
		write->rival_latest = write->latest;
	}
	write->serial = serial;
	write->instant = touch->instant;
	write->kind = touch->kind;
	write->latest = touch->latest;
	write->raced = write->rival && write->rival_latest > touch->earliest;
}

struct range watch_touch(struct watch *watch, const struct touch *touch)
{
	struct space *space = watch->seats[touch->instant.stream->process->id].space;
	struct range part = { 0 };

	if (!space)
		return part;
	part.start = MAX_OF(space->range.start, touch->address);
	uint64_t into_space = part.start - space->range.start;
	uint64_t into_touch = part.start - touch->address;

	if (into_space >= space->range.size || into_touch >= touch->size)
		return part;
	part.size = MIN_OF(space->range.size - into_space, touch->size - into_touch);
	space->serial = ++watch->serial;
	if (watch->kind == WATCH_ACCESSES || (watch->kind == WATCH_WROTE && !touch->writes))
		return part;
	uint16_t *bytes = space_bytes(watch, space) + into_space;

	for (uint64_t i = 0; i < part.size; i++) {
		bytes[i] = touch->bytes ? BYTE_KNOWN | touch->bytes[into_touch + i] : 0;
		if (watch->kind == WATCH_WROTE)
			overwrite(&space_writes(space)[into_space + i], touch, watch->serial);
	}
	return part;
}

int watch_space(const struct watch *watch, struct qt_run *run, const struct qt_process *process,
		const struct space **out)
{
	*out = NULL;
	for (size_t id = 0; id < watch->seat_capacity; id++) {
		const struct space *space = watch->seats[id].space;
		bool own = process && id == process->id;

		if (space && (own || !*out || space->serial > (*out)->serial))
			*out = space;
		if (space && own)
			break;
	}
	if (*out)
		return 0;
	return qt_run_fail(run, QT_ENOENT, "--%s: %s", kinds[watch->kind].option,
			   watch->unknown.code ? watch->unknown.message : "nothing was selected");
}

void watch_free(struct watch *watch)
{
	for (size_t i = 0; i < watch->seat_capacity; i++)
		free(watch->seats[i].space);
	free(watch->seats);
	forks_free(&watch->forks);
}
