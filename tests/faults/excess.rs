//! Input past a limit is refused before it is held: the panel has little memory to spare here.

use bulkhead_tests::{
    Daemon, Options, Reply, Site, account, as_account, assert_has, footprint, within,
};
use rustix::process::{Pid, Resource, Rlimit, prlimit};
use serde_json::json;
use tokio::io::AsyncWriteExt;

use super::stalls::{open_request, status};
use super::{assert_works, do_as_told};

const SPARE_MIB: u64 = 300;
const ENDLESS_MIB: usize = 4096;

async fn capped_site() -> Site {
    let execd_toml = Some("[quota]\nfile_mib = 8".into());
    let site = Site::start_with(Options { execd_toml, ..Options::default() }).await;
    site.admin.change_settings(json!({ "commands": { "enabled": true, "confirm": false } })).await;
    let panel = site.instance.pid(Daemon::Panel).await;
    let cap = Some((footprint::kib(panel, "VmData") << 10) + (SPARE_MIB << 20));
    let limit = Rlimit { current: cap, maximum: cap };
    let lower = || prlimit(Pid::from_raw(panel.as_raw()), Resource::Data, limit);
    as_account(account("bulkhead"), lower).unwrap();
    site
}

async fn assert_unharmed(site: &Site) {
    site.fake.improvise(do_as_told);
    assert_works(&site.admin).await;
    assert!(!site.instance.log().contains("starting it again"));
}

#[tokio::test]
async fn an_endless_or_oversized_request_is_refused_under_a_memory_cap() {
    let site = capped_site().await;
    let (admin, chat) = (&site.admin, format!("/chats/{}", site.admin.new_chat().await));
    let project = admin.post("/projects", json!({ "name": "A" })).await.id();
    let (length, mebibyte) =
        (format!("Content-Length: {}\r\n", ENDLESS_MIB << 20), vec![b'['; 1 << 20]);
    for line in [
        "POST /login".into(),
        "POST /me/import".into(),
        "POST /admin/skills".into(),
        "PATCH /admin/settings".into(),
        format!("POST {chat}/messages"),
        format!("PUT {chat}/files/a"),
        format!("PUT {chat}/text/a"),
        format!("PUT /projects/{project}/documents/a.txt"),
    ] {
        let (mut answer, mut body) = open_request(&site, admin, &line, &length).await.into_split();
        let send = async {
            let mut sent = 0;
            while sent < ENDLESS_MIB && body.write_all(&mebibyte).await.is_ok() {
                sent += 1;
            }
            sent
        };
        let (status, sent_mib) = tokio::join!(status(&mut answer), within(&line, send));
        assert!([400, 413].contains(&status) && sent_mib < 256, "{line}: {status}, {sent_mib} MiB");
    }

    let long = |count| "x".repeat(count);
    let messages = format!("{chat}/messages");
    for (response, limit) in [
        (admin.post(&messages, json!({ "text": long(1_000_001) })).await, "1000000"),
        (
            admin.post(&messages, json!({ "text": "a", "attachments": vec!["a"; 500_000] })).await,
            "50",
        ),
        (admin.patch(&chat, json!({ "title": long(201) })).await, "200"),
        (admin.patch(&chat, json!({ "instructions": long(20_001) })).await, "20000"),
        (admin.put_bytes(&format!("{chat}/files/{}", long(256)), "").await, "255"),
        (admin.put_bytes(&format!("{chat}/files/{}", "a/".repeat(2001)), "").await, "4000"),
        (admin.get(&format!("/chats?q={}", long(201))).await, "200"),
        (admin.post("/projects", json!({ "name": long(101) })).await, "100"),
        (
            admin.post("/admin/users", json!({ "username": "a", "password": long(1025) })).await,
            "1024",
        ),
    ] {
        assert!([400, 413].contains(&response.status), "{limit}: {}", response.text());
        assert_has(&response.body["detail"], limit);
    }
    let nested = admin.request(reqwest::Method::PATCH, "/admin/settings").body("[".repeat(1 << 20));
    assert_eq!(admin.send(nested).await.status, 400);
    assert_unharmed(&site).await;
}

#[tokio::test]
async fn an_oversized_reply_call_or_output_is_cut_off_under_a_memory_cap() {
    let site = capped_site().await;
    let admin = &site.admin;
    let many_calls = (0..129).fold(Reply::new(), |it, _| it.tool_call("workspace_list", json!({})));
    let one_line = Reply::new().raw("data: ").raw("x".repeat(9 << 20)).hang();
    for (reply, limit) in [(many_calls, "128"), (one_line, "8 MiB")] {
        site.fake.push(reply);
        let events = admin.turn(&admin.new_chat().await, "Go").await;
        assert_has(&events.named("done")[0]["error"], limit);
    }
    for (tool, arguments, told) in [
        ("run_command", json!({ "command": "x".repeat(100_001) }), "100000 bytes"),
        ("run_command", json!("[".repeat(100_000)), "not a valid JSON object"),
        ("run_command", json!({ "command": "head -c 9M /dev/zero > a" }), "limited to 8 MiB"),
        ("run_command", json!({ "command": "head -c 400M /dev/zero; echo end" }), "end"),
    ] {
        let result = site.call(&admin.new_chat().await, tool, arguments).await;
        assert_has(&result["output"], told);
    }
    assert_unharmed(&site).await;
}
