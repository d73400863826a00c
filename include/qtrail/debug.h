/* Serving gdb's remote protocol on a recording, forwards and backwards: see docs/debug.md. */
#ifndef QTRAIL_DEBUG_H
#define QTRAIL_DEBUG_H

#include <qtrail/source.h>

enum qt_debug_flags {
	/* With no place, begin at the first crash, or at the signal that ended the process. */
	QT_DEBUG_AT_CRASH = 1 << 0,
};

struct qt_debug_opts {
	size_t size;
	const char *at; /* as for history's option; default: the first instruction */
	const struct qt_process *process; /* default: that of the place, or else the first */
	uint64_t memory; /* bytes for checkpoints; default: 2 GiB, or an eighth of the host's */
	uint64_t flags; /* enum qt_debug_flags */
	/* Called some times a second while it opens, or jumps for gdb. @share is from 0 to 1. */
	void (*progress)(void *context, const char *activity, double share);
	void *context;
	/*
	 * Whether the user has pressed Ctrl-C since the last call. gdb does not pass that on during
	 * a `monitor goto`, so only this can stop one. It may be NULL.
	 */
	bool (*was_interrupted)(void *context);
};

struct qt_debug;

/*
 * Replay one process of @source, a file that was recorded with QT_LAUNCH_REPLAY, or its machine, up
 * to where it is to begin. Nothing else may read @source from then on. @opts may be NULL. The
 * caller frees *@out with qt_debug_close(), before the source is closed. Fails with QT_EMISSING (no
 * such recording), QT_ENOTSUP, QT_ENOENT, QT_EINVAL, QT_EGUEST, QT_ECORRUPT, QT_EIO or QT_ENOMEM.
 */
QT_API int qt_debug_open(struct qt_source *source, const struct qt_debug_opts *opts,
			 struct qt_debug **out, struct qt_error *error);

/*
 * Answer one debugger on these descriptors, which may be equal, until it leaves. A write to one
 * that has left raises SIGPIPE. Fails with QT_EGUEST, QT_ECORRUPT, QT_EIO or QT_ENOMEM.
 */
QT_API int qt_debug_serve(struct qt_debug *debug, int input, int output, struct qt_error *error);

/* Accepts NULL. */
QT_API void qt_debug_close(struct qt_debug *debug);

#endif
