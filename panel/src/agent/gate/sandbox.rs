//! The policy for a sandbox that is running: what it may reach, and what it must ask for first.

use rusqlite::Connection;
use serde_json::json;

use super::approvals::{self, Approval};
use super::question::{Question, Reason, Terms};
use super::{grants, rules};
use crate::base::error::Result;
use crate::base::target::Target;
use crate::exec::{Purpose, Reach, Ruling, TunnelPolicy, TunnelSpec, Want};
use crate::features::accounts::User;
use crate::features::chats::{Chat, OwnedChat};
use crate::net::gateway::credentials::Git;
use crate::store::settings::{Capability, Settings};

pub const POLICY: TunnelPolicy = TunnelPolicy { reach, ruling };

/// Whether a sandbox may connect to `target`. A server's hosts are fixed until the server ends.
fn reach(db: &Connection, tunnel: &TunnelSpec, target: &Target) -> Result<Option<Reach>> {
    if !tunnel.hosts.contains(target) {
        return Ok(None);
    }
    let settings = Settings::load(db)?;
    // A command's approval lasts only while the settings allow it.
    let revocable = tunnel.purpose == Purpose::Command;
    if revocable {
        let user = User::find_active(db, &tunnel.user_id)?;
        let may_run = user.is_some_and(|it| it.may_use(Capability::Commands, &settings).is_ok());
        if !may_run || !settings.commands.network_hosts.contains(target) {
            return Ok(None);
        }
    }
    // Whoever controls a public name could point it inwards, so that takes a listing of its own.
    let may_be_private = target.is_local_by_name();
    Ok(Some(Reach { private_hosts: settings.web.private_hosts, may_be_private, revocable }))
}

fn ruling(db: &Connection, tunnel: &TunnelSpec, want: &Want) -> Result<Ruling> {
    // An admin began it, and it has no workspace to tell of.
    if let (Purpose::Install, Want::Packages { .. }) = (tunnel.purpose, want) {
        return Ok(Ruling::Allow);
    }
    let (chat, settings) =
        (OwnedChat::check(db, &tunnel.user_id, &tunnel.subject)?, Settings::load(db)?);
    let user = User::find_active(db, &tunnel.user_id)?;
    let Some(user) = user.filter(|it| it.may_use(Capability::Commands, &settings).is_ok()) else {
        return Ok(Ruling::Refuse("Commands are switched off for this user.".into()));
    };
    if Chat::load(db, &chat)?.options.disabled.contains(&Capability::Commands) {
        return Ok(Ruling::Refuse("Commands are switched off in this chat.".into()));
    }
    if matches!(want, Want::Packages { .. }) && !settings.packages.in_chats {
        return Ok(Ruling::Refuse(
            "Installing packages in chats is switched off on this site. An admin can switch it on."
                .into(),
        ));
    }
    let is_granted = !grants::matching(db, &chat, &question(want, &user, &settings))?.is_empty();
    Ok(if is_granted { Ruling::Allow } else { Ruling::Ask })
}

/// Stores the question, which no call of the model's waits for.
pub fn ask(db: &Connection, chat: &OwnedChat, want: &Want) -> Result<Approval> {
    let question = question(want, &User::load(db, chat.user_id())?, &Settings::load(db)?);
    approvals::ask_for_sandbox(db, chat, question)
}

/// A push is asked about each time.
fn question(want: &Want, user: &User, settings: &Settings) -> Question {
    let (tool, reason, scope, terms) = match want.clone() {
        Want::Packages { first, hosts } => {
            let terms = Terms { packages: vec![first], hosts, ..Terms::default() };
            ("packages", Reason::Install, Some(String::new()), terms)
        }
        Want::Git(Git { repository, changes }) => {
            let terms = Terms { repository: Some(repository.clone()), changes, ..Terms::default() };
            match terms.changes.is_empty() {
                true => ("git_fetch", Reason::Fetch, Some(repository), terms),
                false => ("git_push", Reason::Push, None, terms),
            }
        }
    };
    Question {
        scope: scope.filter(|_| !rules::asks_about_each_command(settings, user)),
        terms,
        ..Question::new(tool, json!({}), reason)
    }
}
