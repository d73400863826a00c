/*
 * The shared memory between qtrail and every QEMU process of one run.
 *
 * A small segment holds the header, and a slot for each stream and process. Their rings, of chunks
 * and of messages, are in one or more further segments. Under `ulimit -v` a process maps only the
 * rings that it uses, since whatever QEMU maps is taken from its guest.
 *
 * Each side holds a robust mutex for as long as it lives. Nobody waits for those: the kernel marks
 * one when its thread dies or execs, and the other side reads the mark.
 */
#ifndef WIRE_PIPE_H
#define WIRE_PIPE_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "wire/replay.h"
#include "wire/segment.h"
#include "wire/server.h"

#define PIPE_MAGIC 0x3930657069707471U /* "qtpipe09": change it with any layout in src/wire */
#define PIPE_MAX_SLOTS 4096
#define PIPE_MAX_BUFFERS 64
#define PIPE_MAX_SEGMENTS 64
#define PIPE_RING_BYTES (512U * 1024)
#define PIPE_MAX_RANGES 2048
#define PIPE_BLOCK_INSNS 512 /* the most that a block has */
#define PIPE_BLOCK_SITES 2048 /* likewise */
#define PIPE_UNCHECKED_SITES 1024 /* and that those after it add before one tests for room */
#define PIPE_BLOCK_SAMPLES 2048 /* of registers, on one way through a block */
#define PIPE_SAMPLES_PER_BYTE 4 /* and for each byte of an instruction */
#define PIPE_MAX_PIDS 16384
#define PIPE_OPENED_FILES 1024
#define PIPE_ANSWER_BYTES 512
#define CACHE_LINE 64

/* Limits are where a chunk counts as full. Rooms also hold what may be added after that. */
struct pipe_geometry {
	uint32_t slots; /* for streams, and as many for processes */
	uint32_t segment_slots; /* how many slots have their rings in one segment */
	uint32_t buffers;
	uint32_t word_limit, word_room;
	uint32_t address_limit, address_room;
	uint32_t note_limit, note_room; /* in bytes */
	uint32_t sample_limit, sample_room;
	/* From the start of a chunk, where its words are; 0 for a column that is not recorded. */
	uint32_t addresses, values, values_high, physical, notes, samples;
	uint32_t chunk_bytes;
};

enum pipe_command {
	PIPE_RUN,
	PIPE_DETACH, /* nothing more is read */
	PIPE_STOP, /* end at the next block */
};

enum pipe_sleep {
	PIPE_AWAKE,
	PIPE_NAPPING, /* will look again very soon: wake it only for a ring that is filling */
	PIPE_ASLEEP,
};

struct pipe_header {
	uint64_t magic;
	struct pipe_geometry geometry;
	int32_t segments[PIPE_MAX_SEGMENTS]; /* the ids of those with the rings, or -1 */
	uint32_t events, engine;
	uint32_t selective; /* ask which code is wanted */
	uint32_t deterministic;
	uint32_t spins; /* how often to look before sleeping */
	int32_t probe_memory; /* the id of its segment, or -1 */
	uint32_t controlled; /* there is a control socket */
	_Atomic uint32_t paused;
	_Atomic uint32_t generation; /* grows when code must be translated again */
	pthread_mutex_t reader_alive;
	_Atomic uint32_t command; /* a futex */
	_Atomic uint32_t failed; /* set after error is written */
	char error[512];
	/* Some of the ELF files that the reader has opened, each by its identity_with_name(). */
	_Atomic uint64_t opened_files[PIPE_OPENED_FILES];
	/* The host's pids for those of a run that is to repeat. */
	_Atomic uint32_t pid_count;
	_Atomic int32_t pids[PIPE_MAX_PIDS];
	/* Its guests' time: the latest at which a wait ran out, and the latest that a clock showed.
	 */
	_Atomic uint64_t waited_until, latest_reading;
	struct pipe_replay replay;
	struct pipe_server server;
	_Alignas(CACHE_LINE) _Atomic uint32_t sleep; /* a futex */
	_Atomic int32_t guest_core; /* where the last chunk was published */
};

enum slot_state {
	SLOT_FREE,
	SLOT_RESERVED,
	SLOT_LIVE, /* its mutex is held */
	SLOT_DONE, /* a stream has published its last chunk; a fork or exec failed */
};

/* A chunk that ends in a syscall is published before anyone knows that the call will begin. */
enum chunk_state {
	CHUNK_FINAL,
	CHUNK_TENTATIVE, /* either side may make it final */
	CHUNK_CHANGING, /* the plugin is taking the call back */
};

/* As in a QT_EVENT_CLOCK. */
struct pipe_clock {
	uint64_t ns;
	uint32_t shift, known;
};

struct pipe_chunk {
	_Alignas(CACHE_LINE) uint64_t stamp; /* CLOCK_MONOTONIC */
	uint64_t next_pc, address_space;
	uint64_t stack_pointer; /* at its start, or 0 */
	struct pipe_clock clock; /* at its start */
	uint32_t word_count, address_count, note_bytes, sample_count;
	uint32_t dropped; /* it was opened while the probe memory said off */
	_Atomic uint32_t state; /* enum chunk_state */
	_Atomic uint32_t
		busy; /* a futex: 0 if free, 1 from publishing to release, 2 with a waiter */
};

/* Chunk number N is in buffer N % buffers. */
struct pipe_stream {
	_Alignas(CACHE_LINE) _Atomic uint32_t state;
	_Atomic int32_t host_tid;
	pthread_mutex_t alive;
	_Atomic uint64_t published;
	_Atomic uint64_t opened; /* published + 1, if there is an unfinished chunk to recover */
	/* Its status plus 1, once it has called exit: whoever joins it may end the process first.
	 */
	_Atomic uint32_t exited;
	/*
	 * Unless it is 0, the reader only counts instructions, so accesses may be left out: of this
	 * many chunks after the last that it released, and of one more, in which they come back.
	 */
	_Atomic uint32_t counted;
	struct pipe_chunk chunks[]; /* one for each buffer */
};

enum process_ending {
	ENDING_UNKNOWN,
	ENDING_STOPPED, /* every thread is between blocks */
	ENDING_EXEC,
	ENDING_EXEC_UNTRACED,
};

struct pipe_range {
	uint64_t start, end;
};

struct pipe_process {
	_Alignas(CACHE_LINE) _Atomic uint32_t state;
	_Atomic int32_t pid;
	_Atomic uint32_t ending;
	_Atomic uint32_t ending_stream; /* the slot of the one that execs */
	_Atomic uint32_t generation; /* a futex: the one that is in force here */
	pthread_mutex_t alive;
	_Alignas(CACHE_LINE) _Atomic uint32_t head; /* bytes written to the ring; it wraps */
	_Alignas(CACHE_LINE) _Atomic uint32_t
		tail; /* a futex; past a question once it is answered */
};

/* A process's ring of messages, and the reader's answers to them. */
struct pipe_messages {
	_Alignas(uint64_t) uint8_t answer[PIPE_ANSWER_BYTES]; /* to a MESSAGE_QUESTION */
	uint32_t range_count;
	struct pipe_range ranges[PIPE_MAX_RANGES];
	uint8_t ring[PIPE_RING_BYTES];
};

/* One side's view. The geometry is a private copy, because a guest can write to the header. */
struct pipe {
	struct pipe_header *header;
	struct pipe_geometry geometry;
	int id;
	uint8_t *segments[PIPE_MAX_SEGMENTS];
	bool windowed; /* only the first page of each is mapped */
};

/*
 * Both return 0 or a negated errno. A @chunk_size or @buffers of 0 is chosen to suit the limits on
 * address space and shared memory.
 */
int pipe_create(struct pipe *pipe, uint32_t events, bool physical, uint32_t chunk_size,
		uint32_t buffers);
int pipe_attach(struct pipe *pipe, int id, void *(*attach)(int id)); /* as segment_attach() */
/* One with no reader, which a fork copies. It lasts as long as the process. */
int pipe_create_private(struct pipe *pipe, uint32_t events, uint32_t chunk_size);
void pipe_detach(struct pipe *pipe);

struct pipe_stream *pipe_stream(const struct pipe *pipe, uint32_t slot);
struct pipe_process *pipe_process(const struct pipe *pipe, uint32_t slot);

/*
 * The rings of a slot: a process's messages, and a stream's buffers, end to end. They are NULL if
 * address space has run out, which unmapping accepts. A forked child must not use its parent's.
 */
struct pipe_messages *pipe_map_messages(const struct pipe *pipe, uint32_t slot);
void pipe_unmap_messages(const struct pipe *pipe, struct pipe_messages *messages);
uint8_t *pipe_map_buffers(const struct pipe *pipe, uint32_t slot);
void pipe_unmap_buffers(const struct pipe *pipe, uint8_t *buffers);

static inline size_t pipe_buffers_size(const struct pipe_geometry *geometry)
{
	return (size_t)geometry->buffers * geometry->chunk_bytes;
}

/* Where in a stream's @buffers its chunk with this @number is. */
static inline uint8_t *pipe_chunk(const struct pipe *pipe, uint8_t *buffers, uint64_t number)
{
	return buffers + number % pipe->geometry.buffers * pipe->geometry.chunk_bytes;
}

/*
 * The reader has finished with @size bytes at @start, the beginning of a cache line, and destroys
 * them by a store to each line. A line that it had only read would stay in both cores' caches, and
 * the guest would wait for each in turn to be taken back. One that it has written moves over whole,
 * and the guest's prefetcher can ask for many at once.
 */
static inline void pipe_give_back(uint8_t *start, size_t size)
{
	for (size_t at = 0; at < size; at += CACHE_LINE)
		start[at] = 0;
}

/* Set @mutex up and take it, for the life of the calling thread. */
void pipe_hold(pthread_mutex_t *mutex);
bool pipe_holder_died(pthread_mutex_t *mutex);

/* Wake the reader if it sleeps at least as deeply as @depth. Safe in a signal handler. */
void pipe_wake_reader(const struct pipe *pipe, enum pipe_sleep depth);

void futex_wait(_Atomic uint32_t *word, uint32_t value, uint32_t timeout_us);
void futex_wake(_Atomic uint32_t *word);
uint64_t monotonic_ns(void);

static inline void spin_pause(void)
{
#if defined(__x86_64__)
	__builtin_ia32_pause();
#elif defined(__aarch64__)
	__asm__ volatile("yield");
#endif
}

#endif
