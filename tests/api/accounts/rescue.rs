//! The operator's commands, and the key.

use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use std::process::Command;

use bulkhead_tests::{FakeProvider, PASSWORD, Process, READY, Reply, Site, binary, open_folder};

use super::*;

/// Its output, or its complaint.
fn run(data: &Path, arguments: &[&str]) -> Result<String, String> {
    let mut command = Command::new(binary("bulkhead"));
    let output = command.args(arguments).arg("--data-dir").arg(data).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap().trim().to_owned();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

async fn assert_key_is_sent(admin: &Client, fake: &FakeProvider) {
    fake.push(Reply::new().text("Hello"));
    assert_eq!(admin.turn(&admin.new_chat().await, "Hi").await.text(), "Hello");
    assert!(fake.requests().last().unwrap().headers["authorization"].ends_with(FakeProvider::KEY));
}

#[tokio::test]
async fn a_password_is_reset_from_the_command_line_while_the_panel_runs() {
    let site = Site::start().await;
    let (admin, data) = (&site.admin, site.instance.data_dir());
    totp::enrol(admin).await;
    let events = admin.events(&admin.new_chat().await).await;
    assert!(run(data, &["reset-password", "nobody"]).unwrap_err().contains("no user named nobody"));
    let elsewhere = open_folder();
    assert!(
        run(elsewhere.path(), &["reset-password", "admin"]).unwrap_err().contains("--data-dir")
    );

    // As in a home folder, which the panel's account cannot enter.
    fs::set_permissions(data, fs::Permissions::from_mode(0o700)).unwrap();
    let password = run(data, &["reset-password", "Admin"]);
    fs::set_permissions(data, fs::Permissions::from_mode(0o755)).unwrap();
    until_ended(events).await;
    assert_eq!(admin.log_in("admin", PASSWORD).await.status, 401);
    admin.log_in("admin", &password.unwrap()).await.ok();
    assert_eq!(audited(&site.instance, "password_reset")[0][2]["username"], "admin");
}

#[tokio::test]
async fn the_key_is_rotated_while_the_panel_runs_and_the_old_one_opens_nothing() {
    let site = Site::start().await;
    let (admin, state) = (&site.admin, site.instance.data_dir().join("panel"));
    let (secret, _) = totp::enrol(admin).await;
    let file = state.join("secret.key");
    let old = fs::read_to_string(&file).unwrap();

    let said = run(site.instance.data_dir(), &["rotate-key"]).unwrap();
    assert!(said.contains("new key: 2."), "{said}");
    for entry in fs::read_dir(&state).unwrap().flatten() {
        let found = entry.metadata().unwrap();
        assert_eq!(
            (found.uid(), found.mode() & 0o077),
            (state.metadata().unwrap().uid(), 0),
            "{entry:?}"
        );
    }
    assert_key_is_sent(admin, &site.fake).await;

    let keys = fs::read_to_string(&file).unwrap();
    fs::write(&file, old).unwrap();
    assert_eq!(totp::log_in_with(&site.instance, PASSWORD, "000000").await, 503);
    fs::write(&file, keys.lines().next().unwrap()).unwrap();
    assert_eq!(totp::log_in_with(&site.instance, PASSWORD, &totp::code(&secret, 1)).await, 200);
    assert_key_is_sent(admin, &site.fake).await;
}

#[tokio::test]
async fn the_key_can_be_a_systemd_credential_and_be_rotated_there() {
    let (state, credentials, fake) = (open_folder(), open_folder(), FakeProvider::start().await);
    let serve = |keys: &[&str]| {
        let lines: Vec<_> = keys.iter().map(|digit| digit.repeat(64) + "\r\n").collect();
        fs::write(credentials.path().join("secret.key"), lines.concat()).unwrap();
        let mut command = Command::new(binary("bulkhead"));
        command.args(["serve", "--listen", "127.0.0.1:0", "--state-dir"]).arg(state.path());
        command.arg("--execd-socket").arg(state.path().join("absent.sock"));
        Process::spawn(command.env("CREDENTIALS_DIRECTORY", credentials.path()))
    };
    let visit = async |panel: &mut Process| {
        Client::new(&format!("http://{}", panel.rest_of_line(READY).await))
    };

    let mut panel = serve(&["a"]);
    let (admin, token) = (visit(&mut panel).await, panel.rest_of_line("/setup#").await);
    admin
        .post("/setup", json!({ "token": token, "username": "admin", "password": PASSWORD }))
        .await
        .ok();
    admin.add_provider(&fake).await;
    drop(panel);
    for keys in [&["b", "a"][..], &["b"]] {
        let mut panel = serve(keys);
        let admin = visit(&mut panel).await;
        admin.log_in("admin", PASSWORD).await.ok();
        assert_key_is_sent(&admin, &fake).await;
    }

    fs::File::create_new(state.path().join("secret.key")).unwrap();
    serve(&["b"]).rest_of_line("there is a key both").await;
}
