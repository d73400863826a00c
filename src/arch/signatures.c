/* What the arguments of Linux's syscalls are, and how each guest passes them. */
#include <stdlib.h>
#include <string.h>

#include "arch/family.h"

/*
 * Sorted by name. A letter for each argument, and then for the result after a ">":
 * d int, l long, q 64-bit offset, u size, x flags, o mode, p pointer, s path, f folder, g signal.
 */
/* clang-format off */
static const struct signature {
	const char *name, *letters;
} signatures[] = {
	{ "_llseek", "dxxpd" }, { "_newselect", "dpppp" }, { "accept", "dpp" },
	{ "accept4", "dppx" }, { "access", "sx" }, { "acct", "s" }, { "adjtimex", "p" },
	{ "alarm", "d" }, { "arch_prctl", "dx" }, { "arm_fadvise64_64", "ddqq" }, { "bind", "dpu" },
	{ "brk", "p>p" }, { "cacheflush", "pxx" }, { "capget", "pp" }, { "capset", "pp" },
	{ "chdir", "s" },
	{ "chmod", "so" }, { "chown", "sdd" }, { "chown32", "sdd" }, { "chroot", "s" },
	{ "clock_adjtime", "dp" }, { "clock_adjtime64", "dp" }, { "clock_getres", "dp" },
	{ "clock_getres_time64", "dp" }, { "clock_gettime", "dp" }, { "clock_gettime64", "dp" },
	{ "clock_nanosleep", "dxpp" }, { "clock_nanosleep_time64", "dxpp" },
	{ "clock_settime", "dp" }, { "clock_settime64", "dp" }, { "clone", "xpppp" },
	{ "clone3", "pu" }, { "close", "d" }, { "close_range", "ddx" }, { "connect", "dpu" },
	{ "copy_file_range", "dpdpux" }, { "creat", "so" }, { "dup", "d" }, { "dup2", "dd" },
	{ "dup3", "ddx" }, { "epoll_create", "d" }, { "epoll_create1", "x" },
	{ "epoll_ctl", "dddp" }, { "epoll_pwait", "dpddpu" }, { "epoll_pwait2", "dpdppu" },
	{ "epoll_wait", "dpdd" }, { "eventfd", "u" }, { "eventfd2", "dx" }, { "execve", "spp" },
	{ "execveat", "fsppx" }, { "exit", "d" }, { "exit_group", "d" }, { "faccessat", "fsx" },
	{ "faccessat2", "fsxx" }, { "fadvise64", "dqld" }, { "fadvise64_64", "dqqd" },
	{ "fallocate", "dxqq" }, { "fchdir", "d" }, { "fchmod", "do" }, { "fchmodat", "fso" },
	{ "fchmodat2", "fsox" }, { "fchown", "ddd" }, { "fchown32", "ddd" },
	{ "fchownat", "fsddx" }, { "fcntl", "ddx" }, { "fcntl64", "ddx" }, { "fdatasync", "d" },
	{ "fgetxattr", "dppu" }, { "flistxattr", "dpu" }, { "flock", "dx" }, { "fork", "" },
	{ "fremovexattr", "dp" }, { "fsetxattr", "dppux" }, { "fspick", "fsx" }, { "fstat", "dp" },
	{ "fstat64", "dp" }, { "fstatat64", "fspx" }, { "fstatfs", "dp" }, { "fstatfs64", "dup" },
	{ "fsync", "d" }, { "ftruncate", "dl" }, { "ftruncate64", "dq" }, { "futex", "pxdppx" },
	{ "futex_time64", "pxdppx" }, { "futimesat", "fsp" }, { "get_robust_list", "dpp" },
	{ "get_thread_area", "p" }, { "getcpu", "ppp" }, { "getcwd", "pu" }, { "getdents", "dpu" },
	{ "getdents64", "dpu" }, { "getegid", "" }, { "getegid32", "" }, { "geteuid", "" },
	{ "geteuid32", "" }, { "getgid", "" }, { "getgid32", "" }, { "getgroups", "dp" },
	{ "getgroups32", "dp" }, { "getitimer", "dp" }, { "getpagesize", "" },
	{ "getpeername", "dpp" }, { "getpgid", "d" }, { "getpgrp", "" }, { "getpid", "" },
	{ "getppid", "" }, { "getpriority", "dd" }, { "getrandom", "pux" }, { "getresgid", "ppp" },
	{ "getresgid32", "ppp" }, { "getresuid", "ppp" }, { "getresuid32", "ppp" },
	{ "getrlimit", "dp" }, { "getrusage", "dp" }, { "getsid", "d" }, { "getsockname", "dpp" },
	{ "getsockopt", "dddpp" }, { "gettid", "" }, { "gettimeofday", "pp" }, { "getuid", "" },
	{ "getuid32", "" }, { "getxattr", "sppu" }, { "inotify_add_watch", "dsx" },
	{ "inotify_init", "" }, { "inotify_init1", "x" }, { "inotify_rm_watch", "dd" },
	{ "ioctl", "dxx" }, { "iopl", "d" }, { "ioprio_get", "dd" }, { "ioprio_set", "ddd" },
	{ "ipc", "dxxxxx" }, { "kill", "dg" }, { "lchown", "sdd" }, { "lchown32", "sdd" },
	{ "lgetxattr", "sppu" }, { "link", "ss" }, { "linkat", "fsfsx" }, { "listen", "dd" },
	{ "listxattr", "spu" }, { "llistxattr", "spu" }, { "lremovexattr", "sp" },
	{ "lseek", "dld" }, { "lsetxattr", "sppux" }, { "lstat", "sp" }, { "lstat64", "sp" },
	{ "madvise", "pud" }, { "membarrier", "dxd" }, { "memfd_create", "sx" },
	{ "memfd_secret", "x" }, { "mincore", "pup" }, { "mkdir", "so" }, { "mkdirat", "fso" },
	{ "mknod", "sox" }, { "mknodat", "fsox" }, { "mlock", "pu" }, { "mlock2", "pux" },
	{ "mlockall", "x" }, { "mmap", "puxxdx>p" }, { "mmap2", "puxxdx>p" }, { "mount", "sspxp" },
	{ "mount_setattr", "fsxpu" }, { "move_mount", "fsfsx" }, { "mprotect", "pux" },
	{ "mq_getsetattr", "dpp" }, { "mq_notify", "dp" }, { "mq_open", "sxop" },
	{ "mq_unlink", "s" }, { "mremap", "puuxp>p" }, { "msgctl", "ddp" }, { "msgget", "dx" },
	{ "msgrcv", "dpulx" }, { "msgsnd", "dpux" }, { "msync", "pux" }, { "munlock", "pu" },
	{ "munlockall", "" }, { "munmap", "pu" }, { "name_to_handle_at", "fsppx" },
	{ "nanosleep", "pp" }, { "newfstatat", "fspx" }, { "nice", "d" }, { "oldfstat", "dp" },
	{ "oldlstat", "sp" }, { "oldolduname", "p" }, { "oldstat", "sp" }, { "olduname", "p" },
	{ "open", "sxo" }, { "open_tree", "fsx" }, { "openat", "fsxo" }, { "openat2", "fspu" },
	{ "pause", "" }, { "personality", "x" }, { "pidfd_getfd", "ddx" }, { "pidfd_open", "dx" },
	{ "pidfd_send_signal", "dgpx" }, { "pipe", "p" }, { "pipe2", "px" }, { "pivot_root", "ss" },
	{ "pkey_free", "d" }, { "pkey_mprotect", "puxd" }, { "poll", "pud" }, { "ppoll", "puppu" },
	{ "ppoll_time64", "puppu" }, { "prctl", "dxxxx" }, { "pread64", "dpuq" },
	{ "preadv", "dpull" }, { "preadv2", "dpullx" }, { "prlimit64", "ddpp" },
	{ "process_vm_readv", "dpupux" }, { "process_vm_writev", "dpupux" },
	{ "pselect6", "dppppp" }, { "pselect6_time64", "dppppp" }, { "ptrace", "ddxx" },
	{ "pwrite64", "dpuq" }, { "pwritev", "dpull" }, { "pwritev2", "dpullx" }, { "read", "dpu" },
	{ "readahead", "dqu" }, { "readlink", "spu" }, { "readlinkat", "fspu" }, { "readv", "dpu" },
	{ "recv", "dpux" }, { "recvfrom", "dpuxpp" }, { "recvmmsg", "dpuxp" },
	{ "recvmmsg_time64", "dpuxp" }, { "recvmsg", "dpx" }, { "removexattr", "sp" },
	{ "rename", "ss" }, { "renameat", "fsfs" }, { "renameat2", "fsfsx" },
	{ "restart_syscall", "" }, { "riscv_flush_icache", "ppx" }, { "riscv_hwprobe", "puupx" },
	{ "rmdir", "s" }, { "rseq", "puxx" }, { "rt_sigaction", "gppu" }, { "rt_sigpending", "pu" },
	{ "rt_sigprocmask", "dppu" }, { "rt_sigqueueinfo", "dgp" }, { "rt_sigreturn", "" },
	{ "rt_sigsuspend", "pu" }, { "rt_sigtimedwait", "pppu" },
	{ "rt_sigtimedwait_time64", "pppu" }, { "rt_tgsigqueueinfo", "ddgp" },
	{ "sched_get_priority_max", "d" }, { "sched_get_priority_min", "d" },
	{ "sched_getaffinity", "dup" }, { "sched_getattr", "dpux" }, { "sched_getparam", "dp" },
	{ "sched_getscheduler", "d" }, { "sched_rr_get_interval", "dp" },
	{ "sched_rr_get_interval_time64", "dp" }, { "sched_setaffinity", "dup" },
	{ "sched_setattr", "dpx" }, { "sched_setparam", "dp" }, { "sched_setscheduler", "ddp" },
	{ "sched_yield", "" }, { "seccomp", "dxp" }, { "select", "dpppp" }, { "semctl", "dddx" },
	{ "semget", "ddx" }, { "semop", "dpu" }, { "semtimedop", "dpup" },
	{ "semtimedop_time64", "dpup" }, { "send", "dpux" }, { "sendfile", "ddpu" },
	{ "sendfile64", "ddpu" }, { "sendmmsg", "dpux" }, { "sendmsg", "dpx" },
	{ "sendto", "dpuxpu" }, { "set_robust_list", "pu" }, { "set_thread_area", "p" },
	{ "set_tid_address", "p" }, { "set_tls", "p" },
	{ "setdomainname", "pu" }, { "setfsgid", "d" },
	{ "setfsgid32", "d" }, { "setfsuid", "d" }, { "setfsuid32", "d" }, { "setgid", "d" },
	{ "setgid32", "d" }, { "setgroups", "dp" }, { "setgroups32", "dp" },
	{ "sethostname", "pu" }, { "setitimer", "dpp" }, { "setns", "dx" }, { "setpgid", "dd" },
	{ "setpriority", "ddd" }, { "setregid", "dd" }, { "setregid32", "dd" },
	{ "setresgid", "ddd" }, { "setresgid32", "ddd" }, { "setresuid", "ddd" },
	{ "setresuid32", "ddd" }, { "setreuid", "dd" }, { "setreuid32", "dd" },
	{ "setrlimit", "dp" }, { "setsid", "" }, { "setsockopt", "dddpu" },
	{ "settimeofday", "pp" }, { "setuid", "d" }, { "setuid32", "d" }, { "setxattr", "sppux" },
	{ "sgetmask", "" }, { "shmat", "dpx>p" }, { "shmctl", "ddp" }, { "shmdt", "p" },
	{ "shmget", "dux" }, { "shutdown", "dd" }, { "sigaction", "gpp" }, { "sigaltstack", "pp" },
	{ "signal", "gp>p" }, { "signalfd", "dpu" }, { "signalfd4", "dpux" }, { "sigpending", "p" },
	{ "sigprocmask", "dpp" }, { "sigreturn", "" }, { "sigsuspend", "p" }, { "socket", "dxd" },
	{ "socketcall", "dp" }, { "socketpair", "dxdp" }, { "splice", "dpdpux" },
	{ "ssetmask", "x" }, { "stat", "sp" }, { "stat64", "sp" }, { "statfs", "sp" },
	{ "statfs64", "sup" }, { "statx", "fsxxp" }, { "stime", "p" }, { "swapoff", "s" },
	{ "swapon", "sx" }, { "symlink", "ss" }, { "symlinkat", "sfs" }, { "sync", "" },
	{ "sync_file_range", "dqqx" }, { "sync_file_range2", "dxqq" }, { "syncfs", "d" },
	{ "sysinfo", "p" }, { "syslog", "dpu" }, { "tee", "ddux" }, { "tgkill", "ddg" },
	{ "time", "p" }, { "timer_create", "dpp" }, { "timer_delete", "d" },
	{ "timer_getoverrun", "d" }, { "timer_gettime", "dp" }, { "timer_gettime64", "dp" },
	{ "timer_settime", "dxpp" }, { "timer_settime64", "dxpp" }, { "timerfd_create", "dx" },
	{ "timerfd_gettime", "dp" }, { "timerfd_gettime64", "dp" }, { "timerfd_settime", "dxpp" },
	{ "timerfd_settime64", "dxpp" }, { "times", "p" }, { "tkill", "dg" }, { "truncate", "sl" },
	{ "truncate64", "sq" }, { "ugetrlimit", "dp" }, { "umask", "o>o" }, { "umount", "s" },
	{ "umount2", "sx" }, { "uname", "p" }, { "unlink", "s" }, { "unlinkat", "fsx" },
	{ "unshare", "x" }, { "uselib", "s" }, { "userfaultfd", "x" }, { "utime", "sp" },
	{ "utimensat", "fspx" }, { "utimensat_time64", "fspx" }, { "utimes", "sp" },
	{ "vfork", "" }, { "vhangup", "" }, { "vmsplice", "dpux" }, { "wait4", "dpxp" },
	{ "waitid", "ddpxp" }, { "waitpid", "dpx" }, { "write", "dpu" }, { "writev", "dpu" },
};
/* clang-format on */

static int compare_name(const void *name, const void *entry)
{
	return strcmp(name, ((const struct signature *)entry)->name);
}

static const char *letters_of(const char *name)
{
	const struct signature *found = name ? bsearch(name, signatures, QT_COUNT(signatures),
						       sizeof(*signatures), compare_name)
					     : NULL;

	return found ? found->letters : NULL;
}

unsigned arch_syscall_paths(const char *name)
{
	const char *letters = letters_of(name);
	unsigned paths = 0;

	for (unsigned i = 0; letters && letters[i]; i++)
		paths |= (letters[i] == 's') << i;
	return paths;
}

static bool is_one_of(const struct arch *arch, const char *const *prefixes)
{
	for (; *prefixes; prefixes++) {
		if (strncmp(arch->target, *prefixes, strlen(*prefixes)) == 0)
			return true;
	}
	return false;
}

static struct qt_syscall_value value_of(const struct arch *arch, char letter, uint64_t raw)
{
	static const char letters[] = "uxopsfg";
	static const uint8_t types[] = { QT_VALUE_UNSIGNED, QT_VALUE_FLAGS, QT_VALUE_MODE,
					 QT_VALUE_POINTER,  QT_VALUE_PATH,  QT_VALUE_FOLDER,
					 QT_VALUE_SIGNAL };
	const char *known = strchr(letters, letter);
	unsigned width = strchr("dofg", letter) ? 32 : 8U * arch->word_size;
	struct qt_syscall_value out = { .value = (uint64_t)sign_extend(raw, width),
					.type = known ? types[known - letters] : QT_VALUE_SIGNED };

	if (width == 32 && out.type != QT_VALUE_SIGNED && out.type != QT_VALUE_FOLDER)
		out.value &= UINT32_MAX;
	return out;
}

size_t arch_syscall_arguments(const struct arch *arch, uint32_t number, const uint64_t *raw,
			      struct qt_syscall_value *out)
{
	static const char *const even_pairs[] = { "arm", "mips", "ppc", "xtensa", "hexagon", NULL };
	static const char *const packed_mmap[] = { "i386", "arm", "m68k", "s390x", NULL };
	const char *name = arch_syscall_name(arch, number), *letters = letters_of(name);
	bool pairs = arch->word_size == 4 && arch->isa != QT_ISA_MIPS64;
	size_t count = 0;

	if (!letters)
		letters = "xxxxxx";
	else if (strcmp(name, "mmap") == 0 && is_one_of(arch, packed_mmap))
		letters = "p";
	else if (strcmp(name, "fadvise64") == 0 && pairs && strcmp(arch->target, "ppc") != 0 &&
		 is_one_of(arch, even_pairs))
		letters = "dqqd";
	for (uint32_t at = 0; *letters && *letters != '>' && at < QT_SYSCALL_ARGUMENTS; letters++) {
		bool pair = *letters == 'q' && pairs;

		at += pair && is_one_of(arch, even_pairs) ? at & 1 : 0;
		if (at + pair >= QT_SYSCALL_ARGUMENTS)
			break;
		out[count] = value_of(arch, *letters, raw[at]);
		if (pair)
			out[count].value = raw[at + !arch->big_endian] << 32 |
					   (uint32_t)raw[at + arch->big_endian];
		else if (*letters == 'q')
			out[count].value = raw[at];
		out[count++].index = at;
		at += 1 + pair;
	}
	return count;
}

struct qt_syscall_value arch_syscall_result(const struct arch *arch, uint32_t number, uint64_t raw)
{
	const char *letters = letters_of(arch_syscall_name(arch, number));
	const char *result = letters ? strchr(letters, '>') : NULL;
	struct qt_syscall_value out = value_of(arch, 'l', raw);

	if (out.value > (uint64_t)-4096)
		return (struct qt_syscall_value){ .value = -out.value, .type = QT_VALUE_ERRNO };
	return result ? value_of(arch, result[1], raw) : out;
}
