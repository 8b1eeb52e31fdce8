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
