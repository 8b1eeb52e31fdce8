//! What admins and people are told about a server that does not work.

use bulkhead_tests::{Site, assert_has};
use serde_json::json;

use super::*;

async fn connection(person: &Client) -> Value {
    person.get("/mcp-servers").await.ok()["items"][0].take()
}

#[tokio::test]
async fn a_server_that_fails_in_use_is_not_ready_until_it_works_again() {
    let (site, probe) = (Site::start().await, Listening::probe("keyed").await);
    let headers = json!({ "x-key": "right-key" });
    let form = json!({ "name": "probe", "url": probe.url(), "headers": headers, "everyone": true });
    let (server, ada) = (Added::new(&site, form).await, site.admin.add_user("ada").await);
    assert_eq!(connection(&ada).await["ready"], true);

    visit(&format!("{}/down", probe.origin)).await.ok();
    assert_has(&server.output("probe__seen", json!({})).await, "503");
    assert_eq!(server.report().await["state"], "failed");
    let hers = connection(&ada).await;
    assert_eq!(hers["ready"], false);
    assert_has(&hers["problem"], "An admin can see why");

    visit(&format!("{}/down", probe.origin)).await.ok();
    let again = ada.patch(&server.own_path("/connection"), json!({ "secrets": {} })).await.ok();
    assert_eq!((&again["ready"], &server.report().await["state"]), (&json!(true), &json!("ready")));
}

#[tokio::test]
async fn a_refused_token_is_its_owners_problem_alone() {
    let (site, probe) = (Site::start().await, Listening::probe("keyed").await);
    let form = json!({ "name": "probe", "url": probe.url(), "personal": ["authorization"], "everyone": true });
    let (server, ada) = (Added::new(&site, form).await, site.admin.add_user("ada").await);
    let enter = async |person: &Client, token: &str| {
        let secrets = json!({ "secrets": { "authorization": format!("Bearer {token}") } });
        person.patch(&server.own_path("/connection"), secrets).await.status
    };
    assert_eq!((enter(&site.admin, "right-key").await, enter(&ada, "wrong-key").await), (200, 502));
    let hers = connection(&ada).await;
    assert_eq!(
        (&hers["ready"], &connection(&site.admin).await["ready"]),
        (&json!(false), &json!(true))
    );
    assert_has(&hers["problem"], "refused the credentials (The key has expired)");
    assert_eq!(enter(&ada, "right-key").await, 200);
    assert_eq!(connection(&ada).await["ready"], true);
}

#[tokio::test]
async fn a_server_stops_asking_for_a_sign_in_once_its_header_is_mended() {
    let (site, probe) = (Site::start().await, Listening::probe("keyed").await);
    let form = json!({ "name": "probe", "url": probe.url(), "headers": { "x-key": "wrong-key" } });
    let server = Added::new(&site, form).await;
    assert_eq!(connection(&site.admin).await["signs_in"], true);
    server.change(json!({ "headers": { "x-key": "right-key" } })).await;
    let mended = connection(&site.admin).await;
    assert_eq!((&mended["signs_in"], &mended["ready"]), (&json!(false), &json!(true)));
}

#[tokio::test]
async fn an_exit_names_its_cause() {
    let site = Site::start().await;
    for (command, script, cause) in [
        ("no-such-program", "", "no-such-program, or a program that it runs, is not installed"),
        (
            "node",
            "throw new Error('TOKEN is not set')",
            "status 1, saying: Error: TOKEN is not set",
        ),
    ] {
        let form = json!({ "name": command, "command": command, "args": ["-e", script] });
        assert_has(&Added::new(&site, form).await.report().await["problem"], cause);
    }
}

#[tokio::test]
async fn a_server_gets_its_variables_whole_and_its_problem_repeats_no_argument() {
    let site = Site::start().await;
    let script = "import os, sys\n\
        sys.exit(' '.join(['unknown:', *sys.argv[1:], *(str(len(os.environ[it])) for it in ['PWD', 'UID'])]))";
    let form = json!({
        "name": "odbc", "command": "/usr/bin/python3", "args": ["-c", script, "sesame", "--word=sesame2"],
        "env": { "PATH": "/mnt/tools/bin", "PWD": "it's a $word", "UID": "reporting" },
    });
    let report = Added::new(&site, form).await.report().await;
    assert_has(&report["problem"], "saying: unknown: [redacted] --word=[redacted] 12 9");
}

#[tokio::test]
async fn a_password_in_arguments_or_an_address_is_used_but_stored_shown_and_logged_nowhere() {
    let (site, probe) = (Site::start().await, Listening::probe("").await);
    let script = format!(
        "process.env.KEY = process.argv[2];\n{}",
        include_str!("../../support/mcp/probe.cjs")
    );
    let args = json!(["-e", script, "stdio", format!("postgres://app:{KEY}@db.test/$HOME'def")]);
    let sandboxed =
        Added::new(&site, json!({ "name": "db", "command": "node", "args": args })).await;
    let told = sandboxed.output("db__leak", json!({})).await;
    assert_has(&told, "[redacted]@db.test/$HOME'def ends");
    let remote = Added::new(
        &site,
        json!({ "name": "far", "url": format!("{}?api_key={KEY}", probe.url()) }),
    )
    .await;
    assert_has(&remote.output("far__leak", json!({})).await, "[redacted] ends in def");
    assert_no_canary(&sandboxed).await;
    assert_no_canary(&remote).await;

    // Nothing tells that these are passwords, so an admin sees them, but no disk or log has them.
    let probe_script = include_str!("../../support/mcp/probe.cjs");
    for form in [
        json!({ "name": "plain", "command": "node", "args": ["-e", probe_script, "stdio", "", "canary-word"] }),
        json!({ "name": "gone", "url": format!("{}/canary-word", probe.origin) }),
    ] {
        let added = Added::new(&site, form).await;
        assert_has(&added.report().await["launch"].to_string().into(), "canary-word");
        assert_no_canary(&remote).await;
    }

    // A form sends back what it was shown.
    let shown = remote.report().await["launch"]["url"].take();
    remote.change(json!({ "url": shown })).await;
    assert_has(&remote.output("far__leak", json!({})).await, "ends in def");
    let moved = json!({ "url": shown.as_str().unwrap().replace("/mcp", "/other") });
    assert_has(&site.admin.patch(&remote.path(""), moved).await.body["detail"], "[redacted] again");
    remote.change(json!({ "url": format!("{}?api_key={KEY}new", probe.url()) })).await;
    assert_has(&remote.output("far__leak", json!({})).await, "ends in new");
}
