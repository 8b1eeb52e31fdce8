//! Reads an archive as a stream, and accepts only what a backup can hold.

use std::cell::Cell;
use std::collections::HashMap;
use std::io::{self, Read};

use anyhow::{Context, Result, bail, ensure};
use bulkhead_proto::wire::backup_part::{Item, Root, item};
use bulkhead_proto::{Id, MAX_PATH_BYTES, WorkspacePath};
use flate2::read::GzDecoder;
use serde::de::DeserializeOwned;
use tar::{Entry, EntryType};

use super::{DATABASE, END, FORMAT, KEY, MANIFEST, Manifest, Record, Totals};

/// For one entry's headers and for a JSON entry, both of which are held in memory.
const MAX_HELD_BYTES: u64 = 64 << 10;
const MAX_CHECKPOINT: u64 = 1 << 50;

pub enum Content {
    Database,
    Key,
    Root(Root),
    Item(Item),
}

/// The root whose items are being read.
struct CurrentRoot {
    prefix: String,
    seen: HashMap<String, item::Kind>,
}

/// Only its success says that the archive was whole, and that `visit` saw what was written.
pub fn read(
    input: impl Read,
    mut visit: impl FnMut(Content, &mut dyn Read, Totals) -> Result<()>,
) -> Result<(Manifest, Totals)> {
    let allowance = Cell::new(MAX_HELD_BYTES);
    let mut tar = tar::Archive::new(LimitedReader(GzDecoder::new(input), &allowance));
    let mut entries = tar.entries()?;
    let mut next = || -> Result<_> {
        let entry = entries.next().context("it is cut short")??;
        allowance.set(entry.size().saturating_add(MAX_HELD_BYTES));
        Ok((String::from_utf8(entry.path_bytes().into())?, entry))
    };

    let first = next().ok().filter(|(name, _)| name == MANIFEST);
    let manifest: Manifest = json(first.context("it is not a Bulkhead backup")?.1)?;
    ensure!(
        manifest.format == FORMAT,
        "it has format {} and this Bulkhead reads {FORMAT}; restore it with Bulkhead {:?} or later",
        manifest.format,
        manifest.version
    );
    let (mut totals, mut within) = (Totals::default(), None::<CurrentRoot>);
    for position in 0.. {
        let (name, mut entry) = next()?;
        let inside = within.as_mut().and_then(|it| Some((name.strip_prefix(&it.prefix)?, it)));
        let content = match (position, name.as_str(), inside) {
            (0, DATABASE, _) => Content::Database,
            (0, ..) => bail!("it holds no database"),
            (1, KEY, _) => Content::Key,
            (_, END, _) => {
                ensure!(json::<Totals>(entry)? == totals, "files were added to it or removed");
                break;
            }
            (_, _, Some((path, within))) => {
                let item = within.admit(path, &entry).with_context(|| refusal(&name))?;
                totals.add_item(&item);
                Content::Item(item)
            }
            (_, _, None) => {
                let (prefix, root) = root(&name, &mut entry).with_context(|| refusal(&name))?;
                totals.add_root(&root);
                within = Some(CurrentRoot { prefix, seen: HashMap::new() });
                Content::Root(root)
            }
        };
        visit(content, &mut entry, totals)?;
        io::copy(&mut entry, &mut io::sink())?;
    }
    ensure!(entries.next().transpose()?.is_none(), "it goes on after its end");
    // gzip compares its checksum when it reaches its end.
    io::copy(&mut tar.into_inner(), &mut io::sink())?;
    Ok((manifest, totals))
}

fn refusal(name: &str) -> String {
    format!("it holds {:?}, which no backup does", format!("{name:.200}"))
}

/// Also returns what the names of its items begin with.
fn root(name: &str, entry: impl Read) -> Result<(String, Root)> {
    let folder = name.strip_suffix(".json").context("it is in no workspace")?;
    let Record { user, checkpoint } = json(entry)?;
    let (id, server) = match folder.split('/').collect::<Vec<_>>()[..] {
        ["workspaces", id] if (2..MAX_CHECKPOINT).contains(&checkpoint) => (id, false),
        ["servers", id, owner] if owner == user => (id, true),
        _ => bail!("it is not the record of a workspace or a server"),
    };
    let (id, user) = (Id::parse(id)?.to_string(), Id::parse(&user)?.to_string());
    Ok((format!("{folder}/"), Root { id, server, user, checkpoint }))
}

impl CurrentRoot {
    fn admit(&mut self, path: &str, entry: &Entry<impl Read>) -> Result<Item> {
        let (path, header) = (WorkspacePath::parse(path)?, entry.header());
        let kind = match header.entry_type() {
            EntryType::Regular => item::Kind::File,
            EntryType::Directory if entry.size() == 0 => item::Kind::Folder,
            EntryType::Symlink if entry.size() == 0 => item::Kind::Link,
            _ => bail!("it is a hard link or a special file"),
        };
        let parent = path.as_str().rsplit_once('/').map(|(parent, _)| self.seen.get(parent));
        ensure!(parent.is_none_or(|it| it == Some(&item::Kind::Folder)), "it is in no folder");
        let is_new = !path.is_top() && self.seen.insert(path.to_string(), kind).is_none();
        ensure!(is_new, "it comes twice");
        let link_target = String::from_utf8(entry.link_name_bytes().unwrap_or_default().into())?;
        ensure!(link_target.len() <= 2 * MAX_PATH_BYTES, "its target is too long");
        Ok(Item {
            path: path.to_string(),
            kind: kind.into(),
            mode: header.mode()? & 0o777,
            size: entry.size(),
            modified_ms: header.mtime()?.saturating_mul(1000).try_into().unwrap_or(i64::MAX),
            link_target,
        })
    }
}

fn json<T: DeserializeOwned>(entry: impl Read) -> Result<T> {
    Ok(serde_json::from_reader(io::BufReader::new(entry.take(MAX_HELD_BYTES)))?)
}

/// Fails once its allowance is spent. The tar library reads a long name whole, at any length.
struct LimitedReader<'a, R>(R, &'a Cell<u64>);

impl<R: Read> Read for LimitedReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        let left = self.1.get().checked_sub(count as u64);
        self.1.set(left.ok_or_else(|| io::Error::other("it holds an overlong header"))?);
        Ok(count)
    }
}
