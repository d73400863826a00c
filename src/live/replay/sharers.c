#include "live/replay/sharers.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/destination.h"
#include "base/search.h"
#include "base/temporary.h"
#include "live/replay/supplier.h"
#include "live/replay/turn_order.h"

#define WAIT_MS 100

struct sharer {
	bool has_begun, has_turn;
	int socket; /* once it has begun; -1 when it has no duties left */
	uint32_t awaited; /* the turn, or 0 */
};

struct sharers {
	struct qemus *qemus;
	struct supplier *supplier; /* with a shared file of its own */
	uint32_t debugged_log;
	struct turn_order order; /* its duties are those that are left */
	struct sharer *each; /* by log */
	size_t turns_over;
	int journal; /* or -1 */
	struct qt_error failure; /* that keeps the next turn from ending */
	struct {
		struct replay_request request;
		uint8_t bytes[REPLAY_PIECE];
	} packet;
};

static int fail_to_keep(struct qt_error *error)
{
	return qt_fail(error, QT_EIO,
		       "cannot keep what other processes write in a temporary file: %s; set TMPDIR "
		       "to a folder with room",
		       strerror(errno));
}

int sharers_new(const struct input_supply *inputs, struct qemus *qemus, uint32_t debugged_log,
		struct sharers **out, struct qt_error *error)
{
	struct sharers *sharers = *out = calloc(1, sizeof(*sharers));

	if (!sharers)
		return qt_fail(error, QT_ENOMEM, "out of memory");
	sharers->qemus = qemus;
	sharers->debugged_log = debugged_log;
	sharers->journal = temporary_open(temporary_folder(), 0600);
	if (sharers->journal < 0)
		return fail_to_keep(error);
	int err = turn_order_read(&sharers->order, inputs, error);

	if (err)
		return err;
	sharers->each = calloc(sharers->order.log_count, sizeof(*sharers->each));
	return sharers->each ? supplier_start(inputs, NULL, &sharers->supplier, error)
			     : qt_fail(error, QT_ENOMEM, "out of memory");
}

/* A process that has gone is noticed at its next request. @fd may be -1. */
static void reply(int socket, const void *bytes, size_t size, int fd)
{
	struct replay_reply head = { 0 };
	struct iovec parts[] = { { &head, sizeof(head) }, { (void *)bytes, size } };

	send_packet(socket, parts, 2, fd);
}

static int start_program(struct sharers *sharers, uint32_t log, struct qt_error *error)
{
	int ends[2];
	int err = qemus_make_socket(ends, error);

	if (err)
		return err;
	sharers->each[log] = (struct sharer){ .has_begun = true, .socket = ends[0] };
	return qemus_start_sharer(sharers->qemus, log, sharers->debugged_log, ends[1], error);
}

/* A child with no duties finds its socket closed. */
static int take_fork(struct sharers *sharers, uint32_t log, uint32_t child, struct qt_error *error)
{
	struct log_outline *logs = sharers->order.logs;
	int ends[2];
	int err = qemus_make_socket(ends, error);

	if (err)
		return err;
	if (child < sharers->order.log_count && logs[child].parent == log && logs[child].duties &&
	    !sharers->each[child].has_begun) {
		sharers->each[child] = (struct sharer){ .has_begun = true, .socket = ends[0] };
		logs[log].duties--;
	} else {
		close(ends[0]);
	}
	reply(sharers->each[log].socket, NULL, 0, ends[1]);
	close(ends[1]);
	return 0;
}

static void take_wait(struct sharers *sharers, uint32_t log, uint32_t turn)
{
	struct sharer *sharer = &sharers->each[log];
	size_t *duties = &sharers->order.logs[log].duties;

	sharers->turns_over += sharer->has_turn;
	*duties -= sharer->has_turn;
	sharer->has_turn = false;
	sharer->awaited = turn;
	if (!*duties) {
		close(sharer->socket);
		sharer->socket = -1;
	} else if (!turn) {
		reply(sharer->socket, NULL, 0, -1);
	}
}

static int take_request(struct sharers *sharers, uint32_t log, struct qt_error *error)
{
	const struct replay_request *request = &sharers->packet.request;
	const int socket = sharers->each[log].socket;
	ssize_t size =
		TEMP_FAILURE_RETRY(recv(socket, &sharers->packet, sizeof(sharers->packet), 0));

	if (size < (ssize_t)sizeof(*request))
		return supplier_explain_end(sharers->supplier, sharers->qemus, error);
	switch (request->question) {
	case SHARER_AWAIT_TURN:
		take_wait(sharers, log, request->number);
		return 0;
	case SHARER_FORK:
		return take_fork(sharers, log, request->number, error);
	case SHARER_NOTE:
		return write_all(sharers->journal, sharers->packet.bytes,
				 (size_t)size - sizeof(*request))
			       ? 0
			       : fail_to_keep(error);
	default:
		supplier_answer(sharers->supplier, socket, request);
		return 0;
	}
}

/* Serve the process that has the next turn, or the one that must first fork. */
static int go_on(struct sharers *sharers, struct qt_error *error)
{
	const struct shared_turn turn = sharers->order.turns[sharers->turns_over];
	uint32_t log = turn.log;

	while (!sharers->each[log].has_begun && sharers->order.logs[log].parent)
		log = sharers->order.logs[log].parent;
	struct sharer *sharer = &sharers->each[log];

	if (!sharer->has_begun)
		return start_program(sharers, log, error);
	if (sharer->socket < 0 ||
	    (sharer->awaited && (sharer->awaited != turn.number || log != turn.log)))
		return qt_fail(
			error, QT_EGUEST,
			"the replay departs from the recording: a turn at shared memory never "
			"comes");
	if (sharer->awaited) {
		sharer->awaited = 0;
		sharer->has_turn = true;
		reply(sharer->socket, NULL, 0, -1);
	}
	return poll(&(struct pollfd){ sharer->socket, POLLIN }, 1, WAIT_MS) > 0
		       ? take_request(sharers, log, error)
		       : 0;
}

static int run_before(struct sharers *sharers, uint32_t turn, const struct progress *progress,
		      struct qt_error *error)
{
	const struct turn_order *order = &sharers->order;
	const size_t wanted = SEARCH_FIRST(i, order->turn_count, order->turns[i].number >= turn);

	while (!progress_tell(progress, "replaying the processes that share memory",
			      sharers->turns_over, order->turn_count)) {
		if (sharers->turns_over >= wanted)
			return 0;
		if (sharers->failure.code || go_on(sharers, &sharers->failure))
			return qt_fail(error, sharers->failure.code,
				       "in a process that shares memory with this one: %s",
				       sharers->failure.message);
	}
	return qt_fail(error, QT_EINVAL, "interrupted");
}

int sharers_answer(struct sharers *sharers, int socket, const struct replay_request *request,
		   const struct progress *progress, struct qt_error *error)
{
	int err = run_before(sharers, request->number, progress, error);

	if (err)
		return err;
	ssize_t size = pread(sharers->journal, sharers->packet.bytes, REPLAY_PIECE,
			     (off_t)request->offset);

	if (size < 0)
		return fail_to_keep(error);
	reply(socket, sharers->packet.bytes, (size_t)size, -1);
	return 0;
}

void sharers_free(struct sharers *sharers)
{
	if (!sharers)
		return;
	for (size_t log = 0; sharers->each && log < sharers->order.log_count; log++) {
		if (sharers->each[log].has_begun && sharers->each[log].socket >= 0)
			close(sharers->each[log].socket);
	}
	if (sharers->journal >= 0)
		close(sharers->journal);
	supplier_stop(sharers->supplier);
	turn_order_free(&sharers->order);
	free(sharers->each);
	free(sharers);
}
