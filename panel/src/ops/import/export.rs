//! What an upload holds: a JSON file of chats, or an archive with several, projects and attachments.

use serde::de::{self, DeserializeSeed};

use super::chatgpt::{self, Assets};
use super::draft::Draft;
use super::outline::Outline;
use super::projects::DraftProject;
use super::{bulkhead, claude, json, open_webui};
use crate::base::error::{Error, Result};
use crate::base::stretch::Stretch;
use crate::base::text;

/// ChatGPT's second copy of every chat.
pub const UNNEEDED: &str = "chat.html";
const MAX_CHATS: usize = 100_000;

pub struct Export {
    /// Projects come first, so that chats find theirs.
    lists: Vec<Stretch>,
    assets: Assets,
}

pub enum Item {
    /// With its project, of which only the id may be known.
    Chat(Box<Draft>, Option<DraftProject>),
    Project(DraftProject),
    /// What is not the person's own work, or is empty.
    Nothing,
}

impl Export {
    pub fn of_json(file: Stretch) -> Self {
        Self { lists: vec![file], assets: Assets::default() }
    }

    pub fn of_archive(mut files: Vec<(String, Stretch)>) -> Result<Self> {
        files.sort_by(|a, b| a.0.cmp(&b.0));
        let named = |is_it: fn(&str, &str) -> bool| {
            files.iter().filter(move |(path, _)| {
                let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
                name.strip_suffix(".json").is_some_and(|stem| is_it(folder, stem))
            })
        };
        let projects = named(|folder, stem| {
            stem == "projects"
                || folder.ends_with("projects")
                || (folder.is_empty() && claude::is_id(stem))
        });
        let chats = named(|_, stem| stem == "conversations" || stem.starts_with("conversations-"));
        let lists: Vec<_> = projects.chain(chats).map(|(_, file)| file.clone()).collect();
        match lists.is_empty() {
            false => Ok(Self { lists, assets: Assets::among(&files) }),
            true if files.iter().any(|(path, _)| path.ends_with(".zip")) => Err(not_an_export(
                "This archive holds further archives. Unpack it, and choose the one with the conversations.",
            )),
            true => Err(not_an_export("This archive has no conversations.json.")),
        }
    }

    /// Gives up once `take` returns false.
    pub fn each_record<T>(
        &self,
        reader: impl for<'de> DeserializeSeed<'de, Value = T> + Copy,
        mut take: impl FnMut(T) -> bool,
    ) -> Result<()> {
        let mut count = 0;
        for list in &self.lists {
            let list = text::decoded(list.clone()).map_err(Error::internal)?;
            let list = list.ok_or_else(|| not_an_export("This file is not text."))?;
            let mut read = json::each_chat(list, reader, |record| {
                count += 1;
                count <= MAX_CHATS && take(record)
            });
            if count > MAX_CHATS {
                read = Err(de::Error::custom(format!("there are over {MAX_CHATS} chats")));
            }
            read.map_err(|error| not_an_export(&format!("As JSON: {error}.")))?;
        }
        Ok(())
    }

    pub fn read(&self, Outline { record, mut stash }: Outline) -> Result<Item> {
        let stash = &mut stash;
        let alone = |draft| Item::Chat(Box::new(draft), None);
        let in_project = |draft: Draft, project| match draft.messages.is_empty() {
            true => Item::Nothing,
            false => Item::Chat(Box::new(draft), project),
        };
        Ok(if record["format"] == bulkhead::FORMAT {
            alone(bulkhead::read(&record, stash)?)
        } else if record["mapping"].is_object() {
            in_project(chatgpt::read(&record, stash, &self.assets)?, chatgpt::project_of(&record))
        } else if record["chat_messages"].is_array() {
            in_project(claude::read(&record, stash)?, claude::project_of(&record))
        } else if record["docs"].is_array() || record["prompt_template"].is_string() {
            claude::read_project(&record).map_or(Item::Nothing, Item::Project)
        } else {
            alone(open_webui::read_exported(&record, stash)?)
        })
    }
}

pub fn not_an_export(cause: &str) -> Error {
    Error::Invalid(format!(
        "Nothing was imported. Choose an export of chats from ChatGPT, Claude, Open WebUI or Bulkhead. {cause}"
    ))
}
