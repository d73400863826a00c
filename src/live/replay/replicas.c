#include "live/replay/replicas.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/array.h"
#include "live/replay/sharers.h"
#include "live/replay/supplier.h"
#include "live/replay/turn_order.h"
#include "wire/input_log.h"

#define WAIT_MS 250
#define PATIENCE_NS 1000000000U
#define LONGEST_ANSWER ((size_t)16 << 20)
#define LONGEST_LOGS 8192

struct replicas {
	const struct feed *file;
	const struct qt_process *process;
	const struct progress *progress;
	struct qemus qemus;
	struct sharers *sharers; /* NULL until their journal is wanted */
	bool refuses_journal;
	uint64_t sent_at; /* the latest run, in ns */
	struct supplier *supplier; /* NULL for a whole machine */
	uint8_t *answer;
	size_t answer_size, answer_capacity;
	size_t report_size; /* what follows the report in the packet */
	union {
		struct replay_request request;
		struct debug_report report;
		uint8_t bytes[sizeof(struct debug_report) + REPLAY_PIECE];
	} packet;
};

static bool log_is_of(const struct input_supply *inputs, uint64_t input, int32_t pid)
{
	uint8_t head[2 * LOG_MAX_HEAD];
	size_t size = MIN_OF(inputs->size(inputs->context, input), sizeof(head));
	struct log_record record;

	return !inputs->read(inputs->context, input, 0, head, size, NULL) &&
	       log_decode(head, size, &record) > 0 && record.kind == LOG_BEGIN &&
	       record.numbers[1] == (uint64_t)pid;
}

/* The processes that have one pid come in the order of their logs. Returns 0 if it has none. */
static uint32_t find_log(const struct feed *file, const struct qt_process *process)
{
	uint32_t earlier = 0;

	for (uint32_t id = 0; id < process->id; id++)
		earlier += qt_trace_process(file->trace, id)->pid == process->pid;
	for (uint32_t log = 0; (log = log_after(&file->inputs, log));) {
		if (log_is_of(&file->inputs, input_id(INPUT_LOG, log), process->pid) && !earlier--)
			return log;
	}
	return 0;
}

/* The logs from the last exec before @process down to it, written from the end of @text. */
static int list_logs(const struct feed *file, const struct qt_process *process,
		     char text[LONGEST_LOGS], const char **logs, struct qt_error *error)
{
	char *start = text + LONGEST_LOGS - 1;

	*start = '\0';
	for (; process; process = process->forked ? process->parent : NULL) {
		uint32_t log = find_log(file, process);
		char number[16];
		int length = snprintf(number, sizeof(number), ":%u", log);

		if (!log)
			return qt_fail(error, QT_ECORRUPT,
				       "the trace lacks the inputs of process %u", process->id);
		if (start - text < length)
			return qt_fail(error, QT_ENOTSUP, "the process is too many forks deep");
		start -= length;
		memcpy(start, number, (size_t)length);
	}
	*logs = start + 1;
	return 0;
}

const struct qt_process *replicas_process_of(const struct replicas *replicas,
					     struct debug_writer writer)
{
	const struct qt_stream *stream;

	for (uint32_t id = 0; writer.log && (stream = qt_trace_stream(replicas->file->trace, id));
	     id++) {
		if (stream->tid == writer.tid &&
		    find_log(replicas->file, stream->process) == writer.log)
			return stream->process;
	}
	return NULL;
}

static int explain_end(struct replicas *replicas, struct qt_error *error)
{
	return supplier_explain_end(replicas->supplier, &replicas->qemus, error);
}

void replicas_refuse_journal(struct replicas *replicas, bool refuses)
{
	replicas->refuses_journal = refuses;
}

/* A run that is stopped is lost, so one that ends soon is left to do so. */
static bool tell_patiently(void *context, const char *activity, double share)
{
	const struct replicas *replicas = context;

	return replicas->progress->tell(replicas->progress->context, activity, share) &&
	       monotonic_ns() - replicas->sent_at > PATIENCE_NS;
}

static int give_journal(struct replicas *replicas, int replica, struct qt_error *error)
{
	if (replicas->refuses_journal)
		return qt_fail(error, QT_EINVAL, "interrupted");
	int err = replicas->sharers ? 0
				    : sharers_new(&replicas->file->inputs, &replicas->qemus,
						  find_log(replicas->file, replicas->process),
						  &replicas->sharers, error);

	if (!err)
		return sharers_answer(replicas->sharers, replica, &replicas->packet.request,
				      &(struct progress){ tell_patiently, replicas }, error);
	sharers_free(replicas->sharers);
	replicas->sharers = NULL;
	return err;
}

/* Take its next packet, and answer that if it is a question. Returns whether it is a report. */
static int take_packet(struct replicas *replicas, int replica, struct qt_error *error)
{
	ssize_t size =
		TEMP_FAILURE_RETRY(recv(replica, &replicas->packet, sizeof(replicas->packet), 0));

	if (size < (ssize_t)sizeof(struct debug_report))
		return explain_end(replicas, error);
	replicas->report_size = (size_t)size - sizeof(struct debug_report);
	if (replicas->packet.report.question == DEBUG_REPORT)
		return 1;
	if (!replicas->supplier)
		return wire_damaged(error, "a question from a machine");
	if (replicas->packet.request.question == SHARER_READ_JOURNAL)
		return give_journal(replicas, replica, error);
	supplier_answer(replicas->supplier, replica, &replicas->packet.request);
	return 0;
}

static int take_stop(struct replicas *replicas, int replica, struct debug_stop *stop,
		     struct qt_error *error)
{
	int result = take_packet(replicas, replica, error);

	if (result <= 0)
		return result;
	const struct replica_answer answer = { replicas->packet.report.error,
					       replicas->packet.bytes + sizeof(struct debug_report),
					       replicas->report_size };

	result = replica_answer_into(&answer, stop, sizeof(*stop), error);
	return result ? result : 1;
}

int replicas_await_stop(struct replicas *replicas, const int *running, size_t count, bool waits,
			size_t *which, struct debug_stop *stop, struct qt_error *error)
{
	struct pollfd polls[MOST_RUNNING_REPLICAS];
	int result = 0;

	for (size_t i = 0; i < count; i++)
		polls[i] = (struct pollfd){ running[i], POLLIN };
	while (!result) {
		int ready = (int)TEMP_FAILURE_RETRY(poll(polls, count, waits ? -1 : 0));

		if (ready <= 0)
			return ready ? qt_fail(error, QT_ENOMEM, "out of memory") : 0;
		for (size_t i = 0; !result && i < count; i++) {
			*which = i;
			if (polls[i].revents)
				result = take_stop(replicas, running[i], stop, error);
		}
	}
	return result;
}

int replicas_start(const struct feed *file, const struct qt_process *process,
		   const struct progress *progress, struct debug_stop *stop, struct replicas **out,
		   struct qt_error *error)
{
	struct replicas *replicas = calloc(1, sizeof(*replicas));
	char text[LONGEST_LOGS];
	const char *logs = "0";
	bool is_machine = qt_trace_info(file->trace)->system;

	*out = replicas;
	if (!replicas)
		return qt_fail(error, QT_ENOMEM, "out of memory");
	replicas->file = file;
	replicas->process = process;
	replicas->progress = progress;
	qemus_init(&replicas->qemus);
	int result = is_machine ? 0 : list_logs(file, process, text, &logs, error);

	if (!result && !is_machine)
		result = supplier_start(&file->inputs, NULL, &replicas->supplier, error);
	if (!result)
		result = qemus_prepare_debugged(&replicas->qemus, file, logs, error);
	while (!result) {
		progress_tell(progress, "starting the replay", 0, 1);
		if (poll(&(struct pollfd){ replicas->qemus.socket, POLLIN }, 1, WAIT_MS) > 0)
			result = take_stop(replicas, replicas->qemus.socket, stop, error);
	}
	return result < 0 ? result : replicas->qemus.socket;
}

/* Add one piece to the answer, and return its size. */
static int exchange(struct replicas *replicas, int replica, struct iovec parts[2], int fd,
		    struct qt_error *error)
{
	int result = send_packet(replica, parts, 2, fd) ? 0 : explain_end(replicas, error);

	while (!result)
		result = take_packet(replicas, replica, error);
	if (result < 0)
		return result;
	int size = (int)replicas->report_size;
	size_t whole = replicas->answer_size + (size_t)size;

	if (whole > LONGEST_ANSWER ||
	    !ARRAY_RESERVE(replicas->answer, replicas->answer_capacity, whole + 1))
		return qt_fail(error, QT_ENOMEM, "out of memory");
	memcpy(replicas->answer + replicas->answer_size,
	       replicas->packet.bytes + sizeof(struct debug_report), (size_t)size);
	replicas->answer_size = whole;
	return size;
}

static int converse(struct replicas *replicas, int replica, struct debug_order order,
		    struct iovec data, int fd, struct replica_answer *answer,
		    struct qt_error *error)
{
	struct iovec parts[] = { { &order, sizeof(order) }, data };
	int size;

	replicas->answer_size = 0;
	while ((size = exchange(replicas, replica, parts, fd, error)) == REPLAY_PIECE)
		order.offset = replicas->answer_size;
	*answer = (struct replica_answer){ replicas->packet.report.error, replicas->answer,
					   replicas->answer_size };
	return MIN_OF(size, 0);
}

int replicas_order(struct replicas *replicas, int replica, struct debug_order order,
		   const void *bytes, size_t size, struct replica_answer *answer,
		   struct qt_error *error)
{
	return converse(replicas, replica, order, (struct iovec){ (void *)bytes, size }, -1, answer,
			error);
}

int replicas_send(struct replicas *replicas, int replica, struct debug_order order,
		  const void *bytes, size_t size, struct qt_error *error)
{
	struct iovec parts[] = { { &order, sizeof(order) }, { (void *)bytes, size } };

	replicas->sent_at = monotonic_ns();
	return send_packet(replica, parts, 2, -1) ? 0 : explain_end(replicas, error);
}

int replica_answer_into(const struct replica_answer *answer, void *out, size_t size,
			struct qt_error *error)
{
	if (answer->error)
		return qt_fail(error, QT_EGUEST, "the replay's QEMU cannot go on: %s",
			       strerror(answer->error));
	if (answer->size != size)
		return wire_damaged(error, "an answer of the wrong size");
	memcpy(out, answer->bytes, size);
	return 0;
}

int replicas_copy(struct replicas *replicas, int replica, struct qt_error *error)
{
	struct replica_answer answer;
	int ends[2];
	int err = qemus_make_socket(ends, error);

	if (err)
		return err;
	err = converse(replicas, replica, (struct debug_order){ DEBUG_COPY }, (struct iovec){ 0 },
		       ends[1], &answer, error);

	if (!err && answer.error)
		err = qt_fail(error, QT_EGUEST, "the replay's QEMU cannot be copied: %s",
			      strerror(answer.error));
	close(ends[1]);
	if (err)
		close(ends[0]);
	return err ? err : ends[0];
}

void replicas_free(struct replicas *replicas)
{
	if (!replicas)
		return;
	sharers_free(replicas->sharers);
	supplier_stop(replicas->supplier);
	qemus_end(&replicas->qemus);
	free(replicas->answer);
	free(replicas);
}
