/* Control flow of PowerPC. */
#include "arch/family.h"

static unsigned condition(uint32_t word)
{
	return conditional_if(!matches(bits(word, 21, 5), 0x14, 0x14));
}

static void branch(struct qt_insn *insn, uint32_t word, unsigned flags, int64_t offset)
{
	if (bit(word, 1)) /* absolute */
		offset = (int64_t)((uint64_t)offset - insn->pc);
	/* "bcl 20, 31" is the agreed way to read the pc, even when it skips over data. */
	if (bit(word, 0) && word >> 16 != 0x429f)
		set_call(insn, flags, offset);
	else
		set_direct(insn, QT_FLOW_JUMP, flags, offset);
}

static void decode_group19(struct qt_insn *insn, uint32_t word)
{
	switch (bits(word, 1, 10)) {
	case 16: /* bclr */
		set_indirect(insn, bit(word, 0) ? QT_FLOW_CALL : QT_FLOW_RETURN, condition(word));
		break;
	case 528: /* bcctr */
	case 560: /* bctar */
		set_indirect(insn, bit(word, 0) ? QT_FLOW_CALL : QT_FLOW_JUMP, condition(word));
		break;
	case 18: /* rfid */
	case 38: /* rfmci */
	case 39: /* rfdi */
	case 50: /* rfi */
	case 51: /* rfci */
	case 82: /* rfscv */
	case 146: /* rfebb */
	case 274: /* hrfid */
		set_indirect(insn, QT_FLOW_EXCEPTION_RETURN, 0);
		break;
	default:
		break;
	}
}

static void decode(struct decoder *decoder, struct qt_insn *insn)
{
	uint32_t word = load_word(insn, decoder->big_endian);
	unsigned opcode = word >> 26, trap_when = bits(word, 21, 5);

	if (opcode == 18)
		branch(insn, word, 0, sign_extend(word & ~3U, 26));
	else if (opcode == 16)
		branch(insn, word, condition(word), sign_extend(word & ~3U, 16));
	else if (opcode == 19)
		decode_group19(insn, word);
	else if (opcode == 17) /* sc, scv */
		set_flow(insn, QT_FLOW_SYSCALL, 0);
	else if (word == 0)
		set_flow(insn, QT_FLOW_TRAP, 0);
	else if (trap_when && (opcode == 2 || opcode == 3 || matches(word, 0xfc00077e, 0x7c000008)))
		set_flow(insn, QT_FLOW_TRAP,
			 conditional_if(trap_when != 31)); /* tdi, twi; tw, td */
}

static bool group31_cannot_fault(uint32_t word)
{
	/* Compares, logic, shifts, extends, counts, adds and multiplies. */
	static const uint16_t safe[] = { 266, 444, 40,	0,   32,  28,  986, 316, 24,  536, 824,
					 104, 235, 233, 124, 60,  26,  58,  27,	 539, 792, 794,
					 826, 827, 922, 954, 8,	  10,  136, 138, 200, 202, 9,
					 11,  73,  75,	284, 412, 476, 508, 19 };
	unsigned extended = bits(word, 1, 10);

	for (size_t i = 0; i < QT_COUNT(safe); i++) {
		if (extended == safe[i])
			return true;
	}
	return matches(extended, 0x1f, 15) || /* isel */
	       matches(word, 0x001efefe, 0x000802a6); /* moves to and from lr and ctr */
}

static bool cannot_fault(const struct decoder *decoder, const struct qt_insn *insn)
{
	/* By opcode: arithmetic, compares and logic with an immediate; rotates. */
	const uint64_t safe = 0x7fb0fd80;
	uint32_t word = load_word(insn, decoder->big_endian);

	return word >> 26 == 31 ? group31_cannot_fault(word) : bit(safe, word >> 26);
}

const struct family ppc_family = { decode, cannot_fault, 4 };
