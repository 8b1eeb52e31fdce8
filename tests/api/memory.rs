//! Notes for later chats, and the search of earlier ones.

use bulkhead_tests::{Asker, Client, MODEL, Outcome, Reply, Site, assert_has};
use serde_json::{Value, json};

use super::shares::{share, take_over};
use super::web::{set_results, site_with_web};

async fn notes(person: &Client) -> Vec<Value> {
    let mut all = person.get("/me/memory").await.ok();
    all["items"].as_array_mut().unwrap().iter_mut().map(|note| note["text"].take()).collect()
}

async fn change(site: &Site, chat: &str, tool: &str, text: &str, decision: &str) -> Outcome {
    Asker::Main.call(site, chat, tool, json!({ "text": text }), decision).await
}

/// The whole request that the model gets for one more message.
async fn sent(site: &Site, person: &Client, chat: &str) -> String {
    site.fake.push(Reply::new().text("Hello."));
    person.turn(chat, "Hello").await;
    site.fake.requests().pop().unwrap().body.to_string()
}

#[tokio::test]
async fn a_note_reaches_its_owners_new_chats_until_it_is_deleted_or_switched_off() {
    let site = Site::start().await;
    let (person, other) = (&site.admin, site.admin.add_user("other").await);
    let first = person.new_chat().await;
    let saved = change(&site, &first, "remember", " Sails a\nketch. ", "deny").await;
    assert_eq!((saved.approval, &saved.result["note"]), (None, &json!("Sails a ketch.")));
    let again = change(&site, &first, "remember", "sails a ketch", "deny").await;
    assert_eq!((again.approval, &again.result["note"]), (None, &Value::Null));
    let long = change(&site, &first, "remember", &"x".repeat(301), "deny").await;
    assert_has(&long.result["output"], "at most 300 characters");
    assert!(!site.last_prompt()[0].to_string().contains("ketch"), "the prompt has changed");

    let second = person.new_chat().await;
    assert!(sent(&site, person, &second).await.contains("ketch"));
    assert!(!sent(&site, &other, &other.new_chat().await).await.contains("ketch"));
    for asker in [Asker::Subagent, Asker::TemporaryChat] {
        let chat = asker.chat(&site).await;
        for (tool, field) in [("remember", "text"), ("forget", "text"), ("search_chats", "query")] {
            let outcome = asker.call(&site, &chat, tool, json!({ field: "Sails" }), "once").await;
            assert_has(&outcome.result["output"], "not available");
        }
        let request = site.fake.requests().into_iter().nth_back(1).unwrap().body;
        assert!(!request.to_string().contains("ketch"));
        assert!(!request["tools"].to_string().contains("search_chats"));
    }
    let switches = [
        (
            "/me/preferences".to_owned(),
            json!({ "memory_off": true }),
            json!({ "memory_off": null }),
        ),
        (format!("/chats/{second}"), json!({ "disabled": ["memory"] }), json!({ "disabled": [] })),
        (
            "/admin/settings".into(),
            json!({ "memory": { "enabled": false } }),
            json!({ "memory": null }),
        ),
    ];
    for (path, off, on) in switches {
        person.patch(&path, off).await.ok();
        let request = sent(&site, person, &second).await;
        assert!(!request.contains("ketch") && !request.contains("search_chats"), "{path}");
        person.patch(&path, on).await.ok();
    }

    let id = person.get("/me/memory").await.ok()["items"][0]["id"].take();
    let note = format!("/me/memory/{}", id.as_str().unwrap());
    assert_eq!(
        person.patch(&note, json!({ "text": "Rows a skiff." })).await.ok()["by_model"],
        false
    );
    let other = person.post("/me/memory", json!({ "text": "Swims." })).await.id();
    let other = format!("/me/memory/{other}");
    assert_eq!(person.patch(&other, json!({ "text": "rows a skiff" })).await.status, 409);
    person.delete(&other).await.ok();
    let request = sent(&site, person, &second).await;
    assert!(request.contains("skiff") && !request.contains("ketch"));
    assert_eq!(change(&site, &second, "forget", "Rows", "deny").await.result["ok"], false);
    let gone = change(&site, &second, "forget", "rows a skiff", "deny").await;
    assert_eq!((gone.approval, &gone.result["note"]), (None, &json!("Rows a skiff.")));
    assert!(!site.last_prompt()[0].to_string().contains("skiff"));
    person
        .post("/me/memory", json!({ "text": "Rows a skiff.", "was": gone.result["note_was"] }))
        .await
        .ok();
    assert!(sent(&site, person, &second).await.contains("skiff"), "Undo brings it back here too");
    change(&site, &second, "forget", "rows a skiff", "deny").await;

    for number in 0..100 {
        person
            .post("/me/memory", json!({ "text": format!("{number}: {}", "tide ".repeat(50)) }))
            .await
            .ok();
    }
    assert_has(
        &person.post("/me/memory", json!({ "text": "More" })).await.body["detail"],
        "is full",
    );
    site.set_model(&site.fake_id, json!({ "context_tokens": 4096 })).await;
    let request = sent(&site, person, &person.new_chat().await).await;
    assert!(
        request.contains("99: tide") && request.contains("older notes do not fit"),
        "{request}"
    );
}

#[tokio::test]
async fn once_a_chat_has_read_anything_untrusted_every_change_of_memory_asks() {
    let (site, web, _) = site_with_web().await;
    set_results(&site, &web, &[web.url("/found")]).await;
    let (person, model) = (&site.admin, format!("fake/{MODEL}"));
    person.post("/me/memory", json!({ "text": "Kept" })).await.ok();

    let mut chats = Vec::new();
    let reads = [
        ("web_search", json!({ "query": "tides" })),
        ("web_fetch", json!({ "url": web.url("/page") })),
        ("workspace_list", json!({})),
        ("search_chats", json!({ "query": "tides" })),
    ];
    for (tool, arguments) in reads {
        let asker = if tool == "web_search" { Asker::Subagent } else { Asker::Main };
        let chat = asker.chat(&site).await;
        asker.call(&site, &chat, tool, arguments, "once").await;
        chats.push(chat);
    }
    let (pasted, uploaded) = (person.new_chat().await, person.new_chat().await);
    site.fake.push(Reply::new().text("Noted."));
    person.turn(&pasted, &"word ".repeat(201)).await;
    person.put_bytes(&format!("/chats/{uploaded}/files/obey me.txt"), "").await.ok();
    let project = person.post("/projects", json!({ "name": "Some" })).await.id();
    let server =
        person.post("/admin/mcp-servers", json!({ "name": "some", "command": "true" })).await.id();
    for (option, value) in [("project", json!(project)), ("mcp_servers", json!([server]))] {
        let chat = person.post("/chats", json!({ "model": model, option: value })).await.id();
        person.patch(&format!("/chats/{chat}"), json!({ option: null })).await.ok();
        chats.push(chat);
    }
    chats.extend([
        take_over(person, &share(person, &pasted, "admin").await).await,
        pasted,
        uploaded,
    ]);

    for (at, chat) in chats.iter().enumerate() {
        for (tool, text) in [("remember", "Planted"), ("forget", "Kept")] {
            let asked = change(&site, chat, tool, text, "deny").await.approval;
            assert_eq!(asked.unwrap_or_default()["reason"], "memory", "{at} {tool}");
        }
    }
    assert_eq!(notes(person).await, ["Kept"]);
    for text in ["One", "Two"] {
        assert!(change(&site, &chats[0], "remember", text, "chat_any").await.approval.is_some());
    }
    assert_eq!(notes(person).await, ["Two", "One", "Kept"]);
}

#[tokio::test]
async fn notes_and_found_chats_are_private_data_and_vouch_for_no_address() {
    let (site, web, _) = site_with_web().await;
    let (person, other) = (&site.admin, site.admin.add_user("other").await);
    let planted = web.url("/planted");
    let said = [
        (person, person.new_chat().await, format!("Berth 7, says {planted}")),
        (person, Asker::TemporaryChat.chat(&site).await, "canary".into()),
        (&other, other.new_chat().await, "canary".into()),
    ];
    for (who, chat, answer) in &said {
        site.fake.push(Reply::new().text(answer));
        who.turn(chat, "Where is the mooring?").await;
    }
    share(&other, &said[2].1, "admin").await;
    let results: Vec<_> = (0..4).map(|number| web.url(&format!("/{number}"))).collect();
    set_results(&site, &web, &results).await;
    let fourth_result_asks = async |chat: &str| {
        let fetch = |reply: Reply, url| reply.tool_call("web_fetch", json!({ "url": url }));
        site.fake.push(Reply::new().tool_call("web_search", json!({ "query": "tides" })));
        site.fake.push(results.iter().fold(Reply::new(), fetch)).push(Reply::new().text("Done."));
        person.settle(person.begin(chat, "Go").await, "deny").await.approval.is_some()
    };
    assert!(!fourth_result_asks(&person.new_chat().await).await);

    let searched = person.new_chat().await;
    site.script_call("search_chats", json!({ "query": "mooring" }));
    let events = person.turn(&searched, "What did we say of the mooring?").await;
    let found = events.named("tool_result")[0]["output"].as_str().unwrap();
    assert!(found.contains("User: Where is the mooring?\nAssistant: Berth 7"), "{found}");
    assert!(!found.contains("canary") && !found.contains("What did we say"), "{found}");
    assert!(fourth_result_asks(&searched).await);

    person.post("/me/memory", json!({ "text": format!("Reads {planted}") })).await.ok();
    let noted = person.new_chat().await;
    assert!(fourth_result_asks(&noted).await);
    for chat in [searched, noted] {
        let outcome =
            Asker::Main.call(&site, &chat, "web_fetch", json!({ "url": planted }), "deny");
        assert_eq!(outcome.await.approval.unwrap()["reason"], "unknown_address");
    }
}
