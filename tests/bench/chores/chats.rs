//! Moving chats in, passing them on and sharing them.

use bulkhead_tests::samples::zip_of;
use bulkhead_tests::{Client, Reply, Site};
use reqwest::Method;
use serde_json::{Value, json};

use super::{ROUNDS, once, report};
use crate::corpus::Corpus;
use crate::panel::{MODEL, Panel};
use crate::source;
use crate::stamps::Reader;
use crate::timing::Samples;

pub async fn import(owner: &Client, corpus: &mut Corpus, count: usize) {
    let node = |(at, message): (usize, Value)| {
        let content = json!({ "content_type": "text", "parts": [message["content"]] });
        let message = json!({ "author": { "role": message["role"] }, "content": content });
        let parent = at.checked_sub(1).map(|it| it.to_string());
        (at.to_string(), json!({ "parent": parent, "message": message }))
    };
    let chat = |id: usize| {
        let mapping = Value::from_iter(corpus.messages(20).into_iter().enumerate().map(node));
        json!({ "conversation_id": id.to_string(), "mapping": mapping, "current_node": "19" })
    };
    let list = Value::from_iter((0..count).map(chat)).to_string();
    let archive = zip_of(&[("conversations.json", &list)]);
    let upload = owner.send(owner.request(Method::POST, "/me/import").body(archive));
    let done = once(&format!("import ChatGPT's archive of {count} chats"), upload).await.ok();
    assert_eq!(done["messages"], 20 * count);
}

pub async fn relay(panel: &Panel, corpus: &mut Corpus, count: usize) {
    let token = panel.admin.post("/me/tokens", json!({ "name": "bench" })).await.ok();
    let mut messages = corpus.messages(count);
    messages.push(json!({ "role": "user", "content": source::prompt(1) }));
    let request = source::request_to(MODEL, token["token"].as_str().unwrap(), &messages);
    let url = panel.instance.url();
    let ask = async || Reader::send(&url, &request).await.delays(1).await;
    let time = Samples::of(ROUNDS, ask).await.median();
    report(&format!("the first token through /v1, after {count} messages"), time);
}

pub async fn share(site: &Site, files: usize) {
    let (owner, reader) = (&site.admin, site.admin.add_user("reader").await);
    let chat = owner.new_chat().await;
    for at in 0..files {
        owner.upload(&chat, &format!("{at}.txt"), format!("File {at}")).await;
        site.fake.push(Reply::new().text(format!("See [this]({at}.txt).")));
        owner.turn(&chat, "Go on").await;
    }
    let (shares, with) = (format!("/chats/{chat}/shares"), json!({ "with": ["reader"] }));
    let size = format!("{} messages and {files} files", 2 * files);
    let share = once(&format!("share a chat of {size}"), owner.post(&shares, with)).await.id();
    let model = owner.open(&chat).await["options"]["model"].take();
    let path = format!("/shares/{share}/continue");
    let copying = reader.post(&path, json!({ "model": model }));
    let copy = once(&format!("continue a shared chat of {size}"), copying).await.id();
    assert!(reader.file(&copy, "0.txt").await.is_some());
}
