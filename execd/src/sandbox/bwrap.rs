//! Turns a plan into bubblewrap's arguments. The command itself is never among them.

use std::ffi::OsString;
use std::path::Path;

use super::plan::{FOLDERS, HOME, Plan, SKILLS, TEMPORARY_FOLDERS, WORKSPACE};
use crate::base::config::MIB;

/// What the installed bubblewrap can do.
#[derive(Clone, Copy, PartialEq)]
pub enum Generation {
    /// Before 0.8. Seccomp alone then bars user namespaces, and the cgroup alone caps `/tmp`.
    Old,
    Current,
}

impl Generation {
    pub fn from_help(help: &str) -> Self {
        if help.contains("--disable-userns") { Self::Current } else { Self::Old }
    }
}

/// Later mounts cover earlier ones, so the order matters.
pub fn arguments(plan: &Plan, root: &Path, generation: Generation) -> Vec<OsString> {
    let mut list = Arguments(Vec::new());
    // --unshare-all only tries for a user namespace; --unshare-user insists.
    list.add(["--unshare-all", "--unshare-user"]);
    if generation == Generation::Current {
        list.add(["--disable-userns"]);
    }
    list.add(["--uid", "1000", "--gid", "1000", "--hostname", "sandbox", "--cap-drop", "ALL"]);
    list.add(["--new-session", "--die-with-parent", "--as-pid-1"]);

    list.bind("--ro-bind", root, "/");
    // Early, because bubblewrap reads the whole mount table for each device.
    list.add(["--dev", "/dev"]);
    list.bind("--ro-bind", Path::new("/usr"), "/usr");
    list.add(["--proc", "/proc"]);
    // These count as memory. At half of it, filling one is an error and not a kill.
    let size = (u64::from(plan.limits.memory_mib) * MIB / 2).to_string();
    for folder in TEMPORARY_FOLDERS {
        if generation == Generation::Current {
            list.add(["--size", &size]);
        }
        list.add(["--tmpfs", folder]);
    }
    list.add(["--dir", HOME, "--remount-ro", "/dev"]);

    // The root is read-only, so mount points with chosen names need a file system of their own.
    let writable = || plan.writable.iter().map(|it| &it.mount);
    let in_use = |parent: &&str| {
        plan.read_only.iter().chain(writable()).any(|it| it.inside.starts_with(parent))
    };
    let parents: Vec<_> = [SKILLS, FOLDERS].into_iter().filter(in_use).collect();
    parents.iter().for_each(|parent| list.add(["--tmpfs", parent]));
    plan.read_only.iter().for_each(|mount| list.bind("--ro-bind", &mount.host, &mount.inside));
    plan.hidden.iter().for_each(|file| list.bind("--ro-bind", &root.join("etc/npmrc"), file));
    writable().for_each(|mount| list.bind("--bind", &mount.host, &mount.inside));
    parents.iter().for_each(|parent| list.add(["--remount-ro", parent]));

    if let Some(workspace) = &plan.workspace {
        list.bind("--bind", workspace, WORKSPACE);
    }
    list.add(["--chdir", if plan.workspace.is_some() { WORKSPACE } else { plan.start_in }]);
    list.0
}

struct Arguments(Vec<OsString>);

impl Arguments {
    fn add<const N: usize>(&mut self, words: [&str; N]) {
        self.0.extend(words.map(OsString::from));
    }

    fn bind(&mut self, how: &str, host: &Path, inside: &str) {
        self.0.extend([how.into(), host.into(), inside.into()]);
    }
}

#[cfg(test)]
mod tests {
    use bulkhead_proto::wire::Limits;

    use super::super::plan::Mount;
    use super::*;

    fn line(generation: Generation) -> String {
        let limits = Limits { memory_mib: 2, ..Default::default() };
        let plan = Plan {
            workspace: Some("/state/w".into()),
            read_only: vec![Mount { host: "/state/b".into(), inside: "/skills/pdf".into() }],
            ..Plan::new(vec!["secret".into()], limits, 1)
        };
        let arguments = arguments(&plan, Path::new("/state/root"), generation);
        arguments.join(" ".as_ref()).into_string().unwrap()
    }

    #[test]
    fn the_whole_argument_list() {
        let expected = "--unshare-all --unshare-user --disable-userns \
            --uid 1000 --gid 1000 --hostname sandbox --cap-drop ALL \
            --new-session --die-with-parent --as-pid-1 \
            --ro-bind /state/root / --dev /dev --ro-bind /usr /usr --proc /proc \
            --size 1048576 --tmpfs /tmp --size 1048576 --tmpfs /home \
            --size 1048576 --tmpfs /dev/shm --dir /home/sandbox --remount-ro /dev \
            --tmpfs /skills --ro-bind /state/b /skills/pdf --remount-ro /skills \
            --bind /state/w /workspace --chdir /workspace";
        assert_eq!(line(Generation::Current), expected);
        let old = expected.replace("--disable-userns ", "").replace("--size 1048576 ", "");
        assert_eq!(line(Generation::Old), old);
    }
}
