//! What a person is asked, and why.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::proposal::Proposal;
use crate::base::target::Target;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Question {
    pub tool: String,
    pub arguments: Value,
    pub reason: Reason,
    /// What the answer `chat` would cover: "" for the whole tool. `null` if it counts as `once`.
    pub scope: Option<String>,
    pub terms: Terms,
}

/// Why the gate asks.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    Command,
    /// Nobody typed the address, and no search result or page links to it.
    UnknownAddress,
    /// The chat has read private data, and this turn has followed its share of links.
    ManyLinks,
    /// The names of the packages leave the host.
    Install,
    Network,
    /// The person had answered, but the terms are no longer those that they saw.
    Changed,
    McpTool,
    AdminChoseAlways,
    YouChoseAlways,
}

/// An answer counts only while these are what they were when the person was asked.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Terms {
    /// What would be installed.
    pub packages: Vec<String>,
    /// What the command could reach.
    #[schema(value_type = Vec<String>)]
    pub hosts: Vec<Target>,
    /// The state of the workspace that it could send there.
    pub checkpoint: Option<u64>,
    /// The state of the project's documents, which others can edit and the command can run.
    pub project: Option<String>,
}

impl Question {
    /// One that can only be answered for this call.
    pub(super) fn about(proposal: &Proposal, reason: Reason) -> Self {
        let (tool, arguments) = (proposal.tool.clone(), proposal.arguments.clone());
        Self { tool, arguments, reason, scope: None, terms: Terms::default() }
    }
}
