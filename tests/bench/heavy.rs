//! What one person's heaviest actions cost another who is chatting, and the panel's memory.

use std::time::Duration;

use bulkhead_tests::{Client, Daemon, PASSWORD, eventually, samples};
use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::join_all;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use crate::corpus::{Corpus, word};
use crate::panel::{MODEL, Panel};
use crate::source;
use crate::timing::{Samples, cpu_time, forget_peak_memory, memory_mib};

const PAUSE: Duration = Duration::from_millis(5);

/// Its admin is the bystander.
struct Scene {
    panel: Panel,
    /// Of each action's full size.
    percent: usize,
}

/// With several threads, so that the client of the load does not itself hold up the bystander's.
pub fn run(percent: usize) {
    let run = move || tokio::runtime::Runtime::new().unwrap().block_on(measure_all(percent));
    std::thread::spawn(run).join().unwrap();
}

async fn measure_all(percent: usize) {
    let mut scene = Scene { panel: Panel::start().await, percent };
    let ada = scene.add_user("ada").await;
    println!(
        "  | One person does this | It takes | Another's first token at 99% | Peak memory added |"
    );
    scene.measure("Nothing", tokio::time::sleep(Duration::from_secs(2))).await;
    scene.projects(&ada).await;
    scene.long_chat(&ada).await;
    scene.long_message(&ada).await;
    scene.many_steps(&ada).await;
    scene.model_api(&ada).await;
    scene.skills().await;
    scene.many_chats().await;
    let tenth = cpu_to_delete(scene.scaled(300)).await;
    let ratio = cpu_to_delete(scene.scaled(3000)).await.div_duration_f64(tenth);
    println!("  deleting an account of 3,000 chats takes {ratio:.1}x the CPU of one of 300");
}

impl Scene {
    async fn projects(&mut self, ada: &Client) {
        let project =
            format!("/projects/{}", ada.post("/projects", json!({ "name": "A" })).await.id());
        let put = |name: String, bytes: &Bytes| {
            drain(
                ada.request(Method::PUT, &format!("{project}/documents/{name}"))
                    .body(bytes.clone()),
            )
        };
        let scan: Bytes = (0..self.scaled(30 << 20)).map(|at| (at % 251) as u8).collect();
        let uploads = (0..15).map(|number| put(format!("{number}.bin"), &scan));
        self.measure("Adds 15 files of 30 MiB to a project at once", join_all(uploads)).await;
        let get =
            |number| drain(ada.request(Method::GET, &format!("{project}/documents/{number}.bin")));
        self.measure("Downloads them at once", join_all((0..15).map(get))).await;

        let mut corpus = Corpus::default();
        let row =
            |at: usize| format!("{at},{},{}.{}\n", corpus.text(3), at * 7919 % 9973, at % 100);
        let mut table: String = (0..self.scaled(400_000)).map(row).collect();
        table.truncate(10_000_000);
        self.measure("Adds a CSV of 10 MB", put("a.csv".into(), &table.into())).await;
        self.measure("Deletes that project", drain(ada.request(Method::DELETE, &project))).await;
    }

    async fn long_chat(&mut self, ada: &Client) {
        let exports = Corpus::default().exports(1, self.scaled(20_000));
        self.measure("Imports a chat of 20,000 messages", import(ada, exports)).await;
        let chat = newest_chat(ada).await;
        let export = ada.request(Method::GET, &format!("{chat}/export?format=json"));
        self.measure("Exports it", drain(export)).await;
        self.measure("Deletes it", drain(ada.request(Method::DELETE, &chat))).await;

        let mut corpus = Corpus::default();
        let sides = ["user", "assistant"].into_iter().cycle().take(self.scaled(20_000));
        let messages = sides.map(|role| json!({ "role": role, "content": corpus.text(700) }));
        let wordy = json!({ "id": "wordy", "messages": messages.collect::<Vec<_>>() }).to_string();
        let name = format!("Imports one as long, of {} MiB", wordy.len() >> 20);
        self.measure(&name, import(ada, vec![wordy])).await;
        drain(ada.request(Method::DELETE, &newest_chat(ada).await)).await;
    }

    async fn long_message(&mut self, ada: &Client) {
        let character = |at: usize| char::from_u32(0x4e00 + (at * at % 4999) as u32);
        let text: String = (0..self.scaled(999_990)).filter_map(character).collect();
        let chat = ada.post("/chats", json!({ "model": MODEL })).await.id();
        let send = ada.request(Method::POST, &format!("/chats/{chat}/messages"));
        let send = send.json(&json!({ "text": text + " heron" }));
        let until_found = async {
            drain(send).await;
            let found = async || ada.get("/chats?q=heron").await.ok()["items"].get(0).cloned();
            eventually("it to be found", found).await;
        };
        self.measure("Sends 1,000,000 Chinese characters, until they are found", until_found).await;
    }

    async fn many_steps(&mut self, ada: &Client) {
        import(ada, vec![samples::chat_of_steps(10, self.scaled(50)).to_string()]).await;
        let chat = format!(
            "/chats/{}",
            ada.get("/chats?q=Steps").await.ok()["items"][0]["id"].as_str().unwrap()
        );
        let tabs = (0..10).map(|_| drain(ada.request(Method::GET, &chat)));
        let bytes = self.measure("Opens a chat of 500 steps in ten tabs", join_all(tabs)).await;
        self.measure("Deletes it", drain(ada.request(Method::DELETE, &chat))).await;
        println!("  each tab got {} KB", bytes[0] / 1000);
    }

    async fn model_api(&mut self, ada: &Client) {
        let token = ada.post("/me/tokens", json!({ "name": "Editor" })).await.ok()["token"].take();
        let calls = |text: String, schema: Value| {
            let body = json!({
                "model": MODEL, "tools": [{ "function": { "name": "f", "parameters": schema } }],
                "messages": [{ "role": "user", "content": text + &source::prompt(1) }],
            });
            let body = Bytes::from(body.to_string());
            join_all((0..32).map(|_| {
                let request = ada.bare(Method::POST, "/v1/chat/completions");
                drain(request.bearer_auth(token.as_str().unwrap()).body(body.clone()))
            }))
        };
        let long = calls("word\n".repeat(self.scaled(2_700_000)), Value::Null);
        self.measure("Makes 32 API calls of 16 MB at once", long).await;
        let objects = vec![json!({ "a": 0 }); self.scaled(25_000)];
        let intricate = calls(String::new(), json!({ "examples": objects }));
        self.measure("Makes 32 API calls of 25,000 JSON objects at once", intricate).await;
    }

    async fn skills(&mut self) {
        let table = Corpus::default().text(5000).repeat(2000);
        let table = &table[..self.scaled(30 << 20).min(table.len())];
        let archive =
            samples::zip_of(&[("a/SKILL.md", "---\ndescription: A\n---"), ("a/a", table)]);
        let import = self.panel.instance.visitor().request(Method::POST, "/admin/skills");
        let import = import.header("cookie", self.panel.admin.cookie()).body(archive);
        self.measure("Imports a skill of 30 MiB", drain(import)).await;
    }

    async fn many_chats(&mut self) {
        let bea = self.add_user("bea").await;
        let with_dots = |export: String| export.replace(&format!(" {} ", word(1)), "... ");
        let exports = Corpus::default().exports(self.scaled(3000), 20);
        let exports = exports.into_iter().map(with_dots).collect();
        self.measure("Imports 3,000 chats of 20 messages", import(&bea, exports)).await;
        let search = |_| drain(bea.request(Method::GET, &format!("/chats?q={}", ".".repeat(200))));
        self.measure("Runs six searches for 200 dots over them", join_all((0..6).map(search)))
            .await;
        let delete = deletion(&self.panel, &bea).await;
        self.measure("Has that account deleted", drain(delete)).await;
    }

    /// In a panel that has just started, so that no memory is left over from the action before.
    async fn measure<T>(&mut self, name: &str, action: impl Future<Output = T>) -> T {
        self.panel.instance.restart().await;
        self.panel.pid = self.panel.instance.pid(Daemon::Panel).await;
        self.chat_once(&mut Samples::default()).await;
        forget_peak_memory(self.panel.pid);
        let before = memory_mib(self.panel.pid, "VmHWM");
        let (mut took, mut waits) = (Samples::default(), Samples::default());
        let (ended, has_ended) = tokio::sync::oneshot::channel::<()>();
        let bystander = async {
            let has_ended = has_ended.shared();
            while has_ended.clone().now_or_never().is_none() {
                self.chat_once(&mut waits).await;
            }
        };
        // On a thread of their own, or they would wait while this task sends and drains the load.
        let runtime = tokio::runtime::Handle::current();
        let result = tokio::task::block_in_place(|| {
            std::thread::scope(|threads| {
                threads.spawn(|| runtime.block_on(bystander));
                runtime.block_on(took.time(action).inspect(|_| drop(ended)))
            })
        });
        println!(
            "  | {name} | {:.1} s | {:.0} ms ({} turns) | {:.0} MiB |",
            took.median() / 1000.0,
            waits.percentile(99),
            waits.count(),
            memory_mib(self.panel.pid, "VmHWM") - before
        );
        result
    }

    /// Making the chat is timed too, or a stall that fell on it would not show.
    async fn chat_once(&self, waits: &mut Samples) {
        let first_token = async {
            let (chat, prompt) = (self.panel.new_chat().await, source::prompt(1));
            let mut reader = self.panel.follow(&chat).await;
            tokio::join!(self.panel.admin.say(&chat, &prompt), reader.delays(1));
        };
        waits.time(first_token).await;
        tokio::time::sleep(PAUSE).await;
    }

    /// Keeps no connection, which a restart would break.
    async fn add_user(&self, name: &str) -> Client {
        self.panel.admin.add_user(name).await;
        let person = self.panel.instance.visitor();
        person.log_in(name, PASSWORD).await.ok();
        person
    }

    fn scaled(&self, size: usize) -> usize {
        size * self.percent / 100
    }
}

async fn cpu_to_delete(chats: usize) -> Duration {
    let panel = Panel::start().await;
    let person = panel.admin.add_user("ada").await;
    import(&person, Corpus::default().exports(chats, 20)).await;
    let (delete, before) = (deletion(&panel, &person).await, cpu_time(panel.pid));
    drain(delete).await;
    // The workspaces go in the background, which a short deletion would not wait for.
    let db =
        rusqlite::Connection::open(panel.instance.data_dir().join("panel/bulkhead.db")).unwrap();
    let sql = "SELECT 1 FROM doomed_workspaces UNION ALL SELECT 1 FROM doomed_bundles";
    let are_gone = async || (!db.prepare(sql).unwrap().exists([]).unwrap()).then_some(());
    eventually("the workspaces to be erased", are_gone).await;
    cpu_time(panel.pid) - before
}

async fn deletion(panel: &Panel, person: &Client) -> RequestBuilder {
    panel.admin.request(Method::DELETE, &format!("/admin/users/{}", person.get("/me").await.id()))
}

/// Returns the body's length. It parses nothing, since the bystander shares this thread.
async fn drain(request: RequestBuilder) -> usize {
    let (mut response, mut bytes) = (request.send().await.unwrap().error_for_status().unwrap(), 0);
    while let Some(chunk) = response.chunk().await.unwrap() {
        bytes += chunk.len();
    }
    bytes
}

async fn import(owner: &Client, exports: Vec<String>) {
    for export in exports {
        drain(owner.request(Method::POST, "/me/import").body(export)).await;
    }
}

async fn newest_chat(owner: &Client) -> String {
    format!("/chats/{}", owner.get("/chats").await.ok()["items"][0]["id"].as_str().unwrap())
}
