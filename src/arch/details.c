/* Classes, extensions and registers of instructions, for every guest. */
#include "arch/details.h"

const char *qt_class_name(enum qt_class insn_class)
{
	static const char *const names[] = {
		"unknown", "integer", "multiply", "divide", "load",   "store",
		"atomic",  "string",  "jump",	  "call",   "return", "float",
		"vector",  "crypto",  "barrier",  "cache",  "system", "nop",
	};

	return (size_t)insn_class < QT_COUNT(names) ? names[insn_class] : NULL;
}

static const struct {
	uint8_t stack;
} isas[] = {
	[QT_ISA_OTHER] = { QT_REG_COUNT },
	[QT_ISA_X86_16] = { 4 },
	[QT_ISA_X86_32] = { 4 },
	[QT_ISA_X86_64] = { 4 },
	[QT_ISA_ARM] = { 13 },
	[QT_ISA_THUMB] = { 13 },
	[QT_ISA_AARCH64] = { 31 },
	[QT_ISA_RISCV32] = { 2 },
	[QT_ISA_RISCV64] = { 2 },
	[QT_ISA_MIPS32] = { 29 },
	[QT_ISA_MIPS64] = { 29 },
	[QT_ISA_MIPS32R6] = { 29 },
	[QT_ISA_MIPS64R6] = { 29 },
	[QT_ISA_LOONGARCH64] = { 3 },
	[QT_ISA_PPC32] = { 1 },
	[QT_ISA_PPC64] = { 1 },
	[QT_ISA_S390X] = { 15 },
};

unsigned qt_stack_register(enum qt_isa isa)
{
	return (size_t)isa < QT_COUNT(isas) ? isas[isa].stack : QT_REG_COUNT;
}

void arch_details(enum qt_isa isa, bool big_endian, const struct qt_insn *insn,
		  struct qt_insn_details *details)
{
	static const uint8_t by_flow[QT_FLOW_UNKNOWN + 1] = {
		[QT_FLOW_JUMP] = QT_CLASS_JUMP,	    [QT_FLOW_CALL] = QT_CLASS_CALL,
		[QT_FLOW_RETURN] = QT_CLASS_RETURN, [QT_FLOW_SYSCALL] = QT_CLASS_SYSTEM,
		[QT_FLOW_TRAP] = QT_CLASS_SYSTEM,   [QT_FLOW_EXCEPTION_RETURN] = QT_CLASS_SYSTEM,
	};

	(void)isa;
	(void)big_endian;
	if (by_flow[insn->flow])
		details->insn_class = by_flow[insn->flow];
	if (details->insn_class == QT_CLASS_NOP)
		details->reads = details->writes = (struct qt_register_set){ 0 };
}
