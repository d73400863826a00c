/* Each predictor on patterns whose result follows from its design. */
#include "support/synth.h"

#include <stdlib.h>
#include <string.h>

#include "base/host.h"
#include "sim/predict/geometric.h"
#include "sim/predict/spec.h"
#include "sim/predict/tage.h"

/* The branch under test. Mispredictions of the others, which make its context, do not count. */
#define SUBJECT 0x4000

struct trial {
	const struct model *model;
	void *state;
	uint64_t seed, wrong;
	unsigned size; /* the pattern's own parameter */
};

typedef void pattern_fn(struct trial *trial);

static void feed(struct trial *trial, struct qt_branch branch, bool counts)
{
	uint8_t verdict;

	branch.length = 4;
	trial->model->run(trial->state, &branch, 1, &verdict);
	trial->wrong += counts && (verdict & WRONG);
}

static bool decide(struct trial *trial, uint64_t pc, bool taken)
{
	feed(trial, (struct qt_branch){ pc, pc - 64, .flags = QT_BRANCH_CONDITIONAL | taken },
	     pc == SUBJECT);
	return taken;
}

static void go(struct trial *trial, uint8_t kind, uint64_t pc, uint64_t target)
{
	feed(trial,
	     (struct qt_branch){ pc, target, .kind = kind,
				 .flags = QT_BRANCH_INDIRECT | QT_BRANCH_TAKEN },
	     true);
}

static bool coin(struct trial *trial, uint64_t pc)
{
	return decide(trial, pc, synth_rand(&trial->seed) >> 20 & 1);
}

static struct trial trial_of(const char *text, uint64_t *bits)
{
	struct specs specs = { 0 };

	assert_int_equal(specs_add(NULL, &specs, text), 0);
	struct trial trial = { specs.items->model, .seed = 1 };

	specs.items->config.address_bits = 64;
	trial.state = trial.model->create(&specs.items->config, bits);
	assert_non_null(trial.state);
	specs_free(&specs);
	return trial;
}

/* The mispredictions in @rounds of @pattern, after as many to learn it. */
static uint64_t misses(const char *predictor, pattern_fn *pattern, unsigned size, unsigned rounds)
{
	uint64_t bits;
	struct trial trial = trial_of(predictor, &bits);

	trial.size = size;
	for (unsigned i = 0; i < 2 * rounds; i++) {
		if (i == rounds)
			trial.wrong = 0;
		pattern(&trial);
	}
	trial.model->destroy(trial.state);
	return trial.wrong;
}

static void loop(struct trial *trial)
{
	for (unsigned turn = 1; turn <= trial->size; turn++)
		decide(trial, SUBJECT, turn < trial->size);
}

/* Taken in size percent of cases, among unrelated branches. */
static void biased(struct trial *trial)
{
	coin(trial, 0x1004);
	decide(trial, SUBJECT, (synth_rand(&trial->seed) >> 8) % 100 < trial->size);
}

/* It repeats a coin toss that lies size other tosses back. */
static void echo(struct trial *trial)
{
	bool first = coin(trial, 0x1004);

	for (uint64_t i = 0; i < trial->size; i++)
		coin(trial, 0x1008 + 4 * i);
	decide(trial, SUBJECT, first);
}

static void exclusive_or(struct trial *trial)
{
	bool first = coin(trial, 0x1004);

	decide(trial, SUBJECT, first != coin(trial, 0x1008));
}

/* A loop with so many tosses in its body that they fill any short global history. */
static void noisy_loop(struct trial *trial)
{
	for (unsigned turn = 1; turn <= trial->size; turn++) {
		for (int i = 0; i < 20; i++)
			coin(trial, 0x1004);
		decide(trial, SUBJECT, turn < trial->size);
	}
}

static void one_set(struct trial *trial)
{
	for (uint64_t i = 0; i < trial->size; i++)
		go(trial, QT_BRANCH_JUMP, i << 16, 0x100 + i);
}

static void dispatch(struct trial *trial)
{
	for (uint64_t i = 0; i < trial->size; i++)
		go(trial, QT_BRANCH_JUMP, SUBJECT, 0x8000 + 32 * i);
}

static void nested_calls(struct trial *trial)
{
	for (uint64_t depth = 1; depth <= trial->size; depth++)
		go(trial, QT_BRANCH_CALL, depth << 8, (depth + 1) << 8);
	for (uint64_t depth = trial->size; depth; depth--)
		go(trial, QT_BRANCH_RETURN, SUBJECT, (depth << 8) + 4);
}

static void static_rules_miss_what_they_must(void **state)
{
	(void)state;
	assert_int_equal(misses("static", loop, 10, 100), 100);
	assert_int_equal(misses("static:rule=taken", loop, 10, 100), 100);
	assert_int_equal(misses("static:rule=not-taken", loop, 10, 100), 900);
}

static void a_two_bit_counter_misses_each_loop_exit(void **state)
{
	(void)state;
	assert_int_equal(misses("bimodal", loop, 10, 100), 100);
	/* Its Markov chain gives pq / (1 - 2pq): 0.2353 for p = 0.8, where the best is 0.2. */
	assert_in_range(misses("bimodal", biased, 80, 40000), 9412 - 350, 9412 + 350);
}

static void gshare_sees_as_far_as_its_history(void **state)
{
	(void)state;
	assert_int_equal(misses("gshare:history=8", loop, 9, 100), 0);
	assert_int_equal(misses("gshare:history=8", loop, 10, 100), 100);
	assert_int_equal(misses("gshare:history=0", loop, 3, 100), 100);
	assert_int_equal(misses("gshare:history=4", echo, 3, 1000), 0);
	assert_in_range(misses("gshare:history=4", echo, 4, 1000), 430, 570);
}

static void a_tournament_gets_the_better_of_local_and_global(void **state)
{
	(void)state;
	assert_true(misses("gshare", noisy_loop, 4, 300) >= 300);
	assert_in_range(misses("tournament", noisy_loop, 4, 300), 0, 15);
	assert_in_range(misses("tournament", echo, 0, 2000), 0, 20);
}

static void a_perceptron_learns_only_what_is_linearly_separable(void **state)
{
	(void)state;
	assert_int_equal(misses("perceptron", echo, 50, 1000), 0);
	assert_in_range(misses("perceptron:history=50", echo, 50, 1000), 430, 570);
	assert_in_range(misses("perceptron", exclusive_or, 0, 2000), 900, 1100);
	assert_int_equal(misses("gshare:history=2", exclusive_or, 0, 2000), 0);
}

static void each_part_of_tage_sc_l_does_its_job(void **state)
{
	const char *tage = "tage-sc-l:corrector=off,loops=off";

	(void)state;
	assert_int_equal(misses(tage, loop, 300, 40), 0);
	assert_in_range(misses(tage, exclusive_or, 0, 4000), 0, 40);
	assert_int_equal(misses(tage, loop, 2500, 20), 20);
	assert_int_equal(misses("tage-sc-l", loop, 2500, 20), 0);
	/* The best possible is 8000, give or take 69. */
	assert_true(misses(tage, biased, 60, 20000) > 8600);
	assert_in_range(misses("tage-sc-l", biased, 60, 20000), 7750, 8300);
}

static void none_foresees_a_coin(void **state)
{
	static const char *const names[] = { "static",	   "bimodal",	 "gshare",
					     "tournament", "perceptron", "tage-sc-l" };

	(void)state;
	for (size_t i = 0; i < QT_COUNT(names); i++)
		assert_in_range(misses(names[i], biased, 50, 4000), 1870, 2130);
}

static void a_btb_holds_as_many_as_its_ways(void **state)
{
	(void)state;
	assert_int_equal(misses("btb:ways=4", one_set, 4, 10), 0);
	assert_int_equal(misses("btb:ways=4", one_set, 5, 10), 50);
	assert_int_equal(misses("btb:tag=0", one_set, 2, 10), 20);
}

static void a_return_stack_misses_what_overflows(void **state)
{
	(void)state;
	assert_int_equal(misses("return-stack:depth=12", nested_calls, 12, 10), 0);
	assert_int_equal(misses("return-stack:depth=12", nested_calls, 15, 10), 30);
}

static void ittage_learns_a_cycle_of_targets(void **state)
{
	(void)state;
	assert_int_equal(misses("btb", dispatch, 23, 50), 23 * 50);
	assert_int_equal(misses("ittage", dispatch, 23, 50), 0);
}

static void folded_histories_equal_their_definition(void **state)
{
	struct geometric history = { 0 };
	const struct geometric_spec spec = { 31, 1 << 16, 4, GEOMETRIC_MAX_HISTORY, 8, 16 };
	bool bits[9001];
	uint64_t seed = 7;

	(void)state;
	geometric_init(&history, &spec);
	for (size_t age = QT_COUNT(bits); age--;) {
		bits[age] = synth_rand(&seed) >> 20 & 1;
		geometric_record(&history, &(struct qt_branch){ .flags = bits[age] });
	}
	for (uint32_t table = 0; table < spec.tables; table++) {
		const struct group *group = &history.groups[table / GROUP];
		const struct fold *folds[] = { &group->index, &group->tag, &group->short_tag };
		uint32_t tag_bits = 8 + 8 * table / 30;
		uint32_t widths[] = { 16, tag_bits, tag_bits - 1 };

		for (size_t i = 0; i < QT_COUNT(folds); i++) {
			uint32_t value = 0;

			for (uint32_t age = 0; age < group->length[table % GROUP]; age++)
				value ^= (uint32_t)bits[age] << age % widths[i];
			assert_int_equal(folds[i]->value[table % GROUP], value);
		}
	}
}

static void storage_is_the_sum_of_the_tables(void **state)
{
	static const struct {
		const char *text;
		int bits;
	} cases[] = {
		{ "static", 0 },
		{ "bimodal:entries=4K", 8192 },
		{ "gshare:entries=4K", 8192 + 12 },
		/* The Alpha 21264's 29 Kbit, and its history register. */
		{ "tournament:global=4K,local=1K,history=10,choosers=4K", 29 * 1024 + 12 },
		{ "perceptron:entries=128,history=31", 128 * 32 * 8 + 31 },
		{ "tage-sc-l:entries=64,tables=2,history=20,corrector=off,loops=off",
		  74 * (9 + 5) + 54 * (12 + 5) + 2048 + 512 + 2 * 20 + 2 * 5 + 10 },
		{ "btb:entries=512,ways=2,tag=10", 512 * (1 + 10 + 64 + 1) },
		{ "return-stack:depth=16", 16 * 64 + 4 },
		{ "ittage:entries=16,tables=2,history=20",
		  16 * (9 + 1) + 16 * (15 + 1) + 48 * (64 + 2) + 20 + 16 + 4 + 8 },
	};
	uint64_t bits;

	(void)state;
	for (size_t i = 0; i < QT_COUNT(cases); i++) {
		struct trial trial = trial_of(cases[i].text, &bits);

		assert_int_equal(bits, cases[i].bits);
		trial.model->destroy(trial.state);
	}
}

/* Mostly a few branches that follow patterns, so that all of the predictor comes into play. */
static struct qt_branch mixed_branch(uint64_t *seed, uint64_t turn)
{
	uint64_t noise = synth_rand(seed), pc = 0x7f0000004000 + turn % 7 * 12;
	uint64_t period = 3 + turn % 7 * 5;
	struct qt_branch branch = { pc, turn % 2 ? pc - 64 : pc + 64,
				    .flags = QT_BRANCH_CONDITIONAL | (turn / 7 % period > 0) };

	if (turn / 4096 % 2 == 0 || noise % 5)
		return branch;
	branch.pc = synth_rand(seed) << 33 | noise % 64 * 4;
	branch.target = synth_rand(seed) << 33;
	branch.kind = synth_rand(seed) % (QT_BRANCH_INFERRED + 1);
	branch.flags = synth_rand(seed) % (UINT64_C(2) * QT_BRANCH_NO_TARGET);
	return branch;
}

struct tage_parts {
	struct tage *tage;
	struct loops *loops;
	struct corrector *corrector;
	struct tage_batch batch;
};

/* @guesses gets those that the corrector was given. */
static void run_tage_parts(struct tage_parts *parts, const struct qt_branch *branches, size_t count,
			   uint32_t *guesses)
{
	tage_history_take(tage_history(parts->tage), branches, count, &parts->batch);
	tage_run(parts->tage, &parts->batch);
	loops_run(parts->loops, &parts->batch);
	memcpy(guesses, parts->batch.guesses, sizeof(tage_row));
	corrector_run(parts->corrector, &parts->batch);
}

/* One takes batches of any length by vectors, and the other each branch alone without. */
static void compare_tage_paths(uint32_t tables, uint32_t entries, uint32_t history)
{
	struct tage_parts *both = calloc(2, sizeof(*both));
	uint64_t seed = tables, bits = 0, turn = 0;

	assert_non_null(both);
	for (size_t i = 0; i < 2; i++) {
		both[i].tage = tage_create(tables, entries, history, &bits);
		both[i].loops = loops_create(entries, &bits);
		both[i].corrector = corrector_create(entries, &bits);
	}
	both[0].batch.vectors = host_has_vectors();
	while (turn < 30000) {
		struct qt_branch branches[TAGE_BATCH];
		size_t count = 1 + synth_rand(&seed) % TAGE_BATCH, asked = 0;
		tage_row guesses;

		for (size_t i = 0; i < count; i++)
			branches[i] = mixed_branch(&seed, turn++);
		run_tage_parts(&both[0], branches, count, guesses);
		for (size_t i = 0; i < count; i++) {
			tage_row own;

			run_tage_parts(&both[1], &branches[i], 1, own);
			if (!both[1].batch.count)
				continue;
			assert_int_equal(both[0].batch.places[asked], i);
			assert_int_equal(guesses[asked], own[0]);
			assert_int_equal(both[0].batch.guesses[asked++], both[1].batch.guesses[0]);
		}
		assert_int_equal(both[0].batch.count, asked);
	}
	for (size_t i = 0; i < 2; i++) {
		free(both[i].tage);
		free(both[i].loops);
		free(both[i].corrector);
	}
	free(both);
}

static void tage_sc_l_guesses_the_same_on_every_host(void **state)
{
	(void)state;
	compare_tage_paths(12, 1024, 1500);
	compare_tage_paths(7, 16, 4);
	compare_tage_paths(TAGE_MAX_TABLES, 64, TAGE_MAX_HISTORY);
	compare_tage_paths(2, 4096, 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(static_rules_miss_what_they_must),
		cmocka_unit_test(a_two_bit_counter_misses_each_loop_exit),
		cmocka_unit_test(gshare_sees_as_far_as_its_history),
		cmocka_unit_test(a_tournament_gets_the_better_of_local_and_global),
		cmocka_unit_test(a_perceptron_learns_only_what_is_linearly_separable),
		cmocka_unit_test(each_part_of_tage_sc_l_does_its_job),
		cmocka_unit_test(tage_sc_l_guesses_the_same_on_every_host),
		cmocka_unit_test(none_foresees_a_coin),
		cmocka_unit_test(a_btb_holds_as_many_as_its_ways),
		cmocka_unit_test(a_return_stack_misses_what_overflows),
		cmocka_unit_test(ittage_learns_a_cycle_of_targets),
		cmocka_unit_test(folded_histories_equal_their_definition),
		cmocka_unit_test(storage_is_the_sum_of_the_tables),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
