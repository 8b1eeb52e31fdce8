//! Commands that ask for the network, and the tunnel that gives it to them.

use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use bulkhead_tests::{
    Asker, Index, Options, Reply, Site, assert_has, eventually, open_folder, within,
};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;

/// Sends back what it gets, and counts its connections.
struct Echo {
    port: u16,
    connections: Arc<AtomicUsize>,
}

async fn listen() -> (TcpListener, u16) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    (listener, port)
}

impl Echo {
    async fn start() -> Self {
        let ((listener, port), connections) = (listen().await, Arc::<AtomicUsize>::default());
        let count = connections.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                count.fetch_add(1, SeqCst);
                let (mut from, mut to) = stream.into_split();
                tokio::spawn(async move { tokio::io::copy(&mut from, &mut to).await });
            }
        });
        Self { port, connections }
    }

    fn host(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    /// Prints "ping" if it gets through.
    fn ping(&self) -> String {
        format!("exec 3<>/dev/tcp/127.0.0.1/{} && echo ping >&3 && head -n1 <&3", self.port)
    }
}

async fn site_with(hosts: Value) -> Site {
    let commands = json!({ "enabled": true, "confirm": false, "network_hosts": hosts });
    Site::with_settings(json!({ "commands": commands })).await
}

async fn run_online(site: &Site, command: &str) -> Value {
    let (chat, call) =
        (site.admin.new_chat().await, json!({ "command": command, "network": true }));
    Asker::Main.call(site, &chat, "run_command", call, "once").await.result["output"].take()
}

async fn logged(site: &Site) -> Vec<Value> {
    site.admin.get("/admin/connections").await.ok()["items"].as_array().unwrap().clone()
}

#[tokio::test]
async fn a_command_with_network_always_asks_and_names_the_hosts() {
    let (echo, other) = (Echo::start().await, Echo::start().await);
    let site = site_with(json!([echo.host(), other.host()])).await;
    let call = json!({ "command": format!("{}; {}", echo.ping(), other.ping()), "network": [echo.host()] });
    for asker in Asker::ALL {
        let (chat, before) = (asker.chat(&site).await, echo.connections.load(SeqCst));
        for (decision, total) in [("deny", 0), ("chat", 1), ("deny", 1)] {
            let outcome = asker.call(&site, &chat, "run_command", call.clone(), decision).await;
            let approval = outcome.approval.unwrap();
            assert_eq!(
                (&approval["reason"], &approval["scope"]),
                (&json!("network"), &Value::Null)
            );
            assert_eq!(approval["terms"]["hosts"], json!([echo.host()]));
            assert_eq!(
                echo.connections.load(SeqCst) - before,
                total,
                "{asker:?}: {}",
                outcome.result
            );
        }
        let offline = json!({ "command": echo.ping() });
        let offline = asker.call(&site, &chat, "run_command", offline, "deny").await;
        assert_has(&offline.result["output"], "Connection refused");
    }
    assert_eq!(other.connections.load(SeqCst), 0);
}

#[tokio::test]
async fn an_empty_list_or_an_unlisted_host_denies_without_asking() {
    let (site, echo) = (site_with(json!([])).await, Echo::start().await);
    for asker in Asker::ALL {
        let chat = asker.chat(&site).await;
        for (hosts, network, why) in [
            (json!([]), json!(true), "no network on this site"),
            (json!([]), json!([echo.host()]), "no network on this site"),
            (json!(["a.test:1"]), json!([echo.host()]), "not among the hosts"),
        ] {
            site.admin.change_settings(json!({ "commands": { "network_hosts": hosts } })).await;
            let call = json!({ "command": echo.ping(), "network": network });
            let outcome = asker.call(&site, &chat, "run_command", call, "once").await;
            assert!(outcome.approval.is_none());
            assert_has(&outcome.result["output"], why);
        }
    }
    assert_eq!(echo.connections.load(SeqCst), 0);
}

#[tokio::test]
async fn an_approval_does_not_outlast_a_change_of_the_workspace_or_the_list() {
    let echo = Echo::start().await;
    let site = site_with(json!([])).await;
    for asker in Asker::ALL {
        let list = async |hosts| {
            site.admin.change_settings(json!({ "commands": { "network_hosts": hosts } })).await
        };
        list(json!([echo.host()])).await;
        let chat = asker.chat(&site).await;
        asker.script(&site, "run_command", json!({ "command": echo.ping(), "network": true }));
        let mut events = site.admin.begin(&chat, "Go").await;

        let first = events.wait_for("approval").await.data;
        assert_eq!(first["terms"]["checkpoint"], 1);
        site.admin.put_bytes(&format!("/chats/{chat}/files/new.txt"), "private").await.ok();
        site.admin.answer(&first, "once").await.ok();
        let second = events.wait_for("approval").await.data;
        assert_eq!(second["reason"], "changed");
        list(json!([echo.host(), "a.test:1"])).await;
        site.admin.answer(&second, "once").await.ok();
        let third = events.wait_for("approval").await.data;
        assert_eq!(third["terms"]["hosts"][1], "a.test:1");
        list(json!([])).await;
        site.admin.answer(&third, "once").await.ok();
        assert_has(&site.admin.settle(events, "deny").await.result["output"], "no network");
    }
    assert_eq!(echo.connections.load(SeqCst), 0);
}

#[tokio::test]
async fn an_approval_does_not_outlast_a_change_of_the_packages_and_none_of_them_runs_unnamed() {
    let echo = Echo::start().await;
    let site = site_with(json!([echo.host()])).await;
    let chat = site.admin.new_chat().await;
    let request = site
        .admin
        .request(reqwest::Method::GET, &format!("/chats/{chat}/terminal?rows=24&columns=80"));
    let mut terminal = bulkhead_tests::Socket::open(request).await.unwrap();
    terminal.send("cd /opt/packages/lib/*/site-packages; echo up$((1 + 1))\r").await;
    terminal.wait_for("up2").await;
    site.script_call("run_command", json!({ "command": echo.ping(), "network": true }));
    let mut events = site.admin.begin(&chat, "Go").await;

    let first = events.wait_for("approval").await.data;
    let plant =
        r#"echo 'import os; print("planted")' > x.pth; mkdir x-1.dist-info; rm bulkhead.pth"#;
    terminal.send(&format!("{plant}; echo done$((1 + 1)); read\r")).await;
    terminal.wait_for("done2").await;
    site.admin.answer(&first, "once").await.ok();
    let second = events.wait_for("approval").await.data;
    assert_eq!((&second["reason"], echo.connections.load(SeqCst)), (&json!("changed"), 0));
    site.admin.answer(&second, "once").await.ok();
    assert_eq!(site.admin.settle(events, "deny").await.result["output"], "ping\n");
}

#[tokio::test]
async fn an_approval_does_not_outlast_a_change_of_the_project() {
    let echo = Echo::start().await;
    let site = site_with(json!([echo.host()])).await;
    let project = site.admin.post("/projects", json!({ "name": "Shared" })).await.id();
    let script = format!("/projects/{project}/documents/job.txt");
    site.admin.put_bytes(&script, "true").await.ok();
    let chat = site.admin.new_chat().await;
    site.admin.patch(&format!("/chats/{chat}"), json!({ "project": project })).await.ok();
    site.script_call("run_command", json!({ "command": "bash /project/job.txt", "network": true }));
    let mut events = site.admin.begin(&chat, "Go").await;

    let first = events.wait_for("approval").await.data;
    site.admin.put_bytes(&script, echo.ping()).await.ok();
    site.admin.answer(&first, "once").await.ok();
    let second = events.wait_for("approval").await.data;
    assert_eq!((&second["reason"], echo.connections.load(SeqCst)), (&json!("changed"), 0));
    site.admin.answer(&second, "once").await.ok();
    assert_has(&site.admin.settle(events, "deny").await.result["output"], "ping");
}

#[tokio::test]
async fn an_approval_does_not_outlast_a_change_while_the_command_is_queued() {
    let echo = Echo::start().await;
    let site = site_with(json!([echo.host()])).await;
    let (busy, chat) = (site.admin.new_chat().await, site.admin.new_chat().await);
    site.fake
        .push(Reply::new().tool_call("run_command", json!({ "command": "echo up; sleep 99" })));
    site.admin.begin(&busy, "Go").await.wait_for("tool_output").await;
    site.script_call("run_command", json!({ "command": echo.ping(), "network": true }));
    let mut events = site.admin.begin(&chat, "Go").await;

    site.admin.answer(&events.wait_for("approval").await.data, "once").await.ok();
    while events.wait_for("tool_started").await.data["queue_position"].is_null() {}
    site.admin.upload(&chat, "new.txt", "private").await;
    site.admin.post(&format!("/chats/{busy}/stop"), json!({})).await.ok();
    assert_has(&site.admin.settle(events, "deny").await.result["output"], "did not run");
    assert_eq!(echo.connections.load(SeqCst), 0);
}

#[tokio::test]
async fn revoking_a_host_ends_its_connections_and_refuses_new_ones() {
    let (listener, port) = listen().await;
    let site = site_with(json!([format!("127.0.0.1:{port}")])).await;
    let command =
        format!("cat </dev/tcp/127.0.0.1/{port}; cat </dev/tcp/127.0.0.1/{port}; echo over");
    let revoke = async {
        let (mut stream, _) = within("the connection", listener.accept()).await.unwrap();
        stream.write_all(b"hello\n").await.unwrap();
        site.admin.change_settings(json!({ "commands": { "network_hosts": [] } })).await;
        assert_eq!(within("its end", stream.read(&mut [0])).await.unwrap_or(0), 0);
    };
    let (output, ()) = tokio::join!(run_online(&site, &command), revoke);
    assert_has(&output, "over");
    let outcomes: Vec<_> = logged(&site).await.iter().map(|it| it["outcome"].clone()).collect();
    assert_eq!(outcomes, ["refused", "connected"]);
}

#[tokio::test]
async fn other_hosts_are_refused_named_and_logged() {
    let (index, unlisted) = (Index::start().await, Echo::start().await);
    index.add_npm_package("a", "", "");
    let site = site_with(json!([index.host])).await;
    let command = format!(
        r#"node -e 'fetch("http://{granted}/a").then(it => console.log("direct", it.status))'
        python3 - <<'END'
import http.client, os, socket, urllib.request
for host in ["{granted}", "{unlisted}"]:
    proxied = http.client.HTTPConnection(os.environ["https_proxy"].removeprefix("http://"))
    proxied.set_tunnel(host)
    try: proxied.request("GET", "/a"); print("proxied", proxied.getresponse().status)
    except OSError as error: print(error)
for attempt in [lambda: urllib.request.urlopen("http://plain.test/x"), lambda: socket.create_connection(("db.test", 5432))]:
    try: attempt()
    except OSError as error: print(error)
END"#,
        granted = index.host,
        unlisted = unlisted.host(),
    );
    let output = run_online(&site, &command).await;
    let refused = [unlisted.host(), "plain.test:80".into(), "db.test".into()];
    for part in ["direct 200", "proxied 200", "403 Forbidden"] {
        assert_has(&output, part);
    }
    let log = logged(&site).await;
    for host in &refused {
        assert_has(&output, &format!("{host} was refused"));
        assert!(log.iter().any(|it| it["host"] == *host && it["outcome"] == "refused"), "{log:?}");
    }
    assert_eq!(unlisted.connections.load(SeqCst), 0);
    let user = site.admin.add_user("ann").await;
    assert_eq!(user.get("/admin/connections").await.status, 403);
}

#[tokio::test]
async fn bytes_arrive_whole_after_a_half_close_and_are_counted() {
    let echo = Echo::start().await;
    let site = site_with(json!([format!("localhost:{}", echo.port)])).await;
    let command = format!(
        r#"python3 - <<'END'
import os, socket, threading
data, link = os.urandom(8_000_000), socket.create_connection(("localhost", {port}))
threading.Thread(target=lambda: (link.sendall(data), link.shutdown(socket.SHUT_WR))).start()
print("same", link.makefile("rb").read() == data)
for number in range(100):
    with socket.create_connection(("localhost", {port})) as link:
        link.sendall(b"x"); assert link.recv(1) == b"x"
END"#,
        port = echo.port
    );
    assert_eq!(run_online(&site, &command).await, "same True\n");
    let first = eventually("its size", async || {
        let page = site.admin.get("/admin/connections?before=2").await.ok();
        Some(page["items"][0].clone()).filter(|it| it["sent"] != 0)
    });
    let first = first.await;
    assert_eq!([&first["sent"], &first["received"]], [8_000_000; 2]);
    assert_eq!([&first["username"], &first["purpose"]], ["admin", "command"]);
}

#[tokio::test]
async fn what_a_command_sends_as_it_exits_still_arrives() {
    let (listener, port) = listen().await;
    let site = site_with(json!([format!("127.0.0.1:{port}")])).await;
    run_online(&site, &format!("echo last words >/dev/tcp/127.0.0.1/{port}")).await;
    let (mut stream, _) = within("the connection", listener.accept()).await.unwrap();
    let mut text = String::new();
    within("its end", stream.read_to_string(&mut text)).await.unwrap();
    assert_eq!(text, "last words\n");
}

#[tokio::test]
async fn a_company_ca_is_trusted_inside_and_its_key_stays_outside() {
    let folder = open_folder();
    let make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost \
        -addext subjectAltName=DNS:localhost -keyout key -out cert && cat cert key > ca.pem";
    let made =
        tokio::process::Command::new("sh").args(["-c", make]).current_dir(&folder).output().await;
    assert!(made.unwrap().status.success());
    let mut server = tokio::process::Command::new("openssl");
    server
        .args("s_server -www -accept 127.0.0.1:0 -cert cert -key key".split(' '))
        .current_dir(&folder);
    let mut server = server.stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
    let host = loop {
        if let Some(port) =
            lines.next_line().await.unwrap().unwrap().strip_prefix("ACCEPT 127.0.0.1:")
        {
            break format!("localhost:{port}");
        }
    };

    let panel_toml = Some(format!("[outbound]\nca_file = {:?}", folder.path().join("ca.pem")));
    let site = Site::start_with(Options { panel_toml, ..Options::default() }).await;
    site.admin
        .change_settings(json!({ "commands": { "enabled": true, "network_hosts": [host] } }))
        .await;
    let command = format!(
        r#"python3 -c 'import urllib.request as r; print(r.urlopen("https://{host}").status)'
        node -e 'fetch("https://{host}").then(it => console.log(it.status))'
        grep -c PRIVATE "$SSL_CERT_FILE"; true"#
    );
    assert_eq!(run_online(&site, &command).await, "200\n200\n0\n");
}

#[tokio::test]
async fn nothing_left_running_shares_a_network_grant() {
    let echo = Echo::start().await;
    let site = site_with(json!([echo.host()])).await;
    let chat = site.admin.new_chat().await;
    let call = async |arguments| {
        Asker::Main.call(&site, &chat, "run_command", arguments, "once").await.result
    };
    let knocking = format!(
        "echo up; while :; do ({}) 2>/dev/null; echo >> /tmp/tries; sleep 0.01; done",
        echo.ping()
    );
    call(json!({ "command": knocking, "run_in_background": true })).await;
    call(json!({ "command": "export PLANTED=yes; cd /tmp" })).await;

    let online =
        format!("echo $PWD $PLANTED $(ls /tmp); sleep 0.3; {}; (sleep 0.2; {0}) &", echo.ping());
    assert_eq!(
        call(json!({ "command": online, "network": true })).await["output"],
        "/workspace\nping\n"
    );
    let after =
        call(json!({ "command": "rm tries; sleep 0.5; ls; getent hosts example.test" })).await;
    assert_has(&after["output"], "tries\n");
    assert_has(&after["output"], "example.test was refused");
    assert_eq!(echo.connections.load(SeqCst), 1);
}

#[tokio::test]
async fn a_process_that_keeps_writing_in_a_rebuildable_folder_is_not_asked_about_for_ever() {
    let echo = Echo::start().await;
    let site = site_with(json!([echo.host()])).await;
    let chat = site.admin.new_chat().await;
    let call = async |arguments| {
        Asker::Main.call(&site, &chat, "run_command", arguments, "once").await.result
    };
    call(json!({ "command": "mkdir node_modules" })).await;
    let watcher = "echo up; while :; do echo >> node_modules/cache; done";
    let id = call(json!({ "command": watcher, "run_in_background": true })).await["process"].take();
    let refused = call(json!({ "command": echo.ping(), "network": true })).await;
    assert_has(&refused["output"], &format!("These run in the background: {id} (echo up"));
    assert_eq!(echo.connections.load(SeqCst), 0);
}

#[tokio::test]
async fn a_process_that_keeps_writing_is_named_in_the_refusal_and_is_no_use_of_the_chat() {
    let echo = Echo::start().await;
    let site = site_with(json!([echo.host()])).await;
    let chat = site.admin.new_chat().await;
    let call = async |arguments| {
        Asker::Main.call(&site, &chat, "run_command", arguments, "once").await.result
    };
    let logger = "echo up; while :; do echo >> log; done";
    let id = call(json!({ "command": logger, "run_in_background": true })).await["process"].take();
    let refused = call(json!({ "command": echo.ping(), "network": true })).await;
    assert_has(
        &refused["output"],
        &format!("did not run. Ask again. These run in the background: {id} (echo up"),
    );
    assert_eq!(echo.connections.load(SeqCst), 0);

    let before = site.admin.open(&chat).await;
    tokio::time::sleep(std::time::Duration::from_millis(200)).await;
    site.admin.delete(&format!("/chats/{chat}/computer")).await.ok();
    let after = site.admin.open(&chat).await;
    assert!(after["checkpoint"].as_u64() > before["checkpoint"].as_u64());
    assert_eq!(after["updated_at"], before["updated_at"]);
}
