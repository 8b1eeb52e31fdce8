//! Why a document cannot be read, in words that name the way forward.

use std::fmt;

use anydoc::ConvertError;
use bulkhead_proto::tools;

const MAX_CAUSE_CHARS: usize = 300;

pub type Result<T> = std::result::Result<T, Problem>;

#[derive(Debug)]
pub enum Problem {
    BadFile(String),
    Missing { program: &'static str, package: &'static str },
}

impl Problem {
    pub fn damaged(cause: impl fmt::Display) -> Self {
        let cause = cause.to_string().split_whitespace().collect::<Vec<_>>().join(" ");
        if ["password", "encrypted"].iter().any(|word| cause.to_lowercase().contains(word)) {
            return Self::BadFile("It is protected by a password. Save a copy without one.".into());
        }
        let cause: String = cause.chars().take(MAX_CAUSE_CHARS).collect();
        Self::BadFile(format!("It is damaged, or not what its name says ({cause}). Save it again."))
    }

    pub fn locked_or_damaged() -> Self {
        Self::BadFile("It has a password, or is damaged. Save it again, without one.".into())
    }

    pub fn too_large(cause: impl fmt::Display) -> Self {
        Self::BadFile(format!("It is too large to read ({cause}). Split it into smaller files."))
    }

    pub fn of_document(error: ConvertError) -> Self {
        match error {
            ConvertError::ResourceLimit { detail, .. } => Self::too_large(detail),
            error => Self::damaged(error),
        }
    }

    pub fn status(&self) -> u8 {
        match self {
            Self::BadFile(_) => tools::BAD_FILE,
            Self::Missing { .. } => tools::MISSING_PROGRAM,
        }
    }
}

/// Whatever a parser objects to is the file's fault.
impl<E: std::error::Error> From<E> for Problem {
    fn from(error: E) -> Self {
        Self::damaged(error)
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BadFile(sentence) => out.write_str(sentence),
            Self::Missing { program, package } => write!(
                out,
                "This needs {program}, which is not installed on the server. The operator can add \
                 it with: apt install {package}"
            ),
        }
    }
}
