/* What each family of guests provides, and the helpers that their decoders share. */
#ifndef ARCH_FAMILY_H
#define ARCH_FAMILY_H

#include "arch/arch.h"

/* Goes from one instruction of a block to the next. */
struct decoder {
	enum qt_isa isa;
	bool big_endian;
	uint8_t it_state;
	bool linked; /* the instruction before was Arm's "mov lr, pc" */
};

struct family {
	/* @insn comes as QT_FLOW_NEXT with no flags, and has at least min_size bytes. */
	void (*decode)(struct decoder *decoder, struct qt_insn *insn);
	bool (*cannot_fault)(const struct decoder *decoder, const struct qt_insn *insn);
	uint8_t min_size;
};

extern const struct family aarch64_family, arm_family, loongarch_family, mips_family, ppc_family,
	riscv_family, s390x_family, thumb_family, x86_family;

/* Thumb's IT bits after the instruction @code. */
uint8_t thumb_next_it_state(unsigned it, uint32_t code);

static inline uint32_t bits(uint64_t word, unsigned low, unsigned count)
{
	return (uint32_t)((word >> low) & ((1ULL << count) - 1));
}

static inline bool bit(uint64_t word, unsigned which)
{
	return (word >> which) & 1;
}

static inline int64_t sign_extend(uint64_t value, unsigned count)
{
	uint64_t sign = 1ULL << (count - 1);

	return (int64_t)(((value & (2 * sign - 1)) ^ sign) - sign);
}

static inline bool matches(uint32_t word, uint32_t mask, uint32_t pattern)
{
	return (word & mask) == pattern;
}

static inline uint64_t load_number(const uint8_t *bytes, unsigned size, bool big_endian)
{
	uint64_t value = 0;

	for (unsigned i = 0; i < size; i++)
		value = value << 8 | bytes[big_endian ? i : size - 1 - i];
	return value;
}

static inline uint32_t load_word(const struct qt_insn *insn, bool big_endian)
{
	return (uint32_t)load_number(insn->bytes, 4, big_endian);
}

static inline unsigned conditional_if(bool condition)
{
	return condition ? QT_INSN_CONDITIONAL : 0;
}

static inline void set_flow(struct qt_insn *insn, enum qt_flow flow, unsigned flags)
{
	insn->flow = (uint8_t)flow;
	insn->flags = (uint16_t)flags;
}

static inline void set_direct(struct qt_insn *insn, enum qt_flow flow, unsigned flags,
			      int64_t offset)
{
	set_flow(insn, flow, flags);
	insn->target = insn->pc + (uint64_t)offset;
}

static inline void set_indirect(struct qt_insn *insn, enum qt_flow flow, unsigned flags)
{
	set_flow(insn, flow, flags | QT_INSN_INDIRECT);
}

/* Where there is no other way to read the pc, code calls its own return address. None returns. */
static inline void set_call(struct qt_insn *insn, unsigned flags, int64_t offset)
{
	int64_t link = insn->size + ((flags & QT_INSN_DELAYED) ? 4 : 0);

	set_direct(insn, offset == link ? QT_FLOW_JUMP : QT_FLOW_CALL, flags, offset);
}

#endif
