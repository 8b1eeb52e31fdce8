//! The only unsafe code in Bulkhead.
#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

// Every command waits for this binary to load as its init, so the unwinder is linked in, in place
// of one more shared library.
#[cfg(target_env = "gnu")]
#[link(name = "gcc_eh", kind = "static", modifiers = "-bundle")]
unsafe extern "C" {}

/// Marks every descriptor after stderr close-on-exec.
pub fn close_all_on_exec() -> io::Result<()> {
    // SAFETY: the call takes no pointer, and with this flag it closes nothing.
    let result =
        unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) };
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// Has the child run `prepare` before it becomes the program. For the init alone.
pub fn before_exec(
    command: &mut Command,
    prepare: impl FnMut() -> io::Result<()> + Send + Sync + 'static,
) {
    assert_eq!(std::process::id(), 1);
    // SAFETY: the init has one thread, so no lock is held when it forks.
    unsafe { command.pre_exec(prepare) };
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
