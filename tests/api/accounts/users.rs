use bulkhead_tests::{PASSWORD, Reply, Site, assert_has, eventually};

use super::*;

#[tokio::test]
async fn the_last_admin_cannot_be_removed() {
    let instance = Instance::start().await;
    let admin = instance.set_up().await;
    let own = path_of(&admin).await;
    assert_eq!(admin.patch(&own, json!({ "admin": false })).await.status, 409);
    assert_eq!(admin.patch(&own, json!({ "active": false })).await.status, 409);
    assert_has(&admin.delete(&own).await.body["detail"], "only active admin");

    let alice = admin.add_user("alice").await;
    let other = path_of(&alice).await;
    admin.patch(&other, json!({ "admin": true })).await.ok();
    let demote = || json!({ "admin": false });
    let (a, b) = tokio::join!(admin.patch(&other, demote()), alice.patch(&own, demote()));
    assert!((a.status == 200) != (b.status == 200), "{a:?} {b:?}");
}

#[tokio::test]
async fn deactivating_ends_logins_tokens_streams_turns_and_approvals() {
    let site = Site::with_settings(json!({ "commands": { "enabled": true } })).await;
    let alice = site.admin.add_user("alice").await;
    let (path, token) = (path_of(&alice).await, new_token(&alice).await);
    let (asking, talking) = (alice.new_chat().await, alice.new_chat().await);
    site.fake.push(Reply::new().tool_call("run_command", json!({ "command": "touch ran" })));
    let mut asked = alice.begin(&asking, "Go").await;
    let approval = asked.wait_for("approval").await.data;
    site.fake.push(Reply::new().text("Well").hang());
    let mut talked = alice.begin(&talking, "Talk").await;
    talked.wait_for("text").await;
    alice.say(&talking, "A queued message").await;

    site.admin.patch(&path, json!({ "active": false })).await.ok();
    tokio::join!(until_ended(asked), until_ended(talked), site.fake.wait_until_idle());
    assert_has(&alice.log_in("alice", PASSWORD).await.body["detail"], "not active");
    let busy =
        "SELECT 1 FROM messages WHERE status = 'running' UNION SELECT 1 FROM queued_messages";
    let db = database(&site.instance);
    eventually("the turns to end", async || {
        (!db.prepare(busy).unwrap().exists([]).unwrap()).then_some(())
    })
    .await;
    assert_eq!(site.fake.requests().len(), 2);

    site.admin.patch(&path, json!({ "active": true })).await.ok();
    assert_eq!(alice.get("/chats").await.status, 401);
    assert_eq!(get_with(&site.instance, &token, "/chats").await.status, 401);
    alice.log_in("alice", PASSWORD).await.ok();
    assert_eq!(alice.answer(&approval, "once").await.status, 409);
    assert_has(&alice.open(&talking).await["messages"][1]["outcome"]["error"], "deactivated");
    assert_eq!(alice.file(&asking, "ran").await, None);
    site.fake.push(Reply::new().text("Welcome back"));
    assert_eq!(alice.turn(&talking, "Hello").await.text(), "Welcome back");
}

#[tokio::test]
async fn deleting_a_user_erases_their_chats_and_workspaces() {
    let site = Site::start().await;
    let (alice, kept) = (site.admin.add_user("alice").await, site.admin.new_chat().await);
    site.admin.put_bytes(&format!("/chats/{kept}/files/a.txt"), "kept").await.ok();
    for _ in 0..25 {
        alice.new_chat().await;
    }
    let chat = alice.new_chat().await;
    alice.put_bytes(&format!("/chats/{chat}/files/a.txt"), "filecanary").await.ok();
    site.fake.push(Reply::new().text("Noted").hang());
    alice.begin(&chat, "chatcanary").await.wait_for("text").await;
    let file_is_on_disk = || {
        let mut grep = std::process::Command::new("grep");
        grep.args(["-rqs", "filecanary"]).arg(site.instance.data_dir().join("execd"));
        grep.status().unwrap().success()
    };
    assert!(file_is_on_disk());

    site.admin.delete(&path_of(&alice).await).await.ok();
    site.fake.wait_until_idle().await;
    eventually("the workspace to go", async || (!file_is_on_disk()).then_some(())).await;
    assert_nowhere(&site.instance, "chatcanary");
    assert_eq!(alice.log_in("alice", PASSWORD).await.status, 401);
    assert_eq!(site.admin.file(&kept, "a.txt").await.unwrap(), "kept");
    assert_eq!(audited(&site.instance, "user_deleted")[0][2]["username"], "alice");
}

#[tokio::test]
async fn a_reset_leaves_the_new_password_as_the_only_way_in() {
    let instance = Instance::start().await;
    let admin = instance.set_up().await;
    let alice = admin.add_user("alice").await;
    let (path, token) = (path_of(&alice).await, new_token(&alice).await);
    totp::enrol(&alice).await;

    let password = text(&admin.post(&format!("{path}/reset"), json!({})).await.ok()["password"]);
    assert_eq!(alice.get("/me").await.status, 401);
    assert_eq!(get_with(&instance, &token, "/me").await.status, 401);
    assert_eq!(alice.log_in("alice", PASSWORD).await.status, 401);
    alice.log_in("alice", &password).await.ok();
    assert_nowhere(&instance, &password);
}

#[tokio::test]
async fn a_group_stands_for_its_members_wherever_users_are_chosen() {
    let site = Site::with_commands().await;
    let (admin, alice) = (&site.admin, site.admin.add_user("alice").await);
    let group = admin.post("/admin/groups", json!({ "name": " Builders " })).await.id();
    admin.change_settings(json!({ "commands": { "only": [group] } })).await;
    let chat = alice.new_chat().await;
    let may_run = async || {
        site.script_call("run_command", json!({ "command": "true" }));
        alice.turn(&chat, "Go").await.named("tool_result")[0]["ok"] == true
    };
    assert!(!may_run().await);
    let path = format!("/admin/groups/{group}");
    admin.patch(&path, json!({ "members": [id_of(&alice).await] })).await.ok();
    assert!(may_run().await);

    assert_eq!(admin.post("/admin/groups", json!({ "name": "builders" })).await.status, 409);
    assert_eq!(admin.patch(&path, json!({ "members": ["nobody"] })).await.status, 400);
    assert_eq!(alice.get("/me").await.ok()["groups"], json!([group]));
    admin.delete(&path).await.ok();
    assert!(!may_run().await);
}

#[tokio::test]
async fn an_imported_bcrypt_password_works_and_is_upgraded() {
    let instance = Instance::start().await;
    let alice = instance.set_up().await.add_user("alice").await;
    let db = database(&instance);
    db.execute("UPDATE users SET password_hash = ? WHERE NOT admin", [super::BCRYPT]).unwrap();
    let stored = || -> String {
        db.query_row("SELECT password_hash FROM users WHERE NOT admin", [], |row| row.get(0))
            .unwrap()
    };

    // Her hash is the decoy for other names, and must not let them in.
    for (name, password) in [("alice", "U*V"), ("admin", "U*U"), ("nobody", "U*U")] {
        assert_eq!(alice.log_in(name, password).await.status, 401);
    }
    assert_eq!(stored(), super::BCRYPT);
    alice.log_in("alice", "U*U").await.ok();
    assert!(stored().starts_with("$argon2id$"));
    alice.log_in("alice", "U*U").await.ok();
}
