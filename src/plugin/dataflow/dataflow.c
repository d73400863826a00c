// SPDX-License-Identifier: GPL-2.0-or-later
/* Going through a block's ops: its instructions, the forks within them, and its branches. */
#include "plugin/dataflow/dataflow.h"

#include <dlfcn.h>

#include "plugin/dataflow/arithmetic.h"
#include "plugin/dataflow/comparisons.h"
#include "plugin/dataflow/helpers.h"
#include "plugin/dataflow/memory.h"

struct label {
	uint32_t op;
	uint32_t item; /* once it has been passed */
	bool is_loop; /* an op after it leads here */
	bool is_reached; /* from one before it */
};

/* What is found out about an op before any is followed. */
struct op_facts {
	uint16_t insn;
	bool decides; /* a branch of the guest's */
	bool matters; /* some flow of data may come here or later */
};

struct walk {
	struct label *labels;
	struct op_facts *facts;
	struct comparison *comparisons;
	GArray *jumps; /* the items whose values are still labels */
	bool is_reached;
	bool insn_loops;
};

static struct builder *builder; /* large, and `ulimit -v` would count it against every guest */
static pthread_mutex_t builder_lock = PTHREAD_MUTEX_INITIALIZER;

void dataflow_attach(void)
{
	__typeof__(qemu_trail_ops_attach) *attach = dlsym(RTLD_DEFAULT, "qemu_trail_ops_attach");

	if (!plugin.trail)
		plugin_die(
			"data flow needs qtrail's own QEMU and its inline engine; leave out --qemu "
			"and --engine");
	builder = g_new0(struct builder, 1);
	builder->api = attach ? attach(QEMU_TRAIL_OPS_VERSION) : NULL;
	if (!builder->api)
		plugin_die("this QEMU was patched by another release of qtrail; leave out --qemu");
	builder->guest = guest_rules_for(plugin.arch->isa);
	if (!builder->guest)
		plugin_die("data flow is not known for %s, only for x86, Arm, RISC-V, MIPS, "
			   "LoongArch, "
			   "PowerPC and s390x",
			   plugin.arch->target);
	builder->guarded = g_array_new(false, false, sizeof(struct span));
}

static bool has_label(const struct qemu_trail_op *op)
{
	return op->code == QEMU_TRAIL_OP_LABEL || op->code == QEMU_TRAIL_OP_JUMP ||
	       op->code == QEMU_TRAIL_OP_BRANCH;
}

static bool leaves(const struct qemu_trail_op *op)
{
	return op->code == QEMU_TRAIL_OP_EXIT || op->never_returns;
}

static bool sets_condition(const struct qemu_trail_op *op)
{
	return op->output_count && (place_purposes(place_of(op->outputs)) & PLACE_CONDITION);
}

static bool has_effect(const struct qemu_trail_op *op, const struct qt_insn *insn)
{
	if (op->code == QEMU_TRAIL_OP_WRITE)
		return op->number >= 0 &&
		       (op->inputs->kind != QEMU_TRAIL_CONSTANT || op->length > 32);
	for (uint32_t i = 0; op->code != QEMU_TRAIL_OP_DISCARD && i < op->output_count; i++) {
		unsigned purposes = place_purposes(place_of(&op->outputs[i]));

		if (op->outputs[i].kind == QEMU_TRAIL_GLOBAL && !(purposes & PLACE_IGNORED) &&
		    (!(purposes & PLACE_PC) || (insn->flags & QT_INSN_INDIRECT)))
			return true;
	}
	return op->code == QEMU_TRAIL_OP_LOAD || op->code == QEMU_TRAIL_OP_STORE ||
	       op->code == QEMU_TRAIL_OP_CALL;
}

static void find_labels_and_branches(struct walk *walk)
{
	const struct qt_insn *insns = builder->translation->insns;
	uint32_t started = 0, branches = 0;

	for (uint32_t i = 0; i < builder->op_count; i++) {
		const struct qemu_trail_op *op = &builder->ops[i];

		if (op->code == QEMU_TRAIL_OP_INSN) {
			started++;
			branches = 0;
		}
		walk->facts[i].insn =
			(uint16_t)(MIN(MAX(started, 1), builder->translation->insn_count) - 1);
		uint16_t flags = started ? insns[walk->facts[i].insn].flags : 0;

		if (op->code == QEMU_TRAIL_OP_LABEL)
			walk->labels[op->number].op = i;
		else if (has_label(op) && walk->labels[op->number].op)
			walk->labels[op->number].is_loop = true;
		if (op->code == QEMU_TRAIL_OP_BRANCH)
			walk->facts[i].decides =
				(flags & QT_INSN_CONDITIONAL && !(flags & QT_INSN_DELAYED)) ||
				(flags & QT_INSN_REPEATS && !branches++);
	}
}

/* Whether anything matters after the op @index, whichever way it goes. */
static bool matters_after(const struct walk *walk, uint32_t index)
{
	const struct qemu_trail_op *op = &builder->ops[index];
	const struct label *label = has_label(op) ? &walk->labels[op->number] : NULL;

	if (label && op->code != QEMU_TRAIL_OP_LABEL &&
	    (label->op < index || walk->facts[label->op].matters))
		return true;
	return op->code != QEMU_TRAIL_OP_JUMP && walk->facts[index + 1].matters;
}

static void find_what_matters(struct walk *walk)
{
	for (uint32_t i = builder->op_count; i--;) {
		const struct qemu_trail_op *op = &builder->ops[i];
		struct op_facts *facts = &walk->facts[i];

		facts->matters =
			!leaves(op) && (facts->decides || matters_after(walk, i) ||
					has_effect(op, &builder->translation->insns[facts->insn]));
	}
}

/* What follows the first exit is only QEMU's way to the next block, but for its labels. */
static void find_comparisons(struct walk *walk)
{
	bool is_reached = true;

	for (uint32_t i = 0; i < builder->op_count; i++) {
		const struct qemu_trail_op *op = &builder->ops[i];

		is_reached = op->code == QEMU_TRAIL_OP_LABEL || (is_reached && !leaves(op));
		if (is_reached && (walk->facts[i].decides ||
				   (op->code == QEMU_TRAIL_OP_SET_IF && sets_condition(op))))
			comparisons_find(builder, i, walk->comparisons);
	}
}

/* An instruction that runs only under a condition is like a conditional move. */
static void add_guard_to_results(void)
{
	struct result result;

	if (!builder->is_guarded)
		return;
	builder->is_guarded = false;
	for (guint i = 0; i < builder->guarded->len; i++) {
		struct span span = g_array_index(builder->guarded, struct span, i);
		struct value guard = value_at(builder, place_of_cell(CELL_GUARD), 1);
		struct value written = value_at(builder, span.place, span.size);

		result_clear(&result);
		result_feed(&result, &written, QT_SAME_BYTES);
		result_feed(&result, &guard, EVERY_ROW);
		builder_write(builder, &result, span.place, span.size);
	}
	builder->is_guarded = true;
}

static void add_guard(const struct qemu_trail_op *op)
{
	struct result result;

	result_clear(&result);
	arithmetic_feed_condition(builder, op, &result, 1);
	if (builder->is_guarded) {
		struct value earlier = value_at(builder, place_of_cell(CELL_GUARD), 1);

		result_feed(&result, &earlier, 1);
	}
	builder_write(builder, &result, place_of_cell(CELL_GUARD), 1);
	builder->is_guarded = true;
}

static void add_branch(const struct result *condition, struct comparison comparison)
{
	builder_add(builder,
		    (struct flow_op){ QT_TRANSFER_BRANCH, comparison.flags, 1,
				      .cell = comparison.cell },
		    condition);
}

/* The last op of its instruction to set the condition of a delayed branch decides that. */
static void follow_condition(const struct walk *walk, const struct qemu_trail_op *op)
{
	struct result result;

	for (const struct qemu_trail_op *later = op + 1;
	     later < builder->ops + builder->op_count && later->code != QEMU_TRAIL_OP_INSN;
	     later++) {
		if (sets_condition(later))
			return;
	}
	struct value condition = value_of(builder, op->outputs, 0);

	result_clear(&result);
	result_feed(&result, &condition, 0xff);
	add_branch(&result, walk->comparisons[builder->index]);
}

static void add_exit(struct walk *walk)
{
	add_guard_to_results();
	builder_add(builder, (struct flow_op){ FLOW_EXIT }, NULL);
	walk->is_reached = false;
}

static void add_jump(struct walk *walk, struct flow_op jump, const struct qemu_trail_op *op)
{
	jump.value = (uint64_t)op->number;
	guint item = builder_add(builder, jump, NULL);

	g_array_append_val(walk->jumps, item);
	walk->labels[op->number].is_reached = true;
	walk->is_reached = jump.code == FLOW_FORK;
}

/* An annulled instruction is in no path, so it must have no sites. */
static bool leads_to_annulment(const struct qemu_trail_op *op)
{
	while (++op < builder->ops + builder->op_count && !leaves(op) && !has_label(op)) {
		if (op->code == QEMU_TRAIL_OP_ANNUL)
			return true;
	}
	return false;
}

static void follow_branch(struct walk *walk, const struct qemu_trail_op *op)
{
	const struct op_facts *facts = &walk->facts[builder->index];
	struct result result;

	if (facts->decides) {
		result_clear(&result);
		arithmetic_feed_condition(builder, op, &result, 1);
		add_branch(&result, walk->comparisons[builder->index]);
	}
	if (!matters_after(walk, builder->index)) {
		add_exit(walk);
		return;
	}
	if (leads_to_annulment(op)) {
		add_jump(walk, (struct flow_op){ FLOW_JUMP }, op);
		return;
	}
	if (!facts->decides && !walk->insn_loops)
		add_guard(op);
	struct qemu_trail_operand mark = { builder->index + 1, .flags = SITE_INLINE };

	add_jump(walk, (struct flow_op){ FLOW_FORK, .detail = builder_ask(builder, mark, true) },
		 op);
}

static void follow_label(struct walk *walk, struct label *label)
{
	if (label->is_loop && walk->is_reached)
		builder_may_resume(builder);
	walk->is_reached |= label->is_reached;
	label->item = builder->items->len;
	builder_forget(builder, true);
	if (label->is_loop && walk->is_reached)
		builder_ask(builder, (struct qemu_trail_operand){ builder->index + 1 }, false);
}

static void follow_insn(struct walk *walk)
{
	if (walk->is_reached)
		add_guard_to_results();
	builder->insn = walk->facts[builder->index].insn;
	builder->insn_item = builder_add(
		builder, (struct flow_op){ FLOW_INSN, .cell = (uint16_t)builder->insn }, NULL);
	builder->is_guarded = builder->has_target = walk->insn_loops = false;
	builder->access_offset = 0;
	g_array_set_size(builder->guarded, 0);
	walk->is_reached |= !builder->insn;
	for (uint32_t i = builder->index + 1;
	     i < builder->op_count && builder->ops[i].code != QEMU_TRAIL_OP_INSN; i++)
		walk->insn_loops |= builder->ops[i].code == QEMU_TRAIL_OP_LABEL &&
				    walk->labels[builder->ops[i].number].is_loop;
}

static void follow_op(struct walk *walk, const struct qemu_trail_op *op)
{
	if (walk->comparisons[builder->index].size)
		comparisons_add(builder, walk->comparisons[builder->index].size);
	switch (op->code) {
	case QEMU_TRAIL_OP_NOTHING:
	case QEMU_TRAIL_OP_ANNUL:
		break;
	case QEMU_TRAIL_OP_JUMP:
		add_jump(walk, (struct flow_op){ FLOW_JUMP }, op);
		break;
	case QEMU_TRAIL_OP_BRANCH:
		follow_branch(walk, op);
		break;
	case QEMU_TRAIL_OP_CALL:
		if (!memory_follow_call(builder, op))
			helpers_follow(builder, op);
		break;
	case QEMU_TRAIL_OP_LOAD:
		memory_follow_load(builder, op);
		break;
	case QEMU_TRAIL_OP_STORE:
		memory_follow_store(builder, op);
		break;
	case QEMU_TRAIL_OP_ACCESSED:
		builder->access_offset = 0;
		break;
	case QEMU_TRAIL_OP_READ:
	case QEMU_TRAIL_OP_READ_TO_LANES:
		memory_follow_read(builder, op);
		break;
	case QEMU_TRAIL_OP_WRITE:
		memory_follow_write(builder, op);
		break;
	default:
		arithmetic_follow(builder, op);
	}
	if (sets_condition(op) &&
	    (builder->translation->insns[builder->insn].flags & QT_INSN_CONDITIONAL))
		follow_condition(walk, op);
}

static void follow_ops(struct walk *walk)
{
	for (builder->index = 0; builder->index < builder->op_count; builder->index++) {
		const struct qemu_trail_op *op = &builder->ops[builder->index];

		if (op->code == QEMU_TRAIL_OP_INSN)
			follow_insn(walk);
		else if (op->code == QEMU_TRAIL_OP_LABEL)
			follow_label(walk, &walk->labels[op->number]);
		else if (walk->is_reached && leaves(op))
			add_exit(walk);
		else if (walk->is_reached)
			follow_op(walk, op);
	}
	for (guint i = 0; i < walk->jumps->len; i++) {
		struct flow_op *jump = builder_op_at(builder, g_array_index(walk->jumps, guint, i));

		jump->value = walk->labels[jump->value].item;
	}
}

GArray *dataflow_describe(const struct translation *translation)
{
	GArray *items = g_array_sized_new(false, false, sizeof(union flow_item), 256);
	int64_t last_label = 0;

	pthread_mutex_lock(&builder_lock);
	places_find(builder->guest, builder->api);
	builder->translation = translation;
	builder->items = items;
	builder->ops = builder->api->list(&builder->op_count);
	builder->operand_count = 0;
	builder_forget(builder, true);
	for (uint32_t i = 0; i < builder->op_count; i++)
		last_label =
			MAX(last_label, has_label(&builder->ops[i]) ? builder->ops[i].number : 0);
	struct walk walk = {
		.labels = g_new0(struct label, (size_t)last_label + 1),
		.facts = g_new0(struct op_facts, builder->op_count + 1),
		.comparisons = g_new0(struct comparison, builder->op_count),
		.jumps = g_array_new(false, false, sizeof(guint)),
	};

	find_labels_and_branches(&walk);
	find_what_matters(&walk);
	find_comparisons(&walk);
	follow_ops(&walk);
	pthread_mutex_unlock(&builder_lock);
	g_free(walk.labels);
	g_free(walk.facts);
	g_free(walk.comparisons);
	g_array_unref(walk.jumps);
	return items;
}
