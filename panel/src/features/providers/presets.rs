//! Well-known providers, to fill in the form.

use serde::Serialize;
use utoipa::ToSchema;

use super::Kind;

#[derive(Clone, Copy, Debug, Serialize, ToSchema)]
#[schema(as = ProviderPreset)]
pub struct Preset<'a> {
    pub label: &'a str,
    pub name: &'a str,
    pub kind: Kind,
    pub base_url: &'a str,
    /// It runs on this machine, and needs no key.
    pub local: bool,
    pub hint: Option<&'a str>,
}

pub fn presets() -> Vec<Preset<'static>> {
    Kind::ALL.iter().flat_map(|kind| kind.adapter().presets()).collect()
}

impl<'a> Preset<'a> {
    pub(super) fn hosted(label: &'a str, name: &'a str, kind: Kind, base_url: &'a str) -> Self {
        Self { label, name, kind, base_url, local: false, hint: None }
    }

    pub(super) fn with_hint(self, hint: &'a str) -> Self {
        Self { hint: Some(hint), ..self }
    }
}
