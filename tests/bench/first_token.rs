//! The time that Bulkhead adds between sending a message and the reply's first token.

use std::time::Duration;

use serde_json::json;

use crate::corpus::Corpus;
use crate::panel::{MODEL, Panel};
use crate::source;
use crate::stamps::Reader;
use crate::timing::Samples;

/// Lets the turn before finish saving, as it does while a person reads.
const PAUSE: Duration = Duration::from_millis(20);

pub async fn run(rounds: u32) {
    let panel = Panel::start().await;
    for length in [0, 1000] {
        println!("  after {length} messages: {:.2} ms added", added(&panel, length, rounds).await);
    }
    through_the_api(&panel, rounds).await;
}

async fn through_the_api(panel: &Panel, rounds: u32) {
    let token =
        panel.admin.post("/me/tokens", json!({ "name": "bench", "scope": "models" })).await.ok();
    let messages = [json!({ "role": "user", "content": source::prompt(1) })];
    let routes = [
        (panel.source.clone(), source::request(&messages)),
        (
            panel.instance.url(),
            source::request_to(MODEL, token["token"].as_str().unwrap(), &messages),
        ),
    ];
    let mut samples = [Samples::default(), Samples::default()];
    for _ in 0..rounds.min(100) {
        for ((url, request), samples) in routes.iter().zip(&mut samples) {
            samples.time(async { Reader::send(url, request).await.delays(1).await }).await;
            tokio::time::sleep(PAUSE).await;
        }
    }
    let [direct, ours] = samples.map(|samples| samples.median());
    println!("  through /v1: {:.2} ms added ({ours:.2} - {direct:.2})", ours - direct);
}

/// In milliseconds, in a chat of `length` messages.
pub async fn added(panel: &Panel, length: usize, rounds: u32) -> f64 {
    let (mut corpus, prompt) = (Corpus::default(), source::prompt(1));
    let mut messages = corpus.messages(length);
    messages.push(json!({ "role": "user", "content": prompt }));
    let request = source::request(&messages);
    let (mut direct, mut ours) = (Samples::default(), Samples::default());
    for _ in 0..rounds.min(100) {
        let chat = match length {
            0 => panel.new_chat().await,
            _ => corpus.add_chat(&panel.admin, length).await,
        };
        let mut reader = panel.follow(&chat).await;
        tokio::time::sleep(PAUSE).await;
        direct.time(async { Reader::send(&panel.source, &request).await.delays(1).await }).await;
        ours.time(async { tokio::join!(panel.admin.say(&chat, &prompt), reader.delays(1)) }).await;
        tokio::time::sleep(PAUSE).await;
    }
    ours.median() - direct.median()
}
