use std::process::Command;

use bulkhead_tests::{PASSWORD, assert_has};

use super::*;

/// RFC 6238 from Python's standard library, so that the panel is not checked against itself.
const AUTHENTICATOR: &str = "
import base64, hmac, sys, time
step = int(time.time()) // 30 + int(sys.argv[2])
mac = hmac.digest(base64.b32decode(sys.argv[1]), step.to_bytes(8, 'big'), 'sha1')
print('%06d' % (int.from_bytes(mac[mac[-1] & 15:][:4], 'big') % 2**31 % 10**6), end='')";

pub fn code(secret: &str, steps_ahead: i32) -> String {
    let arguments = ["-c", AUTHENTICATOR, secret, &steps_ahead.to_string()];
    String::from_utf8(Command::new("/usr/bin/python3").args(arguments).output().unwrap().stdout)
        .unwrap()
}

/// Returns the app's secret and the recovery codes.
pub async fn enrol(user: &Client) -> (String, Vec<String>) {
    let secret = text(&user.post("/me/totp", json!({ "password": PASSWORD })).await.ok()["secret"]);
    let codes = user.post("/me/totp/confirm", json!({ "code": code(&secret, 0) })).await.ok();
    (secret, codes["items"].as_array().unwrap().iter().map(text).collect())
}

pub async fn log_in_with(instance: &Instance, password: &str, code: &str) -> u16 {
    let body = json!({ "username": "admin", "password": password, "code": code });
    instance.visitor().post("/login", body).await.status
}

#[tokio::test]
async fn a_code_is_needed_beside_the_password_and_works_once() {
    let instance = Instance::start().await;
    let (admin, visitor) = (instance.set_up().await, instance.visitor());
    assert_eq!(admin.post("/me/totp", json!({ "password": "a guess" })).await.status, 403);
    let abandoned = admin.post("/me/totp", json!({ "password": PASSWORD })).await.ok();
    assert_has(&abandoned["url"], "otpauth://totp/Bulkhead:admin?");
    assert_eq!(admin.post("/me/totp/confirm", json!({ "code": "12" })).await.status, 400);
    instance.visitor().log_in("admin", PASSWORD).await.ok();

    let (secret, _) = enrol(&admin).await;
    assert_eq!(visitor.log_in("admin", PASSWORD).await.status, 428);
    assert_eq!(visitor.cookie(), "");
    let next = code(&secret, 1);
    assert_eq!(log_in_with(&instance, "a guess", &next).await, 401);
    assert_eq!(log_in_with(&instance, PASSWORD, &code(&secret, 20)).await, 401);
    assert_eq!(
        log_in_with(&instance, PASSWORD, &format!("{} {}", &next[..3], &next[3..])).await,
        200
    );
    assert_eq!(log_in_with(&instance, PASSWORD, &next).await, 401);
    assert_nowhere(&instance, &secret);

    assert_eq!(admin.post("/me/totp/off", json!({ "password": "a guess" })).await.status, 403);
    admin.post("/me/totp/off", json!({ "password": PASSWORD })).await.ok();
    visitor.log_in("admin", PASSWORD).await.ok();
}

#[tokio::test]
async fn guessing_codes_is_limited_and_a_recovery_code_still_works_once() {
    let instance = Instance::start().await;
    let admin = instance.set_up().await;
    let (secret, recovery) = enrol(&admin).await;
    for _ in 0..5 {
        assert_eq!(log_in_with(&instance, PASSWORD, &code(&secret, 20)).await, 401);
    }
    assert_eq!(log_in_with(&instance, PASSWORD, &code(&secret, 1)).await, 429);

    assert_eq!(log_in_with(&instance, PASSWORD, &recovery[0].to_uppercase()).await, 200);
    assert_eq!(log_in_with(&instance, PASSWORD, &recovery[0]).await, 401);
    assert_eq!(admin.get("/me").await.ok()["recovery_codes_left"], 9);
    assert_nowhere(&instance, &recovery[1].replace('-', ""));

    let renewed = admin.post("/me/totp/recovery-codes", json!({ "password": PASSWORD })).await.ok();
    assert_eq!(log_in_with(&instance, PASSWORD, &recovery[1]).await, 401);
    assert_eq!(log_in_with(&instance, PASSWORD, &text(&renewed["items"][0])).await, 200);
}
