/* Compressing sections into a frame. */
#ifndef STORE_PACK_H
#define STORE_PACK_H

#include <stdatomic.h>

#include "store/bytes.h"
#include "store/format.h"

/* A frame before it is written. */
struct draft {
	struct sink directory; /* without its closing 0 */
	struct sink fields; /* the rest of the head */
	struct sink body;
	/* Of a data frame: each node's path id in the catalog, as uint32_t. */
	struct sink paths;
};

void draft_clear(struct draft *draft);
void draft_free(struct draft *draft);

/* A zeroed one is empty, and packs fast on the caller's thread. */
struct packer {
	struct sink sections[SECTION_COUNT]; /* for callers to fill */
	struct ZSTD_CCtx_s *context;
	bool dense;
	int threads; /* besides the caller's */
	const atomic_bool *awaited; /* whether another thread waits for this one; may be NULL */
	/* Of the section that is partly packed: its raw bytes so far, and its start in the body. */
	size_t taken, start;
};

/* The bytes put into the sections since the last packer_finish(). */
size_t packer_size(const struct packer *packer);

/* Give the sections of @from, even if it has begun to pack them, to @to, which is empty. */
void packer_hand_over(struct packer *from, struct packer *to);

/* Let other threads have this core for a while, unless the packer is awaited or has no such flag.
 */
void packer_give_way(const struct packer *packer);

/* Append the next piece of the sections to @draft. False if there is none, or on failure. */
bool packer_advance(struct packer *packer, struct draft *draft);

/* Append the rest of the sections to @draft, and begin anew. False if out of memory. */
bool packer_finish(struct packer *packer, struct draft *draft);

void packer_free(struct packer *packer);

#endif
