//! Importing, listing, opening, searching and backing up one person's chats.

use std::process::Command;

use bulkhead_tests::{Client, binary, open_folder};
use reqwest::Method;

use crate::corpus::{self, Corpus, word};
use crate::panel::Panel;
use crate::timing::Samples;

const MESSAGES_PER_CHAT: usize = 20;

pub async fn run(rounds: u32) {
    for chats in [2000, 20_000] {
        let (panel, mut corpus) = (Panel::start().await, Corpus::default());
        let (mut import, exports) = (Samples::default(), corpus.exports(chats, MESSAGES_PER_CHAT));
        import.time(corpus::import(&panel.admin, exports)).await;
        println!("  {chats} chats, imported in {:.1} s", import.median() / 1000.0);

        let short = corpus.add_chat(&panel.admin, MESSAGES_PER_CHAT).await;
        let long = corpus.add_chat(&panel.admin, 2000).await;
        let search = |words: &str| format!("/chats?q={words}");
        for (work, path) in [
            ("the health check, as a baseline", "/health".into()),
            ("list", "/chats".into()),
            ("open 20 messages", format!("/chats/{short}")),
            ("open 2,000 messages", format!("/chats/{long}")),
            ("search for the commonest word", search(&word(1))),
            ("search for a long word in every message", search(corpus::EVERYWHERE)),
            ("search for a common word", search(&word(100))),
            ("search for a rare word", search(&word(45_000))),
            ("search for an absent word", search("absent")),
            ("search for a rare and a common word", search(&[word(45_000), word(1)].join("+"))),
            ("search for three letters of a word", search(&word(1)[..3])),
        ] {
            println!("    {work}: {:.2} ms", time_get(&panel.admin, &path, rounds).await);
        }
        println!("    back up: {:.1} s", back_up(&panel).await / 1000.0);
    }
}

/// The median in milliseconds, to the body's last byte.
pub async fn time_get(client: &Client, path: &str, rounds: u32) -> f64 {
    let get = async || {
        let response = client.request(Method::GET, path).send().await.unwrap();
        response.error_for_status().unwrap().bytes().await.unwrap()
    };
    Samples::of(rounds, get).await.median()
}

async fn back_up(panel: &Panel) -> f64 {
    let (folder, mut command) = (open_folder(), Command::new(binary("bulkhead")));
    command.args(["backup", "--data-dir"]).arg(panel.instance.data_dir());
    command.arg(folder.path().join("backup"));
    let back_up = async || {
        let output = command.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    };
    Samples::of(1, back_up).await.median()
}
