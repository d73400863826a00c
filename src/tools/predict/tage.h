/* The three parts of TAGE-SC-L. Each update follows the prediction for the same branch. */
#ifndef TOOLS_PREDICT_TAGE_H
#define TOOLS_PREDICT_TAGE_H

#include "tools/predict/geometric.h"

enum confidence {
	CONFIDENCE_LOW,
	CONFIDENCE_MEDIUM,
	CONFIDENCE_HIGH,
};

struct guess {
	bool taken;
	enum confidence confidence;
};

/* The create functions add to *@bits, and return what free() releases, or NULL. */
struct tage *tage_create(const struct geometric_spec *spec, uint64_t *bits);
struct guess tage_predict(struct tage *tage, uint32_t pc);
void tage_update(struct tage *tage, bool taken);
void tage_record(struct tage *tage, const struct qt_branch *branch);

/* The statistical corrector confirms or reverses a guess. */
struct corrector *corrector_create(uint32_t entries, uint64_t *bits);
bool corrector_predict(struct corrector *corrector, uint32_t pc, struct guess guess);
void corrector_update(struct corrector *corrector, const struct qt_branch *branch);

/* The loop predictor overrides a guess for loops that always turn equally often. */
struct loops *loops_create(uint64_t *bits);
struct guess loops_predict(struct loops *loops, uint32_t pc, struct guess guess);
void loops_update(struct loops *loops, bool taken);

#endif
