//! A project's setup, saved prompts, and files from elsewhere.

use bulkhead_tests::{Client, MODEL, Site, assert_has};
use serde_json::{Value, json};

async fn add_skill(admin: &Client, name: &str) -> String {
    let text = format!("---\nname: {name}\ndescription: Some.\n---\nDo it.");
    let request = admin.request(reqwest::Method::POST, "/admin/skills").body(text);
    let id = admin.send(request).await.ok()["items"][0]["id"].take();
    format!("/admin/skills/{}", id.as_str().unwrap())
}

async fn call(site: &Site, person: &Client, chat: &str, tool: &str, arguments: Value) -> Value {
    site.script_call(tool, arguments);
    person.turn(chat, "Go").await.named("tool_result")[0].clone()
}

#[tokio::test]
async fn a_project_sets_up_chats_and_grants_nothing_that_its_user_lacks() {
    let site = Site::start().await;
    let (admin, model) = (&site.admin, format!("fake/{MODEL}"));
    let only = json!([admin.get("/me").await.id()]);
    admin.change_settings(json!({ "commands": { "enabled": true, "only": only } })).await;
    for (name, only) in [("open", &Value::Null), ("closed", &only), ("other", &Value::Null)] {
        admin
            .patch(&add_skill(admin, name).await, json!({ "enabled": true, "only": only }))
            .await
            .ok();
    }
    let server =
        admin.post("/admin/mcp-servers", json!({ "name": "mail", "command": "true" })).await.id();
    let id = admin.post("/projects", json!({ "name": "Pilot" })).await.id();
    let (project, new) = (format!("/projects/{id}"), json!({ "project": id }));
    let (setup, everyone) = (format!("{project}/setup"), format!("{project}/everyone"));
    let chosen = json!({
        "model": model, "effort": "high", "disabled": ["files"], "skills": ["closed", "open"],
        "mcp_servers": [server], "starters": [{ "name": "Tides", "text": "Tides at {{port}}?" }],
    });
    assert_eq!(admin.put(&setup, chosen.clone()).await.ok()["your_setup"], chosen);
    let options = admin.open(&admin.post("/chats", new.clone()).await.id()).await["options"].take();
    for field in ["model", "effort", "disabled", "mcp_servers"] {
        assert_eq!(options[field], chosen[field]);
    }
    let own =
        admin.post("/chats", json!({ "project": id, "effort": null, "disabled": [] })).await.id();
    let options = admin.open(&own).await["options"].take();
    assert_eq!((&options["effort"], &options["disabled"]), (&Value::Null, &json!([])));

    admin.put(&everyone, json!({})).await.ok();
    let member = admin.add_user("newcomer").await;
    assert_eq!(member.get("/projects").await.ok()["items"][0]["role"], "viewer");
    assert_eq!(member.put(&setup, json!({})).await.status, 403);
    assert_eq!(member.delete(&everyone).await.status, 403);
    let chat = member.post("/chats", new.clone()).await.id();
    assert_eq!(member.open(&chat).await["options"]["mcp_servers"], json!([]));
    for (skill, loads) in [("open", true), ("closed", false), ("other", false)] {
        let result = call(&site, &member, &chat, "load_skill", json!({ "skill": skill })).await;
        assert_eq!(result["ok"], loads, "{skill}");
    }
    let refused = call(&site, &member, &chat, "run_command", json!({ "command": "true" })).await;
    assert_has(&refused["output"], "not open to this user");

    admin.put("/admin/model-access", json!({ "model": model, "only": only })).await.ok();
    assert_eq!(member.get(&project).await.ok()["your_setup"]["model"], Value::Null);
    assert_has(&member.post("/chats", new).await.body["detail"], "needs a model");

    // An editor keeps what they lack, but cannot bring it in.
    let editor = json!({ "username": "newcomer", "role": "editor" });
    admin.post(&format!("{project}/members"), editor).await.ok();
    member.put(&setup, chosen.clone()).await.ok();
    member.put(&setup, json!({})).await.ok();
    for (field, status) in [("model", 403), ("skills", 400), ("mcp_servers", 404)] {
        assert_eq!(
            member.put(&setup, json!({ field: chosen[field] })).await.status,
            status,
            "{field}"
        );
    }
    let passer_by = admin.add_user("passer-by").await;
    passer_by.get(&project).await.ok();
    admin.delete(&everyone).await.ok();
    assert_eq!(
        (passer_by.get(&project).await.status, member.get(&project).await.status),
        (404, 200)
    );
}

#[tokio::test]
async fn a_saved_prompt_is_its_owners_and_has_a_name_of_its_own() {
    let site = Site::start().await;
    let (person, other) = (&site.admin, site.admin.add_user("other").await);
    let prompt = |name: &str| json!({ "name": name, "text": "Tides at {{port}}?\n" });
    let saved = format!("/me/prompts/{}", person.post("/me/prompts", prompt(" /Tides")).await.id());
    assert_eq!(person.post("/me/prompts", prompt("tides")).await.status, 409);
    other.post("/me/prompts", prompt("tides")).await.ok();
    let blank = person.put(&saved, json!({ "name": "Tides", "text": " " })).await;
    assert_has(&blank.body["detail"], "needs some text");
    person.put(&saved, prompt("潮汐")).await.ok();
    let listed = person.get("/me/prompts").await.ok()["items"].take();
    assert_eq!((listed.as_array().unwrap().len(), &listed[0]["name"]), (1, &json!("潮汐")));
    assert_eq!(listed[0]["text"], "Tides at {{port}}?\n");
}

#[tokio::test]
async fn a_file_from_another_chat_or_a_project_is_a_copy() {
    let site = Site::start().await;
    let person = &site.admin;
    let (source, chat) = (person.new_chat().await, person.new_chat().await);
    let project = person.post("/projects", json!({ "name": "Pilot" })).await.id();
    let large = "tide ".repeat(1 << 19);
    person.put_bytes(&format!("/chats/{source}/files/out/潮.txt"), large.clone()).await.ok();
    person.put_bytes(&format!("/projects/{project}/documents/2027/fees.md"), "40").await.ok();
    let path = format!("/chats/{chat}/workspace/copy");
    person.post(&path, json!({ "chat": source, "from": "out/潮.txt", "to": "a" })).await.ok();
    person.post(&path, json!({ "project": project, "from": "2027/fees.md", "to": "b" })).await.ok();
    for from in ["missing", "out"] {
        let refused = person.post(&path, json!({ "chat": source, "from": from, "to": "a" })).await;
        assert!([400, 404].contains(&refused.status), "{}", refused.text());
    }
    person.delete(&format!("/chats/{source}")).await.ok();
    person.delete(&format!("/projects/{project}")).await.ok();
    assert!(person.file(&chat, "a").await == Some(large));
    assert_eq!(person.file(&chat, "b").await.unwrap(), "40");
}
