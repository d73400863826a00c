/* The sets of classes that howvec counts by. */
#ifndef TOOLS_HOWVEC_CLASSES_H
#define TOOLS_HOWVEC_CLASSES_H

#include <qtrail/guest.h>

#define MAX_CLASSES 64

struct insn_class {
	const char *name, *description;
	uint32_t mask, pattern; /* in a set of encoding groups, where the first match wins */
};

struct class_set {
	const char *target; /* NULL for the portable set, which is in the order of enum qt_class */
	const struct insn_class *classes;
	unsigned count;
	bool big_endian;
};

/* The guest's own set if it has one, else the portable one; that too for NULL. */
const struct class_set *class_set_for(const char *target);

unsigned class_of(const struct class_set *set, const struct qt_block *block,
		  const struct qt_insn *insn, const struct qt_insn_details *details);

/* A bit for each class that @name stands for in @set. */
uint64_t classes_named(const struct class_set *set, const char *name);

#endif
