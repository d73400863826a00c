/* lockstep, on traces written as strings. */
#include <stdlib.h>
#include <string.h>

#include "support/tables.h"

#define DIFFERENCES "difference,stream,position,kind,pc,symbol,disassembly,a,b\n"
#define REJOINS "difference,rejoined,a_skipped,b_skipped,pc,symbol\n"
#define SUMMARY "differences,streams,instructions,compared\n"

/*
 * A letter is a block of four instructions, in a module loaded at @base: a is at 0, b at 0x100...
 * A capital is the same code as four blocks. A digit is a store to that word of the module, and
 * ! and ? are stores of 1 and of a pointer. | ends the chunk, and > turns to the other thread.
 */
static void play(struct synth *synth, const char *script, uint64_t base)
{
	for (uint32_t thread = 0; *script; script++) {
		const struct qt_stream *stream = qt_trace_stream(synth->trace, thread);
		uint64_t pc = base + 0x100 * (uint64_t)((*script | ' ') - 'a');
		uint32_t size = *script >= 'a' ? 4 : 1;

		if (*script == '|' || *script == '>') {
			synth_cut(synth, stream);
			thread ^= *script == '>';
		} else if (*script == '!' || *script == '?') {
			synth_access(synth, thread, base + 0x2000, QT_SITE_STORE, 8, base + 0x3000,
				     *script == '!' ? 1 : base + 8);
		} else if (*script <= '9') {
			synth_access(synth, thread, base + 0x2000, QT_SITE_STORE, 8,
				     base + 0x3000 + 8 * (uint64_t)(*script - '0'), 0);
		} else {
			for (uint64_t at = 0; at < 4; at += size)
				synth_step(synth, stream,
					   synth_path(synth,
						      synth_block(synth, pc + 4 * at, NULL, size),
						      NULL, 0),
					   NULL, NULL);
		}
	}
}

static struct synth *trace_of(const char *script, uint64_t base)
{
	struct synth *synth = synth_new(NULL);
	struct qt_mapping mapping = {
		.start = base,
		.end = base + 0x4000,
		.bias = base,
		.process = synth_stream(synth, 7, 7)->process,
		.module =
			catalog_add_module(synth->trace, "/nonexistent/app", (uint8_t[1]){ 0 }, 0),
		.name = "app",
	};

	assert_non_null(catalog_add_mapping(synth->trace, &mapping));
	if (strchr(script, '>'))
		synth_stream(synth, 7, 8);
	play(synth, script, base);
	return synth;
}

/* Frees both. */
static char *compare_traces(struct synth *a, struct synth *b, struct qt_lockstep_opts opts,
			    const char *table, int result)
{
	struct qt_source *sources[] = { synth_source(a, NULL), synth_source(b, NULL) };
	struct printed printed;

	opts.size = sizeof(opts);
	printed_open(&printed, (struct qt_report_opts){ .format = QT_FORMAT_CSV, .table = table });
	assert_int_equal(qt_lockstep(sources[0], sources[1], &opts, printed.report, NULL), result);
	qt_source_close(sources[0]);
	qt_source_close(sources[1]);
	synth_free(a);
	synth_free(b);
	return printed_close(&printed);
}

static char *compare(const char *a, const char *b, struct qt_lockstep_opts opts, const char *table,
		     int result)
{
	return compare_traces(trace_of(a, 0x10000), trace_of(b, 0x70000), opts, table, result);
}

static const struct qt_lockstep_opts usual;

static void loads_blocks_and_chunks_do_not_matter(void **state)
{
	(void)state;
	assert_printed(compare("ab|c1?d", "A|bC|1?|d", usual, "summary", 0),
		       SUMMARY "0,1,18,\"exec,mem,values\"\n");
}

static void a_branch_parts_and_rejoins(void **state)
{
	(void)state;
	assert_printed(compare("abcxy|z", "ab|dEx|yz", usual, "differences", 1),
		       DIFFERENCES "1,0,7,flow,0x1010c,app+0x10c,nop,goes to 0x10200 app+0x200,"
				   "goes to 0x70300 app+0x300\n");
	assert_printed(compare("abcxy|z", "ab|dEx|yz", usual, "rejoins", 1),
		       REJOINS "1,yes,4,8,0x11700,app+0x1700\n");
	assert_printed(
		compare("efabc", "efabd", (struct qt_lockstep_opts){ .context = 3 }, "before", 1),
		"difference,position,pc,instructions,symbol\n"
		"1,4,0x10500,4,app+0x500\n1,8,0x10000,4,app+0x0\n1,12,0x10100,4,app+0x100\n");
}

static void a_rejoin_needs_more_than_chance_within_the_window(void **state)
{
	(void)state;
	assert_printed(compare("abbbxy", "abxy", usual, "rejoins", 1),
		       REJOINS "1,yes,8,0,0x11700,app+0x1700\n");
	assert_printed(compare("abhc", "adhe", usual, "rejoins", 1), REJOINS "1,no,0,0,0x0,\n");
	assert_printed(
		compare("abbbbbxy", "axy", (struct qt_lockstep_opts){ .window = 16 }, "rejoins", 1),
		REJOINS "1,no,0,0,0x0,\n");
}

static void data_differs_only_if_it_is_compared(void **state)
{
	(void)state;
	assert_printed(compare("a1b!cxy0z", "a2b0dxy0",
			       (struct qt_lockstep_opts){ .differences = 9 }, "differences", 1),
		       DIFFERENCES
		       "1,0,4,address,0x12000,app+0x2000,nop,store 8 at 0x13008 = 0x0,"
		       "store 8 at 0x73010 = 0x0\n"
		       "2,0,9,value,0x12000,app+0x2000,nop,store 8 at 0x13000 = 0x1,"
		       "store 8 at 0x73000 = 0x0\n"
		       "3,0,9,flow,0x12000,app+0x2000,nop,goes to 0x10200 app+0x200,"
		       "goes to 0x70300 app+0x300\n"
		       "4,0,22,end,0x12000,app+0x2000,nop,goes to 0x11900 app+0x1900,exit 0\n");
	assert_printed(
		compare("a!", "a0", (struct qt_lockstep_opts){ .events = QT_MEM }, "summary", 0),
		SUMMARY "0,1,5,\"exec,mem\"\n");
	assert_printed(
		compare("a1", "a2", (struct qt_lockstep_opts){ .events = QT_EXEC }, "summary", 0),
		SUMMARY "0,1,5,exec\n");
}

/* The window is so small that most of each thread waits in a file. */
static void threads_may_interleave_differently(void **state)
{
	struct qt_lockstep_opts opts = { .events = QT_EXEC, .window = 5 };

	(void)state;
	assert_printed(compare("abc|def>uvw|xyz", ">uv|wxyz>abcd|ef", opts, "summary", 0),
		       SUMMARY "0,2,48,exec\n");
	assert_printed(compare("abc|def>uvw|xyz", ">uv|wxyy>abcd|ef", opts, "differences", 1),
		       DIFFERENCES "1,1,19,flow,0x1180c,app+0x180c,nop,goes to 0x11900 app+0x1900,"
				   "goes to 0x71800 app+0x1800\n");
	assert_printed(compare("a", "a>b", opts, "differences", 1),
		       DIFFERENCES "1,1,0,end,0x0,,,nothing more in the trace,"
				   "goes to 0x70100 app+0x100\n");
}

static void faults_repeats_and_registers(void **state)
{
	struct synth *changed = synth_random(5, 3, 2000);
	uint64_t total = changed->feed.total_insns;
	struct qt_event *last = NULL;
	char wanted[128];

	(void)state;
	snprintf(wanted, sizeof(wanted), SUMMARY "0,3,%llu,\"exec,mem,values,regs\"\n",
		 (unsigned long long)total);
	assert_printed(compare_traces(synth_random(5, 3, 2000), synth_random(5, 3, 2000), usual,
				      "summary", 0),
		       wanted);
	for (const struct qt_chunk *chunk = changed->chunks; !last; chunk++) {
		for (uint32_t i = 0; i < chunk->event_count; i++) {
			if (chunk->events[i].kind == QT_EVENT_REGISTER)
				last = (struct qt_event *)&chunk->events[i];
		}
	}
	last->value = 0xabc;
	snprintf(wanted, sizeof(wanted), ",x%u = 0xabc\n", last->number);

	char *text = compare_traces(synth_random(5, 3, 2000), changed, usual, "differences", 1);

	assert_non_null(strstr(text, ",register,"));
	assert_non_null(strstr(text, wanted));
	free(text);
}

static void missing_events_are_refused(void **state)
{
	(void)state;
	free(compare("a", "a", (struct qt_lockstep_opts){ .events = QT_REGS }, NULL, -QT_EMISSING));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(loads_blocks_and_chunks_do_not_matter),
		cmocka_unit_test(a_branch_parts_and_rejoins),
		cmocka_unit_test(a_rejoin_needs_more_than_chance_within_the_window),
		cmocka_unit_test(data_differs_only_if_it_is_compared),
		cmocka_unit_test(threads_may_interleave_differently),
		cmocka_unit_test(faults_repeats_and_registers),
		cmocka_unit_test(missing_events_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
