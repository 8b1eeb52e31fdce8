//! Behind a real nginx: as the example sets it up, at a sub-path, and with nothing set.

use std::net::TcpListener;
use std::process::Command;

use bulkhead_tests::{FakeProvider, Options, Process, Reply, assert_has, eventually};
use reqwest::Method;

use super::*;

const EXAMPLE: &str = include_str!("../../../deploy/proxy/nginx.conf");
const PLAIN: &str =
    "server { listen 443 ssl http2; location / { proxy_pass http://127.0.0.1:3000; } }";

struct Proxied {
    admin: Client,
    fake: FakeProvider,
    origin: String,
    _nginx: Process,
    instance: Instance,
    _folder: TempDir,
}

impl Proxied {
    /// `server` is run without its TLS, on a port of its own.
    async fn start(server: &str, base: &str) -> Self {
        let reserved = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = reserved.local_addr().unwrap();
        let origin = format!("http://{address}");
        let panel_toml =
            Some(format!("public_url = '{origin}{base}/'\ntrusted_proxies = ['127.0.0.1']"));
        let instance = Instance::start_with(Options { panel_toml, ..Options::default() }).await;
        let server = server
            .replace("443 ssl http2", &address.to_string())
            .replace("ssl_certificate", "#")
            .replace("http://127.0.0.1:3000", &instance.url())
            .replace("location / ", &format!("location {base}/ "));
        let folder = open_folder();
        let own_folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|name| format!("{name}_temp_path {name};"))
            .concat();
        let config = format!(
            "daemon off; master_process off; pid nginx.pid; events {{}}
             http {{ access_log off; {own_folders} {server} }}"
        );
        fs::write(folder.path().join("nginx.conf"), config).unwrap();
        drop(reserved);
        let mut nginx = Command::new("/usr/sbin/nginx");
        let nginx = Process::spawn(
            nginx.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(folder.path()),
        );
        eventually("nginx", async || tokio::net::TcpStream::connect(address).await.ok()).await;

        let (admin, fake) = (Client::new(&format!("{origin}{base}")), FakeProvider::start().await);
        let token = instance.setup_token().await;
        admin
            .post("/setup", json!({ "token": token, "username": "admin", "password": PASSWORD }))
            .await
            .ok();
        admin.add_provider(&fake).await;
        Self { admin, fake, origin, _nginx: nginx, instance, _folder: folder }
    }

    /// The model holds the rest back until the first word has come through.
    async fn assert_streams(&self) {
        let chat = self.admin.new_chat().await;
        let mut quiet =
            self.admin.request(Method::GET, &format!("/chats/{chat}/events")).send().await.unwrap();
        assert_eq!(within("a heartbeat", quiet.chunk()).await.unwrap().unwrap(), ":\n\n");
        self.fake.push(Reply::new().text("First").gate("heard").text(" second"));
        let mut events = self.admin.begin(&chat, "Hi").await;
        assert_eq!(events.wait_for("text").await.data["text"], "First");
        self.fake.release("heard");
        assert_eq!(events.finish().await.data["status"], "completed");
    }
}

#[tokio::test]
async fn replies_stream_through_nginx_with_nothing_set() {
    Proxied::start(PLAIN, "").await.assert_streams().await;
}

#[tokio::test]
async fn the_example_streams_and_passes_a_large_upload_and_the_visitors_address() {
    let site = Proxied::start(EXAMPLE, "").await;
    site.assert_streams().await;
    let path = format!("/chats/{}/files/a%23b%3Fc%25%20%E4%B8%AD.bin", site.admin.new_chat().await);
    let large = bytes::Bytes::from(Vec::from_iter(0..251).repeat(400_000));
    let stored = site.admin.put_bytes(&path, large.clone()).await;
    assert_eq!(stored.header("x-request-id").len(), 32, "it is nginx's id");
    assert!(stored.text().contains("a#b?c% 中.bin"), "{}", stored.text());
    assert!(site.admin.get(&path).await.bytes == large);

    // Another loopback address stands for a visitor, who also claims to be someone else.
    let visitor = reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only([])
        .local_address("127.0.0.9".parse().ok());
    let login = visitor.build().unwrap().post(format!("{}/api/v1/login", site.origin));
    let login = login
        .header("x-forwarded-for", "192.0.2.1")
        .json(&json!({ "username": "admin", "password": PASSWORD }));
    assert_eq!(login.send().await.unwrap().status(), 200);
    let logins = site.admin.get("/me/logins").await.text();
    assert!(logins.contains("127.0.0.9") && !logins.contains("192.0.2.1"), "{logins}");
}

#[tokio::test]
async fn under_a_sub_path_every_address_has_it() {
    let site = Proxied::start(EXAMPLE, "/team/chat").await;
    let (admin, home) = (&site.admin, format!("{}/team/chat", site.origin));
    site.assert_streams().await;
    assert!(site.instance.log().contains(&format!("{home}/setup#")));
    assert!(
        admin.log_in("admin", PASSWORD).await.header("set-cookie").contains("; Path=/team/chat;")
    );
    assert_eq!(
        admin.get("/admin/sso").await.ok()["redirect_uri"],
        format!("{home}/api/v1/sso/callback")
    );
    assert_eq!(admin.get("/session").await.ok()["public_url"], home);
    assert_eq!(admin.get("/sso/callback").await.header("location"), "/team/chat/settings/access");
    let client = admin.get("/mcp-client").await.ok();
    assert_eq!(client["client_id"], format!("{home}/api/v1/mcp-client"));
    assert_eq!(client["redirect_uris"], json!([format!("{home}/settings/connections")]));
    assert_eq!(admin.get("/openapi.json").await.ok()["servers"], json!([{ "url": "/team/chat" }]));

    let page =
        admin.send(admin.bare(Method::GET, "/c/1").header("accept-encoding", "gzip")).await.text();
    let named: Vec<_> = page.split("=\"/").skip(1).filter_map(|it| it.split('"').next()).collect();
    assert!(!named.is_empty(), "{page}");
    for path in named {
        admin.send(admin.bare(Method::GET, path.strip_prefix("team/chat").unwrap())).await.ok();
    }
    let direct = site.instance.visitor();
    direct.send(direct.bare(Method::GET, "/team/chat")).await.ok();
    for path in ["/", "/team/chatter", "/api/v1/health"] {
        assert_has(
            &direct.send(direct.bare(Method::GET, path)).await.body["detail"],
            "is at /team/chat/",
        );
    }
}

#[tokio::test]
async fn cookies_are_secure_when_the_public_address_is() {
    let panel_toml = Some("public_url = 'https://chat.example.com'".into());
    let instance = Instance::start_with(Options { panel_toml, ..Options::default() }).await;
    let login = instance.set_up().await.log_in("admin", PASSWORD).await;
    let cookies: Vec<_> = login.headers.get_all("set-cookie").iter().collect();
    assert_eq!(cookies.len(), 2);
    assert!(cookies.iter().all(|cookie| cookie.as_bytes().ends_with(b"; Secure")), "{cookies:?}");
}
