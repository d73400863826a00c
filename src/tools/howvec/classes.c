/*
 * AArch64 and SPARC have the groups of their manuals' encoding tables, under the names that QEMU's
 * howvec takes. The portable classes serve every guest.
 */
#include "tools/howvec/classes.h"

#include <string.h>

static const struct insn_class portable[] = {
	{ "unknown", "not decoded" },
	{ "integer", "moves, sums, logic, shifts and compares" },
	{ "multiply", "integer products" },
	{ "divide", "integer quotients and remainders" },
	{ "load", "memory to a register" },
	{ "store", "a register to memory" },
	{ "atomic", "atomic and exclusive accesses" },
	{ "string", "operations on ranges of memory" },
	{ "jump", "jumps, conditional or not" },
	{ "call", "calls" },
	{ "return", "returns" },
	{ "float", "floating point, on one number" },
	{ "vector", "SIMD" },
	{ "crypto", "ciphers, hashes and checksums" },
	{ "barrier", "memory ordering" },
	{ "cache", "prefetches and cache maintenance" },
	{ "system", "syscalls, traps and system registers" },
	{ "nop", "no-ops and hints" },
};

static const struct insn_class aarch64[] = {
	{ "udef", "permanently undefined", 0xffff0000, 0x00000000 },
	{ "sme", "scalable matrices", 0x9e000000, 0x80000000 },
	{ "res", "reserved", 0x1e000000, 0x00000000 },
	{ "sve", "scalable vectors", 0x1e000000, 0x04000000 },
	{ "pcrel", "address from the pc", 0x1f000000, 0x10000000 },
	{ "asi", "add or subtract an immediate", 0x1f800000, 0x11000000 },
	{ "asit", "add or subtract an immediate, with tags", 0x1fc00000, 0x11800000 },
	{ "logi", "logic with an immediate", 0x1f800000, 0x12000000 },
	{ "movwi", "move a wide immediate", 0x1f800000, 0x12800000 },
	{ "bitf", "bit fields and fixed shifts", 0x1f800000, 0x13000000 },
	{ "extr", "extract from a pair", 0x1f800000, 0x13800000 },
	{ "dpri", "other work with an immediate", 0x1c000000, 0x10000000 },
	{ "bimm", "branch or call, direct", 0x7c000000, 0x14000000 },
	{ "breg", "branch, call or return by register", 0xfe000000, 0xd6000000 },
	{ "cndb", "branch on a condition", 0xfe000000, 0x54000000 },
	{ "cmpb", "compare and branch", 0x7e000000, 0x34000000 },
	{ "tstb", "test a bit and branch", 0x7e000000, 0x36000000 },
	{ "excp", "raise an exception", 0xff000000, 0xd4000000 },
	{ "nop", "no operation", 0xffffffff, 0xd503201f },
	{ "hint", "other hints", 0xfffff000, 0xd5032000 },
	{ "barr", "barriers", 0xfffff000, 0xd5033000 },
	{ "psta", "set processor state", 0xfff8f000, 0xd5004000 },
	{ "sins", "cache, TLB and translation operations", 0xffd80000, 0xd5080000 },
	{ "sreg", "system registers", 0xffd00000, 0xd5100000 },
	{ "branch", "other branch and system", 0x1c000000, 0x14000000 },
	{ "advlsm", "load or store whole vectors", 0xbf800000, 0x0c000000 },
	{ "advlsmp", "load or store whole vectors, post-indexed", 0xbf800000, 0x0c800000 },
	{ "advlss", "load or store a lane", 0xbf800000, 0x0d000000 },
	{ "advlssp", "load or store a lane, post-indexed", 0xbf800000, 0x0d800000 },
	{ "ldstx", "exclusive and ordered accesses, compare and swap", 0x3f000000, 0x08000000 },
	{ "prfm", "prefetch a literal", 0xff000000, 0xd8000000 },
	{ "ldlit", "load a literal", 0x3b000000, 0x18000000 },
	{ "ldstnap", "load or store a pair, not cached", 0x3b800000, 0x28000000 },
	{ "ldstp", "load or store a pair", 0x3a000000, 0x28000000 },
	{ "ldsti", "load or store, scaled offset", 0x3b000000, 0x39000000 },
	{ "ldstr", "load or store, unscaled or indexed", 0x3b200000, 0x38000000 },
	{ "atomic", "atomic operations", 0x3b200c00, 0x38200000 },
	{ "ldstro", "load or store, register offset", 0x3b200c00, 0x38200800 },
	{ "ldstpa", "load with authentication", 0x3b200400, 0x38200400 },
	{ "ldst", "other loads and stores", 0x0a000000, 0x08000000 },
	{ "dprr", "work on registers", 0x0e000000, 0x0a000000 },
	{ "fpsimd", "floating point and SIMD", 0x0e000000, 0x0e000000 },
	{ "unclas", "unallocated" },
};

static const struct insn_class sparc[] = {
	{ "bcc", "branch on an integer condition", 0xc1c00000, 0x00800000 },
	{ "fbcc", "branch on a float condition", 0xc1c00000, 0x01800000 },
	{ "sethi", "set high bits", 0xc1c00000, 0x01000000 },
	{ "call", "call", 0xc0000000, 0x40000000 },
	{ "fpu", "floating point", 0xc1f00000, 0x81a00000 },
	{ "alu", "arithmetic, logic and the rest of format 3", 0xc0000000, 0x80000000 },
	{ "ldst", "loads and stores", 0xc0000000, 0xc0000000 },
	{ "unclas", "others" },
};

static const struct insn_class sparc64[] = {
	{ "op0", "branches and sethi", 0xc0000000, 0x00000000 },
	{ "op1", "call", 0xc0000000, 0x40000000 },
	{ "op2", "arithmetic, logic and moves", 0xc0000000, 0x80000000 },
	{ "op3", "loads and stores", 0xc0000000, 0xc0000000 },
	{ "unclas", "others" },
};

static const struct class_set sets[] = {
	{ NULL, portable, QT_COUNT(portable) },
	{ "aarch64", aarch64, QT_COUNT(aarch64) },
	{ "aarch64_be", aarch64, QT_COUNT(aarch64) },
	{ "sparc", sparc, QT_COUNT(sparc), true },
	{ "sparc32plus", sparc64, QT_COUNT(sparc64), true },
	{ "sparc64", sparc64, QT_COUNT(sparc64), true },
};

const struct class_set *class_set_for(const char *target)
{
	for (size_t i = 1; target && i < QT_COUNT(sets); i++) {
		if (strcmp(sets[i].target, target) == 0)
			return &sets[i];
	}
	return &sets[0];
}

unsigned class_of(const struct class_set *set, const struct qt_block *block,
		  const struct qt_insn *insn, const struct qt_insn_details *details)
{
	uint32_t word = 0;
	unsigned index = 0;

	if (!set->target)
		return details->insn_class < set->count ? details->insn_class : QT_CLASS_UNKNOWN;
	/* An AArch64 machine may run 32-bit code too. */
	if (insn->size != 4 || block->isa == QT_ISA_ARM || block->isa == QT_ISA_THUMB)
		return set->count - 1;
	for (unsigned i = 0; i < 4; i++)
		word = word << 8 | insn->bytes[set->big_endian ? i : 3 - i];
	while ((word & set->classes[index].mask) != set->classes[index].pattern)
		index++;
	return index;
}

uint64_t classes_named(const struct class_set *set, const char *name)
{
	/* Where QEMU's howvec has no classes, everything is "unclas". */
	if (strcmp(name, "all") == 0 || (!set->target && strcmp(name, "unclas") == 0))
		return UINT64_MAX;
	for (unsigned i = 0; i < set->count; i++) {
		if (strcmp(set->classes[i].name, name) == 0)
			return 1ULL << i;
	}
	return 0;
}
