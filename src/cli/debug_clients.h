/* The ways in which a debugger comes to `qtrail debug`. Each returns a status, or an error. */
#ifndef CLI_DEBUG_CLIENTS_H
#define CLI_DEBUG_CLIENTS_H

#include <qtrail/debug.h>

#include "cli/options.h"

/* Where --listen waits: at a path, or with none at a port of the loopback. */
struct listening_place {
	bool is_given;
	const char *path;
	uint16_t port;
};

qt_option_parser parse_listening_place;

int serve_listener(struct qt_debug *debug, const struct listening_place *place,
		   struct qt_error *error);

/* Start @program, or with NULL gdb-multiarch or else gdb. The status is its own. */
int serve_gdb(struct qt_debug *debug, const char *program, const struct words *arguments,
	      struct qt_error *error);

/* As was_interrupted in struct qt_debug_opts, for the terminal that such a gdb shares. */
bool gdb_was_interrupted(void *context);

#endif
