//! Which accounts `deploy/up` chooses for an ordinary user.

use std::fs;
use std::os::unix::fs::{chown, symlink};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use bulkhead_tests::open_folder;

/// No account has it.
const USER: u32 = 64_102;
const SCRIPT: &str = concat!(
    "set -euo pipefail\n",
    include_str!("../../../deploy/requirements.sh"),
    include_str!("../../../deploy/accounts.sh"),
    r#"choose_accounts "$@"; echo "${elevate[@]:0:1}" up "${arguments[@]}""#,
);

/// The command that would start Bulkhead, and what was said. `home` is all of the `PATH` too.
fn choice(home: &Path, arguments: &[&str]) -> (String, String) {
    let mut bash = Command::new("/bin/bash");
    bash.args(["-c", SCRIPT, "up"]).args(arguments).env_clear().env("HOME", home).env("PATH", home);
    let output = bash.current_dir(home).uid(USER).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap().trim().to_owned();
    (text(output.stdout), text(output.stderr))
}

#[test]
fn two_accounts_are_the_default_wherever_there_is_sudo_and_old_data_is_still_found() {
    let folder = open_folder();
    let (home, sudo) = (folder.path(), folder.path().join("sudo"));
    let (command, said) = choice(home, &[]);
    assert!(command == "up" && said.contains("no sudo"), "{said}");

    symlink("/bin/false", &sudo).unwrap();
    let (command, said) = choice(home, &[]);
    assert!(command.is_empty() && said.contains("--one-account"), "{said}");

    fs::remove_file(&sudo).and_then(|()| symlink("/bin/true", &sudo)).unwrap();
    assert_eq!(choice(home, &["--listen", ":1"]).0, "sudo up --listen :1");
    assert_eq!(choice(home, &["--one-account"]), ("up".into(), String::new()));

    let data = home.join(".local/share/bulkhead");
    let name = data.to_str().unwrap();
    fs::create_dir_all(data.join("panel")).unwrap();
    assert_eq!(choice(home, &[]).0, format!("sudo up --data-dir {name}"));
    chown(data.join("panel"), Some(USER), None).unwrap();
    for arguments in [&[][..], &["--data-dir", name]] {
        let (command, said) = choice(home, arguments);
        assert_eq!(command, format!("up --data-dir {name}"));
        assert!(said.contains(&format!("--as-root --data-dir {name}")), "{said}");
    }
    assert_eq!(choice(home, &["--as-root"]).0, "sudo up");
    assert_eq!(choice(home, &["--data-dir=new"]).0, "sudo up --data-dir=new");
}
