/*
 * The replay of all the processes that share memory, and their journal: see wire/sharers.h. It runs
 * one of them at a time, and only as far as it has been asked for.
 */
#ifndef LIVE_REPLAY_SHARERS_H
#define LIVE_REPLAY_SHARERS_H

#include "base/progress.h"
#include "live/replay/qemus.h"
#include "wire/sharers.h"

struct sharers;

/* They are started in @qemus. The caller frees *@out, even after a failure. */
int sharers_new(const struct input_supply *inputs, struct qemus *qemus, uint32_t debugged_log,
		struct sharers **out, struct qt_error *error);

/* Answer a SHARER_READ_JOURNAL. If the user stops that, it fails, but may be asked again. */
int sharers_answer(struct sharers *sharers, int socket, const struct replay_request *request,
		   const struct progress *progress, struct qt_error *error);

/* Accepts NULL. */
void sharers_free(struct sharers *sharers);

#endif
