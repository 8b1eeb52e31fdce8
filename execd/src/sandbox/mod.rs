//! Starts a command inside every layer, and sees to it that nothing is left when it ends.
//!
//! `launch` starts `bwrap` with `root`. Inside, `init` joins the `cgroup` and applies `landlock`
//! and `seccomp`. `running` watches the command from outside.

mod bwrap;
pub mod cgroup;
mod descriptors;
pub mod init;
mod landlock;
mod launch;
pub mod listen;
pub mod plan;
mod root;
mod running;
mod seccomp;
pub mod tunnel;

pub use self::bwrap::Generation;
pub use self::launch::Launcher;
pub use self::running::{Outcome, Pipes, Prepared};
