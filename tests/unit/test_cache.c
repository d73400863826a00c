/* The cache tool, on cases worked out on paper. */
#include "support/tables.h"

#define CACHES "core,level,accesses,misses,miss_rate,size,ways,line"

/* One instruction loads from the line that each digit names. */
static struct synth *load_lines(const char *digits)
{
	struct synth *synth = synth_new(NULL);

	synth_stream(synth, 7, 7);
	for (; *digits; digits++)
		synth_access(synth, 0, 0x100000, 0, 8, 64 * (uint64_t)(*digits - '0'), 0);
	return synth;
}

/* Belady's sequence, where FIFO does worse with four lines than with three; then four hits. */
static void policies_side_by_side(void **state)
{
	struct synth *synth = load_lines("1234125123455555");

	(void)state;
	assert_printed(
		table_of(synth, "cache", NULL,
			 ARGS("evict=fifo", "config=three", "l1d=192,3", "config=four", "l1d=256,4",
			      "config=lru", "evict=lru", "dcachesize=256", "dassoc=4")),
		CACHES ",config\n"
		       "0,l1i,16,1,0.0625,16384,8,64,three\n"
		       "0,l1d,16,9,0.5625,192,3,64,three\n"
		       "0,l1i,16,1,0.0625,16384,8,64,four\n"
		       "0,l1d,16,10,0.625,256,4,64,four\n"
		       "0,l1i,16,1,0.0625,16384,8,64,lru\n"
		       "0,l1d,16,8,0.5,256,4,64,lru\n");
	assert_printed(table_of(synth, "cache", "curve", ARGS("curve")),
		       "size,data_misses,data_miss_rate,code_misses,code_miss_rate\n"
		       "64,12,0.75,1,0.0625\n128,12,0.75,1,0.0625\n192,10,0.625,1,0.0625\n"
		       "256,8,0.5,1,0.0625\n384,5,0.3125,1,0.0625\n");
	synth_free(synth);
}

static void an_access_touches_each_of_its_lines(void **state)
{
	struct synth *synth = load_lines("");

	(void)state;
	synth_mapping(synth, "/nonexistent/app", 0x1000, 0x2000);
	synth_access(synth, 0, 0x1000, 0, 8, 0x8000 + 56, 0);
	synth_access(synth, 0, 0x1004, QT_SITE_STORE, 2, 0x9000 + 127, 0);
	assert_printed(table_of(synth, "cache", "insns", ARGS("l2blksize=256")),
		       "pc,l1i_misses,l1d_misses,l2_misses,symbol,disassembly\n"
		       "0x1000,1,1,2,app+0x1000,nop\n0x1004,0,2,1,app+0x1004,nop\n");
	assert_printed(table_of(synth, "cache", "functions", ARGS("l2=on", "l2=off")),
		       "l1i_misses,l1d_misses,function,module\n1,3,,app\n");
	synth_free(synth);
}

static void cores_share_only_the_l3_and_devices_bypass_all(void **state)
{
	struct synth *synth = synth_machine(2);

	(void)state;
	for (uint32_t cpu = 0; cpu < 2; cpu++) {
		synth_access(synth, cpu, 0x1000, 0, 4, 0x9000000, 0);
		synth_device(synth, cpu, "pl011", 0x9000000, 0x9000000);
		synth_access(synth, cpu, 0x1000, 0, 4, 0x40000000, 0);
	}
	assert_printed(table_of(synth, "cache", NULL, ARGS("l3=on")),
		       CACHES "\n0,l1i,2,1,0.5,16384,8,64\n0,l1d,1,1,1,16384,8,64\n"
			      "-1,l3,4,2,0.5,8388608,16,64\n"
			      "1,l1i,2,1,0.5,16384,8,64\n1,l1d,1,1,1,16384,8,64\n");
	assert_printed(table_of(synth, "cache", "totals", ARGS("dtlb=8,2,64K")),
		       "level,accesses,misses,miss_rate,size,ways,line\n"
		       "l1i,4,2,0.5,16384,8,64\nl1d,2,2,1,16384,8,64\n"
		       "itlb,4,2,0.5,262144,4,4096\ndtlb,4,4,1,524288,2,65536\n");
	synth_free(synth);
}

static void threads_share_lines_and_processes_do_not(void **state)
{
	struct synth *synth = load_lines("11");

	(void)state;
	synth_access(synth, synth_stream(synth, 7, 8)->id, 0x100000, 0, 8, 64, 0);
	synth_access(synth, synth_stream(synth, 9, 9)->id, 0x100000, 0, 8, 64, 0);
	assert_printed(table_of(synth, "cache", NULL, NULL),
		       CACHES "\n0,l1i,4,2,0.5,16384,8,64\n0,l1d,4,2,0.5,16384,8,64\n");
	synth_free(synth);
}

/* Lines 1 and 2 take turns. In a cache of one line, each instruction misses every time. */
static void each_configuration_has_its_worst(void **state)
{
	struct synth *synth = synth_new(NULL);

	(void)state;
	synth_stream(synth, 7, 7);
	for (uint64_t i = 0; i < 7; i++)
		synth_access(synth, 0, 0x1000 + 4 * (i % 2), 0, 8, 64 * (1 + i % 2), 0);
	assert_printed(print_tool(synth, "cache",
				  ARGS("top=1", "config=small", "l1d=64,1", "config=big"),
				  (struct qt_report_opts){ .table = "insns" }, 1),
		       "    pc  l1i_misses  l1d_misses  symbol  disassembly  config\n"
		       "0x1000           1           4          nop          small\n"
		       "0x1000           1           1          nop          big\n"
		       "# 2 more rows; --limit 0 shows all\n");
	synth_free(synth);
}

static void bad_options_are_refused_with_the_reason(void **state)
{
	static const char *const cases[][2] = {
		{ "l1d=16K,8,48", "line size must be a power of two" },
		{ "l1i=16K,0", "at least one way" },
		{ "l2=512", "smaller than one set" },
		{ "dcachesize=8000", "multiple of ways times line size" },
		{ "l3=1T", "too many" },
		{ "l1d=big", "SIZE,WAYS,LINE" },
		{ "l1d=1K,2,64,1", "SIZE,WAYS,LINE" },
		{ "dtlb=1e18", "ENTRIES,WAYS,PAGE" },
		{ "evict=mru", "lru|fifo|rand" },
		{ "cores=0", "1 to 4096" },
	};
	struct synth *synth = load_lines("1");

	(void)state;
	for (size_t i = 0; i < QT_COUNT(cases); i++)
		assert_refused(synth, "cache", ARGS(cases[i][0]), cases[i][1]);
	assert_refused(synth, "cache", ARGS("config=a", "config=a"), "twice");
	assert_refused(synth, "cache", ARGS("cores=129", "l2=64M"), "lines in all");
	synth_free(synth);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(policies_side_by_side),
		cmocka_unit_test(an_access_touches_each_of_its_lines),
		cmocka_unit_test(cores_share_only_the_l3_and_devices_bypass_all),
		cmocka_unit_test(threads_share_lines_and_processes_do_not),
		cmocka_unit_test(each_configuration_has_its_worst),
		cmocka_unit_test(bad_options_are_refused_with_the_reason),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
