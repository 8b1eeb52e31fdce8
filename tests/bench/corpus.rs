//! Invented chats whose words are as unevenly common as real ones, and the same in every run.

use bulkhead_tests::Client;
use reqwest::Method;
use serde_json::{Value, json};

use crate::panel::MODEL;

const VOCABULARY: f64 = 50_000.0;
const SYLLABLES: [&str; 20] = [
    "ka", "lo", "mi", "re", "su", "ta", "ne", "vo", "di", "pa", "go", "hu", "be", "zi", "fo", "wa",
    "ce", "ju", "ry", "xe",
];
/// Ends every message. It is too long for the index of beginnings, which is the worst case.
pub const EVERYWHERE: &str = "regards";
const QUESTION_WORDS: usize = 20;
const REPLY_WORDS: usize = 120;
const CHATS_PER_UPLOAD: usize = 1000;

#[derive(Default)]
pub struct Corpus {
    state: u64,
    chats: usize,
}

/// Rank 1 is the commonest. Like real words, the common ones are short and begin many others.
pub fn word(mut rank: usize) -> String {
    let mut word = String::new();
    rank += SYLLABLES.len();
    while rank > 0 {
        word += SYLLABLES[rank % SYLLABLES.len()];
        rank /= SYLLABLES.len();
    }
    word
}

impl Corpus {
    pub fn text(&mut self, words: usize) -> String {
        let mut next = || {
            // Knuth's linear congruential generator; the power makes it Zipf's law.
            self.state =
                self.state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            word(VOCABULARY.powf((self.state >> 11) as f64 / (1u64 << 53) as f64) as usize)
        };
        (0..words).map(|_| next()).collect::<Vec<_>>().join(" ")
    }

    pub fn messages(&mut self, count: usize) -> Vec<Value> {
        let sides = [("user", QUESTION_WORDS), ("assistant", REPLY_WORDS)].into_iter().cycle();
        let message = |(role, words)| json!({ "role": role, "content": format!("{} {EVERYWHERE}", self.text(words)) });
        sides.take(count).map(message).collect()
    }

    /// Open WebUI exports, none too large to upload.
    pub fn exports(&mut self, chats: usize, messages: usize) -> Vec<String> {
        let mut chat = || {
            self.chats += 1;
            let chat = json!({ "models": [MODEL], "messages": self.messages(messages) });
            json!({ "id": self.chats.to_string(), "title": self.text(4), "chat": chat })
        };
        let sizes = (0..chats).step_by(CHATS_PER_UPLOAD).map(|at| CHATS_PER_UPLOAD.min(chats - at));
        sizes.map(|size| Value::from_iter((0..size).map(|_| chat())).to_string()).collect()
    }

    /// Returns its id.
    pub async fn add_chat(&mut self, owner: &Client, messages: usize) -> String {
        import(owner, self.exports(1, messages)).await;
        owner.get("/chats").await.ok()["items"][0]["id"].as_str().unwrap().to_owned()
    }
}

pub async fn import(owner: &Client, exports: Vec<String>) {
    for export in exports {
        let report = owner.send(owner.request(Method::POST, "/me/import").body(export)).await.ok();
        assert_eq!(report["notes"], json!([]));
    }
}
