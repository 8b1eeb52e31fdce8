//! What a process holds, as the kernel reports it.

use std::fs;
use std::path::{Path, PathBuf};

use nix::unistd::Pid;

/// A size in `/proc/PID/status`, such as `VmRSS`.
pub fn kib(process: Pid, field: &str) -> u64 {
    let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap();
    let value = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
    value.unwrap().trim_end_matches("kB").trim().parse().unwrap()
}

/// Makes `VmHWM` count from now, and returns it.
pub fn forget_peak(process: Pid) -> u64 {
    fs::write(format!("/proc/{process}/clear_refs"), "5").unwrap();
    kib(process, "VmHWM")
}

pub fn descriptors(process: Pid) -> usize {
    fs::read_dir(format!("/proc/{process}/fd")).unwrap().count()
}

pub fn processes_named(name: &str) -> usize {
    let commands =
        fs::read_dir("/proc").unwrap().flatten().flat_map(|it| fs::read(it.path().join("cmdline")));
    commands.filter(|command| command.starts_with(name.as_bytes())).count()
}

/// The folders that hold the groups of execd's sandboxes.
pub fn cgroup_parents(execd: Pid) -> Vec<PathBuf> {
    let membership = fs::read_to_string(format!("/proc/{execd}/cgroup")).unwrap();
    let folder = |line: &str| {
        let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
        let path = path[1..].trim_end_matches("/execd");
        Some(Path::new("/sys/fs/cgroup").join(controllers).join(path))
    };
    membership.lines().filter_map(folder).collect()
}

/// Those of this execd and of any before it.
pub fn sandbox_cgroups(execd: Pid) -> usize {
    let groups = cgroup_parents(execd).into_iter().flat_map(fs::read_dir).flatten().flatten();
    groups.filter(|group| group.file_name().to_string_lossy().starts_with("sandbox-")).count()
}
