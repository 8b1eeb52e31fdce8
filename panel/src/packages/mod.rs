//! Installed packages: the site's Python environment, and what each chat adds to it.

pub mod chat;
mod list;
pub mod site;

pub use self::list::PackageList;
