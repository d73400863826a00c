/* The branches that a chunk executed, with their outcomes and targets. They need only QT_EXEC. */
#ifndef QTRAIL_BRANCH_H
#define QTRAIL_BRANCH_H

#include <qtrail/trace.h>

enum qt_branch_kind {
	QT_BRANCH_JUMP,
	QT_BRANCH_CALL,
	QT_BRANCH_RETURN,
	/* A signal, exception or interrupt, from the pc that it interrupts to its handler. */
	QT_BRANCH_EXCEPTION,
	QT_BRANCH_EXCEPTION_RETURN, /* or a program's sigreturn */
	/* In QT_ISA_OTHER: control did not pass from a block's last instruction to the next one. */
	QT_BRANCH_INFERRED,
};

enum qt_branch_flags {
	QT_BRANCH_TAKEN = 1 << 0,
	QT_BRANCH_CONDITIONAL = 1 << 1,
	QT_BRANCH_INDIRECT = 1 << 2, /* set on every kind but direct jumps and calls */
	/* The trace does not show whether it was taken, as when the trace ends there. */
	QT_BRANCH_NO_OUTCOME = 1 << 3,
	/* It is indirect, and was not taken or the trace does not show where to. */
	QT_BRANCH_NO_TARGET = 1 << 4,
};

/* One execution of a branch. */
struct qt_branch {
	uint64_t pc;
	uint64_t target; /* where it leads if taken; 0 under QT_BRANCH_NO_TARGET */
	uint32_t site; /* for qt_branch_site() */
	uint32_t retired; /* the chunk's instructions so far, with this one and its delay slot */
	uint8_t kind; /* enum qt_branch_kind */
	uint8_t flags; /* enum qt_branch_flags */
	uint8_t length; /* with its delay slot, so that pc + length is its fall-through */
	uint8_t reserved[5];
};

/* A branch in the code, however many blocks and processes hold it. */
struct qt_branch_site {
	uint64_t pc;
	const struct qt_mapping *mapping; /* or NULL */
	const struct qt_block *block; /* these two are NULL for what an event caused */
	const struct qt_insn *insn;
	uint8_t kind;
	uint8_t flags; /* QT_BRANCH_CONDITIONAL and QT_BRANCH_INDIRECT */
};

/* For one trace, and one thread at a time. It may be given any chunks in any order. */
struct qt_branch_reader;

/* NULL if out of memory. */
QT_API struct qt_branch_reader *qt_branch_reader_new(const struct qt_trace *trace);
QT_API void qt_branch_reader_free(struct qt_branch_reader *reader);

/*
 * Begin reading @chunk. A branch whose delay slot is in the stream's next chunk belongs to that
 * one. Fails with QT_ENOMEM.
 */
QT_API int qt_branch_begin(struct qt_branch_reader *reader, const struct qt_chunk *chunk);

/*
 * The chunk's next branches, in order. Returns how many, or 0 at its end. *@batch is valid until
 * the next call on @reader. Fails with QT_ENOMEM.
 */
QT_API int qt_branch_next(struct qt_branch_reader *reader, const struct qt_branch **batch);

/*
 * The same, faster, for just the conditional branches whose outcome is known. Each is twice its
 * site, plus 1 if it was taken. Read a chunk with one of the two functions only.
 */
QT_API int qt_branch_next_outcomes(struct qt_branch_reader *reader, const uint32_t **batch);

/*
 * Each reader numbers sites in its own way, densely from 0; some may never run. A site is valid
 * until the reader begins a chunk or gives a batch.
 */
QT_API uint32_t qt_branch_site_count(const struct qt_branch_reader *reader);
QT_API const struct qt_branch_site *qt_branch_site(const struct qt_branch_reader *reader,
						   uint32_t site);

/* The number of a site that another reader gave, which is added if new. Fails with QT_ENOMEM. */
QT_API int qt_branch_site_number(struct qt_branch_reader *reader,
				 const struct qt_branch_site *site);

/* Such as "conditional jump", "indirect call" or "return". */
QT_API const char *qt_branch_kind_name(uint8_t kind, uint8_t flags);

#endif
