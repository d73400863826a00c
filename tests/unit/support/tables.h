/* Looking at one table of a built-in tool. */
#ifndef SUPPORT_TABLES_H
#define SUPPORT_TABLES_H

#include "printed.h"

#define ARGS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* As CSV, which the caller frees. Fails the test unless one worker and three give the same. */
char *table_of(struct synth *synth, const char *tool, const char *table, const char *const *args);

/* @tool refuses @args or the trace, with a message that holds @reason. */
void assert_refused(struct synth *synth, const char *tool, const char *const *args,
		    const char *reason);

/* A whole machine with QT_EXEC, QT_MEM and QT_VALUES, and a stream for each of its @cpus. */
struct synth *synth_machine(uint32_t cpus);

/* A step of one instruction at @pc that makes one access. @flags are its site's. */
void synth_access(struct synth *synth, uint32_t stream, uint64_t pc, uint8_t flags, uint8_t size,
		  uint64_t address, uint64_t value);

/* The stream's latest access, at @address, reached this device. */
void synth_device(struct synth *synth, uint32_t stream, const char *name, uint64_t base,
		  uint64_t address);

#endif
