#include "store/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "store/frame.h"

#define PARTS 4
#define PARTS_OF(draft)                                                                \
	{                                                                              \
		&(draft)->directory, &(draft)->fields, &(draft)->body, &(draft)->paths \
	}

static int spool_failed(const struct spool *spool, struct qt_error *error)
{
	return qt_fail(error, QT_EIO, "cannot keep the newest frames next to %s: %s", spool->beside,
		       strerror(errno));
}

int spool_open(struct spool *spool, const char *beside, uint64_t keep, struct qt_error *error)
{
	*spool = (struct spool){ .fds = { -1, -1 }, .keep = keep, .beside = beside };
	for (int i = 0; i < 2; i++) {
		char name[PATH_MAX];

		snprintf(name, sizeof(name), "%s.XXXXXX", beside);
		spool->fds[i] = mkostemp(name, O_CLOEXEC | O_APPEND);
		if (spool->fds[i] < 0)
			return spool_failed(spool, error);
		unlink(name);
	}
	return 0;
}

int spool_put(struct spool *spool, struct draft *draft, struct qt_error *error)
{
	struct sink *parts[PARTS] = PARTS_OF(draft);
	uint64_t sizes[PARTS], total = sizeof(sizes);

	if (spool->sizes[1] >= spool->keep) {
		int fd = spool->fds[0];

		if (ftruncate(fd, 0) != 0)
			return spool_failed(spool, error);
		spool->dropped |= spool->sizes[0] != 0;
		spool->fds[0] = spool->fds[1];
		spool->sizes[0] = spool->sizes[1];
		spool->fds[1] = fd;
		spool->sizes[1] = 0;
	}
	for (int i = 0; i < PARTS; i++)
		total += sizes[i] = parts[i]->size;
	bool ok = write_all(spool->fds[1], sizes, sizeof(sizes));

	for (int i = 0; ok && i < PARTS; i++)
		ok = write_all(spool->fds[1], parts[i]->data, parts[i]->size);
	if (!ok)
		return spool_failed(spool, error);
	spool->sizes[1] += total;
	draft_clear(draft);
	return 0;
}

static bool take_bytes(struct spool *spool, void *data, size_t size)
{
	bool newer = spool->offset >= spool->sizes[0];
	uint64_t offset = spool->offset - (newer ? spool->sizes[0] : 0);

	spool->offset += size;
	errno = EIO;
	return read_at(spool->fds[newer], data, size, offset) == 0;
}

int spool_take(struct spool *spool, struct draft *draft, struct qt_error *error)
{
	struct sink *parts[PARTS] = PARTS_OF(draft);
	uint64_t end = spool->sizes[0] + spool->sizes[1], sizes[PARTS];

	for (;;) {
		uint64_t left = end - spool->offset, size = 0;

		if (!left)
			return 0;
		if (!take_bytes(spool, sizes, sizeof(sizes)))
			return spool_failed(spool, error);
		for (int i = 0; i < PARTS; i++)
			size += sizes[i];
		/* The newest is kept even if it is too large. */
		if (left <= spool->keep || spool->offset + size == end)
			break;
		spool->offset += size;
		spool->dropped = true;
	}
	for (int i = 0; i < PARTS; i++) {
		if (!sink_room(parts[i], sizes[i]))
			return qt_fail(error, QT_ENOMEM, "out of memory");
		if (!take_bytes(spool, parts[i]->data, sizes[i]))
			return spool_failed(spool, error);
		parts[i]->size = sizes[i];
	}
	return 1;
}

void spool_close(struct spool *spool)
{
	for (int i = 0; i < 2; i++) {
		if (spool->fds[i] >= 0)
			close(spool->fds[i]);
	}
}
