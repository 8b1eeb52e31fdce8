//! Errors in OpenAI's form, with the statuses and codes that its clients act on.

use serde_json::{Value, json};

use crate::base::error::Error;
use crate::features::providers::Failure;

pub struct ApiError {
    pub status: u16,
    code: Option<&'static str>,
    message: String,
}

impl ApiError {
    pub fn new(status: u16, message: impl Into<String>) -> Self {
        Self { status, code: None, message: message.into() }
    }

    pub fn too_long(message: String) -> Self {
        Self { status: 400, code: Some("context_length_exceeded"), message }
    }

    /// As the last event of a stream.
    pub fn event(&self) -> String {
        format!("data: {}\n\n", self.body())
    }

    /// A provider has been retried already, and a budget does not come back in a second.
    pub fn is_final(&self) -> bool {
        self.status == 502 || self.code == Some("insufficient_quota")
    }

    pub fn body(&self) -> Value {
        let kind = match self.status {
            401 => "authentication_error",
            403 => "permission_error",
            429 => self.code.filter(|_| self.is_final()).unwrap_or("rate_limit_error"),
            500.. => "server_error",
            _ => "invalid_request_error",
        };
        json!({ "error": { "message": self.message, "type": kind, "param": null, "code": self.code } })
    }
}

impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        let (status, code) = match &error {
            Error::Invalid(_) | Error::Conflict(_) => (400, None),
            Error::Unauthenticated(_) => (401, Some("invalid_api_key")),
            Error::Forbidden(_) => (403, None),
            Error::NotFound(_) => (404, Some("model_not_found")),
            Error::TooLarge(_) => (413, None),
            Error::TooMany(_) if crate::features::usage::limits::is_used_up(&error) => {
                (429, Some("insufficient_quota"))
            }
            Error::TooMany(_) => (429, Some("rate_limit_exceeded")),
            Error::Upstream(_) => (502, None),
            Error::Unavailable(_) => (503, None),
            Error::Internal => (500, None),
        };
        Self { status, code, message: error.to_string() }
    }
}

/// A provider's 401 or 404 is the admin's to mend, so it is not passed on as the caller's.
impl From<Failure> for ApiError {
    fn from(Failure { message, overflow, status }: Failure) -> Self {
        let (status, code) = match status {
            _ if overflow => return Self::too_long(message),
            Some(400 | 422) => (400, None),
            Some(429) => (429, Some("rate_limit_exceeded")),
            _ => (502, None),
        };
        Self { status, code, message }
    }
}
