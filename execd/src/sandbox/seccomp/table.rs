//! Every system call that a command may make. Any other fails with ENOSYS.
//!
//! Absent on purpose: mounts (old and new), `pivot_root`, `chroot`, `unshare`, `setns`, `clone3`
//! (a filter cannot read its flags; libc falls back to `clone`), io_uring, those in
//! `TRACING`, `pidfd_getfd`, `bpf`, keyrings, `userfaultfd`, `perf_event_open`, `vmsplice`,
//! `personality`, file handles, modules, `sync` of whole disks, and setting the clock.

use libc::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Links {
    /// Landlock decides where.
    Allowed,
    /// There is no Landlock, so no link or FIFO can be made anywhere.
    Denied,
}

/// Allowed with any arguments that `forbidden` does not name.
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
    SYS_unlinkat, SYS_renameat, SYS_linkat, SYS_symlinkat, SYS_readlinkat, SYS_truncate,
    SYS_ftruncate,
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
    SYS_setrlimit, SYS_prlimit64, SYS_getrusage, SYS_times, SYS_getpriority, SYS_setpriority,
    SYS_getcpu,
    SYS_sched_yield, SYS_sched_getaffinity, SYS_sched_setaffinity, SYS_sched_getparam,
    SYS_sched_setparam, SYS_sched_getscheduler, SYS_sched_setscheduler, SYS_sched_get_priority_max,
    SYS_sched_get_priority_min,
    // Signals.
    SYS_kill, SYS_tkill, SYS_tgkill, SYS_pidfd_send_signal, SYS_rt_sigaction, SYS_rt_sigprocmask,
    SYS_rt_sigreturn, SYS_rt_sigpending, SYS_rt_sigsuspend, SYS_rt_sigtimedwait,
    SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo, SYS_sigaltstack,
    // Identity. Only one uid is mapped, so the setters can change nothing, and there is no
    // capability to set. Chromium insists on dropping them all the same.
    SYS_getuid, SYS_geteuid, SYS_getresuid, SYS_getgid, SYS_getegid, SYS_getresgid, SYS_getgroups,
    SYS_setuid, SYS_setreuid, SYS_setresuid, SYS_setgid, SYS_setregid, SYS_setresgid,
    SYS_setgroups, SYS_setfsuid, SYS_setfsgid, SYS_capget, SYS_capset,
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

/// For debuggers, if the operator allows them. The init cannot be traced, since it is not dumpable.
pub const TRACING: &[c_long] = &[SYS_ptrace, SYS_process_vm_readv, SYS_process_vm_writev];

/// Older forms of the calls in `ALLOWED`, which arm64 never had.
#[cfg(target_arch = "x86_64")]
#[rustfmt::skip]
pub const ALLOWED_ON_THIS_ARCHITECTURE: &[c_long] = &[
    SYS_open, SYS_creat, SYS_stat, SYS_lstat, SYS_access, SYS_getdents, SYS_mkdir, SYS_rmdir,
    SYS_unlink, SYS_rename, SYS_link, SYS_readlink, SYS_chmod, SYS_chown, SYS_lchown, SYS_utime,
    SYS_utimes, SYS_futimesat, SYS_dup2, SYS_pipe, SYS_poll, SYS_select, SYS_epoll_create,
    SYS_epoll_wait, SYS_eventfd, SYS_signalfd, SYS_inotify_init, SYS_fork, SYS_vfork, SYS_getpgrp,
    SYS_pause, SYS_alarm, SYS_time, SYS_arch_prctl, SYS_symlink,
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

/// Tests the low 32 bits of an argument, which is all that the kernel reads of those named here.
pub struct Test {
    pub argument: u8,
    pub mask: u32,
    pub value: u32,
}

/// Holds if all of its tests do.
pub type Case = Vec<Test>;

pub struct Guard {
    pub call: c_long,
    pub allowed: Vec<Case>,
    /// The error when none of the cases holds.
    pub otherwise: c_int,
}

/// Calls that depend on their arguments, or that fail with an error which programs cope with.
pub fn guards() -> Vec<Guard> {
    // libc asks for the list of interfaces by netlink.
    let mut sockets = vec![vec![is(0, AF_UNIX)], vec![is(0, AF_NETLINK), is(2, NETLINK_ROUTE)]];
    for family in [AF_INET, AF_INET6] {
        for (kind, protocol) in [(SOCK_STREAM, IPPROTO_TCP), (SOCK_DGRAM, IPPROTO_UDP)] {
            for protocol in [0, protocol] {
                sockets.push(vec![is(0, family), masked(1, 0xf, kind), is(2, protocol)]);
            }
        }
    }

    // Not leases or delegations: one on a file that sandboxes share would stall the others.
    let mut controls =
        one_of(1, &[F_DUPFD_CLOEXEC, F_GETPIPE_SZ, F_SETPIPE_SZ, F_ADD_SEALS, F_GET_SEALS]);
    controls.push(vec![masked(1, !0x3f, 0)]);

    // Terminal and socket requests only: those of file systems can reserve disk space.
    let requests = vec![vec![masked(1, 0xff00, 0x5400)], vec![masked(1, 0xff00, 0x8900)]];

    let guard = |call, allowed, otherwise| Guard { call, allowed, otherwise };
    let without = |argument, bits| vec![vec![masked(argument, bits, 0)]];
    vec![
        guard(SYS_socket, sockets, EAFNOSUPPORT),
        guard(SYS_socketpair, one_of(0, &[AF_UNIX]), EAFNOSUPPORT),
        guard(SYS_fcntl, controls, EINVAL),
        guard(SYS_ioctl, requests, ENOTTY),
        guard(SYS_clone, without(0, NEW_NAMESPACES), EPERM),
        // A whiteout is a device node.
        guard(SYS_renameat2, without(4, RENAME_WHITEOUT as c_int), EINVAL),
        // Character and block devices are the node types that have this bit.
        guard(SYS_mknodat, without(2, S_IFCHR as c_int), EPERM),
        #[cfg(target_arch = "x86_64")]
        guard(SYS_mknod, without(1, S_IFCHR as c_int), EPERM),
        // These take disk space that a file's size does not show.
        guard(SYS_fallocate, Vec::new(), EOPNOTSUPP),
        guard(SYS_setxattr, Vec::new(), EOPNOTSUPP),
        guard(SYS_lsetxattr, Vec::new(), EOPNOTSUPP),
        guard(SYS_fsetxattr, Vec::new(), EOPNOTSUPP),
    ]
}

/// Exceptions to all of the above, which fail with EPERM. A call without cases always does.
pub fn forbidden(links: Links) -> Vec<(c_long, Vec<Case>)> {
    let mut calls = vec![
        (SYS_ioctl, one_of(1, &[TIOCSTI as c_int, TIOCLINUX as c_int, TIOCSETD as c_int])),
        // The init's limits are not the command's to change.
        (SYS_prlimit64, one_of(0, &[1])),
    ];
    if links == Links::Denied {
        calls.extend([(SYS_symlinkat, Vec::new()), (SYS_mknodat, Vec::new())]);
        #[cfg(target_arch = "x86_64")]
        calls.extend([(SYS_symlink, Vec::new()), (SYS_mknod, Vec::new())]);
    }
    calls
}

/// The calls that would give a file the set-uid or set-gid bit. `mkdir` ignores both.
pub fn setting_id() -> Vec<(c_long, Vec<Case>)> {
    let has = |argument, bit: c_int| masked(argument, bit, bit);
    let bits = [S_ISUID, S_ISGID].map(|bit| bit as c_int);
    let in_mode = |mode| bits.map(|bit| vec![has(mode, bit)]).into();
    // The mode follows the flags, and counts only with one of these.
    let in_new_file = |flags: u8| {
        let cases = |flag| bits.map(|bit| vec![has(flags, flag), has(flags + 1, bit)]);
        [O_CREAT, O_TMPFILE].into_iter().flat_map(cases).collect()
    };
    vec![
        (SYS_fchmod, in_mode(1)),
        (SYS_fchmodat, in_mode(2)),
        (SYS_mknodat, in_mode(2)),
        (SYS_openat, in_new_file(2)),
        #[cfg(target_arch = "x86_64")]
        (SYS_chmod, in_mode(1)),
        #[cfg(target_arch = "x86_64")]
        (SYS_creat, in_mode(1)),
        #[cfg(target_arch = "x86_64")]
        (SYS_mknod, in_mode(1)),
        #[cfg(target_arch = "x86_64")]
        (SYS_open, in_new_file(1)),
    ]
}

fn one_of(argument: u8, values: &[c_int]) -> Vec<Case> {
    values.iter().map(|&value| vec![is(argument, value)]).collect()
}

fn is(argument: u8, value: c_int) -> Test {
    masked(argument, !0, value)
}

fn masked(argument: u8, mask: c_int, value: c_int) -> Test {
    Test { argument, mask: mask as u32, value: value as u32 }
}
