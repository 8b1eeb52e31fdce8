//! One entry of the audit log.

use bulkhead_proto::wire::AuditRecord;
use serde::{Deserialize, Serialize};

use super::texts::Reference;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Event {
    #[default]
    Start,
    /// What a process was sent, in place of a command.
    Input,
    Finish,
    Kill,
    Pause,
    Resume,
    /// Old files were deleted.
    Expire,
    /// A file of commands' text was deleted.
    Erase,
    /// The commands' text was moved out of a file of format 1.
    Rewrite,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub number: u64,
    pub time_ms: i64,
    pub event: Event,
    #[serde(skip_serializing_if = "is_unset")]
    pub caller: String,
    #[serde(skip_serializing_if = "is_unset")]
    pub user: String,
    #[serde(skip_serializing_if = "is_unset")]
    pub workspace: String,
    #[serde(skip_serializing_if = "is_unset")]
    pub run: u64,
    /// On disk only in format 1. `Texts` exchanges it for `command`, and back.
    #[serde(skip_serializing_if = "is_unset")]
    pub argv: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<Reference>,
    /// It was granted hosts, which for a command are kept with its text.
    #[serde(skip_serializing_if = "is_unset")]
    pub online: bool,
    #[serde(skip_serializing_if = "is_unset")]
    pub role: String,
    #[serde(skip_serializing_if = "is_unset")]
    pub hosts: Vec<String>,
    #[serde(skip_serializing_if = "is_unset")]
    pub folders: Vec<String>,
    #[serde(skip_serializing_if = "is_unset")]
    pub ending: String,
    #[serde(skip_serializing_if = "is_unset")]
    pub status: Option<i32>,
    #[serde(skip_serializing_if = "is_unset")]
    pub wall_ms: u64,
    /// For `Expire`: the number of the oldest record that is kept.
    #[serde(skip_serializing_if = "is_unset")]
    pub kept_from: u64,
    /// For `Erase` and `Rewrite`.
    #[serde(skip_serializing_if = "is_unset")]
    pub file: String,
    /// For `Rewrite`: BLAKE3 of the file.
    #[serde(skip_serializing_if = "is_unset")]
    pub digest: String,
}

impl Record {
    /// The record that closes this `Start`, yet to be told how the run ended.
    pub fn finish(&self) -> Self {
        let (argv, command, online, hosts, folders) = Default::default();
        Self { event: Event::Finish, argv, command, online, hosts, folders, ..self.clone() }
    }
}

impl From<Record> for AuditRecord {
    fn from(record: Record) -> Self {
        let Record { number, time_ms, caller, user, workspace, run, argv, ending, wall_ms, .. } =
            record;
        let event = format!("{:?}", record.event).to_lowercase();
        let status = record.status.unwrap_or(0);
        let Record { role, online, hosts, folders, .. } = record;
        let digest = record.command.map(|command| command.digest).unwrap_or_default();
        Self {
            number,
            time_ms,
            event,
            caller,
            user,
            workspace,
            run,
            argv,
            ending,
            status,
            wall_ms,
            role,
            hosts,
            folders,
            digest,
            online,
        }
    }
}

fn is_unset<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
