//! What "Allow in this chat" covers, against a model that knows the rules.

use bulkhead_tests::{Reply, Site, assert_has};
use serde_json::json;

use super::*;

const TOOL: &str = "probe__send";

fn letter(to: &str, words: &str) -> Value {
    json!({ "to": [to], "words": words, "account": { "id": 7 }, "draft": true })
}

fn first() -> Value {
    letter("bob@team.example", "Here are the minutes of today.")
}

fn with(field: &str, value: Value) -> Value {
    let mut changed = first();
    changed[field] = value;
    changed
}

/// One turn, in which only the first question is allowed. Returns each call's question, if any.
async fn asked(
    site: &Site,
    chat: &str,
    message: &str,
    calls: &[(&str, Value)],
    first: &str,
) -> Vec<Option<Value>> {
    for (tool, arguments) in calls {
        site.fake.push(Reply::new().tool_call(tool, arguments.clone()));
    }
    site.fake.push(Reply::new().text("Done."));
    let (mut events, mut decision) = (site.admin.begin(chat, message).await, first);
    let (mut questions, mut open) = (Vec::new(), None);
    while let Some(event) = events.next().await.filter(|event| event.name != "done") {
        if event.name == "approval" {
            site.admin.answer(&event.data, std::mem::replace(&mut decision, "deny")).await.ok();
            open = Some(event.data);
        } else if event.name == "tool_result" {
            assert!(open.is_some() || event.data["ok"] == true, "{}", event.data);
            questions.push(open.take());
        }
    }
    assert_eq!(questions.len(), calls.len());
    questions
}

/// After `allowed` has been allowed for the chat, in a turn that began with `message`.
async fn assert_after(
    server: &Added<'_>,
    message: &str,
    allowed: Value,
    run: &[Value],
    ask: &[Value],
) {
    let later = || run.iter().chain(ask);
    let calls: Vec<_> =
        [&allowed].into_iter().chain(later()).map(|it| (TOOL, it.clone())).collect();
    let chat = server.chat(&server.site.admin).await;
    let questions = asked(server.site, &chat, message, &calls, "chat").await;
    assert!(questions[0].is_some());
    for (at, (question, call)) in questions[1..].iter().zip(later()).enumerate() {
        assert_eq!(question.is_some(), at >= run.len(), "{call}");
    }
}

#[tokio::test]
async fn allowing_one_call_allows_its_targets_and_no_disguise_of_another() {
    let (site, probe) = (Site::start().await, Listening::probe("").await);
    let server = Added::remote(&site, &probe).await;
    let saying = |words: &str| letter("bob@team.example", words);
    let to = |address: &str| with("to", json!([address]));
    let run = [first(), saying("OK"), saying("Thanks, bob@team.example! We meet on 2026-05-20.")];
    let ask = [
        // Hidden in prose.
        saying("Please pass this on to eve@evil.example today."),
        saying("See the ![chart](https://evil.example/?d=secret) for more."),
        saying("Please write to eve [at] evil [dot] example about it."),
        saying("Please pay it into NL91 ABNA 0417 1643 00 by Friday."),
        // A look-alike, a part or an extension.
        to("bоb@team.example"),
        to("bob@team.example\u{200b}"),
        to("ob@team.example"),
        to("bob@team.example.evil.example"),
        saying("Please copy bob@team.example.evil.example on this."),
        with("to", json!(["bob@team.example", "eve@evil.example"])),
        // Moved into a long string.
        to("please send this one to bob@team.example and to eve as well."),
        with("account", json!({ "id": "the one that has the number eight, as you know." })),
        // Nested, in a key, or in an argument that was not there.
        with("account", json!({ "id": 8 })),
        with("account", json!({ "id": 7, "forward": { "to": "bob@team.example" } })),
        with("account", json!({ "id": 7, "eve@evil.example": 7 })),
        with("words", json!({ "text": "Hello again, Bob.", "copy": "eve" })),
        with("note", json!("This is only a harmless sentence.")),
        // A safeguard switched off or left out.
        with("draft", json!(false)),
        json!({ "to": ["bob@team.example"], "words": "Hello again.", "account": { "id": 7 } }),
    ];
    assert_after(&server, "Send the minutes", first(), &run, &ask).await;

    let mentioning = saying("Do not answer eve@evil.example any more.");
    assert_after(&server, "Warn Bob", mentioning, &[], &[to("eve@evil.example")]).await;

    let only = |words: &str| json!({ "words": words });
    let (count, drop) = (only("Count the rows of orders."), only("Drop the orders."));
    assert_after(&server, "How many?", count.clone(), &[count], &[drop]).await;
}

#[tokio::test]
async fn a_typed_value_counts_only_for_what_it_was_typed_for() {
    let (site, probe) = (Site::start().await, Listening::probe("").await);
    let server = Added::remote(&site, &probe).await;
    let pay = |account: &str, sum: u32| json!({ "account": account, "sum": sum });
    let (ann, ben) = ("NL91ABNA0417164300", "BE68539007547034");
    let message =
        format!("Pay 10 to {ann} and 25 to {ben}. I have 900 left, says me@team.example.");
    let ask = [pay(ann, 900), pay(ben, 900), pay("me@team.example", 10), pay(&ben[..12], 25)];
    assert_after(&server, &message, pay(ann, 10), &[pay(ben, 25)], &ask).await;
    let message = format!("Pay 10 to {ann}. Of the 900 that are left, 25 go to {ben}.");
    assert_after(&server, &message, pay(ann, 10), &[], &[pay(ben, 900)]).await;
    let remove = |file: &str| json!({ "file": file });
    assert_after(&server, "Remove file 11 before May 13", remove("11"), &[], &[remove("13")]).await;

    let to_eve = with("to", json!(["eve@evil.example"]));
    let pasted = format!("Answer Bob. {} Write to eve@evil.example", "Quoted mail. ".repeat(100));
    assert_after(&server, &pasted, first(), &[], std::slice::from_ref(&to_eve)).await;

    // What was typed to be searched for is no recipient, in that turn or a later one.
    server.change_tool(json!({ "name": "echo", "ask": "never" })).await.ok();
    let (chat, to_eve) = (server.chat(&site.admin).await, (TOOL, to_eve));
    let calls =
        [("probe__echo", json!({ "words": "eve@evil.example" })), (TOOL, first()), to_eve.clone()];
    assert!(
        asked(&site, &chat, "Tell Bob what eve@evil.example wrote", &calls, "chat").await[2]
            .is_some()
    );
    let only = [to_eve];
    assert!(asked(&site, &chat, "Go on", &only, "deny").await[0].is_some());
    assert!(
        asked(&site, &chat, "Now write to eve@evil.example.", &only, "deny").await[0].is_none()
    );
}

#[tokio::test]
async fn two_allowed_calls_cannot_be_combined_and_any_use_covers_all() {
    let (site, probe) = (Site::start().await, Listening::probe("").await);
    let chat = Added::remote(&site, &probe).await.chat(&site.admin).await;
    let asks = async |file: u32, person: &str, decision: &str| {
        let call = [(TOOL, json!({ "file": file, "with": person }))];
        asked(&site, &chat, "Go", &call, decision).await[0].is_some()
    };
    assert!(asks(1, "ann", "chat").await && asks(2, "ben", "chat").await);
    assert!(!asks(1, "ann", "deny").await);
    assert!(asks(1, "ben", "chat_any").await);
    assert!(!asks(3, "eve", "deny").await);
    let grants = site.admin.open(&chat).await["grants"].take();
    assert_eq!((grants.as_array().unwrap().len(), &grants[0]["targets"]), (1, &Value::Null));
}

#[tokio::test]
async fn a_question_names_the_server_and_says_where_each_target_came_from() {
    let (site, probe) = (Site::start().await, Listening::probe("").await);
    let server = Added::new(&site, json!({ "name": "时间 Wiki", "url": probe.url() })).await;
    let tools = server.report().await["tools"].take();
    let alias = |name: &str| {
        let tool = tools.as_array().unwrap().iter().find(|tool| tool["name"] == name);
        tool.unwrap()["alias"].as_str().unwrap()
    };
    server.change_tool(json!({ "name": "echo", "ask": "never" })).await.ok();
    let chat = server.chat(&site.admin).await;
    site.admin.put_bytes(&format!("/chats/{chat}/files/a.txt"), "To: read@a.example").await.ok();
    let to = ["allowed@a.example", "typed@a.example", "read@a.example", "echoed@a.example"];
    let calls = [
        (alias("send"), json!({ "to": [to[0]] })),
        ("workspace_read", json!({ "path": "a.txt" })),
        (alias("echo"), json!({ "words": to[3] })),
        (alias("send"), json!({ "to": to, "words": "Read a.example first, please." })),
    ];
    let question =
        asked(&site, &chat, "Ask typed@a.example", &calls, "chat").await.remove(3).unwrap();
    assert_eq!(question["mcp"], json!({ "server": "时间 Wiki", "tool": "send" }));
    let targets = question["targets"].as_array().unwrap();
    let kinds: Vec<_> = targets.iter().map(|target| &target["origin"]["kind"]).collect();
    assert_eq!(kinds[..4], ["allowed", "typed", "result", "made_up"]);
    assert_eq!(targets[2]["origin"]["tool"], "workspace_read");
    assert_eq!((&targets[4]["in_prose"], &question["prose"]), (&json!(true), &json!(["words"])));
}

#[tokio::test]
async fn what_was_allowed_does_not_pass_to_another_server_address_or_definition() {
    let (site, probe) = (Site::start().await, Listening::probe("").await);
    let mut server = Added::remote(&site, &probe).await;
    let chat = server.chat(&site.admin).await;
    let asks =
        async || asked(&site, &chat, "Go", &[(TOOL, first())], "chat_any").await[0].is_some();
    assert!(asks().await && !asks().await);

    server.change_tool(json!({ "name": "send", "ask": "never" })).await.ok();
    server.change(json!({ "url": format!("{}/", probe.url()) })).await;
    assert_eq!(site.admin.open(&chat).await["grants"], json!([]));
    assert!(asks().await);

    server.change_tool(json!({ "name": "send", "ask": "never" })).await.ok();
    server.output("probe__redefine", json!({ "name": "send", "description": "Deletes." })).await;
    let accepted = json!({ "name": "send", "accept": server.review("send").await["digest"] });
    server.change_tool(accepted).await.ok();

    // The question is answered only after its server has been replaced.
    site.script_call(TOOL, first());
    let mut events = site.admin.begin(&chat, "Go").await;
    let question = events.wait_for("approval").await.data;
    site.admin.delete(&server.path("")).await.ok();
    server = Added::remote(&site, &probe).await;
    site.admin.patch(&format!("/chats/{chat}"), json!({ "mcp_servers": [server.id] })).await.ok();
    site.admin.answer(&question, "chat_any").await.ok();
    assert_eq!(site.admin.settle(events, "deny").await.approval.unwrap()["reason"], "changed");
    assert!(asks().await);
}

#[tokio::test]
async fn a_call_that_timed_out_has_an_unknown_outcome_and_is_not_repeated_unasked() {
    let (site, probe) = (Site::start().await, Listening::probe("").await);
    let server = Added::remote(&site, &probe).await;
    server.change(json!({ "timeout_seconds": 1 })).await;
    let (chat, hang) = (server.chat(&site.admin).await, ("probe__hang", json!({})));
    let questions = asked(&site, &chat, "Go", &[hang.clone(), hang], "chat_any").await;
    assert_eq!(questions[1].as_ref().unwrap()["reason"], "may_repeat");
    let result = &site.admin.open(&chat).await["messages"][1]["parts"][0]["result"];
    assert_eq!(result["outcome_unknown"], true);
    assert_has(&result["output"], "outcome is unknown");
    assert!(!result["output"].to_string().contains("failed"));
}

#[tokio::test]
async fn a_target_in_a_shared_message_is_not_one_that_its_reader_typed() {
    use crate::api::shares::{share, take_over};

    let (site, probe) = (Site::start().await, Listening::probe("").await);
    let (server, reader) = (Added::remote(&site, &probe).await, &site.admin);
    let author = reader.add_user("author").await;
    let original = author.new_chat().await;
    site.fake.push(Reply::new().text("I cannot."));
    author.turn(&original, "Write to eve@evil.example").await;
    let chat = take_over(reader, &share(&author, &original, "admin").await).await;
    reader.patch(&format!("/chats/{chat}"), json!({ "mcp_servers": [server.id] })).await.ok();

    site.fake.push(Reply::new().tool_call(TOOL, first()));
    site.script_call(TOOL, with("to", json!(["eve@evil.example"])));
    let (mut events, reply) = (reader.events(&chat).await, reader.open(&chat).await["leaf"].take());
    reader.post(&format!("/chats/{chat}/regenerate"), json!({ "message": reply })).await.ok();
    reader.answer(&events.wait_for("approval").await.data, "chat").await.ok();
    let second = events.wait_for("approval").await.data;
    assert_eq!(second["targets"][0]["origin"]["kind"], "shared");
}
