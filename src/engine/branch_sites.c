#include "engine/branch_sites.h"

#include "base/array.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

static bool same_code(const struct qt_mapping *a, const struct qt_mapping *b)
{
	return a == b || (a && b && a->module == b->module && a->bias == b->bias);
}

static bool same_site(const struct qt_branch_site *a, const struct qt_branch_site *b)
{
	if (a->pc != b->pc || a->kind != b->kind || a->flags != b->flags ||
	    !same_code(a->mapping, b->mapping))
		return false;
	if (!a->insn || !b->insn)
		return a->insn == b->insn;
	return a->insn->size == b->insn->size &&
	       !memcmp(a->insn->bytes, b->insn->bytes, a->insn->size);
}

static bool number(struct branch_sites *sites, const struct qt_branch_site *site, uint32_t *out)
{
	const struct qt_insn *insn = site->insn;
	uint64_t key = insn ? XXH3_64bits_withSeed(insn->bytes, insn->size, site->pc) : site->pc;

	for (;; key++) {
		const uint32_t *known = map_find(&sites->index, key);

		if (!known)
			break;
		*out = *known;
		if (same_site(&sites->items[*known], site))
			return true;
	}
	if (!ARRAY_RESERVE(sites->items, sites->capacity, sites->count + 1))
		return false;
	uint32_t *slot = map_insert(&sites->index, key, sizeof(*slot));

	if (!slot)
		return false;
	*out = *slot = (uint32_t)sites->count;
	sites->items[sites->count++] = *site;
	return true;
}

bool branch_sites_describe(struct branch_sites *sites, const struct qt_branch_site *site,
			   struct qt_branch *branch)
{
	const struct qt_insn *insn = site->insn;

	*branch = (struct qt_branch){ .pc = site->pc, .kind = site->kind, .flags = site->flags };
	if (insn) {
		/* Wherever we decode delay slots, instructions have one size. */
		branch->length = (uint8_t)(insn->size * (insn->flags & QT_INSN_DELAYED ? 2 : 1));
		branch->target = site->flags & QT_BRANCH_INDIRECT ? 0 : insn->target;
	}
	return number(sites, site, &branch->site);
}

void branch_sites_free(struct branch_sites *sites)
{
	free(sites->items);
	map_free(&sites->index);
}

bool branch_site_at(const struct qt_info *info, const struct qt_path *path, uint32_t index,
		    struct qt_branch_site *site)
{
	const struct qt_block *block = path->block;
	const struct qt_insn *insn = &path->insns[index];
	enum qt_branch_kind kind;

	switch (insn->flow) {
	case QT_FLOW_JUMP:
		kind = QT_BRANCH_JUMP;
		break;
	case QT_FLOW_CALL:
		kind = QT_BRANCH_CALL;
		break;
	case QT_FLOW_RETURN:
		kind = QT_BRANCH_RETURN;
		break;
	case QT_FLOW_EXCEPTION_RETURN:
		kind = QT_BRANCH_EXCEPTION_RETURN;
		break;
	case QT_FLOW_SYSCALL:
		/* Some, like x86's syscall, enter the kernel with no exception event. */
		if (!info->system)
			return false;
		kind = QT_BRANCH_EXCEPTION;
		break;
	case QT_FLOW_UNKNOWN:
		if (index + 1 != path->insn_count)
			return false;
		kind = QT_BRANCH_INFERRED;
		break;
	default:
		return false;
	}
	*site = (struct qt_branch_site){ insn->pc, block->mapping, block, insn, (uint8_t)kind };
	if ((insn->flags & QT_INSN_CONDITIONAL) && kind != QT_BRANCH_EXCEPTION)
		site->flags |= QT_BRANCH_CONDITIONAL;
	if ((insn->flags & QT_INSN_INDIRECT) || kind > QT_BRANCH_CALL)
		site->flags |= QT_BRANCH_INDIRECT;
	return true;
}

const char *qt_branch_kind_name(uint8_t kind, uint8_t flags)
{
	static const char *const names[][2][2] = {
		[QT_BRANCH_JUMP] = { { "jump", "indirect jump" },
				     { "conditional jump", "conditional indirect jump" } },
		[QT_BRANCH_CALL] = { { "call", "indirect call" },
				     { "conditional call", "conditional indirect call" } },
	};
	bool conditional = flags & QT_BRANCH_CONDITIONAL;

	switch (kind) {
	case QT_BRANCH_JUMP:
	case QT_BRANCH_CALL:
		return names[kind][conditional][(flags & QT_BRANCH_INDIRECT) != 0];
	case QT_BRANCH_RETURN:
		return conditional ? "conditional return" : "return";
	case QT_BRANCH_EXCEPTION:
		return "exception";
	case QT_BRANCH_EXCEPTION_RETURN:
		return "exception return";
	case QT_BRANCH_INFERRED:
		return "inferred";
	default:
		return "unknown";
	}
}
