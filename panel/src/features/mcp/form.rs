//! What admins send, and its checks. Credentials go in here and never come out.

use std::collections::BTreeMap;

use reqwest::header::HeaderName;
use rusqlite::Connection;
use serde::Deserialize;
use serde_json::{Map, Value};
use url::Url;
use utoipa::ToSchema;

use super::credentials::{self, CLIENT_SECRET, SecretSet, WHOLE_LAUNCH};
use super::launch::Launch;
use super::package::Program;
use super::server::{Server, ServerSettings};
use super::{catalog, sealing};
use crate::base::error::{Error, Result};
use crate::base::fields::{check_length, checked_line};
use crate::base::{patch, random};
use crate::net::egress;
use crate::store::secrets::{Secret, Vault};
use crate::store::settings::check_hosts;

const MAX_SERVERS: usize = 200;
const MAX_NAME_CHARS: usize = 64;
const MAX_KEY_CHARS: usize = 128;
const MAX_VALUE_CHARS: usize = 16_384;
const MAX_URL_CHARS: usize = 4096;
const MAX_COMMAND_BYTES: usize = 100_000;
/// Each of secrets, personal names and folders.
const MAX_ENTRIES: usize = 100;
const MAX_SHARED_WITH: usize = 10_000;
/// READMEs often list these. The client sets them itself.
const IGNORED_HEADERS: [&str; 3] = ["accept", "content-type", "mcp-protocol-version"];

/// By name. `null` removes one; one that is not named stays.
pub type SecretChanges = BTreeMap<String, Option<Secret>>;

/// A new server has a `name` and a `command` or a `url`. In a change, what is absent stays as it
/// is; a new command or address needs the site's secrets again, and erases everyone's own.
#[derive(Default, Deserialize, ToSchema)]
#[schema(as = McpServerForm)]
pub struct ServerForm {
    /// It starts the name of each tool, so it cannot be changed later.
    pub name: Option<String>,
    pub command: Option<String>,
    pub args: Option<Vec<String>>,
    pub url: Option<String>,
    #[serde(default)]
    #[schema(value_type = BTreeMap<String, Option<String>>)]
    pub env: SecretChanges,
    #[serde(default)]
    #[schema(value_type = BTreeMap<String, Option<String>>)]
    pub headers: SecretChanges,
    /// Empty to remove it.
    pub client_secret: Option<Secret>,
    #[serde(flatten)]
    #[schema(value_type = ServerSettings)]
    pub settings: Map<String, Value>,
}

impl ServerForm {
    pub(super) fn create(mut self, db: &Connection, vault: &Vault) -> Result<Server> {
        if Server::all(db)?.len() >= MAX_SERVERS {
            return Err(Error::Invalid(format!("A site can have {MAX_SERVERS} MCP servers.")));
        }
        let name = self.name.take().unwrap_or_default();
        let (name, whole) =
            (checked_line("server's name", &name, MAX_NAME_CHARS)?, self.launch(None)?);
        check_unmasked(&whole)?;
        let server = Server {
            id: random::id(),
            name,
            launch: sealing::outline(&whole),
            settings: ServerSettings::default(),
            installed: None,
            revision: 0,
            signs_in: false,
            problem: None,
        };
        server.insert(db)?;
        sealing::keep(db, vault, &server.id, &whole)?;
        self.change(db, vault, &server)
    }

    pub(super) fn change(self, db: &Connection, vault: &Vault, before: &Server) -> Result<Server> {
        if self.name.as_ref().is_some_and(|name| *name != before.name) {
            return Err(Error::invalid("A server cannot be renamed. Add it again instead."));
        }
        let shown = sealing::shown(db, vault, before);
        let (mut server, entered) = (before.clone(), self.launch(Some(&shown))?);
        // A form shows the masked launch, and may send that back. A lost key makes any other new.
        let is_repointed =
            entered != shown && sealing::whole(db, vault, before).ok().as_ref() != Some(&entered);
        if is_repointed {
            check_unmasked(&entered)?;
            server.launch = sealing::keep(db, vault, &server.id, &entered)?;
        }
        server.settings = patch::merged(&before.settings, &Value::Object(self.settings))?;
        check_settings(&mut server)?;

        let (secrets, misplaced, field) = match server.launch {
            Launch::Stdio { .. } => (self.env, self.headers, "headers"),
            Launch::Remote { .. } => (self.headers, self.env, "env"),
        };
        if !misplaced.is_empty() {
            return Err(Error::Invalid(format!(
                "Remove `{field}`: a command takes `env`, and a url takes `headers`."
            )));
        }
        let mut secrets = checked_secrets(&server.launch, secrets)?;
        if let Some(secret) = self.client_secret {
            let secret = checked_value("client secret", &secret)?;
            secrets.insert(CLIENT_SECRET.into(), Some(secret).filter(|it| !it.expose().is_empty()));
        }
        if is_repointed {
            repoint(db, &mut server, before, &secrets)?;
        }
        store_secrets(db, vault, &server, before, &secrets)?;
        let mut variables = SecretSet { server: &server.id, user: None }.names(db)?;
        variables.extend(server.settings.personal.clone());
        variables.retain(|_| server.is_sandboxed());
        super::tied::check(&server.settings.tied, &variables)?;

        let running = |Server { settings, launch, .. }: &Server| {
            let ServerSettings { enabled, personal, hosts, tied, folders, memory_mib, .. } =
                settings.clone();
            (launch.clone(), enabled, personal, hosts, tied, folders, memory_mib)
        };
        if is_repointed || !secrets.is_empty() || running(&server) != running(before) {
            server.revision += 1;
        }
        server.save(db)?;
        Ok(server)
    }

    fn launch(&self, before: Option<&Launch>) -> Result<Launch> {
        match (&self.command, &self.args, &self.url, before) {
            (None, None, None, Some(before)) => Ok(before.clone()),
            (None, None, Some(url), None | Some(Launch::Remote { .. })) => checked_url(url),
            (Some(command), args, None, None) => {
                checked_command(command, args.as_deref().unwrap_or_default())
            }
            (new, new_args, None, Some(Launch::Stdio { command, args })) => {
                checked_command(new.as_ref().unwrap_or(command), new_args.as_ref().unwrap_or(args))
            }
            _ => Err(Error::invalid(
                "A server has either a `command` with `args` or a `url`, and keeps its kind.",
            )),
        }
    }
}

fn check_unmasked(entered: &Launch) -> Result<()> {
    match entered.has_mask() {
        true => Err(Error::invalid(
            "The command or address has changed, so enter what is shown as [redacted] again.",
        )),
        false => Ok(()),
    }
}

/// A stored credential goes only to the program or address that it was entered for.
fn repoint(
    db: &Connection,
    server: &mut Server,
    before: &Server,
    entered: &SecretChanges,
) -> Result<()> {
    let stored = SecretSet { server: &server.id, user: None }.names(db)?;
    let is_kept =
        |name: &&String| !entered.contains_key(*name) && !server.settings.personal.contains(name);
    if let Some(name) = stored.iter().filter(|name| *name != WHOLE_LAUNCH).find(is_kept) {
        return Err(Error::Invalid(format!(
            "The command or address has changed, so enter {name} again or remove it."
        )));
    }
    if Program::package_of(&server.launch) != Program::package_of(&before.launch) {
        server.uninstall(db)?;
    }
    server.signs_in = false;
    catalog::renew_pins(db, &server.id)?;
    credentials::forget_personal(db, &server.id, None)
}

/// A name is the site's or each person's own, never both.
fn store_secrets(
    db: &Connection,
    vault: &Vault,
    server: &Server,
    before: &Server,
    secrets: &SecretChanges,
) -> Result<()> {
    let (site, personal) =
        (SecretSet { server: &server.id, user: None }, &server.settings.personal);
    for (name, value) in secrets {
        match value {
            Some(_) if personal.contains(name) => {
                return Err(Error::Invalid(format!(
                    "{name} is each person's own, so it cannot have a value for the site too."
                )));
            }
            Some(value) => site.put(db, vault, name, value)?,
            None => site.remove(db, name)?,
        }
    }
    personal.iter().try_for_each(|name| site.remove(db, name))?;
    for name in before.settings.personal.iter().filter(|name| !personal.contains(name)) {
        credentials::forget_personal(db, &server.id, Some(name))?;
    }
    check_count("secrets", site.names(db)?.len(), MAX_ENTRIES)
}

fn checked_url(text: &str) -> Result<Launch> {
    check_length("url", text, MAX_URL_CHARS)?;
    let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or_else(|| Error::invalid("The url must start with https:// or http://."))?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err(Error::invalid(
            "Take the name and password out of the url, and give an Authorization header.",
        ));
    }
    Ok(Launch::Remote { url: url.into() })
}

fn checked_command(command: &str, args: &[String]) -> Result<Launch> {
    let command = checked_line("command", command, MAX_URL_CHARS)?;
    let bytes: usize = args.iter().map(|argument| argument.len() + 1).sum();
    if bytes > MAX_COMMAND_BYTES || args.iter().any(|argument| argument.contains('\0')) {
        return Err(Error::Invalid(format!(
            "The arguments can have at most {MAX_COMMAND_BYTES} bytes, and no NUL."
        )));
    }
    Program::parse(&command, args)?;
    Ok(Launch::Stdio { command, args: args.to_vec() })
}

fn check_settings(server: &mut Server) -> Result<()> {
    let settings = &mut server.settings;
    check_count("people and groups", settings.shared_with.len(), MAX_SHARED_WITH)?;
    check_count("personal secrets", settings.personal.len(), MAX_ENTRIES)?;
    check_hosts(&settings.hosts)?;
    check_count("secrets", settings.tied.len(), MAX_ENTRIES)?;
    check_count("folders", settings.folders.len(), MAX_ENTRIES)?;
    check_length("client id", &settings.client_id, MAX_URL_CHARS)?;
    for (field, value, min, max) in [
        ("timeout_seconds", settings.timeout_seconds, 1, 3600),
        ("idle_seconds", settings.idle_seconds, 1, 86_400),
        ("memory_mib", settings.memory_mib, 32, 65_536),
    ] {
        if !(min..=max).contains(&value) {
            return Err(Error::Invalid(format!("{field} must be between {min} and {max}.")));
        }
    }
    for name in &mut settings.personal {
        *name = checked_key(&server.launch, name)?;
    }
    settings.personal.sort();
    settings.personal.dedup();
    Ok(())
}

fn check_count(things: &str, count: usize, max: usize) -> Result<()> {
    if count > max {
        return Err(Error::Invalid(format!("A server can have at most {max} {things}.")));
    }
    Ok(())
}

pub(super) fn checked_secrets(launch: &Launch, changes: SecretChanges) -> Result<SecretChanges> {
    check_count("secrets", changes.len(), 2 * MAX_ENTRIES)?;
    let is_remote = matches!(launch, Launch::Remote { .. });
    let mut checked = SecretChanges::new();
    for (name, value) in changes {
        let name = checked_key(launch, &name)?;
        let value = value.map(|value| checked_value(&name, &value)).transpose()?;
        if is_remote && let Some(value) = &value {
            egress::headers::check_value(&format!("header {name}"), value)?;
        }
        if !(is_remote && IGNORED_HEADERS.contains(&name.as_str())) {
            checked.insert(name, value);
        }
    }
    Ok(checked)
}

/// A bad name is not repeated, as it may be a whole line with its value.
fn checked_key(launch: &Launch, name: &str) -> Result<String> {
    let name = checked_line("name of a secret", name, MAX_KEY_CHARS)?;
    let name = match launch {
        Launch::Stdio { .. } => Some(name).filter(|name| !name.contains(['=', ' '])),
        Launch::Remote { .. } => HeaderName::try_from(&name).ok().map(|name| name.to_string()),
    };
    match name {
        Some(name) if matches!(launch, Launch::Remote { .. }) => {
            egress::headers::check_settable(&name).map(|()| name)
        }
        Some(name) => Ok(name),
        None => Err(Error::invalid(
            "A variable's or header's name cannot hold a space, = or :. Enter its value apart.",
        )),
    }
}

fn checked_value(name: &str, value: &Secret) -> Result<Secret> {
    let text = value.expose().trim();
    check_length(&format!("value of {name}"), text, MAX_VALUE_CHARS)?;
    if text.contains('\0') {
        return Err(Error::Invalid(format!("The value of {name} holds a NUL. Copy it again.")));
    }
    Ok(Secret::new(text.to_owned()))
}
