//! Whatever runs in a sandbox is a job: a command, a helper, an install or a server.
//!
//! `request` is what a caller may ask for, and `run` takes it through every stage.

mod daemon;
mod equip;
mod install;
mod queue;
mod relay;
mod request;
mod run;
mod server;

pub use self::daemon::{Caller, Daemon};
pub use self::install::Install;
pub use self::request::{Arguments, Environment, Job, Kind, Request, Rules};
pub use self::run::run;
pub use self::server::{Server, erase_server_data};
