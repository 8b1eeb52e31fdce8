//! Installed packages: the site's Python environment, and what each chat adds to it.

mod list;
mod site;

use std::sync::Arc;

use bulkhead_proto::wire;
use parking_lot::Mutex;

pub use self::site::{SitePython, site_installed_at};
use crate::base::error::Result;
use crate::exec::Sandboxes;
use crate::exec::client::Execd;
use crate::exec::tunnel::package_log;
use crate::features::chats::OwnedChat;
use crate::store::db::Db;

pub struct Packages {
    db: Db,
    execd: Execd,
    sandboxes: Sandboxes,
    /// The latest since the panel started.
    site_change: Mutex<Option<site::PythonChange>>,
}

impl Packages {
    pub fn new(db: Db, execd: Execd, sandboxes: Sandboxes) -> Arc<Self> {
        Arc::new(Self { db, execd, sandboxes, site_change: Mutex::default() })
    }

    /// Removes all that the chat has installed, and renews its ration of names.
    pub async fn reset_chat(&self, chat: &OwnedChat) -> Result<()> {
        let (workspace, user) = (chat.id().to_owned(), chat.user_id().to_owned());
        let target = wire::Target { workspace: workspace.clone(), user, author: None };
        self.execd.workspaces().reset_packages(target).await?;
        self.db.write(move |db| package_log::renew_ration(db, &workspace)).await
    }
}
