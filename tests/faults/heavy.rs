//! One person's large jobs reach the database in pieces, and are whole all the same.

use bulkhead_tests::{Client, Daemon, MODEL, Reply, Seeded, Site, eventually, footprint, samples};
use reqwest::Method;
use rusqlite::Connection;
use serde_json::{Value, json};

use super::stalls::open_request;

/// Each job below changes several times as many in all.
const MOST_ROWS: u64 = 2000;

async fn assert_in_pieces(site: &Site) {
    let page = site.admin.get("/admin/metrics").await.text();
    let rows = page.lines().find_map(|line| line.strip_prefix("bulkhead_largest_write_rows "));
    assert!(rows.unwrap().parse::<u64>().unwrap() < MOST_ROWS, "one write changed {rows:?} rows");
}

fn database(site: &Site) -> Connection {
    Connection::open(site.instance.data_dir().join("panel/bulkhead.db")).unwrap()
}

fn rows(site: &Site, table: &str) -> u64 {
    database(site)
        .query_one(&format!("SELECT count(*) FROM {table}"), [], |row| row.get(0))
        .unwrap()
}

async fn import(person: &Client, chats: impl Iterator<Item = Value>) -> Value {
    let request = person.request(Method::POST, "/me/import");
    person.send(request.body(Value::from_iter(chats).to_string())).await.ok()
}

fn exported(id: usize, texts: impl Iterator<Item = String>) -> Value {
    let sides = ["user", "assistant"].into_iter().cycle();
    let messages = sides.zip(texts).map(|(role, text)| json!({ "role": role, "content": text }));
    let chat = json!({ "models": [MODEL], "messages": Value::from_iter(messages) });
    json!({ "id": id.to_string(), "title": "Imported", "chat": chat })
}

async fn found(person: &Client, words: &str) -> Vec<Value> {
    let mut page = person.get(&format!("/chats?q={words}")).await.ok();
    serde_json::from_value(page["items"].take()).unwrap()
}

#[tokio::test]
async fn a_long_chat_and_a_full_account_come_and_go_in_pieces() {
    let site = Site::start().await;
    let ada = site.admin.add_user("ada").await;
    let chat = |id, length| exported(id, (0..length).map(move |at| format!("c{id}m{at}x")));
    let chats = [3000, 3000].into_iter().chain([10; 200]).enumerate();
    assert_eq!(import(&ada, chats.map(|(id, length)| chat(id, length))).await["messages"], 8000);

    let id = found(&ada, "c0m0x").await[0]["id"].as_str().unwrap().to_owned();
    let shown = ada.get(&format!("/chats/{id}/export?format=markdown")).await.text();
    assert_eq!(shown.matches("c0m").count(), 3000);
    assert_eq!(found(&ada, "c0m2999x").await.len(), 1);
    ada.delete(&format!("/chats/{id}")).await.ok();
    assert_eq!(rows(&site, "messages"), 5000);

    let sql = "SELECT id FROM users WHERE username = 'ada'";
    let id: String = database(&site).query_one(sql, [], |row| row.get(0)).unwrap();
    site.admin.delete(&format!("/admin/users/{id}")).await.ok();
    assert_eq!(["chats", "parts", "search_docsize"].map(|table| rows(&site, table)), [0; 3]);
    assert_in_pieces(&site).await;
}

#[tokio::test]
async fn a_chat_whose_import_was_cut_off_takes_no_turn_until_a_repeat_has_completed_it() {
    let site = Site::start().await;
    let chat = || exported(0, (0..1000).map(|at| format!("m{at}x")));
    let cut = "CREATE TRIGGER cut BEFORE INSERT ON messages WHEN new.request_id = 'import:999'
               BEGIN SELECT RAISE(ABORT, 'cut off'); END";
    database(&site).execute(cut, []).unwrap();
    let request = site.admin.request(Method::POST, "/me/import").body(chat().to_string());
    assert_eq!(site.admin.send(request).await.status, 500);
    let id = found(&site.admin, "m0x").await[0]["id"].as_str().unwrap().to_owned();
    let refusal = site.admin.post(&format!("/chats/{id}/messages"), json!({ "text": "On" })).await;
    assert_eq!((refusal.status, &refusal.body["code"]), (409, &json!("partly_imported")));

    database(&site).execute("DROP TRIGGER cut", []).unwrap();
    import(&site.admin, [chat()].into_iter()).await;
    site.fake.push(Reply::new().text("Gladly"));
    assert_eq!(site.admin.turn(&id, "On").await.text(), "Gladly");
    assert!(json!(site.last_prompt()).to_string().contains("m999x"));
}

#[tokio::test]
async fn a_wordy_chat_is_imported_without_being_held_whole() {
    let site = Site::start().await;
    let panel = site.instance.pid(Daemon::Panel).await;
    // Reasoning is not indexed, which would take a debug build long.
    let text =
        |at| format!("<details type=\"reasoning\">\n{}\n</details>\nm{at}x", "a".repeat(200_000));
    let chat = exported(0, (0..200).map(|at| if at % 2 == 0 { "Go on".into() } else { text(at) }));
    let before = footprint::forget_peak(panel);
    assert_eq!(import(&site.admin, [chat].into_iter()).await["messages"], 200);
    let added = footprint::kib(panel, "VmHWM") - before;
    assert!(added < 25 << 10, "the panel's peak grew by {added} KiB");
    assert_eq!(found(&site.admin, "m101x").await.len(), 1);
}

#[tokio::test]
async fn a_chat_whose_erasure_was_cut_off_is_out_of_reach_and_goes_after_a_restart() {
    let mut site = Site::start().await;
    let chat = site.admin.new_chat().await;
    site.fake.push(Reply::new().text("Noted"));
    site.admin.turn(&chat, "Walrus").await;
    database(&site).execute("UPDATE chats SET deleted = 'saved', temporary = 1", []).unwrap();
    assert_eq!(site.admin.get(&format!("/chats/{chat}")).await.status, 404);
    assert!(found(&site.admin, "walrus").await.is_empty());
    assert!(found(&site.admin, "").await.is_empty());

    site.instance.restart().await;
    eventually("its rows to go", async || (rows(&site, "chats") == 0).then_some(())).await;
}

#[tokio::test]
async fn an_account_whose_deletion_was_cut_off_stays_shut_and_goes_after_a_restart() {
    let mut site = Site::start().await;
    let ada = site.admin.add_user("ada").await;
    let (account, _chat) =
        (format!("/admin/users/{}", ada.get("/me").await.id()), ada.new_chat().await);
    let begun = "UPDATE users SET active = 0, deleted_by = (SELECT id FROM users WHERE admin) WHERE NOT admin";
    database(&site).execute(begun, []).unwrap();
    assert_eq!(site.admin.patch(&account, json!({ "active": true })).await.status, 409);

    site.instance.restart().await;
    eventually("the account to go", async || (rows(&site, "users") == 1).then_some(())).await;
    assert_eq!(rows(&site, "chats"), 0);
}

#[tokio::test]
async fn a_long_message_is_found_by_words_from_both_its_ends_and_in_its_turn() {
    let site = Site::start().await;
    let long = format!("walrus {} 灯塔 heron", "一些文字 ".repeat(20_000));
    let texts = ["older walrus heron".into(), long, "newer walrus heron".into()];
    let chats = texts.into_iter().enumerate().map(|(id, text)| exported(id, [text].into_iter()));
    import(&site.admin, chats).await;
    let all_three =
        async || Some(found(&site.admin, "heron walrus").await).filter(|it| it.len() == 3);
    let hits = eventually("the long message to be indexed", all_three).await;
    let befores = hits.iter().map(|chat| &chat["hit"]["snippet"]["before"]).collect::<Vec<_>>();
    assert_eq!([befores[0], befores[2]], ["newer walrus ", "older walrus "]);
    assert_eq!(found(&site.admin, "灯塔 walrus").await.len(), 1);
    assert!(found(&site.admin, "灯塔 newer").await.is_empty());
    assert!(found(&site.admin.add_user("bob").await, "灯塔").await.is_empty());
    assert!(rows(&site, "message_stretches") > 4);

    site.admin.delete(&format!("/chats/{}", hits[1]["id"].as_str().unwrap())).await.ok();
    let purged = async || {
        let bytes = "SELECT sum(length(block)) < 1000 FROM long_search_data";
        database(&site).query_one(bytes, [], |row| row.get::<_, bool>(0)).unwrap().then_some(())
    };
    eventually("its words to leave the index", purged).await;
}

#[tokio::test]
async fn large_documents_come_and_go_in_pieces_and_one_stalled_uploader_holds_up_nobody() {
    let site = Site::start().await;
    let (admin, ada) = (&site.admin, site.admin.add_user("ada").await);
    let stalling = ada.post("/projects", json!({ "name": "A" })).await.id();
    let mut stalled = Vec::new();
    for number in 0..20 {
        let line = format!("PUT /projects/{stalling}/documents/{number}.txt");
        stalled.push(open_request(&site, &ada, &line, "Content-Length: 9\r\n").await);
    }

    let project =
        format!("/projects/{}", admin.post("/projects", json!({ "name": "B" })).await.id());
    let (mut seeded, table) = (Seeded::new(1), format!("{project}/documents/table.csv"));
    for _ in 0..2 {
        let text: String = (0..2000).map(|_| format!("{:1000}\n", seeded.below(1 << 30))).collect();
        assert_eq!(admin.put_bytes(&table, text.clone()).await.ok()["parts"], 2000);
        assert!(admin.get(&table).await.text() == text);
    }
    assert_eq!(rows(&site, "project_passages"), 2000);

    let scan = format!("{project}/documents/scan.bin");
    admin.put_bytes(&scan, vec![0; 24 << 20]).await.ok();
    let panel = site.instance.pid(Daemon::Panel).await;
    let before = footprint::forget_peak(panel);
    assert_eq!(admin.get(&scan).await.bytes.len(), 24 << 20);
    admin.delete(&project).await.ok();
    let added = footprint::kib(panel, "VmHWM") - before;
    assert!(added < 20 << 10, "the panel's peak grew by {added} KiB");
    let tables = ["project_documents", "project_chunks", "project_search_docsize"];
    assert_eq!(tables.map(|table| rows(&site, table)), [0; 3]);
    assert_in_pieces(&site).await;
}

#[tokio::test]
async fn a_chat_of_500_steps_opens_light_and_each_step_can_be_had_whole() {
    let site = Site::start().await;
    import(&site.admin, [samples::chat_of_steps(10, 50)].into_iter()).await;
    let chat = format!("/chats/{}", found(&site.admin, "").await[0]["id"].as_str().unwrap());
    let opened = site.admin.get(&chat).await;
    assert!(opened.bytes.len() < 300_000, "{} bytes", opened.bytes.len());

    let (mut page, mut steps) = (opened.ok(), Vec::new());
    loop {
        let parts =
            page["messages"].as_array().unwrap().iter().flat_map(|it| it["parts"].as_array());
        steps.splice(..0, parts.flatten().filter(|part| part["type"] == "tool").cloned());
        let Some(last) = page["earlier"].as_i64() else { break };
        page = site.admin.get(&format!("{chat}/messages?last={last}")).await.ok();
    }
    assert_eq!(steps.len(), 500);
    let whole = site.admin.get(&format!("{chat}?whole=true")).await.ok();
    assert_eq!(steps[499], whole["messages"][19]["parts"][49]);
    let (step, place) = (&steps[3], &steps[3]["folded"]);
    assert_eq!([&step["result"]["output"], &step["arguments"]["command"]], ["", "cat 0-3.log"]);
    let part = format!("{chat}/messages/{}/parts/{}", place["message"], place["part"]);
    assert_eq!(site.admin.get(&part).await.ok(), whole["messages"][1]["parts"][3]);

    let overseen = async |path: &str| site.admin.get(&format!("/admin{path}")).await;
    assert!(overseen(&chat).await.bytes.len() < 300_000);
    assert_eq!(overseen(&format!("{chat}?whole=true")).await.ok()["messages"], whole["messages"]);
    assert_eq!(overseen(&part).await.ok(), whole["messages"][1]["parts"][3]);

    let own = site.admin.new_chat().await;
    assert_eq!(site.admin.get(&part.replace(&chat, &format!("/chats/{own}"))).await.status, 404);
    site.admin.delete(&chat).await.ok();
    assert_in_pieces(&site).await;
}
