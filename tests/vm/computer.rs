//! A chat's computer on cgroup v2, under execd's unit. The guest has no browser, Node or pandas, so
//! Python's own server and tables stand in for them.

use bulkhead_tests::{Client, FakeProvider, Reply, assert_has, eventually};
use serde_json::{Value, json};

use crate::job::provider_again;
use crate::machine::admin;

/// Under emulation a command is slow.
const SECONDS: u32 = 600;

struct Chat {
    admin: Client,
    fake: FakeProvider,
    id: String,
}

impl Chat {
    async fn new() -> Self {
        let admin = admin().await;
        let (fake, id) = (provider_again(&admin).await, admin.new_chat().await);
        Self { admin, fake, id }
    }

    async fn call(&self, tool: &str, arguments: Value) -> Value {
        self.fake.push(Reply::new().tool_call(tool, arguments)).push(Reply::new().text("Done."));
        self.admin.settle(self.admin.begin(&self.id, "Go on").await, "once").await.result
    }

    async fn run(&self, command: &str) -> Value {
        self.call("run_command", json!({ "command": command, "timeout_seconds": SECONDS })).await
    }

    async fn python(&self, code: &str) -> Value {
        self.call("run_python", json!({ "code": code, "timeout_seconds": SECONDS })).await
    }

    async fn computer(&self) -> Value {
        self.admin.get(&format!("/chats/{}/computer", self.id)).await.ok()
    }
}

pub async fn a_server_outlasts_an_edit_its_undo_and_a_command_over_the_limit() {
    let chat = Chat::new().await;
    chat.run("echo first > index.html; python3 -m http.server 8000 -b 127.0.0.1 2> /tmp/log &")
        .await;
    let listens = async || (chat.computer().await["ports"] == json!([8000])).then_some(());
    eventually("the server to listen", listens).await;
    let fetch =
        r"exec 3<>/dev/tcp/127.0.0.1/8000; printf 'GET / HTTP/1.0\r\n\r\n' >&3; tail -1 <&3";

    let edit = json!({ "path": "index.html", "old_text": "first", "new_text": "second" });
    let step = chat.call("workspace_edit", edit).await["step"].clone();
    for source in [json!({ "port": 8000 }), json!({ "page": "index.html" })] {
        let preview = chat.admin.preview(&chat.id, "tab", source).await;
        assert!(preview.get("/index.html").await.text().contains("second"));
    }
    chat.admin.post(&format!("/chats/{}/revert", chat.id), json!({ "step": step })).await.ok();
    let hog = chat.run("dd if=/dev/zero of=/dev/null bs=600M count=1").await;
    assert_eq!(hog["command"]["ending"], "memory_limit", "{hog}");
    let crowd = chat.run("for i in {1..70}; do sleep 999 & done; wait").await;
    assert_eq!(crowd["command"]["ending"], "process_limit", "{crowd}");
    assert_eq!(chat.run(fetch).await["output"], "first\n");
    assert!(chat.computer().await["processes"][0]["memory_bytes"].as_u64() > Some(1 << 20));
    chat.admin.delete(&format!("/chats/{}", chat.id)).await.ok();
}

pub async fn a_table_is_loaded_once_and_used_three_times() {
    let chat = Chat::new().await;
    chat.run("seq 100 > numbers.csv").await;
    chat.python("import os\nrows = list(map(int, open('numbers.csv')))\nos.remove('numbers.csv')")
        .await;
    for (code, value) in [("len(rows)", "100\n"), ("sum(rows)", "5050\n"), ("rows[-1]", "100\n")] {
        assert_eq!(chat.python(code).await["output"], value);
    }
    chat.admin.delete(&format!("/chats/{}/computer", chat.id)).await.ok();
    assert_has(&chat.python("rows").await["output"], "This is a new computer");
    chat.admin.delete(&format!("/chats/{}", chat.id)).await.ok();
}

pub async fn a_repository_with_links_is_unzipped_changed_and_committed_cleanly() {
    let chat = Chat::new().await;
    let make = "git init -q repo; (cd repo; echo one > README; ln -s README index; git add -A; git commit -qm First)";
    assert_eq!(chat.run(make).await["ok"], true);
    let workspace = format!("/chats/{}/workspace", chat.id);
    let zip = chat.admin.get(&format!("{workspace}/zip?path=repo")).await.bytes;
    chat.admin.put_bytes(&format!("/chats/{}/files/in.zip", chat.id), zip).await.ok();
    chat.admin
        .post(&format!("{workspace}/extract"), json!({ "from": "in.zip", "to": "copy" }))
        .await
        .ok();

    chat.run("cd copy; echo two >> index; git commit -qam Second").await;
    let shown = chat.run("git show --format=%an --name-status; find . -type l").await;
    assert_eq!(shown["output"], "admin\n\nM\tREADME\n./index\n");
    chat.admin.delete(&format!("/chats/{}", chat.id)).await.ok();
}
