//! Keeps the bulk of a long chat on disk, so that importing it takes little memory.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::{self, Read};

use serde_json::Value;

use super::draft::{Contents, DraftMessage};
use super::json;
use crate::base::digest::sha256;
use crate::base::error::{Error, Result};
use crate::base::stretch::Stretch;
use crate::store::db::Db;
use crate::store::spool;

/// A short chat's stash has no file, and leaves everything where it is.
#[derive(Default)]
pub struct Stash {
    file: Option<Stretch>,
    texts: Vec<Stretch>,
    /// By their digests, since a file comes again with each version of its message.
    attachments: HashMap<Vec<u8>, Stretch>,
}

impl Stash {
    /// Takes a message as the export has it, and returns the number that stands for it.
    pub fn keep(&mut self, db: &Db, text: &str) -> Result<Value> {
        if self.file.is_none() {
            self.file = Some(Stretch::whole(spool::nameless(db)?)?);
        }
        let text = self.append(text.as_bytes())?;
        self.texts.push(text);
        Ok((self.texts.len() - 1).into())
    }

    /// The message that this entry of a list is, or stands for.
    pub fn message<'a>(&self, entry: &'a Value) -> Result<Cow<'a, Value>> {
        let Some(kept) = entry.as_u64().and_then(|it| self.texts.get(it as usize)) else {
            return Ok(Cow::Borrowed(entry));
        };
        json::parse(&read(kept.clone()).map_err(Error::internal)?).map(Cow::Owned)
    }

    /// Takes the parts and the inline files of a message that has been read to its end.
    pub fn put_away(&mut self, message: &mut DraftMessage) -> Result<()> {
        if self.file.is_none() {
            return Ok(());
        }
        let weight = message.weight_of_parts();
        let parts = serde_json::to_vec(&std::mem::take(&mut message.parts))?;
        message.stashed = Some((self.append(&parts)?, weight));
        for file in &mut message.files {
            let Contents::Inline(bytes) = &file.contents else { continue };
            let digest = sha256(bytes);
            let kept =
                self.attachments.get(&digest).cloned().map_or_else(|| self.append(bytes), Ok)?;
            self.attachments.insert(digest, kept.clone());
            file.contents = Contents::Unpacked(kept);
        }
        Ok(())
    }

    fn append(&mut self, bytes: &[u8]) -> Result<Stretch> {
        let file = self.file.as_mut().ok_or(Error::Internal)?;
        spool::check_growth(&*file, file.size() as usize, bytes.len())?;
        file.append(bytes).map_err(spool::not_saved)
    }
}

/// Puts each message's stashed parts back, before any that it has gained since. Blocks.
pub fn bring_back(mut messages: Vec<DraftMessage>) -> Result<Vec<DraftMessage>> {
    for message in &mut messages {
        if let Some((kept, _)) = message.stashed.take() {
            let parts: Vec<_> = serde_json::from_str(&read(kept).map_err(Error::internal)?)?;
            message.parts.splice(..0, parts);
        }
    }
    Ok(messages)
}

fn read(mut kept: Stretch) -> io::Result<String> {
    let mut text = String::with_capacity(kept.size() as usize);
    kept.read_to_string(&mut text).map(|_| text)
}
