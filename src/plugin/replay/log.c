// SPDX-License-Identifier: GPL-2.0-or-later
#include "plugin/replay/log.h"

#include <string.h>
#include <unistd.h>

#include "plugin/capture/counters.h"
#include "plugin/replay/shared_turn.h"

static struct {
	uint32_t number;
	GByteArray *bytes;
	/* A recording. */
	bool released;
	uint64_t count;
	size_t latest;
	/* A replay. */
	uint64_t offset; /* in the log, of the end of the bytes */
	size_t used;
	bool peeked;
	struct log_record next;
} own;

static const char *describe(enum log_kind kind)
{
	switch (kind) {
	case LOG_VALUE:
		return "read a value from the host";
	case LOG_MAP:
		return "mapped memory";
	case LOG_PREEMPT:
	case LOG_INTERRUPT:
		return "ran on";
	case LOG_SIGNAL:
		return "got a signal";
	case LOG_FAULT:
		return "faulted";
	case LOG_FORK:
		return "forked";
	case LOG_TURN:
		return "changed threads";
	default:
		return "made a syscall";
	}
}

int32_t log_begin(uint32_t number)
{
	const char *target = plugin.arch->target;
	struct log_record first = {
		LOG_BEGIN, { LOG_VERSION, (uint64_t)getpid() }, target, strlen(target)
	};

	own = (__typeof__(own)){ number, own.bytes ? g_byte_array_set_size(own.bytes, 0)
						   : g_byte_array_new() };
	if (!plugin_replays()) {
		log_put(first);
		return getpid();
	}
	first = log_take(LOG_BEGIN);
	if (first.numbers[0] != LOG_VERSION)
		plugin_die("a later release of qtrail recorded these inputs; replay with that");
	if (first.size != strlen(target) || memcmp(first.bytes, target, first.size) != 0)
		replay_is_damaged("they are for another architecture");
	return (int32_t)first.numbers[1];
}

uint32_t log_number(void)
{
	return own.number;
}

void log_put(struct log_record record)
{
	uint8_t head[LOG_MAX_HEAD];

	if (own.bytes->len >= LOG_MAX_BYTES)
		log_flush();
	own.count++;
	own.latest = own.bytes->len;
	g_byte_array_append(own.bytes, head, (guint)log_encode_head(&record, head));
	if (record.size)
		g_byte_array_append(own.bytes, record.bytes, (guint)record.size);
}

void log_flush(void)
{
	if (own.released && own.bytes->len) {
		channel_send(REPLAY_LOG, own.number, own.bytes->data, own.bytes->len);
		g_byte_array_set_size(own.bytes, 0);
	}
}

void log_release(void)
{
	own.released = true;
	log_flush();
}

uint64_t log_count(void)
{
	return own.count;
}

void log_amend(enum log_kind kind)
{
	own.bytes->data[own.latest] = (uint8_t)kind;
}

static bool read_more(void)
{
	if (own.used)
		g_byte_array_remove_range(own.bytes, 0, (guint)own.used);
	guint kept = own.bytes->len;

	own.used = 0;
	g_byte_array_set_size(own.bytes, kept + REPLAY_PIECE);
	size_t size = channel_read_log(own.number, own.offset, own.bytes->data + kept);

	own.offset += size;
	g_byte_array_set_size(own.bytes, kept + (guint)size);
	return size;
}

const struct log_record *log_peek(void)
{
	while (!own.peeked) {
		size_t left = own.bytes->len - own.used;
		int size = left ? log_decode(own.bytes->data + own.used, left, &own.next) : 0;

		if (size < 0)
			replay_is_damaged("log %u has a malformed record", own.number);
		own.used += (size_t)size;
		own.peeked = size || !read_more();
		/* A recording that was killed may end within a record. */
		if (!size)
			own.next.kind = LOG_END;
	}
	return &own.next;
}

void log_end_process(void)
{
	counters_publish(true);
	shared_turn_follow(0, 0);
	_exit(0);
}

struct log_record log_take(enum log_kind kind)
{
	const struct log_record *next = log_peek();

	if (next->kind == LOG_END)
		log_end_process();
	if (next->kind != kind)
		replay_departs("it %s where the recording %s", describe(kind),
			       describe(next->kind));
	own.peeked = false;
	return *next;
}

struct log_record log_take_into(enum log_kind kind, void *bytes, size_t size)
{
	struct log_record record = log_take(kind);

	if (record.size != size)
		replay_departs("it wants %zu bytes of input, where the recording had %zu", size,
			       record.size);
	memcpy(bytes, record.bytes, size);
	return record;
}

void log_exchange(void *bytes, size_t size)
{
	for (size_t done = 0; done < size; done += LOG_MAX_BYTES) {
		struct log_record piece = { LOG_VALUE, .bytes = (char *)bytes + done,
					    .size = MIN(size - done, LOG_MAX_BYTES) };

		if (plugin_replays())
			log_take_into(LOG_VALUE, (char *)bytes + done, piece.size);
		else
			log_send(piece);
	}
}
