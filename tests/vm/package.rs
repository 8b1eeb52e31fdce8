//! Installing, upgrading and removing.

use std::path::Path;

use crate::job;
use crate::machine::{EXECD, PANEL, admin, assert_says, execd, pid, property, sh, try_sh};

const SETTING: &str = "[defaults]\nseconds = 777";

pub async fn installing_starts_both_units_and_leads_to_the_main_job() {
    let printed = sh("dpkg --install /mnt/revision-1.deb");
    let advice = printed.lines().find_map(|line| line.trim().strip_prefix("sudo journalctl"));
    let found = sh(&format!("journalctl{}", advice.unwrap_or_else(|| panic!("{printed}"))));
    job::set_up_and_work(found.rsplit(' ').next().unwrap()).await;
}

pub async fn manual_pages_and_completions_are_in_place() {
    for program in ["bulkhead", "bulkheadctl"] {
        assert_says(&sh(&format!("zcat /usr/share/man/man1/{program}.1.gz")), ".SH SYNOPSIS");
        let load = format!("source /usr/share/bash-completion/completions/{program}; complete -p");
        assert_says(&sh(&format!("bash -c '{load}'")), program);
    }
}

pub async fn data_survives_a_reboot() {
    assert_working().await;
}

pub async fn a_scheduled_backup_can_be_restored() {
    assert_eq!(
        property("bulkhead-backup.timer", "UnitFileState,ActiveState"),
        "inactive\ndisabled"
    );
    sh("systemctl enable --now bulkhead-backup.timer");
    assert_ne!(property("bulkhead-backup.timer", "NextElapseUSecRealtime"), "");
    sh(&format!(
        "systemctl start bulkhead-backup
        systemctl stop {PANEL} {EXECD}
        mv /var/lib/bulkhead /var/lib/lost
        bulkhead restore --key /var/lib/lost/panel/secret.key /var/backups/bulkhead/*.tar.gz
        systemctl start {PANEL} {EXECD}"
    ));
    job::assert_kept(&admin().await).await;
}

pub async fn an_upgrade_keeps_data_and_settings() {
    std::fs::write("/etc/bulkhead/execd.toml", SETTING).unwrap();
    let before = [PANEL, EXECD].map(pid);
    sh("dpkg --install /mnt/revision-2.deb");
    assert!([PANEL, EXECD].map(pid).iter().all(|pid| !before.contains(pid)));
    assert_eq!(sh("stat --format '%U:%G %a' /etc/bulkhead/panel.toml"), "root:bulkhead 640");
    assert_eq!(execd().await.workspace("alice", "chat").run("true").await.limits.seconds, 777);
    job::assert_kept(&admin().await).await;
}

pub async fn purging_keeps_the_data() {
    assert_says(&sh("dpkg --purge bulkhead"), "still in /var/lib/bulkhead");
    assert_gone("/usr");
    assert_eq!(sh("find /etc -name '*bulkhead*'"), "");
}

pub async fn the_install_script_takes_over() {
    sh("mkdir /etc/bulkhead; echo '# Mine.' > /etc/bulkhead/panel.toml");
    sh("/mnt/source/deploy/install --binaries /mnt/programs");
    assert_eq!(sh(&format!("readlink /proc/{}/exe", pid(PANEL))), "/usr/local/bin/bulkhead");
    assert_eq!(sh("cat /etc/bulkhead/panel.toml"), "# Mine.");
    assert_working().await;

    sh("/mnt/source/deploy/install --remove");
    assert_gone("/usr/local");
    assert_eq!(sh("find /usr/local /etc/systemd ! -type d -path '*bulkhead*'"), "");
}

async fn assert_working() {
    assert_eq!([PANEL, EXECD].map(|unit| property(unit, "UnitFileState")), ["enabled"; 2]);
    job::assert_kept(&admin().await).await;
    assert_eq!(sh("bulkheadctl run --workspace check -- echo running"), "running");
}

fn assert_gone(prefix: &str) {
    assert!(try_sh(&format!("systemctl is-active {PANEL} {EXECD}")).is_err());
    assert!(!Path::new(prefix).join("bin/bulkhead").exists());
    assert!(Path::new("/var/lib/bulkhead/panel/bulkhead.db").exists());
}
