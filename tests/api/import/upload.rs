use bulkhead_tests::{Reply, Response, Site, assert_has, eventually};
use reqwest::Method;

use super::*;

pub async fn upload(user: &Client, bytes: impl Into<reqwest::Body>) -> Response {
    user.send(user.request(Method::POST, "/me/import").body(bytes)).await
}

#[tokio::test]
async fn both_generations_of_reply_arrive_and_the_chat_goes_on_with_a_chosen_model() {
    let site = Site::start().await;
    let tags = "<details type=\"reasoning\" done=\"true\">\n<summary>Thought</summary>\n> a &lt; b\n> so\n</details>\n\
        <details type=\"tool_calls\" done=\"true\" name=\"my.clock\" \
        arguments=\"&quot;{\\&quot;zone\\&quot;: 1}&quot;\" result=\"&quot;noon&quot;\">\n\
        <summary>Tool Executed</summary>\n</details>\nIt is noon.";
    let output = json!([
        { "type": "reasoning", "content": [{ "type": "output_text", "text": "Hm" }] },
        { "type": "function_call", "call_id": "1", "name": "add", "arguments": "{\"a\":2}" },
        { "type": "function_call_output", "call_id": "1", "output": [{ "type": "input_text", "text": "4" }] },
        { "type": "message", "content": [{ "type": "output_text", "text": "Four." }] },
    ]);
    let files = json!([
        { "type": "image", "url": format!("data:image/png;base64,{PNG}") },
        { "type": "file", "id": "f", "name": "notes.txt" },
    ]);
    let messages = [
        ("q1", None, json!({ "files": files })),
        ("a1", Some("q1"), json!({ "content": tags })),
        ("q2", Some("a1"), json!({ "content": "Cut HALF" })),
        ("a2", Some("q2"), json!({ "output": output })),
    ];
    let export = json!([{ "id": "c", "title": "Clock", "chat": history("a2", &messages) }, 7]);
    let report = upload(&site.admin, export.to_string().replace("HALF", "\\ud83d")).await.ok();
    assert_eq!(
        ["chats", "messages", "attachments", "chats_failed"].map(|count| &report[count]),
        [1, 4, 1, 1]
    );
    assert_has(&report["notes"][0], "notes.txt");

    let chat = open_titled(&site.admin, "Clock").await;
    let expected = [
        "q1",
        r#"attachment "image.png""#,
        r#"[Attachment not imported: "notes.txt"]"#,
        r#"reasoning "a < b\nso""#,
        r#""my_clock" {"zone":1} "noon""#,
        "It is noon.",
        "Cut \u{fffd}",
        r#"reasoning "Hm""#,
        r#""add" {"a":2} "4""#,
        "Four.",
    ];
    assert_eq!(transcript(&chat), expected);

    let id = chat["id"].as_str().unwrap();
    assert_has(&site.admin.turn(id, "More").await.named("done")[0]["error"], "Choose another");
    site.admin.patch(&format!("/chats/{id}"), json!({ "model": "fake/fake-model" })).await.ok();
    site.fake.push(Reply::new().text("Gladly"));
    assert_eq!(site.admin.turn(id, "More").await.text(), "Gladly");
    let prompt = site.last_prompt();
    assert!(prompt[1].to_string().contains(PNG));
    assert_eq!([&prompt[3]["content"], &prompt[4]["content"]], ["noon", "It is noon."]);
}

#[tokio::test]
async fn an_export_reads_alike_however_it_was_saved_and_anything_else_is_refused() {
    let site = Site::start().await;
    let mut chat = history("q1", &[("q1", None, json!({ "content": "你好 café" }))]);
    chat["models"] = json!(["fake-model"]);
    let export = format!("{:#}", json!([{ "id": "c", "title": "Greeting", "chat": chat }]));
    let marked = format!("\u{feff}{}", export.replace('\n', "\r\n"));
    let utf16: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [export.clone().into_bytes(), marked.into_bytes(), utf16] {
        assert_eq!(upload(&site.admin, bytes.clone()).await.ok()["chats"], 1);
        let again = upload(&site.admin, bytes).await.ok();
        assert_eq!(["chats", "messages", "chats_known"].map(|count| &again[count]), [0, 0, 1]);
        let chat = open_titled(&site.admin, "Greeting").await;
        assert_eq!(transcript(&chat), ["你好 café"]);
        assert_eq!(chat["options"]["model"], "fake/fake-model");
        site.admin.delete(&format!("/chats/{}", chat["id"].as_str().unwrap())).await.ok();
    }
    for other in ["", "{}", "[1]", "PK\0\0", &export[..50], &"[".repeat(100_000)] {
        assert_has(
            &upload(&site.admin, other.to_owned()).await.body["detail"],
            "Nothing was imported",
        );
    }
}

#[tokio::test]
async fn a_bulkhead_export_keeps_what_was_said_and_can_start_or_reach_nothing() {
    let mut site = Site::with_settings(json!({ "subagents": { "enabled": true } })).await;
    let (original, bob) = (site.admin.new_chat().await, site.admin.add_user("bob").await);
    site.fake
        .push(Reply::new().reasoning("Hm").tool_call("spawn_subagent", json!({ "task": "Look" })));
    site.fake.push(Reply::new().text("Found")).push(Reply::new().text("Voyage"));
    site.admin.turn(&original, "Go").await;
    let mut export = site.admin.get(&format!("/chats/{original}/export?format=json")).await.ok();
    assert_eq!(upload(&site.admin, export.to_string()).await.ok()["chats_known"], 1);

    let project = site.admin.post("/projects", json!({ "name": "Private" })).await.id();
    export["chat"]["options"]["project"] = project.into();
    export["messages"][1]["status"] = "running".into();
    let result = &mut export["messages"][1]["parts"][1]["result"];
    result["images"] = json!(["another's"]);
    result["sources"] = json!([{ "url": "javascript:alert(1)", "title": "" }]);
    assert_eq!(upload(&bob, export.to_string()).await.ok()["messages"], 3);
    site.instance.restart().await;

    let copy = open_titled(&bob, "Voyage").await;
    assert_eq!(transcript(&copy), transcript(&site.admin.open(&original).await));
    let (reply, step) = (&copy["messages"][1], &copy["messages"][1]["parts"][1]);
    assert_eq!(
        (&reply["status"], &copy["options"]["project"]),
        (&json!("interrupted"), &Value::Null)
    );
    assert_eq!([&step["result"]["images"], &step["result"]["sources"]], [&json!([]); 2]);
    assert_eq!(copy["subagents"][0]["call"], step["call"]);
    assert_ne!(copy["id"], original);
}

#[tokio::test]
async fn a_large_export_shows_its_progress_and_adds_each_chat_once() {
    let site = Site::start().await;
    let bob = site.admin.add_user("bob").await;
    let chat = |id: u32| {
        let text = json!({ "content": format!("word{id}x {}", "filler ".repeat(200)) });
        json!({ "id": id.to_string(), "title": "Many", "chat": history("q", &[("q", None, text)]) })
    };
    // One repeat falls in the same commit as its original, and one in a later commit.
    let export = Value::from_iter([0, 0].into_iter().chain(1..1000).chain([1]).map(chat));
    let watch = async {
        let midway = async || {
            let progress = site.admin.get("/me/import").await.ok();
            (progress["done"] != 0).then_some(progress)
        };
        assert_eq!(eventually("progress", midway).await["total"], 1002);
        assert_eq!(bob.get("/me/import").await.ok()["total"], 0);
    };
    let report = tokio::join!(upload(&site.admin, export.to_string()), watch).0.ok();
    assert_eq!(["chats", "messages", "chats_known"].map(|count| &report[count]), [1000, 1000, 2]);
    let ended = site.admin.get("/me/import").await.ok();
    assert_eq!(
        (&ended["done"], &ended["total"], &ended["running"]),
        (&json!(0), &json!(0), &json!(false))
    );
    assert!(ended["report"]["chats"].as_u64() > Some(0), "{ended}");
    assert_eq!(bob.get("/me/import").await.ok()["report"], Value::Null);
    for id in [0, 1, 999] {
        let found = site.admin.get(&format!("/chats?q=word{id}x")).await.ok();
        assert_eq!(found["items"].as_array().unwrap().len(), 1);
    }
}
