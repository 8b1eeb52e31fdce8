//! A chat's computer: the sandbox that its commands and terminals share.
//!
//! execd contains and caps computers. This decides when one starts and ends, and keeps the output
//! of what runs in the background. None outlasts the panel.

mod computer;
mod ending;
pub mod host;
mod process;
pub mod programs;
mod start;
mod terminal;

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

pub use self::computer::{Computer, ComputerState, Hold, Ran};
pub use self::ending::Why;
pub use self::process::{Kind, Process, ProcessOutput, Unread};
pub use self::programs::Program;
pub use self::start::{Setup, View};
pub use self::terminal::{Keyboard, Terminal, TerminalSize};
use crate::exec::Sandboxes;
use crate::exec::client::Execd;
use crate::features::chats::OwnedChat;
use crate::store::db::Db;

pub struct Computers {
    db: Db,
    execd: Execd,
    sandboxes: Sandboxes,
    /// By chat. One that has been told to end stays until it has.
    running: Mutex<HashMap<String, Computer>>,
    /// By chat, held while its computer starts.
    starting: Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>,
    unsettled: Mutex<Vec<Computer>>,
}

impl Computers {
    pub fn new(db: Db, execd: Execd, sandboxes: Sandboxes) -> Arc<Self> {
        let (running, starting, unsettled) = Default::default();
        Arc::new(Self { db, execd, sandboxes, running, starting, unsettled })
    }

    /// Never starts one.
    pub fn find(&self, chat: &OwnedChat) -> Option<Computer> {
        self.running.lock().get(chat.id()).filter(|it| !it.is_ending()).cloned()
    }

    pub fn all(&self) -> Vec<Computer> {
        self.running.lock().values().filter(|it| !it.is_ending()).cloned().collect()
    }

    /// Those that have ended since this was last asked, and may have left changes behind.
    pub fn take_unsettled(&self) -> Vec<Computer> {
        std::mem::take(&mut self.unsettled.lock())
    }

    /// For whoever is about to rely on the newest checkpoint. They go on if it fails or takes long.
    pub async fn settle(&self, chat: &OwnedChat) {
        if let Some(computer) = self.find(chat).filter(Computer::may_be_unsettled) {
            let _ = tokio::time::timeout(computer::PATIENCE, computer.settle()).await;
        }
    }

    /// Returns when they have ended, or execd has failed to say so.
    pub async fn end_for_user(&self, user_id: &str, why: Why) {
        let own = self.all().into_iter().filter(|it| it.chat().user_id() == user_id);
        futures_util::future::join_all(own.map(async |it| it.end(why).await)).await;
    }
}
