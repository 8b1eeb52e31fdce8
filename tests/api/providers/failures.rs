//! Retries and fallback models.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::http::StatusCode;
use axum::{Json, Router};
use bulkhead_tests::{FakeProvider, Reply};
use serde_json::json;

use super::strict::{Strict, TOKEN};
use super::{Site, assert_has, serve, shown};

fn busy(status: u16) -> Reply {
    Reply::error(status, "Busy now").header("retry-after-ms", "1")
}

#[tokio::test]
async fn passing_failures_are_retried_visibly_and_others_are_not() {
    let site = Site::start().await;
    site.fake.push(busy(429)).push(Reply::new().cut_off()).push(Reply::new().text("Hello"));
    let events = site.ask("completed").await;
    assert_eq!(events.text(), "Hello");
    assert_has(&shown(&events), "Busy now");

    for (replies, cause) in [
        (vec![busy(529), busy(500), busy(503)], "HTTP 503"),
        (vec![busy(500).header("x-should-retry", "false")], "HTTP 500"),
        (vec![Reply::error(429, "insufficient_quota")], "out of credit"),
        (vec![Reply::error(429, "").header("retry-after", "3600")], "rate limit"),
        (
            vec![Reply::error(429, "").header("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT")],
            "rate limit",
        ),
    ] {
        let expected = site.fake.requests().len() + replies.len();
        for reply in replies {
            site.fake.push(reply);
        }
        assert_has(&shown(&site.ask("failed").await), cause);
        assert_eq!(site.fake.requests().len(), expected);
    }
}

#[tokio::test]
async fn a_fallback_that_fits_takes_over_but_only_before_any_output() {
    let (site, unfit, spare) =
        (Site::start().await, FakeProvider::start().await, FakeProvider::start().await);
    for (name, lack) in
        [("small", json!({ "context_tokens": 512 })), ("plain", json!({ "tools": false }))]
    {
        site.set_model(&site.add(name, "openai-chat", &unfit.base_url(), "").await, lack).await;
    }
    site.add("spare", "openai-chat", &spare.base_url(), "").await;
    site.set_model(&site.fake_id, json!({ "fallbacks": ["small/m", "plain/m", "spare/m"] })).await;

    site.fake.push(busy(500)).push(busy(500)).push(busy(500));
    spare.push(Reply::new().text("From the spare"));
    let events = site.turn(&site.admin.new_chat().await, &"word ".repeat(1000), "completed").await;
    assert_eq!(events.text(), "From the spare");
    assert_has(&shown(&events), "spare/m");

    site.fake.push(Reply::new().text("Half").cut_off());
    assert_eq!(site.ask("failed").await.text(), "Half");
    assert_eq!([&site.fake, &unfit, &spare].map(|provider| provider.requests().len()), [4, 0, 1]);
}

#[tokio::test]
async fn a_service_account_retries_its_sign_in_and_drops_a_refused_token() {
    let (site, strict) = (Site::start().await, Strict::start().await);
    let sign_ins = Arc::new(AtomicUsize::new(0));
    let count = sign_ins.clone();
    let token = async move || match count.fetch_add(1, Ordering::Relaxed) {
        // The first is for the listing, when the provider is saved.
        0 | 1 => Err(StatusCode::SERVICE_UNAVAILABLE),
        2 => Ok(Json(json!({ "access_token": "revoked", "expires_in": 3600 }))),
        _ => Ok(Json(json!({ "access_token": TOKEN, "expires_in": 3600 }))),
    };
    let token_uri = serve(Router::new().fallback(token)).await;
    site.add("vertex", "vertex", &strict.origin, &strict.google.key_file(&token_uri)).await;
    let chat = site.chat_with("vertex/m").await;
    site.admin.patch(&format!("/chats/{chat}"), json!({ "title": "Needs no call" })).await.ok();
    let failed = shown(&site.turn(&chat, "Hi", "failed").await);
    assert_has(&failed, "could not sign in");
    assert_has(&failed, "HTTP 401");
    site.turn(&chat, "Hi", "completed").await;
    assert_eq!(sign_ins.load(Ordering::Relaxed), 4);
}
