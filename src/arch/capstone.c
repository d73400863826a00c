/* Disassembly by Capstone 4 or 5. */
#include "arch/capstone.h"

#include <capstone.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "arch/capstone_details.h"

#define ISA_COUNT (QT_ISA_S390X + 1)

static const struct {
	bool known, either_order;
	cs_arch arch;
	cs_mode mode;
} modes[ISA_COUNT] = {
	[QT_ISA_X86_16] = { true, false, CS_ARCH_X86, CS_MODE_16 },
	[QT_ISA_X86_32] = { true, false, CS_ARCH_X86, CS_MODE_32 },
	[QT_ISA_X86_64] = { true, false, CS_ARCH_X86, CS_MODE_64 },
	[QT_ISA_ARM] = { true, false, CS_ARCH_ARM, CS_MODE_ARM },
	[QT_ISA_THUMB] = { true, false, CS_ARCH_ARM, CS_MODE_THUMB },
	[QT_ISA_AARCH64] = { true, false, CS_ARCH_ARM64, CS_MODE_ARM },
	[QT_ISA_MIPS32] = { true, true, CS_ARCH_MIPS, CS_MODE_MIPS32 },
	[QT_ISA_MIPS64] = { true, true, CS_ARCH_MIPS, CS_MODE_MIPS64 },
	[QT_ISA_MIPS32R6] = { true, true, CS_ARCH_MIPS, CS_MODE_MIPS32 | CS_MODE_MIPS32R6 },
	[QT_ISA_MIPS64R6] = { true, true, CS_ARCH_MIPS, CS_MODE_MIPS64 | CS_MODE_MIPS32R6 },
	[QT_ISA_PPC32] = { true, true, CS_ARCH_PPC, CS_MODE_32 },
	[QT_ISA_PPC64] = { true, true, CS_ARCH_PPC, CS_MODE_64 },
	[QT_ISA_S390X] = { true, false, CS_ARCH_SYSZ, CS_MODE_BIG_ENDIAN },
};

struct disassembler {
	bool big_endian;
	enum qt_isa isa;
	uint8_t it_state;
	bool known; /* Capstone could decode the latest instruction */
	csh handles[ISA_COUNT];
	cs_insn *scratch[ISA_COUNT];
};

/* Capstone sorts some of its static tables on first use, whatever the handle. */
static pthread_mutex_t capstone_lock = PTHREAD_MUTEX_INITIALIZER;

struct disassembler *disassembler_new(bool big_endian)
{
	struct disassembler *self = calloc(1, sizeof(*self));

	if (self)
		self->big_endian = big_endian;
	return self;
}

void disassembler_free(struct disassembler *self)
{
	for (size_t isa = 0; self && isa < ISA_COUNT; isa++) {
		if (self->scratch[isa])
			cs_free(self->scratch[isa], 1);
		if (self->handles[isa])
			cs_close(&self->handles[isa]);
	}
	free(self);
}

static bool has_details(enum qt_isa isa)
{
	return modes[isa].arch == CS_ARCH_X86 || modes[isa].arch == CS_ARCH_ARM;
}

void disassembler_begin(struct disassembler *self, enum qt_isa isa, uint8_t it_state)
{
	self->isa = isa = isa < ISA_COUNT ? isa : QT_ISA_OTHER;
	self->it_state = it_state;
	if (!modes[isa].known || self->handles[isa])
		return;
	cs_mode order = modes[isa].either_order && self->big_endian ? CS_MODE_BIG_ENDIAN : 0;

	pthread_mutex_lock(&capstone_lock);
	if (cs_open(modes[isa].arch, modes[isa].mode | order, &self->handles[isa]) == CS_ERR_OK) {
		cs_option(self->handles[isa], CS_OPT_DETAIL, has_details(isa) ? CS_OPT_ON : 0);
		self->scratch[isa] = cs_malloc(self->handles[isa]);
	}
	pthread_mutex_unlock(&capstone_lock);
}

static bool decode(struct disassembler *self, const uint8_t *bytes, size_t size, uint64_t pc)
{
	return cs_disasm_iter(self->handles[self->isa], &bytes, &size, &pc,
			      self->scratch[self->isa]);
}

/*
 * Capstone keeps IT state in the handle, with no way to set it. So it never keeps one between our
 * calls: it is shown an "it" just before each instruction that needs one, and nops after a real
 * one.
 */
static bool decode_thumb(struct disassembler *self, const struct qt_insn *insn)
{
	const uint8_t it[] = { (self->it_state & 0xf0) | 8, 0xbf };

	if (self->it_state & 0xf)
		decode(self, it, sizeof(it), 0);
	if (decode(self, insn->bytes, insn->size, insn->pc))
		return true;
	/* What Armv8 added, and M-profile's special registers, need modes of their own. */
	csh handle = self->handles[self->isa];

	cs_option(handle, CS_OPT_MODE, CS_MODE_THUMB | CS_MODE_V8 | CS_MODE_MCLASS);
	bool known = decode(self, insn->bytes, insn->size, insn->pc);

	cs_option(handle, CS_OPT_MODE, CS_MODE_THUMB);
	return known;
}

static void leave_thumb(struct disassembler *self, const struct qt_insn *insn, bool known)
{
	static const uint8_t nop[] = { 0x00, 0xbf };
	uint32_t code = insn->size == 2 ? (uint32_t)load_number(insn->bytes, 2, false) : 0;

	for (int i = 0; i < 4 && (!known || code >> 8 == 0xbf); i++)
		decode(self, nop, sizeof(nop), 0);
	self->it_state = thumb_next_it_state(self->it_state, code);
}

/* What Capstone makes of @insn, or NULL. It is valid until end_insn(), which must follow. */
static const cs_insn *begin_insn(struct disassembler *self, const struct qt_insn *insn)
{
	const cs_insn *found = self->scratch[self->isa];

	pthread_mutex_lock(&capstone_lock);
	self->known = found &&
		      (self->isa == QT_ISA_THUMB ? decode_thumb(self, insn)
						 : decode(self, insn->bytes, insn->size, insn->pc));
	/* Only the target of an s390x EXECUTE is shorter than its size. */
	return self->known && (found->size == insn->size || self->isa == QT_ISA_S390X) ? found
										       : NULL;
}

static void end_insn(struct disassembler *self, const struct qt_insn *insn)
{
	if (self->isa == QT_ISA_THUMB && self->scratch[self->isa])
		leave_thumb(self, insn, self->known);
	pthread_mutex_unlock(&capstone_lock);
}

void disassembler_next(struct disassembler *self, const struct qt_insn *insn,
		       char text[DISASSEMBLY_MAX], struct qt_insn_details *details)
{
	const cs_insn *found = begin_insn(self, insn);
	csh handle = self->handles[self->isa];

	text[0] = '\0';
	if (found) {
		snprintf(text, DISASSEMBLY_MAX, "%s%s%s", found->mnemonic,
			 found->op_str[0] ? " " : "", found->op_str);
		if (details && modes[self->isa].arch == CS_ARCH_X86)
			capstone_x86_details(handle, found, details);
		else if (details && modes[self->isa].arch == CS_ARCH_ARM)
			capstone_arm_details(handle, found, details);
	}
	end_insn(self, insn);
}

void disassembler_formulas(struct disassembler *self, const struct qt_insn *insn,
			   struct formulas *out)
{
	const cs_insn *found = begin_insn(self, insn);

	if (found && modes[self->isa].arch == CS_ARCH_X86)
		capstone_x86_formulas(self->handles[self->isa], found,
				      self->isa == QT_ISA_X86_64 ? 64 : 32, out);
	else if (found && modes[self->isa].arch == CS_ARCH_ARM)
		capstone_arm_formulas(found, self->isa == QT_ISA_THUMB, out);
	end_insn(self, insn);
}
