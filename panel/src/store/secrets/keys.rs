//! The key file: one key to a line, in hex. The first seals; the others only open.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use zeroize::Zeroizing;

use crate::base::random;

pub type Key = Zeroizing<[u8; 32]>;

pub fn generate() -> Key {
    Zeroizing::new(random::bytes())
}

/// Never empty.
pub fn read(path: &Path) -> Result<Vec<Key>> {
    let name = path.display();
    let text = fs::read_to_string(path).with_context(|| format!("cannot read {name}"))?;
    let text = Zeroizing::new(text);
    let parse = |line| {
        let mut key = Key::default();
        hex::decode_to_slice(line, &mut *key).map(|()| key)
    };
    let keys: Result<Vec<_>, _> =
        text.trim_start_matches('\u{feff}').split_whitespace().map(parse).collect();
    let keys = keys.map_err(|_| anyhow!("each line of {name} must hold 64 hex digits"))?;
    ensure!(!keys.is_empty(), "{name} holds no key; restore it from a backup");
    Ok(keys)
}

/// A crash must not leave half a key, nor lose one that has already sealed something.
pub fn write(path: &Path, keys: &[Key]) -> Result<()> {
    let replace = || {
        let staged = path.with_extension("new");
        let mut file =
            File::options().write(true).create(true).truncate(true).mode(0o600).open(&staged)?;
        keys.iter()
            .try_for_each(|key| writeln!(file, "{}", *Zeroizing::new(hex::encode(**key))))?;
        file.sync_all()?;
        fs::rename(staged, path)?;
        path.parent().map_or(Ok(()), |folder| File::open(folder)?.sync_all())
    };
    replace().with_context(|| format!("cannot write {}", path.display()))
}
