//! Which account the provider's claims lead to, and what they change about it.

use rusqlite::Connection;
use serde_json::{Value, json};

use super::config::SsoOptions;
use super::provider::Claims;
use crate::base::error::{Error, Result};
use crate::features::accounts::manage::{self, AccountChange};
use crate::features::accounts::{User, Visitor, groups};
use crate::store::audit;
use crate::store::db::Queries;

/// A person is their issuer and subject. Names and addresses change hands, so after the first
/// time they decide nothing.
pub(super) fn account_for(
    db: &Connection,
    visitor: &Visitor,
    options: &SsoOptions,
    claims: &Claims,
    connect: Option<String>,
) -> Result<User> {
    let subject =
        text(claims, "sub").ok_or_else(|| refusal("The provider did not say who you are"))?;
    let claimed = claimed_groups(claims, &options.groups_claim);
    if !options.required_group.is_empty() && !claimed.contains(&options.required_group) {
        return Err(refusal("You are not in the group that may use Bulkhead"));
    }
    let known: Option<String> = db.value(
        "SELECT user_id FROM sso_identities WHERE issuer = ? AND subject = ?",
        [&options.issuer, subject],
    )?;
    let id = match (known, connect) {
        (Some(known), Some(own)) if known != own => {
            return Err(refusal("That identity is already connected to another account"));
        }
        (Some(known), _) => known,
        (None, own) => {
            let id = own.map_or_else(|| newcomer(db, options, claims), Ok)?;
            db.run(
                "REPLACE INTO sso_identities (user_id, issuer, subject) VALUES (?, ?, ?)",
                [&id, &options.issuer, subject],
            )?;
            let detail = json!({ "issuer": options.issuer, "subject": subject });
            audit::record(db, visitor.acting_as(Some(&id)), "sso_connected", &id, detail)?;
            id
        }
    };
    follow_provider(db, visitor, options, User::load(db, &id)?, &claimed)
}

pub fn disconnect(db: &Connection, user_id: &str) -> Result<()> {
    db.run("DELETE FROM sso_identities WHERE user_id = ?", [user_id]).map(drop)
}

/// An existing account is taken only if it was made for this: it has no other way in, or only
/// an imported password that was never used here, and its name is an address that the provider
/// has verified.
fn newcomer(db: &Connection, options: &SsoOptions, claims: &Claims) -> Result<String> {
    let email = text(claims, "email");
    let name = email.or(text(claims, "preferred_username")).or(text(claims, "sub"));
    let name = name.unwrap_or_default();
    let Some(existing) = User::find_by_name(db, name)? else {
        if !options.create_accounts {
            return Err(refusal(&format!("There is no account for {name:.254}")));
        }
        return Ok(User::create(db, name, None, false)?.id);
    };
    let verified = claims.get("email_verified").is_some_and(|it| it == true || it == "true");
    if email.is_some() && verified && !manage::account(db, &existing.id)?.has_sso {
        // Open WebUI gives those who sign on a random password. Any other may be a squatter's.
        let sql = "UPDATE users SET password_hash = NULL
                   WHERE id = ? AND (password_hash IS NULL OR password_hash GLOB '$2*')";
        if db.run(sql, [&existing.id])? > 0 {
            return Ok(existing.id);
        }
    }
    Err(Error::Conflict(format!(
        "There is already an account named {}. Log in to it with its password, and connect it in its settings.",
        existing.username
    )))
}

fn follow_provider(
    db: &Connection,
    visitor: &Visitor,
    options: &SsoOptions,
    before: User,
    claimed: &[String],
) -> Result<User> {
    groups::follow_provider(db, &before.id, claimed)?;
    if !options.admin_group.is_empty() && !manage::is_last_admin(db, &before)? {
        let admin = Some(claimed.contains(&options.admin_group));
        manage::change(db, &before.id, &AccountChange { admin, ..AccountChange::default() })?;
    }
    let user = User::load(db, &before.id)?;
    if (user.admin, &user.groups) != (before.admin, &before.groups) {
        let detail = json!({ "admin": user.admin, "groups": user.groups });
        audit::record(db, visitor.acting_as(Some(&user.id)), "sso_mapped", &user.id, detail)?;
    }
    Ok(user)
}

/// The whole name is tried first, since some providers name their claims like web addresses.
fn claimed_groups(claims: &Claims, claim: &str) -> Vec<String> {
    let nested = || {
        let (first, rest) = claim.split_once('.')?;
        rest.split('.').try_fold(claims.get(first)?, |value, key| value.get(key))
    };
    match claims.get(claim).or_else(nested) {
        Some(Value::Array(names)) => {
            names.iter().filter_map(Value::as_str).map(Into::into).collect()
        }
        Some(Value::String(name)) => vec![name.clone()],
        _ => Vec::new(),
    }
}

fn text<'a>(claims: &'a Claims, name: &str) -> Option<&'a str> {
    claims.get(name)?.as_str().filter(|text| !text.is_empty())
}

fn refusal(cause: &str) -> Error {
    Error::Forbidden(format!("{cause}. Ask an admin."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn groups_are_found_in_the_shapes_that_providers_use() {
        let claims = json!({
            "groups": ["a", 1, "b"], "role": "c", "realm_access": { "roles": ["d"] },
            "https://example.com/groups": ["e"],
        });
        let found = |claim| claimed_groups(claims.as_object().unwrap(), claim);
        assert_eq!(found("groups"), ["a", "b"]);
        assert_eq!(found("role"), ["c"]);
        assert_eq!(found("realm_access.roles"), ["d"]);
        assert_eq!(found("https://example.com/groups"), ["e"]);
        assert!(found("realm_access.other").is_empty());
    }
}
