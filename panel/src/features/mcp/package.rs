//! Reads an `npx` or `uvx` line as a package to install once and a command to run offline.

use serde::{Deserialize, Serialize};

use super::launch::{Harmless, Launch};
use crate::base::error::{Error, Result};
use crate::exec::{Manager, Requirement};

/// The ways that READMEs say "fetch this package and run it".
const RUNNERS: [(&[&str], Manager); 8] = [
    (&["npx"], Manager::Npm),
    (&["bunx"], Manager::Npm),
    (&["npm", "exec"], Manager::Npm),
    (&["pnpm", "dlx"], Manager::Npm),
    (&["yarn", "dlx"], Manager::Npm),
    (&["uvx"], Manager::Pip),
    (&["uv", "tool", "run"], Manager::Pip),
    (&["pipx", "run"], Manager::Pip),
];
/// About prompts, caches and chatter, none of which an installed package has.
const IGNORED_FLAGS: [&str; 12] = [
    "--",
    "-y",
    "--yes",
    "-q",
    "--quiet",
    "--silent",
    "--bun",
    "--isolated",
    "--native-tls",
    "--no-cache",
    "--prefer-online",
    "--refresh",
];

#[derive(Debug, PartialEq)]
pub struct Package {
    pub manager: Manager,
    /// As the package manager takes it, with a version if one was given.
    pub spec: String,
    pub extras: Vec<String>,
}

#[derive(Debug, PartialEq)]
pub struct Program {
    pub package: Option<Package>,
    /// `None` for the package's own.
    pub command: Option<String>,
    pub args: Vec<String>,
}

/// What an install left. It stays as it is until an admin asks for an update.
#[derive(Clone, Serialize, Deserialize)]
pub struct Installed {
    pub bundle: String,
    pub version: String,
    pub commands: Vec<String>,
}

impl Package {
    pub fn name(&self) -> &str {
        let version = self.spec.match_indices(['@', '=', '<', '>', '~', '!', '[', ' ']);
        version.map(|(at, _)| &self.spec[..at]).find(|name| !name.is_empty()).unwrap_or(&self.spec)
    }

    /// Its only command, or the one named like it.
    pub fn default_command<'a>(&self, commands: &'a [String]) -> Result<&'a str> {
        let name = self.name().rsplit('/').next().unwrap_or_default();
        match (commands, commands.iter().find(|command| *command == name)) {
            ([command], _) | (_, Some(command)) => Ok(command),
            ([], _) => Err(Error::Invalid(format!("{} has no command to run.", self.name()))),
            _ => Err(Error::Invalid(format!(
                "{} has several commands ({}). Give the package with --package or --from, then one \
                 of them.",
                self.name(),
                commands.join(", ")
            ))),
        }
    }
}

impl Program {
    pub fn parse(command: &str, args: &[String]) -> Result<Self> {
        let words = self::words(command, args);
        let (command, args) = words.split_first().ok_or(Error::invalid("Give a command."))?;
        let name = base_name(command);
        if ["docker", "podman"].contains(&name) {
            return Err(Error::invalid(
                "Containers cannot run inside the sandbox. Use the server's npx or uvx form, or \
                 run the container yourself and give its url.",
            ));
        }
        let runner =
            RUNNERS.iter().find(|(words, _)| words[0] == name && args.starts_with(&words[1..]));
        match runner {
            Some((words, manager)) => Self::from_runner(*manager, &args[words.len() - 1..]),
            None => Ok(Self { package: None, command: Some((*command).into()), args: owned(args) }),
        }
    }

    pub fn package_of(launch: &Launch) -> Option<Package> {
        let Launch::Stdio { command, args } = launch else { return None };
        Self::parse(command, args).ok()?.package
    }

    pub fn harmless(launch: &Launch) -> Harmless {
        let Launch::Stdio { command, args } = launch else { return Harmless::default() };
        match Self::parse(command, args) {
            Ok(Self { package: Some(package), args: own, .. }) => Harmless {
                words: (1 + args.len()).saturating_sub(own.len()),
                package: package.name().into(),
            },
            _ => Harmless::default(),
        }
    }

    fn from_runner(manager: Manager, words: &[&str]) -> Result<Self> {
        let incomplete = || Error::invalid("Name the package to run in `args`.");
        let (mut words, mut named, mut extras) = (words.iter().copied(), None, Vec::new());
        let first = loop {
            let word = words.next().ok_or_else(incomplete)?;
            if !word.starts_with('-') {
                break word;
            }
            let (flag, attached) = word.split_once('=').map_or((word, None), |(a, b)| (a, Some(b)));
            let mut value = || attached.or_else(|| words.next()).ok_or_else(incomplete);
            match (flag, manager) {
                ("-p" | "--package", Manager::Npm) | ("--from" | "--spec", Manager::Pip) => {
                    extras.extend(named.replace(value()?));
                }
                ("-w" | "--with", Manager::Pip) => extras.push(value()?),
                // The sandbox has one Python, and the installer says if it will not do.
                ("-p" | "--python", Manager::Pip) => drop(value()?),
                _ if IGNORED_FLAGS.contains(&flag) => {}
                _ => {
                    return Err(Error::Invalid(format!(
                        "The option {flag} cannot be used here. Remove it from `args`."
                    )));
                }
            }
        };
        let package = Package {
            manager,
            spec: checked_spec(manager, named.unwrap_or(first))?,
            extras: extras.iter().map(|it| checked_spec(manager, it)).collect::<Result<_>>()?,
        };
        let args: Vec<_> = words.collect();
        let args = owned(args.strip_prefix(&["--"]).unwrap_or(&args));
        Ok(Self { package: Some(package), command: named.map(|_| first.to_owned()), args })
    }
}

pub fn words<'a>(command: &'a str, args: &'a [String]) -> Vec<&'a str> {
    // Some clients take the whole line as the command.
    let mut words: Vec<&str> = match args {
        [] if !command.starts_with('/') => command.split_whitespace().collect(),
        _ => [command].into_iter().chain(args.iter().map(String::as_str)).collect(),
    };
    if matches!(words[..], [shell, "/c" | "/C", _, ..] if base_name(shell) == "cmd") {
        words.drain(..2);
    }
    words
}

fn checked_spec(manager: Manager, spec: &str) -> Result<String> {
    let spec = match manager {
        Manager::Npm => spec.to_owned(),
        Manager::Pip => spec.trim_end_matches("@latest").replace('@', "=="),
    };
    Requirement::parse(manager, &spec).map(|_| spec)
}

/// `npx` for `/usr/local/bin/npx` and for `C:\node\npx.cmd`.
fn base_name(command: &str) -> &str {
    let name = command.rsplit(['/', '\\']).next().unwrap_or_default();
    name.trim_end_matches(".cmd").trim_end_matches(".exe")
}

fn owned(words: &[&str]) -> Vec<String> {
    words.iter().map(|word| (*word).to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Program> {
        let words = owned(&line.split(' ').collect::<Vec<_>>());
        Program::parse(&words[0], &words[1..])
    }

    #[test]
    fn runner_lines_become_a_package_and_its_arguments() {
        for (line, spec, name, command, args) in [
            ("npx -y @a/b@1.2 /data -y", "@a/b@1.2", "@a/b", None, "/data -y"),
            (r"cmd /c C:\node\npx.cmd --yes b", "b", "b", None, ""),
            ("npm exec --package=a -- serve -- --x", "a", "a", Some("serve"), "--x"),
            ("/opt/bin/uvx --python 3.12 a@1.0 --tz=UTC", "a==1.0", "a", None, "--tz=UTC"),
            ("uv tool run --from a[cli]>=2 serve", "a[cli]>=2", "a", Some("serve"), ""),
            ("uvx a.b@latest", "a.b", "a.b", None, ""),
        ] {
            let program = parse(line).unwrap();
            let package = program.package.unwrap();
            assert_eq!((&*package.spec, package.name()), (spec, name), "{line}");
            assert_eq!((program.command.as_deref(), &*program.args.join(" ")), (command, args));
        }
        assert_eq!(Program::parse("npx -y b", &[]).unwrap(), parse("npx -y b").unwrap());
        assert_eq!(parse("python3 -m a").unwrap().package, None);
    }

    #[test]
    fn what_cannot_work_says_why() {
        for (line, cause) in [
            ("docker run a", "Containers"),
            ("npx -y", "Name the package"),
            ("npx --registry=x a", "--registry"),
            ("npx owner/repo", "not a package of the index"),
            ("uvx --from git+https://a.example/b b", "not a package of the index"),
        ] {
            assert!(parse(line).unwrap_err().to_string().contains(cause), "{line}");
        }
    }
}
