//! The only unsafe code in Bulkhead.
#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};

/// Makes `command`'s process join cgroups before it execs, and inherit only `kept` and stdio.
///
/// `joins` are open `tasks` or `cgroup.procs` files.
pub fn confine_before_exec(
    command: &mut tokio::process::Command,
    joins: Vec<OwnedFd>,
    kept: [OwnedFd; 4],
) {
    let hook = move || {
        for join in &joins {
            rustix::io::write(join, b"0")?;
        }
        close_all_on_exec()?;
        for fd in &kept {
            rustix::io::fcntl_setfd(fd, rustix::io::FdFlags::empty())?;
        }
        Ok(())
    };
    // SAFETY: between fork and exec the hook only makes system calls on descriptors that it owns.
    // It takes no lock and does not allocate.
    unsafe { command.pre_exec(hook) };
}

/// Marks every descriptor after stderr close-on-exec.
pub fn close_all_on_exec() -> io::Result<()> {
    // SAFETY: the call takes no pointer, and with this flag it closes nothing.
    let result =
        unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) };
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// Takes over a descriptor that this process was started with. Call it once for each.
pub fn inherited(number: RawFd) -> io::Result<OwnedFd> {
    // SAFETY: the call takes no pointer, and fails if `number` is not open.
    let copy = unsafe { libc::fcntl(number, libc::F_DUPFD_CLOEXEC, 3) };
    if copy < 0 {
        return Err(io::Error::last_os_error());
    }
    nix::unistd::close(number)?;
    // SAFETY: the kernel has just made `copy`, so nothing else owns it.
    Ok(unsafe { OwnedFd::from_raw_fd(copy) })
}

/// The user namespace that owns another namespace.
pub fn owner_of_namespace(namespace: BorrowedFd<'_>) -> io::Result<OwnedFd> {
    // SAFETY: this request takes no argument.
    let owner = unsafe { libc::ioctl(namespace.as_raw_fd(), libc::NS_GET_USERNS) };
    if owner < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the kernel has just made `owner`, so nothing else owns it.
    Ok(unsafe { OwnedFd::from_raw_fd(owner) })
}

/// The supplementary groups that a Unix socket's peer had when it connected.
pub fn peer_groups(socket: BorrowedFd<'_>) -> io::Result<Vec<libc::gid_t>> {
    /// The kernel's own limit, `NGROUPS_MAX`.
    const MAX_GROUPS: usize = 65_536;
    let mut groups = vec![0; MAX_GROUPS];
    let mut bytes = size_of_val(groups.as_slice()) as libc::socklen_t;
    let (fd, buffer) = (socket.as_raw_fd(), groups.as_mut_ptr().cast());
    // SAFETY: `buffer` is valid for `bytes` bytes, and the kernel writes no more than that.
    if unsafe { libc::getsockopt(fd, libc::SOL_SOCKET, libc::SO_PEERGROUPS, buffer, &mut bytes) }
        < 0
    {
        return Err(io::Error::last_os_error());
    }
    groups.truncate(bytes as usize / size_of::<libc::gid_t>());
    Ok(groups)
}
