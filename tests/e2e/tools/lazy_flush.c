/* Preloaded into a QEMU that logs each instruction, to spare it a write() for each line. */
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#pragma GCC visibility push(default)

int fflush(FILE *stream)
{
	(void)stream;
	return 0;
}

void _exit(int status)
{
	fcloseall();
	for (;;)
		syscall(SYS_exit_group, status);
}
