//! The words in scans and pictures, which tesseract reads in a sandbox.

use super::helper::{self, Source};
use crate::base::error::{Error, Result};
use crate::exec::client::Execd;

const WARNING: &str = "[Read by OCR, which can misread.]";

/// Empty for a page that shows no more than the text which the PDF holds for it.
pub async fn pages(execd: &Execd, source: &Source<'_>, numbers: &[usize]) -> Result<Vec<String>> {
    if numbers.is_empty() {
        return Ok(Vec::new());
    }
    let numbers: Vec<_> = numbers.iter().map(usize::to_string).collect();
    let job: Vec<_> = ["ocr"].into_iter().chain(numbers.iter().map(String::as_str)).collect();
    helper::read(execd, source, "pdf", &job).await
}

/// What each of `count` pages shows of that result.
pub fn passages(found: Result<Vec<String>>, count: usize) -> Vec<String> {
    let passage = |words: String| match words.is_empty() {
        true => "[OCR found no further text on this page.]".into(),
        false => format!("{WARNING}\n{words}"),
    };
    match found {
        Ok(found) => found.into_iter().map(passage).collect(),
        Err(cause) => vec![format!("[This page may be a scan, and was not read. {cause}]"); count],
    }
}

pub async fn picture(execd: &Execd, source: &Source<'_>, kind: &str) -> Result<String> {
    let [words]: [String; 1] = helper::read(execd, source, kind, &["ocr"]).await?;
    if words.is_empty() { Err(no_text()) } else { Ok(format!("{WARNING}\n{words}")) }
}

pub fn no_text() -> Error {
    Error::invalid("No text was found in it, even by OCR. A sharper scan may help.")
}
