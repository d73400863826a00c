// SPDX-License-Identifier: GPL-2.0-or-later
#include "plugin/registers.h"

#include <string.h>

#include "plugin/link.h"

#define MAX_REGISTERS 256
#define MAX_REGISTER_BYTES 256

struct watched {
	uint32_t name;
	uint32_t size;
	const void *location; /* in a patched QEMU */
	struct qemu_plugin_register *handle; /* otherwise */
	uint8_t *last;
};

struct registers {
	bool reported; /* the first report has them all */
	size_t count;
	GByteArray *scratch;
	struct watched watched[MAX_REGISTERS];
};

static void add(struct registers *registers, const char *name, struct watched watched)
{
	if (registers->count == MAX_REGISTERS || !watched.size || watched.size > MAX_REGISTER_BYTES)
		return;
	watched.name = link_define(QT_DEFINE_REGISTER, name, "", 0, watched.size);
	watched.last = g_malloc0(padded(watched.size));
	registers->watched[registers->count++] = watched;
}

static void add_by_handle(struct registers *registers, const char *name,
			  struct qemu_plugin_register *handle)
{
	g_byte_array_set_size(registers->scratch, 0);
	int size = qemu_plugin_read_register(handle, registers->scratch);

	add(registers, name, (struct watched){ .size = (uint32_t)MAX(size, 0), .handle = handle });
}

/* Within a block, an unpatched QEMU gives stale or partial values for these. */
static bool is_readable(const struct qemu_register *reg)
{
	static const char *const stale[] = { "pc",   "rip",  "eip",    "npc",
					     "pswa", "pswm", "eflags", NULL };
	static const char *const system[] = { "sys", "csr", "virt", "spr", "s390.cr" };

	for (size_t i = 0; i < QT_COUNT(system); i++) {
		if (strstr(reg->feature, system[i]))
			return false;
	}
	return !g_strv_contains(stale, reg->name);
}

/* QEMU lists none for MIPS, but a handle is gdb's number plus one. */
static void add_mips(struct registers *registers)
{
	for (int i = 0; i < 32; i++) {
		g_autofree char *name = g_strdup_printf("r%d", i);

		add_by_handle(registers, name, GINT_TO_POINTER(i + 1));
	}
	add_by_handle(registers, "lo", GINT_TO_POINTER(34));
	add_by_handle(registers, "hi", GINT_TO_POINTER(35));
}

static struct registers *list_registers(void)
{
	struct registers *registers = g_new0(struct registers, 1);
	struct qemu_trail_register direct[MAX_REGISTERS];
	size_t count = plugin.trail ? plugin.trail->registers(direct, MAX_REGISTERS) : 0;

	for (size_t i = 0; i < count; i++) {
		add(registers, direct[i].name,
		    (struct watched){ .size = direct[i].size, .location = direct[i].location });
	}
	if (count)
		return registers;
	g_autoptr(GArray) listed = qemu_plugin_get_registers();

	registers->scratch = g_byte_array_new();
	for (guint i = 0; i < listed->len; i++) {
		const struct qemu_register *reg = &g_array_index(listed, struct qemu_register, i);

		if (is_readable(reg))
			add_by_handle(registers, reg->name, reg->handle);
	}
	if (!listed->len && g_str_has_prefix(plugin.arch->target, "mips"))
		add_mips(registers);
	if (!registers->count)
		link_limit("no-registers", QT_REGS, "QEMU does not list this guest's registers");
	return registers;
}

/* Least significant byte first. */
static const uint8_t *read_by_handle(struct registers *registers, const struct watched *watched)
{
	GByteArray *bytes = registers->scratch;

	g_byte_array_set_size(bytes, 0);
	qemu_plugin_read_register(watched->handle, bytes);
	g_byte_array_set_size(bytes, watched->size);
	for (guint i = 0; plugin.arch->big_endian && i < bytes->len / 2; i++) {
		uint8_t byte = bytes->data[i];

		bytes->data[i] = bytes->data[bytes->len - 1 - i];
		bytes->data[bytes->len - 1 - i] = byte;
	}
	return bytes->data;
}

static void report(struct stream *stream, uint32_t insn, const struct watched *watched)
{
	struct note note = { .kind = QT_EVENT_REGISTER, .named = true, .number = watched->name };

	memcpy(&note.value, watched->last, sizeof(note.value));
	if (watched->size > sizeof(note.value)) {
		/* A scalable vector is mostly zero, and is sent without its top. */
		note.size = watched->size;
		while (note.size > 16 && !watched->last[note.size - 1])
			note.size--;
		note.size = MIN((note.size + 15) / 16 * 16, watched->size);
	}
	stream_note(stream, insn, note, watched->last);
}

static bool same(const void *a, const void *b, uint32_t size)
{
	/* The constant sizes become single comparisons. */
	if (size == 8)
		return memcmp(a, b, 8) == 0;
	return size == 4 ? memcmp(a, b, 4) == 0 : memcmp(a, b, size) == 0;
}

static void compare(struct stream *stream, uint32_t insn)
{
	if (!stream->registers)
		stream->registers = list_registers();
	struct registers *registers = stream->registers;

	registers->reported &= !stream->registers_lost;
	stream->registers_lost = false;
	if (plugin.trail)
		plugin.trail->sync_registers();
	for (size_t i = 0; i < registers->count; i++) {
		const struct watched *watched = &registers->watched[i];
		const void *now =
			watched->location ? watched->location : read_by_handle(registers, watched);

		if (registers->reported && same(now, watched->last, watched->size))
			continue;
		memcpy(watched->last, now, watched->size);
		report(stream, insn, watched);
	}
	registers->reported = true;
}

static void before_insn(unsigned vcpu, void *insn)
{
	compare(stream_get(vcpu), GPOINTER_TO_UINT(insn));
}

void registers_watch(struct qemu_plugin_tb *tb)
{
	for (size_t i = 0; i < qemu_plugin_tb_n_insns(tb); i++)
		qemu_plugin_register_vcpu_insn_exec_cb(qemu_plugin_tb_get_insn(tb, i), before_insn,
						       QEMU_READS_REGS, GSIZE_TO_POINTER(i));
}

void registers_flush(struct stream *stream)
{
	if (stream->registers)
		compare(stream, BETWEEN_BLOCKS);
}

void registers_free(struct registers *registers)
{
	if (!registers)
		return;
	for (size_t i = 0; i < registers->count; i++)
		g_free(registers->watched[i].last);
	if (registers->scratch)
		g_byte_array_unref(registers->scratch);
	g_free(registers);
}
