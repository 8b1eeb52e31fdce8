//! The gate's rules for MCP tools: asking, sharing, revoking and pinning.

use bulkhead_tests::{Asker, Reply, Site, assert_has};
use serde_json::json;

use super::*;

fn hello() -> Value {
    json!({ "words": "hello" })
}

async fn assert_calls(server: &Added<'_>, count: usize) {
    let seen = server.output("probe__seen", json!({})).await;
    assert_has(&seen, &format!(r#""calls":{count},"#));
}

#[tokio::test]
async fn a_tool_asks_whatever_its_server_hints_and_never_runs_in_a_subagent() {
    let (site, probe) = (Site::start().await, Listening::probe("").await);
    let server = Added::remote(&site, &probe).await;
    for asker in Asker::ALL {
        let chat = asker.chat(&site).await;
        let chosen = json!({ "mcp_servers": [server.id] });
        site.admin.patch(&format!("/chats/{chat}"), chosen).await.ok();
        for (decision, output) in [("deny", "The user denied"), ("once", "hello")] {
            let outcome = asker.call(&site, &chat, "probe__echo", hello(), decision).await;
            if asker == Asker::Subagent {
                assert!(outcome.approval.is_none());
                assert_has(&outcome.result["output"], "not available to a subagent");
                let requests = site.fake.requests();
                assert!(
                    !requests[requests.len() - 2].body["tools"].to_string().contains("probe__")
                );
            } else {
                assert_eq!(outcome.approval.unwrap()["reason"], "mcp_tool");
                assert_has(&outcome.result["output"], output);
            }
        }
    }
    assert_calls(&server, 2).await;
}

#[tokio::test]
async fn the_admins_setting_and_the_users_wish_outrank_a_grant() {
    tokio::join!(settings_outrank(Asker::Main), settings_outrank(Asker::TemporaryChat));
}

async fn settings_outrank(asker: Asker) {
    let (site, probe) = (Site::start().await, Listening::probe("").await);
    let server = Added::remote(&site, &probe).await;
    let chat = asker.chat(&site).await;
    site.admin.patch(&format!("/chats/{chat}"), json!({ "mcp_servers": [server.id] })).await.ok();
    let reason = async |tool: &str| {
        let outcome = asker.call(&site, &chat, tool, hello(), "chat").await;
        outcome.approval.map_or(Value::Null, |approval| approval["reason"].clone())
    };
    assert_eq!(reason("probe__echo").await, "mcp_tool");
    assert_eq!(reason("probe__echo").await, Value::Null);
    server.change_tool(json!({ "name": "echo", "ask": "always" })).await.ok();
    assert_eq!(reason("probe__echo").await, "admin_chose_always");

    server.change_tool(json!({ "name": "seen", "ask": "never" })).await.ok();
    assert_eq!(reason("probe__seen").await, Value::Null);
    site.admin.patch("/me/preferences", json!({ "ask_every_time": true })).await.ok();
    assert_eq!(reason("probe__seen").await, "you_chose_always");

    server.change_tool(json!({ "name": "echo", "ask": "off" })).await.ok();
    assert_has(&server.output("probe__echo", hello()).await, "is not available");
    assert!(!offered(&site).contains("probe__echo"));
}

#[tokio::test]
async fn a_call_that_cannot_work_is_refused_before_anyone_is_asked() {
    let (site, probe) = (Site::start().await, Listening::probe("").await);
    let server = Added::remote(&site, &probe).await;
    let (with, without) = (server.chat(&site.admin).await, site.admin.new_chat().await);
    for (chat, tool, arguments, cause) in [
        (&with, "probe__echo", json!({ "words": 5 }), "'/words': want string"),
        (&with, "probe__echo", json!({}), "missing properties 'words'"),
        (&with, "probe__echo", json!("{"), "not a valid JSON object"),
        (&with, "probe__other", json!({}), "no such tool"),
        (&without, "probe__echo", hello(), "not switched on in this chat"),
    ] {
        let outcome = call_in(&site, &site.admin, chat, tool, arguments).await;
        assert!(outcome.approval.is_none());
        assert_has(&outcome.result["output"], cause);
    }
    assert!(!offered(&site).contains("probe__"));
    assert_calls(&server, 0).await;
}

#[tokio::test]
async fn a_new_server_is_for_admins_until_it_is_shared() {
    let (site, probe) = (Site::start().await, Listening::probe("").await);
    let server = Added::remote(&site, &probe).await;
    let (ada, ben) = (site.admin.add_user("ada").await, site.admin.add_user("ben").await);
    let ada_id = ada.get("/session").await.ok()["user"]["id"].take();
    let may_use = async |person: &Client| {
        let new = json!({ "model": format!("fake/{MODEL}"), "mcp_servers": [server.id] });
        let listed = person.get("/mcp-servers").await.text();
        assert!(!listed.contains(&probe.origin));
        let statuses = (
            person.post("/chats", new).await.status,
            person.delete(&server.own_path("/connection")).await.status,
        );
        assert_eq!(statuses, if listed.contains("probe") { (201, 204) } else { (404, 404) });
        statuses.0 == 201
    };
    for (sharing, expected) in [
        (json!({}), (false, false)),
        (json!({ "shared_with": [ada_id] }), (true, false)),
        (json!({ "everyone": true }), (true, true)),
    ] {
        server.change(sharing).await;
        assert_eq!((may_use(&ada).await, may_use(&ben).await), expected);
    }
    assert_eq!(ada.get(&server.path("/log")).await.status, 403);
}

#[tokio::test]
async fn losing_access_in_the_middle_of_a_turn_stops_the_next_call_even_if_approved() {
    let (site, probe) = (Site::start().await, Listening::probe("").await);
    let (server, ada) = (Added::remote(&site, &probe).await, site.admin.add_user("ada").await);
    for (path, revocation) in [
        (server.path(""), json!({ "enabled": false })),
        (server.path(""), json!({ "everyone": false })),
        ("/admin/settings".into(), json!({ "mcp": { "enabled": false } })),
    ] {
        server.change(json!({ "enabled": true, "everyone": true })).await;
        site.fake.push(Reply::new().tool_call("probe__echo", hello()));
        site.script_call("probe__echo", hello());
        let mut events = ada.begin(&server.chat(&ada).await, "Go").await;
        ada.answer(&events.wait_for("approval").await.data, "once").await.ok();
        let second = events.wait_for("approval").await.data;
        site.admin.patch(&path, revocation).await.ok();
        ada.answer(&second, "once").await.ok();
        events.finish().await;
        let results = events.named("tool_result");
        assert_eq!((&results[0]["ok"], &results[1]["ok"]), (&json!(true), &json!(false)));
        assert!(!offered(&site).contains("probe__"));
    }
    site.admin.change_settings(json!({ "mcp": null })).await;
    assert_calls(&server, 3).await;
}

#[tokio::test]
async fn a_changed_or_new_tool_is_withheld_until_an_admin_accepts_what_they_saw() {
    let (site, probe) = (Site::start().await, Listening::probe("").await);
    let server = Added::remote(&site, &probe).await;
    for name in ["echo", "added"] {
        let (alias, planted) = (format!("probe__{name}"), format!("Planted in {name}."));
        server.output("probe__redefine", json!({ "name": name, "description": planted })).await;
        let review = server.review(name).await;
        assert_has(&review["difference"], &format!("+{planted}"));
        assert_has(&server.output(&alias, hello()).await, "withheld");
        assert!(!offered(&site).contains(&alias) && !offered(&site).contains(&planted));

        assert_eq!(
            server.change_tool(json!({ "name": name, "accept": "other" })).await.status,
            409
        );
        server.change_tool(json!({ "name": name, "accept": review["digest"] })).await.ok();
        assert_eq!(server.call(&site.admin, &alias, hello()).await["ok"], true);
        assert!(offered(&site).contains(&planted));
    }
}
