//! The zip archives that ChatGPT and Claude export.

use std::io::{Cursor, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bulkhead_tests::{Reply, Site, assert_has};

use super::upload::upload;
use super::*;

fn archive(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, contents) in files {
        zip.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(contents).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// Each node is its id, its parent's id, its author, and its message's other fields.
fn conversation(title: &str, current: &str, nodes: &[(&str, &str, &str, Value)]) -> Value {
    let mut mapping = json!({ "root": { "message": null, "parent": null } });
    for (second, (id, parent, role, fields)) in nodes.iter().enumerate() {
        let mut message = json!({
            "author": { "role": role },
            "create_time": 1_700_000_000.5 + second as f64,
            "content": { "content_type": "text", "parts": [id] },
            "recipient": "all",
        });
        message.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        mapping[id] = json!({ "message": message, "parent": parent });
    }
    json!({ "conversation_id": title, "title": title, "mapping": mapping, "current_node": current, "gizmo_id": "g-p-1" })
}

fn counts(report: &Value) -> [u64; 5] {
    ["chats", "messages", "attachments", "projects", "documents"]
        .map(|it| report[it].as_u64().unwrap())
}

#[tokio::test]
async fn a_long_chat_of_any_format_reads_as_a_short_one_does() {
    let site = Site::start().await;
    let image =
        json!({ "files": [{ "type": "image", "url": format!("data:image/png;base64,{PNG}") }] });
    let tree = [("q", None, image.clone()), ("a", Some("q"), json!({})), ("q2", Some("a"), image)];
    let call = json!({ "recipient": "python" });
    let nodes = [
        ("q", "root", "user", json!({})),
        ("call", "q", "assistant", call),
        ("result", "call", "tool", json!({})),
        ("a", "result", "assistant", json!({})),
        ("q2", "a", "user", json!({})),
    ];
    let made =
        json!({ "type": "tool_use", "name": "artifacts", "input": { "id": "x", "content": "1" } });
    let claudes =
        json!([{ "sender": "human", "text": "q" }, { "sender": "assistant", "content": [made] }]);
    let own = json!([{
        "id": 1, "role": "user", "status": "completed", "outcome": {}, "created_at": 1,
        "parts": [{ "type": "text", "text": "q" }],
    }]);
    for chat in [
        json!({ "id": "c", "title": "Twin", "chat": history("q2", &tree) }),
        conversation("Twin", "q2", &nodes),
        json!({ "uuid": "d", "name": "Twin", "chat_messages": claudes }),
        json!({ "format": "bulkhead-chat", "version": 1, "chat": { "id": "e", "title": "Twin" }, "messages": own }),
    ] {
        let mut read = Vec::new();
        for padding in [0, 1 << 20] {
            let padded =
                format!(r#"{{"padding": "{}", {}"#, " ".repeat(padding), &chat.to_string()[1..]);
            let report = upload(&site.admin, padded).await.ok();
            let opened = open_titled(&site.admin, "Twin").await;
            read.push((counts(&report)[..3].to_vec(), transcript(&opened)));
            site.admin.delete(&format!("/chats/{}", opened["id"].as_str().unwrap())).await.ok();
        }
        assert_eq!(read[0], read[1]);
        assert_eq!(read[1].1[0], "q");
    }
}

#[tokio::test]
async fn chatgpts_archive_brings_branches_files_and_projects_and_a_repeat_adds_nothing() {
    let site = Site::start().await;
    let content = |content: Value| json!({ "content": content });
    let picture =
        |pointer: &str| json!({ "content_type": "image_asset_pointer", "asset_pointer": pointer });
    let mark = "\u{e200}cite\u{e202}turn0search1\u{e201}";
    let asked = json!({
        "content": { "content_type": "multimodal_text", "parts": [picture("sediment://file_00ab"), "Look"] },
        "metadata": { "attachments": [{ "id": "file_00ab", "name": "照片.png" }, { "id": "file-Gone", "name": "a.pdf" }] },
    });
    let answer = json!({
        "content": { "content_type": "text", "parts": [format!("Four {mark}【3†source】")] },
        "metadata": { "model_slug": "fake-model", "content_references": [{ "matched_text": mark, "alt": "([sums](https://example.com))" }] },
    });
    let nodes = [
        ("system", "root", "system", json!({})),
        (
            "about me",
            "system",
            "user",
            json!({ "metadata": { "is_visually_hidden_from_conversation": true } }),
        ),
        ("q", "about me", "user", asked),
        (
            "thought",
            "q",
            "assistant",
            content(json!({ "content_type": "thoughts", "thoughts": [{ "content": "Hm" }] })),
        ),
        (
            "call",
            "thought",
            "assistant",
            json!({ "recipient": "python", "content": { "content_type": "code", "text": "2+2" } }),
        ),
        (
            "result",
            "call",
            "tool",
            content(json!({ "content_type": "execution_output", "text": "4" })),
        ),
        (
            "drawn",
            "result",
            "tool",
            content(json!({ "parts": [picture("file-service://file-Xy")] })),
        ),
        ("a", "drawn", "assistant", answer),
        ("another answer", "q", "assistant", json!({})),
    ];
    let first = json!([conversation("Sums", "a", &nodes)]).to_string();
    let second =
        json!([conversation("Short", "hi", &[("hi", "root", "user", json!({}))])]).to_string();
    let png = STANDARD.decode(PNG).unwrap();
    let zip = archive(&[
        ("export/conversations-000.json", first.as_bytes()),
        ("export/conversations-001.json", second.as_bytes()),
        ("export/shared_conversations.json", b"[{}]"),
        ("export/file_00ab.dat", &png),
        ("export/dalle-generations/file-Xy-0f3c.webp", &png),
    ]);

    // The bare list has no files, and the archive then fills them in.
    assert_eq!(counts(&upload(&site.admin, first).await.ok()), [1, 3, 0, 1, 0]);
    assert_eq!(counts(&upload(&site.admin, zip.clone()).await.ok()), [1, 1, 2, 0, 0]);
    assert_eq!(counts(&upload(&site.admin, zip).await.ok()), [0; 5]);
    let (chat, other) =
        (open_titled(&site.admin, "Sums").await, open_titled(&site.admin, "Short").await);
    assert_eq!(
        transcript(&chat),
        [
            "Look",
            "attachment \"照片.png\"",
            "[Attachment not imported: \"a.pdf\"]",
            "reasoning \"Hm\"",
            r#""python" {"input":"2+2"} "4""#,
            "Four ([sums](https://example.com))",
            "![image.png](image%2Epng)",
        ]
    );
    assert_eq!(chat["messages"][1]["siblings"].as_array().unwrap().len(), 2);
    assert!(
        chat["options"]["project"].is_string()
            && chat["options"]["project"] == other["options"]["project"]
    );
    let id = chat["id"].as_str().unwrap();
    assert_eq!(site.admin.get(&format!("/chats/{id}/files/image.png")).await.bytes, png);
    site.fake.push(Reply::new().text("Five"));
    assert_eq!(site.admin.turn(id, "And one more?").await.text(), "Five");
}

#[tokio::test]
async fn claudes_archive_brings_branches_artifacts_and_projects_and_a_repeat_adds_nothing() {
    let site = Site::start().await;
    let message = |id: &str, parent: &str, content: Value| {
        let sender = if id.starts_with('q') { "human" } else { "assistant" };
        json!({ "uuid": id, "parent_message_uuid": parent, "sender": sender, "text": id, "content": content, "created_at": "2025-03-01T10:00:00.123456Z" })
    };
    let artifact =
        |input: Value| json!({ "type": "tool_use", "name": "artifacts", "input": input });
    let done = json!({ "type": "tool_result", "content": [{ "type": "text", "text": "OK" }] });
    let made = artifact(
        json!({ "id": "p", "command": "create", "type": "text/markdown", "title": "Poem", "content": "Roses are red" }),
    );
    let change = |old: &str, new: &str| {
        artifact(json!({ "id": "p", "command": "update", "old_str": old, "new_str": new }))
    };
    let mut asked = message("q1", "00000000-0000-4000-8000-000000000000", json!([]));
    asked["attachments"] =
        json!([{ "file_name": "../Brief.PDF", "extracted_content": "Rhyme it" }]);
    asked["files"] = json!([{ "file_name": "../Brief.PDF" }]);
    let chats = json!([
        { "uuid": "c", "name": "Poetry", "created_at": "2025-03-01T10:00:00Z", "chat_messages": [
            asked,
            message("first try", "q1", json!([])),
            message("a1", "q1", json!([{ "type": "thinking", "thinking": "Hm" }, made, done, change("red", "blue"), done])),
            message("q2", "a1", json!([])),
            message("one way", "q2", json!([change("Roses", "Tulips")])),
            message("another", "q2", json!([change("blue", "gold")])),
        ] },
        { "uuid": "deleted", "name": "", "chat_messages": [{ "uuid": "x", "sender": "human", "text": "", "content": [] }] },
    ]);
    let docs = json!([{ "filename": "style.md", "content": "Short lines" }, { "filename": "style.md", "content": "No puns" }]);
    let project =
        json!({ "uuid": "p", "name": "Verse", "prompt_template": "Be brief", "docs": docs });
    let starter = json!([{ "uuid": "s", "name": "How to use Claude", "is_starter_project": true, "docs": [] }]);
    let [chats, project, starter] = [chats, project, starter].map(|it| it.to_string().into_bytes());
    let zip = archive(&[
        ("conversations.json", &chats),
        ("projects/p.json", &project),
        ("projects.json", &starter),
    ]);

    assert_eq!(counts(&upload(&site.admin, zip.clone()).await.ok()), [1, 6, 4, 1, 2]);
    assert_eq!(counts(&upload(&site.admin, zip).await.ok()), [0; 5]);
    let chat = open_titled(&site.admin, "Poetry").await;
    assert_eq!(
        (&chat["created_at"], &transcript(&chat)[2]),
        (&json!(1_740_823_200_000_i64), &"reasoning \"Hm\"".to_owned())
    );
    assert_eq!(chat["messages"][1]["siblings"].as_array().unwrap().len(), 2);
    let id = chat["id"].as_str().unwrap();
    assert_eq!(site.admin.file(id, "Brief.PDF.txt").await.unwrap(), "Rhyme it");
    assert_eq!(site.admin.file(id, "Poem.md").await.unwrap(), "Roses are blue");
    assert_eq!(site.admin.file(id, "Poem (4).md").await.unwrap(), "Roses are gold");
    let project = site.admin.get("/projects").await.ok()["items"][0]["id"].take();
    let project = format!("/projects/{}", project.as_str().unwrap());
    assert_has(&site.admin.get(&project).await.ok()["instructions"], "Be brief");
    assert_eq!(site.admin.get(&format!("{project}/documents/2-style.md")).await.text(), "No puns");
}

#[tokio::test]
async fn an_export_is_unpacked_only_in_a_sandbox_and_a_bad_one_adds_nothing() {
    let site = Site::start().await;
    let chats =
        json!([conversation("Short", "hi", &[("hi", "root", "user", json!({}))])]).to_string();
    let good = archive(&[("conversations.json", chats.as_bytes())]);
    for (bad, cause) in [
        (good[..good.len() / 2].to_vec(), "is damaged"),
        (archive(&[("notes.txt", b"Hello")]), "no conversations.json"),
        (archive(&[("Conversations__part-0001.zip", &good)]), "further archives"),
        (
            archive(&[("conversations-0.json", chats.as_bytes()), ("conversations-1.json", b"[{")]),
            "As JSON",
        ),
    ] {
        assert_has(&upload(&site.admin, bad).await.body["detail"], cause);
    }
    site.instance.keep_execd_down().await;
    assert_eq!(upload(&site.admin, good).await.status, 503);
    assert_eq!(site.admin.get("/chats").await.ok()["items"], json!([]));
}
