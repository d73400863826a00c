/* The reader's side of hooks and probes: making the board, answering QEMU, and the final counts. */
#ifndef LIVE_TAPS_H
#define LIVE_TAPS_H

#include "live/session.h"
#include "wire/board.h"

/* Set session->board, if the run needs one. Bad hooks and probes are refused here. */
int taps_open(struct session *session, struct qt_error *error);
/* QEMU has said hello. */
int taps_begin(struct session *session, struct qt_error *error);
void taps_close(struct session *session);

/* Fill @answer, which has PIPE_ANSWER_BYTES. @mapping may be NULL. */
int taps_answer(struct session *session, const struct qt_mapping *mapping,
		const struct message_question *question, void *answer, struct qt_error *error);

/* The guest has ended: put what the board has counted in the catalog. */
int taps_finish(struct session *session, struct qt_error *error);

#endif
