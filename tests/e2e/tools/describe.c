/*
 * describe ELF [--details] < LISTING
 *
 * Decode the instructions of a listing that llvm-objdump made of ELF. For each, print its address,
 * size, flow, flags, target and whether it cannot fault; with --details its class, extension, the
 * registers read and written, and our text; and last the listing's own text.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "arch/family.h"
#include "catalog/catalog.h"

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

static void print_registers(const struct qt_register_set *set)
{
	for (unsigned reg = 0; reg < QT_REG_COUNT; reg++) {
		if (qt_register_in(set, reg))
			printf("%u ", reg);
	}
	putchar('|');
}

static void print_details(struct qt_trace *trace, const struct line *line, enum qt_isa isa,
			  uint8_t it_state)
{
	struct block_spec spec = { .insn_count = 1,
				   .isa = isa,
				   .it_state = it_state,
				   .pcs = &line->pc,
				   .sizes = &line->size,
				   .bytes = line->bytes };
	const struct qt_block *block = catalog_add_block(trace, &spec);

	if (!block)
		abort();
	const struct qt_insn_details *details = qt_insn_details(trace, block, block->insns);

	printf("%s|%s|", qt_class_name(details->insn_class), details->extension);
	print_registers(&details->reads);
	print_registers(&details->writes);
	printf("%s|", qt_disassemble(trace, block, block->insns));
}

static void describe_all(struct qt_trace *trace, enum qt_isa first_isa, bool details)
{
	bool big_endian = qt_trace_info(trace)->big_endian;
	uint8_t it_state = 0;
	char text[4096];
	struct line line;

	while (fgets(text, sizeof(text), stdin)) {
		if (!parse(text, &line))
			continue;
		enum qt_isa isa = first_isa == QT_ISA_ARM && line.digits == 4 ? QT_ISA_THUMB :
										first_isa;
		struct qt_insn insn = { .pc = line.pc, .bytes = line.bytes, .size = line.size };

		arch_decode(isa, big_endian, it_state, &insn, 1);
		printf("%" PRIx64 "|%u|%u|%u|%" PRIx64 "|%d|", insn.pc, insn.size, insn.flow, insn.flags,
		       insn.target, arch_cannot_fault(isa, big_endian, &insn));
		if (details)
			print_details(trace, &line, isa, it_state);
		fputs(line.text, stdout);
		if (isa == QT_ISA_THUMB)
			it_state = thumb_next_it_state(it_state,
						       line.size == 2 ? load_number(line.bytes, 2, false) : 0);
	}
}

int main(int argc, char **argv)
{
	static const char *const command[] = { "describe", NULL };
	FILE *elf = argc > 1 ? fopen(argv[1], "rb") : NULL;
	uint8_t header[64];

	if (!elf)
		return 2;
	size_t size = fread(header, 1, sizeof(header), elf);
	const struct arch *arch = arch_from_elf(header, size);

	fclose(elf);
	if (!arch)
		return 2;
	struct qt_info info = { arch->target, command, .big_endian = arch->big_endian };
	struct qt_trace *trace = catalog_new(NULL);

	if (!trace || catalog_set_info(trace, &info))
		abort();
	describe_all(trace, arch_elf_isa(header, size), argc > 2);
	catalog_free(trace);
	return 0;
}
