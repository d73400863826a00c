#include "live/replay/supplier.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/array.h"
#include "base/thread.h"
#include "catalog/stored_files.h"

#define FILES_KEPT 128

struct supplier {
	const struct input_supply *inputs;
	struct qemus *qemus;
	pthread_t thread;
	_Atomic bool busy;
	int shared; /* or -1 */

	pthread_mutex_t lock; /* for these two */
	struct qt_error failure; /* the first */
	struct kept_file {
		uint32_t number;
		int fd; /* or -1 */
	} files[FILES_KEPT]; /* by the low bits of the number */

	struct {
		struct replay_reply head;
		uint8_t bytes[REPLAY_PIECE];
	} reply;
};

/* What goes with a reply. */
struct answer {
	size_t size;
	int fd; /* which is closed once it is sent; or -1 */
};

static int reopen(int fd, int flags, struct qt_error *error)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	fd = open(path, flags | O_CLOEXEC);
	return fd < 0 ? qt_fail(error, QT_EIO, "cannot open %s: %s", path, strerror(errno)) : fd;
}

int supplier_open_file(void *supplier, uint32_t number, struct qt_error *error)
{
	struct supplier *own = supplier;
	struct kept_file *file = &own->files[number % FILES_KEPT];

	pthread_mutex_lock(&own->lock);
	if (file->fd >= 0 && file->number != number)
		close(file->fd);
	if (file->fd < 0 || file->number != number)
		*file = (struct kept_file){
			number, input_extract(own->inputs, input_id(INPUT_FILE, number), error)
		};
	int result = file->fd < 0 ? file->fd : reopen(file->fd, O_RDONLY, error);

	pthread_mutex_unlock(&own->lock);
	return result;
}

static int open_shared(struct supplier *supplier, struct qt_error *error)
{
	if (supplier->shared < 0)
		supplier->shared = memfd_create("qtrail-replay", MFD_CLOEXEC);
	if (supplier->shared < 0 || ftruncate(supplier->shared, (off_t)REPLAY_SHARED_BYTES))
		return qt_fail(error, QT_EIO, "cannot make the guest's shared memory: %s%s",
			       strerror(errno), errno == EFBIG ? "; raise `ulimit -f`" : "");
	return reopen(supplier->shared, O_RDWR, error);
}

static int read_log(struct supplier *supplier, const struct replay_request *request, size_t *size,
		    struct qt_error *error)
{
	const struct input_supply *inputs = supplier->inputs;
	uint64_t input = input_id(INPUT_LOG, request->number);
	uint64_t whole = inputs->size(inputs->context, input);

	*size = request->offset < whole ? MIN_OF(whole - request->offset, REPLAY_PIECE) : 0;
	return *size ? inputs->read(inputs->context, input, request->offset, supplier->reply.bytes,
				    *size, error)
		     : 0;
}

static int answer_request(struct supplier *supplier, const struct replay_request *request,
			  struct answer *answer, struct qt_error *error)
{
	switch (request->question) {
	case REPLAY_READ_LOG:
		return read_log(supplier, request, &answer->size, error);
	case REPLAY_OPEN_FILE:
		return answer->fd = supplier_open_file(supplier, request->number, error);
	case REPLAY_OPEN_SHARED:
		return answer->fd = open_shared(supplier, error);
	case REPLAY_START:
		return supplier->qemus
			       ? qemus_start(supplier->qemus, request->slot, request->number, error)
			       : wire_damaged(error, "a question");
	default:
		return wire_damaged(error, "a question");
	}
}

bool send_packet(int socket, struct iovec *parts, size_t count, int fd)
{
	union {
		struct cmsghdr aligned;
		char bytes[CMSG_SPACE(sizeof(int))];
	} control = { .bytes = { 0 } };
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = count };

	if (fd >= 0) {
		message.msg_control = &control;
		message.msg_controllen = sizeof(control);
		control.aligned.cmsg_len = CMSG_LEN(sizeof(int));
		control.aligned.cmsg_level = SOL_SOCKET;
		control.aligned.cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(&control.aligned), &fd, sizeof(int));
	}
	return TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL)) >= 0;
}

void supplier_answer(struct supplier *supplier, int socket, const struct replay_request *request)
{
	struct answer answer = { .fd = -1 };
	struct qt_error error;

	supplier->busy = true;
	bool failed = answer_request(supplier, request, &answer, &error) < 0;

	supplier->busy = false;
	if (failed) {
		pthread_mutex_lock(&supplier->lock);
		if (!supplier->failure.code)
			supplier->failure = error;
		pthread_mutex_unlock(&supplier->lock);
		answer.size = 0;
	}
	supplier->reply.head.error = failed ? EIO : 0;
	struct iovec data = { &supplier->reply, sizeof(supplier->reply.head) + answer.size };

	send_packet(socket, &data, 1, answer.fd);
	if (answer.fd >= 0)
		close(answer.fd);
}

static void *serve(void *argument)
{
	struct supplier *supplier = argument;
	struct replay_request request = { 0 };

	while (recv(supplier->qemus->socket, &request, sizeof(request), 0) > 0)
		supplier_answer(supplier, supplier->qemus->socket, &request);
	/* Whoever asks from now on gets an error, and does not wait. */
	shutdown(supplier->qemus->socket, SHUT_RDWR);
	return NULL;
}

int supplier_start(const struct input_supply *inputs, struct qemus *qemus, struct supplier **out,
		   struct qt_error *error)
{
	struct supplier *supplier = calloc(1, sizeof(*supplier));

	if (!supplier)
		return qt_fail(error, QT_ENOMEM, "out of memory");
	supplier->inputs = inputs;
	supplier->qemus = qemus;
	supplier->shared = -1;
	for (size_t i = 0; i < FILES_KEPT; i++)
		supplier->files[i].fd = -1;
	pthread_mutex_init(&supplier->lock, NULL);
	if (qemus && spawn_thread(&supplier->thread, serve, supplier)) {
		free(supplier);
		return qt_fail(error, QT_ENOMEM, "out of threads; raise `ulimit -u`");
	}
	*out = supplier;
	return 0;
}

bool supplier_is_busy(const struct supplier *supplier)
{
	return supplier->busy;
}

bool supplier_failure(struct supplier *supplier, struct qt_error *cause)
{
	pthread_mutex_lock(&supplier->lock);
	struct qt_error failure = supplier->failure;

	pthread_mutex_unlock(&supplier->lock);
	if (failure.code && cause)
		*cause = failure;
	return failure.code;
}

int supplier_explain_end(struct supplier *supplier, const struct qemus *qemus,
			 struct qt_error *error)
{
	static const char own[] = "QEMU said: qtrail: ";
	struct qt_error cause;

	if (!(supplier && supplier_failure(supplier, &cause)) && !qemus_complaint(qemus, &cause))
		return qt_fail(error, QT_EGUEST,
			       "the replay's QEMU has ended before the recording");
	bool is_own = strncmp(cause.message, own, strlen(own)) == 0;

	return qt_fail(error, QT_EGUEST, "%s", cause.message + (is_own ? strlen(own) : 0));
}

void supplier_stop(struct supplier *supplier)
{
	if (!supplier)
		return;
	if (supplier->qemus) {
		shutdown(supplier->qemus->socket, SHUT_RDWR);
		pthread_join(supplier->thread, NULL);
	}
	for (size_t i = 0; i < FILES_KEPT; i++) {
		if (supplier->files[i].fd >= 0)
			close(supplier->files[i].fd);
	}
	if (supplier->shared >= 0)
		close(supplier->shared);
	pthread_mutex_destroy(&supplier->lock);
	free(supplier);
}
