/* Prints all that it inherited, and with "exec" what it inherits from itself. Exits with 7. */
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "guest.h"

static void print_signals(void)
{
	sigset_t blocked;

	sigprocmask(SIG_BLOCK, NULL, &blocked);
	for (int number = 1; number < 32; number++) {
		struct sigaction action;

		sigaction(number, NULL, &action);
		printf("signal %d: ignored %d, blocked %d\n", number, action.sa_handler == SIG_IGN,
		       sigismember(&blocked, number));
	}
}

int main(int argc, char **argv, char **envp)
{
	char text[4096] = "";
	struct rlimit limit;
	int c;

	if (MODE("exec")) {
		char *environment[] = { "ONLY=this", NULL };

		argv[1] = "another name";
		execve(argv[0], argv + 1, environment);
		return 98;
	}
	for (int i = 0; i < argc; i++)
		printf("argument %s\n", argv[i]);
	for (; *envp; envp++)
		printf("variable %s\n", *envp);
	for (int fd = 0; fd < 4096; fd++) {
		if (fcntl(fd, F_GETFD) >= 0)
			printf("descriptor %d\n", fd);
	}
	print_signals();
	getrlimit(RLIMIT_NOFILE, &limit);
	printf("descriptors %llu\n", (unsigned long long)limit.rlim_cur);
	REQUIRE(readlink("/proc/self/exe", text, sizeof(text) - 1) > 0);
	printf("program %s\n", text);
	printf("folder %s, mask %o\n", getcwd(text, sizeof(text)), umask(0));
	printf("children %d\n", waitpid(-1, NULL, WNOHANG));
	while ((c = getchar()) != EOF)
		putchar(c);
	fputs("to standard error\n", stderr);
	return 7;
}
