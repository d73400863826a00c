/* The text of common s390x instructions that Capstone 4 does not know. */
#ifndef ARCH_S390X_TEXT_H
#define ARCH_S390X_TEXT_H

#include <qtrail/trace.h>

/* Write @text if @insn is one of them. */
void s390x_missing_text(const struct qt_insn *insn, char *text, size_t size);

#endif
