//! Getting in with a password, and making an account of one's own.

use rusqlite::Connection;
use serde::Deserialize;
use serde_json::json;
use utoipa::ToSchema;

use super::throttle::{self, Attempt};
use super::{Accounts, PasswordHash, User, Visitor, invitations, logins, manage, totp, users};
use crate::base::error::{Error, Result};
use crate::store::audit;
use crate::store::db::Queries;
use crate::store::secrets::Secret;
use crate::store::settings::{Settings, SignUp};

const INACTIVE: &str = "This account is not active. Ask an admin to activate it.";

#[derive(Deserialize, ToSchema)]
pub struct Credentials {
    pub username: String,
    pub password: Secret,
    /// From the authenticator app, or a recovery code.
    pub code: Option<Secret>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Application {
    pub username: String,
    pub password: Secret,
    /// The token in an invitation's link.
    pub invitation: Option<Secret>,
}

/// A login that has begun, with the values of its two cookies.
pub struct NewLogin {
    pub user: User,
    pub login: Secret,
    pub browser: Secret,
}

/// The password was right, a moment ago.
pub struct VerifiedPassword {
    user_id: String,
    checked: PasswordHash,
    keep: PasswordHash,
}

pub fn admit(db: &Connection, user: User, visitor: &Visitor, method: &str) -> Result<NewLogin> {
    if !user.active {
        return Err(Error::Unauthenticated(INACTIVE.into()));
    }
    let login = logins::begin(db, &user.id, visitor, method)?;
    Ok(NewLogin { login, browser: throttle::remember_browser(db, &user.id, visitor)?, user })
}

impl Accounts {
    /// `None` if the password is right and a code is still needed.
    pub async fn log_in(
        &self,
        visitor: Visitor,
        Credentials { username, password, code }: Credentials,
    ) -> Result<Option<NewLogin>> {
        let proof = self.check_password(&visitor, &username, password).await?;
        let proof = proof
            .ok_or_else(|| Error::Unauthenticated("The username or password is wrong.".into()))?;
        let vault = self.vault.clone();
        // A refusal is the inner error, so that its count and its audit entry are kept.
        let outcome = self.db.write(move |db| {
            let user = proof.redeem(db)?;
            let refuse = |cause, message: &str| {
                record_failure(db, &visitor, Some(&user.id), cause)?;
                Ok(Err(Error::Unauthenticated(message.into())))
            };
            let method = match code {
                _ if !user.active => return refuse("inactive", INACTIVE),
                _ if !totp::is_on(db, &user.id)? => "password",
                None => return Ok(Ok(None)),
                Some(code) if totp::spend(db, &vault, &user, &code)? => "password and code",
                Some(_) => {
                    return refuse("code", "The code is wrong or was used. Enter the next one.");
                }
            };
            admit(db, user, &visitor, method).map(Some).map(Ok)
        });
        outcome.await?
    }

    /// For a change that whoever finds an open browser must not be able to make.
    pub async fn confirm(
        &self,
        visitor: &Visitor,
        user: &User,
        password: Secret,
    ) -> Result<VerifiedPassword> {
        let proof = self.check_password(visitor, &user.username, password).await?;
        proof.ok_or_else(|| Error::Forbidden("The current password is wrong.".into()))
    }

    async fn check_password(
        &self,
        visitor: &Visitor,
        username: &str,
        password: Secret,
    ) -> Result<Option<VerifiedPassword>> {
        let (username, from) = (users::canonical(username), visitor.clone());
        let begun = self.db.write(move |db| {
            let attempt = Attempt::at_password(db, &from, &username)?;
            let user_id = User::find_by_name(db, &username)?.map(|user| user.id);
            let stored = users::password_of(db, user_id.as_deref().unwrap_or_default())?;
            let decoy =
                db.value("SELECT password_hash FROM users WHERE password_hash GLOB '$2*'", [])?;
            Ok((attempt, user_id, stored, decoy.map(PasswordHash)))
        });
        let (attempt, user_id, stored, decoy) = begun.await?;
        let verdict = self.hasher.verify(password, stored.clone(), decoy).await;

        let (wrong, from, id) = (matches!(verdict, Ok(None)), visitor.clone(), user_id.clone());
        let settled = self.db.write(move |db| {
            if wrong {
                record_failure(db, &from, id.as_deref(), "password")
            } else {
                attempt.refund(db)
            }
        });
        settled.await?;
        let proven = user_id.zip(stored).zip(verdict?);
        Ok(proven.map(|((user_id, checked), keep)| VerifiedPassword { user_id, checked, keep }))
    }

    /// `None` if the new account waits for an admin.
    pub async fn sign_up(
        &self,
        visitor: Visitor,
        Application { username, password, invitation }: Application,
    ) -> Result<Option<NewLogin>> {
        // Checked before the hashing too, so that a closed door costs nothing.
        let (from, token) = (visitor.clone(), invitation.clone());
        let allowed = self.db.write(move |db| match token {
            Some(token) => invitations::find(db, &token).map(drop),
            None => open_sign_up(db).and_then(|_| Attempt::at(db, &from, "sign-up")).map(drop),
        });
        allowed.await?;
        let hash = self.hasher.hash_new(password).await?;
        let made = self.db.write(move |db| {
            let invitation = invitation.map(|token| invitations::find(db, &token)).transpose()?;
            let (user, waits) = match &invitation {
                Some(invitation) => (invitation.accept(db, &username, &hash)?, false),
                None => {
                    let waits = open_sign_up(db)? == SignUp::Approval;
                    (User::create(db, &username, Some(&hash), false)?, waits)
                }
            };
            let detail = json!({ "invitation": invitation.map(|it| it.id), "admin": user.admin });
            audit::record(db, visitor.acting_as(Some(&user.id)), "signed_up", &user.id, detail)?;
            if waits {
                return manage::hold_for_approval(db, &user.id).map(|()| None);
            }
            admit(db, user, &visitor, "sign-up").map(Some)
        });
        made.await
    }
}

impl VerifiedPassword {
    /// Fails if the password was changed while it was being checked.
    pub fn redeem(self, db: &Connection) -> Result<User> {
        if users::password_of(db, &self.user_id)?.as_ref() != Some(&self.checked) {
            return Err(Error::Unauthenticated("The password has just changed. Try again.".into()));
        }
        if self.keep != self.checked {
            users::store_password(db, &self.user_id, &self.keep)?;
        }
        User::load(db, &self.user_id)
    }
}

/// An unknown name is left out of the entry: it may be a password, typed in the wrong field.
pub fn record_failure(
    db: &Connection,
    visitor: &Visitor,
    user_id: Option<&str>,
    cause: &str,
) -> Result<()> {
    let detail = json!({ "cause": cause });
    audit::record(db, visitor.acting_as(user_id), "login_failed", "", detail).map(drop)
}

fn open_sign_up(db: &Connection) -> Result<SignUp> {
    match Settings::load(db)?.accounts.sign_up {
        SignUp::Closed => {
            Err(Error::Forbidden("Sign-up is closed. Ask an admin for an invitation.".into()))
        }
        open => Ok(open),
    }
}
