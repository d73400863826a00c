#include "store/appender.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/destination.h"
#include "catalog/cuts.h"
#include "store/frame.h"

#define CATALOG_FRAME_SIZE (4U << 20)
/* Each of these takes about as long as a piece of the packer's. */
#define BYTES_AT_ONCE (256U << 10)
#define PATHS_AT_ONCE 256

static int out_of_memory(struct qt_error *error)
{
	return qt_fail(error, QT_ENOMEM, "out of memory");
}

static bool is_named(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && status.st_nlink;
}

static int write_failed(struct appender *appender, struct qt_error *error)
{
	int cause = errno;
	bool full = cause == ENOSPC || cause == EDQUOT || cause == EFBIG;

	/* A reader would skip half a frame too, so it does not matter if this fails. */
	if (appender->size)
		(void)!ftruncate(appender->fd, (off_t)appender->size);
	return qt_fail(error, QT_EIO, "cannot write %s: %s%s%s", appender->path, strerror(cause),
		       appender->index.size && is_named(appender->fd)
			       ? "; what was written before can be read"
			       : "",
		       full ? "; make room, or record less with --events, --only or --last" : "");
}

static bool write_body(const struct appender *appender, const struct sink *body)
{
	for (size_t done = 0; done < body->size; done += BYTES_AT_ONCE) {
		packer_give_way(&appender->packer);
		if (!write_all(appender->fd, body->data + done,
			       MIN_OF(body->size - done, BYTES_AT_ONCE)))
			return false;
	}
	return true;
}

/* Write @draft, and empty it. */
static int put_frame(struct appender *appender, enum frame_kind kind, struct draft *draft,
		     struct qt_error *error)
{
	struct sink *start = &appender->start;

	start->size = 0;
	if (sink_room(start, FRAME_HEADER_SIZE))
		start->size = FRAME_HEADER_SIZE;
	sink_bytes(start, draft->directory.data, draft->directory.size);
	sink_number(start, 0);
	sink_bytes(start, draft->fields.data, draft->fields.size);
	if (start->failed || draft->directory.failed || draft->fields.failed ||
	    draft->body.failed || appender->index.failed)
		return out_of_memory(error);
	struct scan head =
		scan_of(start->data + FRAME_HEADER_SIZE, start->size - FRAME_HEADER_SIZE);

	if (draft->body.size > LIMIT_FRAME_SIZE ||
	    frame_parse_head(&(struct frame){ 0 }, kind, head, (uint32_t)draft->body.size))
		return qt_fail(error, QT_ENOTSUP, "cannot write %s: a frame would pass %u MiB",
			       appender->path, LIMIT_FRAME_SIZE >> 20);
	frame_seal(start, kind, &draft->body, appender->size);
	if (!write_all(appender->fd, start->data, start->size) ||
	    !write_body(appender, &draft->body))
		return write_failed(appender, error);
	appender->last_frame = appender->size;
	appender->size += start->size + draft->body.size;
	sink_number(&appender->index, kind);
	sink_number(&appender->index, draft->body.size);
	sink_blob(&appender->index, head.at, scan_left(&head));
	draft_clear(draft);
	return 0;
}

/* Write a frame of the sections that have been filled, and whatever @draft has. */
static int put_sections(struct appender *appender, enum frame_kind kind, struct draft *draft,
			struct qt_error *error)
{
	return packer_finish(&appender->packer, draft) ? put_frame(appender, kind, draft, error)
						       : out_of_memory(error);
}

static int put_catalog(struct appender *appender, struct qt_error *error)
{
	struct draft *draft = &appender->draft;
	size_t raw_size = packer_size(&appender->packer);
	size_t least = raw_size / LIMIT_CATALOG_RATIO;

	if (!packer_finish(&appender->packer, draft))
		return out_of_memory(error);
	if (!raw_size)
		return 0;
	if (draft->body.size < least) {
		size_t padding = least - draft->body.size;

		if (!sink_room(&draft->body, padding))
			return out_of_memory(error);
		memset(draft->body.data + draft->body.size, 0, padding);
		draft->body.size = least;
		sink_number(&draft->directory, SECTION_PADDING);
		sink_number(&draft->directory, padding);
		sink_number(&draft->directory, 0);
	}
	sink_number(&draft->fields, appender->catalog_frames++);
	describer_new_frame(&appender->describer);
	return put_frame(appender, FRAME_CATALOG, draft, error);
}

int appender_open(struct appender *appender, int fd, const char *path, struct qt_trace *trace,
		  bool dense, struct qt_error *error)
{
	uint8_t header[FILE_HEADER_SIZE];

	*appender = (struct appender){ fd, path, trace, .packer.dense = dense };
	appender->describer.trace = trace;
	appender->describer.sections = appender->packer.sections;
	file_header_make(header);
	if (!write_all(fd, header, sizeof(header)))
		return write_failed(appender, error);
	appender->size = sizeof(header);
	describe_info(qt_trace_info(trace), &appender->packer.sections[SECTION_RECORD]);
	return put_sections(appender, FRAME_INFO, &appender->draft, error);
}

int appender_add(struct appender *appender, struct draft *data, struct qt_error *error)
{
	uint32_t *paths = (uint32_t *)data->paths.data;
	size_t count = data->paths.size / sizeof(*paths);
	int result = cuts_define(appender->trace) ? 0 : out_of_memory(error);

	describe_entities(&appender->describer);
	for (size_t i = 0; i < count && !result; i++) {
		paths[i] = describe_path(&appender->describer, paths[i]);
		if ((i + 1) % PATHS_AT_ONCE == 0)
			packer_give_way(&appender->packer);
		if (packer_size(&appender->packer) >= CATALOG_FRAME_SIZE)
			result = put_catalog(appender, error);
	}
	if (!result)
		result = put_catalog(appender, error);
	if (result)
		return result;
	for (size_t i = 0; i < count; i++)
		sink_signed(&appender->packer.sections[SECTION_NODES],
			    (uint64_t)paths[i] - (i ? paths[i - 1] : 0));
	return put_sections(appender, FRAME_DATA, data, error);
}

int appender_add_inputs(struct appender *appender, struct draft *inputs, struct qt_error *error)
{
	return put_frame(appender, FRAME_INPUTS, inputs, error);
}

static int put_index(struct appender *appender, struct qt_error *error)
{
	uint8_t offset[8];

	store_u64(offset, appender->size);
	sink_bytes(&appender->packer.sections[SECTION_RECORD], appender->index.data,
		   appender->index.size);
	int result = put_sections(appender, FRAME_INDEX, &appender->draft, error);

	if (result)
		return result;
	sink_bytes(&appender->draft.fields, offset, sizeof(offset));
	return put_frame(appender, FRAME_TAIL, &appender->draft, error);
}

int appender_finish(struct appender *appender, struct qt_error *error)
{
	if (!cuts_define(appender->trace))
		return out_of_memory(error);
	describe_entities(&appender->describer);
	describe_moved_blocks(&appender->describer);
	int result = put_catalog(appender, error);

	if (result)
		return result;
	describe_end(&appender->describer, &appender->packer.sections[SECTION_RECORD]);
	result = put_sections(appender, FRAME_END, &appender->draft, error);
	return result ? result : put_index(appender, error);
}

void appender_move(struct appender *to, const struct appender *from)
{
	appender_free(to);
	*to = *from;
	to->describer.sections = to->packer.sections;
}

void appender_free(struct appender *appender)
{
	describer_free(&appender->describer);
	packer_free(&appender->packer);
	draft_free(&appender->draft);
	sink_free(&appender->start);
	sink_free(&appender->index);
}
