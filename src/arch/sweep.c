#include "arch/sweep.h"

#include <string.h>

#define X86_MAX_SIZE 15

/*
 * What follows each x86 opcode:
 *   .  nothing         m  ModRM             b  8 bits         B  ModRM and 8 bits
 *   w  16 bits         e  24 bits           z  16 or 32 bits  Z  ModRM and those
 *   j  a displacement  v  a whole operand   a  an address     p  a far pointer
 *   f  as m, or B for test                  F  as m, or Z for test
 */
static const char plain_forms[] =
	"mmmmbz..mmmmbz..mmmmbz..mmmmbz..mmmmbz..mmmmbz..mmmmbz..mmmmbz.."
	"..................................mm....zZbB....bbbbbbbbbbbbbbbb"
	"BZBBmmmmmmmmmmmm..........p.....aaaa....bz......bbbbbbbbvvvvvvvv"
	"BBw.mmBZe.w..b..mmmmbb..mmmmmmmmbbbbbbbbjjpb..........fF......mm";
static const char escape_forms[] =
	"mmmm.........m.Bmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm................"
	"mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmBBBBmmm.mmmmmmmm"
	"jjjjjjjjjjjjjjjjmmmmmmmmmmmmmmmm...mBmmm...mBmmmmmmmmmmmmmBmmmmm"
	"mmBmBBBm........mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm";
_Static_assert(sizeof(plain_forms) == 257 && sizeof(escape_forms) == 257, "one for each opcode");

struct x86_reader {
	const uint8_t *at;
	bool long_mode;
	size_t operand_size, address_size;
};

static void read_prefixes(struct x86_reader *reader, enum qt_isa isa)
{
	static const uint8_t others[] = { 0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, 0xf0, 0xf2, 0xf3 };
	size_t usual = isa == QT_ISA_X86_16 ? 2 : 4;
	bool wide = false;

	reader->operand_size = usual;
	reader->address_size = reader->long_mode ? 8 : usual;
	for (const uint8_t *end = reader->at + X86_MAX_SIZE; reader->at < end; reader->at++) {
		uint8_t byte = *reader->at;
		bool rex = reader->long_mode && byte >> 4 == 4;

		if (byte == 0x66)
			reader->operand_size = 6 - usual;
		else if (byte == 0x67)
			reader->address_size = reader->long_mode ? 4 : 6 - usual;
		else if (!rex && !memchr(others, byte, sizeof(others)))
			break;
		wide = rex && (byte & 8);
	}
	if (wide)
		reader->operand_size = 8;
}

static char read_opcode(struct x86_reader *reader)
{
	uint8_t first = *reader->at++;
	uint8_t second = *reader->at;
	unsigned map = 1;

	if (first == 0x0f) {
		if (second == 0x38 || second == 0x3a) {
			map = second == 0x38 ? 2 : 3;
			reader->at++;
		}
	} else if ((first == 0xc4 || first == 0xc5 || first == 0x62) &&
		   (reader->long_mode || second >= 0xc0)) {
		/* VEX and EVEX take the place of instructions that need a memory operand. */
		map = first == 0xc5 ? 1 : second & 7U;
		reader->at += first == 0x62 ? 3 : 0xc6 - first;
	} else {
		return plain_forms[first];
	}
	uint8_t opcode = *reader->at++;

	if (map == 1)
		return escape_forms[opcode];
	return map == 3 ? 'B' : 'm';
}

static size_t modrm_size(const struct x86_reader *reader)
{
	unsigned mod = reader->at[0] >> 6;
	unsigned base = reader->at[0] & 7;

	if (mod == 3)
		return 1;
	if (reader->address_size == 2)
		return 1 + (mod == 0 && base == 6 ? 2 : mod);
	bool sib = base == 4;

	if (sib)
		base = reader->at[1] & 7;
	return 1 + sib + (mod == 2 || (mod == 0 && base == 5) ? 4 : mod);
}

static size_t operands_size(const struct x86_reader *reader, char form)
{
	size_t immediate = reader->operand_size == 2 ? 2 : 4;
	bool test = (reader->at[0] >> 3 & 7) < 2;

	switch (form) {
	case 'm':
		return modrm_size(reader);
	case 'B':
	case 'f':
		return modrm_size(reader) + (form == 'B' || test);
	case 'Z':
	case 'F':
		return modrm_size(reader) + (form == 'Z' || test ? immediate : 0);
	case 'b':
		return 1;
	case 'w':
		return 2;
	case 'e':
		return 3;
	case 'z':
		return immediate;
	case 'j':
		return reader->long_mode ? 4 : immediate;
	case 'v':
		return reader->operand_size;
	case 'a':
		return reader->address_size;
	case 'p':
		return immediate + 2;
	default:
		return 0;
	}
}

static size_t x86_size(enum qt_isa isa, const uint8_t *bytes, size_t available)
{
	uint8_t padded[2 * X86_MAX_SIZE] = { 0 };
	struct x86_reader reader = { padded, isa == QT_ISA_X86_64 };

	memcpy(padded, bytes, available < X86_MAX_SIZE ? available : X86_MAX_SIZE);
	read_prefixes(&reader, isa);
	char form = read_opcode(&reader);

	return (size_t)(reader.at - padded) + operands_size(&reader, form);
}

static bool is_x86(enum qt_isa isa)
{
	return isa == QT_ISA_X86_16 || isa == QT_ISA_X86_32 || isa == QT_ISA_X86_64;
}

size_t arch_insn_size(enum qt_isa isa, bool big_endian, const uint8_t *bytes, size_t available)
{
	size_t size = 4;

	if (isa == QT_ISA_OTHER || available < (is_x86(isa) ? 1U : 2U))
		return 0;
	if (is_x86(isa))
		size = x86_size(isa, bytes, available);
	else if (isa == QT_ISA_THUMB)
		size = bytes[!big_endian] >= 0xe8 ? 4 : 2;
	else if (isa == QT_ISA_RISCV32 || isa == QT_ISA_RISCV64)
		size = (bytes[0] & 3) == 3 ? 4 : 2;
	else if (isa == QT_ISA_S390X)
		size = 2 + 2 * (size_t)(bytes[0] >= 0x40) + 2 * (size_t)(bytes[0] >= 0xc0);
	return size <= available ? size : 0;
}

static bool is_x86_filler(const struct qt_insn *insn)
{
	const uint8_t *last = insn->bytes + insn->size - 1;
	const uint8_t *at = insn->bytes;

	while (at < last && (*at == 0x66 || *at == 0x2e))
		at++;
	if (at == last)
		return *at == 0x90 || *at == 0xcc;
	/* A long nop; or, in 32-bit code, lea 0(%esi), %esi. */
	return (at[0] == 0x0f && at[1] == 0x1f) ||
	       (at[0] == 0x8d && (at[1] & 0x3d) == 0x34 && !*last);
}

bool arch_is_filler(enum qt_isa isa, bool big_endian, const struct qt_insn *insn)
{
	static const uint32_t nops[][2] = {
		[QT_ISA_ARM] = { 0xe320f000, 0xe1a00000 },
		[QT_ISA_THUMB] = { 0xbf00, 0x46c0 },
		[QT_ISA_AARCH64] = { 0xd503201f },
		[QT_ISA_RISCV32] = { 0x0001, 0x00000013 },
		[QT_ISA_RISCV64] = { 0x0001, 0x00000013 },
		[QT_ISA_LOONGARCH64] = { 0x03400000 },
		[QT_ISA_PPC32] = { 0x60000000 },
		[QT_ISA_PPC64] = { 0x60000000, 0x60420000 },
		[QT_ISA_S390X] = { 0x0707, 0x47000000 },
	};
	uint32_t word = 0;

	if (is_x86(isa))
		return is_x86_filler(insn);
	if (insn->size > sizeof(word) || (size_t)isa >= QT_COUNT(nops))
		return false;
	for (size_t i = 0; i < insn->size; i++)
		word = word << 8 | insn->bytes[big_endian ? i : insn->size - 1 - i];
	return !word || word == nops[isa][0] || word == nops[isa][1];
}
