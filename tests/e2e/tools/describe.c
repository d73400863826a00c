/*
 * describe ELF < LISTING
 *
 * Decode the instructions of a listing that llvm-objdump made of ELF. For each, print its address,
 * size, flow, flags, target and whether it cannot fault; and last the listing's own text.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "arch/family.h"

#define MAX_SIZE 16

struct line {
	uint64_t pc;
	uint8_t bytes[MAX_SIZE], size;
	size_t digits; /* in each group */
	const char *text;
};

/* The bytes are shown one by one, or in groups that are little-endian numbers. */
static bool parse(char *text, struct line *line)
{
	char *at;

	*line = (struct line){ .pc = strtoull(text, &at, 16) };
	if (text[0] != ' ' || strncmp(at, ": ", 2) != 0)
		return false;
	for (at++; *at == ' ' && strspn(at + 1, "0123456789abcdef"); at += 1 + line->digits) {
		uint64_t group = strtoull(at, NULL, 16);

		line->digits = strspn(at + 1, "0123456789abcdef");
		for (size_t i = 0; i < line->digits / 2 && line->size < MAX_SIZE; i++)
			line->bytes[line->size++] = (uint8_t)(group >> 8 * i);
	}
	line->text = at + strspn(at, " \t");
	return line->size && !strchr(".<", line->text[0]); /* not data, nor unknown */
}

static void describe_all(enum qt_isa first_isa, bool big_endian)
{
	uint8_t it_state = 0;
	char text[4096];
	struct line line;

	while (fgets(text, sizeof(text), stdin)) {
		if (!parse(text, &line))
			continue;
		enum qt_isa isa =
			first_isa == QT_ISA_ARM && line.digits == 4 ? QT_ISA_THUMB : first_isa;
		struct qt_insn insn = { .pc = line.pc, .bytes = line.bytes, .size = line.size };

		arch_decode(isa, big_endian, it_state, &insn, 1);
		printf("%" PRIx64 "|%u|%u|%u|%" PRIx64 "|%d|", insn.pc, insn.size, insn.flow,
		       insn.flags, insn.target, arch_cannot_fault(isa, big_endian, &insn));
		fputs(line.text, stdout);
		if (isa == QT_ISA_THUMB)
			it_state = thumb_next_it_state(
				it_state, line.size == 2 ? load_number(line.bytes, 2, false) : 0);
	}
}

int main(int argc, char **argv)
{
	FILE *elf = argc > 1 ? fopen(argv[1], "rb") : NULL;
	uint8_t header[64];

	if (!elf)
		return 2;
	size_t size = fread(header, 1, sizeof(header), elf);
	const struct arch *arch = arch_from_elf(header, size);

	fclose(elf);
	if (!arch)
		return 2;
	describe_all(arch_elf_isa(header, size), arch->big_endian);
	return 0;
}
