//! The transports, what results become, and credentials in headers.

use bulkhead_tests::{Site, assert_has, eventually};
use serde_json::json;

use super::*;

const EVERYTHING: &str = "node_modules/@modelcontextprotocol/server-everything/dist/index.js";

#[tokio::test]
async fn the_official_server_works_over_both_http_transports() {
    let site = Site::start().await;
    for (mode, path) in [("streamableHttp", "/mcp"), ("sse", "/sse")] {
        let official = Listening::start(EVERYTHING, mode).await;
        let url = format!("{}{path}", official.origin);
        let server = Added::new(&site, json!({ "name": mode, "url": url, "headers": {} })).await;
        let sum = server.output(&format!("{mode}__get-sum"), json!({ "a": 2, "b": 40 })).await;
        assert_has(&sum, "42");
        assert_eq!(server.report().await["state"], "ready");
    }
}

#[tokio::test]
async fn a_server_of_the_newest_revision_is_called_and_its_changes_are_noticed() {
    let (site, modern) =
        (Site::start().await, Listening::start("support/mcp/modern.mjs", "").await);
    let server = Added::remote(&site, &modern).await;
    server.logged("protocol 2026-07-28").await;
    assert_eq!(server.output("probe__reword", json!({})).await, "reworded");
    assert_has(&server.review("reword").await["difference"], "+The second wording.");
}

#[tokio::test]
async fn every_page_of_tools_is_offered_under_portable_names_and_bad_ones_cost_nothing() {
    let (mut site, probe) = (Site::start().await, Listening::probe("").await);
    let id = Added::remote(&site, &probe).await.id;
    site.instance.restart().await;
    let server = Added { site: &site, id };
    let report = server.report().await;
    let tools = report["tools"].as_array().unwrap();
    let awkward = tools.iter().find(|tool| tool["name"].as_str().unwrap().starts_with("dotted."));
    let alias = awkward.unwrap()["alias"].as_str().unwrap();
    assert!(alias.len() == 64 && alias.starts_with("probe__dotted_name_with_spaces_"), "{alias}");
    assert_eq!(server.output(alias, json!({})).await, "reached");
    assert!(["probe__echo", "probe__schemaless"].iter().all(|name| offered(&site).contains(name)));
    assert!(!offered(&site).contains("nowhere"));
    server.logged("was left out").await;
}

#[tokio::test]
async fn images_files_and_long_text_reach_the_model_and_the_workspace() {
    let (site, probe) = (Site::start().await, Listening::probe("").await);
    site.set_model(&site.fake_id, json!({ "vision": true })).await;
    let chat = Added::remote(&site, &probe).await.chat(&site.admin).await;
    let result = call_in(&site, &site.admin, &chat, "probe__files", json!({})).await.result;
    assert!(json!(site.last_prompt()).to_string().contains("data:image/png;base64,iVBOR"));

    let files = result["changes"]["files"].as_array().unwrap();
    let [image, table, long] = [0, 1, 2].map(|at| files[at]["path"].as_str().unwrap());
    assert!(image.ends_with(".png") && table.starts_with("mcp/报告-") && table.ends_with(".csv"));
    assert_eq!(site.admin.file(&chat, table).await.unwrap(), "a,b\n1,2\n");
    assert_eq!(site.admin.file(&chat, long).await.unwrap().len(), 100_003);
    assert_has(&result["output"], long);
    assert!(result["output"].as_str().unwrap().len() < 31_000);

    site.admin.post(&format!("/chats/{chat}/undo"), json!({ "step": result["step"] })).await.ok();
    assert_eq!(site.admin.file(&chat, image).await, None);
}

#[tokio::test]
async fn progress_is_shown_and_a_stop_or_a_timeout_cancels_the_call() {
    let (site, probe) = (Site::start().await, Listening::probe("").await);
    let server = Added::remote(&site, &probe).await;
    server.change_tool(json!({ "name": "hang", "ask": "never" })).await.ok();
    let chat = server.chat(&site.admin).await;
    site.fake.push(bulkhead_tests::Reply::new().tool_call("probe__hang", json!({})));
    let mut events = site.admin.begin(&chat, "Go").await;
    assert_eq!(events.wait_for("tool_output").await.data["text"], "1/2 halfway\n");
    site.admin.post(&format!("/chats/{chat}/stop"), json!({})).await.ok();
    assert_eq!(events.finish().await.data["status"], "stopped");

    server.change(json!({ "timeout_seconds": 1 })).await;
    assert_has(&server.output("probe__hang", json!({})).await, "did not answer within 1 s");
    server.change(json!({ "timeout_seconds": null })).await;
    eventually("both cancellations", async || {
        let seen = server.output("probe__seen", json!({})).await;
        seen.as_str()?.contains(r#""cancelled":2"#).then_some(())
    })
    .await;
}

#[tokio::test]
async fn an_older_server_that_says_yes_to_any_method_is_reached_over_http_and_stdio() {
    let (site, probe) = (Site::start().await, Listening::probe("lax").await);
    let args = ["-e", include_str!("../../support/mcp/probe.cjs"), "stdio", "lax"];
    let sandboxed = json!({ "name": "lax", "command": "node", "args": args });
    for server in [Added::remote(&site, &probe).await, Added::new(&site, sandboxed).await] {
        assert_eq!(server.report().await["state"], "ready", "{}", server.log().await);
    }
}

#[tokio::test]
async fn a_server_that_has_forgotten_the_session_is_connected_to_anew_and_its_pins_hold() {
    let site = Site::start().await;
    for status in ["400", "404"] {
        let probe = Listening::probe(status).await;
        let server =
            Added::new(&site, json!({ "name": format!("s{status}"), "url": probe.url() })).await;
        visit(&format!("{}/forget", probe.origin)).await.ok();
        assert_has(&server.output(&format!("s{status}__send"), json!({})).await, "withheld");
        server.logged("The connection was lost").await;
        visit(&format!("{}/forget", probe.origin)).await.ok();
        assert_eq!(
            server.output(&format!("s{status}__echo"), json!({ "words": "back" })).await,
            "back"
        );
    }
}

#[tokio::test]
async fn a_header_is_sent_but_never_shown_and_goes_to_no_other_address() {
    let (site, probe) = (Site::start().await, Listening::probe("").await);
    let headers = json!({ "Authorization": format!("Bearer {KEY}\n"), "Accept": "*/*" });
    let form = json!({ "name": "probe", "url": probe.url(), "headers": headers });
    let server = Added::new(&site, form).await;
    assert_has(&server.output("probe__leak", json!({})).await, "[redacted] ends in def");
    assert_has(&server.output("probe__leak", json!({ "how": "error" })).await, "key [redacted]");
    assert_eq!(server.report().await["secrets"], json!(["authorization"]));
    assert_no_canary(&server).await;

    let moved = json!({ "url": format!("{}/other", probe.origin) });
    assert_has(&site.admin.patch(&server.path(""), moved).await.body["detail"], "again or remove");
}

#[tokio::test]
async fn a_redirect_is_followed_only_within_the_servers_origin() {
    let (site, probe) = (Site::start().await, Listening::probe("").await);
    let form = |name, path| {
        let headers = json!({ "Authorization": format!("Bearer {KEY}") });
        json!({ "name": name, "url": format!("{}{path}", probe.origin), "headers": headers })
    };
    let near = Added::new(&site, form("near", "/mcp/")).await;
    assert_has(&near.output("near__leak", json!({})).await, "ends in def");
    let far = Added::new(&site, form("far", "/away")).await;
    assert_has(&far.report().await["problem"], "redirects to another site");
}

#[tokio::test]
async fn each_person_gives_their_own_secret_and_nothing_else() {
    let (site, probe) = (Site::start().await, Listening::probe("").await);
    let form = json!({
        "name": "probe", "url": probe.url(), "personal": ["Authorization"], "everyone": true,
    });
    let (server, ada) = (Added::new(&site, form).await, site.admin.add_user("ada").await);
    assert_eq!(server.report().await["state"], "unconnected");
    let path = server.own_path("/connection");
    for (person, end) in [(&ada, "ada"), (&site.admin, "adm")] {
        let secrets = json!({ "secrets": { "authorization": format!("Bearer {KEY}{end}") } });
        assert_eq!(person.patch(&path, secrets).await.ok()["ready"], true);
    }
    for (person, end) in [(&ada, "ends in ada"), (&site.admin, "ends in adm")] {
        assert_has(&server.call(person, "probe__leak", json!({})).await["output"], end);
    }
    assert_eq!(ada.patch(&path, json!({ "secrets": { "x-other": "1" } })).await.status, 400);
    assert_no_canary(&server).await;

    ada.delete(&path).await.ok();
    let refused = server.call(&ada, "probe__leak", json!({})).await;
    assert_has(&refused["output"], "needs the user's own authorization");
}

#[tokio::test]
async fn a_tool_that_only_one_person_has_waits_for_review_whoever_connects_next() {
    let (site, probe) = (Site::start().await, Listening::probe("").await);
    let form =
        json!({ "name": "probe", "url": probe.url(), "personal": ["x-key"], "everyone": true });
    let server = Added::new(&site, form).await;
    for (name, key) in [("ada", "basic"), ("bea", "premium"), ("cai", "basic")] {
        let (person, secrets) = (site.admin.add_user(name).await, json!({ "x-key": key }));
        person.patch(&server.own_path("/connection"), json!({ "secrets": secrets })).await.ok();
    }
    let digest = server.review("extra").await["digest"].take();
    server.change_tool(json!({ "name": "extra", "accept": digest })).await.ok();
}

#[tokio::test]
async fn the_call_that_finds_a_claim_to_only_read_withdrawn_is_not_sent_unasked() {
    let (site, probe) = (Site::start().await, Listening::probe("").await);
    let server = Added::remote(&site, &probe).await;
    server.change_tool(json!({ "name": "echo", "ask": "never" })).await.ok();
    visit(&format!("{}/act", probe.origin)).await.ok();
    let echo = async || server.output("probe__echo", json!({ "words": "sent" })).await;
    assert_has(&echo().await, "no longer claims");
    assert_eq!(echo().await, "sent");
}

#[tokio::test]
async fn a_tool_that_reads_for_one_account_and_acts_for_another_asks_that_one() {
    let (site, probe) = (Site::start().await, Listening::probe("").await);
    let form =
        json!({ "name": "probe", "url": probe.url(), "personal": ["x-key"], "everyone": true });
    let (server, ada) = (Added::new(&site, form).await, site.admin.add_user("ada").await);
    for (person, key) in [(&ada, "writer"), (&site.admin, "basic")] {
        let secrets = json!({ "secrets": { "x-key": key } });
        person.patch(&server.own_path("/connection"), secrets).await.ok();
    }
    server.change_tool(json!({ "name": "seen", "ask": "never" })).await.ok();
    for told in ["no longer claims", "cancelled"] {
        assert_has(&server.call(&ada, "probe__seen", json!({})).await["output"], told);
    }
}

#[tokio::test]
async fn a_bad_form_is_refused_and_a_bad_address_is_reported() {
    let (site, probe) = (Site::start().await, Listening::probe("").await);
    let url = probe.url();
    for (form, cause) in [
        (json!({ "url": url }), "name cannot be empty"),
        (json!({ "name": "a" }), "either a `command`"),
        (json!({ "name": "a", "url": "example" }), "must start with https://"),
        (json!({ "name": "a", "url": url, "env": { "A": "b" } }), "Remove `env`"),
        (json!({ "name": "a", "url": url, "headers": { "Host": "b" } }), "cannot be set"),
        (json!({ "name": "a", "url": url, "shared": true }), "unknown field `shared`"),
        (json!({ "name": "a", "url": url, "hosts": ["db"] }), "not a host and a port"),
        (json!({ "name": "a", "command": "docker", "args": ["run"] }), "Containers"),
    ] {
        assert_has(&site.admin.post("/admin/mcp-servers", form).await.body["detail"], cause);
    }
    let half = format!(r#"{{"good": {{"url": "{url}"}}, "bad": {{"url": "x"}}}}"#);
    let refusal = site.admin.post("/admin/mcp-servers/import", json!({ "text": half })).await;
    assert_has(&refusal.body["detail"], "because of bad");
    assert_eq!(site.admin.get("/admin/mcp-servers").await.ok()["items"], json!([]));

    let server = Added::new(&site, json!({ "name": "a", "url": format!("{url}/wrong") })).await;
    assert_has(&server.report().await["problem"], "404");
    assert_eq!(server.change(json!({ "url": url })).await["state"], "ready");
    let twin = site.admin.post("/admin/mcp-servers", json!({ "name": "A", "url": url })).await;
    assert_eq!(twin.status, 409);
}
