/* An analysis whose table is the options that it was given. */
#include <qtrail.h>

#ifndef NAME
#define NAME "echo"
#endif

static int echo_option(struct qt_run *run, void *state, const char *name, const char *value)
{
	static const struct qt_column columns[] = { { "name", QT_COL_TEXT },
						    { "value", QT_COL_TEXT } };
	static const struct qt_table_spec spec = { sizeof(spec), "options", columns, 2 };
	struct qt_table **table = state;
	int err = *table ? 0 : qt_run_table(run, &spec, table);

	if (name[0] == 'f')
		qt_run_flag(run);
	return err ? err
		   : qt_table_add_row(*table,
				      (union qt_cell[]){ { .text = name }, { .text = value } });
}

const struct qt_analysis qt_analysis_main = {
	.size = sizeof(struct qt_analysis),
#ifdef FUTURE
	.api = QT_API_VERSION + 1,
#else
	.api = QT_API_VERSION,
#endif
	.name = NAME,
	.summary = "repeat options",
	.options =
		(const struct qt_option[]){
			{ "shape", "LIST", "any text" },
			{ "count", "N", "also the name of a shared option" },
			{ "e", "TEXT", "a letter" },
			{ "loud", NULL, "a switch" },
			{ "flag", NULL, "fail the check" },
			{ NULL },
		},
	.state_size = sizeof(struct qt_table *),
	.option = echo_option,
};
