/*
 * How a debugger learns what other processes write to the memory that its process shares. A second
 * replay runs all the sharers, each with a socket of its own, and they note their writes in one
 * journal. Before each of its turns, the debugged process takes from that what it has missed.
 *
 * An area is an object's number; or if it is anonymous, that of the log which maps it times 2^32,
 * plus a serial number.
 */
#ifndef WIRE_SHARERS_H
#define WIRE_SHARERS_H

#include "wire/debugger.h"

#define JOURNAL_PAGE 4096U

/* In the place of an enum replay_question. */
enum sharer_question {
	/* Its turn is over, if it has one. The reply comes when that with this number does; or 0.
	 */
	SHARER_AWAIT_TURN = DEBUG_REPORT + 1,
	SHARER_FORK, /* the reply has the socket for the child, which has this log */
	SHARER_NOTE, /* whole entries follow, and there is no reply */
	/* From the debugged process, as for a log. All turns before this number are in it. */
	SHARER_READ_JOURNAL,
};

/* Of one page. Runs follow it, and nothing is aligned. */
struct journal_entry {
	uint64_t area, offset;
	struct debug_writer writer; /* the last */
	uint32_t turn;
	uint32_t size; /* of the runs */
};

/* Its bytes follow it. */
struct journal_run {
	uint16_t start, size;
};

#endif
