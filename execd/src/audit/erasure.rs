//! Erases the text of commands once its time is up. Only execd's own file sets that time, so a
//! compromised panel cannot hide a command by deleting its workspace.

use std::fs::{self, File};
use std::io::Write;

use super::chain::{Line, file_name, files};
use super::{Audit, Event, Record};
use crate::base::error::Result;
use crate::base::scratch::{if_found, sync_parent};
use crate::base::threads::locked;

/// Exists once no file of the chain holds a command's text, as those of format 1 did.
const UPGRADED: &str = "format-2";

impl Audit {
    /// Call it before the workspace goes, and `erase_if_due` after.
    pub fn note_deletion(&self, workspace: &str) -> Result<()> {
        Ok(self.texts.note_deletion(workspace)?)
    }

    /// `name` is that of a workspace, or of another file of texts.
    pub fn erase_if_due(&self, name: &str) -> Result<()> {
        if !self.texts.is_due(name)? {
            return Ok(());
        }
        let _rewriting = locked(&self.rewriting);
        let mut tail = locked(&self.tail);
        // Again, now that no command can be added to it.
        if self.texts.is_due(name)? {
            let workspace = name.split('.').next().unwrap_or_default().into();
            let erased =
                Record { event: Event::Erase, workspace, file: name.into(), ..<_>::default() };
            self.write_to(&mut tail, erased)?;
            self.texts.remove(name)?;
        }
        Ok(())
    }

    /// Call it at start and every few minutes.
    pub fn erase_all_due(&self) -> Result<()> {
        let upgraded = self.folder.join(UPGRADED);
        if !upgraded.try_exists()? {
            files(&self.folder)?.into_iter().try_for_each(|first| self.move_texts_out(first))?;
            File::create(upgraded)?;
        }
        self.texts.names()?.try_for_each(|name| self.erase_if_due(&name?))
    }

    /// Rewrites a file of format 1. Its lines keep their hashes, which those that lose their text
    /// no longer match, so a new record vouches for the whole file.
    fn move_texts_out(&self, first: u64) -> Result<()> {
        let _rewriting = locked(&self.rewriting);
        let (name, mut tail) = (file_name(first), locked(&self.tail));
        let path = self.folder.join(&name);
        let Some(old) = if_found(fs::read(&path))? else { return Ok(()) };
        let intact = |text| Line::parse(text).filter(|(line, _)| line.is_intact());
        let lines = old.split_inclusive(|&byte| byte == b'\n').map(intact);
        // Nothing may vouch for a damaged file, which stays for `verify` to find.
        let Some(lines) = lines.collect::<Option<Vec<_>>>() else {
            if String::from_utf8_lossy(&old).contains(r#""argv":"#) {
                tracing::warn!("audit/{name} is damaged, so its commands stay until it expires");
            }
            return Ok(());
        };
        if lines.iter().all(|(_, record)| record.argv.is_empty()) {
            return Ok(());
        }
        let modified = fs::metadata(&path)?.modified()?;
        if files(&self.folder)?.last() == Some(&first) {
            self.begin_file(&mut tail)?;
        }

        let mut new = String::new();
        for (mut line, mut record) in lines {
            if !record.argv.is_empty() {
                self.texts.take_from(&mut record, 0)?;
                line.replace_record(&record)?;
            }
            new += &line.text()?;
        }
        let partial = path.with_extension("partial");
        let mut file = File::create(&partial)?;
        file.write_all(new.as_bytes())?;
        file.set_modified(modified)?;
        // The texts too, which may be in thousands of files.
        rustix::fs::syncfs(&file).map_err(std::io::Error::from)?;

        let digest = blake3::hash(new.as_bytes()).to_string();
        self.append(
            &mut tail,
            Record { event: Event::Rewrite, file: name, digest, ..<_>::default() },
        )?;
        fs::rename(partial, &path)?;
        Ok(sync_parent(&path)?)
    }
}
