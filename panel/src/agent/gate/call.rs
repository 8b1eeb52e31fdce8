//! Every call that a model can make, with its arguments checked.

use bulkhead_proto::WorkspacePath;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::terms::{InstallPackages, Network, Terms};
use crate::base::text;
use crate::features::web::WebAddress;
use crate::features::{mcp, workspaces};
use crate::store::settings::Capability;

const MAX_COMMAND_BYTES: usize = 100_000;
const MAX_QUERY_CHARS: usize = 400;
/// An error may quote the model's own text, which can be long.
pub(super) const MAX_PROBLEM_CHARS: usize = 500;

pub enum Call {
    RunCommand(RunCommand),
    InstallPackages(InstallPackages),
    WorkspaceList(WorkspaceList),
    WorkspaceRead(WorkspaceRead),
    WorkspaceWrite(WorkspaceWrite),
    WorkspaceEdit(WorkspaceEdit),
    WorkspaceDelete(WorkspaceDelete),
    ConvertFile(ConvertFile),
    ProjectSearch(Search),
    ProjectRead(ProjectRead),
    WebSearch(Search),
    WebFetch(WebFetch),
    LoadSkill(LoadSkill),
    ReadSkillFile(ReadSkillFile),
    RunSkillScript(RunSkillScript),
    SpawnSubagent(SpawnSubagent),
    Mcp(McpCall),
}

impl Call {
    /// The error is worded so that the model can correct itself.
    pub(super) fn parse(tool: &str, arguments: &Value) -> Result<Self, String> {
        match tool {
            "run_command" => checked(arguments).map(Self::RunCommand),
            "install_packages" => checked(arguments).map(Self::InstallPackages),
            "workspace_list" => checked(arguments).map(Self::WorkspaceList),
            "workspace_read" => checked(arguments).map(Self::WorkspaceRead),
            "workspace_write" => checked(arguments).map(Self::WorkspaceWrite),
            "workspace_edit" => checked(arguments).map(Self::WorkspaceEdit),
            "workspace_delete" => checked(arguments).map(Self::WorkspaceDelete),
            "convert_file" => checked(arguments).map(Self::ConvertFile),
            "project_search" => checked(arguments).map(Self::ProjectSearch),
            "project_read" => checked(arguments).map(Self::ProjectRead),
            "web_search" => checked(arguments).map(Self::WebSearch),
            "web_fetch" => checked(arguments).map(Self::WebFetch),
            "load_skill" => checked(arguments).map(Self::LoadSkill),
            "read_skill_file" => checked(arguments).map(Self::ReadSkillFile),
            "run_skill_script" => checked(arguments).map(Self::RunSkillScript),
            "spawn_subagent" => checked(arguments).map(Self::SpawnSubagent),
            _ if tool.contains(mcp::SEPARATOR) => checked(arguments)
                .map(|arguments| Self::Mcp(McpCall { alias: tool.into(), arguments, tool: None })),
            _ => Err(format!("There is no tool named {tool:?}. Use one of the tools listed.")),
        }
        .map_err(|problem| text::clip(&problem, MAX_PROBLEM_CHARS).into_owned())
    }

    /// Whether its result can hold anything of the user's that the model had not seen.
    pub fn reads_private_data(&self) -> bool {
        !matches!(
            self,
            Self::WorkspaceWrite(_)
                | Self::SpawnSubagent(_)
                | Self::WebSearch(_)
                | Self::WebFetch(_)
        )
    }

    pub(super) fn capability(&self) -> Capability {
        match self {
            Self::RunCommand(_) | Self::InstallPackages(_) => Capability::Commands,
            Self::WorkspaceList(_)
            | Self::WorkspaceRead(_)
            | Self::WorkspaceWrite(_)
            | Self::WorkspaceEdit(_)
            | Self::WorkspaceDelete(_) => Capability::Files,
            Self::ConvertFile(_) => Capability::Conversion,
            Self::ProjectSearch(_) | Self::ProjectRead(_) => Capability::Projects,
            Self::WebSearch(_) | Self::WebFetch(_) => Capability::Web,
            Self::LoadSkill(_) | Self::ReadSkillFile(_) | Self::RunSkillScript(_) => {
                Capability::Skills
            }
            Self::SpawnSubagent(_) => Capability::Subagents,
            Self::Mcp(_) => Capability::Mcp,
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RunCommand {
    #[serde(deserialize_with = "command")]
    pub command: String,
    pub timeout_seconds: Option<u32>,
    pub(super) network: Option<Network>,
    /// Filled in by the gate.
    #[serde(skip)]
    pub terms: Terms,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WorkspaceList {
    pub path: Option<Path>,
    pub page: Option<usize>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WorkspaceRead {
    pub path: Path,
    pub page: Option<usize>,
    pub as_image: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WorkspaceWrite {
    pub path: Path,
    pub content: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WorkspaceEdit {
    pub path: Path,
    pub old_text: String,
    pub new_text: String,
    pub replace_all: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WorkspaceDelete {
    pub path: Path,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ConvertFile {
    pub path: Path,
    pub to: Path,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Search {
    #[serde(deserialize_with = "query")]
    pub query: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProjectRead {
    pub path: Option<String>,
    pub part: Option<usize>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WebFetch {
    pub url: WebAddress,
    pub page: Option<usize>,
}

impl WebFetch {
    /// Later pages come from the chat's copy, and make no request.
    pub fn reads_on(&self) -> bool {
        self.page > Some(1)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LoadSkill {
    pub skill: String,
    pub page: Option<usize>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReadSkillFile {
    pub skill: String,
    pub path: String,
    pub page: Option<usize>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RunSkillScript {
    pub skill: String,
    pub script: String,
    pub args: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SpawnSubagent {
    pub task: String,
}

pub struct McpCall {
    pub alias: String,
    pub arguments: serde_json::Map<String, Value>,
    /// Filled in by the gate, once the arguments fit its pinned schema.
    pub tool: Option<Box<mcp::Callable>>,
}

impl RunCommand {
    pub fn wants_network(&self) -> bool {
        self.network.as_ref().is_some_and(Network::is_wanted)
    }
}

pub struct Path(pub WorkspacePath);

impl<'de> Deserialize<'de> for Path {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        workspaces::parse_path(&text).map(Self).map_err(serde::de::Error::custom)
    }
}

fn command<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let command = String::deserialize(deserializer)?;
    if command.trim().is_empty() || command.len() > MAX_COMMAND_BYTES || command.contains('\0') {
        return Err(serde::de::Error::custom(format!(
            "give 1 to {MAX_COMMAND_BYTES} bytes without NUL; put a longer script in a file"
        )));
    }
    Ok(command)
}

fn query<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let query = String::deserialize(deserializer)?.replace(char::is_control, " ");
    crate::base::fields::checked_line("query", &query, MAX_QUERY_CHARS)
        .map_err(serde::de::Error::custom)
}

fn checked<'a, T: Deserialize<'a>>(arguments: &'a Value) -> Result<T, String> {
    if !arguments.is_object() {
        return Err(
            "The arguments were not a valid JSON object. Call the tool again with valid JSON."
                .into(),
        );
    }
    serde_path_to_error::deserialize(arguments).map_err(|error| {
        format!("The arguments do not fit the tool ({error}). Correct them and call it again.")
    })
}
