//! Installed packages: the site's Python environment, and what each chat adds to it.

mod chat;
mod list;
mod site;

use std::sync::Arc;

use parking_lot::Mutex;

pub use self::list::PackageList;
pub use self::site::{SitePython, site_installed_at};
use crate::exec::Sandboxes;
use crate::exec::client::Execd;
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
}
