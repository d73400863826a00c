// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Return probes, with the guest untouched. A call in flight is known by where it will return to and
 * the stack pointer there, so threads, signals and task switches need no attention.
 *
 * A call that was abandoned, as by longjmp, must not seem to return when its caller next comes to
 * that place. The caller can get there only by a call or a jump, so those forget it first.
 */
#include "base/map.h"
#include "plugin/control.h"
#include "plugin/probes.h"

#define BUCKET_BITS 14
#define FLAG_BITS 12
#define MOST_CALLS (1U << 22)
#define MOST_FLUSHES 8
#define MOST_POPPED 64 /* bytes of arguments that a return may take off the stack */
#define KERNEL_STACK 16384

struct call {
	struct call *next;
	uint64_t address, stack;
	uint64_t function;
	const struct posted_site *site;
	const struct stream *stream;
	GQueue *peers; /* the calls that count towards its MAXACTIVE, or NULL */
	GList link;
	struct anchor anchors[];
};

/* What we know of an address in the code. */
struct place {
	uint32_t untapped; /* the epoch in which a block that leads to it was left alone */
	bool after_call;
	bool is_return; /* of a probed function */
	bool is_landing_pad; /* too: the call never returns, but an exception may come here */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct call *buckets[1U << BUCKET_BITS];
static size_t call_count;
static struct map places;
static GHashTable *peers_by_tally;
/* Taps test a flag, by a hash of the address, that is set once a call is to return there. */
static struct qemu_plugin_scoreboard *flags;
static uint32_t epoch = 1;
static bool untracked; /* some code was translated before there were return probes */

static uint64_t hash(uint64_t key, unsigned bits)
{
	return key * 0x9e3779b97f4a7c15U >> (64 - bits);
}

static struct qemu_counter flag_of(uint64_t address)
{
	return (struct qemu_counter){ flags, hash(address, FLAG_BITS) * sizeof(uint64_t) };
}

static struct place *place_of(uint64_t address)
{
	struct place *place = map_insert(&places, address, sizeof(*place));

	if (!place)
		plugin_die("QEMU is out of memory");
	return place;
}

/* Tapping only known places costs least, but a late one costs a flush. So that is given up. */
static bool taps_everywhere(void)
{
	return epoch > MOST_FLUSHES || !plugin.trail;
}

static struct call **bucket_of(uint64_t address, uint64_t stack)
{
	return &buckets[hash(address ^ stack << 16, BUCKET_BITS)];
}

/* Remove the calls that return there, and give them as a list, the latest first. */
static struct call *take_calls(uint64_t address, uint64_t stack)
{
	struct call *taken = NULL;
	struct call **tail = &taken;

	for (struct call **link = bucket_of(address, stack), *call; (call = *link);) {
		if (call->address != address || call->stack != stack) {
			link = &call->next;
			continue;
		}
		*link = call->next;
		call->next = NULL;
		*tail = call;
		tail = &call->next;
		call_count--;
		if (call->peers)
			g_queue_unlink(call->peers, &call->link);
	}
	return taken;
}

static void free_calls(struct call *call)
{
	for (struct call *next; call; call = next) {
		next = call->next;
		g_free(call);
	}
}

static void on_branch(struct qt_hit *hit, void *address)
{
	uint64_t stack;

	if (!inspect_register(hit_of(hit), inspect_abi->stack, &stack))
		return;
	pthread_mutex_lock(&lock);
	free_calls(take_calls((uintptr_t)address, stack));
	pthread_mutex_unlock(&lock);
}

static void on_arrival(struct qt_hit *public, void *unused)
{
	struct hit *hit = hit_of(public);
	uint64_t most = inspect_abi->callee_pops ? MOST_POPPED : 0;
	struct call *calls = NULL;
	uint64_t stack, result;

	(void)unused;
	if (!inspect_register(hit, inspect_abi->stack, &stack))
		return;
	pthread_mutex_lock(&lock);
	for (uint64_t popped = 0; !calls && popped <= most; popped += sizeof(uint32_t))
		calls = take_calls(public->pc, stack - popped);
	pthread_mutex_unlock(&lock);
	for (const struct call *call = calls; call; call = call->next) {
		if (!call->site->indirect)
			probe_fire(hit, call->site, call->anchors, call->function);
		else if (inspect_register(hit, inspect_abi->result, &result))
			probes_redirect(call->site, result & ~(uint64_t)inspect_abi->mode_bit);
	}
	free_calls(calls);
}

static bool is_watched(uint64_t address)
{
	struct place *place = place_of(address);

	if (place->is_return || taps_everywhere())
		return true;
	place->untapped = epoch;
	return false;
}

void returns_watch_arrival(struct translation *translation)
{
	uint64_t pc = translation->insns[0].pc;

	if (!plugin.board->has_returns) {
		untracked = true;
		return;
	}
	if (!flags) {
		flags = qemu_plugin_scoreboard_new(sizeof(uint64_t) << FLAG_BITS);
		peers_by_tally = g_hash_table_new(NULL, NULL);
		if (untracked)
			control_retranslate();
	}
	plugin.engine->decode(translation);
	pthread_mutex_lock(&lock);
	if (is_watched(pc))
		tap_call_if(0, flag_of(pc), on_arrival, NULL);
	pthread_mutex_unlock(&lock);
}

void returns_watch_branch(const struct translation *translation)
{
	if (!flags)
		return;
	pthread_mutex_lock(&lock);
	for (uint32_t i = 0; i < translation->insn_count; i++) {
		const struct qt_insn *insn = &translation->insns[i];
		uint64_t slot = (insn->flags & QT_INSN_DELAYED) ? insn->size : 0;
		uint64_t to =
			insn->flow == QT_FLOW_CALL ? insn->pc + insn->size + slot : insn->target;

		if (insn->flow == QT_FLOW_CALL)
			place_of(to)->after_call = true;
		else if (insn->flow != QT_FLOW_JUMP || (insn->flags & QT_INSN_INDIRECT) ||
			 !is_watched(to))
			continue;
		tap_call_if(i, flag_of(to), on_branch, GSIZE_TO_POINTER(to));
	}
	pthread_mutex_unlock(&lock);
}

/* With the lock held, which is dropped for a while if @address is new. */
static struct place learn_return(uint64_t address)
{
	struct place *place = place_of(address);
	bool is_landing_pad = false;

	if (place->is_return)
		return *place;
	pthread_mutex_unlock(&lock);
	if (!plugin.system)
		tap_ask(QUESTION_LANDING_PAD, address, &is_landing_pad, sizeof(is_landing_pad));
	pthread_mutex_lock(&lock);
	place = place_of(address);
	place->is_return = true;
	place->is_landing_pad = is_landing_pad;
	if (place->untapped == epoch) {
		epoch++;
		control_retranslate();
	}
	return *place;
}

/* Whether @call lies below @new on the same stack, so that it can never return. */
static bool is_abandoned(const struct call *call, const struct call *new)
{
	return call->stack < new->stack &&
	       (plugin.system ? call->stack / KERNEL_STACK == new->stack / KERNEL_STACK
			      : call->stream == new->stream);
}

static bool has_room(struct call *new, uint32_t most)
{
	void *key = GUINT_TO_POINTER(new->site->tally);

	new->peers = g_hash_table_lookup(peers_by_tally, key);
	if (!new->peers)
		g_hash_table_insert(peers_by_tally, key, new->peers = g_queue_new());
	for (GList *link = new->peers->head; link &&new->peers->length >= most;) {
		const struct call *call = link->data;
		bool left = is_abandoned(call, new) ||
			    (call->stack == new->stack && call->address != new->address);

		if (left)
			free_calls(take_calls(call->address, call->stack));
		link = left ? new->peers->head : link->next;
	}
	return new->peers->length < most;
}

/* As when a signal handler is entered: no call is tapped that would have forgotten the last. */
static bool is_in_flight(const struct call *new)
{
	const struct call *call = *bucket_of(new->address, new->stack);

	while (call && (call->address != new->address || call->stack != new->stack ||
			call->site->tally != new->site->tally))
		call = call->next;
	return call;
}

/* False if it is missed. */
static bool add_call(struct hit *hit, struct call *call, uint32_t max_active)
{
	struct place place = learn_return(call->address);
	struct qemu_counter flag = flag_of(call->address);
	bool flagged = qemu_plugin_u64_get(flag, hit->public.cpu);

	if (!flagged || (!place.after_call && is_in_flight(call)))
		free_calls(take_calls(call->address, call->stack));
	/* The call may return on another vCPU. None can move the scoreboard while we run. */
	for (int vcpu = 0; !flagged && vcpu < qemu_plugin_num_vcpus(); vcpu++)
		qemu_plugin_u64_set(flag, (unsigned)vcpu, 1);
	if (place.is_landing_pad) {
		g_free(call);
		return true;
	}
	if (call_count == MOST_CALLS || (max_active && !has_room(call, max_active))) {
		g_free(call);
		return false;
	}
	struct call **bucket = bucket_of(call->address, call->stack);

	call->next = *bucket;
	*bucket = call;
	call_count++;
	if (call->peers)
		g_queue_push_head_link(call->peers, &call->link);
	return true;
}

void returns_enter(struct qt_hit *public, void *data)
{
	struct hit *hit = hit_of(public);
	const struct posted_site *site = data;
	const struct probe *probe = posted(site->probe);
	const struct anchor *anchors = posted(site->anchors);
	uint64_t address, stack;
	bool added = inspect_return(hit, &address, &stack);

	if (added) {
		struct call *call = g_malloc(sizeof(*call) + probe->arg_count * sizeof(*anchors));

		*call = (struct call){ NULL,	    address,	      stack, public->pc, site,
				       hit->stream, .link.data = call };
		for (uint32_t i = 0; i < probe->arg_count; i++) {
			struct anchor *anchor = &call->anchors[i];

			*anchor = anchors[i];
			if (probe->args[i].source == FETCH_ARGUMENT)
				anchor->known = inspect_argument(
					hit, (uint32_t)probe->args[i].operand, &anchor->value);
		}
		pthread_mutex_lock(&lock);
		added = add_call(hit, call, site->indirect ? 0 : probe->max_active);
		pthread_mutex_unlock(&lock);
	}
	if (!added)
		((struct posted_tally *)posted(site->tally))->missed++;
}
