use bulkhead_tests::{PASSWORD, assert_has};

use super::*;

async fn sign_up(visitor: &Client, name: &str, invitation: &Value) -> Response {
    let body = json!({ "username": name, "password": PASSWORD, "invitation": invitation });
    visitor.post("/signup", body).await
}

#[tokio::test]
async fn sign_up_is_closed_unless_opened() {
    let instance = Instance::start().await;
    let visitor = instance.visitor();
    assert_eq!(sign_up(&visitor, "early", &Value::Null).await.status, 403);
    let admin = instance.set_up().await;
    assert_has(&sign_up(&visitor, "alice", &Value::Null).await.body["detail"], "closed");

    admin.change_settings(json!({ "accounts": { "sign_up": "approval" } })).await;
    assert_eq!(sign_up(&visitor, "alice", &Value::Null).await.status, 202);
    assert_has(&visitor.log_in("alice", PASSWORD).await.body["detail"], "not active");
    let alice = text(&admin.get("/admin/users").await.ok()["items"][1]["id"]);
    let change = async |body| admin.patch(&format!("/admin/users/{alice}"), body).await.ok();
    assert_eq!(change(json!({ "groups": [] })).await["waiting"], true);
    assert_eq!(change(json!({ "active": true })).await["waiting"], false);
    visitor.log_in("alice", PASSWORD).await.ok();

    admin.change_settings(json!({ "accounts": { "sign_up": "open" } })).await;
    let taken = sign_up(&visitor, "Alice ", &Value::Null).await;
    assert_eq!((taken.status, &taken.body["code"]), (409, &json!("username_taken")));
    assert_eq!(taken.body["params"], json!({ "username": "alice" }));
    assert_eq!(sign_up(&visitor, "bob", &Value::Null).await.ok()["user"]["admin"], false);
}

#[tokio::test]
async fn an_invitation_makes_one_account() {
    let instance = Instance::start().await;
    let (admin, visitor) = (instance.set_up().await, instance.visitor());
    let group = admin.post("/admin/groups", json!({ "name": "Guests" })).await.id();
    let token = &admin.post("/admin/invitations", json!({ "groups": [group] })).await.ok()["token"];
    assert_nowhere(&instance, &text(token));

    let check = async || visitor.post("/signup/check", json!({ "invitation": token })).await.status;
    assert_eq!(check().await, 204);
    assert_eq!(sign_up(&visitor, "admin", token).await.status, 409);
    let (a, b) = tokio::join!(sign_up(&visitor, "a", token), sign_up(&visitor, "b", token));
    assert_eq!((a.status.min(b.status), a.status.max(b.status)), (200, 403));
    assert_eq!(check().await, 403);
    let account = visitor.get("/me").await.ok();
    assert_eq!((&account["groups"], &account["admin"]), (&json!([group]), &json!(false)));
    assert_eq!(admin.get("/admin/invitations").await.ok()["items"], json!([]));
}

#[tokio::test]
async fn an_invitation_ends_when_withdrawn_when_old_and_with_its_makers_rights() {
    let instance = Instance::start().await;
    let (admin, visitor) = (instance.set_up().await, instance.visitor());
    let invite =
        async |by: &Client| by.post("/admin/invitations", json!({ "admin": true })).await.ok();
    let refused = async |made: &Value| sign_up(&visitor, "x", &made["token"]).await.status == 403;

    let old = invite(&admin).await;
    let age = "UPDATE invitations SET expires_at = expires_at - 7 * 86400000";
    database(&instance).execute(age, []).unwrap();
    assert!(refused(&old).await);

    let withdrawn = invite(&admin).await;
    admin.delete(&format!("/admin/invitations/{}", text(&withdrawn["id"]))).await.ok();
    assert!(refused(&withdrawn).await);

    let alice = instance.visitor();
    sign_up(&alice, "alice", &invite(&admin).await["token"]).await.ok();
    let hers = invite(&alice).await;
    admin.patch(&path_of(&alice).await, json!({ "admin": false })).await.ok();
    assert!(refused(&hers).await);
}
