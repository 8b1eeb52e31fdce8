//! Branches, titles, shelves, search, export, and temporary chats.

use std::path::Path;

use bulkhead_tests::{Client, Reply, Site, TITLE, assert_has, eventually};
use serde_json::{Value, json};

fn texts(view: &Value) -> Vec<&str> {
    let messages = view["messages"].as_array().unwrap();
    messages.iter().map(|message| message["parts"][0]["text"].as_str().unwrap()).collect()
}

async fn listed(client: &Client, query: &str) -> Vec<String> {
    let page = client.get(&format!("/chats?{query}")).await.ok();
    page["items"]
        .as_array()
        .unwrap()
        .iter()
        .map(|item| item["id"].as_str().unwrap().into())
        .collect()
}

/// Whether any file under `folder` holds `needle`.
fn found_on_disk(folder: &Path, needle: &str) -> bool {
    let grep = std::process::Command::new("grep").args(["-rqaF", needle]).arg(folder).status();
    grep.unwrap().success()
}

#[tokio::test]
async fn a_branch_is_found_as_it_was_left_and_search_prefers_the_one_on_show() {
    let site = Site::start().await;
    let (admin, chat) = (&site.admin, site.admin.new_chat().await);
    for answer in ["Paris", "Madrid, a capital", "Toledo, a former capital", "Rome"] {
        site.fake.push(Reply::new().text(answer));
    }
    let act = async |action: &str, body: Value| {
        admin.post(&format!("/chats/{chat}/{action}"), body).await.ok()
    };
    admin.turn(&chat, "France?").await;
    let mut events = admin.turn(&chat, "Spain?").await;
    let view = admin.open(&chat).await;
    let (france, madrid) = (&view["messages"][0]["id"], &view["messages"][3]["id"]);
    act("regenerate", json!({ "message": madrid })).await;
    let toledo = events.finish().await.data["message"].clone();
    act("branch", json!({ "message": madrid })).await;

    let hit = async |word: &str| {
        admin.get(&format!("/chats?q={word}")).await.ok()["items"][0]["hit"]["message"].take()
    };
    assert_eq!((&hit("capital").await, hit("former").await), (madrid, toledo));

    act("messages", json!({ "text": "Italy?", "replaces": france })).await;
    events.finish().await;
    assert_eq!(texts(&act("branch", json!({ "message": france })).await), texts(&view));
}

#[tokio::test]
async fn editing_and_regenerating_make_branches_that_the_model_sees_one_at_a_time() {
    let site = Site::start().await;
    let (admin, chat) = (&site.admin, site.admin.new_chat().await);
    for answer in ["Paris", "Madrid", "Rome", "Roma"] {
        site.fake.push(Reply::new().text(answer));
    }
    admin.turn(&chat, "France?").await;
    let mut events = admin.turn(&chat, "Spain?").await;
    let spain = admin.open(&chat).await["messages"][2]["id"].clone();

    admin
        .post(&format!("/chats/{chat}/messages"), json!({ "text": "Italy?", "replaces": spain }))
        .await
        .ok();
    let rome = events.finish().await.data["message"].clone();
    admin.post(&format!("/chats/{chat}/regenerate"), json!({ "message": rome })).await.ok();
    events.finish().await;
    let said: Vec<_> =
        site.last_prompt()[1..].iter().map(|message| message["content"].clone()).collect();
    assert_eq!(said, ["France?", "Paris", "Italy?"]);
    let view = admin.open(&chat).await;
    assert_eq!(texts(&view), ["France?", "Paris", "Italy?", "Roma"]);
    assert_eq!(
        (&view["messages"][2]["siblings"][0], &view["messages"][3]["siblings"][0]),
        (&spain, &rome)
    );

    let view = admin.post(&format!("/chats/{chat}/branch"), json!({ "message": spain })).await.ok();
    assert_eq!(texts(&view), ["France?", "Paris", "Spain?", "Madrid"]);
    let other = admin.new_chat().await;
    assert_eq!(
        admin.post(&format!("/chats/{other}/branch"), json!({ "message": spain })).await.status,
        404
    );

    let markdown = admin.get(&format!("/chats/{chat}/export?format=markdown")).await.text();
    assert!(
        markdown.contains("## You\n\nSpain?\n\n## fake/fake-model\n\nMadrid")
            && !markdown.contains("Rome")
    );
    let everything = admin.get(&format!("/chats/{chat}/export?format=json")).await.ok();
    assert_eq!(
        texts(&everything),
        ["France?", "Paris", "Spain?", "Madrid", "Italy?", "Rome", "Roma"]
    );
}

#[tokio::test]
async fn each_message_remembers_the_files_as_they_were() {
    let site = Site::start().await;
    let chat = site.admin.new_chat().await;
    for content in ["first", "second"] {
        site.call(&chat, "workspace_write", json!({ "path": "a.txt", "content": content })).await;
    }
    let view = site.admin.open(&chat).await;
    for (index, expected) in
        [(0, None), (3, Some("second")), (2, Some("first")), (1, Some("first"))]
    {
        let step = &view["messages"][index]["checkpoint"];
        site.admin.post(&format!("/chats/{chat}/undo"), json!({ "step": step })).await.ok();
        assert_eq!(site.admin.file(&chat, "a.txt").await.as_deref(), expected, "message {index}");
    }
}

#[tokio::test]
async fn the_model_titles_a_chat_once_and_never_over_a_chosen_name() {
    let site = Site::start().await;
    let (chat, named) = (site.admin.new_chat().await, site.admin.new_chat().await);
    site.admin.patch(&format!("/chats/{named}"), json!({ "title": " Mine " })).await.ok();
    for _ in 0..3 {
        site.fake.push(Reply::new().text("Hello"));
    }
    site.admin.turn(&named, "Hi").await;
    let mut events = site.admin.turn(&chat, "\nFirst line\nSecond line").await;
    assert_eq!(events.named("title")[0]["title"], "First line");
    assert_eq!(events.wait_for("title").await.data["title"], TITLE);
    site.admin.turn(&chat, "More").await;
    assert_eq!(site.admin.open(&named).await["title"], "Mine");
    assert_eq!(site.fake.all_requests().len(), 4);
}

#[tokio::test]
async fn chats_and_messages_come_in_pages_with_pins_first_and_the_archive_apart() {
    let site = Site::start().await;
    let mut chats = Vec::new();
    for _ in 0..53 {
        chats.push(site.admin.new_chat().await);
    }
    let (pinned, archived) = (chats.remove(0), chats.remove(0));
    site.admin.patch(&format!("/chats/{pinned}"), json!({ "pinned": true })).await.ok();
    site.admin.patch(&format!("/chats/{archived}"), json!({ "archived": true })).await.ok();
    chats.push(pinned.clone());
    chats.reverse();
    let next = site.admin.get("/chats").await.ok()["next"].as_str().unwrap().to_owned();
    assert_eq!(
        [listed(&site.admin, "").await, listed(&site.admin, &format!("after={next}")).await]
            .concat(),
        chats
    );
    assert_eq!(listed(&site.admin, "shelf=archived").await, [archived]);

    for number in 0..21 {
        site.fake.push(Reply::new().text("Yes"));
        site.admin.turn(&pinned, &number.to_string()).await;
    }
    let view = site.admin.open(&pinned).await;
    assert_eq!((texts(&view).len(), texts(&view)[0]), (40, "1"));
    let earlier =
        site.admin.get(&format!("/chats/{pinned}/messages?last={}", view["earlier"])).await.ok();
    assert_eq!((texts(&earlier), &earlier["earlier"]), (vec!["0", "Yes"], &Value::Null));
}

#[tokio::test]
async fn search_finds_words_signs_and_chinese_in_ones_own_chats_only() {
    let site = Site::start().await;
    let bob = site.admin.add_user("bob").await;
    let (code, chinese) = (site.admin.new_chat().await, site.admin.new_chat().await);
    site.fake
        .push(Reply::new().text("Write \"hello\" in C++"))
        .push(Reply::new().text("我们的数据库很快"));
    site.admin.turn(&code, "A program please").await;
    site.admin.turn(&chinese, "C is fine").await;
    site.admin
        .patch(&format!("/chats/{chinese}"), json!({ "title": "Storage", "archived": true }))
        .await
        .ok();

    for (query, chat) in [
        ("C%2B%2B", &code),
        ("%22", &code),
        ("PROG", &code),
        ("数据", &chinese),
        ("storage", &chinese),
    ] {
        assert_eq!(listed(&site.admin, &format!("q={query}")).await, [chat.as_str()], "{query}");
        assert!(listed(&bob, &format!("q={query}")).await.is_empty());
    }
    let hit = &site.admin.get("/chats?q=数据").await.ok()["items"][0]["hit"];
    assert_eq!(hit["snippet"], json!({ "before": "我们的", "matched": "数据", "after": "库很快" }));
    site.admin.delete(&format!("/chats/{code}")).await.ok();
    assert!(listed(&site.admin, "q=program").await.is_empty());
}

#[tokio::test]
async fn instructions_of_the_person_and_the_chat_reach_the_model() {
    let site = Site::start().await;
    site.set_model(&site.fake_id, json!({ "effort": true })).await;
    site.admin.patch("/me/preferences", json!({ "instructions": "Call me Ada." })).await.ok();
    let chat = site.admin.new_chat().await;
    site.admin
        .patch(
            &format!("/chats/{chat}"),
            json!({ "instructions": "Use French.", "effort": "high" }),
        )
        .await
        .ok();
    site.fake.push(Reply::new().text("Bonjour"));
    site.admin.turn(&chat, "Hi").await;
    assert_has(&site.last_prompt()[0]["content"], "Call me Ada.\n\nUse French.");
    assert_eq!(site.fake.requests()[0].body["reasoning_effort"], "high");
}

#[tokio::test]
async fn a_temporary_chat_is_unlisted_and_leaves_nothing_on_disk() {
    let mut site = Site::start().await;
    let mut chats = Vec::new();
    for canary in ["canaryonrequest", "canarywhenidle"] {
        let new = json!({ "model": "fake/fake-model", "temporary": true });
        let chat = site.admin.post("/chats", new).await.id();
        site.script_call("workspace_write", json!({ "path": "a.txt", "content": canary }));
        site.admin.turn(&chat, canary).await;
        assert!(listed(&site.admin, "").await.is_empty());
        assert!(listed(&site.admin, &format!("q={canary}")).await.is_empty());
        assert!(found_on_disk(site.instance.data_dir(), canary));
        chats.push(chat);
    }
    site.admin.delete(&format!("/chats/{}", chats[0])).await.ok();
    assert!(!found_on_disk(site.instance.data_dir(), "canaryonrequest"));

    site.instance.restart().await;
    site.admin.open(&chats[1]).await;
    let db =
        rusqlite::Connection::open(site.instance.data_dir().join("panel/bulkhead.db")).unwrap();
    db.execute("UPDATE chats SET updated_at = updated_at - 24 * 3600 * 1000", []).unwrap();
    drop(db);
    site.instance.restart().await;
    let erased =
        async || (!found_on_disk(site.instance.data_dir(), "canarywhenidle")).then_some(());
    eventually("the idle chat's erasure", erased).await;
    assert_eq!(site.admin.get(&format!("/chats/{}", chats[1])).await.status, 404);
}

#[tokio::test]
async fn deleting_a_chat_erases_its_workspace_even_if_execd_was_down() {
    let site = Site::start().await;
    let chat = site.admin.new_chat().await;
    site.admin.put_bytes(&format!("/chats/{chat}/files/a"), "canary in a file").await.ok();
    site.instance.keep_execd_down().await;
    site.admin.delete(&format!("/chats/{chat}")).await.ok();
    let execd = site.instance.data_dir().join("execd");
    assert!(found_on_disk(&execd, "canary in a file"));
    site.instance.revive_execd().await;
    eventually("the erasure", async || (!found_on_disk(&execd, "canary in a file")).then_some(()))
        .await;
}

#[tokio::test]
async fn deleting_a_chat_does_not_wait_for_the_erasure_of_others() {
    let site = Site::start().await;
    let chat = site.admin.new_chat().await;
    site.admin.put_bytes(&format!("/chats/{chat}/files/a"), "canary in a file").await.ok();
    let db =
        rusqlite::Connection::open(site.instance.data_dir().join("panel/bulkhead.db")).unwrap();
    let backlog =
        "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION SELECT n + 1 FROM numbers LIMIT 5000)
                   INSERT INTO doomed_workspaces SELECT 'gone' || n, 'someone' FROM numbers";
    db.execute(backlog, []).unwrap();

    site.admin.delete(&format!("/chats/{chat}")).await.ok();
    let waiting = db.query_row("SELECT count(*) > 0 FROM doomed_workspaces", [], |row| row.get(0));
    assert_eq!(waiting, Ok(true));
    assert!(!found_on_disk(&site.instance.data_dir().join("execd"), "canary in a file"));
}

#[tokio::test]
async fn deleting_a_chat_ends_its_turn_and_its_streams() {
    let site = Site::start().await;
    let chat = site.admin.new_chat().await;
    site.fake.push(Reply::new().text("Hel").hang());
    let mut events = site.admin.begin(&chat, "Hi").await;
    events.wait_for("text").await;
    site.admin.delete(&format!("/chats/{chat}")).await.ok();
    assert_eq!(events.next().await, None);
    site.fake.wait_until_idle().await;
    assert!(!site.instance.log().contains("ERROR"), "{}", site.instance.log());
}
