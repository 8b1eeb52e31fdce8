//! The policy: which tools a chat has, and what each call needs.
//!
//! A tool only says which `Group` it is in and which `Action` a call would be.

use std::collections::HashSet;

use rusqlite::Connection;
use serde_json::{Map, Value};

use super::facts::{Agent, Facts};
use super::grants::{self, Allowed};
use super::permit::{self, AllowedBy};
use super::proposal::Proposal;
use super::prose;
use super::question::{Question, Reason, Terms};
use super::request::Request;
use super::targets::{self, Argument, Targets};
use crate::base::error::Result;
use crate::base::target::Target;
use crate::base::text;
use crate::exec::tunnel::hosts_with_credentials;
use crate::features::accounts::User;
use crate::features::chats::{self, OwnedChat};
use crate::features::computers::View;
use crate::features::mcp::{self, Ask, Callable};
use crate::features::projects::ChatProject;
use crate::features::skills::{ChatSkills, UsableSkill};
use crate::features::web::provenance::{self, Origin};
use crate::features::web::{WebAddress, copies};
use crate::features::workspaces::Fingerprint;
use crate::store::settings::{Capability, Limits, Settings};

const MAX_SUBAGENTS_PER_TURN: usize = 4;
// Which address a model picks can spell out a little of what it has read, so each kind is rationed.
const LINKS_PER_TURN: usize = 3;
const SEARCH_RESULTS_PER_TURN: usize = 20;
const TYPED_ADDRESSES_PER_TURN: usize = 8;
/// For this long a page is read from the chat's copy, unless the person sends its address again.
pub const COPY_IS_FRESH_MS: i64 = 15 * 60 * 1000;
/// A longer message is taken for a paste: private, and not the person's own words.
const MAX_TYPED_CHARS: usize = 1000;
/// A refusal may quote the model's own text, which can be long.
const MAX_QUOTED_CHARS: usize = 500;

/// Tools that a chat has or lacks together.
#[derive(Clone, Copy)]
pub enum Group {
    Commands,
    /// For what runs in the background of the chat's computer.
    Processes,
    Files,
    Conversion,
    Images,
    Project,
    Skills,
    SkillScripts,
    Subagents,
    Memory,
    /// Offered only to someone who has notes.
    Notes,
    WebSearch,
    WebPages,
    Mcp,
    /// Offered only when the MCP tools are too many to send.
    ToolSearch,
}

/// What a call would do.
pub enum Action<'a> {
    /// Replaces a file, and learns nothing of what it held.
    WriteFile,
    /// Reads, edits or deletes files of the workspace.
    UseFiles,
    ConvertFile,
    MakeImage,
    ReadProject,
    ReadSkill,
    RunSkillScript,
    StartSubagent,
    /// Adds or deletes one of the person's notes.
    ChangeMemory,
    SearchChats,
    SearchWeb,
    FetchPage {
        address: &'a WebAddress,
        origin: Option<Origin>,
    },
    /// Makes no request.
    ReadPageCopy,
    CallMcp {
        tool: &'a Callable,
        arguments: &'a Map<String, Value>,
    },
    SearchTools,
    /// Python code and a process's input are commands too.
    RunCommand,
    /// Reads the output of a background process, or ends it.
    TendProcess,
    RunCommandOnline(&'a Online),
}

/// What a command with network could reach, and what it could send there.
pub struct Online {
    pub hosts: Vec<Target>,
    pub files: Fingerprint,
    /// The bundle of the project's documents.
    pub project: Option<String>,
}

#[expect(clippy::large_enum_variant, reason = "one exists at a time, and is matched at once")]
pub(super) enum Rule {
    Run,
    /// Runs, and uses up a part of this ration.
    RunRationed(AllowedBy),
    Ask(Question),
    Refuse(String),
}

impl Facts {
    /// Whether the site, the account and the chat all have it switched on.
    pub fn may_use(&self, capability: Capability) -> Result<(), String> {
        let noun = capability.noun();
        self.user.may_use(capability, &self.settings)?;
        if self.chat.options.disabled.contains(&capability) {
            return Err(format!(
                "{noun} are switched off in this chat. The user can switch them on."
            ));
        }
        if capability == Capability::Memory && self.chat.temporary {
            return Err(format!("{noun} are not available in a temporary chat."));
        }
        if capability == Capability::Memory && self.user.preferences.memory_off {
            return Err(format!(
                "{noun} are switched off. The user can switch them on in Settings."
            ));
        }
        if self.agent == Agent::Subagent
            && matches!(capability, Capability::Subagents | Capability::Mcp | Capability::Memory)
        {
            return Err(format!("{noun} are not available to a subagent. Do the work yourself."));
        }
        match capability {
            // These read and write the workspace.
            Capability::Conversion | Capability::Images => self.may_use(Capability::Files),
            _ => Ok(()),
        }
    }

    /// The chat's project, if it has documents and the model may read them.
    pub fn readable_project(&self) -> Option<&ChatProject> {
        let project = self.project.as_ref().filter(|project| !project.documents.is_empty());
        project.filter(|_| self.may_use(Capability::Projects).is_ok())
    }

    /// Whether anything may outlive the command that started it. Where each command is asked
    /// about, nothing may act between the answers.
    pub fn commands_last(&self) -> bool {
        self.host.runs_computers && !asks_about_each_command(&self.settings, &self.user)
    }

    /// What the model may do with skills.
    pub fn skills(&self) -> ChatSkills {
        if self.may_use(Capability::Skills).is_err() {
            return ChatSkills::default();
        }
        let may_run = self.may_use(Capability::Commands).is_ok();
        ChatSkills { usable: self.shared_skills.clone(), may_run }
    }
}

/// Checked before every call. The refusals are worded for the model.
pub(super) fn may_call(facts: &Facts, group: Group) -> Result<(), String> {
    let needs = |capability| facts.may_use(capability);
    let unless = |holds: bool, why: &str| if holds { Ok(()) } else { Err(why.to_owned()) };
    match group {
        Group::Commands | Group::Processes => needs(Capability::Commands),
        Group::Files => needs(Capability::Files),
        Group::Conversion => needs(Capability::Conversion),
        Group::Images => needs(Capability::Images),
        Group::Project => needs(Capability::Projects).and(unless(
            facts.project.is_some(),
            "This chat is in no project, or its project is no longer shared with the user.",
        )),
        Group::Skills => needs(Capability::Skills),
        Group::SkillScripts => needs(Capability::Skills).and(needs(Capability::Commands)),
        Group::Subagents => needs(Capability::Subagents),
        Group::Memory | Group::Notes => needs(Capability::Memory),
        Group::WebSearch | Group::WebPages => needs(Capability::Web),
        Group::Mcp | Group::ToolSearch => needs(Capability::Mcp),
    }
}

/// A model is told of the tools that it may call and that have something to work on.
pub fn is_offered(facts: &Facts, group: Group) -> bool {
    let is_useful = match group {
        Group::Project => facts.readable_project().is_some(),
        Group::Skills => !facts.shared_skills.is_empty(),
        Group::SkillScripts => facts.shared_skills.iter().any(UsableSkill::has_scripts),
        Group::Processes => facts.commands_last(),
        Group::Notes => facts.has_notes,
        Group::ToolSearch => false,
        Group::WebSearch => facts.has_search_engine,
        _ => true,
    };
    is_useful && may_call(facts, group).is_ok()
}

/// What a call needs, once `may_call` has let it through.
pub(super) fn rule_for(
    db: &Connection,
    facts: &Facts,
    proposal: &Proposal,
    action: Action,
) -> Result<Rule> {
    let (commands, every_time) = (&facts.settings.commands, facts.user.preferences.ask_every_time);
    let question = |reason| Question::about(proposal, reason);
    let always_ask = |reason| Rule::Ask(question(reason));
    let ask = |reason, scope: &str| match every_time {
        true => always_ask(Reason::YouChoseAlways),
        false => Rule::Ask(Question { scope: Some(scope.to_owned()), ..question(reason) }),
    };
    let ask_on = |terms, reason| Rule::Ask(Question { terms, ..question(reason) });

    Ok(match action {
        // These stay inside the workspace, and their changes can be undone.
        Action::WriteFile | Action::UseFiles => Rule::Run,
        // Fixed converters, in a sandbox.
        Action::ConvertFile => Rule::Run,
        Action::ReadProject | Action::ReadSkill | Action::SearchTools => Rule::Run,

        Action::SearchChats => Rule::Run,
        // A note outlives the chat, so planted text must not be able to leave or remove one.
        Action::ChangeMemory if facts.chat.read_untrusted => always_ask(Reason::Memory),
        Action::ChangeMemory if every_time => always_ask(Reason::YouChoseAlways),
        Action::ChangeMemory => Rule::Run,
        // An admin chose the code, and the model only its arguments.
        Action::RunSkillScript if commands.always_ask => always_ask(Reason::AdminChoseAlways),
        Action::RunSkillScript if every_time => always_ask(Reason::YouChoseAlways),
        Action::RunSkillScript => Rule::Run,

        // The query goes to the admin's own choice of engine.
        Action::SearchWeb => Rule::Run,
        Action::ReadPageCopy => Rule::Run,
        Action::FetchPage { address, origin: None } => ask(Reason::UnknownAddress, address.host()),
        Action::FetchPage { address, origin: Some(origin) } => {
            // A private host learns nothing from being told what it served.
            let is_private = facts.chat.read_private
                || provenance::read_other_private_host(db, &facts.owned, address)?;
            let (ration, size) = match origin {
                Origin::Typed => (AllowedBy::TypedAddress, TYPED_ADDRESSES_PER_TURN),
                Origin::SearchResult if !is_private => {
                    (AllowedBy::SearchResult, SEARCH_RESULTS_PER_TURN)
                }
                Origin::SearchResult | Origin::Link => (AllowedBy::Link, LINKS_PER_TURN),
            };
            match permit::used_this_turn(db, proposal, ration)? < size {
                true => Rule::RunRationed(ration),
                false => ask(Reason::ManyLinks, address.host()),
            }
        }

        // The prompt and the pictures go to the admin's own choice of provider.
        Action::MakeImage => match usize::from(facts.settings.images.per_turn.get()) {
            most if permit::issued_this_turn(db, proposal)? < most => Rule::Run,
            most => Rule::Refuse(format!(
                "A turn can ask for at most {most} images. The user can ask for more in a new message."
            )),
        },

        Action::StartSubagent
            if permit::issued_this_turn(db, proposal)? >= MAX_SUBAGENTS_PER_TURN =>
        {
            Rule::Refuse(format!(
                "A turn can start at most {MAX_SUBAGENTS_PER_TURN} subagents. Do the rest yourself."
            ))
        }
        Action::StartSubagent => Rule::Run,

        Action::CallMcp { tool, .. }
            if !facts.chat.options.mcp_servers.iter().any(|id| id == tool.server_id()) =>
        {
            let alias = &proposal.tool;
            Rule::Refuse(format!("{alias} is not switched on in this chat. The user can add it."))
        }
        // Nobody is asked about a call that cannot work.
        Action::CallMcp { tool, arguments }
            if let Err(misfit) =
                mcp::check_arguments(&tool.definition.schema, &arguments.clone().into()) =>
        {
            let misfit = text::clip(&misfit, MAX_QUOTED_CHARS);
            Rule::Refuse(format!(
                "The arguments do not fit the tool ({misfit}). Correct them and call it again."
            ))
        }
        Action::CallMcp { tool, .. } => {
            let rule = match tool.ask {
                Ask::Off => Rule::Refuse("That tool is not available.".into()),
                Ask::Always => always_ask(Reason::AdminChoseAlways),
                Ask::Never if !every_time => Rule::Run,
                _ if permit::may_repeat(db, proposal)? => always_ask(Reason::MayRepeat),
                Ask::Never | Ask::Default => ask(Reason::McpTool, ""),
            };
            let Rule::Ask(mut question) = rule else { return Ok(rule) };
            (question.mcp, question.terms.pin) = (Some(tool.name()), Some(tool.pin.clone()));
            Rule::Ask(question)
        }

        // It sends something off the host, so no setting or earlier answer skips the question.
        Action::RunCommandOnline(Online { hosts, files, project }) => {
            let credentials = hosts_with_credentials(db, &facts.user.id, hosts)?;
            let (hosts, project) = (hosts.clone(), project.clone());
            let (checkpoint, rebuildable) =
                (Some(files.checkpoint), Some(files.rebuildable.clone()));
            ask_on(
                Terms { hosts, credentials, checkpoint, rebuildable, project, ..Terms::default() },
                Reason::Network,
            )
        }
        Action::RunCommand if commands.always_ask => always_ask(Reason::AdminChoseAlways),
        Action::RunCommand if commands.confirm || every_time => ask(Reason::Command, ""),
        Action::RunCommand | Action::TendProcess => Rule::Run,
    })
}

/// Whether something that the person allowed for this chat answers the question.
pub(super) fn is_granted(db: &Connection, chat: &OwnedChat, question: &Question) -> Result<bool> {
    let granted = grants::matching(db, chat, question)?;
    if granted.is_empty() {
        return Ok(false);
    }
    let (arguments, mut request) = (targets::flattened(&question.arguments), None);
    for allowed in granted {
        let Allowed::Same(allowed) = allowed else { return Ok(true) };
        let request = match &request {
            Some(request) => request,
            None => request.insert(Request::of_running_turn(db, chat)?),
        };
        if has_same_targets(&question.tool, &arguments, &allowed, request) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A call is compared with one allowed call, so the parts of two cannot be combined. Which
/// arguments are prose was settled by that call, so a target gains nothing by being wrapped in words.
fn has_same_targets(
    tool: &str,
    arguments: &[Argument],
    allowed: &Targets,
    request: &Request,
) -> bool {
    let fields = allowed.all.iter().filter(|it| !it.in_prose);
    let same: HashSet<_> = fields.map(|it| (&*it.place, &*it.value)).collect();
    let places: HashSet<_> = same.iter().map(|(place, _)| *place).collect();
    let values: HashSet<_> = allowed.all.iter().map(|it| &*it.value).collect();
    let prose: HashSet<_> = allowed.prose.iter().collect();

    // Only this turn's message counts, and no value that the model has taken for something else.
    let text = if is_pasted(&request.text) { "" } else { &request.text };
    let is_typed = |place: &str, value: &str| {
        let is_elsewhere = |(other, it): &(String, Argument)| {
            it.value == value && (other != tool || it.place != place)
        };
        prose::has_whole(text, value) && !request.used.iter().any(is_elsewhere)
    };
    let replaces_an_address = |Argument { place, value, .. }: &Argument| {
        let is_alike = |it: &str| prose::is_address(it) && it.contains('@') == value.contains('@');
        is_typed(place, value)
            && prose::is_address(value)
            && same.iter().any(|(at, it)| at == place && is_alike(it))
    };
    // A number or a word may be in a message for any reason. It counts only in one sentence with
    // a new address of the same call, as an amount is with its account, and no other new number.
    let is_new = |it: &&Argument| !same.contains(&(&*it.place, &*it.value));
    let new_addresses: Vec<_> =
        arguments.iter().filter(is_new).filter(|it| replaces_an_address(it)).collect();
    let goes_with_an_address = |Argument { place, value, .. }: &Argument| {
        places.contains(&**place)
            && !prose::is_address(value)
            && is_typed(place, value)
            && prose::sentences(text).any(|sentence| {
                prose::has_whole(sentence, value)
                    && new_addresses.iter().any(|it| prose::has_whole(sentence, &it.value))
                    && prose::numbers(sentence).all(|it| it == value || values.contains(it))
            })
    };
    let is_covered = |argument: &Argument| match argument.is_text && prose.contains(&argument.place)
    {
        true => prose::addresses(&argument.value)
            .iter()
            .all(|it| values.contains(&**it) || is_typed(&argument.place, it)),
        false => {
            !is_new(&argument) || replaces_an_address(argument) || goes_with_an_address(argument)
        }
    };
    // Leaving out a filter or a dry run would widen the call.
    let given: HashSet<_> = arguments.iter().map(|it| &*it.place).collect();
    places.is_subset(&given) && arguments.iter().all(is_covered)
}

/// False while a setting to always ask outranks the grants for a tool.
pub(super) fn grants_count(
    db: &Connection,
    user: &User,
    site: &Settings,
    tool: &str,
) -> Result<bool> {
    let always_asks = match mcp::setting_of(db, tool)? {
        Some(ask) => matches!(ask, Ask::Always | Ask::Off),
        None => tool != "web_fetch" && site.commands.always_ask,
    };
    Ok(!always_asks && !user.preferences.ask_every_time)
}

pub(super) fn is_pasted(message: &str) -> bool {
    message.chars().nth(MAX_TYPED_CHARS).is_some()
}

/// What a message of the person's tells the gate.
pub struct Said {
    addresses: Vec<WebAddress>,
    is_pasted: bool,
}

impl Said {
    /// `text` must be what the chat's owner sent as a message, and nothing else.
    pub fn in_message(text: &str) -> Self {
        let mut addresses = WebAddress::all_in(text);
        addresses.sort_by(|a, b| a.as_str().cmp(b.as_str()));
        addresses.dedup();
        Self { addresses, is_pasted: is_pasted(text) }
    }
}

pub fn note_message(db: &Connection, chat: &OwnedChat, said: Said) -> Result<()> {
    let Said { addresses, is_pasted } = said;
    if is_pasted {
        chats::mark_read_private(db, chat)?;
    }
    if is_pasted || addresses.len() > TYPED_ADDRESSES_PER_TURN {
        return provenance::note(db, chat, &addresses, Origin::Link);
    }
    addresses.iter().try_for_each(|address| copies::expire(db, chat, address, COPY_IS_FRESH_MS))?;
    provenance::note(db, chat, &addresses, Origin::Typed)
}

/// Records what the model is about to read. Unless it is known to be less, that is private data.
pub(super) fn note_reading(db: &Connection, chat: &OwnedChat, action: &Action) -> Result<()> {
    match action {
        Action::WriteFile | Action::StartSubagent => Ok(()),
        Action::ChangeMemory => chats::mark_read_notes(db, chat),
        Action::SearchWeb
        | Action::FetchPage { .. }
        | Action::ReadPageCopy
        | Action::SearchTools => chats::mark_read_untrusted(db, chat),
        _ => chats::mark_read_private(db, chat),
    }
}

/// How far a fetch that was allowed is trusted.
pub struct FetchTrust {
    /// Whether redirects may leave the address's host.
    pub may_roam: bool,
    /// Whether the page's links count as found.
    pub vouches_for_links: bool,
}

/// An address of unknown origin holds the model's own words, which the site could hand on to a
/// third party by a redirect, or hand back as a link.
pub fn fetch_trust(origin: Option<Origin>, allowed_by: AllowedBy) -> FetchTrust {
    let known = origin.is_some();
    FetchTrust {
        // An allowed host has no ration, and so must not be a way to other hosts.
        may_roam: known && allowed_by != AllowedBy::Grant,
        vouches_for_links: known || allowed_by == AllowedBy::Approval,
    }
}

/// An engine that repeats an address from the query has not found it: the model wrote it.
pub fn search_vouches_for(address: &WebAddress, query: &str) -> bool {
    !address.is_written_in(query)
}

/// The listed hosts that a command's names mean; all of them for `None`. A name without a port
/// means each port that is listed for it.
pub fn command_hosts(facts: &Facts, names: Option<&[String]>) -> Result<Vec<Target>, String> {
    let listed = &facts.settings.commands.network_hosts;
    if listed.is_empty() {
        return Err("Commands have no network on this site. Run it without `network`.".into());
    }
    let Some(names) = names else { return Ok(listed.clone()) };
    let mut hosts = Vec::new();
    for name in names {
        let exact = Target::try_from(name.clone()).ok();
        let means = |it: &&Target| {
            Some(*it) == exact.as_ref() || it.host().eq_ignore_ascii_case(name.trim())
        };
        if !listed.iter().any(|it| means(&it)) {
            return Err(format!(
                "{:?} is not among the hosts that commands may reach. An admin can add it.",
                text::head(name, 100)
            ));
        }
        let new: Vec<_> =
            listed.iter().filter(means).filter(|it| !hosts.contains(*it)).cloned().collect();
        hosts.extend(new);
    }
    Ok(hosts)
}

/// What the chat's computer may have now, if it may have one. It ends when this changes.
pub fn computer_view(facts: &Facts) -> Result<View, String> {
    facts.may_use(Capability::Commands)?;
    let skills = facts.skills().usable.into_iter();
    Ok(View {
        limits: Limits { seconds: 0, ..facts.settings.commands.limits },
        skills: skills.map(UsableSkill::into_name_and_bundle).collect(),
        project: facts.readable_project().map(|project| project.bundle.clone()),
        site_python: facts.site_python,
        username: facts.user.username.clone(),
        for_the_model: facts.commands_last(),
    })
}

pub(super) fn asks_about_each_command(settings: &Settings, user: &User) -> bool {
    settings.commands.always_ask || user.preferences.ask_every_time
}
