//! A person's shell in the chat's computer.

use bulkhead_tests::{Client, PASSWORD, Site, Socket, assert_has, eventually};
use reqwest::{Method, RequestBuilder};
use serde_json::json;

fn route(chat: &str) -> String {
    format!("/chats/{chat}/terminal?rows=24&columns=80")
}

/// Returns once the shell has answered.
async fn open(user: &Client, chat: &str) -> Socket {
    let mut terminal = Socket::open(user.request(Method::GET, &route(chat))).await.unwrap();
    terminal.send("echo up$((1 + 1))\r").await;
    terminal.wait_for("up2").await;
    terminal
}

async fn has_shell(user: &Client, chat: &str) -> bool {
    user.get(&format!("/chats/{chat}/computer")).await.ok()["processes"] != json!([])
}

#[tokio::test]
async fn a_terminal_shares_the_models_computer_and_is_audited_and_undone() {
    let site = Site::with_commands().await;
    let (admin, chat) = (&site.admin, site.admin.new_chat().await);
    site.call(&chat, "run_command", json!({ "command": "echo 你好 > /tmp/note" })).await;
    let mut terminal = open(admin, &chat).await;
    terminal.send_json(json!({ "resize": { "rows": 30, "columns": 100 } })).await;
    terminal.send("stty size; cp /tmp/note copy.txt\r").await;
    terminal.wait_for("30 100").await;

    let history = format!("/chats/{chat}/workspace/history");
    let step =
        eventually("a step", async || admin.get(&history).await.ok()["items"].get(0).cloned())
            .await;
    assert_eq!(
        (&step["cause"], &step["changes"]["files"][0]["path"]),
        (&json!("terminal"), &json!("copy.txt"))
    );
    assert_eq!(admin.file(&chat, "copy.txt").await.unwrap(), "你好\n");
    admin
        .post(&format!("/chats/{chat}/revert"), json!({ "step": step["changes"]["before"] }))
        .await
        .ok();
    terminal.send("cat copy.txt\r").await;
    terminal.wait_for("No such file").await;
    let audit = admin.get("/admin/audit").await.text();
    assert!(audit.contains("cp /tmp/note copy.txt"), "{audit}");

    terminal.send("echo flood$((2 + 1)); yes\r").await;
    terminal.wait_for("flood3\r\ny\r\n").await;
    terminal.send("\x03").await;
    terminal.wait_for("/workspace").await;
    terminal.send("exit\r").await;
    assert!(terminal.rest().await.ends_with(r#"{"ended":"exited"}"#));
}

#[tokio::test]
async fn a_terminal_outlasts_its_page_and_moves_to_the_newest_tab() {
    let site = Site::with_commands().await;
    let (admin, chat) = (&site.admin, site.admin.new_chat().await);
    let mut first = open(admin, &chat).await;
    first.send("word=kept; echo set$((1 + 2))\r").await;
    first.wait_for("set3").await;
    drop(first);

    let mut second = open(admin, &chat).await;
    second.wait_for("set3").await;
    let mut third = open(admin, &chat).await;
    assert!(second.rest().await.ends_with(r#"{"ended":"replaced"}"#));
    third.send("echo it is $word\r").await;
    third.wait_for("it is kept").await;
    let computer = admin.get(&format!("/chats/{chat}/computer")).await.ok();
    assert_eq!(computer["processes"].as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn a_limit_costs_a_terminal_only_the_program_that_met_it() {
    let site = Site::with_commands().await;
    let mut terminal = open(&site.admin, &site.admin.new_chat().await).await;
    terminal
        .send("dd if=/dev/zero of=/dev/null bs=600M count=1; sleep 1; echo on$((1 + 1))\r")
        .await;
    terminal.wait_for("Killed").await;
    terminal.wait_for("on2").await;
}

#[tokio::test]
async fn a_terminal_refuses_another_origin() {
    let site = Site::with_commands().await;
    let (admin, chat) = (&site.admin, site.admin.new_chat().await);
    let preview = admin.preview(&chat, "v", json!({ "page": "a.html" })).await;
    let from = |origin: &str| -> RequestBuilder {
        let request = admin.bare(Method::GET, &format!("/api/v1{}", route(&chat)));
        request.header("cookie", admin.cookie()).header("origin", origin)
    };
    for origin in ["http://elsewhere.test", "http://127.0.0.1:1", "null", &preview.root] {
        assert_eq!(Socket::open(from(origin)).await.err(), Some(403), "{origin}");
    }
    assert!(!has_shell(admin, &chat).await);
    assert!(Socket::open(from(&site.instance.url())).await.is_ok());
    assert_has(&admin.get(&route(&chat)).await.body["detail"], "Upgrade header");
}

#[tokio::test]
async fn a_terminal_ends_with_the_login_the_permission_the_chat_and_the_account() {
    let site = Site::with_commands().await;
    let (admin, user) = (&site.admin, site.admin.add_user("user").await);
    let (id, chat) = (user.get("/me").await.id(), user.new_chat().await);

    let terminal = open(&user, &chat).await;
    user.post("/logout", json!({})).await.ok();
    assert!(terminal.rest().await.contains("Your login has ended"));
    user.log_in("user", PASSWORD).await.ok();
    eventually("the shell's end", async || (!has_shell(&user, &chat).await).then_some(())).await;

    let terminal = open(&user, &chat).await;
    admin.change_settings(json!({ "commands": { "only": [] } })).await;
    assert!(terminal.rest().await.contains(r#"{"ended":"#));
    assert_eq!(Socket::open(user.request(Method::GET, &route(&chat))).await.err(), Some(403));
    admin.change_settings(json!({ "commands": { "only": null } })).await;

    let terminal = open(&user, &chat).await;
    user.delete(&format!("/chats/{chat}")).await.ok();
    assert!(terminal.rest().await.contains(r#"{"ended":"#));

    let terminal = open(&user, &user.new_chat().await).await;
    admin.patch(&format!("/admin/users/{id}"), json!({ "active": false })).await.ok();
    assert!(terminal.rest().await.contains(r#"{"ended":"#));
}
