//! `bulkhead up`, where systemd hands out the cgroups.

use std::path::Path;
use std::process::Command;

use bulkhead_tests::{Process, open_folder};

use crate::job;
use crate::machine::{assert_says, sh};
use crate::units::assert_sandbox_is_whole;

const LINK: &str = "Create the admin account at ";

/// The integration tests for what cgroup v2 does differently, and the other checks leave out.
const SANDBOX_TESTS: [&str; 7] = [
    "api::up::the_daemons_die_with_it_and_the_next_start_tidies_up",
    "execd::computer_bounds::a_killed_execd_takes_its_computers_along_even_frozen_ones",
    "execd::computer_bounds::no_caller_holds_more_computers_processes_or_memory_than_the_caps",
    "execd::computer_steps::a_computer_is_frozen_while_a_command_runs_or_the_host_writes",
    "execd::lifetime::a_commands_cgroup_allows_no_swap",
    "execd::lifetime::sigterm_ends_and_settles_every_run",
    "execd::limits::the_cpu_limit_holds_for_all_processes_together",
];

pub async fn does_the_main_job(program: &Path) {
    let data = open_folder();
    let mut command = Command::new(program);
    command.args(["up", "--listen", "127.0.0.1:0", "--data-dir"]).arg(data.path());
    let mut up = Process::spawn(command.current_dir("/"));
    job::set_up_and_work(&up.rest_of_line(LINK).await).await;
}

pub async fn works_for_an_ordinary_user() {
    sh("useradd --create-home person");
    // A login, so that this user's own systemd is running.
    let mut login = Command::new("runuser");
    login.args(["--login", "person", "--command", "exec bulkhead up --listen 127.0.0.1:0"]);
    let mut up = Process::spawn(&mut login);
    let admin = job::set_up_and_work(&up.rest_of_line(LINK).await).await;
    let report = admin.get("/admin/sandbox").await.ok();
    assert_sandbox_is_whole(&report);
    assert_eq!(report["shared_account"], true);

    sh("kill $(cat /home/person/.local/share/bulkhead/up.lock)");
    assert!(up.exit().await.success());
    assert!(!up.log().contains("cgroup"), "{}", up.log());
}

pub async fn passes_the_sandbox_tests_as_root() {
    let printed = sh(&format!("/mnt/integration --exact {}", SANDBOX_TESTS.join(" ")));
    assert_says(&printed, &format!("ok. {} passed", SANDBOX_TESTS.len()));
}
