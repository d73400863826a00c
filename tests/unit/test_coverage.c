/* coverage and drcov on code with no file; and the sizes of instructions that never ran. */
#include <stdlib.h>
#include <string.h>

#include "arch/sweep.h"
#include "support/stored.h"
#include "support/tables.h"

#define EDGES "module,address,executions,symbol,to_module,to_address,to_symbol\n"

static void load(struct synth *synth, uint64_t base)
{
	struct qt_mapping mapping = {
		.start = base,
		.end = base + 0x1000,
		.bias = base,
		.process = qt_trace_process(synth->trace, 0),
		.module = catalog_add_module(synth->trace, "/no,such/lib", (uint8_t[1]){ 0 }, 0),
		.name = "lib",
	};

	assert_non_null(catalog_add_mapping(synth->trace, &mapping));
}

static void run(struct synth *synth, uint64_t pc, uint32_t last, uint32_t count)
{
	const uint32_t words[] = { A64_NOP, A64_NOP, last };
	const struct qt_block *block = synth_block(synth, pc, words + 3 - count, count);

	synth_step(synth, qt_trace_stream(synth->trace, 0), synth_path(synth, block, NULL, 0), NULL,
		   NULL);
	synth_cut(synth, qt_trace_stream(synth->trace, 0));
}

/* 0: nop; 4: nop; 8: b.ne 4; c: br; and the exit at 0x100 or 0x200. */
static struct synth *loop(uint64_t base, int turns, uint64_t exit)
{
	struct synth *synth = synth_new(NULL);

	synth_stream(synth, 7, 7);
	load(synth, base);
	run(synth, base, A64_B_NE(-4), 3);
	while (--turns)
		run(synth, base + 4, A64_B_NE(-4), 2);
	run(synth, base + 12, A64_BR, 1);
	run(synth, base + exit, A64_SVC, 1);
	return synth;
}

static void blocks_are_cut_where_branches_lead(void **state)
{
	struct synth *synth = loop(0x10000, 3, 0x100);

	(void)state;
	assert_printed(table_of(synth, "coverage", "blocks", ARGS("blocks")),
		       "module,address,executions,symbol,size\nlib,0x0,1,lib+0x0,4\n"
		       "lib,0x4,3,lib+0x4,8\nlib,0xc,1,lib+0xc,4\nlib,0x100,1,lib+0x100,4\n");
	assert_printed(table_of(synth, "coverage", "branches", ARGS("branches")),
		       "module,address,executions,symbol,taken,not_taken,file,line\n"
		       "lib,0x8,3,lib+0x8,2,1,,0\n");
	synth_free(synth);
}

static void union_and_difference_ignore_load_addresses(void **state)
{
	struct synth *synth = loop(0x10000, 3, 0x100);
	struct synth *other = loop(0x50000, 1, 0x200);

	(void)state;
	stored_write(other, (struct writer_opts){ .path = "other.data" });
	assert_printed(table_of(other, "coverage", NULL, NULL),
		       "kind,covered,total,share\ninstructions,5,5,1\nblocks,4,4,1\n"
		       "edges,2,3,0.66666666666666663\nfunctions,0,0,\nlines,0,0,\n"
		       "branches,1,2,0.5\n");
	assert_printed(table_of(synth, "coverage", "edges", ARGS("edges", "union=other.data")),
		       EDGES
		       "lib,0x8,2,lib+0x8,lib,0x4,lib+0x4\nlib,0x8,2,lib+0x8,lib,0xc,lib+0xc\n"
		       "lib,0xc,1,lib+0xc,lib,0x100,lib+0x100\n"
		       "lib,0xc,1,lib+0xc,lib,0x200,lib+0x200\n");
	assert_printed(table_of(synth, "coverage", "edges", ARGS("edges", "minus=other.data")),
		       EDGES
		       "lib,0x8,2,lib+0x8,lib,0x4,lib+0x4\nlib,0x8,0,lib+0x8,lib,0xc,lib+0xc\n"
		       "lib,0xc,1,lib+0xc,lib,0x100,lib+0x100\n");
	assert_printed(table_of(synth, "coverage", "edges", ARGS("edges", "module=libc*")), EDGES);
	assert_refused(synth, "coverage", ARGS("minus=missing.data"), "missing.data");
	assert_refused(synth, "export-lcov", ARGS("output=out.info"), "-g");
	synth_free(other);
	synth_free(synth);
}

static void drcov_modules_stay_under_4_gib(void **state)
{
	static const char wanted[] = "DRCOV VERSION: 2\nDRCOV FLAVOR: drcov\n"
				     "Module Table: version 2, count 4\n"
				     "Columns: id, base, end, entry, path\n"
				     "0, 0x10000, 0x11000, 0x0, /no_such/lib\n"
				     "1, 0x200010000, 0x200011000, 0x0, /no_such/lib\n"
				     "2, 0x8000000, 0x8000148, 0x0, [anon]\n"
				     "3, 0x500000000, 0x500000004, 0x0, [anon]\n"
				     "BB Table: 4 bbs\n"
				     "\x20\0\0\0\x0c\0\0\0"
				     "\x30\0\0\0\x04\0\1\0"
				     "\x40\1\0\0\x08\0\2\0"
				     "\0\0\0\0\x04\0\3\0";
	struct synth *synth = synth_new(NULL);

	(void)state;
	synth_stream(synth, 7, 7);
	load(synth, 0x10000);
	load(synth, 0x200010000);
	run(synth, 0x500000000, A64_BR, 1);
	run(synth, 0x200010030, A64_BR, 1);
	run(synth, 0x8000140, A64_BR, 2);
	run(synth, 0x10020, A64_BR, 3);
	run(synth, 0x10020, A64_BR, 3);
	free(table_of(synth, "export-drcov", NULL, ARGS("output=out.drcov")));

	struct sink got = slurp("out.drcov");

	assert_int_equal(got.size, sizeof(wanted) - 1);
	assert_memory_equal(got.data, wanted, got.size);
	free(got.data);
	synth_free(synth);
}

#define CODE(isa, bytes)                                 \
	{                                                \
		QT_ISA_##isa, (bytes), sizeof(bytes) - 1 \
	}

static void instruction_sizes(void **state)
{
	static const struct {
		enum qt_isa isa;
		const char *bytes;
		size_t size;
	} cases[] = {
		CODE(X86_64, "\x48\xb8\1\2\3\4\5\6\7\10"), /* movabs */
		CODE(X86_64, "\x66\xc7\x44\x24\x08\1\2"), /* movw $imm, 8(%rsp) */
		CODE(X86_64, "\xf7\x05\1\2\3\4\5\6\7\10"), /* testl $imm, disp(%rip) */
		CODE(X86_64, "\xf7\xd8"), /* neg */
		CODE(X86_64, "\xc5\xf8\x77"), /* vzeroupper */
		CODE(X86_64, "\x62\xf3\x7d\x48\x3f\x47\1\4"), /* vpcmpneqb */
		CODE(X86_32, "\xc4\x06"), /* les */
		CODE(X86_32, "\x40"), /* inc */
		CODE(X86_16, "\x8b\x06\1\2"), /* mov disp16, %ax */
		CODE(THUMB, "\xfe\xe7"),
		CODE(THUMB, "\x00\xe8\0\0"),
		CODE(RISCV64, "\x82\x80"),
		CODE(S390X, "\xc0\xe5\0\0\0\0"),
	};

	(void)state;
	for (size_t i = 0; i < QT_COUNT(cases); i++) {
		const uint8_t *bytes = (const uint8_t *)cases[i].bytes;

		assert_int_equal(arch_insn_size(cases[i].isa, false, bytes, cases[i].size + 1),
				 cases[i].size);
		assert_int_equal(arch_insn_size(cases[i].isa, false, bytes, cases[i].size - 1), 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(blocks_are_cut_where_branches_lead),
		cmocka_unit_test(union_and_difference_ignore_load_addresses),
		cmocka_unit_test(drcov_modules_stay_under_4_gib),
		cmocka_unit_test(instruction_sizes),
	};

	return cmocka_run_group_tests(tests, stored_enter, stored_leave);
}
