// SPDX-License-Identifier: GPL-2.0-or-later
/* The inline engine: generated code appends, and our patch calls these for everything else. */
#include <dlfcn.h>
#include <string.h>

#include "plugin/capture/block.h"
#include "plugin/capture/link.h"
#include "plugin/capture/registers.h"
#include "plugin/capture/stream.h"
#include "plugin/dataflow/dataflow.h"
#include "plugin/deterministic/fixes.h"
#include "plugin/engine/inline.h"
#include "plugin/machine/dma.h"
#include "plugin/machine/machine.h"
#include "plugin/replay/calls.h"

static void settle_trap(struct stream *stream, enum qemu_trail_cut why)
{
	if (stream->trapped)
		stream_cut(stream, stream->trapped_insn, why, stream->trapped_in_access);
	stream->trapped = false;
}

static void settle(struct stream *stream, bool by_syscall)
{
	if (stream)
		settle_trap(stream, by_syscall ? QEMU_TRAIL_RETIRED : QEMU_TRAIL_FAULTED);
}

/* QEMU dealt with the trap itself, and goes on at @pc: it either emulated or retries. */
static void settle_at(struct stream *stream, uint64_t pc)
{
	settle_trap(stream, pc == stream->trapped_pc ? QEMU_TRAIL_RERUN : QEMU_TRAIL_RETIRED);
}

static void on_arrival(struct qemu_trail_cursor *cursor, uint64_t pc, bool traced)
{
	stack_pointer_arrive(cursor->context, guest_word(pc), traced);
	if (plugin.system)
		machine_arrive(cursor->context, guest_word(pc), traced);
	if (traced)
		registers_arrive(cursor->context);
}

static void on_enter(struct qemu_trail_cursor *cursor, unsigned vcpu, uint64_t pc,
		     uint64_t address_space)
{
	struct stream *stream = stream_get(vcpu);

	settle_at(stream, pc);
	/* A replay's events must not depend on where its chunks end. */
	if (plugin.replay && stream->stack.owed)
		on_arrival(cursor, pc, true);
	registers_flush(stream);
	cursor->address_space = address_space;
	stream_publish(stream, guest_word(pc));
	stack_pointer_begin_chunk(stream);
}

static void on_gap_end(struct qemu_trail_cursor *cursor, unsigned block_insns)
{
	struct stream *stream = cursor->context;

	stream->clock.ahead = block_insns;
	guest_clock_note(stream);
	stack_pointer_end_gap(stream);
	registers_arrive(stream);
	stream->clock.ahead = 0;
}

static void on_gap(struct qemu_trail_cursor *cursor, uint64_t pc)
{
	struct note note = { .kind = QT_EVENT_GAP, .address = guest_word(pc) };

	registers_flush(cursor->context);
	stream_note(cursor->context, BETWEEN_BLOCKS, note, NULL);
}

static void on_full(struct qemu_trail_cursor *cursor, unsigned insn)
{
	stream_split(cursor->context, insn, true);
}

static void on_left(struct qemu_trail_cursor *cursor, unsigned insn, enum qemu_trail_cut why,
		    bool in_helper)
{
	struct stream *stream = cursor->context;

	stream->clock.owed = true;
	/* In user mode, QEMU may mend a fault itself, as when it turns a vector unit on. */
	if (why != QEMU_TRAIL_TRAPPED && (why != QEMU_TRAIL_FAULTED || plugin.system)) {
		stream_cut(stream, insn, why, !in_helper);
		return;
	}
	stream->trapped = true;
	stream->trapped_in_access = !in_helper;
	stream->trapped_insn = insn;
	stream->trapped_pc = block_by_id(*stream_block_word(stream))->pcs[insn];
	stream_interrupt(stream);
}

static void on_access(struct qemu_trail_cursor *cursor, const struct qemu_trail_access *access)
{
	stream_access(cursor->context, access);
}

static void on_signal(struct qemu_trail_cursor *cursor, const struct qemu_trail_signal *signal)
{
	struct stream *stream = cursor->context;
	struct note note = {
		.kind = QT_EVENT_SIGNAL,
		.number = (uint32_t)signal->number,
		.address = guest_word(signal->pc),
		.value = signal->address,
	};

	if (signal->synchronous)
		settle_trap(stream, QEMU_TRAIL_FAULTED);
	settle_at(stream, note.address);
	if (plugin.debugger && plugin.debugger->signal)
		plugin.debugger->signal(signal);
	registers_flush(stream);
	stream_note(stream, BETWEEN_BLOCKS, note, NULL);
	stack_pointer_owe(stream, QT_STACK_HANDLER);
	if (signal->fatal) {
		stream->end = QT_END_SIGNAL;
		stream->end_value = note.number;
	}
}

static void on_wrote(struct qemu_trail_cursor *cursor, uint64_t address, const void *bytes,
		     size_t size)
{
	if (calls_wrote(address, bytes, size))
		fixes_wrote(cursor->context, address, bytes, size);
}

static uint32_t run_word(unsigned first_site, unsigned count)
{
	return word_run(first_site, count);
}

static struct qemu_trail_hooks hooks = {
	.run_word = run_word,
	.cut_word = cut_word,
	.move_word = stack_pointer_move_word,
	.enter = on_enter,
	.gap = on_gap,
	.gap_ends = on_gap_end,
	.arrive = on_arrival,
	.moved = stack_pointer_moved,
	.full = on_full,
	.left = on_left,
	.access = on_access,
	.signal = on_signal,
	.wrote = on_wrote,
	.exception = machine_exception,
	.device = machine_device,
	.state = machine_state,
	.cpu_wrote = machine_cpu_wrote,
	.wrote_unseen = machine_wrote_unseen,
	.dma = dma_wrote,
	.port = machine_port,
};

static const struct qemu_trail_layout *scan(struct translation *translation,
					    const uint8_t *requests)
{
	const struct qemu_trail_layout *layout = plugin.trail->scan(translation->tb, requests);

	translation->privilege = layout->privilege;
	translation->it_state = layout->it_state;
	block_decode(translation, layout->mode);
	return layout;
}

static void decode(struct translation *translation)
{
	static const uint8_t nothing[MAX_INSNS];

	scan(translation, nothing);
}

/* A block lies in at most two pages, which meet at the roundest address in it. */
static struct qt_code_pages find_pages(const struct translation *translation)
{
	const struct qt_insn *end = &translation->insns[translation->insn_count - 1];
	uint64_t first = translation->insns[0].pc, last = end->pc + end->size - 1;
	uint64_t low = plugin.trail->code_address(first), high = plugin.trail->code_address(last);
	struct qt_code_pages pages = { { low - first, high - last }, (uint32_t)(last - first + 1) };

	if (low == UINT64_MAX || high == UINT64_MAX || last < first)
		return (struct qt_code_pages){ 0 };
	if (pages.shifts[0] != pages.shifts[1])
		pages.first_size =
			(uint32_t)((last & UINT64_MAX << (63 - __builtin_clzll(first ^ last))) -
				   first);
	return pages;
}

/* A debugger's replay goes without addresses until it needs them, and then translates anew. */
static bool has_words_only(void)
{
	return !plugin.pipe.geometry.address_room || (plugin.debugger && plugin.counting);
}

static void trace(struct translation *translation)
{
	uint8_t requests[MAX_INSNS];

	hooks.words_only = has_words_only();
	for (uint32_t i = 0; i < translation->insn_count; i++)
		requests[i] = (translation->events[i] & QT_MEM) ? QEMU_TRAIL_MEM : 0;
	const struct qemu_trail_layout *layout = scan(translation, requests);

	/* Only now is the instruction set known. */
	if (!plugin.debugger)
		stack_pointer_request(translation, requests);
	if (block_hides_outcome(translation, translation->insn_count - 1))
		requests[translation->insn_count - 1] |= QEMU_TRAIL_TAKEN;
	g_autoptr(GArray) flow =
		plugin.events & QT_DATAFLOW ? dataflow_describe(translation) : NULL;

	translation->flow = flow;
	for (uint32_t i = 0; i < translation->insn_count; i++) {
		if (flow || (requests[i] & ~QEMU_TRAIL_MEM)) {
			layout = plugin.trail->scan(translation->tb, requests);
			break;
		}
	}
	if (plugin.system && (plugin.events & QT_MEM))
		translation->pages = find_pages(translation);
	plugin.trail->trace_block(block_describe(translation, layout)->id);
}

static void skip(struct qemu_plugin_tb *tb)
{
	(void)tb;
}

static uint32_t column_offset(uint32_t column)
{
	return column ? column - plugin.pipe.geometry.addresses : 0;
}

bool inline_attach(void)
{
	static const struct engine engine = { QT_ENGINE_INLINE, trace, skip, settle, decode };
	__typeof__(qemu_trail_attach) *attach = dlsym(RTLD_DEFAULT, "qemu_trail_attach");

	if (!attach)
		return false;
	hooks.value_offset = column_offset(plugin.pipe.geometry.values);
	hooks.value_high_offset = column_offset(plugin.pipe.geometry.values_high);
	hooks.physical_offset = plugin.system ? column_offset(plugin.pipe.geometry.physical) : 0;
	hooks.words_only = !plugin.pipe.geometry.address_room;
	hooks.registers = (plugin.events & QT_REGS) ||
			  (plugin.probe_memory && plugin.probe_memory->reads_flags);
	hooks.sampler_offset = plugin.events & QT_REGS ? offsetof(struct stream, sampler) : 0;
	plugin.trail = attach(QEMU_TRAIL_VERSION, &hooks);
	if (!plugin.trail)
		plugin_die("this QEMU was patched by another release of qtrail; leave out --qemu, "
			   "or use --engine callback");
	hooks.words_only = has_words_only();
	plugin.trail->want_gaps(plugin.has_gaps);
	plugin.engine = &engine;
	return true;
}
