use bulkhead_tests::{PASSWORD, Reply, Site, assert_has};

use super::*;

#[tokio::test]
async fn ending_a_login_ends_its_streams_and_no_others() {
    let site = Site::start().await;
    let (here, chat) = (&site.admin, site.admin.new_chat().await);
    let (leaving, lost) = (site.instance.visitor(), site.instance.visitor());
    leaving.log_in("admin", PASSWORD).await.ok();
    lost.log_in("admin", PASSWORD).await.ok();
    let mut kept = here.events(&chat).await;
    let mut ended = [leaving.events(&chat).await, lost.events(&chat).await];

    let logins = here.get("/me/logins").await.ok()["items"].take();
    let current: Vec<_> =
        logins.as_array().unwrap().iter().map(|it| it["current"] == true).collect();
    assert_eq!(current, [false, false, true]);
    leaving.post("/logout", json!({})).await.ok();
    here.delete(&format!("/me/logins/{}", text(&logins[0]["id"]))).await.ok();
    assert_eq!(lost.get("/me").await.status, 401);

    site.fake.push(Reply::new().text("Private"));
    here.say(&chat, "Hi").await;
    kept.finish().await;
    assert_eq!(kept.text(), "Private");
    for events in &mut ended {
        assert_eq!(events.next().await, None);
    }
}

#[tokio::test]
async fn a_token_acts_as_its_owner_until_revoked() {
    let site = Site::start().await;
    let (instance, alice) = (&site.instance, site.admin.add_user("alice").await);
    let (token, chat) = (new_token(&alice).await, alice.new_chat().await);
    let script = instance.visitor();
    let request = |method, path: &str| bearing(instance, &token, method, path);
    let mut events = Events::open(request(Method::GET, &format!("/chats/{chat}/events"))).await;
    site.fake.push(Reply::new().text("Hello"));
    let send = request(Method::POST, &format!("/chats/{chat}/messages"));
    script.send(send.json(&json!({ "text": "Hi" }))).await.ok();
    events.finish().await;
    assert_eq!(events.text(), "Hello");
    assert_eq!(get_with(instance, &token, "/admin/users").await.status, 403);

    for path in ["/me/tokens", "/me/password", "/me/totp", "/me/totp/off", "/me/sso/connect"] {
        let refused = script.send(request(Method::POST, path)).await;
        assert_has(&refused.body["detail"], "A token cannot");
    }
    let as_cookie =
        script.request(Method::GET, "/me").header("cookie", format!("bulkhead_login={token}"));
    assert_eq!(script.send(as_cookie).await.status, 401);

    let listed = alice.get("/me/tokens").await;
    assert!(!listed.text().contains(&token));
    assert_nowhere(instance, &token);
    let listed = &listed.ok()["items"][0];
    assert!(listed["used_at"].is_i64());
    alice.delete(&format!("/me/tokens/{}", text(&listed["id"]))).await.ok();
    until_ended(events).await;
    assert_has(&get_with(instance, &token, "/me").await.body["detail"], "revoked");
}

#[tokio::test]
async fn every_token_expires() {
    let instance = Instance::start().await;
    let admin = instance.set_up().await;
    for days in [0, 367] {
        let refused = admin.post("/me/tokens", json!({ "name": "x", "days": days })).await;
        assert_has(&refused.body["detail"], "1 to 366 days");
    }
    let token = new_token(&admin).await;
    get_with(&instance, &token, "/me").await.ok();
    let age = "UPDATE logins SET expires_at = expires_at - 90 * 86400000 WHERE kind = 'token'";
    database(&instance).execute(age, []).unwrap();
    assert_eq!(get_with(&instance, &token, "/me").await.status, 401);
}

#[tokio::test]
async fn a_proxys_own_authorization_header_is_ignored() {
    let instance = Instance::start().await;
    let admin = instance.set_up().await;
    admin.send(admin.request(Method::GET, "/me").basic_auth("proxy", Some("password"))).await.ok();
    admin.send(admin.request(Method::GET, "/me").bearer_auth("a.b.c")).await.ok();
}

#[tokio::test]
async fn a_page_of_one_user_cannot_act_with_the_cookie_of_the_next() {
    let instance = Instance::start().await;
    let admin = instance.set_up().await;
    let alice = admin.add_user("alice").await;
    for (page_of, status) in [(&admin, 401), (&alice, 201)] {
        let request = alice.request(Method::POST, "/projects").json(&json!({ "name": "Plans" }));
        assert_eq!(
            alice.send(request.header("bulkhead-user", id_of(page_of).await)).await.status,
            status
        );
    }
    assert_eq!(alice.get("/projects").await.ok()["items"].as_array().unwrap().len(), 1);
}
