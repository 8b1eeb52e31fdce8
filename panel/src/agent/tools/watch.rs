//! Shows the person a sandbox's place in the queue and its output, as they come.

use tokio::sync::mpsc;

use super::capture::Capture;
use super::context::{Host, Progress};
use crate::exec::CommandOutput;

pub struct Watch<'a> {
    pub stdout: Capture,
    pub stderr: Capture,
    queued: bool,
    progress: &'a mpsc::Sender<Progress>,
}

impl<'a> Watch<'a> {
    pub fn new(host: &'a Host<'_>) -> Self {
        let (stdout, stderr) = (Capture::new(host.max_chars), Capture::new(host.max_chars));
        Self { stdout, stderr, queued: false, progress: &host.progress }
    }

    pub fn show(&mut self, output: CommandOutput) -> impl Future<Output = ()> + use<'a> {
        let shown = |text: String| (!text.is_empty()).then_some(Progress::Output(text));
        let news = match output {
            CommandOutput::Queued(position, why) => {
                self.queued = true;
                Some(Progress::Queued(Some((position, why))))
            }
            CommandOutput::Started => self.queued.then_some(Progress::Queued(None)),
            CommandOutput::Stdout(bytes) => shown(self.stdout.push(&bytes)),
            CommandOutput::Stderr(bytes) => shown(self.stderr.push(&bytes)),
        };
        let progress = self.progress;
        async move {
            if let Some(news) = news {
                let _ = progress.send(news).await;
            }
        }
    }
}
