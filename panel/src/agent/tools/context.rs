//! What a tool has to work with while it runs.

use futures_util::future::BoxFuture;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::agent::computer;
use crate::agent::gate::{AllowedBy, Facts};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::exec::WaitingFor;
use crate::exec::bundles::Bundle;
use crate::features::chats::Message;
use crate::features::core::Core;
use crate::features::workspaces::Workspace;

/// What the loop lends a tool for one call.
pub struct Host<'a> {
    pub core: &'a Core,
    /// The reply that made the call, which may be a subagent's.
    pub message: i64,
    /// The most characters of a stream that the model has room for.
    pub max_chars: usize,
    /// The same in every round, or a page's number would not say which text it holds.
    pub page_chars: usize,
    pub vision: bool,
    pub progress: mpsc::Sender<Progress>,
    pub stop: &'a CancellationToken,
    /// Runs the loop on a task and returns its finished message.
    pub delegate: &'a (dyn Fn(String) -> BoxFuture<'static, Result<Message>> + Sync),
}

pub enum Progress {
    /// `None` once it has left the queue.
    Queued(Option<(u32, WaitingFor)>),
    Output(String),
}

pub struct Context<'a> {
    pub host: Host<'a>,
    pub workspace: Workspace,
    /// As they stood when the call was allowed.
    pub facts: Facts,
    pub allowed_by: AllowedBy,
}

impl Context<'_> {
    pub async fn unless_stopped<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let outcome = self.host.stop.run_until_cancelled(work).await;
        outcome.unwrap_or_else(|| Err(Error::invalid("[cancelled by the user]")))
    }

    /// What a command is shown at `/project`, as access stands now.
    pub async fn project_bundle(&self) -> Result<Option<Bundle>> {
        computer::project_bundle(self.host.core, self.workspace.chat()).await
    }

    /// One page of `text`, counted from 1, with a line that says how to get the next.
    pub fn page(&self, text: &str, number: Option<usize>) -> Result<String> {
        let pages = text::pages(text, self.host.page_chars);
        let index = page_index(number, pages.len())?;
        Ok(with_page_number(pages[index], index, pages.len()))
    }
}

/// Models count pages from 1.
pub fn page_index(number: Option<usize>, count: usize) -> Result<usize> {
    match number.unwrap_or(1).max(1) {
        number if number <= count => Ok(number - 1),
        number => {
            Err(Error::Invalid(format!("There is no page {number}; the last is page {count}.")))
        }
    }
}

pub fn with_page_number(page: &str, index: usize, count: usize) -> String {
    match index + 1 {
        _ if count == 1 => page.to_owned(),
        number if number == count => format!("{page}\n[Page {number} of {count}.]"),
        number => {
            format!("{page}\n[Page {number} of {count}. Call again with page={}.]", number + 1)
        }
    }
}
