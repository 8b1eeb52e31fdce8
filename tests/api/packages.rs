//! Installing packages for a chat and for the site, from an index on loopback.

use bulkhead_tests::{Asker, Index, Options, Outcome, Site, assert_has, eventually};
use serde_json::{Value, json};

const GREET: &str = "def main(): print('hello')";

async fn site_and_index(execd_toml: &str) -> (Site, Index) {
    let options = Options { execd_toml: Some(execd_toml.into()), ..Options::default() };
    let (site, index) = (Site::start_with(options).await, Index::start().await);
    let commands = json!({ "enabled": true, "confirm": false });
    site.admin.change_settings(json!({ "commands": commands, "packages": index.settings() })).await;
    index.add_wheel("greet", GREET, &[], &index);
    (site, index)
}

async fn install(site: &Site, chat: &str, arguments: Value) -> Outcome {
    Asker::Main.call(site, chat, "install_packages", arguments, "once").await
}

async fn run(site: &Site, chat: &str, command: &str) -> Value {
    site.call(chat, "run_command", json!({ "command": command })).await["output"].take()
}

pub(super) async fn set_python(site: &Site, requirements: &str) -> Value {
    site.admin.put("/admin/python", json!({ "requirements": requirements })).await.ok();
    eventually("the install", async || {
        Some(site.admin.get("/admin/python").await.ok())
            .filter(|it| it["change"]["running"] == false)
    })
    .await
}

#[tokio::test]
async fn installing_always_asks_and_lists_the_packages() {
    let (site, index) = site_and_index("").await;
    let call = json!({ "packages": ["greet==1.0"] });
    for asker in Asker::ALL {
        let chat = asker.chat(&site).await;
        for (decision, leaves_the_host) in [("deny", false), ("chat", true), ("deny", false)] {
            let before = index.asked().len();
            let outcome =
                asker.call(&site, &chat, "install_packages", call.clone(), decision).await;
            let approval = outcome.approval.unwrap();
            assert_eq!(
                (&approval["terms"]["packages"], &approval["scope"]),
                (&call["packages"], &Value::Null)
            );
            assert_eq!(outcome.result["ok"], leaves_the_host, "{asker:?}: {}", outcome.result);
            assert_eq!(index.asked().len() > before, leaves_the_host);
        }
        assert_eq!(run(&site, &chat, "greet").await, "hello\n");
    }
}

#[tokio::test]
async fn only_index_packages_are_offered_for_approval() {
    let (site, index) = site_and_index("").await;
    let address = format!("http://{}/files/greet-1.0-py3-none-any.whl", index.host);
    for asker in Asker::ALL {
        let chat = asker.chat(&site).await;
        let refused = async |call, why| {
            let outcome = asker.call(&site, &chat, "install_packages", call, "once").await;
            assert!(outcome.approval.is_none());
            assert_has(&outcome.result["output"], why);
        };
        site.admin.put_bytes(&format!("/chats/{chat}/files/r.txt"), "greet\n-e .").await.ok();
        refused(json!({ "packages": [address] }), "not a package of the index").await;
        refused(json!({ "manager": "npm", "packages": ["--global"] }), "not a package").await;
        refused(json!({ "file": "r.txt" }), "Line 2").await;
        refused(json!({ "file": "missing.txt" }), "does not exist").await;
        refused(json!({}), "Name 1 to").await;
        for off in [
            json!({ "packages": { "in_chats": false } }),
            json!({ "commands": { "enabled": false } }),
        ] {
            site.admin.change_settings(off).await;
            refused(json!({ "packages": ["greet"] }), "switched off").await;
            assert!(
                !site.fake.requests().last().unwrap().body["tools"]
                    .to_string()
                    .contains("install_")
            );
            let on = json!({ "packages": { "in_chats": true }, "commands": { "enabled": true } });
            site.admin.change_settings(on).await;
        }
    }
    assert!(index.asked().is_empty());
}

#[tokio::test]
async fn a_file_is_listed_and_a_change_to_it_asks_again() {
    let (site, index) = site_and_index("").await;
    let chat = site.admin.new_chat().await;
    let path = format!("/chats/{chat}/files/requirements.txt");
    // As PowerShell saves the output of `pip freeze`.
    let utf16: Vec<u8> = "\u{feff}first==1\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    site.admin.put_bytes(&path, utf16).await.ok();
    site.script_call("install_packages", json!({ "file": "requirements.txt" }));
    let mut events = site.admin.begin(&chat, "Go").await;
    let first = events.wait_for("approval").await.data;
    assert_eq!(first["terms"]["packages"], json!(["first==1"]));

    site.admin.put_bytes(&path, format!("greet==1.0 --hash=sha256:{}", "0".repeat(64))).await.ok();
    site.admin.answer(&first, "once").await.ok();
    let outcome = site.admin.settle(events, "once").await;
    assert_eq!(outcome.approval.unwrap()["terms"]["packages"], json!(["greet==1.0"]));
    assert_has(&outcome.result["output"], "DO NOT MATCH THE HASHES");
    assert!(!index.asked().concat().contains("first"));

    site.admin.change_settings(json!({ "files": { "enabled": false } })).await;
    let refused = install(&site, &chat, json!({ "file": "requirements.txt" })).await;
    assert_has(&refused.result["output"], "switched off");
}

#[tokio::test]
async fn packages_add_up_stay_in_their_chat_and_go_with_it() {
    let (site, index) = site_and_index("").await;
    index.add_npm_package("shout", "exports.word = 'HEY'; console.log('loaded')", "");
    let (chat, other) = (site.admin.new_chat().await, site.admin.new_chat().await);
    let done = install(&site, &chat, json!({ "packages": ["greet"] })).await.result;
    assert_has(&done["output"], "greet 1.0 (commands: greet)");
    let done =
        install(&site, &chat, json!({ "manager": "npm", "packages": ["shout"] })).await.result;
    assert_has(&done["output"], "shout 1.0.0");
    let failed = install(&site, &chat, json!({ "packages": ["absent"] })).await.result;
    assert_has(&failed["output"], "No matching distribution found for absent");

    let all = r#"python3 -c 'import greet; greet.main()'; shout
        echo 'import { word } from "shout"; console.log(word)' > a.mjs; node a.mjs"#;
    assert_has(&run(&site, &chat, all).await, "hello\nloaded\nloaded\nHEY\n");
    assert_has(&run(&site, &chat, "touch /opt/packages/x").await, "Read-only file system");
    assert_has(&run(&site, &other, "greet").await, "command not found");

    let bundle = site.instance.data_dir().join(format!("execd/bundles/packages-{chat}"));
    assert!(bundle.is_dir());
    site.admin.delete(&format!("/chats/{chat}")).await.ok();
    eventually("the packages to go", async || (!bundle.exists()).then_some(())).await;
}

#[tokio::test]
async fn an_install_has_no_workspace_and_reaches_only_the_index_and_its_file_hosts() {
    let ((site, index), files) = (site_and_index("").await, Index::start().await);
    let chat = site.admin.new_chat().await;
    site.admin.put_bytes(&format!("/chats/{chat}/files/private.txt"), "private").await.ok();
    let look = format!(
        r#"echo "saw [$(ls /workspace)]" > seen; bash -c ': >/dev/tcp/{}' 2>> seen; true"#,
        files.host.replace(':', "/")
    );
    index.add_npm_package("nosy", "", &look);
    install(&site, &chat, json!({ "manager": "npm", "packages": ["nosy"] })).await;
    let seen = run(&site, &chat, "cat /node_modules/nosy/seen").await;
    assert_has(&seen, "saw []");
    assert_has(&seen, "Connection refused");

    index.add_wheel("far", GREET, &[], &files);
    let call = json!({ "packages": ["far"] });
    assert_eq!(install(&site, &chat, call.clone()).await.result["ok"], false);
    assert!(files.asked().is_empty());
    site.admin.change_settings(json!({ "packages": { "file_hosts": [files.host] } })).await;
    assert_has(&install(&site, &chat, call).await.result["output"], "far 1.0");
}

#[tokio::test]
async fn a_package_cannot_stand_in_for_a_converter() {
    let (site, index) = site_and_index("").await;
    index.add_wheel("pandoc", GREET, &[], &index);
    let chat = site.admin.new_chat().await;
    install(&site, &chat, json!({ "packages": ["pandoc"] })).await;
    assert_eq!(
        run(&site, &chat, "echo '# Title' > a.md; pandoc").await.as_str().unwrap().lines().next(),
        Some("hello")
    );
    site.call(&chat, "convert_file", json!({ "path": "a.md", "to": "a.html" })).await;
    assert!(site.admin.file(&chat, "a.html").await.unwrap().contains("Title</h1>"));
}

#[tokio::test]
async fn an_install_over_its_quota_keeps_nothing() {
    let (site, index) = site_and_index("[quota]\ninstall_mib = 1").await;
    index.add_npm_package(
        "large",
        "",
        "for name in 1 2 3; do head -c 900000 /dev/zero > $name; done",
    );
    let chat = site.admin.new_chat().await;
    let failed = install(&site, &chat, json!({ "manager": "npm", "packages": ["large"] })).await;
    assert_has(&failed.result["output"], "Installed packages are limited to 1 MiB");
    assert_eq!(run(&site, &chat, "ls -A /opt/packages").await, "[no output]");
}

#[tokio::test]
async fn the_site_environment_serves_every_chat_and_changes_only_as_a_whole() {
    let (site, index) = site_and_index("").await;
    index.add_wheel("relay", "from greet import main", &["greet"], &index);
    let chat = site.admin.new_chat().await;
    let state = set_python(&site, "# for everyone\ngreet").await;
    assert_eq!(
        state["installed"],
        json!([{ "name": "greet", "version": "1.0", "commands": ["greet"] }]),
        "{state}"
    );
    assert_has(&state["change"]["log"], "Successfully installed");
    assert_eq!(run(&site, &chat, "which python3; greet").await, "/opt/venv/bin/python3\nhello\n");

    let skill = super::skills::add_payroll(&site).await;
    site.admin
        .put_bytes(&format!("{skill}/files/scripts/hi.py"), "import greet; greet.main()")
        .await
        .ok();
    let script = json!({ "skill": "payroll", "script": "scripts/hi.py" });
    assert_eq!(site.call(&chat, "run_skill_script", script).await["output"], "hello\n");

    install(&site, &chat, json!({ "packages": ["relay"] })).await;
    let both = run(&site, &chat, "relay; which greet").await;
    assert_has(&both, "hello\n/opt/venv/bin/greet\n[This is a new computer");

    let state = set_python(&site, "absent").await;
    assert_has(&state["change"]["error"], "No matching distribution");
    assert_eq!(state["installed"][0]["name"], "greet");
    assert_eq!(run(&site, &chat, "greet").await, "hello\n");

    assert_eq!(set_python(&site, " ").await["installed"], json!([]));
    assert_has(&run(&site, &chat, "greet").await, "command not found");
}

#[tokio::test]
async fn only_an_admin_changes_the_environment_and_bad_settings_say_why() {
    let site = Site::start().await;
    let wanted = json!({ "requirements": "git+ssh://a.test/a" });
    assert_eq!(
        site.admin.add_user("ann").await.put("/admin/python", wanted.clone()).await.status,
        403
    );
    assert_has(&site.admin.put("/admin/python", wanted).await.body["detail"], "Line 1");
    for (address, why) in
        [("ftp://a.test", "give an address"), ("https://me:pw@a.test", "password")]
    {
        let patch = json!({ "packages": { "python_index": address } });
        assert_has(&site.admin.patch("/admin/settings", patch).await.body["detail"], why);
    }
}
