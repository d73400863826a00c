/* Control flow of AArch64. Its code is little-endian whatever the data is. */
#include "arch/family.h"

static void decode_register_branch(struct qt_insn *insn, uint32_t word)
{
	static const enum qt_flow flows[] = { QT_FLOW_JUMP, QT_FLOW_CALL, QT_FLOW_RETURN,
					      QT_FLOW_NEXT, QT_FLOW_EXCEPTION_RETURN };
	unsigned kind = bits(word, 21, 3);

	if (kind < QT_COUNT(flows) && flows[kind] != QT_FLOW_NEXT)
		set_indirect(insn, flows[kind], 0);
}

static void decode(struct decoder *decoder, struct qt_insn *insn)
{
	uint32_t word = load_word(insn, false);
	int64_t near = sign_extend(word >> 5, 19) * 4;

	(void)decoder;
	if (matches(word, 0x7c000000, 0x14000000)) /* b, bl */
		set_direct(insn, bit(word, 31) ? QT_FLOW_CALL : QT_FLOW_JUMP, 0,
			   sign_extend(word, 26) * 4);
	else if (matches(word, 0xff000000, 0x54000000)) /* b.cond, bc.cond */
		set_direct(insn, QT_FLOW_JUMP, conditional_if(bits(word, 0, 4) < 14), near);
	else if (matches(word, 0x7e000000, 0x34000000)) /* cbz, cbnz */
		set_direct(insn, QT_FLOW_JUMP, QT_INSN_CONDITIONAL, near);
	else if (matches(word, 0x7e000000, 0x36000000)) /* tbz, tbnz */
		set_direct(insn, QT_FLOW_JUMP, QT_INSN_CONDITIONAL, sign_extend(word >> 5, 14) * 4);
	else if (matches(word, 0xfe1f0000, 0xd61f0000))
		decode_register_branch(insn, word);
	else if (matches(word, 0xffe0001c, 0xd4000000) && bits(word, 0, 2)) /* svc, hvc, smc */
		set_flow(insn, QT_FLOW_SYSCALL, 0);
	else if (matches(word, 0xff000000, 0xd4000000) || word <= 0xffff) /* brk, hlt; udf */
		set_flow(insn, QT_FLOW_TRAP, 0);
}

static bool cannot_fault(const struct decoder *decoder, const struct qt_insn *insn)
{
	uint32_t word = load_word(insn, false);

	(void)decoder;
	if (matches(word, 0x1c000000, 0x10000000)) /* with an immediate, but not on tags */
		return !matches(word, 0x1f800000, 0x11800000);
	return matches(word, 0x1e000000, 0x0a000000) || /* logic, add and subtract */
	       matches(word, 0x1f000000, 0x1b000000) || /* multiply */
	       matches(word, 0x1fe0fc00, 0x1a000000) || /* with carry */
	       matches(word, 0x1fe00000, 0x1a400000) || /* conditional compare */
	       matches(word, 0x1fe00000, 0x1a800000) || /* conditional select */
	       matches(word, 0x7fe0f800, 0x1ac00800) || /* divide */
	       matches(word, 0x7fe0f000, 0x1ac02000) || /* shift */
	       matches(word, 0x7fffe000, 0x5ac00000) || /* rbit, rev, clz */
	       word == 0xd503201f; /* nop */
}

const struct family aarch64_family = { decode, cannot_fault, 4 };
