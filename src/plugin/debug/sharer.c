// SPDX-License-Identifier: GPL-2.0-or-later
#include "plugin/debug/sharer.h"

#include <unistd.h>

#include "plugin/capture/control.h"
#include "plugin/debug/debugger.h"
#include "plugin/debug/journal_writer.h"
#include "plugin/debug/tally.h"
#include "plugin/debug/views.h"
#include "plugin/replay/calls.h"
#include "plugin/replay/log.h"
#include "plugin/replay/parking.h"
#include "plugin/replay/shared_turn.h"

static uint32_t debugged_log;
static int child_socket;
static struct debug_writer writer; /* of the chunk that is being read */
static __thread uint64_t position; /* after the chunks so far */

static struct debug_writer own_writer(void)
{
	return (struct debug_writer){ position, log_number(), parking_own_tid() };
}

static void see_store(uint64_t moment, uint64_t address, uint64_t size)
{
	writer.position = moment + 1;
	journal_mark(address, size, &writer);
}

static bool notes_stores(void)
{
	return views_begin() < views_end() && log_number() != debugged_log;
}

/* Here a moment counts the instructions of one thread. */
static void take_chunk(struct stream *stream)
{
	uint64_t start = views_begin()->start;

	tally_follow_stores(start, notes_stores() ? views_end()[-1].end - start : 0, see_store);
	writer = own_writer();
	tally.moment = position;
	tally_take_chunk(stream);
	position = tally.moment;
}

static void on_pause(void)
{
	if (plugin.counting && notes_stores())
		control_set_counting(false);
}

static void on_memory_call(const char *name, const uint64_t *args)
{
	(void)name, (void)args;
	journal_flush();
}

static void on_view(struct shared_view view)
{
	views_replace(view, NULL);
}

static void on_object_change(uint64_t object, uint64_t offset, const void *bytes, uint64_t size)
{
	if (log_number() != debugged_log)
		journal_note_change(object, offset, bytes, size, own_writer());
}

static void await_turn(uint32_t number, int32_t tid)
{
	(void)tid;
	journal_flush();
	channel_ask((struct replay_request){ SHARER_AWAIT_TURN, number }, NULL, NULL);
}

static void before_fork(void)
{
	journal_flush();
	channel_ask((struct replay_request){ SHARER_FORK, calls_child_log() }, NULL, &child_socket);
}

/* It may have been wanted only for this child. */
static void after_fork_in_parent(void)
{
	close(child_socket);
	if (!shared_turn_followed())
		await_turn(0, 0);
}

static void after_fork_in_child(void)
{
	if (dup3(child_socket, REPLAY_SOCKET, 0) < 0)
		_exit(0);
	close(child_socket);
	position = 0;
}

uint32_t sharer_prepare(const char *logs)
{
	static struct debugger debugger = {
		.take_chunk = take_chunk,
		.pause = on_pause,
		.memory_call = on_memory_call,
		.view = on_view,
		.change_object = on_object_change,
		.follow_turn = await_turn,
	};
	char *rest = NULL;
	uint32_t log = (uint32_t)g_ascii_strtoull(logs, &rest, 10);

	debugged_log = *rest ? (uint32_t)g_ascii_strtoull(rest + 1, NULL, 10) : 0;
	debugger_install(&debugger);
	plugin.pipe.header->replay.mode = REPLAY_PLAY;
	/* The first to be registered is the first to run in a child. */
	pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
	return log;
}
