/*
 * The QEMUs of a replay: the first, and one for each exec. Their command line takes nothing from
 * the trace but the guest's architecture; a whole machine's takes what machine_words.h allows.
 */
#ifndef LIVE_REPLAY_QEMUS_H
#define LIVE_REPLAY_QEMUS_H

#include <limits.h>

#include "live/capture/session.h"
#include "live/launch/machine_launch.h"

struct qemus {
	const struct session *session;
	char path[PATH_MAX];
	struct machine_launch machine;
	int socket, their_socket;
	int complaints, their_complaints; /* a pipe, for their standard error */
	/* The first. All are in its process group, which lasts until it is waited for. */
	pid_t leader;
	pid_t *others; /* that have not been waited for */
	size_t count, capacity;
};

void qemus_init(struct qemus *qemus);

/* Find the QEMU for @file, building it if need be, and start the first. */
int qemus_prepare(struct qemus *qemus, const struct session *session, const struct feed *file,
		  struct qt_error *error);

/* Likewise with no session, for a debugger. @logs are as in plugin/debug/debugger.h. */
int qemus_prepare_debugged(struct qemus *qemus, const struct feed *file, const char *logs,
			   struct qt_error *error);

/* After that, start one as in plugin/debug/sharer.h. It gets @socket, which is closed here. */
int qemus_start_sharer(struct qemus *qemus, uint32_t log, uint32_t debugged_log, int socket,
		       struct qt_error *error);

/* Of the kind that each has to qtrail. */
int qemus_make_socket(int ends[2], struct qt_error *error);

/* Start one for the process that has the log @number, in @slot of the pipe. */
int qemus_start(struct qemus *qemus, uint32_t slot, uint32_t number, struct qt_error *error);

/* Whether any has printed something, and if so its first line. */
bool qemus_complaint(const struct qemus *qemus, struct qt_error *text);

/* Kill them all, with the processes that they have forked. */
void qemus_end(struct qemus *qemus);

#endif
