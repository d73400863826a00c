/*
 * Keeping a machine's replay to itself. Its log is somebody's input, and holds
 * even what was typed at the monitor.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include "qemu/error-report.h"
#include "exec/trail-debugged.h"
#include "exec/trail-rr.h"
#include "system/replay.h"

#if defined(__x86_64__)
#define HOST_ARCH AUDIT_ARCH_X86_64
#elif defined(__aarch64__)
#define HOST_ARCH AUDIT_ARCH_AARCH64
#endif

#ifdef HOST_ARCH
#define LOAD(field) \
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
#define FAIL(code) RETURN(SECCOMP_RET_ERRNO | (code))
#define ON(name, length) \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, length)
#define ALLOW(name) ON(name, 1), RETURN(SECCOMP_RET_ALLOW)
#define ALLOW_IF(name, index, test, value)               \
    ON(name, 4), LOAD(args[index]),                      \
        BPF_JUMP(BPF_JMP | (test) | BPF_K, value, 0, 1), \
        RETURN(SECCOMP_RET_ALLOW), FAIL(EPERM)
#define ON_DEBUGGED(name, length)                   \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, \
             trail_debugged ? 0 : length, length)
#define ALLOW_DEBUGGED(name) ON_DEBUGGED(name, 1), RETURN(SECCOMP_RET_ALLOW)
#define FORK_FLAGS (SIGCHLD | CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID)

/* Memory, threads, time, and the descriptors that are open already. */
static bool install_filter(void)
{
    struct sock_filter rules[] = {
        LOAD(arch),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, HOST_ARCH, 1, 0),
        FAIL(EPERM),
        LOAD(nr),
        ALLOW(futex),
        ALLOW(ppoll),
        ALLOW(read),
        ALLOW(write),
        ALLOW(writev),
        ALLOW(pread64),
        ALLOW(pwrite64),
        ALLOW(preadv),
        ALLOW(pwritev),
        ALLOW(lseek),
        ALLOW(fstat),
        ALLOW(fdatasync),
        ALLOW(fallocate),
        ALLOW(ftruncate),
        ALLOW(close),
        ALLOW(eventfd2),
        ALLOW(brk),
        ALLOW(mmap),
        ALLOW(mremap),
        ALLOW(munmap),
        ALLOW(mprotect),
        ALLOW(madvise),
        ALLOW(shmat),
        ALLOW(shmdt),
        ALLOW(clock_gettime),
        ALLOW(clock_nanosleep),
        ALLOW(sched_yield),
        ALLOW(getcpu),
        ALLOW(restart_syscall),
        ALLOW(getpid),
        ALLOW(gettid),
        ALLOW(getrandom),
        ALLOW(rseq),
        ALLOW(set_robust_list),
        ALLOW(rt_sigaction),
        ALLOW(rt_sigprocmask),
        ALLOW(rt_sigreturn),
        ALLOW(rt_sigsuspend),
        ALLOW(sigaltstack),
        ALLOW(exit),
        ALLOW(exit_group),
        /* A debugger's socket, and its checkpoints. */
        ALLOW_DEBUGGED(recvmsg),
        ALLOW_DEBUGGED(sendto),
        ALLOW_DEBUGGED(dup3),
        ALLOW_DEBUGGED(getrusage),
        ON_DEBUGGED(clone, 4),
        LOAD(args[0]),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, FORK_FLAGS, 0, 1),
        RETURN(SECCOMP_RET_ALLOW),
        LOAD(nr),
        ALLOW_IF(tgkill, 0, BPF_JEQ, getpid()),
        ALLOW_IF(process_vm_readv, 0, BPF_JEQ, getpid()),
        ALLOW_IF(fcntl, 1, BPF_JEQ, F_OFD_SETLK),
        ALLOW_IF(clone, 0, BPF_JSET, CLONE_THREAD),
        /* The C library then falls back on clone, whose flags can be seen. */
        ON(clone3, 1),
        FAIL(ENOSYS),
        FAIL(EPERM),
    };
    struct sock_fprog program = { ARRAY_SIZE(rules), rules };

    return !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
           !syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                    SECCOMP_FILTER_FLAG_TSYNC, &program);
}
#else
static bool install_filter(void)
{
    errno = ENOSYS;
    return false;
}
#endif

void trail_rr_confine(void)
{
    if (trail_debugged) {
        trail_debugged_prepare();
    }
    if (trail_rr_whole && replay_mode == REPLAY_MODE_PLAY &&
        !install_filter()) {
        error_report("cannot confine the replay with seccomp: %s",
                     strerror(errno));
        exit(1);
    }
}
