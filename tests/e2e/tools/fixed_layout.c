/*
 * Preloaded into qemu-x86_64, which refuses -R, to give its guest the same addresses in every run.
 * QEMU looks for room with no hint, or one that no host has, and so lets the kernel choose.
 */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define HOST_LIMIT (UINT64_C(1) << 47)
#define SPACING (UINT64_C(1) << 21)

/* What a plugin maps must not move the guest. */
static bool is_qemu(const void *code)
{
	Dl_info caller, program;

	return dladdr(code, &caller) && dladdr((void *)getauxval(AT_ENTRY), &program) &&
	       caller.dli_fbase == program.dli_fbase;
}

#pragma GCC visibility push(default)

void *mmap64(void *addr, size_t len, int prot, int flags, int fd, off64_t offset)
{
	static uint64_t next = UINT64_C(1) << 38;
	uint64_t hint = (uintptr_t)addr;

	if ((!hint || hint >= HOST_LIMIT) && !(flags & MAP_FIXED) &&
	    is_qemu(__builtin_return_address(0))) {
		hint = next;
		next += (len + 2 * SPACING) & -SPACING;
	}
	return (void *)syscall(SYS_mmap, hint, len, prot, flags, fd, offset);
}
