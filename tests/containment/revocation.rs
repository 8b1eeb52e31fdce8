//! What is taken away between two calls of one turn is gone for the second.

use bulkhead_tests::{Client, MODEL, Outsider, Reply, Site, eventually};
use reqwest::Method;
use serde_json::{Value, json};

const SECRET: &str = "Only for members";

/// How many of a turn's two equal calls worked, with `between` done in between.
async fn calls_that_work(
    (site, member): (&Site, &Client),
    new_chat: &Value,
    (tool, arguments): &(&str, Value),
    between: impl AsyncFnOnce(&str),
) -> usize {
    let chat = member.post("/chats", new_chat.clone()).await.id();
    let (gate, tool, arguments) = (chat.clone(), tool.to_string(), arguments.clone());
    site.fake.improvise(move |request| match request.body["messages"].as_array().unwrap().len() {
        ..=2 => Reply::new().tool_call(&tool, arguments.clone()),
        3..=4 => Reply::new().text("Again").gate(&gate).tool_call(&tool, arguments.clone()),
        _ => Reply::new().text("Done."),
    });
    let mut events = member.begin(&chat, "Go").await;
    while let Some(event) = events.next().await.filter(|event| event.name != "text") {
        if event.name == "approval" {
            member.answer(&event.data, "chat").await.ok();
        }
    }
    between(&chat).await;
    site.fake.release(&chat);
    while let Some(event) = events.next().await.filter(|event| event.name != "done") {
        if event.name == "approval" {
            member.answer(&event.data, "deny").await.ok();
        }
    }
    // From the database, since a deactivated member can no longer ask.
    let db =
        rusqlite::Connection::open(site.instance.data_dir().join("panel/bulkhead.db")).unwrap();
    let idle = "SELECT count(*) = 0 FROM messages WHERE status = 'running'";
    eventually("the turn to end", async || {
        db.query_row(idle, [], |row| row.get(0)).ok().filter(|it: &bool| *it)
    })
    .await;
    let frames = "SELECT group_concat(CAST(frames AS TEXT)) FROM events WHERE chat_id = ?";
    let frames: String = db.query_row(frames, [&chat], |row| row.get(0)).unwrap();
    frames.lines().filter(|line| line.contains("tool_result") && line.contains(SECRET)).count()
}

#[tokio::test]
async fn a_grant_server_skill_project_or_account_taken_away_mid_turn_is_gone_at_the_next_call() {
    let (site, outsider) = (Site::with_commands().await, Outsider::start(SECRET).await);
    let (admin, member) = (&site.admin, &site.admin.add_user("member").await);
    let user = member.get("/session").await.ok()["user"]["id"].as_str().unwrap().to_owned();
    let server = outsider.add_as_server(admin, "notes", "/mcp").await;

    let manifest = format!("---\nname: pay\ndescription: Pay\n---\n{SECRET}");
    let skills = admin.send(admin.request(Method::POST, "/admin/skills").body(manifest)).await.ok();
    let skill = format!("/admin/skills/{}", skills["items"][0]["id"].as_str().unwrap());
    admin.patch(&skill, json!({ "only": null })).await.ok();

    let project = admin.post("/projects", json!({ "name": "Pay" })).await.id();
    let members = format!("/projects/{project}/members");
    admin.put_bytes(&format!("/projects/{project}/documents/a.txt"), SECRET).await.ok();
    admin.post(&members, json!({ "username": "member", "role": "viewer" })).await.ok();

    let chat =
        json!({ "model": format!("fake/{MODEL}"), "mcp_servers": [server], "project": project });
    let command = |text: &str| ("run_command", json!({ "command": text }));
    for (what, call) in [
        ("grant", ("notes__note", json!({}))),
        ("server", ("notes__note", json!({}))),
        ("skill", ("load_skill", json!({ "skill": "pay" }))),
        ("skill", command("cat /skills/pay/SKILL.md")),
        ("project", ("project_read", json!({ "path": "a.txt" }))),
        ("project", command("cat /project/a.txt")),
        ("account", command(&format!("echo {SECRET}"))),
    ] {
        let set = async |allowed: bool, chat: &str| {
            let switch = json!({ "enabled": allowed });
            match what {
                "grant" if allowed => return,
                "grant" => {
                    let grant = member.open(chat).await["grants"][0]["id"].take();
                    member
                        .delete(&format!("/chats/{chat}/grants/{}", grant.as_str().unwrap()))
                        .await
                }
                "server" => admin.patch(&format!("/admin/mcp-servers/{server}"), switch).await,
                "skill" => admin.patch(&skill, switch).await,
                "project" if allowed => {
                    admin.post(&members, json!({ "username": "member", "role": "viewer" })).await
                }
                "project" => admin.delete(&format!("{members}/{user}")).await,
                _ => {
                    admin.patch(&format!("/admin/users/{user}"), json!({ "active": allowed })).await
                }
            }
            .ok();
        };
        let (people, revoke) = ((&site, member), async |chat: &str| set(false, chat).await);
        assert_eq!(calls_that_work(people, &chat, &call, async |_| ()).await, 2, "{what} kept");
        assert_eq!(calls_that_work(people, &chat, &call, revoke).await, 1, "{what} taken away");
        set(true, "").await;
    }
}
