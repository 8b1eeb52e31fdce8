//! Writes an archive as a stream.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};

use anyhow::{Context, Result, ensure};
use bulkhead_proto::wire::backup_part::{Item, Root, item};
use flate2::write::GzEncoder;
use flate2::{Compression, GzBuilder};
use jiff::Timestamp;
use serde::Serialize;
use tar::{EntryType, Header};

use super::{END, FORMAT, LABEL, MANIFEST, Manifest, Record, Totals, folder_of};
use crate::base::clock::now_ms;

/// The quickest level that does not enlarge what is compressed already.
const LEVEL: u32 = 2;
const BUFFER_BYTES: usize = 128 << 10;

pub struct Writer<W: Write> {
    tar: tar::Builder<BufWriter<GzEncoder<W>>>,
    /// Of the latest root.
    folder: Option<String>,
    pub totals: Totals,
}

impl<W: Write> Writer<W> {
    pub fn new(output: W) -> Result<Self> {
        let gzip = GzBuilder::new().comment(LABEL).write(output, Compression::new(LEVEL));
        let tar = tar::Builder::new(BufWriter::with_capacity(BUFFER_BYTES, gzip));
        let mut writer = Self { tar, folder: None, totals: Totals::default() };
        let (version, created) =
            (env!("CARGO_PKG_VERSION").into(), format!("{:.0}", Timestamp::now()));
        writer.json(MANIFEST, &Manifest { format: FORMAT, version, created })?;
        Ok(writer)
    }

    /// The database or the key.
    pub fn own_file(&mut self, name: &str, file: File) -> Result<()> {
        self.append(name, &private(file.metadata()?.len()), file)
    }

    pub fn root(&mut self, root: &Root) -> Result<()> {
        self.totals.add_root(root);
        let name = format!("{}.json", self.folder.insert(folder_of(root)));
        self.json(&name, &Record { user: root.user.clone(), checkpoint: root.checkpoint })
    }

    pub fn item(&mut self, item: &Item, contents: impl Read) -> Result<()> {
        self.totals.add_item(item);
        let folder = self.folder.as_ref().context("a file came before its workspace")?;
        self.append(&format!("{folder}/{}", item.path), item, contents)
    }

    /// Without this, no restore accepts the archive.
    pub fn finish(mut self) -> Result<Totals> {
        let totals = self.totals;
        self.json(END, &totals)?;
        let gzip = self.tar.into_inner()?.into_inner().map_err(io::IntoInnerError::into_error)?;
        gzip.finish()?.flush()?;
        Ok(totals)
    }

    fn json(&mut self, name: &str, value: &impl Serialize) -> Result<()> {
        let text = serde_json::to_vec(value)?;
        self.append(name, &private(text.len() as u64), &text[..])
    }

    fn append(&mut self, name: &str, item: &Item, contents: impl Read) -> Result<()> {
        let mut header = Header::new_gnu();
        header.set_entry_type(match item.kind() {
            item::Kind::File => EntryType::Regular,
            item::Kind::Folder => EntryType::Directory,
            item::Kind::Link => EntryType::Symlink,
        });
        header.set_size(item.size);
        header.set_mode(item.mode & 0o777);
        header.set_mtime(item.modified_ms.max(0).unsigned_abs() / 1000);
        header.set_uid(0);
        header.set_gid(0);
        let mut contents = contents.take(item.size);
        match item.kind() {
            item::Kind::Link => self.tar.append_link(&mut header, name, &item.link_target),
            _ => self.tar.append_data(&mut header, name, &mut contents),
        }
        .with_context(|| format!("cannot add {name:?} to the backup"))?;
        ensure!(contents.limit() == 0, "{name:?} ended early");
        Ok(())
    }
}

fn private(size: u64) -> Item {
    Item { size, mode: 0o600, modified_ms: now_ms(), ..Item::default() }
}
