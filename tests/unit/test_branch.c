/* The branch reader, on traces whose every outcome the test chose. */
#include "support/synth.h"

#include <stdlib.h>

#define MIPS_BNE(distance) (0x15090000U | (((uint32_t)(distance)-4) >> 2 & 0xffff))
#define MIPS_BNEL(distance) (MIPS_BNE(distance) | 0x40000000U)
#define MIPS_JAL(address) (0x0c000000U | (uint32_t)(address) >> 2)
#define MIPS_JR_RA 0x03e00008U
#define MIPS_BNEZC(distance) (0xf9000000U | ((uint32_t)(distance)-4) >> 2)

#define MAX_EXPECTED 8000

enum {
	TAKEN = QT_BRANCH_TAKEN,
	CONDITIONAL = QT_BRANCH_CONDITIONAL,
	INDIRECT = QT_BRANCH_INDIRECT,
};

struct expected {
	uint64_t pc, target, retired;
	unsigned kind, flags;
};

struct script {
	struct synth *synth;
	const struct qt_stream *stream;
	enum qt_isa isa;
	uint64_t retired, seed;
	size_t count;
	struct expected expected[MAX_EXPECTED];
};

static struct script *begin(const char *target, enum qt_isa isa, enum qt_engine engine)
{
	struct qt_info info = { target, (const char *[]){ "guest", NULL }, QT_EXEC, engine, 8 };
	struct script *script = calloc(1, sizeof(*script));

	assert_non_null(script);
	script->synth = synth_new(&info);
	script->stream = synth_stream(script->synth, 1, 1);
	script->isa = isa;
	return script;
}

/* Run the first @retired of the three @words at @pc. */
static void step(struct script *script, uint64_t pc, const uint32_t words[3], uint16_t retired,
		 uint16_t flags)
{
	uint64_t pcs[] = { pc, pc + 4, pc + 8 };
	uint8_t sizes[] = { 4, 4, 4 };
	uint8_t bytes[12];
	struct block_spec block = {
		NULL, 3, (uint8_t)script->isa, .pcs = pcs, .sizes = sizes, .bytes = bytes
	};

	for (unsigned i = 0; i < sizeof(bytes); i++)
		bytes[i] = (uint8_t)(words[i / 4] >> i % 4 * 8);
	struct path_spec path = { catalog_add_block(script->synth->trace, &block), 0, retired,
				  flags };

	synth_step(script->synth, script->stream, catalog_add_path(script->synth->trace, &path),
		   NULL, NULL);
	script->retired += retired;
}

#define WORDS(...) ((const uint32_t[3]){ __VA_ARGS__ })

static void plain(struct script *script, uint64_t pc)
{
	step(script, pc, WORDS(script->isa == QT_ISA_AARCH64 ? A64_NOP : 0), 1, 0);
}

static void event(struct script *script, uint16_t kind, uint64_t address)
{
	synth_event(script->synth, script->stream, (struct qt_event){ kind, .address = address });
}

static void expect(struct script *script, uint64_t pc, unsigned kind, unsigned flags,
		   uint64_t target)
{
	assert_true(script->count < MAX_EXPECTED);
	script->expected[script->count++] =
		(struct expected){ pc, target, script->retired, kind, flags };
}

static void check_batch(const struct qt_branch_reader *reader, const struct qt_chunk *chunk,
			const struct qt_branch *batch, int count, const struct expected *expected)
{
	for (int i = 0; i < count; i++) {
		assert_int_equal(batch[i].pc, expected[i].pc);
		assert_int_equal(batch[i].kind, expected[i].kind);
		assert_int_equal(batch[i].flags, expected[i].flags);
		assert_int_equal(batch[i].target, expected[i].target);
		assert_int_equal(chunk->position + batch[i].retired, expected[i].retired);
		assert_int_equal(qt_branch_site(reader, batch[i].site)->pc, expected[i].pc);
	}
}

/* Read @chunk again, for its outcomes alone. */
static void check_outcomes(struct qt_branch_reader *reader, const struct qt_chunk *chunk,
			   const struct expected *expected, const struct expected *end)
{
	const uint32_t *batch = NULL;
	int left = 0;

	assert_int_equal(qt_branch_begin(reader, chunk), 0);
	for (; expected < end; expected++) {
		if ((expected->flags & (CONDITIONAL | QT_BRANCH_NO_OUTCOME)) != CONDITIONAL)
			continue;
		if (!left)
			left = qt_branch_next_outcomes(reader, &batch);
		assert_true(left-- > 0);
		assert_int_equal(qt_branch_site(reader, *batch / 2)->pc, expected->pc);
		assert_int_equal(*batch++ % 2, expected->flags & TAKEN);
	}
	assert_int_equal(left, 0);
	assert_int_equal(qt_branch_next_outcomes(reader, &batch), 0);
}

/* Returns the number of sites. */
static uint32_t check(struct script *script)
{
	struct qt_source *source = synth_source(script->synth, NULL);
	struct qt_branch_reader *reader = qt_branch_reader_new(script->synth->trace);
	const struct qt_chunk *chunk;
	const struct qt_branch *batch;
	size_t seen = 0;

	while (qt_source_next(source, &chunk, NULL) > 0) {
		size_t first = seen;

		assert_int_equal(qt_branch_begin(reader, chunk), 0);
		for (int count; (count = qt_branch_next(reader, &batch)); seen += (size_t)count) {
			assert_in_range(count, 1, script->count - seen);
			check_batch(reader, chunk, batch, count, &script->expected[seen]);
		}
		check_outcomes(reader, chunk, &script->expected[first], &script->expected[seen]);
	}
	assert_int_equal(seen, script->count);
	uint32_t sites = qt_branch_site_count(reader);

	qt_branch_reader_free(reader);
	qt_source_close(source);
	synth_free(script->synth);
	free(script);
	return sites;
}

static bool chance(struct script *script, unsigned one_in)
{
	return synth_rand(&script->seed) % one_in == 0;
}

/* One MIPS branch of a random kind, whose slot may be in another block or chunk. */
static uint64_t random_branch(struct script *script, uint64_t pc, unsigned cuts)
{
	uint64_t target = 0x1000 + synth_rand(&script->seed) % 32 * 4;
	const struct {
		uint32_t word;
		unsigned kind, flags;
	} kinds[] = {
		{ MIPS_BNEL(target - pc - 4), QT_BRANCH_JUMP, CONDITIONAL },
		{ MIPS_BNE(target - pc - 4), QT_BRANCH_JUMP, CONDITIONAL },
		{ MIPS_JAL(target), QT_BRANCH_CALL, 0 },
		{ MIPS_JR_RA, QT_BRANCH_RETURN, INDIRECT },
	};
	size_t which = synth_rand(&script->seed) % QT_COUNT(kinds);
	bool conditional = kinds[which].flags & CONDITIONAL;
	bool taken = !conditional || chance(script, 2);
	bool slot = taken || which != 0;
	uint16_t flags = slot ? 0 : QT_PATH_ANNULLED;

	if (conditional && taken && target == pc + 12)
		flags |= QT_PATH_TAKEN;
	if (chance(script, cuts)) {
		step(script, pc, WORDS(0, kinds[which].word), 2, 0);
		if (chance(script, 2))
			synth_cut(script->synth, script->stream);
		step(script, pc + 8, WORDS(0), slot, flags);
	} else {
		step(script, pc, WORDS(0, kinds[which].word), 2 + slot, flags);
	}
	expect(script, pc + 4, kinds[which].kind, kinds[which].flags | taken, target);
	return taken ? target : pc + 12;
}

static void delay_slots_are_right_however_the_trace_is_cut(void **state)
{
	(void)state;
	for (unsigned cuts = 2; cuts < 3000; cuts *= 4) {
		struct script *script = begin("mipsel", QT_ISA_MIPS32, QT_ENGINE_INLINE);
		uint64_t pc = 0x1000;

		script->seed = cuts;
		for (int i = 0; i < 3000; i++) {
			pc = random_branch(script, pc, cuts);
			if (chance(script, cuts)) {
				event(script, QT_EVENT_SIGNAL, pc);
				expect(script, pc, QT_BRANCH_EXCEPTION, INDIRECT | TAKEN, 0x2000);
				pc = 0x2000;
			} else if (chance(script, cuts)) {
				synth_cut(script->synth, script->stream);
			}
		}
		plain(script, pc);
		check(script);
	}
}

static void a_fault_in_the_slot_hides_the_outcome(void **state)
{
	struct script *script = begin("mipsel", QT_ISA_MIPS32, QT_ENGINE_INLINE);

	(void)state;
	for (unsigned likely = 0; likely < 2; likely++) {
		step(script, 0x1000, WORDS(likely ? MIPS_BNEL(64) : MIPS_BNE(64)), 1,
		     QT_PATH_FAULT);
		expect(script, 0x1000, QT_BRANCH_JUMP,
		       CONDITIONAL | (likely ? TAKEN : QT_BRANCH_NO_OUTCOME), 0x1040);
		event(script, QT_EVENT_SIGNAL, 0x1000);
		expect(script, 0x1000, QT_BRANCH_EXCEPTION, INDIRECT | TAKEN, 0x2000);
		plain(script, 0x2000);
	}
	check(script);
}

static void a_compact_branch_leaves_its_block_early(void **state)
{
	struct script *script = begin("mipsel", QT_ISA_MIPS32R6, QT_ENGINE_INLINE);

	(void)state;
	step(script, 0x1000, WORDS(MIPS_BNEZC(8)), 1, 0);
	expect(script, 0x1000, QT_BRANCH_JUMP, CONDITIONAL | TAKEN, 0x1008);
	plain(script, 0x1008);
	step(script, 0x1000, WORDS(MIPS_BNEZC(8)), 2, 0);
	expect(script, 0x1000, QT_BRANCH_JUMP, CONDITIONAL, 0x1008);
	script->expected[1].retired--;
	plain(script, 0x1008);
	check(script);
}

static void only_the_inline_engine_knows_a_branch_to_the_next_instruction(void **state)
{
	(void)state;
	for (unsigned engine = QT_ENGINE_INLINE; engine <= QT_ENGINE_CALLBACK; engine++) {
		struct script *script = begin("aarch64", QT_ISA_AARCH64, engine);

		step(script, 0x1000, WORDS(A64_B_NE(4)), 1, QT_PATH_TAKEN);
		expect(script, 0x1000, QT_BRANCH_JUMP, CONDITIONAL | TAKEN, 0x1004);
		step(script, 0x1004, WORDS(A64_B_NE(4)), 1, 0);
		expect(script, 0x1004, QT_BRANCH_JUMP,
		       CONDITIONAL | (engine == QT_ENGINE_CALLBACK ? QT_BRANCH_NO_OUTCOME : 0),
		       0x1008);
		plain(script, 0x1008);
		check(script);
	}
}

static void what_the_trace_does_not_show_is_not_guessed(void **state)
{
	struct script *script = begin("aarch64", QT_ISA_AARCH64, QT_ENGINE_INLINE);

	(void)state;
	step(script, 0x1000, WORDS(A64_BLR), 1, 0);
	event(script, QT_EVENT_GAP, 0x5000);
	expect(script, 0x1000, QT_BRANCH_CALL, INDIRECT | TAKEN, 0x5000);
	step(script, 0x1004, WORDS(A64_RET), 1, 0);
	event(script, QT_EVENT_GAP, 0);
	expect(script, 0x1004, QT_BRANCH_RETURN, INDIRECT | TAKEN | QT_BRANCH_NO_TARGET, 0);
	/* It is followed by neither of its ways, and then by nothing. */
	for (int i = 0; i < 2; i++) {
		step(script, 0x2000, WORDS(A64_B_NE(64)), 1, 0);
		expect(script, 0x2000, QT_BRANCH_JUMP, CONDITIONAL | QT_BRANCH_NO_OUTCOME, 0x2040);
	}
	check(script);
}

static void one_exception_may_interrupt_another(void **state)
{
	struct script *script = begin("aarch64", QT_ISA_AARCH64, QT_ENGINE_INLINE);
	const uint32_t rt_sigreturn = 139;

	(void)state;
	step(script, 0x1000, WORDS(A64_B_NE(64)), 1, 0);
	expect(script, 0x1000, QT_BRANCH_JUMP, CONDITIONAL, 0x1040);
	event(script, QT_EVENT_SIGNAL, 0x1004);
	expect(script, 0x1004, QT_BRANCH_EXCEPTION, INDIRECT | TAKEN, 0x2000);
	event(script, QT_EVENT_SIGNAL, 0x2000);
	expect(script, 0x2000, QT_BRANCH_EXCEPTION, INDIRECT | TAKEN, 0x3000);
	step(script, 0x3000, WORDS(A64_SVC), 1, 0);
	synth_event(script->synth, script->stream,
		    (struct qt_event){ QT_EVENT_SYSCALL, .number = rt_sigreturn });
	expect(script, 0x3000, QT_BRANCH_EXCEPTION_RETURN, INDIRECT | TAKEN, 0x2000);
	plain(script, 0x2000);
	check(script);
}

static void other_guests_get_their_taken_transfers(void **state)
{
	struct script *script = begin("sparc64", QT_ISA_OTHER, QT_ENGINE_INLINE);

	(void)state;
	step(script, 0x1000, WORDS(0), 3, 0);
	step(script, 0x100c, WORDS(0), 2, 0);
	expect(script, 0x1010, QT_BRANCH_INFERRED, INDIRECT | TAKEN, 0x1000);
	step(script, 0x1000, WORDS(0), 3, 0);
	event(script, QT_EVENT_SIGNAL, 0x100c);
	expect(script, 0x100c, QT_BRANCH_EXCEPTION, INDIRECT | TAKEN, 0x2000);
	plain(script, 0x2000);
	check(script);
}

static void overlapping_blocks_share_a_site_and_new_code_does_not(void **state)
{
	struct script *script = begin("aarch64", QT_ISA_AARCH64, QT_ENGINE_INLINE);

	(void)state;
	step(script, 0x1000, WORDS(A64_NOP, A64_B(0)), 2, 0);
	expect(script, 0x1004, QT_BRANCH_JUMP, TAKEN, 0x1004);
	step(script, 0x1004, WORDS(A64_B(0)), 1, 0);
	expect(script, 0x1004, QT_BRANCH_JUMP, TAKEN, 0x1004);
	step(script, 0x1004, WORDS(A64_B(8)), 1, 0);
	expect(script, 0x1004, QT_BRANCH_JUMP, TAKEN, 0x100c);
	assert_int_equal(check(script), 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(delay_slots_are_right_however_the_trace_is_cut),
		cmocka_unit_test(a_fault_in_the_slot_hides_the_outcome),
		cmocka_unit_test(a_compact_branch_leaves_its_block_early),
		cmocka_unit_test(only_the_inline_engine_knows_a_branch_to_the_next_instruction),
		cmocka_unit_test(what_the_trace_does_not_show_is_not_guessed),
		cmocka_unit_test(one_exception_may_interrupt_another),
		cmocka_unit_test(other_guests_get_their_taken_transfers),
		cmocka_unit_test(overlapping_blocks_share_a_site_and_new_code_does_not),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
