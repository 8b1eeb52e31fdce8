//! The main job: someone attaches a file, approves the model's command, and gets its result.

use bulkhead_tests::{Client, FakeProvider, PASSWORD, Reply, assert_has};
use reqwest::{Method, Url};
use serde_json::json;

/// Under emulation a command is slow, and the first one waits for the self-check.
const SECONDS: u32 = 600;

/// From the set-up link of a new site to a finished chat.
pub async fn set_up_and_work(link: &str) -> Client {
    let (origin, token) = link.split_once("/setup#").expect("a set-up link");
    let admin = Client::new(origin);
    let page = admin.send(admin.bare(Method::GET, "/setup")).await;
    assert_eq!((page.status, page.header("content-type")), (200, "text/html; charset=utf-8"));
    let account = json!({ "token": token, "username": "admin", "password": PASSWORD });
    admin.post("/setup", account).await.ok();
    admin.change_settings(json!({ "commands": { "enabled": true } })).await;
    let fake = FakeProvider::start().await;
    admin.add_provider(&fake).await;

    let chat = admin.new_chat().await;
    admin.put_bytes(&format!("/chats/{chat}/files/figures.txt"), "19\n23\n").await.ok();
    let command = "{ read a; read b; } < figures.txt; echo $((a + b)) | tee total.txt";
    let call = json!({ "command": command, "timeout_seconds": SECONDS });
    fake.push(Reply::new().tool_call("run_command", call)).push(Reply::new().text("It is 42."));
    let outcome = admin.settle(admin.begin(&chat, "Add these figures").await, "once").await;
    assert_eq!(outcome.approval.expect("an approval")["arguments"]["command"], command);
    assert_has(&outcome.result["output"], "42");
    assert_eq!(admin.file(&chat, "total.txt").await.as_deref(), Some("42\n"));
    admin
}

/// The chat is still there with its file, and the provider's stored key still opens.
pub async fn assert_kept(admin: &Client) {
    let found = admin.get("/chats?q=figures").await.ok();
    let chat = found["items"][0]["id"].as_str().expect("the chat");
    assert!(admin.open(chat).await.to_string().contains("It is 42."));
    assert_eq!(admin.file(chat, "total.txt").await.as_deref(), Some("42\n"));

    let fake = provider_again(admin).await;
    fake.push(Reply::new().text("Still 42."));
    assert_eq!(admin.turn(chat, "And now?").await.text(), "Still 42.");
    assert!(fake.requests()[0].headers["authorization"].ends_with(FakeProvider::KEY));
}

/// Starts the provider of the main job again, at its old address.
pub async fn provider_again(admin: &Client) -> FakeProvider {
    let providers = admin.get("/admin/providers").await.ok();
    let address: Url = providers["items"][0]["base_url"].as_str().unwrap().parse().unwrap();
    FakeProvider::on_port(address.port().unwrap()).await
}
