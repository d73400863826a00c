#include "live/taps.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "catalog/catalog.h"
#include "catalog/naming.h"

/* A whole path, since the guest may change its folder before it execs; then the arguments. */
static int write_hook(const char *spec, FILE *out, struct qt_error *error)
{
	int length = (int)strcspn(spec, ",");
	char given[PATH_MAX];
	char path[PATH_MAX];

	snprintf(given, sizeof(given), "%.*s", length, spec);
	if (!realpath(given, path))
		return qt_fail(error, QT_ENOENT, "cannot find the hook %s: %s", given,
			       strerror(errno));
	fprintf(out, "%s%c%s%c", path, 0, spec + length, 0);
	return 0;
}

static int post_hooks(struct board *board, const char *const *specs, struct qt_error *error)
{
	char *text = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&text, &size);
	int err = 0;

	for (; out && *specs && !err; specs++)
		err = write_hook(*specs, out, error);
	if (out && !fclose(out))
		board->hooks = board_add(board, size + 1);
	if (board->hooks)
		memcpy(board_at(board, board->hooks), text, size);
	free(text);
	return err || board->hooks ? err : qt_fail(error, QT_ENOMEM, "out of memory");
}

int taps_open(struct session *session, struct qt_error *error)
{
	const struct qt_launch_opts *launch = &session->config.launch;
	struct pipe_header *header = session->pipe.header;
	bool has_hooks = launch->hooks && launch->hooks[0];

	header->board = -1;
	if (!has_hooks)
		return 0;
	session->board = segment_create(BOARD_BYTES, &header->board);
	if (!session->board)
		return qt_fail(error, QT_ENOMEM, "cannot make shared memory: %s", strerror(errno));
	session->board->reads_flags = has_hooks;
	return has_hooks ? post_hooks(session->board, launch->hooks, error) : 0;
}

int taps_begin(struct session *session, struct qt_error *error)
{
	(void)error;
	if (session->board)
		session->board->began = session->began;
	return 0;
}

void taps_close(struct session *session)
{
	segment_detach(session->board);
}

static void answer_symbol(const struct qt_trace *trace, const struct qt_mapping *mapping,
			  uint64_t address, struct symbol_answer *answer)
{
	uint64_t offset;
	const struct qt_symbol *symbol = naming_symbol_at(trace, mapping, address, &offset);

	answer->start = address - offset;
	answer->size = symbol ? MAX_OF(symbol->size, offset + 1) : 1;
	snprintf(answer->name, sizeof(answer->name), "%s", symbol ? symbol->name : "");
}

int taps_answer(struct session *session, const struct qt_process *process,
		const struct qt_mapping *mapping, const struct message_question *question,
		void *answer, struct qt_error *error)
{
	(void)process;
	if (!session->board || question->kind != QUESTION_SYMBOL)
		return wire_damaged(error, "a question");
	answer_symbol(session->feed.trace, mapping, question->address, answer);
	return 0;
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct board_counter *)a)->name,
		      ((const struct board_counter *)b)->name);
}

static bool define_sums(struct qt_trace *trace, struct board_counter *counters, size_t count)
{
	struct qt_definition sum = { QT_DEFINE_COUNTER, .text = "" };

	qsort(counters, count, sizeof(*counters), by_name);
	for (size_t i = 0; i < count; i++) {
		sum.name = counters[i].name;
		sum.value += counters[i].value;
		if (i + 1 < count && by_name(&counters[i], &counters[i + 1]) == 0)
			continue;
		if (!catalog_define(trace, &sum))
			return false;
		sum.value = 0;
	}
	return true;
}

static bool define_counters(struct qt_trace *trace, struct board *board)
{
	struct board_counter *counters = NULL;
	const struct board_counter *counter;
	size_t count = 0;
	size_t capacity = 0;
	bool ok = true;

	for (uint32_t at = board->counters; ok && count < BOARD_BYTES / sizeof(*counter) &&
					    (counter = board_checked(board, at, sizeof(*counter)));
	     at = counter->next) {
		ok = ARRAY_RESERVE(counters, capacity, count + 1);
		if (ok) {
			counters[count].value = counter->value;
			memcpy(counters[count++].name, counter->name, sizeof(counter->name) - 1);
		}
	}
	ok = ok && (!count || define_sums(trace, counters, count));
	free(counters);
	return ok;
}

int taps_finish(struct session *session, struct qt_error *error)
{
	const struct qt_definition limit = {
		.kind = QT_DEFINE_LIMIT,
		.value = QT_EXEC,
		.name = "counters-short",
		.text = "a process was killed, so hooks' counters may lack its last fifth of a "
			"second",
	};
	struct qt_trace *trace = session->feed.trace;
	struct board *board = session->board;

	if (board && (!define_counters(trace, board) ||
		      (board->unsettled && !catalog_define(trace, &limit))))
		return qt_fail(error, QT_ENOMEM, "out of memory");
	return 0;
}
