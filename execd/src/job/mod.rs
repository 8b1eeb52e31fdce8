//! Whatever runs in a sandbox is a job: a command, a helper, an install, a server, a computer, or a
//! process in a computer.
//!
//! `request` is what a caller may ask for. `run` takes a job with a sandbox of its own through every
//! stage, and `process` one without. Both begin and end with `admission`.

mod admission;
mod background;
mod computer;
mod daemon;
mod equip;
mod input;
mod install;
mod process;
mod queue;
mod relay;
mod request;
mod run;
mod server;

pub use self::daemon::{Caller, Daemon};
pub use self::input::Typed;
pub use self::install::Install;
pub use self::process::{Process, run_process};
pub use self::request::{Arguments, Environment, Job, Kind, Request, Rules};
pub use self::run::run;
pub use self::server::{Server, erase_server_data};
