//! What a person and a model do in a chat's computer.

use bulkhead_tests::{Asker, Index, Site, Socket, assert_has, eventually};
use reqwest::Method;
use serde_json::json;

use super::{ROUNDS, once, report};
use crate::timing::Samples;

const FLOOD_LINE_BYTES: usize = 4000;

pub async fn kernel(site: &Site, lines: usize) {
    let chat = site.admin.new_chat().await;
    let code = json!({ "code": format!("for line in range({lines}): print(line)") });
    let cell = async || site.output(&chat, "run_python", code.clone()).await;
    let time = Samples::of(ROUNDS, cell).await.median();
    report(&format!("a turn whose Python prints {lines} lines"), time);
}

pub async fn terminal(site: &Site, megabytes: usize) {
    let path = format!("/chats/{}/terminal?rows=24&columns=80", site.admin.new_chat().await);
    let mut terminal = Socket::open(site.admin.request(Method::GET, &path)).await.unwrap();
    terminal.send("echo up$((1 + 1))\r").await;
    terminal.wait_for("up2").await;
    let key = async || {
        terminal.send("Z").await;
        terminal.wait_for("Z").await
    };
    report("a key's echo in the terminal", Samples::of(50, key).await.median());

    let lines = megabytes * 1_000_000 / FLOOD_LINE_BYTES;
    // Ctrl+U clears those keys. Each line ends in `%`, which the command's own echo lacks.
    let line = format!("$(head -c {FLOOD_LINE_BYTES} /dev/zero | tr -c a a)$'\\x25'");
    terminal.send(&format!("\x15yes {line} | head -n {lines}\r")).await;
    let flood = async {
        for _ in 0..lines {
            terminal.wait_for("%").await;
        }
    };
    once(&format!("{megabytes} MB of output in the terminal"), flood).await;
}

pub async fn preview(site: &Site, scale: usize) {
    let (chat, files, megabytes) = (site.admin.new_chat().await, 100 * scale, 10 * scale);
    let make = format!(
        "echo hello > index.html; for at in $(seq {files}); do seq 500 > $at.js; done
         head -c {megabytes}000000 /dev/urandom > large"
    );
    site.output(&chat, "run_command", json!({ "command": make })).await;
    let serve = json!({ "command": "python3 -m http.server 8000", "run_in_background": true });
    site.output(&chat, "run_command", serve).await;
    let sources =
        [("workspace", json!({ "page": "index.html" })), ("server", json!({ "port": 8000 }))];
    for (name, source) in sources {
        let preview = site.admin.preview(&chat, &format!("viewer-of-the-{name}"), source).await;
        let get = async |path: &str| {
            let response = preview.request(Method::GET, path).send().await.unwrap();
            response.error_for_status().ok()?.bytes().await.ok()
        };
        eventually("the page", async || get("/index.html").await).await;
        let small = async {
            for at in 1..=files {
                get(&format!("/{at}.js")).await.unwrap();
            }
        };
        once(&format!("preview {files} small files of the {name}, in turn"), small).await;
        once(&format!("preview {megabytes} MB of the {name}"), get("/large")).await.unwrap();
    }
}

/// Each install has a chat of its own, so only the site's cache makes the second differ.
pub async fn packages(site: &Site, count: usize) {
    let index = Index::start().await;
    site.admin.change_settings(json!({ "packages": index.settings() })).await;
    let names = Vec::from_iter((0..count).map(|at| format!("module{at}")));
    names.iter().for_each(|name| index.add_wheel(name, "", &[], &index));
    let install = json!({ "command": format!("pip install {}", names.join(" ")) });
    for state in ["cold", "cached"] {
        let chat = site.admin.new_chat().await;
        let turn = Asker::Main.call(site, &chat, "run_command", install.clone(), "chat");
        let done = once(&format!("pip installs {count} packages, {state}"), turn).await;
        assert_has(&done.result["output"], "Successfully installed");
    }
}
