//! JSON merge patch (RFC 7396) for stored documents.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::base::error::{Error, Result};

/// `null` puts a field back to its default. An unknown field or a wrong type is refused by name.
pub fn merged<T: Serialize + DeserializeOwned>(current: &T, patch: &Value) -> Result<T> {
    if !patch.is_object() {
        return Err(Error::invalid("Send a JSON object with the fields to change."));
    }
    let mut document = serde_json::to_value(current)?;
    json_patch::merge(&mut document, patch);
    serde_path_to_error::deserialize(document)
        .map_err(|error| Error::Invalid(format!("Nothing was changed, because of {error}.")))
}
