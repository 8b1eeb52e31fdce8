//! Readiness, metrics and the log.

use std::process::Command;

use bulkhead_tests::{FakeProvider, Options, Process, READY, Reply, assert_has, eventually};
use reqwest::Method;

use super::*;

#[tokio::test]
async fn without_execd_the_panel_is_healthy_but_not_ready() {
    let instance = Instance::start().await;
    let (admin, visitor) = (instance.set_up().await, instance.visitor());
    visitor.get("/ready").await.ok();

    instance.keep_execd_down().await;
    visitor.get("/health").await.ok();
    let unready = visitor.get("/ready").await;
    assert_eq!(unready.status, 503);
    assert_has(&unready.body["detail"], "exec daemon");
    assert!(admin.get("/admin/metrics").await.text().contains("\nbulkhead_execd_up 0\n"));

    instance.revive_execd().await;
    eventually("readiness", async || (visitor.get("/ready").await.status == 200).then_some(()))
        .await;
}

#[tokio::test]
async fn metrics_count_what_happened_and_only_their_own_port_needs_no_login() {
    let panel_toml = Some(r#"metrics_listen = "127.0.0.1:0""#.into());
    let mut site = Site::start_with(Options { panel_toml, ..Options::default() }).await;
    let chat = site.admin.new_chat().await;
    site.fake.push(Reply::new().text("Hello").usage(30, 7)).push(Reply::error(400, "No."));
    site.admin.turn(&chat, "One").await;
    site.admin.turn(&chat, "Two").await;
    assert_eq!(site.instance.visitor().get("/admin/metrics").await.status, 401);

    let address = site.instance.supervisor().rest_of_line("Metrics are at ").await;
    let scraper = Client::new(address.trim_end_matches("/metrics"));
    assert_eq!(scraper.get("/health").await.status, 404);
    let expected = [
        r#"bulkhead_turns_total{status="completed"} 1"#,
        r#"bulkhead_turns_total{status="failed"} 1"#,
        r#"bulkhead_http_responses_total{status="4xx"} 1"#,
        "bulkhead_provider_faults_total 1",
        "bulkhead_turns_running 0",
        "bulkhead_users 1",
        "bulkhead_execd_up 1",
    ];
    let page = eventually("the last turn to be counted", async || {
        let page = scraper.send(scraper.bare(Method::GET, "/metrics")).await.text();
        page.contains(expected[1]).then_some(page)
    });
    let page = page.await;
    assert!(expected.iter().all(|line| page.lines().any(|it| it == *line)), "{page}");
    let value = |name| {
        page.lines().find_map(|line| line.strip_prefix(name)).unwrap().parse::<f64>().unwrap()
    };
    assert!(value(r#"bulkhead_model_input_tokens_total{model="fake/fake-model"} "#) >= 30.0);
    assert_eq!(
        value(r#"bulkhead_http_response_seconds_bucket{le="+Inf"} "#),
        value("bulkhead_http_response_seconds_count ")
    );
    assert!(!page.contains(&chat) && !page.contains("admin"), "{page}");
}

#[tokio::test]
async fn the_fullest_log_has_request_ids_and_nothing_of_a_chat() {
    let (folder, fake) = (open_folder(), FakeProvider::start().await);
    let mut up = Command::new(binary("bulkhead"));
    up.args(["up", "--listen", "127.0.0.1:0", "--data-dir"]).arg(folder.path());
    let mut up = Process::spawn(up.env("BULKHEAD_LOG", "trace").env("BULKHEAD_LOG_FORMAT", "json"));
    let admin = Client::new(&format!("http://{}", up.rest_of_line(READY).await));
    let token = up.rest_of_line("/setup#").await;
    admin
        .post("/setup", json!({ "token": token, "username": "admin", "password": PASSWORD }))
        .await
        .ok();
    admin.add_provider(&fake).await;

    let chat = admin.new_chat().await;
    let path = format!("/chats/{chat}");
    let write = json!({ "path": "canary-made.txt", "content": "canary-written" });
    fake.push(Reply::new().reasoning("canary-thought").tool_call("workspace_write", write));
    fake.push(Reply::new().text("canary-reply").tool_call("canary_tool", json!("{canary")));
    fake.push(Reply::error(400, "canary-question is not allowed"));
    let mut events = admin.events(&chat).await;
    let asked = admin.post(&format!("{path}/messages"), json!({ "text": "canary-question" })).await;
    assert_eq!(events.finish().await.data["status"], "failed");
    admin.patch(&path, json!({ "title": "canary-title" })).await.ok();
    admin.put_bytes(&format!("{path}/files/canary-name.txt"), "canary-bytes").await.ok();
    admin.get("/chats?q=canary-search").await.ok();
    assert_eq!(admin.get("/canary-route").await.status, 404);
    assert_eq!(
        admin.post(&format!("{path}/messages"), json!({ "text": ["canary"] })).await.status,
        400
    );
    let forged = admin.request(Method::GET, "/me").header("x-request-id", "canary-id");
    assert_eq!(admin.send(forged).await.header("x-request-id").len(), 16);

    let log = eventually("the turn's line", async || {
        Some(up.log()).filter(|it| it.contains("turn ended"))
    })
    .await;
    assert!(
        !log.contains("canary") && !log.contains(PASSWORD) && !log.contains(FakeProvider::KEY),
        "{log}"
    );
    let lines = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let lines: Vec<_> =
        lines.filter(|line| line["span"]["id"] == asked.header("x-request-id")).collect();
    let has = |field: &str, value: Value| lines.iter().any(|line| line[field] == value);
    assert!(
        has("route", json!("/api/v1/chats/{id}/messages")) && has("status", json!(202)),
        "{log}"
    );
    assert!(has("model", json!("fake/fake-model")) && has("chat", json!(chat)), "{log}");
}
