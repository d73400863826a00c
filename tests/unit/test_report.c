#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/printed.h"

#define OPTS(...) ((struct qt_report_opts){ __VA_ARGS__ })

static const struct qt_column columns[] = {
	{ "name", QT_COL_TEXT, 5 },
	{ "count", QT_COL_COUNT, 5 },
};
static const union qt_cell rows[][2] = {
	{ { .text = "b" }, { .u64 = 7 } },
	{ { .text = "c" }, { .u64 = 1234 } },
	{ { .text = "a" }, { .u64 = 7 } },
};
static const char *const two_tools[] = { "one", "two", NULL };

static struct qt_table *add_table(struct qt_report *report, const char *tool, const char *name,
				  uint32_t flags, uint64_t limit)
{
	struct qt_table_spec spec = {
		sizeof(spec), name, columns, QT_COUNT(columns), flags, limit
	};
	struct qt_table *table;

	assert_int_equal(qt_report_table(report, tool, &spec, &table), 0);
	return table;
}

static void add_rows(struct qt_table *table)
{
	for (size_t i = 0; i < QT_COUNT(rows); i++)
		assert_int_equal(qt_table_add_row(table, rows[i]), 0);
}

static char *print_rows(struct qt_report_opts opts, uint32_t flags, uint64_t limit)
{
	struct printed printed;

	printed_open(&printed, opts);
	add_rows(add_table(printed.report, "one", "t", flags, limit));
	return printed_close(&printed);
}

static char *print_row(enum qt_format format, const struct qt_table_spec *spec,
		       const union qt_cell *row)
{
	struct printed printed;
	struct qt_table *table;

	printed_open(&printed, OPTS(.format = format));
	assert_int_equal(qt_report_table(printed.report, "one", spec, &table), 0);
	assert_int_equal(qt_table_add_row(table, row), 0);
	return printed_close(&printed);
}

static char *print_types(enum qt_format format, uint32_t flags)
{
	static const struct qt_column all[] = {
		{ "count", QT_COL_COUNT }, { "id", QT_COL_NUMBER },  { "pc", QT_COL_ADDRESS },
		{ "x", QT_COL_REAL },	   { "rate", QT_COL_RATIO }, { "none", QT_COL_REAL },
		{ "list", QT_COL_JSON },   { "text", QT_COL_TEXT },
	};
	const union qt_cell row[] = {
		{ .u64 = UINT64_MAX }, { .i64 = INT64_MIN }, { .u64 = 0xab },	   { .real = 0.1 },
		{ .real = 0.125 },     { .real = NAN },	     { .text = "[1, 2]" }, { .text = NULL },
	};
	struct qt_table_spec spec = { sizeof(spec), "t", all, QT_COUNT(all), flags };

	return print_row(format, &spec, row);
}

static void test_types(void **state)
{
	(void)state;
	assert_printed(print_types(QT_FORMAT_TEXT, QT_TABLE_VERTICAL),
		       "count  18,446,744,073,709,551,615\n"
		       "id     -9223372036854775808\n"
		       "pc     0xab\n"
		       "x      0.100\n"
		       "rate   12.50%\n"
		       "none   -\n"
		       "list   [1, 2]\n"
		       "text\n");
	assert_printed(print_types(QT_FORMAT_CSV, 0),
		       "count,id,pc,x,rate,none,list,text\n"
		       "18446744073709551615,-9223372036854775808,0xab,0.1,0.125,,\"[1, 2]\",\n");
	assert_printed(
		print_types(QT_FORMAT_JSON, 0),
		"{\n\"t\": [\n{\"count\": 18446744073709551615, \"id\": -9223372036854775808, "
		"\"pc\": \"0xab\", \"x\": 0.1, \"rate\": 0.125, \"none\": null, "
		"\"list\": [1, 2], \"text\": \"\"}\n]\n}\n");
}

static char *print_change(enum qt_format format)
{
	static const struct qt_column both[] = { { "line", QT_COL_NUMBER },
						 { "calls_change", QT_COL_NUMBER } };
	const union qt_cell row[] = { { .i64 = 1234 }, { .i64 = -123456 } };
	struct qt_table_spec spec = { sizeof(spec), "t", both, QT_COUNT(both) };

	return print_row(format, &spec, row);
}

static void test_text_groups_the_digits_of_a_change(void **state)
{
	(void)state;
	assert_printed(print_change(QT_FORMAT_TEXT), "line  calls_change\n1234      -123,456\n");
	assert_printed(print_change(QT_FORMAT_CSV), "line,calls_change\n1234,-123456\n");
}

static void test_rows_past_the_limit_are_only_counted_unless_sorted(void **state)
{
	(void)state;
	for (int sorts = 0; sorts < 2; sorts++) {
		struct printed printed;

		printed_open(&printed, OPTS(.sort = sorts ? "count" : NULL));
		struct qt_table *table = add_table(printed.report, "one", "t", 0, 2);

		for (size_t i = 0; i < QT_COUNT(rows); i++) {
			assert_int_equal(qt_table_only_counts(table), i == 2 && !sorts);
			assert_int_equal(qt_table_add_row(table, rows[i]), 0);
		}
		free(printed_close(&printed));
	}
}

static void test_limits(void **state)
{
	(void)state;
	assert_printed(print_rows(OPTS(0), 0, 1),
		       "name  count\nb         7\n# 2 more rows; --limit 0 shows all\n");
	assert_printed(print_rows(OPTS(.limit = QT_ALL_ROWS), 0, 1),
		       "name  count\nb         7\nc     1,234\na         7\n");
	assert_printed(print_rows(OPTS(.format = QT_FORMAT_CSV), 0, 1),
		       "name,count\nb,7\nc,1234\na,7\n");
	assert_printed(print_rows(OPTS(.format = QT_FORMAT_CSV, .limit = 1), 0, 0),
		       "name,count\nb,7\n");
	assert_printed(print_rows(OPTS(.limit = 1), QT_TABLE_STREAMED, 0),
		       "name   count\nb          7\n# more rows follow; --limit 0 shows all\n");
	assert_printed(print_rows(OPTS(.limit = 3), QT_TABLE_STREAMED, 0),
		       "name   count\nb          7\nc      1,234\na          7\n");
}

static void test_sorting(void **state)
{
	static const char *const cases[][2] = {
		{ "count", "name,count\nc,1234\nb,7\n" },
		{ "count:asc", "name,count\nb,7\na,7\n" },
		{ "count:asc,name", "name,count\na,7\nb,7\n" },
		{ "name:desc", "name,count\nc,1234\nb,7\n" },
	};

	(void)state;
	for (size_t i = 0; i < QT_COUNT(cases); i++)
		assert_printed(
			print_rows(OPTS(.format = QT_FORMAT_CSV, .sort = cases[i][0], .limit = 2),
				   0, 0),
			cases[i][1]);
}

static char *print_text(enum qt_format format, const char *text)
{
	struct qt_buffer line = { 0 };
	struct printed printed;

	printed_open(&printed, OPTS(.format = format));
	struct qt_table *table = add_table(printed.report, "one", "t", QT_TABLE_STREAMED, 0);

	assert_int_equal(
		qt_table_format_cells(table, 0, 1, &(union qt_cell){ .text = text }, &line), 0);
	free(printed_close(&printed));
	*qt_buffer_reserve(&line, 1) = '\0';
	return line.data;
}

static void test_escaping(void **state)
{
	/* What is given; then text, CSV and JSON. */
	static const char *const cases[][4] = {
		{ "a,\"b\"\\", "a,\"b\"\\  ", "\"a,\"\"b\"\"\\\",", "\"a,\\\"b\\\"\\\\\"" },
		{ "\033[2J\n", "\\x1b[2J\\n  ", "\\x1b[2J\\n,", "\"\\u001b[2J\\n\"" },
		{ "=1+1", "=1+1   ", "'=1+1,", "\"=1+1\"" },
		{ " @x", " @x    ", "' @x,", "\" @x\"" },
		{ "-2+3", "-2+3   ", "'-2+3,", "\"-2+3\"" },
		{ "-2", "-2     ", "-2,", "\"-2\"" },
		{ "é日", "é日    ", "é日,", "\"é日\"" },
		{ "\xc2\x9b", "\\u009b  ", "\\u009b,", "\"\\u009b\"" },
		{ "\xe2\x80\xa8", "\\u2028  ", "\\u2028,", "\"\\u2028\"" },
		{ "\xc0\xaf", "\\xc0\\xaf  ", "\\xc0\\xaf,", "\"\\\\xc0\\\\xaf\"" },
		{ "\xed\xa0\x80", "\\xed\\xa0\\x80  ", "\\xed\\xa0\\x80,",
		  "\"\\\\xed\\\\xa0\\\\x80\"" },
		{ "\xe6", "\\xe6   ", "\\xe6,", "\"\\\\xe6\"" },
	};

	(void)state;
	for (size_t i = 0; i < QT_COUNT(cases); i++) {
		char json[64];

		snprintf(json, sizeof(json), "{\"name\": %s, ", cases[i][3]);
		assert_printed(print_text(QT_FORMAT_TEXT, cases[i][0]), cases[i][1]);
		assert_printed(print_text(QT_FORMAT_CSV, cases[i][0]), cases[i][2]);
		assert_printed(print_text(QT_FORMAT_JSON, cases[i][0]), json);
	}
}

static char *print_mixed(struct qt_report_opts opts)
{
	struct printed printed;

	opts.tools = two_tools;
	opts.limit = 2;
	printed_open(&printed, opts);
	struct qt_table *first = add_table(printed.report, "two", "log", QT_TABLE_STREAMED, 0);
	struct qt_table *second = add_table(printed.report, "two", "other", QT_TABLE_STREAMED, 0);

	add_table(printed.report, "two", "silent", QT_TABLE_STREAMED, 0);
	assert_int_equal(qt_table_add_row(second, rows[2]), 0);
	assert_int_equal(qt_table_add_row(first, rows[0]), 0);
	assert_int_equal(qt_table_add_row(second, rows[0]), 0);
	assert_int_equal(qt_table_add_row(add_table(printed.report, "one", "sums", 0, 0), rows[1]),
			 0);
	return printed_close(&printed);
}

static void test_several_tools(void **state)
{
	(void)state;
	assert_printed(print_mixed(OPTS(.format = QT_FORMAT_JSON)),
		       "{\n\"two.log\": [\n{\"name\": \"b\", \"count\": 7}\n],\n"
		       "\"two.other\": [\n{\"name\": \"a\", \"count\": 7},\n{\"name\": \"b\", "
		       "\"count\": 7}\n],\n"
		       "\"two.silent\": [],\n"
		       "\"one.sums\": [\n{\"name\": \"c\", \"count\": 1234}\n]\n}\n");
	assert_printed(print_mixed(OPTS(.format = QT_FORMAT_CSV)), "name,count\nc,1234\n");
	assert_printed(print_mixed(OPTS(.format = QT_FORMAT_CSV, .table = "two.other")),
		       "name,count\na,7\nb,7\n");
	assert_printed(print_mixed(OPTS(.table = "sums")), "one.sums:\nname  count\nc     1,234\n");
}

static void add_formatted(struct qt_table *table, const char *note)
{
	struct qt_buffer buffer = { 0 };

	for (size_t i = 0; i < QT_COUNT(rows); i++) {
		assert_int_equal(qt_table_format_cells(table, 0, 1, rows[i], &buffer), 0);
		assert_int_equal(qt_table_format_cells(table, 1, 1, rows[i] + 1, &buffer), 0);
		if (note)
			assert_int_equal(qt_table_format_note(table, note, &buffer), 0);
	}
	assert_int_equal(qt_table_add_formatted(table, buffer.data, buffer.size), 0);
	free(buffer.data);
}

static void test_formatted_rows_equal_plain_ones(void **state)
{
	(void)state;
	for (uint32_t format = QT_FORMAT_TEXT; format <= QT_FORMAT_JSON; format++) {
		for (uint64_t limit = 0; limit <= 4; limit++) {
			struct qt_report_opts opts = { .format = format, .limit = limit };
			char *wanted = print_rows(opts, QT_TABLE_STREAMED, 0);
			struct printed printed;

			printed_open(&printed, opts);
			struct qt_table *table =
				add_table(printed.report, "one", "t", QT_TABLE_STREAMED, 0);

			add_formatted(table, format == QT_FORMAT_TEXT ? NULL : "unseen");
			assert_int_equal(qt_table_full(table), limit == 1 || limit == 2);
			assert_printed(printed_close(&printed), wanted);
			free(wanted);
		}
	}
}

static void test_notes_are_not_rows(void **state)
{
	struct printed printed;

	(void)state;
	printed_open(&printed, OPTS(.limit = 2));
	add_formatted(add_table(printed.report, "one", "t", QT_TABLE_STREAMED, 0), "x\n");
	assert_printed(printed_close(&printed),
		       "name   count\nb          7\n# x\\n\nc      1,234\n# x\\n\n"
		       "# more rows follow; --limit 0 shows all\n");
}

static void test_reading_back(void **state)
{
	struct printed printed;

	(void)state;
	printed_open(&printed,
		     OPTS(.format = QT_FORMAT_MEMORY, .tools = two_tools, .sort = "name"));
	add_rows(add_table(printed.report, "one", "t", 0, 1));
	add_formatted(add_table(printed.report, "two", "t", QT_TABLE_STREAMED, 0), "unseen");
	assert_int_equal(qt_report_finish(printed.report, NULL), 0);
	for (size_t i = 0; i < 2; i++) {
		const struct qt_table *table = qt_report_table_at(printed.report, i);

		assert_string_equal(qt_table_describe(table)->name, i ? "two.t" : "one.t");
		assert_ptr_equal(qt_report_find(printed.report, qt_table_describe(table)->name),
				 table);
		assert_int_equal(qt_table_row_count(table), 3);
		assert_string_equal(qt_table_row(table, 0)[0].text, "a");
		assert_int_equal(qt_table_row(table, 2)[1].u64, 1234);
		assert_null(qt_table_row(table, 3));
	}
	assert_null(qt_report_table_at(printed.report, 2));
	assert_printed(printed_close(&printed), "");
}

static void assert_fails(struct qt_report_opts opts, uint32_t flags, const char *message)
{
	struct qt_table_spec spec = { sizeof(spec), "t", columns, QT_COUNT(columns), flags };
	struct qt_report *report;
	struct qt_table *table;
	struct qt_error error;

	opts.size = sizeof(opts);
	opts.out = fopen("/dev/full", "w");
	if (!qt_report_new(&opts, &report, &error)) {
		if (!qt_report_table(report, "one", &spec, &table))
			add_rows(table);
		assert_true(qt_report_finish(report, &error) < 0);
	}
	assert_non_null(strstr(error.message, message));
	qt_report_free(report);
	fclose(opts.out);
}

static void test_failures(void **state)
{
	(void)state;
	assert_fails(OPTS(0), 0, "No space left");
	assert_fails(OPTS(.format = QT_FORMAT_JSON), QT_TABLE_STREAMED, "No space left");
	assert_fails(OPTS(.table = "u"), 0, "no table 'u'; there are: t");
	assert_fails(OPTS(.sort = "size"), 0,
		     "no column 'size' to sort by; there are: name, count");
	assert_fails(OPTS(.sort = "name:up"), 0, "COLUMN:asc");
	assert_fails(OPTS(.sort = "name"), QT_TABLE_STREAMED, "cannot be sorted");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_types),
		cmocka_unit_test(test_text_groups_the_digits_of_a_change),
		cmocka_unit_test(test_rows_past_the_limit_are_only_counted_unless_sorted),
		cmocka_unit_test(test_limits),
		cmocka_unit_test(test_sorting),
		cmocka_unit_test(test_escaping),
		cmocka_unit_test(test_several_tools),
		cmocka_unit_test(test_formatted_rows_equal_plain_ones),
		cmocka_unit_test(test_notes_are_not_rows),
		cmocka_unit_test(test_reading_back),
		cmocka_unit_test(test_failures),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
