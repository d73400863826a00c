/*
 * Preloaded into qemu-x86_64, which refuses -R, to give its guest the same addresses in every run.
 * QEMU hints at an address that no host has, and so leaves the choice to the kernel.
 */
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define HOST_LIMIT (UINT64_C(1) << 47)
#define SPACING (UINT64_C(1) << 21)

#pragma GCC visibility push(default)

void *mmap64(void *addr, size_t len, int prot, int flags, int fd, off64_t offset)
{
	static uint64_t next = UINT64_C(1) << 38;
	uint64_t hint = (uintptr_t)addr;

	if (hint >= HOST_LIMIT && !(flags & MAP_FIXED)) {
		hint = next;
		next += (len + 2 * SPACING) & -SPACING;
	}
	return (void *)syscall(SYS_mmap, hint, len, prot, flags, fd, offset);
}
