/* hotblocks and hotpages. */
#include <stdlib.h>
#include <string.h>

#include "support/tables.h"

#define PAGES "address,read_cpus,reads,write_cpus,writes,mapping,pid\n"

static void run_block(struct synth *synth, uint64_t pc, uint32_t count)
{
	synth_step(synth, qt_trace_stream(synth->trace, 0),
		   synth_path(synth, synth_block(synth, pc, NULL, count), NULL, 0), NULL, NULL);
}

static void run_part(struct synth *synth, struct path_spec spec)
{
	spec.sites = &(struct qt_site){ 0 };
	synth_step(synth, qt_trace_stream(synth->trace, 0), catalog_add_path(synth->trace, &spec),
		   NULL, NULL);
}

/* Here each step translates its block again. */
static void blocks_rank_by_executions_then_address(void **state)
{
	struct synth *synth = synth_new(NULL);

	(void)state;
	synth_stream(synth, 7, 7);
	synth_mapping(synth, "/nonexistent/app", 0x1000, 0x2000);
	for (const char *block = "baeabdabc"; *block; block++)
		run_block(synth, 0x1000 + 0x100 * (uint64_t)(*block - 'a'), *block == 'e' ? 2 : 1);
	assert_printed(table_of(synth, "hotblocks", NULL, ARGS("inline=on")),
		       "pc,translations,instructions,executions,symbol,retired,share\n"
		       "0x1000,3,1,3,app+0x1000,3,0.3\n"
		       "0x1100,3,1,3,app+0x1100,3,0.3\n"
		       "0x1200,1,1,1,app+0x1200,1,0.1\n"
		       "0x1300,1,1,1,app+0x1300,1,0.1\n"
		       "0x1400,1,2,1,app+0x1400,2,0.2\n");
	synth_free(synth);
}

static void the_blocks_shown_are_the_ones_disassembled(void **state)
{
	struct synth *synth = synth_new(NULL);

	(void)state;
	synth_stream(synth, 7, 7);
	run_block(synth, 0x1000, 1);
	run_block(synth, 0x1000, 1);
	run_block(synth, 0x2000, 3);
	char *text = print_tool(synth, "hotblocks", ARGS("disassemble", "top=1"),
				(struct qt_report_opts){ .sort = "share" }, 1);

	assert_non_null(strstr(text, "0x2008"));
	assert_null(strstr(text, "0x1000"));
	free(text);
	synth_free(synth);
}

static void a_cut_block_counts_what_retired(void **state)
{
	struct synth *synth = synth_new(NULL);

	(void)state;
	synth_stream(synth, 7, 7);
	const struct qt_block *block = synth_block(synth, 0x1000, NULL, 3);

	run_part(synth, (struct path_spec){ block, 0, 1, QT_PATH_FAULT });
	run_part(synth, (struct path_spec){ block, 0, 2, QT_PATH_OPEN });
	run_part(synth, (struct path_spec){ block, 2, 1, QT_PATH_RESUMED });
	assert_printed(table_of(synth, "hotblocks", NULL, NULL),
		       "pc,translations,instructions,executions,symbol,retired,share\n"
		       "0x1000,1,3,2,,4,1\n");
	assert_printed(table_of(synth, "hotblocks", "code", ARGS("disassemble")),
		       "block,pc,executions,disassembly\n"
		       "0x1000,0x1000,2,nop\n0x1000,0x1004,1,nop\n0x1000,0x1008,1,nop\n");
	synth_free(synth);
}

static void pages_name_their_cpus_and_mappings(void **state)
{
	struct synth *synth = synth_new(NULL);

	(void)state;
	for (int32_t tid = 7; tid < 12; tid++)
		synth_stream(synth, tid < 11 ? 7 : 11, tid);
	synth_mapping(synth, NULL, 0x21000, 0x23000);
	for (uint32_t cpu = 0; cpu < 4; cpu++)
		synth_access(synth, cpu, 0x1000, cpu == 2 ? QT_SITE_STORE : 0, 8, 0x22ffc, 0);
	synth_access(synth, 0, 0x1000, QT_SITE_STORE, 1, 0x21000, 0);
	synth_access(synth, 0, 0x1000, QT_SITE_STORE, 1, 0x21001, 0);
	synth_access(synth, 4, 0x1000, 0, 1, 0, 0);
	assert_printed(table_of(synth, "hotpages", NULL, NULL),
		       PAGES "0x22000,\"0-1,3\",3,2,1,[anon],7\n"
			     "0x21000,,0,0,2,[anon],7\n"
			     "0x0,4,1,,0,,11\n");
	assert_printed(table_of(synth, "hotpages", NULL, ARGS("sortby=writes")),
		       PAGES "0x21000,,0,0,2,[anon],7\n"
			     "0x22000,\"0-1,3\",3,2,1,[anon],7\n"
			     "0x0,4,1,,0,,11\n");
	assert_printed(table_of(synth, "hotpages", NULL, ARGS("pagesize=65536", "sortby=address")),
		       PAGES "0x0,4,1,,0,,11\n"
			     "0x20000,\"0-1,3\",3,\"0,2\",3,[anon],7\n");
	assert_refused(synth, "hotpages", ARGS("page-size=3000"), "power of two");
	assert_refused(synth, "hotpages", ARGS("sortby=size"), "reads|writes|address");
	assert_refused(synth, "hotpages", ARGS("io"), "whole machine");
	synth_free(synth);
}

static void a_page_names_all_that_was_mapped_there(void **state)
{
	struct synth *synth = synth_new(NULL);

	(void)state;
	synth_stream(synth, 7, 7);
	struct qt_mapping reserved = { .start = 0x20000,
				       .end = 0x22000,
				       .name = "reserved",
				       .process = qt_trace_process(synth->trace, 0) };

	assert_non_null(catalog_add_mapping(synth->trace, &reserved));
	synth_mapping(synth, "/nonexistent/first", 0x20000, 0x22000);
	synth_access(synth, 0, 0x1000, 0, 1, 0x20000, 0);
	synth_access(synth, 0, 0x1000, 0, 1, 0x21000, 0);
	synth_mapping(synth, "/nonexistent/second", 0x21000, 0x22000);
	synth_mapping(synth, "/nonexistent/second", 0x21000, 0x22000);
	synth_mapping(synth, NULL, 0x22000, 0x23000);
	assert_printed(table_of(synth, "hotpages", NULL, NULL),
		       PAGES "0x20000,0,1,,0,first,7\n0x21000,0,1,,0,\"first,second\",7\n");
	assert_printed(table_of(synth, "hotpages", NULL, ARGS("pagesize=1M")),
		       PAGES "0x0,0,2,,0,\"[anon],first,second\",7\n");
	synth_free(synth);
}

/* The pages are 4 MiB apart, so they fight for one slot, and their path is a long one. */
static void pages_that_collide_keep_their_counts(void **state)
{
	struct synth *synth = synth_new(NULL);
	const struct qt_stream *stream = synth_stream(synth, 7, 7);
	struct qt_site sites[40];
	uint64_t addresses[QT_COUNT(sites)];

	(void)state;
	for (size_t i = 0; i < QT_COUNT(sites); i++) {
		sites[i] = (struct qt_site){ 0, 4, i < 30 ? 0 : QT_SITE_STORE };
		addresses[i] = (1 + i % 2) << 22;
	}
	for (int i = 0; i < 3; i++)
		synth_step(synth, stream,
			   synth_path(synth, synth_block(synth, 0x1000, NULL, 1), sites, 40),
			   addresses, NULL);
	assert_printed(table_of(synth, "hotpages", NULL, NULL),
		       PAGES "0x400000,0,45,0,15,,7\n0x800000,0,45,0,15,,7\n");
	synth_free(synth);
}

static void io_keeps_devices_only(void **state)
{
	struct synth *synth = synth_machine(1);

	(void)state;
	synth_access(synth, 0, 0x1000, 0, 4, 0x40000000, 0);
	synth_access(synth, 0, 0x1000, QT_SITE_STORE, 4, 0x9000018, 0);
	synth_device(synth, 0, "pl011", 0x9000000, 0x9000018);
	synth_access(synth, 0, 0x1000, 0, 4, 0x40000000, 0);
	assert_printed(table_of(synth, "hotpages", NULL, ARGS("io=on")),
		       PAGES "0x9000000,,0,0,1,pl011,0\n");
	assert_printed(table_of(synth, "hotpages", NULL, NULL),
		       PAGES "0x40000000,0,2,,0,,0\n0x9000000,,0,0,1,pl011,0\n");
	synth_free(synth);
}

static void workers_change_nothing(void **state)
{
	struct synth *synth = synth_random(1, 5, 3000);

	(void)state;
	free(table_of(synth, "hotblocks", NULL, NULL));
	free(table_of(synth, "hotpages", NULL, ARGS("page-size=16")));
	synth_free(synth);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(blocks_rank_by_executions_then_address),
		cmocka_unit_test(the_blocks_shown_are_the_ones_disassembled),
		cmocka_unit_test(a_cut_block_counts_what_retired),
		cmocka_unit_test(pages_name_their_cpus_and_mappings),
		cmocka_unit_test(a_page_names_all_that_was_mapped_there),
		cmocka_unit_test(pages_that_collide_keep_their_counts),
		cmocka_unit_test(io_keeps_devices_only),
		cmocka_unit_test(workers_change_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
