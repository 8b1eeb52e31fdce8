//! What a model can do, one file to a tool. Nothing here runs without a `Permit`.

mod arguments;
mod capture;
mod context;
mod convert_file;
mod forget;
mod generate_image;
mod load_skill;
mod lookalike;
mod mcp;
mod project_read;
mod project_search;
mod read_skill_file;
mod remember;
mod report;
mod run_command;
mod run_python;
mod run_skill_script;
mod schemas;
mod search_chats;
mod search_tools;
mod server_tools;
mod shell;
mod spawn_subagent;
mod stop_process;
mod tool;
mod watch;
mod web_fetch;
mod web_search;
mod workspace_delete;
mod workspace_edit;
mod workspace_list;
mod workspace_read;
mod workspace_write;
mod write_stdin;

use std::time::Instant;

use rusqlite::Connection;
use serde_json::Value;

use self::context::Context;
pub use self::context::{Host, Progress};
use self::search_tools::SearchTools;
use self::server_tools::{Room, ServerTools};
pub use self::shell::with_suspects;
use self::tool::Listed;
pub use self::tool::{Call, Parsed};
use crate::agent::gate::{Facts, Group, Permit, rules};
use crate::base::error::Result;
use crate::base::text;
use crate::features::chats::ToolResult;
use crate::features::mcp::schema_of;
use crate::features::providers::ToolSpec;
use crate::features::workspaces::Workspace;

/// An error may quote the model's own text, which can be long.
const MAX_PROBLEM_CHARS: usize = 500;

/// Models are told of them in this order, so that the prompt's prefix stays cacheable.
const TOOLS: &[Listed] = &[
    Listed::of::<run_command::RunCommand>(),
    Listed::of::<run_python::RunPython>(),
    Listed::of::<write_stdin::WriteStdin>(),
    Listed::of::<stop_process::StopProcess>(),
    Listed::of::<workspace_list::WorkspaceList>(),
    Listed::of::<workspace_read::WorkspaceRead>(),
    Listed::of::<workspace_write::WorkspaceWrite>(),
    Listed::of::<workspace_edit::WorkspaceEdit>(),
    Listed::of::<workspace_delete::WorkspaceDelete>(),
    Listed::of::<convert_file::ConvertFile>(),
    Listed::of::<generate_image::GenerateImage>(),
    Listed::of::<project_search::ProjectSearch>(),
    Listed::of::<project_read::ProjectRead>(),
    Listed::of::<load_skill::LoadSkill>(),
    Listed::of::<read_skill_file::ReadSkillFile>(),
    Listed::of::<run_skill_script::RunSkillScript>(),
    Listed::of::<spawn_subagent::SpawnSubagent>(),
    Listed::of::<web_search::WebSearch>(),
    Listed::of::<web_fetch::WebFetch>(),
    Listed::of::<search_chats::SearchChats>(),
    Listed::of::<remember::Remember>(),
    Listed::of::<forget::Forget>(),
    Listed::of::<SearchTools>(),
];

/// The tools to send to a model with this window, and what to add to its system prompt.
pub fn offered(
    db: &Connection,
    facts: &Facts,
    context_tokens: u32,
) -> Result<(Vec<ToolSpec>, String)> {
    let built_in = TOOLS.iter().filter(|tool| rules::is_offered(facts, tool.group));
    let mut specs: Vec<_> = built_in.map(|tool| tool.spec(facts)).collect();
    if !rules::is_offered(facts, Group::Mcp) {
        return Ok((specs, String::new()));
    }
    let ServerTools { sent, searchable, instructions } =
        server_tools::choose(db, facts, Room::in_window(context_tokens))?;
    if !searchable.is_empty() {
        let mut search = Listed::of::<SearchTools>().spec(facts);
        search.description += &format!(" They belong to: {}.", searchable.join(", "));
        specs.push(search);
    }
    specs.extend(sent);
    Ok((specs, instructions))
}

/// The arguments with the names and types of the tool's schema, as the gate and the person see them.
pub fn fitted(db: &Connection, facts: &Facts, name: &str, arguments: &Value) -> Result<Value> {
    let schema = match TOOLS.iter().find(|tool| tool.name == name) {
        Some(tool) => tool.spec(facts).parameters,
        None => schema_of(db, name)?.unwrap_or_default(),
    };
    Ok(schemas::fitted(&schema, arguments))
}

/// The error is worded so that the model can correct itself.
pub fn parse(name: &str, arguments: &Value) -> Result<Parsed, String> {
    match TOOLS.iter().find(|tool| tool.name == name) {
        Some(tool) => (tool.parse)(arguments),
        None if mcp::is_alias(name) => mcp::parse(name, arguments),
        // Chats from earlier releases show a model this name.
        None if name == "install_packages" => {
            Err("That tool is gone. Use pip install or npm install in run_command.".into())
        }
        None => Err(format!("There is no tool named {name:?}. Use one of the tools listed.")),
    }
    .map_err(|problem| text::clip(&problem, MAX_PROBLEM_CHARS).into_owned())
}

pub async fn run(permit: Box<Permit<Call>>, host: Host<'_>, workspace: Workspace) -> ToolResult {
    let started = Instant::now();
    let (Call(call), facts, allowed_by) = permit.redeem();
    let result = call.start(&Context { host, workspace, facts, allowed_by }).await;
    let duration_ms = started.elapsed().as_millis() as u64;
    ToolResult { duration_ms, ..result.unwrap_or_else(ToolResult::failure) }
}
