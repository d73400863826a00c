#include "arch/s390x_text.h"

#include <inttypes.h>
#include <stdio.h>

#include "arch/family.h"

/*
 * Opcodes are left-aligned in six bytes. In the operands, a digit is the number in that nibble, I
 * is the second byte, and H and W are a distance in halfwords. D is the displacement, with its
 * base, and X the same with an index.
 */
static const struct {
	uint64_t mask, pattern;
	const char *text;
} forms[] = {
	{ 0xff0000000000, 0x0a0000000000, "svc I" },
	{ 0xff0000000000, 0x440000000000, "ex %r2, X" },
	{ 0xfff000000000, 0x47f000000000, "b X" },
	{ 0xff0000000000, 0x470000000000, "bc 2, X" },
	{ 0xff0000000000, 0x840000000000, "brxh %r2, %r3, H" },
	{ 0xff0000000000, 0x850000000000, "brxle %r2, %r3, H" },
	{ 0xffff00000000, 0xb24e00000000, "sar %a6, %r7" },
	{ 0xffff00000000, 0xb2b000000000, "stfle D" },
	{ 0xffff00000000, 0xb38400000000, "sfpc %r6" },
	{ 0xffff00000000, 0xb38c00000000, "efpc %r6" },
	{ 0xff0000000000, 0xbd0000000000, "clm %r2, 3, D" },
	{ 0xff0000000000, 0xbe0000000000, "stcm %r2, 3, D" },
	{ 0xff0000000000, 0xbf0000000000, "icm %r2, 3, D" },
	{ 0xff0f00000000, 0xc60000000000, "exrl %r2, W" },
	{ 0xff00000000ff, 0xed0000000010, "tceb %f2, X" },
	{ 0xff00000000ff, 0xed0000000011, "tcdb %f2, X" },
	{ 0xff00000000ff, 0xed0000000012, "tcxb %f2, X" },
};

static unsigned nibble(uint64_t code, unsigned index)
{
	return bits(code, 44 - 4 * index, 4);
}

static int write_address(uint64_t code, unsigned index, char *text, size_t size)
{
	unsigned base = nibble(code, 4), displacement = bits(code, 16, 12);

	if (index)
		return snprintf(text, size, "%u(%%r%u, %%r%u)", displacement, index, base);
	return base ? snprintf(text, size, "%u(%%r%u)", displacement, base)
		    : snprintf(text, size, "%u", displacement);
}

static int write_letter(char letter, uint64_t code, uint64_t pc, char *text, size_t size)
{
	switch (letter) {
	case 'I':
		return snprintf(text, size, "%u", bits(code, 32, 8));
	case 'H':
		return snprintf(text, size, "0x%" PRIx64, pc + 2 * sign_extend(code >> 16, 16));
	case 'W':
		return snprintf(text, size, "0x%" PRIx64, pc + 2 * sign_extend(code, 32));
	case 'D':
		return write_address(code, 0, text, size);
	case 'X':
		return write_address(code, nibble(code, 3), text, size);
	default:
		if (letter >= '0' && letter <= '9')
			return snprintf(text, size, "%u", nibble(code, (unsigned)(letter - '0')));
		return snprintf(text, size, "%c", letter);
	}
}

void s390x_missing_text(const struct qt_insn *insn, char *text, size_t size)
{
	if (insn->size > 6)
		return;
	uint64_t code = load_number(insn->bytes, insn->size, true) << 8 * (6 - insn->size);

	for (size_t i = 0; i < QT_COUNT(forms); i++) {
		if ((code & forms[i].mask) != forms[i].pattern)
			continue;
		size_t used = 0;

		for (const char *letter = forms[i].text; *letter && used < size; letter++)
			used += (size_t)write_letter(*letter, code, insn->pc, text + used,
						     size - used);
		return;
	}
}
