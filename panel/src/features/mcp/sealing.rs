//! Any word of a launch may be a password, so the `mcp_servers` table holds only its outline. The
//! whole is sealed among the server's secrets.

use rusqlite::Connection;
use url::{Position, Url};

use super::credentials::{SecretSet, WHOLE_LAUNCH};
use super::launch::{Launch, MASK};
use super::package::{self, Program};
use super::server::Server;
use crate::base::error::{Error, Result};
use crate::store::secrets::{Secret, Vault};

const USUAL_PATHS: [&str; 4] = ["/", "/mcp", "/mcp/", "/sse"];

/// The program and its package, or the host, with one mask in place of the rest.
pub fn outline(whole: &Launch) -> Launch {
    masked(&match whole {
        Launch::Stdio { command, args } => {
            let words = package::words(command, args);
            let own = Program::parse(command, args).map_or(words.len(), |it| it.args.len());
            let mut open = words[..words.len() - own].iter().map(|word| (*word).to_owned());
            let command = open.next().unwrap_or_else(|| MASK.into());
            match own {
                0 => whole.clone(),
                _ => Launch::Stdio { command, args: open.chain([MASK.into()]).collect() },
            }
        }
        Launch::Remote { url } => Launch::Remote {
            url: match Url::parse(url) {
                Ok(parsed) if USUAL_PATHS.contains(&&parsed[Position::BeforePath..]) => url.clone(),
                Ok(parsed) => format!("{}/{MASK}", &parsed[..Position::AfterPort]),
                Err(_) => MASK.into(),
            },
        },
    })
}

fn masked(launch: &Launch) -> Launch {
    launch.masked(&Program::harmless(launch))
}

pub fn whole(db: &Connection, vault: &Vault, server: &Server) -> Result<Launch> {
    match (SecretSet { server: &server.id, user: None }).get(db, vault, WHOLE_LAUNCH)? {
        None => Ok(server.launch.clone()),
        // The parser's message could quote a password.
        Some(sealed) => serde_json::from_str(sealed.expose())
            .map_err(|_| Error::internal("a stored launch is malformed")),
    }
}

/// What an admin sees. If the key is lost, that is the outline.
pub fn shown(db: &Connection, vault: &Vault, server: &Server) -> Launch {
    whole(db, vault, server).map_or_else(|_| server.launch.clone(), |whole| masked(&whole))
}

/// Seals the launch unless its outline is all of it, and returns the outline.
pub fn keep(db: &Connection, vault: &Vault, server_id: &str, whole: &Launch) -> Result<Launch> {
    let (site, outline) = (SecretSet { server: server_id, user: None }, outline(whole));
    match outline == *whole {
        true => site.remove(db, WHOLE_LAUNCH)?,
        false => site.put(db, vault, WHOLE_LAUNCH, &Secret::new(serde_json::to_string(whole)?))?,
    }
    Ok(outline)
}

/// Format 1 stored launches whole, and a step of the database's format has no key to seal with.
/// Returns whether any was changed.
pub fn seal_all(db: &Connection, vault: &Vault) -> Result<bool> {
    let mut changed = false;
    for server in Server::all(db)?.into_iter().filter(|server| !server.launch.has_mask()) {
        let launch = keep(db, vault, &server.id, &server.launch)?;
        if launch != server.launch {
            Server { launch, problem: None, ..server }.save(db)?;
            changed = true;
        }
    }
    Ok(changed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outline_has_the_package_or_the_host_and_nothing_after_it() {
        for (line, expected) in [
            ("npx -y a@1 db sesame", "npx -y a@1 [redacted]"),
            (
                "cmd /c uvx --with b --from a serve -- sesame",
                "uvx --with b --from a serve -- [redacted]",
            ),
            ("node sesame", "node [redacted]"),
            ("uvx a", "uvx a"),
            ("uvx mcp-valkey==1.2", "uvx mcp-valkey==1.2"),
            ("uvx --with oauth==2 a -p sesame", "uvx --with oauth==2 a [redacted]"),
            ("npx -p typescript -p a serve sesame", "npx -p typescript -p a serve [redacted]"),
        ] {
            let whole = Launch::Stdio { command: line.into(), args: Vec::new() };
            assert_eq!(outline(&whole).words().join(" "), expected);
            assert_eq!(Program::package_of(&outline(&whole)), Program::package_of(&whole));
        }
        let args =
            ["-p", "typescript", "-p", "a", "serve", "-p", "hunter"].map(String::from).into();
        let shown = masked(&Launch::Stdio { command: "npx".into(), args });
        assert_eq!(shown.words().join(" "), "npx -p typescript -p a serve -p [redacted]");
        for (path, expected) in [("mcp", "mcp"), ("mcp?sesame", MASK), ("sesame/mcp", MASK)] {
            let whole = Launch::Remote { url: format!("https://a.example:8443/{path}") };
            assert_eq!(outline(&whole).words(), [format!("https://a.example:8443/{expected}")]);
        }
    }
}
