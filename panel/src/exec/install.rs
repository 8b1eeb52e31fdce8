//! Installs packages into a bundle, in a sandbox that has the index and no workspace.

use std::collections::HashMap;
use std::sync::LazyLock;

use bulkhead_proto::wire;
use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::{self, OptionFuture};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

use super::requirement::normal_name;
use super::{
    Blocked, Manager, Purpose, Requirement, SITE_VENV, Sandboxes, TunnelSpec, chat_packages,
};
use crate::base::error::{Error, Result};
use crate::base::target::Target;
use crate::base::{random, text};
use crate::exec::bundles::{self, Bundle};
use crate::exec::job::{CommandOutput, Feed};
use crate::store::settings::{Limits, Settings};

/// Apart from the limits on commands. execd's ceilings still apply.
const LIMITS: Limits = Limits { seconds: 900, memory_mib: 2048, processes: 256, cpu_percent: 200 };
const MAX_RESULT_BYTES: usize = 1 << 20;
/// How much of the installer's last output an error quotes.
const MAX_COMPLAINT_CHARS: usize = 1500;
/// Whose command slot an install for the whole site takes.
const SITE: &str = "site";

static INSTALLER: LazyLock<Bundle> =
    LazyLock::new(|| Bundle::built_in(&[("__main__.py", include_str!("installer.py"))]));

pub struct Install {
    pub manager: Manager,
    pub requirements: Vec<Requirement>,
    pub place: Place,
}

pub enum Place {
    /// Replaces the site's Python environment.
    Site,
    /// Adds to what the chat has, on top of the site's environment.
    Chat { chat_id: String, user_id: String },
    /// A new bundle that depends on nothing else.
    Program { server_id: String, bundle: String },
}

pub struct Installed {
    /// All that the bundle holds for this manager; for npm, without indirect dependencies.
    pub packages: Vec<InstalledPackage>,
    pub bytes: u64,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct InstalledPackage {
    pub name: String,
    pub version: String,
    pub commands: Vec<String>,
}

pub struct InstalledProgram {
    /// Never changes. Remove it with `bundles::doom`.
    pub bundle: String,
    pub version: String,
    /// The package's own programs. A server that is given the bundle runs them by these names.
    pub commands: Vec<String>,
}

impl Sandboxes {
    /// Installs `spec`, and `extras` beside it. Dropping the future cancels it and keeps nothing.
    pub async fn install_program(
        &self,
        server_id: &str,
        manager: Manager,
        spec: &str,
        extras: &[String],
        mut progress: impl FnMut(&[u8]) + Send,
    ) -> Result<InstalledProgram> {
        let (main, bundle) =
            (Requirement::parse(manager, spec)?, format!("program-{}", random::id()));
        let mut requirements = vec![main.clone()];
        for extra in extras {
            requirements.push(Requirement::parse(manager, extra)?);
        }
        let place = Place::Program { server_id: server_id.into(), bundle: bundle.clone() };
        let listen = |output| {
            if let CommandOutput::Stderr(text) = output {
                progress(&text);
            }
            future::ready(())
        };
        let installed = self.install(Install { manager, requirements, place }, listen).await?;
        let Some(InstalledPackage { version, commands, .. }) = installed.find(manager, &main)
        else {
            self.db.write(move |db| bundles::doom(db, &bundle)).await?;
            return Err(Error::Invalid(format!("{spec} does not apply to this system.")));
        };
        Ok(InstalledProgram { bundle, version: version.clone(), commands: commands.clone() })
    }

    /// What the installer prints is heard as `Stderr`. Unless this succeeds, nothing changes.
    pub async fn install<Heard: Future<Output = ()>>(
        &self,
        Install { manager, requirements, place }: Install,
        mut listen: impl FnMut(CommandOutput) -> Heard,
    ) -> Result<Installed> {
        let (kind, subject, user, bundle) = match place {
            Place::Site => ("site", SITE_VENV.into(), SITE.into(), SITE_VENV.into()),
            Place::Chat { chat_id, user_id } => {
                ("chat", chat_id.clone(), user_id, chat_packages(&chat_id))
            }
            Place::Program { server_id, bundle } => ("program", server_id, SITE.into(), bundle),
        };
        let job = |words: &[&str], bundle| wire::Job {
            target: Some(wire::Target {
                workspace: subject.clone(),
                user: user.clone(),
                author: None,
            }),
            argv: ["/usr/bin/python3", "-I", "/helpers", manager.name()]
                .iter()
                .chain(words)
                .map(|it| (*it).into())
                .collect(),
            limits: Some(LIMITS.into()),
            helpers: INSTALLER.id().into(),
            venv: if kind == "chat" { SITE_VENV } else { "" }.into(),
            kind: Some(wire::job::Kind::Install(wire::Install { bundle, venv: kind == "site" })),
            ..wire::Job::default()
        };

        let settings = self.db.read(Settings::load).await?.packages;
        let index = match manager {
            Manager::Pip => settings.python_index,
            Manager::Npm => settings.npm_registry,
        };
        let index = index.map(Url::from);
        let mut hosts = match &index {
            Some(index) => vec![Target::of(index)?],
            None => self.run_installer(job(&["hosts"], String::new()), "", &mut listen).await?.0,
        };
        hosts.extend(settings.file_hosts);
        let (subject, user_id) = (subject.clone(), user.clone());
        let network = TunnelSpec { purpose: Purpose::Install, subject, user_id, hosts };
        let (tunnel, mut blocked) = self.open_tunnel(network).await?;

        let words: Vec<_> =
            [kind].into_iter().chain(requirements.iter().map(|it| it.spec())).collect();
        let job = wire::Job {
            tunnel: tunnel.id().into(),
            environment: index.map(|index| choose_index(manager, &index)).unwrap_or_default(),
            ..job(&words, bundle)
        };
        let file: String = requirements.iter().map(Requirement::line).collect();
        match self.run_installer(job, &file, &mut listen).await {
            Ok((packages, bytes)) => Ok(Installed { packages, bytes }),
            Err(Error::Upstream(mut complaint)) => {
                while let Ok(blocked) = blocked.try_recv() {
                    complaint += &format!("\n{blocked}");
                    if matches!(blocked, Blocked::NotGranted { .. }) {
                        complaint += " If the index serves files from it, an admin can add it to the file hosts in the package settings.";
                    }
                }
                Err(Error::Upstream(complaint))
            }
            Err(error) => Err(error),
        }
    }

    /// Returns the JSON that it printed, and the size of what it installed.
    async fn run_installer<T: DeserializeOwned, Heard: Future<Output = ()>>(
        &self,
        job: wire::Job,
        input: &str,
        listen: &mut impl FnMut(CommandOutput) -> Heard,
    ) -> Result<(T, u64)> {
        let input = Bytes::copy_from_slice(input.as_bytes());
        let (mut result, mut last_words) = (Vec::new(), String::new());
        let hear = |output| {
            let heard = match output {
                CommandOutput::Stdout(data) => {
                    if result.len() < MAX_RESULT_BYTES {
                        result.extend(data);
                    }
                    None
                }
                CommandOutput::Stderr(ref data) => {
                    last_words += &String::from_utf8_lossy(data);
                    last_words = text::tail(&last_words, MAX_COMPLAINT_CHARS).into();
                    Some(listen(output))
                }
                CommandOutput::Queued(..) | CommandOutput::Started => Some(listen(output)),
            };
            OptionFuture::from(heard).map(drop)
        };
        let feed = || future::ok(Feed::bytes(&input));
        let end = self.execd.run(job, vec![INSTALLER.clone()], feed, hear).await?;
        let cause = match (end.ending(), serde_json::from_slice(&result)) {
            (wire::Ending::Exited, Ok(result)) if end.status == 0 => {
                return Ok((result, end.stored_bytes));
            }
            (wire::Ending::Exited | wire::Ending::Signalled, _) => last_words,
            _ => end.notes.join("\n"),
        };
        Err(Error::Upstream(format!("The install failed.\n{}", cause.trim())))
    }
}

impl Installed {
    pub fn find(&self, manager: Manager, wanted: &Requirement) -> Option<&InstalledPackage> {
        self.packages.iter().find(|it| normal_name(manager, &it.name) == wanted.name())
    }
}

/// Variables that put an admin's choice in place of the host's own configuration.
fn choose_index(manager: Manager, index: &Url) -> HashMap<String, String> {
    let mut variables = match manager {
        Manager::Pip => vec![("PIP_INDEX_URL", index.as_str()), ("PIP_CONFIG_FILE", "/dev/null")],
        Manager::Npm => vec![("npm_config_registry", index.as_str())],
    };
    if index.scheme() == "http" {
        variables.push(("PIP_TRUSTED_HOST", index.authority()));
    }
    variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect()
}
