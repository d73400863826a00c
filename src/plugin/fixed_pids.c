// SPDX-License-Identifier: GPL-2.0-or-later
/* Numbering the guest's processes in the order of their forks. The table is shared by them all. */
#include <unistd.h>

#include "plugin/fixes.h"

/* Above any pid of Linux's, so that the two kinds cannot be confused. */
#define FIRST_PID 5000000

static __thread uint32_t next_child; /* its place in the table; 0 unless a fork is under way */

static uint32_t pid_count(void)
{
	return MIN(plugin.pipe.header->pid_count, PIPE_MAX_PIDS);
}

int32_t fixes_guest_pid(int32_t host_pid)
{
	/* Newest first, since the host may use a pid again. */
	for (uint32_t i = pid_count(); i && host_pid > 0; i--) {
		if (plugin.pipe.header->pids[i - 1] == host_pid)
			return FIRST_PID + (int32_t)i - 1;
	}
	return host_pid;
}

int32_t fixes_host_pid(int32_t guest_pid)
{
	/* A negative one is a process group. */
	int32_t sign = guest_pid < 0 ? -1 : 1;
	uint32_t index = (uint32_t)guest_pid * (uint32_t)sign - FIRST_PID;
	int32_t pid = index < pid_count() ? plugin.pipe.header->pids[index] : 0;

	return pid > 0 ? sign * pid : guest_pid;
}

static void before_fork(void)
{
	next_child = atomic_fetch_add(&plugin.pipe.header->pid_count, 1);
}

/* Parent and child both say it, so that neither has to wait for the other. */
static void name_child(int32_t pid)
{
	if (next_child && next_child < PIPE_MAX_PIDS)
		plugin.pipe.header->pids[next_child] = pid;
	next_child = 0;
}

static void after_fork_in_child(void)
{
	name_child(getpid());
}

int64_t fixed_pids_forked(int64_t result)
{
	name_child((int32_t)result);
	return fixes_guest_pid((int32_t)result);
}

void fixed_pids_attach(void)
{
	struct pipe_header *header = plugin.pipe.header;

	if (!header->pid_count) {
		header->pids[0] = getppid();
		header->pids[1] = getpid();
		header->pid_count = 2;
	}
	pthread_atfork(before_fork, NULL, after_fork_in_child);
}
