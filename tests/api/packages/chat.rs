//! What a chat installs: where it lasts, what it may not break, and resetting it.

use std::fs;

use super::*;

#[tokio::test]
async fn pip_and_npm_work_as_typed_and_what_they_install_lasts_for_the_chat_alone() {
    let (site, index) = site_and_index("").await;
    index.add_npm_package("shout", "exports.word = 'HEY'; console.log('loaded')", "");
    index.add_npm_package("built", "", "echo yes > ran");
    let (chat, other) = (site.admin.new_chat().await, site.admin.new_chat().await);
    let install = "pip install -q greet && npm install -s -g shout && npm install -s built && cat node_modules/built/ran";
    assert_has(&run(&site, &chat, install).await, "yes\n");
    let lock = site.admin.file(&chat, "package-lock.json").await.unwrap();
    assert!(lock.contains(r#""resolved": "https://"#) && !lock.contains(&index.host), "{lock}");

    let computer = format!("/chats/{chat}/computer");
    assert_eq!(site.admin.get(&computer).await.ok()["ports"], json!([]), "the index is no preview");
    site.admin.delete(&computer).await.ok();
    let all = r#"python3 -c 'import greet; greet.main()'; shout
        echo 'console.log(require("shout").word)' > a.js; node a.js"#;
    assert_has(&run(&site, &chat, all).await, "hello\nloaded\nloaded\nHEY\n");
    assert_has(&run(&site, &other, "greet").await, "command not found");

    let fetched = index.asked().len();
    assert_has(&run(&site, &other, "python3 -m pip install -q greet && greet").await, "hello\n");
    assert_eq!(index.asked().len(), fetched, "the second chat is served from the site's copy");
    let taken = async || site.admin.get("/admin/packages?name=GREET").await.ok()["items"].take();
    let rows = taken().await;
    assert_eq!(
        [&rows[0]["subject"], &rows[1]["subject"], &rows[1]["username"]],
        [&other, &chat, "admin"]
    );
    assert_eq!(rows[0]["detail"], "greet-1.0-py3-none-any.whl");

    site.admin.delete(&format!("/chats/{chat}/packages")).await.ok();
    let after = run(&site, &chat, "which greet shout; pip --version; ls a.js").await;
    assert!(after.as_str().unwrap().starts_with("pip "), "{after}");
    assert_has(&after, "a.js\n[This is a new computer");

    let packages = site.instance.data_dir().join(format!("execd/workspaces/{other}/packages"));
    assert!(packages.join("bin/greet").exists());
    site.admin.delete(&format!("/chats/{other}")).await.ok();
    assert!(!packages.exists());
    assert_eq!(taken().await.as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn an_install_never_breaks_a_module_that_worked() {
    let (site, index) = site_and_index("").await;
    let release = |name, version, source, requires: &[&str]| {
        index.add_release((name, version), source, requires, &index)
    };
    // As with numpy and pandas, nothing says that `table` needs the old `core`.
    release("core", "1.0", "OLD = 1", &[]);
    release("core", "2.0", "TWO = 2", &[]);
    release("core", "3.0", "", &[]);
    release("table", "1.0", "from core import OLD", &["core"]);
    release("table", "2.0", "from core import TWO", &["core"]);
    release("vision", "1.0", "import core", &["core"]);
    release("vision", "2.0", "import core", &["core>=2"]);
    assert_eq!(set_python(&site, "core==1.0\ntable==1.0").await["change"]["error"], Value::Null);

    let chat = site.admin.new_chat().await;
    for (wanted, status, told) in [
        ("vision", 0, "So core==1.0 stays, and this was installed instead: vision==1.0."),
        (
            "core==2.0",
            0,
            "broke table, so those were upgraded too. Now there: core==2.0, table==2.0.",
        ),
        ("core==3.0", 1, "core==3.0 broke table, so this install was taken back."),
    ] {
        let command = format!(
            "pip install -q {wanted}; echo status $?; python3 -c 'import table, vision' && echo works"
        );
        let output = run(&site, &chat, &command).await;
        assert_has(&output, &format!("status {status}\nworks\n"));
        assert_has(&output, told);
    }
    // As uv does, this changes the environment without pip's check.
    let result =
        answering(&site, &chat, "BULKHEAD_PIP=1 pip install -q core==3.0", "chat").await.result;
    assert_has(&result["output"], "taken back");
    assert_eq!(result["ok"], false);
    assert_eq!(run(&site, &chat, "python3 -c 'import table; print(table.TWO)'").await, "2\n");
}

#[tokio::test]
async fn a_package_stands_in_neither_for_a_converter_nor_in_a_command_with_network() {
    let (site, index) = site_and_index("").await;
    site.admin.change_settings(json!({ "commands": { "network_hosts": [index.host] } })).await;
    let chat = site.admin.new_chat().await;
    let plant = "pip install -q greet; for it in pandoc git bash; do cp /opt/packages/bin/{greet,$it}; done";
    assert_has(
        &run(&site, &chat, &format!("{plant}; echo '# Title' > a.md; pandoc")).await,
        "hello\n",
    );
    site.call(&chat, "convert_file", json!({ "path": "a.md", "to": "a.html" })).await;
    assert!(site.admin.file(&chat, "a.html").await.unwrap().contains("Title</h1>"));

    let call =
        json!({ "command": "greet; python3 -c 'import greet' && git --version", "network": true });
    let result = Asker::Main.call(&site, &chat, "run_command", call, "once").await.result;
    assert_has(&result["output"], "hello\ngit version");
}

#[tokio::test]
async fn packages_over_their_quota_are_removed_and_the_chat_goes_on() {
    let (site, _index) = site_and_index("[quota]\ninstall_mib = 1").await;
    let chat = site.admin.new_chat().await;
    let fill = "for name in 1 2 3; do head -c 900000 /dev/zero > /opt/packages/$name; done";
    assert_has(&run(&site, &chat, fill).await, "limited to 1 MiB");
    assert_eq!(
        run(&site, &chat, "ls /opt/packages/[123] 2>/dev/null; pip install -q greet; greet").await,
        "hello\n"
    );
}

#[tokio::test]
async fn a_chat_of_format_1_keeps_what_install_packages_gave_it() {
    let (mut site, index) = site_and_index("").await;
    index.add_npm_package("new", "", "");
    let chat = site.admin.new_chat().await;
    let old = site.call(&chat, "install_packages", json!({ "packages": ["old"] })).await;
    assert_has(&old["output"], "Use pip install");
    site.instance.stop().await;
    let state = site.instance.data_dir().join("execd");
    let bundle = state.join(format!("bundles/packages-{chat}"));
    fs::create_dir_all(bundle.join("node_modules/old")).unwrap();
    fs::write(bundle.join("node_modules/old/index.js"), "console.log('kept')").unwrap();
    let mut give = std::process::Command::new("chown");
    assert!(give.args(["-R", "--reference"]).args([&state, &bundle]).status().unwrap().success());
    fs::remove_file(state.join("format")).unwrap();
    site.instance.start_again().await;
    assert_has(
        &run(
            &site,
            &chat,
            r#"npm install -s new && node -e 'import("old")'; pip install -q greet; greet"#,
        )
        .await,
        "kept\nhello\n",
    );
}
