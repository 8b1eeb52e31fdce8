//! How each kind of program is started. The files in `inside` are shown at `/helpers`.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::Kind;
use crate::exec::bundles::Bundle;
use crate::exec::clients::{self, COMPATIBLE};

const FILES: &[(&str, &str)] = &[
    ("cell.py", include_str!("inside/cell.py")),
    ("environment.sh", include_str!("inside/environment.sh")),
    ("identity.sh", include_str!("inside/identity.sh")),
    ("kernel.py", include_str!("inside/kernel.py")),
    COMPATIBLE,
    ("packages.sh", include_str!("inside/packages.sh")),
    ("shell.sh", include_str!("inside/shell.sh")),
    ("shown.py", include_str!("inside/shown.py")),
    ("terminal.sh", include_str!("inside/terminal.sh")),
];

/// The exit status of `cell.py`.
pub const KERNEL_DIED: i32 = 3;

#[derive(Clone)]
pub struct Program {
    pub kind: Kind,
    /// What was asked for comes last, where the audit log looks for it.
    pub argv: Vec<String>,
    pub environment: HashMap<String, String>,
}

/// What of a command's shell the next one starts with.
#[derive(Clone, Copy)]
pub enum Keep {
    Nothing,
    Variables,
    VariablesAndFolder,
}

pub fn helpers() -> Bundle {
    static BUNDLE: LazyLock<Bundle> = LazyLock::new(|| Bundle::built_in(FILES));
    BUNDLE.clone()
}

/// For all that runs in a chat. Commits carry the person's name, and their address if it is one.
pub fn environment(username: &str) -> HashMap<String, String> {
    let address = match username.contains('@') {
        true => username.to_owned(),
        false => format!("{}@localhost", username.replace(' ', ".")),
    };
    let variables = [("GIT_AUTHOR_NAME", username), ("GIT_AUTHOR_EMAIL", &address)];
    let own = variables.map(|(name, value)| (name.into(), value.into()));
    clients::for_chat().into_iter().chain(own).collect()
}

impl Program {
    pub fn command(command: String) -> Self {
        Self::new(Kind::Command, ["bash", "-c", &command])
    }

    /// Through bash, so that a virtual environment which a command activated holds.
    pub fn python(namespace: &str, code: &str) -> Self {
        let script = r#"exec python3 /helpers/cell.py "$0" "$1""#;
        Self::new(Kind::Python, ["bash", "-c", script, namespace, code])
    }

    pub fn terminal() -> Self {
        let program = Self::new(Kind::Terminal, ["bash", "--rcfile", "/helpers/terminal.sh"]);
        program.with([("TERM", "xterm-256color"), ("SHELL", "/bin/bash")])
    }

    /// Starts it where the last command of the shell with this name left off.
    pub fn in_shell(self, name: &str, keep: Keep) -> Self {
        let keep = match keep {
            Keep::Nothing => "",
            Keep::Variables => "variables",
            Keep::VariablesAndFolder => "all",
        };
        let state = format!("/dev/shm/.shell-{name}");
        self.with([
            ("BASH_ENV", "/helpers/shell.sh"),
            ("BULKHEAD_SHELL", &state),
            ("BULKHEAD_KEEP", keep),
        ])
    }

    /// For a sandbox of its own. With `is_granted`, it has hosts that a person approved it for, so
    /// nothing that the chat has installed may stand in for a program of the system.
    pub fn alone(mut self, is_granted: bool) -> Self {
        if is_granted {
            self.argv[0] = "/bin/bash".into();
        }
        self.with([
            ("BASH_ENV", "/helpers/shell.sh"),
            ("BULKHEAD_GRANTED", if is_granted { "yes" } else { "" }),
        ])
    }

    fn new<const N: usize>(kind: Kind, argv: [&str; N]) -> Self {
        Self { kind, argv: argv.map(String::from).into(), environment: HashMap::new() }
    }

    fn with<const N: usize>(mut self, variables: [(&str, &str); N]) -> Self {
        self.environment.extend(variables.map(|(name, value)| (name.into(), value.into())));
        self
    }
}
