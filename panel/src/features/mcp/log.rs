//! What a server printed and which hosts it was refused. Bounded, redacted, and kept in memory only.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use utoipa::ToSchema;

use crate::base::clock::now_ms;
use crate::base::text;
use crate::store::secrets::Redactor;

const MAX_LINES: usize = 500;
const MAX_LINE_CHARS: usize = 1000;
/// Far more than is kept, so that a credential is never cut before it is redacted.
const MAX_READ_BYTES: usize = 256 << 10;
const MAX_REFUSED: usize = 50;
const ERROR_WORDS: [&str; 5] = ["error", "exception", "missing", "required", "not found"];

#[derive(Clone, Serialize, ToSchema)]
pub struct LogLine {
    pub at: i64,
    /// Whose process or connection it was.
    pub user: String,
    /// Written by Bulkhead, not by the server.
    pub note: bool,
    pub text: String,
}

#[derive(Default)]
pub struct Log {
    lines: Mutex<VecDeque<LogLine>>,
    refused: Mutex<VecDeque<String>>,
}

/// Writes to a server's log for one person.
#[derive(Clone)]
pub struct Logger {
    log: Arc<Log>,
    user: Arc<str>,
    redactor: Arc<Redactor>,
}

impl Log {
    pub fn lines(&self) -> Vec<LogLine> {
        self.lines.lock().iter().cloned().collect()
    }

    pub fn refused(&self) -> Vec<String> {
        self.refused.lock().iter().cloned().collect()
    }
}

impl Logger {
    pub fn new(log: Arc<Log>, user: &str, redactor: Redactor) -> Self {
        Self { log, user: user.into(), redactor: Arc::new(redactor) }
    }

    pub fn redactor(&self) -> &Redactor {
        &self.redactor
    }

    pub fn note(&self, text: &str) {
        self.write(true, text);
    }

    pub fn output(&self, text: &str) {
        self.write(false, text);
    }

    /// `host` has its port if that is known, and then takes the place of the bare name.
    pub fn refused(&self, host: &str) {
        let host = self.redactor.text(host).into_owned();
        let mut refused = self.log.refused.lock();
        let is_name_in = |name: &str, with_port: &str| {
            with_port.rsplit_once(':').is_some_and(|(it, _)| it == name)
        };
        if !refused.iter().any(|known| *known == host || is_name_in(&host, known)) {
            refused.retain(|known| !is_name_in(known, &host));
            self.note(&format!("It was refused a connection to {host}."));
            push_within(&mut refused, host, MAX_REFUSED);
        }
    }

    /// Copies a stream to the log until it ends. Returns the line that best says what went wrong:
    /// the last that names an error, since a stack or a runtime's version often follows it.
    pub async fn drain(self, stream: impl AsyncRead + Unpin) -> String {
        let (mut stream, mut continued) = (BufReader::new(stream), false);
        let (mut last, mut last_error) = (String::new(), None);
        while let Some(line) = read_line(&mut stream, MAX_READ_BYTES).await {
            let text = String::from_utf8_lossy(&line);
            if !continued && !text.trim().is_empty() {
                self.output(&text);
                last = text::head(self.redactor.error(&text).trim(), MAX_LINE_CHARS).to_owned();
                let lower = last.to_lowercase();
                if !text.starts_with([' ', '\t']) && ERROR_WORDS.iter().any(|it| lower.contains(it))
                {
                    last_error = Some(last.clone());
                }
            }
            continued = !line.ends_with(b"\n");
            tokio::task::consume_budget().await;
        }
        last_error.unwrap_or(last)
    }

    fn write(&self, note: bool, text: &str) {
        let text = self.redactor.error(text.trim_end());
        if !text.is_empty() {
            let text = text::head(&text, MAX_LINE_CHARS).to_owned();
            let line = LogLine { at: now_ms(), user: self.user.to_string(), note, text };
            push_within(&mut self.log.lines.lock(), line, MAX_LINES);
        }
    }
}

fn push_within<T>(queue: &mut VecDeque<T>, item: T, max: usize) {
    if queue.len() >= max {
        queue.pop_front();
    }
    queue.push_back(item);
}

/// A line with its end, or its first `max_bytes`. `None` once the stream has ended.
pub async fn read_line(
    stream: &mut (impl AsyncBufRead + Unpin),
    max_bytes: usize,
) -> Option<Vec<u8>> {
    let mut line = Vec::new();
    stream.take(max_bytes as u64).read_until(b'\n', &mut line).await.ok()?;
    (!line.is_empty()).then_some(line)
}
