//! What `tests/vm/run` checks inside its guest. It installs packages and adds accounts as root.
#![allow(clippy::expect_used, clippy::unwrap_used, reason = "a helper that fails fails its check")]

mod computer;
mod job;
mod machine;
mod package;
mod sandbox;
mod tools;
mod units;
mod up;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use clap::Parser;

#[derive(Parser)]
enum Part {
    /// In a fresh guest
    FirstBoot,
    /// In the guest that the first boot left
    SecondBoot,
    /// On any machine: the main job through this program's `up`, in a temporary folder
    Up { program: PathBuf },
}

/// Runs each check in turn, and prints how long it took.
macro_rules! check {
    ($($check:path),+ $(,)?) => {{$(
        let started = Instant::now();
        $check().await;
        println!("ok {} ({:.0?})", stringify!($check), started.elapsed());
    )+}};
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    match Part::parse() {
        Part::FirstBoot => {
            expect_guest();
            check!(
                package::installing_starts_both_units_and_leads_to_the_main_job,
                package::manual_pages_and_completions_are_in_place,
                units::exposure_is_low,
                units::the_self_check_passes_on_cgroup_v2,
                units::neither_account_reads_the_others_state,
                units::only_the_operator_group_may_use_bulkheadctl,
                sandbox::limits_end_the_command_and_spare_execd,
                sandbox::ordinary_programs_work,
                sandbox::a_granted_address_answers,
                sandbox::the_unit_allows_the_calls_that_the_sandbox_does,
                sandbox::an_install_is_shown_to_later_commands,
                computer::a_server_outlasts_an_edit_its_undo_and_a_command_over_the_limit,
                computer::a_table_is_loaded_once_and_used_three_times,
                computer::a_repository_with_links_is_unzipped_changed_and_committed_cleanly,
                tools::a_document_and_an_mcp_server_work,
                units::either_restarts_without_the_other,
                units::stopping_execd_settles_its_commands,
                up::works_for_an_ordinary_user,
                up::passes_the_sandbox_tests_as_root,
            );
        }
        Part::SecondBoot => {
            expect_guest();
            check!(
                package::data_survives_a_reboot,
                package::a_scheduled_backup_can_be_restored,
                units::the_key_can_be_a_credential,
                package::an_upgrade_keeps_data_and_settings,
                package::purging_keeps_the_data,
                package::the_install_script_takes_over,
            );
        }
        Part::Up { program } => up::does_the_main_job(&program).await,
    }
    println!("Every check passed");
}

fn expect_guest() {
    let guest = Path::new("/etc/systemd/system/checks.service").exists();
    assert!(guest, "these checks change the machine; run them with `tests/run vm`");
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        let journal = ["--boot", "--lines=50", "--no-pager", "--unit=bulkhead*", "--unit=user@*"];
        let _ = Command::new("journalctl").args(journal).status();
    }));
}
