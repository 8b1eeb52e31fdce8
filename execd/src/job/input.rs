//! What a background process is sent. Like a command, it is recorded before it can take effect.

use std::sync::Arc;

use bulkhead_proto::wire::TerminalSize;
use bytes::Bytes;
use tokio::io::AsyncWriteExt;
use tokio::sync::mpsc::Receiver;

use super::daemon::Daemon;
use crate::audit::{Event, Record};
use crate::base::error::Result;
use crate::base::threads::blocking;
use crate::sandbox::Keyboard;

/// A terminal gets its keys one by one, and they are recorded at Enter or at this many.
const MAX_UNRECORDED_BYTES: usize = 1024;
const INTERRUPT: u8 = 3;

pub enum Typed {
    Data(Bytes),
    Resize(TerminalSize),
}

pub struct Recorder {
    daemon: Arc<Daemon>,
    record: Record,
    pub is_terminal: bool,
    unrecorded: Vec<u8>,
    /// Typed after `unrecorded`, at a prompt for a password.
    hidden_bytes: usize,
}

impl Recorder {
    pub fn new(daemon: Arc<Daemon>, start: &Record, is_terminal: bool) -> Self {
        let record = Record { event: Event::Input, ..start.finish() };
        Self { daemon, record, is_terminal, unrecorded: Vec::new(), hidden_bytes: 0 }
    }

    /// Returns at the end of the input, and as soon as some cannot be recorded.
    pub async fn pass_on(
        &mut self,
        mut typed: Receiver<Typed>,
        mut keyboard: Keyboard,
        before_each: impl Fn(),
    ) -> Result<()> {
        while let Some(typed) = typed.recv().await {
            match typed {
                Typed::Resize(size) => keyboard.resize(size),
                Typed::Data(data) => {
                    self.admit(&data, self.is_terminal && keyboard.asks_for_password())?;
                    let enters = data.iter().any(|byte| matches!(byte, b'\r' | b'\n'));
                    let is_long = self.unrecorded.len() + self.hidden_bytes > MAX_UNRECORDED_BYTES;
                    if !self.is_terminal || enters || is_long {
                        self.record().await?;
                    }
                    before_each();
                    // A program may close its input and go on.
                    let _ = keyboard.0.write_all(&data).await;
                }
            }
        }
        Ok(())
    }

    /// What is admitted has its place in the log, whenever it is recorded.
    fn admit(&mut self, data: &[u8], is_password: bool) -> Result<()> {
        let (shown, hidden) = (self.unrecorded.len(), self.hidden_bytes);
        self.add(data, is_password);
        let more = String::from_utf8_lossy(&self.unrecorded[shown..]);
        let begins_record = shown + hidden == 0 && !data.is_empty();
        let admitted = self.daemon.audit.admit_input(&self.record.user, &more, begins_record);
        if admitted.is_err() {
            self.unrecorded.truncate(shown);
            self.hidden_bytes = hidden;
        }
        admitted
    }

    /// A password ends with its line, and what was pasted after that is for the next program.
    fn add(&mut self, data: &[u8], is_password: bool) {
        let line = data.iter().take_while(|byte| !matches!(**byte, b'\r' | b'\n' | INTERRUPT));
        let (hidden, shown) = data.split_at(if is_password { line.count() } else { 0 });
        self.hidden_bytes += hidden.len();
        if !shown.is_empty() {
            self.note_hidden();
            self.unrecorded.extend_from_slice(shown);
        }
    }

    fn note_hidden(&mut self) {
        if let bytes @ 1.. = std::mem::take(&mut self.hidden_bytes) {
            self.unrecorded.extend(format!("[{bytes} hidden bytes]").bytes());
        }
    }

    pub async fn record(&mut self) -> Result<()> {
        self.note_hidden();
        let text = String::from_utf8_lossy(&std::mem::take(&mut self.unrecorded)).into_owned();
        if text.is_empty() {
            return Ok(());
        }
        let (daemon, record) =
            (self.daemon.clone(), Record { argv: vec![text], ..self.record.clone() });
        blocking(move || daemon.audit.write(record)).await
    }
}
