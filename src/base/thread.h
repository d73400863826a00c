/* Threads of the library's own. */
#ifndef BASE_THREAD_H
#define BASE_THREAD_H

#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>

/* As pthread_create(), but the thread takes no signals: those belong to the caller's threads. */
int spawn_thread(pthread_t *thread, void *(*run)(void *argument), void *argument);

/* How many cores this thread may run on; 1 if that is unknown. */
uint32_t usable_cores(void);

/* Move this thread from the core that it is on to another, if it may. It stays free to return. */
void leave_this_core(void);

/* As sem_wait(), but a signal does not end it. */
void wait_for_semaphore(sem_t *semaphore);

#endif
