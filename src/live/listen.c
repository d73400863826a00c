/* Waiting for a QEMU that someone else starts. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "live/home.h"
#include "live/session.h"

/* A socket that refuses connections was left by a listener that was killed. */
static bool is_stale(const struct sockaddr_un *address)
{
	/* A datagram probe is not queued, so a live listener does not take it for its QEMU. */
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct stat status;
	bool stale = fd >= 0 && lstat(address->sun_path, &status) == 0 &&
		     S_ISSOCK(status.st_mode) &&
		     connect(fd, (const struct sockaddr *)address, sizeof(*address)) != 0 &&
		     errno == ECONNREFUSED;

	if (fd >= 0)
		close(fd);
	return stale;
}

static int open_socket(const char *path, struct qt_error *error)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	if (!*path || strlen(path) >= sizeof(address.sun_path))
		return qt_fail(error, QT_EINVAL, "a socket's path must have 1 to %zu bytes",
			       sizeof(address.sun_path) - 1);
	memcpy(address.sun_path, path, strlen(path));
	if (is_stale(&address))
		unlink(path);
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	/* Linux gives the file the mode of the socket, so it is never open to others. */
	if (fd >= 0 && fchmod(fd, 0600) == 0 &&
	    bind(fd, (struct sockaddr *)&address, sizeof(address)) == 0 && listen(fd, 1) == 0)
		return fd;
	int err = qt_fail(error, QT_EIO, "cannot listen on %s: %s", path,
			  errno == EADDRINUSE ? "it exists; choose another path" : strerror(errno));

	if (fd >= 0)
		close(fd);
	return err;
}

static int announce(const char *path, qt_warn_fn *ready, void *context, struct qt_error *error)
{
	char argument[4 * PATH_MAX];
	char absolute[PATH_MAX];
	int length = home_plugin_argument(argument, sizeof(argument), error);

	if (length < 0)
		return length;
	/* QEMU may start in another folder, but a socket's path has to be short. */
	if (realpath(path, absolute) &&
	    strlen(absolute) < sizeof((struct sockaddr_un){ 0 }.sun_path))
		path = absolute;
	snprintf(argument + length, sizeof(argument) - (size_t)length, ",socket=");
	append_escaped(argument, sizeof(argument), path);
	if (ready)
		ready(context, argument);
	return 0;
}

static int greet(int listener, const struct session *session, struct qt_error *error)
{
	int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	int err = 0;

	if (fd < 0 || send(fd, &session->pipe.id, sizeof(session->pipe.id), MSG_NOSIGNAL) < 0)
		err = qt_fail(error, QT_EGUEST, "no QEMU connected: %s", strerror(errno));
	if (fd >= 0)
		close(fd);
	return err;
}

int live_listen(const char *path, qt_warn_fn *ready, void *ready_context,
		const struct live_config *config, struct qt_trace *trace, struct feed **out,
		struct qt_error *error)
{
	struct session *session;
	/* It may turn out to be a whole machine, so leave room for physical addresses. */
	int err = session_new(config, true, trace, &session, error);

	if (err)
		return err;
	int listener = open_socket(path, error);

	err = listener < 0 ? listener : announce(path, ready, ready_context, error);
	if (!err)
		err = greet(listener, session, error);
	if (listener >= 0) {
		close(listener);
		unlink(path);
	}
	if (!err) {
		session->began = session->processes->since = monotonic_ns();
		err = session_begin(session, 0, NULL, error);
	}
	if (err)
		session_free(session);
	*out = err ? NULL : &session->feed;
	return err;
}
