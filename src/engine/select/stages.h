/* The selectors of a source, one after another: its limit, the user's selection, and a seek. */
#ifndef ENGINE_SELECT_STAGES_H
#define ENGINE_SELECT_STAGES_H

#include "engine/select/selector.h"
#include "live/live.h"

struct stages {
	struct qt_trace *trace;
	struct criteria criteria[SELECTOR_KINDS];
	struct selector *selectors[SELECTOR_KINDS]; /* NULL where there is nothing to select */
	uint32_t streams; /* how many can be selected, or 0 if more may yet begin */
	bool ended; /* the guest is to end, with @status */
	int status;
	bool done; /* no later chunk can hold anything that is wanted */
};

/* Call stages_free() even after a failure. */
int stages_init(struct stages *stages, const struct qt_selection *selection, struct qt_trace *trace,
		struct qt_error *error);
void stages_free(struct stages *stages);

/* Take the limit of a live guest from @config, and have it capture no more than is needed. */
void stages_configure(struct stages *stages, struct live_config *config);

/* For a file, refuse names that it lacks. */
int stages_check(const struct stages *stages, struct qt_error *error);

/* Begin, or begin again, and add what the stages need to @plan. */
int stages_start(struct stages *stages, const struct feed *feed, struct feed_plan *plan,
		 struct qt_error *error);

/* Set the seek stage. With @running, it takes effect without a new start. */
int stages_seek(struct stages *stages, uint64_t position, bool running, struct qt_error *error);

bool stages_select(const struct stages *stages);

/* As selector_apply(), for every stage. It may end a live guest. */
bool stages_apply(struct stages *stages, struct feed *feed, uint32_t worker,
		  const struct qt_chunk **chunk);

/* After the start, tell of a skip that looks like a position and is none. */
void stages_warn_of_skip(const struct stages *stages, qt_warn_fn *warn, void *context);

/* After the whole source has been read, tell of selections that cannot have been meant. */
void stages_warn(const struct stages *stages, bool live, qt_warn_fn *warn, void *context);

#endif
