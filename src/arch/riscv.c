/* Control flow of RISC-V. Calls and returns follow the manual's hints: x1 and x5 are links. */
#include "arch/family.h"

static bool is_link(unsigned reg)
{
	return reg == 1 || reg == 5;
}

static void jump_to_register(struct qt_insn *insn, unsigned rd, unsigned rs1)
{
	if (is_link(rd))
		set_indirect(insn, QT_FLOW_CALL, 0);
	else
		set_indirect(insn, is_link(rs1) ? QT_FLOW_RETURN : QT_FLOW_JUMP, 0);
}

static int64_t compressed_jump_offset(uint32_t half)
{
	return sign_extend(bits(half, 12, 1) << 11 | bits(half, 8, 1) << 10 |
				   bits(half, 9, 2) << 8 | bits(half, 6, 1) << 7 |
				   bits(half, 7, 1) << 6 | bits(half, 2, 1) << 5 |
				   bits(half, 11, 1) << 4 | bits(half, 3, 3) << 1,
			   12);
}

static int64_t compressed_branch_offset(uint32_t half)
{
	return sign_extend(bits(half, 12, 1) << 8 | bits(half, 5, 2) << 6 | bits(half, 2, 1) << 5 |
				   bits(half, 10, 2) << 3 | bits(half, 3, 2) << 1,
			   9);
}

static int64_t jump_offset(uint32_t word)
{
	return sign_extend(bits(word, 31, 1) << 20 | bits(word, 12, 8) << 12 |
				   bits(word, 20, 1) << 11 | bits(word, 21, 10) << 1,
			   21);
}

static int64_t branch_offset(uint32_t word)
{
	return sign_extend(bits(word, 31, 1) << 12 | bits(word, 7, 1) << 11 |
				   bits(word, 25, 6) << 5 | bits(word, 8, 4) << 1,
			   13);
}

static void decode_compressed(enum qt_isa isa, struct qt_insn *insn, uint32_t half)
{
	if (half == 0 || half == 0x9002) /* illegal by design; c.ebreak */
		set_flow(insn, QT_FLOW_TRAP, 0);
	else if (matches(half, 0xe003, 0xa001))
		set_direct(insn, QT_FLOW_JUMP, 0, compressed_jump_offset(half));
	else if (matches(half, 0xe003, 0x2001) && isa == QT_ISA_RISCV32)
		set_direct(insn, QT_FLOW_CALL, 0, compressed_jump_offset(half));
	else if (matches(half, 0xc003, 0xc001))
		set_direct(insn, QT_FLOW_JUMP, QT_INSN_CONDITIONAL, compressed_branch_offset(half));
	else if (matches(half, 0xe07f, 0x8002) && bits(half, 7, 5)) /* c.jr, c.jalr */
		jump_to_register(insn, bits(half, 12, 1), bits(half, 7, 5));
}

static void decode(struct decoder *decoder, struct qt_insn *insn)
{
	if (insn->size < 4) {
		decode_compressed(decoder->isa, insn, (uint32_t)load_number(insn->bytes, 2, false));
		return;
	}
	uint32_t word = load_word(insn, false);
	unsigned rd = bits(word, 7, 5);

	if (matches(word, 0x7f, 0x6f))
		set_direct(insn, is_link(rd) ? QT_FLOW_CALL : QT_FLOW_JUMP, 0, jump_offset(word));
	else if (matches(word, 0x707f, 0x67))
		jump_to_register(insn, rd, bits(word, 15, 5));
	else if (matches(word, 0x7f, 0x63))
		set_direct(insn, QT_FLOW_JUMP, QT_INSN_CONDITIONAL, branch_offset(word));
	else if (word == 0x73) /* ecall */
		set_flow(insn, QT_FLOW_SYSCALL, 0);
	else if (word == 0x00100073 || word == 0xc0001073) /* ebreak, unimp */
		set_flow(insn, QT_FLOW_TRAP, 0);
	else if (matches(word, 0x8fffffff, 0x00200073) || word == 0x7b200073) /* sret, mret... */
		set_indirect(insn, QT_FLOW_EXCEPTION_RETURN, 0);
}

static bool cannot_fault(const struct decoder *decoder, const struct qt_insn *insn)
{
	uint32_t half = (uint32_t)load_number(insn->bytes, 2, false);

	if (insn->size >= 4) /* op-imm, op and their word forms; auipc, lui */
		return matches(half, 0x57, 0x13) || matches(half, 0x5f, 0x17);
	switch (half & 0xe003) {
	case 0x0000: /* c.addi4spn */
		return bits(half, 5, 8) != 0;
	case 0x2001: /* c.addiw, or else c.jal */
		return decoder->isa == QT_ISA_RISCV64;
	case 0x6001: /* c.lui, c.addi16sp; with no immediate, a shadow stack operation */
		return (half & 0x107c) != 0;
	case 0x8002: /* c.mv, c.add */
		return bits(half, 2, 5) != 0;
	case 0x0001: /* c.addi */
	case 0x4001: /* c.li */
	case 0x8001: /* arithmetic */
	case 0x0002: /* c.slli */
		return true;
	default:
		return false;
	}
}

const struct family riscv_family = { decode, cannot_fault, 2 };
