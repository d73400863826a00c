/* The guests that we know. Everything here needs only libc, so the plugin links it too. */
#ifndef ARCH_ARCH_H
#define ARCH_ARCH_H

#include <qtrail/guest.h>

struct arch {
	const char *target; /* QEMU's name */
	const char *debian; /* Debian's name, or NULL */
	const char *triplet; /* as in /usr/TRIPLET, or NULL */
	enum qt_isa isa; /* the one that a program starts in */
	uint8_t word_size;
	bool big_endian;
};

/* By QEMU's name; NULL if QEMU 10.0 has no such target. */
const struct arch *arch_find(const char *target);

/* From the first 64 bytes of an ELF file; NULL if they are not one, or QEMU cannot run it. */
const struct arch *arch_from_elf(const uint8_t *header, size_t size);

/* Likewise, how to read its code: this tells MIPS release 6 from those before. */
enum qt_isa arch_elf_isa(const uint8_t *header, size_t size);

/* Fill in flow, flags and target of a block's instructions from their pc, bytes and size. */
void arch_decode(enum qt_isa isa, bool big_endian, uint8_t it_state, struct qt_insn *insns,
		 size_t count);

/* Linux's name for a syscall, by the number that QEMU reports to plugins; or NULL. */
const char *arch_syscall_name(const struct arch *arch, uint32_t number);

/* "ENOENT" and "SIGSEGV", by the guest's numbers; or NULL. */
const char *arch_errno_name(const struct arch *arch, uint32_t number);
const char *arch_signal_name(const struct arch *arch, uint32_t number);

/* As qt_syscall_arguments() and qt_syscall_result(). */
size_t arch_syscall_arguments(const struct arch *arch, uint32_t number, const uint64_t *raw,
			      struct qt_syscall_value *out);
struct qt_syscall_value arch_syscall_result(const struct arch *arch, uint32_t number, uint64_t raw);

/* A bit for each argument of the named syscall that is a path. @name may be NULL. */
unsigned arch_syscall_paths(const char *name);

/* True if the guest cannot fault or leave its block at @insn. False is always safe. */
bool arch_cannot_fault(enum qt_isa isa, bool big_endian, const struct qt_insn *insn);

#endif
