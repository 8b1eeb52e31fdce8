//! The policy: what each call needs, given how things stand now.

use rusqlite::Connection;

use super::approvals::{Question, Reason};
use super::{Call, Facts, LoadSkill, Proposal, ReadSkillFile, RunSkillScript, Terms, permit};
use crate::base::error::Result;
use crate::base::target::Target;
use crate::exec::{Purpose, Reach, TunnelSpec};
use crate::features::accounts::User;
use crate::features::mcp::Ask;
use crate::features::skills::UsableSkill;
use crate::features::web::provenance::{self, Origin};
use crate::store::settings::{Capability, Settings};

const MAX_SUBAGENTS_PER_TURN: usize = 4;
/// Which link a model picks can spell out a little of what it has read.
const LINKS_PER_PRIVATE_TURN: usize = 3;

pub(super) enum Rule {
    Run,
    /// Runs, and uses up one of the links that a turn may follow unasked.
    RunRationed,
    Ask(Question),
    Refuse(String),
}

pub(super) fn rule_for(
    db: &Connection,
    facts: &Facts,
    proposal: &Proposal,
    call: &Call,
) -> Result<Rule> {
    if let Err(why) = facts.may_use(call.capability()) {
        return Ok(Rule::Refuse(why));
    }
    let always_ask = |reason| Rule::Ask(proposal.question(reason, None));
    let ask = |reason, scope: &str| match facts.user.preferences.ask_every_time {
        true => always_ask(Reason::YouChoseAlways),
        false => Rule::Ask(proposal.question(reason, Some(scope.to_owned()))),
    };
    let ask_on = |terms, reason| Rule::Ask(Question { terms, ..proposal.question(reason, None) });
    let commands = &facts.settings.commands;

    Ok(match call {
        // These stay inside the workspace, and their changes can be undone.
        Call::WorkspaceList(_)
        | Call::WorkspaceRead(_)
        | Call::WorkspaceWrite(_)
        | Call::WorkspaceEdit(_)
        | Call::WorkspaceDelete(_) => Rule::Run,

        // Fixed converters, in a sandbox.
        Call::ConvertFile(_) => Rule::Run,

        Call::LoadSkill(LoadSkill { skill, .. })
        | Call::ReadSkillFile(ReadSkillFile { skill, .. })
        | Call::RunSkillScript(RunSkillScript { skill, .. })
            if let Err(why) = UsableSkill::pick(&facts.skills.usable, skill) =>
        {
            Rule::Refuse(why.to_string())
        }
        Call::LoadSkill(_) | Call::ReadSkillFile(_) => Rule::Run,
        // An admin chose the code, and the model only its arguments.
        Call::RunSkillScript(_) => match facts.may_use(Capability::Commands) {
            Err(why) => Rule::Refuse(why),
            Ok(()) if commands.always_ask => always_ask(Reason::AdminChoseAlways),
            Ok(()) if facts.user.preferences.ask_every_time => always_ask(Reason::YouChoseAlways),
            Ok(()) => Rule::Run,
        },

        Call::ProjectSearch(_) | Call::ProjectRead(_) if facts.project.is_none() => Rule::Refuse(
            "This chat is in no project, or its project is no longer shared with the user.".into(),
        ),
        Call::ProjectSearch(_) | Call::ProjectRead(_) => Rule::Run,

        // The query goes to the admin's own choice of engine.
        Call::WebSearch(_) => Rule::Run,
        Call::WebFetch(fetch) if fetch.reads_on() => Rule::Run,
        Call::WebFetch(fetch) => match provenance::origin(db, &proposal.chat, &fetch.url)? {
            Some(Origin::Typed) => Rule::Run,
            Some(Origin::Found) if !facts.chat.read_private => Rule::Run,
            Some(Origin::Found)
                if permit::rationed_this_turn(db, proposal)? < LINKS_PER_PRIVATE_TURN =>
            {
                Rule::RunRationed
            }
            Some(Origin::Found) => ask(Reason::ManyLinks, fetch.url.host()),
            None => ask(Reason::UnknownAddress, fetch.url.host()),
        },

        Call::SpawnSubagent(_)
            if permit::issued_this_turn(db, proposal)? >= MAX_SUBAGENTS_PER_TURN =>
        {
            Rule::Refuse(format!(
                "A turn can start at most {MAX_SUBAGENTS_PER_TURN} subagents. Do the rest yourself."
            ))
        }
        Call::SpawnSubagent(_) => Rule::Run,

        Call::Mcp(call) => match call.tool.as_ref().map(|tool| tool.ask) {
            None | Some(Ask::Off) => Rule::Refuse("That tool is not available.".into()),
            Some(Ask::Always) => always_ask(Reason::AdminChoseAlways),
            Some(Ask::Never) if !facts.user.preferences.ask_every_time => Rule::Run,
            Some(Ask::Never | Ask::Default) => ask(Reason::McpTool, ""),
        },

        // Both send something off the host, so no setting or earlier answer skips the question.
        Call::InstallPackages(install) => {
            let packages = install.list.iter().flat_map(|list| list.specs()).collect();
            ask_on(Terms { packages, ..Terms::default() }, Reason::Install)
        }
        Call::RunCommand(command) if command.wants_network() => {
            ask_on(command.terms.clone(), Reason::Network)
        }
        Call::RunCommand(_) if commands.always_ask => always_ask(Reason::AdminChoseAlways),
        Call::RunCommand(_) if commands.confirm || facts.user.preferences.ask_every_time => {
            ask(Reason::Command, "")
        }
        Call::RunCommand(_) => Rule::Run,
    })
}

/// Whether a sandbox may connect to `target`. A server's hosts are fixed until the server ends.
pub fn tunnel_reach(
    db: &Connection,
    tunnel: &TunnelSpec,
    target: &Target,
) -> Result<Option<Reach>> {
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
    let may_be_private = tunnel.purpose == Purpose::Install || target.is_local_by_name();
    Ok(Some(Reach { private_hosts: settings.web.private_hosts, may_be_private, revocable }))
}
