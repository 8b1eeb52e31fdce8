//! A server in the chat's computer, through a preview.

use bulkhead_tests::{Client, PASSWORD, Preview, Site, Socket, eventually, within};
use reqwest::Method;
use serde_json::json;

const SERVER: &str = include_str!("../../support/preview_server.cjs");

/// A new chat in which the model has started that server.
async fn serve(site: &Site, user: &Client) -> String {
    let chat = user.new_chat().await;
    user.put_bytes(&format!("/chats/{chat}/files/server.cjs"), SERVER).await.ok();
    site.script_call(
        "run_command",
        json!({ "command": "node server.cjs", "run_in_background": true }),
    );
    user.turn(&chat, "Serve").await;
    let ports = async || user.get(&format!("/chats/{chat}/computer")).await.ok()["ports"].take();
    eventually("the port", async || (ports().await == json!([8000])).then_some(())).await;
    chat
}

async fn echoing(preview: &Preview) -> Socket {
    let request = preview.request(Method::GET, "/").header("origin", &preview.root);
    let mut socket = Socket::open(request).await.unwrap();
    socket.send("hello").await;
    socket.wait_for("hello").await;
    socket
}

#[tokio::test]
async fn a_previewed_server_gets_no_credential_and_gives_the_browser_no_order() {
    let site = Site::with_commands().await;
    let (admin, chat) = (&site.admin, serve(&site, &site.admin).await);
    for opaque in [false, true] {
        let preview = admin.preview(&chat, "v", json!({ "port": 8000, "opaque": opaque })).await;
        let root = &preview.root;
        let request = preview
            .request(Method::POST, "/a%2Fb?c=1")
            .header("origin", if opaque { "null" } else { root })
            .header("cookie", format!("{}; own=1", admin.cookie()))
            .header("authorization", "Basic b3du")
            .header("x-forwarded-access-token", "the proxy's")
            .body(vec![0; 5 << 20]);
        let seen = preview.send(request).await.ok();
        assert_eq!((&seen["url"], &seen["bytes"]), (&json!("/a%2Fb?c=1"), &json!(5 << 20)));
        let mut expected = json!({
            "accept": "*/*",
            "content-length": "5242880",
            "host": "localhost:8000",
            "origin": "http://localhost:8000",
        });
        if !opaque {
            (expected["cookie"], expected["authorization"]) = ("own=1".into(), "Basic b3du".into());
        }
        assert_eq!(seen["headers"], expected);

        let orders = "link refresh nel report-to reporting-endpoints alt-svc clear-site-data \
            content-security-policy content-security-policy-report-only connection-allowlist \
            speculation-rules x-accel-redirect www-authenticate access-control-allow-origin";
        let orders: String = orders.split(' ').map(|name| format!("&{name}=ordered")).collect();
        let own = "content-type=text/html&x-total-count=3&set-cookie=a=1;Domain=localhost;Path=/";
        let page =
            preview.page(&format!("/say?200&{own}&set-cookie=bulkhead_login=x{orders}")).await;
        assert!(page.headers.values().all(|value| value != "ordered"), "{:?}", page.headers);
        assert_eq!(page.header("x-total-count"), "3");
        assert!(page.text().ends_with("reporter.js\"></script><p>Said"), "{}", page.text());
        let cookies: Vec<_> = page.headers.get_all("set-cookie").iter().collect();
        let framed = ["a=1; Path=/; SameSite=None; Secure; Partitioned"];
        assert_eq!(cookies, &framed[..usize::from(!opaque)]);

        let within = preview.get("/say?302&location=http://localhost:8000/next").await;
        assert_eq!(within.header("location"), format!("{root}/next"));
        let away = preview.get(&format!("/say?302&location={}", site.instance.url())).await;
        assert_eq!((away.status, away.header("location")), (502, ""));
        assert_eq!(preview.get("/say?101&connection=upgrade&upgrade=h2c").await.status, 502);
    }
}

#[tokio::test]
async fn chats_cannot_reach_each_others_ports() {
    let site = Site::with_commands().await;
    let admin = &site.admin;
    let (serving, other) = (serve(&site, admin).await, admin.new_chat().await);
    let dial = json!({ "command": "exec 3<>/dev/tcp/localhost/8000" });
    let preview = admin.preview(&other, "v", json!({ "port": 8000 })).await;
    assert_eq!(preview.get("/").await.status, 502, "it has no computer");
    assert_eq!(site.call(&serving, "run_command", dial.clone()).await["command"]["status"], 0);
    assert_eq!(site.call(&other, "run_command", dial).await["command"]["status"], 1);
    assert_eq!(preview.get("/").await.status, 502, "it has a computer of its own");

    let panel: u16 = site.instance.url().rsplit(':').next().unwrap().parse().unwrap();
    let of_the_host = admin.preview(&serving, "w", json!({ "port": panel })).await;
    assert_eq!(of_the_host.get("/api/v1/health").await.status, 502);

    let theirs = admin.preview(&serving, "w", json!({ "port": 8000 })).await;
    let from_the_other = theirs.request(Method::GET, "/").header("origin", &preview.root);
    assert_eq!(Socket::open(from_the_other).await.err(), Some(403));
    echoing(&theirs).await;
}

#[tokio::test]
async fn a_previews_sockets_end_with_it_the_login_the_permission_the_chat_and_the_account() {
    let site = Site::with_commands().await;
    let (admin, user) = (&site.admin, site.admin.add_user("user").await);
    let (id, chat) = (user.get("/me").await.id(), serve(&site, &user).await);
    let open = async |chat: &str| user.preview(chat, "v", json!({ "port": 8000 })).await;

    let preview = open(&chat).await;
    let mut stream = preview.request(Method::GET, "/stream").send().await.unwrap();
    assert_eq!(stream.chunk().await.unwrap().unwrap(), "first");
    let socket = echoing(&preview).await;
    user.delete(&preview.lease).await.ok();
    assert_eq!(socket.rest().await, "");
    assert!(!matches!(within("the stream's end", stream.chunk()).await, Ok(Some(_))));

    let socket = echoing(&open(&chat).await).await;
    user.post("/logout", json!({})).await.ok();
    assert_eq!(socket.rest().await, "");
    user.log_in("user", PASSWORD).await.ok();

    let socket = echoing(&open(&chat).await).await;
    user.delete(&format!("/chats/{chat}")).await.ok();
    assert_eq!(socket.rest().await, "");

    let preview = open(&serve(&site, &user).await).await;
    let socket = echoing(&preview).await;
    admin.change_settings(json!({ "commands": { "only": [] } })).await;
    assert_eq!(socket.rest().await, "");
    assert_eq!(user.put(&preview.lease, json!({ "port": 8000 })).await.status, 403);
    admin.change_settings(json!({ "commands": { "only": null } })).await;

    let socket = echoing(&open(&serve(&site, &user).await).await).await;
    admin.patch(&format!("/admin/users/{id}"), json!({ "active": false })).await.ok();
    assert_eq!(socket.rest().await, "");
}
