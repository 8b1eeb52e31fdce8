//! Set-up, logins, the origin check and the shape of errors.

use bulkhead_tests::{Instance, PASSWORD, Site, assert_has};
use futures_util::future::join_all;
use reqwest::Method;
use serde_json::json;

#[tokio::test]
async fn only_the_printed_token_makes_the_first_admin_and_only_once() {
    let instance = Instance::start().await;
    let (visitor, token) = (instance.visitor(), instance.setup_token().await);
    assert_eq!(visitor.get("/session").await.ok()["setup_needed"], true);
    let setup =
        |token: &str, name: &str| json!({ "token": token, "username": name, "password": PASSWORD });
    for wrong in ["", "0123", &token[1..]] {
        assert_eq!(visitor.post("/setup", setup(wrong, "mallory")).await.status, 403);
    }
    let short =
        visitor.post("/setup", json!({ "token": token, "username": "a", "password": "x" })).await;
    assert_has(&short.body["detail"], "at least 8 characters");

    let racers = ["a", "b", "c"].map(|name| visitor.post("/setup", setup(&token, name)));
    let mut statuses: Vec<_> = join_all(racers).await.iter().map(|reply| reply.status).collect();
    statuses.sort_unstable();
    assert_eq!(statuses, [200, 403, 403]);
    let users = visitor.get("/admin/users").await.ok();
    assert_eq!(users["items"].as_array().unwrap().len(), 1);
    assert_eq!(users["items"][0]["admin"], true);
}

#[tokio::test]
async fn a_login_is_an_http_only_cookie_that_ends_at_logout() {
    let instance = Instance::start().await;
    instance.set_up().await.add_user("alice@example.com").await;
    let alice = instance.visitor();
    let wrong = alice.log_in("alice@example.com", "not her password").await;
    let unknown = alice.log_in("nobody@example.com", PASSWORD).await;
    assert_eq!((wrong.status, &wrong.body), (401, &unknown.body));

    let login = alice.log_in("Alice@Example.com ", PASSWORD).await;
    assert!(login.header("set-cookie").contains("HttpOnly; SameSite=Lax"));
    assert_eq!(login.ok()["user"]["username"], "alice@example.com");
    assert_eq!(alice.get("/admin/settings").await.status, 403);

    let cookie = alice.cookie();
    let with_cookie =
        || alice.send(alice.bare(Method::GET, "/api/v1/chats").header("cookie", &cookie));
    assert_eq!(with_cookie().await.status, 200);
    alice.post("/logout", json!({})).await.ok();
    assert_eq!(with_cookie().await.status, 401);
}

#[tokio::test]
async fn a_new_password_ends_the_other_logins() {
    let instance = Instance::start().await;
    let (here, there) = (instance.set_up().await, instance.visitor());
    there.log_in("admin", PASSWORD).await.ok();
    let change =
        |current| here.post("/me/password", json!({ "current": current, "new": "a new password" }));
    assert_eq!(change("a guess").await.status, 403);
    change(PASSWORD).await.ok();
    assert_eq!((here.get("/chats").await.status, there.get("/chats").await.status), (200, 401));
    assert_eq!(there.log_in("admin", PASSWORD).await.status, 401);
    there.log_in("admin", "a new password").await.ok();
}

#[tokio::test]
async fn a_write_from_another_origin_is_refused() {
    let instance = Instance::start().await;
    let admin = instance.set_up().await;
    let enable_commands = async |headers: &[(&str, &str)]| {
        let mut request =
            admin.bare(Method::PATCH, "/api/v1/admin/settings").header("cookie", admin.cookie());
        for (name, value) in headers {
            request = request.header(*name, *value);
        }
        admin.send(request.json(&json!({ "commands": { "enabled": true } }))).await.status
    };
    for origin in ["http://other.example", "null", "http://127.0.0.1:1"] {
        assert_eq!(enable_commands(&[("origin", origin)]).await, 403, "{origin}");
    }
    for site in ["cross-site", "same-site"] {
        assert_eq!(enable_commands(&[("sec-fetch-site", site)]).await, 403, "{site}");
    }
    assert_eq!(admin.get("/admin/settings").await.ok()["commands"]["enabled"], false);
    assert_eq!(enable_commands(&[("origin", &instance.url())]).await, 200);
    assert_eq!(enable_commands(&[]).await, 200);
}

#[tokio::test]
async fn bad_requests_get_problem_documents_that_name_the_cause() {
    let site = Site::start().await;
    let (admin, chat) = (&site.admin, site.admin.new_chat().await);
    let messages = format!("/chats/{chat}/messages");
    let settings = |patch| admin.patch("/admin/settings", patch);
    let cases = [
        (admin.get("/nowhere").await, 404, "no such route"),
        (admin.delete("/health").await, 405, "DELETE"),
        (admin.post("/chats", json!({ "model": "fake/absent" })).await, 400, "fake/absent"),
        (admin.post(&messages, json!({ "text": 7 })).await, 400, "text"),
        (admin.post(&messages, json!({ "text": " " })).await, 400, "empty"),
        (admin.post(&messages, json!({ "text": "x".repeat(1_000_001) })).await, 400, "1000000"),
        (admin.get("/chats?after=x").await, 400, "`next`"),
        (admin.patch(&format!("/chats/{chat}"), json!({ "pined": true })).await, 400, "pined"),
        (settings(json!({ "commands": { "enable": true } })).await, 400, "enable"),
        (settings(json!({ "commands": { "limits": { "seconds": 0 } } })).await, 400, "at least"),
        (
            settings(json!({ "commands": { "limits": { "memory_mib": 9_999_999 } } })).await,
            400,
            "execd.toml",
        ),
    ];
    for (response, status, cause) in cases {
        assert_eq!(response.header("content-type"), "application/problem+json");
        assert_eq!((response.status, &response.body["status"]), (status, &json!(status)));
        assert_has(&response.body["detail"], cause);
    }
}

#[tokio::test]
async fn the_self_check_passes_and_its_presets_can_be_saved() {
    let instance = Instance::start().await;
    let admin = instance.set_up().await;
    let report = admin.get("/admin/sandbox").await.ok();
    assert_eq!(
        (&report["ok"], &report["shared_account"]),
        (&json!(true), &json!(false)),
        "{report}"
    );
    let roomy = &report["presets"]["roomy"];
    assert!(roomy["memory_mib"].as_u64() > report["presets"]["default"]["memory_mib"].as_u64());
    let saved =
        admin.patch("/admin/settings", json!({ "commands": { "limits": roomy } })).await.ok();
    assert_eq!(&saved["commands"]["limits"], roomy);
}
