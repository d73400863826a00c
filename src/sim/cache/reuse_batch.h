/*
 * Most uses of a line come soon after the last. So uses are gathered, and those whose last use is
 * in the same batch are counted with small tables. Only the others go to the struct reuse.
 */
#ifndef SIM_CACHE_REUSE_BATCH_H
#define SIM_CACHE_REUSE_BATCH_H

#include "sim/cache/reuse.h"

#define REUSE_BATCH 16384

/*
 * As reuse_touch() for each of @count @lines in turn, at most REUSE_BATCH. With @vectors it uses
 * this host's newer instructions, which give the same results.
 */
bool reuse_touch_batch(struct reuse *reuse, const uint64_t *lines, size_t count, uint32_t process,
		       bool vectors);

#endif
