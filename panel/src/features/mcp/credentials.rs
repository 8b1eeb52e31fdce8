//! The `mcp_secrets` table: variables, headers and sign-ins, for the site or for one person.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName};
use rusqlite::{Connection, params};
use url::Url;

use super::client::oauth::OAuthTokens;
use super::launch::{Launch, MASK};
use super::package::Program;
use super::server::Server;
use crate::base::error::{Error, Result};
use crate::net::egress::headers::sensitive;
use crate::store::db::Queries;
use crate::store::secrets::{Redactor, Secret, Vault};

// With a space, so that no variable or header can have these names.
pub const SIGN_IN: &str = "OAuth sign-in";
pub const CLIENT_SECRET: &str = "OAuth client secret";
pub const WHOLE_LAUNCH: &str = "the arguments or the address";

/// Values that are settings, not secrets. Masking them would garble results and logs.
const PLAIN_WORDS: [&str; 10] = [
    "true",
    "false",
    "debug",
    "info",
    "warn",
    "warning",
    "error",
    "stdio",
    "production",
    "development",
];
const PLAIN_FOLDERS: [&str; 4] = ["/data", "/mnt/", "/tmp/", "/home/"];
/// The last word in the name of such a variable or header, as in `JIRA_USERNAME`.
const PLAIN_NAMES: &str = "bucket database db dir email host hostname lang locale model name org \
    owner project region repo schema timezone tz user username";
/// A longer step in an address's path could be a key, as in a webhook's.
const MAX_PLAIN_SEGMENT_BYTES: usize = 8;
const MIN_KEY_SEGMENT_BYTES: usize = 20;
const MIN_PASSWORD_BYTES: usize = 4;

/// One server's secrets: the site's, or one person's.
#[derive(Clone, Copy)]
pub struct SecretSet<'a> {
    pub server: &'a str,
    pub user: Option<&'a str>,
}

impl SecretSet<'_> {
    pub fn names(self, db: &Connection) -> Result<Vec<String>> {
        let sql = "SELECT name FROM mcp_secrets WHERE server_id = ? AND user_id IS ? ORDER BY name";
        db.all(sql, params![self.server, self.user], |row| row.get(0))
    }

    pub fn get(self, db: &Connection, vault: &Vault, name: &str) -> Result<Option<Secret>> {
        let sql =
            "SELECT sealed FROM mcp_secrets WHERE server_id = ? AND user_id IS ? AND name = ?";
        let sealed: Option<Vec<u8>> = db.value(sql, params![self.server, self.user, name])?;
        sealed.map(|sealed| vault.unseal(&self.place(name), &sealed)).transpose()
    }

    pub fn put(self, db: &Connection, vault: &Vault, name: &str, value: &Secret) -> Result<()> {
        let sealed = vault.seal(&self.place(name), value)?;
        let sql = "REPLACE INTO mcp_secrets (server_id, user_id, name, sealed) VALUES (?, ?, ?, ?)";
        db.run(sql, params![self.server, self.user, name, sealed]).map(drop)
    }

    pub fn remove(self, db: &Connection, name: &str) -> Result<()> {
        let sql = "DELETE FROM mcp_secrets WHERE server_id = ? AND user_id IS ? AND name = ?";
        db.run(sql, params![self.server, self.user, name]).map(drop)
    }

    fn place(self, name: &str) -> String {
        format!("mcp {} {} {name}", self.server, self.user.unwrap_or("site"))
    }
}

/// Removes everyone's own values of this name, or of every name.
pub fn forget_personal(db: &Connection, server: &str, name: Option<&str>) -> Result<()> {
    let sql = "DELETE FROM mcp_secrets
               WHERE server_id = ? AND user_id IS NOT NULL AND name = ifnull(?, name)";
    db.run(sql, params![server, name]).map(drop)
}

/// Fails with what this person has yet to enter.
pub fn check_complete(db: &Connection, server: &Server, user: &str) -> Result<()> {
    if server.settings.personal.is_empty() {
        return Ok(());
    }
    let entered = SecretSet { server: &server.id, user: Some(user) }.names(db)?;
    match server.settings.personal.iter().find(|name| !entered.contains(name)) {
        None => Ok(()),
        Some(name) => Err(Error::Unauthenticated(format!(
            "{} needs the user's own {name}. They can enter it in Settings, under Connections.",
            server.name
        ))),
    }
}

/// All that a server is given for one person.
pub struct Credentials {
    /// Variables or headers.
    pub values: BTreeMap<String, Secret>,
    pub grant: Option<OAuthTokens>,
}

impl Credentials {
    pub fn load(db: &Connection, vault: &Vault, server: &Server, user: &str) -> Result<Self> {
        let mut values = BTreeMap::new();
        for user in [None, Some(user)] {
            let secret_set = SecretSet { server: &server.id, user };
            for name in secret_set.names(db)? {
                values.extend(secret_set.get(db, vault, &name)?.map(|value| (name, value)));
            }
        }
        values.remove(CLIENT_SECRET);
        values.remove(WHOLE_LAUNCH);
        let grant = values.remove(SIGN_IN).as_ref().map(OAuthTokens::from_secret).transpose()?;
        Ok(Self { values, grant })
    }

    /// With a fixed `Authorization` header, a refusal means a wrong key, not a missing sign-in.
    pub fn may_sign_in(&self) -> bool {
        !self.values.contains_key(AUTHORIZATION.as_str())
    }

    pub fn headers(&self) -> Result<HeaderMap> {
        let token = self.grant.as_ref().and_then(OAuthTokens::access_token);
        let bearer = token.map(|token| Secret::new(format!("Bearer {}", token.expose())));
        let signed_in = bearer.iter().map(|bearer| ("authorization", bearer));
        let mut headers = HeaderMap::new();
        for (name, value) in signed_in.chain(self.values.iter().map(|(name, it)| (&**name, it))) {
            let malformed = || Error::Invalid(format!("The header {name} is malformed."));
            let value = sensitive(value).map_err(|_| malformed())?;
            headers.insert(HeaderName::try_from(name).map_err(|_| malformed())?, value);
        }
        Ok(headers)
    }

    pub fn redactor(&self, launch: &Launch) -> Redactor {
        let mut secrets = self.grant.as_ref().map(OAuthTokens::secrets).unwrap_or_default();
        let hidden = self.values.iter().filter(|(name, value)| !is_setting(name, value.expose()));
        for (_, value) in hidden.filter(|(_, value)| !is_plain(value.expose())) {
            secrets.push(value.clone());
            secrets.extend(inner_secrets(value.expose()));
        }
        let in_launch = launch.secrets(&Program::harmless(launch));
        secrets.extend(in_launch.into_iter().filter(|secret| !is_plain(secret.expose())));
        for text in launch.words() {
            let option = text.split_once('=').filter(|(name, _)| name.starts_with('-'));
            let value = option.map_or(text, |(_, value)| value);
            if Url::parse(value).is_ok() {
                secrets.extend(inner_secrets(value));
            }
        }
        Redactor::new(&secrets)
    }
}

/// For why a server did not start, which is stored in the open: masks each of its arguments, or
/// each step of its address's path, that stands there as a word.
pub fn without_arguments(launch: &Launch, cause: String) -> String {
    let given = match launch {
        Launch::Stdio { command, args } => {
            Program::parse(command, args).map_or_else(|_| args.clone(), |program| program.args)
        }
        Launch::Remote { url } => url.split(['/', '?']).skip(3).map(String::from).collect(),
    };
    let values = given.iter().filter_map(|word| match word.starts_with('-') {
        true => word.split_once('=').map(|(_, value)| value),
        false => Some(word.as_str()),
    });
    let is_in_word = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    let mask = |mut cause: String, value: &str| {
        let places =
            Vec::from_iter(cause.rmatch_indices(value).map(|(at, _)| at..at + value.len()));
        for at in places {
            if !cause[..at.start].ends_with(is_in_word) && !cause[at.end..].starts_with(is_in_word)
            {
                cause.replace_range(at, MASK);
            }
        }
        cause
    };
    values.filter(|value| value.len() >= MIN_PASSWORD_BYTES && !is_plain(value)).fold(cause, mask)
}

fn is_plain(value: &str) -> bool {
    let is_plain_site = |url: Url| {
        url.origin().is_tuple()
            && !value.contains(['@', '?', '#', ' '])
            && url.path().split('/').all(|segment| segment.len() <= MAX_PLAIN_SEGMENT_BYTES)
    };
    PLAIN_WORDS.iter().any(|word| word.eq_ignore_ascii_case(value))
        || PLAIN_FOLDERS.iter().any(|folder| value.starts_with(folder))
        || is_path(value)
        || Url::parse(value).is_ok_and(is_plain_site)
}

/// A key in base64 may start with a slash too, but soon has a long step, a `+` or a `=`.
fn is_path(value: &str) -> bool {
    let is_name = |step: &str| {
        step.split(['.', '-', '_', ' ']).all(|word| {
            word.len() < MIN_KEY_SEGMENT_BYTES
                && word.chars().all(char::is_alphanumeric)
                && word.chars().skip(1).filter(|c| c.is_uppercase()).count() <= 2
        })
    };
    let below = ["/", "./", "~/"].iter().find_map(|top| value.strip_prefix(top));
    below.is_some_and(|path| path.contains(['/', '.']) && path.split('/').all(is_name))
}

/// Whatever its name, a connection string or a `user:password` is no mere setting.
fn is_setting(name: &str, value: &str) -> bool {
    let last = name.rsplit(['_', '-']).next().unwrap_or_default();
    PLAIN_NAMES.split(' ').any(|plain| plain.eq_ignore_ascii_case(last))
        && !value.contains([':', '='])
}

/// What a server could repeat of a value by itself: an address's password, query and keys in its
/// path, the strings of a JSON object, and the value as it looks inside JSON.
fn inner_secrets(value: &str) -> Vec<Secret> {
    let mut found = Vec::new();
    if let Ok(url) = Url::parse(value) {
        found.extend(url.password().map(str::to_owned));
        found.extend(url.password().map(|it| percent_decode_str(it).decode_utf8_lossy().into()));
        let segments = url.path_segments().into_iter().flatten();
        found.extend(segments.filter(|it| it.len() >= MIN_KEY_SEGMENT_BYTES).map(str::to_owned));
        found.extend(url.query_pairs().map(|(_, value)| value.into_owned()));
    } else if let Ok(serde_json::Value::Object(fields)) = serde_json::from_str(value) {
        found.extend(fields.values().filter_map(|field| field.as_str().map(str::to_owned)));
    } else if value.contains(['"', '\\']) {
        found.push(value.replace('\\', "\\\\").replace('"', "\\\""));
    }
    found.into_iter().filter(|part| !is_plain(part)).map(Secret::new).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_inside_values_are_masked_and_plain_settings_are_not() {
        let values = [
            ("APP_DB", "postgres://app:p%40ss-0123456789@db/main"),
            ("HEADERS", r#"{"Authorization": "Bearer ntn-0123456789ab"}"#),
            ("HOOK_URL", "https://chat.example.com/h/0123456789"),
            ("MEMORY", "/data/memory.json"),
            ("NOTES", "/path/to/custom/notes.jsonl"),
            ("AWS_SECRET", "/wJalrXUtnFEMI/K7MDENG/bPxRfiCY"),
            ("WIKI_URL", "https://team.example.com/wiki"),
            ("WIKI_USERNAME", "ada@example.com"),
            ("TZ", "America/New_York"),
            ("LEVEL", "error"),
        ];
        let values = values.map(|(name, value)| (name.to_owned(), Secret::new(value.into())));
        let url = "https://a.example/path-01234567890123456789/mcp?key=key-0123456789".into();
        let redactor =
            Credentials { values: values.into(), grant: None }.redactor(&Launch::Remote { url });
        for secret in [
            "p@ss-0123456789",
            "ntn-0123456789ab",
            "/wJalrXUtnFEMI/K7MDENG/bPxRfiCY",
            "key-0123456789",
            "path-01234567890123456789",
            "https://chat.example.com/h/0123456789",
        ] {
            assert_eq!(redactor.error(secret), "[redacted]");
        }
        let plain = "error in /data/memory.json at https://team.example.com/wiki/a by \
                     ada@example.com, America/New_York, /path/to/custom/notes.jsonl";
        assert_eq!(redactor.error(plain), plain);
    }

    #[test]
    fn of_the_arguments_only_secrets_are_masked() {
        let args =
            ["--db=postgres://app:hunter22@db/main", r#"say "some words""#, "--token", "sesame"];
        let launch = Launch::Stdio { command: "x".into(), args: args.map(String::from).into() };
        let redactor = Credentials { values: BTreeMap::new(), grant: None }.redactor(&launch);
        assert_eq!(
            redactor.error("some words, hunter22, sesame"),
            "some words, [redacted], [redacted]"
        );
    }
}
