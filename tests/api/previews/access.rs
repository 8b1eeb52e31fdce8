//! Who can reach a preview, for how long, and what its pages can reach.

use bulkhead_tests::{Client, Options, PASSWORD, Preview, Site};
use reqwest::Method;
use serde_json::json;

/// A new chat with a page, and the preview of it.
async fn open(user: &Client, opaque: bool) -> (String, Preview) {
    let chat = user.new_chat().await;
    user.put_bytes(&format!("/chats/{chat}/files/index.html"), "<p>Private").await.ok();
    let preview = user.preview(&chat, "v", json!({ "page": "index.html", "opaque": opaque })).await;
    (chat, preview)
}

#[tokio::test]
async fn a_preview_is_apart_from_the_panel_and_may_name_only_itself() {
    let site = Site::start().await;
    let (admin, panel) = (&site.admin, site.instance.url());
    for opaque in [false, true] {
        let (_, preview) = open(admin, opaque).await;
        let root = &preview.root;
        assert_eq!(root.starts_with(&format!("{panel}/previews/")), opaque, "{root}");
        assert_eq!(root.contains(".localhost:"), !opaque, "{root}");

        for response in [preview.page("/").await, preview.get("/missing").await] {
            let policy = response.header("content-security-policy");
            assert!(policy.starts_with("sandbox allow-scripts "), "{policy}");
            assert_eq!(policy.contains("allow-same-origin"), !opaque, "{policy}");
            let (sources, framers) = policy.split_once("frame-ancestors").unwrap();
            let others = sources.replace(&format!("{}/", root.trim_start_matches("http")), "");
            assert!(!others.contains("//") && !others.contains('*'), "{policy}");
            assert_eq!(framers, format!(" {panel} 'self'"));
            assert_eq!(
                response.header("connection-allowlist"),
                "(response-origin);redirects=allow"
            );
            assert_eq!(response.header("cache-control"), "no-store");
        }
        let frame = admin.get(&format!("{}/frame", preview.lease)).await;
        assert!(frame.header("content-security-policy").contains(&format!("frame-src {root}/;")));

        let me = preview.get_with("/api/v1/me", &[("cookie", &admin.cookie())]).await;
        assert_eq!(me.status, 404, "{}", me.text());
        for refused in [
            ("sec-fetch-dest", "document"),
            ("service-worker", "script"),
            ("origin", "http://a.test"),
        ] {
            assert_eq!(preview.get_with("/", &[refused]).await.status, 403, "{refused:?}");
        }
    }

    let (_, preview) = open(admin, false).await;
    let picture = [("sec-fetch-site", "cross-site"), ("sec-fetch-dest", "image")];
    assert_eq!(preview.get_with("/", &picture).await.status, 403);
    // There it would have the panel's origin, and no sandbox to take it away.
    let name = preview.root.trim_start_matches("http://").split('.').next().unwrap();
    let under_path = admin.bare(Method::GET, &format!("/previews/{name}/index.html"));
    assert_eq!(admin.send(under_path).await.status, 404);
}

#[tokio::test]
async fn a_persons_previews_are_capped_across_their_chats() {
    let site = Site::start().await;
    for _ in 0..32 {
        open(&site.admin, false).await;
    }
    let one_more = format!("/chats/{}/previews/v", site.admin.new_chat().await);
    let refused = site.admin.put(&one_more, json!({ "page": "index.html" })).await;
    assert_eq!(refused.status, 429, "{}", refused.body);
}

#[tokio::test]
async fn a_preview_ends_with_its_last_viewer_its_login_its_chat_or_its_account() {
    let site = Site::start().await;
    let (admin, user) = (&site.admin, site.admin.add_user("user").await);
    let (chat, preview) = open(&user, false).await;
    let second_tab = user.preview(&chat, "w", json!({ "page": "index.html" })).await;
    assert_eq!(second_tab.root, preview.root, "so a page finds its storage again");
    user.delete(&preview.lease).await.ok();
    assert_eq!(preview.get("/").await.text(), "<p>Private");
    user.delete(&second_tab.lease).await.ok();
    assert_eq!(preview.get("/").await.status, 404);

    let is_refused = async |preview: &Preview| [401, 404].contains(&preview.get("/").await.status);
    let (chat, preview) = open(&user, false).await;
    user.delete(&format!("/chats/{chat}")).await.ok();
    assert!(is_refused(&preview).await);

    let (chat, preview) = open(&user, false).await;
    user.post("/logout", json!({})).await.ok();
    assert!(is_refused(&preview).await);
    user.log_in("user", PASSWORD).await.ok();
    let anew = user.preview(&chat, "v", json!({ "page": "index.html" })).await;
    assert!(anew.get("/").await.status == 200 && is_refused(&preview).await);

    let id = user.get("/me").await.id();
    admin.patch(&format!("/admin/users/{id}"), json!({ "active": false })).await.ok();
    assert!(is_refused(&anew).await);

    let chat = admin.new_chat().await;
    for viewer in 0..=32 {
        let lease = format!("/chats/{chat}/previews/{viewer}");
        let opened = admin.put(&lease, json!({ "page": "a.html" })).await;
        assert_eq!(opened.status, if viewer < 32 { 200 } else { 429 });
    }
}

#[tokio::test]
async fn under_the_preview_domain_a_name_is_no_use_without_its_key() {
    let toml = "public_url = 'https://chat.example.test'\npreview_domain = 'pages.test'";
    let site =
        Site::start_with(Options { panel_toml: Some(toml.into()), ..Options::default() }).await;
    let admin = &site.admin;
    let (_, mut preview) = open(admin, false).await;
    let renewal = admin.bare(Method::PUT, &format!("/api/v1{}", preview.lease));
    let renewal = renewal.header("cookie", admin.cookie()).json(&json!({ "page": "index.html" }));
    preview.root = admin.send(renewal).await.ok()["root"].as_str().unwrap().into();
    assert!(preview.root.starts_with("https://") && preview.root.ends_with(".pages.test"));
    for path in ["/", "/.bulkhead/ready", "/.bulkhead/enter?guess"] {
        assert_eq!(preview.page(path).await.status, 404, "{path}");
    }

    let frame = admin.get(&format!("{}/frame", preview.lease)).await.text();
    let entrance = frame.split(&preview.root).nth(1).unwrap().split('"').next().unwrap();
    let entered = preview.page(entrance).await;
    let (cookie, flags) = entered.header("set-cookie").split_once("; ").unwrap();
    assert_eq!(flags, "Path=/; HttpOnly; SameSite=None; Secure; Partitioned");
    assert_eq!(preview.get_with("/", &[("cookie", cookie)]).await.text(), "<p>Private");
    let beside_the_panel =
        [("cookie", cookie), ("sec-fetch-site", "same-site"), ("sec-fetch-dest", "iframe")];
    assert_eq!(preview.get_with("/", &beside_the_panel).await.status, 403);
}
