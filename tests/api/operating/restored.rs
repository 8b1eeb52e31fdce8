//! Using a site that came out of a backup.

use bulkhead_tests::{Asker, FakeProvider, Index, MODEL, Reply, assert_has, eventually};

use super::*;
use crate::api::accounts::totp::{code, enrol};
use crate::api::skills::add_payroll;

const PROBE: &str = include_str!("../../support/mcp/probe.cjs");

async fn call_server(site: &Site, server: &str, tool: &str, arguments: Value) -> Value {
    let new = json!({ "model": format!("fake/{MODEL}"), "mcp_servers": [server] });
    let chat = site.admin.post("/chats", new).await.id();
    site.script_call(tool, arguments);
    site.admin.settle(site.admin.begin(&chat, "Go").await, "once").await.result["output"].take()
}

#[tokio::test]
async fn chats_files_skills_and_projects_come_back_and_old_steps_are_not_reused() {
    let mut site = Site::with_commands().await;
    add_payroll(&site).await;
    let project = site.admin.post("/projects", json!({ "name": "Harbour" })).await.id();
    site.admin
        .put_bytes(&format!("/projects/{project}/documents/fees.md"), "40 euros\n")
        .await
        .ok();
    let new = json!({ "model": format!("fake/{MODEL}"), "project": project });
    let chat = site.admin.post("/chats", new).await.id();
    shell(&site, &chat, "echo draft > '中文 (1).txt'").await;
    let make = "echo final > '中文 (1).txt'; cp '中文 (1).txt' twin; : > nothing; mkdir -p empty/too
        printf '#!/bin/sh\\necho ran' > tool; chmod +x tool; ln -s /etc/passwd link; seq 200000 > long; touch -d 2020-02-02 long";
    let old_step = shell(&site, &chat, make).await["step"].take();
    let look = "./tool; find . -mindepth 1 -printf '%y %m %p\\n' | sort; date -Ir long; readlink link
        find . -type f -exec sha256sum {} + | sort; cat /project/fees.md /skills/payroll/reference/rates.md";
    let before = shell(&site, &chat, look).await["output"].take();
    assert_has(&before, "40 euros\nOvertime");
    site.fake.push(Reply::new().text("Half a sentence").hang());
    let streaming = site.admin.new_chat().await;
    site.admin.begin(&streaming, "A zeppelin question").await.wait_for("text").await;
    let messages = site.admin.open(&chat).await["messages"].take();
    let schedule = site.admin.post("/schedules", crate::api::schedules::daily()).await.ok();

    let printed =
        Backup::of(&site.instance, &["--include-key"]).await.replace(&mut site, &[]).await;
    assert!(printed.contains("workspaces: 1, files: 5") && !printed.contains("again"), "{printed}");
    assert_eq!(site.admin.open(&chat).await["messages"], messages);
    assert_eq!(site.admin.get("/schedules").await.ok()["items"], json!([schedule]));
    assert_eq!(site.admin.get("/chats?q=zeppelin").await.ok()["items"][0]["id"], streaming);
    eventually("the cut-off reply to end", async || {
        (site.admin.open(&streaming).await["messages"][1]["status"] == "interrupted").then_some(())
    })
    .await;
    assert_has(&shell(&site, &chat, "true").await["output"], "/workspace is as it was");
    let after = shell(&site, &chat, look).await;
    assert_eq!((&after["output"], &after["changes"]), (&before, &Value::Null));

    let undo = async |step: &Value| {
        site.admin.post(&format!("/chats/{chat}/undo"), json!({ "step": step })).await
    };
    let new_step = shell(&site, &chat, "rm -r ./*").await["step"].take();
    shell(&site, &chat, "touch later").await;
    assert_has(&undo(&old_step).await.body["detail"], "restore from a backup");
    undo(&new_step).await.ok();
    assert_eq!(site.admin.file(&chat, "twin").await.unwrap(), "final\n");
}

#[tokio::test]
async fn without_the_key_the_secrets_are_listed_and_can_be_entered_again() {
    let mut site = Site::start().await;
    let form = json!({
        "name": "probe", "command": "node", "args": ["-e", PROBE, "stdio"], "env": { "KEY": "0123456789abcdef" },
    });
    let server = site.admin.post("/admin/mcp-servers", form).await.id();
    site.admin
        .patch(&format!("/admin/mcp-servers/{server}"), json!({ "personal": ["OWN"] }))
        .await
        .ok();
    let (connection, own) = (
        format!("/mcp-servers/{server}/connection"),
        json!({ "secrets": { "OWN": "fedcba9876543210" } }),
    );
    site.admin.patch(&connection, own.clone()).await.ok();
    let ada = site.admin.add_user("ada").await;
    let (app_secret, recovery) = enrol(&ada).await;
    let (backup, folder) = (Backup::of(&site.instance, &[]).await, open_folder());
    let key = folder.path().join("key");
    fs::copy(site.instance.data_dir().join("panel/secret.key"), &key).unwrap();

    let printed = backup.replace(&mut site, &[]).await;
    for line in [
        "- the API key of the provider fake\n",
        "- KEY of the MCP server probe\n",
        "- the arguments or the address of the MCP server probe\n",
        "- admin, for probe\n",
        "- ada\n",
    ] {
        assert!(printed.contains(line), "{printed}");
    }
    let chat = site.admin.new_chat().await;
    let failed = site.admin.begin(&chat, "Hi").await.finish().await;
    assert_has(&failed.data["error"], "must enter it again");
    let entered = json!({ "api_key": FakeProvider::KEY });
    site.admin.patch(&format!("/admin/providers/{}", site.fake_id), entered).await.ok();
    let entered = json!({ "args": ["-e", PROBE, "stdio"], "env": { "KEY": "0123456789abcdef" } });
    site.admin.patch(&format!("/admin/mcp-servers/{server}"), entered).await.ok();
    assert_eq!(site.admin.get("/mcp-servers").await.ok()["items"][0]["ready"], false);
    site.admin.patch(&connection, own).await.ok();
    assert_eq!(
        call_server(&site, &server, "probe__echo", json!({ "words": "back" })).await,
        "back"
    );

    let log_in = async |site: &Site, code: &str| {
        let body = json!({ "username": "ada", "password": PASSWORD, "code": code });
        site.instance.visitor().post("/login", body).await
    };
    assert_eq!(site.instance.visitor().log_in("ada", PASSWORD).await.status, 428);
    assert_has(&log_in(&site, &code(&app_secret, 1)).await.body["detail"], "recovery code");
    log_in(&site, &recovery[0]).await.ok();

    let printed = backup.replace(&mut site, &["--key", key.to_str().unwrap()]).await;
    assert!(!printed.contains("\n- "), "{printed}");
    log_in(&site, &code(&app_secret, 1)).await.ok();
}

#[tokio::test]
async fn a_servers_data_comes_back_and_packages_are_installed_again() {
    let (mut site, index) = (Site::with_commands().await, Index::start().await);
    site.admin.change_settings(json!({ "packages": index.settings() })).await;
    let keeps_a_link =
        "try { fs.mkdirSync('/data/a'); fs.symlinkSync('a/note', '/data/link') } catch {}";
    let source = PROBE.replace("const PNG", &format!("{keeps_a_link}\nconst PNG"));
    index.add_npm_package("probe", &source, "");
    let form = json!({ "name": "probe", "command": "npx", "args": ["probe", "stdio"] });
    let server = site.admin.post("/admin/mcp-servers", form).await.id();
    call_server(&site, &server, "probe__write", json!({ "path": "/data/a/note", "words": "kept" }))
        .await;
    index.add_wheel("greet", "def main(): print('hello')", &[], &index);
    site.admin.put("/admin/python", json!({ "requirements": "greet" })).await.ok();
    let python = async |site: &Site| site.admin.get("/admin/python").await.ok();
    eventually("the install", async || python(&site).await["installed_at"].as_i64()).await;
    let chat = site.admin.new_chat().await;
    let wanted = json!({ "command": "npm install --global probe" });
    assert_eq!(
        Asker::Main.call(&site, &chat, "run_command", wanted, "once").await.result["ok"],
        true
    );

    let printed =
        Backup::of(&site.instance, &["--include-key"]).await.replace(&mut site, &[]).await;
    for line in ["- the MCP server probe", "- the site's Python", "- those of chats (1)"] {
        assert!(printed.contains(line), "{printed}");
    }
    let python = python(&site).await;
    assert_eq!((&python["requirements"], &python["installed"]), (&json!("greet"), &json!([])));
    assert_has(
        &shell(&site, &chat, "which greet probe || echo neither").await["output"],
        "neither\n",
    );
    let path = format!("/admin/mcp-servers/{server}");
    assert_has(&site.admin.get(&path).await.ok()["problem"], "not installed");
    assert_eq!(site.admin.post(&format!("{path}/restart"), json!({})).await.ok()["state"], "ready");
    assert_eq!(
        call_server(&site, &server, "probe__read", json!({ "path": "/data/link" })).await,
        "kept"
    );
}
