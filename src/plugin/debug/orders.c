// SPDX-License-Identifier: GPL-2.0-or-later
#include "plugin/debug/orders.h"

#include <errno.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "plugin/capture/guest.h"
#include "plugin/debug/shared_memory.h"
#include "plugin/debug/tally.h"
#include "plugin/replay/channel.h"
#include "plugin/replay/parking.h"

#define ASIDE_STEPS 200000 /* between two looks for an interrupt */

const struct qemu_trail_debug_api *debug_qemu;
const struct machine_orders *machine_orders;

static struct {
	struct debug_order order;
	_Alignas(uint64_t) uint8_t bytes[REPLAY_PIECE + 1];
	size_t size;
	int fd; /* or -1 */
} given;

static struct rusage at_last_copy;
static GByteArray *auxv;

/* Returns the address after the first @step words of which the first is 0. */
static uint64_t skip_list(uint64_t address, uint64_t step)
{
	for (uint64_t word = 1; word && guest_read_word(address, &word);)
		address += step * plugin.arch->word_size;
	return address;
}

/* QEMU's own note of it is of the stack that the recording's has replaced. */
void orders_keep_auxv(void)
{
	if (auxv)
		return;
	uint64_t count = guest_word(debug_qemu->pointers(debug_qemu->current()).stack);
	uint64_t start = skip_list(skip_list(count + plugin.arch->word_size, 1), 1);

	auxv = g_byte_array_sized_new(1);
	debug_qemu->read_memory(start, skip_list(start, 2) - start, auxv);
}

static void receive(void)
{
	struct iovec parts[] = { { &given.order, sizeof(given.order) },
				 { given.bytes, REPLAY_PIECE } };
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
	struct msghdr message = { .msg_iov = parts,
				  .msg_iovlen = 2,
				  .msg_control = control,
				  .msg_controllen = sizeof(control) };
	ssize_t size = TEMP_FAILURE_RETRY(recvmsg(REPLAY_SOCKET, &message, 0));

	if (size < (ssize_t)sizeof(given.order))
		_exit(0);
	const struct cmsghdr *passed = CMSG_FIRSTHDR(&message);

	given.size = (size_t)size - sizeof(given.order);
	given.bytes[given.size] = 0;
	given.fd = -1;
	if (passed)
		memcpy(&given.fd, CMSG_DATA(passed), sizeof(given.fd));
}

static void report(int error, const void *bytes, size_t size)
{
	g_autoptr(GByteArray) packet = g_byte_array_new();
	const struct debug_report head = { DEBUG_REPORT, error };

	g_byte_array_append(packet, (const guint8 *)&head, sizeof(head));
	g_byte_array_append(packet, bytes, (guint)MIN(size, REPLAY_PIECE));
	channel_tell(packet->data, packet->len);
}

/* A page that either side has written since a fork has cost that side a fault, if it is small. */
static struct debug_cost measure_cost(void)
{
	struct rusage now;

	getrusage(RUSAGE_SELF, &now);
	long written = (now.ru_minflt - at_last_copy.ru_minflt) * getpagesize();
	long grown = (now.ru_maxrss - at_last_copy.ru_maxrss) * 1024;

	return (struct debug_cost){ (uint64_t)MAX(written, grown), (uint64_t)now.ru_maxrss * 1024 };
}

static void copy(void)
{
	getrusage(RUSAGE_SELF, &at_last_copy);
	shared_memory_before_copy();
	pid_t child = given.fd < 0 ? -1 : machine_orders ? machine_orders->fork() : parking_fork();
	int error = child < 0 ? errno : 0;

	if (!child) {
		at_last_copy.ru_minflt = 0;
		shared_memory_in_copy();
		if (dup3(given.fd, REPLAY_SOCKET, 0) < 0)
			_exit(0);
	}
	close(given.fd);
	if (child)
		report(given.fd < 0 ? EMFILE : error, NULL, 0);
}

static bool is_at_breakpoint(struct CPUState *cpu)
{
	const uint64_t *breakpoints = (const uint64_t *)given.bytes;
	uint64_t pc = guest_word(debug_qemu->pointers(cpu).pc);

	for (size_t i = 0; i < given.size / sizeof(*breakpoints); i++) {
		if (breakpoints[i] == pc)
			return true;
	}
	return false;
}

static enum debug_aside step_aside(struct CPUState *cpu)
{
	if (given.order.flags & DEBUG_ONE_STEP)
		return debug_qemu->step() ? ASIDE_STEPPED : ASIDE_TRAPPED;
	for (int i = 0; i < ASIDE_STEPS; i++) {
		if (is_at_breakpoint(cpu))
			return ASIDE_BREAKPOINT;
		if (!debug_qemu->step())
			return ASIDE_TRAPPED;
	}
	return ASIDE_GOES_ON;
}

static void run_aside(struct CPUState *cpu, GByteArray *answer)
{
	struct CPUState *own = debug_qemu->current();

	plugin.debugger->has_left_log = true;
	if (cpu != own)
		debug_qemu->make_current(cpu);
	uint32_t outcome = step_aside(cpu);

	if (cpu != own)
		debug_qemu->make_current(own);
	g_byte_array_append(answer, (const guint8 *)&outcome, sizeof(outcome));
}

/* What is mapped may still lie past the end of its file. */
static int write_memory(void)
{
	g_autoptr(GByteArray) old = g_byte_array_new();

	debug_qemu->read_memory(given.order.number, given.size, old);
	return old->len == given.size && rerun->store(given.order.number, given.bytes, given.size)
		       ? 0
		       : EFAULT;
}

static int register_number(void)
{
	return given.order.number == DEBUG_USUAL_REGISTERS
		       ? -1
		       : (int)MIN(given.order.number, INT16_MAX);
}

static int write_register(struct CPUState *cpu)
{
	g_autoptr(GByteArray) old = g_byte_array_new();

	debug_qemu->read_register(cpu, register_number(), old);
	if (register_number() < 0 || !old->len || old->len != given.size)
		return EINVAL;
	debug_qemu->write_register(cpu, register_number(), given.bytes);
	return 0;
}

static void read_pointers(struct CPUState *cpu, GByteArray *answer)
{
	struct qemu_trail_pointers found = debug_qemu->pointers(cpu);
	const struct debug_pointers pointers = { guest_word(found.pc), guest_word(found.stack),
						 guest_word(found.thread) };

	g_byte_array_append(answer, (const guint8 *)&pointers, sizeof(pointers));
}

static void add_region(void *answer, uint64_t start, uint64_t end, unsigned protection)
{
	const struct debug_region region = { start, end, protection };

	g_byte_array_append(answer, (const guint8 *)&region, sizeof(region));
}

int orders_answer_for_cpu(struct CPUState *cpu, GByteArray *answer)
{
	if (!cpu)
		return ESRCH;
	switch (given.order.kind) {
	case DEBUG_RUN_ASIDE:
		run_aside(cpu, answer);
		return 0;
	case DEBUG_WRITE_REGISTER:
		return write_register(cpu);
	case DEBUG_READ_REGISTER:
		debug_qemu->read_register(cpu, register_number(), answer);
		return 0;
	case DEBUG_READ_POINTERS:
		read_pointers(cpu, answer);
		return 0;
	default:
		return EINVAL;
	}
}

static int answer_order(const struct qemu_trail_signal *signal, GByteArray *answer)
{
	if (machine_orders)
		return machine_orders->answer(&given.order, given.bytes, given.size, answer);
	switch (given.order.kind) {
	case DEBUG_WRITE_MEMORY:
		return write_memory();
	case DEBUG_READ_MEMORY:
		debug_qemu->read_memory(given.order.number, given.order.size, answer);
		return 0;
	case DEBUG_READ_THREADS:
		parking_list(answer);
		return 0;
	case DEBUG_READ_REGIONS:
		debug_qemu->visit_regions(add_region, answer);
		return 0;
	case DEBUG_READ_FEATURE:
		debug_qemu->read_feature((const char *)given.bytes, answer);
		return 0;
	case DEBUG_READ_AUXV:
		if (auxv)
			g_byte_array_append(answer, auxv->data, auxv->len);
		return 0;
	case DEBUG_READ_SIGINFO:
		if (signal)
			debug_qemu->read_siginfo(signal->number, signal->synchronous, answer);
		return 0;
	default:
		return orders_answer_for_cpu(parking_cpu(given.order.tid), answer);
	}
}

struct debug_order orders_obey(const struct qemu_trail_signal *signal)
{
	const struct debug_stop stop = { guest_word(debug_qemu->pointers(debug_qemu->current()).pc),
					 tally.hit, measure_cost(),
					 plugin.debugger->shares_memory };

	report(0, &stop, sizeof(stop));
	for (receive(); given.order.kind != DEBUG_RUN; receive()) {
		if (given.order.kind == DEBUG_COPY) {
			copy();
			continue;
		}
		g_autoptr(GByteArray) answer = g_byte_array_sized_new(1);
		int error = answer_order(signal, answer);
		size_t skipped = MIN(given.order.offset, answer->len);

		report(error, answer->data + skipped, answer->len - skipped);
	}
	shared_memory_before_run();
	tally_watch(&given.order, (const struct debug_watch *)given.bytes,
		    given.size / sizeof(struct debug_watch));
	return given.order;
}
