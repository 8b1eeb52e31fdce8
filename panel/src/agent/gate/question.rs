//! What a person is asked, and why.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::proposal::Proposal;
use crate::base::target::Target;
use crate::features::mcp::ToolName;
use crate::net::gateway::credentials::RefChange;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Question {
    pub tool: String,
    pub arguments: Value,
    pub reason: Reason,
    /// What the answer `chat` would cover: "" for the whole tool. `null` if it counts as `once`.
    pub scope: Option<String>,
    pub terms: Terms,
    /// Set for an MCP tool. The answer `chat` then covers only calls with the same targets.
    #[serde(default)]
    pub mcp: Option<ToolName>,
    /// For an MCP tool or an unknown address: what it is aimed at, addresses first.
    #[serde(default)]
    pub targets: Vec<AskedTarget>,
    /// How many more targets it has than are listed.
    #[serde(default)]
    pub untraced: usize,
    /// The arguments that are prose, which the answer `chat` leaves free apart from addresses.
    #[serde(default)]
    pub prose: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AskedTarget {
    /// The argument that holds it, as in `to[]` or `items[0].id`.
    pub place: String,
    pub value: String,
    /// It is an address inside that argument's text.
    pub in_prose: bool,
    pub origin: Origin,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[schema(as = TargetOrigin)]
pub enum Origin {
    Typed,
    /// For this argument of this tool, in this chat.
    Allowed,
    /// In a long message of the person's.
    Pasted,
    /// In a message that someone else wrote, in a chat that they shared.
    Shared,
    /// In what an attached recording says.
    Recording,
    /// It was first seen in a result of this tool.
    Result {
        tool: String,
        mcp: Option<ToolName>,
    },
    MadeUp,
    /// It is not in the newest part of a chat that is too long to search whole.
    Unknown,
}

/// Why the gate asks.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    Command,
    /// Nobody typed the address, and no search result or page links to it.
    UnknownAddress,
    /// This turn has followed its share of links.
    ManyLinks,
    /// A running command wants packages, whose names leave the host.
    Install,
    /// A running command wants to read a repository with a stored credential.
    Fetch,
    Push,
    Network,
    /// The person had answered, but the terms are no longer those that they saw.
    Changed,
    McpTool,
    /// An earlier call to this tool in this turn may or may not have taken effect.
    MayRepeat,
    /// The chat has read untrusted text, and a note goes on to later chats.
    Memory,
    AdminChoseAlways,
    YouChoseAlways,
}

/// An answer counts only while these are what they were when the person was asked.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Terms {
    /// The first package that is wanted.
    pub packages: Vec<String>,
    /// What the command could reach.
    #[schema(value_type = Vec<String>)]
    pub hosts: Vec<Target>,
    /// Those of the hosts at which it would have a stored credential.
    #[serde(default)]
    #[schema(value_type = Vec<String>)]
    pub credentials: Vec<Target>,
    /// What git would fetch from or push to.
    #[serde(default)]
    pub repository: Option<String>,
    /// What a push would do.
    #[serde(default)]
    pub changes: Vec<RefChange>,
    /// The state of the workspace that it could send there.
    pub checkpoint: Option<u64>,
    /// The state of its rebuildable folders and packages, which the command can run.
    pub rebuildable: Option<String>,
    /// The state of the project's documents, which others can edit and the command can run.
    pub project: Option<String>,
    /// Which definition of an MCP tool, at which server, would be called.
    #[serde(default)]
    pub pin: Option<String>,
}

impl Question {
    /// One that can only be answered for this call.
    pub(super) fn about(proposal: &Proposal, reason: Reason) -> Self {
        Self::new(&proposal.tool, proposal.arguments.clone(), reason)
    }

    pub(super) fn new(tool: &str, arguments: Value, reason: Reason) -> Self {
        Self {
            tool: tool.into(),
            arguments,
            reason,
            scope: None,
            terms: Terms::default(),
            mcp: None,
            targets: Vec::new(),
            untraced: 0,
            prose: Vec::new(),
        }
    }
}
