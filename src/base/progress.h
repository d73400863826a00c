/* How long work tells of itself, and learns that it is to stop. */
#ifndef BASE_PROGRESS_H
#define BASE_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

struct progress {
	/* Returns whether the user has asked for a stop. */
	bool (*tell)(void *context, const char *activity, double share);
	void *context;
};

static inline bool progress_tell(const struct progress *progress, const char *activity,
				 uint64_t done, uint64_t total)
{
	return progress->tell(progress->context, activity,
			      done < total ? (double)done / (double)total : 1);
}

#endif
