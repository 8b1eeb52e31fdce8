//! What a call is charged, and where prices and context sizes come from.

use bulkhead_tests::{Reply, eventually};
use serde_json::{Value, json};

use super::mock::{Asked, Mock, hello, whole};
use super::{Site, assert_has};

#[tokio::test]
async fn reasoning_reported_costs_and_long_contexts_are_charged() {
    let site = Site::start().await;
    let tiers = json!([{ "above_tokens": 2000, "input": 2000, "output": 4000 }]);
    site.set_model(
        &site.fake_id,
        json!({ "prices": { "input": 1000, "output": 1000, "long_context": tiers } }),
    )
    .await;
    let reasoning = json!({ "reasoning_tokens": 5000 });
    for (mut usage, input, output, cost) in [
        (json!({ "total_tokens": 6010, "completion_tokens_details": reasoning }), 1000, 5010, 6.01),
        (json!({ "completion_tokens_details": reasoning }), 1000, 5010, 6.01),
        (
            json!({ "total_tokens": 1010, "completion_tokens_details": { "reasoning_tokens": 4 } }),
            1000,
            10,
            1.01,
        ),
        (json!({}), 2000, 10, 2.01),
        (json!({}), 3000, 10, 6.04),
        (
            json!({ "cost": 0.5, "cost_details": { "upstream_inference_cost": 0.25 } }),
            1000,
            10,
            0.5,
        ),
        (
            json!({ "cost": 0.5, "is_byok": true, "cost_details": { "upstream_inference_cost": 0.25 } }),
            1000,
            10,
            0.75,
        ),
        (json!({ "cost": -5 }), 1000, 10, 1.01),
    ] {
        (usage["prompt_tokens"], usage["completion_tokens"]) = (input.into(), 10.into());
        site.fake.push(
            Reply::new()
                .text("Hi")
                .raw(format!("data: {}\n\ndata: [DONE]\n\n", json!({ "usage": usage }))),
        );
        let events = site.ask("completed").await;
        let stats = &events.named("done")[0]["stats"];
        assert_eq!(
            json!([stats["usage"]["output_tokens"], stats["cost"]]),
            json!([output, cost]),
            "{usage}"
        );
    }
}

#[tokio::test]
async fn a_budget_in_dollars_names_the_models_that_it_does_not_hold_for() {
    let site = Site::start().await;
    let unpriced = async || {
        let (limits, own) = (
            site.admin.get("/admin/limits").await.ok(),
            site.admin.get("/me/allowances").await.ok(),
        );
        assert_eq!(limits["items"][0]["unpriced_models"], own["items"][0]["unpriced_models"]);
        site.admin.put("/admin/limits", limits["items"][0].clone()).await.ok();
        limits["items"][0]["unpriced_models"].clone()
    };
    site.admin
        .put("/admin/limits", json!({ "subject": "everyone", "each": { "dollars": 5 } }))
        .await
        .ok();
    assert_eq!(unpriced().await, json!(["fake/fake-model"]));
    site.set_model(&site.fake_id, json!({ "prices": { "input": 0, "output": 0 } })).await;
    assert_eq!(unpriced().await, Value::Null);
    site.admin.change_settings(json!({ "task_models": { "title": "fake/tiny" } })).await;
    assert_eq!(unpriced().await, json!(["fake/tiny"]));
}

#[tokio::test]
async fn the_public_table_fills_in_new_models_and_offers_changes_to_saved_ones() {
    let site = Site::start().await;
    let path = format!("/admin/providers/{}", site.fake_id);
    let models = site.admin.patch(&path, json!({ "models": ["fake-model", "gpt-5.4"] })).await.ok();
    let known = &models["models"][1];
    assert_eq!(
        json!([
            known["context_tokens"],
            known["pdf"],
            known["prices"]["long_context"][0]["above_tokens"]
        ]),
        json!([1_050_000, true, 272_000])
    );

    let table = Mock::start(|asked: &Asked| match asked.path.as_str() {
        "/table.json" => whole(json!({
            "notes": { "text": "No model" },
            "fake-model": { "mode": "chat", "max_input_tokens": 9000, "input_cost_per_token": 3e-7, "output_cost_per_token": 1.5e-5 },
        })),
        _ => whole(json!(["other"])),
    }).await;
    let refresh = async |name| {
        site.admin
            .post(
                "/admin/known-models/refresh",
                json!({ "url": format!("{}/{name}", table.origin) }),
            )
            .await
    };
    let prices = json!({ "input": 0.3, "output": 15.0, "cache_read": null, "cache_write": null });
    let offer = json!([{ "model": "fake/fake-model", "context_tokens": 9000, "prices": prices, "replaces_prices": false }]);
    assert_eq!(refresh("table.json").await.ok()["offers"], offer);
    assert_has(&refresh("other.json").await.text(), "LiteLLM's format");
    assert_eq!(site.provider(&site.fake_id).await["models"][0]["prices"], Value::Null);

    let applied = site
        .admin
        .post("/admin/known-models/apply", json!({ "models": ["fake/fake-model"] }))
        .await
        .ok();
    let model = &site.provider(&site.fake_id).await["models"][0];
    assert_eq!(
        json!([applied["offers"], model["context_tokens"], model["prices"]]),
        json!([[], 9000, prices])
    );
    let own = json!({ "input": 0.3, "output": 15.0, "per_image": 0.04 });
    site.set_model(&site.fake_id, json!({ "prices": own })).await;
    assert_eq!(site.admin.get("/admin/known-models").await.ok()["offers"], json!([]));
}

#[tokio::test]
async fn ollama_s_window_is_read_again_once_it_has_loaded_the_model_unless_an_admin_set_it() {
    let site = Site::start().await;
    let loaded = std::sync::Arc::new(std::sync::OnceLock::new());
    let mock = Mock::start(move |asked: &Asked| match asked.path.as_str() {
        "/v1/models" => whole(json!({ "data": [{ "id": "m:latest", "owned_by": "library" }] })),
        "/api/ps" => whole(json!({ "models": loaded.get() })),
        "/api/show" => whole(json!({})),
        _ => {
            loaded.get_or_init(|| json!([{ "name": "m:latest", "context_length": 32_768 }]));
            hello(asked)
        }
    })
    .await;
    let id = site.add("ollama", "openai-chat", &mock.origin, "").await;
    let model = async || site.provider(&id).await["models"][0].take();
    assert_eq!(model().await["context_tokens"], 4096);
    site.turn(&site.chat_with("ollama/m").await, "Hi", "completed").await;
    eventually("the new size", async || (model().await["context_tokens"] == 32_768).then_some(()))
        .await;

    site.set_model(&id, json!({ "context_tokens": 8000 })).await;
    assert_eq!(model().await["context_from_server"], false);
}
