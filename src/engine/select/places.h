/* Where the terms of a selection lie in the guest's memory. Safe on any thread. */
#ifndef ENGINE_SELECT_PLACES_H
#define ENGINE_SELECT_PLACES_H

#include "engine/select/criteria.h"

/* The addresses of each role, for code in one mapping. */
struct places {
	struct spans of[ROLES];
};

/* @mapping may be NULL. False if out of memory. Call places_free() either way. */
bool places_find(struct places *places, const struct criteria *criteria,
		 const struct qt_trace *trace, const struct qt_mapping *mapping);
void places_free(struct places *places);

/* Add to @out the code of @mapping that must be captured for the selection to be made. */
bool places_to_capture(struct spans *out, const struct criteria *criteria,
		       const struct qt_trace *trace, const struct qt_mapping *mapping);

/* Fails with QT_ENOENT if @term names nothing that the trace has had so far. */
int places_check(const struct term *term, const struct qt_trace *trace, struct qt_error *error);

#endif
