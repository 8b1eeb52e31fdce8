//! Nothing outlives its run: no process, cgroup or descriptor.

use std::fs;
use std::path::PathBuf;

use bulkhead_proto::wire::{Empty, Ending};
use bulkhead_tests::footprint::{self, cgroup_parents};
use bulkhead_tests::{Daemon, eventually};
use nix::sys::signal::{Signal, kill};

use super::{Site, assert_says};

/// Leaves processes behind in other sessions, under a name that only this site's have.
fn stragglers(site: &Site) -> String {
    format!("for i in 1 2 3; do setsid bash -c 'exec -a {} sleep 999' & done", mark(site))
}

fn mark(site: &Site) -> String {
    format!("straggler-{}", site.instance.data_dir().file_name().unwrap().display())
}

fn count_stragglers(site: &Site) -> usize {
    footprint::processes_named(&mark(site))
}

async fn until_stragglers(site: &Site, count: usize) {
    eventually(&format!("{count} stragglers"), async || {
        (count_stragglers(site) == count).then_some(())
    })
    .await;
}

fn groups(parents: &[PathBuf]) -> Vec<PathBuf> {
    let all = parents.iter().flat_map(fs::read_dir).flatten().flatten();
    all.filter(|it| it.file_name().to_string_lossy().starts_with("sandbox-"))
        .map(|it| it.path())
        .collect()
}

#[tokio::test]
async fn a_finished_run_leaves_no_process_cgroup_or_descriptor() {
    let site = Site::start().await;
    let (chat, execd) = (site.chat(), site.instance.pid(Daemon::Execd).await);
    let descriptors = || footprint::descriptors(execd);
    chat.output("true").await;
    let (before, parents) = (descriptors(), cgroup_parents(execd));

    for _ in 0..10 {
        chat.output(&stragglers(&site)).await;
        assert_eq!(count_stragglers(&site), 0);
        eventually("its group to go", async || groups(&parents).is_empty().then_some(())).await;
        let running = chat.hold(&stragglers(&site)).await;
        until_stragglers(&site, 3).await;
        assert!(!groups(&parents).is_empty());
        running.cancel().await;
        assert_eq!((count_stragglers(&site), groups(&parents).len()), (0, 0));
    }
    // The panel may have connected meanwhile.
    eventually("descriptors to close", async || (descriptors() <= before + 1).then_some(())).await;
}

#[tokio::test]
async fn a_commands_cgroup_allows_no_swap() {
    let site = Site::start().await;
    let execd = site.instance.pid(Daemon::Execd).await;
    let _running = site.chat().hold("").await;
    let groups = groups(&cgroup_parents(execd));
    let setting = |file| groups.iter().find_map(|group| fs::read_to_string(group.join(file)).ok());
    assert_eq!(setting("memory.swap.max").or(setting("memory.swappiness")).unwrap(), "0\n");
    // v1 has this file where the kernel accounts for swap.
    if let Some(with_swap) = setting("memory.memsw.limit_in_bytes") {
        assert_eq!(Some(with_swap), setting("memory.limit_in_bytes"));
    }
}

#[tokio::test]
async fn a_dropped_call_ends_its_command() {
    let site = Site::start().await;
    let running = site.chat().hold(&format!("echo kept > file; {}", stragglers(&site))).await;
    until_stragglers(&site, 3).await;
    drop(running);
    until_stragglers(&site, 0).await;
    assert_eq!(site.chat().output("cat file").await, "kept\n");
}

#[tokio::test]
async fn a_caller_that_never_reads_holds_no_slot_past_the_time_limit() {
    let site = Site::start().await;
    let mut chat = site.chat();
    chat.limits.seconds = 1;
    let mut unread = chat.start("yes").await;
    unread.next().await.unwrap();
    assert_eq!(site.chat().output("echo next").await, "next\n");
    assert_eq!(unread.finish().await.unwrap().ending(), Ending::TimeLimit);
}

#[tokio::test]
async fn a_killed_execd_takes_its_commands_along_and_settles_at_start() {
    let site = Site::start().await;
    let (chat, execd) = (site.chat(), site.instance.pid(Daemon::Execd).await);
    let parents = cgroup_parents(execd);
    let _running =
        chat.hold(&format!("echo kept > file; chmod 000 file; {}", stragglers(&site))).await;
    until_stragglers(&site, 3).await;

    site.instance.keep_execd_down().await;
    until_stragglers(&site, 0).await;
    site.instance.revive_execd().await;
    site.execd.answering().await;
    eventually("the file to be settled", async || (chat.paths().await == ["file"]).then_some(()))
        .await;
    assert_eq!(chat.read("file").await.unwrap(), "kept\n");
    assert_eq!(groups(&parents).len(), 0);
    assert_eq!(site.ctl(&["--json", "audit", "-n", "1"]).await.json()["ending"], "interrupted");
}

#[tokio::test]
async fn the_init_ends_a_command_when_execd_is_frozen() {
    let site = Site::start().await;
    let (mut chat, execd) = (site.chat(), site.instance.pid(Daemon::Execd).await);
    // If execd's own timer wins the race, there is nothing to see; so try with longer.
    for seconds in [2, 20] {
        chat.limits.seconds = seconds;
        let mut running =
            chat.start(&format!("{}; sleep 0.2; echo up; sleep 999", stragglers(&site))).await;
        running.next().await.unwrap();
        eventually("it to start or end", async || {
            let idle = site.execd.daemon().status(Empty {}).await.unwrap().get_ref().running == 0;
            (idle || count_stragglers(&site) > 0).then_some(())
        })
        .await;
        kill(execd, Signal::SIGSTOP).unwrap();
        let frozen_in_time = count_stragglers(&site) > 0;
        until_stragglers(&site, 0).await;
        kill(execd, Signal::SIGCONT).unwrap();
        assert_eq!(running.finish().await.unwrap().ending(), Ending::TimeLimit);
        if frozen_in_time {
            return;
        }
    }
    panic!("execd was never frozen while the command ran");
}

#[tokio::test]
async fn sigterm_ends_and_settles_every_run() {
    let mut site = Site::start().await;
    let execd = site.instance.pid(Daemon::Execd).await;
    let parents = cgroup_parents(execd);
    let running = site.chat().hold(&format!("touch file; {}", stragglers(&site))).await;
    kill(execd, Signal::SIGTERM).unwrap();
    assert_says(&running.finish().await.unwrap().notes(), "stopped or restarted");
    site.instance.stop().await;

    assert_eq!((count_stragglers(&site), groups(&parents).len()), (0, 0));
    assert!(!site.state("workspaces/chat/unsettled").exists());
    assert_eq!(fs::read_dir(site.state("tmp")).unwrap().count(), 0);
    site.restart().await;
    assert_eq!(site.chat().paths().await, ["file"]);
    assert_eq!(site.ctl(&["--json", "audit", "-n", "1"]).await.json()["ending"], "cancelled");
}

#[tokio::test]
async fn a_cgroups_name_tells_nothing_of_execd_or_other_sandboxes() {
    let site = Site::start().await;
    let mut numbers = Vec::new();
    for _ in 0..2 {
        let name = site.chat().output("grep -om1 'sandbox-.*' /proc/self/cgroup").await;
        let parts: Vec<_> = name.trim().split('-').collect();
        assert_ne!(parts[1], site.instance.pid(Daemon::Execd).await.to_string());
        numbers.push(u64::from_str_radix(parts[2], 16).unwrap());
    }
    assert!(numbers[0].abs_diff(numbers[1]) > 1 << 20, "{numbers:?}");
}
