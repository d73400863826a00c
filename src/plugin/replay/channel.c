// SPDX-License-Identifier: GPL-2.0-or-later
#include "plugin/replay/channel.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "plugin/capture/link.h"

const struct qemu_trail_rerun_api *rerun;

void channel_send(enum replay_input kind, uint32_t number, const void *bytes, size_t size)
{
	static struct message_input *message; /* guarded by plugin.lock */

	pthread_mutex_lock(&plugin.lock);
	if (!message)
		message = g_malloc(sizeof(*message) + REPLAY_PIECE);
	for (size_t done = 0; done < size; done += message->length) {
		*message = (struct message_input){ { MESSAGE_INPUT, .number = number },
						   kind,
						   (uint32_t)MIN(size - done, REPLAY_PIECE) };
		memcpy(message->bytes, (const char *)bytes + done, message->length);
		link_send(&message->head, sizeof(*message) + message->length);
	}
	pthread_mutex_unlock(&plugin.lock);
}

static ssize_t converse(const struct replay_request *request, struct msghdr *reply)
{
	ssize_t size;

	/* Whoever died here has left a reply unread, and the run is over. */
	if (pthread_mutex_lock(&replay_shared()->socket))
		plugin_die("another process of the replay was killed");
	size = TEMP_FAILURE_RETRY(send(REPLAY_SOCKET, request, sizeof(*request), MSG_NOSIGNAL));
	if (size > 0)
		size = TEMP_FAILURE_RETRY(recvmsg(REPLAY_SOCKET, reply, 0));
	pthread_mutex_unlock(&replay_shared()->socket);
	return size;
}

size_t channel_ask(struct replay_request request, void *bytes, int *fd)
{
	struct replay_reply reply = { 0 };
	struct iovec parts[] = { { &reply, sizeof(reply) }, { bytes, bytes ? REPLAY_PIECE : 0 } };
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
	struct msghdr message = { .msg_iov = parts,
				  .msg_iovlen = 2,
				  .msg_control = control,
				  .msg_controllen = sizeof(control) };
	ssize_t size = converse(&request, &message);
	const struct cmsghdr *passed = CMSG_FIRSTHDR(&message);

	/* A debugger ends a replay that it no longer needs by closing the socket. */
	if (size < (ssize_t)sizeof(reply) && plugin.debugger)
		_exit(0);
	if (size < (ssize_t)sizeof(reply))
		plugin_die("qtrail no longer gives the replay its inputs");
	if (reply.error || (fd && !passed))
		plugin_die("cannot get an input for the replay: %s",
			   strerror(reply.error ? reply.error : EMFILE));
	if (fd)
		memcpy(fd, CMSG_DATA(passed), sizeof(*fd));
	return (size_t)size - sizeof(reply);
}

void channel_tell(const void *packet, size_t size)
{
	if (TEMP_FAILURE_RETRY(send(REPLAY_SOCKET, packet, size, MSG_NOSIGNAL)) < 0)
		_exit(0);
}

size_t channel_read_log(uint32_t number, uint64_t offset, void *bytes)
{
	return channel_ask((struct replay_request){ REPLAY_READ_LOG, number, .offset = offset },
			   bytes, NULL);
}

int channel_open_file(uint64_t number)
{
	int fd;

	if (number > UINT32_MAX)
		replay_is_damaged("they name a file that is not there");
	channel_ask((struct replay_request){ REPLAY_OPEN_FILE, (uint32_t)number }, NULL, &fd);
	return fd;
}

int channel_open_shared(void)
{
	int fd;

	channel_ask((struct replay_request){ REPLAY_OPEN_SHARED }, NULL, &fd);
	return fd;
}

void channel_start(uint32_t log, uint32_t slot)
{
	channel_ask((struct replay_request){ REPLAY_START, log, slot }, NULL, NULL);
}

void replay_name_limit(const char *name, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_autofree char *text = g_strdup_vprintf(format, args);

	va_end(args);
	link_define(QT_DEFINE_LIMIT, name, text, QT_MEM | QT_VALUES | QT_REGS, 0);
}
