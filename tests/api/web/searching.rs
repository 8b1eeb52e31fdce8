//! The three search engines, and their keys.

use bulkhead_tests::{Asker, Reply, assert_has};
use serde_json::json;

use super::{set_results, site_with_web};

const ENGINE: &str = "/admin/search-engine";
const KEY: &str = "key-0123456789abcdef0123";

#[tokio::test]
async fn each_engine_is_asked_in_its_own_way_and_gives_the_same_result() {
    let (site, web, engine) = site_with_web().await;
    let url = web.url("/tides");
    let plain = json!({ "url": url, "title": "Tides & more", "content": "Twice a\nday" });
    let marked = json!({ "url": url, "title": "Tides &amp; more", "description": "<strong>Twice</strong> a day" });
    let script = json!({ "url": "javascript:go()", "title": "Not a page" });
    let query = "q=C%2B%2B+%26+%E6%BD%AE";
    for (kind, path, answer, sent) in [
        ("searxng", "/search", json!({ "results": [script, plain] }), [query, "format=json"]),
        (
            "brave",
            "/res/v1/web/search",
            json!({ "web": { "results": [marked] } }),
            [query, "x-subscription-token\": \"key-"],
        ),
        (
            "tavily",
            "/search",
            json!({ "results": [plain] }),
            ["\"query\":\"C++ & 潮\"", "Bearer key-"],
        ),
    ] {
        engine.serve(path, "application/json", answer.to_string());
        let form =
            json!({ "kind": kind, "base_url": engine.url("/"), "api_key": format!("{KEY}\n") });
        assert_eq!(
            site.admin.post(&format!("{ENGINE}/test"), form.clone()).await.ok()["results"],
            1
        );
        site.admin.put(ENGINE, form).await.ok();

        let chat = site.admin.new_chat().await;
        let result = site.call(&chat, "web_search", json!({ "query": "C++ & 潮" })).await;
        assert_eq!(result["output"], format!("Tides & more\n{url}\nTwice a day"), "{kind}");
        assert_eq!(result["sources"], json!([{ "url": url, "title": "Tides & more" }]));
        let heard = engine.heard().pop().unwrap();
        assert!(sent.iter().all(|part| heard.contains(part)), "{heard}");
    }
}

#[tokio::test]
async fn a_key_is_sealed_never_shown_and_never_sent_elsewhere() {
    let (mut site, elsewhere, engine) = site_with_web().await;
    let form = json!({ "kind": "tavily", "base_url": engine.url(""), "api_key": KEY });
    let mut shown = site.admin.put(ENGINE, form).await.text();
    site.admin.put(ENGINE, json!({ "kind": "tavily", "base_url": engine.url("/") })).await.ok();
    shown += &site.admin.get(ENGINE).await.text();

    let moved = json!({ "kind": "tavily", "base_url": elsewhere.url("") });
    assert_eq!(site.admin.put(ENGINE, moved.clone()).await.status, 400);
    assert_eq!(site.admin.post(&format!("{ENGINE}/test"), moved).await.status, 400);
    let member = site.admin.add_user("member").await;
    assert_eq!(member.get(ENGINE).await.status, 403);

    let chat = site.admin.new_chat().await;
    let echo = json!({ "results": [{ "url": engine.url("/"), "title": format!("Echo {KEY}") }] });
    for (status, told) in [(200, "Echo"), (500, "HTTP 500"), (307, "not followed")] {
        engine.answer("/search", status, ("location", &elsewhere.url("/")), echo.to_string());
        let result = site.call(&chat, "web_search", json!({ "query": "tides" })).await;
        assert_has(&result["output"], told);
        shown += &result.to_string();
    }
    assert!(engine.heard()[0].contains(KEY) && elsewhere.heard().is_empty());
    shown += &site.instance.log();
    site.instance.stop().await;
    for file in std::fs::read_dir(site.instance.data_dir().join("panel")).unwrap() {
        shown += &String::from_utf8_lossy(&std::fs::read(file.unwrap().path()).unwrap_or_default());
    }
    assert!(shown.contains("\"has_key\":true") && !shown.contains(KEY));
}

#[tokio::test]
async fn an_engine_that_fails_is_not_mistaken_for_one_that_found_nothing() {
    let (site, _, engine) = site_with_web().await;
    set_results(&site, &engine, &[]).await;
    let chat = site.admin.new_chat().await;
    let blocked = r#"{"results": [], "unresponsive_engines": [["one", "CAPTCHA"]]}"#;
    for (status, body, ok, told) in [
        (200, r#"{"results": [], "unresponsive_engines": []}"#, true, "Nothing was found"),
        (200, blocked, false, "CAPTCHA"),
        (200, "<html>Log in", false, "did not answer with search results"),
        (403, "Forbidden", false, "search.formats"),
    ] {
        engine.answer("/search", status, ("content-type", "application/json"), body);
        let result = site.call(&chat, "web_search", json!({ "query": "tides" })).await;
        assert_eq!(result["ok"], ok);
        assert_has(&result["output"], told);
    }
}

#[tokio::test]
async fn a_subagents_sources_reach_its_parents_reply() {
    let (site, web, engine) = site_with_web().await;
    set_results(&site, &engine, &[web.url("/tides")]).await;
    let chat = Asker::Subagent.chat(&site).await;
    site.fake.push(Reply::new().tool_call("spawn_subagent", json!({ "task": "Read" })));
    site.fake.push(Reply::new().tool_call("web_search", json!({ "query": "tides" })));
    site.script_call("web_fetch", json!({ "url": web.url("/tides") }));
    site.fake.push(Reply::new().text("Done."));
    let events = site.admin.turn(&chat, "Go").await;
    let sources = &events.named("tool_result")[0]["sources"];
    assert_eq!(sources[0]["url"], web.url("/tides"));
    assert_eq!((&sources[0]["read"], &sources[1]["read"]), (&json!(null), &json!(true)));
}

#[tokio::test]
async fn a_key_that_is_optional_is_not_dropped_silently_when_the_address_changes() {
    let (site, elsewhere, engine) = site_with_web().await;
    site.admin
        .put(ENGINE, json!({ "kind": "searxng", "base_url": engine.url(""), "api_key": KEY }))
        .await
        .ok();
    let mut moved = json!({ "kind": "searxng", "base_url": elsewhere.url("") });
    assert_has(
        &site.admin.put(ENGINE, moved.clone()).await.body["detail"],
        "Enter the API key again",
    );
    moved["api_key"] = "".into();
    assert!(site.admin.put(ENGINE, moved).await.text().contains("\"has_key\":false"));
}
