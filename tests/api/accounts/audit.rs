use bulkhead_tests::{FakeProvider, PASSWORD, Site};

use super::*;

#[tokio::test]
async fn logins_admin_changes_and_approvals_are_recorded_without_secrets_or_chat_text() {
    let site = Site::with_settings(json!({ "commands": { "enabled": true } })).await;
    let (instance, alice) = (&site.instance, site.admin.add_user("alice").await);
    instance.visitor().log_in("alice", "canary, a wrong password").await;
    instance.visitor().log_in("canary, a password in the name field", "").await;
    site.admin.patch("/admin/settings", json!({ "canary in a refused body": true })).await;
    alice.patch("/admin/settings", json!({})).await;

    let new = json!({ "model": "fake/fake-model", "temporary": true });
    let chat = alice.post("/chats", new).await.id();
    site.script_call("run_command", json!({ "command": "echo canary" }));
    let approval = text(&alice.begin(&chat, "canary").await.wait_for("approval").await.data["id"]);
    let answer = json!({ "decision": "deny", "note": "canary" });
    alice.post(&format!("/approvals/{approval}"), answer).await.ok();

    let logins: Vec<_> = audited(instance, "login").iter().map(|it| text(&it[0])).collect();
    assert_eq!(logins, ["admin", "alice"]);
    let cause = json!({ "cause": "password" });
    assert_eq!(
        audited(instance, "login_failed"),
        [json!(["alice", "", cause]), json!([null, "", cause])]
    );
    let decision = json!({ "chat": chat, "tool": "run_command", "decision": "deny" });
    assert_eq!(audited(instance, "approval"), [json!(["alice", approval, decision])]);
    let changes = audited(instance, "admin");
    assert_eq!(changes[0][2]["request"]["name"], "fake");
    assert_eq!(
        json!(changes[1..]),
        json!([
            ["admin", "PATCH /admin/settings", { "status": 200, "request": { "commands": { "enabled": true } } }],
            ["admin", "POST /admin/users", { "status": 201, "request": { "username": "alice", "password": "…" } }],
            ["admin", "PATCH /admin/settings", { "status": 400, "request": null }],
        ])
    );
    let all = "SELECT group_concat(concat(username, target, detail)) FROM audit";
    let all: String = database(instance).query_row(all, [], |row| row.get(0)).unwrap();
    for private in ["canary", PASSWORD, FakeProvider::KEY] {
        assert!(!all.contains(private), "{private} is in {all}");
    }
}

#[tokio::test]
async fn an_admin_change_that_cannot_be_recorded_is_not_made() {
    let instance = Instance::start().await;
    let admin = instance.set_up().await;
    let block = "CREATE TRIGGER block BEFORE INSERT ON audit BEGIN SELECT raise(FAIL, 'no'); END";
    database(&instance).execute(block, []).unwrap();
    assert_eq!(admin.post("/admin/groups", json!({ "name": "Unseen" })).await.status, 500);
    assert_eq!(admin.get("/admin/groups").await.ok()["items"], json!([]));
}
