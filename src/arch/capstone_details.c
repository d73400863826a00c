/* What the accounts of x86 and Arm share. */
#include "arch/capstone_details.h"

enum qt_class class_by_name(const struct class_words *rules, const char *name)
{
	while (rules->patterns && !has_word(rules->patterns, name))
		rules++;
	return rules->insn_class;
}

unsigned register_in_ranges(const struct register_range *ranges, unsigned reg)
{
	for (; ranges->count; ranges++) {
		if (reg - ranges->first < ranges->count)
			return ranges->number + reg - ranges->first;
	}
	return QT_REG_COUNT;
}
