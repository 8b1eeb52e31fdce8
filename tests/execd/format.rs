//! The format number of execd's state folder.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use bulkhead_tests::{binary, open_folder};

use super::{Site, assert_says};

/// What execd says as it gives up.
fn refusal(state: &Path) -> String {
    let mut execd = Command::new(binary("bulkhead-execd"));
    execd
        .args(["serve", "--config", "/dev/null", "--panel-user", "root", "--state-dir"])
        .arg(state);
    let ended =
        execd.arg("--run-dir").arg(state.join("run")).stdin(Stdio::null()).output().unwrap();
    assert_eq!(ended.status.code(), Some(1));
    String::from_utf8(ended.stderr).unwrap()
}

#[tokio::test]
async fn a_folder_without_a_number_opens_whole_and_gets_one() {
    let mut site = Site::start().await;
    site.chat().output("echo kept > a").await;
    let number = fs::read_to_string(site.state("format")).unwrap();
    fs::remove_file(site.state("format")).unwrap();
    site.restart().await;
    assert_eq!(site.chat().output("cat a").await, "kept\n");
    assert_eq!(fs::read_to_string(site.state("format")).unwrap(), number);
}

#[test]
fn a_newer_or_unreadable_format_is_refused_untouched() {
    for (number, words) in
        [("99\n", "has format 99, from a newer Bulkhead"), ("x", "format number")]
    {
        let state = open_folder();
        fs::write(state.path().join("format"), number).unwrap();
        assert_says(&refusal(state.path()), words);
        assert_eq!(fs::read_dir(state.path()).unwrap().count(), 1);
        assert_eq!(fs::read_to_string(state.path().join("format")).unwrap(), number);
    }
}
