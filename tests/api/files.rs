//! A chat's files through HTTP and through the model's tools.

use bulkhead_tests::{Reply, Site, assert_has, eventually};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use reqwest::{Body, Method};
use serde_json::json;

#[tokio::test]
async fn files_keep_their_names_and_bytes() {
    let site = Site::start().await;
    let chat = site.admin.new_chat().await;
    let bytes = Bytes::from_iter((0..1_000_000u32).map(|n| (n % 251) as u8));
    for name in
        ["中文报告 (最终版).txt", "a#b?c%.txt", ".gitignore", "REPORT.PDF", "in/a \"folder\"\n.bin"]
    {
        let escaped: String = name
            .bytes()
            .map(|byte| if byte == b'/' { "/".into() } else { format!("%{byte:02X}") })
            .collect();
        let path = format!("/chats/{chat}/files/{escaped}");
        let changes = site.admin.put_bytes(&path, bytes.clone()).await.ok();
        assert_eq!(
            changes["files"],
            json!([{ "path": name, "kind": "added", "size": bytes.len() }])
        );
        assert!(site.admin.get(&path).await.bytes == bytes);
        let listing = site.admin.get(&format!("/chats/{chat}/files?recursive=true")).await.ok();
        assert!(
            listing["items"].as_array().unwrap().iter().any(|entry| entry["path"] == name),
            "{name}"
        );
        site.admin.delete(&path).await.ok();
        assert_eq!(site.admin.get(&path).await.status, 404);
    }
    assert_eq!(site.admin.get(&format!("/chats/{chat}/files/a%2F..%2F..%2Fb")).await.status, 400);
}

#[tokio::test]
async fn nothing_a_model_wrote_is_served_as_an_active_page() {
    let site = Site::start().await;
    let chat = site.admin.new_chat().await;
    for (name, media_type, disposition) in [
        ("a.html", "application/octet-stream", "attachment"),
        ("a.JS", "application/octet-stream", "attachment"),
        ("a.xml", "application/octet-stream", "attachment"),
        ("a.svg", "image/svg+xml", "attachment"),
        ("图.png", "image/png", "inline; filename=\"_.png\"; filename*=UTF-8''%E5%9B%BE.png"),
    ] {
        let path = format!("/chats/{chat}/files/{name}");
        site.admin.put_bytes(&path, "<script>alert(1)</script>").await.ok();
        let served = site.admin.get(&path).await;
        assert_eq!(served.header("content-type"), media_type);
        assert!(served.header("content-disposition").starts_with(disposition));
        assert_eq!(served.header("x-content-type-options"), "nosniff");
        assert!(
            served.header("content-security-policy").starts_with("sandbox; default-src 'none'")
        );
    }
}

#[tokio::test]
async fn a_range_gets_that_part_of_the_file() {
    let site = Site::start().await;
    let path = format!("/chats/{}/files/digits", site.admin.new_chat().await);
    site.admin.put_bytes(&path, "0123456789").await.ok();
    let get =
        |range| site.admin.send(site.admin.request(Method::GET, &path).header("range", range));
    for (range, text, span) in
        [("bytes=2-4", "234", "bytes 2-4/10"), ("bytes=7-99", "789", "bytes 7-9/10")]
    {
        let part = get(range).await;
        assert_eq!((part.status, &*part.text(), part.header("content-range")), (206, text, span));
    }
    assert_eq!(get("bytes=10-").await.status, 416);
}

#[tokio::test]
async fn an_upload_that_is_cut_off_changes_nothing() {
    let site = Site::start().await;
    let chat = site.admin.new_chat().await;
    let path = format!("/chats/{chat}/files/a");
    site.admin.put_bytes(&path, "whole").await.ok();
    let chunks = stream::repeat(Bytes::from(vec![b'x'; 1 << 20])).take(16).map(Ok);
    let broken = chunks.chain(stream::iter([Err(std::io::Error::other("unplugged"))]));
    assert!(
        site.admin
            .request(Method::PUT, &path)
            .body(Body::wrap_stream(broken))
            .send()
            .await
            .is_err()
    );
    site.admin.put_bytes(&format!("/chats/{chat}/files/b"), "later").await.ok();
    assert_eq!(site.admin.file(&chat, "a").await.unwrap(), "whole");
}

#[tokio::test]
async fn edits_keep_the_encoding_and_line_ends_and_notice_conflicts() {
    let site = Site::start().await;
    let chat = site.admin.new_chat().await;
    let (raw, text) =
        (format!("/chats/{chat}/files/menu.txt"), format!("/chats/{chat}/text/menu.txt"));
    site.admin.put_bytes(&raw, &b"Caf\xe9 cr\xe8me\r\nTh\xe9 vert\r\n"[..]).await.ok();
    let opened = site.admin.get(&text).await.ok();
    assert_eq!(opened["text"], "Café crème\nThé vert\n");

    let edit = |old, new| json!({ "path": "menu.txt", "old_text": old, "new_text": new });
    assert_has(
        &site.call(&chat, "workspace_edit", edit("é", "e")).await["output"],
        "occurs 2 times",
    );
    assert_has(
        &site.call(&chat, "workspace_edit", edit("vert", "绿")).await["output"],
        "windows-1252",
    );
    assert_eq!(
        site.call(&chat, "workspace_edit", edit("crème\nThé", "à 3 €\nThé")).await["ok"],
        true
    );
    assert_eq!(site.admin.get(&raw).await.bytes, &b"Caf\xe9 \xe0 3 \x80\r\nTh\xe9 vert\r\n"[..]);

    let stale =
        site.admin.put(&text, json!({ "text": "Mine", "version": opened["version"] })).await;
    assert_eq!(stale.status, 409);
    let version = site.admin.get(&text).await.ok()["version"].take();
    site.admin.put(&text, json!({ "text": "Thé\n", "version": version })).await.ok();
    assert_eq!(site.admin.get(&raw).await.bytes, &b"Th\xe9\r\n"[..]);
}

#[tokio::test]
async fn a_step_has_its_changes_a_diff_and_an_undo_that_can_be_undone() {
    let site = Site::with_commands().await;
    let (admin, chat) = (&site.admin, site.admin.new_chat().await);
    for name in ["kept", "lost"] {
        admin.put_bytes(&format!("/chats/{chat}/files/{name}"), "one\n").await.ok();
    }
    let result = site
        .call(&chat, "run_command", json!({ "command": "echo two >> kept; rm lost; touch new" }))
        .await;
    assert_has(&result["output"], "modified \"kept\", deleted \"lost\", added \"new\"");
    let between = format!("before={}&after={}", result["step"], result["changes"]["after"]);
    let diff = admin.get(&format!("/chats/{chat}/workspace/diff?{between}&path=kept")).await.ok();
    assert_eq!(diff["unified"], "@@ -1 +1,2 @@\n one\n+two\n");

    let undo =
        admin.post(&format!("/chats/{chat}/undo"), json!({ "step": result["step"] })).await.ok();
    assert_eq!(
        (admin.file(&chat, "lost").await.unwrap(), admin.file(&chat, "new").await),
        ("one\n".into(), None)
    );
    site.fake.push(Reply::new().text("I see"));
    admin.turn(&chat, "And now?").await;
    assert_has(&site.last_prompt().last().unwrap()["content"], "deleted \"new\"");

    admin.post(&format!("/chats/{chat}/undo"), json!({ "step": undo["before"] })).await.ok();
    assert_eq!(admin.file(&chat, "kept").await.unwrap(), "one\ntwo\n");
    let history = admin.get(&format!("/chats/{chat}/workspace/history")).await.ok();
    let causes: Vec<_> =
        history["items"].as_array().unwrap().iter().map(|step| &step["cause"]).collect();
    assert_eq!(causes, ["undo", "undo", "command", "write", "write"]);
}

#[tokio::test]
async fn a_folder_can_be_moved_zipped_and_unpacked() {
    let site = Site::start().await;
    let (admin, chat) = (&site.admin, site.admin.new_chat().await);
    let post =
        async |action, body| admin.post(&format!("/chats/{chat}/workspace/{action}"), body).await;
    admin.put_bytes(&format!("/chats/{chat}/files/old/a.txt"), "text").await.ok();
    post("folders", json!({ "path": "taken" })).await.ok();
    assert_eq!(post("move", json!({ "from": "old", "to": "taken" })).await.status, 409);
    post("move", json!({ "from": "old", "to": "new" })).await.ok();
    let zip = admin.get(&format!("/chats/{chat}/workspace/zip")).await.bytes;
    admin.put_bytes(&format!("/chats/{chat}/files/all.zip"), zip).await.ok();
    post("extract", json!({ "from": "all.zip", "to": "copy" })).await.ok();
    assert_eq!(admin.file(&chat, "copy/new/a.txt").await.unwrap(), "text");
}

#[tokio::test]
async fn the_model_is_told_of_uploads_once_and_in_that_chat_only() {
    let site = Site::start().await;
    let (chat, other) = (site.admin.new_chat().await, site.admin.new_chat().await);
    for name in ["attached.csv", "uploaded.csv"] {
        site.admin.put_bytes(&format!("/chats/{chat}/files/{name}"), "a,b\n").await.ok();
    }
    let message = json!({ "text": "Look", "attachments": ["attached.csv"] });
    assert_eq!(
        site.admin.post(&format!("/chats/{other}/messages"), message.clone()).await.status,
        404
    );
    site.fake.push(Reply::new().text("Yes")).push(Reply::new().text("Yes"));
    site.admin.post(&format!("/chats/{chat}/messages"), message).await.ok();
    site.admin.say(&chat, "Again").await;
    site.fake.wait_for_requests(2).await;
    let prompt = site.last_prompt();
    let told = "Look\n\n[Attached in the workspace: \"attached.csv\", 4 bytes]\n\n[In the workspace, the user added \"uploaded.csv\"]";
    assert_eq!((&prompt[1]["content"], &prompt[3]["content"]), (&json!(told), &json!("Again")));
}

#[tokio::test]
async fn a_command_reaches_bash_unchanged_and_its_result_says_how_it_ended() {
    let site = Site::with_commands().await;
    let chat = site.admin.new_chat().await;
    let run = async |arguments| site.call(&chat, "run_command", arguments).await;
    let script = "n=2; cat <<'END'\n$$ ${n} \"q\" '\\n'\nEND\necho \"${n}\" >&2; exit 3";
    let result = run(json!({ "command": script })).await;
    assert_eq!(result["output"], "$$ ${n} \"q\" '\\n'\n[stderr]\n2\n[exit code 3]");
    assert_eq!((&result["ok"], &result["command"]["status"]), (&json!(false), &json!(3)));

    let result = run(json!({ "command": "sleep 30", "timeout_seconds": 1 })).await;
    assert_eq!(result["command"]["ending"], "time_limit");
    let result = run(json!({ "command": "echo first; head -c 50M /dev/urandom; echo last" })).await;
    let output = result["output"].as_str().unwrap();
    assert!(
        output.starts_with("first\n")
            && output.ends_with("last\n")
            && output.chars().count() < 30_100
    );
}

#[tokio::test]
async fn a_second_command_of_one_user_shows_its_place_in_the_queue() {
    let site = Site::with_commands().await;
    let (busy, waiting) = (site.admin.new_chat().await, site.admin.new_chat().await);
    site.fake
        .push(Reply::new().tool_call("run_command", json!({ "command": "echo up; sleep 50" })));
    site.admin.begin(&busy, "Go").await.wait_for("tool_output").await;
    site.script_call("run_command", json!({ "command": "echo mine" }));
    let mut events = site.admin.begin(&waiting, "Go").await;
    eventually("a place in the queue", async || {
        (events.wait_for("tool_started").await.data["queue_position"] == 1).then_some(())
    })
    .await;
    site.admin.post(&format!("/chats/{busy}/stop"), json!({})).await.ok();
    assert_eq!(events.wait_for("tool_result").await.data["output"], "mine\n");
}

#[tokio::test]
async fn a_model_reads_a_range_of_lines() {
    let site = Site::start().await;
    let chat = site.admin.new_chat().await;
    let text: String = (1..=20_000).map(|line| format!("line {line}\r\n")).collect();
    site.admin.upload(&chat, "a.txt", text).await;
    for (mut range, expected) in [
        (json!({ "start_line": 2, "end_line": 3 }), "line 2\nline 3\n[Lines 2 to 3 of 20000.]"),
        (json!({ "offset": 20_000, "limit": 5 }), "line 20000\n[Lines 20000 to 20000 of 20000.]"),
        (json!({ "start_line": 5 }), "of 20000. Call again with start_line="),
        (json!({ "start_line": 20_001 }), "There are no such lines. The file has 20000."),
    ] {
        range["path"] = "a.txt".into();
        assert_has(&site.call(&chat, "workspace_read", range).await["output"], expected);
    }
}
