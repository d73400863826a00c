/* Control flow of MIPS32 and MIPS64, before and from release 6. */
#include "arch/family.h"

#define BRANCH (QT_INSN_CONDITIONAL | QT_INSN_DELAYED)

struct fields {
	uint32_t word;
	unsigned opcode, rs, rt;
	int64_t offset;
	bool r6;
};

static bool is_r6(enum qt_isa isa)
{
	return isa == QT_ISA_MIPS32R6 || isa == QT_ISA_MIPS64R6;
}

static void jump_to_register(struct qt_insn *insn, bool links, unsigned reg, unsigned flags)
{
	if (links)
		set_indirect(insn, QT_FLOW_CALL, flags);
	else
		set_indirect(insn, reg == 31 ? QT_FLOW_RETURN : QT_FLOW_JUMP, flags);
}

static void decode_special(struct qt_insn *insn, const struct fields *f)
{
	unsigned function = bits(f->word, 0, 6);

	if (function == 8 || function == 9) /* jr, jalr */
		jump_to_register(insn, function == 9 && bits(f->word, 11, 5), f->rs,
				 QT_INSN_DELAYED);
	else if (function == 12)
		set_flow(insn, QT_FLOW_SYSCALL, 0);
	else if (function == 13 || (function == 14 && f->r6)) /* break, sdbbp */
		set_flow(insn, QT_FLOW_TRAP, 0);
	else if ((function >= 48 && function <= 52) || function == 54) /* tge... tne */
		set_flow(insn, QT_FLOW_TRAP, QT_INSN_CONDITIONAL);
}

static void decode_regimm(struct qt_insn *insn, const struct fields *f)
{
	if (matches(f->rt, 0x0c, 0)) { /* bltz, bgez; likely; and link */
		bool likely = bit(f->rt, 1), always = f->rs == 0 && bit(f->rt, 0);
		unsigned flags = always ? QT_INSN_DELAYED : BRANCH | (likely ? QT_INSN_LIKELY : 0);

		if (f->rs == 0 && f->rt == 16) /* nal only reads the pc */
			return;
		if (bit(f->rt, 4))
			set_call(insn, flags, f->offset);
		else
			set_direct(insn, QT_FLOW_JUMP, flags, f->offset);
	} else if (matches(f->rt, 0x18, 0x08) && !f->r6) { /* tgei... tnei */
		set_flow(insn, QT_FLOW_TRAP, QT_INSN_CONDITIONAL);
	} else if (f->rt == 23 && f->r6) { /* sigrie */
		set_flow(insn, QT_FLOW_TRAP, 0);
	} else if (f->rt == 28 || f->rt == 29) { /* bposge32, bposge64 */
		set_direct(insn, QT_FLOW_JUMP, BRANCH, f->offset);
	}
}

static void decode_coprocessor(struct qt_insn *insn, const struct fields *f)
{
	bool bc1eqz_or_bc1any = f->rs == 9 || f->rs == (f->r6 ? 13 : 10);
	bool msa_branch = f->opcode == 17 && (f->rs == 11 || f->rs == 15 || f->rs >= 24);

	if (f->rs == 8 && !f->r6) /* bc1f, bc1t; likely */
		set_direct(insn, QT_FLOW_JUMP, BRANCH | (bit(f->rt, 1) ? QT_INSN_LIKELY : 0),
			   f->offset);
	else if (bc1eqz_or_bc1any || msa_branch)
		set_direct(insn, QT_FLOW_JUMP, BRANCH, f->offset);
}

/* Release 6 gave these opcodes to branches with no delay slot. False if it is not one. */
static bool decode_compact(struct qt_insn *insn, const struct fields *f)
{
	switch (f->opcode) {
	case 6: /* blezalc, bgezalc, bgeuc */
	case 7: /* bgtzalc, bltzalc, bltuc */
	case 22: /* blezc, bgezc, bgec */
	case 23: /* bgtzc, bltzc, bltc */
		if (f->rt == 0)
			return false;
		set_direct(insn,
			   f->opcode < 8 && (!f->rs || f->rs == f->rt) ? QT_FLOW_CALL
								       : QT_FLOW_JUMP,
			   QT_INSN_CONDITIONAL, f->offset);
		return true;
	case 8: /* bovc, beqzalc, beqc */
	case 24: /* bnvc, bnezalc, bnec */
		set_direct(insn, !f->rs && f->rt ? QT_FLOW_CALL : QT_FLOW_JUMP, QT_INSN_CONDITIONAL,
			   f->offset);
		return true;
	case 50: /* bc */
		set_direct(insn, QT_FLOW_JUMP, 0, 4 + sign_extend(f->word, 26) * 4);
		return true;
	case 58: /* balc */
		set_call(insn, 0, 4 + sign_extend(f->word, 26) * 4);
		return true;
	case 54: /* beqzc, jic */
	case 62: /* bnezc, jialc */
		if (f->rs)
			set_direct(insn, QT_FLOW_JUMP, QT_INSN_CONDITIONAL,
				   4 + sign_extend(f->word, 21) * 4);
		else
			jump_to_register(insn, f->opcode == 62, f->rt, 0);
		return true;
	default:
		return false;
	}
}

static void decode(struct decoder *decoder, struct qt_insn *insn)
{
	uint32_t word = load_word(insn, decoder->big_endian);
	const struct fields f = { word,
				  word >> 26,
				  bits(word, 21, 5),
				  bits(word, 16, 5),
				  4 + sign_extend(word, 16) * 4,
				  is_r6(decoder->isa) };

	if (f.r6 && decode_compact(insn, &f))
		return;
	if (f.opcode == 0) {
		decode_special(insn, &f);
	} else if (f.opcode == 1) {
		decode_regimm(insn, &f);
	} else if (f.opcode == 2 || f.opcode == 3 || (f.opcode == 29 && !f.r6)) { /* j, jal, jalx */
		set_flow(insn, f.opcode == 2 ? QT_FLOW_JUMP : QT_FLOW_CALL, QT_INSN_DELAYED);
		insn->target = ((insn->pc + 4) & ~0x0fffffffULL) | bits(word, 0, 26) << 2;
	} else if (matches(f.opcode, 0x2c, 0x04)) { /* beq, bne, blez, bgtz; likely */
		bool always = !bit(f.opcode, 0) && f.rs == f.rt;
		unsigned flags = BRANCH | (bit(f.opcode, 4) ? QT_INSN_LIKELY : 0);

		set_direct(insn, QT_FLOW_JUMP, always ? QT_INSN_DELAYED : flags, f.offset);
	} else if (f.opcode == 17 || f.opcode == 18) {
		decode_coprocessor(insn, &f);
	} else if (matches(word, 0xffffffbf, 0x42000018) || word == 0x4200001f) { /* eret, deret */
		set_indirect(insn, QT_FLOW_EXCEPTION_RETURN, 0);
	} else if (matches(word, 0xfc00003f, 0x7000003f)) { /* sdbbp */
		set_flow(insn, QT_FLOW_TRAP, 0);
	}
}

static bool cannot_fault(const struct decoder *decoder, const struct qt_insn *insn)
{
	/* By function: shifts, moves, multiplies, and the arithmetic that ignores overflow. */
	const uint64_t special = 0xdd00acfaffdf0cddULL;
	uint32_t word = load_word(insn, decoder->big_endian);
	unsigned opcode = word >> 26;

	if (opcode == 0) /* but not pause and ehb, which are shifts of $0 */
		return bit(special, bits(word, 0, 6)) && (word == 0 || word > 0x7ff);
	return (opcode >= 9 && opcode <= 15) || opcode == 25;
}

const struct family mips_family = { decode, cannot_fault, 4 };
