//! Random mixes of uploads, edits, a model's steps, undo, a tight quota and killed daemons.

use std::collections::BTreeMap;
use std::fs;
use std::time::Duration;

use bulkhead_tests::{Daemon, Options, Seeded, Site, at_length, eventually};
use reqwest::Method;
use serde_json::{Value, json};

use super::{assert_sound, command, do_as_told};

const PATHS: [&str; 4] = ["a", "b", "c", "d"];
const QUOTA: &str = "[quota]\nuser_mib = 2\ncheckpoints = 3";

/// Contents by path.
type Files = BTreeMap<String, String>;

struct Story<'a> {
    site: &'a Site,
    chat: String,
    /// What the person gave and was told had been saved: the checkpoint, the path and the text.
    given: Vec<(u64, &'static str, String)>,
    replies: Vec<Value>,
    refused: usize,
}

#[tokio::test]
async fn whatever_happens_a_persons_versions_are_recoverable_and_history_matches_the_disk() {
    let site =
        Site::start_with(Options { execd_toml: Some(QUOTA.into()), ..Options::default() }).await;
    site.admin.change_settings(json!({ "commands": { "enabled": true, "confirm": false } })).await;
    site.fake.improvise(three_commands);
    let (mut refused, mut evicted) = (0, 0);
    for seed in 0..at_length(2, 20) {
        let (chat, mut random) = (site.admin.new_chat().await, Seeded::new(seed));
        let mut story =
            Story { site: &site, chat, given: Vec::new(), replies: Vec::new(), refused: 0 };
        for round in 0..40 {
            let victim =
                (random.below(6) == 0).then(|| random.pick(&[Daemon::Panel, Daemon::Execd]));
            let delay = Duration::from_micros(random.below(60_000) as u64);
            let kill = async {
                if let Some(daemon) = victim {
                    tokio::time::sleep(delay).await;
                    site.instance.crash(daemon).await;
                }
            };
            tokio::join!(story.act(&mut random, round), kill);
            story.wait_until_quiet().await;
        }
        story.assert_given_versions_remain().await;
        evicted += story.assert_history_matches_the_disk().await;
        refused += story.refused;
        site.admin.delete(&format!("/chats/{}", story.chat)).await.ok();
    }
    assert!(refused > 0 && evicted > 0, "the quota never pressed: {refused}, {evicted}");
    assert_sound(&site.instance).await;
}

/// Runs the message's command three times, so that a turn has steps that may be evicted.
fn three_commands(request: &bulkhead_tests::Recorded) -> bulkhead_tests::Reply {
    let messages = request.body["messages"].as_array().unwrap();
    let asked = messages.iter().rposition(|message| message["role"] == "user").unwrap();
    let mut request = request.clone();
    if messages.len() - asked < 7 {
        request.body["messages"] = messages[..=asked].into();
    }
    do_as_told(&request)
}

impl Story<'_> {
    /// `None` if it was refused, or a daemon died under it.
    async fn attempt(&mut self, method: Method, path: &str, body: String) -> Option<Value> {
        let request = self.site.admin.request(method, &format!("/chats/{}{path}", self.chat));
        let response = request.body(body).send().await.ok()?;
        assert_ne!(response.status(), 500);
        self.refused += usize::from(response.status() == 413);
        response.error_for_status().ok()?.json().await.ok()
    }

    async fn get(&self, path: &str) -> Value {
        let path = format!("/chats/{}{path}", self.chat);
        eventually(&path, async || {
            let response = self.site.admin.get(&path).await;
            (response.status != 503).then(|| response.ok())
        })
        .await
    }

    async fn act(&mut self, random: &mut Seeded, round: usize) {
        let (path, other) = (random.pick(&PATHS), random.pick(&PATHS));
        let text = format!("{round:7}\n").repeat(random.pick(&[1, 20_000, 40_000]));
        let step = 1 + random.below(2 * round + 1);
        let (method, route, body) = match random.below(10) {
            0..=2 => {
                let batch = random.pick(&["", "?batch=one"]);
                let saved =
                    self.attempt(Method::PUT, &format!("/files/{path}{batch}"), text.clone()).await;
                return self
                    .given
                    .extend(saved.map(|it| (it["after"].as_u64().unwrap(), path, text)));
            }
            3 => {
                let edit = json!({ "text": text }).to_string();
                let saved = self.attempt(Method::PUT, &format!("/text/{path}"), edit).await;
                return self
                    .given
                    .extend(saved.map(|it| (it["after"].as_u64().unwrap(), path, text)));
            }
            4..=6 => {
                let script =
                    format!("rm -f {other}; seq {round}$RANDOM 9999999 | head -c 100k > {path}");
                (Method::POST, "/messages".into(), json!({ "text": command(&script) }))
            }
            7 if !self.replies.is_empty() => {
                let body =
                    json!({ "message": random.pick(&self.replies), "redo": random.below(3) == 0 });
                (Method::POST, "/revert".into(), body)
            }
            8 => (Method::POST, random.pick(&["/revert", "/undo"]).into(), json!({ "step": step })),
            _ => (Method::DELETE, format!("/files/{path}"), Value::Null),
        };
        self.attempt(method, &route, body.to_string()).await;
    }

    async fn wait_until_quiet(&mut self) {
        let last = eventually("the turn to end", async || {
            let last = self.get("").await["messages"].as_array_mut().unwrap().pop();
            Some(last.unwrap_or_default()).filter(|last| last["status"] != "running")
        })
        .await;
        self.replies.extend(Some(last["id"].clone()).filter(Value::is_number));
    }

    async fn assert_given_versions_remain(&self) {
        for (checkpoint, path, text) in &self.given {
            let stored = self.get(&format!("/text/{path}?checkpoint={checkpoint}")).await;
            assert!(stored["text"] == *text, "{path} at {checkpoint}");
        }
    }

    /// Returns how many steps have been evicted.
    async fn assert_history_matches_the_disk(&self) -> usize {
        let top = self.site.instance.data_dir().join("execd/workspaces").join(&self.chat);
        eventually("it to be settled", async || (!top.join("unsettled").exists()).then_some(()))
            .await;
        let (mut steps, mut query) = (Vec::new(), String::new());
        loop {
            let page = self.get(&format!("/workspace/history{query}")).await["items"].take();
            let Some(oldest) = page.as_array().unwrap().last() else { break };
            query = format!("?before={}", oldest["id"]);
            steps.extend(page.as_array().unwrap().clone());
        }

        let (mut sizes, mut checkpoint) = (BTreeMap::new(), json!(1));
        for step in steps.iter().rev() {
            let changes = &step["changes"];
            assert_eq!(changes["before"], checkpoint, "a step is missing before {step}");
            checkpoint = changes["after"].clone();
            assert!(step["by_model"] == true || step["can_revert"] == true, "{step}");
            assert_ne!(step["cause"], "outside", "{step}");
            for file in changes["files"].as_array().unwrap() {
                let path = file["path"].as_str().unwrap().to_owned();
                assert_eq!(sizes.remove(&path).is_none(), file["kind"] == "added", "{step}");
                sizes.extend(
                    (file["kind"] != "deleted")
                        .then(|| (path, file["size"].as_u64().unwrap() as usize)),
                );
            }
        }
        let read = |entry: fs::DirEntry| {
            (entry.file_name().into_string().unwrap(), fs::read_to_string(entry.path()).unwrap())
        };
        let on_disk: Files = fs::read_dir(top.join("files")).unwrap().flatten().map(read).collect();
        assert_eq!(sizes, on_disk.iter().map(|(path, text)| (path.clone(), text.len())).collect());
        for (path, text) in on_disk {
            assert!(
                self.get(&format!("/text/{path}?checkpoint={checkpoint}")).await["text"] == text
            );
        }
        steps.iter().filter(|step| step["can_restore"] == false).count()
    }
}
