//! Each test here fails if one limit on a command is taken away.

use bulkhead_proto::wire::{Ending, Limits};

use super::{Site, assert_says};

#[tokio::test]
async fn the_time_limit_stops_a_command_that_ignores_signals() {
    let site = Site::start().await;
    let mut chat = site.chat();
    chat.limits.seconds = 1;
    let ran = chat.run("trap '' TERM INT HUP; sleep 999").await;
    assert_eq!((ran.ending(), ran.finished.status), (Ending::TimeLimit, 137));
    // At 6 s it would have been the init's backstop, and not execd.
    assert!((1000..6000).contains(&ran.finished.wall_ms), "{ran:?}");
    assert_says(&ran.notes(), "time limit of 1 s");
}

#[tokio::test]
async fn the_memory_limit_counts_all_processes_and_tmp_together() {
    let site = Site::start().await;
    let mut chat = site.chat();
    chat.limits.memory_mib = 128;
    let hog = "python3 -c 'import time; x = b\"x\" * 50_000_000; time.sleep(PAUSE)'";
    chat.output(&hog.replace("PAUSE", "0")).await;

    let hog = hog.replace("PAUSE", "999");
    let ran = chat.run(&format!("head -c 50M /dev/zero > /tmp/a; {hog} & {hog} & wait")).await;
    assert_eq!(ran.ending(), Ending::MemoryLimit, "{ran:?}");
    assert_says(&ran.notes(), "memory limit of 128 MiB");
    assert_eq!(chat.output("echo fine").await, "fine\n");
}

#[tokio::test]
async fn the_process_limit_is_exact() {
    let site = Site::start().await;
    let mut chat = site.chat();
    chat.limits.processes = 8;
    chat.output("for i in {1..7}; do sleep 999 & done").await;
    let ran = chat.run("for i in {1..8}; do sleep 999 & done").await;
    assert_eq!(ran.ending(), Ending::ProcessLimit);
    assert_says(&ran.notes(), "limit of 8 processes");
}

#[tokio::test]
async fn the_cpu_limit_holds_for_all_processes_together() {
    let site = Site::start().await;
    let mut chat = site.chat();
    chat.limits.cpu_percent = 10;
    // It ends after a set amount of work, so a loaded machine only widens the margin.
    let ran =
        chat.run("for i in 1 2; do (for ((n = 0; n < 40000; n++)); do :; done) & done; wait").await;
    assert!(
        ran.finished.cpu_ms > 20 && ran.finished.cpu_ms < ran.finished.wall_ms / 7 + 10,
        "{ran:?}"
    );
}

#[tokio::test]
async fn rlimits_bound_files_and_cannot_be_raised() {
    let site = Site::with("[quota]\nfile_mib = 2").await;
    let ran = site
        .chat()
        .run("ulimit -Hn; ulimit -Hc; ulimit -n 9999; head -c 3M /dev/zero > /tmp/a")
        .await;
    assert_eq!((ran.stdout.as_str(), ran.finished.status), ("4096\n0\n", 153));
    assert_says(&ran.stderr, "cannot modify limit");
    assert_says(&ran.notes(), "the size of one file");
}

#[tokio::test]
async fn each_temporary_folder_is_capped() {
    let site = Site::start().await;
    let mut chat = site.chat();
    chat.limits.memory_mib = 64;
    for folder in ["/tmp", "~", "/dev/shm"] {
        let ran = chat.run(&format!("head -c 40M /dev/zero > {folder}/big")).await;
        assert_eq!((ran.ending(), ran.finished.status), (Ending::Exited, 1));
        assert_says(&ran.notes(), "half of the memory limit");
    }
}

#[tokio::test]
async fn no_request_gets_more_than_the_ceilings() {
    let site =
        Site::with("[ceilings]\nseconds = 99\nmemory_mib = 64\nprocesses = 9\ncpu_percent = 50")
            .await;
    let mut chat = site.chat();
    chat.limits = Limits { seconds: !0, memory_mib: !0, processes: !0, cpu_percent: !0 };
    let ran = chat.run("python3 -c 'b\"x\" * 100_000_000'").await;
    assert_eq!(ran.limits, Limits { seconds: 99, memory_mib: 64, processes: 9, cpu_percent: 50 });
    assert_eq!(ran.ending(), Ending::MemoryLimit);
}
