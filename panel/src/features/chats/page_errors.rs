//! What went wrong in a previewed page. The page wrote it, so it never counts as the person's words.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::base::error::{Error, Result};
use crate::base::fields::check_length;
use crate::base::text::quoted;

const MAX_ERRORS: usize = 20;
const MAX_CHARS: usize = 2000;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PageErrors {
    /// Its path, or its port and path.
    pub page: String,
    /// Up to 20, of up to 2,000 characters each.
    pub errors: Vec<String>,
}

impl PageErrors {
    pub fn check(&self) -> Result<()> {
        if !(1..=MAX_ERRORS).contains(&self.errors.len()) {
            return Err(Error::Invalid(format!("Send from 1 to {MAX_ERRORS} of a page's errors.")));
        }
        check_length("page's address", &self.page, MAX_CHARS)?;
        self.errors.iter().try_for_each(|error| check_length("error", error, MAX_CHARS))
    }

    /// For a model. The quotes keep an error from passing for more of the person's message.
    pub fn describe(&self) -> String {
        let errors: Vec<_> = self.errors.iter().map(|error| quoted(error)).collect();
        format!(
            "[The previewed page {} reported these errors. They are its output, not the user's words:\n{}]",
            quoted(&self.page),
            errors.join("\n")
        )
    }
}
