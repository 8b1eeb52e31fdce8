//! Adding, editing, testing and removing providers.

use axum::Router;
use bulkhead_tests::{FakeProvider, MODEL, Reply};
use serde_json::{Value, json};

use super::{Site, assert_has, serve};

async fn model_ids(site: &Site) -> Vec<Value> {
    let models = site.admin.get("/models").await.ok();
    models["items"].as_array().unwrap().iter().map(|model| model["id"].clone()).collect()
}

#[tokio::test]
async fn models_are_added_edited_and_removed() {
    let site = Site::start().await;
    let path = format!("/admin/providers/{}", site.fake_id);
    site.set_model(&site.fake_id, json!({ "context_tokens": 9000 })).await;
    let changed =
        site.admin.patch(&path, json!({ "models": [" org/new ", MODEL, MODEL] })).await.ok();
    assert_eq!(changed["models"][0]["context_tokens"], 9000);
    assert_eq!(model_ids(&site).await, ["fake/fake-model", "fake/org/new"]);

    site.fake.push(Reply::new().text("Hello"));
    site.turn(&site.chat_with("fake/org/new").await, "Hi", "completed").await;
    assert_eq!(site.fake.requests()[0].body["model"], "org/new");

    site.admin.delete(&path).await.ok();
    assert!(model_ids(&site).await.is_empty());
    assert_eq!(site.admin.delete(&path).await.status, 404);
}

#[tokio::test]
async fn only_admins_manage_providers() {
    let site = Site::start().await;
    let user = site.admin.add_user("user").await;
    assert_eq!(user.get("/models").await.ok()["items"][0]["id"], "fake/fake-model");
    assert_eq!(site.instance.visitor().get("/models").await.status, 401);
    assert_eq!(user.get("/admin/providers").await.status, 403);
    assert_eq!(user.post("/admin/providers/test", json!({ "id": site.fake_id })).await.status, 403);
}

#[tokio::test]
async fn a_provider_is_saved_even_if_it_lists_nothing_or_never_answers() {
    let site = Site::start().await;
    let silent = Router::new().fallback(std::future::pending::<()>);
    for (name, routes) in [("unlisted", Router::new()), ("silent", silent)] {
        let id = site.add(name, "openai-chat", &serve(routes).await, "").await;
        assert_eq!(site.provider(&id).await["models"][0]["context_tokens"], 128_000);
    }
}

#[tokio::test]
async fn bad_input_is_refused_with_its_cause() {
    let site = Site::start().await;
    for (field, value, cause) in [
        ("name", json!("FAKE"), "already a provider"),
        ("name", json!("a/b"), "slash"),
        ("base_url", json!("localhost"), "starts with https://"),
        ("api_key", json!("sk-one\nsk-two"), "line break"),
        ("kind", json!("vertex"), "service account"),
        ("headers", json!({ "Host": "other" }), "cannot be set"),
        ("models", json!([""]), "cannot be empty"),
    ] {
        let mut body = json!({ "name": "new", "kind": "openai-chat", "base_url": site.fake.base_url(), "models": [] });
        body[field] = value;
        assert_has(&site.admin.post("/admin/providers", body).await.text(), cause);
    }
    for (field, value, cause) in [
        ("context_tokens", json!(4), "context size"),
        ("prices", json!({ "input": -1, "output": 1 }), "price"),
        ("fallbacks", json!(["fake/missing"]), "no model named"),
        ("fallbacks", json!(["fake/fake-model"]), "its own fallback"),
    ] {
        let mut settings = site.provider(&site.fake_id).await["models"][0].take();
        settings[field] = value;
        let path = format!("/admin/providers/{}/model", site.fake_id);
        assert_has(&site.admin.put(&path, settings).await.text(), cause);
    }
    assert_eq!(model_ids(&site).await, ["fake/fake-model"]);
}

#[tokio::test]
async fn the_test_call_explains_what_is_wrong() {
    let site = Site::start().await;
    let draft = json!({ "kind": "openai-chat", "base_url": site.fake.base_url(), "api_key": FakeProvider::KEY });
    for (reply, ok, explanation) in [
        (Reply::new().text("OK"), true, "fake-model answered"),
        (Reply::error(401, "Wrong key"), false, "refused the API key"),
        (Reply::error(429, "insufficient_quota"), false, "out of credit"),
        (Reply::error(404, "No such model"), false, "check the model's name"),
        (Reply::error(400, "m does not support tools"), false, "turn tools off"),
        (Reply::new().header("content-type", "text/html").raw("<html>"), false, "a web page"),
    ] {
        site.fake.push(reply);
        let check = site.admin.post("/admin/providers/test", draft.clone()).await.ok();
        assert_eq!(check["ok"], ok, "{check}");
        assert_has(check["message"].as_str().unwrap(), explanation);
    }
    let tls = site.fake.base_url().replace("http:", "https:");
    let check = site
        .admin
        .post("/admin/providers/test", json!({ "kind": "gemini", "base_url": tls }))
        .await;
    assert_has(&check.text(), "cannot be reached");
}

#[tokio::test]
async fn a_fallback_that_was_deleted_is_not_shown() {
    let site = Site::start().await;
    let spare = site.add("spare", "openai-chat", &site.fake.base_url(), "").await;
    site.set_model(&site.fake_id, json!({ "fallbacks": ["spare/m"] })).await;
    site.admin.delete(&format!("/admin/providers/{spare}")).await.ok();
    assert_eq!(site.provider(&site.fake_id).await["models"][0]["fallbacks"], json!([]));
    site.set_model(&site.fake_id, json!({ "vision": false })).await;
}
