//! OAuth: each person's own token, its refresh, and the addresses that a server names.

use bulkhead_tests::{Site, assert_has};
use reqwest::Url;
use serde_json::json;

use super::*;

/// Goes to the sign-in page. Returns the query with which it sends the browser back.
async fn consent(server: &Added<'_>, person: &Client) -> Value {
    let page = person.post(&server.own_path("/sign-in"), json!({})).await.ok();
    let back = Url::parse(visit(page["url"].as_str().unwrap()).await.header("location")).unwrap();
    assert_eq!(back.path(), "/settings/connections");
    back.query_pairs().collect()
}

/// The issuer is on a private address, which the server cannot make the panel reach by itself.
async fn grant_the_issuer(server: &Added<'_>) {
    let refusal = server.site.admin.post(&server.own_path("/sign-in"), json!({})).await;
    assert_eq!(refusal.status, 502, "{}", refusal.text());
    let refused = server.report().await["refused"].take();
    assert_has(&refused[0], "127.0.0.1:");
    server.change(json!({ "hosts": refused, "everyone": true })).await;
}

#[tokio::test]
async fn a_sign_in_is_one_persons_and_works_once() {
    let (site, probe) = (Site::start().await, Listening::probe("oauth").await);
    let (server, ada) = (Added::remote(&site, &probe).await, site.admin.add_user("ada").await);
    assert_eq!(server.report().await["state"], "unconnected");
    grant_the_issuer(&server).await;

    let answer = consent(&server, &ada).await;
    assert_eq!(site.admin.post("/mcp-sign-in", answer.clone()).await.status, 400);
    assert_eq!(ada.post("/mcp-sign-in", answer.clone()).await.ok()["ready"], true);
    assert_eq!(ada.post("/mcp-sign-in", answer).await.status, 400);

    assert_has(&server.call(&ada, "probe__leak", json!({})).await["output"], "[redacted] ends in");
    assert_has(&server.output("probe__leak", json!({})).await, "needs the user to sign in");
    assert_no_canary(&server).await;
}

#[tokio::test]
async fn an_expired_token_is_refreshed_and_a_revoked_one_asks_for_a_new_sign_in() {
    let (mut site, probe) = (Site::start().await, Listening::probe("oauth").await);
    let server = Added::remote(&site, &probe).await;
    grant_the_issuer(&server).await;
    site.admin.post("/mcp-sign-in", consent(&server, &site.admin).await).await.ok();

    visit(&format!("{}/expire", probe.origin)).await.ok();
    assert_eq!(server.output("probe__echo", json!({ "words": "one" })).await, "one");
    visit(&format!("{}/expire", probe.origin)).await.ok();
    let id = server.id;
    site.instance.restart().await;
    let server = Added { site: &site, id };
    assert_has(&server.output("probe__seen", json!({})).await, r#""calls":1,"#);

    visit(&format!("{}/revoke", probe.origin)).await.ok();
    assert_has(&server.output("probe__seen", json!({})).await, "needs the user to sign in");
    assert_eq!(site.admin.get("/mcp-servers").await.ok()["items"][0]["signed_in"], false);
}

#[tokio::test]
async fn a_refused_sign_in_says_why() {
    let (site, probe) = (Site::start().await, Listening::probe("oauth").await);
    let server = Added::remote(&site, &probe).await;
    grant_the_issuer(&server).await;
    let denied = json!({ "error": "access_denied", "error_description": "An admin must consent" });
    for (mut answer, cause) in
        [(denied, "An admin must consent"), (json!({ "code": "x" }), "Unknown code")]
    {
        let given = consent(&server, &site.admin).await;
        (answer["state"], answer["iss"]) = (given["state"].clone(), given["iss"].clone());
        assert_has(&site.admin.post("/mcp-sign-in", answer).await.body["detail"], cause);
    }
}
