/*
 * A branch predictor of your own: two-level, with a history for each branch (Yeh and Patt's PAg).
 *
 *   cc -O2 -shared -fPIC predictor.c -o local.so
 *   qtrail predict --predictor ./local.so:12 --predictor gshare -- ./app
 *
 * The option is the length of the history. This file compiles as C++ too.
 */
#include <qtrail/predictor.h>

#include <stdlib.h>

#define BRANCHES 1024
#define MAX_HISTORY 16

struct local {
	unsigned mask;
	uint16_t histories[BRANCHES];
	uint8_t counters[1 << MAX_HISTORY];
};

void *qt_predictor_create(const char *options, uint64_t *bits)
{
	char *end;
	unsigned long length = strtoul(*options ? options : "10", &end, 10);

	if (*end || length > MAX_HISTORY)
		return NULL;
	struct local *local = (struct local *)calloc(1, sizeof(*local));

	if (local)
		local->mask = (1U << length) - 1;
	*bits = BRANCHES * length + (2U << length);
	return local;
}

void qt_predictor_destroy(void *predictor)
{
	free(predictor);
}

static uint16_t *history_of(struct local *local, const struct qt_branch *branch)
{
	return &local->histories[(branch->pc ^ branch->pc >> 2) % BRANCHES];
}

bool qt_predictor_predict(void *predictor, const struct qt_branch *branch)
{
	struct local *local = (struct local *)predictor;

	return local->counters[*history_of(local, branch)] >= 2;
}

void qt_predictor_update(void *predictor, const struct qt_branch *branch)
{
	struct local *local = (struct local *)predictor;
	uint16_t *history = history_of(local, branch);
	uint8_t *counter = &local->counters[*history];
	bool taken = branch->flags & QT_BRANCH_TAKEN;

	if (!(branch->flags & QT_BRANCH_CONDITIONAL))
		return;
	if (taken && *counter < 3)
		++*counter;
	else if (!taken && *counter > 0)
		--*counter;
	*history = (uint16_t)((*history << 1 | taken) & local->mask);
}
