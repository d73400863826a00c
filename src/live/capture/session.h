/* The reader's side of one run. Whatever comes from shared memory is copied, then checked. */
#ifndef LIVE_SESSION_H
#define LIVE_SESSION_H

#include <semaphore.h>
#include <sys/types.h>

#include "catalog/table.h"
#include "live/capture/names.h"
#include "live/live.h"
#include "wire/pipe.h"
#include "wire/records.h"

#define STATUS_ENDED_BY_US 124

/* One QEMU process. Workers read its tables while messages add to them. */
struct live_process {
	struct live_process *next;
	struct pipe_process *shared;
	struct pipe_messages *messages;
	uint32_t tail;
	uint32_t stream_count;
	uint64_t since; /* when it was reserved, or was seen to have died */
	uint64_t orphaned; /* when its parent was seen to have died, or 0 */
	uint64_t cpu_time; /* when a replay last looked */
	bool dead;
	struct qt_process description;
	const struct qt_process *process; /* NULL until it says hello */

	struct arena arena;
	/* By block id, less one: the path with all its sites, and a pack_quick() of its lead. */
	struct table whole, quick;
	/* By name, less one: one of the two is NULL. */
	struct table mappings, definitions;
	struct process_names names;
	uint64_t latest_bias; /* of a mapping of a file */
	union flow_item *flow; /* of the block that comes next */
	size_t flow_count, flow_capacity;
};

/* What was last seen of a thread whose next chunk is tentative. */
struct call_watch {
	uint64_t chunks; /* with that one */
	uint64_t looked_at, first_ticks;
};

/* What the samples with one index are of. */
struct sampled_register {
	uint32_t number; /* of its definition */
	uint32_t samples; /* for each change; 0 if it has no definition */
};

struct live_stream {
	struct live_stream *next;
	struct pipe_stream *shared;
	uint8_t *buffers;
	uint32_t slot;
	struct live_process *owner;
	const struct qt_stream *stream;
	struct sampled_register *registers; /* set once */
	uint32_t register_count;
	uint64_t claimed; /* chunks */
	struct call_watch call;
	bool recovered;
	_Atomic uint32_t on_loan;
	/* Kept in the order of tickets. */
	uint64_t position;
	const struct qt_path *previous;
	bool ended, dropping;
	bool counted; /* kept by whoever calls only_count() */
	/* In a replay: which stream it runs again, and how many more chunks to take unasked. */
	const struct qt_stream *recorded;
	uint32_t surplus;
};

/* A chunk as the plugin left it. */
struct raw_chunk {
	struct live_stream *from;
	struct pipe_chunk *header; /* NULL for the unfinished chunk of a dead thread */
	uint8_t *data;
	uint64_t ticket, stamp, next_pc, address_space, stack_pointer;
	struct pipe_clock clock;
	uint32_t word_count, address_count, note_bytes, sample_count;
	const struct sampled_register *registers; /* the stream's, when it was claimed */
	uint32_t register_count;
	enum qt_end end; /* of a dead thread */
	uint8_t end_value;
	bool dropped;
};

/* Of a run whose inputs are kept. */
struct session_recording {
	bool has_begun; /* until then, they wait in the rings */
	struct map named; /* files, by identity_with_name() of their number */
	/* Of a whole machine, whose QEMU writes its log to a file. NULL for a program. */
	char *description;
	size_t description_size;
	int log;
};

/* Of a run that repeats a recording. */
struct session_replay {
	const _Atomic bool *cancelled; /* NULL in any other run */
	const struct qt_stream *awaited; /* the recorded one whose chunk is wanted; NULL for any */
	uint64_t deadline; /* for that wait */
	/* A new descriptor of a stored file, or an error. */
	int (*open_file)(void *context, uint32_t number, struct qt_error *error);
	void *context;
};

struct control;
struct unpacker;

struct session {
	struct feed feed;
	struct pipe pipe;
	struct live_config config;
	const char *const *command; /* until the first hello */
	uint64_t began;
	bool one_core; /* QEMU and we share it */
	uint64_t left_core_at;
	struct control *control; /* or NULL */
	struct probe_memory *probe_memory; /* NULL unless there may be hooks or probes */
	struct probes *probes; /* likewise */
	uint32_t probe_memory_size;
	/* How hooks and probes hear that QEMU has said hello, and answer its questions. */
	int (*on_hello)(struct session *session, struct qt_error *error);
	int (*answer)(struct session *session, const struct qt_mapping *mapping,
		      const struct message_question *question, void *answer,
		      struct qt_error *error);
	_Atomic uint32_t process_slots; /* none from this on was ever used */

	/* The thread that holds the pipe's mutex and waits for QEMU. */
	pthread_t keeper;
	bool has_keeper;
	sem_t keeper_ready, keeper_go, keeper_quit;
	_Atomic pid_t child; /* 0 if someone else started QEMU */
	_Atomic bool child_ended;
	int child_status; /* -1 if it is not known */

	/* Held by the one worker that looks for the next chunk. */
	pthread_mutex_t lock;
	struct live_process *processes;
	struct live_stream *streams;
	struct run_names names;
	bool takes_turns; /* its threads do, as when its inputs are logged */
	struct session_recording recording;
	struct session_replay replay;
	uint8_t *message;
	uint64_t tickets, first_ticket, last_stamp;
	bool resting; /* the last chunk was an idle machine's: sleep at once */
	bool greeted;
	_Atomic pid_t first_pid;
	_Atomic bool system;
	bool serving; /* these three are for server.c */
	uint32_t run;
	uint64_t run_began;

	/* Decoded chunks pass here in the order of their tickets, to learn their position. */
	pthread_mutex_t order_lock;
	pthread_cond_t order_turn;
	uint64_t ordered;
	bool broken; /* one could not be decoded */
	int traced_status; /* of the first process, by its events */

	_Atomic bool detached, failed;
	_Atomic int forced_status; /* -1 unless we ended the guest */
	bool finished;
	struct unpacker **unpackers;
	uint32_t unpacker_count;
};

/* What the unpacker needs to know of a block that made only its leading accesses. */
static inline uintptr_t pack_quick(const struct qt_path *path)
{
	return (uintptr_t)path->site_count << 48 | (uintptr_t)path->insn_count << 32 | path->id;
}

static inline bool is_replay(const struct session *session)
{
	return session->replay.cancelled;
}

/* session.c */
void session_stop(struct session *session, int status);
void session_check_timeout(struct session *session, uint64_t now);
/* As release_chunk(), for one that was decoded, so that its room is cheap to fill again. */
void give_chunk_back(const struct session *session, struct raw_chunk *raw);
/* What a plugin has reported, or 0. */
int plugin_failure(const struct session *session, struct qt_error *error);

/* claim.c, with the lock held. */

/* Wait for the oldest published chunk. Returns 1, or 0 when the run is over or was detached. */
int claim_chunk(struct session *session, bool even_detached, struct raw_chunk *raw,
		struct qt_error *error);
/* Returns 1 once the first process has said hello, or 0 if it ended first. */
int claim_hello(struct session *session, struct qt_error *error);
/* Without the lock. */
void release_chunk(struct raw_chunk *raw);

/* messages.c, with the lock held. */
struct live_process *process_new(struct session *session, uint32_t slot);
void process_free(struct session *session, struct live_process *process);
void live_stream_free(struct session *session, struct live_stream *stream);
int process_drain(struct session *session, struct live_process *process, struct qt_error *error);

/* inputs.c, with the lock held. They go to the feed's sink, if it has one. */
int inputs_begin(struct session *session, struct qt_error *error);
/* Keep what a machine has logged since the last call. */
int inputs_follow_log(const struct session *session, struct qt_error *error);
int inputs_keep(const struct session *session, const struct message_input *message,
		struct qt_error *error);
int inputs_name_file(struct session *session, const struct message_mapping *message,
		     struct qt_error *error);

/* Shared memory could not be made, for the errno @cause. Returns -QT_ENOMEM. */
int no_shared_memory(struct qt_error *error, int cause);

/* The guest wrote on the pipe, or we have a fault. Returns -QT_ECORRUPT. */
int wire_damaged(struct qt_error *error, const char *what);

/* tentative.c: whether @header, the next of @stream, may be taken. Later chunks wait for it. */
bool chunk_is_final(struct live_stream *stream, struct pipe_chunk *header, uint64_t now,
		    bool others_wait);

#endif
