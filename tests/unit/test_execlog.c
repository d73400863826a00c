/* execlog, and stat on the same traces. */
#include <stdlib.h>
#include <string.h>

#include "support/printed.h"

#define ARGS(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define CSV ((struct qt_report_opts){ .format = QT_FORMAT_CSV })
#define STORY_CUTS 7

struct teller {
	struct synth *synth;
	const struct qt_stream *stream;
	const struct qt_block *block; /* nop; nop; ret */
	unsigned int cuts; /* a bit for each place where a chunk may end */
};

static void maybe_cut(struct teller *teller)
{
	if (teller->cuts & 1)
		synth_cut(teller->synth, teller->stream);
	teller->cuts >>= 1;
}

/* A step with at most one access, whose value is its address plus one. */
static void tell(struct teller *teller, struct path_spec spec, struct qt_site site,
		 uint64_t address)
{
	spec.block = teller->block;
	spec.sites = &site;
	spec.site_count = site.size != 0;
	synth_step(teller->synth, teller->stream, catalog_add_path(teller->synth->trace, &spec),
		   &address, &(uint64_t){ address + 1 });
}

static void tell_register(struct teller *teller, uint32_t number, uint64_t value)
{
	if (qt_trace_info(teller->synth->trace)->events & QT_REGS)
		synth_event(
			teller->synth, teller->stream,
			(struct qt_event){ QT_EVENT_REGISTER, .number = number, .value = value });
}

static struct teller begin(uint32_t events, bool system, unsigned int cuts)
{
	struct qt_info info = { "aarch64", ARGS("story"),   events, QT_ENGINE_INLINE,
				8,	   .system = system };
	struct teller teller = { synth_new(&info), .cuts = cuts };

	teller.stream = synth_stream(teller.synth, 100, 101);
	teller.block =
		synth_block(teller.synth, 0x1000, (uint32_t[]){ A64_NOP, A64_NOP, A64_RET }, 3);
	catalog_define(teller.synth->trace,
		       &(struct qt_definition){ QT_DEFINE_REGISTER, .size = 8, .name = "x0" });
	catalog_define(teller.synth->trace,
		       &(struct qt_definition){ QT_DEFINE_REGISTER, .size = 8, .name = "sp" });
	return teller;
}

/* A whole block; one whose second instruction repeats; one interrupted; and one that faults. */
static struct synth *story(uint32_t events, unsigned int cuts)
{
	struct teller teller = begin(QT_EXEC | QT_MEM | QT_VALUES | events, false, cuts);
	struct qt_site store = { 0, 1, QT_SITE_STORE }, none = { 0 };

	tell(&teller, (struct path_spec){ .insn_count = 3 }, (struct qt_site){ 1, 8 },
	     0xfedcba9876543210);
	maybe_cut(&teller);
	tell_register(&teller, 1, 0x100);
	tell(&teller, (struct path_spec){ .insn_count = 1, .flags = QT_PATH_OPEN },
	     (struct qt_site){ 1, 1, QT_SITE_STORE }, 0x20);
	maybe_cut(&teller);
	tell_register(&teller, 0, 2);
	tell(&teller, (struct path_spec){ .first = 1, .flags = QT_PATH_OPEN | QT_PATH_RESUMED },
	     store, 0x21);
	maybe_cut(&teller);
	tell(&teller, (struct path_spec){ .first = 1, .insn_count = 1, .flags = QT_PATH_RESUMED },
	     store, 0x22);
	tell_register(&teller, 0, 0);
	maybe_cut(&teller);
	tell(&teller, (struct path_spec){ .flags = QT_PATH_OPEN }, store, 0x30);
	maybe_cut(&teller);
	synth_event(teller.synth, teller.stream,
		    (struct qt_event){ QT_EVENT_SIGNAL, .number = 14, .address = 0x1000 });
	tell_register(&teller, 1, 0xf);
	maybe_cut(&teller);
	tell(&teller, (struct path_spec){ .insn_count = 1, .flags = QT_PATH_FAULT }, none, 0);
	maybe_cut(&teller);
	return teller.synth;
}

static void assert_story(uint32_t events, const char *const *args, struct qt_report_opts opts,
			 const char *wanted)
{
	for (unsigned int cuts = 0; cuts < 1U << STORY_CUTS; cuts++) {
		struct synth *synth = story(events, cuts);

		assert_printed(print_tool(synth, "execlog", args, opts, 1), wanted);
		synth_free(synth);
	}
}

static void test_lines_do_not_depend_on_chunks(void **state)
{
	(void)state;
	assert_story(0, NULL, CSV,
		     "cpu,pc,opcode,disassembly,accesses,note,stream\n"
		     "0,0x1000,1f2003d5,nop,,,0\n"
		     "0,0x1004,1f2003d5,nop,load 0xfedcba9876543210/8=0xfedcba9876543211,,0\n"
		     "0,0x1008,c0035fd6,ret,,,0\n"
		     "0,0x1000,1f2003d5,nop,,,0\n"
		     "0,0x1004,1f2003d5,nop,\"store 0x20/1=0x21, store 0x21/1=0x22, store "
		     "0x22/1=0x23\",,0\n"
		     "0,0x1000,1f2003d5,nop,store 0x30/1=0x31,unfinished,0\n"
		     "0,0x1000,1f2003d5,nop,,,0\n"
		     "0,0x1004,1f2003d5,nop,,fault,0\n");
}

static void test_registers_follow_their_instruction(void **state)
{
	(void)state;
	assert_story(QT_REGS, ARGS("ifilter=ret", "afilter=1004"), CSV,
		     "cpu,pc,opcode,disassembly,accesses,registers,note,stream\n"
		     "0,0x1004,1f2003d5,nop,load 0xfedcba9876543210/8=0xfedcba9876543211,,,0\n"
		     "0,0x1008,c0035fd6,ret,,sp=0x100,,0\n"
		     "0,0x1004,1f2003d5,nop,\"store 0x20/1=0x21, store 0x21/1=0x22, store "
		     "0x22/1=0x23\",x0=0x0,,0\n"
		     "0,0x1004,1f2003d5,nop,,,fault,0\n");
	assert_story(QT_REGS, ARGS("ifilter=ret", "reg=X*"), CSV,
		     "cpu,pc,opcode,disassembly,accesses,registers,note,stream\n"
		     "0,0x1008,c0035fd6,ret,,,,0\n");
}

static void test_events_show_in_text(void **state)
{
	(void)state;
	for (unsigned int cuts = 0; cuts < 1U << STORY_CUTS; cuts++) {
		struct synth *synth = story(QT_REGS, cuts);
		char *text = print_tool(synth, "execlog", NULL, (struct qt_report_opts){ 0 }, 2);

		assert_non_null(strstr(text, "unfinished\n# cpu 0: handler for SIGALRM at 0x1000\n"
					     "# cpu 0: registers sp=0xf\n"
					     "  0          0x1000  1f2003d5  nop\n"));
		assert_non_null(strstr(text, "fault\n# cpu 0: ends with status 0\n"));
		free(text);
		synth_free(synth);
	}
}

/* Steps next to an event are written by other code than the rest. */
static void test_plain_steps_look_like_the_others(void **state)
{
	static const struct qt_site sites[] = { { 0, 16 }, { 0, 2, QT_SITE_STORE }, { 2, 4 } };

	(void)state;
	for (uint32_t format = QT_FORMAT_TEXT; format <= QT_FORMAT_JSON; format++) {
		char *texts[2];

		for (int eventful = 0; eventful < 2; eventful++) {
			struct teller teller = begin(QT_EXEC | QT_MEM | QT_VALUES, false, 0);
			const struct qt_path *path =
				synth_path(teller.synth, teller.block, sites, 3);

			for (int shift = 0; shift < 64; shift++) {
				uint64_t numbers[] = { UINT64_MAX >> shift, 1ULL << shift, 0 };

				synth_step(teller.synth, teller.stream, path, numbers, numbers);
				if (eventful)
					synth_event(teller.synth, teller.stream,
						    (struct qt_event){ QT_EVENT_IDLE });
			}
			texts[eventful] =
				print_tool(teller.synth, "execlog", ARGS("bare"),
					   (struct qt_report_opts){ .format = format }, 1);
			synth_free(teller.synth);
		}
		assert_printed(texts[0], texts[1]);
		free(texts[1]);
	}
}

static void test_a_whole_machine(void **state)
{
	struct teller teller = begin(QT_EXEC | QT_MEM, true, 0);
	struct qt_trace *trace = teller.synth->trace;
	struct qt_report_opts opts = { .format = QT_FORMAT_CSV, .table = "exceptions" };

	(void)state;
	catalog_define(trace, &(struct qt_definition){ QT_DEFINE_DEVICE, .name = "u\"art" });
	catalog_define(trace, &(struct qt_definition){ QT_DEFINE_EXCEPTION, .name = "svc" });
	catalog_define(trace, &(struct qt_definition){ QT_DEFINE_EXCEPTION, .name = "irq" });
	tell(&teller, (struct path_spec){ .insn_count = 1 }, (struct qt_site){ 0, 4 }, 0x9018);
	synth_event(teller.synth, teller.stream,
		    (struct qt_event){ QT_EVENT_DEVICE, .value = 0x18 });
	for (uint32_t i = 0; i < 3; i++)
		synth_event(teller.synth, teller.stream,
			    (struct qt_event){ i ? QT_EVENT_INTERRUPT : QT_EVENT_EXCEPTION,
					       .number = i != 0 });
	char *text = print_tool(teller.synth, "execlog", NULL,
				(struct qt_report_opts){ .format = QT_FORMAT_JSON }, 1);

	assert_non_null(strstr(text, "\"size\": 4, \"physical\": \"0x"));
	assert_non_null(strstr(text, ", \"device\": \"u\\\"art\", \"offset\": \"0x18\"}]"));
	free(text);
	assert_printed(print_tool(teller.synth, "stat", NULL, opts, 1),
		       "cause,kind,count\nirq,interrupt,2\nsvc,exception,1\n");
	opts.table = "privileges";
	assert_printed(print_tool(teller.synth, "stat", NULL, opts, 1),
		       "instructions,blocks,loads,stores,bytes_loaded,bytes_stored,privilege\n1,1,"
		       "1,0,4,0,0\n");
	synth_free(teller.synth);
}

static void test_stat_counts_what_retired(void **state)
{
	struct synth *synth = story(0, 5);

	(void)state;
	assert_printed(print_tool(synth, "stat", NULL, CSV, 2),
		       "instructions,blocks,loads,stores,bytes_loaded,bytes_stored\n6,4,1,4,8,4\n");
	synth_free(synth);
}

static uint64_t occurrences(const char *text, const char *word)
{
	uint64_t count = 0;

	for (; (text = strstr(text, word)); text++)
		count++;
	return count;
}

static void test_random_traces_lose_nothing(void **state)
{
	(void)state;
	for (uint64_t seed = 1; seed <= 8; seed++) {
		struct synth *synth = synth_random(seed, 3, 300);
		struct qt_report_opts opts = { sizeof(opts), .format = QT_FORMAT_MEMORY };
		uint64_t instructions = 0, accesses = 0;
		struct qt_report *report;
		const union qt_cell *row;

		for (size_t i = 0; i < synth->chunk_count; i++) {
			instructions += synth->chunks[i].insn_count;
			accesses += synth->chunks[i].access_count;
		}
		assert_int_equal(qt_report_new(&opts, &report, NULL), 0);
		run_into(report, synth, "execlog", NULL, 3);
		for (size_t i = 0; (row = qt_table_row(qt_report_find(report, "insns"), i)); i++) {
			instructions -= !*row[6].text;
			accesses -= occurrences(row[4].text, "address");
		}
		assert_int_equal(instructions, 0);
		assert_int_equal(accesses, 0);
		qt_report_free(report);

		char *alone = print_tool(synth, "execlog", NULL, (struct qt_report_opts){ 0 }, 1);

		assert_printed(print_tool(synth, "execlog", NULL, (struct qt_report_opts){ 0 }, 4),
			       alone);
		free(alone);
		synth_free(synth);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_lines_do_not_depend_on_chunks),
		cmocka_unit_test(test_registers_follow_their_instruction),
		cmocka_unit_test(test_events_show_in_text),
		cmocka_unit_test(test_plain_steps_look_like_the_others),
		cmocka_unit_test(test_a_whole_machine),
		cmocka_unit_test(test_stat_counts_what_retired),
		cmocka_unit_test(test_random_traces_lose_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
