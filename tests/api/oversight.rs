//! Admins read saved chats and the audit log, and nothing of a temporary chat.

use bulkhead_tests::{Client, Options, Reply, Site, assert_has};
use serde_json::{Value, json};

async fn temporary_chat(user: &Client) -> String {
    user.post("/chats", json!({ "model": "fake/fake-model", "temporary": true })).await.id()
}

async fn approve_command(site: &Site, user: &Client, chat: &str, command: &str) {
    site.script_call("run_command", json!({ "command": command }));
    let mut events = user.begin(chat, "Go").await;
    user.answer(&events.wait_for("approval").await.data, "once").await.ok();
    events.finish().await;
}

/// Every page of it.
async fn audit(admin: &Client, filter: &str) -> Vec<Value> {
    let (mut entries, mut after) = (Vec::new(), String::new());
    loop {
        let page = admin.get(&format!("/admin/audit?{filter}{after}")).await.ok();
        entries.extend(page["items"].as_array().unwrap().clone());
        let Some(next) = page["next"].as_str() else { return entries };
        after = format!("&after={next}");
    }
}

fn column<'a>(entries: &'a [Value], field: &str) -> Vec<&'a str> {
    entries.iter().filter_map(|entry| entry[field].as_str()).collect()
}

#[tokio::test]
async fn an_admin_reads_every_branch_changes_nothing_and_the_owner_sees_each_read() {
    let site = Site::with_settings(json!({ "chats": { "titles": false } })).await;
    let (admin, alice) = (&site.admin, site.admin.add_user("alice").await);
    let (chat, id) = (alice.new_chat().await, alice.get("/me").await.id());
    site.fake.push(Reply::new().text("First")).push(Reply::new().text("Second"));
    let mut events = alice.turn(&chat, "Plans").await;
    let first = events.named("done")[0]["message"].clone();
    alice.post(&format!("/chats/{chat}/regenerate"), json!({ "message": first })).await.ok();
    events.finish().await;
    let before = alice.open(&chat).await;

    assert_eq!(admin.get(&format!("/admin/users/{id}/chats")).await.ok()["items"][0]["id"], chat);
    let view = admin.get(&format!("/admin/chats/{chat}")).await.ok();
    assert_eq!((&view["owner"], &view["messages"]), (&json!("alice"), &before["messages"]));
    let other = admin.get(&format!("/admin/chats/{chat}?through={first}")).await.ok();
    assert_eq!(other["messages"][1]["parts"][0]["text"], "First");
    assert_eq!(
        admin.post(&format!("/chats/{chat}/messages"), json!({ "text": "x" })).await.status,
        404
    );
    assert_eq!(admin.delete(&format!("/admin/chats/{chat}")).await.status, 405);
    assert_eq!(alice.open(&chat).await, before);

    let reads = alice.get("/me/reads").await.ok()["items"].as_array().unwrap().clone();
    assert_eq!(column(&reads, "seen"), ["messages", "messages", "titles"]);
    assert_eq!(
        (column(&reads, "admin"), column(&reads, "title")),
        (vec!["admin"; 3], vec!["Plans"; 2])
    );
    assert_eq!(admin.get("/me/reads").await.ok()["items"], json!([]));
    assert_eq!(audit(admin, "kind=read").await.len(), 3);
}

#[tokio::test]
async fn the_owner_sees_that_an_admin_was_shown_their_commands() {
    let site = Site::with_settings(json!({ "commands": { "enabled": true } })).await;
    let (admin, alice) = (&site.admin, site.admin.add_user("alice").await);
    let reads = async || alice.get("/me/reads").await.ok()["items"].as_array().unwrap().clone();
    let mut chats = Vec::new();
    for path in ["/admin/audit", "/admin/audit.csv"] {
        let chat = alice.new_chat().await;
        approve_command(&site, &alice, &chat, "true").await;
        approve_command(&site, &alice, &temporary_chat(&alice).await, "true").await;
        admin.get(&format!("{path}?kind=approval")).await;
        assert_eq!(column(&reads().await, "chat"), chats, "no command was shown");

        chats.insert(0, chat);
        for _ in ["a look", "a reload"] {
            assert_eq!(admin.get(path).await.status, 200);
            assert_eq!(column(&reads().await, "chat"), chats);
        }
    }
    let reads = reads().await;
    assert_eq!(
        (column(&reads, "seen"), column(&reads, "admin")),
        (vec!["commands"; 2], vec!["admin"; 2])
    );
}

#[tokio::test]
async fn a_temporary_chat_is_not_found_and_its_commands_stay_out_of_the_audit_log() {
    let site = Site::with_settings(json!({ "commands": { "enabled": true } })).await;
    let (admin, alice) = (&site.admin, site.admin.add_user("alice").await);
    let (saved, temporary) = (alice.new_chat().await, temporary_chat(&alice).await);
    approve_command(&site, &alice, &saved, "echo in-the-open").await;
    approve_command(&site, &alice, &temporary, "echo in-confidence").await;

    let id = alice.get("/me").await.id();
    assert!(!admin.get(&format!("/admin/users/{id}/chats")).await.text().contains(&temporary));
    for path in ["", "/images/any"] {
        let refusal = admin.get(&format!("/admin/chats/{temporary}{path}")).await;
        assert_eq!(
            (refusal.status, refusal.body),
            (404, admin.get("/admin/chats/none").await.body)
        );
    }
    for _ in ["while it exists", "once it is deleted"] {
        let mut entries = audit(admin, &format!("user={id}")).await;
        entries.retain(|entry| entry["action"] != "computer_finish");
        let turn = ["run_finish", "run_start", "computer_start", "approval"];
        assert_eq!(column(&entries, "action"), [&turn[..], &turn, &["login"]].concat());
        assert_eq!(column(&entries, "command"), ["echo in-the-open"]);
        for path in ["/admin/audit", "/admin/audit.csv"] {
            let text = admin.get(path).await.text();
            assert!(text.contains("in-the-open") && !text.contains("in-confidence"), "{text}");
        }
        alice.delete(&format!("/chats/{temporary}")).await;
    }
}

#[tokio::test]
async fn the_audit_log_pages_through_both_sources_filters_and_exports_inert_csv() {
    // Small files, so that paging goes back through several of execd's.
    let execd_toml = Some("[audit]\nfile_kib = 1".into());
    let site = Site::start_with(Options { execd_toml, ..Options::default() }).await;
    let (admin, user) = (&site.admin, site.admin.add_user("=1+1").await);
    admin.change_settings(json!({ "commands": { "enabled": true, "confirm": false } })).await;
    let chat = user.new_chat().await;
    for round in 0..4 {
        site.script_call("run_command", json!({ "command": format!("@{round} \"a,b\"") }));
        user.turn(&chat, "Go").await;
        for _ in 0..40 {
            admin.change_settings(json!({})).await;
        }
    }

    let all = audit(admin, "").await;
    let times: Vec<_> = all.iter().map(|entry| entry["at"].as_i64().unwrap()).collect();
    assert!(times.is_sorted_by(|newer, older| newer >= older));
    assert_eq!(column(&all, "command"), [3, 2, 1, 0].map(|round| format!("@{round} \"a,b\"")));
    assert_eq!(audit(admin, "kind=admin").await.len(), 163);
    let runs = audit(admin, "kind=run").await;
    assert_eq!(
        (runs.len(), &runs[0]["username"], &runs[0]["detail"]["status"]),
        (9, &json!("=1+1"), &json!(127))
    );
    let between =
        audit(admin, &format!("kind=run&since={}&until={}", runs[5]["at"], runs[1]["at"])).await;
    assert_eq!(between, runs[2..6]);
    assert_eq!(admin.get("/admin/audit?after=x").await.status, 400);

    let csv = admin.get("/admin/audit.csv").await.text();
    assert_eq!(csv.lines().count(), all.len() + 1);
    assert!(csv.contains(r#","'=1+1","#) && csv.contains(r#","'@0 ""a,b""","#), "{csv}");

    site.instance.keep_execd_down().await;
    let page = admin.get("/admin/audit").await.ok();
    assert_has(&page["runs_missing"], "not answering");
    assert_eq!(page["items"][0], all[0]);
    assert_eq!(admin.get("/admin/audit.csv").await.status, 503);
}

#[tokio::test]
async fn the_audit_log_names_what_is_deleted_and_a_search_finds_only_what_it_shows() {
    let site = Site::with_settings(json!({ "commands": { "enabled": true } })).await;
    let (admin, alice) = (&site.admin, site.admin.add_user("alice").await);
    approve_command(&site, &alice, &alice.new_chat().await, "echo In-The-Open").await;
    approve_command(&site, &alice, &temporary_chat(&alice).await, "echo in-confidence").await;
    assert_eq!(column(&audit(admin, "q=the-open+ALICE").await, "command"), ["echo In-The-Open"]);
    assert!(audit(admin, "q=in-confidence").await.is_empty());

    let id = alice.get("/me").await.id();
    let group = admin.post("/admin/groups", json!({ "name": "Crew" })).await.id();
    admin.patch(&format!("/admin/groups/{group}"), json!({ "members": [id] })).await.ok();
    admin.delete(&format!("/admin/groups/{group}")).await.ok();
    admin.delete(&format!("/admin/users/{id}")).await.ok();
    let found = audit(admin, "q=crew+alice").await;
    assert_eq!((found.len(), &found[0]["names"]), (1, &json!({ group: "Crew", id: "alice" })));
    let mut runs = audit(admin, "kind=run").await;
    runs.retain(|entry| entry["action"] != "computer_finish");
    assert_eq!(column(&runs, "username"), ["alice"; 6]);
}
