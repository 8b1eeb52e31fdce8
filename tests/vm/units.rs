//! The two services, and what keeps them apart.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use bulkhead_tests::{account, as_account, eventually};
use serde_json::Value;

use crate::job;
use crate::machine::{EXECD, PANEL, admin, assert_says, execd, pid, property, sh, try_sh, visitor};

pub async fn exposure_is_low() {
    for (unit, most) in [(PANEL, 1.5), (EXECD, 2.5)] {
        let report = sh(&format!("systemd-analyze security {unit}"));
        let (_, verdict) = report.rsplit_once(&format!("{unit}: ")).unwrap();
        let exposure: f32 = verdict.split(' ').next().unwrap().parse().unwrap();
        println!("{unit} has an exposure of {exposure}");
        assert!(exposure <= most, "{report}");
    }
}

pub async fn the_self_check_passes_on_cgroup_v2() {
    let report = admin().await.get("/admin/sandbox").await.ok();
    assert_sandbox_is_whole(&report);
    assert_eq!(report["shared_account"], false);
}

/// `report` is what the admin's sandbox page shows.
pub fn assert_sandbox_is_whole(report: &Value) {
    let checks = report["checks"].as_array().unwrap();
    // The guest has none of the document tools.
    let passed = checks.iter().all(|check| check["outcome"] == "passed" || check["id"] == "tools");
    assert!(passed && report["panel"]["files"] == true, "{report:#}");
    assert_says(&report.to_string(), "(V2)");
}

pub async fn neither_account_reads_the_others_state() {
    let (panel, execd) = ("/var/lib/bulkhead/panel/secret.key", "/var/lib/bulkhead/execd/lock");
    for (unit, name, own, other) in
        [(PANEL, "bulkhead", panel, execd), (EXECD, "bulkhead-exec", execd, panel)]
    {
        assert_eq!(sh(&format!("stat --format %U /proc/{}", pid(unit))), name);
        let read = |file| as_account(account(name), || fs::read(file));
        read(own).unwrap();
        assert_eq!(read(other).unwrap_err().kind(), ErrorKind::PermissionDenied);
    }
    let view = format!("/proc/{}/root", pid(EXECD));
    assert_eq!(sh(&format!("ls {view}/var/lib/bulkhead")), "execd");
    assert!(!Path::new(&view).join("run/dbus").exists());
}

pub async fn only_the_operator_group_may_use_bulkheadctl() {
    sh("useradd member --groups bulkhead-operator; useradd stranger");
    let run = |user| {
        let become_user = format!("setpriv --reuid {user} --regid {user} --init-groups");
        try_sh(&format!("{become_user} bulkheadctl run --workspace check -- echo let in"))
    };
    assert_eq!(run("member").unwrap(), "let in");
    for user in ["stranger", "bulkhead"] {
        assert_says(&run(user).unwrap_err(), "only root and the operator group");
    }
}

pub async fn either_restarts_without_the_other() {
    let (admin, panel) = (admin().await, pid(PANEL));
    // Killed with a command running, execd has no chance to tidy its cgroup.
    let (killed, _running) = (pid(EXECD), execd().await.workspace("bob", "killed").hold("").await);
    sh(&format!("kill -KILL {killed}"));
    eventually("execd to be restarted", async || {
        let state = property(EXECD, "MainPID,ActiveState");
        (state.lines().any(|it| it == "active") && !state.lines().any(|it| it == killed))
            .then_some(())
    })
    .await;
    assert_sandbox_is_whole(&admin.get("/admin/sandbox").await.ok());
    assert_eq!(pid(PANEL), panel);

    let execd = pid(EXECD);
    sh(&format!("systemctl stop {PANEL}"));
    assert_eq!(property(PANEL, "Result"), "success");
    sh(&format!("systemctl start {PANEL}"));
    job::assert_kept(&admin).await;
    assert_eq!(pid(EXECD), execd);
}

pub async fn stopping_execd_settles_its_commands() {
    let _running = execd().await.workspace("bob", "stopped").hold("echo kept > file").await;
    let unsettled = Path::new("/var/lib/bulkhead/execd/workspaces/stopped/unsettled");
    assert!(unsettled.exists());
    sh(&format!("systemctl stop {EXECD}"));
    assert_eq!(property(EXECD, "Result"), "success");
    assert!(!unsettled.exists());
    visitor().get("/health").await.ok();

    // No wait here: execd is ready when systemd says so.
    assert_eq!(sh(&format!("systemctl start {EXECD}; bulkheadctl cat stopped file")), "kept");
}

/// It leaves the key there, for the checks that follow to run that way.
pub async fn the_key_can_be_a_credential() {
    sh(&format!(
        "systemctl stop {PANEL}
        mkdir -p -m 700 /etc/credstore /run/systemd/system/{PANEL}.d
        mv /var/lib/bulkhead/panel/secret.key /etc/credstore/key
        printf '[Service]\\nLoadCredential=secret.key:/etc/credstore/key\\n' \\
            > /run/systemd/system/{PANEL}.d/key.conf
        systemctl daemon-reload
        systemctl start {PANEL}"
    ));
    job::assert_kept(&admin().await).await;
    assert!(!Path::new("/var/lib/bulkhead/panel/secret.key").exists());
}
