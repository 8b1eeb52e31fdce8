//! What the site calls itself, what it announces, and how long it keeps chats.

use std::num::NonZeroU16;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::base::error::Result;
use crate::base::fields::{check_length, checked_line};

const MAX_NAME_CHARS: usize = 40;
const MAX_ANNOUNCEMENT_CHARS: usize = 1000;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SiteSettings {
    pub name: String,
    /// Markdown for everyone who is logged in. Empty for none.
    pub announcement: String,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Retention {
    /// A chat is deleted after this long without a message or a change to its files.
    #[schema(value_type = Option<u16>, minimum = 1)]
    pub days: Option<NonZeroU16>,
    pub keep_pinned: bool,
}

impl SiteSettings {
    pub(super) fn checked(self) -> Result<Self> {
        check_length("announcement", &self.announcement, MAX_ANNOUNCEMENT_CHARS)?;
        let name = checked_line("name", &self.name, MAX_NAME_CHARS)?;
        Ok(Self { name, announcement: self.announcement.trim().to_owned() })
    }
}

impl Default for SiteSettings {
    fn default() -> Self {
        Self { name: "Bulkhead".into(), announcement: String::new() }
    }
}

impl Default for Retention {
    fn default() -> Self {
        Self { days: None, keep_pinned: true }
    }
}
