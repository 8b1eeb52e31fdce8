//! Makes a restored database stop claiming what a backup does not bring, and lists that for people.

use rusqlite::Connection;

use crate::base::error::Result;
use crate::features::schedules;
use crate::store::db::Queries;
use crate::store::secrets::Vault;

/// Each gives a description and a sealed value. They stay, so that nothing runs without its secret.
const SITE_SECRETS: [&str; 6] = [
    "SELECT 'the credential for ' || (hosts ->> 0), sealed FROM credentials WHERE user_id IS NULL",
    "SELECT 'the API key of the provider ' || name, api_key FROM providers",
    "SELECT 'the headers of the provider ' || name, headers FROM providers",
    "SELECT 'the API key of the search engine', api_key FROM search_engine",
    "SELECT 'the client secret of single sign-on', client_secret FROM sso",
    "SELECT secret.name || ' of the MCP server ' || server.name, sealed
     FROM mcp_secrets secret JOIN mcp_servers server ON server.id = server_id WHERE user_id IS NULL",
];
/// These stay too, or a password alone would open the account.
const TWO_STEP: &str =
    "SELECT username, secret FROM totp JOIN users ON id = user_id WHERE confirmed";
/// These go, so that each person is asked for theirs as on first use.
const OWN_SECRETS: &str = "SELECT username || ', for ' || server.name, sealed FROM mcp_secrets
    JOIN mcp_servers server ON server.id = server_id JOIN users ON users.id = user_id
    UNION ALL SELECT username || ', for ' || (hosts ->> 0), sealed FROM credentials JOIN users ON users.id = user_id";

/// Returns what people have left to do, as lines of text.
pub fn prepare(db: &Connection, vault: Option<&Vault>) -> Result<String> {
    schedules::skip_missed(db)?;
    let mut site = Vec::new();
    for sql in SITE_SECRETS {
        site.extend(unreadable(db, vault, sql)?);
    }
    let own = unreadable(db, vault, OWN_SECRETS)?;
    for table in ["mcp_secrets", "credentials"] {
        let sql = format!("SELECT rowid, sealed FROM {table} WHERE user_id IS NOT NULL");
        let rows: Vec<(i64, Vec<u8>)> = db.all(&sql, [], |row| row.try_into())?;
        for (row, _) in rows.iter().filter(|(_, sealed)| !opens(vault, sealed)) {
            db.run(&format!("DELETE FROM {table} WHERE rowid = ?"), [row])?;
        }
    }
    let lists = [
        ("These secrets do not open without the old key. An admin must enter them again", site),
        ("These people must enter their own secrets, or sign in, again", own),
        (
            "The authenticator apps of these people no longer work. A recovery code or \
             `bulkhead reset-password` lets them in",
            unreadable(db, vault, TWO_STEP)?,
        ),
        ("Packages are not in a backup. Install these again", forget_packages(db)?),
    ];
    let mut text = String::new();
    for (heading, items) in lists.iter().filter(|(_, items)| !items.is_empty()) {
        text += &format!("\n{heading}:\n");
        text.extend(
            items.iter().map(|item| format!("- {}\n", item.replace(char::is_control, " "))),
        );
    }
    Ok(text)
}

fn unreadable(db: &Connection, vault: Option<&Vault>, sql: &str) -> Result<Vec<String>> {
    let mut rows: Vec<(String, Option<Vec<u8>>)> = db.all(sql, [], |row| row.try_into())?;
    rows.retain(|(_, sealed)| sealed.as_ref().is_some_and(|sealed| !opens(vault, sealed)));
    let described: std::collections::BTreeSet<_> = rows.into_iter().map(|(what, _)| what).collect();
    Ok(Vec::from_iter(described))
}

fn opens(vault: Option<&Vault>, sealed: &[u8]) -> bool {
    vault.is_some_and(|vault| vault.can_open(sealed))
}

/// What was asked for stays, so that one click installs it again.
fn forget_packages(db: &Connection) -> Result<Vec<String>> {
    let mut forgotten = db.all(
        "UPDATE mcp_servers SET installed = 'null' WHERE installed != 'null'
         RETURNING 'the MCP server ' || name || ', by restarting it'",
        [],
        |row| row.get(0),
    )?;
    if db.run("UPDATE site_python SET installed = '[]', bytes = 0, installed_at = NULL", [])? > 0 {
        forgotten.push("the site's Python environment, whose list is kept".into());
    }
    if let chats @ 1.. = db.run("DELETE FROM package_rations", [])? {
        forgotten.push(format!("those of chats ({chats}), when their models ask for them"));
    }
    Ok(forgotten)
}
