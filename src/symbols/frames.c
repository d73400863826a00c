#include "symbols/frames.h"

#include <dwarf.h>
#include <stdlib.h>

#include "arch/prologue.h"
#include "base/array.h"
#include "base/search.h"
#include "symbols/elf_code.h"
#include "symbols/elf_dwarf.h"
#include "symbols/image.h"

#define S390_SAVE_AREA 160
#define MIPS_SHORT_CODE 0x06000000 /* in e_flags */

static void note_entries(struct code_file *code, const struct elf_file *file)
{
	int machine = file->header.e_machine;
	GElf_Shdr header;
	GElf_Sym sym;

	for (Elf_Scn *section = NULL; file->elf && (section = elf_nextscn(file->elf, section));) {
		if (!gelf_getshdr(section, &header) ||
		    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
			continue;
		Elf_Data *data = elf_getdata(section, NULL);

		for (int i = 1; data && gelf_getsym(data, i, &sym); i++) {
			struct entry_facts facts = {
				header.sh_type == SHT_DYNSYM,
				GELF_ST_TYPE(sym.st_info) == STT_GNU_IFUNC,
				machine == EM_PPC64 ? PPC64_LOCAL_ENTRY_OFFSET(sym.st_other) : 0,
			};
			uint64_t mode_bit = machine == EM_ARM || machine == EM_MIPS;

			if (sym.st_shndx == SHN_UNDEF ||
			    !(facts.exported || facts.indirect || facts.local_entry))
				continue;
			struct entry_facts *known =
				map_insert(&code->entries, sym.st_value & ~mode_bit, sizeof(facts));

			if (known) {
				known->exported |= facts.exported;
				known->indirect |= facts.indirect;
				known->local_entry |= facts.local_entry;
			}
		}
	}
}

uint8_t elf_local_entry(const struct elf_file *file, uint64_t address)
{
	struct code_file code = { 0 };

	if (!file->elf || file->header.e_machine != EM_PPC64)
		return 0;
	note_entries(&code, file);
	uint8_t offset = code_file_entry(&code, address).local_entry;

	map_free(&code.entries);
	return offset;
}

void code_file_open(struct code_file *code, struct image *image)
{
	GElf_Shdr header;

	*code = (struct code_file){ 0 };
	image_open_again(image, &code->file, &code->debug);
	code->is_go = code->file.elf && elf_file_section(&code->file, ".go.buildinfo", &header);
	note_entries(code, &code->file);
	note_entries(code, &code->debug);
}

void code_file_close(struct code_file *code)
{
	if (code->eh_frame)
		dwarf_cfi_end(code->eh_frame);
	dwarf_end(code->dwarf);
	elf_file_close(&code->copies[0]);
	elf_file_close(&code->copies[1]);
	free(code->exception_returns);
	map_free(&code->entries);
	elf_file_close(&code->file);
	elf_file_close(&code->debug);
}

struct entry_facts code_file_entry(const struct code_file *code, uint64_t address)
{
	const struct entry_facts *facts = map_find(&code->entries, address);

	return facts ? *facts : (struct entry_facts){ 0 };
}

/* Debian 12's libdw reads no CFI of these guests, for want of their default rules. */
static bool lacks_defaults(const struct elf_file *file)
{
	return file->header.e_machine == EM_MIPS || file->header.e_machine == EM_LOONGARCH;
}

/* For such a file, a private copy that claims to be RISC-V's, whose defaults do no harm. */
static struct elf_file *for_libdw(struct elf_file *file, struct elf_file *copy)
{
	GElf_Ehdr header = file->header;

	header.e_machine = EM_RISCV;
	return lacks_defaults(file) && elf_file_copy(copy, file) &&
			       gelf_update_ehdr(copy->elf, &header)
		       ? copy
		       : file;
}

Dwarf *code_file_dwarf(struct code_file *code)
{
	if (!code->cfi_opened && code->file.elf) {
		struct elf_file *own = for_libdw(&code->file, &code->copies[0]);

		code->eh_frame = dwarf_getcfi_elf(own->elf);
		code->dwarf = elf_dwarf_begin(
			code->debug.elf ? for_libdw(&code->debug, &code->copies[1]) : own);
	}
	code->cfi_opened = true;
	return code->dwarf;
}

static struct frame_rule in_register(uint64_t reg, uint64_t offset)
{
	return (struct frame_rule){ reg <= ABI_LINK ? RULE_REGISTER : RULE_LOST, (uint8_t)reg,
				    (int32_t)offset };
}

/* libdw gives each rule as an expression. @same is for a register that the frame leaves alone. */
static struct frame_rule rule_for(Dwarf_Frame *frame, int reg, struct frame_rule same,
				  struct frame_rule undefined)
{
	struct frame_rule rule = { RULE_LOST };
	Dwarf_Op own[3];
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_register(frame, reg, own, &ops, &count))
		return rule;
	if (!count)
		return ops ? undefined : same;
	if (count == 1 && ops[0].atom == DW_OP_regx)
		return in_register(ops[0].number, 0);
	if (ops[0].atom != DW_OP_call_frame_cfa)
		return rule;
	rule.kind = RULE_SAVED;
	for (size_t i = 1; i < count; i++) {
		if (ops[i].atom == DW_OP_plus_uconst)
			rule.offset = (int32_t)ops[i].number;
		else
			rule.kind = ops[i].atom == DW_OP_stack_value ? RULE_VALUE : RULE_LOST;
	}
	return rule;
}

bool code_file_frame(struct code_file *code, const struct abi *abi, uint64_t address,
		     struct frame_answer *out)
{
	Dwarf *dwarf = code_file_dwarf(code);
	Dwarf_Frame *frame = NULL;
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_cfi_addrframe(code->eh_frame, address, &frame) &&
	    dwarf_cfi_addrframe(dwarf ? dwarf_getcfi(dwarf) : NULL, address, &frame))
		return false;
	if (!dwarf_frame_cfa(frame, &ops, &count) && count == 1 && ops->atom == DW_OP_bregx)
		out->cfa = in_register(ops->number, ops->number2);
	/* libdw has no defaults for some guests, so there "undefined" only means "not saved". */
	struct frame_rule linked = in_register(abi->link, 0);
	int machine = code->file.header.e_machine;
	bool has_defaults = !lacks_defaults(&code->file);

	out->link = rule_for(frame, dwarf_frame_info(frame, NULL, NULL, NULL), linked,
			     has_defaults && machine != EM_PPC && machine != EM_PPC64
				     ? (struct frame_rule){ RULE_LOST }
				     : linked);
	for (int reg = 0; reg < (int)QT_COUNT(out->registers); reg++) {
		struct frame_rule same = in_register((uint64_t)reg, 0);

		out->registers[reg] = reg == abi->link ? (struct frame_rule){ RULE_LOST }
						       : rule_for(frame, reg, same, same);
	}
	/* Unless the CFI gives the caller's stack pointer, as Go's does, the ABI tells it. */
	if (out->registers[abi->stack].kind != RULE_SAVED &&
	    out->registers[abi->stack].kind != RULE_VALUE)
		out->registers[abi->stack] =
			(struct frame_rule){ RULE_VALUE,
					     .offset = machine == EM_S390 ? -S390_SAVE_AREA : 0 };
	free(frame);
	return true;
}

static struct frame_rule saved_or_kept(int32_t distance, uint8_t reg)
{
	return distance ? (struct frame_rule){ RULE_SAVED, .offset = -distance }
			: in_register(reg, 0);
}

/* A MIPS file tells its release, and whether it has MIPS16 or microMIPS code. */
static enum qt_isa isa_of(const struct elf_file *file, const struct arch *arch)
{
	if (!file->elf || file->header.e_machine != EM_MIPS)
		return arch->isa;
	size_t size = 0;
	const uint8_t *bytes = (const uint8_t *)elf_rawfile(file->elf, &size);

	return !bytes || (file->header.e_flags & MIPS_SHORT_CODE) ? QT_ISA_OTHER
								  : arch_elf_isa(bytes, size);
}

bool code_file_prologue(const struct code_file *code, const struct arch *arch, uint64_t function,
			uint64_t offset, struct frame_answer *out)
{
	const struct abi *abi = abi_of(arch, false);
	enum qt_isa isa = isa_of(&code->file, arch);
	Elf_Data *bytes = code->file.elf && prologue_is_readable(isa)
				  ? elf_file_read(&code->file, function, offset, ELF_T_BYTE)
				  : NULL;

	if (!bytes)
		return false;
	struct frame_shape shape = prologue_read(arch, isa, function, bytes->d_buf, bytes->d_size);

	if (shape.has_frame)
		out->cfa = in_register(shape.frame_register, (uint64_t)shape.frame);
	else if (!shape.stack_lost)
		out->cfa = in_register(abi->stack, (uint64_t)shape.stack);
	out->link = saved_or_kept(shape.saved_link, abi->link);
	out->registers[shape.frame_register] =
		saved_or_kept(shape.saved_frame, shape.frame_register);
	out->registers[abi->stack] = (struct frame_rule){ RULE_VALUE };
	return true;
}

static void find_exception_returns(struct code_file *code)
{
	struct qt_insn *insns = NULL;
	size_t count = 0, capacity = 0;

	if (!code->file.elf || elf_read_code(&code->file, &code->debug, &insns, &count))
		return;
	for (size_t i = 0; i < count; i++) {
		if (insns[i].flow == QT_FLOW_EXCEPTION_RETURN &&
		    ARRAY_RESERVE(code->exception_returns, capacity,
				  code->exception_return_count + 1))
			code->exception_returns[code->exception_return_count++] = insns[i].pc;
	}
	free(insns);
}

bool code_file_is_handler(struct code_file *code, const struct qt_symbol *function)
{
	if (!code->code_read)
		find_exception_returns(code);
	code->code_read = true;
	size_t count = code->exception_return_count;
	size_t first = SEARCH_FIRST(i, count, code->exception_returns[i] >= function->address);

	return first < count && code->exception_returns[first] - function->address < function->size;
}
