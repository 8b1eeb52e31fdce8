//! What is learnt from each kind of model listing.

use std::collections::HashMap;

use axum::http::{StatusCode, Uri};
use axum::{Json, Router};
use serde_json::{Value, json};

use super::strict::Strict;
use super::{Site, serve};

/// The given fields of each model that a server with these pages is found to offer.
async fn offered(site: &Site, kind: &str, key: &str, pages: Value, fields: &[&str]) -> Value {
    let pages: HashMap<String, Value> = serde_json::from_value(pages).unwrap();
    let page = async move |uri: Uri| {
        pages.get(&uri.to_string()).cloned().map(Json).ok_or(StatusCode::NOT_FOUND)
    };
    let base_url = serve(Router::new().fallback(page)).await;
    let draft = json!({ "kind": kind, "base_url": base_url, "api_key": key });
    let models = site.admin.post("/admin/providers/models", draft).await.ok();
    let row = |model: &Value| Value::from_iter(fields.iter().map(|field| model[field].clone()));
    models["items"].as_array().unwrap().iter().map(row).collect()
}

#[tokio::test]
async fn hosted_listings_are_read_page_by_page() {
    let site = Site::start().await;
    let pages = json!({
        "/v1/models": {
            "data": [{ "id": "vllm", "max_model_len": 8000 }, { "id": "text-embedding-3" }],
            "has_more": true, "last_id": "a&b",
        },
        "/v1/models?after=a%26b": { "data": [{
            "id": "org/routed", "context_length": 9000, "supported_parameters": ["reasoning"],
            "architecture": { "input_modalities": ["text"] },
            "pricing": { "prompt": "0.0000003", "completion": "0.000015" },
        }] },
    });
    let fields = ["name", "context_tokens", "tools", "vision", "effort", "prices"];
    let prices = json!({ "input": 0.3, "output": 15.0, "cache_read": null, "cache_write": null });
    assert_eq!(
        offered(&site, "openai-chat", "", pages, &fields).await,
        json!([
            ["vllm", 8000, true, true, false, null],
            ["org/routed", 9000, false, false, true, prices]
        ]),
    );

    let mixed = json!({ "/v1/models": { "data": [
        { "id": "gateway/org/m:free", "owned_by": "org", "context_length": 9000 },
        { "id": "other", "owned_by": "org", "context_length": 8000 },
    ] } });
    let sizes = offered(&site, "openai-chat", "", mixed, &["context_tokens"]).await;
    assert_eq!(sizes, json!([[9000], [8000]]), "a name alone does not make it Ollama");

    let fields = ["name", "context_tokens", "max_output_tokens", "effort", "effort_as_budget"];
    let claude = |id: &str, adaptive: bool| {
        let thinking =
            json!({ "supported": true, "types": { "adaptive": { "supported": adaptive } } });
        json!([{ "id": id, "max_input_tokens": 9000, "max_tokens": 4000, "capabilities": { "thinking": thinking } }])
    };
    let pages = json!({
        "/v1/models?limit=1000": { "data": claude("new", true), "has_more": true, "last_id": "new" },
        "/v1/models?limit=1000&after_id=new": { "data": claude("old", false), "has_more": false, "last_id": "old" },
    });
    assert_eq!(
        offered(&site, "anthropic", "", pages, &fields).await,
        json!([["new", 9000, 4000, true, false], ["old", 9000, 4000, true, true]]),
    );

    let pages = json!({
        "/v1beta/models?pageSize=100": {
            "models": [{ "name": "models/aqa", "supportedGenerationMethods": ["generateAnswer"] }],
            "nextPageToken": "2",
        },
        "/v1beta/models?pageSize=100&pageToken=2": { "models": [
            { "name": "models/gemini-2.5-pro", "inputTokenLimit": 9000, "outputTokenLimit": 4000, "thinking": true },
        ] },
    });
    let expected = json!([["gemini-2.5-pro", 9000, 4000, true, true]]);
    assert_eq!(offered(&site, "gemini", "", pages, &fields).await, expected);

    let account = Strict::start().await.credential("vertex");
    let pages = json!({ "/v1beta1/publishers/google/models?pageSize=100": {
        "publisherModels": [{ "name": "publishers/google/models/gemini-3-pro" }],
    } });
    let expected = json!([["gemini-3-pro", 1_000_000, null, true, false]]);
    assert_eq!(offered(&site, "vertex", &account, pages, &fields).await, expected);
}

#[tokio::test]
async fn a_local_server_s_window_is_the_one_it_runs_with() {
    let site = Site::start().await;
    let fields = ["context_tokens", "tools", "vision"];
    let listing = |owner: &str| json!({ "data": [{ "id": "loaded", "owned_by": owner }, { "id": "idle", "owned_by": owner }] });
    let ollama = json!({
        "/v1/models": listing("library"),
        "/api/ps": { "models": [{ "name": "loaded", "context_length": 16384 }] },
        "/api/show": { "capabilities": ["completion"], "model_info": { "general.architecture": "llama", "llama.context_length": 131_072 } },
    });
    let lm_studio = json!({
        "/v1/models": listing("organization_owner"),
        "/api/v0/models": { "data": [
            { "id": "loaded", "type": "vlm", "loaded_context_length": 16384 },
            { "id": "idle", "type": "llm", "max_context_length": 131_072 },
        ] },
    });
    let llama_cpp = json!({
        "/v1/models": { "data": [{ "id": "m", "owned_by": "llamacpp", "meta": { "n_ctx": 2048, "n_ctx_train": 8192 } }] },
        "/props": { "modalities": { "vision": false } },
    });
    for (pages, expected) in [
        (ollama, json!([[16384, false, false], [4096, false, false]])),
        (lm_studio, json!([[16384, true, true], [4096, true, false]])),
        (llama_cpp, json!([[2048, true, false]])),
    ] {
        assert_eq!(offered(&site, "openai-chat", "", pages, &fields).await, expected);
    }
}

#[tokio::test]
async fn a_cloud_model_and_a_router_s_models_have_their_own_windows() {
    let site = Site::start().await;
    let ollama = json!({
        "/v1/models": { "data": [{ "id": "big:120b-cloud", "owned_by": "library" }] },
        "/api/show": { "model_info": { "general.architecture": "big", "big.context_length": 131_072 } },
    });
    let routed = |id: &str, meta: Value, args: &[&str]| json!({ "id": id, "owned_by": "llamacpp", "meta": meta, "status": { "args": args } });
    let router = json!({
        "/v1/models": { "data": [
            routed("loaded", json!({ "n_ctx": 9000 }), &[]),
            routed("preset", json!(null), &["llama-server", "--ctx-size", "65536", "--parallel", "2"]),
            routed("plain", json!(null), &[]),
        ] },
        "/props": { "default_generation_settings": { "n_ctx": 512 } },
    });
    for (pages, expected) in
        [(ollama, json!([[131_072]])), (router, json!([[9000], [32_768], [4096]]))]
    {
        assert_eq!(offered(&site, "openai-chat", "", pages, &["context_tokens"]).await, expected);
    }
}

#[tokio::test]
async fn retired_models_and_those_that_do_not_chat_are_not_offered() {
    let site = Site::start().await;
    let pages = json!({ "/v1/models": { "data": [
        { "id": "inactive", "active": false },
        { "id": "shut", "shutdown_date": "2020-01-01" },
        { "id": "deprecated", "deprecation": "2020-01-01T12:00:00Z" },
        { "id": "ocr", "capabilities": { "completion_chat": false } },
        { "id": "painter", "architecture": { "output_modalities": ["image"] } },
        { "id": "davinci-002" },
        { "id": "leaving", "shutdown_date": "2999-01-01" },
        { "id": "mistral-small", "capabilities": { "completion_chat": true, "reasoning": true } },
        { "id": "openai/gpt-oss-20b", "active": true },
    ] } });
    let expected =
        json!([["leaving", false], ["mistral-small", true], ["openai/gpt-oss-20b", true]]);
    assert_eq!(offered(&site, "openai-chat", "", pages, &["name", "effort"]).await, expected);
}
