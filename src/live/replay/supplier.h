/* The thread that answers a replay's QEMUs, which can open nothing themselves: see wire/replay.h.
 */
#ifndef LIVE_REPLAY_SUPPLIER_H
#define LIVE_REPLAY_SUPPLIER_H

#include <sys/uio.h>

#include "live/replay/qemus.h"

struct supplier;

/*
 * From now until it is stopped, only the supplier starts any of @qemus. If that is NULL it has no
 * thread, and the caller gives it the requests.
 */
int supplier_start(const struct input_supply *inputs, struct qemus *qemus, struct supplier **out,
		   struct qt_error *error);

void supplier_answer(struct supplier *supplier, int socket, const struct replay_request *request);

/* Send one packet, with the descriptor @fd unless that is -1. */
bool send_packet(int socket, struct iovec *parts, size_t count, int fd);

/* Accepts NULL. */
void supplier_stop(struct supplier *supplier);

/* A new read-only descriptor of the stored file @number, or an error. For any thread. */
int supplier_open_file(void *supplier, uint32_t number, struct qt_error *error);

bool supplier_is_busy(const struct supplier *supplier);

/* Whether it has failed to answer something, and if so why. */
bool supplier_failure(struct supplier *supplier, struct qt_error *cause);

/* Fail with the reason why one of a debugger's @qemus has ended. @supplier may be NULL. */
int supplier_explain_end(struct supplier *supplier, const struct qemus *qemus,
			 struct qt_error *error);

#endif
