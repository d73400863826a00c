// SPDX-License-Identifier: GPL-2.0-or-later
#include "plugin/replay/confine.h"

#include <errno.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "plugin/capture/plugin.h"

/* On each of these the low half of an argument comes first, and so do the flags of clone. */
#if defined(__x86_64__)
#define HOST_ARCH AUDIT_ARCH_X86_64
#elif defined(__AARCH64EL__)
#define HOST_ARCH AUDIT_ARCH_AARCH64
#elif defined(__riscv)
#define HOST_ARCH AUDIT_ARCH_RISCV64
#elif defined(__powerpc64__) && defined(__LITTLE_ENDIAN__)
#define HOST_ARCH AUDIT_ARCH_PPC64LE
#else
#define HOST_ARCH 0
#endif

/* The advice from here on takes pages of the host's out of use. */
#define FIRST_PRIVILEGED_ADVICE 100
#define USUAL_CLONE_FLAGS                                                             \
	(CSIGNAL | CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | \
	 CLONE_SYSVSEM | CLONE_SETTLS | CLONE_PARENT_SETTID | CLONE_CHILD_SETTID |    \
	 CLONE_CHILD_CLEARTID)

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define PERMIT BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define REFUSE(error) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (error))
#define IF_CALL(name, length) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, length)
#define ALLOW(name) IF_CALL(name, 1), PERMIT
#define DECIDE(name, index, test, value, then, otherwise)                                     \
	IF_CALL(name, 4), LOAD(args[index]), BPF_JUMP(BPF_JMP | (test) | BPF_K, value, 0, 1), \
		then, otherwise
#define ALLOW_IF(name, index, test, value) DECIDE(name, index, test, value, PERMIT, REFUSE(EPERM))
#define ALLOW_UNLESS(name, index, test, value) \
	DECIDE(name, index, test, value, REFUSE(EPERM), PERMIT)

static struct sock_filter filter[] = {
	LOAD(arch),
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, HOST_ARCH, 1, 0),
	REFUSE(EPERM),
	LOAD(nr),
	/* Memory. */
	ALLOW(mmap),
	ALLOW(munmap),
	ALLOW(mprotect),
	ALLOW(mremap),
	ALLOW(brk),
	ALLOW_UNLESS(madvise, 2, BPF_JGE, FIRST_PRIVILEGED_ADVICE),
	/* Threads and children. The C library falls back on clone, whose flags can be tested. */
	ALLOW(futex),
	ALLOW_UNLESS(clone, 0, BPF_JSET, ~(uint32_t)USUAL_CLONE_FLAGS),
	IF_CALL(clone3, 1),
	REFUSE(ENOSYS),
	ALLOW(set_robust_list),
	ALLOW(rseq),
	ALLOW(sched_yield),
	ALLOW(getcpu),
	ALLOW(getpid),
	ALLOW(getppid),
	ALLOW(gettid),
	ALLOW(exit),
	ALLOW(exit_group),
	IF_CALL(prctl, 6),
	LOAD(args[0]),
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PR_SET_CHILD_SUBREAPER, 2, 0),
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PR_SET_NAME, 1, 0),
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PR_GET_NAME, 0, 1),
	PERMIT,
	REFUSE(EPERM),
	/* Its own faults. */
	ALLOW(rt_sigaction),
	ALLOW(rt_sigprocmask),
	ALLOW(rt_sigreturn),
	ALLOW(restart_syscall),
	/* Time and chance, for QEMU itself. */
	ALLOW(clock_gettime),
	ALLOW(gettimeofday),
	ALLOW(clock_nanosleep),
	ALLOW(ppoll),
#ifdef SYS_pause
	ALLOW(pause),
#endif
	ALLOW(getrandom),
	/* The descriptors that qtrail gives it. */
	ALLOW_IF(read, 0, BPF_JGT, REPLAY_SOCKET),
	ALLOW_IF(pread64, 0, BPF_JGT, REPLAY_SOCKET),
	ALLOW_IF(lseek, 0, BPF_JGT, REPLAY_SOCKET),
	ALLOW(close),
	ALLOW_IF(recvmsg, 0, BPF_JEQ, REPLAY_SOCKET),
	ALLOW_IF(sendto, 0, BPF_JEQ, REPLAY_SOCKET),
	/* A debugger's checkpoints. Signal 0 only asks whether a thread is there. */
	ALLOW_IF(dup3, 1, BPF_JEQ, REPLAY_SOCKET),
	ALLOW_IF(tgkill, 2, BPF_JEQ, 0),
	ALLOW(getrusage),
	/* What hooks print. */
	ALLOW_UNLESS(write, 0, BPF_JGT, STDERR_FILENO),
	REFUSE(EPERM),
};

void confine(void)
{
	struct sock_fprog program = { QT_COUNT(filter), filter };

	if (!HOST_ARCH)
		plugin_die("qtrail cannot confine a replay on this kind of host");
	setvbuf(stdout, NULL, _IOLBF, 0);
	closefrom(REPLAY_SOCKET + 1);
	/* It leaves no core file, and no children to wait for. */
	signal(SIGCHLD, SIG_IGN);
	if (setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 }) || prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) ||
	    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &program))
		plugin_die(
			"cannot confine the replay, which needs a kernel with seccomp filters: %s",
			strerror(errno));
}
