/* Trace files: reading one as a feed of chunks, and writing one. docs/format.md specifies them. */
#ifndef STORE_STORE_H
#define STORE_STORE_H

#include "catalog/feed.h"

/* Fill @trace, which is empty, from the file. @warn may be NULL. */
int store_open(const char *path, qt_warn_fn *warn, void *warn_context, struct qt_trace *trace,
	       struct feed **out, struct qt_error *error);

#endif
