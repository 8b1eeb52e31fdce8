//! Three people do a little of everything, over and over, and the daemons keep none of it.

use std::time::{Duration, Instant};

use bulkhead_tests::{Client, Daemon, MODEL, Outsider, Site, at_length, eventually, footprint};
use futures_util::future::join_all;
use serde_json::json;

use super::{assert_sound, command, do_as_told, order};

/// For what is pooled: threads with their allocator's arenas, and the database's readers.
const SLACK_KIB: u64 = 16 * 1024;
/// Pools grow now and then, but a leak grows in every round. So a quarter of them must stay below this.
const LEAK_KIB_A_CHAT: i64 = 160;
/// Passed if the panel keeps the memory that hashing the passwords took.
const MOST_KIB: u64 = 64 * 1024;
const SLACK_DESCRIPTORS: usize = 10;

async fn do_everything(person: &Client, server: &str, outsider: &Outsider, temporary: bool) {
    let new = json!({ "model": format!("fake/{MODEL}"), "mcp_servers": [server], "temporary": temporary });
    let chat = &person.post("/chats", new).await.id();
    person.upload(chat, "a", vec![b'a'; 300_000]).await;
    let online = format!("exec 3<>/dev/tcp/{}", outsider.host.replace(':', "/"));
    for message in [
        command("cp a b; sleep 999 &"),
        order("run_command", json!({ "command": online, "network": true })),
        order("notes__note", json!({})),
        order("web_fetch", json!({ "url": outsider.url("/") })),
    ] {
        let outcome = person.settle(person.begin(chat, &message).await, "once").await;
        assert_eq!(outcome.result["ok"], true, "{outcome:?}");
    }
    assert_eq!(person.file(chat, "b").await.map(|it| it.len()), Some(300_000));
    person.post(&format!("/chats/{chat}/undo"), json!({ "step": 1 })).await.ok();
    person.turn(chat, "Talk").await;
    person.get("/chats?q=word7").await.ok();

    // The tab is closed and the chat deleted in the middle of a turn.
    let (message, under_way) = match temporary {
        true => ("Stall".into(), "text"),
        false => (command("echo up; sleep 999"), "tool_output"),
    };
    person.begin(chat, &message).await.wait_for(under_way).await;
    person.delete(&format!("/chats/{chat}")).await.ok();
}

#[tokio::test]
async fn a_mixed_load_leaves_memory_descriptors_and_cgroups_flat() {
    let outsider = Outsider::start("Noted").await;
    let site = Site::with_settings(json!({
        "commands": { "enabled": true, "confirm": false, "network_hosts": [outsider.host] },
        "web": { "enabled": true, "private_hosts": [outsider.host] },
    }))
    .await;
    site.fake.improvise(do_as_told);
    let server = outsider.add_as_server(&site.admin, "notes", "/mcp").await;
    let people = join_all(["a", "b", "c"].map(|name| site.admin.add_user(name))).await;
    let daemons = [site.instance.pid(Daemon::Panel).await, site.instance.pid(Daemon::Execd).await];
    let measure = || daemons.map(|it| (footprint::kib(it, "RssAnon"), footprint::descriptors(it)));
    let load = async |least_rounds: usize, time: Duration| {
        let (started, mut held) = (Instant::now(), vec![measure()]);
        while held.len() <= least_rounds || started.elapsed() < time {
            let temporary = held.len() % 2 == 0;
            join_all(people.iter().map(|it| do_everything(it, &server, &outsider, temporary)))
                .await;
            held.push(measure());
        }
        assert_sound(&site.instance).await;
        println!("after each round, KiB and descriptors of panel and execd: {held:?}");
        held
    };
    // A tunnel stays open for a few seconds after its command.
    let connections = || footprint::descriptors(daemons[1]);
    super::assert_works(&site.admin).await;
    let idle = connections();
    let quiet = async || {
        eventually("execd's descriptors to close", async || (connections() <= idle).then_some(()))
            .await;
    };

    load(2, at_length(Duration::ZERO, Duration::from_secs(60))).await;
    quiet().await;
    let before = measure();
    assert!(before[0].0 < MOST_KIB, "the panel has kept {} KiB", before[0].0);
    let held = load(12, at_length(Duration::ZERO, Duration::from_secs(540))).await;
    for daemon in 0..daemons.len() {
        // Two rounds at a time, since they alternate between two kinds of chat.
        let growth = |rounds: &[[(u64, usize); 2]]| {
            (rounds[2][daemon].0 as i64 - rounds[0][daemon].0 as i64) / (2 * people.len() as i64)
        };
        let mut growths: Vec<_> = held.windows(3).map(growth).collect();
        growths.sort();
        assert!(growths[growths.len() / 4] <= LEAK_KIB_A_CHAT, "KiB a chat: {growths:?}");
    }
    quiet().await;
    for ((kib, descriptors), (later_kib, later_descriptors)) in before.into_iter().zip(measure()) {
        assert!(later_kib <= kib + SLACK_KIB, "{kib} KiB became {later_kib}");
        assert!(
            later_descriptors <= descriptors + SLACK_DESCRIPTORS,
            "{descriptors} became {later_descriptors}"
        );
    }
    let left = |folder| std::fs::read_dir(site.instance.data_dir().join(folder)).unwrap().count();
    // The sandboxes' root, and the admin's workspace.
    let tidy = async || ((left("execd/tmp"), left("execd/workspaces")) == (1, 1)).then_some(());
    eventually("execd's folders to be emptied", tidy).await;
}
