//! The site's environment and MCP servers, which install through the gateway too.

use bulkhead_tests::{behind_tls, open_folder, proxy_to};

use super::*;

const TOKEN: &str = "index-token-0123456789";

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
    assert_eq!(run(&site, &chat, "which greet; greet").await, "/opt/venv/bin/greet\nhello\n");

    let skill = crate::api::skills::add_payroll(&site).await;
    site.admin
        .put_bytes(&format!("{skill}/files/scripts/hi.py"), "import greet; greet.main()")
        .await
        .ok();
    let script = json!({ "skill": "payroll", "script": "scripts/hi.py" });
    assert_eq!(site.call(&chat, "run_skill_script", script).await["output"], "hello\n");

    let both = run(&site, &chat, "pip install -q relay && relay && pip show greet").await;
    assert_has(&both, "hello\n");
    assert_has(&both, "Location: /opt/venv/");

    let state = set_python(&site, "absent").await;
    assert_has(&state["change"]["error"], "No matching distribution");
    assert_eq!(state["installed"][0]["name"], "greet");
    assert_eq!(run(&site, &chat, "greet").await, "hello\n");

    assert_eq!(set_python(&site, " ").await["installed"], json!([]));
    assert_has(&run(&site, &chat, "relay").await, "No module named 'greet'");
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

#[tokio::test]
async fn an_install_has_no_workspace_no_token_and_no_host_but_the_gateway() {
    let ((site, index), other) = (site_and_index("").await, Index::start().await);
    index.require(&format!("Bearer {TOKEN}"));
    let token =
        json!({ "recipe": "bearer", "host": index.host, "value": TOKEN, "for_packages": true });
    site.admin.post("/admin/credentials", token).await.ok();
    let look = format!(
        r#"echo "saw [$(ls /workspace)] [$(cat /etc/pip.conf /etc/npmrc $(npm config get globalconfig))]"
        env | grep -c index-toke[n]; bash -c ': >/dev/tcp/{}'; exit 1"#,
        other.host.replace(':', "/")
    );
    index.add_npm_package("nosy", "", &look);
    let form = json!({ "name": "nosy", "command": "npx", "args": ["nosy"] });
    let server = site.admin.post("/admin/mcp-servers", form).await.id();
    let problem = eventually("the install to fail", async || {
        Some(site.admin.get(&format!("/admin/mcp-servers/{server}")).await.ok()["problem"].take())
            .filter(Value::is_string)
    });
    problem.await;
    let log = site.admin.get(&format!("/admin/mcp-servers/{server}/log")).await.text();
    for part in ["saw [] []", "npm error 0", "Connection refused"] {
        assert!(log.contains(part), "{part}: {log}");
    }
    assert!(other.asked().is_empty());
}

#[tokio::test]
async fn a_company_index_works_with_its_token_its_proxy_and_its_ca() {
    let (index, files, folder) = (Index::start().await, Index::start().await, open_folder());
    let proxy = proxy_to(behind_tls(&index.host, folder.path()).await).await;
    let panel_toml =
        format!("[outbound]\nproxy = {proxy:?}\nca_file = {:?}", folder.path().join("ca.pem"));
    let site =
        Site::start_with(Options { panel_toml: Some(panel_toml), ..Options::default() }).await;
    let packages = json!({ "python_index": "https://company.test/simple" });
    let commands = json!({ "enabled": true, "confirm": false });
    site.admin.change_settings(json!({ "commands": commands, "packages": packages })).await;
    index.require(&format!("Bearer {TOKEN}"));
    index.add_wheel("greet", GREET, &[], &files);

    let chat = site.admin.new_chat().await;
    assert_has(&run(&site, &chat, "pip install greet").await, "401 Unauthorized for greet");
    let token =
        json!({ "recipe": "bearer", "host": "company.test", "value": TOKEN, "for_packages": true });
    site.admin.post("/admin/credentials", token).await.ok();
    assert_has(&run(&site, &chat, "pip install greet").await, "add that to the file hosts");
    assert!(files.asked().is_empty());
    // This one refuses any request that has a token.
    site.admin.change_settings(json!({ "packages": { "file_hosts": [files.host] } })).await;
    assert_eq!(run(&site, &chat, "pip install -q greet && greet").await, "hello\n");
}

#[tokio::test]
async fn a_change_of_the_sites_environment_that_would_break_the_systems_modules_is_not_made() {
    let (site, index) = site_and_index("").await;
    // The system's matplotlib imports it.
    index.add_release(("cycler", "99.0"), "", &[], &index);
    let state = set_python(&site, "cycler==99.0").await;
    assert_has(
        &state["change"]["error"],
        "cycler==99.0 broke matplotlib, so this install was taken back",
    );
    assert_eq!(state["installed"], json!([]));
}
