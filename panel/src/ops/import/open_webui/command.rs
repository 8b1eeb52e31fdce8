//! `bulkhead import open-webui`: users, then folders, then one chat at a time.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rusqlite::Connection;
use serde_json::{Value, json};

use super::database::Database;
use super::people::{self, ImportedRow};
use super::{Options, chat};
use crate::base::error::Error;
use crate::ops::import::attachments::Uploads;
use crate::ops::import::draft::{Contents, Draft};
use crate::ops::import::folder::Folder;
use crate::ops::import::json::{parse_chat, text};
use crate::ops::import::stash::Stash;
use crate::ops::import::store::{Importer, Mode};
use crate::ops::{scratch, up};
use crate::store::audit::{self, Actor};
use crate::store::db::Db;

const PROGRESS_EVERY: Duration = Duration::from_secs(2);

struct Move {
    source: Database,
    folder: Folder,
    importer: Importer,
    options: Options,
    /// Each user's local id and name, by their id at the source. The id is None if they are left out.
    users: HashMap<String, (Option<String>, String)>,
    /// By the source's ids of user and folder.
    projects: HashMap<(String, String), String>,
    new_users: u64,
    refused_users: u64,
    new_projects: u64,
}

pub fn run(data_dir: Option<PathBuf>, folder: &Path, options: Options) -> Result<()> {
    let mut folder = Folder::start(folder)?;
    let state = up::become_panel(data_dir)?;
    let db = Db::beside_panel(&state)?;
    let _lock = scratch::IMPORT.lock(&state)?;

    eprintln!("Reading webui.db");
    let source = Database::open(&mut folder, &scratch::IMPORT.folder(&state))?;
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let execd = up::execd_of(&state)?;
        let mut moving = Move {
            source,
            folder,
            importer: Importer::new(
                db,
                execd,
                if options.dry_run { Mode::DryRun } else { Mode::Command },
            ),
            options,
            users: HashMap::new(),
            projects: HashMap::new(),
            new_users: 0,
            refused_users: 0,
            new_projects: 0,
        };
        let read = moving.everything().await;
        // Also after a failure, or the chats just before a damaged row would never arrive.
        let outcome = read.and(moving.importer.flush().await.map_err(Into::into));
        moving.print_report();
        outcome.context("the import stopped early; run it again to bring the rest")?;
        let (users, chats) = (moving.refused_users, moving.importer.report.chats_failed);
        ensure!(users + chats == 0, "left out: users {users}, chats {chats}; the notes say why");
        Ok(())
    })
}

impl Move {
    async fn everything(&mut self) -> Result<()> {
        if !self.options.dry_run {
            let record = |db: &Connection| {
                audit::record(db, Actor::default(), "import", "open-webui", json!({}))
            };
            self.importer.db.write(record).await?;
        }
        let mut after = i64::MIN;
        while let Some((number, row)) = self.source.next("user", after)? {
            self.add_user(row).await?;
            after = number;
        }
        after = i64::MIN;
        while let Some((number, row)) = self.source.next("folder", after)? {
            self.add_folder(row).await?;
            after = number;
        }
        after = i64::MIN;
        let (total, mut done, mut told) = (self.source.count("chat")?, 0, Instant::now());
        while let Some((number, row)) = self.source.next("chat", after)? {
            self.add_chat(row).await?;
            (after, done) = (number, done + 1);
            if done == total || told.elapsed() >= PROGRESS_EVERY {
                eprintln!("Chats: {done} of {total}");
                told = Instant::now();
            }
        }
        Ok(())
    }

    async fn add_user(&mut self, user: Value) -> Result<()> {
        let (origin, email) = (text(&user["id"]).to_owned(), text(&user["email"]).to_owned());
        let (auth, options) = (self.source.by_id("auth", &origin)?, self.options);
        let added = self.arrive(&email, move |db| people::add_user(db, &user, &auth, options));
        let arrival = added.await?;
        self.refused_users += u64::from(arrival.is_none());
        self.new_users += u64::from(arrival.as_ref().is_some_and(|arrival| arrival.is_new));
        self.users.insert(origin, (arrival.and_then(|arrival| arrival.id), email));
        Ok(())
    }

    async fn add_folder(&mut self, folder: Value) -> Result<()> {
        let key = (text(&folder["user_id"]).to_owned(), text(&folder["id"]).to_owned());
        let Some((Some(user_id), email)) = self.users.get(&key.0).cloned() else { return Ok(()) };
        let (project, id) = (people::project_of(&self.source, &folder)?, key.1.clone());
        let about = format!("{email}, folder {}", text(&folder["name"]));
        let dry_run = self.options.dry_run;
        let added =
            self.arrive(&about, move |db| people::add_folder(db, &user_id, &id, &project, dry_run));
        if let Some(ImportedRow { id: Some(project), is_new, .. }) = added.await? {
            self.new_projects += u64::from(is_new);
            self.projects.insert(key, project);
        }
        Ok(())
    }

    /// None, with a note, if the row is refused.
    async fn arrive(
        &mut self,
        about: &str,
        add: impl FnOnce(&Connection) -> Result<ImportedRow, Error> + Send + 'static,
    ) -> Result<Option<ImportedRow>> {
        let Importer { db, report, .. } = &mut self.importer;
        let added = if self.options.dry_run { db.read(add).await } else { db.write(add).await };
        match added {
            Ok(arrival) => {
                arrival.notes.iter().for_each(|note| report.note(about, note));
                Ok(Some(arrival))
            }
            Err(Error::Invalid(cause)) => {
                report.note(about, format_args!("left out. {cause}"));
                Ok(None)
            }
            Err(error) => Err(error.into()),
        }
    }

    async fn add_chat(&mut self, mut row: Value) -> Result<()> {
        let owner = text(&row["user_id"]).to_owned();
        let (user_id, email) = match self.users.get(&owner) {
            Some((Some(user_id), email)) => (user_id, email),
            Some((None, _)) => return Ok(()),
            // The copy behind a sharing link.
            None if owner.starts_with("shared-") => return Ok(()),
            None => {
                self.importer
                    .report
                    .note(text(&row["title"]), "left out, as its owner has no account.");
                return Ok(());
            }
        };
        let read = parse_chat(text(&row["chat"].take()))
            .and_then(|chat| chat::read(&row, &chat, &mut Stash::default()));
        let mut draft = match read {
            Ok(draft) => draft,
            Err(error) => {
                self.importer.skip(&format!("{email}, {}", text(&row["title"])), error);
                return Ok(());
            }
        };
        let paths = self.uploads_of(&draft, &owner)?;
        draft.heading.options.project =
            self.projects.get(&(owner, text(&row["folder_id"]).to_owned())).cloned();
        Ok(self
            .importer
            .add(user_id, draft, Some(Uploads { folder: &mut self.folder, paths }))
            .await?)
    }

    /// People can write any id into their own chats, so only the owner's uploads count.
    fn uploads_of(&self, draft: &Draft, owner: &str) -> Result<HashMap<String, String>> {
        let mut paths = HashMap::new();
        for file in draft.messages.iter().flat_map(|message| &message.files) {
            let Contents::Upload(id) = &file.contents else { continue };
            let row = self.source.by_id("file", id)?;
            // The path is that of the machine which wrote it.
            let name = match row["path"].as_str().and_then(|path| path.rsplit(['/', '\\']).next()) {
                Some(name) => name.to_owned(),
                None => format!("{id}_{}", text(&row["filename"])),
            };
            if row["user_id"] == owner && name.starts_with(id) && !name.contains('/') {
                paths.insert(id.clone(), format!("uploads/{name}"));
            }
        }
        Ok(paths)
    }

    fn print_report(&self) {
        let (report, dry_run) = (&self.importer.report, self.options.dry_run);
        println!(
            "{}",
            if dry_run { "Nothing was changed. An import would add:" } else { "Added:" }
        );
        let added = [
            ("users", self.new_users),
            ("projects", self.new_projects),
            ("chats", report.chats),
            ("messages", report.messages),
            ("attachments", report.attachments),
        ];
        for (name, count) in added {
            println!("  {name}: {count}");
        }
        println!("Chats that were here already: {}", report.chats_known);
        for note in &report.notes {
            println!("- {note}");
        }
        if report.more_notes > 0 {
            println!("- and {} more notes", report.more_notes);
        }
    }
}
