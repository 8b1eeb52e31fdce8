//! The site's logo, which is also its icon on a home screen. The panel reads only its header.

use rusqlite::{Connection, params};
use serde_json::{Value, json};

use crate::base::digest::sha256;
use crate::base::error::{Error, Result};
use crate::features::chats::images;
use crate::store::db::Queries;
use crate::store::settings::Settings;

pub const MAX_LOGO_BYTES: usize = 2 << 20;
/// Phones install no app with a smaller icon.
const SIDES: std::ops::RangeInclusive<usize> = 192..=1024;
const OWN_ICON: &[u8] = include_bytes!("icon.png");
const OWN_SIDE: usize = 512;
/// The app's `page` colour in the light theme.
const BACKGROUND: &str = "#fcfcfb";

pub struct Logo {
    png: Vec<u8>,
    side: usize,
    version: String,
}

impl Logo {
    pub fn check(png: Vec<u8>) -> Result<Self> {
        let size = imagesize::blob_size(&png).ok();
        let size = size.filter(|it| it.width == it.height && SIDES.contains(&it.width));
        let size = size.filter(|_| images::media_type(&png) == Some("image/png"));
        let version = hex::encode(&sha256(&png)[..8]);
        Ok(Self { side: size.ok_or_else(unfit_logo)?.width, version, png })
    }
}

pub fn unfit_logo() -> Error {
    Error::invalid("A logo is a square PNG of 192 to 1,024 pixels and at most 2 MiB.")
}

pub fn set_logo(db: &Connection, Logo { png, side, version }: &Logo) -> Result<()> {
    let sql = "REPLACE INTO site_logo (only, version, side, png) VALUES (1, ?, ?, ?)";
    db.run(sql, params![version, side, png]).map(drop)
}

pub fn remove_logo(db: &Connection) -> Result<()> {
    db.run("DELETE FROM site_logo", []).map(drop)
}

/// Changes with the logo. `None` while the site has Bulkhead's.
pub fn logo_version(db: &Connection) -> Result<Option<String>> {
    db.value("SELECT version FROM site_logo", [])
}

pub fn logo(db: &Connection) -> Result<Vec<u8>> {
    Ok(db.value("SELECT png FROM site_logo", [])?.unwrap_or_else(|| OWN_ICON.to_vec()))
}

/// The web app manifest. `base` is the site's sub-path, and the logo's address lies beside this one's.
pub fn manifest(db: &Connection, base: &str) -> Result<Value> {
    let side = db.value("SELECT side FROM site_logo", [])?.unwrap_or(OWN_SIDE);
    let source = logo_version(db)?.map_or("logo".into(), |version| format!("logo?v={version}"));
    let (name, home) = (Settings::load(db)?.site.name, format!("{base}/"));
    Ok(json!({
        "name": name,
        "id": home,
        "start_url": home,
        "scope": home,
        "display": "standalone",
        "background_color": BACKGROUND,
        "icons": [{ "src": source, "type": "image/png", "sizes": format!("{side}x{side}") }],
    }))
}
