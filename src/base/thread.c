#include "base/thread.h"

#include <sched.h>
#include <signal.h>

int spawn_thread(pthread_t *thread, void *(*run)(void *argument), void *argument)
{
	sigset_t all;
	sigset_t old;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	int err = pthread_create(thread, NULL, run, argument);

	pthread_sigmask(SIG_SETMASK, &old, NULL);
	return err;
}

uint32_t usable_cores(void)
{
	cpu_set_t cores;

	return sched_getaffinity(0, sizeof(cores), &cores) ? 1 : (uint32_t)CPU_COUNT(&cores);
}

void leave_this_core(void)
{
	cpu_set_t allowed, others;
	int core = sched_getcpu();

	if (core < 0 || sched_getaffinity(0, sizeof(allowed), &allowed))
		return;
	others = allowed;
	CPU_CLR(core, &others);
	if (!sched_setaffinity(0, sizeof(others), &others))
		sched_setaffinity(0, sizeof(allowed), &allowed);
}

void wait_for_semaphore(sem_t *semaphore)
{
	while (sem_wait(semaphore))
		;
}
