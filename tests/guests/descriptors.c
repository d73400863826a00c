/* Closes or replaces every descriptor, then does all that might make a tracer want one. */
#include <fcntl.h>
#include <sys/resource.h>

#include "guest.h"

int main(int argc, char **argv)
{
	struct rlimit limit;
	pid_t child;

	turns(100);
	if (MODE("new"))
		return 0;
	getrlimit(RLIMIT_NOFILE, &limit);
	for (int fd = 0; fd < 4096; fd++) {
		close(fd);
		close(limit.rlim_cur - fd);
	}
	syscall(SYS_close_range, 0, ~0U, 0);
	REQUIRE(open("/dev/null", O_RDWR) == 0);
	for (int fd = 1; fd < 64; fd++)
		REQUIRE(dup(0) == fd);
	turns(100000);
	run_thread(turner, 10);
	if (!(child = fork())) {
		turns(20);
		execl(argv[0], argv[0], "new", NULL);
		_exit(98);
	}
	wait_for(child);
	return 0;
}
