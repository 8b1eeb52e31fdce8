//! The web tools: searching, fetching pages as text, and where each address came from.

mod address;
pub mod copies;
pub mod engine;
mod fetch;
mod html;
mod html_tree;
pub mod provenance;
mod search;

pub use address::WebAddress;
pub use fetch::{Answer, Fetch, fetch};
pub use search::{Hit, search};

/// A stranger's text as one short line.
fn one_line(text: &str, max_chars: usize) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    let line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    crate::text::head(&line, max_chars).to_owned()
}
