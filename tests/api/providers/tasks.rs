//! Titles and summaries, and the models that write them.

use bulkhead_tests::{FakeProvider, Recorded, Reply, SUMMARY};
use serde_json::json;

use super::{Site, assert_has, shown};

fn asked_for(provider: &FakeProvider, purpose: &str) -> Vec<Recorded> {
    provider
        .all_requests()
        .into_iter()
        .filter(|request| request.purpose.as_deref() == Some(purpose))
        .collect()
}

/// Its next message needs a summary.
async fn full_chat(site: &Site) -> String {
    site.set_model(&site.fake_id, json!({ "context_tokens": 4096 })).await;
    let chat = site.admin.new_chat().await;
    site.fake.push(Reply::new().text("Yes").usage(3500, 50)).push(Reply::new().text("Yes"));
    let mut events = site.turn(&chat, "One", "completed").await;
    events.wait_for("title").await;
    chat
}

#[tokio::test]
async fn the_admin_s_models_write_titles_and_summaries_for_everyone_whether_listed_or_not() {
    let (site, cheap) = (Site::start().await, FakeProvider::start().await);
    site.add("cheap", "openai-chat", &cheap.base_url(), "").await;
    site.admin.put("/admin/model-access", json!({ "model": "cheap/m", "only": [] })).await.ok();
    site.admin
        .change_settings(
            json!({ "task_models": { "title": "cheap/unlisted", "summary": "cheap/m" } }),
        )
        .await;
    site.turn(&full_chat(&site).await, "Two", "completed").await;

    assert_eq!(asked_for(&cheap, "title")[0].body["model"], "unlisted");
    assert_eq!(asked_for(&cheap, "summary")[0].body["model"], "m");
    assert_eq!(site.fake.all_requests().len(), 2);
    let usage = site.admin.get("/me/usage").await.text();
    assert!(usage.contains("cheap/unlisted") && usage.contains("cheap/m"), "{usage}");
    let wrong = site
        .admin
        .patch("/admin/settings", json!({ "task_models": { "image": "nobody/m" } }))
        .await;
    assert_has(&wrong.text(), "names no provider's model");
    assert!(site.admin.get("/admin/settings").await.ok()["task_models"]["image"].is_null());
}

#[tokio::test]
async fn the_chat_s_own_model_steps_in_for_one_that_is_gone_or_fails() {
    let (site, cheap) = (Site::start().await, FakeProvider::start().await);
    let gone = site.add("gone", "openai-chat", &cheap.base_url(), "").await;
    site.add("cheap", "openai-chat", &cheap.base_url(), "").await;
    site.admin
        .change_settings(json!({ "task_models": { "title": "gone/m", "summary": "cheap/m" } }))
        .await;
    site.admin.delete(&format!("/admin/providers/{gone}")).await.ok();
    cheap.improvise(|_| Reply::error(401, "Revoked"));
    let events = shown(&site.turn(&full_chat(&site).await, "Two", "completed").await);
    assert!(events.contains("Revoked") && events.contains(SUMMARY), "{events}");
    assert_eq!(asked_for(&site.fake, "title").len(), 1);
}

#[tokio::test]
async fn a_message_that_was_too_long_costs_the_next_one_no_summary() {
    let site = Site::start().await;
    site.set_model(&site.fake_id, json!({ "context_tokens": 4096 })).await;
    let chat = site.admin.new_chat().await;
    site.turn(&chat, &"word ".repeat(5000), "failed").await;
    site.fake.push(Reply::new().text("Hello"));
    site.turn(&chat, "Hi", "completed").await;
    assert!(asked_for(&site.fake, "summary").is_empty());
    assert_has(&site.fake.requests()[0].body.to_string(), "it was too long for this model");
}

#[tokio::test]
async fn a_continued_reply_gets_its_title_from_the_question_and_the_whole_answer() {
    let site = Site::start().await;
    site.fake.push(Reply::new().text("Half an").hang()).push(Reply::new().text(" answer"));
    let chat = site.admin.new_chat().await;
    let mut events = site.admin.begin(&chat, "A question").await;
    events.wait_for("text").await;
    site.admin.post(&format!("/chats/{chat}/stop"), json!({})).await.ok();
    let stopped = events.finish().await.data["message"].take();
    site.admin.post(&format!("/chats/{chat}/continue"), json!({ "message": stopped })).await.ok();
    events.finish().await;
    events.wait_for("title").await;
    assert_eq!(
        asked_for(&site.fake, "title")[0].body["messages"][1]["content"],
        "User: A question\n\nAssistant: Half an answer"
    );
}
