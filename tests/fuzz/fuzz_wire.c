/*
 * What QEMU sends, all of which a guest can overwrite. An input is a byte of flags, then pieces:
 * a byte for the kind, a byte for the size in words, and those words. A piece is the body of a
 * message, or the words, notes or samples of a chunk. A few sound messages come first.
 */
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "live/capture/unpacker.h"
#include "live/probe/instrumentation.h"
#include "support.h"

#define CHUNK_SIZE 1024
#define PIECE_WORDS 0
#define PIECE_NOTES 255
#define PIECE_RING 254 /* bytes for the ring, with no head made for them */
#define PIECE_SAMPLES 253

enum flags {
	SYSTEM = 1 << 0,
	UNFINISHED = 1 << 1,
};

struct run {
	struct session session;
	struct unpacker *unpacker;
	uint8_t *chunk;
	uint32_t note_bytes, sample_count;
	uint8_t flags;
};

static int send_bytes(struct run *run, const void *data, size_t size)
{
	struct live_process *process = run->session.processes;
	uint32_t head = process->shared->head;

	for (size_t i = 0; i < size; i++)
		process->messages->ring[(head + i) % PIPE_RING_BYTES] = ((const uint8_t *)data)[i];
	process->shared->head = head + (uint32_t)size;
	return process_drain(&run->session, process, NULL);
}

static int send_message(struct run *run, uint32_t kind, const void *body, size_t size)
{
	uint32_t message[2 + UINT8_MAX] = { kind, (uint32_t)(2 * sizeof(uint32_t) + size) };

	memcpy(message + 2, body, size);
	return send_bytes(run, message, message[1]);
}

/* Three instructions. The first @lead of its three sites go with the block's word. */
static void send_block(struct run *run, uint64_t pc, uint16_t lead)
{
	struct {
		struct message_block fixed;
		uint64_t pcs[3];
		struct wire_site sites[3];
		uint8_t sizes[3], bytes[12];
	} block = {
		.fixed = { { MESSAGE_BLOCK, sizeof(block), 1 }, 3, 3, lead, QT_ISA_AARCH64 },
		.pcs = { pc, pc + 4, pc + 8 },
		.sites = { { 0, 8 }, { 2, 16, 1 }, { 2, 1 } },
		.sizes = { 4, 4, 4 },
	};

	REQUIRE(!send_bytes(run, &block, sizeof(block)));
}

static void send_beginning(struct run *run)
{
	uint64_t room[16] = { 0 };
	struct message_hello *hello = (struct message_hello *)room;
	struct message_stream stream = { { MESSAGE_STREAM, sizeof(stream) }, 1 };

	*hello = (struct message_hello){ { MESSAGE_HELLO, sizeof(room) },
					 .pid = 1,
					 .system = run->flags & SYSTEM,
					 .cpu_count = run->flags & SYSTEM,
					 .target = "aarch64" };
	REQUIRE(!send_bytes(run, room, sizeof(room)) && !send_bytes(run, &stream, sizeof(stream)));
	REQUIRE(!send_message(run, MESSAGE_MAPPING, (uint32_t[16]){ 0 }, 64));
	REQUIRE(!send_message(run, MESSAGE_DEFINITION, (uint32_t[16]){ QT_DEFINE_DEVICE }, 64));
	/* Names 3 and 4: a narrow register and a wide one. */
	for (uint32_t size = 8; size <= 16; size += 8)
		REQUIRE(!send_message(run, MESSAGE_DEFINITION,
				      (uint32_t[16]){ QT_DEFINE_REGISTER, [4] = size }, 64));
	REQUIRE(!send_message(run, MESSAGE_REGISTERS, (uint32_t[6]){ 0, 0, 3, 4 }, 24));
	for (uint16_t lead = 0; lead <= 3; lead++)
		send_block(run, 0x1000 + 12 * lead, lead);
}

/* A file may give a syscall more data than its arguments, but the plugin never does. */
static void check_chunk(const struct qt_chunk *chunk)
{
	fuzz_check_chunk(chunk);
	for (uint32_t i = 0; i < chunk->event_count; i++)
		REQUIRE(chunk->events[i].kind != QT_EVENT_SYSCALL || chunk->events[i].size == 64);
}

/* A finished chunk must have just the addresses that its words imply, so it takes two tries. */
static int send_chunk(struct run *run, const uint8_t *words, size_t size)
{
	const struct pipe_geometry *geometry = &run->session.pipe.geometry;
	struct unpacker *unpacker = run->unpacker;
	struct pipe_chunk header = { 0 };

	memcpy(run->chunk, words, size);
	unpacker->raw = (struct raw_chunk){
		.from = run->session.streams,
		.data = run->chunk,
		.word_count = (uint32_t)(size / sizeof(uint32_t)),
		.address_count = geometry->address_room,
		.note_bytes = run->note_bytes,
		.sample_count = run->sample_count,
		.registers = run->session.streams->registers,
		.register_count = run->session.streams->register_count,
	};
	int err = unpacker_run(unpacker, NULL);

	if (!err && !(run->flags & UNFINISHED)) {
		unpacker->raw.header = &header;
		unpacker->raw.address_count = unpacker->ticketed.chunk.access_count;
		err = unpacker_run(unpacker, NULL);
	}
	if (!err)
		check_chunk(&unpacker->ticketed.chunk);
	unpacker->raw.header = NULL;
	return err;
}

static int send_piece(struct run *run, uint8_t kind, const uint8_t *data, size_t size)
{
	switch (kind) {
	case PIECE_WORDS:
		return send_chunk(run, data, size);
	case PIECE_NOTES:
		memcpy(run->chunk + run->session.pipe.geometry.notes, data, size);
		run->note_bytes = (uint32_t)size;
		return 0;
	case PIECE_SAMPLES:
		memcpy(run->chunk + run->session.pipe.geometry.samples, data, size);
		run->sample_count = (uint32_t)(size / sizeof(struct wire_sample));
		return 0;
	case PIECE_RING:
		return send_bytes(run, data, size);
	default:
		return send_message(run, kind, data, size);
	}
}

static void begin(struct run *run)
{
	static struct pipe pipes[2];
	static uint8_t *chunks[2];
	static uint8_t *message;
	struct session *session = &run->session;
	bool system = run->flags & SYSTEM;

	if (!pipes[system].header) {
		REQUIRE(!pipe_create(&pipes[system], QT_EXEC | QT_MEM | QT_VALUES | QT_REGS, system,
				     CHUNK_SIZE, 2));
		chunks[system] = malloc(pipes[system].geometry.chunk_bytes);
	}
	if (!message)
		message = malloc(MESSAGE_MAX_SIZE + 1);
	session->pipe = pipes[system];
	session->message = message;
	session->feed.trace = catalog_new(NULL);
	session->on_hello = instrumentation_begin;
	session->answer = instrumentation_answer;
	run->chunk = chunks[system];
	run->unpacker = unpacker_new(session->feed.trace, &session->pipe.geometry);
	REQUIRE(message && run->chunk && session->feed.trace && run->unpacker);
	REQUIRE(process_new(session, 0));
	memset(run->chunk, 0, session->pipe.geometry.chunk_bytes);
	/* Close to the ring's end, so that messages wrap. */
	session->processes->shared->head = session->processes->tail = PIPE_RING_BYTES - 1024;
	send_beginning(run);
}

static void end(struct run *run)
{
	struct session *session = &run->session;

	for (struct live_stream *stream; (stream = session->streams);
	     live_stream_free(session, stream))
		session->streams = stream->next;
	for (struct live_process *process; (process = session->processes);
	     process_free(session, process))
		session->processes = process->next;
	REQUIRE(names_finish(session));
	run_names_free(&session->names);
	map_free(&session->recording.named);
	unpacker_free(run->unpacker);
	catalog_free(session->feed.trace);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct run run = { .flags = size ? data[0] : 0 };

	begin(&run);
	for (size_t at = 1, length; at + 2 <= size; at += 2 + length) {
		length =
			MIN_OF(data[at + 1], (size - at - 2) / sizeof(uint32_t)) * sizeof(uint32_t);
		if (send_piece(&run, data[at], data + at + 2, length))
			break;
	}
	end(&run);
	return 0;
}
