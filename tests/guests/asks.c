/* Makes system calls whose arguments and results are known. Prints its pid and what mmap gave. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static volatile long sink;

int main(void)
{
	char byte;

	signal(SIGUSR1, SIG_IGN);
	syscall(SYS_mkdirat, AT_FDCWD, "a folder", 0750);
	syscall(SYS_mkdirat, AT_FDCWD, "a folder/inner", 0700);
	syscall(SYS_unlinkat, AT_FDCWD, "a folder", AT_REMOVEDIR);
	syscall(SYS_linkat, AT_FDCWD, "no\nsuch", -7, "/other", 0);
	syscall(SYS_chdir, 8);
	syscall(SYS_dup3, 1, 40, 0);
	sink = pread(99, &byte, 1, 0x123456789);
	kill(getpid(), SIGUSR1);
	syscall(SYS_read + 900);
#ifdef __riscv
	syscall(SYS_riscv_flush_icache, 0, 0, 0);
#endif
	printf("%d %p\n", getpid(), mmap(NULL, 77 << 12, 0, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	return 7;
}
