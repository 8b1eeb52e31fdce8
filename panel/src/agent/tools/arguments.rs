//! Parses a call's arguments, and the kinds of argument that several tools take.

use bulkhead_proto::WorkspacePath;
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::base::fields::checked_line;
use crate::features::workspaces;

const MAX_QUERY_CHARS: usize = 400;
const MAX_CODE_BYTES: usize = 100_000;

/// The error is worded so that the model can correct itself.
pub fn parse<T: DeserializeOwned>(arguments: &Value) -> Result<T, String> {
    if !arguments.is_object() {
        return Err(
            "The arguments were not a valid JSON object. Call the tool again with valid JSON."
                .into(),
        );
    }
    serde_path_to_error::deserialize(arguments).map_err(|error| {
        format!("The arguments do not fit the tool ({error}). Correct them and call it again.")
    })
}

#[derive(Clone)]
pub struct Path(pub WorkspacePath);

impl<'de> Deserialize<'de> for Path {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        workspaces::parse_path(&text).map(Self).map_err(D::Error::custom)
    }
}

/// Words to search for, on one line.
pub fn query<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let query = String::deserialize(deserializer)?.replace(char::is_control, " ");
    checked_line("query", &query, MAX_QUERY_CHARS).map_err(D::Error::custom)
}

/// A command, or Python code.
pub fn code<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let code = String::deserialize(deserializer)?;
    if code.trim().is_empty() || code.len() > MAX_CODE_BYTES || code.contains('\0') {
        return Err(D::Error::custom(format!(
            "give 1 to {MAX_CODE_BYTES} bytes without NUL; put a longer script in a file"
        )));
    }
    Ok(code)
}
