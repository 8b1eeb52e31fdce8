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

pub enum Typed {
    Data(Bytes),
    Resize(TerminalSize),
}

pub struct Recorder {
    daemon: Arc<Daemon>,
    record: Record,
    by_line: bool,
    unrecorded: Vec<u8>,
}

impl Recorder {
    pub fn new(daemon: Arc<Daemon>, start: &Record, by_line: bool) -> Self {
        let record = Record { event: Event::Input, ..start.finish() };
        Self { daemon, record, by_line, unrecorded: Vec::new() }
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
                    self.unrecorded.extend_from_slice(&data);
                    let enters = data.iter().any(|byte| matches!(byte, b'\r' | b'\n'));
                    if !self.by_line || enters || self.unrecorded.len() > MAX_UNRECORDED_BYTES {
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

    pub async fn record(&mut self) -> Result<()> {
        let text = String::from_utf8_lossy(&std::mem::take(&mut self.unrecorded)).into_owned();
        if text.is_empty() {
            return Ok(());
        }
        let (daemon, record) =
            (self.daemon.clone(), Record { argv: vec![text], ..self.record.clone() });
        blocking(move || daemon.audit.write(record)).await
    }
}
