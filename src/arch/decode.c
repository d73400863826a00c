/* Hands each instruction to the decoder of its family. */
#include "arch/family.h"

static const struct {
	const struct family *family;
	bool narrow; /* addresses wrap at 32 bits */
} isas[] = {
	[QT_ISA_X86_16] = { &x86_family, true },
	[QT_ISA_X86_32] = { &x86_family, true },
	[QT_ISA_X86_64] = { &x86_family, false },
	[QT_ISA_ARM] = { &arm_family, true },
	[QT_ISA_THUMB] = { &thumb_family, true },
	[QT_ISA_AARCH64] = { &aarch64_family, false },
	[QT_ISA_RISCV32] = { &riscv_family, true },
	[QT_ISA_RISCV64] = { &riscv_family, false },
	[QT_ISA_MIPS32] = { &mips_family, true },
	[QT_ISA_MIPS64] = { &mips_family, false },
	[QT_ISA_MIPS32R6] = { &mips_family, true },
	[QT_ISA_MIPS64R6] = { &mips_family, false },
	[QT_ISA_LOONGARCH64] = { &loongarch_family, false },
	[QT_ISA_PPC32] = { &ppc_family, true },
	[QT_ISA_PPC64] = { &ppc_family, false },
	[QT_ISA_S390X] = { &s390x_family, false },
};

static const struct family *family_for(enum qt_isa isa, const struct qt_insn *insn)
{
	const struct family *family = (size_t)isa < QT_COUNT(isas) ? isas[isa].family : NULL;

	return family && insn->size >= family->min_size ? family : NULL;
}

void arch_decode(enum qt_isa isa, bool big_endian, uint8_t it_state, struct qt_insn *insns,
		 size_t count)
{
	struct decoder decoder = { .isa = isa, .big_endian = big_endian, .it_state = it_state };

	for (struct qt_insn *insn = insns; insn < insns + count; insn++) {
		const struct family *family = family_for(isa, insn);

		insn->target = 0;
		set_flow(insn, family ? QT_FLOW_NEXT : QT_FLOW_UNKNOWN, 0);
		if (!family)
			continue;
		family->decode(&decoder, insn);
		/* A 64-bit MIPS runs 32-bit kernels at sign-extended addresses. */
		if (isas[isa].narrow && insn->pc <= UINT32_MAX)
			insn->target &= UINT32_MAX;
	}
}

bool arch_cannot_fault(enum qt_isa isa, bool big_endian, const struct qt_insn *insn)
{
	const struct decoder decoder = { .isa = isa, .big_endian = big_endian };
	const struct family *family = family_for(isa, insn);

	return family && family->cannot_fault(&decoder, insn);
}
