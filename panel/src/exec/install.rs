//! Installs packages into a bundle, in a sandbox that has the gateway and no workspace.

use bulkhead_proto::wire;
use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::{self, OptionFuture};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::clients::{self, PROGRAMS};
use super::requirement::normal_name;
use super::{Manager, Purpose, Requirement, SITE_VENV, Sandboxes, TunnelSpec};
use crate::base::error::{Error, Result};
use crate::base::{random, text};
use crate::exec::bundles;
use crate::exec::job::{CommandOutput, Feed};
use crate::store::settings::Limits;

/// Apart from the limits on commands. execd's ceilings still apply.
const LIMITS: Limits = Limits { seconds: 900, memory_mib: 2048, processes: 256, cpu_percent: 200 };
const MAX_RESULT_BYTES: usize = 1 << 20;
/// How much of the installer's last output an error quotes.
const MAX_COMPLAINT_CHARS: usize = 1500;
/// Whose command slot an install for the whole site takes.
const SITE: &str = "site";

pub struct Install {
    pub manager: Manager,
    pub requirements: Vec<Requirement>,
    pub place: Place,
}

pub enum Place {
    /// Replaces the site's Python environment.
    Site,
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
        let (kind, subject, bundle) = match place {
            Place::Site => ("site", SITE_VENV.to_owned(), SITE_VENV.into()),
            Place::Program { server_id, bundle } => ("program", server_id, bundle),
        };
        self.forget_sources().await;
        let (tunnel, mut blocked) =
            self.open_tunnel(TunnelSpec::new(Purpose::Install, &subject, SITE)).await?;
        let start = ["/usr/bin/python3", "-I", "/helpers/installer.py", manager.name(), kind];
        let job = wire::Job {
            target: Some(wire::Target { workspace: subject, user: SITE.into(), author: None }),
            argv: start
                .into_iter()
                .chain(requirements.iter().map(Requirement::spec))
                .map(String::from)
                .collect(),
            limits: Some(LIMITS.into()),
            environment: clients::for_install(),
            helpers: PROGRAMS.id().into(),
            tunnel: tunnel.id().into(),
            kind: Some(wire::job::Kind::Install(wire::Install { bundle, venv: kind == "site" })),
            ..wire::Job::default()
        };
        let file: String = requirements.iter().map(Requirement::line).collect();
        match self.run_installer(job, &file, &mut listen).await {
            Err(Error::Upstream(mut complaint)) => {
                while let Ok(blocked) = blocked.try_recv() {
                    complaint += &format!("\n{blocked}");
                }
                Err(Error::Upstream(complaint))
            }
            outcome => outcome,
        }
    }

    async fn run_installer<Heard: Future<Output = ()>>(
        &self,
        job: wire::Job,
        input: &str,
        listen: &mut impl FnMut(CommandOutput) -> Heard,
    ) -> Result<Installed> {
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
        let end = self.execd.run(job, vec![PROGRAMS.clone()], feed, hear).await?;
        let cause = match (end.ending(), serde_json::from_slice(&result)) {
            (wire::Ending::Exited, Ok(packages)) if end.status == 0 => {
                return Ok(Installed { packages, bytes: end.stored_bytes });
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
