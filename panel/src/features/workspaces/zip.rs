//! Packs a folder as a zip archive while execd sends its files, so memory stays flat.

use std::io::{self, Write};
use std::sync::Arc;

use bulkhead_proto::wire::backup_part::{Item, Part, item};
use bulkhead_proto::wire::{self, Parts};
use bulkhead_proto::{WorkspacePath, link_stays_inside};
use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use parking_lot::Mutex;
use zip::ZipWriter;
use zip::result::ZipResult;
use zip::write::{SimpleFileOptions, StreamWriter};

use super::Workspace;
use crate::base::cpu;
use crate::base::error::{Error, Result};
use crate::exec::client::cut_off;

/// Sizes from here on need zip64, even if compression were to enlarge the file.
const ZIP64_BYTES: u64 = 1 << 31;

type Archive = ZipWriter<StreamWriter<Unsent>>;

/// What the archive has written, and the download has yet to take.
#[derive(Clone, Default)]
struct Unsent(Arc<Mutex<Vec<u8>>>);

impl Workspace {
    pub async fn zip(&self, path: &WorkspacePath) -> Result<BoxStream<'static, Result<Bytes>>> {
        let request = wire::PathRequest { target: Some(self.target()), path: path.to_string() };
        let batches = self.execd.workspaces().read_folder(request).await?.into_inner();
        let unsent = Unsent::default();
        let state =
            (Some(ZipWriter::new_stream(unsent.clone())), batches, unsent, self.execd.clone());
        let chunks =
            stream::try_unfold(state, |(archive, mut batches, unsent, execd)| async move {
                let Some(archive) = archive else { return Ok(None) };
                let batch = execd.next(&mut batches).await?.ok_or_else(cut_off)?;
                let packed = cpu::run(move || pack(archive, batch)).await?;
                let chunk = Bytes::from(std::mem::take(&mut *unsent.0.lock()));
                Ok(Some((chunk, (packed.map_err(Error::internal)?, batches, unsent, execd))))
            });
        Ok(chunks.boxed())
    }
}

/// Returns the archive, unless this batch has finished it.
fn pack(mut archive: Archive, batch: Parts) -> ZipResult<Option<Archive>> {
    for part in batch.parts.into_iter().filter_map(|it| it.part) {
        match part {
            Part::Item(item) => begin(&mut archive, &item)?,
            Part::Data(data) => archive.write_all(&data)?,
            Part::Commit(_) => return archive.finish().map(|_| None),
            Part::Root(_) | Part::Note(_) => {}
        }
    }
    Ok(Some(archive))
}

fn begin(archive: &mut Archive, item: &Item) -> ZipResult<()> {
    // Windows would take a backslash for a separator, and follow a ".." beside it.
    let name = item.path.replace('\\', "%5C");
    let options = SimpleFileOptions::default().last_modified_time(zip_time(item.modified_ms));
    match item.kind() {
        item::Kind::Folder => archive.add_directory(name, options),
        item::Kind::File => {
            let options = options.compression_level(Some(2)).unix_permissions(item.mode);
            archive.start_file(name, options.large_file(item.size >= ZIP64_BYTES))
        }
        item::Kind::Link if link_stays_inside(&item.path, &item.link_target) => {
            archive.add_symlink(name, &item.link_target, options)
        }
        // Unpacked, it would lead to the person's own files.
        item::Kind::Link => Ok(()),
    }
}

/// In UTC; a time that the format cannot hold becomes its earliest.
fn zip_time(modified_ms: i64) -> zip::DateTime {
    let time = jiff::Timestamp::from_millisecond(modified_ms).unwrap_or_default();
    let time = jiff::tz::TimeZone::UTC.to_datetime(time);
    let [month, day, hour, minute, second] =
        [time.month(), time.day(), time.hour(), time.minute(), time.second()].map(i8::unsigned_abs);
    zip::DateTime::from_date_and_time(time.year().unsigned_abs(), month, day, hour, minute, second)
        .unwrap_or_default()
}

impl Write for Unsent {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        self.0.lock().write(data)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
