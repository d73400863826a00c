/*
 * Takes all that a limit allows, and prints how much that was.
 *
 *   memory   KiB of memory, to the last 64; then it runs new code, and forks
 *   threads  threads that are alive at once, up to the next argument
 *   lower    sets each of its limits very low, then makes a thread, forks, and counts them
 *   shared   whether it can have a System V segment of as many KiB as the next argument
 */
#include <glob.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;

static int count_awake_threads(void)
{
	glob_t files;
	int awake = 0;

	if (glob("/proc/self/task/*/stat", 0, NULL, &files))
		exit(2);
	for (size_t i = 0; i < files.gl_pathc; i++) {
		FILE *file = fopen(files.gl_pathv[i], "r");
		char state = 0;

		if (!file || fscanf(file, "%*[^)]) %c", &state) != 1)
			exit(2);
		awake += state != 'S';
		fclose(file);
	}
	globfree(&files);
	return awake;
}

static long take_memory(void)
{
	long taken = 0;

	for (size_t size = 64 << 20; size >= 65536; size /= 2) {
		while (mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) != MAP_FAILED)
			taken += (long)(size / 1024);
	}
	return taken;
}

static void *pass_gate(void *argument)
{
	pthread_mutex_lock(&gate);
	pthread_mutex_unlock(&gate);
	return argument;
}

static long make_threads(long most)
{
	static pthread_t threads[4096];
	long count = 0;

	pthread_mutex_lock(&gate);
	while (count < most && !pthread_create(&threads[count], NULL, pass_gate, NULL))
		count++;
	pthread_mutex_unlock(&gate);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return count;
}

static int child_runs(void)
{
	int status = 0;
	pid_t child = fork();

	if (!child)
		_exit(7);
	return waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 7;
}

static void lower_limits(void)
{
	static const int resources[] = { RLIMIT_AS, RLIMIT_DATA, RLIMIT_STACK, RLIMIT_NOFILE,
					 RLIMIT_FSIZE };

	for (size_t i = 0; i < sizeof(resources) / sizeof(*resources); i++)
		setrlimit(resources[i], &(struct rlimit){ 0, 0 });
}

int main(int argc, char **argv)
{
	long number = argc > 2 ? atol(argv[2]) : 0;

	if (!strcmp(argv[1], "memory")) {
		/* QEMU's own thread takes 64 MiB for malloc as it starts, and then sleeps. */
		while (count_awake_threads() > 1)
			usleep(1000);
		long taken = take_memory();

		printf("%.0f\n", (double)taken);
		return !child_runs();
	}
	if (!strcmp(argv[1], "threads")) {
		printf("%ld\n", make_threads(number));
	} else if (!strcmp(argv[1], "lower")) {
		/* QEMU loads a library when its first thread ends, which takes a descriptor. */
		make_threads(1);
		usleep(100000);
		lower_limits();
		printf("%ld\n", make_threads(1) + child_runs());
	} else {
		int id = shmget(IPC_PRIVATE, (size_t)number * 1024, 0600);

		printf("%d\n", id >= 0 && !shmctl(id, IPC_RMID, NULL));
	}
	return 0;
}
