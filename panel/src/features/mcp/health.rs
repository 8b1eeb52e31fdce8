//! Whether a server worked when it was last tried. Where people bring their own credentials, it
//! may work for one and not for another.

use rusqlite::{Connection, params};

use super::credentials::SIGN_IN;
use super::package::Program;
use super::server::Server;
use crate::base::error::Result;
use crate::features::accounts::User;
use crate::store::db::Queries;

/// `problem` is `None` after a success.
pub fn note(db: &Connection, tried: &Server, user: &str, problem: Option<String>) -> Result<()> {
    let server = Server::find(db, &tried.id)?;
    if server.revision != tried.revision {
        return Ok(());
    }
    if server.is_personal() {
        db.run(
            "REPLACE INTO mcp_attempts (server_id, user_id, revision, problem) VALUES (?, ?, ?, ?)",
            params![server.id, user, server.revision, problem],
        )?;
    }
    if problem.is_none() || !server.is_personal() {
        server.amend(db, |server| server.problem = problem)?;
    }
    Ok(())
}

pub fn forget(db: &Connection, server_id: &str, user: &str) -> Result<()> {
    let sql = "DELETE FROM mcp_attempts WHERE server_id = ? AND user_id = ?";
    db.run(sql, [server_id, user]).map(drop)
}

/// Call when it has worked without a sign-in. One that people hold is kept, unless a header has
/// taken its place: a server may serve some of its tools to anyone.
pub fn note_no_sign_in_needed(db: &Connection, server: &Server, has_header: bool) -> Result<()> {
    let sql = "SELECT 1 FROM mcp_secrets WHERE server_id = ? AND name = ?";
    if has_header || !db.exists(sql, [&server.id, SIGN_IN])? {
        server.amend(db, |server| server.signs_in = false)?;
    }
    Ok(())
}

/// As an admin is told.
pub fn problem(server: &Server) -> Option<String> {
    let unfinished = Program::package_of(&server.launch).is_some() && server.installed.is_none();
    server.problem.clone().or_else(|| {
        unfinished.then(|| "Its package is not installed. Restart it to install it.".into())
    })
}

/// Other people's failures may tell how the server is run, so only admins get their cause.
pub fn problem_for(db: &Connection, server: &Server, user: &User) -> Result<Option<String>> {
    let own: Option<Option<String>> = db.value(
        "SELECT problem FROM mcp_attempts WHERE server_id = ? AND user_id = ? AND revision = ?",
        params![server.id, user.id, server.revision],
    )?;
    Ok(own.filter(|_| server.is_personal()).unwrap_or_else(|| {
        let in_general = "It failed when it was last tried. An admin can see why.";
        problem(server).map(|cause| if user.admin { cause } else { in_general.into() })
    }))
}
