/* Control flow of 32-bit Arm and Thumb. Code is little-endian, as in BE8 programs too. */
#include "arch/family.h"

enum {
	SP = 13,
	LR = 14,
	PC = 15,
	ALWAYS = 14
};

static void branch_to_register(struct qt_insn *insn, unsigned reg)
{
	set_indirect(insn, reg == LR ? QT_FLOW_RETURN : QT_FLOW_JUMP, 0);
}

/* A load into the pc returns if it pops the stack. */
static void load_pc(struct qt_insn *insn, bool pops)
{
	set_indirect(insn, pops ? QT_FLOW_RETURN : QT_FLOW_JUMP, 0);
}

static bool arm_is_data_processing(uint32_t word)
{
	return matches(word, 0x0c000000, 0) && !matches(word, 0x02000090, 0x00000090) &&
	       !matches(word, 0x01900000, 0x01000000);
}

static void arm_decode_pc_write(struct qt_insn *insn, uint32_t word)
{
	unsigned base = bits(word, 16, 4);

	if (matches(word, 0x0e108000, 0x08108000)) { /* ldm */
		if (bit(word, 22))
			set_indirect(insn, QT_FLOW_EXCEPTION_RETURN, 0);
		else /* APCS frames reload sp from below the frame pointer */
			load_pc(insn, base == SP || (base == 11 && bit(word, SP)));
	} else if (bits(word, 12, 4) != PC) {
		return;
	} else if (matches(word, 0x0c500000, 0x04100000) &&
		   !matches(word, 0x02000010, 0x02000010)) {
		load_pc(insn, base == SP && !bit(word, 24));
	} else if (arm_is_data_processing(word) && bits(word, 23, 2) != 2) {
		if (bit(word, 20))
			set_indirect(insn, QT_FLOW_EXCEPTION_RETURN, 0);
		else
			load_pc(insn, matches(word, 0x0fffffff, 0x01a0f00e)); /* mov pc, lr */
	}
}

static void arm_decode_conditional(struct qt_insn *insn, uint32_t word)
{
	if (matches(word, 0x0e000000, 0x0a000000)) /* b, bl */
		set_direct(insn, bit(word, 24) ? QT_FLOW_CALL : QT_FLOW_JUMP, 0,
			   8 + sign_extend(word, 24) * 4);
	else if (matches(word, 0x0ffffff0, 0x012fff10) || matches(word, 0x0ffffff0, 0x012fff20))
		branch_to_register(insn, bits(word, 0, 4)); /* bx, bxj */
	else if (matches(word, 0x0ffffff0, 0x012fff30)) /* blx */
		set_indirect(insn, QT_FLOW_CALL, 0);
	else if (matches(word, 0x0f000000, 0x0f000000) || matches(word, 0x0fd000f0, 0x01400070))
		set_flow(insn, QT_FLOW_SYSCALL, 0); /* svc; hvc, smc */
	else if (matches(word, 0x0fd000f0, 0x01000070) || matches(word, 0x0ff000f0, 0x07f000f0))
		set_flow(insn, QT_FLOW_TRAP, 0); /* hlt, bkpt; udf */
	else if (matches(word, 0x0fffffff, 0x0160006e)) /* eret */
		set_indirect(insn, QT_FLOW_EXCEPTION_RETURN, 0);
	else
		arm_decode_pc_write(insn, word);
}

static void arm_decode(struct decoder *decoder, struct qt_insn *insn)
{
	uint32_t word = load_word(insn, false);

	if (word >> 28 <= ALWAYS)
		arm_decode_conditional(insn, word);
	else if (matches(word, 0xfe000000, 0xfa000000)) /* blx */
		set_direct(insn, QT_FLOW_CALL, 0,
			   8 + sign_extend(word, 24) * 4 + (bit(word, 24) ? 2 : 0));
	else if (matches(word, 0xfe50ffff, 0xf8100a00)) /* rfe */
		set_indirect(insn, QT_FLOW_EXCEPTION_RETURN, 0);

	/* This is how to call through a pointer where there is no blx. */
	if (decoder->linked && insn->flow == QT_FLOW_JUMP)
		insn->flow = QT_FLOW_CALL;
	decoder->linked = matches(word, 0x0fffffff, 0x01a0e00f);
	if (insn->flow != QT_FLOW_NEXT)
		insn->flags |= conditional_if(word >> 28 < ALWAYS);
}

static bool arm_cannot_fault(const struct decoder *decoder, const struct qt_insn *insn)
{
	uint32_t word = load_word(insn, false);

	(void)decoder;
	if (word >> 28 > ALWAYS || bits(word, 12, 4) == PC)
		return false;
	return arm_is_data_processing(word) || matches(word, 0x0fb00000, 0x03000000) || /* movw */
	       (matches(word, 0x0f0000f0, 0x00000090) && bits(word, 16, 4) != PC); /* mul */
}

static void thumb_decode_narrow(struct qt_insn *insn, uint32_t half)
{
	if (matches(half, 0xff00, 0xdf00)) /* svc */
		set_flow(insn, QT_FLOW_SYSCALL, 0);
	else if (half >> 8 == 0xde || half >> 8 == 0xbe || matches(half, 0xffc0, 0xba80))
		set_flow(insn, QT_FLOW_TRAP, 0); /* udf, bkpt, hlt */
	else if (matches(half, 0xf000, 0xd000))
		set_direct(insn, QT_FLOW_JUMP, QT_INSN_CONDITIONAL, 4 + sign_extend(half, 8) * 2);
	else if (matches(half, 0xf800, 0xe000))
		set_direct(insn, QT_FLOW_JUMP, 0, 4 + sign_extend(half, 11) * 2);
	else if (matches(half, 0xf500, 0xb100)) /* cbz, cbnz */
		set_direct(insn, QT_FLOW_JUMP, QT_INSN_CONDITIONAL,
			   4 + (bits(half, 9, 1) << 6 | bits(half, 3, 5) << 1));
	else if (matches(half, 0xff80, 0x4700) || matches(half, 0xff87, 0x4687)) /* bx; mov pc */
		branch_to_register(insn, bits(half, 3, 4));
	/* blx, or the second half of a bl that a core without Thumb-2 runs on its own */
	else if (matches(half, 0xff80, 0x4780) || matches(half, 0xe800, 0xe800))
		set_indirect(insn, QT_FLOW_CALL, 0);
	else if (matches(half, 0xff87, 0x4487) || matches(half, 0xff00, 0xbd00)) /* add pc; pop */
		load_pc(insn, half >> 8 == 0xbd);
}

/* b, bl and blx */
static void thumb_decode_long_branch(struct qt_insn *insn, uint32_t word)
{
	uint32_t sign = bits(word, 26, 1);
	uint32_t high = sign << 2 | (bits(word, 13, 1) ^ sign ^ 1) << 1;
	uint32_t field = (high | (bits(word, 11, 1) ^ sign ^ 1)) << 21 | bits(word, 16, 10) << 11;

	set_direct(insn, bit(word, 14) ? QT_FLOW_CALL : QT_FLOW_JUMP, 0,
		   4 + sign_extend(field | bits(word, 0, 11), 24) * 2);
	if (!bit(word, 12))
		insn->target &= ~3ULL;
}

static void thumb_decode_control(struct qt_insn *insn, uint32_t word)
{
	if (word & 0x5000) {
		thumb_decode_long_branch(insn, word);
	} else if (bits(word, 22, 4) < ALWAYS) {
		uint32_t field = bits(word, 26, 1) << 19 | bits(word, 11, 1) << 18 |
				 bits(word, 13, 1) << 17 | bits(word, 16, 6) << 11;

		set_direct(insn, QT_FLOW_JUMP, QT_INSN_CONDITIONAL,
			   4 + sign_extend(field | bits(word, 0, 11), 20) * 2);
	} else if (matches(word, 0xfff0ffff, 0xf3c08f00)) { /* bxj */
		branch_to_register(insn, bits(word, 16, 4));
	} else if (matches(word, 0xffffff00, 0xf3de8f00)) { /* subs pc, lr */
		set_indirect(insn, QT_FLOW_EXCEPTION_RETURN, 0);
	} else if (matches(word, 0xffe0f000, 0xf7e08000)) { /* hvc, smc */
		set_flow(insn, QT_FLOW_SYSCALL, 0);
	} else if (matches(word, 0xfff0f000, 0xf7f0a000)) { /* udf */
		set_flow(insn, QT_FLOW_TRAP, 0);
	}
}

/* M-profile's low-overhead loops. Their encodings would be a blx to an odd halfword. */
static void thumb_decode_loop(struct qt_insn *insn, uint32_t word)
{
	int64_t distance = bits(word, 1, 10) << 2 | bits(word, 11, 1) << 1;

	if (!matches(word, 0xff80f001, 0xf000c001)) /* dls, lctp, bf */
		return;
	if (matches(word, 0x004f0000, 0x000f0000)) /* le */
		set_direct(insn, QT_FLOW_JUMP, conditional_if(!bit(word, 21)), 4 - distance);
	else /* wls */
		set_direct(insn, QT_FLOW_JUMP, QT_INSN_CONDITIONAL, 4 + distance);
}

static void thumb_decode_wide(struct qt_insn *insn, uint32_t word)
{
	bool on_stack = bits(word, 16, 4) == SP;

	if (matches(word, 0xf800d001, 0xf000c001))
		thumb_decode_loop(insn, word);
	else if (matches(word, 0xf8008000, 0xf0008000))
		thumb_decode_control(insn, word);
	else if (matches(word, 0xfff0ffe0, 0xe8d0f000)) /* tbb, tbh */
		set_indirect(insn, QT_FLOW_JUMP, 0);
	else if (matches(word, 0xffd0ffff, 0xe810c000) || matches(word, 0xffd0ffff, 0xe990c000))
		set_indirect(insn, QT_FLOW_EXCEPTION_RETURN, 0); /* rfe */
	else if (matches(word, 0xffd08000, 0xe8908000) || matches(word, 0xffd08000, 0xe9108000)) {
		if (bits(word, 16, 4) != PC) /* ldm, not clrm */
			load_pc(insn, on_stack);
	} else if (matches(word, 0xff70f000, 0xf850f000)) /* ldr */
		load_pc(insn, on_stack && matches(word, 0x00800d00, 0x00000900));
}

static uint32_t thumb_load(const struct qt_insn *insn)
{
	uint32_t first = (uint32_t)load_number(insn->bytes, 2, false);

	return insn->size < 4 ? first : first << 16 | load_word(insn, false) >> 16;
}

uint8_t thumb_next_it_state(unsigned it, uint32_t code)
{
	if (matches(code, 0xffffff00, 0xbf00) && (code & 0xf))
		return (uint8_t)code;
	return (it & 7) ? (uint8_t)((it & 0xe0) | (it << 1 & 0x1f)) : 0;
}

static void thumb_decode(struct decoder *decoder, struct qt_insn *insn)
{
	uint32_t code = thumb_load(insn);
	unsigned it = decoder->it_state;

	if (insn->size < 4)
		thumb_decode_narrow(insn, code);
	else
		thumb_decode_wide(insn, code);
	if (insn->flow != QT_FLOW_NEXT && !matches(code, 0xffffff00, 0xbe00)) /* bkpt ignores IT */
		insn->flags |= conditional_if((it & 0xf) && it >> 4 < ALWAYS);
	decoder->it_state = thumb_next_it_state(it, code);
}

static bool thumb_cannot_fault(const struct decoder *decoder, const struct qt_insn *insn)
{
	uint32_t code = thumb_load(insn);

	(void)decoder;
	if (insn->size < 4)
		return code < 0x4400 || (code < 0x4700 && !matches(code, 0x87, 0x87)) ||
		       matches(code, 0xf000, 0xa000) || /* adr, add to sp */
		       matches(code, 0xfd00, 0xb000) || /* adjust sp, extend */
		       (matches(code, 0xff00, 0xbf00) && (code & 0xf)); /* it */
	return matches(code, 0xf8008000, 0xf0000000) || /* with an immediate */
	       matches(code, 0xfe008000, 0xea000000) || /* with a shifted register */
	       matches(code, 0xff00f000, 0xfa00f000) || /* shift, extend */
	       matches(code, 0xff8000c0, 0xfb000000) || /* multiply, and long: */
	       matches(code, 0xff9000f0, 0xfb800000);
}

const struct family arm_family = { arm_decode, arm_cannot_fault, 4 };
const struct family thumb_family = { thumb_decode, thumb_cannot_fault, 2 };
