//! Every system call that a command may make. Any other fails with ENOSYS.
//!
//! Absent on purpose: mounts (old and new), `pivot_root`, `chroot`, `unshare`, `setns`, `clone3`
//! (a filter cannot read its flags; libc falls back to `clone`), io_uring, `ptrace`,
//! `process_vm_*`, `pidfd_getfd`, `bpf`, keyrings, `userfaultfd`, `perf_event_open`, `vmsplice`,
//! `personality`, file handles, modules, `sync` of whole disks, and setting the clock.

use libc::*;

use super::Verdict::{Allow, Fail};
use super::{Argument, Guard, Links};

/// Allowed with any arguments.
#[rustfmt::skip]
pub const ALLOWED: &[c_long] = &[
    // Descriptors.
    SYS_read, SYS_write, SYS_readv, SYS_writev, SYS_pread64, SYS_pwrite64, SYS_preadv, SYS_pwritev,
    SYS_preadv2, SYS_pwritev2, SYS_lseek, SYS_close, SYS_close_range, SYS_dup, SYS_dup3,
    SYS_flock, SYS_pipe2, SYS_sendfile, SYS_splice, SYS_tee, SYS_copy_file_range, SYS_fsync,
    SYS_fdatasync, SYS_fadvise64, SYS_readahead, SYS_memfd_create,
    // Files. The mounts and Landlock decide where.
    SYS_openat, SYS_openat2, SYS_fstat, SYS_newfstatat, SYS_statx, SYS_statfs, SYS_fstatfs,
    SYS_faccessat, SYS_faccessat2, SYS_getdents64, SYS_getcwd, SYS_chdir, SYS_fchdir, SYS_mkdirat,
    SYS_unlinkat, SYS_renameat, SYS_linkat, SYS_readlinkat, SYS_truncate, SYS_ftruncate,
    SYS_fchmod, SYS_fchmodat, SYS_fchown, SYS_fchownat, SYS_umask, SYS_utimensat, SYS_getxattr,
    SYS_lgetxattr, SYS_fgetxattr, SYS_listxattr, SYS_llistxattr, SYS_flistxattr, SYS_removexattr,
    SYS_lremovexattr, SYS_fremovexattr,
    // Waiting.
    SYS_ppoll, SYS_pselect6, SYS_epoll_create1, SYS_epoll_ctl, SYS_epoll_pwait, SYS_epoll_pwait2,
    SYS_eventfd2, SYS_signalfd4, SYS_inotify_init1, SYS_inotify_add_watch, SYS_inotify_rm_watch,
    SYS_futex, SYS_restart_syscall,
    // Memory.
    SYS_brk, SYS_mmap, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise, SYS_msync, SYS_mincore,
    SYS_mlock, SYS_munlock, SYS_membarrier,
    // Processes, all within the sandbox's pid namespace.
    SYS_execve, SYS_execveat, SYS_exit, SYS_exit_group, SYS_wait4, SYS_waitid, SYS_getpid,
    SYS_getppid, SYS_gettid, SYS_getpgid, SYS_setpgid, SYS_getsid, SYS_setsid, SYS_prctl,
    SYS_set_tid_address, SYS_set_robust_list, SYS_rseq, SYS_pidfd_open, SYS_getrlimit,
    SYS_setrlimit, SYS_getrusage, SYS_times, SYS_getpriority, SYS_setpriority, SYS_getcpu,
    SYS_sched_yield, SYS_sched_getaffinity, SYS_sched_setaffinity, SYS_sched_getparam,
    SYS_sched_setparam, SYS_sched_getscheduler, SYS_sched_setscheduler, SYS_sched_get_priority_max,
    SYS_sched_get_priority_min,
    // Signals.
    SYS_kill, SYS_tkill, SYS_tgkill, SYS_pidfd_send_signal, SYS_rt_sigaction, SYS_rt_sigprocmask,
    SYS_rt_sigreturn, SYS_rt_sigpending, SYS_rt_sigsuspend, SYS_rt_sigtimedwait,
    SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo, SYS_sigaltstack,
    // Identity. Only one uid is mapped, so the setters can change nothing.
    SYS_getuid, SYS_geteuid, SYS_getresuid, SYS_getgid, SYS_getegid, SYS_getresgid, SYS_getgroups,
    SYS_setuid, SYS_setreuid, SYS_setresuid, SYS_setgid, SYS_setregid, SYS_setresgid,
    SYS_setgroups, SYS_setfsuid, SYS_setfsgid, SYS_capget,
    // Time.
    SYS_clock_gettime, SYS_clock_getres, SYS_clock_nanosleep, SYS_nanosleep, SYS_gettimeofday,
    SYS_getitimer, SYS_setitimer, SYS_timer_create, SYS_timer_settime, SYS_timer_gettime,
    SYS_timer_getoverrun, SYS_timer_delete, SYS_timerfd_create, SYS_timerfd_settime,
    SYS_timerfd_gettime,
    // Sockets that `socket` has let through, in a network namespace with only loopback.
    SYS_bind, SYS_listen, SYS_accept, SYS_accept4, SYS_connect, SYS_shutdown, SYS_getsockname,
    SYS_getpeername, SYS_getsockopt, SYS_setsockopt, SYS_sendto, SYS_recvfrom, SYS_sendmsg,
    SYS_recvmsg, SYS_sendmmsg, SYS_recvmmsg,
    // System V memory and semaphores, in the sandbox's own IPC namespace; databases use them.
    SYS_shmget, SYS_shmat, SYS_shmdt, SYS_shmctl, SYS_semget, SYS_semop, SYS_semtimedop, SYS_semctl,
    // The machine.
    SYS_uname, SYS_sysinfo, SYS_getrandom,
];

/// Older forms of the calls above, which arm64 never had.
#[cfg(target_arch = "x86_64")]
#[rustfmt::skip]
pub const ALLOWED_ON_THIS_ARCHITECTURE: &[c_long] = &[
    SYS_open, SYS_creat, SYS_stat, SYS_lstat, SYS_access, SYS_getdents, SYS_mkdir, SYS_rmdir,
    SYS_unlink, SYS_rename, SYS_link, SYS_readlink, SYS_chmod, SYS_chown, SYS_lchown, SYS_utime,
    SYS_utimes, SYS_futimesat, SYS_dup2, SYS_pipe, SYS_poll, SYS_select, SYS_epoll_create,
    SYS_epoll_wait, SYS_eventfd, SYS_signalfd, SYS_inotify_init, SYS_fork, SYS_vfork, SYS_getpgrp,
    SYS_pause, SYS_alarm, SYS_time, SYS_arch_prctl,
];
#[cfg(target_arch = "aarch64")]
pub const ALLOWED_ON_THIS_ARCHITECTURE: &[c_long] = &[];

const NEW_NAMESPACES: c_int = CLONE_NEWUSER
    | CLONE_NEWNS
    | CLONE_NEWPID
    | CLONE_NEWNET
    | CLONE_NEWIPC
    | CLONE_NEWUTS
    | CLONE_NEWCGROUP;

/// Calls that depend on their arguments, or that fail with an error which programs cope with.
pub fn guards(links: Links) -> Vec<Guard> {
    let (first, second, third) = (Argument(0), Argument(1), Argument(2));

    let mut socket = Guard::new(SYS_socket, Fail(EAFNOSUPPORT))
        .when([first.is(AF_UNIX)], Allow)
        // libc asks for the list of interfaces this way.
        .when([first.is(AF_NETLINK), third.is(NETLINK_ROUTE)], Allow);
    for family in [AF_INET, AF_INET6] {
        for (kind, protocol) in [(SOCK_STREAM, IPPROTO_TCP), (SOCK_DGRAM, IPPROTO_UDP)] {
            for protocol in [0, protocol] {
                let tests = [first.is(family), second.masked(0xf, kind), third.is(protocol)];
                socket = socket.when(tests, Allow);
            }
        }
    }

    // Not leases or delegations: one on a file that sandboxes share would stall the others.
    let mut control = Guard::new(SYS_fcntl, Fail(EINVAL)).when([second.masked(!0x3f, 0)], Allow);
    for request in [F_DUPFD_CLOEXEC, F_GETPIPE_SZ, F_SETPIPE_SZ, F_ADD_SEALS, F_GET_SEALS] {
        control = control.when([second.is(request)], Allow);
    }

    let link = if links == Links::Allowed { Allow } else { Fail(EPERM) };
    // Character and block devices are the node types that have this bit.
    let node = |call, mode: Argument| {
        Guard::new(call, Fail(EPERM)).when([mode.masked(S_IFCHR as c_int, 0)], link)
    };

    vec![
        socket,
        control,
        Guard::new(SYS_socketpair, Fail(EAFNOSUPPORT)).when([first.is(AF_UNIX)], Allow),
        Guard::new(SYS_clone, Fail(EPERM)).when([first.masked(NEW_NAMESPACES, 0)], Allow),
        // Terminal and socket requests only: those of file systems can reserve disk space.
        Guard::new(SYS_ioctl, Fail(ENOTTY))
            .when([second.is(TIOCSTI as c_int)], Fail(EPERM))
            .when([second.is(TIOCLINUX as c_int)], Fail(EPERM))
            .when([second.is(TIOCSETD as c_int)], Fail(EPERM))
            .when([second.masked(0xff00, 0x5400)], Allow)
            .when([second.masked(0xff00, 0x8900)], Allow),
        // The init's limits are not the command's to change.
        Guard::new(SYS_prlimit64, Allow).when([first.is(1)], Fail(EPERM)),
        // A whiteout is a device node.
        Guard::new(SYS_renameat2, Fail(EINVAL))
            .when([Argument(4).masked(RENAME_WHITEOUT as c_int, 0)], Allow),
        // These take disk space that a file's size does not show.
        Guard::new(SYS_fallocate, Fail(EOPNOTSUPP)),
        Guard::new(SYS_setxattr, Fail(EOPNOTSUPP)),
        Guard::new(SYS_lsetxattr, Fail(EOPNOTSUPP)),
        Guard::new(SYS_fsetxattr, Fail(EOPNOTSUPP)),
        Guard::new(SYS_symlinkat, link),
        node(SYS_mknodat, third),
        #[cfg(target_arch = "x86_64")]
        Guard::new(SYS_symlink, link),
        #[cfg(target_arch = "x86_64")]
        node(SYS_mknod, second),
    ]
}
