// SPDX-License-Identifier: GPL-2.0-or-later
/* Walking the guest's stack: by the rules of its CFI, which qtrail reads, or else by frame
 * pointers. */
#include "base/map.h"
#include "plugin/mappings.h"
#include "plugin/probes.h"

struct frame {
	uint64_t pc;
	uint64_t registers[ABI_LINK + 1];
};

struct known_rules {
	uint32_t mapping;
	struct frame_answer answer;
};

static struct map by_address; /* under plugin.lock */

static struct frame_answer rules_at(uint64_t address)
{
	struct known_rules rules = { 0 };

	pthread_mutex_lock(&plugin.lock);
	struct known_rules *known = map_find(&by_address, address);

	rules.mapping = mappings_name_at(address);
	bool found = known && known->mapping == rules.mapping;

	if (found)
		rules = *known;
	pthread_mutex_unlock(&plugin.lock);
	if (found)
		return rules.answer;
	tap_ask(QUESTION_FRAME, address, &rules.answer, sizeof(rules.answer));
	pthread_mutex_lock(&plugin.lock);
	known = map_insert(&by_address, address, sizeof(*known));
	if (known)
		*known = rules;
	pthread_mutex_unlock(&plugin.lock);
	return rules.answer;
}

static bool recover(const struct frame_rule *rule, const struct frame *frame, uint64_t cfa,
		    uint64_t *value)
{
	size_t size = inspect_abi->slot_size ? inspect_abi->slot_size : plugin.arch->word_size;

	if (rule->kind == RULE_SAVED)
		return inspect_number(cfa + (uint64_t)rule->offset, size, value);
	*value = (rule->kind == RULE_REGISTER ? frame->registers[rule->reg] : cfa) +
		 (uint64_t)rule->offset;
	return rule->kind != RULE_LOST;
}

static bool step_by_rules(struct frame *frame, const struct frame_answer *rules)
{
	struct frame caller;
	uint64_t cfa;

	if (!recover(&rules->cfa, frame, 0, &cfa) || !recover(&rules->link, frame, cfa, &caller.pc))
		return false;
	for (size_t reg = 0; reg < QT_COUNT(rules->registers); reg++) {
		if (!recover(&rules->registers[reg], frame, cfa, &caller.registers[reg]))
			caller.registers[reg] = 0;
	}
	caller.registers[ABI_LINK] = 0;
	*frame = caller;
	return true;
}

static bool step_by_pointer(struct frame *frame)
{
	const struct abi *abi = inspect_abi;
	int64_t word = plugin.arch->word_size;
	uint64_t at = abi->frame == ABI_NONE ? 0 : frame->registers[abi->frame];

	/* The caller's stack pointer is exact only where the saved pair tops the frame. */
	frame->registers[abi->stack] = at + (uint64_t)((abi->saved_link + 1) * word);
	return at &&
	       inspect_number(at + (uint64_t)(abi->saved_link * word), (size_t)word, &frame->pc) &&
	       inspect_number(at + (uint64_t)(abi->saved_frame * word), (size_t)word,
			      &frame->registers[abi->frame]) &&
	       frame->registers[abi->frame] != at;
}

/* AArch64 may sign a saved return address, in the bits above an address's 48. */
static uint64_t unsigned_link(uint64_t link)
{
	const uint64_t high = UINT64_MAX << 48;

	if (plugin.arch->isa != QT_ISA_AARCH64)
		return link;
	return link >> 55 & 1 ? link | high : link & ~high;
}

size_t backtrace_at(struct hit *hit, uint64_t *frames, size_t most)
{
	struct frame frame = { hit->public.pc };
	size_t count = 1;

	frames[0] = frame.pc;
	for (uint32_t reg = 0; inspect_abi && reg <= ABI_LINK; reg++)
		inspect_register(hit, reg, &frame.registers[reg]);
	while (inspect_abi && count < most) {
		/* A return address may lie past the end of its function. */
		struct frame_answer rules = rules_at(frame.pc - (count > 1));

		if (inspect_abi->has_windows && (count > 1 || !rules.is_entry))
			break;
		if (!rules.known && rules.is_entry && count == 1) {
			if (!inspect_return(hit, &frame.pc, &frame.registers[inspect_abi->stack]))
				break;
		} else if (rules.known ? step_by_rules(&frame, &rules) : step_by_pointer(&frame)) {
			if (!frame.pc)
				break;
			frame.pc = inspect_code_address(unsigned_link(frame.pc));
		} else {
			break;
		}
		frames[count++] = frame.pc;
	}
	return count;
}
