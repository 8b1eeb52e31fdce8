//! The one question that a chat is asked about packages, while its command waits.

use std::time::Duration;

use bulkhead_tests::{Reply, Socket};
use reqwest::Method;

use super::*;

#[tokio::test]
async fn packages_are_asked_about_once_and_no_name_leaves_before_the_answer() {
    let (site, index) = site_and_index("").await;
    let get = |name: &str| {
        let open = format!("urllib.request.urlopen('http://{}/simple/{name}/')", index.host);
        json!({ "command": format!(r#"for _ in 1 2; do python3 -c "import urllib.request; {open}"; done"#) })
    };
    for (asker, name) in Asker::ALL.into_iter().zip(["a", "b", "c"]) {
        index.add_wheel(name, "", &[], &index);
        let chat = asker.chat(&site).await;
        for (decision, is_asked) in
            [("deny", true), ("once", true), ("chat", true), ("deny", false)]
        {
            asker.script(&site, "run_command", get(name));
            let Outcome { approval, result } =
                site.admin.settle(site.admin.begin(&chat, "Go").await, decision).await;
            assert_eq!(approval.is_some(), is_asked, "{asker:?} {decision}: {result}");
            let is_denied = is_asked && decision == "deny";
            assert_eq!(result["ok"], !is_denied, "{result}");
            assert_eq!(index.asked().contains(&format!("/simple/{name}/")), !is_denied);
            if let Some(approval) = approval.filter(|_| is_denied) {
                assert_eq!(approval["terms"]["packages"], json!([format!("pip: {name}")]));
                assert_eq!(approval["terms"]["hosts"], json!([index.host]));
                assert_has(&result["output"], "[The user denied packages.]");
            }
        }
        let grant = site.admin.open(&chat).await["grants"][0]["id"].take();
        site.admin.delete(&format!("/chats/{chat}/grants/{}", grant.as_str().unwrap())).await.ok();
        assert!(
            asker.call(&site, &chat, "run_command", get(name), "deny").await.approval.is_some()
        );
    }
}

#[tokio::test]
async fn a_command_that_waits_for_an_answer_has_neither_a_running_timer_nor_a_slot() {
    let (site, index) = site_and_index("").await;
    let socket = index.host.replace(':', "/");
    let command = format!(
        r"exec 3<>/dev/tcp/{socket}; printf 'GET /simple/greet/ HTTP/1.0\r\n\r\n' >&3; head -1 <&3; sleep 99"
    );
    for always_ask in [false, true] {
        site.admin.change_settings(json!({ "commands": { "always_ask": always_ask } })).await;
        let (chat, other) = (site.admin.new_chat().await, site.admin.new_chat().await);
        site.fake.push(
            Reply::new()
                .tool_call("run_command", json!({ "command": command, "timeout_seconds": 3 })),
        );
        let mut events = site.admin.begin(&chat, "Go").await;
        if always_ask {
            site.admin.answer(&events.wait_for("approval").await.data, "once").await.ok();
        }
        let approval = events.wait_for("approval").await.data;
        assert_eq!(approval["scope"].is_null(), always_ask);
        // A user has one slot.
        assert_eq!(
            answering(&site, &other, "sleep 3.2; echo ran", "once").await.result["output"],
            "ran\n"
        );
        site.fake.push(Reply::new().text("Done."));
        site.admin.answer(&approval, "chat").await.ok();
        let result = site.admin.settle(events, "deny").await.result;
        assert_has(&result["output"], "200 OK");
        assert_eq!(result["command"]["ending"], "time_limit");
    }
}

#[tokio::test]
async fn a_refusal_ends_pip_and_npm_at_once_and_says_why() {
    let (site, index) = site_and_index("").await;
    site.admin.change_settings(json!({ "packages": { "in_chats": false }, "commands": { "network_hosts": ["listed.test:443"] } })).await;
    let chat = site.admin.new_chat().await;
    let command = "pip install greet; npm install left-pad; npm install https://listed.test/a.tgz; pip install https://other.test/a.zip";
    let Outcome { approval, result } = answering(&site, &chat, command, "chat").await;
    // With npm's own retries, the time limit would have come first.
    assert_eq!((approval, &result["command"]["ending"]), (None, &json!("exited")));
    for part in [
        "[Installing packages in chats is switched off",
        r#"run the command with network: ["listed.test:443"]"#,
        "other.test:443 was refused: this sandbox is not granted that host. An admin can add it",
    ] {
        assert_has(&result["output"], part);
    }
    assert!(index.asked().is_empty());
}

#[tokio::test]
async fn a_question_goes_with_its_command_and_comes_from_a_terminal_too() {
    let (mut site, _index) = site_and_index("").await;
    let chat = site.admin.new_chat().await;
    let waiting = async |site: &Site, count| {
        let has_them = |it: &Value| it.as_array().unwrap().len() == count;
        eventually("the cards", async || {
            Some(site.admin.open(&chat).await["approvals"].take()).filter(has_them)
        })
        .await
    };
    site.fake
        .push(Reply::new().tool_call("run_command", json!({ "command": "pip install greet" })));
    let mut events = site.admin.begin(&chat, "Go").await;
    let approval = events.wait_for("approval").await.data;
    assert!(
        approval["expires_at"].as_i64().unwrap()
            < (jiff::Timestamp::now() + Duration::from_secs(601)).as_millisecond()
    );
    site.admin.post(&format!("/chats/{chat}/stop"), json!({})).await.ok();
    events.finish().await;
    waiting(&site, 0).await;
    assert_eq!(site.admin.answer(&approval, "chat").await.status, 409);

    let request =
        site.admin.request(Method::GET, &format!("/chats/{chat}/terminal?rows=24&columns=80"));
    let mut terminal = Socket::open(request).await.unwrap();
    terminal.send("pip install -q greet && greet; pip install absent\r").await;
    site.admin.answer(&waiting(&site, 1).await[0], "once").await.ok();
    terminal.wait_for("hello").await;
    terminal.wait_for("No matching distribution").await;

    site.call(
        &chat,
        "run_command",
        json!({ "command": "pip install absent", "run_in_background": true }),
    )
    .await;
    waiting(&site, 1).await;
    site.instance.restart().await;
    waiting(&site, 0).await;
}
