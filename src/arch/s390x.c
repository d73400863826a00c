/* Control flow of s390x. */
#include "arch/s390x.h"

enum {
	RETURN_ADDRESS = 14
};

uint64_t s390x_load(const struct qt_insn *insn)
{
	unsigned size = insn->size < s390x_length(insn) ? insn->size : s390x_length(insn);

	return load_number(insn->bytes, size, true) << 8 * (6 - size);
}

unsigned s390x_opcode(uint64_t code)
{
	unsigned first = bits(code, 40, 8);

	if (first == 0xa5 || first == 0xa7 || (matches(first, 0xf1, 0xc0) && first != 0xce))
		return first << 8 | bits(code, 32, 4);
	if (first == 0x01 || first == 0xb2 || first == 0xb3 || first == 0xb9 || first == 0xe5)
		return first << 8 | bits(code, 32, 8);
	if (first == 0xe3 || first == 0xe6 || first == 0xe7 || (first >= 0xeb && first <= 0xed))
		return first << 8 | bits(code, 0, 8);
	return first << 8;
}

/* A mask has a bit for each outcome on which to act; @all are those that can occur. */
static void on_mask(struct qt_insn *insn, unsigned mask, unsigned all)
{
	if ((mask & all) == 0) {
		set_flow(insn, QT_FLOW_NEXT, 0);
		insn->target = 0;
	} else if ((mask & all) != all) {
		insn->flags |= QT_INSN_CONDITIONAL;
	}
}

static bool decode_relative(struct qt_insn *insn, uint64_t code, unsigned opcode)
{
	int64_t offset =
		2 * (opcode >> 12 == 0xc ? sign_extend(code, 32) : sign_extend(code >> 16, 16));

	switch (opcode) {
	case 0xa704: /* brc */
	case 0xc004: /* brcl */
		set_direct(insn, QT_FLOW_JUMP, 0, offset);
		on_mask(insn, bits(code, 36, 4), 15);
		return true;
	case 0xa705: /* bras: with another link than the ABI's, it skips data and points at it */
		if (bits(code, 36, 4) == RETURN_ADDRESS)
			set_call(insn, 0, offset);
		else
			set_direct(insn, QT_FLOW_JUMP, 0, offset);
		return true;
	case 0xc005: /* brasl */
		set_call(insn, 0, offset);
		return true;
	case 0xa706: /* brct */
	case 0xa707: /* brctg */
	case 0xcc06: /* brcth */
	case 0x8400: /* brxh */
	case 0x8500: /* brxle */
	case 0xec44: /* brxhg */
	case 0xec45: /* brxlg */
		set_direct(insn, QT_FLOW_JUMP, QT_INSN_CONDITIONAL, offset);
		return true;
	default:
		return false;
	}
}

/* The compares that jump (opcodes below 0xec80) or branch (above), and those that trap. */
static bool decode_compare(struct qt_insn *insn, uint64_t code, unsigned opcode)
{
	bool registers = matches(opcode, 0xff7e, 0xec64) || matches(opcode, 0xff7e, 0xec76);

	if (registers || matches(opcode, 0xff7c, 0xec7c)) {
		if (bit(opcode, 7))
			set_indirect(insn,
				     bits(code, 16, 16) == RETURN_ADDRESS << 12 ? QT_FLOW_RETURN
										: QT_FLOW_JUMP,
				     0);
		else
			set_direct(insn, QT_FLOW_JUMP, 0, 2 * sign_extend(code >> 16, 16));
		on_mask(insn, bits(code, registers ? 12 : 32, 4), 14);
		return true;
	}
	bool two = matches(opcode, 0xfffe, 0xb960) || matches(opcode, 0xfffe, 0xb972);
	bool immediate = matches(opcode, 0xfffc, 0xec70);

	if (!two && !immediate && !matches(opcode, 0xfff7, 0xeb23))
		return false;
	set_flow(insn, QT_FLOW_TRAP, 0);
	on_mask(insn, bits(code, two ? 28 : immediate ? 12 : 32, 4), 14);
	return true;
}

static bool decode_indirect(struct qt_insn *insn, uint64_t code, unsigned opcode)
{
	unsigned r1 = bits(code, 36, 4), r2 = bits(code, opcode == 0xb946 ? 16 : 32, 4);

	if ((opcode < 0x4000 || opcode == 0xb946) && r2 == 0) /* register 0 means no branch */
		return false;
	switch (opcode) {
	case 0x0700: /* bcr */
		set_indirect(insn, r2 == RETURN_ADDRESS ? QT_FLOW_RETURN : QT_FLOW_JUMP, 0);
		on_mask(insn, r1, 15);
		return true;
	case 0x4700: /* bc */
	case 0xe347: /* bic */
		set_indirect(insn, QT_FLOW_JUMP, 0);
		on_mask(insn, r1, 15);
		return true;
	case 0x0b00: /* bsm */
		set_indirect(insn, r2 == RETURN_ADDRESS ? QT_FLOW_RETURN : QT_FLOW_JUMP, 0);
		return true;
	case 0x0500: /* balr */
	case 0x0c00: /* bassm */
	case 0x0d00: /* basr */
	case 0x4500: /* bal */
	case 0x4d00: /* bas */
		set_indirect(insn, QT_FLOW_CALL, 0);
		return true;
	case 0x0600: /* bctr */
	case 0x4600: /* bct */
	case 0xb946: /* bctgr */
	case 0xe346: /* bctg */
	case 0x8600: /* bxh */
	case 0x8700: /* bxle */
	case 0xeb44: /* bxhg */
	case 0xeb45: /* bxleg */
		set_indirect(insn, QT_FLOW_JUMP, QT_INSN_CONDITIONAL);
		return true;
	default:
		return false;
	}
}

static void decode(struct decoder *decoder, struct qt_insn *insn)
{
	uint64_t code = s390x_load(insn);
	unsigned opcode = s390x_opcode(code);

	(void)decoder;
	if (decode_relative(insn, code, opcode) || decode_compare(insn, code, opcode)) {
		/* Under EXECUTE, an offset counts from where the bytes were fetched. */
		if (insn->size != s390x_length(insn) && insn->target) {
			insn->flags |= QT_INSN_INDIRECT;
			insn->target = 0;
		}
	} else if (decode_indirect(insn, code, opcode)) {
		return;
	} else if (opcode == 0x0a00 || opcode == 0x8300) { /* svc, diag */
		set_flow(insn, QT_FLOW_SYSCALL, 0);
	} else if (opcode == 0x8200 || opcode == 0xb2b2 || opcode == 0xeb71) { /* lpsw, lpswe... */
		set_indirect(insn, QT_FLOW_EXCEPTION_RETURN, 0);
	} else if (opcode == 0x4400 || opcode == 0xc600) { /* ex, exrl */
		insn->flags = QT_INSN_EXECUTES;
	} else if (opcode == 0) {
		set_flow(insn, QT_FLOW_TRAP, 0);
	}
}

static bool cannot_fault(const struct decoder *decoder, const struct qt_insn *insn)
{
	/* Moves, logic, compares, shifts and sums in registers. QEMU never traps on overflow. */
	static const uint16_t safe[][2] = {
		{ 0x1000, 0x1b00 }, { 0x1e00, 0x1f00 }, { 0x4100, 0x4100 }, { 0x8800, 0x8a00 },
		{ 0xa500, 0xa703 }, { 0xa708, 0xa70f }, { 0xb900, 0xb904 }, { 0xb906, 0xb90c },
		{ 0xb910, 0xb91c }, { 0xb920, 0xb921 }, { 0xb980, 0xb982 }, { 0xb984, 0xb985 },
		{ 0xb994, 0xb995 }, { 0xb9e2, 0xb9e2 }, { 0xb9e4, 0xb9eb }, { 0xb9f2, 0xb9fb },
		{ 0xc000, 0xc001 }, { 0xc006, 0xc20f }, { 0xe371, 0xe371 }, { 0xeb0a, 0xeb0d },
		{ 0xeb1c, 0xeb1d }, { 0xebdc, 0xebdf }, { 0xec54, 0xec59 }, { 0xecd8, 0xecdb },
	};
	unsigned opcode = s390x_opcode(s390x_load(insn));

	(void)decoder;
	for (size_t i = 0; i < QT_COUNT(safe) && safe[i][0] <= opcode; i++) {
		if (opcode <= safe[i][1])
			return opcode >> 8 != 0xa6 && opcode >> 8 != 0xc1;
	}
	return false;
}

const struct family s390x_family = { decode, cannot_fault, 2 };
