use bulkhead_tests::{Options, PASSWORD, Reply, Site, assert_has};
use futures_util::future::join_all;

use super::*;

fn behind_a_proxy() -> Options {
    Options { panel_toml: Some(r#"trusted_proxies = ["127.0.0.1"]"#.into()), ..Options::default() }
}

/// From a browser that has never been here, by way of a proxy.
async fn log_in_from(instance: &Instance, address: &str, name: &str, password: &str) -> u16 {
    let visitor = instance.visitor();
    let request = visitor.request(Method::POST, "/login").header("x-forwarded-for", address);
    visitor.send(request.json(&json!({ "username": name, "password": password }))).await.status
}

fn count(statuses: &[u16], status: u16) -> usize {
    statuses.iter().filter(|it| **it == status).count()
}

#[tokio::test]
async fn guessing_is_limited_across_restarts_and_alike_for_unknown_names() {
    let mut instance = Instance::start().await;
    instance.set_up().await;
    for name in ["admin", "nobody"] {
        // No proxy is trusted, so these addresses are only the guesser's word.
        let guess = async |n| log_in_from(&instance, &format!("192.0.2.{n}"), name, "guess").await;
        let statuses = join_all((0..15).map(guess)).await;
        assert_eq!((count(&statuses, 401), count(&statuses, 429)), (10, 5), "{name}");
    }
    instance.restart().await;
    assert_has(&instance.visitor().log_in("ADMIN", PASSWORD).await.body["detail"], "Try again in");

    database(&instance).execute("UPDATE throttle SET ends_at = ends_at - 900000", []).unwrap();
    instance.visitor().log_in("admin", PASSWORD).await.ok();
}

#[tokio::test]
async fn a_guesser_cannot_lock_the_victim_out() {
    let instance = Instance::start_with(behind_a_proxy()).await;
    let victim = instance.set_up().await;
    victim.post("/logout", json!({})).await.ok();
    join_all((0..10).map(|_| log_in_from(&instance, "127.0.0.1", "admin", "guess"))).await;
    assert_eq!(log_in_from(&instance, "127.0.0.1", "admin", PASSWORD).await, 429);

    // Her own browser gets in even from the guesser's address, and a new one from any other.
    victim.log_in("admin", PASSWORD).await.ok();
    assert_eq!(log_in_from(&instance, "192.0.2.2", "admin", PASSWORD).await, 200);
    // Being known as someone else is no help.
    let mallory = victim.add_user("mallory").await;
    assert_eq!(mallory.log_in("admin", PASSWORD).await.status, 429);
}

#[tokio::test]
async fn a_flood_of_logins_is_cut_off_and_chat_goes_on() {
    let site = Site::start_with(behind_a_proxy()).await;
    let chat = site.admin.new_chat().await;
    // The proxy adds the true address after whatever the guesser sent.
    let guess = async |n: u8| {
        log_in_from(&site.instance, &format!("10.0.0.{n}, 192.0.2.1"), &format!("u{n}"), "x").await
    };
    site.fake.push(Reply::new().text("Still here"));
    let (first, turn) = tokio::join!(join_all((0..55).map(guess)), site.admin.turn(&chat, "Hi"));
    assert_eq!(turn.text(), "Still here");
    let statuses = [first, join_all((55..110).map(guess)).await].concat();
    assert_eq!((count(&statuses, 401), count(&statuses, 429)), (100, 10));
    assert_eq!(audited(&site.instance, "login_failed").len(), 100);
}
