//! The system calls that the panel may still make. Every other one fails with ENOSYS.
//!
//! What is missing is the point: `execve`, `fork`, `clone3`, `ptrace`, `kill`, `unshare`, the mount
//! calls, io_uring, `bpf`, `keyctl`, links and device nodes. Nor can it `listen` on another port.

use std::collections::BTreeMap;
use std::{env, process};

use anyhow::Result;
use libc::*;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

#[rustfmt::skip]
const ALLOWED: &[c_long] = &[
    // Memory.
    SYS_brk, SYS_madvise, SYS_mmap, SYS_mprotect, SYS_mremap, SYS_munmap,
    // Threads and their signals.
    SYS_exit, SYS_exit_group, SYS_futex, SYS_restart_syscall, SYS_rseq, SYS_rt_sigaction,
    SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_sched_getaffinity, SYS_sched_yield,
    SYS_set_robust_list, SYS_sigaltstack,
    // Facts about itself, time and chance.
    SYS_clock_getres, SYS_clock_gettime, SYS_clock_nanosleep, SYS_getcwd, SYS_getegid, SYS_geteuid,
    SYS_getgid, SYS_getpid, SYS_getrandom, SYS_getrusage, SYS_gettid, SYS_gettimeofday, SYS_getuid,
    SYS_nanosleep, SYS_sysinfo, SYS_uname,
    // Open descriptors.
    SYS_close, SYS_dup, SYS_dup3, SYS_fallocate, SYS_fchmod, SYS_fchown, SYS_fcntl, SYS_fdatasync,
    SYS_flock, SYS_fstat, SYS_fstatfs, SYS_fsync, SYS_ftruncate, SYS_getdents64, SYS_lseek,
    SYS_pipe2, SYS_pread64, SYS_pwrite64, SYS_read, SYS_readv, SYS_write, SYS_writev,
    // Paths. Landlock decides which can be opened or changed.
    SYS_faccessat, SYS_faccessat2, SYS_mkdirat, SYS_newfstatat, SYS_openat, SYS_readlinkat,
    SYS_renameat, SYS_renameat2, SYS_statfs, SYS_statx, SYS_unlinkat,
    // Waiting.
    SYS_epoll_create1, SYS_epoll_ctl, SYS_epoll_pwait, SYS_eventfd2, SYS_ppoll,
    // Connections. The resolver binds its own sockets.
    SYS_accept4, SYS_bind, SYS_connect, SYS_getpeername, SYS_getsockname, SYS_getsockopt,
    SYS_recvfrom, SYS_recvmsg, SYS_sendmmsg, SYS_sendmsg, SYS_sendto, SYS_setsockopt, SYS_shutdown,
    SYS_socketpair,
];

/// Older spellings of calls above, which only x86-64 has.
#[cfg(target_arch = "x86_64")]
#[rustfmt::skip]
const LEGACY: &[c_long] = &[
    SYS_access, SYS_epoll_wait, SYS_lstat, SYS_mkdir, SYS_open, SYS_poll, SYS_readlink, SYS_rename,
    SYS_rmdir, SYS_stat, SYS_time, SYS_unlink,
];
#[cfg(not(target_arch = "x86_64"))]
const LEGACY: &[c_long] = &[];

pub fn restrict() -> Result<()> {
    let mut rules: BTreeMap<_, _> =
        ALLOWED.iter().chain(LEGACY).map(|&call| (call, vec![])).collect();

    // A thread, never a process. The C library falls back to this call when `clone3` is missing.
    let thread = CLONE_THREAD as u64;
    rules.insert(SYS_clone, vec![rule(&[(0, SeccompCmpOp::MaskedEq(thread), thread)])?]);
    // Only itself, which is how a panic aborts.
    rules.insert(SYS_tgkill, one_of(0, &[process::id().into()])?);
    rules.insert(SYS_prctl, one_of(0, &[PR_SET_NAME as u64])?);
    // It may read its limits, and set none.
    rules.insert(SYS_prlimit64, null(2)?);
    // The times of an open file and of no path, since Landlock does not govern times.
    rules.insert(SYS_utimensat, null(1)?);
    // In particular no TIOCSTI, which types into the operator's terminal.
    rules.insert(SYS_ioctl, one_of(1, &[FIONBIO as _, FIONREAD as _])?);

    let mut sockets = one_of(0, &[AF_UNIX as u64, AF_INET as u64, AF_INET6 as u64])?;
    // The resolver and `egress` ask which addresses this host has.
    sockets.push(rule(&[
        (0, SeccompCmpOp::Eq, AF_NETLINK as u64),
        (2, SeccompCmpOp::Eq, NETLINK_ROUTE as u64),
    ])?);
    rules.insert(SYS_socket, sockets);

    let refuse = SeccompAction::Errno(ENOSYS as u32);
    let architecture = env::consts::ARCH.try_into()?;
    let filter = SeccompFilter::new(rules, refuse, SeccompAction::Allow, architecture)?;
    Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
}

fn null(argument: u8) -> Result<Vec<SeccompRule>> {
    let is_null = SeccompCondition::new(argument, SeccompCmpArgLen::Qword, SeccompCmpOp::Eq, 0)?;
    Ok(vec![SeccompRule::new(vec![is_null])?])
}

fn one_of(argument: u8, values: &[u64]) -> Result<Vec<SeccompRule>> {
    values.iter().map(|&value| rule(&[(argument, SeccompCmpOp::Eq, value)])).collect()
}

fn rule(conditions: &[(u8, SeccompCmpOp, u64)]) -> Result<SeccompRule> {
    let conditions = conditions.iter().cloned().map(|(argument, test, value)| {
        SeccompCondition::new(argument, SeccompCmpArgLen::Dword, test, value)
    });
    Ok(SeccompRule::new(conditions.collect::<Result<_, _>>()?)?)
}
