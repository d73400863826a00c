/*
 * Capture hooks: a shared object that runs inside QEMU, given by `--hook ./mine.so[,ARG...]`.
 *
 * It needs this header and no library, since all that it may call is in a struct qt_capture:
 *   cc -O2 -shared -fPIC mine.c -o mine.so $(pkg-config --cflags qtrail)
 */
#ifndef QTRAIL_HOOK_H
#define QTRAIL_HOOK_H

#include <qtrail/trace.h>

#define QT_HOOK_MAX_DATA 16384

/* A block that QEMU is translating. It is valid until translate returns. */
struct qt_hook_block {
	const struct qt_insn *insns; /* their ids are 0 */
	uint32_t insn_count;
	uint8_t isa; /* enum qt_isa */
	/*
	 * For each instruction, the QT_EXEC and QT_MEM that would be captured. Clear what you do
	 * not want. The block is traced, whole, if any instruction keeps either.
	 */
	uint8_t *events;
};

/* An instruction that is about to run. It is valid until the callback returns. */
struct qt_hit {
	uint64_t pc;
	uint32_t cpu; /* QEMU's index */
};

/* Runs on the guest's own threads, so on several at once. */
typedef void qt_hit_fn(struct qt_hit *hit, void *data);

/* It may gain fields at its end. */
struct qt_capture {
	size_t size;
	const char *target; /* QEMU's name for the guest */
	uint32_t word_size;
	bool big_endian;
	bool system;

	/* In translate: call @fn before each run of instruction @insn. */
	void (*call)(struct qt_hook_block *block, uint32_t insn, qt_hit_fn *fn, void *data);
	/* In translate: add @amount to the counter @name there, in generated code. */
	void (*count)(struct qt_hook_block *block, uint32_t insn, const char *name,
		      uint64_t amount);

	/* In translate or a callback: the symbol at @address and the distance into it, or NULL. */
	const char *(*symbol_at)(uint64_t address, uint64_t *offset);
	/* In either: whether every call of a function passes here. On PowerPC that is not its
	 * start. */
	bool (*is_entry)(uint64_t address);
	/* In either: have all code translated again, from this thread's next block on. */
	void (*retranslate)(void);

	/* Anywhere: a number for read_register(), from a name that Linux, gdb or QEMU uses. */
	uint32_t (*find_register)(const char *name);

	/* In a callback. These are false if there is no such thing, or it cannot be read. */
	bool (*read_register)(struct qt_hit *hit, uint32_t reg, uint64_t *value);
	/* At a function's entry: its word-sized argument @number, counted from 1. */
	bool (*read_argument)(struct qt_hit *hit, uint32_t number, uint64_t *value);
	/* Pages nothing in, and touches no device. */
	bool (*read_memory)(struct qt_hit *hit, uint64_t address, void *bytes, size_t size);
	/* Append a QT_EVENT_USER before the instruction. False if @size is too large. */
	bool (*record)(struct qt_hit *hit, uint32_t number, uint64_t address, uint64_t value,
		       const void *data, size_t size);
};

struct qt_hook {
	size_t size; /* sizeof(struct qt_hook) */
	uint32_t api; /* QT_API_VERSION */
	/*
	 * Once for each program, before it runs; a forked child has a copy of its parent's state.
	 * @args ends with NULL. Both arguments stay valid. Returns NULL, or why the run must end.
	 */
	const char *(*start)(const struct qt_capture *capture, const char *const *args);
	/* Each time that QEMU translates a block, which may be often. One call at a time. */
	void (*translate)(struct qt_hook_block *block);
};

/* What the shared object defines. */
QT_API const struct qt_hook qt_hook_main;

#endif
