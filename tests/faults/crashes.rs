//! SIGKILL to either daemon while one person streams, uploads, runs commands and undoes at once.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::time::Duration;

use bulkhead_tests::{
    Client, Daemon, Events, Seeded, Site, assert_has, at_length, eventually, footprint, within,
};
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use tokio::sync::watch;

use super::{assert_sound, command, do_as_told, long_answer};

const MOMENTS: [&str; 6] =
    ["streaming", "uploading", "approving", "running", "settling", "undoing"];
/// `bulkhead up` waits ever longer to restart a daemon that keeps dying.
const ROUNDS_PER_START: usize = 6;
const FILES: usize = 40;

struct Round<'a> {
    site: &'a Site,
    person: &'a Client,
    /// The activities that have begun, the moments that have come, then "killed" and "recovered".
    moments: watch::Sender<BTreeSet<&'static str>>,
}

/// A workspace with two checkpoints, in which every file says 0 or every file says 1.
struct Undoable {
    chat: String,
    checkpoints: [Value; 2],
}

impl Round<'_> {
    fn reach(&self, moment: &'static str) {
        self.moments.send_modify(|moments| moments.extend([moment]));
    }

    fn goes_on(&self) -> bool {
        !self.moments.borrow().contains("killed")
    }

    /// The answer, if the request was acknowledged. Only the kill may prevent that.
    async fn attempt(&self, request: RequestBuilder) -> Option<Value> {
        let exchange = async {
            let response = request.send().await?;
            Ok::<_, reqwest::Error>((response.status(), response.text().await?))
        };
        match within("an answer or a broken connection", exchange).await {
            Ok((status, body)) if status.is_success() => {
                return Some(serde_json::from_str(&body).unwrap_or_default());
            }
            Ok((status, body)) => assert!(status == 503 && body.contains("execd"), "{body}"),
            Err(_) => {}
        }
        assert!(!self.goes_on(), "a request failed before the kill");
        None
    }

    async fn post(&self, path: String, body: &Value) -> Option<Value> {
        self.attempt(self.person.request(Method::POST, &path).json(body)).await
    }

    /// Sends messages and approves their calls. A message that got no answer is sent again.
    async fn converse(
        &self,
        activity: &'static str,
        chat: &str,
        text: impl Fn(usize) -> String,
    ) -> (usize, Events) {
        let (mut events, mut sent) = (self.person.events(chat).await, 0);
        self.reach(activity);
        // More would not fit on the chat's first page.
        while self.goes_on() && sent < 20 {
            let message = json!({ "text": text(sent), "request_id": sent.to_string() });
            sent += 1;
            while self.post(format!("/chats/{chat}/messages"), &message).await.is_none() {}
            while let Some(event) = events.next().await.filter(|event| event.name != "done") {
                match (event.name.as_str(), event.data["text"].as_str().unwrap_or_default()) {
                    ("approval", _) => {
                        self.reach("approving");
                        let path = format!("/approvals/{}", event.data["id"].as_str().unwrap());
                        self.post(path, &json!({ "decision": "once" })).await;
                    }
                    ("tool_output", text) if text.contains("ending") => self.reach("settling"),
                    ("tool_output", _) => self.reach("running"),
                    ("text", text) if text.contains("word") => self.reach("streaming"),
                    _ => {}
                }
            }
        }
        (sent, events)
    }

    /// The chat's replies once all have ended. Whatever a reader was told must be among them.
    async fn replies(&self, chat: &str, (sent, events): (usize, Events)) -> Vec<Value> {
        let answered: Vec<_> =
            events.named("approval_answered").iter().map(|it| it["id"].clone()).collect();
        let view = eventually("the turn to end", async || {
            let view = self.person.open(chat).await;
            for approval in view["approvals"].as_array()? {
                assert!(!answered.contains(&approval["id"]), "an answer was lost");
                self.person.answer(approval, "once").await.ok();
            }
            view["messages"].as_array()?.iter().all(|it| it["status"] != "running").then_some(view)
        })
        .await;
        let messages = view["messages"].as_array().unwrap();
        assert_eq!(messages.len(), 2 * sent, "{view:#}");
        for done in events.named("done") {
            let kept = messages.iter().find(|it| it["id"] == done["message"]).unwrap();
            assert_eq!(kept["status"], done["status"]);
        }
        messages.iter().filter(|it| it["role"] == "assistant").cloned().collect()
    }

    async fn stream(&self) {
        let chat = &self.person.new_chat().await;
        for reply in
            self.replies(chat, self.converse("stream", chat, |_| "Talk".into()).await).await
        {
            let text = reply["parts"][0]["text"].as_str().unwrap_or_default();
            match reply["status"].as_str().unwrap() {
                "completed" => assert_eq!(text, long_answer()),
                "interrupted" => assert!(long_answer().starts_with(text), "{text}"),
                _ => panic!("{reply:#}"),
            }
        }
    }

    async fn run_commands(&self) {
        let chat = &self.person.new_chat().await;
        let script = |number| {
            command(&format!(
                "echo {number} >> ran; setsid bash -c 'exec -a left-{chat} sleep 999' & echo begun
                sleep 0.05; for i in {{1..{FILES}}}; do echo {number} $i > $i; done; echo ending"
            ))
        };
        let replies = self.replies(chat, self.converse("commands", chat, script).await).await;
        self.recovered().await;
        self.assert_settled(chat).await;
        // Commands after the crash have a new computer. This cannot reach the one before it.
        self.person.delete(&format!("/chats/{chat}/computer")).await.ok();
        assert_eq!(footprint::processes_named(&format!("left-{chat}")), 0);
        let ran = self.person.file(chat, "ran").await.unwrap_or_default();
        for (number, reply) in replies.iter().enumerate() {
            let runs = ran.lines().filter(|line| *line == number.to_string()).count();
            let call = &reply["parts"][0];
            assert!(call.is_null() || call["result"].is_object(), "{reply:#}");
            match (runs, call["result"]["ok"] == true) {
                (0, false) | (1, true) => {}
                (1, false) => assert_has(&call["result"]["output"], "outcome is unknown"),
                _ => panic!("it ran {runs} times: {reply:#}"),
            }
        }
    }

    async fn upload(&self) {
        let chat = &self.person.new_chat().await;
        // For each file, the version that was acknowledged last, and a later one that was not.
        let mut possible = BTreeMap::<String, Vec<Option<String>>>::new();
        for version in (0..).take_while(|_| self.goes_on()) {
            let (path, text) =
                (format!("{}/a", version % 3), format!("{version:9}\n").repeat(40_000));
            let request = self.person.request(Method::PUT, &format!("/chats/{chat}/files/{path}"));
            let versions = possible.entry(path).or_insert(vec![None]);
            self.reach("uploading");
            if self.attempt(request.body(text.clone())).await.is_some() {
                versions.clear();
            }
            versions.push(Some(text));
        }
        self.recovered().await;
        self.assert_settled(chat).await;
        for (path, versions) in possible {
            assert!(versions.contains(&self.person.file(chat, &path).await), "{path} is not whole");
        }
    }

    async fn undo(&self, Undoable { chat, checkpoints }: &Undoable) {
        let (undo, mut acknowledged) = (format!("/chats/{chat}/undo"), None);
        for state in [0, 1].into_iter().cycle().take_while(|_| self.goes_on()) {
            self.reach("undoing");
            let step = json!({ "step": checkpoints[state] });
            acknowledged = self.post(undo.clone(), &step).await.map(|_| state);
        }
        self.recovered().await;
        let says = |state: usize| vec![format!("{state}\n"); FILES];
        let possible = acknowledged.map_or(vec![says(0), says(1)], |state| vec![says(state)]);
        // execd finishes an undo that was cut off while it already answers.
        let is_whole = async || possible.contains(&self.assert_settled(chat).await).then_some(());
        eventually("the undo to be finished or not begun", is_whole).await;
        for (state, step) in checkpoints.iter().enumerate() {
            self.person.post(&undo, json!({ "step": step })).await.ok();
            assert_eq!(self.assert_settled(chat).await, says(state));
        }
    }

    /// Waits until the listing is what the disk holds, and returns the contents of those files.
    async fn assert_settled(&self, chat: &str) -> Vec<String> {
        let top = self.site.instance.data_dir().join("execd/workspaces").join(chat).join("files");
        eventually("the workspace to be settled", async || {
            let listing = self.person.get(&format!("/chats/{chat}/files?recursive=true")).await;
            let items = listing.body["items"].as_array()?;
            let at_top = items.iter().filter(|it| !it["path"].to_string().contains('/')).count();
            if fs::read_dir(&top).map_or(0, Iterator::count) != at_top {
                return None;
            }
            let read = |item: &Value| {
                let text = fs::read_to_string(top.join(item["path"].as_str()?)).ok()?;
                (item["size"] == text.len()).then_some(text)
            };
            items.iter().filter(|it| it["folder"] == false).map(read).collect()
        })
        .await
    }

    async fn until(&self, moments: &[&'static str]) {
        let mut reached = self.moments.subscribe();
        let all = reached.wait_for(|reached| moments.iter().all(|it| reached.contains(it)));
        within(&format!("{moments:?}"), all).await.unwrap();
    }

    async fn recovered(&self) {
        self.until(&["recovered"]).await;
    }

    async fn kill(&self, daemon: Daemon, moment: &'static str, delay: Duration) {
        self.until(&["stream", "commands", "uploading", "undoing", moment]).await;
        tokio::time::sleep(delay).await;
        self.reach("killed");
        self.site.instance.crash(daemon).await;
        self.reach("recovered");
    }
}

impl Undoable {
    async fn new(person: &Client) -> Self {
        let (chat, mut checkpoints) = (person.new_chat().await, [Value::Null, Value::Null]);
        for (state, checkpoint) in checkpoints.iter_mut().enumerate() {
            let script = format!("for i in {{1..{FILES}}}; do echo {state} > $i; done");
            let events = person.begin(&chat, &command(&script)).await;
            *checkpoint = person.settle(events, "once").await.result["changes"]["after"].take();
        }
        Self { chat, checkpoints }
    }
}

#[tokio::test]
async fn sigkill_at_any_moment_loses_nothing_acknowledged_and_repeats_no_command() {
    let mut site = Site::with_settings(json!({ "commands": { "enabled": true } })).await;
    site.fake.improvise(do_as_told);
    let (undoable, mut random) = (Undoable::new(&site.admin).await, Seeded::new(1));
    for number in 0..at_length(6, 200) {
        if number > 0 && number % ROUNDS_PER_START == 0 {
            site.instance.restart().await;
        }
        // Each daemon meets each moment once in twelve rounds.
        let daemon = [Daemon::Panel, Daemon::Execd][(number + number / MOMENTS.len()) % 2];
        let moment = MOMENTS[number % MOMENTS.len()];
        let longest = random.pick(&[5, 40, 300]);
        let delay = Duration::from_millis(random.below(longest) as u64);
        println!("round {number}: {daemon:?}, {delay:?} after {moment}");

        let round = Round { site: &site, person: &site.admin, moments: Default::default() };
        tokio::join!(
            round.stream(),
            round.run_commands(),
            round.upload(),
            round.undo(&undoable),
            round.kill(daemon, moment, delay),
        );
        assert_sound(&site.instance).await;
    }
}
