/* Finding the next chunk among all streams, and noticing threads and processes that are gone. */
#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/array.h"
#include "base/thread.h"
#include "catalog/catalog.h"
#include "live/capture/server.h"

#define NAP_US 1000
#define NAPS 8
#define SLEEP_US 100000
#define NS_BETWEEN_MOVES 2000000
#define SPINS_PER_LOOK 16
#define TICK_WORDS 1024 /* the most that a vCPU appends if it only wakes for its timer */
#define SECOND 1000000000U
#define STARTING_SECONDS 30
#define FORKING_SECONDS 3
#define MS_FOR_STATUS 5000

static void name_limit(struct session *session, const char *name, const char *text)
{
	struct qt_definition limit = { QT_DEFINE_LIMIT, .value = QT_EXEC, .name = name,
				       .text = text };

	/* What a recording lacks, it has said itself. */
	if (!is_replay(session))
		catalog_define(session->feed.trace, &limit);
}

/* Even if nobody has waited for it yet. */
static bool has_exited(pid_t pid)
{
	struct pollfd ended = { (int)syscall(SYS_pidfd_open, pid, 0), POLLIN };

	if (ended.fd < 0)
		return kill(pid, 0) && errno == ESRCH;
	bool exited = poll(&ended, 1, 0) > 0;

	close(ended.fd);
	return exited;
}

/* A process that was reserved as @pid, and has not taken its slot, never will. */
static bool never_starts(const struct session *session, const struct live_process *process,
			 pid_t pid, uint64_t now)
{
	if (pid && pid == session->child)
		return session->child_ended;
	/* However long it takes, as it may have been stopped. */
	if (pid > 0)
		return has_exited(pid);
	/* Its parent may have been killed just before the fork. */
	if (pid < -1 && process->orphaned &&
	    now > process->orphaned + (uint64_t)FORKING_SECONDS * SECOND)
		return true;
	return now > process->since + (uint64_t)STARTING_SECONDS * SECOND;
}

static void check_process(struct session *session, struct live_process *process, uint64_t now)
{
	const struct pipe_process *shared = process->shared;
	uint32_t state = shared->state;
	pid_t pid = shared->pid;

	if (process->dead)
		return;
	if (state == SLOT_LIVE) {
		process->dead = pipe_holder_died(&process->shared->alive);
	} else if (state != SLOT_RESERVED) {
		process->dead = true;
	} else if (never_starts(session, process, pid, now)) {
		/* Meanwhile it may have started, or a replay's exec have given it to another QEMU.
		 */
		process->dead = shared->state == SLOT_RESERVED && shared->pid == pid;
		if (process->dead)
			name_limit(session, "process-lost",
				   "a process ended before it could be traced");
	}
	if (process->dead)
		process->since = now;
}

static void orphan_children(struct session *session, const struct live_process *parent)
{
	for (struct live_process *child = session->processes; child; child = child->next) {
		if (parent->process && child->description.parent == parent->process)
			child->orphaned = parent->since;
	}
}

/* Read every ring, and let go of the processes that have nothing more to give. */
static int visit_processes(struct session *session, uint64_t now, struct qt_error *error)
{
	for (struct live_process **link = &session->processes, *process; (process = *link);) {
		struct pipe_process *shared = process->shared;

		check_process(session, process, now);
		int err = process_drain(session, process, error);

		if (err)
			return err;
		if (!process->dead || process->stream_count || process->tail != shared->head) {
			link = &process->next;
			continue;
		}
		orphan_children(session, process);
		if (shared->ending == ENDING_EXEC_UNTRACED)
			name_limit(session, "exec-untraced",
				   "the guest ran a program that this QEMU cannot load, such as "
				   "one of "
				   "another architecture, and the host executed it untraced");
		shared->head = shared->tail = shared->ending = 0;
		shared->pid = 0;
		shared->state = SLOT_FREE;
		*link = process->next;
		process_free(session, process);
	}
	return 0;
}

static void retire_stream(struct session *session, struct live_stream **link)
{
	struct live_stream *stream = *link;
	struct pipe_stream *shared = stream->shared;

	shared->published = shared->opened = 0;
	shared->exited = 0;
	for (uint32_t i = 0; i < session->pipe.geometry.buffers; i++)
		shared->chunks[i].busy = shared->chunks[i].state = 0;
	shared->state = SLOT_FREE;
	stream->owner->stream_count--;
	*link = stream->next;
	live_stream_free(session, stream);
}

static struct pipe_chunk *next_header(const struct session *session,
				      const struct live_stream *stream)
{
	return &stream->shared->chunks[stream->claimed % session->pipe.geometry.buffers];
}

static bool thread_died(const struct live_stream *stream, uint64_t now)
{
	/* One that was killed while it ended holds no mutex; by then all its process is long dead.
	 */
	return pipe_holder_died(&stream->shared->alive) ||
	       (stream->owner->dead && now > stream->owner->since + SECOND);
}

static bool is_same_process(const struct qt_process *a, const struct qt_process *b)
{
	return a && b ? a->pid == b->pid && a->forked == b->forked &&
				!strcmp(a->program, b->program)
		      : a == b;
}

/* Find the stream that repeats the awaited one. An id may be used again, so it is the oldest. */
static void pair_awaited(struct session *session)
{
	const struct qt_stream *recorded = session->replay.awaited;
	struct live_stream *oldest = NULL;

	for (struct live_stream *live = session->streams; live; live = live->next) {
		const struct qt_stream *stream = live->stream;

		if (live->recorded == recorded)
			return;
		if (!live->recorded && stream->tid == recorded->tid &&
		    (session->system ||
		     (is_same_process(stream->process, recorded->process) &&
		      is_same_process(stream->process->parent, recorded->process->parent))))
			oldest = live;
	}
	if (oldest)
		oldest->recorded = recorded;
}

static bool is_wanted(const struct session *session, const struct live_stream *stream)
{
	const struct qt_stream *awaited = session->replay.awaited;

	return !awaited || stream->recorded == awaited || stream->surplus;
}

/* Where threads take turns, the one that was running when all were killed was the last. */
static bool must_wait_for_siblings(const struct session *session, const struct live_stream *dead)
{
	for (const struct live_stream *stream = session->streams; session->takes_turns && stream;
	     stream = stream->next) {
		if (stream->owner == dead->owner && !stream->recovered &&
		    stream->shared->published != stream->claimed)
			return true;
	}
	return false;
}

/*
 * The stream with the oldest chunk, or else one that died. A chunk stamped after @now waits for the
 * next look, since one that led to it may have been published behind us. *@busy says so.
 */
static struct live_stream *find_stream(struct session *session, uint64_t now, bool *busy)
{
	struct live_stream *oldest = NULL;
	struct live_stream *dead = NULL;
	uint64_t oldest_stamp = UINT64_MAX;
	uint32_t waiting = 0;

	for (struct live_stream **link = &session->streams, *stream; (stream = *link);) {
		/* In this order: what is published after we see the end is nothing. */
		bool done = stream->recovered || stream->shared->state == SLOT_DONE;
		bool died = !done && thread_died(stream, now);
		bool has_chunk = !stream->recovered && stream->shared->published != stream->claimed;

		if ((has_chunk || died) && !is_wanted(session, stream)) {
			link = &stream->next;
			continue;
		}
		if (has_chunk) {
			uint64_t stamp = next_header(session, stream)->stamp;

			/* One from the future, by another time namespace or a scribble, is due. */
			stamp = stamp > now + SECOND ? now : stamp;
			*busy |= stamp > now;
			waiting++;
			if (stamp <= now && stamp < oldest_stamp) {
				oldest_stamp = stamp;
				oldest = stream;
			}
		} else if (died) {
			dead = stream;
		} else if (done && !stream->on_loan) {
			retire_stream(session, link);
			*busy = true;
			continue;
		} else {
			*busy |= done;
		}
		link = &stream->next;
	}
	if (dead && must_wait_for_siblings(session, dead)) {
		dead = NULL;
		*busy = true;
	}
	if (dead || !oldest || thread_died(oldest, now) ||
	    chunk_is_final(oldest, next_header(session, oldest), now, waiting > 1))
		return dead ? dead : oldest;
	*busy |= waiting > 1;
	return NULL;
}

/* How many words of an unfinished chunk are sure. The last block may have been under way. */
static uint32_t whole_words(struct session *session, const struct raw_chunk *raw)
{
	const uint32_t *words = (const uint32_t *)raw->data;
	uint32_t count = 0;
	uint32_t whole = 0;

	for (; count < session->pipe.geometry.word_room && words[count]; count++) {
		enum word_kind kind = word_kind(words[count]);

		if (kind == WORD_CUT || words[count] == word_note(BETWEEN_BLOCKS))
			whole = count + 1;
		else if (kind == WORD_BLOCK &&
			 !(count && word_kind(words[count - 1]) == WORD_RESUME))
			whole = count;
	}
	if (whole == count || raw->from->owner->shared->ending == ENDING_STOPPED)
		return count;
	name_limit(session, "killed",
		   "a thread was killed as it ran, so the block that it was in is left out");
	return whole;
}

/* A machine's log is written out with each chunk, and when QEMU ends in any other way than this. */
static bool has_lost_log(const struct session *session)
{
	for (int waited = 0; session->recording.description && waited < MS_FOR_STATUS; waited++) {
		if (session->child_ended)
			return session->child_status == 128 + SIGKILL;
		usleep(1000);
	}
	return false;
}

static void recover(struct session *session, struct raw_chunk *raw)
{
	struct live_stream *stream = raw->from;
	const struct pipe_process *process = stream->owner->shared;
	bool execs = process->ending >= ENDING_EXEC && process->ending_stream == stream->slot;
	uint32_t exited = stream->shared->exited;

	stream->recovered = true;
	raw->end = exited ? QT_END_EXIT : execs ? QT_END_EXEC : QT_END_KILLED;
	raw->end_value = exited ? (uint8_t)(exited - 1) : 0;
	if (stream->shared->opened != stream->claimed + 1 || has_lost_log(session))
		return;
	raw->word_count = whole_words(session, raw);
	raw->address_count = session->pipe.geometry.address_room;
	raw->note_bytes = session->pipe.geometry.note_room;
	raw->sample_count = session->pipe.geometry.sample_room;
}

static int take(struct session *session, struct live_stream *stream, uint64_t now,
		struct raw_chunk *raw, struct qt_error *error)
{
	const struct pipe_geometry *geometry = &session->pipe.geometry;
	struct pipe_chunk *header = next_header(session, stream);

	*raw = (struct raw_chunk){
		.from = stream,
		.data = pipe_chunk(&session->pipe, stream->buffers, stream->claimed),
		.stamp = now,
		.address_space = header->address_space,
		.stack_pointer = header->stack_pointer,
		.clock = header->clock,
		.dropped = header->dropped,
	};
	if (stream->shared->published == stream->claimed) {
		/* It ended no later than its last chunk says, as far as anything can tell. */
		raw->stamp = session->began;
		recover(session, raw);
	} else {
		raw->header = header;
		raw->stamp = MIN_OF(header->stamp, now);
		raw->next_pc = header->next_pc;
		raw->word_count = header->word_count;
		raw->address_count = header->address_count;
		raw->note_bytes = header->note_bytes;
		raw->sample_count = header->sample_count;
		stream->claimed++;
	}
	if (raw->word_count > geometry->word_room || raw->address_count > geometry->address_room ||
	    raw->note_bytes > geometry->note_room || raw->sample_count > geometry->sample_room)
		return wire_damaged(error, "a chunk that is too long");
	raw->stamp = raw->stamp > session->began ? raw->stamp - session->began : 0;
	raw->stamp = session->last_stamp = MAX_OF(raw->stamp, session->last_stamp + 1);
	session->resting = session->system && raw->word_count < TICK_WORDS;
	raw->ticket = session->tickets++;
	stream->on_loan++;
	/* Its blocks were described before it was published, but maybe after our last look. */
	int err = process_drain(session, stream->owner, error);

	/* The inputs that led to it may be in any ring. */
	for (struct live_process *process = session->processes;
	     session->feed.logs_inputs && process && !err; process = process->next)
		err = process_drain(session, process, error);
	if (!err && session->recording.description)
		err = inputs_follow_log(session, error);
	raw->registers = stream->registers;
	raw->register_count = stream->register_count;
	return err ? err : 1;
}

void release_chunk(struct raw_chunk *raw)
{
	/* Pairs with the plugin's acquire: we have finished with the bytes. */
	if (raw->header &&
	    atomic_exchange_explicit(&raw->header->busy, 0, memory_order_release) == 2)
		futex_wake(&raw->header->busy);
	if (raw->from)
		raw->from->on_loan--;
	raw->from = NULL;
	raw->header = NULL;
}

/*
 * A plugin's failure ends every process, and is reported once all that they ran has been read. In a
 * replay the others go on, since it may lie beyond the end of a trace that is cut short.
 */
static int check_session(struct session *session, uint64_t now, struct qt_error *error)
{
	struct pipe_header *header = session->pipe.header;

	session_check_timeout(session, now);
	if (header->failed && !is_replay(session) && header->command != PIPE_STOP) {
		header->command = PIPE_STOP;
		futex_wake(&header->command);
	}
	int err = visit_processes(session, now, error);

	return err || (session->processes && session->greeted) ? err
							       : plugin_failure(session, error);
}

/*
 * Linux often wakes a thread on its waker's core though another is idle, and then leaves the two
 * there for as long as they take turns. We have caught up, so the guest is not waiting for us.
 */
static void leave_guest_core(struct session *session, uint64_t now)
{
	if (session->one_core || now - session->left_core_at < NS_BETWEEN_MOVES ||
	    sched_getcpu() != session->pipe.header->guest_core)
		return;
	session->left_core_at = now;
	leave_this_core();
}

/*
 * Between two looks that found nothing: spin, then nap, then sleep. We say that we will sleep one
 * look before we do, so that whatever is published meanwhile is either seen or wakes us.
 */
static void idle(struct session *session, uint32_t looks, bool busy)
{
	_Atomic uint32_t *sleep = &session->pipe.header->sleep;
	uint32_t spinning = session->pipe.header->spins ? 32 : 0;

	if (looks < spinning) {
		for (int i = 0; i < SPINS_PER_LOOK; i++)
			spin_pause();
		return;
	}
	bool deep = !busy && !session->child_ended && looks >= spinning + 2 * NAPS;
	uint32_t depth = deep ? PIPE_ASLEEP : PIPE_NAPPING;

	if (atomic_exchange(sleep, depth) == depth)
		futex_wait(sleep, depth, deep ? SLEEP_US : busy ? NAP_US / 20 : NAP_US);
}

static void wake_up(struct session *session)
{
	if (atomic_load_explicit(&session->pipe.header->sleep, memory_order_relaxed))
		session->pipe.header->sleep = PIPE_AWAKE;
}

int claim_chunk(struct session *session, bool even_detached, struct raw_chunk *raw,
		struct qt_error *error)
{
	for (uint32_t looks = session->resting ? UINT16_MAX : 0;; looks += looks < UINT16_MAX) {
		uint64_t now = monotonic_ns();
		bool busy = false;

		bool detached = is_replay(session) ? *session->replay.cancelled : session->detached;

		if (session->failed || (detached && !even_detached))
			return 0;
		/* Before the rings are read, so that they name every process of the run. */
		bool waited = server_has_waited(session);
		int err = check_session(session, now, error);

		if (err)
			return err;
		if (!session->processes ||
		    (waited && !session->processes->next && server_has_waited(session)))
			return 0;
		if (session->replay.awaited)
			pair_awaited(session);
		struct live_stream *stream = find_stream(session, now, &busy);

		if (stream) {
			wake_up(session);
			return take(session, stream, now, raw, error);
		}
		if (session->replay.awaited && now > session->replay.deadline)
			return 0;
		if (!looks)
			leave_guest_core(session, now);
		idle(session, looks, busy);
	}
}

int claim_hello(struct session *session, struct qt_error *error)
{
	for (uint32_t looks = 0;; looks += looks < UINT16_MAX) {
		int err = check_session(session, monotonic_ns(), error);

		if (err || session->greeted || !session->processes) {
			wake_up(session);
			return err ? err : session->greeted;
		}
		idle(session, looks, false);
	}
}
