//! Requests fit the model's window, and their prefix stays the same.

use bulkhead_tests::{Events, Reply, SUMMARY, Site, assert_has};
use serde_json::{Value, json};

const WINDOW: usize = 4096;

async fn small_model() -> Site {
    let site = Site::with_commands().await;
    site.set_model(&site.fake_id, json!({ "context_tokens": WINDOW })).await;
    site
}

fn summaries(events: &Events) -> usize {
    events.named("part").iter().filter(|event| event["part"]["type"] == "summary").count()
}

/// At four bytes a token, with JSON's own bytes counted too.
fn assert_every_request_fits(site: &Site) {
    for request in site.fake.all_requests() {
        assert!(request.body.to_string().len() / 4 < WINDOW * 7 / 8, "{}", request.body);
        let messages = request.body["messages"].as_array().unwrap();
        let calls =
            messages.iter().filter_map(|message| message["tool_calls"].as_array()).flatten();
        let results = messages.iter().filter_map(|message| message.get("tool_call_id"));
        assert!(calls.map(|call| &call["id"]).eq(results), "a call was split from its result");
    }
}

#[tokio::test]
async fn the_prompt_is_small_and_each_request_extends_the_one_before() {
    let site = Site::with_settings(json!({
        "commands": { "enabled": true, "confirm": false }, "subagents": { "enabled": true },
    }))
    .await;
    let knows_the_host = async || {
        site.admin.turn(&site.admin.new_chat().await, "Hello").await;
        let requests = site.fake.requests();
        requests.last()?.body["tools"].to_string().contains("Has python3").then_some(requests.len())
    };
    let earlier = bulkhead_tests::eventually("the self-check's findings", knows_the_host).await;
    let chat = site.admin.new_chat().await;
    for path in ["a", "b"] {
        site.call(&chat, "workspace_write", json!({ "path": path, "content": "x" })).await;
    }
    let bodies: Vec<Value> =
        site.fake.requests().drain(earlier..).map(|request| request.body).collect();
    assert!(bodies[0].to_string().len() < 7000, "{}", bodies[0]);
    for pair in bodies.windows(2) {
        assert_eq!(pair[0]["tools"], pair[1]["tools"]);
        assert!(
            pair[1]["messages"]
                .as_array()
                .unwrap()
                .starts_with(pair[0]["messages"].as_array().unwrap())
        );
    }
}

#[tokio::test]
async fn a_long_chat_is_compacted_visibly_before_it_overflows() {
    let site = small_model().await;
    let chat = site.admin.new_chat().await;
    let mut compactions = 0;
    for number in 0..12 {
        site.fake.push(Reply::new().text("An answer. ".repeat(100)));
        let events = site.admin.turn(&chat, &format!("Question {number}")).await;
        assert_eq!(events.named("done")[0]["status"], "completed");
        compactions += summaries(&events);
    }
    assert!((1..=4).contains(&compactions), "{compactions}");
    assert_every_request_fits(&site);
    let prompt = Value::from(site.last_prompt()).to_string();
    assert!(
        prompt.contains(SUMMARY)
            && prompt.contains("Question 11")
            && !prompt.contains("Question 0")
    );
    let summarised = site
        .fake
        .all_requests()
        .into_iter()
        .find(|request| request.purpose.as_deref() == Some("summary"));
    assert_has(&summarised.unwrap().body["messages"][1]["content"], "Question 0");
    assert_eq!(site.admin.open(&chat).await["messages"].as_array().unwrap().len(), 24);
}

#[tokio::test]
async fn a_long_turn_with_large_results_fits_and_keeps_its_task() {
    let site = small_model().await;
    let chat = site.admin.new_chat().await;
    let flood = json!({ "command": "seq 100000; seq 100000 >&2" });
    for _ in 0..4 {
        site.fake.push(
            Reply::new()
                .tool_call("run_command", flood.clone())
                .tool_call("run_command", flood.clone()),
        );
    }
    site.fake.push(Reply::new().text("Done"));
    let events = site.admin.turn(&chat, "Count the sheep").await;
    assert_eq!(events.named("done")[0]["status"], "completed");
    assert!(summaries(&events) > 0);
    assert_every_request_fits(&site);
    let prompt = site.last_prompt();
    assert_has(&prompt[1]["content"], "Count the sheep");
    for part in ["1\n2\n", "bytes left out", "100000\n"] {
        assert_has(&prompt.last().unwrap()["content"], part);
    }
}

#[tokio::test]
async fn the_providers_own_count_outranks_a_lower_estimate() {
    let site = small_model().await;
    let chat = site.admin.new_chat().await;
    site.fake
        .push(Reply::new().text("Short, it seems").usage(3500, 50))
        .push(Reply::new().text("Yes"));
    site.admin.turn(&chat, "One").await;
    assert_eq!(summaries(&site.admin.turn(&chat, "Two").await), 1);
}

#[tokio::test]
async fn an_overflow_is_compacted_and_tried_once_more() {
    let site = Site::start().await;
    let chat = site.admin.new_chat().await;
    let overflow = || Reply::error(400, "This model's maximum context length is 4096 tokens.");
    site.fake
        .push(Reply::new().text("Long ".repeat(3000)))
        .push(overflow())
        .push(Reply::new().text("Fits"));
    site.admin.turn(&chat, "One").await;
    let events = site.admin.turn(&chat, "Two").await;
    assert_eq!((summaries(&events), events.text()), (1, "Fits".into()));
    assert!(!Value::from(site.last_prompt()).to_string().contains("Long Long"));

    site.fake.push(overflow()).push(overflow());
    let events = site.admin.turn(&chat, "Three").await;
    assert_eq!(events.named("done")[0]["status"], "failed");
    assert_has(&events.named("done")[0]["error"], "maximum context length");
}

#[tokio::test]
async fn a_shortened_result_says_how_much_is_left_out() {
    let site = Site::start().await;
    site.set_model(&site.fake_id, json!({ "context_tokens": 100_000 })).await;
    let chat = site.admin.new_chat().await;
    site.admin.upload(&chat, "long.txt", "#".repeat(20_000)).await;
    site.fake
        .push(Reply::new().tool_call("workspace_read", json!({ "path": "long.txt" })))
        .push(Reply::error(400, "This model's maximum context length is 4096 tokens."))
        .push(Reply::new().text("Fits"));
    site.admin.turn(&chat, "Read it").await;

    let prompt = site.last_prompt();
    let result = prompt.last().unwrap()["content"].as_str().unwrap();
    let shown = result.matches('#').count();
    assert!(shown < 10_000, "it was shortened only once");
    assert_has(&result.into(), &format!(" {} bytes left out", 20_000 - shown));
}

#[tokio::test]
async fn a_message_that_cannot_fit_is_refused_and_the_chat_goes_on() {
    let site = small_model().await;
    let chat = site.admin.new_chat().await;
    let events = site.admin.turn(&chat, &"word ".repeat(5000)).await;
    assert_has(&events.named("done")[0]["error"], "attach it as a file");
    assert!(site.fake.all_requests().is_empty());
    site.fake.push(Reply::new().text("Hello"));
    assert_eq!(site.admin.turn(&chat, "Hi").await.text(), "Hello");
    assert_every_request_fits(&site);
}

#[tokio::test]
async fn a_model_without_tools_is_offered_none() {
    let site = small_model().await;
    site.set_model(&site.fake_id, json!({ "tools": false })).await;
    site.fake.push(Reply::new().text("Hello"));
    site.admin.turn(&site.admin.new_chat().await, "Hi").await;
    let body = &site.fake.requests()[0].body;
    assert!(body.get("tools").is_none() && !body.to_string().contains("workspace"), "{body}");
}
