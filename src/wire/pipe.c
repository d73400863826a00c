#include "wire/pipe.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include <qtrail/trace.h>

#include "wire/records.h"

#define MOST_SLOTS 4096
#define FEWEST_SLOTS 4
#define PAGE 4096

static size_t whole_pages(size_t size)
{
	return (size + PAGE - 1) / PAGE * PAGE;
}

static uint32_t add_part(struct pipe_geometry *geometry, size_t size)
{
	uint32_t offset = geometry->chunk_bytes;

	geometry->chunk_bytes += (uint32_t)whole_pages(size);
	return offset;
}

/*
 * A block may begin just short of a limit. Its helpers may then pass the address limit by one
 * block's sites before the chunk is split, and its own sites come on top. A block with leading
 * sites does not test the word limit: each of its addresses pays for up to three words. There are
 * no more unchecked blocks than their sites may be, and each has two words of its own.
 */
static struct pipe_geometry lay_out(uint32_t events, bool physical, uint32_t chunk_size,
				    uint32_t buffers)
{
	struct pipe_geometry geometry = {
		.buffers = buffers,
		.word_limit = chunk_size / sizeof(uint32_t),
		.address_limit = chunk_size / sizeof(uint64_t),
		.note_limit = chunk_size,
		.note_room = chunk_size + 3 * NOTE_MAX_DATA,
	};
	size_t column = 0;

	if (events & QT_MEM) {
		geometry.address_room =
			geometry.address_limit + 2 * PIPE_BLOCK_SITES + PIPE_UNCHECKED_SITES;
		column = geometry.address_room * sizeof(uint64_t);
	}
	geometry.word_room = geometry.word_limit + 3 * geometry.address_room +
			     geometry.note_room / sizeof(struct note) + 2 * PIPE_UNCHECKED_SITES +
			     16;
	add_part(&geometry, geometry.word_room * sizeof(uint32_t));
	geometry.addresses = add_part(&geometry, column);
	if (events & QT_VALUES) {
		geometry.values = add_part(&geometry, column);
		geometry.values_high = add_part(&geometry, column);
	}
	if (physical && column)
		geometry.physical = add_part(&geometry, column);
	geometry.notes = add_part(&geometry, geometry.note_room);
	return geometry;
}

static size_t streams_offset(void)
{
	return whole_pages(sizeof(struct pipe_header));
}

static size_t processes_offset(const struct pipe_geometry *geometry)
{
	return streams_offset() + whole_pages(geometry->slots * sizeof(struct pipe_stream));
}

static size_t chunks_offset(const struct pipe_geometry *geometry)
{
	return processes_offset(geometry) +
	       whole_pages(geometry->slots * sizeof(struct pipe_process));
}

static size_t pipe_size(const struct pipe_geometry *geometry)
{
	return chunks_offset(geometry) +
	       (size_t)geometry->slots * geometry->buffers * geometry->chunk_bytes;
}

void *segment_attach(int id)
{
	void *base = shmat(id, NULL, 0);
	struct shmid_ds status;

	if ((intptr_t)base == -1)
		return NULL;
	if (shmctl(id, IPC_STAT, &status) == 0)
		madvise(base, status.shm_segsz, MADV_DONTDUMP);
	return base;
}

void *segment_create(size_t size, int *id)
{
	*id = shmget(IPC_PRIVATE, size, 0600 | SHM_NORESERVE);
	if (*id < 0)
		return NULL;
	void *base = segment_attach(*id);
	int cause = errno;

	shmctl(*id, IPC_RMID, NULL);
	errno = cause;
	return base;
}

void segment_detach(void *base)
{
	if (base)
		shmdt(base);
}

int pipe_create(struct pipe *pipe, uint32_t events, bool physical, uint32_t chunk_size,
		uint32_t buffers)
{
	struct pipe_geometry *geometry = &pipe->geometry;

	/* Under a limit on address space or overcommit, make do with fewer threads. */
	*geometry = lay_out(events, physical, chunk_size, buffers);
	pipe->header = NULL;
	for (uint32_t slots = MOST_SLOTS; !pipe->header && slots >= FEWEST_SLOTS; slots /= 4) {
		geometry->slots = slots;
		pipe->header = segment_create(pipe_size(geometry), &pipe->id);
	}
	if (!pipe->header)
		return -errno;
	pipe->header->magic = PIPE_MAGIC;
	pipe->header->geometry = *geometry;
	pipe->header->events = events;
	return 0;
}

int pipe_attach(struct pipe *pipe, int id)
{
	pipe->id = id;
	pipe->header = segment_attach(id);
	if (!pipe->header)
		return -errno;
	if (pipe->header->magic != PIPE_MAGIC) {
		pipe_detach(pipe);
		return -EPROTO;
	}
	pipe->geometry = pipe->header->geometry;
	return 0;
}

void pipe_detach(struct pipe *pipe)
{
	segment_detach(pipe->header);
	pipe->header = NULL;
}

struct pipe_stream *pipe_stream(const struct pipe *pipe, uint32_t slot)
{
	return (struct pipe_stream *)((char *)pipe->header + streams_offset()) + slot;
}

struct pipe_process *pipe_process(const struct pipe *pipe, uint32_t slot)
{
	return (struct pipe_process *)((char *)pipe->header + processes_offset(&pipe->geometry)) +
	       slot;
}

uint8_t *pipe_chunk(const struct pipe *pipe, uint32_t slot, uint32_t buffer)
{
	const struct pipe_geometry *geometry = &pipe->geometry;

	return (uint8_t *)pipe->header + chunks_offset(geometry) +
	       ((size_t)slot * geometry->buffers + buffer) * geometry->chunk_bytes;
}

void pipe_hold(pthread_mutex_t *mutex)
{
	pthread_mutexattr_t attr;

	pthread_mutexattr_init(&attr);
	pthread_mutexattr_setpshared(&attr, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attr, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(mutex, &attr);
	pthread_mutexattr_destroy(&attr);
	pthread_mutex_lock(mutex);
}

/* Only the futex word is read: libc cannot be trusted with memory that a guest can write. */
bool pipe_holder_died(pthread_mutex_t *mutex)
{
	return __atomic_load_n(&mutex->__data.__lock, __ATOMIC_ACQUIRE) & FUTEX_OWNER_DIED;
}

void pipe_wake_reader(const struct pipe *pipe, enum pipe_sleep depth)
{
	/* Sequentially consistent, as is the reader's store: it sees our work, or we see it sleep.
	 */
	if (atomic_load(&pipe->header->sleep) >= depth &&
	    atomic_exchange(&pipe->header->sleep, PIPE_AWAKE) != PIPE_AWAKE)
		futex_wake(&pipe->header->sleep);
}

/* These keep errno, because they run between a guest's syscall and QEMU's look at its result. */
void futex_wait(_Atomic uint32_t *word, uint32_t value, uint32_t timeout_us)
{
	struct timespec timeout = { timeout_us / 1000000, timeout_us % 1000000 * 1000L };
	int saved = errno;

	syscall(SYS_futex, word, FUTEX_WAIT, value, &timeout, NULL, 0);
	errno = saved;
}

void futex_wake(_Atomic uint32_t *word)
{
	int saved = errno;

	syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
	errno = saved;
}

uint64_t monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}
