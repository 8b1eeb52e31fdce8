//! What a model is sent of a server, and how its arguments get back there.

use bulkhead_tests::{Reply, Site, assert_has};
use serde_json::json;

use super::*;

fn sent_tools(site: &Site) -> Vec<Value> {
    let tools = site.fake.requests().last().unwrap().body["tools"].clone();
    tools.as_array().unwrap().iter().map(|tool| tool["function"].clone()).collect()
}

#[tokio::test]
async fn awkward_names_and_quoted_values_reach_the_server_as_its_schema_has_them() {
    let (site, probe) = (Site::start().await, Listening::probe("").await);
    let chat = Added::remote(&site, &probe).await.chat(&site.admin).await;
    site.admin.put_bytes(&format!("/chats/{chat}/files/a.txt"), "hello").await.ok();
    let read = site.call(&chat, "workspace_read", json!({ "path": "a.txt", "page": "1" })).await;
    assert_eq!(read["output"], "hello");

    let query = sent_tools(&site).into_iter().find(|tool| tool["name"] == "probe__query").unwrap();
    let filter = query["parameters"]["required"][0].as_str().unwrap();
    assert!(filter.starts_with("filter_") && !query.to_string().contains('$'), "{query}");
    let given = json!({ filter: "007", "top": "5", "tags": r#"["red"]"# });
    let outcome = call_in(&site, &site.admin, &chat, "probe__query", given).await;
    let meant = json!({ "$filter": "007", "top": 5, "tags": ["red"] });
    assert_eq!(outcome.approval.unwrap()["arguments"], meant);
    assert_eq!(outcome.result["output"], format!("One match.\n{meant}"));
}

#[tokio::test]
async fn past_the_budget_a_model_searches_for_tools_and_a_small_server_is_still_sent() {
    let site = Site::start().await;
    let (small, large) = (Listening::probe("").await, Listening::probe("many").await);
    let small = Added::remote(&site, &small).await;
    let large = Added::new(&site, json!({ "name": "large", "url": large.url() })).await;
    let new = json!({ "model": format!("fake/{MODEL}"), "mcp_servers": [small.id, large.id] });
    let chat = site.admin.post("/chats", new).await.id();
    site.fake.push(Reply::new().text("Hello."));
    site.admin.turn(&chat, "Hello").await;
    assert!(sent_tools(&site).len() < 40 && offered(&site).contains("probe__echo"));
    assert!(offered(&site).contains("search_tools") && !offered(&site).contains("large__"));

    let found = site.call(&chat, "search_tools", json!({ "query": "read gauges 137" })).await;
    assert!(found["output"].as_str().unwrap().starts_with("large__gauge_137: "), "{found}");
    assert!(offered(&site).contains("large__gauge_137"));
    let called = call_in(&site, &site.admin, &chat, "large__gauge_137", json!({})).await;
    assert!(called.approval.is_some());
    assert_has(&called.result["output"], "137");

    for tens in 10..30 {
        site.call(&chat, "search_tools", json!({ "query": format!("{tens}") })).await;
    }
    assert!((90..=128).contains(&sent_tools(&site).len()), "{}", sent_tools(&site).len());
}
