//! Checks of the text fields that people fill in.

use crate::base::error::{Error, Result};

/// For a person's, a chat's or a project's instructions to the model.
pub const MAX_INSTRUCTION_CHARS: usize = 20_000;

/// Trims a short, single-line field such as a name, and checks that it is usable.
pub fn checked_line(field: &str, text: &str, max_chars: usize) -> Result<String> {
    let text = text.trim();
    if text.is_empty() {
        return Err(Error::Invalid(format!("The {field} cannot be empty.")));
    }
    if text.chars().any(char::is_control) {
        return Err(Error::Invalid(format!("The {field} must be one line of plain text.")));
    }
    check_length(field, text, max_chars)?;
    Ok(text.to_owned())
}

pub fn check_length(field: &str, text: &str, max_chars: usize) -> Result<()> {
    if text.len() > max_chars && text.chars().count() > max_chars {
        return Err(Error::Invalid(format!(
            "The {field} can have at most {max_chars} characters. Shorten it and try again."
        )));
    }
    Ok(())
}
