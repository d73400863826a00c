/* Starts the user's pager. */
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/output.h"

/* A missing pager would swallow the report. */
static bool is_installed(const char *command)
{
	const char *folder = getenv("PATH");
	int length = (int)strcspn(command, " \t");
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%.*s", length, command);
	if (strpbrk(path, "=$'\"~"))
		return true; /* only the shell can tell */
	if (strchr(path, '/') || !folder)
		return !access(path, X_OK);
	do {
		int size = (int)strcspn(folder, ":");

		snprintf(path, sizeof(path), "%.*s/%.*s", size, folder, length, command);
		if (!access(path, X_OK))
			return true;
		folder += size;
	} while (*folder++);
	return false;
}

static const char *pager_command(void)
{
	const char *command = getenv("QTRAIL_PAGER");

	if (!command)
		command = getenv("PAGER");
	if (!command)
		command = "less";
	return *command && is_installed(command) ? command : NULL;
}

int pager_start(int *pid)
{
	/* Unless told otherwise, less quits if all fits, shows colour, and leaves the screen be. */
	const char *argv[] = { "sh", "-c", "export LESS=\"${LESS-FRX}\"; eval \"$0\"",
			       pager_command(), NULL };
	posix_spawn_file_actions_t actions;
	int ends[2], err;

	if (!argv[3] || pipe2(ends, O_CLOEXEC))
		return -1;
	posix_spawn_file_actions_init(&actions);
	err = posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
	if (!err)
		err = posix_spawn(pid, "/bin/sh", &actions, NULL, (char *const *)argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[0]);
	if (!err)
		return ends[1];
	close(ends[1]);
	*pid = 0;
	return -1;
}
