//! A person's shell on a terminal, in the same computer as the model's commands.

pub use bulkhead_proto::wire::TerminalSize;
use bulkhead_proto::wire::run_request;
use bytes::Bytes;
use tokio::sync::mpsc;
use tokio_util::sync::DropGuard;

use super::{Computer, Process, Program};
use crate::base::error::Result;

/// Dropping it ends the shell, and all that was started from it.
pub struct Terminal {
    output: mpsc::Receiver<Bytes>,
    keyboard: Keyboard,
    _stop: DropGuard,
}

#[derive(Clone)]
pub struct Keyboard(Process);

impl Computer {
    pub async fn terminal(&self, size: TerminalSize) -> Result<Terminal> {
        let started = self.start_with_input(self.workspace(), Program::terminal(), Some(size));
        let ((process, run), (sender, output)) = (started.await?, mpsc::channel(1));
        let (keyboard, stop) = (Keyboard(process.clone()), process.stop_when_dropped());
        tokio::spawn(async move {
            let sender = &sender;
            process.follow(run, |data| async move { _ = sender.send(data).await }).await;
            for note in process.end().into_iter().flat_map(|(_, notes)| notes) {
                let _ = sender.send(format!("\r\n[{note}]\r\n").into()).await;
            }
        });
        Ok(Terminal { output, keyboard, _stop: stop })
    }
}

impl Terminal {
    /// `None` at its end. Not reading slows the program down.
    pub async fn read(&mut self) -> Option<Bytes> {
        self.output.recv().await
    }

    pub fn keyboard(&self) -> Keyboard {
        self.keyboard.clone()
    }
}

impl Keyboard {
    pub async fn write(&self, keys: Bytes) -> Result<()> {
        self.0.write(keys).await
    }

    pub async fn resize(&self, size: TerminalSize) -> Result<()> {
        self.0.send(run_request::Part::Resize(size)).await
    }
}
