#include "cli/debug_clients.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/temporary.h"
#include "cli/cli.h"

#define SOCKET_NAME "socket"
/* gdb tells of each file that it asks for, and warns that this is slow. */
#define CONNECT "pipe target remote %s | sed -E '/^(Reading|Remote debugging|warning: File tr)/d'"

/*
 * gdb does not expect `monitor` to move. The second hook replaces the first, if it has Python; and
 * Ctrl-C skips that, so the prompt looks too. Only a command of Python's takes Ctrl-C without a
 * traceback. A watchpoint takes its value anew when it is enabled.
 */
static const char gdb_script[] =
	"set unwindonsignal on\n"
	"define hook-quit\n"
	"set confirm off\n"
	"end\n"
	"monitor when\n"
	"define hookpost-monitor\n"
	"maintenance flush register-cache\n"
	"maintenance flush dcache\n"
	"end\n"
	"python\n"
	"def qtrail_jumped():\n"
	"    return int(gdb.execute('maintenance packet qqtrail.jumped', to_string=True)\n"
	"               .split('\"')[-2] or 0)\n"
	"def qtrail_follow():\n"
	"    tid = qtrail_jumped()\n"
	"    if tid:\n"
	"        for cache in 'register-cache', 'dcache':\n"
	"            gdb.execute('maintenance flush ' + cache, to_string=True)\n"
	"        gdb.execute('info threads', to_string=True)\n"
	"        for thread in gdb.selected_inferior().threads():\n"
	"            if tid in thread.ptid[1:]:\n"
	"                thread.switch()\n"
	"        gdb.execute('sharedlibrary', to_string=True)\n"
	"        for point in gdb.breakpoints():\n"
	"            if point.expression and point.enabled:\n"
	"                point.enabled = False\n"
	"                point.enabled = True\n"
	"        gdb.execute('frame')\n"
	"def qtrail_before_prompt():\n"
	"    thread = gdb.selected_thread()\n"
	"    if thread and thread.is_stopped() and thread.inferior.pid == qtrail_pid:\n"
	"        qtrail_follow()\n"
	"qtrail_pid = gdb.selected_inferior().pid\n"
	"gdb.events.before_prompt.connect(qtrail_before_prompt)\n"
	"qtrail_jumped()\n"
	"class QtrailFollow(gdb.Command):\n"
	"    'Look at where a monitor command has moved to.'\n"
	"    def invoke(self, words, from_tty):\n"
	"        qtrail_follow()\n"
	"QtrailFollow('follow-qtrail', gdb.COMMAND_OBSCURE)\n"
	"gdb.execute('define hookpost-monitor\\nfollow-qtrail\\nend')\n"
	"end\n";

int parse_listening_place(const char *text, void *field, struct qt_error *error)
{
	static const char *const loopback[] = { "", ":", "localhost:", "127.0.0.1:" };
	struct listening_place *place = field;

	*place = (struct listening_place){ true, text };
	for (size_t i = 0; i < QT_COUNT(loopback); i++) {
		if (strncmp(text, loopback[i], strlen(loopback[i])) != 0)
			continue;
		const char *port = text + strlen(loopback[i]);
		unsigned long number = strtoul(port, NULL, 10);

		if (*port && !port[strspn(port, "0123456789")]) {
			*place = (struct listening_place){ true, NULL, (uint16_t)number };
			return number > UINT16_MAX ? qt_fail(error, QT_EINVAL, "a port up to 65535")
						   : 0;
		}
	}
	if (!*text || (strchr(text, ':') && !strchr(text, '/')))
		return qt_fail(error, QT_EINVAL,
			       "a path, or a port of this machine's loopback; use ssh -L to come "
			       "from another");
	return 0;
}

static int listen_at(const struct sockaddr *address, socklen_t size, const char *name,
		     struct qt_error *error)
{
	int fd = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
	mode_t mask = umask(0177);

	if (address->sa_family == AF_INET) {
		setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
		setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	}
	bool ok = fd >= 0 && !bind(fd, address, size) && !listen(fd, 1);
	int cause = errno;

	umask(mask);
	if (!ok && fd >= 0)
		close(fd);
	return ok ? fd : qt_fail(error, QT_EIO, "cannot listen on %s: %s", name, strerror(cause));
}

static int listen_at_path(const char *path, struct qt_error *error)
{
	struct sockaddr_un address = { AF_UNIX };

	if (strlen(path) >= sizeof(address.sun_path))
		return qt_fail(error, QT_EINVAL, "%s is too long a path for a socket", path);
	memcpy(address.sun_path, path, strlen(path));
	return listen_at((struct sockaddr *)&address, sizeof(address), path, error);
}

/* With port 0 the system chooses one. */
static int listen_at_port(uint16_t *port, struct qt_error *error)
{
	struct sockaddr_in address = { AF_INET, htons(*port), { htonl(INADDR_LOOPBACK) } };
	socklen_t size = sizeof(address);
	int fd = listen_at((struct sockaddr *)&address, size, "that port", error);

	if (fd >= 0 && !getsockname(fd, (struct sockaddr *)&address, &size))
		*port = ntohs(address.sin_port);
	return fd;
}

static void only_interrupt(int number)
{
	(void)number;
}

/* Returns the client; or -1 if a signal comes first, or the end of @lifeline, which may be -1. */
static int await_client(int listener, int lifeline)
{
	struct pollfd waits[] = { { listener, POLLIN }, { lifeline, POLLIN } };
	int client = poll(waits, QT_COUNT(waits), -1) > 0 && waits[0].revents
			     ? accept4(listener, NULL, NULL, SOCK_CLOEXEC)
			     : -1;

	close(listener);
	return client;
}

static void handle_requests_to_end(void (*handler)(int number))
{
	signal(SIGINT, handler);
	signal(SIGTERM, handler);
	signal(SIGHUP, handler);
}

static int serve_client(struct qt_debug *debug, int client, struct qt_error *error)
{
	int err = qt_debug_serve(debug, client, client, error);

	close(client);
	return err;
}

int serve_listener(struct qt_debug *debug, const struct listening_place *place,
		   struct qt_error *error)
{
	uint16_t port = place->port;
	int listener =
		place->path ? listen_at_path(place->path, error) : listen_at_port(&port, error);

	if (listener < 0)
		return listener;
	handle_requests_to_end(only_interrupt);
	if (isatty(STDOUT_FILENO))
		fputs("qtrail: waiting for a debugger at\n", stderr);
	if (place->path)
		puts(place->path);
	else
		printf("127.0.0.1:%u\n", port);
	fflush(stdout);
	int client = await_client(listener, -1);

	if (place->path)
		unlink(place->path);
	handle_requests_to_end(SIG_DFL);
	return client < 0 ? qt_fail(error, QT_EIO, "no debugger has come")
			  : serve_client(debug, client, error);
}

/* A private folder and a script. gdb inherits both, so that no path comes into its commands. */
struct meeting {
	char *path;
	int folder, commands;
	char socket[64], script[64];
};

static int open_meeting(struct meeting *meeting, struct qt_error *error)
{
	const char *parent = temporary_folder();

	if (asprintf(&meeting->path, "%s/qtrail-XXXXXX", parent) < 0) {
		meeting->path = NULL;
		return qt_fail(error, QT_ENOMEM, "out of memory");
	}
	meeting->folder = mkdtemp(meeting->path) ? open(meeting->path, O_PATH | O_DIRECTORY) : -1;
	snprintf(meeting->socket, sizeof(meeting->socket), "/proc/self/fd/%d/" SOCKET_NAME,
		 meeting->folder);
	meeting->commands = meeting->folder < 0 ? -1 : memfd_create("script", 0);
	if (meeting->commands < 0 || dprintf(meeting->commands, "%s", gdb_script) < 0)
		return qt_fail(error, QT_EIO, "cannot make a temporary file in %s: %s; set TMPDIR",
			       parent, strerror(errno));
	snprintf(meeting->script, sizeof(meeting->script), "/proc/self/fd/%d", meeting->commands);
	return listen_at_path(meeting->socket, error);
}

static void close_meeting(struct meeting *meeting)
{
	if (meeting->path && meeting->folder >= 0) {
		unlink(meeting->socket);
		rmdir(meeting->path);
		close(meeting->folder);
	}
	if (meeting->commands >= 0)
		close(meeting->commands);
	free(meeting->path);
}

static int spawn_gdb(const struct meeting *meeting, const char *program,
		     const struct words *arguments, pid_t *pid, struct qt_error *error)
{
	char connect[sizeof(meeting->socket) + sizeof(CONNECT)];
	const char *const own[] = { program ? program : "gdb-multiarch",
				    "-q",
				    "-ex",
				    "set sysroot target:",
				    "-ex",
				    "set remotetimeout 600",
				    "-ex",
				    connect,
				    "-x",
				    meeting->script };
	const char **words = calloc(QT_COUNT(own) + arguments->count + 1, sizeof(*words));

	if (!words)
		return qt_fail(error, QT_ENOMEM, "out of memory");
	snprintf(connect, sizeof(connect), CONNECT, meeting->socket);
	memcpy((void *)words, own, sizeof(own));
	for (size_t i = 0; i < arguments->count; i++)
		words[QT_COUNT(own) + i] = arguments->items[i];
	int cause = posix_spawnp(pid, words[0], NULL, NULL, (char **)words, environ);

	if (cause == ENOENT && !program) {
		words[0] = "gdb";
		cause = posix_spawnp(pid, words[0], NULL, NULL, (char **)words, environ);
	}
	free((void *)words);
	return cause ? qt_fail(error, QT_ENOENT,
			       "cannot run %s: %s; install gdb-multiarch, or name a gdb with --gdb",
			       program ? program : "gdb", strerror(cause))
		     : 0;
}

static volatile sig_atomic_t has_interrupt;

static void note_interrupt(int number)
{
	has_interrupt = number;
}

bool gdb_was_interrupted(void *context)
{
	(void)context;
	if (!has_interrupt)
		return false;
	has_interrupt = 0;
	return true;
}

/* Ctrl-C is gdb's, which passes it on, except during a monitor command. */
static int run_gdb(struct qt_debug *debug, const struct meeting *meeting, int listener,
		   const char *program, const struct words *arguments, struct qt_error *error)
{
	int lifeline[2], status = 0;
	pid_t pid = 0;
	int err = pipe(lifeline) ? qt_fail(error, QT_EIO, "cannot make a pipe: %s", strerror(errno))
				 : 0;

	if (err) {
		close(listener);
		return err;
	}
	fcntl(lifeline[0], F_SETFD, FD_CLOEXEC);
	err = spawn_gdb(meeting, program, arguments, &pid, error);
	signal(SIGINT, SIG_IGN);
	close(lifeline[1]);
	int client = await_client(listener, lifeline[0]);

	close(lifeline[0]);
	signal(SIGINT, note_interrupt);
	if (client >= 0)
		err = serve_client(debug, client, error);
	if (pid)
		TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	if (err)
		return err;
	return WIFSIGNALED(status) ? STATUS_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status);
}

int serve_gdb(struct qt_debug *debug, const char *program, const struct words *arguments,
	      struct qt_error *error)
{
	struct meeting meeting = { .folder = -1, .commands = -1 };
	int result = open_meeting(&meeting, error);

	if (result >= 0)
		result = run_gdb(debug, &meeting, result, program, arguments, error);
	close_meeting(&meeting);
	return result;
}
