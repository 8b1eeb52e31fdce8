//! The read-only `/` of every sandbox: mount points, and a copy of the harmless part of `/etc`.
//!
//! A copy costs one mount per command, where binding each file would cost dozens.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Seek};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::Context;

use super::plan::{
    DATA, FOLDERS, HELPERS, HOME, INSTALLER_SETTINGS, NODE, PACKAGES, PROJECT, SKILLS, STAND_INS,
    VENV, WORKSPACE,
};
use crate::base::scratch::{Scratch, ScratchSpace};

const MOUNT_POINTS: &[&str] = &[
    "/usr", "/proc", "/dev", "/tmp", "/home", WORKSPACE, SKILLS, PROJECT, HELPERS, VENV, PACKAGES,
    NODE, DATA, FOLDERS, STAND_INS,
];

const LINKS_INTO_USR: &[&str] = &["/bin", "/sbin", "/lib", "/lib64"];

/// Links stay links, so nothing that they point to is brought in.
const COPIED: &[&str] = &[
    "/etc/alternatives",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/etc/timezone",
    "/etc/os-release",
    "/etc/mime.types",
    "/etc/protocols",
    "/etc/services",
    "/etc/ssl/certs",
    "/etc/ssl/openssl.cnf",
    "/etc/fonts",
    "/var/cache/fontconfig",
    // Debian's builds of these tools do not start without their settings.
    "/etc/libreoffice",
    "/etc/matplotlibrc",
    "/etc/papersize",
    "/etc/ImageMagick-6",
    "/etc/ImageMagick-7",
    "/etc/R",
    "/etc/chromium.d",
    "/etc/java-17-openjdk",
    "/etc/java-21-openjdk",
];

const GENERATED: &[(&str, &str)] = &[
    ("/etc/group", "sandbox:x:1000:\nnogroup:x:65534:\n"),
    ("/etc/hosts", "127.0.0.1 localhost sandbox\n::1 localhost\n"),
    ("/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files\n"),
    ("/etc/bulkhead/matplotlibrc", include_str!("matplotlibrc")),
    // A request may wait for a person's answer. Yarn 1 takes this from no variable that Yarn 2 accepts.
    ("/etc/yarnrc", "--network-timeout 900000\n"),
    (
        "/etc/gitconfig",
        "[user]\nname = Sandbox\nemail = sandbox@localhost\n[init]\ndefaultBranch = main\n",
    ),
];

/// Changes with every package that is installed, which may touch files deep in a copied folder.
const PACKAGE_DATABASE: &str = "/var/lib/dpkg/status";

pub struct Root {
    folder: Scratch,
    sources: Vec<Option<(i64, i64)>>,
}

impl Root {
    /// `tools` is copied, so that no sandbox has a way to the installed file.
    pub fn build(
        scratch: &ScratchSpace,
        tools: Option<&File>,
        toolchains: &[PathBuf],
    ) -> anyhow::Result<Self> {
        let root = Self { sources: change_times(), folder: scratch.folder()? };
        let inside = |path: &str| root.path().join(path.trim_start_matches('/'));
        for folder in MOUNT_POINTS.iter().chain(&["/etc/ssl", "/etc/bulkhead", "/var/cache"]) {
            fs::create_dir_all(inside(folder))?;
        }
        // Before any link is made, which this would follow out of the root.
        toolchains.iter().try_for_each(|it| fs::create_dir_all(inside(&it.to_string_lossy())))?;
        let python = inside(STAND_INS).join("python");
        fs::write(&python, "#!/bin/sh\nexec python3 \"$@\"\n")?;
        fs::set_permissions(python, fs::Permissions::from_mode(0o555))?;
        INSTALLER_SETTINGS.iter().try_for_each(|mount_point| fs::write(inside(mount_point), ""))?;
        symlink("/tmp", inside("/var/tmp"))?;
        // Node looks in each folder above a script, for `import` as well as for `require`.
        symlink(format!("{PACKAGES}/node_modules"), inside("/node_modules"))?;
        for path in LINKS_INTO_USR.iter().filter(|path| Path::new(path).exists()) {
            let target =
                fs::read_link(path).with_context(|| format!("{path} is not merged into /usr"))?;
            symlink(target, inside(path))?;
        }
        for path in COPIED {
            copy(Path::new(path), &inside(path)).with_context(|| format!("cannot copy {path}"))?;
        }
        for (path, contents) in GENERATED {
            fs::write(inside(path), contents)?;
        }
        let nobody = "nobody:x:65534:65534::/:/usr/sbin/nologin";
        fs::write(
            inside("/etc/passwd"),
            format!("sandbox:x:1000:1000:Sandbox:{HOME}:/bin/bash\n{nobody}\n"),
        )?;
        if let Some(mut tools) = tools {
            tools.rewind()?;
            let mut copy = File::options()
                .write(true)
                .create_new(true)
                .mode(0o555)
                .open(inside(bulkhead_proto::tools::PROGRAM))?;
            io::copy(&mut tools, &mut copy).context("cannot copy bulkhead-tools")?;
        }
        Ok(root)
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// False once the host's files have changed, as when a package was installed.
    pub fn is_current(&self) -> bool {
        self.sources == change_times()
    }
}

fn change_times() -> Vec<Option<(i64, i64)>> {
    let changed = |path| fs::symlink_metadata(path).ok().map(|it| (it.ctime(), it.ctime_nsec()));
    COPIED.iter().chain([&PACKAGE_DATABASE]).map(changed).collect()
}

/// Copies what every account on the host may read, and skips the rest.
fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let copied = fs::symlink_metadata(from).and_then(|metadata| {
        if metadata.is_symlink() {
            let target = fs::read_link(from)?;
            // Most alternatives are manual pages.
            if target.starts_with("/usr/share/man") { Ok(()) } else { symlink(target, to) }
        } else if metadata.mode() & 0o004 == 0 {
            Ok(())
        } else if metadata.is_dir() {
            fs::create_dir(to)?;
            fs::read_dir(from)?.try_for_each(|entry| {
                let name = entry?.file_name();
                copy(&from.join(&name), &to.join(&name))
            })
        } else if metadata.is_file() {
            fs::copy(from, to).map(drop)
        } else {
            Ok(())
        }
    });
    match copied {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied) => {
            Ok(())
        }
        copied => copied,
    }
}
