/* What depends on the guest's architecture. All of these may be called from any thread. */
#ifndef QTRAIL_GUEST_H
#define QTRAIL_GUEST_H

#include <qtrail/trace.h>

/* The text of @insn, one of @block's. Never NULL; it lives until the source is closed. */
QT_API const char *qt_disassemble(const struct qt_trace *trace, const struct qt_block *block,
				  const struct qt_insn *insn);

/* NULL if the guest has no such call. */
QT_API const char *qt_syscall_name(const struct qt_trace *trace, uint32_t number);

#endif
