//! The second factor: codes from an authenticator app (RFC 6238), and recovery codes.

use std::fmt::Write;

use qrcodegen::{QrCode, QrCodeEcc};
use rusqlite::{Connection, params};
use serde::Serialize;
use totp_rs::{Builder, Totp};
use utoipa::ToSchema;

use super::User;
use super::throttle::Attempt;
use crate::base::clock::now_ms;
use crate::base::error::{Error, Result};
use crate::base::random;
use crate::store::db::Queries;
use crate::store::secrets::{Secret, Vault};

const CODE_DIGITS: usize = 6;
const RECOVERY_CODES: usize = 10;

/// What an authenticator app needs. It is shown this once.
#[derive(Serialize, ToSchema)]
pub struct Enrolment {
    /// Base32, for typing in.
    pub secret: String,
    /// The `otpauth://` address that the QR code holds.
    pub url: String,
    /// An SVG path on a square of `qr_size` units.
    pub qr_path: String,
    pub qr_size: i32,
}

/// Logging in is unchanged until `confirm` has shown that the app works.
pub fn begin(db: &Connection, vault: &Vault, user: &User) -> Result<Enrolment> {
    if is_on(db, &user.id)? {
        return Err(Error::Conflict("Two-step login is already on. Turn it off first.".into()));
    }
    let secret = Secret::new(totp_rs::Secret::new_stack(random::bytes()).to_base32());
    db.run(
        "REPLACE INTO totp (user_id, secret) VALUES (?, ?)",
        params![user.id, vault.seal(&place(&user.id), &secret)?],
    )?;
    let url = generator(&secret, &user.username)?.to_url().map_err(Error::internal)?;
    let qr = QrCode::encode_text(&url, QrCodeEcc::Low).map_err(Error::internal)?;
    let mut qr_path = String::new();
    for (x, y) in (0..qr.size()).flat_map(|y| (0..qr.size()).map(move |x| (x, y))) {
        if qr.get_module(x, y) {
            let _ = write!(qr_path, "M{x} {y}h1v1h-1z");
        }
    }
    Ok(Enrolment { secret: secret.expose().to_owned(), url, qr_path, qr_size: qr.size() })
}

/// Turns it on, and returns the recovery codes.
pub fn confirm(
    db: &Connection,
    vault: &Vault,
    user_id: &str,
    code: &Secret,
) -> Result<Vec<String>> {
    if db.run("UPDATE totp SET confirmed = 1 WHERE user_id = ? AND NOT confirmed", [user_id])? == 0
    {
        return Err(Error::Conflict("No set-up is under way. Start it again.".into()));
    }
    if !spend_app_code(db, vault, user_id, &normalised(code))? {
        return Err(Error::invalid(
            "The code is wrong. Check your device's clock, and enter the code that the app shows now.",
        ));
    }
    renew_recovery_codes(db, user_id)
}

/// The old ones stop working.
pub fn renew_recovery_codes(db: &Connection, user_id: &str) -> Result<Vec<String>> {
    if !is_on(db, user_id)? {
        return Err(Error::Conflict("Two-step login is off. Turn it on first.".into()));
    }
    db.run("DELETE FROM recovery_codes WHERE user_id = ?", [user_id])?;
    let make = |_| {
        let code = [(); 5].map(|()| hex::encode(random::bytes::<2>())).join("-");
        let hash = normalised(&Secret::new(code.clone())).digest();
        db.run(
            "INSERT INTO recovery_codes (user_id, code_hash) VALUES (?, ?)",
            params![user_id, hash],
        )
        .map(|_| code)
    };
    (0..RECOVERY_CODES).map(make).collect()
}

pub fn recovery_codes_left(db: &Connection, user_id: &str) -> Result<u32> {
    Ok(db.value("SELECT count(*) FROM recovery_codes WHERE user_id = ?", [user_id])?.unwrap_or(0))
}

pub fn remove(db: &Connection, user_id: &str) -> Result<()> {
    db.run("DELETE FROM totp WHERE user_id = ?", [user_id]).map(drop)
}

pub(super) fn is_on(db: &Connection, user_id: &str) -> Result<bool> {
    db.exists("SELECT 1 FROM totp WHERE user_id = ? AND confirmed", [user_id])
}

/// Takes an app's code or a recovery code, and each only once.
pub(super) fn spend(db: &Connection, vault: &Vault, user: &User, code: &Secret) -> Result<bool> {
    let code = normalised(code);
    if code.expose().len() > CODE_DIGITS {
        // Too long to guess, so never throttled: it works while someone is guessing app codes.
        let sql = "DELETE FROM recovery_codes WHERE user_id = ? AND code_hash = ?";
        return Ok(db.run(sql, params![user.id, code.digest()])? > 0);
    }
    let attempt = Attempt::at_code(db, &user.username)?;
    let right = spend_app_code(db, vault, &user.id, &code)?;
    if right {
        attempt.refund(db)?;
    }
    Ok(right)
}

fn spend_app_code(db: &Connection, vault: &Vault, user_id: &str, code: &Secret) -> Result<bool> {
    let sealed: Option<Vec<u8>> =
        db.value("SELECT secret FROM totp WHERE user_id = ?", [user_id])?;
    let secret = vault.unseal(&place(user_id), &sealed.unwrap_or_default()).map_err(|_| {
        Error::Unavailable(
            "This server's key no longer opens your authenticator's secret. Enter a recovery code, \
             or ask an admin to reset your account.".into(),
        )
    })?;
    let step = generator(&secret, "any")?.check(code.expose(), now_ms().unsigned_abs() / 1000);
    let sql = "UPDATE totp SET last_step = ?1 WHERE user_id = ?2 AND last_step < ?1";
    step.map_or(Ok(false), |step| Ok(db.run(sql, params![step, user_id])? > 0))
}

/// SHA-1, six digits and 30 seconds, which every app supports; a step either way is accepted.
fn generator(secret: &Secret, username: &str) -> Result<Totp> {
    Builder::new()
        .with_secret(totp_rs::Secret::try_from_base32(secret.expose()).map_err(Error::internal)?)
        .with_issuer(Some("Bulkhead"))
        .with_account_name(format!("{:.60}", username.replace(':', " ")))
        .build()
        .map_err(Error::internal)
}

/// Apps show `123 456`, and people copy recovery codes in either case.
fn normalised(code: &Secret) -> Secret {
    let kept = code.expose().chars().filter(char::is_ascii_alphanumeric);
    Secret::new(kept.map(|letter| letter.to_ascii_lowercase()).collect())
}

fn place(user_id: &str) -> String {
    format!("totp {user_id}")
}
