/* What can be said of a branch without running it. */
#ifndef ENGINE_BRANCH_SITES_H
#define ENGINE_BRANCH_SITES_H

#include <qtrail/branch.h>

#include "base/map.h"

/* A zeroed one is empty. */
struct branch_sites {
	struct qt_branch_site *items;
	size_t count, capacity;
	struct map index;
};

/* Fill @branch with the static part of @site, which is numbered if new. False if out of memory. */
bool branch_sites_describe(struct branch_sites *sites, const struct qt_branch_site *site,
			   struct qt_branch *branch);
void branch_sites_free(struct branch_sites *sites);

/* The site of @path's instruction @index. False if that can never count as a branch. */
bool branch_site_at(const struct qt_info *info, const struct qt_path *path, uint32_t index,
		    struct qt_branch_site *site);

#endif
