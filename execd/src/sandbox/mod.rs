//! Starts a command inside every layer, and sees to it that nothing is left when it ends.
//!
//! `launch` starts `bwrap` with `root`. Inside, `init` joins the `cgroup` and applies `landlock`
//! and `seccomp`. `running` watches the command from outside.
//!
//! A `computer` is such a sandbox that lasts. Its init is the `spawner` of each `process`.

mod bwrap;
pub mod cgroup;
mod computer;
mod descriptors;
pub mod init;
mod landlock;
mod launch;
pub mod listen;
pub mod plan;
mod process;
mod reaper;
mod root;
mod running;
mod seccomp;
mod spawner;
pub mod tunnel;

pub use self::bwrap::Generation;
pub use self::computer::Computer;
pub use self::launch::Launcher;
pub use self::process::{Keyboard, Place, Process, Stdio};
pub use self::running::{Outcome, Pipes, Prepared};
pub use self::spawner::Start;
