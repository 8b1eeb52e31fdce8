//! Images that a model has been shown, or has made. The panel reads only their headers.

use bytes::Bytes;
use rusqlite::{Connection, params};

use super::OwnedChat;
use crate::base::digest::sha256;
use crate::base::error::{Error, Result};
use crate::features::providers::Image;
use crate::store::db::Queries;

/// As base64 this is 5 MB, the lowest limit among providers.
pub const MAX_BYTES: u64 = 3_750_000;
/// Anthropic refuses a longer side.
const MAX_SIDE_PIXELS: usize = 8000;

/// The kinds that providers take, known by their first bytes.
pub fn media_type(data: &[u8]) -> Option<&'static str> {
    match data {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}

/// `None` unless it is of such a kind, and small enough.
pub fn showable(data: Bytes) -> Option<Image> {
    let media_type = media_type(&data).filter(|_| data.len() as u64 <= MAX_BYTES)?;
    Some(Image { media_type: media_type.into(), data })
}

/// Gemini takes no GIF.
pub fn suits_every_provider(image: &Image) -> bool {
    let is_huge = imagesize::blob_size(&image.data)
        .is_ok_and(|size| size.width.max(size.height) > MAX_SIDE_PIXELS);
    image.media_type != "image/gif" && !is_huge
}

/// Messages of one chat share a row, so only the chat's deletion may remove it.
pub fn store(db: &Connection, chat: &OwnedChat, image: &Image) -> Result<String> {
    let id = id_of(chat, image);
    db.run(
        "INSERT INTO images (id, chat_id, media_type, data)
         VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
        params![id, chat.id(), image.media_type, &image.data[..]],
    )?;
    // It may have been left out only for its company, so one that is given again is tried again.
    db.run("DELETE FROM refused_images WHERE chat_id = ? AND image_id = ?", [chat.id(), &id])?;
    Ok(id)
}

pub fn load(db: &Connection, chat: &OwnedChat, id: &str) -> Result<Image> {
    let sql = "SELECT media_type, data FROM images WHERE chat_id = ? AND id = ?";
    db.first(sql, [chat.id(), id], |row| {
        Ok(Image { media_type: row.get(0)?, data: Bytes::from(row.get::<_, Vec<u8>>(1)?) })
    })?
    .ok_or_else(|| Error::no_such("image"))
}

pub fn id_of(chat: &OwnedChat, image: &Image) -> String {
    hex::encode(&sha256([chat.id().as_bytes(), &image.data].concat())[..16])
}

/// So that one refused image or PDF does not cost every later call a refusal.
pub fn mark_refused(db: &Connection, chat: &OwnedChat, model: &str, id: &str) -> Result<()> {
    let sql = "INSERT INTO refused_images (chat_id, model, image_id) VALUES (?, ?, ?) ON CONFLICT DO NOTHING";
    db.run(sql, [chat.id(), model, id]).map(drop)
}

pub fn refused_by(db: &Connection, chat: &OwnedChat, model: &str) -> Result<Vec<String>> {
    let sql = "SELECT image_id FROM refused_images WHERE chat_id = ? AND model = ?";
    db.all(sql, [chat.id(), model], |row| row.get(0))
}
