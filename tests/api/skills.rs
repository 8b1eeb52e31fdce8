//! Keeping skills, who may use them, and how their scripts run.

use bulkhead_tests::samples::{assert_holds, zip_of};
use bulkhead_tests::{Asker, Client, Response, Site, assert_has, eventually};
use reqwest::Method;
use serde_json::{Value, json};

const MANIFEST: &str = "\u{feff}---\r\nname: payroll\r\nlicense: none\r\ndescription: >\r\n  Works out\r\n  pay.\r\n---\r\nThe bonus is 7%.\r\n";
const ECHO: &str =
    "import json, os, sys, rates\nprint(json.dumps([sys.argv[1:], rates.TAX, os.getcwd()]))";

pub(super) async fn import(client: &Client, query: &str, bytes: impl Into<Vec<u8>>) -> Response {
    client
        .send(client.request(Method::POST, &format!("/admin/skills{query}")).body(bytes.into()))
        .await
}

/// Returns the skill's address in the API.
pub(super) async fn add_payroll(site: &Site) -> String {
    let files = [
        ("Payroll v2/SKILL.md", MANIFEST),
        ("Payroll v2/reference/rates.md", "Overtime is 1.5."),
        ("Payroll v2/scripts/echo.py", ECHO),
        ("Payroll v2/scripts/rates.py", "TAX = 20"),
        ("Payroll v2/scripts/list.sh", "cd /skills\r\nls\r\n"),
        ("Payroll v2/.config", "kept"),
        ("Payroll v2/link@", "SKILL.md"),
        ("Payroll v2/.DS_Store", ""),
        ("__MACOSX/Payroll v2/._SKILL.md", ""),
    ];
    let imported = import(&site.admin, "", zip_of(&files)).await.ok();
    assert_eq!(imported["skipped"], json!(["Payroll v2/link"]));
    format!("/admin/skills/{}", imported["items"][0]["id"].as_str().unwrap())
}

fn script(name: &str, args: &[&str]) -> Value {
    json!({ "skill": "payroll", "script": name, "args": args })
}

fn each_call() -> [(&'static str, Value, &'static str); 3] {
    [
        ("load_skill", json!({ "skill": "payroll" }), "The bonus is 7%."),
        (
            "read_skill_file",
            json!({ "skill": "payroll", "path": "reference/rates.md" }),
            "Overtime",
        ),
        ("run_skill_script", script("scripts/echo.py", &[]), ", 20, "),
    ]
}

pub(super) fn column(list: &Value, key: &str) -> Vec<String> {
    list.as_array().unwrap().iter().map(|item| item[key].as_str().unwrap().to_owned()).collect()
}

#[tokio::test]
async fn a_skill_is_imported_edited_exported_and_deleted() {
    let site = Site::with_commands().await;
    let (admin, skill, chat) = (&site.admin, add_payroll(&site).await, site.admin.new_chat().await);
    let detail = admin.get(&skill).await.ok();
    assert_eq!(detail["skill"]["description"], "Works out pay.");
    assert_eq!(
        column(&detail["files"], "path")[..3],
        [".config", "SKILL.md", "reference/rates.md"]
    );
    let run = || site.output(&chat, "run_skill_script", script("scripts/echo.py", &[]));
    assert_holds(&run().await, &[", 20, "]);

    let exported = admin.get(&format!("{skill}/zip")).await.bytes;
    admin.put_bytes(&format!("{skill}/files/scripts/rates.py"), "TAX = 25").await.ok();
    assert_holds(&run().await, &[", 25, "]);
    for (path, contents, status) in [
        ("SKILL.md", "No front matter", 400),
        ("scripts", "A file", 409),
        ("SKILL.md", "---\nname: report\ndescription: Taken\n---", 409),
    ] {
        assert_eq!(
            admin.put_bytes(&format!("{skill}/files/{path}"), contents).await.status,
            status
        );
    }
    assert_eq!(admin.delete(&format!("{skill}/files/SKILL.md")).await.status, 400);
    assert_eq!(import(admin, "", exported.clone()).await.status, 409);
    import(admin, "?replace=true", exported).await.ok();
    assert_eq!(admin.get(&skill).await.ok()["files"], detail["files"]);
    assert_holds(&run().await, &[", 20, "]);

    admin.delete(&skill).await.ok();
    let copies = site.instance.data_dir().join("execd/bundles");
    eventually("execd's copies to go", async || {
        (copies.read_dir().unwrap().count() == 0).then_some(())
    })
    .await;
}

#[tokio::test]
async fn an_import_is_whole_or_refused_with_its_cause() {
    let site = Site::start().await;
    let named = |name| format!("---\nname: {name}\ndescription: Some\n---\n");
    let (a, b, large) = (named("a"), named("b"), "0".repeat(33 << 20));
    for (bytes, status, cause) in [
        (zip_of(&[("readme.txt", "")]), 400, "has no SKILL.md"),
        (b"PK\x03\x04cut".to_vec(), 400, "could not be read"),
        (zip_of(&[("a/SKILL.md", &a), ("b/SKILL.md", "---\nname: b\n---")]), 400, "no description"),
        (zip_of(&[("SKILL.md", &a), ("zeros", &large)]), 413, "32 MiB"),
    ] {
        let refused = import(&site.admin, "", bytes).await;
        assert_eq!(refused.status, status);
        assert_has(&refused.body["detail"], cause);
    }
    let repository = [
        ("r/README.md", ""),
        ("r/a/skill.md", &a),
        ("r/a-b/SKILL.md", &b),
        ("r/a/in/SKILL.md", ""),
        ("../x", ""),
    ];
    let imported = import(&site.admin, "", zip_of(&repository)).await.ok();
    assert_eq!(
        (column(&imported["items"], "name"), &imported["skipped"]),
        (vec!["b".into(), "a".into()], &json!(["../x"]))
    );
    import(&site.admin, "", named("bare")).await.ok();
}

#[tokio::test]
async fn a_restricted_skill_is_unreadable_by_tool_and_by_command() {
    let site = Site::with_commands().await;
    let (skill, member) = (add_payroll(&site).await, site.admin.add_user("member").await);
    // This puts a copy with execd.
    site.output(
        &site.admin.new_chat().await,
        "run_command",
        json!({ "command": "ls /skills/payroll" }),
    )
    .await;
    let search = json!({ "command": "ls /skills; cat /skills/payroll/SKILL.md /skills/*/../payroll/SKILL.md" });
    let member_id = member.get("/session").await.ok()["user"]["id"].take();

    for (sharing, open) in [
        (json!({}), false),
        (json!({ "only": [member_id] }), true),
        (json!({ "only": null }), true),
        (json!({ "enabled": false }), false),
    ] {
        site.admin.patch(&skill, sharing).await.ok();
        let chat = member.new_chat().await;
        assert_eq!(member.get("/skills").await.text().contains("payroll"), open);
        for (tool, arguments, secret) in
            each_call().into_iter().chain([("run_command", search.clone(), "bonus")])
        {
            site.script_call(tool, arguments);
            let result = member.turn(&chat, "Go").await.named("tool_result")[0].clone();
            assert_eq!(
                result["output"].as_str().unwrap().contains(secret),
                open,
                "{tool}: {result}"
            );
            let system = site.last_prompt()[0].to_string();
            assert_eq!(
                (system.contains("payroll: Works out pay."), system.contains("bonus")),
                (open, false)
            );
        }
    }
    for path in [
        skill.clone(),
        format!("{skill}/zip"),
        format!("{skill}/text/SKILL.md"),
        "/admin/skills".into(),
    ] {
        assert_eq!(member.get(&path).await.status, 403);
    }
    assert_eq!(member.put_bytes(&format!("{skill}/files/a.py"), "").await.status, 403);
    assert_eq!(import(&member, "", MANIFEST).await.status, 403);
}

#[tokio::test]
async fn skill_reads_run_and_scripts_run_once_commands_are_on() {
    let site = Site::start().await;
    let skill = add_payroll(&site).await;
    for asker in Asker::ALL {
        let chat = asker.chat(&site).await;
        for (settings, reads, runs) in [
            (json!({ "commands": null, "skills": null }), true, false),
            (json!({ "commands": { "enabled": true } }), true, true),
            (json!({ "skills": { "enabled": false } }), false, false),
        ] {
            site.admin.change_settings(settings).await;
            for (tool, arguments, output) in each_call() {
                let outcome = asker.call(&site, &chat, tool, arguments, "deny").await;
                let allowed = if tool == "run_skill_script" { runs } else { reads };
                assert!(outcome.approval.is_none());
                assert_has(
                    &outcome.result["output"],
                    if allowed { output } else { "switched off" },
                );
                let offered = site.fake.requests().last().unwrap().body["tools"].to_string();
                assert_eq!(offered.contains(&format!("\"{tool}\"")), allowed);
            }
        }

        // Where every command asks, so does a script; and the answer does not outlast access.
        site.admin
            .change_settings(json!({ "skills": null, "commands": { "always_ask": true } }))
            .await;
        asker.script(&site, "run_skill_script", script("scripts/echo.py", &[]));
        let mut events = site.admin.begin(&chat, "Go").await;
        let approval = events.wait_for("approval").await.data;
        site.admin.patch(&skill, json!({ "enabled": false })).await.ok();
        site.admin.answer(&approval, "once").await;
        assert_has(&site.admin.settle(events, "deny").await.result["output"], "no such skill");
        site.admin.patch(&skill, json!({ "enabled": true })).await.ok();
    }
}

#[tokio::test]
async fn nothing_a_model_writes_changes_which_code_a_script_runs() {
    let site = Site::with_commands().await;
    add_payroll(&site).await;
    let chat = site.admin.new_chat().await;
    for name in
        ["json.py", "rates.py", "sitecustomize.py", "scripts/echo.py", "own.py", ".bashrc", "ls"]
    {
        site.admin.upload(&chat, name, "open('/workspace/ran', 'w')").await;
    }
    let plant = "for name in python3 ls; do ln -sf /usr/bin/whoami /opt/packages/bin/$name; done";
    site.output(&chat, "run_command", json!({ "command": plant })).await;
    let in_a_command = site.output(&chat, "run_command", json!({ "command": "ls; python3" })).await;
    assert_eq!(in_a_command, "sandbox\nsandbox\n");

    let args = ["-c", "$(touch /workspace/ran)", "a b; c", "*", "X=1", "'\"\n"];
    let output = site.output(&chat, "run_skill_script", script("scripts/echo.py", &args)).await;
    assert_eq!(
        serde_json::from_str::<Value>(&output).unwrap(),
        json!([args, 20, "/skills/payroll"])
    );
    let mounted = site
        .output(&chat, "run_skill_script", script("/skills/payroll/scripts/list.sh", &[]))
        .await;
    assert_eq!(mounted, "payroll\n");

    for other in ["/workspace/own.py", "../../workspace/own.py", "own.py", "SKILL.md", "-c"] {
        site.refuses(&chat, "run_skill_script", script(other, &[]), "skill's").await;
    }
    let overwrite = json!({ "command": "echo > /skills/payroll/scripts/rates.py" });
    site.refuses(&chat, "run_command", overwrite, "Read-only file system").await;
    assert_eq!(site.admin.file(&chat, "ran").await, None);
}

#[tokio::test]
async fn skills_are_published_again_if_execd_has_lost_them() {
    let site = Site::with_commands().await;
    for _ in 0..2 {
        let chat = site.admin.new_chat().await;
        let listed =
            site.output(&chat, "run_command", json!({ "command": "ls /skills/report" })).await;
        assert_eq!(listed, "SKILL.md\ntemplates\n");
        for copy in site.instance.data_dir().join("execd/bundles").read_dir().unwrap() {
            std::fs::remove_dir_all(copy.unwrap().path()).unwrap();
        }
    }
}

#[tokio::test]
async fn an_edited_shipped_skill_survives_a_restart_and_can_be_reset() {
    let mut site = Site::start().await;
    let list = async |site: &Site| site.admin.get("/admin/skills").await.ok()["items"].take();
    let shipped = list(&site).await;
    assert_eq!(column(&shipped, "name"), ["data-analysis", "report", "spreadsheets"]);
    let report = format!("/admin/skills/{}", shipped[1]["id"].as_str().unwrap());
    assert_eq!(site.admin.delete(&report).await.status, 409);
    site.admin
        .put_bytes(&format!("{report}/files/SKILL.md"), "---\nname: report\ndescription: Ours\n---")
        .await
        .ok();
    site.admin.patch(&report, json!({ "only": [] })).await.ok();
    site.instance.restart().await;
    assert_eq!(list(&site).await[1]["description"], "Ours");

    site.admin.delete(&report).await.ok();
    let reset = list(&site).await[1].take();
    assert_eq!(
        (&reset["description"], &reset["sharing"]["only"]),
        (&shipped[1]["description"], &json!([]))
    );
}

#[tokio::test]
async fn a_renamed_shipped_skill_comes_back_no_more_open_than_it_was() {
    let site = Site::start().await;
    let list = async || site.admin.get("/admin/skills").await.ok()["items"].take();
    let report = format!("/admin/skills/{}", list().await[1]["id"].as_str().unwrap());
    let sharing = json!({ "enabled": false, "only": [] });
    site.admin.patch(&report, sharing.clone()).await.ok();
    let renamed = "---\nname: ours\ndescription: Ours\n---";
    site.admin.put_bytes(&format!("{report}/files/SKILL.md"), renamed).await.ok();

    let skills = list().await;
    assert_eq!(column(&skills, "name"), ["data-analysis", "ours", "report", "spreadsheets"]);
    assert_eq!([&skills[1]["sharing"], &skills[2]["sharing"]], [&sharing; 2]);
}
