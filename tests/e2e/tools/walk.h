/* A trace file, one instruction or event at a time. Any failure ends the program. */
#ifndef E2E_WALK_H
#define E2E_WALK_H

#include <qtrail.h>

enum outcome {
	RETIRED = 'r',
	FAULTED = 'f',
	OPEN = 'o', /* it goes on in the stream's next item */
};

/* Either an event or an instruction. */
struct item {
	const struct qt_chunk *chunk;
	const struct qt_event *event;
	const struct qt_path *path;
	const struct qt_insn *insn;
	enum outcome outcome;
	bool annuls_slot;
	const struct qt_site *sites;
	uint32_t site_count;
	uint32_t first_access; /* index into the chunk's columns */
};

struct walk {
	struct qt_source *source;
	const struct qt_chunk *chunk;
	uint32_t step, insn, site, access, event;
};

void walk_open(struct walk *walk, const char *path);
bool walk_next(struct walk *walk, struct item *item);

#endif
