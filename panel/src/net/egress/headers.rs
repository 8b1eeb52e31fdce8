//! Rules for the headers that an admin adds to outgoing requests.

use hyper::header::{HeaderValue, InvalidHeaderValue};

use crate::base::error::{Error, Result};
use crate::store::secrets::Secret;

/// These decide where a request goes, where it ends or which stream it belongs to.
const RESERVED: [&str; 7] = [
    "connection",
    "content-length",
    "host",
    "last-event-id",
    "mcp-session-id",
    "transfer-encoding",
    "upgrade",
];

/// `name` is in lower case.
pub fn check_settable(name: &str) -> Result<()> {
    if RESERVED.contains(&name) {
        return Err(Error::Invalid(format!("The header {name} cannot be set. Remove it.")));
    }
    Ok(())
}

pub fn check_value(field: &str, value: &Secret) -> Result<()> {
    if !value.expose().bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return Err(Error::Invalid(format!(
            "The {field} has a line break or a character that is not ASCII. Copy it again."
        )));
    }
    Ok(())
}

/// Kept out of debug output and of HTTP/2's compression tables.
pub fn sensitive(secret: &Secret) -> Result<HeaderValue, InvalidHeaderValue> {
    let mut value = HeaderValue::from_str(secret.expose())?;
    value.set_sensitive(true);
    Ok(value)
}
