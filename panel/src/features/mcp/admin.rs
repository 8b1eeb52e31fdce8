//! Adding, changing, checking and removing servers.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Deserialize;
use utoipa::ToSchema;

use super::catalog::{Ask, Tool};
use super::instructions::Instructions;
use super::log::{Log, LogLine, Logger};
use super::package::{Installed, Program};
use super::report::State;
use super::{Mcp, Server, ServerForm, ServerReport, listing, paste};
use crate::base::error::{Error, Result};
use crate::exec::bundles;
use crate::features::accounts::User;
use crate::store::db::Queries;
use crate::store::secrets::Redactor;

/// What is known of a server since the panel started.
#[derive(Default)]
pub struct Activity {
    pub log: Arc<Log>,
    /// Set while it is installed or checked.
    pub busy: Mutex<Option<State>>,
    /// Why the last update of its package was given up.
    pub update_problem: Mutex<Option<String>>,
    /// One check at a time.
    turn: tokio::sync::Mutex<()>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = McpToolChanges)]
pub struct ToolChanges {
    #[serde(default)]
    tools: Vec<ToolChange>,
    /// The `digest` of the instructions that were reviewed. It pins them.
    accept_instructions: Option<String>,
    /// `true` once the admin has said which tools only read.
    confirmed: Option<bool>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = McpToolChange)]
pub struct ToolChange {
    /// The server's own name for it.
    pub name: String,
    pub ask: Option<Ask>,
    /// The `digest` of the difference that was reviewed. It pins that definition.
    pub accept: Option<String>,
}

impl Mcp {
    /// Returns once it can be used, or has a `problem` that says why not.
    pub async fn create(self: &Arc<Self>, admin: &User, form: ServerForm) -> Result<ServerReport> {
        let vault = self.vault.clone();
        let server = self.db.write(move |db| form.create(db, &vault)).await?;
        self.check(admin, &server.id, false).await
    }

    /// Adds all of the pasted servers or none, and installs them in the background.
    pub async fn import(self: &Arc<Self>, admin: &User, text: &str) -> Result<Vec<ServerReport>> {
        let (forms, vault) = (paste::parse(text)?, self.vault.clone());
        let created = self.db.write(move |db| {
            let create = |form: ServerForm| {
                let name = form.name.clone().unwrap_or_default();
                form.create(db, &vault).map_err(|error| paste::about(&name, error))
            };
            forms.into_iter().map(create).collect::<Result<Vec<_>>>()
        });
        let ids: Vec<_> = created.await?.into_iter().map(|server| server.id).collect();
        for id in &ids {
            *self.activity(id).busy.lock() = Some(State::Waiting);
        }
        let mut reports = self.reports().await?;
        reports.retain(|report| ids.contains(&report.id));
        let (mcp, admin) = (self.clone(), admin.clone());
        tokio::spawn(async move {
            for id in ids {
                let _ = mcp.check(&admin, &id, false).await;
            }
        });
        Ok(reports)
    }

    pub async fn change(
        self: &Arc<Self>,
        admin: &User,
        id: String,
        form: ServerForm,
    ) -> Result<ServerReport> {
        let vault = self.vault.clone();
        let changed = self.db.write(move |db| {
            let before = Server::find(db, &id)?;
            Ok((form.change(db, &vault, &before)?, before.revision))
        });
        let (server, revision_before) = changed.await?;
        self.review().await?;
        if server.revision != revision_before && server.settings.enabled {
            return self.check(admin, &server.id, false).await;
        }
        self.report(server.id).await
    }

    pub async fn change_tools(&self, id: String, changes: ToolChanges) -> Result<ServerReport> {
        let changed = self.db.write(move |db| {
            let tools = Tool::of(db, &id)?.into_iter().map(|tool| (tool.name.clone(), tool));
            let mut tools: HashMap<_, _> = tools.collect();
            for change in changes.tools {
                let tool = tools.get_mut(&change.name).ok_or_else(|| Error::no_such("tool"))?;
                change.accept.iter().try_for_each(|seen| tool.accept(seen))?;
                tool.ask = change.ask.unwrap_or(tool.ask);
                tool.save(db)?;
            }
            if let Some(seen) = &changes.accept_instructions {
                Instructions::accept(db, &id, seen)?;
            }
            let sql = "UPDATE mcp_servers SET confirmed = ifnull(?, confirmed) WHERE id = ?";
            db.run(sql, (changes.confirmed, &id))?;
            Ok(id)
        });
        self.report(changed.await?).await
    }

    pub async fn delete(&self, id: String) -> Result<()> {
        let id = self.db.write(move |db| Server::delete(db, &id).map(|()| id)).await?;
        self.end_sessions(|key| key.server == id);
        self.activity.lock().remove(&id);
        self.sign_ins.lock().retain(|key, _| key.server != id);
        Ok(())
    }

    /// What fails stays listed for the next attempt.
    pub async fn erase_doomed(&self) -> Result<()> {
        let sql = "SELECT rowid, server_id, user_id FROM doomed_mcp_data";
        let doomed: Vec<(i64, String, Option<String>)> =
            self.db.read(|db| db.all(sql, [], |row| row.try_into())).await?;
        for (row, server, user) in doomed {
            self.review().await?;
            self.sandboxes.erase_server_data(&server, user.as_deref()).await?;
            let sql = "DELETE FROM doomed_mcp_data WHERE rowid = ?";
            self.db.write(move |db| db.run(sql, [row])).await?;
        }
        Ok(())
    }

    pub async fn log(&self, id: String) -> Result<Vec<LogLine>> {
        let server = self.db.read(move |db| Server::find(db, &id)).await?;
        Ok(self.activity(&server.id).log.lines())
    }

    /// Installs it if need be, or again to `update` it, then starts it afresh and lists its tools.
    pub async fn check(
        self: &Arc<Self>,
        admin: &User,
        id: &str,
        update: bool,
    ) -> Result<ServerReport> {
        // An install can outlast the patience of a browser or a proxy.
        let (mcp, admin, id) = (self.clone(), admin.clone(), id.to_owned());
        tokio::spawn(async move { mcp.run_check(&admin, &id, update).await }).await?
    }

    async fn run_check(
        self: &Arc<Self>,
        admin: &User,
        id: &str,
        update: bool,
    ) -> Result<ServerReport> {
        let find = || {
            let id = id.to_owned();
            self.db.read(move |db| Server::find(db, &id))
        };
        let activity = self.activity(&find().await?.id);
        let _turn = activity.turn.lock().await;
        let server = find().await?;
        *activity.update_problem.lock() = None;
        let problem = match self.prepare(admin, server.clone(), update, &activity).await {
            Ok(()) | Err(Error::Unauthenticated(_)) => None,
            Err(error) => Some(error.to_string()),
        };
        let saved = self.db.write(move |db| server.amend(db, |it| it.problem = problem)).await;
        *activity.busy.lock() = None;
        self.report(saved?.id).await
    }

    async fn prepare(
        self: &Arc<Self>,
        admin: &User,
        mut server: Server,
        update: bool,
        activity: &Activity,
    ) -> Result<()> {
        if !server.settings.enabled {
            return Ok(());
        }
        let log = Logger::new(activity.log.clone(), &admin.username, Redactor::default());
        let package = Program::package_of(&server.launch);
        let Some(package) = package.filter(|_| update || server.installed.is_none()) else {
            return self.start_afresh(admin, &server, activity, log).await;
        };
        *activity.busy.lock() = Some(State::Installing);
        let (mut previous, had_one) = (None, server.installed.is_some());
        let tried = async {
            let installed = self.install(&server.id, &package, &log).await?;
            (server, previous) = self.swap_package(server.clone(), installed).await?;
            self.start_afresh(admin, &server, activity, log.clone()).await
        };
        let tried = tried.await;
        let Some(error) =
            tried.as_ref().err().filter(|it| had_one && !matches!(it, Error::Unauthenticated(_)))
        else {
            return self.discard(previous).await.and(tried);
        };
        // The version that worked stays in use.
        *activity.update_problem.lock() = Some(error.to_string());
        if let Some(previous) = previous {
            let failed;
            (server, failed) = self.swap_package(server, previous).await?;
            self.discard(failed).await?;
        }
        self.start_afresh(admin, &server, activity, log).await
    }

    /// Returns the package that is now spare: the old one, or the new if the server was pointed
    /// elsewhere meanwhile.
    async fn swap_package(
        &self,
        server: Server,
        installed: Installed,
    ) -> Result<(Server, Option<Installed>)> {
        let swapped = self.db.write(move |db| {
            let mut spare = Some(installed);
            let amended = server.amend(db, |server| {
                std::mem::swap(&mut server.installed, &mut spare);
                server.revision += 1;
            });
            Ok((amended, spare))
        });
        match swapped.await? {
            (Ok(server), spare) => self.review().await.map(|()| (server, spare)),
            (Err(deleted), spare) => self.discard(spare).await.and(Err(deleted)),
        }
    }

    async fn discard(&self, package: Option<Installed>) -> Result<()> {
        let Some(package) = package else { return Ok(()) };
        self.db.write(move |db| bundles::doom(db, &package.bundle)).await
    }

    async fn start_afresh(
        self: &Arc<Self>,
        admin: &User,
        server: &Server,
        activity: &Activity,
        log: Logger,
    ) -> Result<()> {
        *activity.busy.lock() = Some(State::Starting);
        let session = self.fresh_session(server, &admin.id).await?;
        let (server, listing) = (server.clone(), session.listing.lock().clone());
        // Even where listings are personal, an admin's is the one that says which tools are gone.
        self.db.write(move |db| listing::record(db, &server, &listing, true, &log)).await
    }

    pub(super) fn activity(&self, server_id: &str) -> Arc<Activity> {
        self.activity.lock().entry(server_id.to_owned()).or_default().clone()
    }
}
