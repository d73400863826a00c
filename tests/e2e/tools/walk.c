#include "walk.h"

#include <stdio.h>
#include <stdlib.h>

static void die(const char *message)
{
	fprintf(stderr, "%s\n", message);
	exit(2);
}

void walk_open(struct walk *walk, const char *path)
{
	struct qt_error error;

	*walk = (struct walk){ 0 };
	if (qt_source_open(path, NULL, &walk->source, &error) < 0)
		die(error.message);
}

static bool next_chunk(struct walk *walk)
{
	struct qt_error error;

	if (walk->chunk && walk->access != walk->chunk->access_count && walk->chunk->addresses)
		die("a chunk's accesses are not those of its steps");
	*walk = (struct walk){ .source = walk->source };
	int got = qt_source_next(walk->source, &walk->chunk, &error);

	if (got < 0)
		die(error.message);
	return got;
}

static bool event_is_due(const struct walk *walk)
{
	if (walk->event == walk->chunk->event_count)
		return false;
	const struct qt_event *event = &walk->chunk->events[walk->event];

	return event->step < walk->step || (event->step == walk->step && event->insn <= walk->insn);
}

static void take_insn(struct walk *walk, const struct qt_path *path, struct item *item)
{
	item->path = path;
	item->insn = &path->insns[walk->insn];
	item->outcome = RETIRED;
	if (walk->insn == path->insn_count)
		item->outcome = path->flags & QT_PATH_FAULT ? FAULTED : OPEN;
	item->annuls_slot = (path->flags & QT_PATH_ANNULLED) && walk->insn + 1 == path->insn_count;
	item->sites = path->sites + walk->site;
	item->first_access = walk->access;
	while (walk->site < path->site_count && path->sites[walk->site].insn == walk->insn) {
		walk->site++;
		item->site_count++;
	}
	walk->access += item->site_count;
	walk->insn++;
}

bool walk_next(struct walk *walk, struct item *item)
{
	for (;;) {
		const struct qt_chunk *chunk = walk->chunk;

		*item = (struct item){ .chunk = chunk };
		if (chunk && event_is_due(walk)) {
			item->event = &chunk->events[walk->event++];
			return true;
		}
		if (!chunk || walk->step == chunk->step_count) {
			if (!next_chunk(walk))
				return false;
			continue;
		}
		const struct qt_path *path = chunk->paths[chunk->steps[walk->step]];

		if (walk->insn < qt_path_shown(path)) {
			take_insn(walk, path, item);
			return true;
		}
		walk->step++;
		walk->insn = walk->site = 0;
	}
}
