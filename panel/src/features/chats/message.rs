//! What a message holds. These types are both the API and the stored form.

use bulkhead_proto::wire;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::PageErrors;
use crate::base::text::quoted;
pub use crate::exec::{Ending, WaitingFor};
use crate::features::providers::Usage;
use crate::store::db::stored_as_text;

/// A person's message, or one whole turn of the model.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Message {
    pub id: i64,
    pub parent: Option<i64>,
    /// Set on a subagent's work: the `spawn_subagent` call in `parent` that started it.
    pub call: Option<String>,
    /// The versions of this message, itself included, oldest first.
    pub siblings: Vec<i64>,
    pub role: Role,
    pub status: Status,
    pub parts: Vec<Part>,
    /// The files as they were when it ended; while it runs, as they were when it began.
    pub checkpoint: u64,
    pub outcome: Outcome,
    pub created_at: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    User,
    Assistant,
}
stored_as_text!(Role);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Running,
    Completed,
    Stopped,
    /// `outcome.error` says why.
    Failed,
    /// The panel stopped in the middle of it.
    Interrupted,
    /// Cut off at the model's output limit.
    Length,
    /// Paused after the most model calls that one turn may make.
    RoundLimit,
}
stored_as_text!(Status);

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Outcome {
    /// The `provider/model` that answered.
    pub model: Option<String>,
    pub error: Option<String>,
    pub stats: Option<Stats>,
    /// All that the turn did to the workspace, without what a person did meanwhile.
    pub changes: Option<Changes>,
}

/// Summed over a turn's model calls, its subagents' included.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Stats {
    pub usage: Usage,
    /// The provider reported no usage for some call, so tokens were counted from the text.
    pub estimated: bool,
    /// In US dollars, if the model's prices are known.
    pub cost: Option<f64>,
    pub first_token_ms: Option<u64>,
    /// Of the last call.
    pub tokens_per_second: Option<f32>,
    /// How much of the model's window the last call filled, and the size of that window.
    pub context_tokens: u32,
    pub context_limit: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Part {
    Text {
        text: String,
    },
    Reasoning {
        text: String,
    },
    Tool(Box<ToolUse>),
    /// A workspace file that came with the message. `image` is the copy that models are shown.
    Attachment {
        path: String,
        size: u64,
        image: Option<String>,
    },
    /// What is said in the attachment at `path`. It vouches for no address that it holds.
    Transcript {
        path: String,
        text: String,
        /// Why there is no text.
        problem: Option<String>,
    },
    /// One that the model made, at `/chats/{id}/images/{image}`.
    Image {
        id: String,
    },
    /// How the workspace differs from what the model last knew on this branch; the model is told.
    FilesChanged {
        files: Vec<FileChange>,
        total: u32,
        /// Not all of it is the person's doing.
        #[serde(default)]
        by_others: bool,
    },
    /// From a preview, sent with the person's message.
    PageErrors(PageErrors),
    /// Someone else wrote this message, in a chat that they shared. Nothing in it counts as typed.
    Shared {
        /// Their username at the time.
        by: String,
    },
    Retrying {
        cause: String,
        wait_ms: u64,
    },
    FallingBack {
        cause: String,
        model: String,
    },
    /// Older messages are being summarised. A `summary` follows unless that fails.
    Compacting,
    /// The model is given `text` in place of everything before `resume`.
    Summary {
        text: String,
        resume: Place,
    },
}

/// A point in a branch. Later points compare greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
pub struct Place {
    pub message: i64,
    pub part: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct ToolUse {
    pub call: String,
    pub tool: String,
    /// An object, or the model's text if that was not JSON.
    pub arguments: Value,
    /// The gate has let it through.
    pub started: bool,
    /// Its place among commands waiting for a slot, from 1.
    pub queue_position: Option<u32>,
    /// With `queue_position`: why.
    pub waiting_for: Option<WaitingFor>,
    /// Output so far. Emptied when the result arrives.
    pub live_output: String,
    pub result: Option<ToolResult>,
    /// In a page of messages: its output, its list of changed files and the ends of long arguments
    /// are left out. `/chats/{id}/messages/{message}/parts/{part}` has it whole.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folded: Option<Place>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct ToolResult {
    pub ok: bool,
    /// The call began and its end is not known, so it may have taken effect though it is not `ok`.
    #[serde(default)]
    pub outcome_unknown: bool,
    /// What the model is told.
    pub output: String,
    /// Undo with this to get the workspace as it was before the call.
    pub step: Option<u64>,
    /// Absent if no file changed.
    pub changes: Option<Changes>,
    pub duration_ms: u64,
    /// Ids of images shown to the model.
    #[serde(default)]
    pub images: Vec<String>,
    pub command: Option<CommandEnd>,
    /// The web pages that it found or read.
    #[serde(default)]
    pub sources: Vec<Source>,
    /// The passages of a project's documents that it found, or the first that it read.
    #[serde(default)]
    pub citations: Vec<Citation>,
    /// The data frames that Python code showed.
    #[serde(default)]
    pub tables: Vec<Table>,
    /// The note that it added to the person's memory, or removed from it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// Of a note that it removed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note_was: Option<NoteOrigin>,
    /// The id of what it left running in the chat's computer.
    pub process: Option<u64>,
    /// In US dollars, of a model that the tool called.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
}

/// The first rows and columns of a larger one.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = ShownTable)]
pub struct Table {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<String>>,
    pub total_rows: u64,
    pub total_columns: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Citation {
    pub project: String,
    pub document: String,
    /// The passage's number, from 1.
    pub part: usize,
    /// Only in a PDF.
    pub page: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Source {
    /// Always `http` or `https`.
    pub url: String,
    /// May be empty.
    pub title: String,
    /// In a subagent's result: it read the page, and did not only find it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub read: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct CommandEnd {
    pub ending: Ending,
    /// The exit code, or 128 plus the signal.
    pub status: i32,
    pub cpu_ms: u64,
    pub peak_memory_bytes: u64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
pub struct NoteOrigin {
    pub by_model: bool,
    pub created_at: i64,
}

/// The difference between two checkpoints.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Changes {
    pub before: u64,
    pub after: u64,
    /// The first 200 of `total`.
    pub files: Vec<FileChange>,
    pub total: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct FileChange {
    pub path: String,
    pub kind: ChangeKind,
    pub size: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    Added,
    Modified,
    Deleted,
}

/// For a model: `added "a.txt", deleted "b.txt" and 3 more`.
pub fn describe_changes(files: &[FileChange], total: u32) -> String {
    let describe = |file: &FileChange| match file.kind {
        ChangeKind::Added => format!("added {}", quoted(&file.path)),
        ChangeKind::Modified => format!("modified {}", quoted(&file.path)),
        ChangeKind::Deleted => format!("deleted {}", quoted(&file.path)),
    };
    let listed = files.iter().map(describe).collect::<Vec<_>>().join(", ");
    match (total as usize).saturating_sub(files.len()) {
        0 => listed,
        more => format!("{listed} and {more} more"),
    }
}

impl Stats {
    pub fn spend(&mut self, usage: Usage, cost: Option<f64>, estimated: bool) {
        let total = &mut self.usage;
        total.input_tokens = total.input_tokens.saturating_add(usage.input_tokens);
        total.cached_tokens = total.cached_tokens.saturating_add(usage.cached_tokens);
        total.output_tokens = total.output_tokens.saturating_add(usage.output_tokens);
        self.cost = cost.map(|cost| cost + self.cost.unwrap_or(0.0)).or(self.cost);
        self.estimated |= estimated;
    }
}

impl Message {
    pub fn calls(&self) -> impl Iterator<Item = &ToolUse> {
        self.parts.iter().filter_map(Part::as_tool)
    }

    /// Whether it stands in the person's place, but came with a shared chat.
    pub fn is_anothers(&self) -> bool {
        self.parts.iter().any(|part| matches!(part, Part::Shared { .. }))
    }

    pub fn open_calls(&self) -> impl Iterator<Item = &ToolUse> {
        self.calls().filter(|call| call.result.is_none())
    }
}

impl Part {
    /// About how many bytes of text it holds.
    pub fn size(&self) -> usize {
        match self {
            Self::Text { text }
            | Self::Reasoning { text }
            | Self::Summary { text, .. }
            | Self::Transcript { text, .. } => text.len(),
            Self::Tool(tool) => {
                let output = tool.result.iter().map(|result| result.output.len());
                let changes = tool.result.iter().flat_map(|result| &result.changes);
                let paths = changes.flat_map(|changes| &changes.files).map(|file| file.path.len());
                tool.arguments.to_string().len() + output.chain(paths).sum::<usize>()
            }
            _ => 0,
        }
    }

    pub fn as_tool(&self) -> Option<&ToolUse> {
        match self {
            Self::Tool(tool) => Some(tool),
            _ => None,
        }
    }
}

/// What was said, without reasoning or tool steps.
pub fn text_of(parts: &[Part]) -> String {
    let texts = parts.iter().filter_map(|part| match part {
        Part::Text { text } => Some(text.as_str()),
        _ => None,
    });
    texts.collect::<Vec<_>>().join("\n\n")
}

impl CommandEnd {
    pub fn succeeded(&self) -> bool {
        self.ending == Ending::Exited && self.status == 0
    }

    /// For the model.
    pub fn describe(&self) -> String {
        match self.ending {
            Ending::Exited => format!("exit code {}", self.status),
            Ending::Signalled => format!("ended by signal {}", self.status - 128),
            Ending::TimeLimit => "ended: time limit".into(),
            Ending::MemoryLimit => "ended: memory limit".into(),
            Ending::ProcessLimit => "ended: process limit".into(),
            Ending::Quota => "ended: disk quota".into(),
            Ending::Cancelled => "cancelled".into(),
            Ending::KilledByOperator => "killed by the operator".into(),
            Ending::ComputerEnded => "ended with the chat's computer".into(),
        }
    }
}

impl From<&wire::Finished> for CommandEnd {
    fn from(end: &wire::Finished) -> Self {
        let wire::Finished { status, cpu_ms, peak_memory_bytes, .. } = *end;
        Self { ending: end.ending().into(), status, cpu_ms, peak_memory_bytes }
    }
}

impl ToolResult {
    pub fn success(output: impl Into<String>) -> Self {
        Self { ok: true, output: output.into(), ..Self::default() }
    }

    pub fn failure(output: impl ToString) -> Self {
        Self { output: output.to_string(), ..Self::default() }
    }

    pub fn with_step(self, changes: Option<Changes>) -> Self {
        let Some(changes) = changes else { return self };
        let changed = changes.after != changes.before;
        Self { step: Some(changes.before), changes: changed.then_some(changes), ..self }
    }
}
