//! Sharing a chat: what readers get, and what stays with its owner.

use bulkhead_tests::{Client, MODEL, Reply, Site, assert_has};
use serde_json::{Value, json};

use super::web::site_with_web;

pub async fn share(owner: &Client, chat: &str, with: &str) -> String {
    let id = owner.post(&format!("/chats/{chat}/shares"), json!({ "with": [with] })).await.id();
    format!("/shares/{id}")
}

pub async fn take_over(reader: &Client, share: &str) -> String {
    reader
        .post(&format!("{share}/continue"), json!({ "model": format!("fake/{MODEL}") }))
        .await
        .id()
}

/// A turn in which the model writes `out/report.md` and links to it. Returns the reply's id.
async fn report(site: &Site, chat: &str, content: &str) -> Value {
    let write = json!({ "path": "out/report.md", "content": content });
    site.fake.push(Reply::new().reasoning("canary").tool_call("workspace_write", write));
    site.fake
        .push(Reply::new().text("See [it](out/report.md), [a folder](out), [nothing](no.md)."));
    site.admin.turn(chat, "Write it").await.named("done")[0]["message"].clone()
}

#[tokio::test]
async fn readers_get_the_words_and_linked_files_as_they_were_and_nothing_else() {
    let site = Site::start().await;
    let (owner, chat) = (&site.admin, site.admin.new_chat().await);
    let (reader, own) = (owner.add_user("reader").await, format!("/chats/{chat}"));
    let refused = owner.post(&format!("{own}/shares"), json!({ "with": ["reader"] })).await;
    assert_has(&refused.body["detail"], "nothing to share");

    owner.patch(&own, json!({ "title": "Plans", "instructions": "canary" })).await.ok();
    owner.put_bytes(&format!("{own}/files/pay.txt"), "canary").await.ok();
    site.script_call("workspace_read", json!({ "path": "pay.txt" }));
    let mut events = owner.events(&chat).await;
    let message = json!({ "text": "Read [this](pay.txt)", "attachments": ["pay.txt"] });
    owner.post(&format!("{own}/messages"), message).await.ok();
    let elsewhere = events.finish().await.data["message"].clone();
    site.fake.push(Reply::new().text("On another branch."));
    owner.post(&format!("{own}/regenerate"), json!({ "message": elsewhere })).await.ok();
    events.finish().await;
    let first = report(&site, &chat, "one").await;
    report(&site, &chat, "second").await;

    let preview = owner.get(&format!("{own}/shares/preview")).await.ok();
    assert_eq!(
        preview["files"],
        json!([{ "path": "out/report.md", "size": 3, "differs": "earlier" }, { "path": "out/report.md", "size": 6, "differs": null }])
    );
    let typo = owner.post(&format!("{own}/shares"), json!({ "with": ["reader", "raeder"] })).await;
    assert_has(&typo.body["detail"], "\"raeder\"");
    let shared = share(owner, &chat, " Reader").await;
    let later = report(&site, &chat, "canary").await;
    owner.patch(&own, json!({ "title": "canary" })).await.ok();

    let seen = reader.get(&shared).await;
    assert!(!seen.text().contains("canary") && !seen.text().contains(&chat), "{}", seen.text());
    assert_eq!((&seen.body["title"], &seen.body["included"]), (&json!("Plans"), &preview));
    assert_eq!(seen.body["messages"].as_array().unwrap().len(), 6);
    assert_eq!(reader.get("/shares").await.ok()["items"][0]["owner"], "admin");
    let file = format!("{shared}/files/out/report.md");
    assert_eq!(reader.get(&format!("{file}?message={first}")).await.text(), "one");
    assert_eq!(reader.get(&format!("{file}?message={later}")).await.text(), "second");
    let beyond = [format!("?last={elsewhere}"), format!("?last={later}"), "/files/pay.txt".into()];
    for path in beyond {
        assert_eq!(reader.get(&format!("{shared}{path}")).await.status, 404, "{path}");
    }
    assert_eq!(reader.patch(&shared, json!({ "message": later })).await.status, 403);
    assert_eq!(reader.patch(&shared, json!({ "with": ["reader"] })).await.status, 403);
    assert_eq!(reader.delete(&shared).await.status, 403);

    // A version that is gone is never replaced by a later one, and one that is unchanged stays.
    let free = async || {
        let newest = owner.open(&chat).await["checkpoint"].clone();
        owner.post(&format!("{own}/workspace/free"), json!({ "before": newest })).await.ok();
    };
    free().await;
    assert_has(&reader.get(&file).await.body["detail"], "no longer stored");
    owner.patch(&shared, json!({ "message": later })).await.ok();
    owner.put_bytes(&format!("{own}/files/other.txt"), "x").await.ok();
    free().await;
    assert_eq!(reader.get(&file).await.text(), "canary");

    let member = reader.get("/me").await.id();
    let crew =
        owner.post("/admin/groups", json!({ "name": "Crew", "members": [member] })).await.id();
    assert_eq!(
        owner.patch(&shared, json!({ "with": ["crew"] })).await.ok()["with"],
        json!(["Crew"])
    );
    assert_eq!(reader.get(&shared).await.ok()["with"], json!([]));
    owner.patch(&format!("/admin/groups/{crew}"), json!({ "members": [] })).await.ok();
    assert_eq!(reader.get(&file).await.status, 404);

    let (withdrawn, deleted) =
        (share(owner, &chat, "reader").await, share(owner, &chat, "reader").await);
    owner.delete(&withdrawn).await.ok();
    assert_eq!(reader.get(&withdrawn).await.status, 404);
    owner.delete(&own).await.ok();
    assert_eq!(reader.get(&deleted).await.status, 404);
    assert_eq!(reader.get("/shares").await.ok()["items"], json!([]));

    let new = json!({ "model": format!("fake/{MODEL}"), "temporary": true });
    let temporary = owner.post("/chats", new).await.id();
    report(&site, &temporary, "x").await;
    let refused =
        owner.post(&format!("/chats/{temporary}/shares"), json!({ "with": ["reader"] })).await;
    assert_has(&refused.body["detail"], "temporary");
}

#[tokio::test]
async fn a_continued_chat_has_the_files_but_no_grant_and_nothing_typed() {
    let (site, web, _) = site_with_web().await;
    let (owner, chat) = (&site.admin, site.admin.new_chat().await);
    let (reader, typed) = (owner.add_user("reader").await, web.url("/typed"));
    site.script_call("web_fetch", json!({ "url": web.url("/made-up") }));
    owner.settle(owner.begin(&chat, &format!("Remember {typed}")).await, "chat").await;
    assert_eq!(owner.open(&chat).await["grants"].as_array().unwrap().len(), 1);
    // More than one batch.
    for round in 0..21 {
        site.fake.push(Reply::new().text(format!("Round {round}")));
        owner.turn(&chat, "Next").await;
    }
    report(&site, &chat, "one").await;
    report(&site, &chat, "two").await;
    let shared = share(owner, &chat, "reader").await;
    let earlier = reader.get(&shared).await.ok()["earlier"].take();
    let start = reader.get(&format!("{shared}?last={earlier}")).await.ok();
    assert_eq!((start["messages"].as_array().unwrap().len(), &start["earlier"]), (8, &Value::Null));

    let mine = take_over(&reader, &shared).await;
    owner.delete(&format!("/chats/{chat}")).await.ok();
    let copy = reader.open(&mine).await;
    assert_eq!(copy["grants"], json!([]));
    assert_eq!(reader.file(&mine, "out/report.md").await.unwrap(), "two");
    let then = format!("out/report.md?checkpoint={}", copy["messages"][37]["checkpoint"]);
    assert_eq!(reader.file(&mine, &then).await.unwrap(), "one");
    assert_eq!(reader.get("/chats?q=remember").await.ok()["items"][0]["id"], mine);
    let edit = json!({ "text": typed, "replaces": copy["messages"][38]["id"] });
    assert_eq!(reader.post(&format!("/chats/{mine}/messages"), edit).await.status, 400);

    site.script_call("web_fetch", json!({ "url": typed }));
    let asked = reader.settle(reader.begin(&mine, "Go on").await, "deny").await.approval.unwrap();
    assert_eq!(asked["targets"][0]["origin"]["kind"], "shared");
    assert_has(&site.last_prompt()[1]["content"], "[Written by \"admin\"");
    assert!(!web.heard().iter().any(|request| request.contains("/typed")));
}
