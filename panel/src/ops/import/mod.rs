//! Bringing people and chats in from Open WebUI, and chats from the exports of ChatGPT, Claude and Bulkhead.
//!
//! A reader turns each chat into a `Draft`; `store` adds whatever of it is not here yet.

mod attachments;
mod bulkhead;
mod chatgpt;
mod claude;
mod completion;
mod draft;
mod export;
pub mod folder;
mod json;
pub mod open_webui;
mod origins;
mod outline;
mod projects;
mod rows;
mod stash;
mod store;
pub mod upload;

use serde::Serialize;
use utoipa::ToSchema;

const MAX_NOTES: usize = 1000;

/// The counts are of what was added.
#[derive(Clone, Default, Serialize, ToSchema)]
pub struct ImportReport {
    pub chats: u64,
    pub messages: u64,
    pub attachments: u64,
    pub projects: u64,
    /// Of projects.
    pub documents: u64,
    /// Chats that an earlier import had brought, or that were made here.
    pub chats_known: u64,
    /// Chats that could not be read.
    pub chats_failed: u64,
    /// What was left out or changed, and why.
    pub notes: Vec<String>,
    /// How many notes there were beyond the first 1,000.
    pub more_notes: u64,
}

impl ImportReport {
    fn note(&mut self, about: &str, text: impl std::fmt::Display) {
        if self.notes.len() == MAX_NOTES {
            self.more_notes += 1;
            return;
        }
        // Names come from the source, and a terminal would obey the control characters in them.
        self.notes.push(
            format!("{about:.200}: {:.500}", text.to_string()).replace(char::is_control, " "),
        );
    }
}
