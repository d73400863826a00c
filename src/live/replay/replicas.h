/*
 * The QEMUs of a replay under a debugger. Each is a replica of one process, stopped at some moment,
 * and is known by its socket. Closing that ends it. See wire/debugger.h.
 */
#ifndef LIVE_REPLAY_REPLICAS_H
#define LIVE_REPLAY_REPLICAS_H

#include "base/progress.h"
#include "catalog/feed.h"
#include "wire/debugger.h"

#define MOST_RUNNING_REPLICAS 8

struct replicas;

/* It is valid until the next order. */
struct replica_answer {
	int error; /* an errno, if the order was refused */
	const void *bytes;
	size_t size;
};

/*
 * Start the first, and return its socket once it is at moment 0 of @process. @progress hears of any
 * long wait, from now on. The caller frees *@out, even after a failure; that closes the socket.
 */
int replicas_start(const struct feed *file, const struct qt_process *process,
		   const struct progress *progress, struct debug_stop *stop, struct replicas **out,
		   struct qt_error *error);

/* Give @order, with @size bytes after it. After a failure the replica is of no more use. */
int replicas_order(struct replicas *replicas, int replica, struct debug_order order,
		   const void *bytes, size_t size, struct replica_answer *answer,
		   struct qt_error *error);

/* Give a DEBUG_RUN, and do not wait for it. */
int replicas_send(struct replicas *replicas, int replica, struct debug_order order,
		  const void *bytes, size_t size, struct qt_error *error);

/*
 * Serve the @running replicas, of which any may be -1, until one stops; or unless it @waits, until
 * none has a question. Returns 1 or 0. *@which is the one that has stopped or failed.
 */
int replicas_await_stop(struct replicas *replicas, const int *running, size_t count, bool waits,
			size_t *which, struct debug_stop *stop, struct qt_error *error);

/* Copy @answer to @out, which is as large as it must be. */
int replica_answer_into(const struct replica_answer *answer, void *out, size_t size,
			struct qt_error *error);

/* Returns the socket of a new replica, which is at the same moment. */
int replicas_copy(struct replicas *replicas, int replica, struct qt_error *error);

/* Have a run fail that wants what other processes wrote, since that can take long to find. */
void replicas_refuse_journal(struct replicas *replicas, bool refuses);

/* NULL if there is no such @writer. */
const struct qt_process *replicas_process_of(const struct replicas *replicas,
					     struct debug_writer writer);

/* Ends them all. Accepts NULL. */
void replicas_free(struct replicas *replicas);

#endif
