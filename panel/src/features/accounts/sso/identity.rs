//! Which account the provider's claims lead to, and what they change about it.

use rusqlite::Connection;
use serde_json::{Value, json};

use super::config::SsoOptions;
use super::provider::Claims;
use crate::base::error::{Error, Result};
use crate::base::random;
use crate::features::accounts::manage::{self, AccountChange};
use crate::features::accounts::{User, Visitor, groups};
use crate::store::audit;
use crate::store::db::Queries;

const GOOGLE: &str = "https://accounts.google.com";
const GOOGLE_DOMAINS: [&str; 2] = ["@gmail.com", "@googlemail.com"];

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
    check_admitted(options, claims, claimed.as_deref())?;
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
    follow_provider(db, visitor, options, User::load(db, &id)?, claimed.as_deref())
}

/// At every login, so that it also shuts out those who already have an account.
fn check_admitted(options: &SsoOptions, claims: &Claims, claimed: Option<&[String]>) -> Result<()> {
    match claimed {
        _ if options.required_group.is_empty() => {}
        Some(groups) if groups.contains(&options.required_group) => {}
        Some(_) => return Err(refusal("You are not in the group that may use Bulkhead")),
        None => {
            return Err(Error::Forbidden(
                "You are in too many groups for the provider to list. An admin must have it send only the groups that are assigned to this application.".into(),
            ));
        }
    }
    if options.email_domains.is_empty() {
        return Ok(());
    }
    let email = verified_email(options, claims)
        .ok_or_else(|| refusal("The provider has not verified your mail address"))?;
    let domain = email.rsplit_once('@').unwrap_or_default().1.to_lowercase();
    if !options.email_domains.contains(&domain) {
        return Err(refusal(&format!(
            "The address {email:.254} is not at a domain that may use Bulkhead"
        )));
    }
    Ok(())
}

/// Entra says it as `xms_edov`. Google also calls an address verified that a private account was
/// once opened with, and vouches only for its own domains and for those that it names in `hd`.
fn verified_email<'a>(options: &SsoOptions, claims: &'a Claims) -> Option<&'a str> {
    let Some(email) = text(claims, "email") else {
        // Entra gives someone without a mailbox only this.
        let name = text(claims, "preferred_username");
        return name.filter(|name| options.trust_emails && name.contains('@'));
    };
    let said = claims.get("email_verified").or(claims.get("xms_edov"));
    let verified =
        said.is_some_and(|it| it == true || it == "true" || it == "True" || it == "1" || it == 1);
    let is_googles = |domain| email.to_lowercase().ends_with(domain);
    let private = options.issuer == GOOGLE
        && !claims.contains_key("hd")
        && !GOOGLE_DOMAINS.into_iter().any(is_googles);
    (options.trust_emails || (verified && !private)).then_some(email)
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
        // An address that is only claimed must not take the name that its owner will come with.
        let name = match name.split_once('@').filter(|_| verified_email(options, claims).is_none())
        {
            Some((before, _)) => format!("{before:.40}-{}", hex::encode(random::bytes::<2>())),
            None => name.to_owned(),
        };
        return Ok(User::create(db, &name, None, false)?.id);
    };
    let username = &existing.username;
    if manage::account(db, &existing.id)?.has_sso {
        return Err(Error::Conflict(format!(
            "There is already an account named {username}, connected to another identity. Ask an admin."
        )));
    }
    // Open WebUI gives those who sign on a random password. Any other may be a squatter's.
    let unclaimed = "id = ? AND (password_hash IS NULL OR password_hash GLOB '$2*')";
    if !db.exists(&format!("SELECT 1 FROM users WHERE {unclaimed}"), [&existing.id])? {
        return Err(Error::Conflict(format!(
            "There is already an account named {username}. Log in to it with its password, and connect it in its settings."
        )));
    }
    if verified_email(options, claims).is_none() {
        return Err(Error::Conflict(format!(
            "There is already an account named {username}, but the provider does not say that this is your verified address. An admin must have it say so, or trust its addresses in the sign-on settings."
        )));
    }
    db.run(&format!("UPDATE users SET password_hash = NULL WHERE {unclaimed}"), [&existing.id])?;
    Ok(existing.id)
}

fn follow_provider(
    db: &Connection,
    visitor: &Visitor,
    options: &SsoOptions,
    before: User,
    claimed: Option<&[String]>,
) -> Result<User> {
    // Unknown groups are not "no groups", so nothing changes. The log tells the admin why.
    let Some(claimed) = claimed else {
        audit::record(
            db,
            visitor.acting_as(Some(&before.id)),
            "sso_groups_unknown",
            &before.id,
            json!({}),
        )?;
        return Ok(before);
    };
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
/// `None` if the provider says that it has left them out, as Entra does past 200 groups.
fn claimed_groups(claims: &Claims, claim: &str) -> Option<Vec<String>> {
    let elsewhere = claims.get("_claim_names").is_some_and(|names| names.get(claim).is_some())
        || (claim == "groups" && claims.contains_key("hasgroups"));
    let nested = || {
        let (first, rest) = claim.split_once('.')?;
        rest.split('.').try_fold(claims.get(first)?, |value, key| value.get(key))
    };
    match claims.get(claim).or_else(nested) {
        Some(Value::Array(names)) => {
            Some(names.iter().filter_map(Value::as_str).map(Into::into).collect())
        }
        Some(Value::String(name)) => Some(vec![name.clone()]),
        _ => (!elsewhere).then(Vec::new),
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
        let found = |claim| claimed_groups(claims.as_object().unwrap(), claim).unwrap();
        assert_eq!(found("groups"), ["a", "b"]);
        assert_eq!(found("role"), ["c"]);
        assert_eq!(found("realm_access.roles"), ["d"]);
        assert_eq!(found("https://example.com/groups"), ["e"]);
        assert!(found("realm_access.other").is_empty());
    }

    #[test]
    fn google_vouches_only_for_the_addresses_that_it_manages() {
        let options = SsoOptions { issuer: GOOGLE.into(), ..SsoOptions::default() };
        let vouches = |mut claims: Value| {
            claims["email_verified"] = true.into();
            verified_email(&options, claims.as_object().unwrap()).is_some()
        };
        assert!(vouches(json!({ "email": "a@example.com", "hd": "example.com" })));
        assert!(vouches(json!({ "email": "a@Gmail.com" })));
        assert!(!vouches(json!({ "email": "a@example.com" })));
    }
}
