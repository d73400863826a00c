// SPDX-License-Identifier: GPL-2.0-or-later
#include "plugin/capture/stream.h"

#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "plugin/capture/block.h"
#include "plugin/capture/control.h"
#include "plugin/capture/headroom.h"
#include "plugin/capture/link.h"
#include "plugin/capture/pids.h"
#include "plugin/capture/registers.h"
#include "plugin/capture/switch_order.h"

#define WAIT_US 50000

__thread struct stream *this_stream;
static GPtrArray *streams;

static struct pipe_chunk *chunk_header(const struct stream *stream, uint64_t number)
{
	return &stream->shared->chunks[number % plugin.pipe.geometry.buffers];
}

struct pipe_chunk *stream_header(const struct stream *stream)
{
	return chunk_header(stream, stream->chunk_number);
}

static uint32_t *first_word(const struct stream *stream)
{
	return (uint32_t *)stream->chunk;
}

static uint64_t *first_address(const struct stream *stream)
{
	return (uint64_t *)(stream->chunk + plugin.pipe.geometry.addresses);
}

/* Nothing is dropped: the guest waits for the reader. */
static void wait_until_free(struct pipe_chunk *chunk)
{
	/* Pairs with the reader's release: it has finished with the bytes. */
	for (uint32_t spins = 0; atomic_load_explicit(&chunk->busy, memory_order_acquire);
	     spins++) {
		uint32_t busy = 1;

		if (spins < plugin.pipe.header->spins) {
			spin_pause();
			continue;
		}
		link_check_reader();
		pipe_wake_reader(&plugin.pipe, PIPE_NAPPING);
		if (atomic_compare_exchange_strong(&chunk->busy, &busy, 2) || busy == 2)
			futex_wait(&chunk->busy, 2, WAIT_US);
	}
}

/* While the reader only counts, stay near enough to it to have accesses back in time. */
static void follow_counting(struct stream *stream)
{
	uint32_t buffers = plugin.pipe.geometry.buffers;
	uint32_t ahead = buffers;
	uint32_t counted;

	while ((counted = stream->shared->counted) && counted < ahead) {
		ahead = counted;
		wait_until_free(chunk_header(stream, stream->chunk_number + buffers - ahead));
	}
	if (stream->counted != (counted != 0)) {
		stream->counted = counted;
		control_set_counting(stream->counted);
	}
}

/* A wake costs a slow reader more time yet, so let it free half the ring for each. */
static void wait_for_buffer(const struct stream *stream, uint64_t number)
{
	struct pipe_chunk *header = chunk_header(stream, number);

	if (atomic_load_explicit(&header->busy, memory_order_relaxed))
		wait_until_free(
			chunk_header(stream, number + (plugin.pipe.geometry.buffers - 1) / 2));
	wait_until_free(header);
}

static struct qemu_trail_sample *first_sample(const struct stream *stream)
{
	return (struct qemu_trail_sample *)(stream->chunk + plugin.pipe.geometry.samples);
}

static void open_samples(struct stream *stream)
{
	struct qemu_trail_sampler *sampler = &stream->sampler;

	sampler->first_word = first_word(stream);
	sampler->next = first_sample(stream);
	sampler->limit = sampler->next + plugin.pipe.geometry.sample_limit;
	if (plugin.pipe.geometry.sample_room)
		sampler->next->tag = 0;
}

static void open_chunk(struct stream *stream)
{
	const struct pipe_geometry *geometry = &plugin.pipe.geometry;
	struct qemu_trail_cursor *cursor = stream->cursor;
	struct pipe_chunk *header = chunk_header(stream, stream->chunk_number);

	wait_for_buffer(stream, stream->chunk_number);
	follow_counting(stream);
	header->address_space = cursor->address_space;
	header->stack_pointer = 0;
	guest_clock_begin_chunk(stream);
	header->dropped = plugin.probe_memory && plugin.probe_memory->off;
	stream->registers_lost |= stream->dropping && !header->dropped;
	stream->dropping = header->dropped;
	stream->chunk = pipe_chunk(&plugin.pipe, stream->buffers, stream->chunk_number);
	stream->note_bytes = 0;
	cursor->word = first_word(stream);
	cursor->address = first_address(stream);
	cursor->word[0] = 0;
	open_samples(stream);
	__atomic_store_n(&cursor->word_limit, cursor->word + geometry->word_limit,
			 __ATOMIC_RELAXED);
	__atomic_store_n(&cursor->address_limit, cursor->address + geometry->address_limit,
			 __ATOMIC_RELAXED);
	atomic_store_explicit(&stream->shared->opened, stream->chunk_number + 1,
			      memory_order_release);
}

void stream_confirm(struct stream *stream)
{
	if (stream->tentative)
		atomic_store_explicit(&stream->tentative->state, CHUNK_FINAL, memory_order_release);
	stream->tentative = NULL;
}

static void tell_core(void)
{
	_Atomic int32_t *told = &plugin.pipe.header->guest_core;
	int core = sched_getcpu();

	if (atomic_load_explicit(told, memory_order_relaxed) != core)
		atomic_store_explicit(told, core, memory_order_relaxed);
}

static void hand_over(struct stream *stream, uint64_t next_pc)
{
	struct pipe_chunk *header = chunk_header(stream, stream->chunk_number);
	uint32_t buffers = plugin.pipe.geometry.buffers;

	stream_confirm(stream);
	if (plugin.debugger) {
		plugin.debugger->take_chunk(stream);
		stream->chunk_number++;
		switch_order_published(stream);
		return;
	}
	if (plugin.system && plugin.trail)
		plugin.trail->flush_log(!stream->clock.ahead);
	tell_core();
	header->stamp = monotonic_ns();
	header->next_pc = next_pc;
	header->word_count = (uint32_t)(stream->cursor->word - first_word(stream));
	header->address_count = (uint32_t)(stream->cursor->address - first_address(stream));
	header->note_bytes = stream->note_bytes;
	header->sample_count = (uint32_t)(stream->sampler.next - first_sample(stream));
	atomic_store_explicit(&header->busy, 1, memory_order_relaxed);
	/* Pairs with the reader's acquire, and comes before our look at whether it sleeps. */
	atomic_store(&stream->shared->published, ++stream->chunk_number);
	switch_order_published(stream);

	/* A wake costs a syscall, so let a reader that only naps find a few chunks waiting. */
	bool filling = atomic_load_explicit(
		&chunk_header(stream, stream->chunk_number + buffers / 2)->busy,
		memory_order_relaxed);

	/* A vCPU that only idles and ticks lets it sleep, too. */
	if (filling || !stream->machine.halted)
		pipe_wake_reader(&plugin.pipe, filling ? PIPE_NAPPING : PIPE_ASLEEP);
}

void stream_publish(struct stream *stream, uint64_t next_pc)
{
	uint32_t command = atomic_load_explicit(&plugin.pipe.header->command, memory_order_relaxed);

	if (stream->cursor->word != first_word(stream) && command != PIPE_DETACH)
		hand_over(stream, next_pc);
	if (command == PIPE_STOP) {
		for (;;)
			pause();
	}
	open_chunk(stream);
}

void stream_publish_tentatively(struct stream *stream)
{
	uint64_t number = stream->chunk_number;
	struct pipe_chunk *header = chunk_header(stream, number);

	/* While the reader only counts, we may have to wait for this very chunk. */
	if (stream->shared->counted) {
		stream_publish(stream, 0);
		return;
	}
	/* Wait now, because the reader takes any later sleep for the call's own. */
	wait_for_buffer(stream, number + 1);
	atomic_store_explicit(&header->state, CHUNK_TENTATIVE, memory_order_relaxed);
	stream_publish(stream, 0);
	stream->tentative = header;
	if (stream->chunk_number == number)
		stream_confirm(stream);
}

const uint32_t *stream_block_word(const struct stream *stream)
{
	for (const uint32_t *word = stream->cursor->word; word > first_word(stream);) {
		if (word_kind(*--word) == WORD_BLOCK)
			return word;
	}
	plugin_die("the guest has overwritten its trace");
}

void stream_split(struct stream *stream, uint32_t insn, bool open)
{
	uint32_t block = *stream_block_word(stream);

	stream_word(stream, word_cut(insn, open ? CUT_OPEN : 0, 0));
	stream->clock.ahead = plugin.system ? block_by_id(block)->insn_count - insn : 0;
	stream_publish(stream, 0);
	stream->clock.ahead = 0;
	stream_word(stream, word_resume(insn, insn || open));
	stream_word(stream, block);
}

void stream_access(struct stream *stream, const struct qemu_trail_access *access)
{
	const struct pipe_geometry *geometry = &plugin.pipe.geometry;

	/* Well past the limit, so that a short instruction is never split and can be taken back. */
	if (stream->cursor->address >=
		    first_address(stream) + geometry->address_limit + PIPE_BLOCK_SITES ||
	    stream->note_bytes >= geometry->note_limit + NOTE_MAX_DATA)
		stream_split(stream, access->insn, true);
	uint64_t *at = stream->cursor->address++;

	at[0] = access->address;
	if (geometry->values) {
		at[(geometry->values - geometry->addresses) / 8] = access->low;
		at[(geometry->values_high - geometry->addresses) / 8] = access->high;
	}
	if (geometry->physical)
		at[(geometry->physical - geometry->addresses) / 8] = access->physical;
	stream_word(stream, word_access(access->insn, access->size, access->is_store));
}

static void append_note(struct stream *stream, uint32_t insn, const struct note *note,
			const void *data)
{
	const struct pipe_geometry *geometry = &plugin.pipe.geometry;
	uint8_t *at = stream->chunk + geometry->notes + stream->note_bytes;

	memcpy(at, note, sizeof(*note));
	if (data)
		memcpy(at + sizeof(*note), data, note->size);
	stream->note_bytes += sizeof(*note) + padded(note->size);
	stream_word(stream, word_note(insn));
	if (stream->note_bytes >= geometry->note_limit)
		stream_interrupt(stream);
}

void stream_note(struct stream *stream, uint32_t insn, struct note note, const void *data)
{
	if (control_mutes(stream, note.kind))
		return;
	/* Past the limit, so that an instruction's notes usually stay in its chunk. */
	if (stream->note_bytes >= plugin.pipe.geometry.note_limit + NOTE_MAX_DATA) {
		if (insn == BETWEEN_BLOCKS)
			stream_publish(stream, 0);
		else
			stream_split(stream, insn, false);
	}
	append_note(stream, insn, &note, data);
}

void stream_note_in_run(struct stream *stream, struct note note)
{
	/* Only a walk of page tables that lie in a device could come this often; it is no access.
	 */
	if (stream->note_bytes + sizeof(note) <= plugin.pipe.geometry.note_room)
		append_note(stream, 0, &note, NULL);
}

static uint32_t claim_slot(void)
{
	for (;; link_await_slot(false)) {
		for (uint32_t slot = 0; slot < plugin.pipe.geometry.slots; slot++) {
			uint32_t state = SLOT_FREE;

			if (atomic_compare_exchange_strong(&pipe_stream(&plugin.pipe, slot)->state,
							   &state, SLOT_RESERVED))
				return slot;
		}
	}
}

static void begin(struct stream *stream)
{
	stream->slot = claim_slot();
	stream->shared = pipe_stream(&plugin.pipe, stream->slot);
	stream->buffers = headroom_map_buffers(stream->slot);
	stream->chunk_number = stream->comm_chunk = 0;
	stream->shared->counted = stream->counted = false;
	stream->tentative = NULL;
	stream->task = (struct noted_task){ 0 };
	stream->shared->host_tid = gettid();
	pipe_hold(&stream->shared->alive);
	atomic_store(&stream->shared->state, SLOT_LIVE);
	open_chunk(stream);
	stream_note(stream, BETWEEN_BLOCKS, (struct note){ .kind = QT_EVENT_START }, NULL);
	stack_pointer_begin_stream(stream);
	switch_order_set_awake(stream, true);
	/* So that a stream which begins untraced begins with a gap. */
	if (plugin.has_gaps)
		stream->cursor->in_trace = true;

	struct message_stream message = {
		.head = { MESSAGE_STREAM, .number = stream->slot },
		.tid = plugin.system ? 0 : own_tid_for_guest(),
		.cpu = stream->vcpu,
	};

	pthread_mutex_lock(&plugin.lock);
	if (!streams)
		streams = g_ptr_array_new();
	g_ptr_array_add(streams, stream);
	link_send(&message.head, sizeof(message));
	pthread_mutex_unlock(&plugin.lock);
}

struct stream *stream_get(unsigned vcpu)
{
	static pthread_once_t greeted = PTHREAD_ONCE_INIT;
	struct qemu_trail_cursor *cursor = plugin.trail ? plugin.trail->cursor() : NULL;
	struct stream *stream = cursor ? cursor->context : this_stream;

	if (stream)
		return stream;
	pthread_once(&greeted, plugin.greet);
	stream = g_new0(struct stream, 1);
	stream->cursor = cursor ? cursor : &stream->own_cursor;
	stream->cursor->context = stream;
	stream->vcpu = vcpu;
	stream->end = QT_END_SIGNAL;
	this_stream = stream;
	begin(stream);
	return stream;
}

void stream_end(struct stream *stream, enum qt_end end, uint64_t value)
{
	stream_note(stream, BETWEEN_BLOCKS,
		    (struct note){ .kind = QT_EVENT_END, .number = end, .value = value }, NULL);
	hand_over(stream, 0);
	switch_order_set_awake(stream, false);
	pthread_mutex_unlock(&stream->shared->alive);
	atomic_store(&stream->shared->state, plugin.debugger ? SLOT_FREE : SLOT_DONE);
	pthread_mutex_lock(&plugin.lock);
	g_ptr_array_remove_fast(streams, stream);
	pthread_mutex_unlock(&plugin.lock);
	stream->cursor->context = NULL;
	this_stream = NULL;
	if (!plugin.system)
		pipe_unmap_buffers(&plugin.pipe, stream->buffers);
	registers_free(stream->registers);
	g_free(stream->bindings);
	g_free(stream->handlers);
	g_free(stream);
}

void streams_forked(void)
{
	struct stream *stream = this_stream;

	g_ptr_array_set_size(streams, 0);
	switch_order_forked(stream);
	registers_free(stream->registers);
	stream->registers = NULL;
	if (plugin.engine->forked)
		plugin.engine->forked(stream->vcpu);
	begin(stream);
}

void streams_interrupt(void)
{
	/* A thread that waits for qtrail holds the lock, but then it is not in a block. */
	if (pthread_mutex_trylock(&plugin.lock))
		return;
	for (guint i = 0; streams && i < streams->len; i++)
		stream_interrupt(streams->pdata[i]);
	pthread_mutex_unlock(&plugin.lock);
}

void stream_system_write(struct stream *stream, uint64_t address, const void *bytes, size_t size)
{
	struct note note = { .kind = QT_EVENT_SYSTEM_WRITE, .address = address, .value = size };
	/* QEMU may be dealing with a trap, which may yet retire or run again: SPARC's spills. */
	uint32_t insn = stream->trapped ? stream->trapped_insn : BETWEEN_BLOCKS;

	if (!(plugin.events & QT_MEM) || !size)
		return;
	if (!plugin_notes_contents())
		stream_note(stream, insn, note, NULL);
	for (size_t done = 0; plugin_notes_contents() && done < size; done += note.size) {
		note.address = address + done;
		note.value = note.size = (uint32_t)MIN(size - done, NOTE_MAX_DATA);
		stream_note(stream, insn, note, (const char *)bytes + done);
	}
	if (stream->writes_release)
		stream_publish(stream, 0);
}
