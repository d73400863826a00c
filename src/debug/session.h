/* A debugger's session, and the handlers of its packets. */
#ifndef DEBUG_SESSION_H
#define DEBUG_SESSION_H

#include <stdio.h>

#include <qtrail/debug.h>

#include "arch/arch.h"
#include "debug/connection.h"
#include "debug/moves.h"
#include "debug/request.h"

struct qt_debug {
	struct qt_debug_opts opts;
	const struct arch *arch;
	struct progress progress;
	struct chunk_reader reader;
	struct timeline timeline;
	struct player player;
	struct mover mover;

	bool is_serving, is_over;
	struct connection connection;
	struct request request;
	FILE *reply;
	uint64_t told_at; /* in ns: when progress last was, or the packet came */
	/* What the debugger understands. */
	bool has_processes, has_software_breaks, has_hardware_breaks, has_no_resumed;
	bool follows_jumps, has_asked_for_libraries, is_lldb;
	bool has_jumped; /* since it last asked */
	/*
	 * gdb gives a monitor command up at Ctrl-C, if any packet but the last comes. So during
	 * one, progress goes to the caller; and after a jump, what is said goes in the reply.
	 */
	bool is_in_monitor, says_in_reply;
	bool is_cancelled; /* that command, by Ctrl-C */
	bool is_returning; /* to the last stop, after a failure; that cannot be interrupted */
	bool is_reversed; /* so that every move is backwards */
	int32_t selected_tid, resumed_tid; /* the second may be 0 */

	/* A thread whose registers the debugger has changed, as it does to call a function. */
	struct changed_thread {
		int32_t tid; /* or 0 */
		struct debug_pointers before;
		bool has_trapped;
	} changed;

	struct open_file *files; /* by descriptor */
	size_t file_capacity;
};

/* It writes the reply to debug->request. A failure ends the session. */
typedef int packet_handler(struct qt_debug *debug, struct qt_error *error);

/* Each list ends with a NULL format, which is as for request_parse(). */
struct packet_kind {
	const char *format;
	packet_handler *handle;
	const char *fixed_reply; /* in the place of a handler */
};

extern const struct packet_kind running_packets[], state_packets[], query_packets[], file_packets[],
	thread_local_packets[], monitor_packets[], machine_packets[];

/* session.c. The first two return 0. */
int reply_text(struct qt_debug *debug, const char *text);
int reply_failure(struct qt_debug *debug);
void reply_hex(struct qt_debug *debug, const void *bytes, size_t size);
void reply_thread(struct qt_debug *debug, int32_t tid);
/* Show a line to the user, while a move or a monitor command is under way. */
void session_say(struct qt_debug *debug, const char *format, ...) QT_PRINTF(2, 3);
/* The progress of a session that is being served. */
bool session_tell_progress(struct qt_debug *debug, const char *activity, double share);
/* As the option of that name. */
bool session_was_interrupted(const struct qt_debug *debug);
/* Whether Ctrl-C has come during the present monitor command of gdb's. */
bool session_is_cancelled(struct qt_debug *debug);
/* Give the runner an order that has no bytes. */
int session_ask(struct qt_debug *debug, struct debug_order order, struct replica_answer *answer,
		struct qt_error *error);
/* After a move with this @result: if that failed, show @cause and return to the last stop. */
int session_end_move(struct qt_debug *debug, int result, const struct qt_error *cause,
		     struct qt_error *error);

/* state.c. The first returns 1, or 0 if there is no such thread. */
int read_pointers(struct qt_debug *debug, int32_t tid, struct debug_pointers *pointers,
		  struct qt_error *error);

/* queries.c. Reply to a qXfer with the part that it wants of what @write replies. */
int reply_document(struct qt_debug *debug, packet_handler *write, struct qt_error *error);

/* files.c */
void close_files(struct qt_debug *debug);

#endif
