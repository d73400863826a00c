/* Holds the newest frames of a run on disk, in two nameless files that are reused in turn. */
#ifndef STORE_SPOOL_H
#define STORE_SPOOL_H

#include <qtrail/base.h>

#include "store/pack.h"

struct spool {
	int fds[2]; /* the older first */
	uint64_t sizes[2];
	uint64_t keep;
	const char *beside;
	uint64_t offset; /* of the next to take, as if the files were one */
	bool dropped; /* some frames are gone */
};

/* Keep about @keep bytes, next to the file @beside. Whatever happens, call spool_close(). */
int spool_open(struct spool *spool, const char *beside, uint64_t keep, struct qt_error *error);
/* Add @draft, and empty it. */
int spool_put(struct spool *spool, struct draft *draft, struct qt_error *error);
/* After the last put: the frames that fit, oldest first. Returns 1, or 0 after the last. */
int spool_take(struct spool *spool, struct draft *draft, struct qt_error *error);
void spool_close(struct spool *spool);

#endif
