// SPDX-License-Identifier: GPL-2.0-or-later
#include "plugin/machine/debugged.h"

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>

#include <qemu/trail-debug-machine.h>

#include "plugin/debug/debugger.h"
#include "plugin/debug/orders.h"
#include "plugin/debug/tally.h"
#include "plugin/machine/dma.h"
#include "plugin/replay/channel.h"

static const struct qemu_trail_machine_debug_api *qemu;
static bool has_stopped;
static struct debug_pause goal;

static GArray *pauses; /* struct debug_pause, for the next run */
static GArray *awaited; /* those that are still to be saved on the way to it, the next one last */
static GHashTable *saved; /* by thread */

static int answer_as_thread(const struct debug_order *order, const void *bytes, size_t size,
			    GByteArray *answer)
{
	switch (order->kind) {
	case DEBUG_ADD_PAUSES:
		g_array_append_vals(pauses, bytes, (guint)(size / sizeof(struct debug_pause)));
		return 0;
	case DEBUG_READ_MEMORY:
		debug_qemu->read_memory(order->number, order->size, answer);
		return !answer->len && qemu->is_device(order->number) ? ENODEV : 0;
	case DEBUG_READ_DEVICE:
		qemu->read_device(order->number, order->size, answer);
		return 0;
	case DEBUG_WRITE_MEMORY:
		return qemu->write_memory(order->number, bytes, size) ? 0 : EFAULT;
	case DEBUG_READ_FEATURE:
		debug_qemu->read_feature(bytes, answer);
		return 0;
	default:
		return orders_answer_for_cpu(debug_qemu->current(), answer);
	}
}

static int answer_order(const struct debug_order *order, const void *bytes, size_t size,
			GByteArray *answer)
{
	struct qemu_trail_saved_cpu *other =
		order->tid == goal.tid ? NULL
				       : g_hash_table_lookup(saved, GINT_TO_POINTER(order->tid));

	if (other)
		qemu->exchange(other);
	int error = answer_as_thread(order, bytes, size, answer);

	if (other)
		qemu->exchange(other);
	return error;
}

/* Of each thread's pauses up to the goal, only the last can be looked at. */
static void choose_pauses(void)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	const struct debug_pause *each = (const struct debug_pause *)pauses->data;

	for (guint i = pauses->len; i--;) {
		if (g_hash_table_add(seen, GINT_TO_POINTER(each[i].tid)))
			g_array_append_val(awaited, each[i]);
	}
	g_array_set_size(pauses, 0);
}

static const struct debug_pause *next_stop(void)
{
	return awaited->len ? &g_array_index(awaited, struct debug_pause, awaited->len - 1) : &goal;
}

static void save_thread(void)
{
	void *tid = GINT_TO_POINTER(next_stop()->tid);

	g_hash_table_insert(saved, tid, qemu->save(g_hash_table_lookup(saved, tid)));
	g_array_set_size(awaited, awaited->len - 1);
}

static void obey(void)
{
	struct debug_order order = debugger_await_run(NULL);

	has_stopped = true;
	goal = (struct debug_pause){ order.number, order.size, order.tid, order.flags };
	choose_pauses();
}

/* QEMU also comes to deliver what is no exception, such as a semihosting call. */
static bool is_at(const struct debug_pause *place, uint64_t pc, bool delivers)
{
	if (tally.moment > place->moment)
		replay_departs("it runs past a place where the recording stood");
	return tally.moment == place->moment &&
	       (place->flags & DEBUG_AT_SIGNAL ? pc == place->pc : !delivers);
}

static void stop_if_due(uint64_t pc, bool delivers)
{
	struct stream *stream = plugin.trail->cursor()->context;

	dma_note(stream, pc);
	stream_publish(stream, pc);
	stack_pointer_begin_chunk(stream);
	while (!has_stopped || is_at(next_stop(), pc, delivers)) {
		qemu->stop();
		if (awaited->len)
			save_thread();
		else
			obey();
		qemu->go_on();
	}
}

static uint64_t on_arrival(uint64_t pc)
{
	stop_if_due(guest_word(pc), false);
	return MAX(next_stop()->moment - tally.moment, 1);
}

void debugged_machine_delivers(uint64_t pc)
{
	stop_if_due(pc, true);
}

void debugged_machine_prepare(void)
{
	static struct debugger debugger = { .take_chunk = tally_take_chunk };
	static struct machine_orders orders = { .answer = answer_order };
	__typeof__(qemu_trail_machine_debug_attach) *attach =
		dlsym(RTLD_DEFAULT, "qemu_trail_machine_debug_attach");

	debugger_install(&debugger);
	qemu = attach ? attach(QEMU_TRAIL_DEBUG_VERSION, on_arrival) : NULL;
	if (!qemu)
		plugin_die(
			"only the QEMU of this release of qtrail can show a machine to a debugger");
	debug_qemu = &qemu->common;
	orders.fork = qemu->fork;
	machine_orders = &orders;
	pauses = g_array_new(false, false, sizeof(struct debug_pause));
	awaited = g_array_new(false, false, sizeof(struct debug_pause));
	saved = g_hash_table_new(NULL, NULL);
	/* This process stays as the first checkpoint, and so outlives all that are forked from it.
	 */
	prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
	signal(SIGCHLD, SIG_IGN);
}
