/*
 * Finds good rules for sites from a sample of their accesses. Readers are told the rules, so this
 * can change freely without changing the format.
 */
#ifndef STORE_TRAINER_H
#define STORE_TRAINER_H

#include "store/accesses.h"

struct trainer;

struct trainer *trainer_new(bool dense);
void trainer_free(struct trainer *trainer);

/*
 * After sites_order(), perhaps change some rules in @sites. The sites whose rules changed are
 * appended to @changed, as uint32_t.
 */
void trainer_study(struct trainer *trainer, struct sites *sites, const struct qt_chunk *chunk,
		   struct sink *changed);

#endif
