/* TAGE, then a loop predictor, then a statistical corrector (Seznec, CBP 2014 and 2016). */
#include "sim/predict/tage.h"

#include "base/array.h"
#include "base/host.h"

#include <stdlib.h>
#include <string.h>

/* In branches, unless the user says. */
#define SMALL_HISTORY 640
#define LARGE_HISTORY 1500

enum {
	ENTRIES,
	TABLES,
	HISTORY,
	CORRECTOR,
	LOOPS,
};

struct tage_sc_l {
	struct tage *tage;
	struct corrector *corrector; /* these two may be NULL */
	struct loops *loops;
	struct tage_batch batch;
};

static void destroy(void *state)
{
	struct tage_sc_l *all = state;

	free(all->tage);
	free(all->corrector);
	free(all->loops);
	free(all);
}

static void *create(const struct model_config *config, uint64_t *bits)
{
	const uint32_t *values = config->values;
	uint32_t usual_history = values[ENTRIES] < TAGE_LARGE ? SMALL_HISTORY : LARGE_HISTORY;
	struct tage_sc_l *all = calloc(1, sizeof(*all));

	if (!all)
		return NULL;
	*bits = 0;
	all->batch.vectors = host_has_vectors();
	all->tage = tage_create(values[TABLES], values[ENTRIES],
				values[HISTORY] ? values[HISTORY] : usual_history, bits);
	if (values[CORRECTOR])
		all->corrector = corrector_create(values[ENTRIES], bits);
	if (values[LOOPS])
		all->loops = loops_create(values[ENTRIES], bits);
	if (all->tage && (all->corrector || !values[CORRECTOR]) && (all->loops || !values[LOOPS]))
		return all;
	destroy(all);
	return NULL;
}

static void run(void *state, const struct qt_branch *branches, size_t count, uint8_t *verdicts)
{
	struct tage_sc_l *all = state;
	struct tage_batch *batch = &all->batch;

	memset(verdicts, 0, count);
	for (size_t first = 0; first < count; first += TAGE_BATCH) {
		tage_history_take(tage_history(all->tage), branches + first,
				  MIN_OF(count - first, TAGE_BATCH), batch);
		tage_run(all->tage, batch);
		if (all->loops)
			loops_run(all->loops, batch);
		if (all->corrector)
			corrector_run(all->corrector, batch);
		for (size_t i = 0, asked = batch->count; i < asked; i++)
			verdicts[first + batch->places[i]] = verdict(
				true, (batch->guesses[i] ^ batch->outcomes[i]) & GUESS_TAKEN);
	}
}

static const char *const switches[] = { "off", "on" };

const struct model model_tage_sc_l = {
	.name = "tage-sc-l",
	.predicts = "direction",
	.parameters = {
		[ENTRIES] = { "entries", 1024, 16, TAGE_MAX_ENTRIES, true },
		[TABLES] = { "tables", 12, 2, TAGE_MAX_TABLES },
		[HISTORY] = { "history", 0, 4, TAGE_MAX_HISTORY },
		[CORRECTOR] = { "corrector", 1, 0, 1, .choices = switches },
		[LOOPS] = { "loops", 1, 0, 1, .choices = switches },
	},
	.create = create,
	.destroy = destroy,
	.run = run,
};
