//! Text that looks the same is the same, to a search and in the names that a model gives.

use bulkhead_tests::{Reply, Site, assert_has};
use serde_json::json;

#[tokio::test]
async fn a_model_reaches_a_file_by_how_its_name_looks_unless_two_look_alike() {
    let site = Site::start().await;
    let (admin, chat) = (&site.admin, site.admin.new_chat().await);
    let (stored, typed) = ("Re\u{301}union/at 9.41\u{202f}AM.txt", "Réunion/at 9.41 AM.txt");
    for name in [stored, "a\u{a0}b", "a\u{202f}b"] {
        admin.put_bytes(&format!("/chats/{chat}/files/{name}"), "first").await.ok();
    }
    let call = async |tool, arguments| site.call(&chat, tool, arguments).await["output"].take();
    assert_eq!(call("workspace_read", json!({ "path": typed })).await, "first");
    assert_has(&call("workspace_list", json!({ "path": "Réunion" })).await, "5 bytes");
    call("workspace_write", json!({ "path": typed, "content": "second" })).await;
    let edit = json!({ "path": typed, "old_text": "second", "new_text": "third" });
    assert_has(&call("workspace_edit", edit).await, stored);
    assert_eq!(admin.file(&chat, stored).await.unwrap(), "third");
    assert_eq!(admin.file(&chat, typed).await, None);

    assert_eq!(site.call(&chat, "workspace_delete", json!({ "path": "a b" })).await["ok"], false);
    call("workspace_delete", json!({ "path": typed })).await;
    assert_eq!(admin.file(&chat, stored).await, None);
}

#[tokio::test]
async fn both_searches_fold_what_was_written_and_what_is_typed() {
    let site = Site::start().await;
    let (admin, text) = (&site.admin, "Η Οδός: Ada’s ёлка, ＰＤＦ");
    let project = admin.post("/projects", json!({ "name": "Streets" })).await.id();
    admin.put_bytes(&format!("/projects/{project}/documents/cafe\u{301}.md"), text).await.ok();
    let chat =
        admin.post("/chats", json!({ "model": "fake/fake-model", "project": project })).await.id();
    site.fake.push(Reply::new().text(text));
    admin.turn(&chat, "Go").await;
    for query in ["οδος", "\"ada's елка\"", "pdf?"] {
        let found = admin.get(&format!("/chats?q={query}")).await.ok();
        assert_eq!(found["items"][0]["id"], chat, "{query}");
        let found = site.call(&chat, "project_search", json!({ "query": query })).await;
        assert_has(&found["output"], text);
    }
    assert_eq!(
        site.call(&chat, "project_read", json!({ "path": "café.md" })).await["output"],
        text
    );
}
