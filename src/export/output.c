#include "export/output.h"

#include "base/array.h"
#include "export/codec.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define BUFFER_SIZE (128 << 10)

struct output {
	struct qt_run *run;
	char *name; /* as the user gave it */
	char *destination; /* with links resolved; NULL if written in place */
	char *partial; /* the name until it is committed */
	int fd;
	int failure; /* the first errno */
	const struct codec *codec;
	void *stream; /* the codec's, made when it is first needed */
	size_t used;
	uint8_t buffer[BUFFER_SIZE];
	uint8_t packed[BUFFER_SIZE];
};

static void fail(struct output *output, int number)
{
	if (!output->failure)
		output->failure = number;
}

int output_status(const struct output *output)
{
	if (!output->failure)
		return 0;
	return qt_run_fail(output->run, output->failure == ENOMEM ? QT_ENOMEM : QT_EIO,
			   "cannot write %s: %s", output->name, strerror(output->failure));
}

static void write_raw(struct output *output, const uint8_t *data, size_t size)
{
	while (size && !output->failure) {
		ssize_t done = write(output->fd, data, size);

		if (done >= 0) {
			data += done;
			size -= (size_t)done;
		} else if (errno != EINTR) {
			fail(output, errno);
		}
	}
}

static void write_packed(struct output *output, bool finish)
{
	struct codec_io io = { .in = output->buffer, .in_size = output->used };
	int status = 0;

	if (!output->stream)
		output->stream = output->codec->open();
	if (!output->stream)
		fail(output, ENOMEM);
	while (!output->failure && (finish ? !status : io.in_size)) {
		io.out = output->packed;
		io.out_size = BUFFER_SIZE;
		status = output->codec->step(output->stream, &io, finish);
		if (status < 0)
			fail(output, ENOMEM);
		write_raw(output, output->packed, BUFFER_SIZE - io.out_size);
	}
	if (finish && output->stream) {
		output->codec->close(output->stream);
		output->stream = NULL;
	}
}

/* Every decompressor reads finished streams, laid end to end, as one. */
static void flush(struct output *output, bool finish)
{
	if (output->codec)
		write_packed(output, finish);
	else
		write_raw(output, output->buffer, output->used);
	output->used = 0;
}

void output_write(struct output *output, const void *data, size_t size)
{
	const uint8_t *bytes = data;

	while (size) {
		if (output->used == BUFFER_SIZE)
			flush(output, false);
		size_t part = MIN_OF(size, BUFFER_SIZE - output->used);

		memcpy(output->buffer + output->used, bytes, part);
		output->used += part;
		bytes += part;
		size -= part;
	}
}

void output_printf(struct output *output, const char *format, ...)
{
	size_t room = BUFFER_SIZE - output->used;
	va_list args;
	char *text;

	va_start(args, format);
	int length = vsnprintf((char *)output->buffer + output->used, room, format, args);

	va_end(args);
	if (length >= 0 && (size_t)length < room) {
		output->used += (size_t)length;
		return;
	}
	va_start(args, format);
	length = vasprintf(&text, format, args);
	va_end(args);
	if (length < 0) {
		fail(output, ENOMEM);
		return;
	}
	output_write(output, text, (size_t)length);
	free(text);
}

/* Create a file whose name begins with @stem. Unlike mkstemp(), this honours the umask. */
static void create_partial(struct output *output, const char *stem)
{
	char name[PATH_MAX + 32];

	for (unsigned attempt = 0; output->fd < 0 && !output->failure; attempt++) {
		snprintf(name, sizeof(name), "%s.%d-%u.part", stem, getpid(), attempt);
		output->fd = open(name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
		if (output->fd < 0 && errno != EEXIST)
			fail(output, errno);
	}
	if (output->failure)
		return;
	output->partial = strdup(name);
	if (!output->partial) {
		unlink(name);
		fail(output, ENOMEM);
	}
}

static bool is_stdout(const char *path)
{
	return !strcmp(path, "-") || !strcmp(path, "/dev/stdout");
}

bool output_is_stream(const char *path)
{
	struct stat status;

	return is_stdout(path) || (!stat(path, &status) && !S_ISREG(status.st_mode));
}

static void open_destination(struct output *output)
{
	const char *path = output->name;
	bool exists = !access(path, F_OK);

	if (is_stdout(path)) {
		output->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	} else if (output_is_stream(path)) {
		output->fd = open(path, O_WRONLY | O_CLOEXEC);
	} else if (!exists || !access(path, W_OK)) {
		output->destination = exists ? realpath(path, NULL) : strdup(path);
		if (output->destination)
			create_partial(output, output->destination);
	}
	if (output->fd < 0)
		fail(output, errno);
}

static struct output *output_new(struct qt_run *run, const char *name)
{
	struct output *output = calloc(1, sizeof(*output));

	if (!output)
		return NULL;
	output->run = run;
	output->fd = -1;
	output->codec = codec_for(name);
	output->name = strdup(name);
	if (output->name)
		return output;
	free(output);
	return NULL;
}

static int hand_over(struct output *output, struct output **out)
{
	int err = output_status(output);

	if (err)
		output_free(output);
	else
		*out = output;
	return err;
}

int output_open(struct qt_run *run, const char *path, struct output **out)
{
	*out = NULL;
	if (!path || !*path)
		return qt_run_fail(run, QT_EINVAL, "name the file to write with -o FILE");
	if (has_suffix(path, ".lz4") || has_suffix(path, ".zip"))
		return qt_run_fail(run, QT_EINVAL,
				   "cannot compress %s that way: use .gz, .xz, .bz2 or .zst", path);
	struct output *output = output_new(run, path);

	if (!output)
		return -QT_ENOMEM;
	open_destination(output);
	return hand_over(output, out);
}

int output_open_tail(const struct output *head, struct output **out)
{
	struct output *tail = output_new(head->run, head->name);
	const char *folder = getenv("TMPDIR");
	char stem[PATH_MAX];

	*out = NULL;
	if (!tail)
		return -QT_ENOMEM;
	snprintf(stem, sizeof(stem), "%s/qtrail", folder && *folder ? folder : "/tmp");
	create_partial(tail, head->destination ? head->destination : stem);
	if (tail->partial)
		unlink(tail->partial);
	free(tail->partial);
	tail->partial = NULL;
	return hand_over(tail, out);
}

void output_append(struct output *head, struct output *tail)
{
	off_t offset = 0;

	flush(head, true);
	flush(tail, true);
	fail(head, tail->failure);
	while (!head->failure) {
		ssize_t size = pread(tail->fd, tail->packed, BUFFER_SIZE, offset);

		if (!size)
			break;
		if (size > 0) {
			write_raw(head, tail->packed, (size_t)size);
			offset += size;
		} else if (errno != EINTR) {
			fail(head, errno);
		}
	}
}

int output_commit(struct output *output)
{
	flush(output, true);
	if (close(output->fd))
		fail(output, errno);
	output->fd = -1;
	if (output->partial && !output->failure) {
		if (rename(output->partial, output->destination)) {
			fail(output, errno);
		} else {
			free(output->partial);
			output->partial = NULL;
		}
	}
	return output_status(output);
}

void output_free(struct output *output)
{
	if (!output)
		return;
	if (output->stream)
		output->codec->close(output->stream);
	if (output->fd >= 0)
		close(output->fd);
	if (output->partial)
		unlink(output->partial);
	free(output->partial);
	free(output->destination);
	free(output->name);
	free(output);
}
