//! `generate_image`, on each kind that has images.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bulkhead_tests::Reply;
use serde_json::{Value, json};

use super::mock::{Asked, Mock, whole};
use super::strict::Strict;
use super::{PNG, Site, assert_has};

const KEY: &str = "sk-painter-0123456789abcdef";

/// The prompt chooses the answer.
async fn painter() -> Mock {
    Mock::start(|asked: &Asked| {
        let says = |word| asked.text.contains(word);
        whole(if asked.path.ends_with(":generateContent") {
            let image = json!({ "inlineData": { "mimeType": "image/png", "data": PNG } });
            let draft = json!({ "thought": true, "inlineData": { "data": "AAAA" } });
            let parts = match says("forbidden") {
                true => json!([{ "text": format!("I will not, {KEY}") }]),
                false => json!([draft, { "text": "Here" }, image]),
            };
            json!({
                "candidates": [{ "content": { "parts": parts }, "finishReason": "STOP" }],
                "usageMetadata": { "promptTokenCount": 9, "candidatesTokenCount": 1290 },
            })
        } else if says("link") {
            let host = asked.headers["host"].to_str().unwrap();
            json!({ "data": [{ "url": format!("http://{host}/made.png") }] })
        } else if says("script") {
            json!({ "data": [{ "b64_json": STANDARD.encode("<svg onload='alert(1)'/>") }] })
        } else {
            json!({ "data": [{ "b64_json": PNG }], "usage": { "input_tokens": 9, "output_tokens": 1290 } })
        })
    })
    .await
}

impl Site {
    async fn paint_with(&self, model: &str) {
        let patch = json!({ "images": { "enabled": true }, "task_models": { "image": model } });
        self.admin.change_settings(patch).await;
    }

    async fn paint(&self, chat: &str, arguments: Value) -> Value {
        self.fake.push(Reply::new().tool_call("generate_image", arguments));
        self.fake.push(Reply::new().text("Done."));
        self.turn(chat, "Paint", "completed").await.named("tool_result")[0].clone()
    }
}

#[tokio::test]
async fn an_image_is_made_saved_edited_and_charged_on_every_kind_that_has_images() {
    let (site, strict, mock) = (Site::start().await, Strict::start().await, painter().await);
    for kind in ["openai-chat", "openai-responses", "gemini", "vertex"] {
        let id = site.add(kind, kind, &mock.origin, &strict.credential(kind)).await;
        let prices = json!({ "input": 0, "output": 1000, "per_image": 0.5 });
        site.set_model(&id, json!({ "prices": prices, "extra_body": { "quality": "low" } })).await;
        site.paint_with(&format!("{kind}/m")).await;
        let chat = site.admin.new_chat().await;

        let made = site
            .paint(&chat, json!({ "prompt": "猫", "shape": "wide", "path": "art/cat.JPG" }))
            .await;
        assert_eq!(
            made["changes"]["files"].as_array().unwrap().last().unwrap()["path"],
            "art/cat.png"
        );
        let saved = site.admin.get(&format!("/chats/{chat}/files/art/cat.png")).await;
        assert_eq!(saved.bytes, STANDARD.decode(PNG).unwrap());
        assert_eq!(made["images"].as_array().unwrap().len(), 1);
        assert_eq!(site.admin.open(&chat).await["messages"][1]["outcome"]["stats"]["cost"], 1.79);

        let edit = json!({ "prompt": "Add a hat", "images": ["art/cat.png"] });
        assert_has(site.paint(&chat, edit).await["output"].as_str().unwrap(), "Saved image-");
        let [making, editing] = &mock.take()[..] else { panic!("{kind} was not asked twice") };
        assert_eq!(making.body["quality"], "low");
        if kind.starts_with("openai") {
            assert_eq!(
                (&*making.path, &making.body["size"]),
                ("/v1/images/generations", &json!("1536x1024"))
            );
            assert_eq!(editing.path, "/v1/images/edits");
            assert_has(&editing.text, "name=\"prompt\"\r\n\r\nAdd a hat\r\n");
            assert_has(
                &editing.text,
                "name=\"image\"; filename=\"1.png\"\r\nContent-Type: image/png",
            );
        } else {
            assert_eq!(making.body["generationConfig"]["imageConfig"]["aspectRatio"], "3:2");
            assert_eq!(editing.body["contents"][0]["parts"][1]["inlineData"]["data"], PNG);
        }
        let usage = site.admin.get("/me/usage").await.ok();
        let mut models = usage["models"].as_array().unwrap().iter();
        let spent = models.find(|it| it["key"] == format!("{kind}/m")).unwrap();
        assert_eq!((&spent["calls"], &spent["dollars"]), (&json!(2), &json!(3.58)));
    }
}

#[tokio::test]
async fn images_are_off_by_default_and_then_held_to_the_turns_cap_and_the_budget() {
    let (site, mock) = (Site::start().await, painter().await);
    site.add("p", "openai-chat", &mock.origin, KEY).await;
    site.admin.change_settings(json!({ "task_models": { "image": "p/gpt-image-1" } })).await;
    let (chat, cat) = (site.admin.new_chat().await, json!({ "prompt": "A cat" }));
    assert_has(&site.paint(&chat, cat.clone()).await.to_string(), "switched off on this site");
    assert!(!site.fake.requests()[0].body["tools"].to_string().contains("generate_image"));

    site.admin.change_settings(json!({ "images": { "enabled": true, "per_turn": 2 } })).await;
    let calls =
        (0..3).fold(Reply::new(), |reply, _| reply.tool_call("generate_image", cat.clone()));
    site.fake.push(calls).push(Reply::new().text("Done."));
    let events = site.turn(&chat, "Many", "completed").await;
    assert_has(&events.named("tool_result")[2].to_string(), "at most 2 images");
    let asked = mock.take();
    assert_eq!(
        (asked.len(), &asked[0].body),
        (2, &json!({ "model": "gpt-image-1", "prompt": "A cat" }))
    );

    // The reply that asks for the image uses up the budget.
    site.admin
        .put("/admin/limits", json!({ "subject": "everyone", "each": { "tokens": 90_000 } }))
        .await
        .ok();
    site.fake.push(Reply::new().tool_call("generate_image", cat).usage(90_000, 1));
    let events = site.turn(&chat, "One more", "failed").await;
    assert_has(&events.named("tool_result")[0].to_string(), "is used up");
    assert!(mock.take().is_empty());
}

#[tokio::test]
async fn an_image_providers_links_scripts_and_quoted_keys_get_nowhere() {
    let (site, mock) = (Site::start().await, painter().await);
    let chat = site.admin.new_chat().await;
    for (kind, prompt, cause) in [
        ("openai-chat", "link", "only a link"),
        ("openai-responses", "script", "not a PNG"),
        ("gemini", "forbidden", "I will not"),
        ("anthropic", "cat", "makes no images"),
    ] {
        site.add(kind, kind, &mock.origin, KEY).await;
        site.paint_with(&format!("{kind}/m")).await;
        let result = site.paint(&chat, json!({ "prompt": prompt })).await;
        assert_has(&result.to_string(), cause);
        assert!(result["ok"] == false && !result.to_string().contains(KEY), "{result}");
    }
    assert_eq!(site.admin.get(&format!("/chats/{chat}/files")).await.ok()["items"], json!([]));
}
