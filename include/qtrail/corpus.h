/* The coverage of a program over many inputs. */
#ifndef QTRAIL_CORPUS_H
#define QTRAIL_CORPUS_H

#include <qtrail/source.h>
#include <qtrail/table.h>

struct qt_corpus_opts {
	size_t size;
	const struct qt_launch_opts *launch; /* for each guest; its timeout is 10 s by default */
	const struct qt_open_opts *open;
	const char *const *args; /* as qt_pass_add() takes them for the coverage analysis */
	uint64_t workers; /* guests at a time; default: the number of cores */
	/* Called after each input, from any thread, one at a time. */
	void (*progress)(void *context, uint64_t done, uint64_t total);
	void *context;
};

/*
 * Run @command once for each file under @folder, with its path in place of "@@", or else as its
 * standard input. Add the table inputs to @report, and then those of the coverage analysis for all
 * runs together. What the guests print is discarded. @opts may be NULL.
 *
 * Fails as qt_source_launch(), with QT_EIO if @folder cannot be read, or with QT_EINVAL if it is
 * empty. A guest that fails or crashes is a result, not an error.
 */
QT_API int qt_cover_corpus(const char *folder, const char *const *command,
			   const struct qt_corpus_opts *opts, struct qt_report *report,
			   struct qt_error *error);

#endif
