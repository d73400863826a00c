#include "debug/session.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/escape.h"
#include "wire/pipe.h"

#define PROGRESS_NS 2000000000U
#define LONGEST_LINE 1200

int reply_text(struct qt_debug *debug, const char *text)
{
	fputs(text, debug->reply);
	return 0;
}

int reply_failure(struct qt_debug *debug)
{
	return reply_text(debug, "E01");
}

static void put_hex(char *text, uint8_t byte)
{
	static const char digits[] = "0123456789abcdef";

	text[0] = digits[byte / 16];
	text[1] = digits[byte % 16];
}

void reply_hex(struct qt_debug *debug, const void *bytes, size_t size)
{
	char pair[2];

	for (size_t i = 0; i < size; i++) {
		put_hex(pair, ((const uint8_t *)bytes)[i]);
		fwrite(pair, 1, sizeof(pair), debug->reply);
	}
}

void reply_thread(struct qt_debug *debug, int32_t tid)
{
	if (debug->has_processes)
		fprintf(debug->reply, "p%x.",
			debug->timeline.machine ? 1U : (unsigned)debug->timeline.process->pid);
	fprintf(debug->reply, "%x", (unsigned)tid);
}

/* The line may hold a guest's text, and goes to a terminal. */
void session_say(struct qt_debug *debug, const char *format, ...)
{
	char line[LONGEST_LINE], safe[ESCAPE_GROWTH * LONGEST_LINE + 1];
	char packet[1 + 2 * sizeof(safe)] = "O";
	size_t size = 1;
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	char *end = escape_into(QT_FORMAT_TEXT, line, strlen(line), safe);

	*end++ = '\n';
	if (debug->says_in_reply) {
		reply_hex(debug, safe, (size_t)(end - safe));
		return;
	}
	for (const char *at = safe; at < end; at++, size += 2)
		put_hex(packet + size, (uint8_t)*at);
	connection_send(&debug->connection, packet, size);
}

bool session_tell_progress(struct qt_debug *debug, const char *activity, double share)
{
	uint64_t now = monotonic_ns();

	if (now - debug->told_at > PROGRESS_NS) {
		debug->told_at = now;
		session_say(debug, "qtrail: %s, %.0f%%", activity, 100 * share);
	}
	return connection_is_interrupted(&debug->connection);
}

bool session_was_interrupted(const struct qt_debug *debug)
{
	return debug->opts.was_interrupted && debug->opts.was_interrupted(debug->opts.context);
}

bool session_is_cancelled(struct qt_debug *debug)
{
	debug->is_cancelled |= debug->is_in_monitor && session_was_interrupted(debug);
	return debug->is_cancelled;
}

int session_ask(struct qt_debug *debug, struct debug_order order, struct replica_answer *answer,
		struct qt_error *error)
{
	return player_order(&debug->player, order, NULL, 0, answer, error);
}

int session_end_move(struct qt_debug *debug, int result, const struct qt_error *cause,
		     struct qt_error *error)
{
	struct stop *stop = &debug->mover.stop;

	debug->changed.tid = 0;
	if (result < 0) {
		session_say(debug, "qtrail: %s", cause->message);
		stop->kind = connection_is_interrupted(&debug->connection) ? STOP_INTERRUPT
									   : STOP_FAILURE;
		debug->is_returning = true;
		result = player_go(&debug->player, stop->moment, UINT64_MAX, error);
		debug->is_returning = false;
	}
	debug->selected_tid = stop->thread->tid;
	return result;
}

/* What is not known gets an empty reply. */
static int handle_packet(struct qt_debug *debug, struct qt_error *error)
{
	const struct packet_kind *const lists[] = { machine_packets, state_packets,
						    running_packets, query_packets,
						    file_packets,    thread_local_packets,
						    monitor_packets };
	const struct packet_reader *reader = &debug->connection.reader;

	for (size_t i = !debug->timeline.machine; i < QT_COUNT(lists); i++) {
		for (const struct packet_kind *kind = lists[i]; kind->format; kind++) {
			enum request_match match = request_parse(kind->format, reader->bytes,
								 reader->size, &debug->request);

			if (match == REQUEST_MALFORMED)
				return reply_failure(debug);
			if (match == REQUEST_MATCHES)
				return kind->handle ? kind->handle(debug, error)
						    : reply_text(debug, kind->fixed_reply);
		}
	}
	return 0;
}

static int answer_packet(struct qt_debug *debug, struct qt_error *error)
{
	char *bytes = NULL;
	size_t size = 0;

	debug->told_at = monotonic_ns();
	debug->reply = open_memstream(&bytes, &size);
	if (!debug->reply)
		return qt_fail(error, QT_ENOMEM, "out of memory");
	int err = handle_packet(debug, error);
	bool is_whole = !ferror(debug->reply);

	debug->is_in_monitor = debug->says_in_reply = debug->is_cancelled = false;
	is_whole &= !fclose(debug->reply);
	if (!err && !(is_whole && connection_send(&debug->connection, bytes, size)))
		err = qt_fail(error, QT_ENOMEM, "out of memory");
	free(bytes);
	return err;
}

int qt_debug_serve(struct qt_debug *debug, int input, int output, struct qt_error *error)
{
	int err = 0;

	if (debug->is_serving)
		return qt_fail(error, QT_EINVAL, "a replay is served to only one debugger");
	debug->is_serving = true;
	debug->connection.input = input;
	debug->connection.output = output;
	while (!err && !debug->is_over && connection_receive(&debug->connection))
		err = answer_packet(debug, error);
	return err;
}
