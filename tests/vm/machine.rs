//! The guest, as its operator uses it.

use std::process::{Command, Output};

use bulkhead_tests::execd::Execd;
use bulkhead_tests::{Client, PASSWORD, account, connect_as};

pub const PANEL: &str = "bulkhead.service";
pub const EXECD: &str = "bulkhead-execd.service";

/// What a script printed on both streams, if it succeeded, or else as the error.
pub fn try_sh(script: &str) -> Result<String, String> {
    let Output { status, stdout, stderr } =
        Command::new("sh").args(["-ec", script]).output().unwrap();
    let printed = String::from_utf8_lossy(&[stdout, stderr].concat()).trim().to_owned();
    if status.success() { Ok(printed) } else { Err(printed) }
}

#[track_caller]
pub fn sh(script: &str) -> String {
    match try_sh(script) {
        Ok(printed) => printed,
        Err(printed) => panic!("`{script}` failed:\n{printed}"),
    }
}

#[track_caller]
pub fn assert_says(text: &str, words: &str) {
    assert!(text.contains(words), "{words:?} is not in:\n{text}");
}

pub fn property(unit: &str, name: &str) -> String {
    sh(&format!("systemctl show --value --property {name} {unit}"))
}

/// The daemon's process id, which must be running.
pub fn pid(unit: &str) -> String {
    let pid = property(unit, "MainPID");
    assert_ne!(pid, "0", "{unit} is not running");
    pid
}

pub fn visitor() -> Client {
    Client::new("http://127.0.0.1:3000")
}

pub async fn admin() -> Client {
    let admin = visitor();
    admin.log_in("admin", PASSWORD).await.ok();
    admin
}

/// The installed execd, as the panel's account reaches it.
pub async fn execd() -> Execd {
    Execd(connect_as(account("bulkhead"), "/run/bulkhead/exec.sock".as_ref()).await)
}
