/* No output may take the place of a file that the same command reads. */
#include <string.h>
#include <sys/stat.h>

#include "cli/output.h"

/* Tools' options that name a file. record is left out: it keeps the older one. */
static const char *const writing[] = { "output=", "lcov=", NULL };
static const char *const reading[] = { "diff=", "union=", "minus=", NULL };

static const char *value_of(const char *arg, const char *const *names)
{
	for (; *names; names++) {
		if (!strncmp(arg, *names, strlen(*names)))
			return arg + strlen(*names);
	}
	return NULL;
}

static bool is_file(const char *path, const struct stat *file)
{
	struct stat other;

	return path && !stat(path, &other) && other.st_dev == file->st_dev &&
	       other.st_ino == file->st_ino;
}

static bool names_file(const struct words *words, const char *const *names, const struct stat *file)
{
	for (size_t i = 0; i < words->count; i++) {
		if (is_file(names ? value_of(words->items[i], names) : words->items[i], file))
			return true;
	}
	return false;
}

static int check_output(const struct options *options, const char *path, struct qt_error *error)
{
	struct stat file;

	if (!path || !strcmp(path, "-") || stat(path, &file) || !S_ISREG(file.st_mode))
		return 0;
	bool read = is_file(options->command ? options->command[0] : options->input, &file) ||
		    names_file(&options->operands, NULL, &file) ||
		    names_file(&options->symbols, NULL, &file);

	for (size_t i = 0; i < options->tool_count; i++)
		read |= names_file(&options->tools[i].args, reading, &file);
	if (!read)
		return 0;
	return qt_fail(error, QT_EINVAL,
		       "this would overwrite %s, which it also reads; write to another name", path);
}

int check_overwrite(const struct options *options, struct qt_error *error)
{
	int err = check_output(options, options->output, error);

	for (size_t i = 0; i < options->tool_count; i++) {
		const struct tool *tool = &options->tools[i];

		if (tool->analysis == qt_analysis_find("record"))
			continue;
		for (size_t n = 0; !err && n < tool->args.count; n++)
			err = check_output(options, value_of(tool->args.items[n], writing), error);
	}
	return err;
}
