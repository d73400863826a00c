/* [!]COMMAND[:COUNT] [if FILTER] */
#ifndef PROBE_TRIGGER_H
#define PROBE_TRIGGER_H

#include "probe/hist.h"

#define TRIGGER_UNLIMITED INT64_MAX

enum trigger_command {
	TRIGGER_TRACEON,
	TRIGGER_TRACEOFF,
	TRIGGER_ENABLE,
	TRIGGER_DISABLE,
	TRIGGER_STACKTRACE,
	TRIGGER_HIST,
};

struct trigger_spec {
	enum trigger_command command;
	bool removes;
	bool pauses, continues, clears; /* a histogram */
	int64_t count;
	char group[PROBE_NAME_SIZE], event[PROBE_NAME_SIZE]; /* to enable or disable */
	const char *filter; /* within the text, or NULL; it is not yet checked */
	struct hist_spec hist;
};

/* For an event whose fields are those of @probe. */
bool trigger_parse(struct trigger_spec *spec, const struct probe *probe, const char *text,
		   struct complaint *complaint);

/* With its defaults filled in, and with no count or filter. Equal texts are the same trigger. */
void trigger_print(const struct trigger_spec *spec, FILE *out);

#endif
