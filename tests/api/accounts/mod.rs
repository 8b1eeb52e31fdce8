//! Users, groups, the ways in, and the audit log.

mod audit;
mod joining;
mod logins;
mod rescue;
mod sso;
mod throttle;
pub(super) mod totp;
mod users;

use std::fs;

use bulkhead_tests::{Client, Events, Instance, Response};
use reqwest::{Method, RequestBuilder};
use rusqlite::Connection;
use serde_json::{Value, json};

/// From the C library's crypt(3), for the password "U*U".
const BCRYPT: &str = "$2a$05$CCCCCCCCCCCCCCCCCCCCC.E5YPO9kmyuRGyh0XouQYb4YMJKvyOeW";

fn database(instance: &Instance) -> Connection {
    Connection::open(instance.data_dir().join("panel/bulkhead.db")).unwrap()
}

/// Fails if the text is in any file of the panel's, or in the log.
#[track_caller]
fn assert_nowhere(instance: &Instance, text: &str) {
    for file in fs::read_dir(instance.data_dir().join("panel")).unwrap().flatten() {
        let bytes = fs::read(file.path()).unwrap_or_default();
        assert!(!String::from_utf8_lossy(&bytes).contains(text), "{text} is in {file:?}");
    }
    assert!(!instance.log().contains(text), "{text} is in the log");
}

/// The audit log's entries of one action, as `[username, target, detail]`.
fn audited(instance: &Instance, action: &str) -> Vec<Value> {
    let sql = "SELECT json_array(username, target, json(detail)) FROM audit WHERE action = ?";
    let db = database(instance);
    let mut query = db.prepare(sql).unwrap();
    query.query_map([action], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text")).to_owned()
}

/// Their address under `/admin/users`.
async fn path_of(user: &Client) -> String {
    format!("/admin/users/{}", id_of(user).await)
}

async fn id_of(user: &Client) -> String {
    user.get("/me").await.id()
}

async fn new_token(user: &Client) -> String {
    text(&user.post("/me/tokens", json!({ "name": "script" })).await.ok()["token"])
}

fn bearing(instance: &Instance, token: &str, method: Method, path: &str) -> RequestBuilder {
    instance.visitor().bare(method, &format!("/api/v1{path}")).bearer_auth(token)
}

async fn get_with(instance: &Instance, token: &str, path: &str) -> Response {
    instance.visitor().send(bearing(instance, token, Method::GET, path)).await
}

async fn until_ended(mut events: Events) {
    while events.next().await.is_some() {}
}
