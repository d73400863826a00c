#include "base/path.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* An errno, or 0. */
static int obstacle(const char *path)
{
	char copy[PATH_MAX];
	struct stat status;

	if (stat(path, &status) == 0) {
		if (S_ISDIR(status.st_mode))
			return EISDIR;
		return access(path, W_OK) == 0 ? 0 : errno;
	}
	if (errno != ENOENT || !*path)
		return errno;
	snprintf(copy, sizeof(copy), "%s", path);
	return access(dirname(copy), W_OK | X_OK) == 0 ? 0 : errno;
}

int path_check_writable(const char *path, struct qt_error *error)
{
	int cause = obstacle(path);

	return cause ? qt_fail(error, QT_EIO, "cannot create %s: %s", path, strerror(cause)) : 0;
}

void path_simplify(char *path)
{
	char *fixed = path + (path[0] == '/' ? 1 : strncmp(path, "./", 2) ? 0 : 2);
	char *out = fixed;
	const char *in = fixed;

	for (const char *slash; (slash = strchr(in, '/')); in = slash + 1) {
		size_t size = (size_t)(slash + 1 - in);
		bool up = strncmp(in, "../", 3) == 0;

		if (up && out > fixed) {
			for (out--; out > fixed && out[-1] != '/';)
				out--;
		} else if (size > 1 && strncmp(in, "./", 2) != 0) {
			out = (char *)memmove(out, in, size) + size;
			fixed = up ? out : fixed;
		}
	}
	memmove(out, in, strlen(in) + 1);
}
