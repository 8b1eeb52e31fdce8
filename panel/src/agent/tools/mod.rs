//! What a model can do, one file to a tool. Nothing here runs without a `Permit`.

mod capture;
mod convert_file;
mod install_packages;
mod load_skill;
mod mcp;
mod project_read;
mod project_search;
mod read_skill_file;
mod run_command;
mod run_skill_script;
mod spawn_subagent;
mod watch;
mod web_fetch;
mod web_search;
mod workspace_delete;
mod workspace_edit;
mod workspace_list;
mod workspace_read;
mod workspace_write;

use std::time::Instant;

use futures_util::future::BoxFuture;
pub use mcp::offered as offered_by_servers;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::agent::gate::{Agent, Call, Facts, Permit};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::exec::bundles::Bundle;
use crate::features::chats::{Message, ToolResult};
use crate::features::core::Core;
use crate::features::projects;
use crate::features::providers::ToolSpec;
use crate::features::skills::{ChatSkills, UsableSkill};
use crate::features::workspaces::{Actor, Workspace};
use crate::store::settings::{Capability, Settings};

/// What the loop lends a tool for one call.
pub struct Host<'a> {
    pub core: &'a Core,
    /// The most characters of a stream that the model has room for.
    pub max_chars: usize,
    /// The same in every round, or a page's number would not say which text it holds.
    pub page_chars: usize,
    pub vision: bool,
    pub progress: mpsc::Sender<Progress>,
    pub stop: &'a CancellationToken,
    /// Runs the loop on a task and returns its finished message.
    pub delegate: &'a (dyn Fn(String) -> BoxFuture<'static, Result<Message>> + Sync),
}

pub enum Progress {
    /// `None` once it has left the queue.
    Queued(Option<u32>),
    Output(String),
}

struct Context<'a> {
    host: Host<'a>,
    workspace: Workspace,
    settings: Settings,
    skills: ChatSkills,
}

/// The order is fixed, so that the prompt's prefix stays cacheable.
pub fn offered(facts: &Facts) -> Vec<ToolSpec> {
    let specs = |capability| match capability {
        Capability::Commands if facts.settings.packages.in_chats => {
            vec![run_command::spec(&facts.settings.commands), install_packages::spec()]
        }
        Capability::Commands => vec![run_command::spec(&facts.settings.commands)],
        Capability::Conversion => vec![convert_file::spec()],
        Capability::Files => vec![
            workspace_list::spec(),
            workspace_read::spec(),
            workspace_write::spec(),
            workspace_edit::spec(),
            workspace_delete::spec(),
        ],
        Capability::Projects if facts.readable_project().is_none() => vec![],
        Capability::Projects => vec![project_search::spec(), project_read::spec()],
        Capability::Skills => skill_specs(&facts.skills),
        Capability::Mcp => Vec::new(),
        Capability::Subagents => vec![spawn_subagent::spec()],
        Capability::Web if facts.has_search_engine => vec![web_search::spec(), web_fetch::spec()],
        Capability::Web => vec![web_fetch::spec()],
    };
    let usable =
        Capability::ALL.iter().copied().filter(|capability| facts.may_use(*capability).is_ok());
    usable.flat_map(specs).collect()
}

fn skill_specs(ChatSkills { usable, may_run }: &ChatSkills) -> Vec<ToolSpec> {
    let mut specs = if usable.is_empty() {
        Vec::new()
    } else {
        vec![load_skill::spec(), read_skill_file::spec()]
    };
    specs.extend(
        (*may_run && usable.iter().any(UsableSkill::has_scripts)).then(run_skill_script::spec),
    );
    specs
}

pub async fn run(permit: Box<Permit>, host: Host<'_>) -> ToolResult {
    let started = Instant::now();
    let approved = permit.was_approved();
    let skills = permit.skills().clone();
    let (chat, call, settings) = permit.redeem();
    let workspace = Workspace::new(&host.core.db, &host.core.execd, &chat, Actor::Model);
    let context = &Context { host, workspace, settings, skills };
    let result = match call {
        Call::RunCommand(call) => run_command::run(context, call).await,
        Call::InstallPackages(call) => install_packages::run(context, call).await,
        Call::WorkspaceList(call) => workspace_list::run(context, call).await,
        Call::WorkspaceRead(call) => workspace_read::run(context, call).await,
        Call::WorkspaceWrite(call) => workspace_write::run(context, call).await,
        Call::WorkspaceEdit(call) => workspace_edit::run(context, call).await,
        Call::WorkspaceDelete(call) => workspace_delete::run(context, call).await,
        Call::ConvertFile(call) => convert_file::run(context, call).await,
        Call::ProjectSearch(call) => project_search::run(context, call).await,
        Call::ProjectRead(call) => project_read::run(context, call).await,
        Call::WebSearch(call) => web_search::run(context, call).await,
        Call::WebFetch(call) => web_fetch::run(context, call, approved).await,
        Call::LoadSkill(call) => load_skill::run(context, call).await,
        Call::ReadSkillFile(call) => read_skill_file::run(context, call).await,
        Call::RunSkillScript(call) => run_skill_script::run(context, call).await,
        Call::Mcp(call) => mcp::run(context, call).await,
        Call::SpawnSubagent(call) => spawn_subagent::run(context, call).await,
    };
    let duration_ms = started.elapsed().as_millis() as u64;
    ToolResult { duration_ms, ..result.unwrap_or_else(ToolResult::failure) }
}

impl Context<'_> {
    async fn unless_stopped<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let outcome = self.host.stop.run_until_cancelled(work).await;
        outcome.unwrap_or_else(|| Err(Error::invalid("[cancelled by the user]")))
    }

    /// What a command is shown at `/project`, as access stands now.
    async fn project_bundle(&self) -> Result<Option<Bundle>> {
        let (chat, pool) = (self.workspace.chat().clone(), self.host.core.db.clone());
        let bundle = self.host.core.db.read(move |db| {
            let facts = Facts::load(db, &chat, Agent::Main)?;
            let member = facts.readable_project().map(|project| &project.member);
            member.map(|member| projects::documents::bundle(db, pool, member)).transpose()
        });
        bundle.await
    }

    /// One page of `text`, counted from 1, with a line that says how to get the next.
    fn page(&self, text: &str, number: Option<usize>) -> Result<String> {
        let pages = text::pages(text, self.host.page_chars);
        let index = page_index(number, pages.len())?;
        Ok(with_page_number(pages[index], index, pages.len()))
    }
}

/// Models count pages from 1.
fn page_index(number: Option<usize>, count: usize) -> Result<usize> {
    match number.unwrap_or(1).max(1) {
        number if number <= count => Ok(number - 1),
        number => {
            Err(Error::Invalid(format!("There is no page {number}; the last is page {count}.")))
        }
    }
}

fn with_page_number(page: &str, index: usize, count: usize) -> String {
    match index + 1 {
        _ if count == 1 => page.to_owned(),
        number if number == count => format!("{page}\n[Page {number} of {count}.]"),
        number => {
            format!("{page}\n[Page {number} of {count}. Call again with page={}.]", number + 1)
        }
    }
}

/// Descriptions are terse: every tool's is sent with every request, also to small models.
fn spec(
    name: &str,
    description: impl Into<String>,
    required: &[&str],
    properties: Value,
) -> ToolSpec {
    ToolSpec {
        name: name.into(),
        description: description.into(),
        parameters: json!({ "type": "object", "properties": properties, "required": required }),
    }
}
